//! Finding devices, and choosing among them.

use std::sync::{Arc, Mutex, Weak};

use super::Device;
use super::device::Shared;
use super::raw::{AsRaw, Handle};
use crate::backend::{self, Adapter};
use crate::error::unavailable;
use crate::sync::lock;
use crate::{Backend, DeviceInfo, DeviceKind, Error, HostOptions, Result};

/// The environment variable that decides what [`Device::best`] gives.
const VARIABLE: &str = "GPU_HL_DEVICE";

/// The devices that were opened by a selector or a context, each with that as text.
static OPEN: Mutex<Vec<(String, Weak<Shared>)>> = Mutex::new(Vec::new());

impl Device {
    /// Opens the device that `GPU_HL_DEVICE` selects. Without that, it is the first that can
    /// compile and run a kernel of: CUDA, an OpenCL GPU, a CAL GPU, the host. An OpenCL CPU comes
    /// before the host only where that must interpret kernels. With `GPU_HL_CHECK=1` it is the
    /// host, which then [checks for races](HostOptions::check).
    ///
    /// # Errors
    /// As [`open`](Self::open), if a variable is set.
    pub fn best() -> Result<Self> {
        match std::env::var_os(VARIABLE).filter(|selector| !selector.is_empty()) {
            Some(selector) => {
                Self::open(&selector.to_string_lossy()).map_err(|error| match error {
                    Error::InvalidArgument(why) => Error::invalid(format!("{VARIABLE}: {why}")),
                    Error::Unavailable { what, reason, .. } => {
                        unavailable(format!("{what} ({VARIABLE})"), reason)
                    }
                    other => other,
                })
            }
            None if backend::host::is_check_requested()? => Self::open(&Backend::Host.to_string()),
            None => {
                crate::fork::check()?;
                let found = Backend::ALL
                    .iter()
                    .flat_map(|&backend| backend::adapters(backend).unwrap_or_default());
                open_first("a device", ranked(found))
            }
        }
    }

    /// Opens the device that `selector` names, and never another.
    ///
    /// A selector is `cuda`, `opencl`, `cal` or `host` for a back end's best device. It may go on
    /// with a colon and a number, part of a name or a PCI address: `cuda:1`, `opencl:radeon`,
    /// `cuda:0000:3b:00.0`.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if that is no selector, and [`Error::Unavailable`] if there is no
    /// such device.
    pub fn open(selector: &str) -> Result<Self> {
        let lower = selector.trim().to_lowercase();
        let (name, which) = lower.split_once(':').unwrap_or((&lower, ""));
        let Some(&backend) = Backend::ALL
            .iter()
            .find(|backend| backend.to_string() == name)
        else {
            let known: Vec<_> = Backend::ALL.iter().map(Backend::to_string).collect();
            return Err(Error::invalid(format!(
                "`{}` selects no device; use one of {}, perhaps with a colon and a number or part of a name",
                selector.escape_debug(),
                known.join(", ")
            )));
        };
        let all = backend::adapters(backend)?;
        let chosen = match which.parse::<usize>() {
            // A back end that has nothing but simulators is named only for their sake.
            _ if which.is_empty()
                && all
                    .iter()
                    .all(|adapter| adapter.info().kind == DeviceKind::Simulator) =>
            {
                all.clone()
            }
            _ if which.is_empty() => ranked(all.iter().cloned()),
            Ok(number) if number < all.len() => vec![all[number].clone()],
            // A short number is a position; a longer one, as in `cuda:4090`, is part of a name.
            Ok(_) if which.len() < 3 => Vec::new(),
            _ => all
                .iter()
                .filter(|adapter| answers_to(adapter.info(), which))
                .cloned()
                .collect(),
        };
        let what = format!("the device `{}`", selector.escape_debug());
        if chosen.is_empty() {
            let present = all
                .iter()
                .map(|adapter| format!("{} ({})", adapter.info().selector, adapter.info().name));
            let reason = format!("there is only {}", present.collect::<Vec<_>>().join(", "));
            return Err(unavailable(what, reason));
        }
        open_first(&what, chosen)
    }

    /// The device of a context that another library has. gpu-hl takes a reference of its own to it.
    /// With CUDA it must be the device's primary context, as it is with the runtime API and nearly
    /// all libraries.
    ///
    /// # Safety
    /// The handle is live.
    ///
    /// # Errors
    /// If it is no context's handle, or is of a device that cannot be opened.
    pub unsafe fn from_raw(context: Handle) -> Result<Self> {
        let has_it = |device: &Self| device.as_raw().is_ok_and(|own| own == context);
        if let Some(device) = Self::all_open().into_iter().find(has_it) {
            return Ok(device);
        }
        let adapters = backend::adapters(
            context
                .backend()
                .ok_or_else(|| context.refusal("it is no context"))?,
        )?;
        let adapter = adapters.iter().find(|adapter| adapter.is_named_by(context));
        let adapter = adapter.ok_or_else(|| context.refusal("there is no such device"))?;
        // SAFETY: the caller vouches for the handle.
        match unsafe { adapter.open_in(context) }? {
            Some(raw) => open_once(&format!("{context:?}"), || {
                Self::around(adapter.info().clone(), raw.into())
            }),
            None => Some(open_shared(&**adapter)?)
                .filter(has_it)
                .ok_or_else(|| context.refusal("it is not the primary context")),
        }
    }

