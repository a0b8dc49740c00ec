//! Atomics on buffers and on shared arrays.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::AtomicOp::{
    self, Add, And, CompareExchange, Exchange, Load, Max, Min, Or, Store, Sub, Xor,
};
use gpu_hl::ir::{Array, BinaryOp, Builder, Builtin, Constant, Ordering, Scalar, Scope, Value};
use gpu_hl::prelude::*;
use gpu_hl::{Error, Number};

use super::kit::{Shorthand, compile, same, scramble};
use crate::harness::{Context, refused, skip};

const GROUP: usize = 64;

pub(super) trait Atom: Number + Into<Constant> {
    const OPS: &[AtomicOp];
    fn sample(seed: u64) -> Self;
    /// What `op` leaves, for those that do not care in which order lanes come.
    fn combine(self, op: AtomicOp, operand: Self) -> Self;
}

macro_rules! atoms {
    ($($int:ty)*; $($float:ty)*) => {
        $(impl Atom for $int {
            const OPS: &[AtomicOp] = &[Add, Sub, Min, Max, And, Or, Xor];

            fn sample(seed: u64) -> Self {
                scramble(seed) as Self
            }

            fn combine(self, op: AtomicOp, operand: Self) -> Self {
                match op {
                    Sub => self.wrapping_sub(operand),
                    Min => self.min(operand),
                    Max => self.max(operand),
                    And => self & operand,
                    Or => self | operand,
                    Xor => self ^ operand,
                    _ => self.wrapping_add(operand),
                }
            }
        })*
        $(impl Atom for $float {
            const OPS: &[AtomicOp] = &[Add];

            /// Small quarters, whose sums are exact.
            fn sample(seed: u64) -> Self {
                Self::from(scramble(seed) as i8) / 4.0
            }

            fn combine(self, _: AtomicOp, operand: Self) -> Self {
                self + operand
            }
        })*
    };
}
atoms!(i32 u32 i64 u64; f32 f64);

/// Skips where a device says that it lacks the type's atomics.
fn or_skip<T>(result: gpu_hl::Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Unsupported { what, .. } if what.contains("64-bit atomics") => {
            skip("it lacks 64-bit atomics")
        }
        error => error.into(),
    })
}

/// `ordering`, if the device has it for buffers.
fn or_relaxed(context: &Context, ordering: Ordering) -> Ordering {
    if context.device.supports(Feature::DeviceFences) {
        ordering
    } else {
        Ordering::Relaxed
    }
}

/// Adds `operand` by exchanging until no other lane came between.
fn add_by_exchange(b: &mut Builder, cells: Array, at: Value, operand: Value, ordering: Ordering) {
    let retry = b.begin_loop();
    let old = b.atomic(Load, cells, at, &[], Ordering::Relaxed);
    let new = b.add(old, operand);
    let found = b.atomic(CompareExchange, cells, at, &[old, new], ordering);
    let won = b.eq(found, old);
    b.when(won, |b| b.break_from(retry));
    b.end();
}

