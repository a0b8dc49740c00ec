//! Arithmetic of integers that gives `None` where the result does not exist or does not fit.

use crate::lang::expansion::ne;
use crate::lang::{Integer, Val, select};

macro_rules! unless_overflowing {
    ($($method:ident $overflowing:ident($($operand:ident: $type:ty)?);)*) => {$(
        #[doc = concat!("What [`", stringify!($overflowing), "`](Self::", stringify!($overflowing), ") gives, unless it overflows.")]
        pub fn $method(self $(, $operand: $type)?) -> Val<Option<T>> {
            let (result, overflowed) = *self.$overflowing($($operand)?);
            (!overflowed).then_some(result)
        }
    )*};
}

macro_rules! divisions {
    ($($method:ident $divide:expr, $what:literal;)*) => {$(
        #[doc = concat!("The ", $what, ", unless the divisor is zero or the quotient overflows.")]
        pub fn $method(self, divisor: Self) -> Val<Option<T>> {
            let x = self.get();
            let exists = ne(divisor, Self::zeroed()) & !x.quotient_overflows(divisor);
            exists.then_some($divide(x, select(exists, divisor, T::ONE.into())))
        }
    )*};
}

impl<T: Integer> Val<T> {
    unless_overflowing! {
        checked_add overflowing_add(other: Self);
        checked_sub overflowing_sub(other: Self);
        checked_mul overflowing_mul(other: Self);
        checked_neg overflowing_neg();
        checked_abs overflowing_abs();
        checked_shl overflowing_shl(count: Val<u32>);
        checked_shr overflowing_shr(count: Val<u32>);
        checked_pow overflowing_pow(exponent: Val<u32>);
    }

    divisions! {
        checked_div std::ops::Div::div, "quotient";
        checked_rem std::ops::Rem::rem, "remainder";
        checked_div_euclid Self::div_euclid, "Euclidean quotient";
        checked_rem_euclid Self::rem_euclid, "Euclidean remainder";
    }

    /// The logarithm to base 2, rounded down, of a positive number.
    pub fn checked_ilog2(self) -> Val<Option<u32>> {
        let x = self.get();
        x.is_positive().then(|| x.ilog2())
    }

    /// The logarithm to base 10, rounded down, of a positive number.
    pub fn checked_ilog10(self) -> Val<Option<u32>> {
        let x = self.get();
        x.is_positive().then(|| x.ilog10())
    }

    /// The least power of two that is no less, if that fits.
    pub fn checked_next_power_of_two(self) -> Val<Option<T>> {
        let power = self.next_power_of_two();
        power.is_positive().then_some(power)
    }
}
