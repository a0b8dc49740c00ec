//! NVRTC, which compiles CUDA C++ at run time: `nvrtc.h`. It needs no GPU and no driver.

use std::ffi::c_int;
use std::path::{Path, PathBuf};

use sys_support::{LoadError, Search, folders};

use crate::toolkit;

sys_support::include_bindings!("nvrtc");

sys_support::function_table! {
    /// The functions of NVRTC. A clone shares them.
    pub struct Nvrtc;
}

const SEARCH: Search = Search {
    library: "NVRTC",
    variable: "GPU_HL_NVRTC_LIBRARY",
    names: if cfg!(windows) {
        &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
    } else if cfg!(target_os = "macos") {
        &["libnvrtc.dylib"]
    } else {
        &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"]
    },
    folders: library_folders,
    // NVRTC opens this by bare name when it first compiles, and so does not find it in its own
    // folder unless it is already open.
    companions: &[
        "libnvrtc-builtins.so.",
        "libnvrtc-builtins.dylib",
        "nvrtc-builtins64_",
    ],
    advice: "install the CUDA toolkit or the Python package nvidia-cuda-nvrtc",
};

fn library_folders() -> Vec<PathBuf> {
    let subfolders: &[_] = if cfg!(windows) {
        &["bin/x64", "bin/x86_64", "bin"]
    } else {
        &["lib64", "lib"]
    };
    folders::existing(toolkit::roots(), subfolders)
}

impl Nvrtc {
    /// Finds and opens NVRTC. `GPU_HL_NVRTC_LIBRARY` names the file or its folder.
    ///
    /// # Errors
    /// NVRTC was not found. The error lists what was tried.
    pub fn load() -> Result<Self, LoadError> {
        Self::load_for_driver(c_int::MAX)
    }

    /// Like [`load`](Self::load), but passes over any NVRTC whose output the driver cannot run.
    ///
    /// `driver_version` is what `cuDriverGetVersion` gives. A driver loads the cubins of every
    /// compiler up to the last of its own major version.
    ///
    /// # Errors
    /// No such NVRTC was found. The error lists what was tried, with the versions that are too new.
    pub fn load_for_driver(driver_version: c_int) -> Result<Self, LoadError> {
        Self::load_if(driver_version, |_| Ok(()))
    }

    /// Like [`load_for_driver`](Self::load_for_driver), but also passes over any NVRTC that
    /// `accept` refuses.
    ///
    /// ```
    /// use cuda_sys::nvrtc::Nvrtc;
    ///
    /// let found = Nvrtc::load_if(12_080, |nvrtc| match nvrtc.has("nvrtcGetLTOIR") {
    ///     true => Ok(()),
    ///     false => Err("it cannot optimise at link time".into()),
    /// });
    /// assert!(found.ok().is_none_or(|nvrtc| nvrtc.has("nvrtcGetLTOIR")));
    /// ```
    ///
    /// # Errors
    /// No such NVRTC was found. The error lists what was tried, with the reasons that `accept`
    /// gave.
    pub fn load_if(
        driver_version: c_int,
        accept: impl Fn(&Self) -> Result<(), String>,
    ) -> Result<Self, LoadError> {
        // SAFETY: what is installed or configured as NVRTC is trusted, as a linker would.
        unsafe { Self::search(None, driver_version / 1000, &accept) }
    }

    /// Opens NVRTC at `path`, which is a file or its folder.
    ///
    /// # Errors
    /// The file does not load, is a stub, or is another library.
    ///
    /// # Safety
    /// Opening a library runs its code, and any NVRTC functions it has must be what they claim.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        // SAFETY: the caller vouches for the file.
        unsafe { Self::search(Some(path.as_ref()), c_int::MAX, &|_| Ok(())) }
    }

    unsafe fn search(
        location: Option<&Path>,
        driver_major: c_int,
        suits: &dyn Fn(&Self) -> Result<(), String>,
    ) -> Result<Self, LoadError> {
        let accept = |library: sys_support::Library| {
            let nvrtc = Self(library.into_symbols(Self::FUNCTIONS));
            let mut major = 0;
            let mut minor = 0;
            // SAFETY: the pointers are to live integers.
            match unsafe { nvrtc.nvrtcVersion(&mut major, &mut minor) } {
                Err(missing) => Err(format!("not NVRTC: it has no `{}`", missing.name)),
                Ok(status) if status != nvrtcResult::NVRTC_SUCCESS || major == 0 => {
                    Err("it reports no version, so it is probably a stub for linking".into())
                }
                Ok(_) if major > driver_major => Err(format!(
                    "NVRTC {major}.{minor} is newer than the CUDA {driver_major} driver: \
                     update the driver or install NVRTC {driver_major}"
                )),
                Ok(_) => suits(&nvrtc).map(|()| nvrtc),
            }
        };
        // SAFETY: the caller vouches for the candidates.
        unsafe { SEARCH.run(location, accept) }
    }
}
