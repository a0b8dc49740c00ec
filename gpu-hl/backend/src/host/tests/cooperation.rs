//! Barriers, subgroup operations, atomics, and lanes that wait for others.

use super::{HostOptions, Rig, check, kernel, line, outcome};
use crate::ir::{
    Array, AtomicOp, BinaryOp, Builder, Builtin, Kernel, Ordering, Scalar, Scope, Shuffle, Value,
    Variant, Vote,
};

/// Spins until an element is not zero, and returns it.
fn wait(b: &mut Builder, array: Array, index: Value) -> Value {
    let zero = b.constant(0u32);
    let seen = b.var("seen", zero);
    let spin = b.begin_loop();
    let value = b.atomic(AtomicOp::Load, array, index, &[], Ordering::Acquire);
    b.assign(seen, value);
    let there = b.ne(value, zero);
    b.when(there, |b| b.break_from(spin));
    b.end();
    b.read(seen)
}

#[test]
fn a_barrier_shows_shared_memory_to_the_whole_group() {
    let kernel = kernel(|b, out, i| {
        let tile = b.shared("tile", Scalar::U32, 100);
        let lane = b.builtin(Builtin::LocalIndex);
        let [zero, three] = [0u32, 3].map(|n| b.constant(n));
        let ahead = b.with_int(BinaryOp::Add, lane, 37);
        let other = b.with_int(BinaryOp::Rem, ahead, 100);
        b.begin_for(zero, three);
        let seen = b.load(tile, other);
        b.barrier(Scope::Group);
        let sum = b.add(seen, i);
        b.store(tile, lane, sum);
        b.barrier(Scope::Group);
        b.end();
        let sum = b.load(tile, lane);
        b.store(out, i, sum);
    });
    check(HostOptions::default(), 140, 100, &kernel, |i| {
        (0..3).map(|n| i / 100 * 100 + (i + 37 * n) % 100).sum()
    });
}

#[test]
fn shuffles_and_votes_stay_in_their_subgroup() {
    for width in [1, 4, 32, 64] {
        let options = || HostOptions::default().subgroup_width(width);
        // Every third subgroup sits out.
        let in_some = |build: &dyn Fn(&mut Builder, Value) -> Value| {
            kernel(|b, out, i| {
                let subgroup = b.builtin(Builtin::SubgroupId);
                let third = b.with_int(BinaryOp::Rem, subgroup, 3);
                let takes_part = b.with_int(BinaryOp::Ne, third, 1);
                b.when(takes_part, |b| {
                    let result = build(b, i);
                    b.store(out, i, result);
                });
            })
        };
        let takes_part = |i: u32| i % 192 / width % 3 != 1;
        for mode in [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor] {
            let kernel = in_some(&|b, i| {
                let operand = b.with_int(BinaryOp::Div, i, 5);
                b.shuffle(mode, i, operand)
            });
            check(options(), 3, 192, &kernel, |i| {
                match (mode, i % width, i / 5 % width) {
                    _ if !takes_part(i) => i,
                    (Shuffle::Index, lane, n) => i - lane + n,
                    (Shuffle::Up, lane, n) if n <= lane => i - n,
                    (Shuffle::Down, lane, n) if lane + n < width => i + n,
                    (Shuffle::Xor, _, n) => i ^ n,
                    _ => i,
                }
            });
        }
        for vote in [Vote::Any, Vote::All, Vote::Ballot] {
            let kernel = in_some(&|b, i| {
                let phase = b.with_int(BinaryOp::Rem, i, 250);
                let predicate = b.with_int(BinaryOp::Lt, phase, 107);
                let result = b.vote(vote, predicate);
                let result = b.cast(result, Scalar::U64);
                let folded = b.with_int(BinaryOp::Rem, result, 1_000_003);
                b.cast(folded, Scalar::U32)
            });
            check(options(), 3, 192, &kernel, |i| {
                let ballot: u64 = (0..width)
                    .map(|n| u64::from((i - i % width + n) % 250 < 107) << n)
                    .sum();
                match vote {
                    _ if !takes_part(i) => i,
                    Vote::Any => (ballot != 0).into(),
                    Vote::All => (ballot.count_ones() == width).into(),
                    Vote::Ballot => (ballot % 1_000_003) as u32,
                    _ => unreachable!("no other vote is tried"),
                }
            });
        }
    }
}

