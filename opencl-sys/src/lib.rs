//! Raw bindings to OpenCL 1.2 to 3.0 and its extensions, loaded at run time.
//!
//! Nothing is linked, so a program builds without headers and starts without OpenCL. [`OpenCl`] is
//! the table of core functions, and [`Extensions`] that of one platform's extensions. Their methods
//! have the names, arguments and safety contracts of the C functions. A method returns
//! [`MissingSymbol`] if its function is absent, and otherwise what the function returned.
//!
//! ```
//! use opencl_sys::{CL_SUCCESS, OpenCl};
//!
//! match OpenCl::load() {
//!     Ok(cl) => {
//!         let mut count = 0;
//!         // SAFETY: no list is asked for, and the count is a live integer.
//!         let status = unsafe { cl.clGetPlatformIDs(0, std::ptr::null_mut(), &mut count) }?;
//!         println!("{} platforms", if status == CL_SUCCESS { count } else { 0 });
//!     }
//!     Err(error) => println!("{error}"),
//! }
//! # Ok::<(), opencl_sys::MissingSymbol>(())
//! ```
//!
//! The library is usually a loader that passes calls on to the vendors' drivers. It exports every
//! function that it knows, so check a platform's version before calling one newer than 1.2.
//!
//! The declarations come from installed headers if the `bindgen` feature is on and the headers
//! match, and otherwise from a snapshot with the same items.

use std::ffi::CString;
use std::path::{Path, PathBuf};

pub use sys_support::{Attempt, BindingsSource, LoadError, MissingSymbol};
use sys_support::{Search, Symbols, folders};

sys_support::include_bindings!("opencl");

sys_support::function_table! {
    /// The core functions of OpenCL. A clone shares them.
    pub struct OpenCl;
}

sys_support::function_table! {
    /// The extension functions of one platform, from [`OpenCl::extensions`].
    pub struct Extensions;
}

const SEARCH: Search = Search {
    library: "OpenCL",
    variable: "GPU_HL_OPENCL_LIBRARY",
    names: if cfg!(windows) {
        &["OpenCL.dll"]
    } else if cfg!(target_os = "macos") {
        &[
            "/System/Library/Frameworks/OpenCL.framework/OpenCL",
            "libOpenCL.dylib",
        ]
    } else {
        &["libOpenCL.so.1", "libOpenCL.so"]
    },
    folders: library_folders,
    companions: &[],
    advice: "install an OpenCL loader (ocl-icd-libopencl1 on Debian) and your device's driver",
};

/// Conda, Python environments and the vendors' toolkits can each bring a loader of their own.
fn library_folders() -> Vec<PathBuf> {
    let mut roots = folders::conda_roots();
    let variables = ["VIRTUAL_ENV", "CUDA_PATH", "CUDA_HOME", "ROCM_PATH"];
    roots.extend(variables.into_iter().filter_map(folders::variable));
    if cfg!(unix) {
        roots.extend(["/usr/local/cuda", "/opt/cuda", "/opt/rocm"].map(PathBuf::from));
    }
    folders::existing(
        roots,
        if cfg!(windows) {
            &["bin"]
        } else {
            &["lib64", "lib"]
        },
    )
}

impl OpenCl {
    /// Finds and opens OpenCL. `GPU_HL_OPENCL_LIBRARY` names the file or its folder.
    ///
    /// # Errors
    /// The library was not found. The error lists what was tried.
    pub fn load() -> Result<Self, LoadError> {
        // SAFETY: what is installed or configured as OpenCL is trusted, as a linker would.
        unsafe { Self::search(None) }
    }

    /// Opens OpenCL at `path`, which is a file or its folder.
    ///
    /// # Errors
    /// The file does not load, or is another library.
    ///
    /// # Safety
    /// Opening a library runs its code, and any OpenCL functions it has must be what they claim.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        // SAFETY: the caller vouches for the file.
        unsafe { Self::search(Some(path.as_ref())) }
    }

    unsafe fn search(location: Option<&Path>) -> Result<Self, LoadError> {
        let accept = |library: sys_support::Library| {
            let cl = Self(library.into_symbols(Self::FUNCTIONS));
            if cl.has("clGetPlatformIDs") {
                Ok(cl)
            } else {
                Err("not OpenCL: it has no `clGetPlatformIDs`".into())
            }
        };
        // SAFETY: the caller vouches for the candidates.
        unsafe { SEARCH.run(location, accept) }
    }

    /// Looks up the extension functions of `platform`.
    ///
    /// A function may be present although a device does not support it: check the device's list
    /// of extensions too.
    ///
    /// # Safety
    /// `platform` must have come from this table's `clGetPlatformIDs`.
    pub unsafe fn extensions(&self, platform: cl_platform_id) -> Extensions {
        // The closure must be `Send`, which a pointer is not; a platform belongs to no thread.
        let cl = self.clone();
        let platform = platform.expose_provenance();
        Extensions(Symbols::new(
            Extensions::FUNCTIONS,
            self.origin(),
            move |name| {
                let platform = std::ptr::with_exposed_provenance_mut(platform);
                let address = CString::new(name).ok().and_then(|name| {
                    // SAFETY: the caller vouches for the platform, and the name is a C string.
                    unsafe { cl.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()) }
                        .ok()
                });
                address.map_or(std::ptr::null(), |address| address.cast_const())
            },
        ))
    }
}
