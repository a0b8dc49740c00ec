//! What is a fault because Rust would panic, and what is refused.

use anyhow::Result;
use gpu_hl::lang::Target;
use gpu_hl::prelude::*;

use crate::harness::{Context, refused, same};

/// How errors name the line of this file that ends with `// mark`.
fn place(mark: &str) -> String {
    let line = include_str!("faults.rs")
        .lines()
        .position(|line| line.ends_with(&format!("// {mark}")));
    format!("{}:{}", file!(), line.map_or(0, |line| line + 1))
}

#[kernel]
#[rustfmt::skip]
fn panicking(which: u32, n: usize, x: &mut [u32], y: &[u32]) {
    match which {
        0 => x[0] = x.split_at(n).0.len() as u32, // split
        1 => x[0] = y.chunks(n).count() as u32, // chunks
        2 => x[0] = y.windows(n).count() as u32, // windows
        3 => x.copy_from_slice(&y[..n]), // copy
        4 => x.rotate_right(n), // rotate
        5 => x.copy_within(1..3, n), // within
        6 => x[0] = y.iter().filter(|&&v| v > 99).step_by(n).count() as u32, // step
        7 => x[0] = (0..n).map(|i| y[i]).skip(9).count() as u32, // skipped
        8 => x[0] = (n as i32 - 1).isqrt() as u32, // root
        9 => x[0] = n.ilog10(), // logarithm
        10 => (if n > 1 { &mut x[..2] } else { &mut x[2..] })[n] = 9, // chosen
        11 => (if n > 1 { &mut x[n..][..1] } else { &mut x[..] })[0] = 9, // beyond
        12 => x.with_shape([n, 2])[[2, 1]] = 9, // shape
        _ => x.with_shape([n, 4])[[1, 0]] = 9, // wrapped
    }
}

pub(super) fn a_panic_is_a_fault(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let program = panicking::compile(&context.device)?;
    let y = stream.upload(&[7; 6])?;
    let cases = [
        ("split", 5, "index 5 is out of range for `x`"),
        ("chunks", 0, "must not be zero"),
        ("windows", 0, "must not be zero"),
        ("copy", 6, "must have one length"),
        ("rotate", 5, "out of range for `x`"),
        ("within", 3, "out of range for `x"),
        ("step", 0, "division by zero"),
        ("skipped", 7, "index 6 is out of range for `y`"),
        ("root", 0, "must not be negative"),
        ("logarithm", 0, "needs a positive number"),
        ("chosen", 4, "index 4 is out of range for `x[..]`"),
        ("beyond", 5, "out of range for `x"),
        ("shape", 3, "product of the extents"),
        ("wrapped", (1 << 62) + 1, "product of the extents"),
    ];
    for (which, (mark, n, message)) in (0..).zip(cases) {
        let mut x = stream.upload(&[5; 8])?;
        program.launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            (which, n, x.slice_mut(..4)?, &y),
        )?;
        refused(stream.wait(), &[&place(mark), message])?;
        same(&stream.download_ignoring_faults(&x)?[4..], &[5; 4])?;
    }
    Ok(())
}

#[kernel]
#[rustfmt::skip]
fn mistaken(#[host] which: u32, x: &mut [u32]) {
    #[specialize]
    match which {
        0 => x[0] = x.iter().filter(|&&v| v > 1).take(2).rev().sum(), // length
        1 => x[0] = x.iter().take_while(|&&v| v > 1).rev().sum(), // backwards
        2 => x[0] = (0..4).zip(x.chunks(2).flatten()).count() as u32, // resumed
        3 => x[0] = gpu_hl::lang::broadcast((&x[1..], 1)).0[0], // passed
        _ => x[0] = (&x[1..], 1).to_words::<u32>()[0], // bits
    }
}

pub(super) fn refusals_name_their_line(_: &Context) -> Result<()> {
    let cases = [
        ("length", "whose length is known"),
        ("backwards", "cannot be run backwards"),
        ("resumed", "resumed"),
        ("passed", "keep an index"),
        ("bits", "no bits"),
    ];
    for (which, (mark, message)) in (0..).zip(cases) {
        refused(
            mistaken::build(&Target::PORTABLE, which),
            &[&place(mark), message],
        )?;
    }
    Ok(())
}
