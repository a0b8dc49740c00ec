//! The methods of floats that give the same bits on every device.

use super::power;
use crate::ir::{BinaryOp, MathFn, UnaryOp};
use crate::lang::expansion::{eq, lt, ne, tuple};
use crate::lang::{Float, Integer, Val, select};

macro_rules! operations {
    ($($(#[$doc:meta])* $method:ident $op:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(self) -> Self {
            self.unary(UnaryOp::$op)
        }
    )*};
}

impl<T: Float> Val<T> {
    operations! {
        /// The correctly rounded square root.
        sqrt Sqrt;
        /// Rounds down.
        floor Floor;
        /// Rounds up.
        ceil Ceil;
        /// Rounds toward zero.
        trunc Trunc;
        /// Rounds to the nearest whole number, ties away from zero.
        round Round;
        /// Rounds to the nearest whole number, ties to even.
        round_ties_even RoundTiesEven;
    }

    /// What [`trunc`](Self::trunc) cuts off.
    pub fn fract(self) -> Self {
        let x = self.get();
        x - x.trunc()
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::call(MathFn::MulAdd, [self, factor, addend])
    }

    /// 1 over it.
    pub fn recip(self) -> Self {
        Self::from(T::ONE) / self
    }

    /// It to a whole power, by repeated products.
    pub fn powi(self, exponent: Val<i32>) -> Self {
        let product = power(self.wide(), exponent.unsigned_abs());
        select(lt(exponent, 0.into()), product.recip(), product).cast()
    }

    /// Radians as degrees.
    pub fn to_degrees(self) -> Self {
        (self.wide() * Val::from(1f64.to_degrees()).cast::<T::Wide>()).cast()
    }

    /// Degrees as radians.
    pub fn to_radians(self) -> Self {
        (self.wide() * Val::from(1f64.to_radians()).cast::<T::Wide>()).cast()
    }

    /// It times 2 to the power of `exponent`.
    pub fn ldexp(self, exponent: Val<i32>) -> Self {
        let x = self.wide().node();
        let exponent = exponent.node();
        Val::<T::Wide>::traced(|trace| trace.binary(BinaryOp::Ldexp, x, exponent)).cast()
    }

    /// A fraction whose magnitude is at least 1/2 and less than 1, and the power of two that makes
    /// this of it. Zeros, infinities and NaNs give themselves and 0.
    pub fn frexp(self) -> Val<(T, i32)> {
        const LIFT: i32 = 64;
        let x = self.wide();
        let field = Val::<T::Wide>::exponent_field();
        let tiny = x.is_subnormal();
        let normal = select(tiny, x * Val::from(2f64.powi(LIFT)).cast::<T::Wide>(), x);
        let bits = normal.to_bits();
        let half = Val::from(0.5f64).cast::<T::Wide>().to_bits();
        let [own, of_half] =
            [bits & field, half].map(|bits| (bits >> field.trailing_zeros()).cast::<i32>());
        let fraction = Val::<T::Wide>::from_bits(field.bit_select(half, bits));
        let exponent = own - of_half - select(tiny, LIFT.into(), 0.into());
        let splits = normal.is_normal();
        tuple((
            select(splits, fraction, x).cast(),
            select(splits, exponent, 0.into()),
        ))
    }

    /// Its magnitude with the sign of `sign`.
    pub fn copysign(self, sign: Self) -> Self {
        match size_of::<T>() {
            // Widening a NaN may lose its sign.
            2 => Self::from_bits(Self::sign_bit().bit_select(sign.to_bits(), self.to_bits())),
            _ => self.binary(BinaryOp::CopySign, sign),
        }
    }

    /// Whether it is a NaN.
    pub fn is_nan(self) -> Val<bool> {
        let x = self.get();
        ne(x, x)
    }

    /// Whether it is an infinity of either sign.
    pub fn is_infinite(self) -> Val<bool> {
        eq(self.wide().abs(), Val::from(f64::INFINITY).cast())
    }

    /// Whether it is neither an infinity nor a NaN.
    pub fn is_finite(self) -> Val<bool> {
        lt(self.wide().abs(), Val::from(f64::INFINITY).cast())
    }

    /// Whether it is finite, and neither zero nor subnormal.
    pub fn is_normal(self) -> Val<bool> {
        let exponent = self.to_bits() & Self::exponent_field();
        ne(exponent, Val::zeroed()) & ne(exponent, Self::exponent_field())
    }

    /// Whether it lies between zero and the least normal magnitude.
    pub fn is_subnormal(self) -> Val<bool> {
        let magnitude = self.to_bits() & !Self::sign_bit();
        ne(magnitude, Val::zeroed()) & eq(magnitude & Self::exponent_field(), Val::zeroed())
    }

    /// Whether its sign bit is set, as that of -0 is.
    pub fn is_sign_negative(self) -> Val<bool> {
        !self.is_sign_positive()
    }

    /// Whether its sign bit is clear.
    pub fn is_sign_positive(self) -> Val<bool> {
        lt(self.to_bits(), Self::sign_bit())
    }

    /// Its bits, as an integer.
    pub fn to_bits(self) -> Val<T::Bits> {
        self.bit_cast()
    }

    /// The float that has these bits.
    pub fn from_bits(bits: Val<T::Bits>) -> Self {
        bits.bit_cast()
    }

    /// It as an `f32`, under the name that `half` has for `as`.
    pub fn to_f32(self) -> Val<f32> {
        self.cast()
    }

    /// It as an `f64`.
    pub fn to_f64(self) -> Val<f64> {
        self.cast()
    }

    /// The nearest to `x`, ties to even.
    pub fn from_f32(x: Val<f32>) -> Self {
        x.cast()
    }

    /// The nearest to `x`, rounded once.
    pub fn from_f64(x: Val<f64>) -> Self {
        x.cast()
    }

    /// It as the float that it is computed in.
    pub(super) fn wide(self) -> Val<T::Wide> {
        self.cast()
    }

    pub(in crate::lang) fn sign_bit() -> Val<T::Bits> {
        Val::from(1u64 << (T::Bits::BITS - 1)).cast()
    }

    fn exponent_field() -> Val<T::Bits> {
        Self::from(T::GREATEST).to_bits()
    }
}