    pub(super) fn all_open() -> Vec<Self> {
        lock(&OPEN)
            .iter()
            .filter_map(|(_, shared)| shared.upgrade().map(Self))
            .collect()
    }

    /// Makes a new host device with `options`, for testing kernels as another device would run
    /// them.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] for an option that is out of range.
    pub fn host(options: HostOptions) -> Result<Self> {
        crate::fork::watch()?;
        Self::from_adapter(&*backend::host::adapter(options))
    }
}

/// Whether `which`, in lower case, is the device's PCI address or part of one of its names.
fn answers_to(info: &DeviceInfo, which: &str) -> bool {
    let is_named = [&info.name]
        .into_iter()
        .chain(&info.board_name)
        .any(|name| name.to_lowercase().contains(which));
    is_named || which.parse().is_ok_and(|address| info.pci == Some(address))
}

/// The adapters that may be chosen without being named, the best first.
fn ranked(adapters: impl Iterator<Item = Arc<dyn Adapter>>) -> Vec<Arc<dyn Adapter>> {
    let mut adapters: Vec<_> = adapters
        .filter(|adapter| adapter.info().kind != DeviceKind::Simulator)
        .collect();
    adapters.sort_by_key(|adapter| rank(adapter.info()));
    adapters
}

/// Lower is better.
fn rank(info: &DeviceInfo) -> u8 {
    match info.kind {
        DeviceKind::Gpu => 0,
        DeviceKind::Accelerator => 1,
        // It compiles far sooner than OpenCL's drivers do, and most calls are quicker on it.
        DeviceKind::Cpu if info.backend == Backend::Host && backend::host::is_native() => 2,
        // Several drivers may offer the same processor, in an order that their loader chooses.
        DeviceKind::Cpu if info.backend != Backend::Host && info.exact_floats => 3,
        // Other processors, and simulators.
        _ => 4,
    }
}

fn open_first(what: &str, adapters: Vec<Arc<dyn Adapter>>) -> Result<Device> {
    let mut first_error = None;
    for adapter in adapters {
        match open_shared(&*adapter) {
            Ok(device) => return Ok(device),
            Err(error) => {
                tracing::info!(device = adapter.info().selector, %error, "passing over a device");
                first_error.get_or_insert(error);
            }
        }
    }
    Err(first_error.unwrap_or_else(|| unavailable(what, "none was found")))
}

fn open_shared(adapter: &dyn Adapter) -> Result<Device> {
    open_once(&adapter.info().selector, || Device::from_adapter(adapter))
}

/// Opens a device once, so that buffers pass between parts of a program that each asked for it.
fn open_once(name: &str, make: impl FnOnce() -> Result<Device>) -> Result<Device> {
    let mut open = lock(&OPEN);
    if let Some(shared) = open
        .iter()
        .filter(|(own, _)| own == name)
        .find_map(|(_, shared)| shared.upgrade())
    {
        return Ok(Device(shared));
    }
    let device = make()?;
    open.retain(|(_, shared)| shared.strong_count() > 0);
    open.push((name.into(), Arc::downgrade(&device.0)));
    Ok(device)
}

#[test]
fn a_device_answers_to_its_names_and_its_address() {
    let mut info = Backend::Host.devices().unwrap().remove(0);
    (info.name, info.board_name) = ("gfx90a:xnack-".into(), Some("Instinct MI210".into()));
    info.pci = "c1:00.0".parse().ok();
    assert!(
        ["gfx90a:xnack", "mi210", "c1:00.0", "00000000:c1:00.0"]
            .iter()
            .all(|which| answers_to(&info, which))
    );
    assert!(
        !["c1:00.1", "1:c1:00.0", "c1", "radeon"]
            .iter()
            .any(|which| answers_to(&info, which))
    );
}

#[test]
fn of_two_drivers_for_a_processor_the_exact_one_is_better() {
    let host = Backend::Host.devices().unwrap().remove(0);
    let opencl = |kind, exact_floats| {
        let mut info = host.clone();
        info.backend = Backend::OpenCl;
        info.kind = kind;
        info.exact_floats = exact_floats;
        rank(&info)
    };
    assert!(opencl(DeviceKind::Gpu, false) < opencl(DeviceKind::Cpu, true));
    assert!(opencl(DeviceKind::Cpu, true) < opencl(DeviceKind::Cpu, false));
    assert!(opencl(DeviceKind::Gpu, false) < rank(&host));
    let prefers_host = rank(&host) < opencl(DeviceKind::Cpu, true);
    assert_eq!(prefers_host, backend::host::is_native());
}
