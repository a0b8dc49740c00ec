//! A NaN stays unordered after an operation whose other results all lie in a range, such as `abs`
//! or `sin`.

use anyhow::{Result, ensure};
use gpu_hl::ir::{BinaryOp, Builder, MathFn, Scalar, UnaryOp, Value};
use gpu_hl::prelude::*;

use crate::groups::ir::kit::{Shorthand, compile};
use crate::harness::Context;

/// Each operation is defined at one of the two numbers at least.
const ARGUMENTS: [f32; 4] = [f32::NAN, -f32::NAN, 0.5, 1.5];
const ALL_HOLD: u32 = 0b11111;

pub(super) fn stay_unordered(context: &Context) -> Result<()> {
    let (stream, mut wrong) = (context.device.stream()?, Vec::new());
    for fast_math in [false, true] {
        let mut names = Vec::new();
        let program = compile(&context.device, "unordered", |b| {
            b.fast_math(fast_math);
            let (x, out, i) = (
                b.buffer("x", Scalar::F32),
                b.buffer_mut("out", Scalar::U32),
                b.id(),
            );
            let x = b.load(x, i);
            for (name, value) in operations(b, x, context.device.supports(Feature::F64)) {
                let place = b.with(BinaryOp::Add, i, (names.len() * ARGUMENTS.len()) as u64);
                let bits = comparisons(b, value);
                b.store(out, place, bits);
                names.push(name);
            }
        })?;
        let mut out = stream.zeros::<u32>(names.len() * ARGUMENTS.len())?;
        let config = LaunchConfig::linear(ARGUMENTS.len()).group(ARGUMENTS.len());
        program.launch(&stream, config, (&stream.upload(&ARGUMENTS)?, &mut out))?;
        for (name, bits) in names
            .iter()
            .zip(stream.download(&out)?.chunks(ARGUMENTS.len()))
        {
            if bits[..2] != [0, 0] || !bits[2..].contains(&ALL_HOLD) {
                wrong.push(format!(
                    "{name}, with fast_math {fast_math}, gives {bits:?}"
                ));
            }
        }
    }
    ensure!(wrong.is_empty(), "for {ARGUMENTS:?}:\n{}", wrong.join("\n"));
    Ok(())
}

/// Each gives a NaN for a NaN, and otherwise a small number.
fn operations(b: &mut Builder, x: Value, has_f64: bool) -> Vec<(String, Value)> {
    let (one, abs, bits) = (
        b.constant(1f32),
        b.unary(UnaryOp::Abs, x),
        b.bit_cast(x, Scalar::I32),
    );
    let (cleared, set) = (
        b.with(BinaryOp::And, bits, i32::MAX),
        b.with(BinaryOp::Or, bits, i32::MIN),
    );
    let (is_negative, negated) = (b.with(BinaryOp::Lt, bits, 0), b.unary(UnaryOp::Neg, x));
    let mut all = vec![
        ("abs".into(), abs),
        ("-abs".into(), b.unary(UnaryOp::Neg, abs)),
        ("1 - abs".into(), b.sub(one, abs)),
        ("copysign".into(), b.binary(BinaryOp::CopySign, x, one)),
        ("fmod".into(), b.binary(BinaryOp::Rem, abs, one)),
        ("round".into(), b.unary(UnaryOp::Round, abs)),
        ("sqrt".into(), b.unary(UnaryOp::Sqrt, abs)),
        ("clearing the sign".into(), b.bit_cast(cleared, Scalar::F32)),
        ("setting the sign".into(), b.bit_cast(set, Scalar::F32)),
        (
            "choosing by the sign".into(),
            b.select(is_negative, negated, x),
        ),
    ];
    if has_f64 {
        let wide = b.cast(x, Scalar::F64);
        let (abs, bits) = (b.unary(UnaryOp::Abs, wide), b.bit_cast(wide, Scalar::I64));
        let is_negative = b.with(BinaryOp::Lt, bits, 0);
        all.push(("abs as f64".into(), abs));
        all.push(("abs as f64, narrowed".into(), b.cast(abs, Scalar::F32)));
        all.push((
            "choosing by the sign as f64".into(),
            b.select(is_negative, negated, x),
        ));
    }
    for &function in MathFn::ALL {
        all.push((
            format!("{function:?} of abs"),
            b.math(function, &vec![abs; function.arity()]),
        ));
    }
    for function in [
        MathFn::Sin,
        MathFn::Cos,
        MathFn::Tanh,
        MathFn::Exp,
        MathFn::Exp2,
    ] {
        all.push((format!("fast {function:?}"), b.fast(function, &[x])));
    }
    all
}

/// A bit for each of five tests that hold for every small number.
fn comparisons(b: &mut Builder, value: Value) -> Value {
    let [low, high, shift] =
        [-1_000_000_000, 1_000_000_000, 200].map(|number| b.int(b.scalar(value), number));
    let shifted = b.add(value, shift);
    let saturated = b.cast(shifted, Scalar::I8);
    let tests = [
        b.lt(low, value),
        b.le(low, shifted),
        b.lt(value, high),
        b.le(shifted, high),
    ];
    let (last, none) = (b.with(BinaryOp::Ne, saturated, 0), b.constant(0u32));
    tests.into_iter().chain([last]).fold(none, |bits, holds| {
        let (bits, bit) = (b.with(BinaryOp::Shl, bits, 1), b.cast(holds, Scalar::U32));
        b.or(bits, bit)
    })
}
