//! Complex numbers of a kernel, whose products use fused multiply-adds.

use std::ops::{Add, Mul, Neg, Sub};

use crate::lang::{Float, Val};

/// `f32` or `f64`.
pub(super) trait Precision: Float {
    /// The nearest number.
    fn nearest(value: f64) -> Self;

    fn constant(value: f64) -> Val<Self> {
        Self::nearest(value).into()
    }
}

impl Precision for f32 {
    fn nearest(value: f64) -> Self {
        value as Self
    }
}

impl Precision for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

#[derive(Clone, Copy)]
pub(super) struct Number<T: Precision> {
    pub re: Val<T>,
    pub im: Val<T>,
}

impl<T: Precision> Number<T> {
    pub(super) fn new(re: Val<T>, im: Val<T>) -> Self {
        Self { re, im }
    }

    pub(super) fn real(re: Val<T>) -> Self {
        Self::new(re, T::constant(0.0))
    }

    pub(super) fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// Exchanging the parts before and after a forward transform gives the inverse one.
    pub(super) fn swapped_if(self, is_inverse: bool) -> Self {
        if is_inverse {
            Self::new(self.im, self.re)
        } else {
            self
        }
    }

    pub(super) fn times_minus_i(self) -> Self {
        Self::new(self.im, -self.re)
    }

    /// `self - i * other` and `self + i * other`.
    pub(super) fn minus_and_plus_i_times(self, other: Self) -> [Self; 2] {
        [
            Self::new(self.re + other.im, self.im - other.re),
            Self::new(self.re - other.im, self.im + other.re),
        ]
    }

    pub(super) fn scaled(self, factor: f64) -> Self {
        if factor == 1.0 {
            return self;
        }
        let factor = T::constant(factor);
        Self::new(self.re * factor, self.im * factor)
    }

    /// `self * factor + addend`.
    pub(super) fn scale_add(self, factor: f64, addend: Self) -> Self {
        let factor = T::constant(factor);
        Self::new(
            self.re.mul_add(factor, addend.re),
            self.im.mul_add(factor, addend.im),
        )
    }

    /// `self * factor + addend`.
    pub(super) fn mul_add(self, factor: Self, addend: Self) -> Self {
        let re = self.re.mul_add(factor.re, addend.re);
        let im = self.re.mul_add(factor.im, addend.im);
        Self::new(
            (-self.im).mul_add(factor.im, re),
            self.im.mul_add(factor.re, im),
        )
    }
}

impl<T: Precision> Add for Number<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl<T: Precision> Sub for Number<T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

impl<T: Precision> Neg for Number<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

impl<T: Precision> Mul for Number<T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(
            self.re.mul_add(other.re, -(self.im * other.im)),
            self.re.mul_add(other.im, self.im * other.re),
        )
    }
}
