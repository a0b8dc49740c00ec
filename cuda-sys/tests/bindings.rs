//! Checks the declarations against the C headers, and the loaders against libraries made for it.

use std::ffi::{c_uint, c_void};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::ptr::null;
use std::sync::Arc;

use cuda_sys::driver::*;
use cuda_sys::nccl::*;
use cuda_sys::nvrtc::*;
use cuda_sys::toolkit;
use sys_support::probe;
use sys_support::testing::{self, Outcome, Probe, Test, in_child};
use tempfile::tempdir;

#[path = "../examples/cuda_saxpy.rs"]
mod example;

const DRIVER: Probe = probe!("driver");
const NCCL: Probe = probe!("nccl");
const NVRTC: Probe = probe!("nvrtc");

fn main() -> ExitCode {
    testing::main(tests, |request| {
        let origin = match request {
            "driver" => Driver::load().map(|driver| driver.origin().to_owned()),
            // As below: no NCCL that is installed is this new.
            "nccl" => Nccl::load_at_least(90_100).map(|nccl| nccl.origin().to_owned()),
            "choosy" => {
                let accept = |nvrtc: &Nvrtc| match nvrtc.origin().contains("lib64") {
                    true => Err("it lacks the chip".to_owned()),
                    false => Ok(()),
                };
                Nvrtc::load_if(1000, accept).map(|nvrtc| nvrtc.origin().to_owned())
            }
            // Only the NVRTC that a test makes is this old, so one that is installed is passed
            // over.
            _ => Nvrtc::load_for_driver(1000).map(|nvrtc| nvrtc.origin().to_owned()),
        };
        origin.unwrap_or_else(|error| format!("error: {error}"))
    })
}

fn tests() -> Vec<Test> {
    let (has_headers, is_linux) = (headers().is_ok(), cfg!(target_os = "linux"));
    let nvrtc = Nvrtc::load().is_ok();
    // SAFETY: the function takes no pointers.
    let gpu = Driver::load().is_ok_and(|cu| unsafe { cu.cuInit(0) } == Ok(CUresult::CUDA_SUCCESS));
    vec![
        (
            "layouts_match_the_headers",
            has_headers,
            layouts_match_the_headers,
        ),
        (
            "the_probe_sees_a_difference",
            has_headers,
            the_probe_sees_a_difference,
        ),
        (
            "every_declared_function_is_bound",
            has_headers,
            every_declared_function_is_bound,
        ),
        (
            "nccl_matches_its_header",
            nccl_headers().is_ok(),
            nccl_matches_its_header,
        ),
        (
            "nccl_is_found_if_it_is_new_enough",
            is_linux,
            nccl_is_found_if_it_is_new_enough,
        ),
        (
            "old_versions_are_bound_but_not_ancient_ones",
            true,
            old_versions_are_bound,
        ),
        ("enums_hold_unknown_values", true, enums_hold_unknown_values),
        (
            "a_table_calls_and_keeps_its_lookup",
            true,
            a_table_calls_and_keeps_its_lookup,
        ),
        (
            "a_missing_symbol_is_an_error",
            true,
            a_missing_symbol_is_an_error,
        ),
        (
            "what_is_not_the_library_is_refused",
            true,
            what_is_not_the_library_is_refused,
        ),
        (
            "a_variable_ends_the_search",
            is_linux,
            a_variable_ends_the_search,
        ),
        (
            "nvrtc_is_found_in_environments",
            is_linux,
            nvrtc_is_found_in_environments,
        ),
        (
            "an_unsuitable_nvrtc_is_passed_over",
            is_linux,
            an_unsuitable_nvrtc_is_passed_over,
        ),
        (
            "nvrtc_newer_than_the_driver_is_refused",
            is_linux,
            newer_nvrtc_is_refused,
        ),
        ("nvrtc_makes_a_cubin", nvrtc, nvrtc_makes_a_cubin),
        ("the_example_runs", gpu && nvrtc, || Ok(example::main()?)),
    ]
}

/// The installed headers, if they are of the bindings' version: others lack or change items.
fn headers() -> Outcome<Vec<PathBuf>> {
    let folders = toolkit::include_folders(&["cuda.h", "cudaProfiler.h", "nvrtc.h"]);
    let folders = folders.ok_or("the CUDA headers are not installed")?;
    let text = std::fs::read_to_string(folders[0].join("cuda.h"))?;
    let matches = text.contains(&format!("#define CUDA_VERSION {CUDA_VERSION}"));
    if matches {
        Ok(folders)
    } else {
        Err("the CUDA headers are of another version".into())
    }
}

