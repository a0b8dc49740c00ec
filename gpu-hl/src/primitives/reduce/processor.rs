//! A processor's group totals one long range of the input.

use crate::lang::Reader;
use crate::lang::dynamic::Item;
use crate::prelude::*;
use crate::primitives::loops;
use crate::primitives::running::Running;

/// Shares start at multiples of this, so that they are made of whole blocks.
const SHARE_UNIT: usize = 128;

/// The total of this group's share, in every lane.
#[device]
pub(super) fn total_of_share(
    #[host] running: Running,
    input: &Reader<Item>,
    neutral: Item,
    op: &dyn Fn(Item, Item) -> Item,
    in_lane: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let (from, to) = loops::share(input.len(), SHARE_UNIT);
    // SAFETY: a share lies within the length.
    let input = unsafe { input.unchecked() };
    if from == to {
        neutral
    } else {
        loops::fold_together(running, (from, to), &input, in_lane, op)
    }
}
