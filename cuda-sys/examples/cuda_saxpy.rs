//! Compiles a kernel with NVRTC and runs it on the first GPU, through raw calls alone.

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, bail, ensure};
use cuda_sys::driver::{CUdevice_attribute, Driver};
use cuda_sys::nvrtc::{Nvrtc, nvrtcResult};

const SOURCE: &CStr = cr#"
extern "C" __global__ void saxpy(float alpha, const float *x, float *y, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += alpha * x[i];
}"#;

/// Calls a function of a table, and turns its absence or its failure into an error.
macro_rules! call {
    ($table:ident.$function:ident($($argument:expr),*)) => {{
        let status = $table.$function($($argument),*)?;
        ensure!(status.0 == 0, "{} failed with {status:?}", stringify!($function));
    }};
}

pub(crate) fn main() -> Result<()> {
    let cu = Driver::load()?;
    let (mut version, mut device, mut major, mut minor) = (0, 0, 0, 0);
    let mut context = null_mut();
    // SAFETY: every pointer is to a live local of the type that the function writes.
    unsafe {
        call!(cu.cuInit(0));
        call!(cu.cuDriverGetVersion(&mut version));
        call!(cu.cuDeviceGet(&mut device, 0));
        let attribute = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
        call!(cu.cuDeviceGetAttribute(&mut major, attribute, device));
        let attribute = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
        call!(cu.cuDeviceGetAttribute(&mut minor, attribute, device));
        call!(cu.cuDevicePrimaryCtxRetain(&mut context, device));
        call!(cu.cuCtxSetCurrent(context));
    }
    let architecture = format!("sm_{major}{minor}");
    let cubin = compile(&Nvrtc::load_for_driver(version)?, &architecture)?;

    let (mut alpha, mut n) = (2.0f32, 1000u32);
    let x: Vec<f32> = (0..n).map(|i| i as f32).collect();
    let mut y = vec![1.0f32; x.len()];
    let bytes = size_of_val(&x[..]);
    // SAFETY: the cubin is whole, each copy is of one allocation's size, and the arguments are of
    // the kernel's types. The download waits for the kernel, which is on the same stream.
    unsafe {
        let (mut module, mut kernel, mut device_x, mut device_y) = (null_mut(), null_mut(), 0, 0);
        call!(cu.cuModuleLoadData(&mut module, cubin.as_ptr().cast()));
        call!(cu.cuModuleGetFunction(&mut kernel, module, c"saxpy".as_ptr()));
        call!(cu.cuMemAlloc_v2(&mut device_x, bytes));
        call!(cu.cuMemAlloc_v2(&mut device_y, bytes));
        call!(cu.cuMemcpyHtoD_v2(device_x, x.as_ptr().cast(), bytes));
        call!(cu.cuMemcpyHtoD_v2(device_y, y.as_ptr().cast(), bytes));

        let mut arguments: [*mut c_void; 4] = [
            (&raw mut alpha).cast(),
            (&raw mut device_x).cast(),
            (&raw mut device_y).cast(),
            (&raw mut n).cast(),
        ];
        let (groups, stream, arguments) = (n.div_ceil(256), null_mut(), arguments.as_mut_ptr());
        call!(cu.cuLaunchKernel(
            kernel,
            groups,
            1,
            1,
            256,
            1,
            1,
            0,
            stream,
            arguments,
            null_mut()
        ));
        call!(cu.cuMemcpyDtoH_v2(y.as_mut_ptr().cast(), device_y, bytes));

        call!(cu.cuMemFree_v2(device_x));
        call!(cu.cuMemFree_v2(device_y));
        call!(cu.cuModuleUnload(module));
        call!(cu.cuDevicePrimaryCtxRelease_v2(device));
    }
    ensure!(
        x.iter().zip(&y).all(|(x, y)| *y == alpha * x + 1.0),
        "the result is wrong"
    );
    println!("saxpy of {n} elements is right on {architecture}");
    Ok(())
}

/// Makes a cubin, not PTX, which a driver older than the compiler would refuse.
pub(crate) fn compile(nvrtc: &Nvrtc, architecture: &str) -> Result<Vec<u8>> {
    let option = CString::new(format!("--gpu-architecture={architecture}"))?;
    let (mut program, mut size) = (null_mut(), 0);
    // SAFETY: the strings end in NUL, and each buffer has the size that NVRTC asked for.
    unsafe {
        let name = c"saxpy.cu".as_ptr();
        call!(nvrtc.nvrtcCreateProgram(&mut program, SOURCE.as_ptr(), name, 0, null(), null()));
        let status = nvrtc.nvrtcCompileProgram(program, 1, &option.as_ptr())?;
        if status != nvrtcResult::NVRTC_SUCCESS {
            call!(nvrtc.nvrtcGetProgramLogSize(program, &mut size));
            let mut log = vec![0u8; size];
            call!(nvrtc.nvrtcGetProgramLog(program, log.as_mut_ptr().cast()));
            call!(nvrtc.nvrtcDestroyProgram(&mut program));
            bail!("{status:?}: {}", String::from_utf8_lossy(&log));
        }
        call!(nvrtc.nvrtcGetCUBINSize(program, &mut size));
        let mut cubin = vec![0u8; size];
        call!(nvrtc.nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()));
        call!(nvrtc.nvrtcDestroyProgram(&mut program));
        Ok(cubin)
    }
}
