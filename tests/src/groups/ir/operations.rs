//! Every operation on every scalar type, against Rust's own results.

use std::collections::BTreeMap;
use std::fmt::Debug;

use anyhow::{Result, ensure};
use gpu_hl::Backend;
use gpu_hl::ir::{Access, BinaryOp, Builder, Constant, Scalar, UnaryOp, Value};
use gpu_hl::prelude::*;
use gpu_hl::{Element, Error, FaultKind};

use super::kit::{Shorthand, compile, scramble};
use crate::harness::{Context, skip};

type Build = dyn Fn(&mut Builder, Value, Value) -> Value;

/// One operation, as a kernel does it and as Rust does.
pub(super) struct Operation<T> {
    name: String,
    build: Box<Build>,
    expect: Box<dyn Fn(T, T) -> Constant>,
    /// Whether it uses its second operand.
    binary: bool,
}

pub(super) trait Operand: Element + Debug + Into<Constant> {
    fn from_bits(bits: u64) -> Self;
    fn edges() -> Vec<Self>;
    /// A few of the edges: those for which compilers rewrite an operation.
    fn constants() -> Vec<Self>;
    fn operations() -> Vec<Operation<Self>>;
}

fn operation<T, R: Into<Constant>>(
    name: &str,
    build: impl Fn(&mut Builder, Value, Value) -> Value + 'static,
    expect: impl Fn(T, T) -> R + 'static,
) -> Operation<T> {
    let expect = Box::new(move |x, y| expect(x, y).into());
    Operation {
        name: name.into(),
        build: Box::new(build),
        expect,
        binary: true,
    }
}

fn of_one<T, R: Into<Constant>>(
    name: &str,
    build: impl Fn(&mut Builder, Value) -> Value + 'static,
    expect: impl Fn(T) -> R + 'static,
) -> Operation<T> {
    Operation {
        binary: false,
        ..operation(name, move |b, x, _| build(b, x), move |x, _| expect(x))
    }
}

fn unary<T, R: Into<Constant>>(op: UnaryOp, expect: impl Fn(T) -> R + 'static) -> Operation<T> {
    of_one(&format!("{op:?}"), move |b, x| b.unary(op, x), expect)
}

fn binary<T, R: Into<Constant>>(
    op: BinaryOp,
    expect: impl Fn(T, T) -> R + 'static,
) -> Operation<T> {
    operation(
        &format!("{op:?}"),
        move |b, x, y| b.binary(op, x, y),
        expect,
    )
}

/// `op` with its second operand cast to `scalar`.
fn mixed<T, R: Into<Constant>>(
    op: BinaryOp,
    scalar: Scalar,
    expect: impl Fn(T, T) -> R + 'static,
) -> Operation<T> {
    let build = move |b: &mut Builder, x, y| {
        let y = b.cast(y, scalar);
        b.binary(op, x, y)
    };
    operation(&format!("{op:?} by {scalar}"), build, expect)
}

/// What integers and floats both have.
macro_rules! common {
    ($t:ty) => { common!($t: i8 u8 i16 u16 i32 u32 i64 u64 f32 f64) };
    ($t:ty: $($to:ty)*) => {{
        let lesser = |b: &mut Builder, x, y| {
            let less = b.lt(x, y);
            b.select(less, x, y)
        };
        let logic = |op, expect: fn(bool, bool) -> bool| {
            let build = move |b: &mut Builder, x, y| {
                let (less, nonzero) = (b.lt(x, y), b.cast(y, Scalar::Bool));
                let not_less = b.unary(UnaryOp::Not, less);
                b.binary(op, not_less, nonzero)
            };
            operation(&format!("{op:?} of bools"), build, move |x: $t, y| expect(!x.lt(&y), y != 0 as $t))
        };
        [
            logic(BinaryOp::And, |p, q| p & q),
            logic(BinaryOp::Or, |p, q| p | q),
            logic(BinaryOp::Xor, |p, q| p ^ q),
            logic(BinaryOp::Eq, |p, q| p == q),
            binary(BinaryOp::Eq, |x: $t, y| x == y),
            binary(BinaryOp::Ne, |x: $t, y| x != y),
            binary(BinaryOp::Lt, |x: $t, y| x < y),
            binary(BinaryOp::Le, |x: $t, y| x <= y),
            operation("select", lesser, |x: $t, y| if x < y { x } else { y }),
            of_one("as bool", |b, x| b.cast(x, Scalar::Bool), |x: $t| x != 0 as $t),
            $(of_one(concat!("as ", stringify!($to)), |b, x| b.cast(x, <$to>::LAYOUT.scalar()), |x: $t| x as $to),)*
        ]
    }};
}

