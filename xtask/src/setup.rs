//! `setup`: installs the optional parts, and tells other commands where they are.
//!
//! Each step first looks at what is there, so a second run needs no network and no privileges.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::workspace;

const DEBIAN_PACKAGES: [&str; 5] = [
    "libclang-dev",
    "ocl-icd-libopencl1",
    "oclgrind",
    "opencl-c-headers",
    "pocl-opencl-icd",
];

/// The snapshots in cuda-sys are made from these versions.
const WHEELS: [&str; 3] = [
    "nvidia-cuda-nvrtc==13.0.88",
    "nvidia-cuda-profiler-api==13.0.85",
    "nvidia-cuda-runtime==13.0.96",
];

/// The same. It has 200 MB, and so is installed only when asked for.
const NCCL_WHEEL: &str = "nvidia-nccl-cu13==2.28.9";

/// Intel's OpenCL runtime for processors, and the libraries that it links to. They take 800 MB.
const INTEL_WHEELS: [&str; 3] = [
    "intel-opencl-rt==2026.2.1",
    "intel-cmplr-lib-rt==2026.2.1",
    "tbb==2023.2.0",
];

/// What tensors are tested against. They need Python 3.11.
const PYTHON_WHEELS: [&str; 2] = ["numpy==2.4.6", "scipy==1.17.1"];

/// Oclgrind installs no vendor file, so that it is never chosen by accident.
const OCLGRIND: [&str; 3] = [
    "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
    "/usr/lib/liboclgrind-rt-icd.so",
    "/usr/local/lib/liboclgrind-rt-icd.so",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also install NCCL and its header, which take 200 MB.
    #[arg(long)]
    nccl: bool,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    install_debian_packages(shell, &DEBIAN_PACKAGES)?;
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        // These wheels put their libraries beside Python's own folder, which `--target` would drop.
        install_with(shell, "--prefix", &intel_wheels(), &INTEL_WHEELS)?;
    }
    list_opencl_vendors(shell)?;
    if cfg!(target_os = "macos") {
        eprintln!("NVIDIA has no packages for macOS: leaving out the CUDA headers and NVRTC.");
    } else {
        install_wheels(shell, &wheels(), &WHEELS)?;
    }
    install_wheels(shell, &python_packages(), &PYTHON_WHEELS)?;
    if args.nccl {
        install_wheels(shell, &nccl_wheel(), &[NCCL_WHEEL])?;
    }
    eprintln!("Set up. Other xtask commands set these themselves; for plain cargo commands:");
    for (name, value) in environment() {
        println!(
            "export {name}='{}'",
            value.display().to_string().replace('\'', r"'\''")
        );
    }
    Ok(())
}

/// The variables that make builds and programs see what `setup` installed.
///
/// It has none for what is not installed, and none that the user has set.
pub(crate) fn environment() -> Vec<(&'static str, PathBuf)> {
    let toolkit = wheels().join("nvidia/cu13");
    let libraries = if cfg!(windows) { "bin/x86_64" } else { "lib" };
    let all = [
        ("GPU_HL_CUDA_INCLUDE_DIR", toolkit.join("include")),
        ("GPU_HL_NVRTC_LIBRARY", toolkit.join(libraries)),
        (
            "GPU_HL_NCCL_INCLUDE_DIR",
            nccl_wheel().join("nvidia/nccl/include"),
        ),
        ("GPU_HL_NCCL_LIBRARY", nccl_wheel().join("nvidia/nccl/lib")),
        ("OCL_ICD_VENDORS", vendors()),
        ("PYTHONPATH", python_packages()),
    ];
    all.into_iter()
        .filter(|(name, path)| env::var_os(name).is_none() && path.is_dir())
        .collect()
}

fn wheels() -> PathBuf {
    workspace::target().join("setup/wheels")
}

/// Whether `setup` has installed NCCL's header, or the user has named one.
pub(crate) fn has_nccl() -> bool {
    nccl_wheel().is_dir()
        || env::var_os("GPU_HL_NCCL_INCLUDE_DIR").is_some_and(|folder| !folder.is_empty())
}

fn nccl_wheel() -> PathBuf {
    workspace::target().join("setup/nccl")
}

fn intel_wheels() -> PathBuf {
    workspace::target().join("setup/intel-opencl")
}

fn python_packages() -> PathBuf {
    workspace::target().join("setup/python")
}

fn vendors() -> PathBuf {
    workspace::target().join("setup/opencl-vendors")
}

