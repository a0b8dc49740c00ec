//! References that are chosen and assigned on the device, slices with axes, and slices of `bool`.

use anyhow::Result;
use gpu_hl::lang::Ordering::Relaxed;
use gpu_hl::prelude::*;

use crate::harness::{Context, refused, same};

const SQUARES: [u32; 5] = [0, 1, 4, 9, 16];

#[derive(Clone, Copy, Data)]
struct Mixed {
    tag: u32,
    pairs: [[u32; 2]; 2],
}

twins! {
    |x, data, scratch|
    fn row(matrix: &[u32], i: usize) -> &[u32] {
        &matrix[i * 4..][..4]
    }
    fn halves(items: &[u32]) -> (&[u32], &[u32]) {
        if items.len() < 2 {
            return (items, &items[..0]);
        }
        (&items[..items.len() / 2], &items[items.len() / 2..])
    }
    fn total(mut items: &[u32]) -> u32 {
        let mut sum = 0;
        while !items.is_empty() {
            sum = mix(sum, items[0]);
            items = &items[1..];
        }
        sum
    };

    picking {
        let part = if x > 9 { &data[0..2] } else { &data[2..7] };
        let mut own = [x, 2, 3];
        own[1] += x;
        let values = [x + 1, 5];
        let any = match x % 5 {
            0 => data,
            1 => &scratch[3..],
            2 => &own[1..],
            3 => &values[..],
            _ => &SQUARES[x as usize % 3..],
        };
        mix(part[1] + part.len() as u32, total(any)) + any.iter().rev().skip(1).sum::<u32>()
    }
    reslicing {
        let mut rest = &data[x as usize % 20..];
        let mut hash = 0;
        while rest.len() > 1 {
            let before = rest;
            let items = rest.iter();
            rest = &rest[2..];
            hash = mix(hash, before[0] + items.count() as u32);
        }
        hash + rest.len() as u32
    }
    bisecting {
        let mut part = &mut scratch[..];
        let mut bits = x;
        while part.len() > 1 {
            let (low, high) = part.split_at_mut(part.len() / 2);
            low[0] += 100;
            part = if bits & 1 == 0 { low } else { high };
            bits >>= 1;
        }
        part[0] = x;
        0
    }
    swapping_arrays {
        let (mut a, mut b) = ([x; 2], [x + 1; 2]);
        let (mut p, mut q) = (&mut a, &mut b);
        for _ in 0..x % 5 {
            q[0] += p[0];
            std::mem::swap(&mut p, &mut q);
        }
        mix(a[0], b[0])
    }
    swapping_slices {
        let mut own = [0; 10];
        let (mut from, mut to) = (&mut scratch[..], &mut own[..]);
        for _ in 0..x % 4 {
            for i in 0..10 {
                to[i] = from[i] + from[(i + 1) % 10];
            }
            (from, to) = (to, from);
        }
        from[3]
    }
    a_later_turn_refers_elsewhere {
        let mut part = &data[..3];
        let mut hash = 0;
        for _ in 0..x % 3 {
            hash = mix(hash, part[1]);
            part = &scratch[6..];
        }
        hash
    }
    items_and_variables {
        let (mut even, mut odd) = (1, 2);
        let chosen = if x % 2 == 0 { &mut even } else { &mut odd };
        *chosen += x;
        let mut best = &data[0];
        for item in &data[..x as usize % 20] {
            if *item > *best {
                best = item;
            }
        }
        mix(mix(even, odd), best * 2 + best)
    }
    items_of_a_short_array {
        let values = [x % 7, 3, x % 5, 2];
        let mut last = &values[0];
        let mut before = last;
        for i in 0..x as usize % 5 {
            before = last;
            last = &values[i];
        }
        mix(*before, *last)
    }
    unaligned_parts {
        let mut mixed = Mixed { tag: 9, pairs: [[x, 1], [2, 3]] };
        let mut plain = [[4, 5]; 3];
        let pairs = if x % 2 == 0 { &mut mixed.pairs[..] } else { &mut plain[1..] };
        pairs[x as usize / 2 % 2][1] = 77;
        mix(mix(mixed.tag, mixed.pairs[0][1] + 2 * mixed.pairs[1][1]), plain[1][1] + 2 * plain[2][1])
    }
    returning {
        let (low, high) = halves(&data[..x as usize % 6]);
        mix(mix(total(low), total(high)), total(row(data, x as usize % 5)))
    }
}

