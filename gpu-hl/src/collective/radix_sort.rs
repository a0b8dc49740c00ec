//! Sorting a tile by its keys' bits, from the lowest digit.

use std::ops::Range;

use super::exchange::{exchange, exchange_scratch, scatter};
use super::radix_rank::{radix_rank, radix_rank_scratch};
use super::{RadixKey, Tile};
use crate::lang::{Arithmetic, Data, Integer, Items, Val, device, packed_size, select};

const DIGIT_BITS: u32 = 8;

/// The length of the scratch memory of [`radix_sort`] and [`radix_sort_pairs`], for any keys and
/// values.
#[device]
#[track_caller]
pub fn radix_sort_scratch(#[host] tile: Tile) -> usize {
    radix_rank_scratch(in_rows(tile), DIGIT_BITS).max(exchange_scratch(tile))
}

/// The arrangement in which items are ranked.
fn in_rows(tile: Tile) -> Tile {
    tile.arranged_as(Tile::subgroup_striped(tile.items()))
}

/// Sorts the valid keys by the range `bits` of their [ordered bits](RadixKey). Keys that are equal
/// there keep their order.
///
/// The range ends at the keys' width at the latest, and is the same in all lanes. Any arrangement
/// will do, and subgroup-striped is fastest. It has several barriers for each 8 bits.
#[device]
#[track_caller]
pub fn radix_sort<K: RadixKey>(
    #[host] tile: Tile,
    keys: &mut [K],
    #[host] bits: Range<Val<u32>>,
    descending: bool,
    scratch: &mut [u32],
) {
    radix_sort_pairs(
        tile,
        keys,
        &mut items![Val::<[u8; 0]>::zeroed(); tile.items],
        bits,
        descending,
        scratch,
    );
}

/// As [`radix_sort`], and each value moves with its key.
#[device]
#[track_caller]
pub fn radix_sort_pairs<K: RadixKey, V: Data>(
    #[host] tile: Tile,
    keys: &mut [K],
    values: &mut [V],
    #[host] bits: Range<Val<u32>>,
    descending: bool,
    scratch: &mut [u32],
) {
    tile.expect(keys);
    tile.expect(values);
    let rows = in_rows(tile);
    let flip = select(descending, !<K::Ordered>::ZERO, <K::Ordered>::ZERO);
    // The keys themselves move, since the ordered bits of a NaN have lost its sign and payload.
    by_words(keys, |words| exchange(tile, rows, words, scratch));
    by_words(values, |words| exchange(tile, rows, words, scratch));

    let end = bits.end.min(<K::Ordered>::BITS);
    // Where the range is known, its digits are as narrow as their number allows, which saves
    // ballots.
    let span = host!(
        bits.start
            .known()
            .zip(end.known())
            .map(|(start, end)| end.saturating_sub(start).max(1))
    );
    let width = host!(span.map_or(DIGIT_BITS, |span| span.div_ceil(span.div_ceil(DIGIT_BITS))));
    for start in (bits.start..end).step_by(width as usize) {
        let mask = (1 << (end - start).min(width)) - 1;
        let digits = Items::from_fn(tile.items, |item| {
            ((K::to_ordered(keys[item]) ^ flip) >> start) as u32 & mask
        });
        let ranks = radix_rank(rows, &digits, width, scratch).ranks;
        by_words(keys, |words| scatter(rows, rows, words, &ranks, scratch));
        by_words(values, |words| scatter(rows, rows, words, &ranks, scratch));
    }

    by_words(keys, |words| exchange(rows, tile, words, scratch));
    by_words(values, |words| exchange(rows, tile, words, scratch));
}

/// Has `permute` move the first word of all items, then the second, and so on. So one scratch array
/// serves any type.
#[device]
fn by_words<T: Data>(items: &mut [T], mut permute: impl FnMut(&mut [u32])) {
    let count = items.len();
    let len = packed_size::<T>().div_ceil(4);
    let mut words = Items::from_fn(count * len, |i| items[i / len].to_words::<u32>()[i % len]);
    #[unroll]
    for word in 0..len {
        let mut plane = Items::from_fn(count, |item| words[item * len + word]);
        permute(&mut plane);
        #[unroll]
        for item in 0..count {
            words[item * len + word] = plane[item];
        }
    }
    items.copy_from_slice(&Items::from_fn(count, |item| {
        Val::<T>::from_words(&words.chunk(item, len))
    }));
}