macro_rules! integers {
    ($($t:ident $wide:ident),*) => {$(
        impl Operand for $t {
            fn from_bits(bits: u64) -> Self {
                // Any number of leading zeros or ones is as likely as any other.
                (bits as Self) >> (scramble(bits) as u32 % Self::BITS)
            }

            fn edges() -> Vec<Self> {
                let bits = i128::from(Self::BITS);
                let (half, top) = (1 << (bits / 2), 1 << (bits - 1));
                let edges = [0, 1, 2, 3, 7, bits - 1, bits, bits + 1, half - 1, half, top - 1, top, top + 1, -1, -2, -7];
                // The last two lie just past a tie between two `f32`s, and on one.
                edges.into_iter().chain([(top >> 1) + (top >> 25) + 1, (1 << 24) + 1]).map(|n| n as Self).collect()
            }

            fn constants() -> Vec<Self> {
                vec![0, 1, 8, 7, !0, 1 << (Self::BITS - 1)]
            }

            fn operations() -> Vec<Operation<Self>> {
                let divide = |op, f: fn(Self, Self) -> Self| binary(op, move |x, y| if y == 0 { 0 } else { f(x, y) });
                let mut all = vec![
                    unary(UnaryOp::Neg, Self::wrapping_neg),
                    unary(UnaryOp::Not, |x: Self| !x),
                    unary(UnaryOp::Abs, |x: Self| i128::from(x).unsigned_abs() as Self),
                    unary(UnaryOp::ReverseBits, Self::reverse_bits),
                    unary(UnaryOp::CountOnes, Self::count_ones),
                    unary(UnaryOp::LeadingZeros, Self::leading_zeros),
                    unary(UnaryOp::TrailingZeros, Self::trailing_zeros),
                    binary(BinaryOp::Add, Self::wrapping_add),
                    binary(BinaryOp::Sub, Self::wrapping_sub),
                    binary(BinaryOp::Mul, Self::wrapping_mul),
                    divide(BinaryOp::Div, Self::wrapping_div),
                    divide(BinaryOp::Rem, Self::wrapping_rem),
                    divide(BinaryOp::RemEuclid, Self::wrapping_rem_euclid),
                    binary(BinaryOp::MulHigh, |x: Self, y| ((x as $wide * y as $wide) >> Self::BITS) as Self),
                    binary(BinaryOp::And, |x: Self, y| x & y),
                    binary(BinaryOp::Or, |x: Self, y| x | y),
                    binary(BinaryOp::Xor, |x: Self, y| x ^ y),
                    binary(BinaryOp::Min, Self::min),
                    binary(BinaryOp::Max, Self::max),
                ];
                for count in [Scalar::I8, Scalar::U64] {
                    all.push(mixed(BinaryOp::Shl, count, |x: Self, y| x.wrapping_shl(y as u32)));
                    all.push(mixed(BinaryOp::Shr, count, |x: Self, y| x.wrapping_shr(y as u32)));
                }
                // C compilers take this for `y < 0` if they may assume that nothing overflows.
                let wraps = |b: &mut Builder, x, y| {
                    let sum = b.add(x, y);
                    b.lt(sum, x)
                };
                all.push(operation("x + y < x", wraps, |x: Self, y| x.wrapping_add(y) < x));
                all.extend(common!($t));
                all
            }
        }
    )*};
}
integers!(i8 i128, u8 u128, i16 i128, u16 u128, i32 i128, u32 u128, i64 i128, u64 u128);

