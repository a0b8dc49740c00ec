//! What the driver tells of a device that is not open.

use std::ffi::c_int;

use cuda_sys::driver::{CUdevice, CUdevice_attribute as Attribute, CUresult, Driver};

use super::library::{attribute, call, unless};
use crate::Result;
use crate::helpers::from_c_string;
use crate::{Backend, DeviceInfo, DeviceKind, Maker, PciAddress, Platform, Version};

const VENDOR: &str = "NVIDIA Corporation";

pub(super) fn describe(
    cu: &Driver,
    driver_version: c_int,
    ordinal: c_int,
    device: CUdevice,
) -> Result<DeviceInfo> {
    let mut name = [0u8; 256];
    let mut memory = 0;
    // SAFETY: the pointers are to live locals, and the name has as much room as the driver is told.
    unsafe {
        call!(cu.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        call!(cu.cuDeviceTotalMem_v2(&mut memory, device))?;
    }
    let number = |which| attribute(cu, device, which);
    // A device that lacks one of these must still be listed.
    let optional = |which| unless(CUresult::CUDA_ERROR_INVALID_VALUE, number(which));
    let positive = |which| optional(which).map(|value| value.filter(|&value| value > 0));
    let megahertz =
        |which| positive(which).map(|value| value.map(|kilohertz| kilohertz.div_ceil(1000)));

    let version_number = Version::new(
        driver_version as u32 / 1000,
        driver_version as u32 % 1000 / 10,
    );
    let version = format!("CUDA {version_number}");
    let domain = optional(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?.unwrap_or(0);
    let slot = optional(Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?
        .zip(optional(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?);
    Ok(DeviceInfo {
        backend: Backend::Cuda,
        platform: Platform {
            backend: Backend::Cuda,
            name: "CUDA".into(),
            vendor: VENDOR.into(),
            version: version.clone(),
            extensions: Vec::new(),
        },
        selector: format!("{}:{ordinal}", Backend::Cuda),
        name: from_c_string(&name),
        board_name: None,
        vendor: VENDOR.into(),
        maker: Maker::Nvidia,
        kind: DeviceKind::Gpu,
        version,
        version_number,
        driver_version: version_number.to_string(),
        extensions: Vec::new(),
        compute_capability: Some(Version::new(
            number(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            number(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        )),
        pci: slot.map(|(bus, device)| PciAddress {
            domain,
            bus: bus as u8,
            device: device as u8,
            function: 0,
        }),
        compute_units: number(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        core_clock_mhz: megahertz(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
        memory_clock_mhz: megahertz(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
        memory_bus_bits: positive(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?,
        total_memory: memory as u64,
        max_allocation: memory as u64,
        exact_floats: true,
    })
}
