//! Counting on a processor, where a group takes one long range of the input.
//!
//! All lanes find the slots of a batch of items, with vector instructions. One lane then counts
//! them, and needs no atomic operations.

use super::Region;
use super::policy::Policy;
use crate::lang::Reader;
use crate::lang::dynamic::Item;
use crate::prelude::*;
use crate::primitives::loops;

/// About how many slots each lane finds in a batch.
const TURNS: usize = 16;
/// The slots that are read at once. It divides the length of a batch.
const BLOCK: usize = 8;

/// The items in a batch, for a group of so many `lanes`. Each takes a word of shared memory for
/// each of its `channels`.
pub(super) fn batch_len(lanes: usize, channels: usize) -> usize {
    (TURNS * lanes)
        .div_ceil(channels)
        .next_multiple_of(BLOCK)
        .next_multiple_of(lanes)
}

/// Gives `count`, in the first lane, the slot of each channel of each item of this group's share.
#[device]
pub(super) fn count_share(
    #[host] policy: Policy,
    input: &Reader<Item>,
    region: Region,
    slot_of: &dyn Fn(Item, usize) -> u32,
    count: &mut dyn FnMut(u32),
) {
    let lanes = group_lanes();
    let channels = policy.task.channels;
    let batch = host!(batch_len(policy.group, policy.task.channels));
    let mut slots = Shared::<[u32]>::with_len(channels * batch);
    let mut count_range = |from: usize, to: usize| {
        // SAFETY: the range is cut to the length.
        let input = unsafe { input.unchecked() };
        let to = to.min(input.len());
        for first in (from..to).step_by(batch) {
            let len = batch.min(to - first);
            for turn in 0..len.div_ceil(lanes) {
                let offset = turn * lanes + local_index();
                let item = input[(first + offset).min(to - 1)];
                #[unroll]
                for channel in 0..channels {
                    slots[channel * batch + offset] = slot_of(item, channel);
                }
            }
            barrier();
            if local_index() == 0 {
                for channel in 0..channels {
                    for index in 0..len / BLOCK {
                        let block = slots.chunk(channel * (batch / BLOCK) + index, BLOCK);
                        #[unroll]
                        for slot in block.to_items() {
                            count(slot);
                        }
                    }
                    for offset in len / BLOCK * BLOCK..len {
                        count(slots[channel * batch + offset]);
                    }
                }
            }
            barrier();
        }
    };
    if policy.task.has_region {
        let (from, to) = loops::share(region.rows * region.columns, lanes);
        for row in from / region.columns..to.div_ceil(region.columns) {
            // Shares count the items of the region alone.
            let before = row * region.columns;
            let start = region.first + row * region.pitch;
            count_range(
                start + from.saturating_sub(before),
                start + region.columns.min(to - before),
            );
        }
    } else {
        let (from, to) = loops::share(input.len(), lanes);
        count_range(from, to);
    }
}
