//! Where CUDA toolkits are installed.
//!
//! The order is: `CUDA_PATH`, `CUDA_HOME`, the active conda environment, NVIDIA's Python packages,
//! and the installers' usual folders, the newest version first.

use std::path::PathBuf;

use sys_support::folders::{conda_roots, entries, existing, python_packages, variable};

/// The folders that may hold a toolkit's `include` and `lib`, the preferred one first.
pub fn roots() -> Vec<PathBuf> {
    let mut roots = Vec::from_iter(["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(variable));
    for root in conda_roots() {
        roots.extend(entries(root.join("targets"), ""));
        roots.push(root);
    }
    for packages in python_packages() {
        // CUDA 13's packages share `nvidia/cu13`; those of CUDA 12 have a folder each.
        let nvidia = packages.join("nvidia");
        roots.extend(entries(&nvidia, "cu1"));
        roots.extend(entries(&nvidia, "cuda_"));
    }
    if let Some(programs) = variable("ProgramFiles") {
        roots.extend(entries(
            programs.join("NVIDIA GPU Computing Toolkit/CUDA"),
            "v",
        ));
    }
    if cfg!(unix) {
        roots.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
        roots.extend(entries("/usr/local", "cuda-"));
        roots.extend(entries("/Developer/NVIDIA", "CUDA-"));
        roots.push("/usr".into());
    }
    roots.retain(|root| root.is_dir());
    roots
}

/// The folders to search so that all of `headers` are found, or `None` if one is not installed.
///
/// If `GPU_HL_CUDA_INCLUDE_DIR` is set, no other folder is considered.
///
/// ```
/// assert_eq!(cuda_sys::toolkit::include_folders(&["cuda.h", "no-such-header.h"]), None);
/// ```
pub fn include_folders(headers: &[&str]) -> Option<Vec<PathBuf>> {
    let candidates = match variable("GPU_HL_CUDA_INCLUDE_DIR") {
        Some(folder) => vec![folder],
        None => existing(roots(), &["include"]),
    };
    let find = |header| {
        candidates
            .iter()
            .find(|folder| folder.join(header).is_file())
            .cloned()
    };
    let mut folders = headers.iter().map(find).collect::<Option<Vec<_>>>()?;
    folders.dedup();
    Some(folders)
}

/// The folders that may hold NCCL's `include` and `lib`: `NCCL_HOME`, its Python package, then the
/// toolkits.
pub fn nccl_roots() -> Vec<PathBuf> {
    let packages = existing(python_packages(), &["nvidia/nccl"]);
    variable("NCCL_HOME")
        .into_iter()
        .chain(packages)
        .chain(roots())
        .collect()
}

/// The folders to search so that `nccl.h` and what it includes are found, or `None` if one is not
/// installed.
///
/// If `GPU_HL_NCCL_INCLUDE_DIR` is set, `nccl.h` is looked for nowhere else.
pub fn nccl_include_folders() -> Option<Vec<PathBuf>> {
    let candidates = variable("GPU_HL_NCCL_INCLUDE_DIR")
        .map_or_else(|| existing(nccl_roots(), &["include"]), |f| vec![f]);
    let own = candidates
        .into_iter()
        .find(|folder| folder.join("nccl.h").is_file())?;
    Some(
        [
            vec![own],
            include_folders(&["cuda_runtime.h", "cuda_fp16.h"])?,
        ]
        .concat(),
    )
}
