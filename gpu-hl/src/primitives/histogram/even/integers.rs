//! Even bins of integers between integer bounds, by one multiplication.

use super::super::bins::OUTSIDE;
use super::level::Bound;
use super::{Bin, Even};
use crate::lang::dynamic::{Item, Type};
use crate::lang::{op, target};

/// `count / width` as a fixed-point number, rounded up. The excess, times an offset below `width`,
/// stays below `1 / width` if the fraction has twice the bits of `width`, and so never reaches the
/// next bin.
pub(super) struct Exact {
    low: u64,
    /// The least sample that is in a bin, and how many more there are.
    inside: (u64, u64),
    whole: u32,
    /// The upper and lower halves of 128 bits.
    fraction: (u64, u64),
    is_narrow: bool,
}

impl Exact {
    /// For bins that hold the samples from `first` to `last`. Their bounds must be integers, at
    /// most 2^64 apart.
    pub(super) fn new(bins: Even, (first, last): (i128, i128)) -> Option<Self> {
        let [Bound::Integer(low), Bound::Integer(high)] = [bins.low, bins.high] else {
            return None;
        };
        let count = u128::from(bins.count);
        let width = high.abs_diff(low);
        let rest = (count % width) << 64;
        (width <= 1 << 64).then(|| Self {
            low: low as u64,
            inside: (first as u64, (last - first) as u64),
            whole: (count / width) as u32,
            fraction: (
                (rest / width) as u64,
                ((rest % width) << 64).div_ceil(width) as u64,
            ),
            is_narrow: width <= 1 << 32,
        })
    }
}

pub(super) fn bin(sample: Type, exact: Exact) -> Bin {
    let Exact {
        low,
        inside: (first, more),
        whole,
        fraction: (upper, lower),
        is_narrow,
    } = exact;
    if is_narrow && sample.bytes() <= 4 {
        let low = low as u32;
        let first = first as u32;
        let more = more as u32;
        let fraction = upper + u64::from(lower > 0);
        return op!(|x: Item, _: usize| {
            let offset = x as u32 - low;
            // A processor's vectors multiply wide integers slowly, and bins often have one each.
            let part = if target().is_processor() && fraction == 0 {
                0
            } else {
                (offset as u64 * (fraction >> 32) + offset.mul_high(fraction as u32) as u64) >> 32
            };
            if x as u32 - first <= more {
                offset * whole + part as u32
            } else {
                OUTSIDE
            }
        });
    }
    op!(|x: Item, _: usize| {
        let offset = x as u64 - low;
        let carry = offset * upper + offset.mul_high(lower) < offset * upper;
        let bin = offset as u32 * whole + offset.mul_high(upper) as u32 + carry as u32;
        if x as u64 - first <= more {
            bin
        } else {
            OUTSIDE
        }
    })
}
