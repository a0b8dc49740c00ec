//! Native builds and the disk cache.

use std::{env, fs};

use anyhow::{Result, ensure};
use gpu_hl::cache;
use gpu_hl::native::Code;
use gpu_hl::prelude::*;

use super::arguments::check_signatures;
use super::kit::{common_code, declare, either, il, one, takes_il};
use super::saved::run_saxpy;
use crate::harness::{Context, Selector, child, same};

pub(super) fn the_cache_is_cold_then_warm(context: &Context) -> Result<()> {
    if !takes_il(&context.device) {
        either(&context.device, "", "").map(drop)?;
    }
    let (folder, headers) = (tempfile::tempdir()?, tempfile::tempdir()?);
    for expected in ["hits 1, misses 6", "hits 7, misses 0"] {
        let output = child(context, "native::build_and_count")
            .env("GPU_HL_CACHE", "on")
            .env("GPU_HL_CACHE_DIR", folder.path())
            .env("HEADERS", headers.path())
            .run()?;
        ensure!(output.contains(expected), "{expected} was due: {output}");
    }
    Ok(())
}

pub(super) fn build_and_count(selector: &Selector) -> Result<()> {
    let device = selector.open()?;
    if takes_il(&device) {
        build_shaders(&device)
    } else {
        build_programs(&device)
    }?;
    let cache::Stats { hits, misses, .. } = cache::stats();
    println!("hits {hits}, misses {misses}");
    Ok(())
}

/// A shader's key is its text. The driver does not tell a pixel shader from its binary, so the
/// cache must.
fn build_shaders(device: &Device) -> Result<()> {
    let (module, stream) = (
        device.compile_native(&Code::il(il("saxpy")?))?,
        device.stream()?,
    );
    // This builds two more.
    check_signatures(&module)?;
    run_saxpy(&module)?;
    for value in [1, 2, 3, 1] {
        let text = format!(
            "il_ps_2_0\ndcl_output_generic o0\ndcl_literal l0, {value}, 0, 0, 0\nmov o0, l0\nend"
        );
        let (paint, mut image) = (
            declare::<(&mut Image<u32>,)>(&device.compile_native(&Code::il(text))?, "main")?,
            stream.image([2, 2])?,
        );
        paint.launch(&stream, LaunchConfig::lanes([2, 2]), (&mut image,))?;
        same(&stream.download(&image)?, &[value; 4])?;
    }
    Ok(())
}

/// Changes each part of the key alone, and then goes back to the first.
fn build_programs(device: &Device) -> Result<()> {
    let headers = env::var("HEADERS")?;
    let (module, stream) = (
        device.compile_native(&common_code(device)?)?,
        device.stream()?,
    );
    check_signatures(&module)?;
    run_saxpy(&module)?;

    let run = |code: Code, expected: i32| {
        let mut out = stream.zeros::<i32>(1)?;
        declare::<(&mut [i32],)>(&device.compile_native(&code)?, "sum")?.launch(
            &stream,
            one(),
            (&mut out,),
        )?;
        same(&stream.download(&out)?, &[expected])
    };
    let code = |include: &str, [text, option, given, file]: [i32; 4]| {
        let [cuda, opencl] = ["__global__ void sum(int* out)", "kernel void sum(global int* out)"].map(|heading| {
            format!(
                "#include \"given.h\"\n#include {include}\n{heading} {{ *out = {text} + OPTION + GIVEN + ON_DISK; }}"
            )
        });
        fs::write(format!("{headers}/outer.h"), "#include \"inner.h\"")?;
        fs::write(
            format!("{headers}/inner.h"),
            format!("#define ON_DISK {file}"),
        )?;
        let code = either(device, &cuda, &opencl)?
            .option(format!("-I{headers}"))
            .option(format!("-DOPTION={option}"));
        anyhow::Ok(code.header(
            "given.h",
            format!("#define GIVEN {given}\n#define OUTER \"outer.h\""),
        ))
    };
    for parts in [
        [0; 4],
        [1, 0, 0, 0],
        [0, 2, 0, 0],
        [0, 0, 3, 0],
        [0, 0, 0, 4],
        [0; 4],
    ] {
        run(code("\"outer.h\"", parts)?, parts.iter().sum())?;
    }
    // A file that a macro names cannot be followed, so such code is compiled each time.
    for file in [5, 6] {
        run(code("OUTER", [0, 0, 0, file])?, file)?;
    }
    Ok(())
}
