//! All that tiles do but products.

#[path = "../../../../gpu-hl/examples/attention/fused.rs"]
mod fused;

use anyhow::{Result, ensure};
use gpu_hl::ir::Target;
use gpu_hl::prelude::*;
use gpu_hl::{Language, lang};

use crate::harness::{Context, refused, same};

pub(super) fn attention(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (tokens, width) = match context.device.target().matrix_units {
        true => (333, 128),
        false => (37, 16),
    };
    let heads = if context.is_slow() { 1 } else { 2 };
    let len = heads * tokens * width;
    let [q, k, v] = [3, 5, 7].map(|factor: usize| {
        let item = |i: usize| bf16::from_f32((i * i * factor % 61) as f32 / 20.0 - 1.5);
        Vec::from_iter((0..len).map(item))
    });
    let buffers = [stream.upload(&q)?, stream.upload(&k)?, stream.upload(&v)?];

    for is_causal in [false, true] {
        let mut out = stream.zeros::<bf16>(len)?;
        let inputs = buffers.each_ref().map(AsView::view);
        fused::attend(
            &stream,
            inputs,
            [1, heads, tokens, width],
            is_causal,
            &mut out,
        )?;
        let out = stream.download(&out)?;
        for (query, found) in out.chunks(width).enumerate() {
            let first_key = query / tokens * tokens;
            let keys = first_key..if is_causal {
                query + 1
            } else {
                first_key + tokens
            };
            let weight = |key: usize| {
                let term = |i: usize| q[query * width + i].to_f64() * k[key * width + i].to_f64();
                ((0..width).map(term).sum::<f64>() / (width as f64).sqrt()).exp()
            };
            let weights = Vec::from_iter(keys.clone().map(weight));
            for (i, found) in found.iter().enumerate() {
                let terms = keys
                    .clone()
                    .zip(&weights)
                    .map(|(key, w)| w * v[key * width + i].to_f64());
                let expected = terms.sum::<f64>() / weights.iter().sum::<f64>();
                let error = (found.to_f64() - expected).abs();
                ensure!(
                    error < 0.015,
                    "query {query}, item {i}: {found} for {expected}"
                );
            }
        }
    }
    Ok(())
}

/// For each round, writes the transpose of `x` less its rows' sums, plus its columns' maxima, plus a
/// number for each position.
#[kernel(group = 64)]
fn mix(rounds: usize, x: &NdSlice<i32, 2>, y: &mut [i32], total: &mut [i32]) {
    let mut sum = matrix_tile([32, 64], 0i32);
    for _ in 0..rounds {
        let tile = x.as_matrix().load([0, 0], [64, 32]).read();
        let mixed = tile - tile.reduce_rows(|a, b| a + b) + tile.reduce_columns(|a, b| a.max(b));
        sum = sum
            + mixed
                .map_indexed(|row, column, item| item + (100 * row + column) as i32)
                .t();
        let all = tile.reduce_rows(|a, b| a + b).reduce_columns(|a, b| a + b);
        total.as_matrix([1, 1]).store([0, 0], all);
    }
    // It is stored through a transposed view, which undoes the transpose.
    y.as_matrix(x.shape()).t().store([0, 0], sum);
}

pub(super) fn reductions_and_transposes(context: &Context) -> Result<()> {
    let [rows, columns] = [61, 30];
    let stream = context.device.stream()?;
    let item = |row: usize, column: usize| ((row * 31 + column * 17) % 23) as i32;
    let items = Vec::from_iter((0..rows * columns).map(|i| item(i / columns, i % columns)));
    let x = Array::new(stream.upload(&items)?, &[rows, columns], Order::RowMajor)?;
    let (mut y, mut total) = (stream.zeros(rows * columns)?, stream.zeros(1)?);
    mix::launch(&stream, LaunchConfig::grid(1), (2, &x, &mut y, &mut total))?;

    let expected = |i: usize| {
        let (row, column) = (i / columns, i % columns);
        let sum: i32 = (0..columns).map(|other| item(row, other)).sum();
        let greatest = (0..rows).map(|other| item(other, column)).fold(0, i32::max);
        2 * (items[i] - sum + greatest + (100 * row + column) as i32)
    };
    same(
        &stream.download(&y)?,
        &Vec::from_iter((0..items.len()).map(expected)),
    )?;
    same(&stream.download(&total)?, &[items.iter().sum()])
}

