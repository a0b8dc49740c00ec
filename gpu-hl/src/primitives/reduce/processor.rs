//! A processor's group totals one long range of the input.

use super::policy::Policy;
use crate::lang::Reader;
use crate::lang::dynamic::Item;
use crate::prelude::*;
use crate::primitives::loops;
use crate::primitives::running::Running;

/// The total of this group's share, in every lane.
#[device]
pub(super) fn total_of_share(
    #[host] policy: Policy,
    #[host] running: Running,
    input: &Reader<Item>,
    neutral: Item,
    op: &dyn Fn(Item, Item) -> Item,
    in_lane: &dyn Fn(Item, Item) -> Item,
) -> Item {
    let (from, to) = loops::share(input.len(), policy.group);
    // SAFETY: a share lies within the length.
    let input = unsafe { input.unchecked() };
    let item = |position: usize| input[position];
    if from == to {
        neutral
    } else if policy.commutes {
        loops::fold_together(running, (from, to), &item, in_lane, op)
    } else {
        loops::fold(running, (from, to), &item, in_lane, op)
    }
}
