//! Operators, element-wise functions and casts.

use gpu_hl::prelude::*;
use gpu_hl::tensor::AnyTensor;
use gpu_hl::{Complex, f16};

use super::family::Values::{Extreme, Natural, Nonzero, Special, Usual};
use super::family::{Family, families, function};

const UNARY: Family = Family::UNARY;
const BROADCAST: Family = Family::BROADCAST;

/// `x` after an assigning operator.
fn after(x: &AnyTensor, update: impl FnOnce(&mut AnyTensor)) -> AnyTensor {
    let mut x = x.clone();
    update(&mut x);
    x
}

pub(super) const FAMILIES: &[Family] = families! {
    [a, b, c, axis, axes]
    UNARY => {
        a.is_nan() => "np.isnan(a)";
        a.is_infinite() => "np.isinf(a)";
        a.is_finite() => "np.isfinite(a)";
        a.real() => "a.real";
        a.imag() => "a.imag";
        a.eq(1) => "a == 1";
        a.ne(300) => "a != 300";
        a + 3 => "a + 3";
        a + 200 => "a + 200";
        a - 0.1 => "a - 0.1";
        1.5 - a => "1.5 - a";
        a + Complex::new(1.0, -2.0) => "a + (1 - 2j)";
        a.cast::<bool>() => "a.astype(bool)";
        a.cast::<i8>() => "rust_cast(a, 'int8')";
        a.cast::<u16>() => "rust_cast(a, 'uint16')";
        a.cast::<i32>() => "rust_cast(a, 'int32')";
        a.cast::<u64>() => "rust_cast(a, 'uint64')";
        a.cast::<f16>() => "a.astype('float16')";
        a.cast::<f32>() => "a.astype('float32')";
        a.cast_to(DType::F64) => "a.astype('float64')";
        a.cast_to(DType::ComplexF32) => "a.astype('complex64')";
    }
    UNARY.of("iufc") => {
        -a => "-a";
        a.conj() => "np.conj(a)";
        a.round() => "np.round(a)";
    }
    UNARY.of("biuf") => {
        a.abs() => "np.abs(a)";
        a.floor() => "np.floor(a)";
        a.ceil() => "np.ceil(a)";
        a.trunc() => "np.trunc(a)";
        a.is_sign_negative() => "np.signbit(a)";
        a.lt(-1) => "a < -1";
        a.ge(0.5) => "a >= 0.5";
        a * true => "a * True";
    }
    UNARY.of("iuf") => {
        a.sign() => "np.sign(a)";
        a.square() => "np.square(a)";
        a / 3 => "rust_divide(a, a.dtype.type(3))";
        a % 3 => "np.fmod(a, 3)";
        a.floor_divide(3) => "a // 3";
        a.remainder(3) => "a % 3";
        after(a, |x| *x *= 3) => "a * 3";
        after(a, |x| *x -= a.flip(..)) => "a - np.flip(a)";
    }
    UNARY.of("biu") => {
        !a => "~a";
        5 & a => "5 & a";
    }

    BROADCAST => {
        a + b => "a + b";
        a.eq(b) => "a == b";
        a.ne(b) => "a != b";
        a.cast::<bool>().select(b, c) => "np.where(a, b, c)";
        a.cast::<bool>().select(b, 2) => "np.where(a, b, 2)";
    }
    BROADCAST.of("iufc") => {
        a - b => "a - b";
    }
    BROADCAST.of("biuf") => {
        a * b => "a * b";
        a.lt(b) => "a < b";
        a.le(b) => "a <= b";
        a.gt(b) => "a > b";
        a.ge(b) => "a >= b";
    }
    // Of two zeros, NumPy gives either.
    BROADCAST.of("biuf").within(f64::MIN_POSITIVE, 0.0) => {
        a.maximum(b) => "np.maximum(a, b)";
        a.minimum(b) => "np.minimum(a, b)";
        a.fmax(b) => "np.fmax(a, b)";
        a.fmin(b) => "np.fmin(a, b)";
        // Three types are promoted two at a time, which `np.clip` does not do.
        a.clip(b, c) => "np.minimum(np.maximum(a, b), c)";
    }
    BROADCAST.of("iuf").holding(&[[Usual, Nonzero], [Extreme, Nonzero]]) => {
        a / b => "rust_divide(a, b)";
        a % b => "np.fmod(a, b)";
        a.floor_divide(b) => "a // b";
        a.remainder(b) => "a % b";
    }
    BROADCAST.of("f").holding(&[[Extreme; 2]]) => {
        a / b => "a / b";
        a % b => "np.fmod(a, b)";
        a.floor_divide(b) => "a // b";
        a.remainder(b) => "a % b";
        // Of two zeros, C and the array API standard give the second. NumPy does not in `f16`.
        a.nextafter(b) => "np.where(a == b, b, np.nextafter(a, b))";
    }
    // A NaN's sign differs between devices.
    BROADCAST.of("f").holding(&[[Extreme, Usual]]) => {
        a.copysign(b) => "np.copysign(a, b)";
    }
    BROADCAST.of("bi") => {
        a & b => "a & b";
        a | b => "a | b";
        a ^ b => "a ^ b";
    }
    BROADCAST.of("iu").of_one_type() => {
        a & b | a ^ c => "a & b | a ^ c";
        a << b => "a << (b & (8 * a.itemsize - 1))";
        a >> b => "a >> (b & (8 * a.itemsize - 1))";
        a.unbounded_shl(b) => "a << b";
        a.unbounded_shr(b) => "a >> b";
    }
    BROADCAST.of("iu").of_one_type().holding(&[[Extreme, Natural], [Usual; 2]]) => {
        a.pow(b) => "a ** b";
        a.powi(3) => "a ** 3";
        a.powi(21) => "a ** 21";
    }

    UNARY.of("biuf").within(8.0, 0.0) => {
        a.sqrt() => "np.sqrt(a)";
        a.rsqrt() => "precisely(lambda x: 1 / np.sqrt(x), a)";
        a.cbrt() => "precisely(np.cbrt, a)";
        a.exp() => "precisely(np.exp, a)";
        a.exp2() => "precisely(np.exp2, a)";
        a.exp_m1() => "precisely(np.expm1, a)";
        a.ln() => "precisely(np.log, a)";
        a.ln_1p() => "precisely(np.log1p, a)";
        a.log2() => "precisely(np.log2, a)";
        a.log10() => "precisely(np.log10, a)";
        a.sin() => "precisely(np.sin, a)";
        a.cos() => "precisely(np.cos, a)";
        a.tan() => "precisely(np.tan, a)";
        a.asin() => "precisely(np.asin, a)";
        a.acos() => "precisely(np.acos, a)";
        a.atan() => "precisely(np.atan, a)";
        a.sinh() => "precisely(np.sinh, a)";
        a.cosh() => "precisely(np.cosh, a)";
        a.tanh() => "precisely(np.tanh, a)";
        a.asinh() => "precisely(np.asinh, a)";
        a.acosh() => "precisely(np.acosh, a)";
        a.atanh() => "precisely(np.atanh, a)";
    }
    UNARY.of("f").within(16.0, 0.0) => {
        a.recip() => "1 / a";
        a.angle() => "precisely(np.angle, a)";
        a.powi(5) => "precisely(lambda x: np.power(x, 5), a)";
        a.powi(-2) => "precisely(lambda x: np.power(x, -2), a)";
        a.powf(-1.5) => "precisely(lambda x: np.power(x, -1.5), a)";
        a.powf(0.25) => "precisely(lambda x: np.power(x, 0.25), a)";
        a.erf() => "from_c('erf', a)";
        a.erfc() => "from_c('erfc', a)";
    }
    // The group `math` tests how accurate these are, also near their zeros.
    UNARY.of("iuf").holding(&[[Usual; 2]]).within(32.0, 1.0) => {
        a.erfinv() => "by_element(erfinv, a)";
        a.gamma() => "from_c('tgamma', a)";
        a.ln_gamma() => "from_c('lgamma', a)";
        a.j0() => "from_c('j0', a)";
        a.j1() => "from_c('j1', a)";
        a.y0() => "from_c('y0', a)";
        a.y1() => "from_c('y1', a)";
        a.i0() => "by_element(np.i0, a)";
        a.i1() => "by_element(bessel_i1, a)";
        a.sinc() => "by_element(np.sinc, a)";
    }
    BROADCAST.of("f").within(16.0, 0.0) => {
        a.pow(b) => "precisely(np.power, a, b)";
    }
    BROADCAST.of("iuf").within(8.0, 0.0) => {
        a.atan2(b) => "precisely(np.atan2, a, b)";
        a.hypot(b) => "precisely(np.hypot, a, b)";
    }
    BROADCAST.of("f").within(8.0, 1.0) => {
        a.logaddexp(b) => "precisely(np.logaddexp, a, b)";
    }

    // The error of a complex number is measured against its magnitude.
    UNARY.of("c").holding(&[[Usual; 2], [Special; 2]]).within(16.0, 1.0) => {
        a.abs() => "np.abs(a)";
        a.angle() => "np.angle(a)";
        a.sqrt() => "np.sqrt(a)";
        a.exp() => "np.exp(a)";
        a.ln() => "np.log(a)";
    }
    UNARY.of("c").holding(&[[Usual; 2]]).within(32.0, 1.0) => {
        a.sign() => "np.sign(a)";
        a.square() => "np.square(a)";
        (a + 0.25).recip() => "1 / (a + 0.25)";
        a.powi(3) => "a ** 3";
        a.exp_m1() => "np.expm1(a)";
        a.ln_1p() => "np.log1p(a)";
        a.log2() => "np.log2(a)";
        a.log10() => "np.log10(a)";
        a.sin() => "np.sin(a)";
        a.cos() => "np.cos(a)";
        a.tan() => "np.tan(a)";
        a.asin() => "np.asin(a)";
        a.acos() => "np.acos(a)";
        a.atan() => "np.atan(a)";
        a.sinh() => "np.sinh(a)";
        a.cosh() => "np.cosh(a)";
        a.tanh() => "np.tanh(a)";
        a.asinh() => "np.asinh(a)";
        a.acosh() => "np.acosh(a)";
        a.atanh() => "np.atanh(a)";
    }
    BROADCAST.of("fc").holding(&[[Usual; 2]]).within(64.0, 1.0) => {
        a * b => "a * b";
        a / (b + 0.25) => "a / (b + 0.25)";
        (a + 0.25).pow(b) => "precisely(np.power, a + 0.25, b)";
        a.cast::<f32>().with_imag(b.cast::<f32>()) =>
            "a.astype('float32') + 1j * b.astype('float32')";
    }
};
