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

use std::rc::Rc;

pub use self::level::Level;
use self::level::Value;
use self::search::Candidates;
use super::bins::OUTSIDE;
use crate::lang::operator::Function;
use crate::lang::{Op, Real, op};
use crate::{Error, Result};

type Bin<T> = Op<'static, (T, usize), u32>;

/// `count` bins from `low` to `high`. The bounds are finite and of one kind, and `low` is the
/// lesser.
#[derive(Clone, Copy)]
struct Even {
    count: u32,
    low: Value,
    high: Value,
}

impl Even {
    fn new(count: u32, low: Value, high: Value) -> Result<Self> {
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

pub(super) fn bin<T: Real + Level>(count: u32, low: Value, high: Value) -> Result<Bin<T>> {
    let bins = Even::new(count, low, high)?;
    let candidates = match [T::LEAST.value(), T::GREATEST.value()] {
        [Value::Integer(least), Value::Integer(greatest)] => {
            let Some(inside) = bins.integers_inside(least, greatest) else {
                return Ok(op!(|_: T, _: usize| OUTSIDE));
            };
            if let Some(exact) = integers::Exact::new(bins, inside) {
                return Ok(integers::bin(exact));
            }
            estimate::of_integers(bins, inside)
        }
        _ if size_of::<T>() <= 4 => estimate::of_floats::<T, f32>(bins),
        _ => estimate::of_floats::<T, f64>(bins),
    };
    Ok(then(candidates, search::bin(bins)))
}

/// What `search` makes of a sample's `candidates`.
fn then<T: Real>(
    candidates: Op<'static, (T, usize), Candidates>,
    search: Op<'static, Candidates, u32>,
) -> Bin<T> {
    Op::from_late(candidates.late.zip(
        search.late,
        |candidates: Function, search: Function| -> Function {
            Rc::new(move |sample| search(candidates(sample)))
        },
    ))
}
