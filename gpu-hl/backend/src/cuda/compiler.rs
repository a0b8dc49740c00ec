//! Compiles CUDA C with NVRTC. It makes cubins, since a driver refuses PTX from a compiler newer
//! than itself.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{null, null_mut};

use cuda_sys::nvrtc::{Nvrtc, nvrtcProgram, nvrtcResult};
use cuda_sys::{LoadError, MissingSymbol};

use super::architecture;
use crate::cache::Key;
use crate::codegen::{self, Dialect, PrintedKernel};
use crate::error::unavailable;
use crate::helpers::{c_string, from_c_string, log_failure};
use crate::ir::Lowered;
use crate::{Error, Result};

/// Calls a function of NVRTC, and turns its absence or its failure into an error.
macro_rules! call {
    ($nvrtc:ident.$function:ident($($argument:expr),*)) => {
        check($nvrtc, stringify!($function), $nvrtc.$function($($argument),*))
    };
}

fn check(
    nvrtc: &Nvrtc,
    call: &'static str,
    outcome: Result<nvrtcResult, MissingSymbol>,
) -> Result<()> {
    match outcome {
        Ok(nvrtcResult::NVRTC_SUCCESS) => Ok(()),
        Ok(status) => Err(Error::driver(call, status.0 as i32, format!("{status:?}"))),
        Err(missing) => Err(unavailable(
            format_args!("`{call}` in {}", nvrtc.origin()),
            missing,
        )),
    }
}

/// Tells whether an NVRTC that was found will do, or else why not.
pub(super) type Accept<'a> = &'a dyn Fn(&Nvrtc) -> Result<(), String>;

/// NVRTC, set up for one kind of GPU.
#[derive(Debug)]
pub(crate) struct Compiler {
    nvrtc: Nvrtc,
    pub(super) version: (c_int, c_int),
    pub(super) arch: u32,
    /// Tells this NVRTC from others in the cache.
    pub(super) identity: Key,
}

impl Compiler {
    /// A compiler for a compute capability, such as 90 for 9.0. It needs no driver or GPU.
    pub(crate) fn offline(capability: u32) -> Result<Self> {
        Self::find(|accept| Nvrtc::load_if(c_int::MAX, accept), capability)
    }

    /// The first NVRTC that `search` comes to which can compile for `capability`.
    pub(super) fn find(
        search: impl FnOnce(Accept<'_>) -> Result<Nvrtc, LoadError>,
        capability: u32,
    ) -> Result<Self> {
        let accept = |nvrtc: &Nvrtc| {
            Self::new(nvrtc.clone(), capability)
                .map(drop)
                .map_err(|error| error.to_string())
        };
        let nvrtc = search(&accept).map_err(|error| unavailable("NVRTC", error))?;
        Self::new(nvrtc, capability)
    }

    /// Makes a cubin. It needs a deep stack.
    pub(crate) fn compile_kernel(&self, kernel: &Lowered) -> Result<Vec<u8>> {
        self.compile(&kernel.kernel.name, &codegen::print(kernel, Dialect::Cuda))
    }

    pub(super) fn new(table: Nvrtc, capability: u32) -> Result<Self> {
        let nvrtc = &table;
        let mut major = 0;
        let mut minor = 0;
        let mut count = 0;
        // SAFETY: the pointers are to live integers, and the list is as long as NVRTC said.
        let known = unsafe {
            call!(nvrtc.nvrtcVersion(&mut major, &mut minor))?;
            call!(nvrtc.nvrtcGetNumSupportedArchs(&mut count))?;
            let mut known: Vec<c_int> = vec![0; count.max(0) as usize];
            call!(nvrtc.nvrtcGetSupportedArchs(known.as_mut_ptr()))?;
            known
        };
        let Some(arch) = architecture::best(bytemuck::cast_slice(&known), capability) else {
            let reason = format!(
                "NVRTC {major}.{minor} compiles for {known:?} only; install one that has it"
            );
            return Err(unavailable(
                format!("a compiler for sm_{capability}"),
                reason,
            ));
        };
        let identity =
            Key::new("nvrtc cubin").with(format!("{major}.{minor} {:?}", library_size(nvrtc)));
        Ok(Self {
            nvrtc: table,
            version: (major, minor),
            arch,
            identity,
        })
    }

    pub(super) fn options(&self, fast_math: bool, is_for_hopper: bool) -> Vec<String> {
        let variant = if is_for_hopper { "a" } else { "" };
        let floats = if fast_math {
            "--use_fast_math"
        } else {
            "--fmad=false"
        };
        let mut options = vec![
            format!("--gpu-architecture=sm_{}{variant}", self.arch),
            floats.into(),
            "-w".into(),
        ];
        // Leaving out the declarations that printed kernels never use saves much of a small
        // kernel's time.
        if self.version >= (12, 4) {
            options.push("--minimal".into());
        }
        options
    }

    pub(super) fn key(&self, source: &PrintedKernel) -> Key {
        self.identity
            .with_all(self.options(source.fast_math, source.is_for_hopper))
            .with(&source.text)
    }

    /// Makes a cubin, or takes it from the cache without calling NVRTC. `name` is the kernel's, for
    /// errors.
    pub(super) fn compile(&self, name: &str, source: &PrintedKernel) -> Result<Vec<u8>> {
        let key = self.key(source);
        match key.load(|cubin| Ok(cubin.to_vec())) {
            Some(cubin) => Ok(cubin),
            None => self
                .run(name, source)
                .inspect(|cubin| key.store(|| Ok(cubin))),
        }
    }

    fn run(&self, name: &str, source: &PrintedKernel) -> Result<Vec<u8>> {
        let file = &format!("{}.cu", source.entry);
        let options = &self.options(source.fast_math, source.is_for_hopper);
        self.translate(
            name,
            Unit {
                file,
                text: &source.text,
                options,
                headers: &[],
                names: &[],
            },
        )?
        .cubin()
    }

    /// `name` is for errors.
    pub(super) fn translate(&self, name: &str, unit: Unit<'_>) -> Result<Translation<'_>> {
        let nvrtc = &self.nvrtc;
        let text = c_string(unit.text)?;
        let file = c_string(unit.file)?;
        let options = CList::new(unit.options)?;
        let names = CList::new(unit.names)?;
        let paths = CList::new(unit.headers.iter().map(|(path, _)| path))?;
        let headers = CList::new(unit.headers.iter().map(|(_, text)| text))?;
        let mut raw = null_mut();
        // SAFETY: the strings end in NUL and outlive the compilation, and each list is as long as
        // NVRTC is told.
        unsafe {
            call!(nvrtc.nvrtcCreateProgram(
                &mut raw,
                text.as_ptr(),
                file.as_ptr(),
                paths.len(),
                headers.start(),
                paths.start()
            ))?;
            let program = Translation { nvrtc, raw };
            names
                .pointers
                .iter()
                .try_for_each(|&name| call!(nvrtc.nvrtcAddNameExpression(raw, name)))?;
            if let Err(error) =
                call!(nvrtc.nvrtcCompileProgram(raw, options.len(), options.start()))
            {
                let log = program.log().unwrap_or_else(|error| error.to_string());
                return Err(Error::compile(name, format!("{error}\n{log}")));
            }
            Ok(program)
        }
    }
}

/// What NVRTC is given.
#[derive(Clone, Copy)]
pub(super) struct Unit<'a> {
    pub file: &'a str,
    pub text: &'a str,
    pub options: &'a [String],
    /// Each a path and a text.
    pub headers: &'a [(String, String)],
    /// Expressions to instantiate, whose symbols can then be asked for.
    pub names: &'a [String],
}

/// A list of C strings.
struct CList {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CList {
    fn new<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let strings = texts
            .into_iter()
            .map(|text| c_string(text))
            .collect::<Result<Vec<_>>>()?;
        Ok(Self {
            pointers: strings.iter().map(|text| text.as_ptr()).collect(),
            _strings: strings,
        })
    }

