//! A total that is carried from tile to tile.
//!
//! Within a tile, items are combined as a shallow tree. Tiles follow each other in a chain as long
//! as the input, and a float that is rounded at each link has an error that grows with that length.
//! So a sum carries its rounding error along.

use crate::lang::{Val, summation};
use crate::prelude::*;

/// The total of some `T`s.
pub(super) trait Running<T: Data>: Data {
    /// Whether [`join`](Self::join) costs about a dozen operations, so that a few items are best
    /// combined before it.
    const IS_COMPENSATED: bool;

    fn of(total: Val<T>) -> Val<Self>;

    /// The total of two stretches that follow each other.
    fn join_by(
        earlier: Val<Self>,
        later: Val<Self>,
        op: &dyn Fn(Val<T>, Val<T>) -> Val<T>,
    ) -> Val<Self>;

    fn value(running: Val<Self>) -> Val<T>;
}

/// For any operator.
impl<T: Data> Running<T> for T {
    const IS_COMPENSATED: bool = false;

    fn of(total: Val<T>) -> Val<T> {
        total.get()
    }

    fn join_by(earlier: Val<T>, later: Val<T>, op: &dyn Fn(Val<T>, Val<T>) -> Val<T>) -> Val<T> {
        op(earlier, later)
    }

    fn value(running: Val<T>) -> Val<T> {
        running.get()
    }
}

/// For an operator that adds: a sum, and how much too great rounding has made it.
pub(super) type Compensated<T> = (T, T);

impl<T: Data> Running<T> for Compensated<T> {
    const IS_COMPENSATED: bool = true;

    fn of(total: Val<T>) -> Val<Self> {
        Val::from_parts((total.get(), Val::zeroed()))
    }

    fn join_by(
        earlier: Val<Self>,
        later: Val<Self>,
        op: &dyn Fn(Val<T>, Val<T>) -> Val<T>,
    ) -> Val<Self> {
        let rounded = op(earlier.0.get(), later.0.get());
        summation::compensate(earlier, later, rounded)
    }

    fn value(running: Val<Self>) -> Val<T> {
        running.0.get()
    }
}

/// How many items are combined plainly before they join a compensated total.
const BLOCK: usize = 8;

/// Combines `item(from)` and all after it that are before `to`, in order. There is at least that
/// one.
#[device]
pub(super) fn fold<T: Data, R: Running<T>>(
    from: usize,
    to: usize,
    item: &dyn Fn(usize) -> T,
    op: &dyn Fn(T, T) -> T,
) -> T {
    let plainly = |from: usize, to: usize| {
        let mut total = item(from);
        for index in from + 1..to {
            total = op(total, item(index));
        }
        total
    };
    #[specialize]
    if host!(R::IS_COMPENSATED) {
        let mut total = Val::<R>::zeroed();
        for first in (from..to).step_by(BLOCK) {
            let block = R::of(plainly(first, (first + BLOCK).min(to)));
            total = if first == from {
                block
            } else {
                R::join_by(total, block, op)
            };
        }
        R::value(total)
    } else {
        plainly(from, to)
    }
}
