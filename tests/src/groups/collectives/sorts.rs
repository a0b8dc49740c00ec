//! Exchanges, ranks and sorts.

use std::cmp::Reverse;

use anyhow::{Context as _, Result};
use gpu_hl::collective::{RadixKey, Tile, group, serial_merge};
use gpu_hl::lang::Val;
use gpu_hl::prelude::*;

use super::kit::{Rows, random};
use crate::groups::sort::nans_last;
use crate::harness::{Context, same};

const GROUP: usize = 192;

fn sorted_by<T: Copy, K: Ord>(items: &[T], key: impl Fn(T) -> K) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort_by_key(|&item| key(item));
    items
}

/// Writes the items sorted by their low bits, and then each digit's count and start.
#[device]
fn by_digit(#[host] tile: Tile, bits: u32, x: &[u32], y: &mut [u32], scratch: &mut [u32]) {
    let mut items = group::load(tile, x, 0);
    let digits = group::radix_digits(bits);
    let ranked = group::radix_rank_with(tile, &items, bits, scratch, |counts| {
        group::store_with(digits, counts, |digit, count| {
            y[tile.size() + digit] = count
        })
    });
    group::store_with(digits, &ranked.starts, |digit, start| {
        y[2 * tile.size() + digit] = start
    });
    let blocked = Tile::blocked(tile.items()).valid(tile.count());
    group::scatter(tile, blocked, &mut items, &ranked.ranks, scratch);
    group::store(blocked, y, 0, &items);
}

#[kernel(group = [16, 12])]
fn rank_all(x: &[u32], y: &mut [u32]) {
    let rows = Tile::subgroup_striped(4).valid(x.len());
    let striped = Tile::striped(4).valid(x.len());
    let len = group::radix_rank_scratch(rows, 8).max(group::radix_rank_scratch(striped, 3));
    let mut scratch =
        // SAFETY: a rank writes what it reads, and its ranks name each valid position.
        unsafe { Shared::<[u32]>::with_len(len.max(group::exchange_scratch(rows))).uncleared() };
    by_digit(rows, 8, x, y, &mut scratch);
    by_digit(striped, 3, x, &mut y[3 * rows.size()..], &mut scratch);

    let blocked = Tile::blocked(4).valid(x.len());
    for round in 6..8 {
        let mut items = group::load(striped, x, 0);
        group::exchange(striped, blocked, &mut items, &mut scratch);
        group::exchange(blocked, rows.in_chunks(2), &mut items, &mut scratch);
        group::store(rows.in_chunks(2), y, round, &items);
    }
}

pub(super) fn ranks(device: &Device) -> Result<()> {
    const TILE: usize = 4 * GROUP;
    let (stream, program) = (device.stream()?, rank_all::compile(device)?);
    for (len, mask) in [(0, 0), (1, !0), (333, !0), (TILE, !0), (TILE - 1, !0xfd)] {
        let (x, mut y) = (
            random(len, 3)
                .into_iter()
                .map(|x| x & mask)
                .collect::<Vec<_>>(),
            stream.zeros(8 * TILE)?,
        );
        program.launch(
            &stream,
            LaunchConfig::grid(1),
            (&stream.upload(&x)?, &mut y),
        )?;
        let verify = || {
            let y = stream.download(&y)?;
            let mut rows = Rows(y.chunks(TILE));
            for digits in [256, 8] {
                let tally = |holds: fn(&u32, &u32) -> bool| -> Vec<_> {
                    (0..digits)
                        .map(|digit| {
                            x.iter().filter(|&x| holds(&(x % digits), &digit)).count() as u32
                        })
                        .collect()
                };
                rows.next("by rank", &sorted_by(&x, |x| x % digits))?;
                rows.next("counts", &tally(u32::eq))?;
                rows.next("starts", &tally(u32::lt))?;
            }
            rows.next("exchanged", &x)?;
            rows.next("exchanged again", &x)
        };
        verify().with_context(|| format!("{len} items"))?;
    }
    Ok(())
}