    fn len(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn start(&self) -> *const *const c_char {
        if self.pointers.is_empty() {
            null()
        } else {
            self.pointers.as_ptr()
        }
    }
}

/// What NVRTC made of a unit.
pub(super) struct Translation<'a> {
    nvrtc: &'a Nvrtc,
    raw: nvrtcProgram,
}

/// The bytes of one of a translation's products, given the functions for its size and for itself.
macro_rules! product {
    ($translation:ident, $size:ident, $get:ident) => {{
        let (nvrtc, raw, mut size) = ($translation.nvrtc, $translation.raw, 0);
        // SAFETY: the program is live, and the buffer has the size that NVRTC asked for.
        unsafe {
            call!(nvrtc.$size(raw, &mut size))?;
            let mut bytes = vec![0u8; size];
            if size > 0 {
                call!(nvrtc.$get(raw, bytes.as_mut_ptr().cast()))?;
            }
            bytes
        }
    }};
}

impl Translation<'_> {
    /// Empty if the architecture was a virtual one.
    pub(super) fn cubin(&self) -> Result<Vec<u8>> {
        Ok(product!(self, nvrtcGetCUBINSize, nvrtcGetCUBIN))
    }

    pub(super) fn ptx(&self) -> Result<String> {
        Ok(from_c_string(&product!(self, nvrtcGetPTXSize, nvrtcGetPTX)))
    }

    pub(super) fn log(&self) -> Result<String> {
        Ok(from_c_string(&product!(
            self,
            nvrtcGetProgramLogSize,
            nvrtcGetProgramLog
        )))
    }

    /// The symbol for one of the unit's names.
    pub(super) fn lowered_name(&self, name: &str) -> Result<String> {
        let nvrtc = self.nvrtc;
        let name = c_string(name)?;
        let mut symbol = null();
        // SAFETY: the program is live and the name ends in NUL. The symbol is a C string of the
        // program's.
        unsafe {
            call!(nvrtc.nvrtcGetLoweredName(self.raw, name.as_ptr(), &mut symbol))?;
            Ok(if symbol.is_null() {
                String::new()
            } else {
                CStr::from_ptr(symbol).to_string_lossy().into()
            })
        }
    }
}

impl Drop for Translation<'_> {
    fn drop(&mut self) {
        let nvrtc = self.nvrtc;
        // SAFETY: the program is this object's.
        log_failure(unsafe { call!(nvrtc.nvrtcDestroyProgram(&mut self.raw)) });
    }
}

impl std::fmt::Display for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "NVRTC {}.{}", self.version.0, self.version.1)
    }
}

/// The size of NVRTC's file, which tells apart the updates of one version. They all report the same
/// two numbers.
fn library_size(nvrtc: &Nvrtc) -> Option<u64> {
    #[cfg(unix)]
    // SAFETY: zeros are a valid `Dl_info`, and a name that `dladdr` gives lasts, since the library
    // is never unloaded.
    let file = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(nvrtc.address("nvrtcVersion"), &mut found) == 0 || found.dli_fname.is_null()
        {
            return None;
        }
        CStr::from_ptr(found.dli_fname).to_str().ok()?
    };
    #[cfg(not(unix))]
    let file = nvrtc.origin();
    std::fs::metadata(file).ok().map(|file| file.len())
}