fn layouts_match_the_headers() -> Outcome {
    let written_out = [
        ("CU_STREAM_LEGACY", CU_STREAM_LEGACY as u64),
        ("CU_STREAM_PER_THREAD", CU_STREAM_PER_THREAD as u64),
        ("CU_LAUNCH_PARAM_END", CU_LAUNCH_PARAM_END as u64),
        (
            "CU_LAUNCH_PARAM_BUFFER_POINTER",
            CU_LAUNCH_PARAM_BUFFER_POINTER as u64,
        ),
        (
            "CU_LAUNCH_PARAM_BUFFER_SIZE",
            CU_LAUNCH_PARAM_BUFFER_SIZE as u64,
        ),
        ("CU_DEVICE_CPU", CU_DEVICE_CPU as u64),
        ("CU_DEVICE_INVALID", CU_DEVICE_INVALID as u64),
    ];
    for expected in [
        "offsetof(CUDA_RESOURCE_DESC_v1, res.pitch2D.pitchInBytes)",
        "_Alignof(CUtensorMap)",
        "(unsigned)CUDA_ERROR_UNKNOWN",
    ] {
        assert!(
            DRIVER.facts.iter().any(|(fact, _)| *fact == expected),
            "{expected} is not probed"
        );
    }
    DRIVER.check(&headers()?, &written_out)?;
    NVRTC.check(&headers()?, &[])
}

fn the_probe_sees_a_difference() -> Outcome {
    let error = NVRTC
        .check(&headers()?, &[("sizeof(nvrtcResult)", 3)])
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "sizeof(nvrtcResult) is 4 in C and 3 in Rust\n"
    );
    Ok(())
}

fn every_declared_function_is_bound() -> Outcome {
    let source = "#include <cuda.h>\n#include <cudaProfiler.h>\n#include <nvrtc.h>\n";
    for (prefix, table) in [("cu", Driver::FUNCTIONS), ("nvrtc", Nvrtc::FUNCTIONS)] {
        let mut declared = DRIVER.functions(source, &headers()?, prefix)?;
        assert!(
            declared.len() > table.len() / 2,
            "only {} were declared",
            declared.len()
        );
        declared.retain(|name| !table.contains(&name.as_str()));
        assert!(declared.is_empty(), "not bound: {declared:?}");
    }
    Ok(())
}

fn nccl_headers() -> Outcome<Vec<PathBuf>> {
    let folders = toolkit::nccl_include_folders().ok_or("NCCL's header is not installed")?;
    let text = std::fs::read_to_string(folders[0].join("nccl.h"))?;
    let matches = text.contains(&format!("#define NCCL_VERSION_CODE {NCCL_VERSION_CODE}"));
    if matches {
        Ok(folders)
    } else {
        Err("NCCL's header is of another version".into())
    }
}

fn nccl_matches_its_header() -> Outcome {
    let config = NCCL_CONFIG_INITIALIZER;
    let written_out = [
        (
            "((ncclConfig_t)NCCL_CONFIG_INITIALIZER).size",
            config.size as u64,
        ),
        (
            "((ncclConfig_t)NCCL_CONFIG_INITIALIZER).magic",
            config.magic.into(),
        ),
        (
            "((ncclConfig_t)NCCL_CONFIG_INITIALIZER).version",
            config.version.into(),
        ),
        (
            "((ncclConfig_t)NCCL_CONFIG_INITIALIZER).blocking",
            config.blocking as u64,
        ),
    ];
    NCCL.check(&nccl_headers()?, &written_out)?;
    let mut declared = NCCL.functions(NCCL.wrapper, &nccl_headers()?, "nccl")?;
    assert!(
        declared.len() >= Nccl::FUNCTIONS.len(),
        "only {} were declared",
        declared.len()
    );
    declared.retain(|name| !Nccl::FUNCTIONS.contains(&name.as_str()));
    assert!(declared.is_empty(), "not bound: {declared:?}");
    Ok(())
}