#[kernel(group = 32)]
fn copy_tile(shape: [usize; 2], strides: [usize; 2], origin: [usize; 2], x: &[f32], y: &mut [f32]) {
    let tile = x.as_strided_matrix(shape, strides).load(origin, [16, 8]);
    y.as_matrix([16, 8]).store([0, 0], tile.read());
    y.as_matrix([16, 8]).store([usize::MAX - 1, 0], tile.read());
}

pub(super) fn edges_and_faults(context: &Context) -> Result<()> {
    const FAR: usize = usize::MAX - 3;

    let stream = context.device.stream()?;
    let x = stream.upload(&Vec::from_iter((1..=400).map(|i| i as f32)))?;
    let copy = |shape, strides, origin| {
        let mut y = stream.upload(&[-1.0f32; 128])?;
        copy_tile::launch(
            &stream,
            LaunchConfig::grid(1),
            (shape, strides, origin, &x, &mut y),
        )?;
        stream.download(&y)
    };
    for (shape, strides, origin) in [
        ([20, 20], [20, 1], [8, 16]),
        ([20, 18], [20, 1], [8, 12]),
        ([20, 20], [1, 20], [3, 5]),
        ([1 << 40, 5], [0, 3], [(1 << 40) - 2, 0]),
        ([20, 20], [20, 1], [FAR, 0]),
        ([20, 20], [20, 1], [0, FAR]),
        ([0, 1000], [1000, 1], [0, 0]),
    ] {
        let expected = |i: usize| {
            let [row, column] = [
                origin[0].saturating_add(i / 8),
                origin[1].saturating_add(i % 8),
            ];
            match row < shape[0] && column < shape[1] {
                true => (row * strides[0] + column * strides[1] + 1) as f32,
                false => 0.0,
            }
        };
        same(
            &copy(shape, strides, origin)?,
            &Vec::from_iter((0..128).map(expected)),
        )?;
    }
    for (shape, strides) in [
        ([21, 20], [20, 1]),
        ([3, 3], [1 << 63, 1]),
        ([FAR, 2], [FAR, 1]),
    ] {
        refused(copy(shape, strides, [0, 0]), &["within its slice"])?;
    }
    Ok(())
}

#[kernel(group = lanes)]
fn mistaken(#[host] lanes: usize, #[host] mistake: u32, rows: usize, x: &mut [f32]) {
    let mut matrix = x.as_matrix([rows, 8]);
    let mut tile = matrix.load([0, 0], [16, 8]).read();
    #[specialize]
    match mistake {
        1 => tile = matrix.load([0, 0], [rows, 8]).read(),
        2 => tile = matrix_tile([24, 8], 0.0),
        3 => tile = tile + matrix_tile([32, 8], 0.0),
        4 => tile.add_product(matrix.load([0, 0], [16, 4]), matrix.load([0, 0], [8, 8])),
        5 => {
            if local_id() == 0 {
                tile = matrix.load([0, 0], [16, 8]).read();
            }
        }
        6 => {
            let mut tall = matrix_tile([32, 8], 0.0f32);
            tall = tall + matrix_tile([1, 1], 1.0);
            tall = matrix_tile([16, 16], 0.0)
                + tall.reduce_columns(|a, b| a + b).reduce_rows(|a, b| a + b);
            matrix.store([0, 0], tall);
        }
        7 => tile = matrix.load([local_id(), 0], [16, 8]).read(),
        8 => x[local_id()..].as_matrix([16, 8]).store([0, 0], tile),
        9 => {
            let own = [rows as f32; 128];
            tile = own
                .as_slice()
                .as_matrix([16, 8])
                .load([0, 0], [16, 8])
                .read();
        }
        _ => {}
    }
    matrix.store([0, 0], tile);
}

