//! A prefix sum in one pass, after Merrill and Garland, "Single-pass Parallel Prefix Scan with
//! Decoupled Look-back".

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::BinaryOp::{Add, Eq, Mul, Ne, Sub};
use gpu_hl::ir::{
    Array, AtomicOp, Builder, Builtin, Ordering, Scalar, Scope, Shuffle, UnaryOp, Value, Var, Vote,
};
use gpu_hl::prelude::{Device, LaunchConfig};
use gpu_hl::{Feature, HostOptions};

use super::kit::{Shorthand, compile, same, scramble};
use crate::harness::{Context, skip};

const GROUP: u32 = 128;
const ITEMS: u32 = 4;
const TILE: usize = (GROUP * ITEMS) as usize;

/// A tile's status is 0 until it has published the sum of its own items, and later that of all
/// items up to its end.
const OWN_SUM: u32 = 1;
const WHOLE_SUM: u32 = 2;

/// What tiles tell those after them.
#[derive(Clone, Copy)]
struct Board {
    status: Array,
    /// Two for each tile, one for each status.
    sums: Array,
}

impl Board {
    fn slot(b: &mut Builder, tile: Value, status: Value) -> Value {
        let first = b.with(Mul, tile, 2);
        let offset = b.with(Sub, status, OWN_SUM);
        b.add(first, offset)
    }

    fn publish(self, b: &mut Builder, tile: Value, status: u32, sum: Value) {
        let status = b.constant(status);
        let slot = Self::slot(b, tile, status);
        b.store(self.sums, slot, sum);
        b.atomic(
            AtomicOp::Store,
            self.status,
            tile,
            &[status],
            Ordering::Release,
        );
    }

    /// Each lane waits for the status of its `tile`. One that is not `real` lies before the first,
    /// and is whole.
    fn await_status(self, b: &mut Builder, tile: Value, real: Value) -> Value {
        let whole = b.constant(WHOLE_SUM);
        let status = b.var("status", whole);
        let spin = b.begin_loop();
        b.when(real, |b| {
            let seen = b.atomic(AtomicOp::Load, self.status, tile, &[], Ordering::Acquire);
            b.assign(status, seen);
        });
        let seen = b.read(status);
        let there = b.with(Ne, seen, 0);
        let all_there = b.vote(Vote::All, there);
        b.when(all_there, |b| b.break_from(spin));
        b.end();
        b.read(status)
    }

    /// A subgroup adds all before `tile` to `prefix`, a tile a lane, and counts its rounds.
    fn look_back(self, b: &mut Builder, width: u32, tile: Value, prefix: Var) -> Value {
        let (lane, zero) = (b.builtin(Builtin::Lane), b.constant(0u32));
        let rounds = b.var("rounds", zero);
        let window = b.begin_loop();
        let round = b.read(rounds);
        let passed = b.with(Mul, round, width);
        let distance = b.add(passed, lane);
        let real = b.lt(distance, tile);
        let after = b.sub(tile, distance);
        let other = b.with(Sub, after, 1);
        let status = self.await_status(b, other, real);

        let is_whole = b.with(Eq, status, WHOLE_SUM);
        let wholes = b.vote(Vote::Ballot, is_whole);
        let nearest = b.unary(UnaryOp::TrailingZeros, wholes);
        let needed = b.le(lane, nearest);
        let counts = b.and(real, needed);
        let part = b.var("part", zero);
        b.when(counts, |b| {
            let slot = Self::slot(b, other, status);
            let sum = b.load(self.sums, slot);
            b.assign(part, sum);
        });
        let part = b.read(part);
        let sum = steps(width).fold(part, |sum, step| {
            let step = b.constant(step);
            let other = b.shuffle(Shuffle::Xor, sum, step);
            b.add(sum, other)
        });
        increase(b, prefix, sum);
        let one = b.constant(1u32);
        increase(b, rounds, one);
        let found = b.with(Ne, wholes, 0);
        b.when(found, |b| b.break_from(window));
        b.end();
        b.read(rounds)
    }
}

fn steps(width: u32) -> impl Iterator<Item = u32> {
    (0..width.ilog2()).map(|power| 1 << power)
}

fn increase(b: &mut Builder, var: Var, by: Value) {
    let old = b.read(var);
    let new = b.add(old, by);
    b.assign(var, new);
}

/// The sum of `value` over the lanes before this one, and over the whole group.
fn group_scan(b: &mut Builder, width: u32, value: Value) -> (Value, Value) {
    let (lane, subgroup, zero) = (
        b.builtin(Builtin::Lane),
        b.builtin(Builtin::SubgroupId),
        b.constant(0u32),
    );
    let inclusive = steps(width).fold(value, |sum, step| {
        let step = b.constant(step);
        let (below, has_below) = (b.shuffle(Shuffle::Up, sum, step), b.le(step, lane));
        let below = b.select(has_below, below, zero);
        b.add(sum, below)
    });
    let totals = b.shared("totals", Scalar::U32, GROUP / width);
    let is_last = b.with(Eq, lane, width - 1);
    b.when(is_last, |b| b.store(totals, subgroup, inclusive));
    b.barrier(Scope::Group);

    let exclusive = b.sub(inclusive, value);
    let (before, all, count) = (
        b.var("before", exclusive),
        b.var("all", zero),
        b.constant(GROUP / width),
    );
    let (_, other) = b.begin_for(zero, count);
    let (total, earlier) = (b.load(totals, other), b.lt(other, subgroup));
    increase(b, all, total);
    b.when(earlier, |b| increase(b, before, total));
    b.end();
    (b.read(before), b.read(all))
}

