//! What a device says of itself is consistent, and true where that can be tried.

use anyhow::{Result, ensure};
use gpu_hl::ir::Scalar;
use gpu_hl::prelude::*;
use gpu_hl::{Attribute, Backend, DeviceKind, Error, Maker, Version};

use crate::groups::ir::kit::compile;
use crate::harness::{Context, refused, same, skip};

pub(super) fn properties_make_sense(Context { device, .. }: &Context) -> Result<()> {
    let info = device.info();
    println!("{info:#?}\n{}", device.compiler_version());
    ensure!(
        [&info.name, &info.vendor, &info.driver_version]
            .iter()
            .all(|text| !text.is_empty() && !text.contains('\0'))
    );
    ensure!(
        info.version.contains(&info.version_number.to_string())
            && info.version_number > Version::new(0, 0)
    );
    ensure!(
        device
            .compiler_version()
            .contains(|c: char| c.is_ascii_digit())
    );
    ensure!(
        info.compute_units > 0
            && 0 < info.max_allocation
            && info.max_allocation <= info.total_memory
    );
    ensure!(
        info.extensions
            .iter()
            .all(|name| !name.is_empty() && !name.contains(' ') && info.has_extension(name))
    );
    ensure!(!info.has_extension("cl_khr") && !info.has_extension(""));
    ensure!(
        [info.core_clock_mhz, info.memory_clock_mhz]
            .iter()
            .flatten()
            .all(|mhz| (1..100_000).contains(mhz))
    );
    ensure!(info.compute_capability.is_none() || info.maker == Maker::Nvidia);
    if ["AuthenticAMD", "GenuineIntel"].contains(&&*info.vendor) {
        same(&[info.maker], &[Device::open("host")?.info().maker])?;
    }
    match info.backend {
        Backend::Cuda => {
            ensure!(
                info.kind == DeviceKind::Gpu && info.compute_capability >= Some(Version::new(7, 0))
            );
            ensure!(
                info.peak_bandwidth()
                    .is_some_and(|bytes| (10..100_000).contains(&(bytes / 1_000_000_000)))
            );
        }
        Backend::OpenCl => {
            ensure!(device.supports(Feature::F64) == info.has_extension("cl_khr_fp64"));
            ensure!(device.supports(Feature::NativeF16) == info.has_extension("cl_khr_fp16"));
        }
        _ => {}
    }
    Ok(())
}

pub(super) fn attributes_agree_with_properties(Context { device, .. }: &Context) -> Result<()> {
    let info = device.info();
    // The number of compute units, as cuda.h, cl.h and cal.h ask for it.
    for (backend, units) in [
        (Backend::Cuda, Attribute::Cuda(16)),
        (Backend::OpenCl, Attribute::OpenClDevice(0x1002)),
        (Backend::Cal, Attribute::Cal(8)),
    ] {
        if backend == info.backend {
            let value = device.attribute(units)?;
            ensure!(
                value.get() == Some(info.compute_units) && value.get::<u64>().is_none(),
                "{value:?}"
            );
            ensure!(value.bytes() == info.compute_units.to_ne_bytes());
        } else {
            refused(
                device.attribute(units),
                &[&info.name, "does not support the attribute"],
            )?;
        }
    }
    if info.backend == Backend::OpenCl {
        ensure!(device.attribute(Attribute::OpenClDevice(0x102b))?.text() == info.name);
        ensure!(device.attribute(Attribute::OpenClPlatform(0x0902))?.text() == info.platform.name);
    }
    Ok(())
}

pub(super) fn any_attribute_can_be_asked(Context { device, .. }: &Context) -> Result<()> {
    let kinds = [
        Attribute::Cuda,
        Attribute::OpenClDevice,
        Attribute::OpenClPlatform,
        Attribute::Cal,
    ];
    let mut known = 0;
    for number in (0..200)
        .chain(0x900..0x910)
        .chain(0x1000..0x1080)
        .chain(0x4000..0x4060)
    {
        known += kinds
            .iter()
            .filter(|kind| device.attribute(kind(number)).is_ok())
            .count();
    }
    let due = match device.info().backend {
        Backend::Host => 0..=0,
        Backend::Cal => 28..=28,
        _ => 51..=usize::MAX,
    };
    ensure!(due.contains(&known), "{known} attributes are known");
    for attribute in [0x7654_3210, u32::MAX]
        .into_iter()
        .flat_map(|number| kinds.map(|kind| kind(number)))
    {
        let answer = device.attribute(attribute);
        ensure!(
            matches!(answer, Err(Error::Unsupported { .. })),
            "{attribute:?} gives {answer:?}"
        );
    }
    Ok(())
}

pub(super) fn the_limits_of_a_group_are_exact(Context { device, .. }: &Context) -> Result<()> {
    let with = |bytes: u32, group: [u32; 3]| {
        compile(device, "sized", |b| {
            b.group_size(group);
            let (last, y) = (b.param("last", Scalar::U32), b.buffer_mut("y", Scalar::U32));
            let (tile, zero) = (
                b.shared("tile", Scalar::U32, bytes / 4),
                b.int(Scalar::U32, 0),
            );
            b.store(tile, last, last);
            let value = b.load(tile, last);
            b.store(y, zero, value);
        })
    };
    let (stream, bytes) = (device.stream()?, device.max_shared_bytes() / 16 * 16);
    let (mut y, last) = (stream.zeros::<u32>(1)?, bytes / 4 - 1);
    with(bytes, [1; 3])?.launch(&stream, LaunchConfig::grid(1), (last, &mut y))?;
    same(&stream.download(&y)?, &[last])?;
    refused(
        with(bytes + 16, [1; 3]),
        &["shared", &device.max_shared_bytes().to_string()],
    )?;
    for axis in 0..3 {
        let mut group = [1; 3];
        group[axis] = device.max_group_extent()[axis] + 1;
        ensure!(group[axis] - 1 <= device.max_group_size() && device.max_grid()[axis] >= 65_535);
        refused(with(16, group), &["group"])?;
    }
    Ok(())
}

pub(super) fn free_memory_follows_buffers(context: &Context) -> Result<()> {
    const BYTES: u64 = 256 << 20;
    let device = &context.device;
    if !device.supports(Feature::FreeMemory) {
        refused(device.free_memory(), &["does not support", "free memory"])?;
        return Err(skip("it does not tell its free memory"));
    }
    // Other processes can use the device too, so one undisturbed attempt is enough.
    let (stream, mut attempts) = (device.stream()?, Vec::new());
    for _ in 0..10 {
        device.pool().trim();
        let before = device.free_memory()?;
        let buffer = stream.zeros::<u8>(BYTES as usize)?;
        stream.download(&buffer.slice(..1)?)?;
        let during = device.free_memory()?;
        drop(buffer);
        device.pool().trim();
        let after = device.free_memory()?;
        ensure!(
            before <= device.info().total_memory,
            "{before} bytes are free"
        );
        if [before, after]
            .iter()
            .all(|free| (BYTES..2 * BYTES).contains(&free.saturating_sub(during)))
        {
            return Ok(());
        }
        attempts.push([before, during, after]);
    }
    anyhow::bail!("free before, with and after a buffer of {BYTES} bytes: {attempts:?}")
}
