//! The direct method: a product for each tap of each output, with the boundary resolved as the
//! elements are loaded.

mod bands;
mod elements;
mod geometry;
mod policy;
mod processor;
mod rows;

use self::bands::{Numbering, correlate_bands};
use self::geometry::{Axis, Geometry};
use self::policy::Tile;
use self::processor::correlate_blocks;
use self::rows::correlate_rows;
use super::Boundary;
use super::window::{Reach, Weights, Window};
use crate::generator::layout::{Extents, row_major_strides};
use crate::ir::BinaryOp;
use crate::lang::Integer;
use crate::lang::dynamic::{DynBuffer, DynValue, DynView, Item, Value};
use crate::runtime::with_fitting_groups;
use crate::tensor::Site;
use crate::tensor::graph::{Untyped, check_shape};
use crate::tensor::manipulation::Region;
use crate::{LaunchConfig, Result, Stream};

/// The most axes with windows that a kernel takes, if there may be a batch too.
const MAX_WINDOW_AXES: usize = 3;

/// The shortest rows that keep a team of lanes, or a processor's vectors, busy.
const LEAST_ROW: u64 = 32;

/// The products that are worth a group on a processor.
const GROUP_PRODUCTS: u64 = 1 << 17;

/// Below this, 32 bits hold every index and every sum of offsets.
const NARROW_LIMIT: usize = 1 << 29;

/// `x` has elements, and the type that the sums are computed in.
pub(super) fn correlate(
    x: &Untyped,
    site: Site,
    weights: &Weights,
    window: &Window,
) -> Result<Untyped> {
    let shape = window.output_shape();
    let count = check_shape(site, &shape)?;
    let Some(geometry) = arrange(x, weights, window) else {
        return correlate_many_axes(x, site, weights, window);
    };
    x.graph().evaluate_own(site, &[x, &weights.tensor])?;
    let operands = Operands {
        stream: x.stream(),
        input: x.items()?,
        weights: weights.tensor.items()?,
        fill: elements::constant(window.fill, x.dtype()),
        is_filled: matches!(window.boundary, Boundary::Constant(_)),
    };
    let mut output = DynBuffer::zeros(x.stream(), operands.input.item, count)?;

    let distances = window
        .reaches
        .iter()
        .map(|reach| reach.before.unsigned_abs() as usize);
    let lens = [x.count(), count, weights.tensor.count()];
    let is_narrow = distances.chain(lens).all(|len| len < NARROW_LIMIT);
    with_fitting_groups(|| match is_narrow {
        true => launch(&operands, geometry, |number| number as u32, &mut output),
        false => launch(&operands, geometry, |number| number, &mut output),
    })?;
    Untyped::from_bytes(x.graph(), site, output.into_bytes(), x.dtype(), &shape)
}

/// The tensor's axes as those of the kernels, if they are few enough.
fn arrange(x: &Untyped, weights: &Weights, window: &Window) -> Option<Geometry<u64>> {
    let strides = row_major_strides(x.shape());
    let output_strides = row_major_strides(&window.output_shape());
    let weight_strides = row_major_strides(weights.tensor.shape());
    let direction = if weights.is_reversed { -1 } else { 1 };

    // Adjacent axes with no window are one.
    let mut axes: Vec<Axis<u64>> = Vec::new();
    for (axis, &reach) in window.reaches.iter().enumerate() {
        let mut extent = x.shape()[axis];
        let mut reach = reach;
        if reach == Reach::none(extent) {
            if extent == 1 {
                continue;
            }
            let earlier = axes.pop_if(|earlier| !earlier.has_window());
            extent *= earlier.map_or(1, |earlier| earlier.extent as usize);
            reach = Reach::none(extent);
        }
        let weight_stride = direction * weight_strides[axis];
        let strides = [strides[axis], output_strides[axis], weight_stride];
        axes.push(Axis::new(extent, reach, window.boundary, strides));
    }

    let last = axes.pop_if(|last| !last.has_window());
    let channels = last.map_or(1, |last| last.extent as usize);
    let unit = Axis::unit(channels);
    let mut across = axes.pop().unwrap_or(unit);
    let stays_across = match x.stream().device().target().is_processor() {
        // Its loop across is the quicker, but for the outputs near the ends.
        true => (channels as u64) < LEAST_ROW || across.extent > 8 * across.taps,
        // It saves loads down its bands, and has another kernel only for plain rows.
        false => channels == 1 && across.outputs >= LEAST_ROW,
    };
    let down = match axes.iter().rposition(Axis::has_window) {
        Some(position) => axes.remove(position),
        None if stays_across => unit,
        None => std::mem::replace(&mut across, unit),
    };
    let deep = axes.pop().unwrap_or(unit);
    let slowest = axes.pop().unwrap_or(unit);
    let first_weight = match weights.is_reversed {
        true => weights.tensor.count() - 1,
        false => 0,
    };
    axes.is_empty().then_some(Geometry {
        slowest,
        deep,
        down,
        across,
        channels: channels as u64,
        first_weight: first_weight as u64,
    })
}

