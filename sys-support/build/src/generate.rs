//! Runs bindgen so that its output depends on the vendor's headers alone.
//!
//! The headers are always read as for one target and against our own few standard headers. What
//! differs between real targets stays symbolic (`c_char`, `c_long`, `usize`, `extern "system"`),
//! so one text serves them all, and no C library need be installed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Bindings;
use crate::print::Declarations;

/// bindgen knows these names, and replaces each with Rust's own type.
const STANDARD_TYPES: &str = "\
#ifndef GPU_HL_STANDARD_TYPES
#define GPU_HL_STANDARD_TYPES
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
#endif
";

/// Without SSE, OpenCL's vector types have no members that exist on x86 only.
const CLANG_ARGUMENTS: [&str; 5] = [
    "--target=x86_64-unknown-linux-gnu",
    "-std=gnu11",
    "-nostdinc",
    "-mno-sse",
    "-mno-mmx",
];

pub(crate) fn declarations(
    bindings: &Bindings,
    folders: &[PathBuf],
    out: &Path,
) -> Result<Declarations, String> {
    // bindgen would panic where this fails.
    if !clang_sys::is_loaded() {
        clang_sys::load()?;
    }
    let standard = out.join("include");
    fs::create_dir_all(&standard).map_err(|error| error.to_string())?;
    for header in ["limits.h", "stddef.h", "stdint.h", "stdlib.h"] {
        fs::write(standard.join(header), STANDARD_TYPES).map_err(|error| error.to_string())?;
    }
    let includes = [&standard].into_iter().chain(folders);
    let text = bindgen::builder()
        .header_contents("wrapper.h", bindings.wrapper)
        .detect_include_paths(false)
        .clang_args(CLANG_ARGUMENTS)
        .clang_args(includes.map(|folder| format!("-I{}", folder.display())))
        .parse_callbacks(Box::new(WatchHeaders {
            except: standard.clone(),
        }))
        .allowlist_item(bindings.items)
        .default_enum_style(bindgen::EnumVariation::NewType {
            is_bitfield: false,
            is_global: false,
        })
        .generate_comments(false)
        .generate_cstr(true)
        .layout_tests(false)
        .use_core()
        .formatter(bindgen::Formatter::None)
        .generate()
        .map_err(|error| error.to_string())?
        .to_string();
    let file = syn::parse_file(&text).map_err(|error| error.to_string())?;
    Declarations::new(&file, bindings, &(bindings.constant_types)(folders))
}

/// Has cargo run the build script again when a header changes.
#[derive(Debug)]
struct WatchHeaders {
    /// Our own headers are written by each run, so watching them would make every build stale.
    except: PathBuf,
}

impl bindgen::callbacks::ParseCallbacks for WatchHeaders {
    fn include_file(&self, path: &str) {
        if !Path::new(path).starts_with(&self.except) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
}
