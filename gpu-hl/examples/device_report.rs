//! Reports every platform and device of this machine, and why each absent back end is absent.

use std::fmt::Display;

use anyhow::Result;
use gpu_hl::{Backend, Device, DeviceInfo, Feature, Limit};

fn main() -> Result<()> {
    for backend in Backend::ALL {
        let platforms = backend
            .platforms()
            .inspect_err(|error| println!("{error}\n"));
        for platform in platforms.unwrap_or_default() {
            println!(
                "{}, from {}: {}",
                platform.name, platform.vendor, platform.version
            );
            for info in platform.devices()? {
                describe(&info);
                match Device::open(&info.selector) {
                    Ok(device) => describe_open(&device)?,
                    Err(error) => line("unusable", error),
                }
            }
            println!();
        }
    }
    println!("The best is {}.", Device::best()?);
    Ok(())
}

/// What is known without opening the device.
fn describe(info: &DeviceInfo) {
    println!(
        "  {}: {}",
        info.selector,
        info.board_name.as_ref().unwrap_or(&info.name)
    );
    line("kind", format!("{:?}", info.kind));
    line("maker", info.maker);
    line(
        "version",
        format!(
            "{}, with driver {}",
            info.version_number, info.driver_version
        ),
    );
    if_known("compute capability", info.compute_capability);
    if_known("PCI address", info.pci);
    line("compute units", info.compute_units);
    if_known("core clock, MHz", info.core_clock_mhz);
    if_known("memory clock, MHz", info.memory_clock_mhz);
    if_known("memory bus, bits", info.memory_bus_bits);
    if_known(
        "peak bandwidth, GB/s",
        info.peak_bandwidth().map(|bytes| bytes / 1_000_000_000),
    );
    line("memory, MiB", info.total_memory >> 20);
    line("largest buffer, MiB", info.max_allocation >> 20);
    line("extensions", info.extensions.len());
}

fn describe_open(device: &Device) -> Result<()> {
    if device.supports(Feature::FreeMemory) {
        line("free memory, MiB", device.free_memory()? >> 20);
    }
    line("compiler", device.compiler_version());
    line(
        "largest group",
        format!(
            "{} lanes, within {:?}",
            device.max_group_size(),
            device.max_group_extent()
        ),
    );
    line("subgroup, lanes", device.subgroup_width());
    line("shared memory, KiB", device.max_shared_bytes() >> 10);
    if device.supports(Feature::Limits) {
        line("stack of a lane, bytes", device.limit(Limit::StackBytes)?);
    }
    let features: Vec<_> = Feature::PLAIN
        .iter()
        .filter(|&&feature| device.supports(feature))
        .collect();
    line("features", format!("{features:?}"));
    Ok(())
}

fn line(label: &str, value: impl Display) {
    println!("    {label:<24}{value}");
}

fn if_known(label: &str, value: Option<impl Display>) {
    if let Some(value) = value {
        line(label, value);
    }
}
