//! What only vendors' extensions tell of a device. One that answers badly loses that fact, and no
//! more.

use opencl_sys::*;

use crate::{AttributeValue, DeviceKind, PciAddress, Version};

// NVIDIA's driver answers these, which Khronos's headers do not all have.
const PCI_BUS_ID_NV: cl_device_info = 0x4008;
const PCI_SLOT_ID_NV: cl_device_info = 0x4009;
const PCI_DOMAIN_ID_NV: cl_device_info = 0x400a;

const NVIDIA: &str = "cl_nv_device_attribute_query";
const AMD: &str = "cl_amd_device_attribute_query";

pub(super) struct Vendors<'a> {
    pub extensions: &'a [String],
    pub ask: &'a dyn Fn(cl_device_info) -> Option<AttributeValue>,
}

impl Vendors<'_> {
    fn under(&self, extension: &str, name: cl_device_info) -> Option<AttributeValue> {
        self.extensions
            .iter()
            .any(|own| own == extension)
            .then(|| (self.ask)(name))?
    }

    fn nvidia(&self, name: cl_device_info) -> Option<u32> {
        self.under(NVIDIA, name)?.get()
    }

    pub(super) fn compute_capability(&self) -> Option<Version> {
        let major = self.nvidia(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?;
        Some(Version::new(
            major,
            self.nvidia(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)?,
        ))
    }

    pub(super) fn board_name(&self) -> Option<String> {
        Some(self.under(AMD, CL_DEVICE_BOARD_NAME_AMD)?.text()).filter(|name| !name.is_empty())
    }

    /// A subgroup width that every kernel can demand, if there is one. `cl_khr_subgroups` alone
    /// leaves it to the compiler.
    pub(super) fn subgroup_width(&self, platform: &str, kind: DeviceKind) -> Option<u32> {
        // PoCL has these extensions, but gives wrong results where only some of a group's subgroups
        // take a branch. Intel's driver for processors makes subgroups by vectorising. Where that
        // fails, it runs the kernel in subgroups of one lane, whatever was demanded, and reports no
        // error.
        let trusted = platform != "Portable Computing Language" && kind == DeviceKind::Gpu;
        let shuffles = self
            .extensions
            .iter()
            .any(|own| own == "cl_intel_subgroups");
        let answer = self.under(
            "cl_intel_required_subgroup_size",
            CL_DEVICE_SUB_GROUP_SIZES_INTEL,
        )?;
        let offers = |width: &u32| {
            answer
                .bytes()
                .as_chunks()
                .0
                .contains(&(*width as usize).to_ne_bytes())
        };
        [16, 32, 8]
            .into_iter()
            .find(offers)
            .filter(|_| trusted && shuffles)
    }

    /// The answer is in KiB, and some drivers follow it with the largest free block.
    pub(super) fn free_memory(&self) -> Option<u64> {
        let answer = self.under(AMD, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD)?;
        Some((usize::from_ne_bytes(*answer.bytes().first_chunk()?) as u64).saturating_mul(1024))
    }

    pub(super) fn pci(&self) -> Option<PciAddress> {
        let standard = || {
            self.under("cl_khr_pci_bus_info", CL_DEVICE_PCI_BUS_INFO_KHR)?
                .get::<[u32; 4]>()
        };
        let nvidia = || {
            let bus = self.nvidia(PCI_BUS_ID_NV)?;
            let slot = self.nvidia(PCI_SLOT_ID_NV)?;
            Some([
                self.nvidia(PCI_DOMAIN_ID_NV).unwrap_or(0),
                bus,
                slot >> 3,
                slot & 7,
            ])
        };
        let amd = || {
            let [k0, k1, k2, k3, .., bus, device, function] =
                self.under(AMD, CL_DEVICE_TOPOLOGY_AMD)?.get::<[u8; 24]>()?;
            let is_pci = u32::from_ne_bytes([k0, k1, k2, k3]) == CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD;
            is_pci.then(|| [0, bus, device, function].map(u32::from))
        };
        let [domain, bus, device, function] = standard().or_else(nvidia).or_else(amd)?;
        Some(PciAddress {
            domain,
            bus: bus as u8,
            device: device as u8,
            function: function as u8,
        })
    }
}

#[test]
fn subgroups_need_a_width_that_can_be_demanded() {
    let all = [
        "cl_khr_subgroups",
        "cl_intel_subgroups",
        "cl_intel_required_subgroup_size",
    ]
    .map(String::from);
    let width = |extensions, sizes: &[usize], platform| {
        let ask = |_| Some(AttributeValue(bytemuck::cast_slice(sizes).into()));
        Vendors {
            extensions,
            ask: &ask,
        }
        .subgroup_width(platform, DeviceKind::Gpu)
    };
    assert_eq!(width(&all, &[8, 16, 32], "Intel(R) OpenCL"), Some(16));
    assert_eq!(width(&all, &[32, 64], "Intel(R) OpenCL"), Some(32));
    assert_eq!(width(&all, &[64], "Intel(R) OpenCL"), None);
    assert_eq!(width(&all[..2], &[16], "Intel(R) OpenCL"), None);
    assert_eq!(width(&all[2..], &[16], "Intel(R) OpenCL"), None);
    assert_eq!(width(&all, &[16], "Portable Computing Language"), None);

    let sixteen = |_| Some(AttributeValue(16usize.to_ne_bytes().into()));
    assert_eq!(
        Vendors {
            extensions: &all,
            ask: &sixteen
        }
        .subgroup_width("Intel(R) OpenCL", DeviceKind::Cpu),
        None
    );
}

#[test]
fn each_vendor_is_asked_only_its_own_questions() {
    let ask = |name| {
        Some(AttributeValue(match name {
            CL_DEVICE_PCI_BUS_INFO_KHR => bytemuck::bytes_of(&[1u32, 2, 3, 4]).into(),
            CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => 8u32.to_ne_bytes().into(),
            CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => 6u32.to_ne_bytes().into(),
            PCI_BUS_ID_NV => 0x3bu32.to_ne_bytes().into(),
            PCI_SLOT_ID_NV => 0x11u32.to_ne_bytes().into(),
            CL_DEVICE_TOPOLOGY_AMD => [&1u32.to_ne_bytes()[..], &[0; 17], &[0xc1, 5, 1]].concat(),
            CL_DEVICE_BOARD_NAME_AMD => b"Radeon RX 580\0".into(),
            CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => bytemuck::bytes_of(&[3usize, 1]).into(),
            _ => return None,
        }))
    };
    let facts = |extension: &str| {
        let vendors = Vendors {
            extensions: &[extension.into()],
            ask: &ask,
        };
        let pci = vendors.pci().map(|pci| pci.to_string());
        (
            pci,
            vendors.compute_capability(),
            vendors.board_name(),
            vendors.free_memory(),
        )
    };
    assert_eq!(facts("cl_khr_fp64"), (None, None, None, None));
    assert_eq!(
        facts("cl_khr_pci_bus_info"),
        (Some("0001:02:03.4".into()), None, None, None)
    );
    assert_eq!(
        facts(NVIDIA),
        (
            Some("0000:3b:02.1".into()),
            Some(Version::new(8, 6)),
            None,
            None
        )
    );
    assert_eq!(
        facts(AMD),
        (
            Some("0000:c1:05.1".into()),
            None,
            Some("Radeon RX 580".into()),
            Some(3072)
        )
    );
}
