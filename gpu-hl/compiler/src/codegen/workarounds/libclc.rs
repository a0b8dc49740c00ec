//! Corrections to the `f32` functions of libclc, the maths library of Mesa's rusticl.

use crate::codegen::c::Printer;
use crate::codegen::c::code::Code;
use crate::codegen::c::prelude::function;
use crate::ir::{MathFn, Scalar, Value};

/// libclc gives a sum of zeros the wrong sign. A product with zero is exact, so it needs no fusing.
const FMA: &[&str] = &["return x == 0 || y == 0 ? x * y + z : fma(x, y, z);"];

/// Between the two zeros, libclc gives the first.
const NEXT_AFTER: &[&str] = &["return x == y ? y : nextafter(x, y);"];

/// libclc overflows for tiny negative numbers, where the gamma function is 1 / x, and keeps the
/// sign of an infinity.
const LN_GAMMA: &[&str] =
    &["return isinf(x) ? INFINITY : fabs(x) < 1e-10f ? -log(fabs(x)) : lgamma(x);"];

/// Just below 8, libclc rounds the argument of an exponential. This is the asymptotic series, with
/// exp(-64) / sqrt(pi) taken out as a constant.
const ERFC: &[&str] = &[
    "if (!(7.9f < x && x < 8)) return erfc(x);",
    "float t = 1 / (x * x);",
    "float series = 1 + t * (-0.5f + t * (0.75f + t * (-1.875f + t * 6.5625f)));",
    "return 9.04853398e-29f * exp((8 - x) * (8 + x)) * series / x;",
];

/// libclc takes the exponential of `lgamma`, which loses most digits. This sums the Taylor series
/// of 1 / gamma(1 + r) for
/// |r| <= 1/2, and gets from there to x by gamma(x + 1) = x gamma(x), whose factors are all exact.
const GAMMA: &[&str] = &[
    "float n = rint(x), r = x - n;",
    "if (x > 36) return INFINITY;",
    "if (!isfinite(x) || (n < 0 && r == 0)) return NAN;",
    "if (x < -43) return 0;",
    "float high = -0.00962197153f + r * (0.00721894325f + r * (-0.00116516759f + r * (-0.000215241674f + r * 0.000128050282f)));",
    "float low = -0.655878072f + r * (-0.0420026350f + r * (0.166538611f + r * (-0.0421977346f + r * high)));",
    "float reciprocal = 1 + r * (0.577215665f + r * low);",
    "// The product is scaled where it could overflow though the result does not.",
    "float scale = fabs(x) > 20 ? 0x1p-64f : 1, product = n > 0 ? scale : scale * x, error = 0;",
    "for (float k = 1; k < (n > 0 ? n : 1 - n); k++) {",
    "    float factor = n > 0 ? x - k : x + k, rounded = product * factor;",
    "    error = error * factor + fma(product, factor, -rounded);",
    "    product = rounded;",
    "}",
    "if (error != 0) product += error;",
    "return n > 0 ? product / reciprocal / scale : 1 / (product * reciprocal) * scale;",
];

impl Printer<'_> {
    /// A call of what stands in for `math`, if the compiler's own function will not do.
    pub(crate) fn correct_libclc(
        &mut self,
        math: MathFn,
        scalar: Scalar,
        args: &[Value],
    ) -> Option<Code> {
        if !self.dialect.opencl()?.has_libclc || scalar != Scalar::F32 || self.kernel.fast_math {
            return None;
        }
        let statements = match math {
            MathFn::MulAdd => FMA,
            MathFn::NextAfter => NEXT_AFTER,
            MathFn::LnGamma => LN_GAMMA,
            MathFn::Erfc => ERFC,
            MathFn::Gamma => GAMMA,
            _ => return None,
        };
        let params = ["$T x", "$T y", "$T z"][..args.len()].join(", ");
        let definition = function(&format!("$T $NAME({params})"), statements);
        let args = Vec::from_iter(args.iter().map(|&arg| self.argument(arg)));
        Some(self.helper(math.c_name(), scalar, &definition, args))
    }
}
