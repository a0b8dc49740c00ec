//! What floats and complex numbers can do. For 16-bit floats, Rust's side is done in a wider type
//! and rounded.

use std::cmp::Ordering;
use std::convert::identity;

use gpu_hl::prelude::*;
use libm::Libm;

use super::super::reference::Format;
use super::operation::{Operation, Subject, comparisons_and_casts, operations};
use super::word::{Word, nearest};
use crate::groups::ir::kit::scramble;

/// Rust's `min` and `max` may give either zero.
fn extreme<T: Copy + Into<f64>>(x: T, y: T, side: Ordering) -> T {
    let [left, right] = [x, y].map(Into::into);
    if right.is_nan() || !left.is_nan() && left.total_cmp(&right) == side {
        x
    } else {
        y
    }
}

macro_rules! subject {
    ($t:ident, $narrow:expr, $name:expr, $operations:expr) => {{
        let (epsilon, least) = (<$t as Format>::EPSILON, <$t as Format>::MIN_POSITIVE);
        let near_one = [
            0.5 - epsilon / 4.0,
            0.5,
            1.0,
            1.0 + epsilon,
            1.5,
            2.5,
            3.0,
            7.0,
            0.1,
            1.0 / epsilon - 0.5,
        ];
        let extreme = [
            0.0,
            least * epsilon,
            least * 0.75,
            least,
            <$t as Format>::MAX,
            f64::INFINITY,
            f64::NAN,
        ];
        let limits = [7, 8, 15, 31, 32, 63, 64].map(|power| (1u128 << power) as f64);
        let positive = near_one
            .into_iter()
            .chain(extreme)
            .chain(limits)
            .map($narrow);
        Subject {
            name: $name,
            operations: $operations.collect(),
            edges: positive
                .flat_map(|x: $t| [x, -x])
                .map(Word::to_word)
                .collect(),
            random: |bits| match bits % 2 {
                0 => $t::from_word(scramble(bits)).to_word(),
                _ => $narrow(bits as i64 as f64 / (1u64 << (48 + scramble(bits) % 16)) as f64)
                    .to_word(),
            },
            folds: false,
        }
    }};
}

/// The operations that give the same bits everywhere. `$round` takes `$wide` to `$t`, and `$narrow`
/// an `f64`.
macro_rules! exact {
    ($t:ident $wide:ident, $round:expr, $narrow:expr) => {{
        let own = operations! { $t, [x, y, z, d]:
            x + y; x - y; x * y; x / y; x % y; -x; x * x - y;
            { let mut v = x; v += y; v *= z; v -= x; v /= y; v };
            x.min(y) => extreme(x, y, Ordering::Less); x.max(y) => extreme(x, y, Ordering::Greater);
            x.copysign(y); x.signum(); x.to_bits(); $t::from_bits(x.to_bits() ^ 1);
            x.is_nan(); x.is_infinite(); x.is_finite(); x.is_normal(); x.is_sign_negative(); x.is_sign_positive();
            x.is_subnormal() => x.classify() == std::num::FpCategory::Subnormal;
            x.frexp().1 => if x.is_finite() { libm::frexp(x.into()).1 } else { 0 };
            (x < y) as $t => $narrow(f64::from(x < y));
        };
        let rounded = operations! { $t, [x, y, z, d] via ($wide::from, $round):
            x.abs(); x.sqrt(); x.recip(); x.mul_add(y, z); x.to_degrees(); x.to_radians();
            x.floor(); x.ceil(); x.trunc(); x.round(); x.round_ties_even(); x.fract();
            x.div_euclid(y); x.rem_euclid(y); x.powi(y as i32); x.powi(5); x.powi(-2); x.powi(0);
            if y <= z { x.clamp(y, z) } else { x };
            x.ldexp(y as i32) => Libm::<$wide>::ldexp(x, y as i32);
            x.frexp().0 => Libm::<$wide>::frexp(x).0;
        };
        let common = comparisons_and_casts!($t, $wide::from, f64::from);
        subject!($t, $narrow, stringify!($t), own.into_iter().chain(rounded).chain(common))
    }};
}