/// All lanes meet on one cell for each operation: those of the grid in a buffer, and those of a
/// group in a shared array.
pub(super) fn lose_no_update<T: Atom>(context: &Context) -> Result<()> {
    let ops: Vec<_> = T::OPS.iter().copied().chain([CompareExchange]).collect();
    let groups = if context.is_slow() { 3 } else { 40 };
    let program = or_skip(compile(&context.device, "contend", |b| {
        let (x, totals) = (b.buffer("x", T::LAYOUT), b.buffer_mut("totals", T::LAYOUT));
        let (parts, shared) = (
            b.buffer_mut("parts", T::LAYOUT),
            b.shared("shared", T::LAYOUT, ops.len() as u32),
        );
        let (i, local, group) = (
            b.id(),
            b.builtin(Builtin::LocalIndex),
            b.builtin(Builtin::GroupId(0)),
        );
        let operand = b.load(x, i);
        for (n, &op) in ops.iter().enumerate() {
            let at = b.constant(n as u32);
            for cells in [totals, shared] {
                match op {
                    CompareExchange => add_by_exchange(
                        b,
                        cells,
                        at,
                        operand,
                        or_relaxed(context, Ordering::AcqRel),
                    ),
                    _ => _ = b.atomic(op, cells, at, &[operand], Ordering::Relaxed),
                }
            }
        }
        b.barrier(Scope::Group);
        let has_cell = b.with(BinaryOp::Lt, local, ops.len() as u32);
        b.when(has_cell, |b| {
            let (part, row) = (
                b.load(shared, local),
                b.with(BinaryOp::Mul, group, ops.len() as u32),
            );
            let at = b.add(row, local);
            b.store(parts, at, part);
        });
    }))?;
    let (stream, start) = (context.device.stream()?, T::sample(u64::MAX - 1));
    let data: Vec<_> = (0..(groups * GROUP) as u64).map(T::sample).collect();
    let (mut totals, mut parts) = (
        stream.upload(&vec![start; ops.len()])?,
        stream.zeros::<T>(groups * ops.len())?,
    );
    let config = LaunchConfig::grid(groups).group(GROUP);
    program.launch(
        &stream,
        config,
        (&stream.upload(&data)?, &mut totals, &mut parts),
    )?;

    let fold = |start: T, data: &[T]| -> Vec<T> {
        ops.iter()
            .map(|&op| {
                data.iter()
                    .fold(start, |cell, &operand| cell.combine(op, operand))
            })
            .collect()
    };
    same(&stream.download(&totals)?, &fold(start, &data))
        .with_context(|| format!("{ops:?} in a buffer"))?;
    let expected: Vec<_> = data
        .chunks(GROUP)
        .flat_map(|group| fold(T::zeroed(), group))
        .collect();
    same(&stream.download(&parts)?, &expected).with_context(|| format!("{ops:?} in a shared array"))
}

/// Each lane has a cell to itself, in a buffer and in a shared array, and notes what each operation
/// gives.
pub(super) fn give_the_old_value<T: Atom>(context: &Context) -> Result<()> {
    // The first comparison is with the lane's operand, and so mostly fails. The second is with what
    // the first found.
    let fixed = [Store, Load, CompareExchange, CompareExchange];
    let ops: Vec<_> = fixed
        .into_iter()
        .chain(T::OPS.iter().flat_map(|&op| [op, Exchange]))
        .chain([Load])
        .collect();
    let program = or_skip(compile(&context.device, "alone", |b| {
        let (x, cells) = (b.buffer("x", T::LAYOUT), b.buffer_mut("cells", T::LAYOUT));
        let (out, shared) = (
            b.buffer_mut("out", T::LAYOUT),
            b.shared("shared", T::LAYOUT, GROUP as u32),
        );
        let lane = b.builtin(Builtin::LocalIndex);
        for (half, cells) in [cells, shared].into_iter().enumerate() {
            let mut last = b.int(T::LAYOUT.scalar(), 0);
            for (n, &op) in ops.iter().enumerate() {
                let at = b.with(BinaryOp::Add, lane, (n * GROUP) as u32);
                let operand = b.load(x, at);
                let (operands, ordering) = match op {
                    Load => (vec![], Ordering::Acquire),
                    Store => (vec![operand], Ordering::Release),
                    CompareExchange => (
                        vec![if n == 2 { operand } else { last }, operand],
                        Ordering::Relaxed,
                    ),
                    _ => (
                        vec![operand],
                        [Ordering::Relaxed, Ordering::Acquire, Ordering::AcqRel][n % 3],
                    ),
                };
                last = b.atomic(op, cells, lane, &operands, or_relaxed(context, ordering));
                let at = b.with(BinaryOp::Add, at, (half * ops.len() * GROUP) as u32);
                b.store(out, at, last);
            }
        }
    }))?;
    let (stream, data) = (
        context.device.stream()?,
        (0..(ops.len() * GROUP) as u64)
            .map(T::sample)
            .collect::<Vec<_>>(),
    );
    let (mut cells, mut out) = (
        stream.zeros::<T>(GROUP)?,
        stream.zeros::<T>(2 * data.len())?,
    );
    program.launch(
        &stream,
        LaunchConfig::grid(1).group(GROUP),
        (&stream.upload(&data)?, &mut cells, &mut out),
    )?;

    let (mut cells, mut expected) = ([T::zeroed(); GROUP], Vec::new());
    for (n, (&op, operands)) in ops.iter().zip(data.chunks(GROUP)).enumerate() {
        expected.extend(cells);
        for (cell, &operand) in cells.iter_mut().zip(operands) {
            *cell = match op {
                Load => *cell,
                CompareExchange if n == 2 => *cell,
                Store | Exchange | CompareExchange => operand,
                _ => cell.combine(op, operand),
            };
        }
    }
    same(&stream.download(&out)?, &expected.repeat(2))
        .with_context(|| format!("rows of {GROUP} for {ops:?}"))
}

