//! Builds a kernel and runs it on the first device of every OpenCL platform, through raw calls.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use opencl_sys::*;

const SOURCE: &CStr = c"
kernel void saxpy(float alpha, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += alpha * x[i];
}";

/// Calls a function that returns a status, and turns its absence or its failure into an error.
macro_rules! call {
    ($cl:ident.$function:ident($($argument:expr),*)) => {{
        let status = $cl.$function($($argument),*)?;
        ensure!(status == CL_SUCCESS, "{} failed with {status}", stringify!($function));
    }};
}

/// The same for a function that returns an object, and writes its status to a last argument.
macro_rules! create {
    ($cl:ident.$function:ident($($argument:expr),*)) => {{
        let mut status = CL_SUCCESS;
        let object = $cl.$function($($argument),*, &mut status)?;
        ensure!(status == CL_SUCCESS, "{} failed with {status}", stringify!($function));
        object
    }};
}

pub(crate) fn main() -> Result<()> {
    let cl = OpenCl::load()?;
    let devices = first_devices(&cl)?;
    ensure!(!devices.is_empty(), "{} found no device", cl.origin());
    // SAFETY: the devices came from this table.
    devices
        .into_iter()
        .try_for_each(|device| unsafe { saxpy(&cl, device) })
}

pub(crate) fn first_devices(cl: &OpenCl) -> Result<Vec<cl_device_id>> {
    let (mut count, mut devices) = (0, Vec::new());
    // SAFETY: each list has room for as many entries as the call is told.
    unsafe {
        if cl.clGetPlatformIDs(0, null_mut(), &mut count)? != CL_SUCCESS || count == 0 {
            return Ok(devices);
        }
        let mut platforms = vec![null_mut(); count as usize];
        call!(cl.clGetPlatformIDs(count, platforms.as_mut_ptr(), null_mut()));
        for platform in platforms {
            let mut device = null_mut();
            let status =
                cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())?;
            devices.extend((status == CL_SUCCESS).then_some(device));
        }
    }
    Ok(devices)
}

/// # Safety
/// `device` must have come from `cl`.
unsafe fn saxpy(cl: &OpenCl, device: cl_device_id) -> Result<()> {
    let (alpha, n) = (2.0f32, 1000);
    let mut x: Vec<f32> = (0..n).map(|i| i as f32).collect();
    let mut y = vec![1.0f32; n];
    let bytes = size_of_val(&x[..]);
    let mut name = [0u8; 1024];
    // SAFETY: each size is that of what its pointer is to, the arguments are of the kernel's types,
    // there is one work item an element, and the read blocks until `y` is written.
    unsafe {
        let text = name.as_mut_ptr().cast();
        call!(cl.clGetDeviceInfo(device, CL_DEVICE_NAME, name.len(), text, null_mut()));
        let context = create!(cl.clCreateContext(null(), 1, &device, None, null_mut()));
        let queue = create!(cl.clCreateCommandQueue(context, device, 0));
        let program =
            create!(cl.clCreateProgramWithSource(context, 1, &mut SOURCE.as_ptr(), null()));
        call!(cl.clBuildProgram(program, 1, &device, c"".as_ptr(), None, null_mut()));
        let kernel = create!(cl.clCreateKernel(program, c"saxpy".as_ptr()));

        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        let device_x = create!(cl.clCreateBuffer(context, flags, bytes, x.as_mut_ptr().cast()));
        let device_y = create!(cl.clCreateBuffer(context, flags, bytes, y.as_mut_ptr().cast()));
        call!(cl.clSetKernelArg(kernel, 0, size_of::<f32>(), (&raw const alpha).cast()));
        call!(cl.clSetKernelArg(kernel, 1, size_of::<cl_mem>(), (&raw const device_x).cast()));
        call!(cl.clSetKernelArg(kernel, 2, size_of::<cl_mem>(), (&raw const device_y).cast()));
        call!(cl.clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &n,
            null(),
            0,
            null(),
            null_mut()
        ));
        let host = y.as_mut_ptr().cast();
        call!(cl.clEnqueueReadBuffer(
            queue,
            device_y,
            CL_TRUE,
            0,
            bytes,
            host,
            0,
            null(),
            null_mut()
        ));

        call!(cl.clReleaseMemObject(device_x));
        call!(cl.clReleaseMemObject(device_y));
        call!(cl.clReleaseKernel(kernel));
        call!(cl.clReleaseProgram(program));
        call!(cl.clReleaseCommandQueue(queue));
        call!(cl.clReleaseContext(context));
    }
    let name = CStr::from_bytes_until_nul(&name)?.to_string_lossy();
    ensure!(
        x.iter().zip(&y).all(|(x, y)| *y == alpha * x + 1.0),
        "the result on {name} is wrong"
    );
    println!("saxpy of {n} elements is right on {name}");
    Ok(())
}
