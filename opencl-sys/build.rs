//! Says which of Khronos's declarations are bound, and gives their constants types.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use sys_build::Bindings;

#[path = "src/headers.rs"]
mod headers;

/// An extension's functions end in their owner's tag, such as `KHR` or `INTEL`.
fn function(name: &str) -> Option<(&'static str, &str)> {
    let tag = name
        .chars()
        .rev()
        .take_while(char::is_ascii_uppercase)
        .count();
    let is_extension = tag >= 2 && !name.ends_with("IL") && !name.ends_with("SVM");
    Some((if is_extension { "Extensions" } else { "OpenCl" }, name))
}

/// A macro has no type in C. The headers name it in a comment above each group of macros; where
/// they do not, a shift makes a bit field, except in the 32-bit masks of versions and of video.
fn constant_types(folders: &[PathBuf]) -> HashMap<String, String> {
    let mut types = HashMap::new();
    for header in ["CL/cl.h", "CL/cl_gl.h", "CL/cl_ext.h"] {
        let text = folders
            .iter()
            .find_map(|folder| fs::read_to_string(folder.join(header)).ok());
        let mut group = None;
        for line in text.iter().flat_map(|text| text.lines()) {
            let mut words = line.split_whitespace();
            match (words.next(), words.next(), words.next()) {
                (Some("#define"), Some(name), Some(value)) => {
                    let ty = match name {
                        "CL_SUCCESS" | "CL_COMPLETE" | "CL_RUNNING" | "CL_SUBMITTED"
                        | "CL_QUEUED" => Some("cl_int"),
                        _ if value.starts_with('-') => Some("cl_int"),
                        _ if group.is_some() || !line.contains("<<") => group,
                        _ if name.starts_with("CL_AVC_") || name.starts_with("CL_VERSION_") => {
                            Some("cl_uint")
                        }
                        _ => Some("cl_bitfield"),
                    };
                    types.extend(ty.map(|ty| (name.to_owned(), ty.to_owned())));
                }
                (Some("/*"), Some(ty), _) if ty.starts_with("cl_") => group = Some(ty),
                (Some(word), ..) if !word.starts_with('#') => group = None,
                _ => {}
            }
        }
    }
    types
}

fn main() -> std::io::Result<()> {
    Bindings {
        name: "opencl",
        wrapper: "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/opencl.h>\n",
        include_folders: headers::include_folders,
        variables: &["GPU_HL_OPENCL_INCLUDE_DIR", "CONDA_PREFIX", "CUDA_PATH"],
        items: "cl[A-Z_].*|CL_.*",
        function,
        constant_types,
    }
    .write()
}
