//! Snippets at the language's limits become source, or are refused, within a cap on memory and
//! time.

use std::env;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_hl::{DType, Language, Snippet};

use super::shapes::LANGUAGES;
use crate::harness::{Context, Selector, child, refused};

/// The variable that gives the child a position in `LARGEST`.
const WHICH: &str = "GPU_HL_TEST_SNIPPET";
const ADDRESS_SPACE: u64 = 3 << 30;
const SECONDS: u64 = 120;

/// The element type, the text, and words of the error if one is due.
type Row = (DType, fn() -> String, Option<&'static str>);

const LARGEST: &[Row] = &[
    (
        DType::F32,
        || filled("float x = a[idx]; c[idx] = x", "+x", ";"),
        None,
    ),
    (
        DType::I32,
        || filled("int x = a[idx]; c[idx] = x", "&&x", ";"),
        None,
    ),
    // Eleven operations in as many bytes, so it is at both limits.
    (DType::I32, || filled("", "c[N] =a[0];", ""), None),
    (
        DType::I32,
        || inlined("int", "a[x] + x * x + x * x", 15),
        None,
    ),
    (
        DType::I64,
        || filled("long x = a[idx]; c[idx] = x", "/x", ";"),
        None,
    ),
    (
        DType::ComplexF64,
        || filled("double complex x = a[idx]; c[idx] = x", "/x", ";"),
        Some("too large"),
    ),
    (
        DType::ComplexF64,
        || inlined("double complex", "cpow(cpow(x, x), x)", 15),
        Some("too large"),
    ),
];

/// As many of `part` as fit in 1 MiB.
fn filled(first: &str, part: &str, last: &str) -> String {
    [first, &part.repeat(((1 << 20) - 64) / part.len()), last].concat()
}

/// A short text that has `expression` 2^`levels` times.
fn inlined(ty: &str, expression: &str, levels: u32) -> String {
    let doubling: String = (0..levels)
        .map(|n| format!("{ty} f{}({ty} x) {{ return f{n}(f{n}(x)); }}\n", n + 1))
        .collect();
    format!("{ty} f0({ty} x) {{ return {expression}; }}\n{doubling}c[idx] = f{levels}(a[idx]);")
}

pub(super) fn largest_snippets(context: &Context) -> Result<()> {
    (0..LARGEST.len()).try_for_each(|which| {
        let child = child(context, "limits::compile_under_a_cap").env(WHICH, which.to_string());
        child
            .label(format!("snippet {which}: "))
            .start(Duration::from_secs(10 * SECONDS))?
            .finish()
            .map(drop)
    })
}

pub(super) fn compile_under_a_cap(_: &Selector) -> Result<()> {
    for (resource, most) in [
        (libc::RLIMIT_AS, ADDRESS_SPACE),
        (libc::RLIMIT_CPU, SECONDS),
    ] {
        ensure!(
            // SAFETY: it only reads the limit, which outlives the call.
            unsafe {
                libc::setrlimit(
                    resource,
                    &libc::rlimit {
                        rlim_cur: most,
                        rlim_max: most,
                    },
                )
            } == 0
        );
    }
    let (dtype, text, error) = LARGEST[env::var(WHICH)?.parse::<usize>()?];
    let snippet = Snippet::unary(&text())?;
    for language in LANGUAGES {
        let source = snippet.source(language, &[dtype; 2], 1);
        match error {
            Some(words) => drop(refused(source, &[words])?),
            None => {
                let source = source?;
                let is_cut = source
                    .lines()
                    .next()
                    .is_some_and(|line| line.contains("over 128 MiB of IL"));
                // Each division of 64 bits takes about a hundred instructions there.
                ensure!(
                    is_cut == (language == Language::Il && dtype == DType::I64),
                    "{language:?}: cut: {is_cut}"
                );
                println!("{language:?}: {} bytes", source.len());
            }
        }
    }
    Ok(())
}
