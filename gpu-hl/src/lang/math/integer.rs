//! Arithmetic of integers.

use super::power;
use crate::ir::BinaryOp;
use crate::lang::expansion::{assert, eq, gt, le, lt, ne};
use crate::lang::{Arithmetic, Integer, Val, select};

macro_rules! wrapping {
    ($($method:ident($other:ty) $op:tt;)*) => {$(
        #[doc = concat!("The same as `", stringify!($op), "`, which wraps in a kernel.")]
        #[track_caller]
        pub fn $method(self, other: $other) -> Self {
            self $op other
        }
    )*};
}

impl<T: Integer> Val<T> {
    /// The quotient, rounded up.
    #[track_caller]
    pub fn div_ceil(self, divisor: Self) -> Self {
        let x = self.get();
        let zero = Self::zeroed();
        let quotient = x / divisor;
        let rest = x % divisor;
        quotient + (ne(rest, zero) & eq(lt(rest, zero), lt(divisor, zero))).cast::<T>()
    }

    /// The nearest multiple of a positive `factor` that is no less. For a negative one, it is no
    /// greater.
    #[track_caller]
    pub fn next_multiple_of(self, factor: Self) -> Self {
        self.div_ceil(factor) * factor
    }

    /// Whether `factor` divides it. Only 0 is a multiple of 0.
    pub fn is_multiple_of(self, factor: Self) -> Val<bool> {
        let x = self.unsigned_abs();
        let factor = factor.unsigned_abs();
        let zero = Val::zeroed();
        eq(
            select(eq(factor, zero), x, x % factor.max(T::Unsigned::ONE.into())),
            zero,
        )
    }

    /// Whether it is 1, 2, 4 and so on.
    pub fn is_power_of_two(self) -> Val<bool> {
        let x = self.get();
        gt(x, Self::zeroed()) & eq(x.count_ones(), 1.into())
    }

    /// The least power of two that is no less. One that does not fit wraps.
    pub fn next_power_of_two(self) -> Self {
        let one = Self::from(T::ONE);
        one.unbounded_shl(Val::from(T::BITS) - (self.max(one) - one).leading_zeros())
    }

    /// The logarithm to base 2, rounded down. For a number that is not positive it is 0, and a
    /// fault is reported.
    #[track_caller]
    pub fn ilog2(self) -> Val<u32> {
        let x = self.get();
        let one = Self::from(T::ONE);
        assert(le(one, x), "the argument of `ilog2` must be positive");
        Val::from(T::BITS - 1) - x.max(one).leading_zeros()
    }

    /// It to the power of `exponent`.
    pub fn pow(self, exponent: Val<u32>) -> Self {
        power(self, exponent)
    }

    /// The upper half of the product of twice the width.
    pub fn mul_high(self, other: Self) -> Self {
        self.binary(BinaryOp::MulHigh, other)
    }

    /// The magnitude, in a type that always holds it.
    pub fn unsigned_abs(self) -> Val<T::Unsigned> {
        self.abs().cast()
    }

    /// The distance between the two.
    pub fn abs_diff(self, other: Self) -> Val<T::Unsigned> {
        let x = self.get();
        (x.max(other) - x.min(other)).cast()
    }

    /// The sum, or the end of the type's range that it would pass.
    pub fn saturating_add(self, other: Self) -> Self {
        let zero = Self::zeroed();
        self.clamp(
            Self::from(T::LEAST) - other.min(zero),
            Self::from(T::GREATEST) - other.max(zero),
        ) + other
    }

    /// The difference, or the end of the type's range that it would pass.
    pub fn saturating_sub(self, other: Self) -> Self {
        let zero = Self::zeroed();
        self.clamp(
            Self::from(T::LEAST) + other.max(zero),
            Self::from(T::GREATEST) + other.min(zero),
        ) - other
    }

    /// The mean, with no overflow on the way, rounded toward zero.
    pub fn midpoint(self, other: Self) -> Self {
        let x = self.get();
        let differing = x ^ other;
        let floor = (x & other) + (differing >> Val::from(1));
        floor + (differing & floor.is_negative().cast())
    }

    wrapping! {
        wrapping_add(Self) +; wrapping_sub(Self) -; wrapping_mul(Self) *; wrapping_div(Self) /; wrapping_rem(Self) %;
        wrapping_shl(Val<u32>) <<; wrapping_shr(Val<u32>) >>;
    }

    /// The same as `-`, which wraps in a kernel.
    pub fn wrapping_neg(self) -> Self {
        -self
    }

    /// The same as [`abs`](Self::abs).
    pub fn wrapping_abs(self) -> Self {
        self.abs()
    }

    /// The same as [`pow`](Self::pow).
    pub fn wrapping_pow(self, exponent: Val<u32>) -> Self {
        self.pow(exponent)
    }
}
