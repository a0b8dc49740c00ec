//! Complex numbers, under the names and by the formulas of `num_complex`.

use num_complex::Complex;

use crate::lang::expansion::ops::{Div, Mul};
use crate::lang::{Float, Val};

impl<T: Float> Val<Complex<T>> {
    /// It with the imaginary part negated.
    pub fn conj(self) -> Self {
        let z = self.get();
        Self::from_parts(Complex {
            re: z.re,
            im: -z.im,
        })
    }

    /// The square of the magnitude.
    pub fn norm_sqr(self) -> Val<T> {
        let z = self.get();
        z.re * z.re + z.im * z.im
    }

    /// The magnitude, with no overflow on the way.
    pub fn norm(self) -> Val<T> {
        let z = self.get();
        z.re.hypot(z.im)
    }

    /// The angle, from -π to π.
    pub fn arg(self) -> Val<T> {
        let z = self.get();
        z.im.atan2(z.re)
    }

    /// It times a real number, which `*` gives too.
    pub fn scale(self, factor: Val<T>) -> Self {
        let z = self.get();
        Self::from_parts(Complex {
            re: z.re * factor,
            im: z.im * factor,
        })
    }

    /// It over a real number, which `/` gives too.
    pub fn unscale(self, divisor: Val<T>) -> Self {
        let z = self.get();
        Self::from_parts(Complex {
            re: z.re / divisor,
            im: z.im / divisor,
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Float> Mul<T> for Complex<T> {
    type Output = Self;

    fn mul(z: Val<Self>, factor: Val<T>) -> Val<Self> {
        z.scale(factor)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Float> Mul<Complex<T>> for T {
    type Output = Complex<T>;

    fn mul(factor: Val<T>, z: Val<Complex<T>>) -> Val<Complex<T>> {
        z.scale(factor)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Float> Div<T> for Complex<T> {
    type Output = Self;

    fn div(z: Val<Self>, divisor: Val<T>) -> Val<Self> {
        z.unscale(divisor)
    }
}
