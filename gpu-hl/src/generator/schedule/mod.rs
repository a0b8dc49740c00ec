//! How the points of a program are shared out among lanes.
//!
//! A lane takes a *tile*: a box of adjacent points, which are all written out in the kernel. So a
//! tile's accesses can be wide, and its points share whatever work they have in common. The tiles
//! of a group lie in a line, or in a *patch* if two axes matter.
//!
//! With reduced axes, each tile of the parallel axes has a *row* to run along. A *team* of lanes
//! shares it, in *chunks*, which are the tiles of the reduced axes. If there are too few rows to
//! keep the device busy, each is *split* among several groups.
//!
//! A Fourier transform has a team for each [line](lines), and a [product] a group for each tile.
//!
//! A processor shares its points out in [another way](processor).

mod lines;
mod parallel;
mod processor;
mod product;
mod rows;
mod survey;

use smallvec::SmallVec;

pub(super) use self::processor::{MAX_LANES, Strip, Sweep, transfer_groups};
use self::survey::Survey;
use super::Program;
use crate::Device;
use crate::fourier::Arrangement;
use crate::ir::Target;

/// The usual number of lanes in a group.
pub(super) const GROUP: usize = 256;

/// About the most instructions that a lane's code should have, which bounds the time to compile it.
const MAX_LANE_COST: usize = 2048;

/// The most times that a lane adds to a float without carrying the rounding error along.
pub(super) const MAX_PLAIN_ADDITIONS: usize = 32;

/// All that a schedule needs to know of a device.
#[derive(Clone, Copy)]
pub(super) struct Hardware<'a> {
    pub target: &'a Target,
    pub compute_units: usize,
}

impl<'a> Hardware<'a> {
    pub(super) fn of(device: &'a Device) -> Self {
        Self {
            target: device.target(),
            compute_units: device.info().compute_units.max(1) as usize,
        }
    }

    /// The largest group of at most `lanes` that is a power of two.
    pub(super) fn fit_group(self, lanes: usize) -> usize {
        power_of_two_within(self.target.fit_group(lanes))
    }

    /// How many adjacent elements of `bytes` make an access as wide as the device likes.
    pub(super) fn vector(self, bytes: usize) -> usize {
        power_of_two_within(self.target.vector_bytes as usize / bytes)
    }
}

#[derive(Clone, Debug, Hash)]
pub(super) struct Schedule {
    /// A power of two, unless there are `lines`.
    pub group: usize,
    pub tiles: SmallVec<[Tile; 4]>,
    /// The parallel axes that tiles do not cover whole, from the one along which neighbouring lanes
    /// lie.
    pub parallel: SmallVec<[usize; 4]>,
    /// The reduced axes, in the same order.
    pub reduced: SmallVec<[usize; 4]>,
    /// The most elements in one access, a power of two.
    pub vector: usize,
    /// The width of a group's patch along the first parallel axis. Its height is along the second.
    pub patch_width: Option<usize>,
    /// How many tiles a lane takes, which lie a whole line or patch apart.
    pub repeats: usize,
    /// How many groups must fit on a compute unit, if large tiles would leave too few.
    pub groups_per_unit: Option<usize>,
    pub rows: Rows,
    /// Only a processor has one.
    pub sweep: Option<Sweep>,
    /// Only a program with transforms has them.
    pub lines: Option<Arrangement>,
}

/// The sizes that go with a schedule, and are no part of its kernel.
pub(super) struct Cuts {
    /// The number of groups that each row is split among.
    pub splits: usize,
    /// On a processor, those of the parallel axes and those of the reduced ones.
    pub strips: Option<[Strip; 2]>,
}

/// A tile's size along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tile {
    pub items: usize,
    pub fit: Fit,
}

/// How tiles cover an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fit {
    /// The extent is a multiple of the tile.
    Exact,
    /// One tile is the whole axis.
    Whole,
    /// The last tile is moved back until it fits, and stores only what is its own.
    Overlap,
    /// The points after the last whole tile are taken singly. It is the only axis of its kind.
    Leftover,
}

/// How rows are reduced.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Rows {
    /// A power of two, unless it transforms its row.
    pub team: usize,
    /// Whether a team's lanes are neighbours. Otherwise neighbouring lanes have neighbouring rows.
    pub team_is_adjacent: bool,
    /// The chunks that a lane takes at once.
    pub unroll: usize,
    /// Whether that is all of its chunks, whose values then stay in registers between passes.
    pub is_resident: bool,
    pub is_split: bool,
    /// Whether a lane adds so many floats that it must carry their rounding error along.
    pub is_compensated: bool,
}

impl Tile {
    const POINT: Self = Self {
        items: 1,
        fit: Fit::Exact,
    };

    /// Tiles of `items` along an axis of `extent`, which is no shorter.
    fn covering(extent: usize, items: usize) -> Self {
        let fit = if extent.is_multiple_of(items) {
            Fit::Exact
        } else {
            Fit::Overlap
        };
        Self { items, fit }
    }