macro_rules! floats {
    ($($t:ident $bits:ident),*) => {$(
        impl Operand for $t {
            fn from_bits(bits: u64) -> Self {
                match bits % 2 {
                    0 => Self::from_bits(scramble(bits) as $bits),
                    _ => (bits as i64) as Self / (1u64 << (scramble(bits) % 64)) as Self,
                }
            }

            fn edges() -> Vec<Self> {
                let near_one = [Self::next_down(0.5), 0.5, 1.0, 1.0 + Self::EPSILON, 1.5, 2.5];
                let extreme = [0.0, Self::from_bits(1), Self::MIN_POSITIVE, Self::MAX, Self::INFINITY, Self::NAN];
                let limits = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| (1u128 << power) as Self);
                let positive = near_one.into_iter().chain(extreme).chain(limits).chain([1.0 / Self::EPSILON - 0.5]);
                positive.flat_map(|x| [x, -x]).collect()
            }

            fn constants() -> Vec<Self> {
                vec![0.0, -0.0, 1.0, 3.0, Self::NEG_INFINITY, Self::NAN, Self::from_bits(1)]
            }

            fn operations() -> Vec<Operation<Self>> {
                let pick = |op, side| binary(op, move |x: Self, y: Self| {
                    if y.is_nan() || !x.is_nan() && x.total_cmp(&y) == side { x } else { y }
                });
                let unfused = |b: &mut Builder, x, y| {
                    let square = b.mul(x, x);
                    b.sub(square, y)
                };
                let to_bits = |b: &mut Builder, x| b.bit_cast(x, <$bits>::LAYOUT.scalar());
                let mut all = vec![
                    unary(UnaryOp::Neg, |x: Self| -x),
                    unary(UnaryOp::Abs, Self::abs),
                    unary(UnaryOp::Sqrt, Self::sqrt),
                    unary(UnaryOp::Floor, Self::floor),
                    unary(UnaryOp::Ceil, Self::ceil),
                    unary(UnaryOp::Trunc, Self::trunc),
                    unary(UnaryOp::Round, Self::round),
                    unary(UnaryOp::RoundTiesEven, Self::round_ties_even),
                    binary(BinaryOp::Add, |x: Self, y| x + y),
                    binary(BinaryOp::Sub, |x: Self, y| x - y),
                    binary(BinaryOp::Mul, |x: Self, y| x * y),
                    binary(BinaryOp::Div, |x: Self, y| x / y),
                    binary(BinaryOp::Rem, |x: Self, y| x % y),
                    pick(BinaryOp::Min, std::cmp::Ordering::Less),
                    pick(BinaryOp::Max, std::cmp::Ordering::Greater),
                    binary(BinaryOp::CopySign, Self::copysign),
                    mixed(BinaryOp::Ldexp, Scalar::I32, |x, y: Self| libm::Libm::<Self>::ldexp(x, y as i32)),
                    operation("x * x - y", unfused, |x: Self, y| x * x - y),
                    of_one("to_bits", to_bits, Self::to_bits),
                ];
                all.extend(common!($t));
                all
            }
        }
    )*};
}
floats!(f32 u32, f64 u64);

/// A result as 64 bits. Integers are cast, which shows any that was not wrapped to its own width.
fn widen(b: &mut Builder, value: Value) -> Value {
    let scalar = b.scalar(value);
    let value = if scalar.is_float() {
        b.bit_cast(value, scalar.unsigned())
    } else {
        value
    };
    b.cast(value, Scalar::U64)
}

fn agrees(found: u64, expected: Constant) -> bool {
    let is_nan = |constant: Constant| constant.to_float().is_some_and(f64::is_nan);
    found == expected.to_int().map_or(expected.bits(), |int| int as u64)
        || is_nan(expected) && is_nan(Constant::from_bits(expected.scalar(), found))
}

fn is_subnormal(constant: Constant) -> bool {
    constant.scalar() == Scalar::F32 && f32::from_bits(constant.bits() as u32).is_subnormal()
}

/// An operation, with constants in place of the operands that are given.
type Column<'a, T> = (&'a Operation<T>, Option<T>, Option<T>);

