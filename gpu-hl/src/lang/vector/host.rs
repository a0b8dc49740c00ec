//! The operators of vectors in plain Rust.

use std::iter::Sum;
use std::ops;

use half::{bf16, f16};

use super::geometry::HostReal;
use super::{Vec2, Vec3, Vec4};
use crate::lang::Arithmetic;

macro_rules! operators {
    ($name:ident: $($trait:ident $method:ident $assigning:ident $assign:ident),*) => {$(
        impl<T: HostReal> ops::$trait for $name<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.zip_map(other, T::$method)
            }
        }

        impl<T: HostReal> ops::$trait<T> for $name<T> {
            type Output = Self;

            fn $method(self, scalar: T) -> Self {
                self.$method(Self::splat(scalar))
            }
        }

        impl<T: HostReal> ops::$assigning for $name<T> {
            fn $assign(&mut self, other: Self) {
                *self = ops::$trait::$method(*self, other);
            }
        }

        impl<T: HostReal> ops::$assigning<T> for $name<T> {
            fn $assign(&mut self, scalar: T) {
                *self = ops::$trait::$method(*self, scalar);
            }
        }

        operators!(@left $name $trait $method: i8 u8 i16 u16 i32 u32 i64 u64 isize usize f16 bf16 f32 f64);
    )*};
    // Rust's orphan rule allows no generic scalar on the left.
    (@left $name:ident $trait:ident $method:ident: $($scalar:ty)*) => {$(
        #[doc(hidden)]
        impl ops::$trait<$name<$scalar>> for $scalar {
            type Output = $name<$scalar>;

            #[inline]
            fn $method(self, vector: $name<$scalar>) -> $name<$scalar> {
                $name::splat(self).$method(vector)
            }
        }
    )*};
}

macro_rules! vectors {
    ($($name:ident)*) => {$(
        operators!(
            $name: Add add AddAssign add_assign, Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign, Div div DivAssign div_assign
        );

        impl<T: HostReal + ops::Neg<Output = T>> ops::Neg for $name<T> {
            type Output = Self;

            fn neg(self) -> Self {
                self.map(T::neg)
            }
        }

        impl<T: HostReal> Sum for $name<T> {
            fn sum<I: Iterator<Item = Self>>(vectors: I) -> Self {
                vectors.fold(Self::ZERO, |sum, vector| sum + vector)
            }
        }

        impl<'a, T: HostReal> Sum<&'a Self> for $name<T> {
            fn sum<I: Iterator<Item = &'a Self>>(vectors: I) -> Self {
                vectors.copied().sum()
            }
        }
    )*};
}
vectors!(Vec2 Vec3 Vec4);
