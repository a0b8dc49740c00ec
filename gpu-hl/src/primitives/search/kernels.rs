//! One lane searches for one needle.

use crate::lang::{Reader, Writer};
use crate::prelude::*;

/// All lanes take the same number of steps, so none waits for another's.
#[kernel]
pub(super) fn search<T: Data, I: Integer>(
    is_upper: bool,
    sorted: Reader<T>,
    needles: Reader<T>,
    less: impl Fn(T, T) -> bool,
    places: Writer<I>,
) {
    for i in (global_id()..needles.len()).step_by(global_size()) {
        let needle = needles[i];
        let mut low = 0usize;
        let mut len = sorted.len();
        while len > 0 {
            let item = sorted[low + len / 2];
            let is_before = if is_upper {
                !less(needle, item)
            } else {
                less(item, needle)
            };
            low += select(is_before, len - len / 2, 0);
            len /= 2;
        }
        places.set(i, low as I);
    }
}