#[kernel(group = 8)]
fn count_somewhere(counts: &mut [u32]) {
    let mut shared = Shared::<[u32]>::with_len(2);
    let bins = if local_id() < 3 {
        &mut shared[..]
    } else {
        &mut counts[..2]
    };
    bins[local_id() % 2].fetch_add(1, Relaxed);
    barrier();
    if local_id() == 0 {
        counts[2..].copy_from_slice(&shared);
    }
}

pub(super) fn atomics_in_a_chosen_slice(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut counts = stream.zeros(4)?;
    count_somewhere::launch(&stream, LaunchConfig::grid(1), (&mut counts,))?;
    same(&stream.download(&counts)?, &[2, 3, 2, 1])
}

#[device]
fn trace_of(matrix: &NdSlice<u32, 2>) -> u32 {
    (0..matrix.shape()[0].min(matrix.shape()[1]))
        .map(|i| matrix[[i, i]])
        .sum()
}

#[kernel]
fn transpose(from: &NdSlice<u32, 2>, to: &mut NdSlice<u32, 2>, flat: &mut [u32]) {
    let [i, j] = [global_id_along(1), global_id_along(0)];
    to[[j, i]] = from[[i, j]];
    let mut cube = flat.with_shape([2, 2, 3]);
    cube[[1, i, j]] = from[[i, j]] + trace_of(from);
}

pub(super) fn several_axes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let config = LaunchConfig::grid(1).group([3, 2]);
    let from = Array::new(
        stream.upload(&[1, 2, 3, 4, 5, 6])?,
        &[2, 3],
        Order::RowMajor,
    )?;
    let mut flat = stream.zeros(12)?;
    for (order, stored) in [
        (Order::RowMajor, [1, 4, 2, 5, 3, 6]),
        (Order::ColumnMajor, [1, 2, 3, 4, 5, 6]),
    ] {
        let mut to = Array::new(stream.zeros(6)?, &[3, 2], order)?;
        transpose::launch(&stream, config, (&from, &mut to, &mut flat))?;
        same(&stream.download(&to.into_inner())?, &stored)?;
        same(
            &stream.download(&flat)?,
            &[0, 0, 0, 0, 0, 0, 7, 8, 9, 10, 11, 12],
        )?;
    }
    let mut one_axis = stream.zeros(6)?;
    refused(
        transpose::launch(&stream, config, (&from, &mut one_axis, &mut flat)),
        &["2 axes", "[6]"],
    )?;

    // An index beyond its axis is a fault even where its position is within the buffer.
    let mut narrow = Array::new(stream.zeros(6)?, &[6, 1], Order::RowMajor)?;
    transpose::launch(&stream, config, (&from, &mut narrow, &mut flat))?;
    refused(stream.wait(), &["index 1 is out of range for `to, axis 1`"])?;
    same(
        &stream.download_ignoring_faults(&narrow.into_inner())?,
        &[1, 2, 3, 0, 0, 0],
    )
}

#[kernel]
fn negate(flags: &[bool], negated: &mut [bool]) {
    negated[global_id()] = !flags[global_id()];
    if global_id() == 0 {
        negated[4..].copy_from_slice(&[flags[1] == flags[2], flags.iter().all(|&flag| flag)]);
    }
}

pub(super) fn slices_of_bool(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let flags = stream.upload(&[0u8, 1, 200, 0])?;
    let mut negated = stream.upload(&[9u8; 6])?;
    negate::launch(
        &stream,
        LaunchConfig::grid(1).group(4),
        (&flags, &mut negated),
    )?;
    same(&stream.download(&negated)?, &[1, 0, 0, 1, 1, 0])
}
