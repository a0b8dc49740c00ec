//! Each function stays within the error that the manual states.

use anyhow::{Result, ensure};
use gpu_hl::ir::{Access, BinaryOp, MathFn, Scalar, UnaryOp};
use gpu_hl::prelude::*;

use super::reference::{Float, Row, bound, error};
use crate::groups::ir::kit::{Shorthand, compile};
use crate::harness::{Context, skip};

const GROUP: usize = 16;

pub(super) fn require<T: Float>(device: &Device) -> Result<()> {
    if T::DTYPE == DType::F64 && !device.supports(Feature::F64) {
        Err(skip("it has no f64"))
    } else {
        Ok(())
    }
}

/// Holds `found` against `rows`, each of which has as many for each function.
fn judge<T: Float>(device: &Device, rows: &[Vec<Row<T>>], found: &[T]) -> Result<()> {
    let may_flush = T::DTYPE == DType::F32 && !device.info().exact_floats;
    let is_subnormal =
        |&x: &T| (f64::MIN_POSITIVE..T::MIN_POSITIVE).contains(&Into::<f64>::into(x).abs());
    let mut failures = Vec::new();
    for ((&function, rows), found) in MathFn::ALL
        .iter()
        .zip(rows)
        .zip(found.chunks(rows[0].len()))
    {
        let (name, arity, bound) = (function.c_name(), function.arity(), bound(function)?);
        let promised = |row: &Row<T>| {
            !(may_flush
                && row.args[..arity]
                    .iter()
                    .chain([&row.result])
                    .any(is_subnormal))
        };
        let errors = rows.iter().zip(found).filter(|(row, _)| promised(row));
        let errors = errors.map(|(row, &found)| {
            (
                error::<T>(function, found.into(), row.result.into()),
                row,
                found,
            )
        });
        let mut wrong: Vec<_> = errors.filter(|&(error, ..)| error > 0.0).collect();
        wrong.sort_by(|a, b| b.0.total_cmp(&a.0));
        println!(
            "{name:10} {:5.1} of {bound:2} ULP",
            wrong.first().map_or(0.0, |worst| worst.0)
        );
        wrong.retain(|&(error, ..)| error > bound);
        failures.extend(wrong.iter().take(4).map(|(error, row, found)| {
            let (args, result, count) = (&row.args[..arity], row.result, wrong.len());
            format!("{name}{args:?} is {found:?}, not {result:?}: {error:.1e} ULP; {count} rows are over {bound}")
        }));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

pub(super) fn on_variables<T: Float>(context: &Context) -> Result<()> {
    require::<T>(&context.device)?;
    let more = match (context.is_slow(), context.full) {
        (true, _) => 0,
        (false, false) => 1 << 13,
        (false, true) => 1 << 18,
    };
    let rows: Vec<_> = MathFn::ALL
        .iter()
        .map(|&function| T::rows(function, more))
        .collect();
    check(&context.device, &rows)
}

/// Has `device` compute `rows`, which has as many for each function, and judges the results.
pub(super) fn check<T: Float>(device: &Device, rows: &[Vec<Row<T>>]) -> Result<()> {
    let len = rows[0].len();
    let program = compile(device, "functions", |b| {
        let (args, out, i) = (
            b.buffer("args", T::LAYOUT),
            b.buffer_mut("out", T::LAYOUT),
            b.id(),
        );
        for (n, &function) in MathFn::ALL.iter().enumerate() {
            let row = b.with(BinaryOp::Add, i, (n * len) as u64);
            let args = b.load_many(Access::new(args, row, 3), function.arity() as u32);
            let result = b.math(function, &args);
            b.store(out, row, result);
        }
    })?;
    let stream = device.stream()?;
    let args: Vec<_> = rows.iter().flatten().flat_map(|row| row.args).collect();
    let mut out = stream.zeros::<T>(rows.len() * len)?;
    program.launch(
        &stream,
        LaunchConfig::linear(len).group(GROUP),
        (&stream.upload(&args)?, &mut out),
    )?;
    judge(device, rows, &stream.download(&out)?)
}

/// A compiler folds these calls, and by other code than the device runs.
pub(super) fn on_constants<T: Float>(context: &Context) -> Result<()> {
    require::<T>(&context.device)?;
    // The first rows have every special value. For two arguments or three, a stride meets most of
    // them.
    let special = |&f: &MathFn| {
        T::rows(f, 0)
            .into_iter()
            .step_by(if f.arity() == 1 { 1 } else { 13 })
            .take(10)
            .collect()
    };
    let rows: Vec<Vec<_>> = MathFn::ALL.iter().map(special).collect();
    let program = compile(&context.device, "constants", |b| {
        let out = b.buffer_mut("out", T::LAYOUT);
        let calls = MathFn::ALL
            .iter()
            .zip(&rows)
            .flat_map(|(&f, rows)| rows.iter().map(move |row| (f, row.args)));
        let results = calls.map(|(function, args)| {
            let args = args.map(|arg| b.constant(arg));
            b.math(function, &args[..function.arity()])
        });
        let (results, i) = (results.collect::<Vec<_>>(), b.id());
        b.store_many(Access::new(out, i, results.len() as u32), &results);
    })?;
    let stream = context.device.stream()?;
    let mut out = stream.zeros::<T>(rows.len() * rows[0].len())?;
    program.launch(&stream, LaunchConfig::grid(1).group(1), (&mut out,))?;
    judge(&context.device, &rows, &stream.download(&out)?)
}

/// On arguments between 0.1 and 1.4, the hardware's approximations keep four decimal places.
pub(super) fn fast_math_stays_close(context: &Context) -> Result<()> {
    type Exact = fn(f32) -> f32;
    let functions: [(MathFn, Exact); 5] = [
        (MathFn::Exp, f32::exp),
        (MathFn::Ln, f32::ln),
        (MathFn::Sin, f32::sin),
        (MathFn::Tan, f32::tan),
        (MathFn::Rsqrt, |x| x.sqrt().recip()),
    ];
    let program = compile(&context.device, "fast", |b| {
        b.fast_math(true);
        let (x, out, i) = (
            b.buffer("x", Scalar::F32),
            b.buffer_mut("out", Scalar::F32),
            b.id(),
        );
        let x = b.load(x, i);
        let root = b.unary(UnaryOp::Sqrt, x);
        let results = functions.map(|(function, _)| {
            let value = b.math(function, &[x]);
            b.div(value, root)
        });
        b.store_many(Access::new(out, i, 5), &results);
    })?;
    let (stream, x) = (
        context.device.stream()?,
        (0..128u8)
            .map(|n| 0.1 + f32::from(n) / 100.0)
            .collect::<Vec<_>>(),
    );
    let mut out = stream.zeros::<f32>(5 * x.len())?;
    program.launch(
        &stream,
        LaunchConfig::linear(x.len()).group(GROUP),
        (&stream.upload(&x)?, &mut out),
    )?;
    for (&x, row) in x.iter().zip(stream.download(&out)?.chunks(5)) {
        for ((function, exact), found) in functions.iter().zip(row) {
            ensure!(
                (found - exact(x) / x.sqrt()).abs() < 1e-4,
                "{function:?} of {x}, over its root, is {found}"
            );
        }
    }
    Ok(())
}
