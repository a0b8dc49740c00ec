//! What only CUDA has.

use anyhow::{Result, bail, ensure};
use gpu_hl::Error;
use gpu_hl::native::{Code, Module, Shared};
use gpu_hl::prelude::*;

use super::kit::{CUDA, common, declare, features_code, module_with, need, rounds};
use super::saved::run_saxpy;
use crate::harness::{Context, refused, same, skip};

type Weigh = (u32, &'static mut [i32]);

fn four() -> LaunchConfig {
    LaunchConfig::grid(1).group(4)
}

fn features(context: &Context) -> Result<Module> {
    need(&context.device, Feature::CudaPrograms)?;
    Ok(context.device.compile_native(&features_code())?)
}

/// Whether the driver tells the sizes of parameters, as it does from 12.4 on.
fn tells_sizes(device: &Device) -> bool {
    !["CUDA 12.0", "CUDA 12.1", "CUDA 12.2", "CUDA 12.3"].contains(&device.info().version.as_str())
}

pub(super) fn compiles_without_a_gpu(_: &Context) -> Result<()> {
    let binary = match features_code().compile_for_cuda(90) {
        Err(error @ Error::Unavailable { .. }) => return Err(skip(error)),
        result => result?,
    };
    let mut names: Vec<_> = binary.kernels().collect();
    names.sort_unstable();
    same(
        &names,
        &[
            "maths::add<float, 5>",
            "maths::add<int, 3>",
            "maths::negate",
            "meet",
            "weigh",
        ],
    )?;
    for binary in [binary, Code::cuda(CUDA).compile_for_cuda(90)?] {
        ensure!(
            binary.target() == "sm_90" && binary.log().is_empty(),
            "{binary:?}: {}",
            binary.log()
        );
    }
    refused(
        features_code()
            .instantiate("maths::absent<int>")
            .compile_for_cuda(90),
        &["absent"],
    )?;
    refused(
        features_code()
            .option("-arch=compute_80")
            .compile_for_cuda(90),
        &["real architecture"],
    )?;
    refused(Code::opencl("").compile_for_cuda(90), &["OpenCL C"]).map(drop)
}

pub(super) fn templates_and_namespaces(context: &Context) -> Result<()> {
    let (module, stream) = (features(context)?, context.device.stream()?);
    let (mut ints, mut floats) = (stream.upload(&[1, 2, 3, 4])?, stream.upload(&[0.5f32; 4])?);
    declare::<(&mut [i32],)>(&module, "maths::add<int,3>")?.launch(
        &stream,
        four(),
        (&mut ints,),
    )?;
    declare::<(&mut [i32],)>(&module, "maths::negate")?.launch(&stream, four(), (&mut ints,))?;
    declare::<(&mut [f32],)>(&module, "maths::add<float, 5>")?.launch(
        &stream,
        four(),
        (&mut floats,),
    )?;
    refused(
        declare::<(&mut [i32],)>(&module, "maths::add<float, 5>"),
        &["parameter 1", "f32", "i32"],
    )?;
    refused(
        declare::<(&mut [i32],)>(&module, "maths::add<int, 4>"),
        &["`maths::add<int, 3>`"],
    )?;
    same(&stream.download(&ints)?, &[-4, -5, -6, -7])?;
    same(&stream.download(&floats)?, &[5.5; 4])
}

pub(super) fn variables_are_buffers(context: &Context) -> Result<()> {
    if !context.device.supports(Feature::CudaPrograms) {
        let error = refused(
            module_with(context, "nothing")?.0.global::<u32>("launches"),
            &["variables"],
        )?;
        ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
        return Ok(());
    }
    let (module, stream) = (features(context)?, context.device.stream()?);
    same(
        &stream.download(&module.global::<i16>("seed<short>")?)?,
        &[7],
    )?;
    let mut weights = module.global::<i32>("maths::weights")?;
    same(&stream.download(&weights)?, &[1, 2, 3, 4])?;
    refused(module.global::<i32>("maths::weights"), &["taken already"])?;
    refused(
        module.global::<u64>("launches"),
        &["`launches`", "4 bytes", "u64"],
    )?;
    refused(
        module.global::<i32>("weights"),
        &["`weights`", "`maths::weights`"],
    )?;

    stream.fill(&mut weights.slice_mut(1..3)?, 10)?;
    let mut x = Snippet::unary("c[idx] = a[idx] + 1;")?.run(&stream, &weights)?;
    declare::<Weigh>(&module, "weigh")?.launch(&stream, four(), (0, &mut x))?;
    same(&stream.download(&x)?, &[2, 110, 110, 20])?;

    // Another module has its own, and a variable outlives its module without ever reaching the
    // pool.
    let (launches, twin) = (
        module.global::<u32>("launches")?,
        context.device.load_native(module.binary())?,
    );
    drop((module, weights));
    same(&stream.download(&launches)?, &[1])?;
    same(
        &stream.download(&twin.global::<i32>("maths::weights")?)?,
        &[1, 2, 3, 4],
    )
}

pub(super) fn variables_are_ordered(context: &Context) -> Result<()> {
    let (module, device) = (features(context)?, &context.device);
    let (weigh, first, second) = (
        declare::<Weigh>(&module, "weigh")?,
        device.stream()?,
        device.stream()?,
    );
    let (mut x, mut y) = (first.upload(&[1; 4])?, second.upload(&[1; 4])?);
    // The graph and the launch both come before the variables are taken.
    let (graph, ()) =
        device.record(|stream| weigh.launch(stream, four(), (rounds(context), &mut y)))?;
    weigh.launch(&first, four(), (rounds(context), &mut x))?;
    let (mut weights, launches) = (
        module.global::<i32>("maths::weights")?,
        module.global::<u32>("launches")?,
    );
    second.fill(&mut weights, 5)?;
    same(&second.download(&launches)?, &[1])?;
    first.replay(&graph)?;
    same(&second.download(&launches)?, &[2])?;
    same(&second.download(&x)?, &[1, 2, 3, 4])?;
    same(&second.download(&y)?, &[5; 4])
}

pub(super) fn ptx(context: &Context) -> Result<()> {
    let (device, text) = (&context.device, include_str!("increment.ptx"));
    need(device, Feature::CudaPrograms)?;
    let (module, stream) = (device.compile_native(&Code::ptx(text))?, device.stream()?);
    ensure!(module.binary().ptx() == Some(text) && module.binary().code().starts_with(b"\x7fELF"));
    let (increment, mut x) = (
        declare::<(&mut [u32], u32)>(&module, "increment")?,
        stream.upload(&[1, 2, 3, 4])?,
    );
    increment.launch(&stream, four(), (&mut x, 10))?;
    stream.fill(&mut module.global::<u32>("bonus")?, 1000)?;
    increment.launch(&stream, four(), (&mut x, 0))?;
    same(&stream.download(&x)?, &[1111, 1112, 1113, 1114])?;

    if tells_sizes(device) {
        refused(
            declare::<(&mut [u32], u64)>(&module, "increment"),
            &["parameter 2", "4 bytes", "`u64`"],
        )?;
        refused(
            declare::<(&mut [u32],)>(&module, "increment"),
            &["2 parameters"],
        )?;
    }
    refused(
        declare::<(Shared<u32>, u32)>(&module, "increment"),
        &["shared_bytes"],
    )?;
    refused(
        device.compile_native(&Code::ptx(text).option("-O3")),
        &["PTX takes no options"],
    )?;
    match refused(
        device.compile_native(&Code::ptx(text.replace("add.u32", "misspelt.u32"))),
        &["misspelt"],
    )? {
        Error::Compile { .. } => Ok(()),
        error => bail!("{error:?}"),
    }
}

pub(super) fn cubins(context: &Context) -> Result<()> {
    let device = &context.device;
    need(device, Feature::CudaPrograms)?;
    let built = common(context)?;
    let cubin = built.binary().code();
    let module = device.compile_native(&Code::cubin(cubin))?;
    ensure!(
        module.binary().ptx().is_none() && module.binary().kernels().eq(built.binary().kernels())
    );
    run_saxpy(&module)?;
    if tells_sizes(device) {
        refused(
            declare::<(f64, &[f32], u32, &mut [f32])>(&module, "saxpy"),
            &["parameter 1", "4 bytes", "`f64`"],
        )?;
    }
    for length in [0, 3, 64, cubin.len() / 2, cubin.len() - 1] {
        refused(
            device.compile_native(&Code::cubin(&cubin[..length])),
            &["not a whole cubin"],
        )?;
    }
    // No GPU runs the code of another major version.
    let other =
        Code::cuda(CUDA).compile_for_cuda(if built.binary().target().starts_with("sm_8") {
            90
        } else {
            80
        })?;
    let error = refused(
        device.compile_native(&Code::cubin(other.code())),
        &[other.target(), "no PTX"],
    )?;
    ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
    Ok(())
}
