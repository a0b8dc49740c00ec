//! Moving items from an input to an output.

use crate::lang::{Reader, Writer};
use crate::prelude::*;

/// The grid has a lane for each chunk, unless the device has no grid that large.
#[kernel]
pub(super) fn transfer<T: Data>(#[host] chunk: usize, input: Reader<T>, output: Writer<T>) {
    let whole = input.len() / chunk;
    let mut i = global_id();
    while i < whole {
        output.set_chunk(i, &input.chunk(i, chunk));
        i += global_size();
    }
    let last = whole * chunk + global_id();
    if last < input.len() {
        output.set(last, input[last]);
    }
}
