//! Constant arrays, the less usual shared ones, and what an author can vouch for.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::HostOptions;
use gpu_hl::ir::BinaryOp::{Add, And, Xor};
use gpu_hl::ir::{
    Access, AtomicOp, Builtin, Constant, Layout, MAX_CONSTANT_BYTES, Ordering, Scalar, Scope,
};
use gpu_hl::prelude::*;

use super::faults::{fault, out_of_range};
use super::kit::{Shorthand, compile, refused, same, scramble};
use crate::harness::Context;

/// Tables that take nearly all the room there is, at indices that vary, that are uniform, and that
/// are constant.
pub(super) fn constant_arrays(context: &Context) -> Result<()> {
    let bytes = [-128i8, 127, -1, 5, 0];
    let floats = [1.5, -0.0, f32::INFINITY, f32::from_bits(1), -0.1];
    let long: Vec<_> = (0..MAX_CONSTANT_BYTES as u64 / 8 - 512)
        .map(scramble)
        .collect();
    let program = compile(&context.device, "tables", |b| {
        let (row, out, i) = (
            b.param("row", Scalar::U32),
            b.buffer_mut("out", Scalar::U64),
            b.id(),
        );
        let bytes = b.constant_array("bytes", Scalar::I8, &bytes.map(Constant::from));
        let floats = b.constant_array("floats", Scalar::F32, &floats.map(Constant::from));
        let plain = b.constant_array("plain", Scalar::F32, &[0.1f32, -2.5].map(Constant::from));
        let constants: Vec<_> = long.iter().map(|&bits| bits.into()).collect();
        let [_, pairs] =
            [(); 2].map(|()| b.constant_array("pairs", Layout::new(Scalar::U64, 2), &constants));
        let (odd, three) = (b.with(And, i, 1), b.constant(3u32));
        let mut found = b.load_many(Access::new(pairs, row, 2), 2);
        found.extend(
            [(bytes, i), (bytes, three), (floats, i), (plain, odd)]
                .map(|(array, at)| b.load(array, at)),
        );
        // A barrier may depend on what all lanes read alike.
        let any = b.cast(found[0], Scalar::Bool);
        b.when(any, |b| b.barrier(Scope::Group));
        for value in &mut found {
            let bits = b.bit_cast(*value, b.scalar(*value).unsigned());
            *value = b.cast(bits, Scalar::U64);
        }
        b.store_many(Access::new(out, i, 6), &found);
    })?;
    let (stream, last) = (context.device.stream()?, long.len() / 2 - 1);
    let (mut out, config) = (stream.zeros::<u64>(30)?, LaunchConfig::grid(1).group(5));
    let expected = |[x, y]: [u64; 2]| {
        let bits = |float: f32| u64::from(float.to_bits());
        (0..5)
            .flat_map(|i| {
                [
                    x,
                    y,
                    (bytes[i] as u8).into(),
                    5,
                    bits(floats[i]),
                    bits([0.1, -2.5][i % 2]),
                ]
            })
            .collect::<Vec<_>>()
    };
    program.launch(&stream, config, (last as u32, &mut out))?;
    same(
        &stream.download(&out)?,
        &expected([long[2 * last], long[2 * last + 1]]),
    )?;
    program.launch(&stream, config, (last as u32 + 1, &mut out))?;
    let found = fault(stream.wait())?.kind;
    ensure!(
        found == out_of_range("pairs", last as u64 + 1, last as u64 + 1),
        "{found:?}"
    );
    same(&stream.download_ignoring_faults(&out)?, &expected([0; 2]))
}

/// A lane reads as one type what it has just written as another, with no barrier to stop a
/// compiler's reordering.
pub(super) fn shared_views(context: &Context) -> Result<()> {
    const GROUP: u32 = 8;
    let program = compile(&context.device, "views", |b| {
        let (at, out, i) = (
            b.buffer("at", Scalar::U32),
            b.buffer_mut("out", Scalar::U64),
            b.id(),
        );
        let words = b.shared("words", Scalar::U32, 2 * GROUP + 1);
        let shorts = b.shared_view("shorts", words, Scalar::U16);
        let (floats, longs) = (
            b.shared_view("floats", words, Scalar::F32),
            b.shared_view("longs", shorts, Scalar::U64),
        );
        let (at, ones, short, float) = (
            b.load(at, i),
            b.constant(!0u32),
            b.constant(0x1234u16),
            b.constant(1f32),
        );
        let mut found = vec![b.load(longs, at), b.length(shorts), b.length(longs)];
        b.barrier(Scope::Group);
        b.store_many(Access::new(words, i, 2), &[ones; 2]);
        b.store_many(Access::new(shorts, i, 4).offset(1), &[short]);
        b.store_many(Access::new(floats, i, 2).offset(1), &[float]);
        found.push(b.load(longs, i));
        let word = b.load_many(Access::new(words, i, 2), 1)[0];
        found.push(b.cast(word, Scalar::U64));
        b.store_many(Access::new(out, i, 5), &found);
    })?;
    let stream = context.device.stream()?;
    let (mut out, config) = (
        stream.zeros::<u64>(5 * GROUP as usize)?,
        LaunchConfig::grid(1).group(GROUP as usize),
    );
    let expected = [0, 34, 8, 0x3f80_0000_1234_ffff, 0x1234_ffff].repeat(GROUP as usize);
    for last in [GROUP - 1, GROUP] {
        let at: Vec<_> = (0..GROUP - 1).chain([last]).collect();
        program.launch(&stream, config, (&stream.upload(&at)?, &mut out))?;
        if last == GROUP {
            let found = fault(stream.wait())?.kind;
            ensure!(
                found == out_of_range("longs", GROUP, GROUP.into()),
                "{found:?}"
            );
        }
        same(&stream.download_ignoring_faults(&out)?, &expected)?;
    }
    Ok(())
}

