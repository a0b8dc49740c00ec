//! Radix selection: finding the first items of an order without sorting the rest.
//!
//! The key of the last of them, the bound, is found a digit at a time from the highest, each by a
//! histogram of the keys that agree with it so far. One more pass takes the keys below the bound,
//! and as many as fit of those that equal it.

mod kernels;

use super::order::{WORDS, Words};
use super::policy::MergePolicy;
use super::table::{RowType, Table};
use super::{Keys, by_digits, processor, require_positions};
use crate::lang::dynamic::DynBuffer;
use crate::lang::{Items, op, select};
use crate::lazy::{DynLimited, Input, Lazy, Output, discard};
use crate::primitives::index_type::IndexType;
use crate::primitives::{Bins, each};
use crate::{AsView, Buffer, LaunchConfig, Result, Stream};

const DIGIT_BITS: u32 = 8;
const RADIX: u32 = 1 << DIGIT_BITS;

/// As [`Stream::argsort_first_with`].
pub(super) fn positions(
    stream: &Stream,
    keys: Keys<'_>,
    count: usize,
    index: IndexType,
) -> Result<DynBuffer> {
    let is_in_a_graph = keys.items.is_in_a_graph() || keys.order.is_in_a_graph();
    stream.undisturbed(is_in_a_graph, |stream| {
        let capacity = keys.items.capacity()?;
        let row = RowType {
            key: keys.item,
            value: index.ty,
        };
        // Selecting saves nothing where one launch sorts all, or where most must be sorted anyway.
        let is_worthwhile = if stream.device().target().is_processor() {
            count <= capacity / processor::top_k::KEYS_PER_WANTED
        } else {
            capacity > MergePolicy::tiny(stream, row).tile() && count <= capacity / 2
        };
        if is_worthwhile {
            return select_and_sort(stream, keys, count, index);
        }
        let all = keys.argsort(stream, index)?;
        each::to_buffer(stream, index.ty, all.view().first(count).input())
    })
}

fn select_and_sort(
    stream: &Stream,
    keys: Keys<'_>,
    count: usize,
    index: IndexType,
) -> Result<DynBuffer> {
    let Keys { items, item, order } = keys;
    require_positions(index, items.capacity()?)?;
    let key = order.clone().key()?;
    let words = (&items).map(key.words.retyped());
    if stream.device().target().is_processor() && key.bits <= 64 && count > 0 {
        return processor::top_k::positions(stream, words, count, index);
    }
    // Kernels keep only so many words of a key in registers.
    let (chosen, len) = match key.bits {
        ..=32 => choose::<1>(stream, words, key.bits, count),
        33..=64 => choose::<2>(stream, words, key.bits, count),
        _ => choose::<WORDS>(stream, words, key.bits, count),
    }?;

    let chosen_keys = items.bounded(item).gathered(chosen.limit(&len).cast());
    let mut keys = each::to_buffer(stream, item, chosen_keys)?;
    let mut positions = each::to_buffer(stream, index.ty, chosen.cast().map(index.conversion()))?;
    let mut keys = DynLimited::whole(keys.view_mut());
    keys.length.limit(len.view());
    by_digits(
        stream,
        Table::new(keys, Some(DynLimited::whole(positions.view_mut()))),
        order,
    )?;
    Ok(positions)
}

/// The positions of the `count` least keys, of which equal ones keep their order, and how many
/// there are. Zeros follow.
fn choose<const N: usize>(
    stream: &Stream,
    keys: Lazy<'_, Words>,
    bits: u32,
    count: usize,
) -> Result<(Buffer<u64>, Buffer<u64>)> {
    let keys = keys.map(op!(
        |key: Words| Items::from_fn(N, |word| key[word]).to_array::<N>()
    ));
    let mut bound = stream.zeros::<u32>(N)?;
    let mut below = stream.zeros::<u64>(1)?;
    let mut narrow = stream.zeros::<u32>(RADIX as usize)?;
    let mut wide = stream.zeros::<u64>(RADIX as usize)?;
    let capacity = keys.capacity()?;
    let mut decided = [0u32; N];
    for start in (0..bits).step_by(DIGIT_BITS as usize).rev() {
        // Masks and not indices say where the digit is, so one kernel serves all, and keeps a key
        // in registers.
        let word = start as usize / 32;
        let shift = start % 32;
        let mut mask = [0u32; N];
        mask[word] = (RADIX - 1) << shift;
        let digits = (&keys).map(op!(|key: [u32; N]| kernels::digit::<N>(
            key, &bound, decided, mask, shift
        )));
        let bins = Bins::even(RADIX as usize, 0, RADIX);
        // Not every device has the atomics that wide counters need.
        let counts = if u32::try_from(capacity).is_ok() {
            stream.histogram(digits, bins, &mut narrow)?;
            (&narrow).cast::<u64>()
        } else {
            stream.histogram(digits, bins, &mut wide)?;
            (&wide).lazy()
        };
        let arguments = (counts, count as u64, word, shift, &mut bound, &mut below);
        kernels::extend_bound::launch(stream, LaunchConfig::grid(1).group(1), arguments)?;
        decided[word] |= mask[word];
    }

    let mut lesser = stream.zeros::<u64>(count)?;
    let mut equal = stream.zeros::<u64>(count)?;
    let [first, second] = [&mut lesser, &mut equal].map(|kept| {
        kept.map_from(op!(|(position, _): (usize, i32)| position as u64))
            .erased()
            .dropping_up_to(capacity)
            .retyped()
    });
    let (lessers, equals) = stream.partition_three_ways(
        (&keys)
            .map(op!(|key: [u32; N]| kernels::compare::<N>(key, &bound)))
            .enumerate(),
        op!(|(_, sign): (usize, i32)| sign < 0),
        op!(|(_, sign): (usize, i32)| sign == 0),
        first,
        second,
        discard(),
    )?;
    let lessers = lessers.view();
    let mut len = stream.zeros::<u64>(1)?;
    let arguments = (
        keys.positions(),
        count as u64,
        lessers,
        equals.view(),
        &mut len,
    );
    kernels::count_chosen::launch(stream, LaunchConfig::grid(1).group(1), arguments)?;
    let chosen = stream.collect(lesser.enumerate().map(op!(|(i, position): (usize, u64)| {
        select(
            i < lessers[0] as usize,
            position,
            equal[i.saturating_sub(lessers[0] as usize)],
        )
    })))?;
    Ok((chosen, len))
}
