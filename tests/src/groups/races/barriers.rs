//! Races that barriers prevent, and those that they do not.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::ir::BinaryOp::{Add, Mul, Ne, Xor};
use gpu_hl::ir::{
    Access, AtomicOp, Builder, Builtin, Ordering, Scalar, Scope, Shuffle, Value, Vote,
};
use gpu_hl::{AccessKind, Device, Error, FaultKind, HostOptions};

use super::kit::{FILE, LANES, Race, Shorthand, Start, expect, only, race, run};
use crate::harness::Context;

type Step = fn(&mut Builder, Value);

/// Twice over, each lane writes its slot, does a step, reads the slot of the lane `apart` from it,
/// and does another. Nothing uses what it reads.
fn swap(apart: u32, steps: [Step; 2]) -> Result<Option<Race>> {
    race(3, |b, Start { lane, zero, .. }| {
        let (tile, rounds) = (b.shared("tile", Scalar::U32, LANES), b.constant(2u32));
        b.begin_for(zero, rounds);
        b.at(FILE, 10);
        b.store(tile, lane, lane);
        steps[0](b, lane);
        let other = b.with(Xor, lane, apart);
        b.at(FILE, 20);
        b.load(tile, other);
        steps[1](b, lane);
        b.end();
    })
}

const NOTHING: Step = |_, _| {};
const GROUP: Step = |b, _| b.barrier(Scope::Group);
const SUBGROUP: Step = |b, _| b.barrier(Scope::Subgroup);

pub(super) fn of_groups(_: &Context) -> Result<()> {
    expect(&swap(32, [GROUP, GROUP])?, None)?;
    expect(&swap(32, [|b, lane| _ = b.broadcast(lane), GROUP])?, None)?;
    expect(&swap(0, [NOTHING, NOTHING])?, None)?;
    for steps in [
        [NOTHING, GROUP],
        [GROUP, NOTHING],
        [SUBGROUP, GROUP],
        [|b, _| b.fence(Scope::Device), GROUP],
    ] {
        let found = swap(32, steps)?;
        expect(&found, Some([10, 20]))?;
        let Race {
            array,
            index,
            sides: [write, read],
        } = found.context("no race")?;
        ensure!((&*array, write.kind, read.kind) == ("tile", AccessKind::Write, AccessKind::Read));
        ensure!(
            u64::from(write.lane) == index
                && read.lane == write.lane ^ 32
                && read.group == write.group
        );
    }
    Ok(())
}

pub(super) fn of_subgroups(_: &Context) -> Result<()> {
    expect(&swap(1, [SUBGROUP, SUBGROUP])?, None)?;
    let without_memory: Step = |b, lane| {
        let (other, own) = (b.shuffle(Shuffle::Xor, lane, lane), b.match_any(lane));
        let (differs, some) = (b.with(Ne, other, 0), b.with(Ne, own, 0));
        let both = b.and(differs, some);
        let any = b.vote(Vote::Any, both);
        b.when(any, |b| b.fence(Scope::Subgroup));
    };
    let in_one_subgroup: Step = |b, _| {
        let subgroup = b.builtin(Builtin::SubgroupId);
        only(b, subgroup, 0, |b| b.barrier(Scope::Subgroup));
    };
    [
        [NOTHING, SUBGROUP],
        [SUBGROUP, NOTHING],
        [without_memory, SUBGROUP],
        [in_one_subgroup, SUBGROUP],
    ]
    .into_iter()
    .try_for_each(|steps| expect(&swap(1, steps)?, Some([10, 20])))
}

