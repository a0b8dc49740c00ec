//! What a device says of itself, and what that means for kernels.

use opencl_sys::*;

use super::fences::language_with_device_fence;
use super::library::{Answer, Library, query};
use super::vendors::Vendors;
use crate::Result;
use crate::codegen::{DeviceFence, OpenClCompiler};
use crate::ir::{Architecture, MathFn, Target};
use crate::{Backend, DeviceInfo, DeviceKind, Maker, Platform, Version};

const NVIDIA_VENDOR_ID: u64 = 0x10de;

/// The name of Mesa's platform.
pub(super) const RUSTICL: &str = "rusticl";

/// The `f32` functions in which libclc, the maths library of rusticl, misses the stated bounds.
const WRONG_IN_LIBCLC: &[MathFn] = &[
    MathFn::NextAfter,
    MathFn::Erfc,
    MathFn::Gamma,
    MathFn::LnGamma,
];

/// Drivers for processors offer more, but keep every lane's values on one thread's stack across a
/// barrier.
const MAX_GROUP_SIZE: u64 = 1024;

#[derive(Clone, Debug)]
pub(super) struct Properties {
    pub info: DeviceInfo,
    pub target: Target,
    /// Why it cannot run kernels, if it cannot.
    pub obstacle: Option<String>,
    pub is_nvidia: bool,
    pub compiler: OpenClCompiler,
    /// The `-cl-std` of a kernel that has a [`DeviceFence::Standard`], if the device can run one.
    pub fence_language: Option<&'static str>,
    /// Whether it can be asked to round `f32` divisions and square roots correctly.
    pub rounds_correctly: bool,
    /// Tells the device and its compiler from others, in the cache and in saved programs.
    pub identity: String,
    pub compiler_version: String,
    pub tells_free_memory: bool,
}