/// Each method calls the function of its name. Rust's inverse hyperbolic functions are too coarse
/// to judge by.
macro_rules! inexact {
    ($t:ident, $narrow:expr) => {{
        let functions = operations! { $t, [x, y, z, d] via (f64::from, $narrow):
            @Rsqrt x.rsqrt() => x.sqrt().recip(); @Cbrt x.cbrt(); @Hypot x.hypot(y); @Pow x.powf(y);
            @Exp x.exp(); @Exp2 x.exp2(); @Exp10 x.exp10() => 10f64.powf(x); @ExpM1 x.exp_m1();
            @Ln x.ln(); @Log2 x.log2(); @Log10 x.log10(); @Ln1p x.ln_1p(); @Pow x.log(y);
            @Sin x.sin(); @Cos x.cos(); @Tan x.tan(); @Sin x.sin_cos().0; @Cos x.sin_cos().1;
            @Asin x.asin(); @Acos x.acos(); @Atan x.atan(); @Atan2 x.atan2(y);
            @Sinh x.sinh(); @Cosh x.cosh(); @Tanh x.tanh(); @Asinh x.asinh() => libm::asinh(x);
            @Acosh x.acosh() => if x < 1.0 { f64::NAN } else { libm::acosh(x) }; @Atanh x.atanh() => libm::atanh(x);
            @Erf x.erf() => libm::erf(x); @Erfc x.erfc() => libm::erfc(x); @Gamma x.gamma() => libm::tgamma(x);
            @LnGamma x.ln_gamma().0 => libm::lgamma(x);
            @Hypot Complex { re: x, im: y }.norm(); @Atan2 Complex { re: x, im: y }.arg();
        };
        let sign = operations!($t, [x, y, z, d]: x.ln_gamma().1 => libm::lgamma_r(x.into()).1;);
        subject!($t, $narrow, stringify!($t), functions.into_iter().chain(sign))
    }};
}

/// The two parts of each result are two operations.
macro_rules! complex {
    ($t:ident) => {
        complex! { $t [x, y, z, d] a b: a + b, a - b, a * b, a / b, -a, a.conj(), a.scale(z), a.unscale(z), a * z, z * a, a / z }
    };
    ($t:ident [$x:ident, $y:ident, $z:ident, $d:ident] $a:ident $b:ident: $($result:expr),*) => {
        operations! { $t, [$x, $y, $z, $d]:
            $(
                { let ($a, $b) = (Complex { re: $x, im: $y }, Complex { re: $z, im: $x + 1.0 }); ($result).re };
                { let ($a, $b) = (Complex { re: $x, im: $y }, Complex { re: $z, im: $x + 1.0 }); ($result).im };
            )*
            Complex { re: $x, im: $y }.norm_sqr();
        }
    };
}

#[allow(
    clippy::unnecessary_cast,
    clippy::useless_conversion,
    clippy::redundant_closure_call,
    reason = "one text serves all"
)]
pub(super) fn subjects() -> [Subject; 5] {
    [
        exact!(f16 f32, f16::from_f32, nearest::<f16>),
        exact!(bf16 f32, bf16::from_f32, nearest::<bf16>),
        exact!(f32 f32, identity, |x| x as f32),
        exact!(f64 f64, identity, identity),
        subject!(f32, |x| x as f32, "Complex<f32>", complex!(f32).into_iter()),
    ]
}

#[allow(
    clippy::useless_conversion,
    clippy::redundant_closure_call,
    reason = "one text serves all"
)]
pub(super) fn functions() -> [Subject; 4] {
    [
        inexact!(f16, nearest::<f16>),
        inexact!(bf16, nearest::<bf16>),
        inexact!(f32, |x| x as f32),
        inexact!(f64, identity),
    ]
}
