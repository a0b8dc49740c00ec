//! Compute and pixel shaders in AMD's IL.

use anyhow::{Result, ensure};
use gpu_hl::Texture;
use gpu_hl::native::{Binary, Code, Module, Shared};
use gpu_hl::prelude::*;
use gpu_hl::raw::{AsRaw, Ownership};

use super::kit::{Saxpy, declare, il, need};
use super::saved::run_saxpy;
use crate::harness::{Context, refused, same};

/// Each of 32 lanes adds its element of `cb1` to the value, and hands that to its opposite through
/// the LDS.
const REVERSE: &str = "il_cs_2_0
dcl_num_thread_per_group 32
dcl_lds_id(1) 128
dcl_cb cb0[2]
dcl_cb cb1[32]
dcl_literal l0, 2, 124, 0, 0
mov r3.x___, vTidInGrpFlat.x
ishl r0.x___, r3.x, l0.x
iadd r1.x___, cb1[r3.x].y, cb0[1].x
lds_store_id(1) r0.x, r1.x
fence_threads_lds
ixor r0.x___, r0.x, l0.y
lds_load_id(1) r1.x___, r0.x
mov g[r3.x], r1.xxxx
end";

/// One output is the texture, moved along x, and the other is the pixel's position.
const SHIFT: &str = "il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_output_generic o0
dcl_output_generic o1
dcl_cb cb0[1]
add r0.xy__, vWinCoord0.xy, cb0[0].xy
sample_resource(0)_sampler(0) o0, r0.xy
mov o1, vWinCoord0.xyxy
end";

fn build(context: &Context, text: &str) -> Result<Module> {
    need(&context.device, Feature::IlPrograms)?;
    Ok(context
        .device
        .compile_native(&Code::il(text).name("shader.il"))?)
}

/// A shader sees a view from its start, and what lies around it is left alone.
pub(super) fn compute_shaders(context: &Context) -> Result<()> {
    let (module, stream) = (build(context, il("saxpy")?)?, context.device.stream()?);
    run_saxpy(&module)?;
    let (saxpy, mut both) = (
        declare::<Saxpy>(&module, "main")?,
        stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])?,
    );
    let (graph, ()) = context.device.record(|stream| {
        let (x, mut y) = both.split_at_mut(3)?;
        saxpy.launch(
            stream,
            LaunchConfig::linear(2),
            (10.0, x.slice(1..)?, y.slice_mut(1..3)?),
        )
    })?;
    drop((module, saxpy));
    (0..2).try_for_each(|_| stream.replay(&graph))?;
    same(
        &stream.download(&both)?,
        &[1.0, 2.0, 3.0, 4.0, 45.0, 66.0, 7.0],
    )?;

    let reverse =
        declare::<([u32; 5], &mut [[u32; 4]], &[[u32; 4]])>(&build(context, REVERSE)?, "main")?;
    let (table, mut out) = (
        stream.upload(&(0..32).map(|n| [0, n, 0, 0]).collect::<Vec<_>>())?,
        stream.zeros(32)?,
    );
    refused(
        reverse.launch(
            &stream,
            LaunchConfig::grid(1).group(16),
            ([0; 5], &mut out, &table),
        ),
        &["32", "16"],
    )?;
    reverse.launch(
        &stream,
        LaunchConfig::grid(1),
        ([1, 2, 3, 4, 500], &mut out, &table),
    )?;
    same(
        &stream.download(&out)?,
        &(0..32).map(|n| [531 - n; 4]).collect::<Vec<_>>(),
    )?;
    let attributes = reverse.attributes()?;
    ensure!(
        (attributes.shared_bytes, attributes.fixed_group) == (128, Some([32, 1, 1])),
        "{attributes:?}"
    );
    Ok(())
}

