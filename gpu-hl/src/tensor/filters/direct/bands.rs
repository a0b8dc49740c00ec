//! Any correlation on a GPU, with no shared memory.
//!
//! Adjacent lanes take adjacent columns, and each computes a *band* of outputs down its column. An
//! element that it loads serves every output of the band whose window has it. The columns to either
//! side come from the cache, where the neighbouring lanes have put them.

use super::elements::{add_product, clamped, element};
use super::geometry::{Geometry, for_each_source, offset, offsets, plane_start};
use super::policy::Tile;
use crate::lang::Val;
use crate::lang::dynamic::{Item, Types, Value};
use crate::prelude::*;

/// The most columns in a strip.
const MAX_STRIP: u64 = 2048;

/// How the lanes are numbered: by column within a strip, then by band, by strip and by plane. The
/// rows that one band shares with the next are then still in the cache, however long they are.
#[derive(Clone, Copy, Debug, Data)]
pub(super) struct Numbering<U> {
    strip_columns: U,
    bands: U,
    strips: U,
    pub lanes: U,
}

impl Numbering<u64> {
    pub(super) fn new(geometry: &Geometry<u64>, tile: Tile) -> Self {
        let columns = geometry.columns();
        let strips = columns.div_ceil(MAX_STRIP);
        let strip_columns = match strips {
            1 => columns,
            _ => columns.div_ceil(strips).next_multiple_of(32),
        };
        let bands = geometry.down.outputs.div_ceil(tile.outputs as u64);
        Self {
            strip_columns,
            bands,
            strips,
            lanes: strip_columns * bands * strips * geometry.planes(),
        }
    }

    pub(super) fn narrowed<U>(self, narrow: fn(u64) -> U) -> Numbering<U> {
        Numbering {
            strip_columns: narrow(self.strip_columns),
            bands: narrow(self.bands),
            strips: narrow(self.strips),
            lanes: narrow(self.lanes),
        }
    }
}

#[kernel(types = types, group = tile.group)]
pub(super) fn correlate_bands<U: Integer>(
    #[host] types: Types,
    #[host] tile: Tile,
    geometry: Geometry<U>,
    numbering: Numbering<U>,
    input: &[Item],
    weights: &[Value],
    fill: Item,
    output: &mut [Item],
) {
    let Geometry { down, across, .. } = geometry;
    let mut lane = global_id() as U;
    while lane < numbering.lanes {
        let band = lane / numbering.strip_columns;
        let strip = band / numbering.bands;
        let plane = strip / numbering.strips;
        let first_column = strip % numbering.strips * numbering.strip_columns;
        let column = first_column + lane % numbering.strip_columns;
        let top = band % numbering.bands * tile.outputs as U;

        if column < across.outputs * geometry.channels {
            let corner = (plane, top, column);
            let sums = sum_band(tile, geometry, corner, input, weights, fill);
            let first = plane_start(geometry, plane) + top * down.output_stride + column;
            #[unroll]
            for row in 0..tile.outputs {
                if top + (row as U) < down.outputs {
                    output[first + row as U * down.output_stride] = sums[row];
                }
            }
        }
        lane += global_size() as U;
    }
}

/// The outputs of one column of a plane, from the row `top` on.
#[device]
fn sum_band<U: Integer>(
    #[host] tile: Tile,
    geometry: Geometry<U>,
    (plane, top, column): (U, U, U),
    input: &[Item],
    weights: &[Value],
    fill: Item,
) -> Items<Item> {
    let Geometry { down, across, .. } = geometry;
    let pixel = column / geometry.channels;
    let channel = column % geometry.channels;
    let rows_read = tile.outputs + tile.taps - 1;
    let mut sums = items![Val::<Item>::zeroed(); tile.outputs];

    for_each_source(geometry, plane, &mut |source, plane_weight| {
        let mut first_tap = U::ZERO;
        while first_tap < down.taps {
            let rows = offsets(down, top + first_tap, 1, rows_read);
            let block_weight = plane_weight + first_tap * down.weight_stride;
            for across_tap in U::ZERO..across.taps {
                let start = source + offset(across, pixel + across_tap) + channel;
                let items = Items::from_fn(rows_read, |row| {
                    element(input, start + rows[row], tile.is_filled, fill)
                });
                let first_weight = block_weight + across_tap * across.weight_stride;
                let block = Items::from_fn(tile.taps, |tap| {
                    clamped(weights, first_weight + tap as U * down.weight_stride)
                });
                slide(tile, &mut sums, &items, &block, down.taps - first_tap);
            }
            first_tap += tile.taps as U;
        }
    });
    sums
}

/// Adds to each of `sums` the products of a `block` of weights and the `items` from its own on.
///
/// Only `taps_left` of the weights count. Zeros in place of the others would not do, since they
/// would spread a NaN beyond its windows.
#[device]
pub(super) fn slide<U: Integer>(
    #[host] tile: Tile,
    sums: &mut Items<Item>,
    items: &Items<Item>,
    block: &Items<Value>,
    taps_left: U,
) {
    #[unroll]
    for tap in 0..tile.taps {
        if tile.has_whole_blocks || (tap as U) < taps_left {
            #[unroll]
            for index in 0..tile.outputs {
                sums[index] = add_product(sums[index], items[index + tap], block[tap]);
            }
        }
    }
}
