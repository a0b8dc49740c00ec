//! Which points a lane has.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::address::Linear;
use super::{Emitter, Values};
use crate::generator::ExprId;
use crate::generator::program::AxisSet;
use crate::generator::schedule::Fit;
use crate::generator::spec::Number;
use crate::ir::{BinaryOp, Builtin, Value};

/// A point of the program's axes, with the values that are known there.
#[derive(Clone)]
pub(super) struct Point {
    pub coordinates: SmallVec<[Linear; 4]>,
    /// Whether it is the lane's own, unless it always is. A lane with none to do repeats another's
    /// point, which keeps its loads in range, and stores nothing.
    pub is_own: Option<Value>,
    /// Whether no earlier step along its row has taken it, unless none can have.
    pub is_new: Option<Value>,
    /// Whether it stands alone, as a leftover does, and not in a tile.
    pub is_single: bool,
    /// The axes along which none of its neighbours wraps around.
    pub interior_axes: AxisSet,
    /// For each expression.
    pub values: Vec<Option<Values>>,
    /// The terms that are computed from other terms.
    pub terms: FxHashMap<ExprId, Linear>,
}

impl Emitter<'_> {
    /// The point where all coordinates are zero.
    pub(super) fn origin(&self) -> Point {
        Point {
            coordinates: SmallVec::from_elem(Linear::fixed(0), self.program.axes.len()),
            is_own: None,
            is_new: None,
            is_single: false,
            interior_axes: 0,
            values: vec![None; self.program.exprs.len()],
            terms: FxHashMap::default(),
        }
    }

    pub(super) fn builtin(&mut self, builtin: Builtin) -> Value {
        let value = self.b.builtin(builtin);
        self.b.cast(value, self.spec.word)
    }

    /// The kernel of a program that reduces nothing.
    pub(super) fn parallel_kernel(&mut self) {
        let group = self.builtin(Builtin::GroupId(0));
        self.complete_group(group);
    }

    /// Does the lane's part of the work of the group with this number.
    pub(super) fn complete_group(&mut self, group: Value) {
        let schedule = &self.spec.schedule;
        let lane = self.builtin(Builtin::LocalId(0));
        if schedule.repeats > 1 {
            let first = self.with_constant(BinaryOp::Mul, group, schedule.repeats as i64);
            let mut points = Vec::new();
            for repeat in 0..schedule.repeats {
                let turn = self.with_constant(BinaryOp::Add, first, repeat as i64);
                let (tiles, is_inside) = self.find_tile(turn, lane, true);
                points.extend(self.parallel_points(&tiles, Some(is_inside)));
            }
            return self.complete(&mut points);
        }

        let (tiles, is_inside) = self.find_tile(group, lane, false);
        self.b.begin_if(is_inside);
        self.in_block(|this| {
            let mut points = this.parallel_points(&tiles, None);
            this.complete(&mut points);
        });
        if let [axis] = schedule.parallel[..]
            && schedule.tiles[axis].fit == Fit::Leftover
        {
            self.b.begin_else();
            self.in_block(|this| this.complete_leftover(axis, tiles[0]));
        }
        self.b.end();
    }

    /// The lanes after those with whole tiles take one point each. `tile` is the lane's number.
    fn complete_leftover(&mut self, axis: usize, tile: Value) {
        let whole_tiles = self.number(self.spec.blocks);
        let items = self.spec.schedule.tiles[axis].items as i64;
        let ahead = self.with_constant(BinaryOp::Mul, whole_tiles, items - 1);
        let coordinate = self.binary(BinaryOp::Add, tile, ahead);
        let extent = self.number(self.program.axes[axis].extent);
        let is_inside = self.binary(BinaryOp::Lt, coordinate, extent);
        self.when(Some(is_inside), |this| {
            let mut point = this.origin();
            point.coordinates[axis] = Linear::natural(coordinate, 1);
            point.is_single = true;
            this.complete(&mut [point]);
        });
    }

    /// The number along each parallel axis of the tile of `team` in the line or patch `turn`, and
    /// whether there is such a tile. With `clamps`, the numbers are of some tile even if not.
    pub(super) fn find_tile(
        &mut self,
        turn: Value,
        team: Value,
        clamps: bool,
    ) -> (Vec<Value>, Value) {
        let schedule = &self.spec.schedule;
        let blocks = self.number(self.spec.blocks);
        let mut block = turn;
        if schedule.patch_width.is_none() {
            let first = self.with_constant(BinaryOp::Mul, turn, schedule.teams() as i64);
            block = self.binary(BinaryOp::Add, first, team);
        }
        let mut is_inside = self.binary(BinaryOp::Lt, block, blocks);
        if clamps {
            block = self.before(block, blocks);
        }
        let mut tiles = self.digits(block, &self.spec.blocks_along);
        let Some(width) = schedule.patch_width else {
            return (tiles, is_inside);
        };

        let (row, column) = self.divide(team, Number::Fixed(width as i64));
        let sides = [(column, width), (row, schedule.teams() / width)];
        for (position, (within_patch, side)) in sides.into_iter().enumerate() {
            let corner = self.with_constant(BinaryOp::Mul, tiles[position], side as i64);
            let tile = self.binary(BinaryOp::Add, corner, within_patch);
            let count = self.count_tiles(schedule.parallel[position]);
            let is_before_edge = self.binary(BinaryOp::Lt, tile, count);
            is_inside = self.binary(BinaryOp::And, is_inside, is_before_edge);
            tiles[position] = if clamps {
                self.before(tile, count)
            } else {
                tile
            };
        }
        (tiles, is_inside)
    }

    /// The number of tiles along an axis of a patch.
    fn count_tiles(&mut self, axis: usize) -> Value {
        let items = self.spec.schedule.tiles[axis].items as i64;
        let extent = self.number(self.program.axes[axis].extent);
        let rounded_up = self.with_constant(BinaryOp::Add, extent, items - 1);
        self.with_constant(BinaryOp::Shr, rounded_up, items.ilog2().into())
    }

    /// The digits of `number`, the lowest first. There is one more than there are `radices`.
    pub(super) fn digits(&mut self, number: Value, radices: &[Number]) -> Vec<Value> {
        let mut digits = Vec::new();
        let mut rest = number;
        for &radix in radices {
            let (quotient, remainder) = self.divide(rest, radix);
            digits.push(remainder);
            rest = quotient;
        }
        digits.push(rest);
        digits
    }

    /// The points of the tile that has these numbers along the parallel axes.
    pub(super) fn parallel_points(&mut self, tiles: &[Value], is_own: Option<Value>) -> Vec<Point> {
        let schedule = &self.spec.schedule;
        let first = Point {
            is_own,
            ..self.origin()
        };
        let points = self.spread(vec![first], &schedule.parallel, tiles);
        self.along_whole_axes(points)
    }

    /// Each of `points` at all coordinates along the axes that one tile covers.
    pub(super) fn along_whole_axes(&self, mut points: Vec<Point>) -> Vec<Point> {
        for (axis, tile) in self.spec.schedule.tiles.iter().enumerate() {
            if tile.fit == Fit::Whole {
                points = along(&points, axis, Linear::fixed(0), tile.items);
            }
        }
        points
    }

    /// Each of `points` in place of its tile along `axes`, where that has the numbers `tiles`.
    pub(super) fn spread(
        &mut self,
        mut points: Vec<Point>,
        axes: &[usize],
        tiles: &[Value],
    ) -> Vec<Point> {
        for (&axis, &tile) in axes.iter().zip(tiles).rev() {
            let items = self.spec.schedule.tiles[axis].items;
            if self.spec.schedule.tiles[axis].fit != Fit::Overlap {
                points = along(&points, axis, Linear::natural(tile, items as i64), items);
                continue;
            }

            let start = self.with_constant(BinaryOp::Mul, tile, items as i64);
            let extent = self.number(self.program.axes[axis].extent);
            let last_start = self.with_constant(BinaryOp::Add, extent, -(items as i64));
            let moved_start = self.binary(BinaryOp::Min, start, last_start);
            points = along(&points, axis, Linear::natural(moved_start, 1), items);
            for point in &mut points {
                let coordinate = self.total(point.coordinates[axis]);
                let is_past_overlap = self.binary(BinaryOp::Le, start, coordinate);
                point.is_own = self.both(point.is_own, Some(is_past_overlap));
            }
        }
        points
    }
}

/// Each of `points` at `items` coordinates along `axis`, from `start` on.
fn along(points: &[Point], axis: usize, start: Linear, items: usize) -> Vec<Point> {
    let mut all = Vec::with_capacity(points.len() * items);
    for point in points {
        for item in 0..items {
            let mut moved = point.clone();
            moved.coordinates[axis] = start.plus(item as i64);
            all.push(moved);
        }
    }
    all
}
