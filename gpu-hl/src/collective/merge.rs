//! One lane's share of merging two sorted runs, after Odeh and others, "Merge Path".

use std::ops::Range;

use crate::lang::{Data, Integer, Items, Val, device, select};

/// How many of the first `count` items of a stable merge come from the first of two runs, which
/// have the lengths `lens`.
///
/// `second_is_less(i, j)` tells whether item `j` of the second run is less than item `i` of the
/// first. Whatever it answers, both are within their runs, and so are the result and `count` minus
/// it. `count` is at most both runs together.
#[device]
pub fn merge_path<I: Integer>(lens: (I, I), count: I, second_is_less: impl Fn(I, I) -> bool) -> I {
    let mut low = count.max(lens.1) - lens.1;
    let mut high = count.min(lens.0);
    while low < high {
        let middle = low + ((high - low) >> 1);
        let is_late = second_is_less(middle, count - I::ONE - middle);
        (low, high) = (
            select(is_late, low, middle + I::ONE),
            select(is_late, middle, high),
        );
    }
    low
}

/// Fills `items` with the start of the stable merge of two sorted ranges of `source`, and returns
/// where each came from.
///
/// Items beyond the end of both are unspecified. `less` sees only items within the ranges, but the
/// one that follows each range is read if `source` has it. `source` is not empty.
#[device]
#[track_caller]
pub fn serial_merge<T: Data>(
    source: &[T],
    #[host] first: Range<Val<u32>>,
    #[host] second: Range<Val<u32>>,
    items: &mut [T],
    less: impl Fn(T, T) -> bool,
) -> Items<u32> {
    let mut origins = items![0; items.len()];
    merge_into(source, first, second, items, &mut origins, less);
    origins
}

/// As [`serial_merge`], but it fills `origins` and returns where the first range has got to.
#[device]
#[track_caller]
pub(crate) fn merge_into<T: Data>(
    source: &[T],
    #[host] first: Range<Val<u32>>,
    #[host] second: Range<Val<u32>>,
    items: &mut [T],
    origins: &mut [u32],
    less: impl Fn(T, T) -> bool,
) -> u32 {
    let read = |position: u32| source[(position as usize).min(source.len() - 1)];
    let mut i = first.start;
    let mut j = second.start;
    let mut x = read(i);
    let mut y = read(j);
    #[unroll]
    for item in 0..items.len() {
        let takes_second = j < second.end && (i >= first.end || less(y, x));
        (items[item], origins[item]) = select(takes_second, (y, j), (x, i));
        let position = origins[item] + 1;
        let next = if item + 1 < items.len() {
            read(position)
        } else {
            x
        };
        (x, i, y, j) = select(takes_second, (x, i, next, position), (next, position, y, j));
    }
    i
}