fn nccl_is_found_if_it_is_new_enough() -> Outcome {
    let (home, packages) = (tempdir()?, tempdir()?);
    let variables = [("NCCL_HOME", home.path()), ("PYTHONPATH", packages.path())];
    let source =
        |version| format!("EXPORT int ncclGetVersion(int *v) {{ *v = {version}; return 0; }}");
    let (old, new) = (
        home.path().join("lib/libnccl.so.2"),
        packages.path().join("nvidia/nccl/lib/libnccl.so.2"),
    );
    NCCL.library(&old, &source(2804))?;
    let error = in_child("nccl", &variables)?;
    assert!(
        error.contains(&format!(
            "{}: NCCL 2.8.4 is older than 9.1.0",
            old.display()
        )),
        "{error}"
    );
    NCCL.library(&new, &source(90_100))?;
    assert_eq!(Path::new(&in_child("nccl", &variables)?), new);
    Ok(())
}

fn old_versions_are_bound() -> Outcome {
    for name in [
        "cuEventElapsedTime",
        "cuEventElapsedTime_v2",
        "cuCtxCreate_v2",
        "cuMemAdvise",
    ] {
        assert!(Driver::FUNCTIONS.contains(&name), "{name}");
    }
    for name in [
        "cuMemAlloc",
        "cuMemcpyHtoD",
        "cuMemcpy2D",
        "cuLaunchKernel_ptsz",
    ] {
        assert!(!Driver::FUNCTIONS.contains(&name), "{name}");
    }
    Ok(())
}

fn enums_hold_unknown_values() -> Outcome {
    assert_eq!(format!("{:?}", CUresult(700)), "CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_eq!(CUresult(123_456).name(), None);
    assert!(format!("{:?}", CUresult(123_456)).ends_with("(123456)"));
    Ok(())
}

fn a_table_calls_and_keeps_its_lookup() -> Outcome {
    extern "system" fn init(flags: c_uint) -> CUresult {
        CUresult(flags + 1)
    }
    let owner = Arc::new("cuInit");
    let watch = Arc::downgrade(&owner);
    let lookup = move |name: &str| {
        if name == *owner {
            init as *const c_void
        } else {
            null()
        }
    };
    // SAFETY: `init` has the signature of `cuInit`.
    let driver = unsafe { Driver::from_lookup(lookup) }.clone();
    // SAFETY: `init` accepts any flags.
    let status = unsafe { driver.cuInit(1) };
    assert_eq!(status, Ok(CUresult::CUDA_ERROR_OUT_OF_MEMORY));
    assert_eq!(watch.strong_count(), 1);
    drop(driver);
    assert_eq!(watch.strong_count(), 0);
    Ok(())
}

const SMALL_DRIVER: &str = "EXPORT int cuDriverGetVersion(int *v) { *v = 12000; return 0; }";

fn a_missing_symbol_is_an_error() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("small.so");
    DRIVER.library(&path, SMALL_DRIVER)?;
    let mut version = 0;
    // SAFETY: the library's one function has the right signature, and is given a live integer.
    let (driver, missing) = unsafe {
        let driver = Driver::open(&path)?;
        assert_eq!(
            driver.cuDriverGetVersion(&mut version)?,
            CUresult::CUDA_SUCCESS
        );
        (driver.clone(), driver.cuProfilerStart().unwrap_err())
    };
    assert_eq!(version, 12000);
    assert_eq!(missing.name, "cuProfilerStart");
    assert!(missing.to_string().contains("`cuProfilerStart`"));
    assert!(driver.has("cuDriverGetVersion") && !driver.has("cuInit") && !driver.has("printf"));
    Ok(())
}

fn what_is_not_the_library_is_refused() -> Outcome {
    let folder = tempdir()?;
    let path = |name| folder.path().join(name);
    let stub = "EXPORT int cuDriverGetVersion(int *v) { return 34; }
                EXPORT int nvrtcVersion(int *major, int *minor) { return 11; }";
    DRIVER.library(&path("a.so"), stub)?;
    DRIVER.library(&path("b.so"), "EXPORT int other(void) { return 0; }")?;
    std::fs::write(path("c.so"), "not a library")?;
    let cases = [
        ("a.so", "stub"),
        ("b.so", "it has no `"),
        ("c.so", ""),
        ("absent.so", ""),
    ];
    for (name, reason) in cases {
        // SAFETY: what functions these files have, have the right signatures.
        let errors = unsafe {
            [
                Driver::open(path(name)).err(),
                Nvrtc::open(path(name)).err(),
            ]
        };
        for error in errors {
            let error = error.ok_or(format!("{name} was accepted"))?;
            let [attempt] = error.attempts() else {
                panic!("{error}")
            };
            assert_eq!(attempt.path, path(name));
            assert!(
                attempt.reason.contains(reason) && !attempt.reason.is_empty(),
                "{error}"
            );
            assert!(
                error
                    .to_string()
                    .contains(&format!("{name}: {}", attempt.reason)),
                "{error}"
            );
        }
    }
    Ok(())
}

