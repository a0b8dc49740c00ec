//! Prefixes between groups.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::collective::{LookBack, LookBackOptions, Tile, group};
use gpu_hl::lang::Target;
use gpu_hl::prelude::*;
use gpu_hl::{DeviceKind, Error, HostOptions};

use super::kit::{compose, maps, running, then};
use crate::harness::{Context, same, skip};

const GROUP: usize = 64;

/// Totals that take one word, several with a status each, and several after a status.
type Narrow = (u32, bool);
type Middle = (u32, u64);
type Wide = (u32, [u32; 5]);

/// A row of `prefixes` is what each look-back gives a tile, and `sums` is a scan through the first.
#[kernel(group = GROUP)]
fn look(
    x: &[u32],
    sums: &mut [u32],
    prefixes: &mut [[u32; 6]],
    narrow: &mut [u64],
    middle: &mut [u64],
    wide: &mut [u64],
    floats: &mut [u64],
) {
    let usual = LookBackOptions::default();
    let narrow = LookBack::<Narrow>::new(narrow, usual);
    let middle = LookBack::<Middle>::new(middle, host!(usual.orders_memory(true)));
    let wide = LookBack::<Wide>::new(wide, host!(usual.first_delay(100)));
    let floats = LookBack::<f32>::new(floats, host!(usual.repeatable(true)));
    let index = narrow.ticket();
    let tile = Tile::blocked(1).valid(x.len() - index * GROUP);
    let mut items = group::load(tile, x, index);
    if local_index() == 0 {
        prefixes[index][5] = 1;
    }
    group::inclusive_scan_with(tile, &mut items, compose, |total| {
        let (sum, exists) =
            narrow.prefix(index, (total, true), |a, b| (compose(a.0, b.0), a.1 ^ b.1));
        let counted = middle.prefix_from(index, (total, 1 << 40), (1 << 16, 0), |a, b| {
            (compose(a.0, b.0), a.1 + b.1)
        });
        // Only the order that the look-back gives keeps this from racing.
        let farthest = if local_index() == 0 {
            prefixes[index / 2][5]
        } else {
            0
        };
        let (last, _) = wide.prefix(index, (total, [total; 5]), |a, b| (compose(a.0, b.0), b.1));
        let rounded = floats.prefix_from(index, total as f32, 0.5, |a, b| a + b);
        if local_index() == 0 {
            let counts = (counted.1 >> 40) as u32 * 4 + sum.1 as u32 * 2 + farthest;
            prefixes[index][..5].copy_from_slice(&[
                counts,
                counted.0,
                last.0,
                last.1[4],
                rounded.bit_cast::<u32>(),
            ]);
        }
        (sum.0, exists)
    });
    group::store(tile, sums, index, &items);
}

/// The states have room for `room` tiles.
fn check(device: &Device, len: usize, room: usize) -> Result<()> {
    let (stream, tiles, x) = (device.stream()?, len.div_ceil(GROUP), maps(len, 2));
    let (mut sums, mut prefixes) = (stream.zeros(len)?, stream.zeros(tiles)?);
    let mut narrow = stream.zeros(LookBack::<Narrow>::state_len(room))?;
    let mut middle = stream.zeros(LookBack::<Middle>::state_len(room))?;
    let mut wide = stream.zeros(LookBack::<Wide>::state_len(room))?;
    let mut floats = stream.zeros(LookBack::<f32>::state_len(room))?;
    let arguments = (
        &stream.upload(&x)?,
        &mut sums,
        &mut prefixes,
        &mut narrow,
        &mut middle,
        &mut wide,
        &mut floats,
    );
    look::compile(device)?.launch(&stream, LaunchConfig::grid(tiles), arguments)?;
    same(&stream.download(&sums)?, &running(None, &x, then))?;

    let (mut sum, mut last, mut rounded) = (1 << 16, 0, 0.5f32);
    let row = |(tile, items): (u32, &[u32])| {
        let row = [
            tile * 4 + tile % 2 * 2 + 1,
            sum,
            if tile == 0 { 0 } else { sum },
            last,
            rounded.to_bits(),
            1,
        ];
        last = items.iter().copied().fold(1 << 16, then);
        (sum, rounded) = (then(sum, last), rounded + last as f32);
        row
    };
    same(
        &stream.download(&prefixes)?,
        &(0..).zip(x.chunks(GROUP)).map(row).collect::<Vec<_>>(),
    )
}

pub(super) fn on_the_device(context: &Context) -> Result<()> {
    if !context.device.supports(Feature::ForwardProgress) {
        return Err(skip("a group may not wait for another"));
    }
    // Many times the groups that any GPU runs at once.
    let tiles = if context.device.info().kind == DeviceKind::Gpu {
        50_000
    } else {
        70
    };
    check(&context.device, tiles * GROUP - 5, tiles)
}

/// The host keeps 128 groups in flight, so tiles look back over more than one window.
pub(super) fn interleaved(context: &Context) -> Result<()> {
    for seed in 0..if context.full { 8 } else { 1 } {
        for (width, tiles) in [(1, 12), (4, 30), (32, 80), (64, 130)] {
            let options = HostOptions::default()
                .like_h100()
                .subgroup_width(width)
                .interleave(seed)
                .check();
            check(&Device::host(options)?, tiles * GROUP - 5, tiles)
                .with_context(|| format!("subgroups of {width}, seed {seed}"))?;
        }
    }
    Ok(())
}

pub(super) fn refusals(_: &Context) -> Result<()> {
    let result = look::build(&Target::PORTABLE).map(drop);
    let is_named =
        matches!(&result, Err(Error::Unsupported { what, .. }) if what.contains("ForwardProgress"));
    ensure!(is_named, "without forward progress it gave {result:?}");
    let result = check(&Device::host(HostOptions::default())?, 5 * GROUP, 2);
    ensure!(
        format!("{result:?}").contains("too short"),
        "a short state gave {result:?}"
    );
    Ok(())
}