/// For more axes than the kernels take.
fn correlate_many_axes(
    x: &Untyped,
    site: Site,
    weights: &Weights,
    window: &Window,
) -> Result<Untyped> {
    let windowed = window.axes(x.shape());
    if windowed.len() <= MAX_WINDOW_AXES {
        // The other axes become one if they come first.
        let others = (0..x.rank()).filter(|axis| !windowed.contains(axis));
        let order: Extents = others.chain(windowed.iter().copied()).collect();
        let weights = Weights {
            tensor: weights.tensor.permuted(site, &order)?,
            ..*weights
        };
        let window = Window {
            reaches: order.iter().map(|&axis| window.reaches[axis]).collect(),
            ..*window
        };
        let result = correlate(&x.permuted(site, &order)?, site, &weights, &window)?;
        let mut inverse: Extents = (0..x.rank()).collect();
        inverse.sort_by_key(|&position| order[position]);
        return result.permuted(site, &inverse);
    }

    // Each tap along one axis is a correlation along the others, of an input that is moved.
    let axis = windowed[0];
    let Reach { taps, outputs, .. } = window.reaches[axis];
    let extended = window.extend(x, site, axis, outputs + taps - 1)?;
    let mut others = window.clone();
    others.reaches[axis] = Reach::none(outputs);
    let in_order = weights.in_order(site)?;
    let term = |tap: usize| {
        let moved = Region::whole(extended.shape()).narrowed(axis, tap, outputs);
        let slice = Region::whole(in_order.shape()).narrowed(axis, tap, 1);
        let weights = Weights::forward(in_order.region(site, slice)?);
        correlate(&extended.region(site, moved)?, site, &weights, &others)
    };
    let mut sum = term(0)?;
    for tap in 1..taps {
        sum = sum.binary(site, BinaryOp::Add, &term(tap)?)?;
        // Left pending, it would keep every term in memory.
        sum.storage()?;
    }
    Ok(sum)
}

/// What every kernel reads.
struct Operands<'a> {
    stream: &'a Stream,
    input: DynView<'a>,
    weights: DynView<'a>,
    fill: DynValue,
    is_filled: bool,
}

/// Starts the kernel that suits the device and the axes. `narrow` makes a position of its type.
fn launch<U: Integer>(
    operands: &Operands<'_>,
    geometry: Geometry<u64>,
    narrow: fn(u64) -> U,
    output: &mut DynBuffer,
) -> Result<()> {
    let &Operands {
        stream,
        input,
        weights,
        ref fill,
        is_filled,
    } = operands;
    assert!(
        input.len() > 0 && weights.len() > 0,
        "`clamped` needs an item"
    );
    let target = stream.device().target();
    let types = Item::is(input.item).and(Value::is(weights.item));
    let bytes = input.item.bytes();
    let most_groups = u64::from(target.max_grid[0]);
    let grid = |groups: u64| LaunchConfig::grid(groups.min(most_groups) as usize);
    let Geometry { down, across, .. } = geometry;
    let rows = geometry.planes() * down.outputs;
    let narrowed = geometry.narrowed(narrow);
    // SAFETY: no kernel reads the output, and each writes every column of every row of every plane.
    let output = &mut unsafe { output.view_mut().uncleared() };

    if target.is_processor() {
        let tile = Tile::of_processor(target, bytes);
        let block_len = (tile.group * tile.outputs) as u64;
        let blocks = rows * geometry.columns().div_ceil(block_len);
        let worthwhile = GROUP_PRODUCTS.div_ceil(block_len * weights.len() as u64);
        let share = worthwhile.max(blocks.div_ceil(most_groups));
        let interior = geometry.interior().map(narrow);
        let arguments = (
            narrowed,
            narrow(share),
            interior,
            input,
            weights,
            fill,
            output,
        );
        let config = grid(blocks.div_ceil(share));
        return correlate_blocks::<U>::launch(stream, config, types, tile, arguments);
    }

    if geometry.channels == 1 && across.has_window() && !down.has_window() {
        let tile = Tile::of_rows(target, bytes, across.taps as usize, is_filled);
        let team_lanes = tile.team_lanes(across.outputs as usize);
        let segments = rows * across.outputs.div_ceil((team_lanes * tile.outputs) as u64);
        let config = grid(segments.div_ceil((tile.group / team_lanes) as u64));
        let Geometry {
            across,
            first_weight,
            ..
        } = narrowed;
        let arguments = (
            across,
            narrow(rows),
            first_weight,
            input,
            weights,
            fill,
            output,
        );
        return correlate_rows::<U>::launch(stream, config, types, tile, team_lanes, arguments);
    }

    let tile = Tile::of_bands(target, bytes, down.taps as usize, is_filled);
    let numbering = Numbering::new(&geometry, tile);
    let config = grid(numbering.lanes.div_ceil(tile.group as u64));
    let arguments = (
        narrowed,
        numbering.narrowed(narrow),
        input,
        weights,
        fill,
        output,
    );
    correlate_bands::<U>::launch(stream, config, types, tile, arguments)
}
