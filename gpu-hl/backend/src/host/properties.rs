//! What the host device tells of itself.

use super::{HostDevice, NAME, memory};
use crate::Result;
use crate::{Backend, Controls, DeviceInfo, DeviceKind, Maker, Platform, Version};

const VENDOR: &str = "gpu-hl";
const VERSION: &str = concat!("gpu-hl ", env!("CARGO_PKG_VERSION"));

/// `why_interpreted` is the reason why kernels are not compiled, if they are not.
pub(super) fn describe(why_interpreted: Option<&str>) -> DeviceInfo {
    let backend = Backend::Host;
    let total_memory = memory::installed();
    let name = NAME.into();
    let vendor = VENDOR.into();
    let version = VERSION.into();
    DeviceInfo {
        backend,
        platform: Platform {
            backend,
            name,
            vendor,
            version,
            extensions: Vec::new(),
        },
        selector: backend.to_string(),
        name: NAME.into(),
        board_name: None,
        vendor: VENDOR.into(),
        maker: Maker::recognise(None, &processor_vendor()),
        kind: DeviceKind::Cpu,
        version: match why_interpreted {
            None => format!("{VERSION}, native code"),
            Some(reason) => format!("{VERSION}, interpreted because {reason}"),
        },
        version_number: Version::find(VERSION),
        driver_version: env!("CARGO_PKG_VERSION").into(),
        extensions: Vec::new(),
        compute_capability: None,
        pci: None,
        compute_units: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        core_clock_mhz: None,
        memory_clock_mhz: None,
        memory_bus_bits: None,
        total_memory,
        max_allocation: total_memory.min(isize::MAX as u64),
        exact_floats: true,
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(
    unused_unsafe,
    reason = "the instruction is a safe function only in newer versions of Rust"
)]
fn processor_vendor() -> String {
    // SAFETY: every x86-64 processor has the instruction, and its first leaf.
    let leaf = unsafe { std::arch::x86_64::__cpuid(0) };
    String::from_utf8_lossy(bytemuck::bytes_of(&[leaf.ebx, leaf.edx, leaf.ecx])).into()
}

#[cfg(not(target_arch = "x86_64"))]
fn processor_vendor() -> String {
    String::new()
}

impl Controls for HostDevice {
    fn compiler_version(&self) -> String {
        self.nvrtc
            .as_ref()
            .map_or(VERSION.into(), |nvrtc| format!("{VERSION}, and {nvrtc}"))
    }

    fn free_memory(&self) -> Result<u64> {
        Ok(self.budget.free())
    }
}
