//! Merge sort: each group sorts a tile, and then each pass merges neighbouring runs, cut into tiles
//! along the merge path.
//!
//! After Green, McColl and Bader, "GPU Merge Path: A GPU Merging Algorithm".

mod kernels;
mod lanes;
mod processor;
mod tile;

pub(super) use tile::{MergeConfig, MergeTile};

use super::policy::{MergePolicy, light_group};
use super::table::{Spare, Table};
use crate::lang::Op;
use crate::lang::dynamic::Key;
use crate::{AsViewMut, LaunchConfig, Result, Stream};

/// `is_trusted` says that `less` cannot contradict itself.
pub(super) fn sort(
    stream: &Stream,
    table: &mut Table<'_>,
    less: &Op<'_, (Key, Key), bool>,
    is_trusted: bool,
) -> Result<()> {
    let capacity = table.capacity()?;
    if capacity < 2 {
        return Ok(());
    }
    let Table {
        columns,
        row,
        positions,
    } = table;
    let is_processor = stream.device().target().is_processor();
    let policy = MergePolicy::whole(stream, *row, capacity);
    let config = MergeConfig {
        policy,
        row: *row,
        is_trusted,
    };
    let tiles = capacity.div_ceil(policy.tile());
    // A pass at `level` merges runs of `2^level` tiles.
    let levels = tiles.next_power_of_two().ilog2();

    // The first kernel may sort several tiles as one, which spares passes. With few rows that would
    // leave compute units idle.
    let is_large = tiles >= 4 * stream.device().info().compute_units.max(1) as usize;
    let first_policy = if is_large && !is_processor {
        policy.first(stream, *row)
    } else {
        policy
    };
    let first_level = (first_policy.group / policy.group).ilog2();
    let passes = levels - first_level;

    let needs_spare = passes > 0 || (is_processor && policy.group == 1);
    let mut spare = Spare::new(stream, *row, if needs_spare { capacity } else { 0 })?;
    // SAFETY: a kernel that writes there writes every row below the length, and no row beyond it is
    // read.
    let mut spare = unsafe { spare.uncleared() };
    let mut home = columns.reborrow();
    // The last pass must end in the caller's rows.
    let starts_in_spare = passes % 2 == 1;
    let grid = LaunchConfig::grid(capacity.div_ceil(first_policy.tile()));
    let first_config = MergeConfig {
        policy: first_policy,
        ..config
    };
    let arguments = (less, &*positions, &mut home, &mut spare, starts_in_spare);
    match (is_processor, policy.group) {
        (true, 1) => processor::sort_tiles::launch(stream, grid, *row, arguments)?,
        (true, _) => lanes::sort_tiles::launch(stream, grid, config, arguments)?,
        (false, _) => kernels::sort_tiles::launch(stream, grid, first_config, arguments)?,
    }
    if passes == 0 {
        return Ok(());
    }

    let mut splits = stream.zeros::<u64>(2 * tiles)?;
    // The flags of the levels and the boundaries of the tiles share a buffer, which takes only one
    // clearing.
    let mut checks = stream.zeros::<u32>(levels as usize + tiles * kernels::BOUNDARY_WORDS)?;
    stream.fill(&mut checks, 0)?;
    let (mut are_broken, mut boundaries) = checks.split_at_mut(levels as usize)?;
    let (mut from, mut to) = if starts_in_spare {
        (spare, home)
    } else {
        (home, spare)
    };
    let group = light_group(stream.device().target());
    for level in first_level..levels {
        let arguments = (
            less,
            &*positions,
            from.keys(),
            level,
            &mut are_broken,
            &mut boundaries,
            &mut splits,
        );
        kernels::split_runs::launch(
            stream,
            LaunchConfig::linear(2 * tiles),
            config,
            group,
            arguments,
        )?;
        let arguments = (
            less,
            &*positions,
            &from,
            level,
            &are_broken,
            &splits,
            &mut to,
        );
        let grid = LaunchConfig::grid(tiles);
        match (is_processor, policy.group) {
            (true, 1) => processor::merge_runs::launch(stream, grid, *row, arguments)?,
            (true, _) => lanes::merge_runs::launch(stream, grid, config, arguments)?,
            (false, _) => kernels::merge_runs::launch(stream, grid, config, arguments)?,
        }
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}
