//! Merging on a processor, where one lane merges a whole tile.

use super::kernels::require_sorted;
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Data, Reader, Val, Writer};
use crate::prelude::*;

/// The items that one lane merges, beside which the search for their start costs little.
pub(in crate::primitives) const TILE_LEN: usize = 1 << 11;

/// The start and the end of some items.
pub(in crate::primitives) type Run = (usize, usize);

/// Writes the stable merge of two runs from the position `start`, with no branch on what `less`
/// answers.
///
/// Each step waits for the one before it, so a second chain of steps works back from the ends.
/// It returns whether each item was written once. That fails only if both chains take one item,
/// because a run is out of order or `less` contradicts itself.
#[device(only)]
pub(in crate::primitives) fn merge_in_lane<T: Data>(
    (first, second): (Run, Run),
    start: usize,
    has_two_chains: bool,
    read_first: &dyn Fn(usize) -> T,
    read_second: &dyn Fn(usize) -> T,
    less: &dyn Fn(T, T) -> bool,
    write: &mut dyn FnMut(usize, T),
) -> bool {
    let (mut i, mut i_end) = first;
    let (mut j, mut j_end) = second;
    let len = (i_end - i) + (j_end - j);
    // Neither chain can run off the shorter run in so many steps.
    let steps = select(has_two_chains, (i_end - i).min(j_end - j), 0);
    for step in 0..steps {
        let (x, y) = (read_first(i), read_second(j));
        let takes_second = less(y, x);
        write(start + step, select(takes_second, y, x));
        i += !takes_second as usize;
        j += takes_second as usize;

        let (x, y) = (read_first(i_end - 1), read_second(j_end - 1));
        let takes_first = less(y, x);
        write(start + len - 1 - step, select(takes_first, x, y));
        i_end -= takes_first as usize;
        j_end -= !takes_first as usize;
    }
    if (i > i_end) | (j > j_end) {
        return false;
    }

    let mut position = start + steps;
    while (i < i_end) & (j < j_end) {
        let (x, y) = (read_first(i), read_second(j));
        let takes_second = less(y, x);
        write(position, select(takes_second, y, x));
        i += !takes_second as usize;
        j += takes_second as usize;
        position += 1;
    }
    for rest in i..i_end {
        write(position + (rest - i), read_first(rest));
    }
    for rest in j..j_end {
        write(position + (rest - j), read_second(rest));
    }
    true
}

/// Each group merges a tile. `splits` are those of [`split`](super::kernels::split), and are not
/// read if there is one tile.
#[kernel(types = Item::is(item), group = 1)]
pub(super) fn merge(
    #[host] item: Type,
    first: Reader<Item>,
    second: Reader<Item>,
    less: impl Fn(Item, Item) -> bool,
    splits: &[u64],
    output: Writer<Item>,
) {
    let total = first.len() + second.len();
    for tile in (group_id()..total.div_ceil(TILE_LEN)).step_by(group_count()) {
        let start = tile * TILE_LEN;
        let end = total.min(start + TILE_LEN);
        let before = if tile == 0 { 0 } else { splits[tile] as usize };
        let after = if end == total {
            first.len()
        } else {
            splits[tile + 1] as usize
        };
        // Where an input is not sorted, splits can run backwards or too far.
        let is_sorted = after - before <= end - start
            && merge_in_lane(
                ((before, after), (start - before, end - after)),
                start,
                true,
                &|i| first[i],
                &|j| second[j],
                &less,
                &mut |position, item| output.set(position, item),
            );
        require_sorted(is_sorted);
        // The output may be new memory, which must not keep what it held.
        if !is_sorted {
            for position in start..end {
                output.set(position, Val::<Item>::zeroed());
            }
        }
    }
}
