//! What a kernel takes of a device, and launches that depend on that.

use anyhow::{Result, ensure};
use gpu_hl::ir::Scalar;
use gpu_hl::prelude::*;
use gpu_hl::{Backend, CachePreference, CompiledKernel, Error};

use super::census;
use crate::groups::ir::kit::{Shorthand, compile};
use crate::groups::native::kit::{common, declare, features_code, need, one};
use crate::harness::{Context, refused, same};

fn unsupported<T>(result: gpu_hl::Result<T>, word: &str) -> Result<()> {
    let error = refused(result, &[word])?;
    ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
    Ok(())
}

/// A kernel with 16 KiB of shared memory, and groups of the size given.
fn tiled(device: &Device, group: Option<[u32; 3]>) -> gpu_hl::Result<CompiledKernel> {
    compile(device, "tiled", |b| {
        group.inspect(|&size| b.group_size(size));
        let (y, tile, i) = (
            b.buffer_mut("y", Scalar::U32),
            b.shared("tile", Scalar::U32, 4096),
            b.id(),
        );
        let at = b.load(y, i);
        b.store(tile, i, at);
        let value = b.load(tile, at);
        b.store(y, i, value);
    })
}

pub(super) fn attributes(context: &Context) -> Result<()> {
    let device = &context.device;
    let (free, fixed) = (
        tiled(device, None)?.attributes()?,
        tiled(device, Some([8, 2, 1]))?.attributes()?,
    );
    ensure!(
        (16 << 10..18 << 10).contains(&free.shared_bytes) && free.max_dynamic_shared_bytes == 0,
        "{free:?}"
    );
    ensure!(
        free.fixed_group.is_none() && (64..=device.max_group_size()).contains(&free.max_group_size),
        "{free:?}"
    );
    ensure!(
        free.preferred_group_multiple
            .is_multiple_of(device.subgroup_width()),
        "{free:?}"
    );
    ensure!(
        (fixed.fixed_group, fixed.max_group_size) == (Some([8, 2, 1]), 16),
        "{fixed:?}"
    );
    if device.info().backend == Backend::Cuda {
        ensure!(
            free.registers
                .is_some_and(|registers| (4..=255).contains(&registers)),
            "{free:?}"
        );
        let weigh =
            declare::<(u32, &mut [i32])>(&device.compile_native(&features_code())?, "weigh")?
                .attributes()?;
        ensure!(
            weigh.constant_bytes.is_some_and(|bytes| bytes >= 16),
            "{weigh:?}"
        );
    }
    Ok(())
}

pub(super) fn occupancy(context: &Context) -> Result<()> {
    let (device, config) = (&context.device, LaunchConfig::grid(1).group(32));
    let (small, large) = (census(context)?, tiled(device, None)?);
    if !device.supports(Feature::Occupancy) {
        return unsupported(small.occupancy(config), "occupancy");
    }
    let (many, few, full) = (
        small.occupancy(config)?,
        large.occupancy(config)?,
        small.occupancy(config.group(256))?,
    );
    ensure!(
        0 < few.groups_per_unit && few.groups_per_unit < many.groups_per_unit,
        "{few:?} against {many:?}"
    );
    ensure!(
        many.groups == many.groups_per_unit * device.info().compute_units,
        "{many:?}"
    );
    ensure!(
        few.fraction < many.fraction && full.fraction == 1.0,
        "{few:?}, {many:?}, {full:?}"
    );

    let reverse = declare::<(&mut [u32], u32)>(&common(context)?, "reverse")?;
    let all = reverse
        .occupancy(config.shared_bytes(reverse.attributes()?.max_dynamic_shared_bytes as usize))?;
    ensure!(all.groups_per_unit == 1, "{all:?}");
    refused(small.occupancy(config.group(0)), &["group"]).map(drop)
}

