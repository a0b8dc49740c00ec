//! What can be told about a device without opening it.

use std::fmt;

use crate::ir::ImageType;
use crate::{Maker, PciAddress, Platform, Version};

/// A way to reach devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA's driver, with NVRTC to compile.
    Cuda,
    /// Any OpenCL 1.2 to 3.0 platform.
    OpenCl,
    /// AMD's CAL, for Radeon HD 5000 and 6000 cards. It has run on a software driver only.
    Cal,
    /// This process's own threads. It needs no driver.
    Host,
}

impl Backend {
    /// Every back end, the most preferred first.
    pub const ALL: &[Self] = &[Self::Cuda, Self::OpenCl, Self::Cal, Self::Host];
}

/// Shows the name that selects it.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Cal => "cal",
            Self::Host => "host",
        })
    }
}

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// The machine's own processor.
    Cpu,
    /// Another accelerator.
    Accelerator,
    /// A program that imitates a device for debugging. It is never chosen unless named.
    Simulator,
}

/// A device's name and properties.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The back end that reaches it.
    pub backend: Backend,
    /// The driver that it belongs to.
    pub platform: Platform,
    /// The text that opens this very device, such as `cuda:0`.
    pub selector: String,
    /// Its name, such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// The product's name, where `name` is only the chip's, as on AMD's OpenCL.
    pub board_name: Option<String>,
    /// Its vendor, as the driver spells it.
    pub vendor: String,
    /// Who made the hardware.
    pub maker: Maker,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// The version of its API, such as `CUDA 13.0`.
    pub version: String,
    /// The number in that version.
    pub version_number: Version,
    /// Its driver's version, as that spells it. CUDA's driver tells only the CUDA version.
    pub driver_version: String,
    /// Its OpenCL extensions.
    pub extensions: Vec<String>,
    /// The generation of an NVIDIA GPU, such as 9.0.
    pub compute_capability: Option<Version>,
    /// Where it is on the PCI bus. A selector can name that.
    pub pci: Option<PciAddress>,
    /// The number of multiprocessors or cores.
    pub compute_units: u32,
    /// The highest clock of its cores, in MHz.
    pub core_clock_mhz: Option<u32>,
    /// The highest clock of its memory, in MHz.
    pub memory_clock_mhz: Option<u32>,
    /// The width of its memory's bus, in bits.
    pub memory_bus_bits: Option<u32>,
    /// Its memory, in bytes.
    pub total_memory: u64,
    /// The largest buffer, in bytes.
    pub max_allocation: u64,
    /// Whether `f32` arithmetic, division and square roots round as IEEE 754 says, subnormal
    /// numbers included. If not, results can differ from other devices' in the last bits.
    pub exact_floats: bool,
}

impl DeviceInfo {
    /// Whether it has the OpenCL extension of just this name.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|own| own == name)
    }

    /// The bytes a second that its memory can move in theory, at two transfers a clock.
    pub fn peak_bandwidth(&self) -> Option<u64> {
        (u64::from(self.memory_clock_mhz?) * u64::from(self.memory_bus_bits?))
            .checked_mul(2_000_000 / 8)
    }
}

/// Declares the enum together with the list of the variants before the semicolon.
macro_rules! features {
    ($($(#[$doc:meta])* $name:ident,)* ; $($others:tt)*) => {
        /// Something that not every device can do.
        /// [`Device::supports`](../gpu_hl/struct.Device.html#method.supports) tells.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Feature {
            $($(#[$doc])* $name,)*
            $($others)*
        }

        impl Feature {
            /// Every feature that takes no parameter.
            pub const PLAIN: &[Self] = &[$(Self::$name),*];
        }
    };
}

features! {
    /// Kernels can compute with `f64`.
    F64,
    /// Native source can compute in `f16`. Snippets and other kernels have `f16` on every device.
    NativeF16,
    /// [`Device::free_memory`](../gpu_hl/struct.Device.html#method.free_memory).
    FreeMemory,
    /// [`Device::limit`](../gpu_hl/struct.Device.html#method.limit) and
    /// [`set_limit`](../gpu_hl/struct.Device.html#method.set_limit).
    Limits,
    /// [`Device::set_wait_policy`](../gpu_hl/struct.Device.html#method.set_wait_policy).
    WaitPolicy,
    /// Atomics work on 64-bit integers.
    Atomics64,
    /// A group may wait for one that started earlier, as in a single-pass scan.
    ForwardProgress,
    /// [`Device::managed`](../gpu_hl/struct.Device.html#method.managed).
    ManagedMemory,
    /// The driver's own handles, in [`raw`](../gpu_hl/raw/index.html).
    RawHandles,
    /// Buffers and [events](../gpu_hl/struct.SharedEvent.html) can be shared with other processes.
    Ipc,
    /// [`Device::pointer_info`](../gpu_hl/struct.Device.html#method.pointer_info).
    PointerInfo,
    /// [`Device::compile_native`](../gpu_hl/struct.Device.html#method.compile_native) takes CUDA
    /// C++, PTX and cubins, and the host can reach their variables.
    CudaPrograms,
    /// [`Device::compile_native`](../gpu_hl/struct.Device.html#method.compile_native) takes OpenCL
    /// C.
    OpenClPrograms,
    /// [`Device::compile_native`](../gpu_hl/struct.Device.html#method.compile_native) takes AMD's
    /// IL.
    IlPrograms,
    /// [`LaunchConfig::cooperative`](../gpu_hl/struct.LaunchConfig.html#method.cooperative).
    CooperativeLaunch,
    /// [`Launchable::occupancy`](../gpu_hl/trait.Launchable.html#method.occupancy).
    Occupancy,
    /// Memory can be divided between cache and shared memory, as a
    /// [`CachePreference`](crate::CachePreference) asks.
    CachePreference,
    /// Kernels can order memory between groups: by a fence for the whole device, or by acquire and
    /// release in a buffer.
    DeviceFences,
    ;
    /// There are images of this type, such as
    /// [`Image::<f32, 2>::TYPE`](../gpu_hl/struct.Image.html#associatedconstant.TYPE), and kernels
    /// can read them.
    Image(ImageType),
    /// Kernels can write images of this type too.
    ImageWrites(ImageType),
}
