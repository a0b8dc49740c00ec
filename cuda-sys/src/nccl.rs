//! NCCL, which moves data between the GPUs of many processes and machines: `nccl.h`.
//!
//! A `cudaStream_t` is a [`CUstream`](crate::driver::CUstream), cast.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::ptr::null;

use sys_support::{LoadError, Search, folders};

use crate::toolkit;

sys_support::include_bindings!("nccl");

sys_support::function_table! {
    /// The functions of NCCL. A clone shares them.
    pub struct Nccl;
}

const SEARCH: Search = Search {
    library: "NCCL",
    variable: "GPU_HL_NCCL_LIBRARY",
    names: &["libnccl.so.2", "libnccl.so"],
    folders: library_folders,
    companions: &[],
    advice: "install NCCL, which is for Linux only, as with the Python package nvidia-nccl-cu13",
};

fn library_folders() -> Vec<PathBuf> {
    folders::existing(toolkit::nccl_roots(), &["lib64", "lib"])
}

impl Nccl {
    /// Finds and opens NCCL. `GPU_HL_NCCL_LIBRARY` names the file or its folder.
    ///
    /// # Errors
    /// NCCL was not found. The error lists what was tried.
    pub fn load() -> Result<Self, LoadError> {
        Self::load_at_least(0)
    }

    /// Like [`load`](Self::load), but passes over any NCCL before `version`, which is as
    /// `ncclGetVersion` gives it.
    ///
    /// # Errors
    /// No such NCCL was found. The error lists what was tried, with the versions that are too old.
    pub fn load_at_least(version: c_int) -> Result<Self, LoadError> {
        // SAFETY: what is installed or configured as NCCL is trusted, as a linker would.
        unsafe { Self::search(None, version) }
    }

    /// Opens NCCL at `path`, which is a file or its folder.
    ///
    /// # Errors
    /// The file does not load, is a stub, or is another library.
    ///
    /// # Safety
    /// Opening a library runs its code, and any NCCL functions it has must be what they claim.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        // SAFETY: the caller vouches for the file.
        unsafe { Self::search(Some(path.as_ref()), 0) }
    }

    unsafe fn search(location: Option<&Path>, oldest: c_int) -> Result<Self, LoadError> {
        let accept = |library: sys_support::Library| {
            let nccl = Self(library.into_symbols(Self::FUNCTIONS));
            let mut version = 0;
            // SAFETY: the pointer is to a live integer.
            match unsafe { nccl.ncclGetVersion(&mut version) } {
                Err(missing) => Err(format!("not NCCL: it has no `{}`", missing.name)),
                Ok(_) if version == 0 => {
                    Err("it reports no version, so it is probably a stub for linking".into())
                }
                Ok(_) if version < oldest => Err(format!(
                    "NCCL {} is older than {}",
                    show(version),
                    show(oldest)
                )),
                Ok(_) => Ok(nccl),
            }
        };
        // SAFETY: the caller vouches for the candidates.
        unsafe { SEARCH.run(location, accept) }
    }
}

fn show(version: c_int) -> String {
    // Up to 2.8, the minor number had one digit.
    let major = if version < 10_000 { 1000 } else { 10_000 };
    format!(
        "{}.{}.{}",
        version / major,
        version % major / 100,
        version % 100
    )
}

// The header defines these with what bindgen does not evaluate.

/// Leaves a number in a configuration to NCCL.
pub const NCCL_CONFIG_UNDEF_INT: c_int = c_int::MIN;

/// A configuration that leaves everything to NCCL. One of zeros, which `Default` gives, is refused.
pub const NCCL_CONFIG_INITIALIZER: ncclConfig_t = ncclConfig_t {
    size: size_of::<ncclConfig_t>(),
    magic: 0xcafe_beef,
    version: NCCL_VERSION_CODE,
    blocking: NCCL_CONFIG_UNDEF_INT,
    cgaClusterSize: NCCL_CONFIG_UNDEF_INT,
    minCTAs: NCCL_CONFIG_UNDEF_INT,
    maxCTAs: NCCL_CONFIG_UNDEF_INT,
    netName: null(),
    splitShare: NCCL_CONFIG_UNDEF_INT,
    trafficClass: NCCL_CONFIG_UNDEF_INT,
    commName: null(),
    collnetEnable: NCCL_CONFIG_UNDEF_INT,
    CTAPolicy: NCCL_CONFIG_UNDEF_INT,
    shrinkShare: NCCL_CONFIG_UNDEF_INT,
    nvlsCTAs: NCCL_CONFIG_UNDEF_INT,
    nChannelsPerNetPeer: NCCL_CONFIG_UNDEF_INT,
    nvlinkCentricSched: NCCL_CONFIG_UNDEF_INT,
};