#[kernel(group = [4, 8, 6])]
fn sort_all(x: &[u32], bits: (u32, u32), descending: bool, chaotic: bool, y: &mut [u32]) {
    let blocked = Tile::blocked(3).valid(x.len());
    let mut scratch = Shared::<[u32]>::with_len(group::radix_sort_scratch(blocked));
    let mut keys = group::load_with(blocked, |position| x[position] as i32);
    let mut values = group::load_with(blocked, |position| (position as u32, !position as u16));
    group::radix_sort_pairs(
        blocked,
        &mut keys,
        &mut values,
        bits.0..bits.1,
        descending,
        &mut scratch,
    );
    group::store_with(blocked, &keys, |position, key| y[position] = key as u32);
    group::store_with(blocked, &values, |position, (low, high)| {
        y[blocked.size() + position] = low ^ !high as u32 * 4
    });

    let rows = Tile::subgroup_striped(3).valid(x.len());
    let mut keys = group::load_with(rows, |position| x[position] as u16);
    group::radix_sort(rows, &mut keys, 3..12, false, &mut scratch);
    group::store_with(rows, &keys, |position, key| {
        y[2 * rows.size() + position] = key as u32
    });

    let less = |a: u32, b: u32| {
        assert!(a != 0 && b != 0, "a comparison was given padding");
        if chaotic {
            (a * 31 + b) >> 7 & 1 == 0
        } else {
            a % 50 < b % 50
        }
    };
    let mut items = group::load(blocked, x, 0);
    group::merge_sort(blocked, &mut items, less, &mut scratch);
    group::store(blocked, y, 3, &items);
    // The scratch memory is free at once.
    scratch[blocked.size() - 1 - local_index()] = 0;
    barrier();

    let part = subgroup().split(subgroup().width().min(8));
    let small = blocked
        .within(part)
        .valid(x.len().saturating_sub(part.id() * part.width() * 3));
    let mut items = group::load(small, x, part.id());
    group::merge_sort(small, &mut items, less, &mut scratch);
    group::store(blocked, y, 4, &items);

    if local_index() == 0 {
        let mut merged = [0; 6];
        let origins = serial_merge(
            &[1, 3, 3, 2, 3, 9],
            0..3,
            3..6,
            &mut merged,
            |a: u32, b: u32| a < b,
        );
        y[5 * blocked.size()..][..6]
            .copy_from_slice(&Items::from_fn(6, |item| merged[item] * 10 + origins[item]));
    }
}

pub(super) fn sorts(device: &Device) -> Result<()> {
    const TILE: usize = 3 * GROUP;
    let (stream, program, part) = (
        device.stream()?,
        sort_all::compile(device)?,
        device.subgroup_width().min(8) as usize,
    );
    let runs = [
        (1, (9, 2), false, false),
        (TILE, (0, 99), false, false),
        (400, (22, 32), true, false),
        (500, (3, 5), true, true),
    ];
    for (len, bits, descending, chaotic) in runs {
        let (x, mut y) = (
            random(len, 4)
                .into_iter()
                .map(|x| x | 1 << 20)
                .collect::<Vec<_>>(),
            stream.zeros(6 * TILE)?,
        );
        program.launch(
            &stream,
            LaunchConfig::grid(1),
            (&stream.upload(&x)?, bits, descending, chaotic, &mut y),
        )?;
        let verify = || {
            let mut y = stream.download(&y)?;
            // Then any order of the same items is right.
            let merged = |x: &[u32]| sorted_by(x, |x| if chaotic { x } else { x % 50 });
            if chaotic {
                y[3 * TILE..][..len].sort_unstable();
                y[4 * TILE..][..len]
                    .chunks_mut(3 * part)
                    .for_each(<[u32]>::sort_unstable);
            }
            let mut rows = Rows(y.chunks(TILE));
            let field =
                |i: u32| (u64::from(x[i as usize] ^ 1 << 31) % (1 << bits.1.min(32))) >> bits.0;
            let all: Vec<_> = (0..len as u32).collect();
            let order = if descending {
                sorted_by(&all, |i| Reverse(field(i)))
            } else {
                sorted_by(&all, field)
            };
            rows.next(
                "radix keys",
                &order.iter().map(|&i| x[i as usize]).collect::<Vec<_>>(),
            )?;
            rows.next(
                "radix values",
                &order.iter().map(|&i| i ^ (i * 4)).collect::<Vec<_>>(),
            )?;
            let short: Vec<_> = x.iter().map(|x| x & 0xffff).collect();
            rows.next("short keys", &sorted_by(&short, |x| x >> 3 & 0x1ff))?;
            rows.next("merged", &merged(&x))?;
            rows.next(
                "merged in parts",
                &x.chunks(3 * part).flat_map(merged).collect::<Vec<_>>(),
            )?;
            rows.next("one lane's merge", &[10, 23, 31, 32, 34, 95])
        };
        verify().with_context(|| format!("{len} items"))?;
    }
    Ok(())
}

