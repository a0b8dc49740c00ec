//! One lane searches for one needle.

use crate::lang::dynamic::{Item, Type};
use crate::lang::{Reader, Writer};
use crate::prelude::*;

/// All lanes take the same number of steps, so none waits for another's.
#[kernel(types = Item::is(item))]
pub(super) fn search(
    #[host] item: Type,
    is_upper: bool,
    sorted: Reader<Item>,
    needles: Reader<Item>,
    less: impl Fn(Item, Item) -> bool,
    places: Writer<usize>,
) {
    for i in (global_id()..needles.len()).step_by(global_size()) {
        let needle = needles[i];
        let mut low = 0usize;
        let mut len = sorted.len();
        while len > 0 {
            let middle = sorted[low + len / 2];
            let is_before = if is_upper {
                !less(needle, middle)
            } else {
                less(middle, needle)
            };
            low += select(is_before, len - len / 2, 0);
            len /= 2;
        }
        places.set(i, low);
    }
}
