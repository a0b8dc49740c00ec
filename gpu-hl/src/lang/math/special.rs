//! The special functions, which gpu-hl computes by its own formulas.

use crate::lang::{Float, Val};
use crate::math::Special;

macro_rules! special_functions {
    ($($(#[$doc:meta])* $method:ident $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(self) -> Self {
            Self::built([self], |builder, [x]| Special::$function.emit(builder, x))
        }
    )*};
}

/// These have CUDA's names, and err as the manual's page on numerics states.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let mut x = stream.upload(&[0.5f32, 0.975])?;
/// stream.for_each(&mut x, op!(|p: f32| p.normcdfinv()))?;
/// let quantiles = stream.download(&x)?;
/// assert!(quantiles[0] == 0.0 && (quantiles[1] - 1.96).abs() < 1e-3);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Float> Val<T> {
    special_functions! {
        /// The inverse of [`erf`](Self::erf), for a number from -1 to 1.
        erfinv ErfInv;
        /// The inverse of [`erfc`](Self::erfc), for a number from 0 to 2.
        erfcinv ErfcInv;
        /// `(self * self).exp() * self.erfc()`, with no overflow or underflow on the way.
        erfcx Erfcx;
        /// The probability that a standard normal variable is below it.
        normcdf NormCdf;
        /// The inverse of [`normcdf`](Self::normcdf): the quantile of a probability.
        normcdfinv NormCdfInv;
        /// The sine of π times it, which is exactly zero for a whole number.
        sinpi SinPi;
        /// The cosine of π times it.
        cospi CosPi;
        /// The Bessel function of the first kind and order 0.
        j0 J0;
        /// The Bessel function of the first kind and order 1.
        j1 J1;
        /// The Bessel function of the second kind and order 0.
        y0 Y0;
        /// The Bessel function of the second kind and order 1.
        y1 Y1;
        /// The modified Bessel function of the first kind and order 0.
        cyl_bessel_i0 I0;
        /// The modified Bessel function of the first kind and order 1.
        cyl_bessel_i1 I1;
    }
}
