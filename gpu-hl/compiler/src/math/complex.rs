//! Complex products, quotients and functions, from real ones and without branches.

use super::float;
use crate::ir::{self, BinaryOp, Builder, MathFn, UnaryOp, Value};

#[derive(Clone, Copy, Debug)]
pub struct Complex {
    pub re: Value,
    pub im: Value,
}

fn is_zero(b: &mut Builder, x: Value) -> Value {
    b.with_int(BinaryOp::Eq, x, 0)
}

pub fn multiply(b: &mut Builder, x: Complex, y: Complex) -> Complex {
    let [rr, ii, ri, ir] =
        [(x.re, y.re), (x.im, y.im), (x.re, y.im), (x.im, y.re)].map(|(x, y)| b.mul(x, y));
    Complex {
        re: b.sub(rr, ii),
        im: b.add(ri, ir),
    }
}

/// Smith's method (Algorithm 116, 1962), which never squares the divisor. Its sums can still reach
/// twice the largest part, so near the top of the range all parts are halved first.
pub fn divide(b: &mut Builder, x: Complex, y: Complex) -> Complex {
    let scalar = b.scalar(x.re);
    let parts = [x.re, x.im, y.re, y.im];
    let sizes = parts.map(|part| b.unary(UnaryOp::Abs, part));
    let largest = sizes[1..].iter().fold(sizes[0], |largest, &size| {
        b.binary(BinaryOp::Max, largest, size)
    });
    let top = if scalar == ir::Scalar::F32 {
        f32::MAX.into()
    } else {
        f64::MAX
    };
    let [limit, half, one, zero] = [top / 2.0, 0.5, 1.0, 0.0].map(|value| float(b, scalar, value));
    let near_top = b.lt(limit, largest);
    let scale = b.select(near_top, half, one);
    let [x_re, x_im, y_re, y_im] = parts.map(|part| b.mul(part, scale));

    let swapped = b.lt(sizes[2], sizes[3]);
    let mut choose = |usual, other| b.select(swapped, other, usual);
    let large = choose(y_re, y_im);
    let small = choose(y_im, y_re);
    let p = choose(x_re, x_im);
    let q = choose(x_im, x_re);
    // A divisor of zero then gives infinities, as for real numbers, and not 0 / 0.
    let ratio = b.div(small, large);
    let flat = is_zero(b, small);
    let ratio = b.select(flat, zero, ratio);
    let [small_ratio, p_ratio, q_ratio] = [small, p, q].map(|part| b.mul(part, ratio));
    let divisor = b.add(large, small_ratio);
    let re = b.add(p, q_ratio);
    let usual = b.sub(q, p_ratio);
    let other = b.sub(p_ratio, q);
    let im = b.select(swapped, other, usual);
    Complex {
        re: b.div(re, divisor),
        im: b.div(im, divisor),
    }
}

pub fn magnitude(b: &mut Builder, z: Complex) -> Value {
    b.math(MathFn::Hypot, &[z.re, z.im])
}

pub fn phase(b: &mut Builder, z: Complex) -> Value {
    b.math(MathFn::Atan2, &[z.im, z.re])
}

/// `x * y`, where a zero `x` stays zero even if `y` has overflowed.
fn grow(b: &mut Builder, x: Value, y: Value) -> Value {
    let zero = is_zero(b, x);
    let one = b.int(b.scalar(x), 1);
    let sign = b.binary(BinaryOp::CopySign, one, y);
    let y = b.select(zero, sign, y);
    b.mul(x, y)
}

/// Whether `exp(x)` is near overflow, and `exp(x / 2)`, by which a result is then multiplied twice.
fn exp_in_halves(b: &mut Builder, x: Value) -> (Value, Value) {
    let scalar = b.scalar(x);
    let [limit, half] = [
        if scalar == ir::Scalar::F32 {
            88.0
        } else {
            709.0
        },
        0.5,
    ]
    .map(|value| float(b, scalar, value));
    let halved = b.mul(x, half);
    (b.lt(limit, x), b.math(MathFn::Exp, &[halved]))
}

pub(super) fn exp(b: &mut Builder, z: Complex) -> Complex {
    let (large, root) = exp_in_halves(b, z.re);
    let whole = b.math(MathFn::Exp, &[z.re]);
    let one = b.int(b.scalar(z.re), 1);
    let factors = [b.select(large, root, whole), b.select(large, root, one)];
    let [re, im] = [MathFn::Cos, MathFn::Sin].map(|function| {
        let part = b.math(function, &[z.im]);
        factors
            .into_iter()
            .fold(part, |part, factor| grow(b, part, factor))
    });
    Complex { re, im }
}

