//! The methods of numbers, under Rust's names and with the meaning that they have in its release
//! builds.
//!
//! A method that uses its receiver twice reads it first, since the receiver may be a place in
//! memory.

mod bits;
mod bytes;
mod checked;
mod complex;
mod fast;
mod float;
mod functions;
mod integer;
mod mixed_sign;
mod overflow;
mod special;

use super::expansion::{assert, gt, le, lt, ne};
use super::number::Format;
use super::{Real, Val, code, select};
use crate::ir::{BinaryOp, UnaryOp};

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

    /// The nearest value from `min` to `max`. A NaN stays a NaN. Bounds in the wrong order, or a
    /// NaN for one, are a fault.
    #[track_caller]
    pub fn clamp(self, min: Self, max: Self) -> Self {
        let min = min.get();
        let max = max.get();
        assert(le(min, max), "the bounds of `clamp` must be in order");
        if is_integer::<T>() {
            return self.max(min).min(max);
        }
        let x = self.get();
        let raised = select(lt(x, min), min, x);
        select(gt(raised, max), max, raised)
    }

    /// 1 or -1, with this one's sign. The integer 0 and a NaN stay as they are.
    pub fn signum(self) -> Self {
        let x = self.get();
        if is_integer::<T>() {
            return gt(x, Self::zeroed()).cast::<T>() - lt(x, Self::zeroed()).cast::<T>();
        }
        select(
            ne(x, x),
            x,
            Self::from(T::ONE).binary(BinaryOp::CopySign, x),
        )
    }

    /// The whole quotient whose remainder is [`rem_euclid`](Self::rem_euclid).
    #[track_caller]
    pub fn div_euclid(self, divisor: Self) -> Self {
        if Format::of::<T>().is_half() {
            return self.cast::<f32>().div_euclid(divisor.cast()).cast();
        }
        let x = self.get();
        let zero = Self::zeroed();
        let one = Self::from(T::ONE);
        let quotient = if is_integer::<T>() {
            x / divisor
        } else {
            (x / divisor).unary(UnaryOp::Trunc)
        };
        select(
            lt(x % divisor, zero),
            select(gt(divisor, zero), quotient - one, quotient + one),
            quotient,
        )
    }

    /// The least remainder that is not negative.
    #[track_caller]
    pub fn rem_euclid(self, divisor: Self) -> Self {
        if is_integer::<T>() {
            return self.binary(BinaryOp::RemEuclid, divisor);
        }
        let rest = self % divisor;
        select(lt(rest, Self::zeroed()), rest + divisor.abs(), rest)
    }
}

pub(crate) fn is_integer<T: Real>() -> bool {
    Format::of::<T>().is_integer()
}

/// `base` to a whole power, by squaring. A known exponent leaves only the products.
fn power<T: Real>(base: Val<T>, exponent: Val<u32>) -> Val<T> {
    let base = base.get();
    let Some(exponent) = exponent.known() else {
        return code! {
            let mut product = T::ONE;
            let mut square = base;
            let mut bits = exponent;
            while bits != 0 {
                product = select(bits & 1 != 0, product * square, product);
                square *= square;
                bits >>= 1;
            }
            product
        };
    };
    let squares = std::iter::successors(Some(base), |&square| Some(square * square));
    let factors = (0..u32::BITS - exponent.leading_zeros())
        .zip(squares)
        .filter(|(bit, _)| exponent >> bit & 1 != 0);
    factors
        .map(|(_, square)| square)
        .reduce(|product, square| product * square)
        .unwrap_or_else(|| T::ONE.into())
}
