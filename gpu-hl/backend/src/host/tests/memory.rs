//! Accesses, faults and allocation.

use super::{HostOptions, Rig, check, kernel, line, outcome};
use crate::Error;
use crate::RawFault;
use crate::host::memory::{Budget, HostMemory};
use crate::ir::{Access, BinaryOp, Scalar, Stmt, Variant};

#[test]
fn a_private_array_is_each_lanes_own_and_starts_as_zeros() {
    let kernel = kernel(|b, out, i| {
        let own = b.private("own", Scalar::U32, 6);
        let row = b.with_int(BinaryOp::Rem, i, 3);
        let twice = b.add(i, i);
        b.store_many(Access::new(own, row, 2), &[i, twice]);
        let [three, four] = [3u32, 4].map(|n| b.constant(n));
        let [x, y] = [three, four].map(|at| b.load(own, at));
        let sum = b.add(x, y);
        b.store(out, i, sum);
    });
    check(HostOptions::default(), 50, 70, &kernel, |i| {
        [0, 2 * i, i][i as usize % 3]
    });
}

#[test]
fn a_bad_read_gives_zero_and_is_reported() {
    let kernel = kernel(|b, out, i| {
        let signed = b.cast(i, Scalar::I32);
        let before = b.with_int(BinaryOp::Sub, signed, 1);
        let half = b.with_int(BinaryOp::Shr, before, 8);
        let value = b.load(out, half);
        let place = b.with_int(BinaryOp::Add, i, 1);
        b.store(out, place, value);
    });
    let mut expected = vec![5; 101];
    expected[1] = 0;
    let fault = RawFault {
        site: 0,
        index: -1i64 as u64,
        length: 101,
    };
    assert_eq!(
        outcome(HostOptions::default(), &kernel, line(2, 50), &[5; 101]),
        (expected, Some(fault))
    );
}

#[test]
fn a_bad_write_is_skipped_and_reported() {
    let kernel = kernel(|b, out, i| b.store(out, i, i));
    let fault = RawFault {
        site: 0,
        index: 99,
        length: 99,
    };
    assert_eq!(
        outcome(HostOptions::default(), &kernel, line(2, 50), &[0; 99]),
        ((0..99).collect(), Some(fault))
    );
}

/// Native code relies on lowering alone, as a GPU does. The interpreter would show a mistake there.
#[test]
fn the_interpreter_finds_an_access_that_lost_its_guard() {
    for (options, factor) in [
        (HostOptions::default().interpret(), 1),
        (HostOptions::default().interleave(0), 3),
    ] {
        let rig = Rig::new(options);
        let kernel = kernel(|b, out, i| {
            let at = b.with_int(BinaryOp::Mul, i, factor);
            b.store(out, at, i);
        });
        let mut lowered = rig.lower(&kernel, Variant::COMMON);
        for stmt in &mut lowered.kernel.body {
            if let Stmt::Store(access, _) = stmt {
                access.guard = None;
            }
        }
        let error = rig.start(&lowered, line(64, 256), &[&rig.buffer(&[0; 10])])().unwrap_err();
        assert!(matches!(error, Error::Driver { .. }), "{error}");
        assert!(rig.queue.finish().is_err());
        rig.device.queue(0).unwrap().finish().unwrap();
    }
}

#[test]
fn memory_that_cannot_be_had_is_an_error() {
    let rig = Rig::new(HostOptions::default());
    let small = Budget::new(100);
    let boundless = Budget::new(u64::MAX);
    for bytes in [usize::MAX, isize::MAX as usize - 64] {
        assert!(matches!(
            rig.device.allocate(crate::MemoryKind::Device, bytes),
            Err(Error::OutOfMemory { .. })
        ));
        assert!(matches!(
            HostMemory::new(bytes, &boundless),
            Err(Error::OutOfMemory { .. })
        ));
    }
    HostMemory::new(1, &boundless).unwrap();
    let first = HostMemory::new(60, &small).unwrap();
    assert!(matches!(
        HostMemory::new(41, &small),
        Err(Error::OutOfMemory { requested: 41, .. })
    ));
    drop(first);
    HostMemory::new(100, &small).unwrap();
}
