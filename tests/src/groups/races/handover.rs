//! Data that passes between lanes through atomics and fences.

use anyhow::{Context as _, Result};
use gpu_hl::ir::BinaryOp::{Add, Mul, Sub};
use gpu_hl::ir::Ordering::{AcqRel, Acquire, Relaxed, Release};
use gpu_hl::ir::{Array, AtomicOp, Builder, Ordering, Scope, Value};

use super::kit::{FILE, LANES, Shorthand, expect, only, race};
use crate::harness::Context;

/// Waits until `flags[at]` is `wanted`.
fn wait(b: &mut Builder, flags: Array, at: Value, wanted: u32, ordering: Ordering) {
    let spin = b.begin_loop();
    let seen = b.atomic(AtomicOp::Load, flags, at, &[], ordering);
    only(b, seen, wanted, |b| b.break_from(spin));
    b.end();
}

/// How one side of a handover orders its accesses: by its atomic, and by a fence.
type Side = (Ordering, Option<Scope>);

/// Lane 0 writes a value and then a flag, for which a lane of its group or of the next waits.
pub(super) fn release_and_acquire(_: &Context) -> Result<()> {
    let sides = |ordered| -> [(Side, [bool; 2]); 5] {
        [
            ((ordered, None), [true, true]),
            ((Relaxed, Some(Scope::Device)), [true, true]),
            ((Relaxed, Some(Scope::Group)), [true, false]),
            ((Relaxed, Some(Scope::Subgroup)), [false, false]),
            ((Relaxed, None), [false, false]),
        ]
    };
    for (writer, releases) in sides(Release) {
        for ((reader, acquires), group) in sides(Acquire)
            .into_iter()
            .flat_map(|side| [(side, 0), (side, 1)])
        {
            let found = race(2, |b, s| {
                let (first, id) = (b.with(Mul, s.group, LANES), s.lane);
                let id = b.add(first, id);
                only(b, id, 0, |b| {
                    b.at(FILE, 1);
                    b.store(s.data, s.zero, s.one);
                    writer.1.into_iter().for_each(|scope| b.fence(scope));
                    b.atomic(AtomicOp::Store, s.flags, s.zero, &[s.one], writer.0);
                });
                only(b, id, group as u32 * LANES + 40, |b| {
                    wait(b, s.flags, s.zero, 1, reader.0);
                    reader.1.into_iter().for_each(|scope| b.fence(scope));
                    b.at(FILE, 2);
                    b.load(s.data, s.zero);
                });
            })?;
            let races = !(releases[group] && acquires[group]);
            expect(&found, races.then_some([1, 2]))
                .with_context(|| format!("{writer:?} to {reader:?} in group {group}"))?;
        }
    }
    Ok(())
}

/// Each group waits for the one before it, and all its lanes then add to what other lanes of all
/// earlier ones wrote.
pub(super) fn chains(_: &Context) -> Result<()> {
    let chain = |after_wait: Scope, before_release: Scope, writes_late: bool| {
        race(20, move |b, s| {
            let follows = b.lt(s.zero, s.group);
            b.when(follows, |b| {
                let previous = b.with(Sub, s.group, 1);
                only(b, s.lane, 0, |b| wait(b, s.flags, previous, 1, Acquire));
            });
            b.barrier(after_wait);
            let slot = b.add(s.lane, s.group);
            b.at(FILE, 1);
            b.store(s.data, slot, s.one);
            b.barrier(before_release);
            only(b, s.lane, 33, |b| {
                b.atomic(AtomicOp::Store, s.flags, s.group, &[s.one], Release);
                if writes_late {
                    b.store(s.data, slot, s.one);
                }
            });
        })
    };
    expect(&chain(Scope::Group, Scope::Group, false)?, None)?;
    expect(&chain(Scope::Subgroup, Scope::Group, false)?, Some([1, 1]))?;
    expect(&chain(Scope::Group, Scope::Subgroup, false)?, Some([1, 1]))?;
    expect(&chain(Scope::Group, Scope::Group, true)?, Some([1, 1]))?;

    // A third party's addition carries a release further, and its store does not.
    for (op, operand, lines) in [
        (AtomicOp::Add, 1u32, None),
        (AtomicOp::Store, 2, Some([1, 2])),
    ] {
        let found = race(3, |b, s| {
            only(b, s.lane, 0, |b| {
                only(b, s.group, 0, |b| {
                    b.at(FILE, 1);
                    b.store(s.data, s.zero, s.one);
                    b.atomic(AtomicOp::Store, s.flags, s.zero, &[s.one], Release);
                });
                only(b, s.group, 1, |b| {
                    wait(b, s.flags, s.zero, 1, Relaxed);
                    let operand = b.constant(operand);
                    b.atomic(op, s.flags, s.zero, &[operand], Relaxed);
                });
                only(b, s.group, 2, |b| {
                    wait(b, s.flags, s.zero, 2, Relaxed);
                    b.atomic(AtomicOp::Load, s.flags, s.zero, &[], Acquire);
                    b.at(FILE, 2);
                    b.load(s.data, s.zero);
                });
            });
        })?;
        expect(&found, lines)?;
    }
    Ok(())
}

/// All lanes count atomically, and the group that ends last reads the count plainly.
pub(super) fn the_last_group(_: &Context) -> Result<()> {
    const GROUPS: u32 = 200;
    for (ordering, lines) in [
        (AcqRel, None),
        (Release, Some([1, 2])),
        (Acquire, Some([1, 2])),
    ] {
        let found = race(GROUPS as usize, |b, s| {
            b.at(FILE, 1);
            b.atomic(AtomicOp::Add, s.data, s.zero, &[s.one], Relaxed);
            b.barrier(Scope::Group);
            let ticket = b.var("ticket", s.zero);
            only(b, s.lane, 0, |b| {
                let taken = b.atomic(AtomicOp::Add, s.flags, s.zero, &[s.one], ordering);
                b.assign(ticket, taken);
            });
            let ticket = b.read(ticket);
            let ticket = b.broadcast(ticket);
            b.at(FILE, 2);
            only(b, ticket, GROUPS - 1, |b| _ = b.load(s.data, s.zero));
        })?;
        expect(&found, lines)?;
    }
    Ok(())
}

pub(super) fn a_lock(_: &Context) -> Result<()> {
    for (take, give, races) in [
        (Acquire, Release, false),
        (Relaxed, Release, true),
        (Acquire, Relaxed, true),
    ] {
        let found = race(30, |b, s| {
            only(b, s.lane, 3, |b| {
                let spin = b.begin_loop();
                let held = b.atomic(
                    AtomicOp::CompareExchange,
                    s.flags,
                    s.zero,
                    &[s.zero, s.one],
                    take,
                );
                only(b, held, 0, |b| b.break_from(spin));
                b.end();
                b.at(FILE, 1);
                let old = b.load(s.data, s.zero);
                let new = b.with(Add, old, 1);
                b.store(s.data, s.zero, new);
                b.atomic(AtomicOp::Store, s.flags, s.zero, &[s.zero], give);
            });
        })?;
        expect(&found, races.then_some([1, 1]))?;
    }
    Ok(())
}
