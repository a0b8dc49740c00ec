//! Where the OpenCL headers are installed. Only the build script and the tests need them.

use std::path::PathBuf;

use sys_support::folders::{conda_roots, existing, variable};

/// The folder that holds `CL/opencl.h`. If `GPU_HL_OPENCL_INCLUDE_DIR` is set, no other is tried.
pub(crate) fn include_folders() -> Option<Vec<PathBuf>> {
    let candidates = match variable("GPU_HL_OPENCL_INCLUDE_DIR") {
        Some(folder) => vec![folder],
        None => {
            let system = ["/usr/local", "/usr", "/opt/homebrew/opt/opencl-headers"];
            let roots = conda_roots().into_iter().chain(system.map(PathBuf::from));
            existing(roots.chain(variable("CUDA_PATH")), &["include"])
        }
    };
    let folder = candidates
        .into_iter()
        .find(|folder| folder.join("CL/opencl.h").is_file())?;
    Some(vec![folder])
}
