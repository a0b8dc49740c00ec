//! What a signature accepts, and what a launch passes.

use anyhow::{Result, ensure};
use gpu_hl::native::{Counted, Module, Shared, Signature};
use gpu_hl::prelude::*;
use gpu_hl::{Error, HostOptions};

use super::kit::{Particle, Saxpy, declare, in_any_language, module_with, one, takes_il};
use crate::harness::{Context, refused, same};

/// Small and large values lie side by side, where a wrong alignment would show.
pub(super) fn values_of_every_shape(context: &Context) -> Result<()> {
    type Values = (
        i8,
        u64,
        u8,
        (Particle, i16, Complex<f32>),
        i32,
        &'static mut [u64],
    );
    let ((values, _), stream) = (
        in_any_language::<Values>(context, "values")?,
        context.device.stream()?,
    );
    let (particle, mut out) = (
        Particle {
            position: [1.0, 2.0, 3.0],
            id: -4,
            born: 5 << 40,
        },
        stream.zeros(10)?,
    );
    values.launch(
        &stream,
        one(),
        (
            -1,
            u64::MAX - 1,
            200,
            (particle, -6, Complex::new(7.0, 8.0)),
            -9,
            &mut out,
        ),
    )?;
    same(
        &stream.download(&out)?,
        &[-1, -2, 200, 3, -4, 5 << 40, -6, 7, 8, -9].map(i64::cast_unsigned),
    )?;

    let (particles, mut out) = (stream.upload(&[particle; 2])?, stream.zeros(2)?);
    let (named, _) = in_any_language::<(f32, &[Particle], &mut [f32])>(context, "named_types")?;
    named.launch(
        &stream,
        LaunchConfig::grid(2).group(1),
        (1.5, &particles, &mut out),
    )?;
    same(&stream.download(&out)?, &[3.0; 2])
}

pub(super) fn wrong_signatures_are_refused(context: &Context) -> Result<()> {
    check_signatures(&module_with(context, "saxpy")?.0)
}

/// Each refusal names the kernel, and the parameter by its name or else its position.
pub(super) fn check_signatures(module: &Module) -> Result<()> {
    fn wrong<S: Signature>(
        module: &Module,
        kernel: &str,
        param: [&str; 2],
        words: &[&str],
    ) -> Result<()> {
        let param = param[usize::from(module.device().supports(Feature::CudaPrograms))];
        let error = refused(
            declare::<S>(module, kernel),
            &[&[kernel, param], words].concat(),
        );
        let error = error.map_err(|error| error.context(std::any::type_name::<S>()))?;
        ensure!(matches!(error, Error::InvalidArgument(_)), "{error:?}");
        Ok(())
    }
    if takes_il(module.device()) {
        return super::il::check_signatures(module);
    }
    let (first, x, n, y) = (
        "parameter 1",
        ["`x`", "parameter 2"],
        ["`n`", "parameter 3"],
        ["`y`", "parameter 4"],
    );
    wrong::<(f64, &[f32], u32, &mut [f32])>(module, "saxpy", ["`alpha`", first], &["`f64`"])?;
    wrong::<(i32, &[f32], u32, &mut [f32])>(module, "saxpy", ["`alpha`", first], &["`i32`"])?;
    wrong::<(&[f32], &[f32], u32, &mut [f32])>(module, "saxpy", ["`alpha`", first], &["`&[f32]`"])?;
    wrong::<(f32, u64, u32, &mut [f32])>(module, "saxpy", x, &["`u64`"])?;
    wrong::<(f32, &[u32], u32, &mut [f32])>(module, "saxpy", x, &["`&[u32]`"])?;
    wrong::<(f32, Shared<f32>, u32, &mut [f32])>(module, "saxpy", x, &["`Shared<f32>`"])?;
    wrong::<(f32, &[f32], i32, &mut [f32])>(module, "saxpy", n, &["`i32`"])?;
    wrong::<(f32, Counted<&[f32], u64>, &mut [f32])>(module, "saxpy", n, &["`u64`"])?;
    wrong::<(f32, &[f32], u32, &[f32])>(module, "saxpy", y, &["`&mut`"])?;
    wrong::<(f32, &[f32], &mut [f32])>(module, "saxpy", ["4 parameters"; 2], &["signature has 3"])?;
    wrong::<(Saxpy, u32)>(module, "saxpy", ["4 parameters"; 2], &["signature has 5"])?;
    wrong::<(f64, &[Particle], &mut [f32])>(module, "named_types", ["`by`", first], &["`f64`"])?;
    wrong::<(f32, &[u64], &mut [f32])>(
        module,
        "named_types",
        ["`particles`", x[1]],
        &["24 bytes"],
    )?;
    wrong::<(i8, u64, u8, u64, i16, Complex<f32>, i32, &mut [u64])>(
        module,
        "values",
        ["`p`", y[1]],
        &["24 bytes"],
    )?;
    declare::<(f32, &mut [f32], u32, &mut [f32])>(module, "saxpy")?;
    Ok(declare::<Saxpy>(module, "saxpy").map(drop)?)
}