/// Two lanes touch one scalar, in every pair of ways.
pub(super) fn kinds_of_access(_: &Context) -> Result<()> {
    type Way = (AccessKind, bool, fn(&mut Builder, Start));
    fn atomic(b: &mut Builder, s: Start, op: AtomicOp, operands: &[u32]) {
        let operands: Vec<_> = operands
            .iter()
            .map(|&operand| b.constant(operand))
            .collect();
        b.atomic(op, s.data, s.one, &operands, Ordering::Relaxed);
    }
    let ways: [Way; 7] = [
        (AccessKind::Read, false, |b, s| _ = b.load(s.data, s.one)),
        (AccessKind::Read, false, |b, s| {
            _ = b.load_many(Access::new(s.data, s.zero, 4), 4)
        }),
        (AccessKind::Write, true, |b, s| {
            b.store(s.data, s.one, s.zero)
        }),
        (AccessKind::Atomic, false, |b, s| {
            atomic(b, s, AtomicOp::Load, &[])
        }),
        (AccessKind::Atomic, false, |b, s| {
            atomic(b, s, AtomicOp::CompareExchange, &[7, 0])
        }),
        (AccessKind::Atomic, true, |b, s| {
            atomic(b, s, AtomicOp::CompareExchange, &[0, 0])
        }),
        (AccessKind::Atomic, true, |b, s| {
            atomic(b, s, AtomicOp::Add, &[0])
        }),
    ];
    for (first, second) in ways
        .iter()
        .flat_map(|first| ways.iter().map(move |second| (first, second)))
    {
        let found = race(1, |b, s| {
            for (line, way) in [(1, first), (2, second)] {
                b.at(FILE, line);
                only(b, s.lane, 20 * line, |b| way.2(b, s));
            }
        })?;
        let conflicts = (first.1 || second.1) && [first.0, second.0] != [AccessKind::Atomic; 2];
        expect(&found, conflicts.then_some([1, 2]))?;
        if let Some(Race {
            array,
            index,
            sides,
        }) = found
        {
            let sides = sides.map(|side| (side.kind, side.lane));
            ensure!(
                (&*array, index, sides) == ("data", 1, [(first.0, 20), (second.0, 40)]),
                "{array}[{index}]: {sides:?}"
            );
        }
    }
    Ok(())
}

/// No barrier orders groups. The device goes on after a race, and launches do not race with each
/// other.
pub(super) fn between_groups(_: &Context) -> Result<()> {
    let device = Device::host(HostOptions::default().check())?;
    let by_column = |b: &mut Builder, s: Start| {
        let first = b.with(Mul, s.group, LANES);
        let slot = b.add(first, s.lane);
        b.barrier(Scope::Group);
        b.at(FILE, 7);
        b.store(s.data, slot, s.one);
        b.barrier(Scope::Group);
    };
    let Err(Error::Fault(fault)) = run(&device, [3, 1, 2], by_column) else {
        bail!("no race was found")
    };
    let text = "in the kernel `planted`: a data race on `data[0]`: nothing orders a write by lane 0 of group 0 at \
        src/main.rs:7 and a write by lane 0 of group [0, 0, 1] at src/main.rs:7";
    ensure!(
        matches!(fault.kind, FaultKind::DataRace { .. }) && fault.to_string() == text,
        "{fault}"
    );
    for _ in 0..2 {
        ensure!(run(&device, [16, 1, 1], by_column)? == [1; 1024]);
    }
    Ok(())
}

/// Every lane reads a scalar before a barrier, and one of them again after it, as another writes
/// it.
pub(super) fn one_reader_among_many(_: &Context) -> Result<()> {
    for (late, groups, lines) in [(5, 1, None), (6, 1, Some([2, 3])), (5, 40, Some([1, 3]))] {
        let found = race(groups, |b, s| {
            b.at(FILE, 1);
            b.load(s.data, s.zero);
            b.barrier(Scope::Group);
            let (next, count) = (b.with(Add, s.group, 1), b.constant(groups as u32));
            let is_last = b.eq(next, count);
            b.when(is_last, |b| {
                b.at(FILE, 2);
                only(b, s.lane, late, |b| _ = b.load(s.data, s.zero));
                b.at(FILE, 3);
                only(b, s.lane, 5, |b| b.store(s.data, s.zero, s.one));
            });
        })?;
        expect(&found, lines)?;
    }
    Ok(())
}
