//! Writes a random well-typed program for each seed in `GPU_HL_SEEDS`, such as `0..500` or
//! `7,20..30`.
//!
//! Generation is directed by types: to write an expression of a type, it picks a production that
//! can give that type, and asks for the operands in turn. A program never panics and always ends,
//! and Rust defines all that it does. The module `scope` tells how it satisfies the borrow checker.

mod batches;
mod closures;
mod expressions;
mod functions;
mod iterators;
mod loops;
mod numbers;
mod patterns;
mod places;
mod printing;
mod recording;
mod scope;
mod statements;
mod types;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use proc_macro2::TokenStream;

use crate::scope::Generator;

/// The sample that the device suite runs.
const DEFAULT_SEEDS: &str = "0..48";

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed=GPU_HL_SEEDS");
    let list = env::var("GPU_HL_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.into());
    let seeds = parse_seeds(&list).context("GPU_HL_SEEDS should be like `0..500` or `7,20..30`")?;
    let folder = PathBuf::from(env::var("OUT_DIR")?);

    // With a file for each program, an error from rustc or from a kernel names its seed.
    for &seed in &seeds {
        write(
            &folder.join(format!("seed_{seed}.rs")),
            Generator::new(seed).program(),
        )?;
    }
    write(&folder.join("batches.rs"), batches::all(&seeds))
}

fn parse_seeds(list: &str) -> Result<Vec<u64>> {
    let mut seeds = Vec::new();
    for part in list.split(',') {
        match part.split_once("..") {
            Some((start, end)) => seeds.extend(start.parse::<u64>()?..end.parse()?),
            None => seeds.push(part.parse()?),
        }
    }
    seeds.sort_unstable();
    seeds.dedup();
    Ok(seeds)
}

fn write(path: &Path, code: TokenStream) -> Result<()> {
    let text = printing::print(code.clone())
        .with_context(|| format!("{} is not Rust: {code}", path.display()))?;
    Ok(fs::write(path, text)?)
}
