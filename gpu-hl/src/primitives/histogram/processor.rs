//! A processor's group counts one long range of the input.

use super::Region;
use super::policy::Policy;
use crate::lang::Reader;
use crate::lang::dynamic::Item;
use crate::prelude::*;
use crate::primitives::loops;

/// Gives each item of this group's share to `count` in one of its lanes.
#[device]
pub(super) fn visit_share(
    #[host] policy: Policy,
    input: &Reader<Item>,
    region: Region,
    count: &mut dyn FnMut(Item),
) {
    let lanes = group_lanes();
    let mut visit_range = |from: usize, to: usize| {
        // SAFETY: both callers keep within the length.
        let input = unsafe { input.unchecked() };
        for first in (from..to).step_by(lanes) {
            if first + local_index() < to {
                count(input[first + local_index()]);
            }
        }
    };
    if policy.task.has_region {
        let (mut done, end) = loops::share(region.rows * region.columns, lanes);
        while done < end {
            let column = done % region.columns;
            let from = region.first + done / region.columns * region.pitch + column;
            let len = (region.columns - column).min(end - done);
            visit_range(from, (from + len).min(input.len()));
            done += len;
        }
    } else {
        let (from, to) = loops::share(input.len(), lanes);
        visit_range(from, to);
    }
}
