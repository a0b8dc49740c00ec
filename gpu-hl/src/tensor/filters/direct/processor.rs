//! Any correlation on a processor.
//!
//! A group computes a *block* of adjacent outputs at a time, which stay in vector registers while
//! it goes through the taps. Each tap is then a few vector loads, except at the ends of a row.

use super::elements::{add_product, element};
use super::geometry::{Geometry, for_each_source, offset, plane_start};
use super::policy::Tile;
use crate::lang::Val;
use crate::lang::dynamic::{Item, Types, Value};
use crate::prelude::*;

/// Each group takes `share` blocks, which follow each other row by row. `interior` is
/// [`Geometry::interior`].
#[kernel(types = types, group = tile.group)]
pub(super) fn correlate_blocks<U: Integer>(
    #[host] types: Types,
    #[host] tile: Tile,
    geometry: Geometry<U>,
    share: U,
    interior: [U; 2],
    input: &[Item],
    weights: &[Value],
    fill: Item,
    output: &mut [Item],
) {
    let Geometry { down, across, .. } = geometry;
    let is_interior = |first: U, len: U| (first >= interior[0]) & (first + len <= interior[1]);
    let block_len = (tile.group * tile.outputs) as U;
    let columns = across.outputs * geometry.channels;
    let blocks_in_row = columns.div_ceil(block_len);
    let rows = geometry.slowest.outputs * geometry.deep.outputs * down.outputs;

    let mut block = group_id() as U * share;
    let end = (block + share).min(rows * blocks_in_row);
    while block < end {
        let plane = block / blocks_in_row / down.outputs;
        let row = block / blocks_in_row % down.outputs;
        let row_start = plane_start(geometry, plane) + row * down.output_stride;
        let from = block % blocks_in_row;
        let to = blocks_in_row.min(from + end - block);
        for block_in_row in from..to {
            let first = block_in_row * block_len;
            let start = (row_start + first) as usize + local_index();
            if is_interior(first, block_len) {
                let corner = (plane, row, first);
                let sums = sum_interior(tile.outputs, geometry, corner, input, weights, fill);
                #[unroll]
                for vector in 0..tile.outputs {
                    output[start + vector * tile.group] = sums[vector];
                }
                continue;
            }
            for done in (U::ZERO..block_len.min(columns - first)).step_by(tile.group) {
                let corner = (plane, row, first + done);
                let sum = if is_interior(first + done, tile.group as U) {
                    sum_interior(1, geometry, corner, input, weights, fill)[0]
                } else {
                    sum_edge(geometry, corner, input, weights, fill)
                };
                if first + done + (local_index() as U) < columns {
                    output[start + done as usize] = sum;
                }
            }
        }
        block += to - from;
    }
}

/// Calls `each` for every row of the input that a `row` of the output's `plane` needs, with its
/// offset and the index of its first weight.
#[device(only)]
fn for_each_row<U: Integer>(geometry: Geometry<U>, plane: U, row: U, each: &mut dyn FnMut(U, U)) {
    let down = geometry.down;
    for_each_source(geometry, plane, &mut |source, first_weight| {
        for tap in U::ZERO..down.taps {
            let row_start = source + offset(down, row + tap);
            each(row_start, first_weight + tap * down.weight_stride);
        }
    });
}

/// This lane's outputs of some `vectors` from the column `first` on, whose windows lie within their
/// rows.
#[device]
fn sum_interior<U: Integer>(
    vectors: usize,
    geometry: Geometry<U>,
    (plane, row, first): (U, U, U),
    input: &[Item],
    weights: &[Value],
    fill: Item,
) -> Items<Item> {
    let across = geometry.across;
    let first_column = first - across.before * geometry.channels;
    let mut sums = items![Val::<Item>::zeroed(); vectors];
    for_each_row(geometry, plane, row, &mut |row_start, first_weight| {
        let mut add_taps = |item: &dyn Fn(usize) -> Item| {
            let mut start = (row_start + first_column) as usize;
            for tap in U::ZERO..across.taps {
                let weight = weights[first_weight + tap * across.weight_stride];
                #[unroll]
                for vector in 0..vectors {
                    let index = start + vector * group_lanes() + local_index();
                    sums[vector] = add_product(sums[vector], item(index), weight);
                }
                start += geometry.channels as usize;
            }
        };
        if row_start < input.len() as U {
            add_taps(&|index| input[index]);
        } else {
            add_taps(&|_| fill);
        }
    });
    sums
}

/// This lane's output of one vector from the column `first` on, whose windows may leave their rows.
#[device(only)]
fn sum_edge<U: Integer>(
    geometry: Geometry<U>,
    (plane, row, first): (U, U, U),
    input: &[Item],
    weights: &[Value],
    fill: Item,
) -> Item {
    let across = geometry.across;
    let channels = geometry.channels;
    let last_lane = (group_lanes() - 1) as U;
    let split = |column: U| (column / channels, column % channels);
    let first_place = split(first);
    let last_place = split(first + last_lane);
    let own_place = split(first + local_index() as U);

    let mut sum = Val::<Item>::zeroed();
    for tap in U::ZERO..across.taps {
        let source = |(pixel, channel): (U, U)| offset(across, pixel + tap) + channel;
        let first_source = source(first_place);
        // A boundary never skips ahead, so the ends of a vector tell whether it is all adjacent.
        let is_adjacent = first_source + last_lane == source(last_place);
        let mut own_source = U::ZERO;
        if !is_adjacent {
            own_source = source(own_place);
        }
        for_each_row(geometry, plane, row, &mut |row_start, first_weight| {
            let start = row_start + first_source;
            let item = if !is_adjacent {
                element(input, row_start + own_source, true, fill)
            } else if start < input.len() as U {
                input[start as usize + local_index()]
            } else {
                fill
            };
            let weight = weights[first_weight + tap * across.weight_stride];
            sum = add_product(sum, item, weight);
        });
    }
    sum
}
