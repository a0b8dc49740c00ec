//! Images and textures as arguments of native kernels.

use anyhow::{Result, ensure};
use gpu_hl::native::Code;
use gpu_hl::prelude::*;
use gpu_hl::{Error, Texture};

use super::kit::need;
use crate::groups::native::kit::{either, takes_il};
use crate::harness::{Context, refused, same, skip};

const CUDA: &str = "
__global__ void shift(cudaTextureObject_t from, float by, cudaSurfaceObject_t plus, cudaSurfaceObject_t to, float* out) {
    int x = threadIdx.x, y = threadIdx.y;
    float sum = tex2D<float>(from, (x + by) / 4, (y + 0.5f) / 2) + surf2Dread<float>(plus, 4 * x, y);
    surf2Dwrite(sum, to, 4 * x, y);
    out[4 * y + x] = sum;
}";

const OPENCL: &str = "
kernel void shift(image2d_t from, sampler_t how, float by, image2d_t plus, write_only image2d_t to, global float* out) {
    int x = get_local_id(0), y = get_local_id(1);
    float4 sum = read_imagef(from, how, (float2)((x + by) / 4, (y + 0.5f) / 2)) + read_imagef(plus, (int2)(x, y));
    write_imagef(to, (int2)(x, y), sum);
    out[4 * y + x] = sum.x;
}";

const IL: &str = "il_cs_2_0
dcl_num_thread_per_group 4, 2, 1
dcl_resource_id(0)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_resource_id(1)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_uav_id(0)_type(2d)_fmtx(float)
dcl_raw_uav_id(1)
dcl_cb cb0[1]
dcl_literal l0, 0.25, 0.5, 0.5, 0
dcl_literal l1, 2, 0, 0, 0
utof r0.xy__, vTidInGrp.xy
add r0.x___, r0.x, cb0[0].x
add r0._y__, r0.y, l0.z
mul_ieee r0.xy__, r0.xy, l0.xy
sample_resource(0)_sampler(0) r1, r0.xy
load_resource(1) r2, vTidInGrp.xy
add r1, r1, r2
uav_store_id(0) vTidInGrp.xy, r1
ishl r0.x___, vTidInGrpFlat.x, l1.x
uav_raw_store_id(1) mem.x___, r0.x, r1.x
end";

type Plain = Image<f32>;

pub(super) fn launch(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    need(device, &[Plain::TYPE])?;
    let (code, name) = if takes_il(device) {
        (Code::il(IL), "main")
    } else {
        (either(device, CUDA, OPENCL)?, "shift")
    };
    let module = device.compile_native(&code)?;
    // SAFETY: it is launched on one group of 4 by 2 lanes, with as many pixels and elements in each
    // argument.
    let shift =
        unsafe { module.kernel::<(Texture<f32>, f32, &Plain, &mut Plain, &mut [f32])>(name) }?;
    let from = stream.upload_image([4, 2], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
    let (plus, mut to, mut out) = (
        stream.upload_image([4, 2], &[10.0f32; 8])?,
        stream.image([4, 2])?,
        stream.zeros(8)?,
    );
    for (address, last) in [
        (AddressMode::Wrap, [11.0, 15.0]),
        (AddressMode::Border, [10.0, 10.0]),
    ] {
        let texture = from.texture(Sampler::nearest().normalized(true).address(address))?;
        shift.launch(
            &stream,
            LaunchConfig::grid(1).group([4, 2]),
            (texture, 1.5, &plus, &mut to, &mut out),
        )?;
        let due = [12.0, 13.0, 14.0, last[0], 16.0, 17.0, 18.0, last[1]];
        same(&device.stream()?.download(&to)?, &due)?;
        same(&stream.download(&out)?, &due)?;
    }

    // SAFETY: none of these is launched.
    unsafe {
        // A shader's names have no types.
        if takes_il(device) {
            refused(
                module.kernel::<(Texture<f32>, &Plain, &Plain, &mut Plain, &mut [f32])>(name),
                &["an image"],
            )?;
            refused(
                module.kernel::<(Texture<f32>, f32, Texture<f32>, &mut Plain, &mut [f32])>(name),
                &["sampler"],
            )?;
            return refused(
                module.kernel::<(&Plain, f32, &Plain, &mut Plain, &mut [f32])>(name),
                &["`s0`"],
            )
            .map(drop);
        }
        refused(
            module.kernel::<(Texture<f32>, &Plain, &Plain, &mut Plain, &mut [f32])>("shift"),
            &["Image<f32"],
        )?;
        refused(
            module.kernel::<(Texture<f32>, f32, &Plain, &mut Plain, &mut Plain)>("shift"),
            &["Image<f32"],
        )?;
        refused(
            module.kernel::<(Texture<f32>, f32, &[f32], &mut Plain, &mut [f32])>("shift"),
            &["&[f32]"],
        )?;
        if device.supports(Feature::OpenClPrograms) {
            refused(
                module.kernel::<(Texture<f32, 3>, f32, &Plain, &mut Plain, &mut [f32])>("shift"),
                &["image2d_t"],
            )?;
            refused(
                module.kernel::<(Texture<f32>, f32, &Plain, &Plain, &mut [f32])>("shift"),
                &["`to`", "&mut"],
            )?;
            refused(
                module.kernel::<(&Plain, u64, f32, &Plain, &mut Plain, &mut [f32])>("shift"),
                &["sampler_t"],
            )?;
        }
    }
    Ok(())
}

pub(super) fn cuda_compiles(_: &Context) -> Result<()> {
    let binary = match Code::cuda(CUDA).compile_for_cuda(90) {
        Err(error @ Error::Unavailable { .. }) => return Err(skip(error)),
        result => result?,
    };
    let ptx = binary.ptx().unwrap_or_default();
    ensure!(
        ["tex.2d", "suld.b.2d", "sust.b.2d"]
            .iter()
            .all(|word| ptx.contains(word)),
        "{ptx}"
    );
    Ok(())
}
