//! Merge sort: each group sorts a tile, and then each pass merges neighbouring runs, cut into tiles
//! along the merge path.
//!
//! After Green, McColl and Bader, "GPU Merge Path: A GPU Merging Algorithm".

mod kernels;
mod stage;

pub(super) use stage::{Stage, Staging};

use super::policy::{MergePolicy, light_group};
use super::rows::Table;
use crate::lang::{Op, Storable};
use crate::primitives::scratch::Scratch;
use crate::{AsViewMut, LaunchConfig, Result, Stream};

/// `is_trusted` says that `less` cannot contradict itself.
pub(super) fn sort<K: Storable, V: Storable>(
    stream: &Stream,
    table: &mut Table<'_, K, V>,
    less: &Op<'_, (K, K), bool>,
    is_trusted: bool,
) -> Result<()> {
    let target = stream.device().target();
    let capacity = table.positions.capacity()?;
    if capacity < 2 {
        return Ok(());
    }
    let policy = MergePolicy::whole(stream, table.bytes(), capacity);
    let staging = Staging {
        policy,
        pairs: table.pairs,
        is_trusted,
    };
    let tiles = capacity.div_ceil(policy.tile());
    let passes = tiles.next_power_of_two().ilog2() as usize;
    let grid = LaunchConfig::grid(tiles);
    // Large tiles would leave compute units idle.
    let is_large = tiles >= 4 * stream.device().info().compute_units.max(1) as usize;
    let first = if is_large {
        policy.first(stream, table.bytes())
    } else {
        policy
    };
    let skipped = (first.group / policy.group).ilog2() as usize;
    let (mut spare_keys, mut spare_values) =
        table.spare(stream, if passes > skipped { capacity } else { 0 })?;
    let Table {
        keys,
        values,
        positions,
        ..
    } = table;

    // The last pass must end in the caller's rows.
    let is_in_spare = (passes - skipped) % 2 == 1;
    // SAFETY: a kernel that writes there writes every row below the length, and no row beyond it is
    // read.
    let spare = unsafe { Scratch::both(&mut spare_keys, &mut spare_values, true) };
    let arguments = (
        less,
        &*positions,
        &mut *keys,
        &mut *values,
        spare.0,
        spare.1,
        is_in_spare,
    );
    kernels::sort_tiles::<K, V>::launch(
        stream,
        LaunchConfig::grid(capacity.div_ceil(first.tile())),
        Staging {
            policy: first,
            ..staging
        },
        arguments,
    )?;
    if passes == skipped {
        return Ok(());
    }

    let mut splits = stream.zeros::<u64>(2 * tiles)?;
    // One buffer takes one clearing.
    let mut checks = stream.zeros::<u32>(passes + tiles * kernels::BOUNDARY_WORDS)?;
    stream.fill(&mut checks, 0)?;
    let (mut are_broken, mut boundaries) = checks.split_at_mut(passes)?;
    let mut from = (keys.view_mut(), values.view_mut());
    let mut to = (spare_keys.view_mut(), spare_values.view_mut());
    for level in skipped as u32..passes as u32 {
        if level as usize > skipped || is_in_spare {
            std::mem::swap(&mut from, &mut to);
        }
        let group = light_group(target);
        let config = LaunchConfig::linear(2 * tiles);
        let arguments = (
            less,
            &*positions,
            &from.0,
            level,
            &mut are_broken,
            &mut boundaries,
            &mut splits,
        );
        kernels::split_runs::<K>::launch(stream, config, group, policy.tile(), arguments)?;
        let arguments = (
            less,
            &*positions,
            &from.0,
            &from.1,
            level,
            &are_broken,
            &splits,
            &mut to.0,
            &mut to.1,
        );
        kernels::merge_runs::<K, V>::launch(stream, grid, staging, arguments)?;
    }
    Ok(())
}
