//! Whatever is wrong with a vendor's library, the error names what was tried, and the host still
//! works.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gpu_hl::{Device, HostOptions};

use crate::harness::{Context, Selector, c_compiler, child, skip};

/// A toolkit's stand-in for the driver, and an OpenCL loader with no driver behind it.
const STUB: &str = "
    int cuInit(unsigned flags) { return 34; }
    int cuDriverGetVersion(int *version) { return 34; }
    int clGetPlatformIDs(unsigned room, void **to, unsigned *count) { return -1001; }";

/// The first calls succeed, and the next function is missing.
const INCOMPLETE: &str = "
    int cuInit(unsigned flags) { return 0; }
    int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
    int clGetPlatformIDs(unsigned room, void **to, unsigned *count) {
        static void *platform;
        if (room) *to = &platform;
        if (count) *count = 1;
        return 0;
    }";

/// Makes `library` the only one for both vendors, and looks for `words` in CUDA's error and in
/// OpenCL's.
fn check(context: &Context, library: &Path, words: [&str; 2]) -> Result<()> {
    let process = child(context, "devices::print_best").env("GPU_HL_DEVICE", "");
    let output = process
        .env("GPU_HL_CUDA_LIBRARY", library)
        .env("GPU_HL_OPENCL_LIBRARY", library)
        .run()?;
    ensure!(output.contains("best: host."), "the host was not chosen");
    for (start, word) in ["no cuda:", "no opencl:"].into_iter().zip(words) {
        let line = output
            .lines()
            .find(|line| line.starts_with(start))
            .unwrap_or_default();
        ensure!(
            line.contains(&*library.to_string_lossy()) && line.contains(word),
            "no `{word}` or path in: {line}"
        );
    }
    Ok(())
}

pub(super) fn a_missing_library(context: &Context) -> Result<()> {
    let (folder, variables) = (
        tempfile::tempdir()?,
        ["GPU_HL_CUDA_LIBRARY", "GPU_HL_OPENCL_LIBRARY"],
    );
    let file = folder.path().join("library");
    check(context, folder.path(), variables)?;
    check(context, &file, variables)?;
    fs::write(&file, "no library at all")?;
    check(context, &file, variables)
}

fn build(folder: &Path, name: &str, source: &str) -> Result<PathBuf> {
    let mut compiler = c_compiler().map_err(|_| skip("there is no C compiler"))?;
    let (file, library) = (
        folder.join(name).with_extension("c"),
        folder.join(name).with_extension("so"),
    );
    fs::write(&file, source)?;
    ensure!(
        compiler
            .args(["-shared", "-fPIC", "-o"])
            .args([&library, &file])
            .status()?
            .success()
    );
    Ok(library)
}

pub(super) fn a_broken_library(context: &Context) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let cases = [
        (
            "other",
            "int other(void) { return 0; }",
            ["cuDriverGetVersion", "clGetPlatformIDs"],
        ),
        ("refusing", STUB, ["stub", ".icd"]),
        (
            "incomplete",
            INCOMPLETE,
            ["cuDeviceGetCount", "clGetDeviceIDs"],
        ),
    ];
    cases.iter().try_for_each(|(name, source, words)| {
        check(context, &build(folder.path(), name, source)?, *words)
    })
}

pub(super) fn print_nvrtc(_: &Selector) -> Result<()> {
    if let Err(error) = Device::host(HostOptions::default().compile_for_cuda(90)) {
        println!("no NVRTC: {}", error.to_string().replace('\n', " "));
    }
    Ok(())
}

/// CUDA cannot be used, and another device takes its place unless CUDA was asked for.
pub(super) fn without_nvrtc(context: &Context) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let run = |name| {
        child(context, name)
            .env("GPU_HL_DEVICE", "")
            .env("GPU_HL_NVRTC_LIBRARY", folder.path())
            .run()
    };
    let output = run("devices::print_nvrtc")?;
    ensure!(
        output.contains("no NVRTC:") && output.contains(&*folder.path().to_string_lossy()),
        "{output}"
    );
    let output = run("devices::print_best")?;
    ensure!(
        output.contains("no cuda:")
            && (output.contains("best: opencl") || output.contains("best: host."))
    );
    Ok(())
}
