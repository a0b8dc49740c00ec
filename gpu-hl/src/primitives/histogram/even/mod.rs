//! The arithmetic of bins of one width.
//!
//! The bin of `x` is `(x - low) * count / (high - low)`, rounded down, as if no step were rounded.
//! Integers between integer bounds take one multiplication. Any other sample gets an estimate in
//! floats, which nearly always leaves one candidate, and a search in wide integers decides between
//! several.

mod estimate;
mod integers;
mod level;
mod search;

pub(super) use self::level::Bound;
pub use self::level::Level;

use super::bins::OUTSIDE;
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Op, op};
use crate::{Error, Result};

/// Gives the bin of a sample, whatever its channel.
type Bin = Op<'static, (Item, usize), u32>;

/// `count` bins from `low` to `high`. The bounds are finite and of one kind, and `low` is the
/// lesser.
#[derive(Clone, Copy)]
struct Even {
    count: u32,
    low: Bound,
    high: Bound,
}

impl Even {
    fn new(count: u32, low: Bound, high: Bound) -> Result<Self> {
        let mistake = if !(low.to_f64().is_finite() && high.to_f64().is_finite()) {
            "has a bound that is not finite"
        } else if low >= high {
            "is empty"
        } else {
            return Ok(Self { count, low, high });
        };
        Err(Error::invalid(format!(
            "even bins cannot divide {low}..{high}, which {mistake}"
        )))
    }

    /// The first and the last of the integers from `least` to `greatest` that lie in a bin, unless
    /// none does.
    fn integers_inside(self, least: i128, greatest: i128) -> Option<(i128, i128)> {
        let first = self.low.ceil().max(least);
        let last = self.high.ceil().saturating_sub(1).min(greatest);
        (first <= last).then_some((first, last))
    }
}

/// Finds the bin of a sample of the type `sample`.
pub(super) fn bin(sample: Type, count: u32, low: Bound, high: Bound) -> Result<Bin> {
    let bins = Even::new(count, low, high)?;
    let types = Item::is(sample);
    let candidates = match sample.integer_range() {
        Some((least, greatest)) => {
            let Some(inside) = bins.integers_inside(least, greatest) else {
                return Ok(op!(|_: Item, _: usize| OUTSIDE));
            };
            if let Some(exact) = integers::Exact::new(bins, inside) {
                return Ok(integers::bin(sample, exact).with_types(types));
            }
            estimate::of_integers(bins, inside)
        }
        None if sample.bytes() <= 4 => estimate::of_floats::<f32>(bins),
        None => estimate::of_floats::<f64>(bins),
    };
    Ok(candidates.with_types(types).then(search::bin(bins)))
}
