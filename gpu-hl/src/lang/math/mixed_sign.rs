//! Sums of a signed and an unsigned integer, as in `column.checked_add_signed(-1)`.

use crate::lang::expansion::{lt, tuple};
use crate::lang::{Integer, Val, select};

macro_rules! mixed_sums {
    ($($other:ident: $overflowing:ident $wrapping:ident $checked:ident $saturating:ident;)*) => {$(
        /// The wrapped sum, and whether that differs from the true one.
        pub fn $overflowing(self, other: Val<T::$other>) -> Val<(T, bool)> {
            let x = self.get();
            let sum = x.$wrapping(other);
            tuple((sum, lt(sum, x) ^ other.is_negative()))
        }

        /// The wrapped sum.
        pub fn $wrapping(self, other: Val<T::$other>) -> Self {
            self + other.cast::<T>()
        }

        /// The sum, if it fits.
        pub fn $checked(self, other: Val<T::$other>) -> Val<Option<T>> {
            let (sum, overflowed) = *self.$overflowing(other);
            (!overflowed).then_some(sum)
        }

        /// The sum, or the end of the type's range that it would pass.
        pub fn $saturating(self, other: Val<T::$other>) -> Self {
            let (sum, overflowed) = *self.$overflowing(other);
            let end = select(other.is_negative(), T::LEAST.into(), T::GREATEST.into());
            select(overflowed, end, sum)
        }
    )*};
}

impl<T: Integer> Val<T> {
    mixed_sums! {
        Signed: overflowing_add_signed wrapping_add_signed checked_add_signed saturating_add_signed;
        Unsigned: overflowing_add_unsigned wrapping_add_unsigned checked_add_unsigned saturating_add_unsigned;
    }
}
