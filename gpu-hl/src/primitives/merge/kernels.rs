//! Finding what each tile takes from each input, and merging that in shared memory.

use crate::collective::{merge_path, serial_merge};
use crate::lang::{Reader, Writer};
use crate::prelude::*;

/// For the start of each tile, and the end of the last, how many of the items before it come from `first`.
#[kernel]
pub(super) fn split<T: Data>(
    #[host] tile_len: usize,
    first: Reader<T>,
    second: Reader<T>,
    less: impl Fn(T, T) -> bool,
    splits: &mut [u64],
) {
    for tile in (global_id()..splits.len()).step_by(global_size()) {
        let before = (tile * tile_len).min(first.len() + second.len());
        splits[tile] = merge_path((first.len(), second.len()), before, |i, j| less(second[j], first[i])) as u64;
    }
}

#[kernel(group = group)]
pub(super) fn merge<T: Data>(
    #[host] group: usize,
    #[host] items: usize,
    first: Reader<T>,
    second: Reader<T>,
    less: impl Fn(T, T) -> bool,
    splits: &[u64],
    output: Writer<T>,
) {
    let (total, tile_len) = (first.len() + second.len(), group * items);
    let mut staged = Shared::<[T]>::with_len(tile_len);
    for tile in (group_id()..total.div_ceil(tile_len)).step_by(group_count()) {
        let (start, taken) = (tile * tile_len, splits[tile] as usize);
        let len = (total - start).min(tile_len);
        // Where an input is not sorted, splits can run backwards or too far. Clamped, they stay within both inputs.
        let firsts = (splits[tile + 1] as usize).saturating_sub(taken).min(len);
        #[unroll]
        for item in 0..items {
            let slot = item * group + local_index();
            if slot < firsts {
                staged[slot] = first[taken + slot];
            } else if slot < len {
                staged[slot] = second[start - taken + slot - firsts];
            }
        }
        barrier();

        let (middle, end) = (firsts as u32, len as u32);
        let before = ((local_index() * items) as u32).min(end);
        let own = merge_path((middle, end - middle), before, |i, j| less(staged[middle + j], staged[i]));
        let mut merged = items![crate::lang::Val::<T>::zeroed(); items];
        serial_merge(&staged, own..middle, middle + before - own..end, &mut merged, &less);
        barrier();
        staged.chunk(local_index(), items).copy_from_slice(&merged);
        barrier();

        // A lane reads here the slots that it fills for the next tile, so no barrier need follow.
        #[unroll]
        for item in 0..items {
            let slot = item * group + local_index();
            if slot < len {
                output.set(start + slot, staged[slot]);
            }
        }
    }
}
