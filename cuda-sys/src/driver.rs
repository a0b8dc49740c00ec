//! The CUDA driver API: `cuda.h` and `cudaProfiler.h`.
//!
//! Functions go by the names that the driver exports, not by the header's macros, because what a
//! macro means changes with the toolkit: call `cuMemAlloc_v2`, not `cuMemAlloc`. Where there are
//! several versions, all are here, so a program can use `cuEventElapsedTime` on a driver that has
//! no `cuEventElapsedTime_v2`.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::ptr::without_provenance_mut;

use sys_support::{LoadError, Search, folders};

use crate::toolkit;

sys_support::include_bindings!("driver");

sys_support::function_table! {
    /// The functions of the CUDA driver. A clone shares them.
    pub struct Driver;
}

const SEARCH: Search = Search {
    library: "the CUDA driver",
    variable: "GPU_HL_CUDA_LIBRARY",
    names: if cfg!(windows) {
        &["nvcuda.dll"]
    } else if cfg!(target_os = "macos") {
        &["libcuda.dylib"]
    } else {
        &["libcuda.so.1", "libcuda.so"]
    },
    folders: library_folders,
    companions: &[],
    advice: "install NVIDIA's driver",
};

/// Where WSL, container runtimes and NixOS put the driver, then the toolkits' own copies.
fn library_folders() -> Vec<PathBuf> {
    let hosts = ["/usr/lib/wsl", "/usr/local/nvidia", "/run/opengl-driver"].map(PathBuf::from);
    folders::existing(
        hosts.into_iter().chain(toolkit::roots()),
        &["lib64", "lib", "compat"],
    )
}

impl Driver {
    /// Finds and opens the driver, without calling `cuInit`.
    ///
    /// `GPU_HL_CUDA_LIBRARY` names the file or its folder. A toolkit's stub is passed over.
    ///
    /// # Errors
    /// No driver was found. The error lists what was tried.
    pub fn load() -> Result<Self, LoadError> {
        // SAFETY: what is installed or configured as the driver is trusted, as a linker would.
        unsafe { Self::search(None) }
    }

    /// Opens the driver at `path`, which is a file or its folder.
    ///
    /// # Errors
    /// The file does not load, is a stub, or is another library.
    ///
    /// # Safety
    /// Opening a library runs its code, and any CUDA functions it has must be what they claim.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        // SAFETY: the caller vouches for the file.
        unsafe { Self::search(Some(path.as_ref())) }
    }

    unsafe fn search(location: Option<&Path>) -> Result<Self, LoadError> {
        let accept = |library: sys_support::Library| {
            if size_of::<CUdeviceptr>() != size_of::<usize>() {
                return Err("CUDA needs a 64-bit program".into());
            }
            let driver = Self(library.into_symbols(Self::FUNCTIONS));
            // SAFETY: the pointer is to a live integer, and this function works before `cuInit`.
            match unsafe { driver.cuDriverGetVersion(&mut 0) } {
                Ok(CUresult::CUDA_ERROR_STUB_LIBRARY) => {
                    Err("this is a toolkit's stub for linking, not a driver".into())
                }
                Ok(_) => Ok(driver),
                Err(missing) => Err(format!("not a CUDA driver: it has no `{}`", missing.name)),
            }
        };
        // SAFETY: the caller vouches for the candidates.
        unsafe { SEARCH.run(location, accept) }
    }
}

// The header defines these with casts, which bindgen does not evaluate.

/// The default stream that waits for, and holds up, every blocking stream of its context.
pub const CU_STREAM_LEGACY: CUstream = without_provenance_mut(1);
/// The calling thread's own default stream.
pub const CU_STREAM_PER_THREAD: CUstream = without_provenance_mut(2);
/// Ends the `extra` list of a launch.
pub const CU_LAUNCH_PARAM_END: *mut c_void = without_provenance_mut(0);
/// In the `extra` list of a launch, goes before the address of the packed arguments.
pub const CU_LAUNCH_PARAM_BUFFER_POINTER: *mut c_void = without_provenance_mut(1);
/// In the `extra` list of a launch, goes before the address of the packed arguments' size.
pub const CU_LAUNCH_PARAM_BUFFER_SIZE: *mut c_void = without_provenance_mut(2);
/// Stands for the host where a device is expected.
pub const CU_DEVICE_CPU: CUdevice = -1;
/// Stands for no device.
pub const CU_DEVICE_INVALID: CUdevice = -2;
