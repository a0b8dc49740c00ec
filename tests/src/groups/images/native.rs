//! Images and textures as arguments of native kernels.

use anyhow::{Result, ensure};
use gpu_hl::native::Code;
use gpu_hl::prelude::*;
use gpu_hl::{Error, Texture};

use super::kit::need;
use crate::groups::native::kit::either;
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

type Plain = Image<f32>;

pub(super) fn launch(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    need(device, &[Plain::TYPE])?;
    let module = device.compile_native(&either(device, CUDA, OPENCL)?)?;
    // SAFETY: it is launched on one group of 4 by 2 lanes, with as many pixels and elements in each argument.
    let shift = unsafe { module.kernel::<(Texture<f32>, f32, &Plain, &mut Plain, &mut [f32])>("shift") }?;
    let from = stream.upload_image([4, 2], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
    let (plus, mut to, mut out) =
        (stream.upload_image([4, 2], &[10.0f32; 8])?, stream.image([4, 2])?, stream.zeros(8)?);
    for (address, last) in [(AddressMode::Wrap, [11.0, 15.0]), (AddressMode::Border, [10.0, 10.0])] {
        let texture = from.texture(Sampler::nearest().normalized(true).address(address))?;
        shift.launch(&stream, LaunchConfig::grid(1).group([4, 2]), (texture, 1.5, &plus, &mut to, &mut out))?;
        let due = [12.0, 13.0, 14.0, last[0], 16.0, 17.0, 18.0, last[1]];
        same(&device.stream()?.download(&to)?, &due)?;
        same(&stream.download(&out)?, &due)?;
    }

    // SAFETY: none of these is launched.
    unsafe {
        refused(module.kernel::<(Texture<f32>, &Plain, &Plain, &mut Plain, &mut [f32])>("shift"), &["Image<f32"])?;
        refused(module.kernel::<(Texture<f32>, f32, &Plain, &mut Plain, &mut Plain)>("shift"), &["Image<f32"])?;
        refused(module.kernel::<(Texture<f32>, f32, &[f32], &mut Plain, &mut [f32])>("shift"), &["&[f32]"])?;
        if device.supports(Feature::OpenClPrograms) {
            refused(module.kernel::<(Texture<f32, 3>, f32, &Plain, &mut Plain, &mut [f32])>("shift"), &["image2d_t"])?;
            refused(module.kernel::<(Texture<f32>, f32, &Plain, &Plain, &mut [f32])>("shift"), &["`to`", "&mut"])?;
            refused(module.kernel::<(&Plain, u64, f32, &Plain, &mut Plain, &mut [f32])>("shift"), &["sampler_t"])?;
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
    ensure!(["tex.2d", "suld.b.2d", "sust.b.2d"].iter().all(|word| ptx.contains(word)), "{ptx}");
    Ok(())
}
