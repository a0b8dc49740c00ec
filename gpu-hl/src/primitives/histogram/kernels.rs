//! Each group counts in shared memory, and then adds that to the result.

use super::bins::OUTSIDE;
use super::policy::Policy;
use super::{Counter, Region, processor};
use crate::lang::Ordering::Relaxed;
use crate::lang::dynamic::{Item, Types, Value};
use crate::lang::{CacheHint, Reader, Val};
use crate::prelude::*;

/// Adds to `counts`.
#[kernel(types = types, group = policy.group, groups_per_unit = policy.groups_per_unit)]
pub(super) fn tally<C: Counter>(
    #[host] types: Types,
    #[host] policy: Policy,
    input: Reader<Item>,
    region: Region,
    sample: impl Fn(Item, usize) -> Value,
    bin: impl Fn(Value, usize) -> u32,
    are_in_order: impl Fn(usize) -> bool,
    counts: &mut [C],
) {
    if policy.task.has_edges {
        for bin in (global_id()..counts.len()).step_by(global_size()) {
            assert!(
                are_in_order(bin),
                "the edges of a histogram must ascend, and none may be a NaN"
            );
        }
    }
    let mut add = |bin: u32, count: u32| {
        if count > 0 && bin != OUTSIDE {
            let before = if policy.is_alone() {
                let before = counts[bin];
                counts[bin] = before + count as C;
                before
            } else {
                counts[bin].fetch_add(count as C, Relaxed)
            };
            if policy.task.may_overflow {
                assert!(
                    before + count as C > before,
                    "each count of a histogram must fit its type"
                );
            }
        }
    };
    if policy.is_alone() {
        let bin_of = |item: Item, channel: usize| bin(sample(item, channel), channel);
        processor::count_share(policy, input, region, &bin_of, &mut |bin| add(bin, 1));
    } else if policy.slots == 0 {
        count_runs(policy, input, region, &sample, &bin, &mut add);
    } else {
        count_in_shared_memory(policy, input, region, &sample, &bin, &mut add);
    }
}

/// Gives `add` bins and their counts, where shared memory has no room for all bins.
///
/// A lane counts a run in one bin by itself, or else constant data would queue up at one address.
#[device]
fn count_runs(
    #[host] policy: Policy,
    input: &Reader<Item>,
    region: Region,
    sample: &dyn Fn(Item, usize) -> Value,
    bin: &dyn Fn(Value, usize) -> u32,
    add: &mut dyn FnMut(u32, u32),
) {
    let channels = policy.task.channels;
    let mut runs = items![(OUTSIDE, 0u32); channels];
    visit(policy, input, region, &mut |item| {
        #[unroll]
        for channel in 0..channels {
            let bin = bin(sample(item, channel), channel);
            if bin != runs[channel].0 {
                add(runs[channel].0, runs[channel].1);
                runs[channel] = (bin, 0);
            }
            runs[channel].1 += 1;
        }
    });
    #[unroll]
    for channel in 0..channels {
        add(runs[channel].0, runs[channel].1);
    }
}

/// Gives `add` bins and their counts, once the group has counted all its items.
#[device]
fn count_in_shared_memory(
    #[host] policy: Policy,
    input: &Reader<Item>,
    region: Region,
    sample: &dyn Fn(Item, usize) -> Value,
    bin: &dyn Fn(Value, usize) -> u32,
    add: &mut dyn FnMut(u32, u32),
) {
    let slots = policy.slots;
    let copies = policy.copies;
    let slot_of = |item: Item, channel: usize| {
        let sample = sample(item, channel);
        // Bytes are counted by their value, so that a bin is found once for each of 256.
        if policy.task.has_bytes {
            channel as u32 * 256 + sample as u8 as u32
        } else {
            bin(sample, channel)
        }
    };
    // A processor counts the samples that lie in no bin in one more slot, which spares it a branch.
    let mut table = Shared::<[u32]>::with_len(slots * copies + policy.is_processor as usize);
    if policy.is_processor {
        let mut count = |slot: u32| table[slot.min(slots as u32)] += 1;
        processor::count_share(policy, input, region, &slot_of, &mut count);
    } else {
        visit(policy, input, region, &mut |item| {
            #[unroll]
            for channel in 0..policy.task.channels {
                let slot = slot_of(item, channel);
                if policy.task.has_bytes || slot < slots as u32 {
                    table[slot as usize * copies + local_index() % copies].fetch_add(1, Relaxed);
                }
            }
        });
    }
    barrier();
    for slot in (local_index()..slots).step_by(group_lanes()) {
        let mut count = 0;
        // Each lane starts in another bank.
        for copy in 0..copies {
            count += table[slot * copies + (slot + copy) % copies];
        }
        let bin = if policy.task.has_bytes {
            bin(slot as u8 as Value, slot / 256)
        } else {
            slot as u32
        };
        add(bin, count);
    }
}

/// Gives each item of the input, or of the region if the task has one, to `count` in one lane of
/// the grid.
#[device]
fn visit(
    #[host] policy: Policy,
    input: &Reader<Item>,
    region: Region,
    count: &mut dyn FnMut(Item),
) {
    let input = input.hint(CacheHint::Streaming);
    let chunk = input.chunk_len();
    let mut at = global_id();
    #[specialize]
    if policy.task.has_region {
        // A row is cut at multiples of the chunk, so only its ends are read item by item.
        let pieces = (region.columns + chunk - 1).div_ceil(chunk);
        while at < region.rows * pieces {
            let start = region.first + at / pieces * region.pitch;
            let piece = start / chunk + at % pieces;
            let from = start.max(piece * chunk);
            let to = (start + region.columns)
                .min((piece + 1) * chunk)
                .min(input.len());
            if chunk > 1 && from + chunk == to {
                let items = input.chunk(piece, chunk);
                #[unroll]
                for item in 0..chunk {
                    count(items[item]);
                }
            } else {
                for index in from..to {
                    count(input[index]);
                }
            }
            at += global_size();
        }
    } else {
        let whole = input.len() / chunk;
        while at < whole {
            let mut items = items![Val::<Item>::zeroed(); policy.chunks * chunk];
            #[unroll]
            for row in 0..policy.chunks {
                if row == 0 || at + row * global_size() < whole {
                    items
                        .chunk(row, chunk)
                        .copy_from_slice(&input.chunk(at + row * global_size(), chunk));
                }
            }
            #[unroll]
            for row in 0..policy.chunks {
                if row == 0 || at + row * global_size() < whole {
                    #[unroll]
                    for item in 0..chunk {
                        count(items[row * chunk + item]);
                    }
                }
            }
            at += policy.chunks * global_size();
        }
        if chunk > 1 && whole * chunk + global_id() < input.len() {
            count(input[whole * chunk + global_id()]);
        }
    }
}
