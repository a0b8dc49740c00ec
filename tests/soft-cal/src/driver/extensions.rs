//! What `calExtGetProc` gives.

use std::ffi::{c_char, c_void};
use std::ptr;

use cal_sys::*;

use super::{
    Out, Result, cleared, context, ensure, failure, launch, module, present, resource, runtime,
    text,
};
use crate::machine::Sampler;

fn functions(extension: CALextid) -> Result<Vec<(&'static str, CALextproc)>> {
    Ok(match extension {
        CALextid::CAL_EXT_RES_CREATE => {
            vec![
                ("calResCreate1D", resource::calResCreate1D as _),
                ("calResCreate2D", resource::calResCreate2D as _),
            ]
        }
        CALextid::CAL_EXT_COMPUTE_SHADER => vec![
            ("calCtxRunProgramGrid", launch::calCtxRunProgramGrid as _),
            (
                "calCtxRunProgramGridArray",
                launch::calCtxRunProgramGridArray as _,
            ),
            ("calModuleGetFuncInfo", module::calModuleGetFuncInfo as _),
        ],
        CALextid::CAL_EXT_SAMPLER_PARAM => vec![
            ("calCtxSetSamplerParams", set_sampler as _),
            ("calCtxSetSamplerParameter", set_sampler as _),
            ("calCtxGetSamplerParams", get_sampler as _),
            ("calCtxGetSamplerParameter", get_sampler as _),
        ],
        CALextid::CAL_EXT_WAIT_FOR_EVENTS => {
            vec![("calCtxWaitForEvents", context::calCtxWaitForEvents as _)]
        }
        CALextid::CAL_EXT_SOFTWARE_DEVICE => vec![("calSoftwareDeviceName", device_name as _)],
        _ => {
            return Err(failure!(
                CAL_RESULT_NOT_SUPPORTED,
                "soft-cal has no extension {extension:?}"
            ));
        }
    })
}

#[unsafe(no_mangle)]
extern "system" fn calExtSupported(extension: CALextid) -> CALresult {
    runtime(|_| functions(extension).map(drop))
}

#[unsafe(no_mangle)]
extern "system" fn calExtGetVersion(
    major: Out<u32>,
    minor: Out<u32>,
    extension: CALextid,
) -> CALresult {
    runtime(|_| {
        let major = cleared(major)?;
        let _ = cleared(minor)?;
        functions(extension).map(|_| *major = 1)
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn calExtGetProc(
    out: Out<CALextproc>,
    extension: CALextid,
    name: *const c_char,
) -> CALresult {
    runtime(|_| {
        // SAFETY: the caller vouches for the string.
        let (out, name) = (present(out)?.write(ptr::null_mut()), unsafe { text(name) }?);
        let function = functions(extension)?
            .into_iter()
            .find(|(known, _)| *known == name);
        *out = function
            .ok_or_else(|| failure!(CAL_RESULT_NOT_SUPPORTED, "{extension:?} has no `{name}`"))?
            .1;
        Ok(())
    })
}

extern "system" fn device_name() -> *const c_char {
    c"soft-cal (software device)".as_ptr()
}

/// A parameter that is an enum, and the greatest value that it can have.
fn choice(sampler: &mut Sampler, parameter: CALsamplerParameter) -> Result<(&mut u32, u32)> {
    let [s, t, r] = &mut sampler.wrap;
    Ok(match parameter {
        CALsamplerParameter::CAL_SAMPLER_PARAM_MIN_FILTER => (&mut sampler.min.0, 1),
        CALsamplerParameter::CAL_SAMPLER_PARAM_MAG_FILTER => (&mut sampler.mag.0, 1),
        CALsamplerParameter::CAL_SAMPLER_PARAM_WRAP_S => (&mut s.0, 7),
        CALsamplerParameter::CAL_SAMPLER_PARAM_WRAP_T => (&mut t.0, 7),
        CALsamplerParameter::CAL_SAMPLER_PARAM_WRAP_R => (&mut r.0, 7),
        _ => {
            return Err(failure!(
                CAL_RESULT_INVALID_PARAMETER,
                "a sampler has no {parameter:?}"
            ));
        }
    })
}

/// The values are floats, enums too: that is how the layer below CAL reads them, in the source that
/// AMD published.
unsafe extern "system" fn set_sampler(
    context: CALcontext,
    name: CALname,
    parameter: CALsamplerParameter,
    values: *const c_void,
) -> CALresult {
    runtime(|driver| {
        let sampler = &mut driver.contexts.get(context)?.binding(name, true)?.sampler;
        match parameter {
            CALsamplerParameter::CAL_SAMPLER_PARAM_DEFAULT => *sampler = Sampler::default(),
            CALsamplerParameter::CAL_SAMPLER_PARAM_BORDER_COLOR => {
                // SAFETY: the caller vouches for four floats.
                sampler.border = *present(unsafe { values.cast::<[f32; 4]>().as_ref() })?;
            }
            _ => {
                let (choice, greatest) = choice(sampler, parameter)?;
                // SAFETY: the caller vouches for one float.
                let value = *present(unsafe { values.cast::<f32>().as_ref() })?;
                let is_valid = (0..=greatest).any(|known| known as f32 == value);
                ensure!(
                    is_valid,
                    CAL_RESULT_INVALID_PARAMETER,
                    "{parameter:?} is a float from 0 to {greatest}, not {value:e}"
                );
                *choice = value as u32;
            }
        }
        Ok(())
    })
}

unsafe extern "system" fn get_sampler(
    context: CALcontext,
    name: CALname,
    parameter: CALsamplerParameter,
    values: *mut c_void,
) -> CALresult {
    runtime(|driver| {
        let sampler = &mut driver.contexts.get(context)?.binding(name, true)?.sampler;
        let floats = match parameter {
            CALsamplerParameter::CAL_SAMPLER_PARAM_BORDER_COLOR => sampler.border.to_vec(),
            _ => vec![*choice(sampler, parameter)?.0 as f32],
        };
        // SAFETY: the caller vouches for room for this parameter's floats.
        unsafe {
            present(ptr::NonNull::new(values))?
                .cast::<f32>()
                .as_ptr()
                .copy_from(floats.as_ptr(), floats.len())
        };
        Ok(())
    })
}