fn install_debian_packages(shell: &Shell, packages: &[&str]) -> Result<()> {
    if cmd!(shell, "apt-get --version").read().is_err() {
        eprintln!(
            "There is no apt-get here. Install the equivalents of: {}",
            packages.join(" ")
        );
        return Ok(());
    }
    let is_installed = |package: &str| {
        let query = cmd!(shell, "dpkg-query --show --showformat").args(["${Status}", package]);
        query
            .ignore_stderr()
            .read()
            .is_ok_and(|status| status.contains("ok installed"))
    };
    let missing: Vec<_> = packages
        .iter()
        .filter(|package| !is_installed(package))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let is_root = cmd!(shell, "id -u").read()? == "0";
    let apt_get = || {
        let env = if is_root {
            cmd!(shell, "env")
        } else {
            cmd!(shell, "sudo env")
        };
        env.args([
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
            "--quiet",
            "--yes",
        ])
    };
    // One unreachable source fails the update, though the others may have all that is needed.
    run_to_stderr(apt_get().arg("update")).ok();
    run_to_stderr(
        apt_get()
            .args(["install", "--no-install-recommends"])
            .args(missing),
    )
}

/// Runs a tool with its output on stderr, since our stdout is for other programs to read.
pub(crate) fn run_to_stderr(command: Cmd<'_>) -> Result<()> {
    let shown = command.to_string();
    eprintln!("$ {shown}");
    let status = Command::from(command)
        .stdout(io::stderr())
        .status()
        .with_context(|| format!("cannot start `{shown}`"))?;
    ensure!(status.success(), "`{shown}` failed: {status}");
    Ok(())
}

/// Makes a folder of vendor files: the system's, which include PoCL's, and one each for Oclgrind
/// and Intel's runtime.
fn list_opencl_vendors(shell: &Shell) -> Result<()> {
    let mut files = Vec::new();
    for file in shell.read_dir("/etc/OpenCL/vendors").unwrap_or_default() {
        if let Some(name) = file
            .file_name()
            .filter(|_| file.extension() == Some("icd".as_ref()))
        {
            files.push((name.to_owned(), shell.read_file(&file)?));
        }
    }
    let is_listed = files
        .iter()
        .any(|(_, library)| library.contains("oclgrind"));
    if let Some(library) = OCLGRIND
        .iter()
        .find(|path| !is_listed && Path::new(path).exists())
    {
        files.push(("oclgrind.icd".into(), format!("{library}\n")));
    }
    // Some distributions' pip adds `local` to a prefix.
    let intel =
        ["lib", "local/lib"].map(|folder| intel_wheels().join(folder).join("libintelocl.so"));
    let is_listed = files
        .iter()
        .any(|(_, library)| library.contains("libintelocl.so"));
    if let Some(library) = intel.iter().find(|path| !is_listed && path.exists()) {
        files.push(("intel-cpu.icd".into(), format!("{}\n", library.display())));
    }
    shell.remove_path(vendors())?;
    for (name, library) in files {
        shell.write_file(vendors().join(name), library)?;
    }
    Ok(())
}

/// Makes `folder` hold these Python packages and no others.
pub(crate) fn install_wheels(shell: &Shell, folder: &Path, packages: &[&str]) -> Result<()> {
    install_with(shell, "--target", folder, packages)
}

/// `layout` is the option by which pip is given the folder.
fn install_with(shell: &Shell, layout: &str, folder: &Path, packages: &[&str]) -> Result<()> {
    let stamp = folder.join("installed.txt");
    let wanted = packages.join("\n");
    if shell
        .read_file(&stamp)
        .is_ok_and(|installed| installed == wanted)
    {
        return Ok(());
    }
    let python = if cfg!(windows) { "python" } else { "python3" };
    if cmd!(shell, "{python} -m pip --version")
        .ignore_stderr()
        .read()
        .is_err()
    {
        install_debian_packages(shell, &["python3-pip"])?;
    }
    // The folder gets its name only when it is whole, so an interrupted run is never taken for one
    // that finished.
    let partial = folder.with_extension("partial");
    shell.remove_path(&partial)?;
    // Without `--ignore-installed`, pip would use or remove the user's own copy of a package.
    let pip = cmd!(
        shell,
        "{python} -m pip install --quiet --no-deps --ignore-installed --only-binary :all: {layout} {partial}"
    );
    run_to_stderr(pip.args(packages).env("PIP_ROOT_USER_ACTION", "ignore"))
        .with_context(|| format!("could not get the Python packages {}", packages.join(", ")))?;
    shell.remove_path(folder)?;
    std::fs::rename(partial, folder)?;
    Ok(shell.write_file(stamp, wanted)?)
}
