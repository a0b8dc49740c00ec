//! The IR's pure operations, each as a loop over lanes that the Rust compiler can vectorise.
//!
//! They also run on lanes that are not active and hold anything, so none may panic, whatever its
//! operands.

mod float;
mod integer;

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::word::{Word, with_bits};
use crate::ir::{BinaryOp, MathFn, Scalar, UnaryOp};

/// An operation on up to three scalars of set types.
pub(super) trait Function: Send + Sync {
    /// The result for one lane. Scalars are given by their representations.
    fn one(&self, operands: [u64; 3]) -> u64;

    /// The results for some lanes of registers.
    fn many(&self, operands: [&[u64]; 3], result: &mut [u64], lanes: Range<usize>);
}

struct Lanewise<X, Y, Z, F>(F, PhantomData<(X, Y, Z)>);

impl<X: Word, Y: Word, Z: Word, R: Word, F: Fn(X, Y, Z) -> R + Send + Sync> Function
    for Lanewise<X, Y, Z, F>
{
    fn one(&self, [x, y, z]: [u64; 3]) -> u64 {
        self.0(X::from_raw(x), Y::from_raw(y), Z::from_raw(z)).raw()
    }

    fn many(&self, operands: [&[u64]; 3], result: &mut [u64], lanes: Range<usize>) {
        let (x, y, z, result) = select_lanes(operands, result, lanes);
        each(&self.0, x, y, z, result);
    }
}

/// The `lanes` of three operands and of a result. It stands apart from `many` so that the hundreds
/// of operations share one for each combination of types.
#[inline]
fn select_lanes<'a, X: Word, Y: Word, Z: Word, R: Word>(
    [x, y, z]: [&'a [u64]; 3],
    result: &'a mut [u64],
    lanes: Range<usize>,
) -> (&'a [X], &'a [Y], &'a [Z], &'a mut [R]) {
    let result = &mut cast_slice_mut(result)[lanes.clone()];
    let x = &cast_slice(x)[lanes.clone()];
    let y = &cast_slice(y)[lanes.clone()];
    let z = &cast_slice(z)[lanes];
    (x, y, z, result)
}

#[inline(always)]
fn each<X: Copy, Y: Copy, Z: Copy, R>(
    f: &impl Fn(X, Y, Z) -> R,
    x: &[X],
    y: &[Y],
    z: &[Z],
    result: &mut [R],
) {
    // A plain loop, which stays quick in a build without optimisation.
    let mut lane = 0;
    while lane < result.len() {
        result[lane] = f(x[lane], y[lane], z[lane]);
        lane += 1;
    }
}

fn of_three<X: Word, Y: Word, Z: Word, R: Word>(
    f: impl Fn(X, Y, Z) -> R + Send + Sync + 'static,
) -> Box<dyn Function> {
    Box::new(Lanewise(f, PhantomData))
}

fn of_two<X: Word, Y: Word, R: Word>(
    f: impl Fn(X, Y) -> R + Send + Sync + 'static,
) -> Box<dyn Function> {
    of_three(move |x, y, _: X| f(x, y))
}

fn of_one<X: Word, R: Word>(f: impl Fn(X) -> R + Send + Sync + 'static) -> Box<dyn Function> {
    of_three(move |x, _: X, _: X| f(x))
}

/// The operations on one type of number. The validator has refused those that a type lacks.
trait Arithmetic: Word + PartialOrd {
    fn unary(op: UnaryOp) -> Box<dyn Function>;
    /// Any but a comparison. A shift's count has the size of its left side.
    fn binary(op: BinaryOp) -> Box<dyn Function>;
}

/// Evaluates `$body` with `$name` naming the type that holds a scalar.
macro_rules! with_type {
    ($scalar:expr, $name:ident => $body:expr) => {
        match $scalar {
            Scalar::Bool | Scalar::U8 => with_bits!(@ $name = u8, $body),
            Scalar::I8 => with_bits!(@ $name = i8, $body),
            Scalar::I16 => with_bits!(@ $name = i16, $body),
            Scalar::U16 => with_bits!(@ $name = u16, $body),
            Scalar::I32 => with_bits!(@ $name = i32, $body),
            Scalar::U32 => with_bits!(@ $name = u32, $body),
            Scalar::I64 => with_bits!(@ $name = i64, $body),
            Scalar::U64 => with_bits!(@ $name = u64, $body),
            Scalar::F32 => with_bits!(@ $name = f32, $body),
            Scalar::F64 => with_bits!(@ $name = f64, $body),
            other => unreachable!("the host lacks {other}"),
        }
    };
}

pub(super) fn unary(op: UnaryOp, scalar: Scalar) -> Box<dyn Function> {
    match op {
        UnaryOp::Not if scalar == Scalar::Bool => of_one(|x: u8| x ^ 1),
        UnaryOp::HalfToFloat => of_one(|x| half::f16::from_bits(x).to_f32()),
        UnaryOp::FloatToHalf => of_one(|x| half::f16::from_f32(x).to_bits()),
        UnaryOp::FloatToBfloat => of_one(|x| half::bf16::from_f32(x).to_bits()),
        _ => with_type!(scalar, T => T::unary(op)),
    }
}

pub(super) fn binary(op: BinaryOp, scalar: Scalar) -> Box<dyn Function> {
    fn of<T: Arithmetic>(op: BinaryOp) -> Box<dyn Function> {
        match op {
            BinaryOp::Eq => of_two(|x: T, y: T| u8::from(x == y)),
            BinaryOp::Ne => of_two(|x: T, y: T| u8::from(x != y)),
            BinaryOp::Lt => of_two(|x: T, y: T| u8::from(x < y)),
            BinaryOp::Le => of_two(|x: T, y: T| u8::from(x <= y)),
            _ => T::binary(op),
        }
    }
    with_type!(scalar, T => of::<T>(op))
}

/// Lowering has spelt out every function but the multiply-add.
pub(super) fn math(function: MathFn, scalar: Scalar) -> Box<dyn Function> {
    match (function, scalar) {
        (MathFn::MulAdd, Scalar::F32) => of_three(f32::mul_add),
        (MathFn::MulAdd, _) => of_three(f64::mul_add),
        _ => unreachable!("the host lacks {function:?}"),
    }
}

pub(super) fn select(scalar: Scalar) -> Box<dyn Function> {
    with_bits!(scalar, T => of_three(|condition: u8, x: T, y: T| if condition != 0 { x } else { y }))
}

pub(super) fn cast(from: Scalar, to: Scalar) -> Box<dyn Function> {
    with_type!(from, X => with_type!(to, R => of_one(|x: X| x as R)))
}
