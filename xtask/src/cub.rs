//! Builds the shim through which the benchmarks call CUB. Nothing else needs nvcc.

use std::env::{self, consts};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{setup, workspace};

const SOURCE: &str = "bench/cub/shim.cu";

/// nvcc, and CUB 3.0.1.
const WHEELS: [&str; 5] = [
    "nvidia-cuda-cccl==13.0.85",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-nvvm==13.0.88",
];

const FLAGS: &[&str] = &[
    "-std=c++17",
    "-O3",
    "-DNDEBUG",
    "--shared",
    "--cudart=static",
];

/// The library then needs only the C runtime and the driver, and exports only the shim.
const GCC_FLAGS: &[&str] = &[
    "-Xcompiler=-fPIC,-fvisibility=hidden,-static-libstdc++,-static-libgcc,-s",
    "-Xlinker=--exclude-libs=ALL",
];

/// The name by which the benchmarks look for it beside themselves.
pub(crate) fn file_name() -> String {
    format!("{}cub_shim{}", consts::DLL_PREFIX, consts::DLL_SUFFIX)
}

/// The library for `architecture`, which is built unless the same source has been before.
pub(crate) fn library(shell: &Shell, architecture: &str) -> Result<PathBuf> {
    let flags = [FLAGS, if cfg!(windows) { &[] } else { GCC_FLAGS }].concat();
    let mut hasher = DefaultHasher::new();
    (shell.read_file(SOURCE)?, &flags).hash(&mut hasher);
    let folder = workspace::target().join(format!("cub/{architecture}-{:016x}", hasher.finish()));
    let library = folder.join(file_name());
    if !library.exists() {
        let (nvcc, search) = nvcc(shell)?;
        let partial = shell
            .create_dir(folder)?
            .join(format!("partial{}", consts::DLL_SUFFIX));
        let build = cmd!(
            shell,
            "{nvcc} {flags...} {search...} -arch={architecture} -o {partial} {SOURCE}"
        );
        setup::run_to_stderr(build).context("could not build the CUB shim")?;
        std::fs::rename(partial, &library)?;
    }
    Ok(library)
}

/// The compiler, and the flags that it needs to find its own libraries.
fn nvcc(shell: &Shell) -> Result<(PathBuf, Vec<PathBuf>)> {
    let name = format!("nvcc{}", consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path)
        .chain(env::var_os("CUDA_PATH").map(|root| PathBuf::from(root).join("bin")));
    if let Some(installed) = folders
        .map(|folder| folder.join(&name))
        .find(|file| file.is_file())
    {
        return Ok((installed, Vec::new()));
    }
    ensure!(!cfg!(target_os = "macos"), "NVIDIA has no nvcc for macOS");
    let wheels = workspace::target().join("setup/nvcc");
    setup::install_wheels(shell, &wheels, &WHEELS)?;
    // On Linux it looks in `lib64`, which the wheels do not have.
    let toolkit = wheels.join("nvidia/cu13");
    Ok((
        toolkit.join("bin").join(name),
        vec!["-L".into(), toolkit.join("lib")],
    ))
}
