//! A driver whose Nth call fails, for every N: the result is an error or right, with no panic, hang
//! or leaked handle.
//!
//! It can be right since some failures are made up for, such as that of a cached binary, or have
//! nobody to be told to, such as that of a release.

mod shim;

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use gpu_hl::Backend;
use gpu_hl::Error;
use gpu_hl::native::Code;
use gpu_hl::prelude::*;

use self::shim::Shim;
use crate::harness::{Case, Context, Selector, child, same};

pub(crate) const CASES: &[Case] = &[
    Case::new("every_call_of_a_program", every_call_of_a_program),
    Case::new(
        "every_call_of_a_wider_program",
        every_call_of_a_wider_program,
    )
    .full(),
    Case::new("every_call_of_discovery", every_call_of_discovery),
    Case::new(
        "the_device_outlives_a_failure",
        the_device_outlives_a_failure,
    ),
    Case::child("outlive", outlive),
    Case::child("sweep", |selector| sweep(selector, typical_program)),
    Case::child("wider_sweep", |selector| sweep(selector, wider_program)),
    Case::child("discover", discover),
];

/// Gives what a right run computes.
fn typical_program(selector: &Selector) -> Result<Vec<i32>> {
    let device = selector.open()?;
    let [first, second] = [device.stream()?, device.stream()?];
    let gather = Snippet::unary("c[idx] = 2 * a[a[idx] & 3];")?;
    let (mut pinned, mut mapped) = (device.pinned::<i32>(4)?, device.mapped::<i32>(4)?);
    mapped.write()?.copy_from_slice(&[3, 2, 1, 0]);

    let start = first.event()?;
    let mut data = gather.run(&first, &mapped)?;
    second.copy(&[5, 7], &mut data.window_mut([2, 2], [0..1, 0..2])?)?;
    let (graph, output) = device.record(|stream| gather.run(stream, &data))?;
    first.replay(&graph)?;
    first.copy(&data, &mut mapped)?;
    first.call(move || drop(mapped))?;
    second.copy(&output, &mut pinned)?;
    second.fill(&mut data, 1)?;
    if device.supports(Feature::Image(Image::<i32>::TYPE)) {
        let image = first.upload_image([2, 2], &data)?;
        second.copy(image.texture(Sampler::nearest())?.image(), &mut data)?;
    }
    second.event()?.elapsed_since(&start)?;
    let result = [pinned.read()?.to_vec(), first.download(&data)?].concat();
    device.wait()?;
    Ok(result)
}

/// The same result, by way of registered memory, an image, a native kernel and a copy that is large
/// enough to be staged.
fn wider_program(selector: &Selector) -> Result<Vec<i32>> {
    let device = selector.open()?;
    let stream = device.stream()?;
    let (code, name) = match device.info().backend {
        Backend::Cuda => (
            Code::cuda("__global__ void negate(int* x) { x[threadIdx.x] *= -1; }"),
            "negate",
        ),
        Backend::Cal => (Code::il(NEGATE), "main"),
        _ => (
            Code::opencl("kernel void negate(global int* x) { x[get_local_id(0)] *= -1; }"),
            "negate",
        ),
    };
    let module = device.compile_native(&code)?;
    // SAFETY: it is launched with a lane for each of the first 8 elements.
    let negate = unsafe { module.kernel::<(&mut [i32],)>(name) }?;

    let mut registered = device
        .register(RIGHT.map(|x| -x).to_vec())
        .map_err(|(error, _)| error)?;
    let image = stream.upload_image([4, 2], &registered)?;
    let mut data = stream.upload(&vec![0; 2 << 20])?;
    stream.copy(&image, &mut data.slice_mut(..8)?)?;
    negate.launch(&stream, LaunchConfig::grid(1).group(8), (&mut data,))?;
    stream.copy(&stream.download(&data)?[..8], &mut registered)?;
    Ok(registered.into_vec()?)
}

const NEGATE: &str = "il_cs_2_0
dcl_num_thread_per_group 8
dcl_raw_uav_id(0)
dcl_literal l0, 2, 0, 0, 0
ishl r0.x___, vTidInGrp.x, l0.x
uav_raw_load_id(0) r1.x___, r0.x
inegate r1.x___, r1.x
uav_raw_store_id(0) mem.x___, r0.x, r1.x
end";