fn build(b: &mut Builder, width: u32) {
    b.group_size([GROUP, 1, 1]);
    let (x, y) = (b.buffer("x", Scalar::U32), b.buffer_mut("y", Scalar::U32));
    b.same_length(y, x);
    let board = Board {
        status: b.buffer_mut("status", Scalar::U32),
        sums: b.buffer_mut("sums", Scalar::U32),
    };
    let (tickets, most_rounds) = (
        b.buffer_mut("tickets", Scalar::U32),
        b.buffer_mut("most_rounds", Scalar::U32),
    );
    let (zero, one, local) = (
        b.constant(0u32),
        b.constant(1u32),
        b.builtin(Builtin::LocalIndex),
    );
    let leads = b.eq(local, zero);

    // Tiles are taken in the order in which groups start, so a group only ever waits for one that
    // is running.
    let ticket = b.var("ticket", zero);
    b.when(leads, |b| {
        let taken = b.atomic(AtomicOp::Add, tickets, zero, &[one], Ordering::Relaxed);
        b.assign(ticket, taken);
    });
    let ticket = b.read(ticket);
    let tile = b.broadcast(ticket);

    let (first_lane, len) = (b.with(Mul, tile, GROUP), b.length(x));
    let row = b.add(first_lane, local);
    let row = b.cast(row, Scalar::U64);
    let (first, running) = (b.with(Mul, row, ITEMS), b.var("running", zero));
    let items: Vec<_> = (0..ITEMS)
        .map(|item| {
            let i = b.with(Add, first, item);
            let inside = b.lt(i, len);
            b.when(inside, |b| {
                let value = b.load(x, i);
                increase(b, running, value);
            });
            (i, inside, b.read(running))
        })
        .collect();
    let own = b.read(running);
    let (before, total) = group_scan(b, width, own);

    let (prefix, subgroup) = (b.var("prefix", zero), b.builtin(Builtin::SubgroupId));
    let looks = b.eq(subgroup, zero);
    b.when(looks, |b| {
        b.when(leads, |b| board.publish(b, tile, OWN_SUM, total));
        let rounds = board.look_back(b, width, tile, prefix);
        b.when(leads, |b| {
            let prefix = b.read(prefix);
            let whole = b.add(prefix, total);
            board.publish(b, tile, WHOLE_SUM, whole);
            b.atomic(
                AtomicOp::Max,
                most_rounds,
                zero,
                &[rounds],
                Ordering::Relaxed,
            );
        });
    });
    let prefix = b.read(prefix);
    let prefix = b.broadcast(prefix);
    let base = b.add(prefix, before);
    for (i, inside, sum) in items {
        let sum = b.add(base, sum);
        b.when(inside, |b| b.store(y, i, sum));
    }
}

/// Scans each of `lengths` items, and returns the most rounds of look-back that any tile needed.
fn check(device: &Device, lengths: &[usize]) -> Result<u32> {
    let (stream, program) = (
        device.stream()?,
        compile(device, "scan", |b| build(b, device.subgroup_width()))?,
    );
    let mut most_rounds = stream.zeros::<u32>(1)?;
    for &len in lengths {
        let data: Vec<_> = (0..len)
            .map(|i| scramble((len + i) as u64) as u32)
            .collect();
        let (x, tiles) = (stream.upload(&data)?, len.div_ceil(TILE));
        let zeros = |len| stream.zeros::<u32>(len);
        let (mut y, mut status, mut sums, mut tickets) =
            (zeros(len)?, zeros(tiles)?, zeros(2 * tiles)?, zeros(1)?);
        let args = (
            &x,
            &mut y,
            &mut status,
            &mut sums,
            &mut tickets,
            &mut most_rounds,
        );
        program.launch(&stream, LaunchConfig::grid(tiles), args)?;
        let mut sum = 0u32;
        let mut add = |&item: &u32| {
            sum = sum.wrapping_add(item);
            sum
        };
        same(
            &stream.download(&y)?,
            &data.iter().map(&mut add).collect::<Vec<_>>(),
        )?;
    }
    Ok(stream.download(&most_rounds)?[0])
}

pub(super) fn scan(context: &Context) -> Result<()> {
    if !context.device.supports(Feature::ForwardProgress) {
        return Err(skip("a group may not wait for another"));
    }
    // Many times the groups that any GPU runs at once.
    let large = if context.device.info().kind == gpu_hl::DeviceKind::Gpu {
        1 << 25
    } else {
        1 << 20
    };
    check(
        &context.device,
        &[
            0,
            1,
            TILE - 1,
            TILE,
            TILE + 1,
            33 * TILE,
            65 * TILE + 3,
            large + 1,
        ],
    )
    .map(drop)
}

/// The host keeps 128 groups in flight, so tiles look back over more than a subgroup's width of
/// others.
pub(super) fn scan_interleaved(context: &Context) -> Result<()> {
    for width in [1, 4, 32, 64] {
        let mut most_rounds = 0;
        for seed in 0..if context.full { 16 } else { 2 } {
            let options = HostOptions::default()
                .like_h100()
                .subgroup_width(width)
                .interleave(seed);
            // With narrow subgroups each lane reads many totals, which takes the checker long.
            let device = Device::host(if width >= 32 || context.full {
                options.check()
            } else {
                options
            })?;
            let rounds = check(&device, &[200 * TILE - 7]);
            most_rounds = most_rounds
                .max(rounds.with_context(|| format!("subgroups of {width}, seed {seed}"))?);
        }
        ensure!(
            most_rounds > 1,
            "with subgroups of {width}, no tile looked back more than once"
        );
    }
    Ok(())
}
