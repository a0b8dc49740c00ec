//! gpu-hl's own maths functions, which the host has in place of a driver's.

use std::f64::consts::FRAC_PI_2;

use anyhow::{Result, ensure};
use gpu_hl::ir::{Access, Builder, MathFn, Scalar, Value};
use gpu_hl::prelude::*;

use super::functions::check;
use super::reference::{Float, Row, bound, by_libm, error};
use crate::groups::ir::kit::{Shorthand, compile, same, scramble};
use crate::harness::Context;

/// The table has few rows, so this tries many more against libm, whose own errors are small.
pub(super) fn is_near_libm(context: &Context) -> Result<()> {
    let count = if context.full { 1 << 16 } else { 1 << 11 };
    let any = |seed: u64| match scramble(!seed) % 5 {
        0 => f64::from_bits(scramble(seed)),
        n => {
            scramble(seed) as i64 as f64 / i64::MAX as f64
                * [1.0, 8.0, 128.0, 800.0][n as usize - 1]
        }
    };
    let row = |function: MathFn, number: u64| {
        let args = [0, 1, 2].map(|n| any(3 * number + n));
        let result = by_libm(function, args);
        Row { args, result }
    };
    let rows = |&function: &MathFn| (0..count).map(|number| row(function, number)).collect();
    check::<f64>(
        &context.device,
        &Vec::from_iter(MathFn::ALL.iter().map(rows)),
    )
}

/// What `device` gives for `function` of the first one or two of each of `args`.
fn evaluate<T: Float>(device: &Device, function: MathFn, args: &[[f64; 2]]) -> Result<Vec<f64>> {
    let program = compile(device, "evaluate", |b| {
        let args = b.buffer("args", T::LAYOUT);
        let out = b.buffer_mut("out", T::LAYOUT);
        let i = b.id();
        let args = b.load_many(Access::new(args, i, 2), function.arity() as u32);
        let result = b.math(function, &args);
        b.store(out, i, result);
    })?;
    let stream = device.stream()?;
    let narrowed = Vec::from_iter(args.as_flattened().iter().copied().map(T::nearest));
    let mut out = stream.zeros::<T>(args.len())?;
    let config = LaunchConfig::linear(args.len()).group(1);
    program.launch(&stream, config, (&stream.upload(&narrowed)?, &mut out))?;
    Ok(stream.download(&out)?.into_iter().map(Into::into).collect())
}

/// Near a multiple of π / 2, nearly all of an angle's digits cancel.
pub(super) fn reduces_angles(context: &Context) -> Result<()> {
    fn of<T: Float>(device: &Device, nearest_to_a_multiple: f64) -> Result<()> {
        let multiples = (0..1000).map(|n| 1.04f64.powi(n).round() * FRAC_PI_2);
        let every_exponent = (0..1024).map(|n| libm::ldexp(1.234_567_890_123_456_7, n));
        let angles = multiples
            .chain(every_exponent)
            .chain([nearest_to_a_multiple]);
        let args = Vec::from_iter(angles.map(|x| [T::nearest(x).into(), 0.0]));
        for function in [MathFn::Sin, MathFn::Cos, MathFn::Tan] {
            let bound = bound(function)?;
            for (&[x, _], found) in args.iter().zip(evaluate::<T>(device, function, &args)?) {
                let expected = T::nearest(by_libm(function, [x; 3])).into();
                ensure!(
                    error::<T>(function, found, expected) <= bound,
                    "{function:?} of {x:e} is {found:e}, not {expected:e}"
                );
            }
        }
        Ok(())
    }
    of::<f32>(&context.device, libm::ldexp(16_367_173.0, 72))?;
    of::<f64>(&context.device, libm::ldexp(6_381_956_970_095_103.0, 797))
}

