//! Radix selection: finding the first items of an order without sorting the rest.
//!
//! The key of the last of them, the bound, is found a digit at a time from the highest, each by a
//! histogram of the keys that agree with it so far. One more pass takes the keys below the bound,
//! and as many as fit of those that equal it.

mod kernels;

use super::order::Words;
use super::policy::MergePolicy;
use crate::lang::{Integer, Items, Storable, op, select};
use crate::lazy::{InPlace, Input, Lazy, Output, discard};
use crate::primitives::{Bins, SortOrder};
use crate::{AsView, Buffer, LaunchConfig, Result, Stream};

const DIGIT_BITS: u32 = 8;
const RADIX: u32 = 1 << DIGIT_BITS;

pub(super) fn positions<I: Integer + Storable, K: Storable>(
    stream: &Stream,
    keys: &Lazy<'_, K>,
    count: usize,
    order: SortOrder<'_, K>,
) -> Result<Buffer<I>> {
    let capacity = keys.capacity()?;
    // Selecting saves nothing where one launch sorts all, or where most must be sorted anyway.
    if capacity <= MergePolicy::tiny(stream, [size_of::<K>(), size_of::<I>()]).tile()
        || count > capacity / 2
    {
        return stream.collect(
            stream
                .argsort_with::<I, K>(keys, order)?
                .slice(..count.min(capacity))?,
        );
    }
    super::require_positions::<I>(capacity)?;
    let key = order.clone().key()?;
    let words = keys.map(key.words);
    let (chosen, len) = match key.bits {
        ..=32 => choose::<1>(stream, words, key.bits, count),
        33..=64 => choose::<2>(stream, words, key.bits, count),
        _ => choose::<{ super::order::WORDS }>(stream, words, key.bits, count),
    }?;
    let mut copy = stream.collect(keys.gather(chosen.limit(&len)))?;
    let mut positions = stream.collect(chosen.cast::<I>())?;
    stream.sort_pairs_with((&mut copy).limit_mut(&len), &mut positions, order)?;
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
            .dropping_up_to(capacity)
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