const RIGHT: [i32; 8] = [4, 14, 12, 14, 1, 1, 1, 1];

/// Whether it failed, as it may.
fn judge(outcome: Result<Vec<i32>>) -> Result<bool> {
    match outcome {
        Ok(result) => same(&result, &RIGHT).map(|()| false),
        Err(error) => match error.downcast_ref() {
            Some(Error::Fault(_)) | None => Err(error),
            Some(_) => Ok(true),
        },
    }
}

fn sweep(selector: &Selector, program: fn(&Selector) -> Result<Vec<i32>>) -> Result<()> {
    let (shim, mut errors) = (Shim::open()?, 0);
    same(&program(selector)?, &RIGHT)?;
    for nth in 1.. {
        shim.arm(nth)?;
        let outcome = program(selector);
        // A closure's thread lets go of its events a moment after the stream has gone on.
        let deadline = Instant::now() + Duration::from_secs(5);
        while shim.handles()? != 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        let failed = shim.arm(0)?;
        let what = || format!("with call {nth} failing, which was {failed:?}");
        errors += i64::from(judge(outcome).with_context(what)?);
        ensure!(
            shim.handles()? == 0,
            "{} handles are left, {}",
            shim.handles()?,
            what()
        );
        if failed.is_none() {
            println!("{errors} of {nth} failures came back as errors");
            ensure!(errors * 2 > nth, "too few");
            break;
        }
    }
    Ok(())
}

/// Each call fails in turn while a recycled block is cleared and read. Its old contents never show,
/// on any stream, and new work is right.
fn outlive(selector: &Selector) -> Result<()> {
    let (shim, device, mut errors) = (Shim::open()?, selector.open()?, 0);
    for nth in 1.. {
        let [first, second] = [device.stream()?, device.stream()?];
        same(&first.download(&first.upload(&RIGHT)?)?, &RIGHT)?;
        let zeros = first.zeros::<i32>(RIGHT.len())?;
        shim.arm(nth)?;
        let early = first.download(&zeros);
        let failed = shim.arm(0)?;
        errors += u32::from(early.is_err());
        let (again, _) = (first.download(&zeros), drop(first));
        for found in [early, again, second.download(&zeros)]
            .into_iter()
            .flatten()
        {
            same(&found, &[0; 8])
                .with_context(|| format!("with call {nth} failing, which was {failed:?}"))?;
        }
        if failed.is_none() {
            break;
        }
    }
    ensure!(errors > 0, "no failure came back as an error");
    Ok(())
}

fn with_shim(
    context: &Context,
    name: &str,
    mut run: impl FnMut(&dyn Fn(u32) -> Result<String>) -> Result<()>,
) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (variable, path) = shim::build(context.device.info().backend, folder.path())?;
    run(&|nth| {
        child(context, name)
            .env(variable, &path)
            .env("SHIM", &path)
            .env("SHIM_FAIL", nth.to_string())
            .run()
    })
}

fn every_call_of_a_program(context: &Context) -> Result<()> {
    with_shim(context, "failures::sweep", |run| run(0).map(drop))
}

fn every_call_of_a_wider_program(context: &Context) -> Result<()> {
    with_shim(context, "failures::wider_sweep", |run| run(0).map(drop))
}

fn the_device_outlives_a_failure(context: &Context) -> Result<()> {
    with_shim(context, "failures::outlive", |run| run(0).map(drop))
}

/// A process finds its devices once, so each failure needs a new one. Only `--full` tries them all.
fn every_call_of_discovery(context: &Context) -> Result<()> {
    with_shim(context, "failures::discover", |run| {
        for nth in (1..).step_by(if context.full { 1 } else { 17 }) {
            if run(nth)?.contains("nothing failed") {
                ensure!(nth > 1, "the shim was not used");
                break;
            }
        }
        Ok(())
    })
}

fn discover(_: &Selector) -> Result<()> {
    let shim = Shim::open()?;
    for backend in Backend::ALL {
        let error = backend.devices().err();
        ensure!(
            matches!(error, None | Some(Error::Unavailable { .. })),
            "{error:?}"
        );
    }
    println!("{} failed", shim.arm(0)?.as_deref().unwrap_or("nothing"));
    ensure!(shim.handles()? == 0, "finding devices made handles");
    Ok(())
}