pub(super) fn the_best_group_fills_the_device(context: &Context) -> Result<()> {
    let (device, program) = (&context.device, tiled(&context.device, None)?);
    let (best, most) = (
        program.best_group_size()?,
        program.attributes()?.max_group_size,
    );
    ensure!(
        (1..=most).contains(&best) && best.is_multiple_of(device.subgroup_width()),
        "{best} of {most}"
    );
    same(
        &program.shape(LaunchConfig::linear(1).best_group())?.group,
        &[best, 1, 1],
    )?;
    same(&[tiled(device, Some([8, 2, 1]))?.best_group_size()?], &[16])?;
    if device.supports(Feature::Occupancy) {
        let fraction = |lanes: u32| {
            program
                .occupancy(LaunchConfig::grid(1).group(lanes as usize))
                .map(|it| it.fraction)
        };
        for lanes in 1..=most {
            ensure!(
                fraction(lanes)? <= fraction(best)?,
                "{lanes} lanes fill more than {best}"
            );
        }
    }
    Ok(())
}

pub(super) fn cache_preferences(context: &Context) -> Result<()> {
    let (program, stream) = (census(context)?, context.device.stream()?);
    refused(program.set_shared_carveout(Some(101)), &["101"])?;
    if !context.device.supports(Feature::CachePreference) {
        unsupported(program.set_shared_carveout(Some(50)), "cache")?;
        return unsupported(
            program.set_cache_preference(CachePreference::Shared),
            "cache",
        );
    }
    let (native, mut out) = (
        declare::<(&mut [u32],)>(&common(context)?, "census")?,
        stream.zeros::<u32>(8)?,
    );
    let preferences = [
        CachePreference::Shared,
        CachePreference::Cache,
        CachePreference::Equal,
        CachePreference::None,
    ];
    for (preference, carveout) in preferences
        .into_iter()
        .zip([Some(100), Some(0), Some(50), None])
    {
        program
            .set_cache_preference(preference)
            .and(native.set_cache_preference(preference))?;
        program
            .set_shared_carveout(carveout)
            .and(native.set_shared_carveout(carveout))?;
        // A view that starts at element 1 takes a variant that is compiled after the first setting.
        program.launch(&stream, one(), (out.slice_mut(1..)?,))?;
        native.launch(&stream, one(), (out.slice_mut(1..)?,))?;
    }
    same(&stream.download(&out)?, &[0, 1, 1, 1, 1, 1, 1, 8])
}

/// The largest grid that is allowed really runs at once, in a graph too.
pub(super) fn cooperative(context: &Context) -> Result<()> {
    let (device, program, stream) = (&context.device, census(context)?, context.device.stream()?);
    let mut out = stream.zeros::<u32>(7)?;
    let launched = program.launch(
        &stream,
        LaunchConfig::grid(2).group(1).cooperative(),
        (&mut out,),
    );
    if !device.supports(Feature::CooperativeLaunch) {
        unsupported(one().cooperative().check(device), "cooperative")?;
        return unsupported(launched, "cooperative");
    }
    launched?;
    same(&stream.download(&out)?, &[2, 1, 1, 1, 1, 1, 2])?;

    need(device, Feature::CudaPrograms)?;
    let meet =
        declare::<(&mut [u32], &mut [u32])>(&device.compile_native(&features_code())?, "meet")?;
    let config = |groups: u32| LaunchConfig::grid(groups as usize).group(256).cooperative();
    let most = meet.occupancy(config(1))?.groups;
    let run = |stream: &Stream, groups: u32| {
        let mut seen = stream.zeros::<u32>(groups as usize)?;
        meet.launch(
            stream,
            config(groups),
            (&mut stream.zeros::<u32>(1)?, &mut seen),
        )
        .map(|()| seen)
    };
    refused(
        run(&stream, most + 1),
        &["`meet`", "cooperative", &most.to_string()],
    )?;
    same(
        &stream.download(&run(&stream, most)?)?,
        &vec![most; most as usize],
    )?;
    let (graph, seen) = device.record(|stream| run(stream, most))?;
    stream.replay(&graph)?;
    same(&stream.download(&seen)?, &vec![most; most as usize])
}
