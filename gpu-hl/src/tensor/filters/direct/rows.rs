//! A correlation along the last axis alone, on a GPU.
//!
//! A *team* of lanes computes a *segment* of a row. It copies the segment's elements and their halo
//! to shared memory, where each lane reads those for a run of adjacent outputs. The sums go back
//! through shared memory, so that adjacent lanes store adjacent outputs. A run has an odd length,
//! which puts the lanes' reads in different banks.

use super::bands::slide;
use super::elements::{clamped, element};
use super::geometry::{Axis, offsets};
use super::policy::Tile;
use crate::lang::Val;
use crate::lang::dynamic::{Item, Types, Value};
use crate::prelude::*;

#[kernel(types = types, group = tile.group)]
pub(super) fn correlate_rows<U: Integer>(
    #[host] types: Types,
    #[host] tile: Tile,
    #[host] team_lanes: usize,
    axis: Axis<U>,
    rows: U,
    first_weight: U,
    input: &[Item],
    weights: &[Value],
    fill: Item,
    output: &mut [Item],
) {
    let teams = tile.group / team_lanes;
    let segment_len = team_lanes * tile.outputs;
    let loads = (segment_len + tile.taps - 1).div_ceil(team_lanes);
    let pitch = host!(tile.team_pitch(team_lanes));
    let mut staged = Shared::<[Item]>::with_len(teams * pitch);

    let team = local_index() / team_lanes;
    let member = local_index() % team_lanes;
    let own_column = team * pitch + member;
    let own_run = team * pitch + member * tile.outputs;
    let segments_in_row = axis.outputs.div_ceil(segment_len as U);

    let mut first_segment = (group_id() * teams) as U;
    while first_segment < rows * segments_in_row {
        let segment = first_segment + team as U;
        let row = segment / segments_in_row;
        let column = segment % segments_in_row * segment_len as U + member as U;
        let mut sums = items![Val::<Item>::zeroed(); tile.outputs];

        let mut first_tap = U::ZERO;
        while first_tap < axis.taps {
            let columns = offsets(axis, column + first_tap, team_lanes, loads);
            let loaded = Items::from_fn(loads, |load| {
                let index = row * axis.extent + columns[load];
                element(input, index, tile.is_filled, fill)
            });
            #[unroll]
            for load in 0..loads {
                staged[own_column + load * team_lanes] = loaded[load];
            }
            barrier();

            let items = Items::from_fn(tile.outputs + tile.taps - 1, |i| staged[own_run + i]);
            let block = Items::from_fn(tile.taps, |tap| {
                let tap = first_tap + tap as U;
                clamped(weights, first_weight + tap * axis.weight_stride)
            });
            slide(tile, &mut sums, &items, &block, axis.taps - first_tap);
            barrier();
            first_tap += tile.taps as U;
        }

        #[unroll]
        for index in 0..tile.outputs {
            staged[own_run + index] = sums[index];
        }
        barrier();
        // A lane reads only the places that it will itself write next, so no barrier follows.
        #[unroll]
        for index in 0..tile.outputs {
            let column = column + (index * team_lanes) as U;
            if (row < rows) & (column < axis.outputs) {
                output[row * axis.outputs + column] = staged[own_column + index * team_lanes];
            }
        }
        first_segment += (group_count() * teams) as U;
    }
}
