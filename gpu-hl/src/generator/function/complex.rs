//! The functions of complex numbers.

use std::f64::consts::LOG2_E;

use smallvec::smallvec;

use super::float::{self, like};
use super::{Function, Parts, repeated_product};
use crate::ir::{BinaryOp, Builder, MathFn, UnaryOp, Value};
use crate::math::complex::{self, Complex};
use crate::math::elementary::elementary;

pub(super) fn emit(b: &mut Builder, function: Function, operands: &[Parts]) -> Parts {
    let number = |parts: &Parts| Complex {
        re: parts[0],
        im: parts[1],
    };
    let z = number(&operands[0]);
    let w = number(&operands[operands.len() - 1]);
    let real = match function {
        Function::Unary(UnaryOp::Abs) => complex::magnitude(b, z),
        Function::Phase => complex::phase(b, z),
        Function::Imaginary => z.im,
        Function::Binary(BinaryOp::Eq) | Function::IsFinite => {
            let Complex { re, im } = by_parts(b, function, z, w);
            b.and(re, im)
        }
        Function::Binary(BinaryOp::Ne) | Function::IsNan | Function::IsInfinite => {
            let Complex { re, im } = by_parts(b, function, z, w);
            b.or(re, im)
        }
        _ => {
            let Complex { re, im } = to_complex(b, function, z, w);
            return smallvec![re, im];
        }
    };
    smallvec![real]
}

/// A function whose result is complex. One of a single operand ignores `w`.
fn to_complex(b: &mut Builder, function: Function, z: Complex, w: Complex) -> Complex {
    match function {
        Function::Unary(UnaryOp::Sqrt) => complex::sqrt(b, z),
        Function::Unary(_) | Function::Binary(BinaryOp::Add | BinaryOp::Sub) => {
            by_parts(b, function, z, w)
        }
        Function::Binary(BinaryOp::Mul) => complex::multiply(b, z, w),
        Function::Binary(BinaryOp::Div) => complex::divide(b, z, w),
        Function::Conjugate => Complex {
            re: z.re,
            im: b.unary(UnaryOp::Neg, z.im),
        },
        Function::Sign => sign(b, z),
        Function::Power { halves } => power(b, z, halves / 2),
        Function::Math(MathFn::Pow) => complex::pow(b, z, w),
        Function::Math(MathFn::ExpM1) => exp_m1(b, z),
        Function::Math(MathFn::Ln1p) => ln_1p(b, z),
        Function::Math(MathFn::Log2) => {
            let natural = known(b, MathFn::Ln, z);
            let scale = like(b, z.re, LOG2_E);
            by_parts(
                b,
                Function::Binary(BinaryOp::Mul),
                natural,
                Complex {
                    re: scale,
                    im: scale,
                },
            )
        }
        Function::Math(function) => known(b, function, z),
        _ => unreachable!("{function:?} is refused for complex numbers"),
    }
}

fn known(b: &mut Builder, function: MathFn, z: Complex) -> Complex {
    elementary(b, function, z).expect("other functions are refused for complex numbers")
}

/// A real function of the real parts, and of the imaginary ones.
fn by_parts(b: &mut Builder, function: Function, z: Complex, w: Complex) -> Complex {
    Complex {
        re: float::emit(b, function, &[z.re, w.re]),
        im: float::emit(b, function, &[z.im, w.im]),
    }
}

fn choose(b: &mut Builder, condition: Value, z: Complex, w: Complex) -> Complex {
    Complex {
        re: b.select(condition, z.re, w.re),
        im: b.select(condition, z.im, w.im),
    }
}

/// `z` over its magnitude, and zero for zero.
fn sign(b: &mut Builder, z: Complex) -> Complex {
    let size = complex::magnitude(b, z);
    let is_zero = b.with_int(BinaryOp::Eq, size, 0);
    let unit = by_parts(
        b,
        Function::Binary(BinaryOp::Div),
        z,
        Complex { re: size, im: size },
    );
    choose(b, is_zero, Complex { re: size, im: size }, unit)
}

fn power(b: &mut Builder, z: Complex, exponent: i8) -> Complex {
    let one = Complex {
        re: like(b, z.re, 1.0),
        im: like(b, z.re, 0.0),
    };
    if exponent == 0 {
        return one;
    }
    let size = exponent.unsigned_abs().into();
    let product = repeated_product(z, size, &mut |z, w| complex::multiply(b, z, w));
    if exponent < 0 {
        complex::divide(b, one, product)
    } else {
        product
    }
}

/// Whether `z` is so small that adding 1 to it, or to its exponential, would lose digits.
fn is_near_zero(b: &mut Builder, z: Complex) -> Value {
    let half = like(b, z.re, 0.5);
    let size = complex::magnitude(b, z);
    b.lt(size, half)
}

fn exp_m1(b: &mut Builder, z: Complex) -> Complex {
    let whole = known(b, MathFn::Exp, z);
    let far = b.with_int(BinaryOp::Sub, whole.re, 1);

    // exp(x) cos(y) - 1 is expm1(x) cos(y) - 2 sin²(y / 2).
    let growth = b.math(MathFn::ExpM1, &[z.re]);
    let cosine = b.math(MathFn::Cos, &[z.im]);
    let half_angle = b.with_int(BinaryOp::Div, z.im, 2);
    let sine = b.math(MathFn::Sin, &[half_angle]);
    let minus_twice = b.with_int(BinaryOp::Mul, sine, -2);
    let fall = b.mul(minus_twice, sine);
    let near = b.math(MathFn::MulAdd, &[growth, cosine, fall]);

    let is_near = is_near_zero(b, z);
    Complex {
        re: b.select(is_near, near, far),
        im: whole.im,
    }
}

fn ln_1p(b: &mut Builder, z: Complex) -> Complex {
    let moved = Complex {
        re: b.with_int(BinaryOp::Add, z.re, 1),
        im: z.im,
    };
    let far = known(b, MathFn::Ln, moved);

    // |1 + z|² - 1 is x (x + 2) + y².
    let plus_two = b.with_int(BinaryOp::Add, z.re, 2);
    let im_squared = b.mul(z.im, z.im);
    let excess = b.math(MathFn::MulAdd, &[z.re, plus_two, im_squared]);
    let doubled = b.math(MathFn::Ln1p, &[excess]);
    let near = b.with_int(BinaryOp::Div, doubled, 2);

    let is_near = is_near_zero(b, z);
    Complex {
        re: b.select(is_near, near, far.re),
        im: far.im,
    }
}