/// Runs all `columns` on all `pairs`, in one kernel.
fn check<T: Operand>(device: &Device, columns: &[Column<'_, T>], pairs: &[[T; 2]]) -> Result<()> {
    let program = compile(device, "operations", |b| {
        let (input, out) = (
            b.buffer("pairs", T::LAYOUT),
            b.buffer_mut("out", Scalar::U64),
        );
        let i = b.id();
        let inside = b.with(BinaryOp::Lt, i, pairs.len() as u64);
        b.when(inside, |b| {
            let pair = b.load_many(Access::new(input, i, 2), 2);
            for (n, &(operation, x, y)) in columns.iter().enumerate() {
                let [x, y] = [(x, pair[0]), (y, pair[1])]
                    .map(|(fixed, free)| fixed.map_or(free, |c| b.constant(c)));
                let result = (operation.build)(b, x, y);
                let result = widen(b, result);
                b.store_many(
                    Access::new(out, i, columns.len() as u32).offset(n as u32),
                    &[result],
                );
            }
        });
    })?;
    let stream = device.stream()?;
    let (input, mut out) = (
        stream.upload(pairs.as_flattened())?,
        stream.zeros::<u64>(pairs.len() * columns.len())?,
    );
    program.launch(
        &stream,
        LaunchConfig::linear(pairs.len()),
        (&input, &mut out),
    )?;
    let outcome = stream.wait();
    let reported =
        matches!(&outcome, Err(Error::Fault(fault)) if fault.kind == FaultKind::DivisionByZero);
    ensure!(
        if T::LAYOUT.scalar().is_float() {
            outcome.is_ok()
        } else {
            reported
        },
        "the wait gave {outcome:?}"
    );

    let mut wrong = BTreeMap::new();
    for (pair, row) in pairs
        .iter()
        .zip(stream.download_ignoring_faults(&out)?.chunks(columns.len()))
    {
        for (&(operation, fixed_x, fixed_y), &found) in columns.iter().zip(row) {
            let (x, y) = (fixed_x.unwrap_or(pair[0]), fixed_y.unwrap_or(pair[1]));
            let expected = (operation.expect)(x, y);
            let square = x
                .into()
                .to_float()
                .filter(|_| operation.name == "x * x - y")
                .map_or(0.0, |x| (x * x) as f32);
            let touched = [x.into(), y.into(), square.into(), expected];
            let is_flushed = !device.info().exact_floats && touched.into_iter().any(is_subnormal);
            if !agrees(found, expected) && !is_flushed {
                let name = format!(
                    "{}, constants {:?}",
                    operation.name,
                    [fixed_x.is_some(), fixed_y.is_some()]
                );
                wrong
                    .entry(name)
                    .or_insert_with(|| format!("{x:?}, {y:?} give {found:#x}, not {expected:x?}"));
            }
        }
    }
    ensure!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

/// The operations on `T` that the device is due to get exactly right.
fn operations<T: Operand>(device: &Device) -> Result<Vec<Operation<T>>> {
    // With doubles, CAL's `f32` falls short in subnormal numbers only.
    let rounds_rightly = device.info().exact_floats
        || device.info().backend == Backend::Cal && device.supports(Feature::F64);
    let promised = |operation: &Operation<T>| match &*operation.name {
        "as f32" => rounds_rightly,
        "as f64" => device.supports(Feature::F64),
        _ => true,
    };
    match T::LAYOUT.scalar() {
        Scalar::F64 if !device.supports(Feature::F64) => Err(skip("it has no f64")),
        Scalar::F32 if !rounds_rightly => Err(skip("it says that its f32 is not exact")),
        _ => Ok(T::operations().into_iter().filter(promised).collect()),
    }
}

/// Operands come from memory: each edge with each, and random ones.
pub(super) fn on_variables<T: Operand>(context: &Context) -> Result<()> {
    let (operations, edges) = (operations::<T>(&context.device)?, T::edges());
    let columns: Vec<_> = operations
        .iter()
        .map(|operation| (operation, None, None))
        .collect();
    let random =
        (0..if context.is_slow() { 64 } else { 4096 }).map(|n| [2 * n, 2 * n + 1].map(scramble));
    let pairs = edges
        .iter()
        .flat_map(|&x| edges.iter().map(move |&y| [x, y]));
    check(
        &context.device,
        &columns,
        &pairs
            .chain(random.map(|bits| bits.map(T::from_bits)))
            .collect::<Vec<_>>(),
    )
}

/// Either operand or both are constants, which the library and the device's compiler fold and
/// rewrite.
pub(super) fn on_constants<T: Operand>(context: &Context) -> Result<()> {
    let (operations, constants) = (operations::<T>(&context.device)?, T::constants());
    let mut columns = Vec::new();
    for operation in &operations {
        for (&x, &y) in constants.iter().zip(constants.iter().rev()) {
            columns.push((operation, Some(x), Some(y)));
            if operation.binary {
                columns.extend([(operation, Some(x), None), (operation, None, Some(y))]);
            }
        }
    }
    check(
        &context.device,
        &columns,
        &T::edges()
            .into_iter()
            .map(|edge| [edge; 2])
            .collect::<Vec<_>>(),
    )
}
