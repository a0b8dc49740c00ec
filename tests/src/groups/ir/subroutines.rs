//! Subroutines.

use anyhow::{Result, ensure};
use gpu_hl::Language;
use gpu_hl::ir::BinaryOp::{Add, And, Eq, Lt, Mul, Rem};
use gpu_hl::ir::{Access, Builder, Constant, Scalar, Subroutine};
use gpu_hl::prelude::*;

use super::faults::{fault, out_of_range};
use super::kit::{Shorthand, compile, same};
use crate::harness::{Context, Due};

/// The greatest common divisor, and whether it is 1. Lanes leave its loop at different times.
fn gcd(b: &mut Builder) -> Subroutine {
    let (gcd, params) = b.begin_subroutine("gcd", &[Scalar::U32; 2]);
    let ([x, y], turns) = ([0, 1].map(|n| b.var("x", params[n])), b.begin_loop());
    let [old_x, old_y] = [x, y].map(|var| b.read(var));
    let done = b.with(Eq, old_y, 0);
    b.when(done, |b| b.break_from(turns));
    let rest = b.binary(Rem, old_x, old_y);
    b.assign(x, old_y);
    b.assign(y, rest);
    b.end();
    let divisor = b.read(x);
    let coprime = b.with(Eq, divisor, 1);
    b.end_subroutine(&[divisor, coprime]);
    gcd
}

/// Calls from branches, loops and other subroutines, with every kind of result and of fault.
pub(super) fn calls(context: &Context) -> Result<()> {
    const LANES: u32 = 70;
    let program = compile(&context.device, "caller", |b| {
        let (mistake, out, i) = (
            b.param("mistake", Scalar::I8),
            b.buffer_mut("out", Scalar::U32),
            b.id(),
        );
        let primes = b.constant_array("primes", Scalar::U32, &[2u32, 3, 5].map(Constant::from));
        let (n, zero, three) = (b.cast(i, Scalar::U32), b.constant(0u32), b.constant(3u32));
        let (sum, odd) = (b.var("sum", zero), b.with(And, n, 1));
        let odd = b.cast(odd, Scalar::Bool);
        b.begin_if(odd);

        let (outer, params) = b.begin_subroutine("f", &[Scalar::U32, Scalar::I8]);
        let own = b.private("own", Scalar::U32, 2);
        let (gcd, twelve, lane) = (gcd(b), b.constant(12u32), b.id());
        let (first, second) = (
            b.call(gcd, &[params[0], twelve]),
            b.call(gcd, &[twelve, twelve]),
        );
        let (slot, coprime) = (b.with(And, lane, 1), b.cast(first[1], Scalar::U32));
        let left_over = b.load(own, slot);
        b.store(own, slot, twelve);
        b.at_line(7);
        let (prime, less_two, allowed) = (
            b.load(primes, params[1]),
            b.with(Add, params[1], -2),
            b.with(Eq, params[1], 1),
        );
        let allowed = b.unary(gpu_hl::ir::UnaryOp::Not, allowed);
        b.assert(allowed, "not one");
        let quotient = b.div(less_two, less_two);
        let quotient = b.cast(quotient, Scalar::U32);
        let total = [second[0], coprime, left_over, prime, quotient]
            .into_iter()
            .fold(first[0], |sum, x| b.add(sum, x));
        b.end_subroutine(&[total]);

        let (_, turn) = b.begin_for(zero, three);
        let (argument, old) = (b.add(n, turn), b.read(sum));
        let result = b.call(outer, &[argument, mistake])[0];
        let new = b.add(old, result);
        b.assign(sum, new);
        b.end();
        b.end();

        let (nothing, _) = b.begin_subroutine("nothing", &[]);
        b.end_subroutine(&[]);
        let (halve, params) = b.begin_subroutine("halve", &[Scalar::F32]);
        let half = b.constant(-0.5f32);
        let half = b.mul(params[0], half);
        b.end_subroutine(&[half]);
        b.call(nothing, &[]);
        let float = b.cast(n, Scalar::F32);
        let half = b.call(halve, &[float])[0];
        let results = [
            b.read(sum),
            b.bit_cast(half, Scalar::U32),
            b.call(gcd, &[n, three])[0],
        ];
        b.store_many(Access::new(out, i, 3), &results);
    })?;
    let (stream, config) = (
        context.device.stream()?,
        LaunchConfig::grid(2).group(LANES as usize / 2),
    );
    let mut out = stream.zeros::<u32>(3 * LANES as usize)?;
    program.launch(&stream, config, (0i8, &mut out))?;
    let gcd = |x: u32, y: u32| {
        (1..=y)
            .rfind(|&d| x.is_multiple_of(d) && y.is_multiple_of(d))
            .unwrap_or(0)
    };
    let sum = |n| {
        (n..n + 3)
            .map(|x| gcd(x, 12) + 12 + u32::from(gcd(x, 12) == 1) + 2 + 1)
            .sum::<u32>()
    };
    let expected =
        (0..LANES).flat_map(|n| [n % 2 * sum(n), (n as f32 * -0.5).to_bits(), gcd(n, 3)]);
    same(&stream.download(&out)?, &expected.collect::<Vec<_>>())?;
    let assertion = Due::Assertion {
        message: "not one".into(),
    };
    for (mistake, kind) in [
        (-1i8, out_of_range("primes", -1, 3)),
        (1, assertion),
        (2, Due::DivisionByZero),
    ] {
        program.launch(&stream, config, (mistake, &mut out))?;
        let found = fault(stream.wait())?;
        ensure!(
            found.line == Some(7) && found.kind == kind,
            "with {mistake}: {found:?}"
        );
    }
    Ok(())
}

/// Inlined, these would be 2^60 copies.
pub(super) fn are_not_copied(context: &Context) -> Result<()> {
    let mut b = Builder::new("chain");
    let (y, i, mut inner) = (b.buffer_mut("y", Scalar::U64), b.id(), None);
    for _ in 0..60 {
        let (outer, params) = b.begin_subroutine("link", &[Scalar::U64]);
        let (result, small) = (b.var("result", params[0]), b.with(Lt, params[0], 100));
        b.begin_if(small);
        for (op, constant) in [(Mul, 2), (Add, 1)] {
            let argument = b.with(op, params[0], constant);
            let value = inner.map_or(argument, |inner| b.call(inner, &[argument])[0]);
            b.assign(result, value);
            if op == Mul {
                b.begin_else();
            }
        }
        b.end();
        let result = b.read(result);
        b.end_subroutine(&[result]);
        inner = Some(outer);
    }
    let result = inner.map_or(i, |outer| b.call(outer, &[i])[0]);
    b.store(y, i, result);
    let (kernel, stream) = (b.finish()?, context.device.stream()?);
    ensure!(
        kernel
            .source(Language::Cuda)
            .matches("__noinline__")
            .count()
            == 60
    );
    let mut y = stream.zeros::<u64>(40)?;
    context
        .device
        .compile(&kernel)?
        .launch(&stream, LaunchConfig::grid(1).group(40), (&mut y,))?;
    let chain = |start| (0..60).fold(start, |x, _| if x < 100 { 2 * x } else { x + 1 });
    same(
        &stream.download(&y)?,
        &(0..40).map(chain).collect::<Vec<_>>(),
    )
}
