//! Keys of every type, and orders of every kind.

use std::any::type_name;
use std::cmp::{Ordering, Reverse};
use std::fmt::Debug;

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::SortOrder;

use super::kit::{Bench, nans_last, pick, positions, random, words};
use crate::harness::{refused, same};

/// Enough for a radix sort.
fn many(bench: &Bench) -> usize {
    bench.edges(4).merge_tile + 300
}

/// Any bits, and often those of zeros, infinities, NaNs and the ends of the integers.
fn any_bits<T: Element>(len: usize) -> Vec<T> {
    let top = [
        0,
        0x7f80 << 48,
        0x7ff0 << 48,
        0x7c00 << 48,
        u64::MAX >> 1,
        1,
    ];
    let bits = |bits: u64| {
        top.get(bits as usize % 24)
            .map_or(bits, |top| top | bits & 1 << 63)
    };
    let item = |bits: u64| bytemuck::pod_read_unaligned(&bits.to_le_bytes()[8 - size_of::<T>()..]);
    random(len, 11).into_iter().map(bits).map(item).collect()
}

fn ascending<T: Real + Storable + Debug>(
    bench: &Bench,
    compare: fn(&T, &T) -> Ordering,
) -> Result<()> {
    [200, many(bench)].into_iter().try_for_each(|len| {
        let mut items = any_bits::<T>(len);
        let mut sorted = bench.guarded(&items)?;
        bench.stream.sort(sorted.inner())?;
        items.sort_by(compare);
        sorted
            .holds(&items)
            .with_context(|| format!("{len} of `{}`", type_name::<T>()))
    })
}

pub(super) fn every_type(bench: &Bench) -> Result<()> {
    ascending(bench, u8::cmp)?;
    ascending(bench, i8::cmp)?;
    ascending(bench, u16::cmp)?;
    ascending(bench, i16::cmp)?;
    ascending(bench, i32::cmp)?;
    ascending(bench, u64::cmp)?;
    ascending(bench, i64::cmp)?;
    ascending::<f16>(bench, nans_last)?;
    ascending::<bf16>(bench, nans_last)?;
    ascending::<f32>(bench, nans_last)?;
    if bench.stream.device().supports(Feature::F64) {
        ascending::<f64>(bench, nans_last)
    } else {
        Ok(())
    }
}

pub(super) fn orders(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    ascending::<f32>(bench, nans_last)?;
    for len in [200, many(bench)] {
        // The fields straddle words, and the range cuts into two of them.
        let (keys, mut expected) = (words(len, 12, 0x8300_00c3), positions(len));
        let order = SortOrder::by_key(op!(|x: u32| (
            x >> 31 == 1,
            (x << 6) as i32 as i64,
            x as u8
        )))
        .bits(3..73);
        let found = stream.argsort_with::<u32, _>(&stream.upload(&keys)?, order.reversed())?;
        let key = |x: u32| Reverse((x >> 31, (x << 6) as i32, x as u8 >> 3));
        expected.sort_by_key(|&i| key(keys[i as usize]));
        same(&stream.download(&found)?, &expected)
            .with_context(|| format!("{len} keys of three fields"))?;

        // Items that differ only outside the range keep their order.
        let (mut sorted, mut expected) = (bench.guarded(&keys)?, positions(len));
        stream.sort_with(sorted.inner(), SortOrder::descending().bits(1..7))?;
        expected.sort_by_key(|&i| Reverse(keys[i as usize] & 0x7e));
        sorted
            .holds(&pick(&keys, &expected))
            .with_context(|| format!("{len} keys by six bits"))?;
    }

    // Values so large that a group has few.
    let (keys, mut expected) = (words(700, 13, 0xff), positions(700));
    let (mut sorted, mut values) = (bench.guarded(&keys)?, bench.guarded(&wide(&expected))?);
    stream.sort_pairs(sorted.inner(), values.inner())?;
    expected.sort_by_key(|&i| keys[i as usize]);
    values.holds(&wide(&expected))
}

#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
struct Wide {
    words: [u32; 25],
}

fn wide(words: &[u32]) -> Vec<Wide> {
    words
        .iter()
        .map(|&word| Wide {
            words: std::array::from_fn(|i| word * 32 + i as u32),
        })
        .collect()
}

pub(super) fn refusals(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let (mut keys, mut fewer) = (
        stream.upload(&words(300, 14, u32::MAX))?,
        stream.zeros::<u32>(299)?,
    );
    refused(stream.sort_pairs(&mut keys, &mut fewer), &["300", "299"])?;
    refused(
        stream.sort_with(&mut keys, SortOrder::ascending().bits(8..33)),
        &["8..33", "32 bits"],
    )?;
    refused(
        stream.sort_with(&mut keys, SortOrder::by_key(op!(|x: u32| [x; 9]))),
        &["288 bits", "sort_by"],
    )?;
    refused(stream.argsort::<u8, _>(&keys), &["u8", "300"])?;
    refused(
        stream.lower_bounds(&keys, &keys, &mut fewer),
        &["300", "299"],
    )?;
    refused(
        stream.upper_bounds(&keys, &keys, &mut stream.zeros::<u8>(300)?),
        &["u8", "300"],
    )?;
    stream.sort_with(&mut keys, SortOrder::ascending().bits(5..5))?;
    same(&stream.download(&keys)?, &words(300, 14, u32::MAX))
}
