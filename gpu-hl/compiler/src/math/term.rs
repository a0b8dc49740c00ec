//! Values of the IR with Rust's operators, so that a formula reads as it does on paper.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::ir::{BinaryOp, Builder, MathFn, Scalar, UnaryOp, Value};

/// A float or a `Bool`, with the builder that it is in. Each operation on it emits an instruction
/// at once.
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

    pub(super) fn is_single(self) -> bool {
        self.builder.borrow().scalar(self.value) == Scalar::F32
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

        impl<'a> $trait<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $method(self, right: Term<'a>) -> Term<'a> {
                self.like(right).binary(BinaryOp::$op, right)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}
