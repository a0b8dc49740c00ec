//! The functions of floats that each device computes with its own library, within the errors that
//! the manual states.

use crate::ir::{Builder, MathFn, Value};
use crate::lang::expansion::{eq, lt, ne, tuple};
use crate::lang::{Float, Val, select};

macro_rules! functions {
    ($($(#[$doc:meta])* $method:ident($($other:ident)?) $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(self $(, $other: Self)?) -> Self {
            Self::call(MathFn::$function, [self $(, $other)?])
        }
    )*};
}

impl<T: Float> Val<T> {
    functions! {
        /// 1 over the square root.
        rsqrt() Rsqrt;
        /// The cube root.
        cbrt() Cbrt;
        /// The length of the vector `(self, other)`, with no overflow on the way.
        hypot(other) Hypot;
        /// It to the power of `exponent`.
        powf(exponent) Pow;
        /// e to the power of it.
        exp() Exp;
        /// 2 to the power of it.
        exp2() Exp2;
        /// 10 to the power of it.
        exp10() Exp10;
        /// `self.exp() - 1.0`, accurate near zero too.
        exp_m1() ExpM1;
        /// The natural logarithm.
        ln() Ln;
        /// The logarithm to base 2.
        log2() Log2;
        /// The logarithm to base 10.
        log10() Log10;
        /// `(1.0 + self).ln()`, accurate near zero too.
        ln_1p() Ln1p;
        /// The sine of radians.
        sin() Sin;
        /// The cosine of radians.
        cos() Cos;
        /// The tangent of radians.
        tan() Tan;
        /// The inverse sine, in radians.
        asin() Asin;
        /// The inverse cosine, in radians.
        acos() Acos;
        /// The inverse tangent, in radians.
        atan() Atan;
        /// The angle of the point `(x, self)`, from -π to π.
        atan2(x) Atan2;
        /// The hyperbolic sine.
        sinh() Sinh;
        /// The hyperbolic cosine.
        cosh() Cosh;
        /// The hyperbolic tangent.
        tanh() Tanh;
        /// The inverse hyperbolic sine.
        asinh() Asinh;
        /// The inverse hyperbolic cosine.
        acosh() Acosh;
        /// The inverse hyperbolic tangent.
        atanh() Atanh;
        /// The error function.
        erf() Erf;
        /// `1.0 - self.erf()`, accurate for large arguments too.
        erfc() Erfc;
        /// The gamma function.
        gamma() Gamma;
    }

    /// The logarithm to any base, as `self.ln() / base.ln()`.
    pub fn log(self, base: Self) -> Self {
        (self.wide().ln() / base.wide().ln()).cast()
    }

    /// The sine and the cosine.
    pub fn sin_cos(self) -> Val<(T, T)> {
        let x = self.get();
        tuple((x.sin(), x.cos()))
    }

    /// The natural logarithm of the gamma function's magnitude, and its sign as 1 or -1.
    pub fn ln_gamma(self) -> Val<(T, i32)> {
        let x = self.wide();
        let zero = Val::zeroed();
        let half = x.floor() * Val::from(0.5f64).cast::<T::Wide>();
        let after_odd = lt(x, zero) & ne(x, x.floor()) & ne(half, half.floor());
        let negative = after_odd | eq(x, zero) & x.is_sign_negative();
        tuple((
            Val::call(MathFn::LnGamma, [x]).cast(),
            select(negative, (-1).into(), 1.into()),
        ))
    }

    pub(super) fn call<const N: usize>(function: MathFn, args: [Self; N]) -> Self {
        Self::built(args, |builder, args| builder.math(function, &args))
    }

    /// What `build` makes of the arguments, in the float that they are computed in.
    pub(super) fn built<const N: usize>(
        args: [Self; N],
        build: impl FnOnce(&mut Builder, [Value; N]) -> Value,
    ) -> Self {
        let args = args.map(|x| x.wide().node());
        let result = Val::<T::Wide>::traced(|trace| {
            let args = args.map(|x| trace.value(x));
            build(&mut trace.builder, args).into()
        });
        result.cast()
    }
}
