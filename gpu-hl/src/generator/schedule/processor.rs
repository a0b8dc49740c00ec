//! Schedules for a processor, which runs a group on one core with its lanes in vector registers.
//!
//! A group has only as many lanes as fill a few registers. They take adjacent points along one
//! axis, and loop together over a *strip*: a run of points along the first axis, on each of several
//! *lines*. The lines are the tiles of the other axes. The parallel axes are cut into one strip for
//! each group, and the reduced axes into one for each split.

use super::rows::has_later_passes;
use super::survey::{Access, Survey};
use super::{Cuts, MAX_PLAIN_ADDITIONS, Schedule, Tile, move_to, power_of_two_within};
use crate::generator::{Combine, Expr};

/// About the instructions for the points of a strip, which dwarf those that start a group.
const STRIP_COST: usize = 1 << 15;

/// The same for one split of a row, which also pays for its share of a second launch.
const SPLIT_COST: usize = 1 << 17;

/// Beyond this cost of a point, its values fill the registers, a mask takes little of the time, and
/// a second copy of the work takes long to compile.
const MAX_LIGHT_COST: usize = 64;

/// So many groups keep the cores busy. It is a constant, so that no sum depends on the machine.
const ENOUGH_GROUPS: usize = 64;

/// The most cache lines that a strip walks through side by side.
const MAX_STREAMS: usize = 16;

/// The fewest lanes that make a vector.
const MIN_LANES: usize = 4;

/// The most lanes in a group.
pub(in crate::generator) const MAX_LANES: usize = 16;

/// How a processor's lanes go along their axis.
#[derive(Clone, Copy, Debug, Hash)]
pub(in crate::generator) struct Sweep {
    /// The first parallel axis or the first reduced one, unless a group has one lane.
    pub axis: Option<usize>,
    /// Whether the work is written out a second time for the steps in which no lane is beyond the
    /// end of the line, and none reads a neighbour that wraps around.
    pub has_interior: bool,
    /// Whether the last step of a line is moved back until it fits. It then needs no mask, under
    /// which accesses go lane by lane.
    pub moves_last_step_back: bool,
    /// Whether one lane takes all points, so that its stores need no atomics.
    pub is_serial: bool,
}

/// The size of the strips that some axes are cut into.
#[derive(Clone, Copy, Debug, Hash)]
pub(in crate::generator) struct Strip<N = usize> {
    pub width: N,
    /// The number of lines.
    pub height: N,
    /// How many strips lie along a line.
    pub across: N,
}

impl Schedule {
    pub(super) fn sweep_strips(&mut self, survey: &Survey<'_>) -> Cuts {
        let mut stores = survey.program.stores.iter();
        let is_serial = stores.any(|store| store.combine != Combine::Replace);
        self.group = 1;
        if !is_serial {
            self.unroll_short_axes(survey);
            self.place_lanes(survey);
        }
        let leading = if self.rows.team > 1 {
            &self.reduced
        } else {
            &self.parallel
        };
        let axis = leading.first().copied().filter(|_| self.group > 1);
        let is_stencil = axis.is_some_and(|axis| survey.stencil_along(axis).0 > 0);
        self.sweep = Some(Sweep {
            axis,
            has_interior: is_stencil || self.point_cost(survey) <= MAX_LIGHT_COST,
            // A single axis may have any length, and effects must not be repeated.
            moves_last_step_back: axis.is_some_and(|axis| survey.extent(axis) >= self.group)
                && survey.program.axes.len() > 1
                && survey.program.effects.is_empty(),
            is_serial,
        });

        let row_strip = self.cut_rows(survey);
        let strip = if is_serial {
            self.strip(survey, &self.parallel, usize::MAX, usize::MAX)
        } else {
            self.cut_parallel_axes(survey, row_strip)
        };
        let splits = self.count_strips(survey, &self.reduced, row_strip);
        self.rows.is_split = splits > 1;
        Cuts {
            splits,
            strips: Some([strip, row_strip]),
        }
    }

    /// Chooses the number of lanes, and puts their axis first.
    fn place_lanes(&mut self, survey: &Survey<'_>) {
        if let Some(along) = survey.densest(&self.reduced) {
            move_to(&mut self.reduced, along, 0);
        }
        let Some(axis) = self.lane_axis(survey) else {
            return;
        };
        let is_reduced = survey.program.axes[axis].is_reduced;
        let axes = if is_reduced {
            &mut self.reduced
        } else {
            &mut self.parallel
        };
        move_to(axes, axis, 0);
        self.tile_lines(survey, axis);

        self.group = self.count_lanes(survey, axis);
        if is_reduced {
            self.rows.team = self.group;
            self.rows.team_is_adjacent = true;
        }
    }