#[kernel(group = 64)]
fn sort_floats(descending: bool, x: &mut [f32]) {
    let tile = Tile::subgroup_striped(2).valid(x.len());
    let mut scratch = Shared::<[u32]>::with_len(group::radix_sort_scratch(tile));
    let mut keys = group::load(tile, x, 0);
    group::radix_sort(tile, &mut keys, 0..32, descending, &mut scratch);
    group::store(tile, x, 0, &keys);
}

/// NaNs keep their bits and their order.
pub(super) fn nans(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let items = Vec::from_iter(
        random(100, 5)
            .into_iter()
            .map(|bits| f32::from_bits(bits | ((bits & 1) * 0x7f80_0000))),
    );
    let bits = |floats: Vec<f32>| Vec::from_iter(floats.into_iter().map(f32::to_bits));
    for descending in [false, true] {
        let mut sorted = stream.upload(&items)?;
        sort_floats::launch(&stream, LaunchConfig::grid(1), (descending, &mut sorted))?;
        let mut expected = items.clone();
        expected.sort_by(|x, y| {
            if descending {
                nans_last(y, x)
            } else {
                nans_last(x, y)
            }
        });
        same(&bits(stream.download(&sorted)?), &bits(expected))?;
    }
    Ok(())
}

/// The ordered bits of the key that `word` begins with.
#[device]
fn ordered<K: RadixKey>(word: u64) -> u64 {
    let key = Val::<K>::from_words(&[word]);
    let back = K::from_ordered(K::to_ordered(key));
    let are_nans = (back != back) & (key != key);
    assert!(
        are_nans || back.to_words::<u64>()[0] == key.to_words::<u64>()[0],
        "a key changed on its way back"
    );
    K::to_ordered(key) as u64
}

#[kernel]
fn order_keys(x: &[u64], y: &mut [[u64; 10]]) {
    let i = global_id();
    let (byte, short, word, long) = (x[i] >> 56, x[i] >> 48, x[i] >> 32, x[i]);
    y[i] = [
        ordered::<u8>(byte),
        ordered::<i8>(byte),
        ordered::<i16>(short),
        ordered::<f16>(short),
        ordered::<bf16>(short),
        ordered::<i32>(word),
        ordered::<f32>(word),
        ordered::<u64>(long),
        ordered::<i64>(long),
        ordered::<f64>(long),
    ];
}

pub(super) fn radix_keys(context: &Context) -> Result<()> {
    if !context.device.supports(Feature::F64) {
        return Err(crate::harness::skip("the device has no `f64`"));
    }
    // Zeros, subnormals, infinities and NaNs of each width, with both signs.
    let tops = [
        0, 1, 0x3c00, 0x7c00, 0x7e00, 0x7f80, 0x7fc0, 0x7ff0, 0x7ff8, 0x7fff,
    ];
    let x: Vec<u64> = tops
        .into_iter()
        .flat_map(|top| [top << 48, (top | 0x8000) << 48, top << 48 | 1 << 32])
        .collect();
    let stream = context.device.stream()?;
    let mut y = stream.zeros(x.len())?;
    let config = LaunchConfig::grid(1).group(x.len());
    order_keys::compile(&context.device)?.launch(&stream, config, (&stream.upload(&x)?, &mut y))?;
    let y = stream.download(&y)?;
    for (i, j) in (0..x.len()).flat_map(|i| (0..x.len()).map(move |j| (i, j))) {
        let (a, b) = (x[i], x[j]);
        let (shorts, words) = (
            [a, b].map(|x| (x >> 48) as u16),
            [a, b].map(|x| (x >> 32) as u32),
        );
        let expected = [
            (a >> 56).cmp(&(b >> 56)),
            (a as i64 >> 56).cmp(&(b as i64 >> 56)),
            (shorts[0] as i16).cmp(&(shorts[1] as i16)),
            nans_last(&f16::from_bits(shorts[0]), &f16::from_bits(shorts[1])),
            nans_last(&bf16::from_bits(shorts[0]), &bf16::from_bits(shorts[1])),
            (words[0] as i32).cmp(&(words[1] as i32)),
            nans_last(&f32::from_bits(words[0]), &f32::from_bits(words[1])),
            a.cmp(&b),
            (a as i64).cmp(&(b as i64)),
            nans_last(&f64::from_bits(a), &f64::from_bits(b)),
        ];
        let got: Vec<_> = y[i].iter().zip(&y[j]).map(|(a, b)| a.cmp(b)).collect();
        same(&got, &expected).with_context(|| format!("{a:#x} against {b:#x}"))?;
    }
    Ok(())
}
