//! The hardware's approximations stay within the errors that the manual states.

use std::f32::consts::PI;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::reference::stated;
use crate::groups::ir::kit::scramble;
use crate::harness::Context;

/// An argument, made from a number between -1 and 1.
type Spread = fn(f32) -> f32;
const ANGLE: Spread = |t| t * PI;
/// Half of them lie near 1.
const POSITIVE: Spread = |t| (t.powi(7) * 60.0).exp2();

/// What the manual counts an error in, for the arguments and the exact result.
type Unit = fn(f64, f64, f64) -> f64;
const ULP: Unit = |_, _, exact| libm::ldexp(f32::EPSILON.into(), libm::ilogb(exact));
const ULP_OF_ONE: Unit = |x, y, _| ULP(x, y, 1.0);
const AT_LEAST_OF_ONE: Unit = |x, y, exact| ULP(x, y, exact.abs().max(1.0));

/// A method, its first argument, what it approximates, and its unit. The second argument is between
/// 1/4 and 4.
type Form = (&'static str, Spread, fn(f64, f64) -> f64, Unit);
const FORMS: [Form; 13] = [
    ("fast_div", POSITIVE, |x, y| y / x, ULP),
    ("fast_recip", POSITIVE, |x, _| x.recip(), ULP),
    ("fast_sqrt", POSITIVE, |x, _| x.sqrt(), ULP),
    ("fast_rsqrt", POSITIVE, |x, _| x.sqrt().recip(), ULP),
    ("fast_exp2", |t| t.powi(3) * 120.0, |x, _| x.exp2(), ULP),
    (
        "fast_exp",
        |t| t.powi(3) * 80.0,
        |x, _| x.exp(),
        |x, y, exact| ULP(x, y, exact) * (1.0 + x.abs() / 2.0),
    ),
    ("fast_ln", POSITIVE, |x, _| x.ln(), AT_LEAST_OF_ONE),
    ("fast_log2", POSITIVE, |x, _| x.log2(), AT_LEAST_OF_ONE),
    ("fast_sin", ANGLE, |x, _| x.sin(), ULP_OF_ONE),
    ("fast_cos", ANGLE, |x, _| x.cos(), ULP_OF_ONE),
    (
        "fast_tan",
        |t| t * 1.5,
        |x, _| x.tan(),
        |x, y, exact| ULP(x, y, 1.0) * (1.0 + exact * exact),
    ),
    ("fast_tanh", |t| t.powi(3) * 12.0, |x, _| x.tanh(), ULP),
    (
        "fast_powf",
        |t| (t.powi(3) * 30.0).exp2(),
        f64::powf,
        |x, y, exact| ULP(x, y, exact) * (1.0 + y.abs() * x.log2().abs().max(1.0)),
    ),
];

#[kernel]
fn approximate(first: &[[f32; 13]], second: &[f32], out: &mut [[f32; 13]]) {
    let (x, y) = (first[global_id()], second[global_id()]);
    out[global_id()] = [
        y.fast_div(x[0]),
        x[1].fast_recip(),
        x[2].fast_sqrt(),
        x[3].fast_rsqrt(),
        x[4].fast_exp2(),
        x[5].fast_exp(),
        x[6].fast_ln(),
        x[7].fast_log2(),
        x[8].fast_sin(),
        x[9].fast_cos(),
        x[10].fast_tan(),
        x[11].fast_tanh(),
        x[12].fast_powf(y),
    ];
}

pub(super) fn stay_within_their_bounds(context: &Context) -> Result<()> {
    let count = match (context.is_slow(), context.full) {
        (true, _) => 1 << 6,
        (false, false) => 1 << 13,
        (false, true) => 1 << 20,
    };
    // Odd, so that no argument is zero.
    let random = |seed| (scramble(seed) as i32 >> 7 | 1) as f32 / (1 << 24) as f32;
    let first: Vec<_> = (0..count)
        .map(|n| FORMS.map(|(_, spread, ..)| spread(random(2 * n))))
        .collect();
    let second: Vec<_> = (0..count)
        .map(|n| (2.0 * random(2 * n + 1)).exp2())
        .collect();
    let (stream, config) = (
        context.device.stream()?,
        LaunchConfig::linear(first.len()).group(16),
    );
    let (x, y, mut out) = (
        stream.upload(&first)?,
        stream.upload(&second)?,
        stream.zeros(first.len())?,
    );
    approximate::compile(&context.device)?.launch(&stream, config, (&x, &y, &mut out))?;

    let (found, mut all_within, mut report) = (stream.download(&out)?, true, String::new());
    for (n, (name, _, exact, unit)) in FORMS.into_iter().enumerate() {
        let errors = first
            .iter()
            .zip(&second)
            .zip(&found)
            .map(|((x, &y), found)| {
                let (x, y) = (x[n].into(), y.into());
                let rounded = f64::from(exact(x, y) as f32);
                (
                    (f64::from(found[n]) - rounded).abs() / unit(x, y, rounded),
                    x,
                    y,
                )
            });
        let (worst, x, y) = errors
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .context("there are no arguments")?;
        let bound = stated(name)?;
        all_within &= worst <= bound;
        report += &format!("{name:10} {worst:8.2} of {bound:4}, at {x:e}, {y}\n");
    }
    ensure!(all_within, "{report}");
    println!("{report}");
    Ok(())
}
