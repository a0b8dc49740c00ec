//! What is the same hits, and what differs in any one thing misses.

use anyhow::{Result, ensure};
use gpu_hl::{Backend, Device, HostOptions};

use super::kit::{Cache, Counts, NONE};
use crate::harness::{Context, skip};

pub(super) fn a_second_process_compiles_nothing(context: &Context) -> Result<()> {
    let cache = Cache::of(context)?;
    cache.expect("1 snippet", Counts { misses: 3, ..NONE })?;
    ensure!(cache.files("kernel")?.len() == 3);
    // Nothing rests on the drivers' own caches.
    let alone = [("POCL_KERNEL_CACHE", "0"), ("CUDA_CACHE_DISABLE", "1")];
    cache.expect_with("snippet 1", &alone, Counts { hits: 3, ..NONE })?;
    cache.expect("clear 1", Counts { misses: 1, ..NONE })
}

pub(super) fn each_part_of_a_kernel_is_in_its_key(context: &Context) -> Result<()> {
    let (cache, steps) = (Cache::of(context)?, "1 2 renamed fast grouped");
    cache.expect(steps, Counts { misses: 5, ..NONE })?;
    cache.expect(steps, Counts { hits: 5, ..NONE })
}

pub(super) fn a_drivers_own_options_are_in_the_key(context: &Context) -> Result<()> {
    if context.device.info().backend != Backend::OpenCl {
        return Err(skip(
            "only OpenCL's drivers take options from the environment",
        ));
    }
    let (cache, options) = (
        Cache::of(context)?,
        [("POCL_EXTRA_BUILD_FLAGS", "-DUNUSED")],
    );
    cache.expect("1", Counts { misses: 1, ..NONE })?;
    cache.expect_with(
        "1 1",
        &options,
        Counts {
            misses: 1,
            hits: 1,
            ..NONE
        },
    )
}

pub(super) fn devices_share_a_folder_and_no_entry(context: &Context) -> Result<()> {
    let listed = [Backend::Cuda, Backend::OpenCl, Backend::Cal]
        .into_iter()
        .flat_map(|backend| backend.devices().unwrap_or_default());
    let mut devices: Vec<_> = listed
        .filter(|info| Device::open(&info.selector).is_ok())
        .collect();
    // CUDA's devices of one architecture rightly share their binaries, and so do OpenCL's of one
    // model.
    devices.sort_by_key(|info| (info.backend == Backend::Cuda, info.name.clone()));
    devices.dedup_by(|a, b| {
        a.backend == b.backend && (a.backend == Backend::Cuda || a.name == b.name)
    });
    if devices.len() < 2 {
        return Err(skip("it needs two kinds of device that compile"));
    }
    let steps: Vec<_> = devices
        .iter()
        .map(|info| format!("on={} 1", info.selector))
        .collect();
    let (cache, steps, count) = (
        Cache::for_any(context)?,
        steps.join(" "),
        devices.len() as u64,
    );
    cache.expect(
        &steps,
        Counts {
            misses: count,
            ..NONE
        },
    )?;
    cache.expect(
        &steps,
        Counts {
            hits: count,
            ..NONE
        },
    )
}

pub(super) fn architectures_share_no_entry(context: &Context) -> Result<()> {
    Device::host(HostOptions::default().compile_for_cuda(90))
        .map_err(|_| skip("there is no NVRTC"))?;
    let cache = Cache::for_any(context)?;
    cache.expect("1 snippet", NONE)?;
    ensure!(!cache.folder.exists(), "the plain host made the folder");
    cache.expect("sm=90 1 sm=80 1", Counts { misses: 2, ..NONE })?;
    cache.expect("sm=80 1 sm=90 1", Counts { hits: 2, ..NONE })
}
