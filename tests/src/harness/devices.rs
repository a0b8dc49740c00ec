//! What this machine has to test with.

use anyhow::{Result, bail};
use clap::ValueEnum;
use gpu_hl::{Backend, Device, DeviceInfo, DeviceKind, HostOptions};

use super::options::Part;
use super::{c_compiler, python_with_numpy};

/// Names a device, to another process too: one of gpu-hl's selectors, or one of the suite's two for
/// the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Selector(String);

const LIKE_H100: &str = "like-h100";
const NVRTC: &str = "nvrtc";
const INTERPRETER: &str = "interpreter";

impl Selector {
    pub(super) fn new(text: &str) -> Self {
        Self(text.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The options of a host device that stands in for a GPU. Without any, [`Device::open`] takes
    /// the selector.
    pub(crate) fn host_options(&self) -> Option<HostOptions> {
        match self.as_str() {
            INTERPRETER => Some(HostOptions::default().interpret()),
            LIKE_H100 => Some(HostOptions::default().like_h100()),
            NVRTC => Some(HostOptions::default().compile_for_cuda(90)),
            _ => None,
        }
    }

    pub(crate) fn open(&self) -> gpu_hl::Result<Device> {
        self.host_options()
            .map_or_else(|| Device::open(&self.0), Device::host)
    }

    /// The same device in its checking mode, if it stands in for a GPU.
    pub(super) fn open_checking(&self) -> Option<gpu_hl::Result<Device>> {
        self.host_options()
            .map(|options| Device::host(options.check()))
    }
}

/// A row of the matrix.
#[derive(Clone)]
pub(super) struct Found {
    pub selector: Selector,
    pub label: String,
    pub description: String,
}

impl Found {
    fn new(selector: &str, description: &str) -> Self {
        Self {
            selector: Selector::new(selector),
            label: selector.into(),
            description: description.into(),
        }
    }

    fn listed(info: &DeviceInfo) -> Self {
        Self::new(&info.selector, &format!("{}, {}", info.name, info.version))
    }

    fn stand_in(selector: &str) -> Self {
        if selector == INTERPRETER {
            return Self::new(
                selector,
                "the host with its interpreter, checking for races",
            );
        }
        let also = if selector == NVRTC {
            ", with every kernel also compiled by NVRTC"
        } else {
            ""
        };
        Self::new(
            selector,
            &format!("the host with an H100's limits, checking for races{also}"),
        )
    }

    /// The row of the cases that run once.
    pub(super) fn any() -> Self {
        Self {
            label: "once".into(),
            ..Self::new("host", "the cases that need no particular device")
        }
    }
}

/// Every device that can have a row, whichever were chosen.
pub(crate) fn all_devices() -> Vec<Selector> {
    Inventory::take()
        .devices
        .into_iter()
        .map(|found| found.selector)
        .collect()
}

pub(super) struct Inventory {
    devices: Vec<Found>,
    /// Each with the reason.
    pub absent: Vec<(Part, String)>,
}

impl Inventory {
    pub(super) fn take() -> Self {
        let (mut listed, mut absent) = (Vec::new(), Vec::new());
        let mut why_not = Vec::new();
        for &backend in Backend::ALL {
            match backend.devices() {
                Ok(devices) => listed.extend(devices),
                Err(error) => why_not.push((backend, error.to_string())),
            }
        }
        for (part, backend, simulated) in [
            (Part::Cuda, Backend::Cuda, false),
            (Part::Opencl, Backend::OpenCl, false),
            (Part::Oclgrind, Backend::OpenCl, true),
        ] {
            if !listed.iter().any(|info| {
                info.backend == backend && (info.kind == DeviceKind::Simulator) == simulated
            }) {
                let error = why_not
                    .iter()
                    .find(|(failed, _)| *failed == backend && !simulated)
                    .map(|(_, why)| why);
                absent.push((
                    part,
                    error
                        .cloned()
                        .unwrap_or_else(|| format!("{backend} lists no such device")),
                ));
            }
        }
        if !listed
            .iter()
            .any(|info| info.kind == DeviceKind::Cpu && info.platform.name.starts_with("Intel"))
        {
            absent.push((
                Part::Intel,
                format!("{} lists no processor on Intel's platform", Backend::OpenCl),
            ));
        }
        absent.extend(
            why_not
                .into_iter()
                .find(|(failed, _)| *failed == Backend::Cal)
                .map(|(_, why)| (Part::Cal, why)),
        );
        let nvrtc = Selector::new(NVRTC).open();
        let has_gpu = listed.iter().any(|info| info.backend == Backend::Cuda);
        let stand_in = Found::stand_in(if nvrtc.is_ok() && !has_gpu {
            NVRTC
        } else {
            LIKE_H100
        });
        absent.extend(nvrtc.err().map(|error| (Part::Nvrtc, error.to_string())));
        absent.extend(
            c_compiler()
                .err()
                .map(|error| (Part::Cc, format!("{error:#}"))),
        );
        absent.extend(
            python_with_numpy()
                .err()
                .map(|error| (Part::Numpy, format!("{error:#}"))),
        );
        Self {
            devices: listed
                .iter()
                .map(Found::listed)
                .chain([Found::stand_in(INTERPRETER), stand_in])
                .collect(),
            absent,
        }
    }

    pub(super) fn present(&self) -> impl Iterator<Item = &Part> {
        Part::value_variants()
            .iter()
            .filter(|part| self.absent.iter().all(|(absent, _)| absent != *part))
    }

    pub(super) fn require(&self, parts: &[Part]) -> Result<()> {
        let missing = self.absent.iter().filter(|(part, _)| parts.contains(part));
        let missing: Vec<_> = missing
            .map(|(part, why)| format!("{part} is required and absent: {why}"))
            .collect();
        if !missing.is_empty() {
            bail!(missing.join("\n"));
        }
        Ok(())
    }

    /// The devices that `selectors` name, or with none, all.
    pub(super) fn choose(&self, selectors: &[String]) -> Result<Vec<Found>> {
        let find = |text: &String| {
            let selector = Selector::new(text);
            let device = selector.open()?;
            Ok(if selector.host_options().is_some() {
                Found::stand_in(text)
            } else {
                Found::listed(device.info())
            })
        };
        if selectors.is_empty() {
            Ok(self.devices.clone())
        } else {
            selectors.iter().map(find).collect()
        }
    }
}
