//! What the cases with native kernels share.

use std::sync::Mutex;

use anyhow::{Context as _, Result, bail};
use gpu_hl::native::{Binary, Code, Counted, Kernel, Module, Signature};
use gpu_hl::{Device, DeviceKind, Element, Feature, LaunchConfig};

use crate::harness::{Context, skip};

pub(super) const CUDA: &str = include_str!("kernels.cu");
const OPENCL: &str = include_str!("kernels.cl");

pub(crate) type Saxpy = (f32, Counted<&'static [f32]>, &'static mut [f32]);

#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
pub(super) struct Particle {
    pub position: [f32; 3],
    pub id: i32,
    pub born: u64,
}

/// One lane.
pub(crate) fn one() -> LaunchConfig {
    LaunchConfig::grid(1).group(1)
}

/// Skips a device that lacks `feature`.
pub(crate) fn need(device: &Device, feature: Feature) -> Result<()> {
    if device.supports(feature) {
        Ok(())
    } else {
        Err(skip(format!("it lacks {feature:?}")))
    }
}

pub(crate) fn takes_il(device: &Device) -> bool {
    device.supports(Feature::IlPrograms)
}

/// Skips a device whose language is IL, which has no such `thing`.
pub(crate) fn beyond_il(device: &Device, thing: &str) -> Result<()> {
    if takes_il(device) {
        Err(skip(format!("IL has no {thing}")))
    } else {
        Ok(())
    }
}

/// Whichever of two texts the device takes. A device that takes neither is skipped, so a case sees
/// to IL first.
pub(crate) fn either(device: &Device, cuda: &str, opencl: &str) -> Result<Code> {
    match (
        device.supports(Feature::CudaPrograms),
        device.supports(Feature::OpenClPrograms),
    ) {
        (true, _) => Ok(Code::cuda(cuda)),
        (_, true) => Ok(Code::opencl(opencl)),
        _ if takes_il(device) => bail!("the case has no kernels in IL"),
        _ => Err(skip("it takes no native programs")),
    }
}

/// `kernels.cu` or `kernels.cl`.
pub(super) fn common_code(device: &Device) -> Result<Code> {
    Ok(either(device, CUDA, OPENCL)?.name("kernels"))
}

/// The same, built. Only the first call for a device compiles it.
pub(crate) fn common(context: &Context) -> Result<Module> {
    static BUILT: Mutex<Vec<(String, Binary)>> = Mutex::new(Vec::new());
    let (device, mut built) = (&context.device, BUILT.lock().unwrap());
    if let Some((_, binary)) = built
        .iter()
        .find(|(selector, _)| *selector == device.info().selector)
    {
        return Ok(device.load_native(binary)?);
    }
    let module = device.compile_native(&common_code(device)?)?;
    built.push((device.info().selector.clone(), module.binary().clone()));
    Ok(module)
}

/// The shader of `kernels.il` that has this name.
pub(super) fn il(name: &str) -> Result<&'static str> {
    let mut shaders = include_str!("kernels.il")
        .split("; kernel ")
        .filter_map(|part| part.split_once('\n'));
    Ok(shaders
        .find(|(heading, _)| heading.trim() == name)
        .with_context(|| format!("there is no `{name}` in IL"))?
        .1)
}

/// A module with a kernel that is in `kernels.il` too, and the kernel's name there.
pub(super) fn module_with<'a>(context: &Context, name: &'a str) -> Result<(Module, &'a str)> {
    Ok(match takes_il(&context.device) {
        true => (
            context
                .device
                .compile_native(&Code::il(il(name)?).name("kernels"))?,
            "main",
        ),
        false => (common(context)?, name),
    })
}

/// Such a kernel, and how errors quote it. Its module has been dropped.
pub(crate) fn in_any_language<S: Signature>(
    context: &Context,
    name: &str,
) -> Result<(Kernel<S>, String)> {
    let (module, name) = module_with(context, name)?;
    Ok((declare(&module, name)?, format!("`{name}`")))
}

pub(crate) fn features_code() -> Code {
    let instances = ["maths::add<int, 3>", "maths::add<float, 5>", "&seed<short>"];
    instances.into_iter().fold(
        Code::cuda(include_str!("features.cu")).name("features.cu"),
        Code::instantiate,
    )
}

/// Declares a kernel of the suite's own.
pub(crate) fn declare<S: Signature>(module: &Module, name: &str) -> gpu_hl::Result<Kernel<S>> {
    // SAFETY: cases launch only kernels whose signatures are right, and with sizes that keep them
    // within their buffers.
    unsafe { module.kernel(name) }
}

/// Enough rounds of the slow kernels for some milliseconds.
pub(super) fn rounds(context: &Context) -> u32 {
    match context.device.info().kind {
        _ if context.is_slow() => 200,
        DeviceKind::Simulator => 100_000,
        _ => 2_000_000,
    }
}

/// Skips the case on PoCL 5 and 6, which report no local memory for any kernel.
pub(crate) fn need_shared_sizes(device: &Device) -> Result<()> {
    let info = device.info();
    let is_silent = info.version.contains("PoCL")
        && matches!(info.driver_version.split('.').next(), Some("5" | "6"));
    if is_silent {
        Err(skip(
            "this version of PoCL does not tell how much local memory a kernel has",
        ))
    } else {
        Ok(())
    }
}
