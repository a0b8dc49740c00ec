//! Loads, stores, reductions and scans.

use anyhow::{Context as _, Result};
use gpu_hl::collective::{Tile, group, subgroup};
use gpu_hl::prelude::*;

use super::kit::{Rows, compose, maps, running, then};
use crate::harness::same;

const GROUP: usize = 192;
const ITEMS: usize = 4;
const TILE: usize = GROUP * ITEMS;
const START: u32 = 0x0003_0005;

/// Each scan writes a row of `y`, and a lane's `facts` are what the calls return.
#[kernel(group = [8, 4, 6])]
fn scan_all(#[host] whole: bool, x: &[u32], y: &mut [u32], facts: &mut [[u32; 10]]) {
    let valid = if whole { TILE } else { x.len() };
    let blocked = Tile::blocked(ITEMS).valid(valid);
    let chunked = Tile::subgroup_striped(ITEMS).in_chunks(2).valid(valid);
    let striped = Tile::striped(ITEMS).valid(valid);
    let mut told = [0; 10];

    let mut items = group::load(blocked, x, 0);
    told[0] = group::inclusive_scan(blocked, &mut items, compose);
    group::store(blocked, y, 0, &items);

    // In a loop, with a running prefix.
    let mut carried = START;
    for round in 1..3 {
        let mut items = group::load(chunked, x, 0);
        told[1] = group::reduce(chunked, &items, compose);
        (told[2], told[3]) = group::exclusive_scan_with(chunked, &mut items, compose, |total| {
            let before = carried;
            carried = compose(carried, total);
            before
        });
        group::store(chunked, y, round, &items);
    }

    let single = Tile::subgroup_striped(ITEMS).valid(valid);
    let mut items = group::load_with(single, |position| x[position]);
    group::inclusive_scan_with(single, &mut items, compose, |total| {
        (total, x.len() % 2 == 0)
    });
    group::store_with(single, &items, |position, item| {
        y[3 * TILE + position] = item
    });

    let items = group::load(striped, x, 0);
    told[4] = group::reduce_unordered(striped, &items, u32::min);
    group::store(striped, y, 4, &items);
    (told[5], told[6]) = group::exclusive_sum(local_index() as u32);

    let part = subgroup().split(subgroup().width().min(8));
    let mut items = group::load(blocked, x, 0);
    let start = part.id() * part.width() * ITEMS;
    let rest = valid.max(start) - start;
    told[7] = select(rest > 0, subgroup::reduce(part, &items, rest, compose), 0);
    told[8] = select(
        rest > 0,
        subgroup::exclusive_scan(part, &mut items, rest, START, compose),
        0,
    );
    told[9] = subgroup::exclusive_sum(part, 3).0;
    group::store(blocked, y, 5, &items);
    facts[local_index()] = told;
}

pub(super) fn check(device: &Device) -> Result<()> {
    let (stream, part) = (device.stream()?, device.subgroup_width().min(8) as usize);
    let (whole, partial) = (
        scan_all::compile(device, true)?,
        scan_all::compile(device, false)?,
    );
    let runs = [1, 2, 63, 64, 129, 322, TILE - 1, TILE].map(|len| (len, &partial));
    for (len, program) in runs.into_iter().chain([(TILE, &whole)]) {
        let x = maps(len, 1);
        let (mut y, mut facts) = (stream.zeros(6 * TILE)?, stream.zeros(GROUP)?);
        program.launch(
            &stream,
            LaunchConfig::grid(1),
            (&stream.upload(&x)?, &mut y, &mut facts),
        )?;
        let verify = || {
            let y = stream.download(&y)?;
            let (mut rows, reduce) = (Rows(y.chunks(TILE)), |x: &[u32]| {
                x.iter().copied().reduce(then).unwrap_or(0)
            });
            let (total, exclusive) = (reduce(&x), |start, x: &[u32]| {
                running(Some(start), &x[..x.len() - 1], then)
            });
            rows.next("inclusive", &running(None, &x, then))?;
            rows.next("exclusive", &exclusive(START, &x))?;
            rows.next("exclusive, again", &exclusive(then(START, total), &x))?;
            let prefix = (len % 2 == 0).then_some(total);
            rows.next(
                "inclusive with a prefix",
                &running(prefix, &x, then)[prefix.iter().len()..],
            )?;
            rows.next("striped", &x)?;
            rows.next(
                "in parts",
                &x.chunks(part * ITEMS)
                    .flat_map(|x| exclusive(START, x))
                    .collect::<Vec<_>>(),
            )?;
            let told = |lane: usize| {
                let (least, own) = (
                    x.iter().min().map_or(0, |&x| x),
                    x.chunks(part * ITEMS).nth(lane / part),
                );
                let (own, sum) = (own.map_or(0, reduce), |lanes: usize| {
                    (0..lanes as u32).sum()
                });
                [
                    total,
                    total,
                    then(START, total),
                    total,
                    least,
                    sum(lane),
                    sum(GROUP),
                    own,
                    own,
                    (lane % part) as u32 * 3,
                ]
            };
            same(
                &stream.download(&facts)?,
                &(0..GROUP).map(told).collect::<Vec<_>>(),
            )
        };
        verify().with_context(|| format!("{len} items"))?;
    }
    Ok(())
}
