//! Shared memory under several types, and before it is written.

use anyhow::{Result, bail, ensure};
use gpu_hl::ir::BinaryOp::{Div, Mul, Ne};
use gpu_hl::ir::{AtomicOp, Ordering, Scalar, Scope};
use gpu_hl::{Device, Error, HostOptions};

use super::kit::{FILE, LANES, Shorthand, expect, only, race, run};
use crate::harness::{Context, Due};

/// Each lane writes a byte of its own word, and one lane then reads a word through a wider view.
pub(super) fn views(_: &Context) -> Result<()> {
    for (reader, scalar, lines) in [(9, Scalar::U32, None), (9, Scalar::U64, Some([1, 2]))] {
        let found = race(1, |b, s| {
            let bytes = b.shared("bytes", Scalar::U8, 4 * LANES);
            let (words, at, mark) = (
                b.shared_view("words", bytes, scalar),
                b.with(Mul, s.lane, 4),
                b.constant(1u8),
            );
            b.at(FILE, 1);
            b.store(bytes, at, mark);
            let own = b.with(Div, at, scalar.size() as u32);
            b.at(FILE, 2);
            only(b, s.lane, reader, |b| _ = b.load(words, own));
        })?;
        expect(&found, lines)?;
    }
    let neighbours = race(1, |b, s| {
        let words = b.shared("words", Scalar::U64, LANES / 8);
        let (bytes, mark) = (b.shared_view("bytes", words, Scalar::U8), b.constant(1u8));
        b.store(bytes, s.lane, mark);
    })?;
    expect(&neighbours, None)
}

/// The second group leaves out one element, which the first wrote.
pub(super) fn unwritten(_: &Context) -> Result<()> {
    let device = Device::host(HostOptions::default().check())?;
    for (groups, adds) in [(1, false), (1, true), (2, false), (2, true)] {
        let outcome = run(&device, [groups, 1, 1], |b, s| {
            let tile = b.shared("tile", Scalar::U32, LANES);
            // SAFETY: the promise is broken only on the host, whose memory is always initialised.
            unsafe { b.skip_clearing(tile) };
            let place = b.mul(s.lane, s.group);
            let writes = b.with(Ne, place, 37);
            b.when(writes, |b| {
                _ = b.atomic(AtomicOp::Store, tile, s.lane, &[s.one], Ordering::Relaxed)
            });
            b.barrier(Scope::Group);
            b.at(FILE, 5);
            _ = if adds {
                b.atomic(AtomicOp::Add, tile, s.lane, &[s.one], Ordering::Relaxed)
            } else {
                b.load(tile, s.lane)
            };
        });
        match (groups, outcome) {
            (1, Ok(_)) => {}
            (2, Err(Error::Fault(fault))) => {
                let kind = Due::Unwritten {
                    array: "tile".into(),
                    index: 37,
                };
                ensure!(
                    fault.kind == kind
                        && fault
                            .to_string()
                            .contains("src/main.rs:5: `tile[37]` is read"),
                    "{fault}"
                );
            }
            (_, outcome) => bail!("{groups} groups gave {:?}", outcome.map(drop)),
        }
    }
    Ok(())
}
