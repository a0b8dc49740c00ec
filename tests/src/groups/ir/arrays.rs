//! Shared and private arrays, and accesses of several scalars.

use anyhow::{Context as _, Result};
use gpu_hl::Number;
use gpu_hl::ir::BinaryOp::{Add, Lt, Mul, Rem};
use gpu_hl::ir::{Access, Builtin, CacheHint, MAX_PRIVATE_BYTES, Scalar, Scope};
use gpu_hl::prelude::*;

use super::kit::{Shorthand, compile, same, scramble};
use crate::harness::{Context, skip};

/// Each group counts what it finds, then leaves junk for the next that gets the same memory.
pub(super) fn shared_starts_as_zeros(context: &Context) -> Result<()> {
    const GROUP: u32 = 48;
    let program = compile(&context.device, "shared", |b| {
        let (out, i, local) = (
            b.buffer_mut("out", Scalar::U32),
            b.id(),
            b.builtin(Builtin::LocalIndex),
        );
        let zero = b.constant(0u32);
        let junk = b.var("junk", zero);
        for (scalar, len) in [
            (Scalar::U8, 1),
            (Scalar::I16, 47),
            (Scalar::F32, 49),
            (Scalar::U64, 301),
        ] {
            let (array, rounds) = (
                b.shared("array", scalar, len),
                b.constant(len.div_ceil(GROUP)),
            );
            let (_, round) = b.begin_for(zero, rounds);
            let first = b.with(Mul, round, GROUP);
            let at = b.add(first, local);
            let inside = b.with(Lt, at, len);
            b.when(inside, |b| {
                let old = b.load(array, at);
                let new = b.with(Add, old, 1);
                b.store(array, at, new);
            });
            b.end();
            b.barrier(Scope::Group);
            let spread = b.with(Mul, i, 101);
            let at = b.with(Rem, spread, len);
            let (seen, sum) = (b.load(array, at), b.read(junk));
            let seen = b.cast(seen, Scalar::U32);
            let sum = b.add(sum, seen);
            b.assign(junk, sum);
        }
        let sum = b.read(junk);
        b.store(out, i, sum);
    })?;
    let (stream, groups) = (
        context.device.stream()?,
        if context.is_slow() { 8 } else { 4000 },
    );
    let mut out = stream.zeros::<u32>(groups * GROUP as usize)?;
    for _ in 0..2 {
        program.launch(
            &stream,
            LaunchConfig::grid(groups).group(GROUP as usize),
            (&mut out,),
        )?;
        same(&stream.download(&out)?, &vec![4; out.len()])?;
    }
    Ok(())
}

/// An array that is declared in a loop is new each time round. It is as large as a lane may have.
pub(super) fn private_starts_as_zeros(context: &Context) -> Result<()> {
    let len = (MAX_PRIVATE_BYTES / 8) as u32;
    let program = compile(&context.device, "private", |b| {
        let (at, out) = (
            b.buffer("at", Scalar::U32),
            b.buffer_mut("out", Scalar::U64),
        );
        let (i, zero, three) = (b.id(), b.constant(0u64), b.constant(3u64));
        let (places, sum) = (b.load_many(Access::new(at, i, 2), 2), b.var("sum", zero));
        b.begin_for(zero, three);
        let array = b.private("array", Scalar::U64, len);
        let old = b.load(array, places[0]);
        let new = b.add(old, i);
        b.store(array, places[0], new);
        let (seen, old) = (b.load(array, places[1]), b.read(sum));
        let new = b.add(old, seen);
        b.assign(sum, new);
        b.end();
        let sum = b.read(sum);
        b.store(out, i, sum);
    })?;
    let (stream, lanes) = (
        context.device.stream()?,
        if context.is_slow() { 32 } else { 2048 },
    );
    let places: Vec<_> = (0..lanes)
        .flat_map(|i| [i, i + i % 2].map(|n| len - 1 - n % len))
        .collect();
    let mut out = stream.zeros::<u64>(lanes as usize)?;
    program.launch(
        &stream,
        LaunchConfig::linear(out.len()).group(32),
        (&stream.upload(&places)?, &mut out),
    )?;
    let expected = (0..u64::from(lanes)).map(|i| if i % 2 == 0 { 3 * i } else { 0 });
    same(&stream.download(&out)?, &expected.collect::<Vec<_>>())
}

