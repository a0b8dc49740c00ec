//! Neighbours, segments, histograms and run-length decoding.

use anyhow::{Context as _, Result};
use gpu_hl::collective::{Tile, group};
use gpu_hl::prelude::*;

use super::kit::{Rows, compose, maps, running, then};

const TILE: usize = 128 * 4;
const EDGE: u32 = 0x0003_0005;

/// Items belong to one run while their keys are equal.
#[kernel(group = [32, 4])]
fn run_all(x: &[u32], keys: &[u32], has_edges: bool, y: &mut [u32]) {
    let tile = Tile::subgroup_striped(4).in_chunks(2).valid(x.len());
    let items = group::load(tile, x, 0);
    let keys = group::load(tile, keys, 0);
    let heads = group::head_flags(tile, &keys, (0, has_edges), |a, b| a < b);
    let tails = group::tail_flags(tile, &keys, (0, has_edges), |a, b| a < b);
    group::store(
        tile,
        y,
        0,
        &Items::from_fn(4, |item| heads[item] as u32 + 2 * tails[item] as u32),
    );

    let mut results = items;
    group::adjacent_difference_left(tile, &mut results, (EDGE, has_edges), compose);
    group::store(tile, y, 1, &results);
    results = items;
    group::adjacent_difference_right(tile, &mut results, (EDGE, has_edges), compose);
    group::store(tile, y, 2, &results);
    results = items;
    group::segmented_inclusive_scan(tile, &mut results, &heads, compose);
    group::store(tile, y, 3, &results);
    results = items;
    group::segmented_exclusive_scan(tile, &mut results, &heads, EDGE, compose);
    group::store(tile, y, 4, &results);
    let segments = group::segmented_reduce(tile, &items, &heads, compose, |i, total| {
        y[5 * TILE + i as usize] = total
    });

    let mut counts = Shared::<[u32; 100]>::new();
    let mut scratch = Shared::<[(u32, u32)]>::with_len(group::run_length_decode_scratch(tile));
    let lengths = Items::from_fn(4, |item| items[item] % 8 / 5 * (items[item] % 4));
    let mut decoded = 0;
    for round in 0..2 {
        group::histogram(
            tile,
            &Items::from_fn(4, |item| (items[item] % 128) as i32 - 9),
            &mut counts,
        );
        if local_index() < 100 {
            y[(6 + round) * TILE + 99 - local_index()] = counts[99 - local_index()];
        }
        decoded = group::run_length_decode(
            tile,
            &items,
            &lengths,
            Tile::blocked(3),
            &mut scratch,
            |i, value, offset| {
                y[(8 + round) * TILE + i as usize] = value + offset;
            },
        );
    }
    y[10 * TILE + local_index()] = segments << 16 | decoded;
}

pub(super) fn check(device: &Device) -> Result<()> {
    let (stream, program) = (device.stream()?, run_all::compile(device)?);
    for (len, rarity, has_edges) in [
        (0, 1, true),
        (1, 1, false),
        (256, 3, true),
        (301, 200, false),
        (TILE, 9, true),
    ] {
        let (x, mut y) = (maps(len, 5), stream.zeros(11 * TILE)?);
        let keys = running(
            None,
            &x.iter()
                .map(|x| u32::from((x >> 8) % rarity == 0))
                .collect::<Vec<_>>(),
            |a, b| a + b,
        );
        program.launch(
            &stream,
            LaunchConfig::grid(1),
            (
                &stream.upload(&x)?,
                &stream.upload(&keys)?,
                has_edges,
                &mut y,
            ),
        )?;
        let verify = || {
            let y = stream.download(&y)?;
            let mut rows = Rows(y.chunks(TILE));
            let each = |value: &dyn Fn(usize) -> u32| (0..len).map(value).collect::<Vec<_>>();
            let beside = |all: &[u32], i: usize, edge: u32| {
                all.get(i).copied().or(has_edges.then_some(edge))
            };
            let is_head =
                |i: usize| beside(&keys, i.wrapping_sub(1), 0).is_none_or(|other| other < keys[i]);
            let is_tail = |i: usize| beside(&keys, i + 1, 0).is_none_or(|other| keys[i] < other);
            rows.next(
                "flags",
                &each(&|i| u32::from(is_head(i)) + 2 * u32::from(is_tail(i))),
            )?;
            let difference =
                |i: usize, j| beside(&x, j, EDGE).map_or(x[i], |other| then(x[i], other));
            rows.next("left", &each(&|i| difference(i, i.wrapping_sub(1))))?;
            rows.next("right", &each(&|i| difference(i, i + 1)))?;

            let mut rest = &x[..];
            let segments: Vec<_> = keys
                .chunk_by(u32::eq)
                .filter_map(|run| rest.split_off(..run.len()))
                .collect();
            let all = |of: &dyn Fn(&[u32]) -> Vec<u32>| {
                segments.iter().flat_map(|x| of(x)).collect::<Vec<_>>()
            };
            rows.next("inclusive", &all(&|x| running(None, x, then)))?;
            rows.next(
                "exclusive",
                &all(&|x| running(Some(EDGE), &x[..x.len() - 1], then)),
            )?;
            rows.next(
                "totals",
                &all(&|x| x.iter().copied().reduce(then).into_iter().collect()),
            )?;

            let counts: Vec<_> = (9..109)
                .map(|bin| x.iter().filter(|&x| x % 128 == bin).count() as u32)
                .collect();
            rows.next("histogram", &counts)?;
            rows.next("histogram, again", &counts)?;
            let decoded: Vec<_> = x
                .iter()
                .flat_map(|&x| (0..x % 8 / 5 * (x % 4)).map(move |i| x + i))
                .collect();
            rows.next("decoded", &decoded)?;
            rows.next("decoded, again", &decoded)?;
            rows.next(
                "numbers",
                &[(segments.len() << 16 | decoded.len()) as u32; 128],
            )
        };
        verify().with_context(|| format!("{len} items"))?;
    }
    Ok(())
}
