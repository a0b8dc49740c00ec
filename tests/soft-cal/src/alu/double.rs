//! Double precision. Unlike single precision, it has subnormal numbers.

/// The hardware's roots and reciprocal are only a first guess for Newton's method: keep 24 bits.
#[inline(always)]
fn estimate(value: f64) -> f64 {
    if value.is_normal() {
        f64::from_bits(value.to_bits() & !0 << 29)
    } else {
        value
    }
}

/// Two to the power of `exponent`, which must be that of a normal number.
fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A mantissa from 0.5 to 1, and its exponent. What has none gives itself and 0.
fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let scale = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power(scale)).to_bits();
    (
        f64::from_bits(bits & !(0x7FF << 52) | 1022 << 52),
        (bits >> 52 & 0x7FF) as i32 - 1022 - scale,
    )
}

fn scale(value: f64, by: i32) -> f64 {
    let (mantissa, exponent) = split(value);
    let exponent = exponent.saturating_add(by).clamp(-2000, 2000);
    // The first product is exact, so a subnormal result is rounded once.
    mantissa * power(exponent / 2) * power(exponent - exponent / 2)
}

operations! {
    TABLE: 6, 2;
    "dmov"(a: f64) -> f64 = a;
    "dmovc"(test: u32, a: f64, b: f64) -> f64 = if test != 0 { a } else { b };
    "dadd"(a: f64, b: f64) -> f64 = a + b;
    "dmul"(a: f64, b: f64) -> f64 = a * b;
    "dmad"(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    "ddiv"(a: f64, b: f64) -> f64 = a / b;
    "dmin"(a: f64, b: f64) -> f64 = if a < b || b.is_nan() { a } else { b };
    "dmax"(a: f64, b: f64) -> f64 = if a >= b || b.is_nan() { a } else { b };
    "dfrac"(a: f64) -> f64 = a - a.floor();
    "dldexp"(a: f64, by: i32) -> f64 = scale(a, by);
    "mantissa()"(a: f64) -> f64 = split(a).0;
    "exponent()"(a: f64) -> i32 = split(a).1;
    "drcp"(a: f64) -> f64 = estimate(1.0 / a);
    "drsq"(a: f64) -> f64 = estimate(1.0 / a.sqrt());
    "dsqrt"(a: f64) -> f64 = estimate(a.sqrt());

    "deq"(a: f64, b: f64) -> bool = a == b;
    "dne"(a: f64, b: f64) -> bool = a != b;
    "dlt"(a: f64, b: f64) -> bool = a < b;
    "dge"(a: f64, b: f64) -> bool = a >= b;

    "d2f"(a: f64) -> f32 = a as f32;
    "f2d"(a: f32) -> f64 = a.into();
}
