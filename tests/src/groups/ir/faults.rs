//! What a failed check does, and what it reports.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::ir::BinaryOp::{Add, Eq, Xor};
use gpu_hl::ir::{Access, AtomicOp, Builtin, Ordering, Scalar, Scope};
use gpu_hl::prelude::*;
use gpu_hl::{Error, Fault, FaultKind};

use super::kit::{Shorthand, compile, refused, same};
use crate::harness::{Context, Due};

pub(super) fn fault(result: gpu_hl::Result<()>) -> Result<Fault> {
    match result {
        Err(Error::Fault(fault)) => Ok(*fault),
        other => bail!("the result is {other:?}, not a fault"),
    }
}

pub(super) fn out_of_range(array: &str, index: impl Into<i128>, length: u64) -> Due {
    Due::OutOfRange {
        array: array.into(),
        index: index.into(),
        length,
    }
}

/// Each sort of access to each sort of array, with an index that is just out, far out, or in range
/// once cut short.
pub(super) fn every_access_is_checked(context: &Context) -> Result<()> {
    const LEN: u32 = 5;
    let arrays = ["data", "tile", "own"];
    let program = compile(&context.device, "probe", |b| {
        let (which, index) = (b.param("which", Scalar::U32), b.param("index", Scalar::I64));
        let (data, out) = (
            b.buffer_mut("data", Scalar::U32),
            b.buffer_mut("out", Scalar::U32),
        );
        let arrays = [
            data,
            b.shared("tile", Scalar::U32, LEN),
            b.private("own", Scalar::U32, LEN),
        ];
        let [zero, one] = [0u32, 1].map(|n| b.constant(n));
        for array in arrays {
            for at in 0..LEN {
                let [at, seven] = [at, 7].map(|n| b.constant(n));
                b.store(array, at, seven);
            }
        }
        for n in 0..8u32 {
            let (array, chosen) = (arrays[n as usize / 3], b.with(Eq, which, n));
            b.when(chosen, |b| {
                b.at("src/probe.rs", 100 + n);
                let seen = match n % 3 {
                    0 => b.load(array, index),
                    1 => {
                        b.store(array, index, one);
                        zero
                    }
                    _ => b.atomic(AtomicOp::Add, array, index, &[one], Ordering::Relaxed),
                };
                b.store(out, zero, seen);
            });
        }
        let all: Vec<_> = arrays
            .iter()
            .flat_map(|&array| b.load_many(Access::new(array, zero, LEN), LEN))
            .collect();
        let sum = all.into_iter().fold(zero, |sum, value| b.add(sum, value));
        b.store(out, one, sum);
    })?;
    let stream = context.device.stream()?;
    let (mut guarded, mut out) = (stream.upload(&[7u32; 13])?, stream.zeros::<u32>(2)?);
    for which in 0..8u32 {
        for index in [5, -1, 1 << 32, (1 << 62) + 1, i64::MIN, i64::MAX, 4] {
            let args = (which, index, guarded.slice_mut(4..9)?, &mut out);
            program.launch(&stream, LaunchConfig::grid(1).group(1), args)?;
            let mut found = [9; 2];
            let outcome = stream.copy(&out, &mut found);
            if index == 4 {
                outcome?;
                same(&found, &[[7, 105], [0, 99], [7, 106]][which as usize % 3])?;
                stream.fill(&mut guarded, 7)?;
                continue;
            }
            let fault = fault(outcome).with_context(|| format!("access {which} at {index}"))?;
            let kind = out_of_range(arrays[which as usize / 3], index, LEN.into());
            ensure!(
                (&*fault.kernel, fault.line) == ("probe", Some(100 + which)) && fault.kind == kind,
                "{fault:?}"
            );
            let place = format!("`probe` at src/probe.rs:{}: index", 100 + which);
            ensure!(
                fault.file.as_deref() == Some("src/probe.rs") && fault.to_string().contains(&place),
                "{fault}"
            );
            ensure!(
                found == [0, 105],
                "access {which} at {index} left {found:?}"
            );
            same(&stream.download_ignoring_faults(&guarded)?, &[7; 13])?;
            stream.fill(&mut guarded, 7)?;
            stream.fill(&mut out, 0)?;
        }
    }
    Ok(())
}