#[test]
fn atomics_lose_no_update() {
    let ops = [
        AtomicOp::Add,
        AtomicOp::Sub,
        AtomicOp::Min,
        AtomicOp::Max,
        AtomicOp::And,
        AtomicOp::Or,
        AtomicOp::Xor,
    ];
    let kernel = kernel(|b, out, i| {
        for (n, op) in ops.into_iter().enumerate() {
            let at = b.constant(n as u32);
            b.atomic(op, out, at, &[i], Ordering::Relaxed);
        }
        let at = b.constant(7u32);
        let retry = b.begin_loop();
        let old = b.atomic(AtomicOp::Load, out, at, &[], Ordering::Relaxed);
        let new = b.with_int(BinaryOp::Add, old, 2);
        let found = b.atomic(
            AtomicOp::CompareExchange,
            out,
            at,
            &[old, new],
            Ordering::AcqRel,
        );
        let won = b.eq(found, old);
        b.when(won, |b| b.break_from(retry));
        b.end();
    });
    let sum: u32 = (0..999).sum();
    let expected = vec![
        5 + sum,
        5u32.wrapping_sub(sum),
        0,
        998,
        0,
        1023,
        (0..999).fold(5, |x, i| x ^ i),
        5 + 2 * 999,
    ];
    assert_eq!(
        outcome(HostOptions::default(), &kernel, line(27, 37), &[5; 8]),
        (expected, None)
    );
}

#[test]
fn a_lane_can_wait_for_an_earlier_group() {
    let kernel = kernel(|b, out, i| {
        let next = b.with_int(BinaryOp::Add, i, 3);
        let seen = wait(b, out, i);
        let more = b.with_int(BinaryOp::Add, seen, 1);
        b.atomic(AtomicOp::Store, out, next, &[more], Ordering::Release);
    });
    let mut data = vec![0; 3 * 301];
    data[..3].fill(1);
    let expected = (0..3 * 301).map(|i| i / 3 + 1).collect();
    assert_eq!(
        outcome(HostOptions::default(), &kernel, line(300, 3), &data),
        (expected, None)
    );
}

#[test]
fn a_subgroup_can_wait_for_any_other_of_its_group() {
    for (waiter, writer) in [(0, 32), (32, 0)] {
        let kernel = kernel(|b, out, i| {
            let flag = b.shared("flag", Scalar::U32, 1);
            let zero = b.constant(0u32);
            let lane = b.builtin(Builtin::LocalIndex);
            let [waits, writes] = [waiter, writer].map(|n| b.with_int(BinaryOp::Eq, lane, n));
            b.when(waits, |b| {
                let seen = wait(b, flag, zero);
                b.store(out, i, seen);
            });
            let value = b.constant(999u32);
            b.when(writes, |b| {
                _ = b.atomic(AtomicOp::Store, flag, zero, &[value], Ordering::Release)
            });
        });
        check(HostOptions::default(), 4, 64, &kernel, |i| {
            if i128::from(i % 64) == waiter { 999 } else { i }
        });
    }
}

/// Each group notes how many had begun and not ended when it began.
fn census() -> Kernel {
    kernel(|b, out, i| {
        let [counter, one] = [400u32, 1].map(|n| b.constant(n));
        let running = b.atomic(AtomicOp::Add, out, counter, &[one], Ordering::Relaxed);
        b.store(out, i, running);
        (0..8).for_each(|_| b.fence(Scope::Device));
        b.atomic(AtomicOp::Sub, out, counter, &[one], Ordering::Relaxed);
    })
}

#[test]
fn a_seed_decides_the_order_and_many_groups_are_in_flight() {
    let run = |seed| {
        Rig::new(HostOptions::default().interleave(seed))
            .run(&census(), Variant::COMMON, line(400, 1), &[0; 401])
            .0
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
    assert!(run(1).into_iter().max() >= Some(64));
}

#[test]
fn interleaving_shows_a_missing_barrier() {
    let kernel = kernel(|b, out, i| {
        let tile = b.shared("tile", Scalar::U32, 64);
        let lane = b.builtin(Builtin::LocalIndex);
        let one = b.constant(1u32);
        let other = b.with_int(BinaryOp::Xor, lane, 32);
        b.store(tile, lane, one);
        let seen = b.load(tile, other);
        b.store(out, i, seen);
    });
    let (seen, _) = Rig::new(HostOptions::default().interleave(3)).run(
        &kernel,
        Variant::COMMON,
        line(1, 64),
        &[9; 64],
    );
    assert_eq!(seen.iter().sum::<u32>(), 32);
}
