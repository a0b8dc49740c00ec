//! The checker at the size of a real job: a radix sort with one sweep a digit, in which every lane
//! looks back.

use anyhow::Result;
use gpu_hl::ir::BinaryOp::{Add, And, Mul, Shl, Shr, Sub};
use gpu_hl::ir::{Array, AtomicOp, Builder, Builtin, Ordering, Scalar, Scope, UnaryOp, Value};
use gpu_hl::{Device, HostOptions, LaunchConfig};

use super::kit::{Shorthand, only};
use crate::groups::ir::kit::{compile, same, scramble};
use crate::harness::Context;

/// A group has a lane for each.
const DIGITS: u32 = 256;
const WIDTH: u32 = 32;
const ITEMS: u32 = 4;
const TILE: u32 = DIGITS * ITEMS;
const TILES: usize = 100;

fn index(b: &mut Builder, row: Value, stride: u32, column: Value) -> Value {
    let first = b.with(Mul, row, stride);
    b.add(first, column)
}

/// How many earlier keys of the subgroup have the digit whose counter is `counts[slot]`.
fn rank(b: &mut Builder, counts: Array, slot: Value) -> Value {
    let (peers, lane, one) = (
        b.match_any(slot),
        b.builtin(Builtin::Lane),
        b.constant(1u64),
    );
    let own = b.binary(Shl, one, lane);
    let below = b.with(Sub, own, 1);
    let earlier = b.and(peers, below);
    let [earlier, all] = [earlier, peers].map(|mask| b.unary(UnaryOp::CountOnes, mask));
    let before = b.load(counts, slot);
    b.barrier(Scope::Subgroup);
    let after = b.add(before, all);
    only(b, earlier, 0, |b| b.store(counts, slot, after));
    b.barrier(Scope::Subgroup);
    b.add(before, earlier)
}

/// `starts` has a row for each tile and one more, with where its keys of each digit go. The first
/// is given.
fn sweep(b: &mut Builder) {
    let (shift, from) = (b.param("shift", Scalar::U32), b.buffer("from", Scalar::U32));
    let [to, starts, ready] = ["to", "starts", "ready"].map(|name| b.buffer_mut(name, Scalar::U32));
    let counts = b.shared("counts", Scalar::U32, DIGITS / WIDTH * DIGITS);
    let [tile, local, subgroup, lane] = [
        Builtin::GroupId(0),
        Builtin::LocalIndex,
        Builtin::SubgroupId,
        Builtin::Lane,
    ]
    .map(|id| b.builtin(id));
    let within = index(b, subgroup, WIDTH * ITEMS, lane);
    let first = index(b, tile, TILE, within);
    let ranked = (0..ITEMS).map(|item| {
        let at = b.with(Add, first, item * WIDTH);
        let key = b.load(from, at);
        let high = b.binary(Shr, key, shift);
        let digit = b.with(And, high, DIGITS - 1);
        let slot = index(b, subgroup, DIGITS, digit);
        (key, slot, rank(b, counts, slot))
    });
    let ranked: Vec<_> = ranked.collect();
    b.barrier(Scope::Group);

    let (own, one) = (index(b, tile, DIGITS, local), b.constant(1u32));
    let follows = b.le(one, tile);
    b.when(follows, |b| {
        let spin = b.begin_loop();
        let seen = b.atomic(AtomicOp::Load, ready, own, &[], Ordering::Acquire);
        only(b, seen, 1, |b| b.break_from(spin));
        b.end();
    });
    let start = b.load(starts, own);
    let end = (0..DIGITS / WIDTH).fold(start, |start, subgroup| {
        let slot = b.with(Add, local, subgroup * DIGITS);
        let count = b.load(counts, slot);
        b.store(counts, slot, start);
        b.add(start, count)
    });
    let next = b.with(Add, own, DIGITS);
    b.store(starts, next, end);
    b.atomic(AtomicOp::Store, ready, next, &[one], Ordering::Release);
    b.barrier(Scope::Group);

    for (key, slot, rank) in ranked {
        let start = b.load(counts, slot);
        let at = b.add(start, rank);
        b.store(to, at, key);
    }
}

pub(super) fn is_clean(_: &Context) -> Result<()> {
    let device = Device::host(HostOptions::default().subgroup_width(WIDTH).check())?;
    let (stream, program) = (device.stream()?, compile(&device, "sweep", sweep)?);
    let mut keys: Vec<_> = (0..TILES as u64 * u64::from(TILE))
        .map(|i| scramble(i) as u32)
        .collect();
    let (mut from, mut to) = (stream.upload(&keys)?, stream.zeros::<u32>(keys.len())?);
    for shift in [0u32, 8, 16, 24] {
        let mut starts = vec![0u32; (TILES + 1) * DIGITS as usize];
        keys.iter()
            .for_each(|key| starts[(key >> shift & (DIGITS - 1)) as usize] += 1);
        let mut sum = 0;
        starts[..DIGITS as usize]
            .iter_mut()
            .for_each(|start| (*start, sum) = (sum, sum + *start));
        let (mut ready, mut starts) = (stream.zeros::<u32>(starts.len())?, stream.upload(&starts)?);
        let config = LaunchConfig::grid(TILES).group(DIGITS as usize);
        program.launch(
            &stream,
            config,
            (shift, &from, &mut to, &mut starts, &mut ready),
        )?;
        std::mem::swap(&mut from, &mut to);
    }
    keys.sort_unstable();
    same(&stream.download(&from)?, &keys)
}