/// Both views are copied aside for each launch, which takes 2 MiB.
pub(super) fn waiting_launches_share_scratch(context: &Context) -> Result<()> {
    const LEN: usize = 1 << 18;
    let (device, saxpy) = (
        &context.device,
        declare::<Saxpy>(&build(context, il("saxpy")?)?, "main")?,
    );
    let stream = device.stream()?;
    let (x, mut y) = (
        stream.upload(&vec![3.0f32; LEN + 1])?,
        stream.zeros::<f32>(LEN + 1)?,
    );
    let (gate, held) = std::sync::mpsc::channel::<()>();
    stream.call(move || _ = held.recv())?;
    let before = device.free_memory()?;
    for _ in 0..16 {
        saxpy.launch(
            &stream,
            LaunchConfig::linear(64),
            (2.0, x.slice(1..)?, y.slice_mut(1..)?),
        )?;
    }
    let taken = before.saturating_sub(device.free_memory()?);
    drop(gate);
    ensure!(taken <= 4 << 20, "16 waiting launches hold {taken} bytes");
    same(
        &stream.download(&y.slice(..66)?)?,
        &[&[0.0][..], &[96.0; 64], &[0.0]].concat(),
    )
}

pub(super) fn pixel_shaders(context: &Context) -> Result<()> {
    type Shift = (
        Texture<'static, f32>,
        [f32; 2],
        &'static mut Image<f32>,
        &'static mut Image<[f32; 2]>,
    );
    let (shift, stream) = (
        declare::<Shift>(&build(context, SHIFT)?, "main")?,
        context.device.stream()?,
    );
    refused(
        // SAFETY: the kernel outlives the call.
        unsafe {
            context
                .device
                .module_from_raw(shift.as_raw()?, Ownership::Borrowed)
        },
        &["pixel shader"],
    )?;
    let from = stream.upload_image([3, 2], &[1.0f32, 2.0, 4.0, 8.0, 16.0, 32.0])?;
    let (mut to, mut places) = (stream.image([3, 2])?, stream.image([4, 2])?);
    let mut run = |size: [usize; 2], sampler| {
        shift.launch(
            &stream,
            LaunchConfig::lanes(size),
            (from.texture(sampler)?, [0.5, 0.0], &mut to, &mut places),
        )
    };
    refused(
        run([4, 2], Sampler::nearest()),
        &["domain", "[4, 2, 1]", "[3, 2, 1]"],
    )?;
    run([3, 2], Sampler::nearest())?;
    run([3, 1], Sampler::linear())?;
    same(&stream.download(&to)?, &[1.5, 3.0, 4.0, 16.0, 32.0, 32.0])?;
    same(
        &stream.download(&places)?[4..],
        &[[0.5, 1.5], [1.5, 1.5], [2.5, 1.5], [0.0; 2]],
    )
}

/// `module` is `saxpy`. A shader's names have no types, so only their number and kinds are checked.
pub(super) fn check_signatures(module: &Module) -> Result<()> {
    refused(
        declare::<(f32, &[f32], u32)>(module, "main"),
        &["uav2, uav7, cb0", "nothing for `uav7`"],
    )?;
    refused(
        declare::<(&[f32], &mut [f32])>(module, "main"),
        &["nothing for `cb0`"],
    )?;
    refused(
        declare::<(Saxpy, &[f32])>(module, "main"),
        &["no name is left for a buffer"],
    )?;
    refused(
        declare::<(Saxpy, &Image<f32>)>(module, "main"),
        &["no name is left for an image"],
    )?;
    refused(
        declare::<(Saxpy, Shared<f32>)>(module, "main"),
        &["shared memory"],
    )?;
    let module = module.device().compile_native(&Code::il(REVERSE))?;
    refused(
        declare::<(u32, &mut [u32], &mut [u32])>(&module, "main"),
        &["a written buffer"],
    )?;
    let module = module.device().compile_native(&Code::il(il("nothing")?))?;
    refused(declare::<(u32,)>(&module, "main"), &["a value needs `cb0`"]).map(drop)
}

pub(super) fn builds_are_saved_and_shown(context: &Context) -> Result<()> {
    let (device, built) = (&context.device, build(context, il("saxpy")?)?);
    let binary = Binary::from_bytes(&built.binary().to_bytes())?;
    ensure!(
        binary == *built.binary() && binary.kernels().eq(["main"]),
        "{binary:?} changed"
    );
    let loaded = device.load_native(&binary)?;
    run_saxpy(&loaded)?;
    ensure!(
        loaded
            .disassembly()
            .is_some_and(|text| text.lines().count() > 5),
        "{:?}",
        loaded.disassembly()
    );
    refused(
        Device::open("host")?.load_native(&binary),
        &["`shader.il`", binary.target()],
    )?;
    refused(device.compile_native(&Code::il("il_cs_2_0\0")), &["NUL"]).map(drop)
}
