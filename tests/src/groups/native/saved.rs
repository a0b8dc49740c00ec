//! Programs that are saved as bytes.

use anyhow::{Result, ensure};
use gpu_hl::native::{Binary, Module};
use gpu_hl::prelude::*;
use gpu_hl::{Backend, Error};

use super::arguments::check_signatures;
use super::kit::{Saxpy, declare, module_with};
use crate::harness::{Context, refused, same};

/// `kernels.cu` for sm_75 from NVRTC 13.0, and `kernels.cl` from Oclgrind, in version 1 of the
/// format. They are never made again: a new version adds samples of its own.
const CUDA_V1: &[u8] = include_bytes!("samples/cuda-v1.bin");
const OPENCL_V1: &[u8] = include_bytes!("samples/opencl-v1.bin");

pub(super) fn run_saxpy(module: &Module) -> Result<()> {
    let stream = module.device().stream()?;
    let (x, mut y) = (stream.upload(&[1.0, 2.0, 3.0])?, stream.upload(&[0.5; 4])?);
    let name = if module.binary().backend() == Backend::Cal {
        "main"
    } else {
        "saxpy"
    };
    declare::<Saxpy>(module, name)?.launch(
        &stream,
        LaunchConfig::linear(3).group(8),
        (2.0, &x, &mut y),
    )?;
    same(&stream.download(&y)?, &[2.5, 4.5, 6.5, 0.5])
}

pub(super) fn a_saved_program_runs(context: &Context) -> Result<()> {
    let (built, _) = module_with(context, "saxpy")?;
    let binary = Binary::from_bytes(&built.binary().to_bytes())?;
    ensure!(
        binary == *built.binary() && !binary.code().is_empty(),
        "{binary:?} changed"
    );
    ensure!(
        binary.ptx().is_some() == (binary.backend() == Backend::Cuda),
        "its PTX is {:?}",
        binary.ptx()
    );
    let module = context.device.load_native(&binary)?;
    check_signatures(&module)?;
    run_saxpy(&module)
}

/// A sample runs where it can, through its PTX on later GPUs, and is refused elsewhere before a
/// driver sees it.
pub(super) fn the_first_format_opens(context: &Context) -> Result<()> {
    let (cuda, opencl, info) = (
        Binary::from_bytes(CUDA_V1)?,
        Binary::from_bytes(OPENCL_V1)?,
        context.device.info(),
    );
    ensure!(
        (cuda.backend(), cuda.target(), cuda.name()) == (Backend::Cuda, "sm_75", "kernels"),
        "{cuda:?}"
    );
    ensure!(
        cuda.code().starts_with(b"\x7fELF")
            && cuda.ptx().is_some_and(|ptx| ptx.contains(".entry saxpy"))
    );
    ensure!(
        opencl.backend() == Backend::OpenCl && opencl.target().starts_with("Oclgrind"),
        "{opencl:?}"
    );
    for binary in [&cuda, &opencl] {
        ensure!(
            binary.kernels().count() == 10 && binary.kernels().any(|name| name == "values"),
            "{binary:?}"
        );
        let is_its_kind = binary.target().starts_with(&info.name)
            || [binary.backend(), info.backend] == [Backend::Cuda; 2];
        match context.device.load_native(binary) {
            Ok(module) if is_its_kind => {
                check_signatures(&module).and_then(|()| run_saxpy(&module))?
            }
            // An older driver cannot read this PTX.
            Err(Error::Compile { .. }) if is_its_kind && info.version.starts_with("CUDA 12") => {}
            Err(error)
                if is_its_kind
                    && (info.backend == Backend::Cuda
                        || binary.target().ends_with(&info.driver_version)) =>
            {
                return Err(error.into());
            }
            result => {
                let error = refused(result, &["`kernels`", binary.target()])?;
                ensure!(matches!(error, Error::Unsupported { .. }), "{error:?}");
            }
        }
    }
    Ok(())
}

pub(super) fn damage_is_refused(_: &Context) -> Result<()> {
    let places = || {
        (0..100)
            .chain((100..OPENCL_V1.len()).step_by(97))
            .chain([OPENCL_V1.len() - 1])
    };
    for place in places() {
        refused(
            Binary::from_bytes(&OPENCL_V1[..place]),
            &["cannot open a saved program"],
        )?;
        let mut changed = OPENCL_V1.to_vec();
        changed[place] ^= 4;
        refused(
            Binary::from_bytes(&changed),
            &["cannot open a saved program"],
        )?;
    }
    refused(
        Binary::from_bytes(&[OPENCL_V1, b"\n"].concat()),
        &["damaged"],
    )?;
    refused(
        Binary::from_bytes(Binary::from_bytes(CUDA_V1)?.code()),
        &["did not come from"],
    )?;
    let mut later = OPENCL_V1.to_vec();
    later[16] = 200;
    refused(Binary::from_bytes(&later), &["version 200"]).map(drop)
}
