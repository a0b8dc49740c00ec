//! `gpu-hl devices`: what this machine has, and why it lacks the rest.

use anyhow::Result;
use gpu_hl::{Backend, Device, DeviceInfo, Error, Feature};
use serde_json::{Value, json};

use super::size;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

struct Survey {
    /// Each is opened, since only that tells whether it can run a kernel.
    found: Vec<(DeviceInfo, gpu_hl::Result<Device>)>,
    absent: Vec<(Backend, Error)>,
    default: gpu_hl::Result<Device>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let survey = Survey::take();
    super::print(&if args.json {
        format!("{:#}", survey.json())
    } else {
        survey.text()
    })
}

impl Survey {
    fn take() -> Self {
        let mut found = Vec::new();
        let mut absent = Vec::new();
        for &backend in Backend::ALL {
            match backend.devices() {
                Ok(devices) => found.extend(
                    devices
                        .iter()
                        .map(|info| (info.clone(), Device::open(&info.selector))),
                ),
                Err(error) => absent.push((backend, error)),
            }
        }
        Self {
            found,
            absent,
            default: Device::best(),
        }
    }

    fn json(&self) -> Value {
        let devices = self.found.iter().map(|(info, opened)| object(info, opened));
        let absent = |(backend, error): &(Backend, Error)| json!({ "backend": backend.to_string(), "reason": reason(error) });
        json!({
            "devices": devices.collect::<Value>(),
            "absent": self.absent.iter().map(absent).collect::<Value>(),
            "default": self.default.as_ref().ok().map(|device| &device.info().selector),
            "default_error": self.default.as_ref().err().map(Error::to_string),
        })
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (info, opened) in &self.found {
            text += &entry(&info.selector, &describe(info, opened));
        }
        for (backend, error) in &self.absent {
            text += &entry(&backend.to_string(), &format!("absent: {}", reason(error)));
        }
        let default = match &self.default {
            Ok(device) => device.info().selector.clone(),
            Err(error) => format!("none: {error}"),
        };
        text + &entry("default", &default)
    }
}

fn object(info: &DeviceInfo, opened: &gpu_hl::Result<Device>) -> Value {
    let device = opened.as_ref().ok();
    let platform = &info.platform;
    json!({
        "selector": info.selector,
        "backend": info.backend.to_string(),
        "platform": {
            "name": platform.name,
            "vendor": platform.vendor,
            "version": platform.version,
            "extensions": platform.extensions,
        },
        "name": info.name,
        "board_name": info.board_name,
        "vendor": info.vendor,
        "maker": info.maker.to_string(),
        "kind": kind(info),
        "version": info.version,
        "version_number": [info.version_number.major, info.version_number.minor],
        "driver_version": info.driver_version,
        "extensions": info.extensions,
        "compute_capability": info.compute_capability.map(|version| [version.major, version.minor]),
        "pci": info.pci.map(|pci| pci.to_string()),
        "compute_units": info.compute_units,
        "core_clock_mhz": info.core_clock_mhz,
        "memory_clock_mhz": info.memory_clock_mhz,
        "memory_bus_bits": info.memory_bus_bits,
        "total_memory": info.total_memory,
        "max_allocation": info.max_allocation,
        "exact_floats": info.exact_floats,
        "free_memory": device.and_then(|device| device.free_memory().ok()),
        "compiler_version": device.map(Device::compiler_version),
        "features": device.map(features),
        "subgroup_width": device.map(Device::subgroup_width),
        "max_group_size": device.map(Device::max_group_size),
        "max_group_extent": device.map(Device::max_group_extent),
        "max_grid": device.map(Device::max_grid),
        "max_shared_bytes": device.map(Device::max_shared_bytes),
        "error": opened.as_ref().err().map(reason),
    })
}

fn describe(info: &DeviceInfo, opened: &gpu_hl::Result<Device>) -> String {
    let device = opened.as_ref().ok();
    let exactness = if info.exact_floats {
        "exact"
    } else {
        "inexact"
    };
    let mut lines = vec![
        line([Some(info.name.clone()), info.board_name.clone()]),
        line([
            Some(format!("{}, {}", kind(info), info.vendor)),
            info.compute_capability
                .map(|version| format!("compute capability {version}")),
            info.pci.map(|pci| format!("PCI {pci}")),
        ]),
        format!("platform: {}, {}", info.platform.name, info.version),
        line([
            Some(format!("driver: {}", info.driver_version)),
            device.map(|device| format!("compiler: {}", device.compiler_version())),
        ]),
        line([
            Some(format!("compute units: {}", info.compute_units)),
            info.core_clock_mhz.map(|clock| format!("{clock} MHz")),
            Some(format!("{exactness} floats")),
        ]),
        line([
            Some(format!("memory: {}", size(info.total_memory))),
            device
                .and_then(|device| device.free_memory().ok())
                .map(|free| format!("{} free", size(free))),
            Some(format!("largest buffer {}", size(info.max_allocation))),
            info.memory_clock_mhz.map(|clock| format!("{clock} MHz")),
            info.memory_bus_bits.map(|bits| format!("{bits} bits")),
            info.peak_bandwidth()
                .map(|bytes| format!("{} GB/s", bytes / 1_000_000_000)),
        ]),
    ];
    match opened {
        Ok(device) => {
            let lanes = device.max_group_size();
            let width = device.subgroup_width();
            let shared = device.max_shared_bytes();
            lines.push(format!(
                "groups: up to {lanes} lanes, {} shared, subgroups of {width}",
                size(shared.into())
            ));
            lines.push(list("features", &features(device)));
        }
        Err(error) => lines.push(format!("unusable: {}", reason(error))),
    }
    if !info.extensions.is_empty() {
        lines.push(list("extensions", &info.extensions));
    }
    lines.join("\n")
}

/// The parts that are known.
fn line<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A label and its words, on as many lines as they need.
fn list(label: &str, words: &[String]) -> String {
    const WIDTH: usize = 100;
    let mut text = format!("{label}:");
    for word in words {
        let column = text.lines().next_back().map_or(0, str::len);
        let fits = column + word.len() < WIDTH;
        text += if fits { " " } else { "\n  " };
        text += word;
    }
    text
}

fn features(device: &Device) -> Vec<String> {
    Feature::PLAIN
        .iter()
        .filter(|&&feature| device.supports(feature))
        .map(|feature| format!("{feature:?}"))
        .collect()
}

/// `text`, indented, with `label` in the margin.
fn entry(label: &str, text: &str) -> String {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels
        .zip(text.lines())
        .map(|(label, line)| format!("{label:<9} {line}\n"))
        .collect()
}

/// The cause alone, for where its subject is already named.
fn reason(error: &Error) -> String {
    match error {
        Error::Unavailable { reason, .. } => reason.clone(),
        other => other.to_string(),
    }
}

fn kind(info: &DeviceInfo) -> String {
    format!("{:?}", info.kind).to_lowercase()
}