/// Each group sums the whole array, having added 1 to each element, and leaves it dirty for the
/// next.
pub(super) fn dynamic_shared(context: &Context) -> Result<()> {
    const GROUP: u32 = 16;
    let program = compile(&context.device, "dynamic", |b| {
        b.group_size([GROUP, 1, 1]);
        let (beyond, out) = (
            b.param("beyond", Scalar::U64),
            b.buffer_mut("out", Scalar::U32),
        );
        let (items, total) = (
            b.shared_dynamic("items", Scalar::U16),
            b.shared("total", Scalar::U32, 5),
        );
        let (local, len, zero) = (
            b.builtin(Builtin::LocalIndex),
            b.length(items),
            b.constant(0u64),
        );
        let (local, end) = (b.cast(local, Scalar::U64), b.add(len, beyond));
        let (at, turns) = (b.var("at", local), b.begin_loop());
        let now = b.read(at);
        let done = b.le(end, now);
        b.when(done, |b| b.break_from(turns));
        let old = b.load(items, now);
        let new = b.with(Add, old, 1);
        b.store(items, now, new);
        let new = b.cast(new, Scalar::U32);
        b.atomic_at(
            AtomicOp::Add,
            Access::new(total, zero, 5).offset(4),
            &[new],
            Ordering::Relaxed,
        );
        let next = b.with(Add, now, GROUP);
        b.assign(at, next);
        b.end();
        b.barrier(Scope::Group);
        let (sum, i) = (
            b.load_many(Access::new(total, zero, 5).offset(4), 1)[0],
            b.id(),
        );
        b.store(out, i, sum);
    })?;
    let (stream, most) = (
        context.device.stream()?,
        program.attributes()?.max_dynamic_shared_bytes as usize,
    );
    ensure!(
        (32..64).contains(&(context.device.max_shared_bytes() as usize - most)),
        "there is room for {most} bytes"
    );
    let (mut out, config) = (
        stream.zeros::<u32>(3 * GROUP as usize)?,
        LaunchConfig::grid(3),
    );
    let large = if context.is_slow() { 1000 } else { most };
    for (per_group, per_lane) in [(large, 0), (0, 0), (1, 0), (7, 0), (30, 6), (large, 0)] {
        let config = config
            .shared_bytes(per_group)
            .shared_bytes_per_lane(per_lane);
        program.launch(&stream, config, (0u64, &mut out))?;
        let len = (per_group + per_lane * GROUP as usize) / 2;
        same(&stream.download(&out)?, &vec![len as u32; out.len()])
            .with_context(|| format!("{config:?}"))?;
    }
    for len in [0, 9] {
        program.launch(
            &stream,
            config.shared_bytes(2 * len as usize + 1),
            (1u64, &mut out),
        )?;
        let found = fault(stream.wait())?.kind;
        ensure!(found == out_of_range("items", len, len), "{found:?}");
    }
    refused(
        program.launch(&stream, config.shared_bytes(most + 1), (0u64, &mut out)),
        &["shared memory"],
    )
    .map(drop)
}

/// `y[i] = x[i ^ 1]`, by way of `written` elements of a shared array, with neither checks nor
/// clearing.
fn trusting(device: &Device, written: u32) -> gpu_hl::Result<gpu_hl::CompiledKernel> {
    compile(device, "trusting", |b| {
        let (x, y, i) = (
            b.buffer("x", Scalar::U32),
            b.buffer_mut("y", Scalar::U32),
            b.id(),
        );
        let (tile, limit) = (
            b.shared("tile", Scalar::U32, 4),
            b.constant(u64::from(written)),
        );
        // SAFETY: on any device but the host, four lanes write four elements, and the buffers are
        // long enough.
        let place = |array, at| unsafe { Access::new(array, at, 1).unchecked() };
        // SAFETY: as above.
        unsafe { b.skip_clearing(tile) };
        let (value, writes) = (b.load_many(place(x, i), 1), b.lt(i, limit));
        b.when(writes, |b| b.store_many(place(tile, i), &value));
        b.barrier(Scope::Group);
        let other = b.with(Xor, i, 1);
        let value = b.load_many(place(tile, other), 1)[0];
        b.atomic_at(AtomicOp::Store, place(y, i), &[value], Ordering::Relaxed);
    })
}

pub(super) fn vouched_for(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (x, mut y) = (stream.upload(&[1u32, 2, 3, 4])?, stream.zeros::<u32>(4)?);
    trusting(&context.device, 4)?.launch(&stream, LaunchConfig::grid(1).group(4), (&x, &mut y))?;
    same(&stream.download(&y)?, &[2, 1, 4, 3])
}

pub(super) fn the_host_takes_nobody_at_their_word(_: &Context) -> Result<()> {
    let device = Device::host(HostOptions::default())?;
    let (stream, config) = (device.stream()?, LaunchConfig::grid(1).group(4));
    let (x, mut y) = (stream.upload(&[1u32, 2, 3])?, stream.zeros::<u32>(4)?);
    trusting(&device, 2)?.launch(&stream, config, (&x, &mut y))?;
    let found = fault(stream.wait())?.kind;
    ensure!(found == out_of_range("x", 3, 3), "{found:?}");
    same(
        &stream.download_ignoring_faults(&y)?,
        &[2, 1, 0xcdcd_cdcd, 0xcdcd_cdcd],
    )
}
