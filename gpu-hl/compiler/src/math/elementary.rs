//! The complex tangents, hyperbolic functions and inverses.
//!
//! They follow Kahan's "Branch cuts for complex elementary functions", so the sign of a zero tells
//! the side of a cut.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG10_E};

use super::complex::{self, Complex};
use super::term::{Operand, Term};
use crate::ir::{Builder, MathFn, UnaryOp, Value};

/// A complex number's real and imaginary part.
type Parts<'a> = [Term<'a>; 2];

/// `function` of `z`, if it is an elementary function of one argument.
pub fn elementary(b: &mut Builder, function: MathFn, z: Complex) -> Option<Complex> {
    Some(match function {
        MathFn::Exp => complex::exp(b, z),
        MathFn::Ln => complex::log(b, z),
        MathFn::Log10 => {
            let natural = complex::log(b, z);
            by_formula(b, natural, |parts| parts.map(|part| part * LOG10_E))
        }
        MathFn::Sin => complex::sin_cos(b, z).0,
        MathFn::Cos => complex::sin_cos(b, z).1,
        MathFn::Cosh => {
            let turned = times_i(b, z);
            complex::sin_cos(b, turned).1
        }
        MathFn::Tanh => by_formula(b, z, tanh),
        MathFn::Asin => by_formula(b, z, asin),
        MathFn::Acos => by_formula(b, z, acos),
        MathFn::Acosh => by_formula(b, z, acosh),
        MathFn::Atanh => by_formula(b, z, atanh),
        MathFn::Sinh => turned(b, MathFn::Sin, z)?,
        MathFn::Tan => turned(b, MathFn::Tanh, z)?,
        MathFn::Asinh => turned(b, MathFn::Asin, z)?,
        MathFn::Atan => turned(b, MathFn::Atanh, z)?,
        _ => return None,
    })
}

/// The square of the magnitude.
pub fn norm_sqr(b: &mut Builder, z: Complex) -> Value {
    let [square] = Term::compute(b, [z.re, z.im], |[x, y]| [x * x + y * y]);
    square
}

/// `z`, unless a part is infinite: then the one infinity of the Riemann sphere.
pub(crate) fn projection(b: &mut Builder, z: Complex) -> Complex {
    by_formula(b, z, |[x, y]| {
        let is_infinite = x.abs().max(y.abs()).eq(f64::INFINITY);
        [
            x.unless(is_infinite, f64::INFINITY),
            y.unless(is_infinite, 0.0.like(y).copysign(y)),
        ]
    })
}

/// The number that has this magnitude and angle.
pub(crate) fn from_polar(b: &mut Builder, magnitude: Value, angle: Value) -> Complex {
    let [re, im] = Term::compute(b, [magnitude, angle], |[r, angle]| {
        [r * angle.cos(), r * angle.sin()]
    });
    Complex { re, im }
}

fn by_formula(
    b: &mut Builder,
    z: Complex,
    formula: impl for<'t> FnOnce(Parts<'t>) -> Parts<'t>,
) -> Complex {
    let [re, im] = Term::compute(b, [z.re, z.im], formula);
    Complex { re, im }
}

fn times_i(b: &mut Builder, z: Complex) -> Complex {
    Complex {
        re: b.unary(UnaryOp::Neg, z.im),
        im: z.re,
    }
}

/// `function(i z) / i`, which makes a circular function of a hyperbolic one, and the other way
/// round.
fn turned(b: &mut Builder, function: MathFn, z: Complex) -> Option<Complex> {
    let argument = times_i(b, z);
    let value = elementary(b, function, argument)?;
    Some(Complex {
        re: value.im,
        im: b.unary(UnaryOp::Neg, value.re),
    })
}

fn sqrt(z: Parts<'_>) -> Parts<'_> {
    Term::build(z, |b, [re, im]| {
        let root = complex::sqrt(b, Complex { re, im });
        [root.re, root.im]
    })
}

fn tanh([x, y]: Parts<'_>) -> Parts<'_> {
    let tangent = y.tan();
    let secant_squared = 1.0 + tangent * tangent;
    let sinh = x.sinh();
    let cosh = (1.0 + sinh * sinh).sqrt();
    let divisor = 1.0 + secant_squared * sinh * sinh;

    // From here on the real part has rounded to ±1, and the divisor would soon overflow.
    let is_far = x.abs().gt(if x.is_single() { 10.0 } else { 20.0 });
    let far_im = 4.0 * tangent / secant_squared * (-2.0 * x.abs()).exp();
    let re = (secant_squared * cosh * sinh / divisor).unless(is_far, 1.0.like(x).copysign(x));
    [re, (tangent / divisor).unless(is_far, far_im)]
}

/// `z`, or a quarter of it if a product of two square roots could overflow, and the logarithm of
/// that factor. So far out, the inverse functions depend on the magnitude only through its
/// logarithm.
fn within_range(z: Parts<'_>) -> (Parts<'_>, Term<'_>) {
    let [x, y] = z;
    let top = if x.is_single() {
        f32::MAX.into()
    } else {
        f64::MAX
    };
    let is_huge = x.abs().max(y.abs()).gt(top / 4.0);
    (
        z.map(|part| part.unless(is_huge, 0.25 * part)),
        0.0.like(x).unless(is_huge, 2.0 * LN_2),
    )
}

/// `asinh(sinh)`, further from zero by `excess`.
fn grown_asinh<'a>(sinh: Term<'a>, excess: Term<'a>) -> Term<'a> {
    sinh.asinh() + excess.copysign(sinh)
}

fn asin(z: Parts<'_>) -> Parts<'_> {
    let ([x, y], excess) = within_range(z);
    let [below_re, below_im] = sqrt([1.0 - x, -y]);
    let [above_re, above_im] = sqrt([1.0 + x, y]);
    let re = x.atan2(below_re * above_re - below_im * above_im);
    [
        re,
        grown_asinh(below_re * above_im - below_im * above_re, excess),
    ]
}

fn acos(z: Parts<'_>) -> Parts<'_> {
    let ([x, y], excess) = within_range(z);
    let [below_re, below_im] = sqrt([1.0 - x, -y]);
    let [above_re, above_im] = sqrt([1.0 + x, y]);
    [
        2.0 * below_re.atan2(above_re),
        grown_asinh(above_re * below_im - above_im * below_re, excess),
    ]
}

/// It is `±i acos(z)`, with the sign that makes the real part positive.
fn acosh(z: Parts<'_>) -> Parts<'_> {
    let [re, im] = acos(z);
    [im.abs(), re.copysign(z[1])]
}

fn atanh([signed_x, y]: Parts<'_>) -> Parts<'_> {
    // The real part is odd in x, and the imaginary part even.
    let x = signed_x.abs();
    let to_pole = (1.0 - x).hypot(y);
    let usual_re = 0.25 * (4.0 * x / (to_pole * to_pole)).ln_1p();
    // Near the pole that square may underflow.
    let near_re = 0.5 * ((1.0 + x).hypot(y).ln() - to_pole.ln());
    let re = usual_re.unless(to_pole.lt(0.5), near_re);
    let im = 0.5 * (2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y);

    // Far out the squares may overflow, and the function is 1 / z ± iπ/2.
    let half_size = (0.5 * x).hypot(0.5 * y);
    let is_far = half_size.gt(1e17);
    let far_re = 0.25 * x / half_size / half_size;
    [
        re.unless(is_far, far_re).copysign(signed_x),
        im.unless(is_far, FRAC_PI_2.like(y).copysign(y)),
    ]
}