    /// Chooses the axis from one line to the next, and has a lane take several if they share work.
    fn tile_lines(&mut self, survey: &Survey<'_>, lane_axis: usize) {
        if self.parallel.len() < 2 {
            return;
        }
        let (slow, lines) = if !self.reduced.is_empty() {
            // The rows of a matrix product share each vector that is loaded.
            let is_product = self.is_outer_product(survey) && self.point_cost(survey) <= 16;
            (self.parallel[1], if is_product { 4 } else { 1 })
        } else if let Some(slow) = self.transposed_axis(survey, lane_axis) {
            (slow, 1)
        } else if let Some(slow) = self.stencil_axis(survey) {
            (slow, 2)
        } else {
            return;
        };
        move_to(&mut self.parallel, slow, 1);
        let extent = survey.extent(slow);
        self.tiles[slow] = Tile::covering(extent, power_of_two_within(lines.min(extent)));
    }

    /// The axis with the fewest gathers and scatters, among those that are long enough.
    fn lane_axis(&self, survey: &Survey<'_>) -> Option<usize> {
        let mut axes = [&self.parallel[..], &self.reduced[..]].concat();
        // The lanes along a row must also combine their totals.
        let is_long = |&axis: &usize| match survey.program.axes[axis].is_reduced {
            true => survey.points(survey.program.reduced_axes()) >= 32 && survey.extent(axis) >= 8,
            false => survey.extent(axis) >= 8,
        };
        if axes.iter().any(is_long) {
            axes.retain(is_long);
        }
        let fewest = axes.iter().map(|&axis| gathers(survey, axis)).min()?;
        axes.retain(|&axis| gathers(survey, axis) == fewest);
        survey.densest(&axes)
    }

    fn count_lanes(&self, survey: &Survey<'_>, axis: usize) -> usize {
        // Four registers for each value hide the latency of a sum, where that many fit.
        let bytes = if self.has_many_values(survey) { 32 } else { 64 };
        let mut lanes = (bytes / widest_element(survey)).min(MAX_LANES);
        // One kernel serves all lengths of a single axis.
        if survey.program.axes.len() > 1 {
            let steps = if survey.program.axes[axis].is_reduced {
                8
            } else {
                1
            };
            lanes = lanes.min(survey.extent(axis) / steps);
        }
        power_of_two_within(lanes).max(MIN_LANES)
    }

    fn has_many_values(&self, survey: &Survey<'_>) -> bool {
        let program = survey.program;
        let has_parts = |(expr, _): &(Expr, _)| match expr {
            Expr::Reduce {
                reducer, operands, ..
            } => reducer.total_len(program.dtype(operands[0])) > 1,
            _ => false,
        };
        self.point_cost(survey) > MAX_LIGHT_COST
            || self.tile_points() > 1
            || program.exprs.iter().any(has_parts)
    }

    /// The strips of the reduced axes. Also decides whether sums are compensated.
    fn cut_rows(&mut self, survey: &Survey<'_>) -> Strip {
        let reduced = survey.program.reduced_axes();
        let len = survey.points(reduced);
        let rows = survey.points(!reduced);
        let is_across_rows = self.rows.team == 1 && self.group > 1;
        let rows_at_once = match self.parallel.first() {
            Some(&axis) if is_across_rows => survey.extent(axis),
            _ => 1,
        };

        // Lanes that go down long columns use one cache line of each page, so they go in stages.
        let moves_along_all = |access: &Access<'_>| {
            let stored = survey.program.buffers[access.buffer].len;
            survey.points(access.axes).min(stored) / len >= rows
        };
        let walks_columns = rows_at_once > 1 && survey.accesses.iter().any(moves_along_all);
        let has_few_rows = rows * self.rows.team / self.group < ENOUGH_GROUPS;
        let split_points = SPLIT_COST / self.point_cost(survey);
        let mut part = (split_points / rows_at_once).max(MAX_STREAMS * self.rows.team);
        if !walks_columns {
            part = part.max(len / (16 * ENOUGH_GROUPS));
        }
        let may_split = (walks_columns || has_few_rows) && !has_later_passes(survey);
        if !may_split || len <= 2 * part {
            part = usize::MAX;
        }