/// People round or compare such results, and expect them to be whole.
pub(super) fn keeps_exact_results<T: Float>(context: &Context) -> Result<()> {
    let check = |function: MathFn, cases: &mut dyn Iterator<Item = [f64; 3]>| {
        let fits = |case: &[f64; 3]| case.iter().all(|&x| x.abs() * T::EPSILON <= 1.0);
        let cases = cases.filter(fits).map(|[x, y, result]| ([x, y], result));
        let (args, expected): (Vec<_>, Vec<_>) = cases.unzip();
        let found = evaluate::<T>(&context.device, function, &args)?;
        for ((args, found), expected) in args.iter().zip(found).zip(expected) {
            ensure!(found == expected, "{function:?} of {args:?} is {found}");
        }
        Ok(())
    };
    let raise = |x: f64, n: u32| (0..n).map(|_| x).product::<f64>();
    let powers = |x: f64| (0..53).map(move |n| (f64::from(n), raise(x, n)));
    let bases = || (-300..=300).map(f64::from);
    let factorials = (1..18).map(|n| (f64::from(n), (1..n).map(f64::from).product()));

    check(
        MathFn::Pow,
        &mut bases().flat_map(|x| powers(x).map(move |(n, p)| [x, n, p])),
    )?;
    check(MathFn::Pow, &mut bases().map(|x| [x * x, 0.5, x.abs()]))?;
    check(MathFn::Exp2, &mut powers(2.0).map(|(n, p)| [n, 0.0, p]))?;
    check(MathFn::Exp10, &mut powers(10.0).map(|(n, p)| [n, 0.0, p]))?;
    check(MathFn::Log2, &mut powers(2.0).map(|(n, p)| [p, 0.0, n]))?;
    check(MathFn::Log10, &mut powers(10.0).map(|(n, p)| [p, 0.0, n]))?;
    check(MathFn::Cbrt, &mut bases().map(|x| [x * x * x, 0.0, x]))?;
    check(
        MathFn::Hypot,
        &mut bases().map(|x| [3.0 * x, 4.0 * x, 5.0 * x.abs()]),
    )?;
    check(MathFn::Gamma, &mut factorials.map(|(n, p)| [n, 0.0, p]))?;
    check(MathFn::Erf, &mut (6..30).map(|x| [x.into(), 0.0, 1.0]))?;
    check(MathFn::Tanh, &mut (20..50).map(|x| [x.into(), 0.0, 1.0]))
}

/// Beyond some number of calls, a formula becomes a subroutine, which the kernel's own subroutines
/// call too.
pub(super) fn many_calls_agree_with_few(context: &Context) -> Result<()> {
    const STEPS: usize = 40;
    fn step(b: &mut Builder, x: Value) -> Value {
        let sine = b.math(MathFn::Sin, &[x]);
        b.math(MathFn::Exp, &[sine])
    }
    let stream = context.device.stream()?;
    let start = Vec::from_iter((0..32).map(|n| 3f32.powi(n)));
    let run = |steps: usize, launches: usize| {
        let program = compile(&context.device, "steps", |b| {
            let (inner, params) = b.begin_subroutine("inner", &[Scalar::F32]);
            let result = step(b, params[0]);
            b.end_subroutine(&[result]);
            let (outer, params) = b.begin_subroutine("outer", &[Scalar::F32]);
            let result = b.call(inner, &params);
            b.end_subroutine(&result);

            let values = b.buffer_mut("values", Scalar::F32);
            let i = b.id();
            let mut x = b.load(values, i);
            for _ in 0..steps {
                x = step(b, x);
            }
            let last = b.call(outer, &[x])[0];
            b.store(values, i, last);
        })?;
        let mut values = stream.upload(&start)?;
        for _ in 0..launches {
            let config = LaunchConfig::linear(start.len()).group(16);
            program.launch(&stream, config, (&mut values,))?;
        }
        stream.download(&values)
    };
    same(&run(STEPS - 1, 1)?, &run(1, STEPS / 2)?)
}