/// An index of each integer type is reported as the kernel had it, and an empty buffer has no
/// element 0.
pub(super) fn indices_keep_their_value(context: &Context) -> Result<()> {
    let cases = [
        (Scalar::I8, -1),
        (Scalar::U8, 255),
        (Scalar::I16, -1),
        (Scalar::U16, 65_535),
        (Scalar::I32, -1),
        (Scalar::U32, u32::MAX.into()),
        (Scalar::U64, i128::from(u64::MAX)),
    ];
    let program = compile(&context.device, "typed", |b| {
        let (which, bits) = (b.param("which", Scalar::U32), b.param("bits", Scalar::I64));
        let (y, one) = (b.buffer_mut("y", Scalar::U8), b.constant(1u8));
        for (n, &(scalar, _)) in cases.iter().enumerate() {
            let (chosen, index) = (b.with(Eq, which, n as u32), b.cast(bits, scalar));
            b.when(chosen, |b| b.store(y, index, one));
        }
    })?;
    let (stream, one_lane) = (context.device.stream()?, LaunchConfig::grid(1).group(1));
    for (n, (scalar, index)) in cases.into_iter().enumerate() {
        // A negative index would be in range of the longer one if it were taken for unsigned.
        for (bits, index, len) in [
            (-1i64, index, if scalar.is_signed() { 70_000 } else { 255 }),
            (0, 0, 0),
        ] {
            let mut y = stream.zeros::<u8>(len)?;
            program.launch(&stream, one_lane, (n as u32, bits, &mut y))?;
            let found = fault(stream.wait())?.kind;
            ensure!(
                found == out_of_range("y", index, len as u64),
                "with {scalar}: {found:?}"
            );
            same(&stream.download_ignoring_faults(&y)?, &vec![0; len])?;
        }
    }
    Ok(())
}

/// The last row has three of its four scalars, so none of it is touched.
pub(super) fn a_partial_row_is_out_of_range(context: &Context) -> Result<()> {
    let program = compile(&context.device, "rows", |b| {
        let (y, i, one) = (b.buffer_mut("y", Scalar::F32), b.id(), b.constant(1f32));
        b.store_many(Access::new(y, i, 4), &[one; 4]);
    })?;
    let stream = context.device.stream()?;
    let mut y = stream.zeros::<f32>(12)?;
    program.launch(
        &stream,
        LaunchConfig::grid(1).group(3),
        (y.slice_mut(..11)?,),
    )?;
    let FaultKind::OutOfRange { index, length, .. } = fault(stream.wait())?.kind else {
        bail!("the wrong fault")
    };
    ensure!(
        (8..12).contains(&index) && length == 11,
        "index {index} and length {length} were reported"
    );
    same(
        &stream.download_ignoring_faults(&y)?,
        &[[1.0; 4], [1.0; 4], [0.0; 4]].concat(),
    )
}

/// Most lanes fault, in every group, and all still meet at the barrier and finish.
pub(super) fn lanes_go_on_after_a_fault(context: &Context) -> Result<()> {
    let program = compile(&context.device, "neighbours", |b| {
        let (x, y) = (b.buffer("x", Scalar::U32), b.buffer_mut("y", Scalar::U32));
        let (tile, i, local) = (
            b.shared("tile", Scalar::U32, 64),
            b.id(),
            b.builtin(Builtin::LocalIndex),
        );
        let value = b.load(x, local);
        let value = b.with(Add, value, 1);
        b.store(tile, local, value);
        b.barrier(Scope::Group);
        let mirror = b.with(Xor, local, 63);
        let seen = b.load(tile, mirror);
        b.store(y, i, seen);
    })?;
    let (stream, groups) = (
        context.device.stream()?,
        if context.is_slow() { 4 } else { 1000 },
    );
    let (x, mut y) = (
        stream.upload(&[10u32; 64])?,
        stream.zeros::<u32>(64 * groups)?,
    );
    let config = LaunchConfig::grid(groups).group(64);
    program.launch(&stream, config, (x.slice(..3)?, &mut y))?;
    let error = refused(stream.download(&y), &["`neighbours`", "`x`", "length is 3"])?;
    let found = fault(Err(error))?.kind;
    ensure!(
        (3..64).any(|index| found == out_of_range("x", index, 3)),
        "{found:?}"
    );
    same(
        &stream.download_ignoring_faults(&y)?,
        &[&[1; 61][..], &[11; 3]].concat().repeat(groups),
    )?;

    program.launch(&stream, config, (&x, &mut y))?;
    same(&stream.download(&y)?, &vec![11; 64 * groups])
}
