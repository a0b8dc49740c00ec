//! Grids and groups.

use anyhow::{Result, ensure};
use gpu_hl::Error;
use gpu_hl::prelude::*;

use super::census;
use crate::groups::native::kit::{in_any_language, need_shared_sizes};
use crate::harness::{Context, refused, same};

/// Each launch has the shape that was foretold, and the fewest groups that cover what was asked
/// for.
fn check_rounding(
    context: &Context,
    kernel: &impl Launchable,
    launch: impl Fn(&Stream, LaunchConfig, &mut Buffer<u32>) -> gpu_hl::Result<()>,
) -> Result<()> {
    let stream = context.device.stream()?;
    let run = |config: LaunchConfig| {
        let (shape, mut out) = (kernel.shape(config)?, stream.zeros(7)?);
        launch(&stream, config, &mut out)?;
        let sizes = [shape.grid, shape.group].concat();
        same(
            &stream.download(&out)?,
            &[&sizes[..], &[sizes.iter().product()]].concat(),
        )?;
        anyhow::Ok(shape)
    };
    for (config, grid, group) in [
        (LaunchConfig::linear(1).group(16), [1, 1, 1], [16, 1, 1]),
        (LaunchConfig::linear(32).group(16), [2, 1, 1], [16, 1, 1]),
        (LaunchConfig::linear(33).group(16), [3, 1, 1], [16, 1, 1]),
        (
            LaunchConfig::lanes([17, 17]).group([16, 4]),
            [2, 5, 1],
            [16, 4, 1],
        ),
        (
            LaunchConfig::lanes([5, 4, 3]).best_group().group([2, 3, 2]),
            [3, 2, 2],
            [2, 3, 2],
        ),
        (
            LaunchConfig::grid([3, 1, 2]).group([2, 3, 2]),
            [3, 1, 2],
            [2, 3, 2],
        ),
    ] {
        let shape = run(config)?;
        ensure!(
            (shape.grid, shape.group) == (grid, group),
            "{config:?} came to {shape:?}"
        );
    }
    for size in [[1025, 1, 1], [33, 9, 1], [3, 2, 2]] {
        for config in [
            LaunchConfig::lanes(size),
            LaunchConfig::lanes(size).best_group(),
        ] {
            let shape = run(config)?;
            let fewest = [0, 1, 2].map(|axis| (size[axis] as u32).div_ceil(shape.group[axis]));
            ensure!(shape.grid == fewest, "{config:?} came to {shape:?}");
        }
    }
    let mut out = stream.zeros(7)?;
    launch(&stream, LaunchConfig::lanes([5, 0]), &mut out)?;
    same(&stream.download(&out)?, &[0; 7])
}

pub(super) fn round_up(context: &Context) -> Result<()> {
    let program = census(context)?;
    check_rounding(context, &program, |stream, config, out| {
        program.launch(stream, config, (out,))
    })
}

pub(super) fn round_up_for_native_kernels(context: &Context) -> Result<()> {
    let (kernel, _) = in_any_language::<(&mut [u32],)>(context, "census")?;
    check_rounding(context, &kernel, |stream, config, out| {
        kernel.launch(stream, config, (out,))
    })
}

/// The device, the kernel and the launch agree.
pub(super) fn limits_are_named(context: &Context) -> Result<()> {
    let (device, program, one) = (&context.device, census(context)?, LaunchConfig::grid(1));
    let (stream, most) = (device.stream()?, device.max_group_size() as usize);
    let mut out = stream.zeros::<u32>(7)?;
    let too_large: [(_, &[&str]); 5] = [
        (
            one.group(most + 1),
            &["group", &format!("{} lanes", most + 1)],
        ),
        (one.group([4, 0]), &["group", "0 lanes"]),
        (LaunchConfig::grid([1, 65_536]), &["grid", "65536", "65535"]),
        (LaunchConfig::linear(usize::MAX).best_group(), &["grid"]),
        (
            one.group(2)
                .shared_bytes(1 << 30)
                .shared_bytes_per_lane(usize::MAX),
            &["shared memory"],
        ),
    ];
    for (config, words) in too_large {
        let launched = program.launch(&stream, config, (&mut out,));
        for result in [
            config.check(device),
            program.shape(config).map(drop),
            launched,
        ] {
            let error = refused(result, words)?;
            ensure!(matches!(error, Error::InvalidArgument(_)), "{error:?}");
        }
    }
    LaunchConfig::grid([1, 65_535])
        .group(most)
        .shared_bytes(16 << 10)
        .check(device)?;
    same(&stream.download(&out)?, &[0; 7])
}

pub(super) fn a_native_kernel_limits_its_group(context: &Context) -> Result<()> {
    let ((kernel, name), stream) = (
        in_any_language::<(&mut [u32],)>(context, "reverse_32")?,
        context.device.stream()?,
    );
    let mut x = stream.upload(&(0..64).collect::<Vec<u32>>())?;
    refused(
        kernel.launch(&stream, LaunchConfig::linear(64).group(64), (&mut x,)),
        &[&name, "32", "64"],
    )?;
    kernel.launch(&stream, LaunchConfig::linear(64), (&mut x,))?;
    same(
        &stream.download(&x)?,
        &(0..64).map(|i| i ^ 31).collect::<Vec<_>>(),
    )?;
    let attributes = kernel.attributes()?;
    ensure!(
        attributes.max_group_size == 32 && kernel.best_group_size()? == 32,
        "{attributes:?}"
    );
    Ok(())
}

pub(super) fn a_native_kernel_tells_its_shared_memory(context: &Context) -> Result<()> {
    need_shared_sizes(&context.device)?;
    let attributes = in_any_language::<(&mut [u32],)>(context, "reverse_32")?
        .0
        .attributes()?;
    ensure!(attributes.shared_bytes >= 128, "{attributes:?}");
    Ok(())
}
