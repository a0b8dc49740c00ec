//! Calls into the driver, and what its errors mean.

use std::ffi::{CStr, c_int};
use std::ptr::null;

use cuda_sys::MissingSymbol;
use cuda_sys::driver::{CUdevice, CUdevice_attribute, CUresult, Driver};

use crate::error::unavailable;
use crate::{Error, Result};

/// Calls a function of the driver, and turns its absence or its failure into an error.
macro_rules! call {
    ($cu:ident.$function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::library::check($cu, stringify!($function), $cu.$function($($argument),*))
    };
}
pub(super) use call;

#[inline]
pub(super) fn check(
    cu: &Driver,
    call: &'static str,
    outcome: Result<CUresult, MissingSymbol>,
) -> Result<()> {
    match outcome {
        Ok(CUresult::CUDA_SUCCESS) => Ok(()),
        Ok(status) => Err(failure(cu, call, status)),
        Err(missing) => Err(lacks(cu, call, missing)),
    }
}

#[cold]
fn lacks(cu: &Driver, call: &str, missing: MissingSymbol) -> Error {
    unavailable(format_args!("`{call}` in {}", cu.origin()), missing)
}

#[cold]
fn failure(cu: &Driver, call: &'static str, status: CUresult) -> Error {
    let mut message = status.name().unwrap_or("an unknown error").to_owned();
    let mut text = null();
    // SAFETY: the driver stores null or the address of a static C string.
    unsafe {
        if cu.cuGetErrorString(status, &mut text) == Ok(CUresult::CUDA_SUCCESS) && !text.is_null() {
            message = format!("{message}, {}", CStr::from_ptr(text).to_string_lossy());
        }
    }
    message += match status {
        CUresult::CUDA_ERROR_NOT_INITIALIZED => {
            "; CUDA cannot be used in a fork of a process that has used it"
        }
        CUresult::CUDA_ERROR_NO_DEVICE => "; check nvidia-smi and CUDA_VISIBLE_DEVICES",
        CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => {
            "; restart the machine if the driver was just updated"
        }
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
        | CUresult::CUDA_ERROR_LAUNCH_TIMEOUT
        | CUresult::CUDA_ERROR_ASSERT
        | CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS
        | CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUresult::CUDA_ERROR_INVALID_PC
        | CUresult::CUDA_ERROR_LAUNCH_FAILED => {
            "; an earlier kernel failed, and this process cannot use the device again"
        }
        _ => "",
    };
    Error::driver(call, status.0 as i32, message)
}

/// Turns the one failure that means "there is no such thing" into `None`.
pub(super) fn unless<T>(absent: CUresult, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Driver { code, .. }) if code == absent.0 as i32 => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn attribute(
    cu: &Driver,
    device: CUdevice,
    attribute: CUdevice_attribute,
) -> Result<u32> {
    let mut value: c_int = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { call!(cu.cuDeviceGetAttribute(&mut value, attribute, device)) }?;
    Ok(value.max(0) as u32)
}
