//! Runs a compute shader through raw CAL calls. Without a Radeon HD card, point `GPU_HL_CAL_DIR` at
//! soft-cal.

use std::ffi::CStr;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use cal_sys::*;

/// The buffer holds pairs of x and y, and y becomes 2 x + y.
const SOURCE: &CStr = c"il_cs_2_0
dcl_num_thread_per_group 64
dcl_raw_uav_id(0)
dcl_literal l0, 3, 2.0, 0, 0
ishl r0.x___, vAbsTidFlat.x, l0.x
uav_raw_load_id(0) r1.xy__, r0.x
mad_ieee r1._y__, l0.y, r1.x, r1.y
uav_raw_store_id(0) mem.xy__, r0.x, r1
end
";
const PAIRS: u32 = 1024;

fn main() -> Result<()> {
    let (cal, compiler) = (Runtime::load()?, Compiler::load()?);
    let [
        mut device,
        mut context,
        mut resource,
        mut memory,
        mut module,
        mut name,
        mut pitch,
        mut event,
    ] = [0; 8];
    let (mut info, mut object, mut image, mut address) =
        (CALdeviceinfo::default(), null_mut(), null_mut(), null_mut());
    let mut grid = CALprogramGrid {
        gridBlock: CALdomain3D {
            width: 64,
            height: 1,
            depth: 1,
        },
        gridSize: CALdomain3D {
            width: PAIRS / 64,
            height: 1,
            depth: 1,
        },
        ..Default::default()
    };
    // SAFETY: every pointer is to a live value or a C string, and each handle is used after the
    // call that made it succeeded. The mapped memory holds `PAIRS` pairs, and is touched only while
    // it is mapped and the device is idle.
    unsafe {
        let check = |code| {
            let [runtime, compiler] = [cal.calGetErrorString()?, compiler.calclGetErrorString()?]
                .map(|text| CStr::from_ptr(text));
            ensure!(
                code == CALresult::CAL_RESULT_OK,
                "{code:?}: {runtime:?}, {compiler:?}"
            );
            Ok(())
        };
        check(cal.calInit()?)?;
        check(cal.calDeviceGetInfo(&mut info, 0)?)?;
        check(cal.calDeviceOpen(&mut device, 0)?)?;
        check(cal.calCtxCreate(&mut context, device)?)?;

        check(compiler.calclCompile(
            &mut object,
            CALlanguage::CAL_LANGUAGE_IL,
            SOURCE.as_ptr(),
            info.target,
        )?)?;
        check(compiler.calclLink(&mut image, &mut object, 1)?)?;
        check(cal.calModuleLoad(&mut module, context, image)?)?;
        check(compiler.calclFreeObject(object)?)?;

        check(cal.calResAllocLocal1D(
            &mut resource,
            device,
            2 * PAIRS,
            CALformat::CAL_FORMAT_FLOAT32_1,
            0,
        )?)?;
        check(cal.calResMap(&mut address, &mut pitch, resource, 0)?)?;
        (0..PAIRS as usize).for_each(|n| address.cast::<[f32; 2]>().add(n).write([n as f32, 1.0]));
        check(cal.calResUnmap(resource)?)?;

        check(cal.calCtxGetMem(&mut memory, context, resource)?)?;
        check(cal.calModuleGetName(&mut name, context, module, c"uav0".as_ptr())?)?;
        check(cal.calCtxSetMem(context, name, memory)?)?;
        check(cal.calModuleGetEntry(&mut grid.func, context, module, c"main".as_ptr())?)?;
        check(cal.calCtxRunProgramGrid(&mut event, context, &mut grid)?)?;
        while cal.calCtxIsEventDone(context, event)? == CALresult::CAL_RESULT_PENDING {}
        check(cal.calCtxIsEventDone(context, event)?)?;

        check(cal.calResMap(&mut address, &mut pitch, resource, 0)?)?;
        let pairs = std::slice::from_raw_parts(address.cast::<[f32; 2]>(), PAIRS as usize);
        ensure!(
            pairs.iter().all(|[x, y]| *y == 2.0 * x + 1.0),
            "the results are wrong"
        );
        check(cal.calResUnmap(resource)?)?;
        check(cal.calCtxDestroy(context)?)?;
        check(compiler.calclFreeImage(image)?)?;
        check(cal.calShutdown()?)?;
    }
    println!("{PAIRS} results are right on {:?}", info.target);
    Ok(())
}
