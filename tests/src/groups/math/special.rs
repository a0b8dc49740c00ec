//! The special functions stay within the errors that the manual states, in Rust kernels and in
//! snippets.

use anyhow::{Result, ensure};
use gpu_hl::lang;
use gpu_hl::prelude::*;

use super::functions::require;
use super::reference::{Float, stated};
use crate::harness::Context;

/// What `special.py` writes, and the rows that it has for each function.
const TABLE: &[u8] = include_bytes!("special.bin");
const ROWS: usize = 400;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Each function, and arguments at which its result is exact. There are as many for each.
const FUNCTIONS: [(&str, [(f64, f64); 6]); 13] = [
    (
        "erfinv",
        [
            (0.0, 0.0),
            (-0.0, -0.0),
            (1.0, INF),
            (-1.0, -INF),
            (1.5, NAN),
            (-INF, NAN),
        ],
    ),
    (
        "erfcinv",
        [
            (1.0, 0.0),
            (0.0, INF),
            (2.0, -INF),
            (-0.5, NAN),
            (2.5, NAN),
            (INF, NAN),
        ],
    ),
    (
        "erfcx",
        [
            (0.0, 1.0),
            (-0.0, 1.0),
            (INF, 0.0),
            (-INF, INF),
            (-27.0, INF),
            (-1e30, INF),
        ],
    ),
    (
        "normcdf",
        [
            (0.0, 0.5),
            (INF, 1.0),
            (-INF, 0.0),
            (50.0, 1.0),
            (-50.0, 0.0),
            (1e30, 1.0),
        ],
    ),
    (
        "normcdfinv",
        [
            (0.5, 0.0),
            (0.0, -INF),
            (1.0, INF),
            (-0.5, NAN),
            (1.5, NAN),
            (INF, NAN),
        ],
    ),
    (
        "sinpi",
        [
            (-0.0, -0.0),
            (3.0, 0.0),
            (-1.0, -0.0),
            (1.5, -1.0),
            (1e30, 0.0),
            (INF, NAN),
        ],
    ),
    (
        "cospi",
        [
            (0.0, 1.0),
            (0.5, 0.0),
            (-1.5, 0.0),
            (3.0, -1.0),
            (1e30, 1.0),
            (-INF, NAN),
        ],
    ),
    (
        "j0",
        [
            (0.0, 1.0),
            (-0.0, 1.0),
            (1e-30, 1.0),
            (-1e-30, 1.0),
            (INF, 0.0),
            (-INF, 0.0),
        ],
    ),
    (
        "j1",
        [
            (0.0, 0.0),
            (-0.0, -0.0),
            (TINY, TINY / 2.0),
            (-TINY, -TINY / 2.0),
            (INF, 0.0),
            (-INF, -0.0),
        ],
    ),
    (
        "y0",
        [
            (0.0, -INF),
            (-0.0, -INF),
            (-1.0, NAN),
            (-100.0, NAN),
            (INF, 0.0),
            (-INF, NAN),
        ],
    ),
    (
        "y1",
        [
            (0.0, -INF),
            (-0.0, -INF),
            (-1.0, NAN),
            (-100.0, NAN),
            (INF, 0.0),
            (-INF, NAN),
        ],
    ),
    (
        "cyl_bessel_i0",
        [
            (0.0, 1.0),
            (-0.0, 1.0),
            (720.0, INF),
            (-1e30, INF),
            (INF, INF),
            (-INF, INF),
        ],
    ),
    (
        "cyl_bessel_i1",
        [
            (0.0, 0.0),
            (-0.0, -0.0),
            (720.0, INF),
            (-1e30, -INF),
            (INF, INF),
            (-INF, -INF),
        ],
    ),
];
const TINY: f64 = 1.0 / (1u64 << 60) as f64;

#[kernel]
fn methods<T: lang::Float>(arguments: &[[T; 13]], results: &mut [[T; 13]]) {
    let i = global_id();
    if i < arguments.len() {
        let x = arguments[i];
        results[i] = [
            x[0].erfinv(),
            x[1].erfcinv(),
            x[2].erfcx(),
            x[3].normcdf(),
            x[4].normcdfinv(),
            x[5].sinpi(),
            x[6].cospi(),
            x[7].j0(),
            x[8].j1(),
            x[9].y0(),
            x[10].y1(),
            x[11].cyl_bessel_i0(),
            x[12].cyl_bessel_i1(),
        ];
    }
}

