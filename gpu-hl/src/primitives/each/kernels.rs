//! Moving items from an input to an output.

use crate::lang::dynamic::{Item, Type};
use crate::lang::{Reader, Writer};
use crate::prelude::*;

/// The grid has a lane for each chunk, unless the device has no grid that large.
#[kernel(types = Item::is(item))]
pub(super) fn transfer(
    #[host] item: Type,
    #[host] chunk: usize,
    input: Reader<Item>,
    output: Writer<Item>,
) {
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
