//! Values of the IR with Rust's operators, so that a formula reads as it does on paper.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Range, Rem, Shl, Shr, Sub};

use crate::ir::{BinaryOp, Builder, Constant, MathFn, Scalar, UnaryOp, Value};

/// A float, an unsigned integer or a `Bool`, with the builder that it is in. Each operation on it
/// emits an instruction at once.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    builder: &'a RefCell<Builder>,
    value: Value,
}

/// A term, or a number that becomes a constant of the other operand's type.
pub(super) trait Operand<'a> {
    fn like(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    #[inline(never)]
    fn like(self, other: Term<'a>) -> Term<'a> {
        other.emit(|b| super::float(b, b.scalar(other.value), self))
    }
}

impl<'a> Operand<'a> for u64 {
    #[inline(never)]
    fn like(self, other: Term<'a>) -> Term<'a> {
        other.emit(|b| b.int(b.scalar(other.value), self.into()))
    }
}

macro_rules! functions {
    ($emit:ident: $($method:ident $op:expr),*) => {$(
        pub(super) fn $method(self) -> Self {
            self.$emit($op)
        }
    )*};
}

// What emits an operation is never inlined: formulas are long, and gain nothing from it.
impl<'a> Term<'a> {
    /// Emits `formula` of `arguments` into `b`.
    pub(super) fn compute<const N: usize, const M: usize>(
        b: &mut Builder,
        arguments: [Value; N],
        formula: impl for<'t> FnOnce([Term<'t>; N]) -> [Term<'t>; M],
    ) -> [Value; M] {
        let builder = RefCell::new(std::mem::replace(b, Builder::new("")));
        let results = formula(arguments.map(|value| Term {
            builder: &builder,
            value,
        }))
        .map(|term| term.value);
        *b = builder.into_inner();
        results
    }

    /// Emits what `build` makes of `arguments`, for a function that is written on the builder
    /// itself.
    pub(super) fn build<const N: usize>(
        arguments: [Self; N],
        build: impl FnOnce(&mut Builder, [Value; N]) -> [Value; N],
    ) -> [Self; N] {
        let builder = arguments[0].builder;
        build(&mut builder.borrow_mut(), arguments.map(|term| term.value))
            .map(|value| Self { builder, value })
    }

    fn emit(self, build: impl FnOnce(&mut Builder) -> Value) -> Self {
        Self {
            value: build(&mut self.builder.borrow_mut()),
            ..self
        }
    }

    pub(super) fn scalar(self) -> Scalar {
        self.builder.borrow().scalar(self.value)
    }

    /// Whether it has 32 bits.
    pub(super) fn is_single(self) -> bool {
        self.scalar().size() == 4
    }

    /// `single` if it has 32 bits, and else `double`.
    pub(super) fn pick<T>(self, single: T, double: T) -> T {
        if self.is_single() { single } else { double }
    }

    #[inline(never)]
    pub(super) fn cast(self, to: Scalar) -> Self {
        self.emit(|b| b.cast(self.value, to))
    }

    #[inline(never)]
    fn bit_cast(self, single: Scalar, double: Scalar) -> Self {
        let to = self.pick(single, double);
        self.emit(|b| b.bit_cast(self.value, to))
    }

    /// A float's bits, as an unsigned integer.
    pub(super) fn to_bits(self) -> Self {
        self.bit_cast(Scalar::U32, Scalar::U64)
    }

    /// The float that has this integer's bits.
    pub(super) fn to_float(self) -> Self {
        self.bit_cast(Scalar::F32, Scalar::F64)
    }

    pub(super) fn has_top_bit(self) -> Self {
        self.bit_cast(Scalar::I32, Scalar::I64).lt(0)
    }

    /// The entry of `table` at this index, or the last one, as an `I32`.
    pub(super) fn look_up(self, name: &str, table: &[u8]) -> Self {
        let index = self.binary(BinaryOp::Min, table.len() as u64 - 1);
        let entries = Vec::from_iter(table.iter().map(|&entry| Constant::from(entry)));
        let entry = self.emit(|b| {
            let array = b.constant_array(name, Scalar::U8, &entries);
            b.load(array, index.value)
        });
        entry.cast(Scalar::I32)
    }

    #[inline(never)]
    fn unary(self, op: UnaryOp) -> Self {
        self.emit(|b| b.unary(op, self.value))
    }

    #[inline(never)]
    fn binary(self, op: BinaryOp, other: impl Operand<'a>) -> Self {
        let other = other.like(self);
        self.emit(|b| b.binary(op, self.value, other.value))
    }

    #[inline(never)]
    fn call(self, function: MathFn) -> Self {
        self.emit(|b| b.math(function, &[self.value]))
    }

    functions!(unary: abs UnaryOp::Abs, sqrt UnaryOp::Sqrt, round_ties_even UnaryOp::RoundTiesEven);
    functions!(unary: floor UnaryOp::Floor);
    functions!(call: exp MathFn::Exp, ln MathFn::Ln, sin MathFn::Sin, cos MathFn::Cos, erfc MathFn::Erfc);
    functions!(call: ln_1p MathFn::Ln1p, tan MathFn::Tan, sinh MathFn::Sinh, asinh MathFn::Asinh);

    /// `self * factor + addend`, rounded once.
    #[inline(never)]
    pub(super) fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        let arguments = [self, factor.like(self), addend.like(self)].map(|term| term.value);
        self.emit(|b| b.math(MathFn::MulAdd, &arguments))
    }

    pub(super) fn hypot(self, other: Self) -> Self {
        self.emit(|b| b.math(MathFn::Hypot, &[self.value, other.value]))
    }

    pub(super) fn atan2(self, x: Self) -> Self {
        self.emit(|b| b.math(MathFn::Atan2, &[self.value, x.value]))
    }

    pub(super) fn max(self, other: Self) -> Self {
        self.binary(BinaryOp::Max, other)
    }

    pub(super) fn copysign(self, sign: Self) -> Self {
        self.binary(BinaryOp::CopySign, sign)
    }

    pub(super) fn eq(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOp::Eq, other)
    }

    pub(super) fn lt(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOp::Lt, other)
    }

    pub(super) fn gt(self, other: impl Operand<'a>) -> Self {
        other.like(self).lt(self)
    }

    pub(super) fn ge(self, other: impl Operand<'a>) -> Self {
        other.like(self).binary(BinaryOp::Le, self)
    }

    pub(super) fn is_nan(self) -> Self {
        self.binary(BinaryOp::Ne, self)
    }

    pub(super) fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// The infinities are whole.
    pub(super) fn is_whole(self) -> Self {
        self.eq(self.round_ties_even())
    }

    /// This term, but `other` where `condition` holds. Both are computed.
    pub(super) fn unless(self, condition: Self, other: impl Operand<'a>) -> Self {
        let other = other.like(self);
        self.emit(|b| b.select(condition.value, other.value, self.value))
    }

    /// A NaN stays a NaN.
    pub(super) fn clamp(self, least: f64, greatest: f64) -> Self {
        self.unless(self.lt(least), least)
            .unless(self.gt(greatest), greatest)
    }

    /// A NaN stays a NaN.
    pub(super) fn at_most(self, greatest: f64) -> Self {
        self.unless(self.gt(greatest), greatest)
    }

    /// `self` is a condition that nearly always holds. This gives `usual` there, and `rare`
    /// elsewhere.
    pub(super) fn or_rarely<const N: usize>(
        self,
        usual: [Self; N],
        rare: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        Self::update(usual, |_| {
            // Compilers turn a short `if` into selections, but they keep a jump out of a block.
            let mut b = self.builder.borrow_mut();
            let label = b.begin_block();
            b.when(self.value, |b| b.break_from(label));
            drop(b);
            rare()
        })
    }

    /// What `step` makes of `start` when it is called with each `U32` of `counts` in turn.
    pub(super) fn repeat<const N: usize>(
        counts: Range<u32>,
        start: [Self; N],
        step: impl FnOnce(Self, [Self; N]) -> [Self; N],
    ) -> [Self; N] {
        Self::update(start, |read| {
            let counter = start[0].emit(|b| {
                let [first, end] = [counts.start, counts.end].map(|count| b.constant(count));
                b.begin_for(first, end).1
            });
            step(counter, read())
        })
    }

    /// Keeps `start` in variables, and gives their values after a block that assigns to them.
    /// `open_block` begins the block and gives the new values. It is passed a way to read the old.
    fn update<const N: usize>(
        start: [Self; N],
        open_block: impl FnOnce(&dyn Fn() -> [Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let builder = start[0].builder;
        let vars = start.map(|term| builder.borrow_mut().var("part", term.value));
        let read = || vars.map(|var| start[0].emit(|b| b.read(var)));
        for (var, term) in vars.into_iter().zip(open_block(&read)) {
            builder.borrow_mut().assign(var, term.value);
        }
        builder.borrow_mut().end();
        read()
    }

    /// `above` where this term is over `bound`, and else `below`, also for a NaN. Only that one is
    /// computed.
    pub(super) fn split_at(
        self,
        bound: f64,
        below: impl FnOnce() -> Self,
        above: impl FnOnce() -> Self,
    ) -> Self {
        let is_above = self.gt(bound);
        let result = self.builder.borrow_mut().var("piece", self.value);
        let assign = |term: Self| self.builder.borrow_mut().assign(result, term.value);

        self.builder.borrow_mut().begin_if(is_above.value);
        assign(above());
        self.builder.borrow_mut().begin_else();
        assign(below());
        self.builder.borrow_mut().end();
        self.emit(|b| b.read(result))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a, Right: Operand<'a>> $trait<Right> for Term<'a> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary(BinaryOp::$op, right)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr);

macro_rules! operators_of_numbers {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a> $trait<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $method(self, right: Term<'a>) -> Term<'a> {
                self.like(right).binary(BinaryOp::$op, right)
            }
        }
    )*};
}
operators_of_numbers!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);

impl Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}
