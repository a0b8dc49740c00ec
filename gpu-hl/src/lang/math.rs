//! The methods of numbers, under Rust's names.

use super::{Float, Integer, Real, Val, select};
use crate::ir::{BinaryOp, MathFn, UnaryOp};

impl<T: Real> Val<T> {
    /// The magnitude. The least signed integer stays as it is.
    pub fn abs(self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    /// The lesser. A NaN loses to a number, and -0 is less than +0.
    pub fn min(self, other: Self) -> Self {
        self.binary(BinaryOp::Min, other)
    }

    /// The greater. A NaN loses to a number, and +0 is greater than -0.
    pub fn max(self, other: Self) -> Self {
        self.binary(BinaryOp::Max, other)
    }
}

impl<T: Integer> Val<T> {
    /// The number of one bits.
    pub fn count_ones(self) -> Val<u32> {
        self.count(UnaryOp::CountOnes)
    }

    /// The number of zero bits above the highest one.
    pub fn leading_zeros(self) -> Val<u32> {
        self.count(UnaryOp::LeadingZeros)
    }

    /// The number of zero bits below the lowest one.
    pub fn trailing_zeros(self) -> Val<u32> {
        self.count(UnaryOp::TrailingZeros)
    }

    /// The quotient, rounded up.
    #[track_caller]
    pub fn div_ceil(self, divisor: Self) -> Self {
        let (quotient, rest, zero) = (self / divisor, self % divisor, Self::from(T::ZERO));
        let same_sign =
            rest.binary::<bool>(BinaryOp::Lt, zero).binary(BinaryOp::Eq, divisor.binary(BinaryOp::Lt, zero));
        quotient + select(rest.binary(BinaryOp::Ne, zero) & same_sign, T::ONE.into(), zero)
    }

    fn count(self, op: UnaryOp) -> Val<u32> {
        let x = self.node();
        Val::traced(|trace| trace.unary(op, x))
    }
}

impl<T: Float> Val<T> {
    /// The correctly rounded square root.
    pub fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::call(MathFn::MulAdd, [self, factor, addend])
    }

    fn call<const N: usize>(function: MathFn, args: [Self; N]) -> Self {
        let args = args.map(Val::node);
        Self::traced(|trace| {
            let args = args.map(|x| T::FORMAT.widen(trace, x)).map(|x| trace.value(x));
            let result = trace.builder.math(function, &args);
            T::FORMAT.convert(trace, result.into())
        })
    }
}
