//! What a launch takes, and what it refuses.

use anyhow::{Result, ensure};
use gpu_hl::ir::{Constant, Scalar};
use gpu_hl::prelude::*;
use gpu_hl::{Arg, Error, HostOptions};

use super::kit::{Shorthand, compile, refused, same, scramble};
use crate::harness::Context;

/// Small and large scalars lie between buffers, where a wrong alignment would show.
pub(super) fn scalars_of_every_type(context: &Context) -> Result<()> {
    use Scalar::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    let scalars = [I8, U64, U8, F32, I16, F64, U16, I64, I32, U32]
        .into_iter()
        .filter(|&s| s != F64 || context.device.supports(Feature::F64));
    let values: Vec<_> = scalars
        .zip(0..)
        .map(|(scalar, n)| Constant::from_bits(scalar, scramble(n)))
        .collect();
    let program = compile(&context.device, "scalars", |b| {
        let i = b.id();
        for (n, value) in values.iter().enumerate() {
            let (x, y) = (
                b.param(&format!("x{n}"), value.scalar()),
                b.buffer_mut(&format!("y{n}"), U64),
            );
            let bits = b.bit_cast(x, value.scalar().unsigned());
            let bits = b.cast(bits, U64);
            b.store(y, i, bits);
        }
    })?;
    let stream = context.device.stream()?;
    let mut outputs = values
        .iter()
        .map(|_| stream.zeros::<u64>(1))
        .collect::<Result<Vec<_>, _>>()?;
    let args: Vec<Arg<'_>> = values
        .iter()
        .zip(&mut outputs)
        .flat_map(|(&x, y)| [x.into(), y.into()])
        .collect();
    program.launch(&stream, LaunchConfig::grid(1).group(1), args)?;
    values
        .iter()
        .zip(&outputs)
        .try_for_each(|(value, y)| same(&stream.download(y)?, &[value.bits()]))
}

/// Refusals name the kernel and the parameter, before its first launch and after it, and leave the
/// output alone.
pub(super) fn wrong_arguments_are_refused(context: &Context) -> Result<()> {
    let program = compile(&context.device, "scale", |b| {
        let (alpha, _) = (
            b.param("alpha", Scalar::F32),
            b.param_in("mode", Scalar::I32, 0..=3),
        );
        let (x, y, i) = (
            b.buffer("x", Scalar::F32),
            b.buffer_mut("y", Scalar::F32),
            b.id(),
        );
        b.same_length(y, x);
        let value = b.load(x, i);
        let scaled = b.mul(alpha, value);
        b.store(y, i, scaled);
    })?;
    let (stream, other) = (
        context.device.stream()?,
        Device::host(HostOptions::default())?.stream()?,
    );
    let (x, ints, foreign) = (
        stream.upload(&[1f32; 8])?,
        stream.zeros::<u32>(8)?,
        other.zeros::<f32>(8)?,
    );
    let (complex, config) = (
        stream.zeros::<Complex<f32>>(8)?,
        LaunchConfig::linear(8).group(8),
    );
    let mut y = stream.zeros::<f32>(8)?;
    for before in [0.0, 3.0] {
        let refusals: [(_, &[&str]); 9] = [
            (
                program.launch(&stream, config, (2f64, 0, &x, &mut y)),
                &["`alpha`", "f32", "f64"],
            ),
            (
                program.launch(&stream, config, (&x, 0, &x, &mut y)),
                &["`alpha`", "buffer"],
            ),
            (
                program.launch(&stream, config, (2f32, 4, &x, &mut y)),
                &["`mode`", "0..=3", "4"],
            ),
            (
                program.launch(&stream, config, (2f32, 0, 0x1000u64, &mut y)),
                &["`x`", "buffer", "u64"],
            ),
            (
                program.launch(&stream, config, (2f32, 0, &ints, &mut y)),
                &["`x`", "f32", "u32"],
            ),
            (
                program.launch(&stream, config, (2f32, 0, &complex, &mut y)),
                &["`x`", "[f32; 2]"],
            ),
            (
                program.launch(&stream, config, (2f32, 0, &x, &y)),
                &["`y`", "&mut"],
            ),
            (
                program.launch(&stream, config, (2f32, 0, x.slice(..7)?, &mut y)),
                &["`y`", "`x`", "7", "8"],
            ),
            (
                program.launch(&stream, config, (2f32, 0, &x)),
                &["4 arguments", "3"],
            ),
        ];
        for (result, words) in refusals {
            let error = refused(result, &[words, &["`scale`"]].concat())?;
            ensure!(matches!(error, Error::InvalidArgument(_)), "{error:?}");
        }
        refused(
            program.launch(&stream, config, (2f32, 0, &foreign, &mut y)),
            &["buffer", "another device"],
        )?;
        refused(
            program.launch(&other, config, (2f32, 0, &x, &mut y)),
            &["kernel", "another device"],
        )?;
        same(&stream.download(&y)?, &[before; 8])?;
        program.launch(&stream, config, (3f32, 3, &x, &mut y))?;
    }
    Ok(())
}