        // A matrix product adds plainly, as in other libraries.
        let has_tiles = self.parallel.iter().any(|&axis| self.tiles[axis].items > 1);
        let is_matrix_product = has_tiles && survey.has_dot_product();
        let additions = len.min(part) / self.rows.team;
        self.rows.is_compensated = additions > MAX_PLAIN_ADDITIONS && !is_matrix_product;
        self.strip(survey, &self.reduced, part, part)
    }

    fn cut_parallel_axes(&self, survey: &Survey<'_>, row_strip: Strip) -> Strip {
        /// A square of this side stays in the nearest cache.
        const TRANSPOSED_SIDE: usize = 64;

        let row_cost = self.point_cost(survey).saturating_mul(row_strip.width);
        let mut points = STRIP_COST / row_cost.saturating_mul(row_strip.height);
        // A callee may have loops, which its cost leaves out.
        if !survey.program.callees.is_empty() {
            points = points.min(self.count_tiles(survey, &self.parallel) / ENOUGH_GROUPS);
        }
        let is_transpose = self.reduced.is_empty()
            && (self.parallel.first())
                .is_some_and(|&fast| self.transposed_axis(survey, fast).is_some());
        let width = if is_transpose {
            // The next lines find the rest of each cache line still there.
            let height = survey.extent(self.parallel[1]).min(TRANSPOSED_SIDE);
            points.min(TRANSPOSED_SIDE * TRANSPOSED_SIDE / height)
        } else {
            points
        };
        self.strip(survey, &self.parallel, width, points)
    }

    /// Strips of `axes` that are about `width` wide at most, and have about so many `points`.
    fn strip(&self, survey: &Survey<'_>, axes: &[usize], width: usize, points: usize) -> Strip {
        let extent = axes.first().map_or(1, |&axis| survey.extent(axis));
        let has_lanes = self.sweep.and_then(|sweep| sweep.axis) == axes.first().copied();
        let step = if has_lanes { self.group } else { 1 };
        let even_width = extent.div_ceil(extent.div_ceil(width.max(1)));
        let mut width = even_width.next_multiple_of(step).min(extent);
        // The last strip needs a whole step, or that would be moved back into another group's.
        let moves_back = self.sweep.is_some_and(|sweep| sweep.moves_last_step_back);
        while moves_back && (1..step).contains(&(extent % width)) {
            width = (width + step).min(extent);
        }
        Strip {
            width,
            height: (points / width).clamp(1, self.count_lines(survey, axes)),
            across: extent.div_ceil(width),
        }
    }

    fn count_lines(&self, survey: &Survey<'_>, axes: &[usize]) -> usize {
        self.count_tiles(survey, axes.get(1..).unwrap_or_default())
    }

    fn count_strips(&self, survey: &Survey<'_>, axes: &[usize], strip: Strip) -> usize {
        strip.across * self.count_lines(survey, axes).div_ceil(strip.height)
    }
}

/// The groups for a transfer of at most `capacity` items, whose cost is not known.
pub(in crate::generator) fn transfer_groups(capacity: usize) -> usize {
    /// More would overflow the kernel's narrow indices as it rounds up.
    const MAX_GROUPS: usize = 1 << 20;

    let width = (capacity / ENOUGH_GROUPS).clamp(MAX_LANES, 4096);
    capacity.div_ceil(width).min(MAX_GROUPS)
}

/// How many accesses of the innermost loop are neither to one element nor to adjacent ones, for
/// lanes along `axis`.
fn gathers(survey: &Survey<'_>, axis: usize) -> usize {
    let reduced = survey.program.reduced_axes();
    let is_gather = |access: &&Access<'_>| {
        let is_innermost = reduced == 0 || access.axes & reduced != 0;
        is_innermost && !matches!(survey.usual_stride(access.address, axis), Some(0 | 1))
    };
    survey.accesses.iter().filter(is_gather).count()
}

/// The bytes of the widest element that differs from point to point.
fn widest_element(survey: &Survey<'_>) -> usize {
    let program = survey.program;
    let is_element = |&id: &_| {
        let is_value = matches!(
            program.expr(id),
            Expr::Load { .. } | Expr::Apply { .. } | Expr::Returned { .. }
        );
        is_value && survey.varies(id)
    };
    let elements = program.ids().filter(is_element);
    let sizes = elements.map(|id| program.dtype(id).size());
    sizes.max().unwrap_or(1)
}