pub(super) fn tickets_are_unique(context: &Context) -> Result<()> {
    let program = compile(&context.device, "tickets", |b| {
        let (counter, tickets) = (
            b.buffer_mut("counter", Scalar::U32),
            b.buffer_mut("tickets", Scalar::U32),
        );
        let (i, zero, one) = (b.id(), b.constant(0u32), b.constant(1u32));
        let ticket = b.atomic(Add, counter, zero, &[one], Ordering::Relaxed);
        b.store(tickets, i, ticket);
    })?;
    let (stream, lanes) = (
        context.device.stream()?,
        if context.is_slow() { 1 << 9 } else { 1 << 18 },
    );
    let (mut counter, mut tickets) = (stream.zeros::<u32>(1)?, stream.zeros::<u32>(lanes)?);
    program.launch(
        &stream,
        LaunchConfig::linear(lanes).group(GROUP),
        (&mut counter, &mut tickets),
    )?;
    let mut tickets = stream.download(&tickets)?;
    tickets.sort_unstable();
    ensure!(stream.download(&counter)? == [lanes as u32]);
    same(&tickets, &(0..lanes as u32).collect::<Vec<_>>())
}

/// Each lane adds to a cell of its own, in a buffer and in a shared array, and all add the least
/// number to one more.
pub(super) fn sums_keep_subnormals(context: &Context) -> Result<()> {
    if !context.device.info().exact_floats {
        return Err(skip("it says that its f32 is not exact"));
    }
    let least = f32::from_bits(1);
    let least_normal = f32::MIN_POSITIVE;
    // From here up, an operand gives the same sum whether or not subnormal numbers are flushed.
    let threshold = 2f32.powi(-101);
    let magnitudes = [
        0.0,
        least,
        least_normal.next_down(),
        least_normal,
        least_normal.next_up(),
        threshold / 2.0,
        threshold.next_down(),
        threshold,
        threshold.next_up(),
        1.0,
    ];
    let numbers = magnitudes.map(|x| [x, -x]).concat();
    let (starts, operands): (Vec<f32>, Vec<f32>) = numbers
        .iter()
        .flat_map(|&start| numbers.iter().map(move |&operand| (start, operand)))
        .unzip();

    let program = compile(&context.device, "tiny_sums", |b| {
        let operands = b.buffer("operands", Scalar::F32);
        let [cells, old, from_shared, total] =
            ["cells", "old", "from_shared", "total"].map(|name| b.buffer_mut(name, Scalar::F32));
        let shared = b.shared("shared", Scalar::F32, numbers.len() as u32);
        let i = b.id();
        let lane = b.builtin(Builtin::LocalIndex);
        let operand = b.load(operands, i);

        let start = b.atomic(Add, cells, i, &[operand], Ordering::Relaxed);
        b.store(old, i, start);

        b.atomic(Store, shared, lane, &[start], Ordering::Relaxed);
        b.atomic(Add, shared, lane, &[operand], Ordering::Relaxed);
        let sum = b.atomic(Load, shared, lane, &[], Ordering::Relaxed);
        b.store(from_shared, i, sum);

        let zero = b.constant(0u32);
        let least = b.constant(least);
        b.atomic(Add, total, zero, &[least], Ordering::Relaxed);
    })?;
    let stream = context.device.stream()?;
    let mut cells = stream.upload(&starts)?;
    let mut old = stream.zeros::<f32>(starts.len())?;
    let mut from_shared = stream.zeros::<f32>(starts.len())?;
    let mut total = stream.zeros::<f32>(1)?;
    let config = LaunchConfig::grid(numbers.len()).group(numbers.len());
    program.launch(
        &stream,
        config,
        (
            &stream.upload(&operands)?,
            &mut cells,
            &mut old,
            &mut from_shared,
            &mut total,
        ),
    )?;

    let bits = |floats: &[f32]| Vec::from_iter(floats.iter().map(|x| x.to_bits()));
    let sums = Vec::from_iter(
        starts
            .iter()
            .zip(&operands)
            .map(|(start, operand)| start + operand),
    );
    same(&bits(&stream.download(&cells)?), &bits(&sums)).context("sums in a buffer")?;
    same(&bits(&stream.download(&old)?), &bits(&starts)).context("what was there before")?;
    same(&bits(&stream.download(&from_shared)?), &bits(&sums)).context("sums in a shared array")?;
    same(&bits(&stream.download(&total)?), &[starts.len() as u32]).context("the contended sum")
}

