//! The commands that the manual shows.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::{env, fs};

use crate::sandbox::{Sandbox, fixture};

#[test]
fn they_succeed() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = pages
        .chain([root.join("README.md")])
        .filter(|path| path.is_file());
    let manual: String = pages
        .map(|page| fs::read_to_string(page).unwrap())
        .collect();
    let blocks = manual
        .split("```")
        .filter_map(|block| block.strip_prefix("sh\n"));
    let lines: Vec<_> = blocks
        .flat_map(str::lines)
        .filter(|line| line.starts_with("gpu-hl "))
        .collect();
    assert!(lines.len() > 10, "{lines:?}");

    let sandbox = Sandbox::new(&[]);
    for name in ["a", "b", "x", "y", "in"] {
        sandbox.write(&format!("{name}.npy"), fixture("float32"));
    }
    sandbox.write("smooth.c", "c[idx] = (a[idx] + a[max(idx - 1, 0)]) / 2;");
    ["a.txt", "b.txt"]
        .iter()
        .for_each(|name| sandbox.write(name, "gpu-hl tuning 1\nend"));
    let folder = Path::new(env!("CARGO_BIN_EXE_gpu-hl")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), env::var("PATH").unwrap());
    for line in lines {
        let mut line = line.split(" #").next().unwrap().to_owned();
        // A search takes minutes, so these are only parsed.
        if line.starts_with("gpu-hl tune") && !line.contains("--merge") {
            line += " --help";
        }
        let mut shell = sandbox.launcher("bash", &["-o", "pipefail", "-c", &line]);
        let output = shell.env("PATH", &path).output().unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
