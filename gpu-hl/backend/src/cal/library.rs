//! The two libraries, and their errors.

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, OnceLock};

use cal_sys::*;

use crate::error::unavailable;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Library {
    pub runtime: Runtime,
    pub extensions: Extensions,
    /// AMD's compiler serves one thread at a time.
    pub compiler: Mutex<Compiler>,
}

/// Calls a function of a table, and gives its failure as an error with the library's own words.
macro_rules! call {
    ($library:ident.$table:ident.$function:ident($($argument:expr),*)) => {
        $crate::cal::library::check(stringify!($function), $library.$table.$function($($argument),*), &|| {
            $library.runtime.calGetErrorString()
        })
    };
    ($compiler:ident.$function:ident($($argument:expr),*)) => {
        $crate::cal::library::check(stringify!($function), $compiler.$function($($argument),*), &|| {
            $compiler.calclGetErrorString()
        })
    };
}
pub(super) use call;

/// # Safety
/// `explain` gives null or a C string.
pub(super) unsafe fn check(
    call: &'static str,
    result: Result<CALresult, MissingSymbol>,
    explain: &dyn Fn() -> Result<*const c_char, MissingSymbol>,
) -> Result<()> {
    match result.map_err(|missing| unavailable(call, missing))? {
        CALresult::CAL_RESULT_OK | CALresult::CAL_RESULT_WARNING => Ok(()),
        code => {
            // SAFETY: the caller vouches for the string.
            let words = explain()
                .ok()
                .and_then(|words| unsafe { text(words) })
                .filter(|words| !words.is_empty());
            Err(Error::driver(
                call,
                code.0 as i32,
                words.unwrap_or_else(|| format!("{code:?}")),
            ))
        }
    }
}

/// # Safety
/// It is null or a C string.
pub(super) unsafe fn text(start: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for it.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy().into())
}

impl Library {
    /// It is started once, and never shut down: other libraries in the process may use it too.
    pub(super) fn get() -> Result<&'static Self> {
        static LIBRARY: OnceLock<Result<Library>> = OnceLock::new();
        LIBRARY
            .get_or_init(Self::start)
            .as_ref()
            .map_err(Clone::clone)
    }

    fn start() -> Result<Self> {
        let runtime = Runtime::load().map_err(|error| unavailable("CAL", error))?;
        let compiler = Compiler::load().map_err(|error| unavailable("CAL", error))?;
        // SAFETY: `calInit` takes nothing, and this library calls it on no other thread.
        let extensions = unsafe {
            match runtime.calInit() {
                Ok(CALresult::CAL_RESULT_ALREADY) => {}
                result => {
                    check("calInit", result, &|| runtime.calGetErrorString()).map_err(|error| {
                        unavailable(
                            "CAL",
                            format!("{} was loaded, but {error}", runtime.origin()),
                        )
                    })?
                }
            }
            runtime.extensions()
        };
        Ok(Self {
            runtime,
            extensions,
            compiler: Mutex::new(compiler),
        })
    }
}
