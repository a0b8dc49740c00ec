//! Arithmetic of integers that tells of overflow, or stops at the ends of the range.

use crate::lang::expansion::{assert, eq, ge, lt, ne, tuple};
use crate::lang::{Integer, Val, code, select};

/// Each `overflowing_` method gives the wrapped result, and whether that differs from the true one.
impl<T: Integer> Val<T> {
    /// The sum.
    pub fn overflowing_add(self, other: Self) -> Val<(T, bool)> {
        let x = self.get();
        let sum = x + other;
        tuple((sum, lt(sum, x) ^ other.is_negative()))
    }

    /// The difference.
    pub fn overflowing_sub(self, other: Self) -> Val<(T, bool)> {
        let x = self.get();
        let difference = x - other;
        tuple((difference, lt(x, difference) ^ other.is_negative()))
    }

    /// The product.
    pub fn overflowing_mul(self, other: Self) -> Val<(T, bool)> {
        let x = self.get();
        let product = x * other;
        // The product fits if its upper half only repeats the sign.
        tuple((
            product,
            ne(x.mul_high(other), -product.is_negative().cast::<T>()),
        ))
    }

    /// The quotient. A divisor of zero is a fault.
    #[track_caller]
    pub fn overflowing_div(self, divisor: Self) -> Val<(T, bool)> {
        let x = self.get();
        tuple((x / divisor, x.quotient_overflows(divisor)))
    }

    /// The remainder, which overflows where the quotient does. A divisor of zero is a fault.
    #[track_caller]
    pub fn overflowing_rem(self, divisor: Self) -> Val<(T, bool)> {
        let x = self.get();
        tuple((x % divisor, x.quotient_overflows(divisor)))
    }

    /// The negation.
    pub fn overflowing_neg(self) -> Val<(T, bool)> {
        Self::zeroed().overflowing_sub(self)
    }

    /// The magnitude.
    pub fn overflowing_abs(self) -> Val<(T, bool)> {
        let magnitude = self.abs();
        tuple((magnitude, magnitude.is_negative()))
    }

    /// `self << count`, which overflows if the count is the width or more.
    pub fn overflowing_shl(self, count: Val<u32>) -> Val<(T, bool)> {
        tuple((self << count, ge(count, T::BITS.into())))
    }

    /// `self >> count`, which overflows if the count is the width or more.
    pub fn overflowing_shr(self, count: Val<u32>) -> Val<(T, bool)> {
        tuple((self >> count, ge(count, T::BITS.into())))
    }

    /// It to the power of `exponent`.
    pub fn overflowing_pow(self, exponent: Val<u32>) -> Val<(T, bool)> {
        let base = self.get();
        code! {
            let mut product = T::ONE;
            let mut square = base;
            let mut bits = exponent;
            let mut overflowed = false;
            while bits != 0 {
                if bits & 1 != 0 {
                    let (next, wrapped) = product.overflowing_mul(square);
                    product = next;
                    overflowed |= wrapped;
                }
                bits >>= 1;
                let (next, wrapped) = square.overflowing_mul(square);
                square = next;
                // The last square is not used.
                overflowed |= wrapped & (bits != 0);
            }
            (product, overflowed)
        }
    }

    /// The product, or the end of the type's range that it would pass.
    pub fn saturating_mul(self, other: Self) -> Self {
        let x = self.get();
        Self::saturated(
            x.overflowing_mul(other),
            x.is_negative() ^ other.is_negative(),
        )
    }

    /// The quotient, or the greatest integer if that would pass it. A divisor of zero is a fault.
    #[track_caller]
    pub fn saturating_div(self, divisor: Self) -> Self {
        Self::saturated(self.overflowing_div(divisor), false.into())
    }

    /// The power, or the end of the type's range that it would pass.
    pub fn saturating_pow(self, exponent: Val<u32>) -> Self {
        let x = self.get();
        let is_odd = ne(exponent & Val::from(1), 0.into());
        Self::saturated(x.overflowing_pow(exponent), x.is_negative() & is_odd)
    }

    /// The negation, or the end of the type's range that it would pass.
    pub fn saturating_neg(self) -> Self {
        Self::zeroed().saturating_sub(self)
    }

    /// The magnitude, or the greatest integer if that would pass it.
    pub fn saturating_abs(self) -> Self {
        Self::saturated(self.overflowing_abs(), false.into())
    }

    /// Whether it is less than zero.
    pub fn is_negative(self) -> Val<bool> {
        lt(self, Self::zeroed())
    }

    /// Whether it is greater than zero.
    pub fn is_positive(self) -> Val<bool> {
        lt(Self::zeroed(), self)
    }

    /// The square root, rounded down. For a negative number it is 0, and a fault is reported.
    #[track_caller]
    pub fn isqrt(self) -> Self {
        let x = self.get();
        assert(
            !x.is_negative(),
            "the argument of `isqrt` must not be negative",
        );
        let square = x.max(Self::zeroed()).cast::<T::Unsigned>();
        code! {
            let mut root = 0 as T::Unsigned;
            for bit in (0..T::BITS / 2).rev() {
                let candidate = root | (1 as T::Unsigned) << bit;
                root = select(candidate * candidate <= square, candidate, root);
            }
            root as T
        }
    }

    /// The logarithm to `base`, rounded down. A number that is not positive, or a base below 2, is
    /// a fault.
    #[track_caller]
    pub fn ilog(self, base: Self) -> Val<u32> {
        let x = self.get();
        let two = Val::from(2u8).cast::<T>();
        assert(
            x.is_positive() & ge(base, two),
            "`ilog` needs a positive number, and a base of at least 2",
        );
        let base = base.max(two);
        code! {
            let mut rest = x;
            let mut logarithm = 0;
            while rest >= base {
                rest /= base;
                logarithm += 1;
            }
            logarithm
        }
    }

    /// The logarithm to base 10, rounded down. A number that is not positive is a fault.
    #[track_caller]
    pub fn ilog10(self) -> Val<u32> {
        self.ilog(Val::from(10u8).cast())
    }

    /// Whether this is the least signed integer, and `divisor` is -1.
    pub(super) fn quotient_overflows(self, divisor: Self) -> Val<bool> {
        eq(self, T::LEAST.into()) & divisor.is_negative() & eq(divisor, !Self::zeroed())
    }

    fn saturated(result: Val<(T, bool)>, is_negative: Val<bool>) -> Self {
        let (wrapped, overflowed) = *result;
        select(
            overflowed,
            select(is_negative, T::LEAST.into(), T::GREATEST.into()),
            wrapped,
        )
    }
}