impl Properties {
    /// `ordinal` goes into the selector.
    ///
    /// # Safety
    /// `device` came from `library`.
    pub(super) unsafe fn of(
        library: &Library,
        device: cl_device_id,
        ordinal: usize,
        simulated: bool,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the device.
        let ask = |name: cl_device_info| unsafe { query!(library.clGetDeviceInfo(device, name)) };
        let text = |name| ask(name).map(|answer| answer.text());
        let number = |name| ask(name).map(|answer| answer.number());
        let extensions = words(&text(CL_DEVICE_EXTENSIONS)?);
        let has = |extension: &str| extensions.iter().any(|name| name == extension);
        let vendors = Vendors {
            extensions: &extensions,
            ask: &|name| ask(name).ok().map(Into::into),
        };

        let kind = match number(CL_DEVICE_TYPE)? {
            _ if simulated => DeviceKind::Simulator,
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        // Other drivers for NVIDIA's hardware have its vendor number, but not its compiler or this
        // extension.
        let is_nvidia =
            number(CL_DEVICE_VENDOR_ID)? == NVIDIA_VENDOR_ID && has("cl_nv_compiler_options");
        let inline_ptx = is_nvidia
            && number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).is_ok_and(|major| major >= 7);
        let floats = number(CL_DEVICE_SINGLE_FP_CONFIG)?;
        let exact = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
            | CL_FP_DENORM
            | CL_FP_INF_NAN
            | CL_FP_ROUND_TO_NEAREST;
        let vendor = text(CL_DEVICE_VENDOR)?;
        let version = text(CL_DEVICE_VERSION)?;
        let info = DeviceInfo {
            backend: Backend::OpenCl,
            // SAFETY: the platform is the device's own.
            platform: unsafe { platform(library, number(CL_DEVICE_PLATFORM)? as cl_platform_id) }?,
            selector: format!("{}:{ordinal}", Backend::OpenCl),
            name: text(CL_DEVICE_NAME)?,
            board_name: vendors.board_name(),
            maker: Maker::recognise(Some(number(CL_DEVICE_VENDOR_ID)? as u32), &vendor),
            vendor,
            kind,
            version_number: Version::find(&version),
            version,
            driver_version: text(CL_DRIVER_VERSION)?,
            extensions: extensions.clone(),
            compute_capability: vendors.compute_capability(),
            pci: vendors.pci(),
            core_clock_mhz: Some(number(CL_DEVICE_MAX_CLOCK_FREQUENCY)? as u32)
                .filter(|&clock| clock > 0),
            memory_clock_mhz: None,
            memory_bus_bits: None,
            compute_units: number(CL_DEVICE_MAX_COMPUTE_UNITS)? as u32,
            total_memory: number(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_allocation: number(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            exact_floats: floats & exact == exact,
        };

        // A device is asked only what its version of OpenCL knows.
        let since = |major, minor| info.version_number >= Version::new(major, minor);
        let compiler_version = if since(1, 1) {
            text(CL_DEVICE_OPENCL_C_VERSION)?
        } else {
            String::new()
        };
        let fence_capabilities = if since(3, 0) {
            Some(number(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES)?)
        } else {
            None
        };
        let fence_language =
            language_with_device_fence(Version::find(&compiler_version), fence_capabilities);
        let device_fence = match kind {
            _ if is_nvidia => DeviceFence::Membar,
            // Oclgrind makes one access at a time, and its atomics take a lock.
            DeviceKind::Simulator => DeviceFence::Implicit,
            _ => DeviceFence::Standard,
        };
        let compiler = OpenClCompiler {
            inline_ptx,
            device_fence,
            crashes_on_loops: has("cl_intel_vec_len_hint"),
            has_libclc: info.platform.name == RUSTICL,
        };

        let max_group_size = number(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.clamp(1, MAX_GROUP_SIZE) as u32;
        let mut max_grid = Target::PORTABLE.max_grid;
        if number(CL_DEVICE_ADDRESS_BITS)?.min(usize::BITS.into()) < 64 {
            max_grid[0] = max_grid[0].min(u32::MAX / max_group_size);
        }
        // NVIDIA's compiler takes a few bytes of shared memory for itself.
        let shared_bytes =
            number(CL_DEVICE_LOCAL_MEM_SIZE)?.saturating_sub(if is_nvidia { 16 } else { 0 });
        let max_group_extent = extents(&ask(CL_DEVICE_MAX_WORK_ITEM_SIZES)?, max_group_size);
        // With subgroups from an extension, any group must fit in one row.
        let extension_width = vendors
            .subgroup_width(&info.platform.name, kind)
            .filter(|_| max_group_extent[0] == max_group_size);
        let mut target = if inline_ptx {
            Target::NVIDIA
        } else {
            Target::PORTABLE
        };
        if !inline_ptx {
            target.subgroup_width = extension_width.unwrap_or(1);
        }
        target.architecture = match info.compute_capability {
            Some(Version { major, minor }) if is_nvidia => Architecture::Nvidia { major, minor },
            _ if kind == DeviceKind::Cpu => Architecture::Processor,
            _ => Architecture::Other,
        };
        target.max_group_size = max_group_size;
        target.max_group_extent = max_group_extent;
        target.max_grid = max_grid;
        target.max_shared_bytes = shared_bytes.min(u32::MAX.into()) as u32;
        // A processor runs a group on one thread, and nothing checks that it fits the stack.
        target.max_group_private_bytes = if kind == DeviceKind::Cpu {
            default_stack_bytes() / 4
        } else {
            u64::MAX
        };
        // Compilers for processors make their own vectors, across lanes.
        target.vector_bytes = if kind == DeviceKind::Cpu { 1 } else { 16 };
        if compiler.has_libclc {
            target.lacking_functions.single = WRONG_IN_LIBCLC;
            target.lacking_functions.approximated = WRONG_IN_LIBCLC;
        }
        target.f64 = has("cl_khr_fp64");
        target.atomics_64 =
            has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics");
        target.device_fences = device_fence != DeviceFence::Standard || fence_language.is_some();

        let obstacle = if ["OpenCL 1.0", "OpenCL 1.1"]
            .iter()
            .any(|old| info.version.starts_with(old))
        {
            Some(format!("it has {}, and 1.2 is needed", info.version))
        } else if number(CL_DEVICE_AVAILABLE)? == 0 {
            Some("its driver reports it as not available".into())
        } else if number(CL_DEVICE_COMPILER_AVAILABLE)? == 0 {
            Some("its driver has no compiler".into())
        } else if number(CL_DEVICE_ENDIAN_LITTLE)? == 0 || cfg!(target_endian = "big") {
            Some("it or the host is big-endian".into())
        } else if text(CL_DEVICE_PROFILE)? == "EMBEDDED_PROFILE" && !has("cles_khr_int64") {
            Some("it has no 64-bit integers".into())
        } else {
            None
        };
        let rounds_correctly = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
        let identity = super::build::identity(&info);
        let tells_free_memory = vendors.free_memory().is_some();
        Ok(Self {
            info,
            target,
            obstacle,
            is_nvidia,
            compiler,
            fence_language,
            rounds_correctly,
            identity,
            compiler_version,
            tells_free_memory,
        })
    }
}

/// # Safety
/// `platform` came from `library`.
unsafe fn platform(library: &Library, platform: cl_platform_id) -> Result<Platform> {
    let text = |name| {
        // SAFETY: the caller vouches for the platform.
        unsafe { query!(library.clGetPlatformInfo(platform, name)) }.map(|answer| answer.text())
    };
    Ok(Platform {
        backend: Backend::OpenCl,
        name: text(CL_PLATFORM_NAME)?,
        vendor: text(CL_PLATFORM_VENDOR)?,
        version: text(CL_PLATFORM_VERSION)?,
        extensions: words(&text(CL_PLATFORM_EXTENSIONS)?),
    })
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

fn extents(sizes: &Answer, max_group_size: u32) -> [u32; 3] {
    let mut sizes = sizes.sizes();
    [(); 3].map(|()| sizes.next().unwrap_or(1).clamp(1, max_group_size as usize) as u32)
}

/// The stack of a thread that a driver starts without asking for a size.
fn default_stack_bytes() -> u64 {
    #[cfg(unix)]
    {
        let mut attributes = std::mem::MaybeUninit::uninit();
        let mut bytes = 0;
        // SAFETY: the attributes are used only between their initialisation and their destruction.
        unsafe {
            if libc::pthread_attr_init(attributes.as_mut_ptr()) == 0 {
                libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
        }
        if bytes > 0 {
            return bytes as u64;
        }
    }
    1 << 20
}