/// An argument and its result: first the table's, then the exact ones, and then a NaN.
fn row(function: usize, row: usize) -> (f64, f64) {
    if row >= ROWS {
        return FUNCTIONS[function]
            .1
            .get(row - ROWS)
            .copied()
            .unwrap_or((NAN, NAN));
    }
    let number = |column: usize| {
        f64::from_le_bytes(TABLE.as_chunks().0[2 * (function * ROWS + row) + column])
    };
    (number(0), number(1))
}

fn arguments<T: Float>() -> Vec<[T; 13]> {
    (0..=ROWS + 6)
        .map(|n| std::array::from_fn(|function| T::nearest(row(function, n).0)))
        .collect()
}

fn rounded<T: Float>(x: f64) -> f64 {
    T::nearest(x).into()
}

/// In the manual's unit for `name`.
fn error<T: Float>(name: &str, x: f64, found: f64, expected: f64) -> f64 {
    if found == rounded::<T>(expected) {
        return 0.0;
    }
    let is_wave = matches!(name, "j0" | "j1" | "y0" | "y1");
    let least = if is_wave && x.abs() > 0.5 {
        x.abs().sqrt().recip()
    } else {
        T::MIN_POSITIVE
    };
    let unit = libm::ldexp(T::EPSILON, libm::ilogb(expected.abs().clamp(least, T::MAX)));
    (found - expected).abs() / unit
}

fn judge<T: Float>(device: &Device, results: &[[T; 13]]) -> Result<()> {
    let may_flush = T::DTYPE == DType::F32 && !device.info().exact_floats;
    let mut failures = Vec::new();
    for (function, (name, _)) in FUNCTIONS.into_iter().enumerate() {
        let bound = stated(name)?;
        let mut worst = 0f64;
        let mut judged = 0;
        for (n, results) in results.iter().enumerate() {
            let (x, expected) = row(function, n);
            let found: f64 = results[function].into();
            let is_right = if n >= ROWS {
                found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan()
            } else if x != rounded::<T>(x) || may_flush && expected.abs() < 2.0 * T::MIN_POSITIVE {
                continue;
            } else {
                let error = error::<T>(name, x, found, expected);
                worst = worst.max(error);
                error <= bound
            };
            judged += 1;
            if !is_right {
                failures.push(format!("{name}({x:?}) is {found:?}, not {expected:?}"));
            }
        }
        println!("{name:14} {worst:5.1} of {bound:2} ULP");
        ensure!(
            judged > ROWS / 4,
            "only {judged} arguments of {name} suit the type"
        );
    }
    ensure!(
        failures.is_empty(),
        "{} are wrong:\n{}",
        failures.len(),
        failures[..failures.len().min(20)].join("\n")
    );
    Ok(())
}

pub(super) fn as_methods<T: Float + lang::Float>(context: &Context) -> Result<()> {
    require::<T>(&context.device)?;
    let stream = context.device.stream()?;
    let arguments = stream.upload(&arguments::<T>())?;
    let mut results = stream.zeros(arguments.len())?;
    methods::launch(
        &stream,
        LaunchConfig::linear(arguments.len()),
        (&arguments, &mut results),
    )?;
    judge(&context.device, &stream.download(&results)?)
}

pub(super) fn in_snippets<T: Float>(context: &Context) -> Result<()> {
    require::<T>(&context.device)?;
    let stream = context.device.stream()?;
    let cases = FUNCTIONS
        .iter()
        .enumerate()
        .map(|(n, (name, _))| format!("case {n}: c[idx] = {name}(a[idx]); break;"));
    let snippet = Snippet::unary(&format!(
        "switch (idx % 13) {{ {} }}",
        cases.collect::<String>()
    ))?;
    let results = snippet.run_as::<T>(&stream, &stream.upload(arguments::<T>().as_flattened())?)?;
    judge(&context.device, stream.download(&results)?.as_chunks().0)
}