/// Each group writes a number and takes a ticket, and the last to do so adds them up. A device that
/// cannot order that must refuse the kernel. Oclgrind runs it rightly, but takes any data that
/// passes between groups for a race.
pub(super) fn the_last_group_sees_all_others(context: &Context) -> Result<()> {
    let groups = if context.is_slow() { 8 } else { 2000u32 };
    for (ordering, fence) in [
        (Ordering::AcqRel, None),
        (Ordering::Relaxed, Some(Scope::Device)),
    ] {
        let program = compile(&context.device, "last_group", |b| {
            let [numbers, tickets, total] =
                ["numbers", "tickets", "total"].map(|name| b.buffer_mut(name, Scalar::U32));
            let [zero, one, end] = [0, 1, groups].map(|n| b.constant(n));
            let group = b.builtin(Builtin::GroupId(0));
            b.store(numbers, group, group);
            fence.into_iter().for_each(|scope| b.fence(scope));
            let ticket = b.atomic(Add, tickets, zero, &[one], ordering);
            fence.into_iter().for_each(|scope| b.fence(scope));
            let is_last = b.with(BinaryOp::Eq, ticket, groups - 1);
            b.when(is_last, |b| {
                let (_, other) = b.begin_for(zero, end);
                let number = b.load(numbers, other);
                b.atomic(Add, total, zero, &[number], Ordering::Relaxed);
                b.end();
            });
        });
        if !context.device.supports(Feature::DeviceFences) {
            refused(program, &["order between groups", "`last_group`"])?;
            continue;
        }
        let stream = context.device.stream()?;
        let mut numbers = stream.zeros::<u32>(groups as usize)?;
        let mut tickets = stream.zeros::<u32>(1)?;
        let mut total = stream.zeros::<u32>(1)?;
        let config = LaunchConfig::grid(groups as usize).group(1);
        program?.launch(&stream, config, (&mut numbers, &mut tickets, &mut total))?;
        same(&stream.download(&total)?, &[(0..groups).sum()])
            .with_context(|| format!("{ordering:?} and {fence:?}"))?;
    }
    Ok(())
}