/// The elements on either side of a view are left alone.
pub(super) fn views_work_or_are_refused(context: &Context) -> Result<()> {
    let ((module, name), stream) = (module_with(context, "saxpy")?, context.device.stream()?);
    let (saxpy, config) = (
        declare::<Saxpy>(&module, name)?,
        LaunchConfig::linear(3).group(4),
    );
    let step = (module.view_alignment() / 4).max(1);
    let mut expected: Vec<_> = (0..24 * step + 8).map(|i| i as f32).collect();
    let mut both = stream.upload(&expected)?;
    // More views than a buffer remembers, each twice.
    for start in (1..=20).chain(1..=20).map(|n| (n + 2) * step) {
        let (x, mut y) = both.split_at_mut(start)?;
        saxpy.launch(&stream, config, (1.0, x.slice(..3)?, y.slice_mut(..3)?))?;
        (0..3).for_each(|i| expected[start + i] += expected[i]);
    }
    let (x, mut y) = (stream.upload(&[10.0; 4])?, both.slice_mut(1..4)?);
    match saxpy.launch(&stream, config, (1.0, x.slice(..3)?, &mut y)) {
        Ok(()) if step == 1 => (1..4).for_each(|i| expected[i] += 10.0),
        result => {
            _ = refused(
                result,
                &[
                    "`saxpy`",
                    "`y`",
                    "4 bytes into",
                    &module.view_alignment().to_string(),
                ],
            )?
        }
    }
    saxpy.launch(
        &stream,
        config,
        (1.0, x.slice(1..1)?, both.slice_mut(3..3)?),
    )?;
    same(&stream.download(&both)?, &expected)?;

    // A vector must be aligned, whatever the device allows otherwise. A shader gets a copy that is.
    let ((vector, _), mut out) = (
        in_any_language::<(&[f32], &mut [f32])>(context, "first_vector")?,
        stream.zeros(1)?,
    );
    let unaligned = vector.launch(&stream, one(), (both.slice(2..6)?, &mut out));
    match takes_il(&context.device) {
        true => same(
            &unaligned.and_then(|()| stream.download(&out))?,
            &[expected[2] + expected[5]],
        )?,
        false => _ = refused(unaligned, &["`first_vector`", "8 bytes into"])?,
    }
    let start = step.max(4);
    vector.launch(&stream, one(), (both.slice(start..start + 4)?, &mut out))?;
    same(
        &stream.download(&out)?,
        &[expected[start] + expected[start + 3]],
    )
}

pub(super) fn unfit_buffers_are_refused(context: &Context) -> Result<()> {
    let (length, name) = in_any_language::<(Counted<&[u8], u8>, &mut [u32])>(context, "length_of")?;
    let stream = context.device.stream()?;
    let (x, mut out) = (
        stream.zeros::<u8>(256)?,
        stream.zeros::<u32>(1)?.write_only(),
    );
    let other = Device::host(HostOptions::default())?.stream()?;
    let (foreign, pinned, blind) = (
        other.zeros(1)?,
        context.device.pinned::<u8>(1)?,
        stream.zeros(1)?.write_only(),
    );
    length.launch(&stream, one(), (x.slice(..255)?, &mut out))?;
    refused(
        length.launch(&stream, one(), (&x, &mut out)),
        &[&name, "256 bytes", "255"],
    )?;
    refused(
        length.launch(&stream, one(), (&foreign, &mut out)),
        &["buffer", "another device"],
    )?;
    refused(
        length.launch(&other, one(), (x.slice(..1)?, &mut out)),
        &["kernel", "another device"],
    )?;
    refused(
        length.launch(&stream, one(), (&pinned, &mut out)),
        &[&name, "pinned"],
    )?;
    refused(
        length.launch(&stream, one(), (&blind, &mut out)),
        &[&name, "write-only"],
    )?;
    same(&stream.download(&out)?, &[255])
}
