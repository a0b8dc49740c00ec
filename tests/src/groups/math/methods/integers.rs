//! What integers and `bool` can do. Where Rust lacks a method, or would panic in this build, it is
//! done in 128 bits.

use gpu_hl::prelude::*;

use super::operation::{Operation, Subject, comparisons_and_casts, operations};
use super::word::Word;
use crate::groups::ir::kit::scramble;

fn ceiling(x: i128, d: i128) -> i128 {
    -(-x * d.signum()).div_euclid(d.abs())
}

/// `n` as an `f64` that rounds to a short float as it does: what does not fit sets the last bit
/// that does.
fn sticky(n: i128) -> f64 {
    let (magnitude, lost) = (n.abs(), if n.abs() >> 53 == 0 { 0 } else { 0x7ff });
    (n.signum() * (magnitude & !lost | if magnitude & lost == 0 { 0 } else { lost + 1 })) as f64
}

/// The bits `start..start + len` of an integer of `width` bits.
fn field(start: u32, len: u32, width: u32) -> u128 {
    (start % width..width)
        .take(len as usize)
        .map(|bit| 1 << bit)
        .sum()
}

macro_rules! subject {
    ($t:ident $u:ident $wide:ident $(, $more:ident)?) => {{
        const BITS: u32 = $t::BITS;
        let shared = operations! { $t, [x, y, z, d]:
            x + y => x.wrapping_add(y); x - y => x.wrapping_sub(y); x * y => x.wrapping_mul(y);
            x / d => x.wrapping_div(d); x % d => x.wrapping_rem(d); -x => x.wrapping_neg();
            x & y; x | y; x ^ y; !x;
            x << y => x.wrapping_shl(y as u32); x >> y as i8 => x.wrapping_shr(y as u32);
            { let mut v = x; v += y; v *= z; v -= x; v /= d; v <<= 3; v ^= y; v >>= 1; v |= 4; v &= !z; v %= d; v } => {
                let v = x.wrapping_add(y).wrapping_mul(z).wrapping_sub(x).wrapping_div(d);
                (((v << 3 ^ y) >> 1 | 4) & !z).wrapping_rem(d)
            };
            x.wrapping_add(y).wrapping_mul(z).wrapping_sub(y).wrapping_neg(); x.wrapping_div(d); x.wrapping_rem(d);
            x.wrapping_shl(y as u32); x.wrapping_shr(y as u32); x.wrapping_pow(z as u32 % 5);
            x.min(y); x.max(y); x.clamp(y.min(z), y.max(z)); x.abs_diff(y); x.saturating_add(y); x.saturating_sub(y);
            x.abs() => (x as i128).unsigned_abs() as $t; x.wrapping_abs() => (x as i128).unsigned_abs() as $t;
            x.unsigned_abs() => (x as i128).unsigned_abs() as $u; x.signum() => (x as i128).signum() as $t;
            x.div_euclid(d) => x.wrapping_div_euclid(d); x.rem_euclid(d) => x.wrapping_rem_euclid(d);
            x.div_ceil(d) => ceiling(x as i128, d as i128) as $t;
            x.next_multiple_of(d) => (ceiling(x as i128, d as i128) * d as i128) as $t;
            x.is_multiple_of(y) => (x as i128).unsigned_abs().is_multiple_of((y as i128).unsigned_abs());
            x.is_power_of_two() => (x.max(0) as u128).is_power_of_two();
            x.next_power_of_two() => (x.max(0) as u128).next_power_of_two() as $t;
            x.max(1).ilog2(); x.pow(y as u32) => x.wrapping_pow(y as u32); x.pow(13) => x.wrapping_pow(13);
            x.mul_high(y) => ((x as $wide * y as $wide) >> BITS) as $t;
            x.count_ones(); x.count_zeros(); x.leading_zeros(); x.leading_ones(); x.trailing_zeros(); x.trailing_ones();
            x.reverse_bits(); x.swap_bytes(); x.rotate_left(y as u32); x.rotate_right(y as u32);
            x.unbounded_shl(y as u32); x.unbounded_shr(y as u32);
            x.funnel_shl(z, y as u32) => ((joined(x, z) << (y as u32 % BITS)) >> BITS) as $t;
            x.funnel_shr(z, y as u32) => (joined(x, z) >> (y as u32 % BITS)) as $t;
            x.bit_select(y, z) => z ^ (y ^ z) & x;
            x.bit_field(y as u32, z as u32) => ((x as u128 & field(y as u32, z as u32, BITS)) >> (y as u32 % BITS)) as $t;
            x.with_bit_field(y as u32, z as u32, !d) => {
                let mask = field(y as u32, z as u32, BITS) as $t;
                x & !mask | (!d).wrapping_shl(y as u32) & mask
            };
            (x < y) as $t;
        };
        fn joined(high: $t, low: $t) -> u128 {
            (high as $u as u128) << BITS | low as $u as u128
        }
        let (bits, half, top) = (i128::from(BITS), 1 << (BITS / 2), 1 << (BITS - 1));
        let small = [0, 1, 2, 3, 5, 8, bits - 1, bits, bits + 1, half - 1, half, -1, -2, -7];
        // The last three lie just past a tie between two `f32`s and two `bf16`s, and on the tie at
        // which `f16` overflows.
        let large = [top - 1, top, top + 1, top >> 1, (top >> 1) + (top >> 25) + 1, (top >> 1) + (top >> 9) + 1, 65_520];
        let common = comparisons_and_casts!($t, std::convert::identity, |x| sticky(x as i128));
        Subject {
            name: stringify!($t),
            operations: shared.into_iter().chain(common)$(.chain($more()))?.collect(),
            edges: small.into_iter().chain(large).map(|n| (n as $t).to_word()).collect(),
            // Any number of leading zeros or ones is as likely as any other.
            random: |bits| (bits as $t >> (scramble(bits) as u32 % BITS)).to_word(),
            folds: true,
        }
    }};
}

fn logic() -> impl Iterator<Item = Operation> {
    let all = operations! { i32, [x, y, z, d]:
        (x < y) & (y < z); (x < y) | (y < z); (x < y) ^ (y < z); !(x < y) => x >= y;
        (x < y) == (y < z); (x < y) != (y < z); x < y && y < z; x < y || y < z;
        (x, y) == (z, d); [x, y] != [z, d]; i64::from(x); f64::from(x);
    };
    all.into_iter()
}

#[allow(
    clippy::unnecessary_cast,
    clippy::precedence,
    clippy::unnecessary_min_or_max,
    reason = "one text serves all"
)]
pub(super) fn subjects() -> [Subject; 10] {
    [
        subject!(i8 u8 i128),
        subject!(u8 u8 u128),
        subject!(i16 u16 i128),
        subject!(u16 u16 u128),
        subject!(i32 u32 i128, logic),
        subject!(u32 u32 u128),
        subject!(i64 u64 i128),
        subject!(u64 u64 u128),
        subject!(isize usize i128),
        subject!(usize usize u128),
    ]
}
