//! Kernels that a compiler for the host can easily get wrong.

use anyhow::Result;
use gpu_hl::HostOptions;
use gpu_hl::ir::{Access, BinaryOp, Builder, Ordering, Scalar, Scope, UnaryOp};
use gpu_hl::prelude::*;

use super::kit::{Shorthand, compile, same};
use crate::harness::Context;

/// A load that follows a store in a loop sees it, though no store comes between the barrier and the
/// loop.
pub(super) fn loads_follow_stores(context: &Context) -> Result<()> {
    let kernel = compile(&context.device, "count", |b| {
        let rounds = b.param("rounds", Scalar::U32);
        let sums = b.buffer_mut("sums", Scalar::U32);
        let counts = b.private("counts", Scalar::U32, 16);
        let zero = b.constant(0u32);
        let sum = b.var("sum", zero);
        b.barrier(Scope::Group);
        let (_, round) = b.begin_for(zero, rounds);
        let before = b.load(counts, zero);
        let next = b.with(BinaryOp::Add, before, 1);
        let place = b.with(BinaryOp::And, round, 15);
        b.store(counts, place, next);
        let after = b.load(counts, zero);
        let old = b.read(sum);
        let new = b.add(old, after);
        b.assign(sum, new);
        b.end();
        let id = b.id();
        let sum = b.read(sum);
        b.store(sums, id, sum);
    })?;
    let stream = context.device.stream()?;
    for lanes in [64, 3] {
        let mut sums = stream.zeros::<u32>(lanes)?;
        kernel.launch(
            &stream,
            LaunchConfig::grid(1).group(lanes),
            (17u32, &mut sums),
        )?;
        same(&stream.download(&sums)?, &vec![18; lanes])?;
    }
    Ok(())
}

/// The divisor is known only to a compiler that follows it through memory.
pub(super) fn the_least_integer_divides(context: &Context) -> Result<()> {
    let kernel = compile(&context.device, "divide", |b| {
        let numbers = b.buffer_mut("numbers", Scalar::I64);
        let divisors = b.private("divisors", Scalar::I64, 2);
        let id = b.id();
        let x = b.load(numbers, id);
        let place = b.with(BinaryOp::And, id, 1);
        let least = b.constant(i64::MIN);
        b.store(divisors, place, least);
        let y = b.load(divisors, place);
        let quotient = b.binary(BinaryOp::Div, x, y);
        b.store(numbers, id, quotient);
    })?;
    let stream = context.device.stream()?;
    let mut numbers = stream.upload(&[i64::MIN, i64::MAX, -1])?;
    kernel.launch(&stream, LaunchConfig::grid(1).group(3), (&mut numbers,))?;
    same(&stream.download(&numbers)?, &[1, 0, 0])
}

#[kernel]
fn take_turns(turn: &mut [u32]) {
    // Each lane waits for the next one, which is in another subgroup.
    let own = 63 - local_index() as u32;
    while turn[0].load(Ordering::Acquire) != own {}
    turn[0].store(own + 1, Ordering::Release);
}

pub(super) fn a_lane_waits_for_another_subgroup(_: &Context) -> Result<()> {
    let stream = Device::host(HostOptions::default().subgroup_width(1))?.stream()?;
    let mut turn = stream.zeros::<u32>(1)?;
    take_turns::launch(&stream, LaunchConfig::grid(1).group(64), (&mut turn,))?;
    same(&stream.download(&turn)?, &[64])
}

/// A few statements can be a great deal of work.
pub(super) fn very_wide_accesses(_: &Context) -> Result<()> {
    let stream = Device::host(HostOptions::default())?.stream()?;
    for row in [2048, 1 << 15] {
        let reverse = |b: &mut Builder| {
            let words = b.buffer_mut("words", Scalar::U32);
            let access = Access::new(words, b.id(), row);
            let mut values = b.load_many(access, row);
            values.reverse();
            b.store_many(access, &values);
        };
        let kernel = compile(stream.device(), "reverse", reverse)?;
        let mut words = stream.upload_iter(0..16 * row)?;
        kernel.launch(&stream, LaunchConfig::grid(1).group(16), (&mut words,))?;
        let expected: Vec<_> = (0..16 * row).map(|n| n ^ (row - 1)).collect();
        same(&stream.download(&words)?, &expected)?;
    }
    Ok(())
}

/// Every half, and the floats on both sides of each tie between two, convert as the interpreter's
/// do.
pub(super) fn every_half(_: &Context) -> Result<()> {
    let convert = |options: HostOptions, group: usize| -> Result<Vec<u32>> {
        let stream = Device::host(options)?.stream()?;
        let kernel = compile(stream.device(), "convert", |b| {
            let results = b.buffer_mut("results", Scalar::U32);
            let id = b.id();
            let half = b.cast(id, Scalar::U16);
            let float = b.unary(UnaryOp::HalfToFloat, half);
            let mut values = vec![b.bit_cast(float, Scalar::U32)];
            let id = b.cast(id, Scalar::U32);
            let high = b.with(BinaryOp::Shl, id, 16);
            for low in [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0xf000] {
                let bits = b.with(BinaryOp::Or, high, low);
                let float = b.bit_cast(bits, Scalar::F32);
                let half = b.unary(UnaryOp::FloatToHalf, float);
                values.push(b.cast(half, Scalar::U32));
            }
            b.store_many(Access::new(results, id, 8), &values);
        })?;
        let mut results = stream.zeros::<u32>(8 << 16)?;
        kernel.launch(
            &stream,
            LaunchConfig::linear(1 << 16).group(group),
            (&mut results,),
        )?;
        Ok(stream.download(&results)?)
    };
    let expected = convert(HostOptions::default().interpret(), 256)?;
    [256, 1]
        .into_iter()
        .try_for_each(|group| same(&convert(HostOptions::default(), group)?, &expected))
}

/// Else the rows `host` and `interpreter` would test the same thing.
pub(super) fn the_host_says_how_it_runs(_: &Context) -> Result<()> {
    let version = |options| Ok::<_, gpu_hl::Error>(Device::host(options)?.info().version.clone());
    let has_compiler = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    let is_checking = std::env::var("GPU_HL_CHECK").is_ok_and(|value| value == "1");
    let usual = version(HostOptions::default())?;
    anyhow::ensure!(
        usual.ends_with("native code") == (has_compiler && !is_checking),
        "{usual}"
    );
    let checking = version(HostOptions::default().check())?;
    anyhow::ensure!(
        checking.ends_with("interpreted because it checks for races"),
        "{checking}"
    );
    Ok(())
}
