//! Compiles PTX with the driver's own compiler.

use std::ffi::{c_uint, c_void};
use std::ptr::{null_mut, without_provenance_mut};

use cuda_sys::driver::{CUjit_option as Jit, CUjitInputType};

use crate::cuda::context::Context;
use crate::cuda::library::call;
use crate::helpers::{c_string, from_c_string, log_failure};
use crate::{Error, Result};

const LOG_BYTES: usize = 64 << 10;

/// A cubin for the context's device, and the log. `name` is for the log and for errors.
pub(super) fn compile_ptx(context: &Context, name: &str, ptx: &str) -> Result<(Vec<u8>, String)> {
    let cu = context.current()?;
    let file = c_string(name)?;
    let mut ptx = c_string(ptx)?.into_bytes_with_nul();
    let mut notes = vec![0u8; LOG_BYTES];
    let mut errors = vec![0u8; LOG_BYTES];
    let mut options = [
        Jit::CU_JIT_INFO_LOG_BUFFER,
        Jit::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
        Jit::CU_JIT_ERROR_LOG_BUFFER,
        Jit::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    // A number goes in the place of a pointer.
    let room = without_provenance_mut(LOG_BYTES);
    let mut values: [*mut c_void; 4] = [
        notes.as_mut_ptr().cast(),
        room,
        errors.as_mut_ptr().cast(),
        room,
    ];
    let mut state = null_mut();
    let mut start = null_mut();
    let mut size = 0;
    let kind = CUjitInputType::CU_JIT_INPUT_PTX;
    let text = ptx.as_mut_ptr().cast();
    let length = ptx.len();
    // SAFETY: the options and the logs outlive the state, which is destroyed once. The strings end
    // in NUL. The cubin belongs to the state, and is copied before that.
    let cubin = unsafe {
        call!(cu.cuLinkCreate_v2(
            options.len() as c_uint,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
            &mut state
        ))?;
        let cubin = call!(cu.cuLinkAddData_v2(
            state,
            kind,
            text,
            length,
            file.as_ptr(),
            0,
            null_mut(),
            null_mut()
        ))
        .and_then(|()| call!(cu.cuLinkComplete(state, &mut start, &mut size)))
        .map(|()| std::slice::from_raw_parts(start.cast::<u8>(), size).to_vec());
        log_failure(call!(cu.cuLinkDestroy(state)));
        cubin
    };
    let log = [from_c_string(&errors), from_c_string(&notes)]
        .join("\n")
        .trim()
        .to_owned();
    match cubin {
        Ok(cubin) => Ok((cubin, log)),
        Err(error) => Err(Error::compile(name, format!("{error}\n{log}"))),
    }
}
