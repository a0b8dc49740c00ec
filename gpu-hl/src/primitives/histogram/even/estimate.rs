//! Narrowing a sample's bin down with floats.
//!
//! A sample's position among the bins is `distance * scale + start`, where the distance is from the
//! first sample that lies in a bin. No term is negative, so rounding leaves a small relative error.
//! The position is computed twice, with a scale and a start that are too low by that error and with
//! ones that are too high, and the bin lies between the two results.

use super::super::bins::OUTSIDE;
use super::Even;
use super::level::Bound;
use super::search::{Binary, Candidates, float_in_binary, integer_in_binary};
use crate::collective::RadixKey;
use crate::lang::dynamic::Item;
use crate::lang::target;
use crate::prelude::*;

/// A float that positions are computed in.
pub(super) trait Position: Float + RadixKey + Into<f64> {
    /// More than the relative error of a position, from the host's roundings and from the device's
    /// in any direction.
    const ERROR: f64;
    /// The least normal number.
    const NORMAL: f64;

    fn nearest(value: f64) -> Self;

    /// The least that is no less than `value`. Of the two zeros, that is the negative one.
    fn ceil(value: Bound) -> Self;
}

macro_rules! positions {
    ($($float:ty: $epsilons:literal),*) => {$(
        impl Position for $float {
            const ERROR: f64 = $epsilons * Self::EPSILON as f64;
            const NORMAL: f64 = Self::MIN_POSITIVE as f64;

            fn nearest(value: f64) -> Self {
                value as Self
            }

            fn ceil(value: Bound) -> Self {
                let neighbour = Self::nearest(value.to_f64());
                let ceiling = if value.exceeds(neighbour.into()) { neighbour.next_up() } else { neighbour };
                if ceiling == 0.0 { -0.0 } else { ceiling }
            }
        }
    )*};
}
// The device rounds three times. The host's roundings are in `f64`, so they count for little in an
// `f32`.
positions!(f32: 4.0, f64: 16.0);

/// The scales and the starts that give a position that is too low, and one that is too high.
#[derive(Clone, Copy, Data)]
struct Estimate<F> {
    low_scale: F,
    low_start: F,
    high_scale: F,
    high_start: F,
    last_bin: u32,
}

impl<F: Position> Estimate<F> {
    /// For distances from the sample `first`, in multiples of `unit`. Positions have the relative
    /// `error`.
    fn new(bins: Even, first: Bound, unit: f64, error: f64) -> Self {
        let count = f64::from(bins.count);
        let last_bin = bins.count - 1;
        // Half the width is finite even where the whole is not.
        let factor = if bins.low.distance(bins.high, 1.0).is_finite() {
            1.0
        } else {
            0.5
        };
        let width = bins.low.distance(bins.high, factor);
        let scale = count * unit * factor / width;
        let start = count * (bins.low.distance(first, factor) / width);

        let low_scale = scale * (1.0 - error);
        let high_scale = scale * (1.0 + error);
        if F::nearest(high_scale).into().is_infinite() {
            // The bins are too narrow for an estimate, so all are candidates.
            let zero = F::ZERO;
            return Self {
                low_scale: zero,
                low_start: zero,
                high_scale: zero,
                high_start: F::GREATEST,
                last_bin,
            };
        }
        // A subnormal number has few digits, and some devices take it for zero. A distance is made
        // of up to three of them.
        let underflow = 4.0 * F::NORMAL * high_scale;
        Self {
            low_scale: F::nearest(if low_scale < F::NORMAL {
                0.0
            } else {
                low_scale
            }),
            low_start: F::nearest(start * (1.0 - error) - underflow),
            high_scale: F::nearest(high_scale.max(F::NORMAL)),
            high_start: F::nearest(start * (1.0 + error) + underflow),
            last_bin,
        }
    }
}

#[device]
fn candidates<F: Float>(
    estimate: Estimate<F>,
    sample: Binary,
    is_inside: bool,
    distance: F,
) -> Candidates {
    let low = distance * estimate.low_scale + estimate.low_start;
    let high = distance * estimate.high_scale + estimate.high_start;
    let (least, greatest) = if target().is_processor() {
        // A processor's vectors convert to signed integers in half the instructions. With more bins
        // than those can count, all the later ones are candidates.
        let beyond = select(estimate.last_bin > i32::MAX as u32, u32::MAX, 0);
        ((low as i32).max(0) as u32, high as i32 as u32 | beyond)
    } else {
        (low as u32, high as u32)
    };
    Candidates {
        sample,
        least: select(is_inside, least, OUTSIDE),
        greatest: select(is_inside, greatest.min(estimate.last_bin), OUTSIDE),
    }
}

/// For floats, all of which `F` holds.
pub(super) fn of_floats<F: Position>(bins: Even) -> Op<'static, (Item, usize), Candidates> {
    let first = F::ceil(bins.low);
    let end = F::ceil(bins.high);
    let error = if needs_no_rounding(bins) {
        0.0
    } else {
        F::ERROR
    };
    // The distance between two floats may overflow, and that between their halves does not.
    let estimate = Estimate::<F>::new(bins, Bound::Float(first.into()), 2.0, error);
    op!(|x: Item, _: usize| {
        let x = x as F;
        let half = 0.5f32 as F;
        // Bits are compared, since some devices take a subnormal float for zero.
        let is_inside =
            F::to_ordered(x) - F::to_ordered(first) < F::to_ordered(end) - F::to_ordered(first);
        candidates(
            estimate,
            float_in_binary(x),
            is_inside,
            x * half - first * half,
        )
    })
}

/// Whether the bins start at zero and their width is a power of two. Samples on their edges are
/// common, and need no search.
fn needs_no_rounding(bins: Even) -> bool {
    let odd_part = i128::from(bins.count >> bins.count.trailing_zeros());
    bins.low.to_binary().is_none()
        && bins
            .high
            .to_binary()
            .is_some_and(|(mantissa, _)| mantissa == odd_part)
}

/// For integers, of which those from `first` to `last` lie in a bin.
pub(super) fn of_integers(
    bins: Even,
    (first, last): (i128, i128),
) -> Op<'static, (Item, usize), Candidates> {
    let estimate = Estimate::<f32>::new(bins, Bound::Integer(first), 1.0, f32::ERROR);
    let longest_distance = (last - first) as u64;
    let first = first as u64;
    op!(|x: Item, _: usize| {
        let distance = x as u64 - first;
        candidates(
            estimate,
            integer_in_binary(x),
            distance <= longest_distance,
            distance as f32,
        )
    })
}
