//! The hardware's approximations.

use crate::ir::MathFn;
use crate::lang::{Float, Val};

macro_rules! approximations {
    ($($method:ident($($other:ident)?) $exact:ident $function:ident $(#[$doc:meta])*;)*) => {$(
        #[doc = concat!("The hardware's approximation of [`", stringify!($exact), "`](Self::", stringify!($exact), ").")]
        $(#[$doc])*
        pub fn $method(self $(, $other: Self)?) -> Self {
            Self::built([self $(, $other)?], |builder, args| builder.fast(MathFn::$function, &args))
        }
    )*};
}

/// These take a few instructions, may take a subnormal number for zero, and err as the manual's
/// page on numerics states. For `f64`, and on hardware that has no approximation, each is the
/// accurate function.
impl<T: Float> Val<T> {
    approximations! {
        fast_exp() exp Exp;
        fast_exp2() exp2 Exp2;
        fast_ln() ln Ln;
        fast_log2() log2 Log2;
        fast_sin() sin Sin /** It worsens beyond ±π. */;
        fast_cos() cos Cos /** It worsens beyond ±π. */;
        fast_tan() tan Tan /** It worsens beyond ±π. */;
        fast_tanh() tanh Tanh;
        fast_powf(exponent) powf Pow /** The base must be positive. */;
        fast_rsqrt() rsqrt Rsqrt;
    }

    /// The hardware's approximation of [`sqrt`](Self::sqrt).
    pub fn fast_sqrt(self) -> Self {
        Self::built([self], |builder, [x]| builder.fast_sqrt(x))
    }

    /// The hardware's approximation of `/`. It may be zero for a divisor beyond 2^126.
    pub fn fast_div(self, divisor: Self) -> Self {
        Self::built([self, divisor], |builder, [x, y]| builder.fast_div(x, y))
    }

    /// 1 over it, by [`fast_div`](Self::fast_div).
    pub fn fast_recip(self) -> Self {
        Self::from(T::ONE).fast_div(self)
    }
}
