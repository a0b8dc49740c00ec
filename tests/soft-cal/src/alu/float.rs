//! Single precision, moves and conversions.

use std::f32::consts::{FRAC_1_PI, LN_2, LOG2_E};
use std::f64::consts::TAU;

use super::{Bits, flush};
use crate::format::{Rounding, from_half, to_half};

/// The product of Direct3D 9, in which zero times anything is zero.
#[inline(always)]
fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

#[inline(always)]
fn infinite_as(value: f32, magnitude: f32) -> f32 {
    if value.is_infinite() {
        magnitude.copysign(value)
    } else {
        value
    }
}

/// The compiler reduces an angle to a fraction of a turn, in single precision.
#[inline(always)]
fn reduced(angle: f32) -> f64 {
    let turns = angle * (FRAC_1_PI / 2.0) + 0.5;
    f64::from(turns - turns.floor() - 0.5) * TAU
}

operations! {
    TABLE: 4, 1;
    "mov"(a: Bits) -> Bits = a;
    "cmov_logical"(test: u32, a: Bits, b: Bits) -> Bits = if test != 0 { a } else { b };
    "abs"(a: Bits) -> Bits = Bits(a.0 & 0x7FFF_FFFF);
    "sat()"(a: f32) -> f32 = if a > 0.0 { a.min(1.0) } else { 0.0 };
    "sgn"(a: f32) -> f32 = f32::from(i8::from(a > 0.0) - i8::from(a < 0.0));

    "add"(a: f32, b: f32) -> f32 = a + b;
    "sub"(a: f32, b: f32) -> f32 = a - b;
    "mul"(a: f32, b: f32) -> f32 = legacy_product(a, b);
    "mul_ieee"(a: f32, b: f32) -> f32 = a * b;
    "mad"(a: f32, b: f32, c: f32) -> f32 = flush(legacy_product(a, b)) + c;
    "mad_ieee"(a: f32, b: f32, c: f32) -> f32 = flush(a * b) + c;
    "fma"(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    "lrp"(t: f32, a: f32, b: f32) -> f32 = t * (a - b) + b;
    "min"(a: f32, b: f32) -> f32 = if a < b { a } else { b };
    "max"(a: f32, b: f32) -> f32 = if a >= b { a } else { b };
    "min_ieee"(a: f32, b: f32) -> f32 = if a < b || b.is_nan() { a } else { b };
    "max_ieee"(a: f32, b: f32) -> f32 = if a >= b || b.is_nan() { a } else { b };
    "clamp"(a: f32, low: f32, high: f32) -> f32 = a.max(low).min(high);
    "mod" | "mod_ieee"(a: f32, b: f32) -> f32 = a - b * (a / b).trunc();

    "eq"(a: f32, b: f32) -> bool = a == b;
    "ne"(a: f32, b: f32) -> bool = a != b;
    "lt"(a: f32, b: f32) -> bool = a < b;
    "ge"(a: f32, b: f32) -> bool = a >= b;

    "flr" | "round_neginf"(a: f32) -> f32 = a.floor();
    "clg" | "round_plusinf"(a: f32) -> f32 = a.ceil();
    "trc" | "round_z"(a: f32) -> f32 = a.trunc();
    "round_nearest"(a: f32) -> f32 = a.round_ties_even();
    "rnd"(a: f32) -> f32 = (a + 0.5).floor();
    "frc"(a: f32) -> f32 = a - a.floor();

    "ftoi"(a: f32) -> i32 = a as i32;
    "ftou"(a: f32) -> u32 = a as u32;
    "itof"(a: i32) -> f32 = a as f32;
    "utof"(a: u32) -> f32 = a as f32;
    "f2f16"(a: f32) -> u32 = to_half(a, Rounding::TowardZero).into();
    "f162f"(a: u32) -> f32 = from_half(a as u16);

    "rcp" | "rcp_vec"(a: f32) -> f32 = 1.0 / a;
    "rsq" | "rsq_vec"(a: f32) -> f32 = (1.0 / f64::from(a).sqrt()) as f32;
    "sqrt" | "sqrt_vec"(a: f32) -> f32 = a.sqrt();
    "exp" | "exp_vec"(a: f32) -> f32 = a.exp2();
    "log" | "log_vec"(a: f32) -> f32 = a.log2();
    "exn"(a: f32) -> f32 = (a * LOG2_E).exp2();
    "ln"(a: f32) -> f32 = a.log2() * LN_2;
    "pow"(a: f32, b: f32) -> f32 = legacy_product(a.log2(), b).exp2();
    "sin" | "sin_vec"(a: f32) -> f32 = reduced(a).sin() as f32;
    "cos" | "cos_vec"(a: f32) -> f32 = reduced(a).cos() as f32;
    "tan"(a: f32) -> f32 = reduced(a).tan() as f32;
    "asin"(a: f32) -> f32 = a.asin();
    "acos"(a: f32) -> f32 = a.acos();
    "atan"(a: f32) -> f32 = a.atan();
    "zeroop(fltmax)"(a: f32) -> f32 = infinite_as(a, f32::MAX);
    "zeroop(zero)"(a: f32) -> f32 = infinite_as(a, 0.0);
}
