//! What only OpenCL has.

use anyhow::{Result, ensure};
use gpu_hl::Error;
use gpu_hl::native::{Code, Module, Shared};
use gpu_hl::prelude::*;

use super::kit::{declare, need, need_shared_sizes, one};
use crate::harness::{Context, refused, same};

fn build(context: &Context, text: &str) -> Result<Module> {
    need(&context.device, Feature::OpenClPrograms)?;
    Ok(context.device.compile_native(&Code::opencl(text))?)
}

pub(super) fn local_pointers(context: &Context) -> Result<()> {
    let text = "kernel void mix_up(local uchar* low, global uint* x, local uint* high) {
        uint i = get_local_id(0);
        low[i] = x[i];
        high[i] = x[i] & ~255u;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        x[i] = high[i] | low[2 - i];
    }";
    let (module, stream) = (build(context, text)?, context.device.stream()?);
    refused(
        declare::<(&mut [u32],)>(&module, "mix_up"),
        &["3 parameters", "`local uchar*` low"],
    )?;
    refused(
        declare::<(Shared<u8>, &mut [u32], Shared<f32>)>(&module, "mix_up"),
        &["`high`", "`Shared<f32>`"],
    )?;
    refused(
        declare::<(&mut [u8], &mut [u32], Shared<u32>)>(&module, "mix_up"),
        &["`low`", "`&mut [u8]`"],
    )?;

    let kernel = declare::<(Shared<u8>, &mut [u32], Shared<u32>)>(&module, "mix_up")?;
    let (config, mut x) = (
        LaunchConfig::grid(1).group(3),
        stream.upload(&[0x101, 0x202, 0x303])?,
    );
    for too_many in [1 << 28, usize::MAX] {
        refused(
            kernel.launch(&stream, config, (3, &mut x, too_many)),
            &["`mix_up`", "shared memory"],
        )?;
    }
    kernel.launch(&stream, config, (3, &mut x, 3))?;
    same(&stream.download(&x)?, &[0x103, 0x202, 0x301])
}

pub(super) fn constant_pointers(context: &Context) -> Result<()> {
    let module = build(
        context,
        "kernel void look_up(constant int* table, global int* x) { *x = table[*x]; }",
    )?;
    let (kernel, stream) = (
        declare::<(&[i32], &mut [i32])>(&module, "look_up")?,
        context.device.stream()?,
    );
    // The buffer is larger than most devices' constant memory, and the views are not.
    let table = stream.upload(&(1..=1 << 20).collect::<Vec<i32>>())?;
    let (start, mut x) = (module.view_alignment(), stream.upload(&[2])?);
    kernel.launch(&stream, one(), (table.slice(..4)?, &mut x))?;
    kernel.launch(&stream, one(), (table.slice(start..start + 4)?, &mut x))?;
    same(&stream.download(&x)?, &[start as i32 + 4])?;
    match kernel.launch(&stream, one(), (&table, &mut x)) {
        Ok(()) => same(&stream.download(&x)?, &[start as i32 + 5]),
        result => refused(result, &["`table`", "4194304 bytes"]).map(drop),
    }
}

/// PoCL would abort the process at the launch. Other drivers fail the build.
pub(super) fn too_much_local_memory(context: &Context) -> Result<()> {
    need(&context.device, Feature::OpenClPrograms)?;
    need_shared_sizes(&context.device)?;
    let code = Code::opencl(
        "kernel void huge(global uint* x) {
            local uint tile[1 << 24];
            tile[x[0]] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            x[1] = tile[x[2]];
        }",
    );
    let error = refused(
        context
            .device
            .compile_native(&code)
            .and_then(|module| declare::<(&mut [u32],)>(&module, "huge")),
        &[],
    )?;
    ensure!(
        matches!(error, Error::Unsupported { .. } | Error::Compile { .. }),
        "{error:?}"
    );
    Ok(())
}
