//! `api`: rewrites the listings of the libraries' public items, or checks that they are current.

mod listing;
mod merge;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace;

/// Each package that users name or whose types they meet, with its library.
const LIBRARIES: [(&str, &str); 5] = [
    ("gpu-hl", "gpu_hl"),
    ("gpu-hl-cal-sys", "cal_sys"),
    ("gpu-hl-cuda-sys", "cuda_sys"),
    ("gpu-hl-opencl-sys", "opencl_sys"),
    ("gpu-hl-sys-support", "sys_support"),
];

/// The packages behind `gpu-hl`. What it re-exports from them is listed under its own paths, and
/// the rest of them is no part of any API.
const PARTS: [(&str, &str); 2] = [
    ("gpu-hl-backend", "gpu_hl_backend"),
    ("gpu-hl-compiler", "gpu_hl_compiler"),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Change nothing, and fail if a listing differs from the code.
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    let cargo = workspace::cargo();
    let target = workspace::target().join("api");
    let packages = LIBRARIES
        .iter()
        .chain(&PARTS)
        .map(|(package, _)| format!("--package={package}"));
    // Rustdoc's JSON is unstable, and the variable that allows it would make Cargo rebuild a shared
    // folder.
    cmd!(
        shell,
        "{cargo} doc --no-deps --lib --no-default-features --target-dir {target} {packages...}"
    )
    .arg("--features=gpu-hl/ndarray,gpu-hl/npy")
    .env("RUSTC_BOOTSTRAP", "1")
    .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json")
    .run()?;

    let json = |library: &str| target.join(format!("doc/{library}.json"));
    let all_parts = PARTS.map(|(_, library)| json(library));
    let mut current = true;
    for (package, library) in LIBRARIES {
        let path = format!("docs/api/{package}.txt");
        let parts = if package == "gpu-hl" {
            &all_parts[..]
        } else {
            &[]
        };
        let listing = listing::of(&json(library), parts)?;
        if args.check {
            current &= agrees(&path, &shell.read_file(&path)?, &listing);
        } else {
            shell.write_file(&path, listing)?;
        }
    }
    ensure!(
        current,
        "the public API changed. If every program still compiles, `cargo xtask api` rewrites the listings"
    );
    Ok(())
}

/// Prints the lines in which two listings differ, and tells whether there were none.
fn agrees(path: &str, committed: &str, listing: &str) -> bool {
    let [old, new] = [committed, listing].map(|text| text.lines().collect::<BTreeSet<_>>());
    old.difference(&new)
        .for_each(|line| println!("{path}: removed: {line}"));
    new.difference(&old)
        .for_each(|line| println!("{path}: added: {line}"));
    old == new
}
