//! Checks the declarations against our headers and AMD's, and the loader against libraries made for
//! it.

use std::path::Path;
use std::process::ExitCode;
use std::ptr::null_mut;

use cal_sys::*;
use sys_support::testing::{self, Outcome, Probe, Test, in_child};
use sys_support::{folders, probe};
use tempfile::tempdir;

const PROBE: Probe = probe!("cal");
const OUR_HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");

fn main() -> ExitCode {
    testing::main(tests, |_| match (Runtime::load(), Compiler::load()) {
        (Ok(runtime), Ok(compiler)) => format!("{} {}", runtime.origin(), compiler.origin()),
        (Err(error), _) | (_, Err(error)) => format!("error: {error}"),
    })
}

fn tests() -> Vec<Test> {
    vec![
        ("layouts_match_our_headers", true, layouts_match_our_headers),
        (
            "everything_matches_amds_headers",
            folders::variable("CAL_INCLUDE_DIR").is_some(),
            everything_matches_amds,
        ),
        (
            "extensions_are_found_by_their_ids",
            true,
            extensions_are_found_by_their_ids,
        ),
        (
            "a_variable_names_the_folder_of_both",
            cfg!(unix),
            a_variable_names_the_folder_of_both,
        ),
    ]
}

fn layouts_match_our_headers() -> Outcome {
    for expected in [
        "offsetof(CALprogramGrid, gridSize.depth)",
        "sizeof(CALfuncInfo)",
        "(unsigned)CAL_TARGET_BARTS",
    ] {
        assert!(
            PROBE.facts.iter().any(|(fact, _)| *fact == expected),
            "{expected} is not probed"
        );
    }
    assert_eq!(
        [
            Runtime::FUNCTIONS,
            Compiler::FUNCTIONS,
            Extensions::FUNCTIONS
        ]
        .map(<[_]>::len),
        [38, 11, 6]
    );
    PROBE.check(&[OUR_HEADERS.into()], &[])
}

fn everything_matches_amds() -> Outcome {
    const AMDS: &str = "#include <cal.h>\n#include <calcl.h>\n#include <cal_ext.h>\n";
    let folder = folders::variable("CAL_INCLUDE_DIR").ok_or("CAL_INCLUDE_DIR is not set")?;
    // Some copies include each other as `<cal/cal.h>`.
    let folders = [folder.join(".."), folder, OUR_HEADERS.into()];

    let declared = |prefix| PROBE.functions(AMDS, &folders, prefix);
    for (mut declared, bound) in [
        (declared("cal")?, Runtime::FUNCTIONS),
        (declared("calcl")?, Compiler::FUNCTIONS),
    ] {
        declared.sort();
        assert_eq!(declared, bound);
    }
    // Declaring a function again with another signature does not compile.
    let wrapper = format!("{AMDS}#include <cal_functions.h>\n").leak();
    let extensions = [
        ("_Generic(&calResCreate1D, PFNCALRESCREATE1D: 1)", 1),
        ("_Generic(&calResCreate2D, PFNCALRESCREATE2D: 1)", 1),
        (
            "_Generic(&calCtxSetSamplerParams, PFNCALSETSAMPLERPARAMS: 1)",
            1,
        ),
        (
            "_Generic(&calCtxGetSamplerParams, PFNCALGETSAMPLERPARAMS: 1)",
            1,
        ),
    ];
    Probe { wrapper, ..PROBE }.check(&folders, &extensions)
}

fn extensions_are_found_by_their_ids() -> Outcome {
    let source = r#"#include <string.h>
        static int busy() { return 9; }
        EXPORT int calInit(void) { return 0; }
        EXPORT int calExtSupported(int id) { return id == 0x8009 || id == 0x1008 ? 0 : 3; }
        EXPORT int calExtGetProc(void **address, int id, const char *name) {
            *address = busy;
            return id == 0x1008 ? strcmp(name, "calCtxSetSamplerParameter") != 0 : 0;
        }"#;
    let folder = tempdir()?;
    let path = folder.path().join("library.so");
    PROBE.library(&path, source)?;
    // SAFETY: the functions above have the right signatures, or ignore their arguments.
    unsafe {
        let cal = Runtime::open(&path)?;
        assert_eq!(cal.calCtxFlush(1).unwrap_err().name, "calCtxFlush");
        let extensions = cal.extensions();
        let found: Vec<_> = Extensions::FUNCTIONS
            .iter()
            .copied()
            .filter(|name| extensions.has(name))
            .collect();
        assert_eq!(found, ["calCtxSetSamplerParams", "calCtxWaitForEvents"]);
        assert_eq!(
            extensions.calCtxWaitForEvents(1, null_mut(), 0, 0),
            Ok(CALresult::CAL_RESULT_BUSY)
        );
        let error = Compiler::open(&path).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("library.so: not the CAL compiler"),
            "{error}"
        );
    }
    Ok(())
}

fn a_variable_names_the_folder_of_both() -> Outcome {
    let folder = tempdir()?;
    let load = |folder: &Path| in_child("", &[("GPU_HL_CAL_DIR", folder)]);
    let [runtime, compiler] =
        ["libaticalrt.so", "libaticalcl.so"].map(|name| folder.path().join(name));
    PROBE.library(&runtime, "EXPORT int calInit(void) { return 0; }")?;
    let error = load(folder.path())?;
    assert!(
        error.contains("GPU_HL_CAL_DIR is set")
            && error.contains("no libaticalcl.so in this folder"),
        "{error}"
    );
    PROBE.library(&compiler, "EXPORT int calclCompile() { return 1; }")?;
    assert_eq!(
        load(folder.path())?,
        format!("{} {}", runtime.display(), compiler.display())
    );
    Ok(())
}