pub(super) fn wrong_sizes_are_refused(context: &Context) -> Result<()> {
    let (device, most) = (&context.device, context.device.max_group_size());
    let mark = |group: Option<[u32; 3]>, shared: u32| {
        compile(device, "mark", |b| {
            group.inspect(|&size| b.group_size(size));
            let (y, tile, i) = (
                b.buffer_mut("y", Scalar::U32),
                b.shared("tile", Scalar::U32, shared),
                b.id(),
            );
            let one = b.constant(1u32);
            b.store(tile, i, one);
            let at = b.load(y, i);
            let value = b.load(tile, at);
            b.store(y, i, value);
        })
    };
    for (result, word) in [
        (mark(None, 1 << 28), "shared"),
        (mark(Some([most + 1, 1, 1]), 1), "groups"),
    ] {
        let error = refused(result, &["`mark`", word])?;
        ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
    }
    let (stream, free, fixed) = (device.stream()?, mark(None, 1)?, mark(Some([1; 3]), 1)?);
    let (mut y, one) = (stream.zeros::<u32>(1)?, LaunchConfig::grid(1));
    for config in [
        one.group(0),
        one.group(most as usize + 1),
        one.group([usize::MAX; 3]),
    ] {
        refused(
            free.launch(&stream, config, (&mut y,)),
            &["`mark`", "group"],
        )?;
    }
    for config in [
        LaunchConfig::linear(usize::MAX),
        LaunchConfig::grid([1, usize::MAX]),
    ] {
        refused(free.launch(&stream, config, (&mut y,)), &["`mark`", "grid"])?;
    }
    refused(
        fixed.launch(&stream, one.group(2), (&mut y,)),
        &["`mark`", "[1, 1, 1]"],
    )?;
    for nothing in [LaunchConfig::linear(0), LaunchConfig::grid([5, 0])] {
        free.launch(&stream, nothing, (&mut y,))?;
    }
    same(&stream.download(&y)?, &[0])?;
    fixed.launch(&stream, one, (&mut y,))?;
    same(&stream.download(&y)?, &[1])
}

/// Names are for people, so none can clash with another or with the target language, or be taken
/// for code.
pub(super) fn any_name_will_do(context: &Context) -> Result<()> {
    let names = [
        "int",
        "kernel",
        "threadIdx",
        "M_PI",
        "x",
        "x",
        "",
        "2 */ \"größe\"\n#",
        "get_global_id",
        "float4",
    ];
    let stream = context.device.stream()?;
    for kernel in ["main", "sin", "a kernel */ \\"] {
        let program = compile(&context.device, kernel, |b| {
            let (y, i, zero) = (
                b.buffer_mut("global", Scalar::U32),
                b.id(),
                b.constant(0u32),
            );
            let sum = names.iter().fold(zero, |sum, name| {
                let x = b.param(name, Scalar::U32);
                let sum = b.add(sum, x);
                b.name(sum, name)
            });
            b.store(y, i, sum);
        })?;
        let mut y = stream.zeros::<u32>(1)?;
        let args: Vec<Arg<'_>> = [(&mut y).into()]
            .into_iter()
            .chain((0..10).map(|n| (1u32 << n).into()))
            .collect();
        program.launch(&stream, LaunchConfig::grid(1).group(1), args)?;
        same(&stream.download(&y)?, &[1023])?;
    }
    Ok(())
}
