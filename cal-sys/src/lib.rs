//! Raw bindings to AMD's Compute Abstraction Layer (CAL), loaded at run time.
//!
//! CAL is the compute API of Radeon HD cards before OpenCL. [`Runtime`] is the table of
//! `libaticalrt`, [`Compiler`] that of `libaticalcl`, and [`Extensions`] that of the functions
//! behind `calExtGetProc`. Their methods have the names, arguments and safety contracts of the C
//! functions. A method returns [`MissingSymbol`] if its function is absent, and otherwise what the
//! function returned.
//!
//! ```
//! use cal_sys::Runtime;
//!
//! match Runtime::load() {
//!     Ok(cal) => {
//!         let [mut major, mut minor, mut build] = [0; 3];
//!         // SAFETY: the three integers are live.
//!         unsafe { cal.calGetVersion(&mut major, &mut minor, &mut build) }?;
//!         println!("CAL {major}.{minor}.{build}");
//!     }
//!     Err(error) => println!("{error}"),
//! }
//! # Ok::<(), cal_sys::MissingSymbol>(())
//! ```
//!
//! The declarations come from the crate's own headers, which were written from the ABI. They match
//! AMD's headers, but have been run against a software driver only.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::ptr;

pub use sys_support::{Attempt, BindingsSource, LoadError, MissingSymbol};
use sys_support::{Search, Symbols, folders};

sys_support::include_bindings!("cal");

sys_support::function_table! {
    /// The functions of the runtime library. A clone shares them.
    pub struct Runtime;
}

sys_support::function_table! {
    /// The functions of the compiler library. A clone shares them.
    pub struct Compiler;
}

sys_support::function_table! {
    /// The runtime's extension functions, from [`Runtime::extensions`].
    pub struct Extensions;
}

impl CALextid {
    /// The extension that has `calCtxWaitForEvents`. AMD's drivers have it, but its headers do not.
    pub const CAL_EXT_WAIT_FOR_EVENTS: Self = Self(0x8009);
    /// The extension that has `calSoftwareDeviceName`. Only a software driver has it.
    pub const CAL_EXT_SOFTWARE_DEVICE: Self = Self(0x534F_4654);
}

const fn search(library: &'static str, names: &'static [&'static str]) -> Search {
    Search {
        library,
        variable: "GPU_HL_CAL_DIR",
        names,
        folders: library_folders,
        companions: &[],
        advice: "install AMD's Catalyst (fglrx) driver",
    }
}

const RUNTIME: Search = search(
    "the CAL runtime",
    if cfg!(windows) {
        &["aticalrt64.dll", "aticalrt.dll"]
    } else {
        &["libaticalrt.so"]
    },
);
const COMPILER: Search = search(
    "the CAL compiler",
    if cfg!(windows) {
        &["aticalcl64.dll", "aticalcl.dll"]
    } else {
        &["libaticalcl.so"]
    },
);

/// Distributions keep Catalyst's libraries in a folder of their own.
fn library_folders() -> Vec<PathBuf> {
    let roots = ["/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu"].map(PathBuf::from);
    folders::existing(roots, &["fglrx", "catalyst"])
}

/// Gives a table the functions that open its library, which it knows by the function `$proof`.
macro_rules! loaders {
    ($table:ident, $search:ident, $proof:literal) => {
        impl $table {
            /// Finds and opens the library. `GPU_HL_CAL_DIR` names its folder.
            ///
            /// # Errors
            /// The library was not found. The error lists what was tried.
            pub fn load() -> Result<Self, LoadError> {
                // SAFETY: what is installed or configured as CAL is trusted, as a linker would.
                unsafe { Self::search(None) }
            }

            /// Opens the library at `path`, which is a file or its folder.
            ///
            /// # Errors
            /// The file does not load, or is another library.
            ///
            /// # Safety
            /// Opening a library runs its code, and any CAL functions it has must be what they
            /// claim.
            pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
                // SAFETY: the caller vouches for the file.
                unsafe { Self::search(Some(path.as_ref())) }
            }

            unsafe fn search(location: Option<&Path>) -> Result<Self, LoadError> {
                let accept = |library: sys_support::Library| {
                    let table = Self(library.into_symbols(Self::FUNCTIONS));
                    let refusal = || format!("not {}: it has no `{}`", $search.library, $proof);
                    table.has($proof).then_some(table).ok_or_else(refusal)
                };
                // SAFETY: the caller vouches for the candidates.
                unsafe { $search.run(location, accept) }
            }
        }
    };
}

loaders!(Runtime, RUNTIME, "calInit");
loaders!(Compiler, COMPILER, "calclCompile");

impl Runtime {
    /// Looks up the functions of the extensions that the driver supports. Call `calInit` first,
    /// or none is found.
    ///
    /// # Safety
    /// No other thread may be in `calInit` or `calShutdown`.
    pub unsafe fn extensions(&self) -> Extensions {
        let cal = self.clone();
        Extensions(Symbols::new(
            Extensions::FUNCTIONS,
            self.origin(),
            move |name| {
                let extension = match name {
                    "calResCreate1D" | "calResCreate2D" => CALextid::CAL_EXT_RES_CREATE,
                    "calCtxWaitForEvents" => CALextid::CAL_EXT_WAIT_FOR_EVENTS,
                    "calSoftwareDeviceName" => CALextid::CAL_EXT_SOFTWARE_DEVICE,
                    _ => CALextid::CAL_EXT_SAMPLER_PARAM,
                };
                // AMD's header spells the sampler's functions in both ways.
                let spellings = [name.to_owned(), name.replace("Params", "Parameter")];
                let found = spellings
                    .into_iter()
                    .flat_map(CString::new)
                    .find_map(|name| {
                        let ok = Ok(CALresult::CAL_RESULT_OK);
                        let mut address = ptr::null_mut();
                        // SAFETY: the address is live, and the name is a C string.
                        let present = unsafe {
                            cal.calExtSupported(extension) == ok
                                && cal.calExtGetProc(&mut address, extension, name.as_ptr()) == ok
                        };
                        present.then_some(address.cast_const())
                    });
                found.unwrap_or(ptr::null())
            },
        ))
    }
}