/// The scalars in a row, the offset of an access in it, and the scalars that it moves.
const SHAPES: [[u32; 3]; 8] = [
    [2, 0, 2],
    [3, 0, 3],
    [4, 0, 4],
    [4, 1, 2],
    [6, 2, 4],
    [8, 4, 4],
    [16, 0, 16],
    [32, 3, 27],
];

/// Rows go from a buffer through shared and private arrays to another, reversed, with guards around
/// all that is written.
pub(super) fn wide_accesses<T: Number>(context: &Context) -> Result<()> {
    const ROWS: usize = 2 * GROUP as usize;
    const GROUP: u32 = 16;
    const LEN: usize = 32 * ROWS;
    if T::LAYOUT.scalar() == Scalar::F64 && !context.device.supports(Feature::F64) {
        return Err(skip("it has no f64"));
    }
    let program = compile(&context.device, "wide", |b| {
        let (x, i, local) = (
            b.buffer("x", T::LAYOUT),
            b.id(),
            b.builtin(Builtin::LocalIndex),
        );
        let (tile, zero) = (b.shared("tile", T::LAYOUT, 32 * GROUP), b.constant(0u32));
        for (n, [stride, offset, count]) in SHAPES.into_iter().enumerate() {
            let (y, own) = (
                b.buffer_mut(&format!("y{n}"), T::LAYOUT),
                b.private("own", T::LAYOUT, stride),
            );
            let hint = [
                CacheHint::Global,
                CacheHint::Streaming,
                CacheHint::Normal,
                CacheHint::Streaming,
                CacheHint::Normal,
            ][n % 5];
            let access = |array, row| Access::new(array, row, stride).offset(offset).hint(hint);
            let mut values = b.load_many(access(x, i), count);
            for place in [access(tile, local), access(own, zero)] {
                b.store_many(place, &values);
                b.barrier(Scope::Group);
                values = b.load_many(place, count);
            }
            values.reverse();
            b.store_many(access(y, i), &values);
            b.barrier(Scope::Group);
        }
    })?;
    // Without the top exponent bit, no float is a NaN.
    let bits = |seed: usize| {
        (0..LEN + 2)
            .map(|i| scramble((seed + i) as u64) & 0xbfff_ffff_bfff_ffff)
            .collect()
    };
    let elements = |bits: Vec<u64>| bytemuck::cast_slice::<_, T>(&bits)[..LEN + 2].to_vec();
    let (stream, data, guards) = (
        context.device.stream()?,
        elements(bits(0)),
        elements(bits(LEN + 2)),
    );
    let x = stream.upload(&data)?;
    for start in [0, 1] {
        let mut outputs = SHAPES
            .iter()
            .map(|_| stream.upload(&guards))
            .collect::<Result<Vec<_>, _>>()?;
        let mut args = vec![x.slice(start..)?.into()];
        for y in &mut outputs {
            args.push(y.slice_mut(start..)?.into());
        }
        program.launch(
            &stream,
            LaunchConfig::linear(ROWS).group(GROUP as usize),
            args,
        )?;
        for (shape, y) in SHAPES.into_iter().zip(&outputs) {
            let ([stride, offset, count], mut expected) =
                (shape.map(|n| n as usize), guards.clone());
            for first in (0..ROWS).map(|row| start + row * stride + offset) {
                expected[first..first + count].copy_from_slice(&data[first..first + count]);
                expected[first..first + count].reverse();
            }
            same(&stream.download(y)?, &expected)
                .with_context(|| format!("{shape:?}, in views from {start}"))?;
        }
    }
    Ok(())
}