    /// How many there are along `extent`. Leftover points do not count.
    pub(super) fn count(self, extent: usize) -> usize {
        match self.fit {
            Fit::Overlap => extent.div_ceil(self.items),
            _ => extent / self.items,
        }
    }
}

impl Schedule {
    pub(super) fn choose(program: &Program, hardware: Hardware<'_>) -> (Self, Cuts) {
        let survey = Survey::new(program, hardware);
        let backwards = || (0..program.axes.len()).rev();
        let mut schedule = Self {
            group: survey.fit_group(GROUP),
            tiles: SmallVec::from_elem(Tile::POINT, program.axes.len()),
            parallel: backwards()
                .filter(|&axis| !program.axes[axis].is_reduced)
                .collect(),
            reduced: backwards()
                .filter(|&axis| program.axes[axis].is_reduced)
                .collect(),
            vector: 1,
            patch_width: None,
            repeats: 1,
            groups_per_unit: None,
            rows: Rows {
                team: 1,
                team_is_adjacent: false,
                unroll: 1,
                is_resident: false,
                is_split: false,
                is_compensated: false,
            },
            sweep: None,
            lines: None,
        };
        if schedule.share_lines(&survey, hardware) || schedule.share_tiles(&survey, hardware) {
            let cuts = Cuts {
                splits: 1,
                strips: None,
            };
            return (schedule, cuts);
        }
        if hardware.target.is_processor() {
            let cuts = schedule.sweep_strips(&survey);
            return (schedule, cuts);
        }
        schedule.unroll_short_axes(&survey);
        let splits = if schedule.reduced.is_empty() {
            schedule.tile_parallel_axes(&survey);
            1
        } else {
            schedule.share_rows(&survey)
        };
        let strips = None;
        (schedule, Cuts { splits, strips })
    }

    /// The lanes along each axis of a group.
    pub(super) fn group_size(&self) -> [usize; 3] {
        (self.lines.as_ref()).map_or([self.group, 1, 1], Arrangement::group_size)
    }

    /// The teams in a group, which are its lanes if nothing is reduced.
    pub(super) fn teams(&self) -> usize {
        self.group / self.rows.team
    }

    /// The points in a tile along all axes.
    fn tile_points(&self) -> usize {
        self.tiles.iter().map(|tile| tile.items).product()
    }

    /// The number of tiles along all of `axes`.
    fn count_tiles(&self, survey: &Survey<'_>, axes: &[usize]) -> usize {
        let count = |&axis: &usize| self.tiles[axis].count(survey.extent(axis));
        axes.iter().map(count).product()
    }

    /// Gives a lane the whole of a short axis, such as that of x, y and z, where its points have
    /// work in common.
    fn unroll_short_axes(&mut self, survey: &Survey<'_>) {
        const SHORT: usize = 4;
        const SHORT_IF_SHARED: usize = 16;

        for axis in self.parallel.clone() {
            let extent = survey.extent(axis);
            let own_cost = survey.cost_along(axis);
            let shared_cost = survey.cost - own_cost;
            let is_worth_it = if survey.is_processor() && extent <= SHORT {
                // A loop over so few would take longer than their work.
                survey.program.axes.len() > 1
            } else if self.reduced.is_empty() {
                extent <= SHORT_IF_SHARED && shared_cost >= 8 && 2 * shared_cost >= own_cost
            } else {
                extent <= SHORT
            };
            let cost = (shared_cost + own_cost * extent.min(SHORT_IF_SHARED)) * self.tile_points();
            if is_worth_it && cost <= MAX_LANE_COST {
                self.tiles[axis] = Tile {
                    items: extent,
                    fit: Fit::Whole,
                };
                self.parallel.retain(|&mut other| other != axis);
            }
        }
    }

    /// About the instructions for one point along the axes that are not covered whole. What is done
    /// only once for a row does not count.
    fn point_cost(&self, survey: &Survey<'_>) -> usize {
        let once_for_a_row = match self.reduced.first() {
            Some(_) => survey.cost - survey.cost_along_any(survey.program.reduced_axes()),
            None => 0,
        };
        let whole = (0..self.tiles.len()).filter(|&axis| self.tiles[axis].fit == Fit::Whole);
        let copies = whole.map(|axis| survey.cost_along(axis) * (self.tiles[axis].items - 1));
        (survey.cost - once_for_a_row + copies.sum::<usize>()).max(1)
    }
}

/// Moves `axis` to `position` in `axes`.
fn move_to(axes: &mut SmallVec<[usize; 4]>, axis: usize, position: usize) {
    axes.retain(|&mut other| other != axis);
    axes.insert(position, axis);
}

/// The greatest power of two that is at most `limit`, or else 1.
fn power_of_two_within(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}
