//! NaNs of any sign and payload are equal, come last, and keep their bits.

use std::any::type_name;
use std::fmt::Debug;

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Segments, SortOrder};

use super::kit::{Bench, nans_last, pick, positions, random};
use crate::harness::same;

/// A quarter of them are NaNs, quiet or signalling, and a quarter infinities and zeros.
fn floats<T: Float>(len: usize) -> Vec<T> {
    let sign = 1u64 << (8 * size_of::<T>() - 1);
    let mut infinity = [0; 8];
    infinity[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&T::GREATEST));
    let infinity = u64::from_le_bytes(infinity);
    let float = |bits: u64| {
        let bits = match bits >> 20 & 7 {
            0 | 1 => bits | infinity | 1,
            2 => bits & sign | infinity,
            3 => bits & sign,
            _ => bits,
        };
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
    };
    random(len, 21).into_iter().map(float).collect()
}

/// In one group, by digits and in segments, the result is that of a stable sort, bit for bit.
fn sorts<T: Float + Into<f64> + Debug>(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let edges = bench.edges(4);
    let items = floats::<T>(edges.merge_tile.max(edges.group) + 300);
    for len in [200, items.len()] {
        let mut expected = items[..len].to_vec();
        let mut sorted = bench.guarded(&expected)?;
        stream.sort(sorted.inner())?;
        expected.sort_by(nans_last);
        sorted
            .holds(&expected)
            .with_context(|| format!("{len} items"))?;
    }

    let offsets = [0, 3, 100, items.len()];
    let mut sorted = bench.guarded(&items)?;
    stream.sort_segments(
        sorted.inner(),
        Segments::offsets(&stream.upload(&offsets.map(|offset| offset as u32))?),
    )?;
    let mut expected = items;
    offsets
        .windows(2)
        .for_each(|segment| expected[segment[0]..segment[1]].sort_by(nans_last));
    sorted.holds(&expected).context("in segments")
}

/// Positions, the top k, searches and merges follow the same order.
fn other_calls<T: Float + Into<f64> + Debug>(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let items = floats::<T>(bench.edges(4).merge_tile + 300);
    let buffer = stream.upload(&items)?;
    let mut ascending = positions(items.len());
    ascending.sort_by(|&i, &j| nans_last(&items[i as usize], &items[j as usize]));
    let mut descending = positions(items.len());
    descending.sort_by(|&i, &j| nans_last(&items[j as usize], &items[i as usize]));

    same(
        &stream.download(&stream.argsort::<u32, _>(&buffer)?)?,
        &ascending,
    )?;
    same(
        &stream.download(&stream.argsort_first::<u32, _>(&buffer, 50)?)?,
        &ascending[..50],
    )?;
    let greatest = stream.argsort_first_with::<u32, _>(&buffer, 50, SortOrder::descending())?;
    same(&stream.download(&greatest)?, &descending[..50])?;

    let sorted = pick(&items, &ascending);
    let haystack = stream.upload(&sorted)?;
    let needles = stream.upload(&items[..64])?;
    let mut places = stream.zeros::<u32>(64)?;
    let place = |needle: &T| {
        sorted.partition_point(|item| super::kit::by_value(item, needle).is_lt()) as u32
    };
    stream.lower_bounds(&haystack, &needles, &mut places)?;
    same(
        &stream.download(&places)?,
        &Vec::from_iter(items[..64].iter().map(place)),
    )?;

    let [first, second] = [&items[..100], &items[100..]].map(|part| {
        let mut part = part.to_vec();
        part.sort_by(nans_last);
        stream.upload(&part)
    });
    let mut merged = bench.guarded(&items)?;
    stream.merge(&first?, &second?, merged.inner())?;
    merged.holds(&sorted).context("merged")
}

pub(super) fn in_sorts(bench: &Bench) -> Result<()> {
    sorts::<f32>(bench)?;

    // Devices differ in the sign that they give these NaNs, and one of each pair has the other
    // sign.
    let stream = &bench.stream;
    let numbers = stream.upload(&[-1.0f32, 4.0, -1.0, 9.0, 1.0])?;
    let roots = numbers.enumerate().map(op!(|(i, x): (usize, f32)| select(
        i < 2,
        -x.sqrt(),
        x.sqrt()
    )));
    same(
        &stream.download(&stream.argsort::<u32, _>(roots)?)?,
        &[1, 4, 3, 0, 2],
    )
}

pub(super) fn in_every_call(bench: &Bench) -> Result<()> {
    fn check<T: Float + Into<f64> + Debug>(bench: &Bench) -> Result<()> {
        sorts::<T>(bench)
            .and_then(|()| other_calls::<T>(bench))
            .with_context(|| format!("of `{}`", type_name::<T>()))
    }
    check::<f16>(bench)?;
    check::<bf16>(bench)?;
    check::<f32>(bench)?;
    if bench.stream.device().supports(Feature::F64) {
        check::<f64>(bench)?;
    }

    // A NaN in one field of a key ties with other NaNs, so the next field decides.
    let stream = &bench.stream;
    let mut pairs = bench.guarded(&[
        [f32::NAN, 1.0],
        [-f32::NAN, 2.0],
        [f32::NAN, -f32::NAN],
        [f32::INFINITY, 3.0],
    ])?;
    stream.sort_with(pairs.inner(), SortOrder::by_key(op!(|pair: [f32; 2]| pair)))?;
    pairs.holds(&[
        [f32::INFINITY, 3.0],
        [f32::NAN, 1.0],
        [-f32::NAN, 2.0],
        [f32::NAN, -f32::NAN],
    ])
}
