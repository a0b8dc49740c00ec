//! Checks the declarations against the C headers, and the loader against libraries made for it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::ptr::{null_mut, without_provenance_mut};

use opencl_sys::*;
use sys_support::probe;
use sys_support::testing::{self, Outcome, Probe, Test, in_child};
use tempfile::tempdir;

#[path = "../examples/opencl_saxpy.rs"]
mod example;
#[path = "../src/headers.rs"]
mod headers;

const PROBE: Probe = probe!("opencl");

fn main() -> ExitCode {
    testing::main(tests, |_| match OpenCl::load() {
        Ok(cl) => cl.origin().to_owned(),
        Err(error) => format!("error: {error}"),
    })
}

fn tests() -> Vec<Test> {
    let has_headers = matching_headers().is_ok();
    let has_device = OpenCl::load()
        .is_ok_and(|cl| example::first_devices(&cl).is_ok_and(|devices| !devices.is_empty()));
    vec![
        (
            "layouts_match_the_headers",
            has_headers,
            layouts_match_the_headers,
        ),
        (
            "constants_have_their_parameters_types",
            true,
            constants_have_their_parameters_types,
        ),
        (
            "a_missing_symbol_is_an_error",
            true,
            a_missing_symbol_is_an_error,
        ),
        (
            "extensions_come_from_their_platform",
            true,
            extensions_come_from_their_platform,
        ),
        (
            "what_is_not_the_library_is_refused",
            true,
            what_is_not_the_library_is_refused,
        ),
        (
            "a_variable_ends_the_search",
            true,
            a_variable_ends_the_search,
        ),
        ("the_example_runs", has_device, || Ok(example::main()?)),
    ]
}

/// The installed headers, if they declare the functions that are bound and no others. They have no
/// version number, and those of another date lack or change items.
fn matching_headers() -> Outcome<Vec<PathBuf>> {
    let folders = headers::include_folders().ok_or("the OpenCL headers are not installed")?;
    let mut declared = PROBE.functions(PROBE.wrapper, &folders, "cl")?;
    let mut bound = [OpenCl::FUNCTIONS, Extensions::FUNCTIONS].concat();
    declared.sort();
    bound.sort();
    let matches = declared == bound || BINDINGS_SOURCE != BindingsSource::Snapshot;
    if matches {
        Ok(folders)
    } else {
        Err("the OpenCL headers are of another date".into())
    }
}

fn layouts_match_the_headers() -> Outcome {
    for expected in [
        "offsetof(cl_image_desc, buffer)",
        "_Alignof(cl_double16)",
        "CL_MEM_SIZE",
    ] {
        assert!(
            PROBE.facts.iter().any(|(fact, _)| *fact == expected),
            "{expected} is not probed"
        );
    }
    PROBE.check(&matching_headers()?, &[])
}

fn constants_have_their_parameters_types() -> Outcome {
    let statuses: [cl_int; 4] = [CL_SUCCESS, CL_INVALID_VALUE, CL_COMPLETE, CL_BUILD_ERROR];
    let bits: [cl_bitfield; 3] = [CL_MEM_READ_ONLY, CL_MEM_HOST_NO_ACCESS, CL_DEVICE_TYPE_ALL];
    let queries: [cl_uint; 2] = [CL_DEVICE_NAME, CL_DEVICE_WARP_SIZE_NV];
    let property: cl_context_properties = CL_CONTEXT_PLATFORM;
    assert_eq!((statuses, bits), ([0, -30, 0, -2], [4, 512, 0xFFFF_FFFF]));
    assert_eq!((queries, property), ([0x102B, 0x4003], 0x1084));
    Ok(())
}

const SMALL_LIBRARY: &str = "
    EXPORT int clGetPlatformIDs(unsigned room, void **list, unsigned *n) { *n = 7; return 0; }";

fn open(folder: &Path, source: &str) -> Outcome<OpenCl> {
    let path = folder.join("library.so");
    PROBE.library(&path, source)?;
    // SAFETY: the functions of this file's sources have the right signatures.
    Ok(unsafe { OpenCl::open(path) }?)
}

fn a_missing_symbol_is_an_error() -> Outcome {
    let folder = tempdir()?;
    let cl = open(folder.path(), SMALL_LIBRARY)?;
    let mut count = 0;
    // SAFETY: the one function that is present is given a live integer.
    unsafe {
        assert_eq!(
            (cl.clGetPlatformIDs(0, null_mut(), &mut count)?, count),
            (CL_SUCCESS, 7)
        );
        assert_eq!(cl.clFinish(null_mut()).unwrap_err().name, "clFinish");
        assert!(
            cl.extensions(null_mut())
                .clTerminateContextKHR(null_mut())
                .is_err()
        );
    }
    Ok(())
}

fn extensions_come_from_their_platform() -> Outcome {
    let source = r#"#include <string.h>
        static int terminate(void *context) { return -34; }
        EXPORT void *clGetExtensionFunctionAddressForPlatform(void *platform, const char *name) {
            return platform == (void *)8 && !strcmp(name, "clTerminateContextKHR") ? terminate : 0;
        }"#;
    let folder = tempdir()?;
    let cl = open(folder.path(), &format!("{source}{SMALL_LIBRARY}"))?;
    // SAFETY: this library only compares the platform, and ignores the context.
    unsafe {
        let [with, without] = [8, 16].map(|id| cl.extensions(without_provenance_mut(id)));
        drop(cl);
        assert_eq!(
            with.clTerminateContextKHR(null_mut()),
            Ok(CL_INVALID_CONTEXT)
        );
        assert!(!with.has("clMemFreeINTEL") && !without.has("clTerminateContextKHR"));
    }
    for name in [
        "clCreateProgramWithIL",
        "clSVMAlloc",
        "clCreateImage3D",
        "clCreateFromGLBuffer",
    ] {
        assert!(
            OpenCl::FUNCTIONS.contains(&name),
            "{name} is not an extension"
        );
    }
    Ok(())
}

fn what_is_not_the_library_is_refused() -> Outcome {
    let folder = tempdir()?;
    let error = open(folder.path(), "EXPORT int other(void) { return 0; }").unwrap_err();
    assert!(
        error.to_string().contains("library.so: not OpenCL"),
        "{error}"
    );
    Ok(())
}

fn a_variable_ends_the_search() -> Outcome {
    let folder = tempdir()?;
    let file = folder.path().join("library.so");
    let error = in_child("", &[("GPU_HL_OPENCL_LIBRARY", &file)])?;
    assert!(error.contains("GPU_HL_OPENCL_LIBRARY is set"), "{error}");
    assert!(
        error.contains(&format!("\n  {}: ", file.display())),
        "{error}"
    );
    PROBE.library(&file, SMALL_LIBRARY)?;
    assert_eq!(
        Path::new(&in_child("", &[("GPU_HL_OPENCL_LIBRARY", &file)])?),
        file
    );
    Ok(())
}
