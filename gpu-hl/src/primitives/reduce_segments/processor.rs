//! Reducing the segments of a stretch on a processor, where one lane takes them in turn.

use crate::lang::dynamic::Item;
use crate::lang::{Reader, Val};
use crate::prelude::*;
use crate::primitives::load_balancing::{MergePath, Stretch};
use crate::primitives::loops;
use crate::primitives::running::Running;

/// The most items of a segment that are combined one by one, with no compensation.
const SHORT: u64 = 16;

/// `deliver` gets a segment, its first position, and its total here if it has one. `finish` gets
/// the result, from `start` on, of a segment that is known to be valid and to lie within the
/// stretch.
#[device]
pub(super) fn segment_by_segment(
    #[host] running: Running,
    #[host] path: &MergePath,
    stretch: Stretch,
    input: &Reader<Item>,
    start: Option<Item>,
    op: impl Fn(Item, Item) -> Item,
    deliver: impl Fn(usize, usize, Item, bool),
    finish: impl Fn(usize, Item),
) {
    // SAFETY: each range is compared with the length, or cut to it.
    let input = unsafe { input.unchecked() };
    let mut next = stretch.first;
    while next < stretch.end_segment {
        let (began, from, to) = path.part(stretch, next);
        let mut total = Val::<Item>::zeroed();
        if from < to {
            total = loops::fold_together(running, (from, to), &input, &op, &op);
        }
        deliver(next, began, total, from < to);

        // Short segments, such as the rows of a sparse matrix, have a loop that does little else.
        next += 1;
        if let Some(start) = start {
            let first_short = next;
            let end_short = stretch.open.min(path.range_count());
            next = first_short.max(end_short);
            for segment in first_short..end_short {
                let (from, to) = path.range(segment);
                if to - from > SHORT || to < from || to > input.len() as u64 {
                    next = segment;
                    break;
                }
                let mut total = start;
                for position in from..to {
                    total = op(total, input[position]);
                }
                finish(segment, total);
            }
        }
    }
}
