//! Gives programs to `rustc`, to see what it says of them.
//!
//! Cargo checks the library once and tells where it put the result. Each program then takes one run
//! of `rustc`, which generates no code.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;

use cargo_metadata::Message;

/// The options that let `rustc` find `gpu_hl` and its dependencies.
static LIBRARY_OPTIONS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    // `.ci/run` makes the same check, so there it costs nothing.
    let output = Command::new(env!("CARGO"))
        .args(["check", "--package=gpu-hl", "--no-default-features"])
        .arg("--message-format=json-render-diagnostics")
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");

    let mut options = BTreeSet::new();
    for message in Message::parse_stream(&output.stdout[..]) {
        let Message::CompilerArtifact(artifact) = message.unwrap() else {
            continue;
        };
        if artifact.target.is_custom_build() {
            continue;
        }
        let file = &artifact.filenames[0];
        options.insert(format!("-Ldependency={}", file.parent().unwrap()));
        if artifact.target.name == "gpu_hl" {
            options.insert(format!("--extern=gpu_hl={file}"));
        }
    }
    options
});

/// What the compiler prints for the library crate `program`.
pub(crate) fn complaints(program: &str, options: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("program.rs");
    std::fs::write(&source, program).unwrap();
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let output = Command::new(rustc)
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata"])
        .args(options)
        .args(&*LIBRARY_OPTIONS)
        .arg("--out-dir")
        .arg(folder.path())
        .arg(source)
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stderr).into()
}