/// `z` times an even power of two, so that its magnitude neither overflows nor is subnormal, and
/// `undo` of that power.
fn rescale(b: &mut Builder, z: Complex, undo: fn(f64) -> f64) -> (Complex, Value) {
    let scalar = b.scalar(z.re);
    let (top, bottom, lift) = match scalar {
        ir::Scalar::F32 => (f32::MAX.into(), f32::MIN_POSITIVE.into(), 2f64.powi(26)),
        _ => (f64::MAX, f64::MIN_POSITIVE, 2f64.powi(56)),
    };
    let [re, im] = [z.re, z.im].map(|part| b.unary(UnaryOp::Abs, part));
    let [high, low] = [top / 4.0, bottom * 4.0].map(|value| float(b, scalar, value));
    let size = b.binary(BinaryOp::Max, re, im);
    let is_high = b.lt(high, size);
    let is_low = b.lt(size, low);
    let [scale, undo] = [|scale| scale, undo].map(|of| {
        let [down, up, same] = [0.25, lift, 1.0].map(|scale| float(b, scalar, of(scale)));
        let other = b.select(is_low, up, same);
        b.select(is_high, down, other)
    });
    (
        Complex {
            re: b.mul(z.re, scale),
            im: b.mul(z.im, scale),
        },
        undo,
    )
}

pub(super) fn log(b: &mut Builder, z: Complex) -> Complex {
    let (scaled, excess) = rescale(b, z, f64::ln);
    let size = magnitude(b, scaled);
    let logarithm = b.math(MathFn::Ln, &[size]);
    let far = b.sub(logarithm, excess);

    // Near the unit circle, what is left of the squared magnitude after taking 1 away keeps more
    // digits.
    let [half, one, two] = [0.5, 1.0, 2.0].map(|value| float(b, b.scalar(z.re), value));
    let [re, im] = [z.re, z.im].map(|part| b.unary(UnaryOp::Abs, part));
    let [large, small] = [BinaryOp::Max, BinaryOp::Min].map(|op| b.binary(op, re, im));
    let below = b.sub(large, one);
    let above = b.add(large, one);
    let first = b.mul(below, above);
    let second = b.mul(small, small);
    let rest = b.add(first, second);
    let doubled = b.math(MathFn::Ln1p, &[rest]);
    let near = b.mul(doubled, half);
    let over = b.lt(half, size);
    let under = b.lt(size, two);
    let is_near = b.binary(BinaryOp::And, over, under);
    Complex {
        re: b.select(is_near, near, far),
        im: phase(b, z),
    }
}

pub fn pow(b: &mut Builder, base: Complex, exponent: Complex) -> Complex {
    let logarithm = log(b, base);
    let product = multiply(b, exponent, logarithm);
    let power = exp(b, product);
    // Zero has no logarithm; its powers are those of the real zero.
    let size = magnitude(b, base);
    let of_zero = is_zero(b, size);
    let real_power = b.math(MathFn::Pow, &[size, exponent.re]);
    Complex {
        re: b.select(of_zero, real_power, power.re),
        im: b.select(of_zero, size, power.im),
    }
}

/// The larger part is found first and the smaller from it, so that nothing cancels.
pub fn sqrt(b: &mut Builder, z: Complex) -> Complex {
    let [half, infinity] = [0.5, f64::INFINITY].map(|value| float(b, b.scalar(z.re), value));
    let (scaled, undo) = rescale(b, z, |scale| scale.sqrt().recip());
    let size = magnitude(b, scaled);
    let re_size = b.unary(UnaryOp::Abs, scaled.re);
    let im_size = b.unary(UnaryOp::Abs, z.im);
    let sum = b.add(size, re_size);
    let mean = b.mul(sum, half);
    let root = b.unary(UnaryOp::Sqrt, mean);
    let large = b.mul(root, undo);
    // As in C, an infinite imaginary part decides the result, even beside a NaN.
    let at_infinity = b.eq(im_size, infinity);
    let large = b.select(at_infinity, infinity, large);
    let doubled = b.add(large, large);
    let at_origin = is_zero(b, large);
    let small = b.div(im_size, doubled);
    let as_large = b.binary(BinaryOp::Or, at_origin, at_infinity);
    let small = b.select(as_large, large, small);
    let negative = b.with_int(BinaryOp::Lt, z.re, 0);
    let re = b.select(negative, small, large);
    let im = b.select(negative, large, small);
    Complex {
        re,
        im: b.binary(BinaryOp::CopySign, im, z.im),
    }
}

/// The sine and the cosine.
pub(super) fn sin_cos(b: &mut Builder, z: Complex) -> (Complex, Complex) {
    let [sin, cos] = [MathFn::Sin, MathFn::Cos].map(|function| b.math(function, &[z.re]));
    let [sinh, cosh] = [MathFn::Sinh, MathFn::Cosh].map(|function| b.math(function, &[z.im]));
    // Where those two overflow, each is half of `exp(|im|)`.
    let [half, one] = [0.5, 1.0].map(|value| float(b, b.scalar(z.re), value));
    let size = b.unary(UnaryOp::Abs, z.im);
    let (large, root) = exp_in_halves(b, size);
    let even = b.mul(root, half);
    let odd = b.binary(BinaryOp::CopySign, even, z.im);
    let sinh = b.select(large, odd, sinh);
    let cosh = b.select(large, even, cosh);
    let rest = b.select(large, root, one);
    let minus_sin = b.unary(UnaryOp::Neg, sin);
    let mut product = |x, y| {
        [y, rest]
            .into_iter()
            .fold(x, |x, factor| grow(b, x, factor))
    };
    let sine = Complex {
        re: product(sin, cosh),
        im: product(cos, sinh),
    };
    (
        sine,
        Complex {
            re: product(cos, cosh),
            im: product(minus_sin, sinh),
        },
    )
}