pub(super) fn mistakes(_: &Context) -> Result<()> {
    let build = |lanes, mistake| mistaken::build(&Target::PORTABLE, lanes, mistake);
    build(32, 0)?;
    refused(build(48, 0), &["a multiple of 32 lanes"])?;
    refused(build(32, 1), &["must be known"])?;
    refused(build(32, 2), &["24 by 8", "a multiple of 16"])?;
    refused(build(32, 3), &["do not broadcast"])?;
    refused(build(32, 4), &["[16, 4]", "[8, 8]"])?;
    refused(build(32, 5), &["can differ within a group"])?;
    refused(build(32, 6), &["different"])?;
    refused(build(32, 7), &["origin can differ within a group"])?;
    refused(build(32, 8), &["origin can differ within a group"])?;
    refused(build(32, 9), &["a lane's own array"])?;

    let escape = lang::build("escape", &Target::PORTABLE, || {
        lang::fix_group_size(32);
        let mut matrix = lang::parameter::<&mut [f32]>("x").as_matrix([64, 8].into());
        let mut kept = None;
        let tiles = matrix.tiles_down([0, 0].into(), [16, 8].into());
        tiles.for_each(|_, tile| kept = Some(tile));
        matrix.store([0, 0].into(), kept.expect("the body is built").read());
    });
    refused(escape, &["outside the block"])?;
    Ok(())
}

/// Adds each band of 16 rows to the next, in place, and then has each lane read what another wrote.
#[kernel(group = 32)]
fn running_sums(x: &mut [f32], last: &mut [f32]) {
    let mut matrix = x.as_matrix([64, 8]);
    let bands = matrix.tiles_down([0, 0], [16, 8]).take(3);
    bands.for_each(|step, band| {
        let next = [16 * (step + 1), 0];
        let sums = band.read() + matrix.load(next, [16, 8]).read();
        matrix.store(next, sums);
    });
    last[local_id()] = x[511 - local_id()];
}

pub(super) fn stores_are_seen(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (mut x, mut last) = (stream.upload(&[1.0f32; 512])?, stream.zeros(32)?);
    running_sums::launch(&stream, LaunchConfig::grid(1), (&mut x, &mut last))?;
    same(&stream.download(&last)?, &[4.0; 32])
}

#[kernel(group = 128, groups_per_unit = resident)]
fn then_shares(#[host] resident: usize, x: &NdSlice<bf16, 2>, y: &mut [f32]) {
    let mut sums = matrix_tile([64, 256], 0.0f32);
    let left = x.as_matrix().tiles_across([0, 0], [64, 64]);
    sums.add_products(left, x.as_matrix().tiles_down([0, 0], [64, 256]));
    let mut totals = Shared::<[f32; 12_000]>::new();
    totals
        .as_matrix([64, 1])
        .store([0, 0], sums.reduce_rows(|a, b| a + b));
    y[local_id()] = totals[local_id()];
}

pub(super) fn keep_within_a_compute_unit(_: &Context) -> Result<()> {
    let hopper = Target::cuda(9, 0);
    let kernel = then_shares::build(&hopper, 1)?;
    let bytes = kernel.shared_bytes();
    ensure!(
        bytes <= hopper.max_shared_bytes.into(),
        "it takes {bytes} bytes"
    );
    ensure!(kernel.source(Language::Cuda).contains("wgmma"));
    // So many groups leave a lane fewer registers than it has sums.
    let crowded = then_shares::build(&hopper, 4)?;
    ensure!(!crowded.source(Language::Cuda).contains("wgmma.mma_async"));
    Ok(())
}
