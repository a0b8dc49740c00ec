//! Builds `shim.c` for a device's driver, and controls it.

use std::ffi::{CStr, c_char, c_long};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use cuda_sys::driver::Driver;
use gpu_hl::Backend;
use libloading::Library;
use opencl_sys::OpenCl;

use crate::harness::{c_compiler, skip};

/// The functions that make a handle, with the argument that takes their status, or else 0.
const MAKERS: &[(&str, usize)] = &[
    ("clCreateContext", 6),
    ("clCreateCommandQueue", 4),
    ("clCreateBuffer", 5),
    ("clCreateSubBuffer", 5),
    ("clCreateImage", 6),
    ("clCreateSampler", 5),
    ("clCreateProgramWithSource", 5),
    ("clCreateProgramWithBinary", 7),
    ("clCreateKernel", 3),
    ("clCreateUserEvent", 2),
    ("clEnqueueMapBuffer", 10),
    ("cuDevicePrimaryCtxRetain", 0),
    ("cuStreamCreateWithPriority", 0),
    ("cuEventCreate", 0),
    ("cuMemAlloc_v2", 0),
    ("cuMemAllocManaged", 0),
    ("cuMemHostAlloc", 0),
    ("cuMemHostRegister_v2", 0),
    ("cuModuleLoadData", 0),
    ("cuLinkCreate_v2", 0),
    ("cuStreamEndCapture", 0),
    ("cuGraphInstantiateWithFlags", 0),
    ("cuArray3DCreate_v2", 0),
    ("cuTexObjectCreate", 0),
    ("cuSurfObjectCreate", 0),
    ("calCtxCreate", 0),
    ("calCtxGetMem", 0),
    ("calImageRead", 0),
    ("calModuleLoad", 0),
    ("calResAllocLocal1D", 0),
    ("calResAllocLocal2D", 0),
    ("calResAllocRemote1D", 0),
    ("calResMap", 0),
    ("calclCompile", 0),
    ("calclLink", 0),
];

/// The commands that are asked for an event, with that argument.
const EVENT_MAKERS: &[(&str, usize)] = &[
    ("clEnqueueMarkerWithWaitList", 4),
    ("clEnqueueReadBuffer", 9),
];

/// Parts of the names of the functions that give a handle up.
const RELEASES: &[&str] = &[
    "Release",
    "Destroy",
    "Free",
    "Unload",
    "Unregister",
    "Unmap",
];

/// The variable that makes gpu-hl load the shim, and the shim's path.
pub(super) fn build(backend: Backend, folder: &Path) -> Result<(&'static str, PathBuf)> {
    // The failures are `CUDA_ERROR_UNKNOWN`, `CL_OUT_OF_HOST_MEMORY` and `CAL_RESULT_ERROR`.
    let cal = [cal_sys::Runtime::FUNCTIONS, cal_sys::Compiler::FUNCTIONS].concat();
    let (variable, real, functions, failure) = match backend {
        _ if !cfg!(target_os = "linux") => return Err(skip("the shim is for Linux")),
        Backend::Cuda => (
            "GPU_HL_CUDA_LIBRARY",
            Driver::load()?.origin().to_owned(),
            Driver::FUNCTIONS,
            999,
        ),
        Backend::OpenCl => (
            "GPU_HL_OPENCL_LIBRARY",
            OpenCl::load()?.origin().to_owned(),
            OpenCl::FUNCTIONS,
            -6,
        ),
        Backend::Cal => (
            "GPU_HL_CAL_DIR",
            cal_sys::Runtime::load()?.origin().to_owned(),
            &cal[..],
            1,
        ),
        _ => return Err(skip("it has no driver")),
    };
    let mut text = format!(
        "#define REAL_DRIVER {real:?}\n#define FAILURE {failure}\n{}",
        include_str!("shim.c")
    );
    if backend == Backend::Cal {
        text.insert_str(
            0,
            &format!(
                "#define REAL_COMPILER {:?}\n",
                cal_sys::Compiler::load()?.origin()
            ),
        );
    }
    for name in functions {
        let [status, output] =
            [MAKERS, EVENT_MAKERS].map(|list| list.iter().find(|(known, _)| known == name));
        let releases = RELEASES.iter().any(|part| name.contains(part));
        let change = if status.or(output).is_some() {
            1
        } else {
            -i32::from(releases)
        };
        let [status, output] =
            [status, output].map(|found| found.map_or(0, |(_, position)| *position));
        text += &format!("FUNCTION({name}, {change}, {output}, {status})\n");
    }
    let [source, library] = ["shim.c", "shim.so"].map(|name| folder.join(name));
    std::fs::write(&source, text)?;
    let mut compiler = c_compiler().map_err(skip)?;
    ensure!(
        compiler
            .args(["-shared", "-fPIC", "-w", "-o"])
            .args([&library, &source])
            .arg("-ldl")
            .status()?
            .success()
    );
    Ok((variable, library))
}

/// The shim that this process was told to load.
pub(super) struct Shim(Library);

impl Shim {
    pub(super) fn open() -> Result<Self> {
        // SAFETY: it is our own library.
        Ok(Self(unsafe {
            Library::new(std::env::var_os("SHIM").context("SHIM is not set")?)
        }?))
    }

    /// Makes the `nth` call from now fail, or none for 0. Returns the function that failed since
    /// the last time.
    pub(super) fn arm(&self, nth: c_long) -> Result<Option<String>> {
        // SAFETY: that is its signature, and it returns null or a static string.
        unsafe {
            let name = self
                .0
                .get::<unsafe extern "C" fn(c_long) -> *const c_char>("shim_arm")?(
                nth
            );
            Ok((!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into()))
        }
    }

    pub(super) fn handles(&self) -> Result<c_long> {
        // SAFETY: that is its signature.
        Ok(unsafe {
            self.0
                .get::<unsafe extern "C" fn() -> c_long>("shim_handles")?()
        })
    }
}
