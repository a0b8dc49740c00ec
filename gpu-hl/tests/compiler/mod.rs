//! Gives programs to `rustc` with the library that the test was built against, so that nothing is
//! built again.

use std::path::PathBuf;
use std::process::Command;

/// What the compiler says of the library crate `program`.
pub(crate) fn complaints(program: &str, options: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (source, deps) = (
        folder.path().join("program.rs"),
        std::env::current_exe().unwrap().with_file_name(""),
    );
    std::fs::write(&source, program).unwrap();
    let is_library = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|n| n.starts_with("libgpu_hl-") && n.ends_with(".rlib"))
    };
    let libraries = deps
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(is_library);
    let library = libraries
        .max_by_key(|path| path.metadata().unwrap().modified().unwrap())
        .unwrap();
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata"])
        .args(options)
        .args([
            format!("--extern=gpu_hl={}", library.display()),
            format!("-Ldependency={}", deps.display()),
        ])
        .arg("--out-dir")
        .args([folder.path(), &source])
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stderr).into()
}
