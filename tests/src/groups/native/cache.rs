//! Native builds and the disk cache.

use std::{env, fs};

use anyhow::{Result, ensure};
use gpu_hl::cache;
use gpu_hl::native::Code;

use super::arguments::check_signatures;
use super::kit::{common_code, declare, either, one};
use super::saved::run_saxpy;
use crate::harness::{Context, Selector, child, same};

pub(super) fn the_cache_is_cold_then_warm(context: &Context) -> Result<()> {
    either(&context.device, "", "").map(drop)?;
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

/// Changes each part of the key alone, and then goes back to the first.
pub(super) fn build_and_count(selector: &Selector) -> Result<()> {
    let (device, headers) = (selector.open()?, env::var("HEADERS")?);
    let (module, stream) = (device.compile_native(&common_code(&device)?)?, device.stream()?);
    check_signatures(&module)?;
    run_saxpy(&module)?;

    let run = |code: Code, expected: i32| {
        let mut out = stream.zeros::<i32>(1)?;
        declare::<(&mut [i32],)>(&device.compile_native(&code)?, "sum")?.launch(&stream, one(), (&mut out,))?;
        same(&stream.download(&out)?, &[expected])
    };
    let code = |include: &str, [text, option, given, file]: [i32; 4]| {
        let [cuda, opencl] = ["__global__ void sum(int* out)", "kernel void sum(global int* out)"].map(|heading| {
            format!(
                "#include \"given.h\"\n#include {include}\n{heading} {{ *out = {text} + OPTION + GIVEN + ON_DISK; }}"
            )
        });
        fs::write(format!("{headers}/outer.h"), "#include \"inner.h\"")?;
        fs::write(format!("{headers}/inner.h"), format!("#define ON_DISK {file}"))?;
        let code = either(&device, &cuda, &opencl)?.option(format!("-I{headers}")).option(format!("-DOPTION={option}"));
        anyhow::Ok(code.header("given.h", format!("#define GIVEN {given}\n#define OUTER \"outer.h\"")))
    };
    for parts in [[0; 4], [1, 0, 0, 0], [0, 2, 0, 0], [0, 0, 3, 0], [0, 0, 0, 4], [0; 4]] {
        run(code("\"outer.h\"", parts)?, parts.iter().sum())?;
    }
    // A file that a macro names cannot be followed, so such code is compiled each time.
    for file in [5, 6] {
        run(code("OUTER", [0, 0, 0, file])?, file)?;
    }
    let cache::Stats { hits, misses, .. } = cache::stats();
    println!("hits {hits}, misses {misses}");
    Ok(())
}