fn a_variable_ends_the_search() -> Outcome {
    let folder = tempdir()?;
    let load = |path: &Path| in_child("driver", &[("GPU_HL_CUDA_LIBRARY", path)]);
    let error = load(folder.path())?;
    assert!(error.contains("GPU_HL_CUDA_LIBRARY is set"), "{error}");
    assert!(
        error.contains(&format!("{}: no libcuda.so.1", folder.path().display())),
        "{error}"
    );
    assert_eq!(error.lines().count(), 2, "{error}");

    let file = folder.path().join("libcuda.so.1");
    DRIVER.library(&file, SMALL_DRIVER)?;
    assert_eq!(Path::new(&load(&file)?), file);
    assert_eq!(Path::new(&load(folder.path())?), file);
    Ok(())
}

/// Makes an NVRTC that, like the real one, works only if it can open its builtins by bare name.
fn make_nvrtc(folder: &Path, major: u32) -> Outcome<PathBuf> {
    NVRTC.library(&folder.join("libnvrtc-builtins.so.1.0"), "int builtins;")?;
    let source = format!(
        r#"#include <dlfcn.h>
        int nvrtcVersion(int *major, int *minor) {{
            *major = {major}, *minor = 4;
            return dlopen("libnvrtc-builtins.so.1.0", RTLD_NOW) ? 0 : 7;
        }}"#
    );
    let file = folder.join("libnvrtc.so.12");
    NVRTC.library(&file, &source)?;
    Ok(file)
}

fn nvrtc_is_found_in_environments() -> Outcome {
    for (variable, place) in [
        ("CUDA_PATH", "lib64"),
        ("CUDA_HOME", "lib"),
        ("CONDA_PREFIX", "lib"),
        ("CONDA_PREFIX", "targets/x86_64-linux/lib"),
        (
            "VIRTUAL_ENV",
            "lib/python3.12/site-packages/nvidia/cu13/lib",
        ),
        ("PYTHONPATH", "nvidia/cuda_nvrtc/lib"),
        ("GPU_HL_NVRTC_LIBRARY", ""),
    ] {
        let root = tempdir()?;
        let file = make_nvrtc(&root.path().join(place), 1)?;
        assert_eq!(
            Path::new(&in_child("nvrtc", &[(variable, root.path())])?),
            file,
            "{variable}"
        );
    }
    Ok(())
}

fn newer_nvrtc_is_refused() -> Outcome {
    let (new, old) = (tempdir()?, tempdir()?);
    let refused = make_nvrtc(&new.path().join("lib"), 2)?;
    let variables = [("CUDA_PATH", new.path()), ("CUDA_HOME", old.path())];
    let error = in_child("nvrtc", &variables)?;
    let expected = format!(
        "{}: NVRTC 2.4 is newer than the CUDA 1 driver",
        refused.display()
    );
    for part in [
        &expected,
        "\n  libnvrtc.so.13: ",
        "set GPU_HL_NVRTC_LIBRARY",
    ] {
        assert!(error.contains(part), "{error}");
    }
    let accepted = make_nvrtc(&old.path().join("lib"), 1)?;
    assert_eq!(Path::new(&in_child("nvrtc", &variables)?), accepted);
    Ok(())
}

fn an_unsuitable_nvrtc_is_passed_over() -> Outcome {
    let (first, second) = (tempdir()?, tempdir()?);
    let refused = make_nvrtc(&first.path().join("lib64"), 1)?;
    let variables = [("CUDA_PATH", first.path()), ("CUDA_HOME", second.path())];
    let error = in_child("choosy", &variables)?;
    assert!(
        error.contains(&format!("{}: it lacks the chip", refused.display())),
        "{error}"
    );
    // It has the same name as the refused one, which stays loaded.
    let accepted = make_nvrtc(&second.path().join("lib"), 1)?;
    assert_eq!(Path::new(&in_child("choosy", &variables)?), accepted);
    Ok(())
}

fn nvrtc_makes_a_cubin() -> Outcome {
    assert!(example::compile(&Nvrtc::load()?, "sm_90")?.starts_with(b"\x7fELF"));
    Ok(())
}
