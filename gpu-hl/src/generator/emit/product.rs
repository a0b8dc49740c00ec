//! The kernel of a program with a matrix product.
//!
//! A group computes one tile of the product, and leaves it in shared memory. Its lanes then go
//! through that in a loop, and run the rest of the program on runs of adjacent results.

use super::Emitter;
use super::address::Linear;
use super::lanes::Point;
use crate::generator::function::from_stored;
use crate::generator::spec::Number;
use crate::generator::{ExprId, Product};
use crate::ir::{BinaryOp, Builder, Builtin, Scalar, Value};
use crate::lang::tiles::{Factors, Region, Tiling, product_tile};
use crate::lang::{self, Data, Val};

/// Groups go down so many rows of the result before they go across. Those that run together then
/// share both factors in the cache.
const BAND_ROWS: usize = 2048;

/// The runs that a lane takes in one round of the loop, whose loads are in flight together.
const RUNS: usize = 4;

/// An index as a number of the kernel language.
fn number<T: Data>(b: &mut Builder, index: Value, scalar: Scalar) -> Val<T> {
    let unsigned = b.cast(index, b.scalar(index).unsigned());
    let value = b.cast(unsigned, scalar);
    lang::with_builder(b, || Val::from_node(value.into()))
}

impl Emitter<'_> {
    pub(super) fn product_kernel(&mut self, id: ExprId, product: Product, operands: &[ExprId]) {
        let tiling = Tiling {
            lanes: self.spec.schedule.group,
            ..product.tiling
        };
        let extents = [0, 1].map(|axis| self.number(self.program.axes[axis].extent));
        let (matrix, origin) = self.find_origin(tiling, extents);
        let first_team = self.word(0);
        let (tiles, _) = self.find_tile(matrix, first_team, false);
        let mut start = self.parallel_points(&tiles, None).remove(0);

        let mut numbers = Vec::new();
        for &operand in operands {
            let value = self.value(&mut start, operand)[0];
            // Each fits the type of indices, and saying so keeps the arithmetic narrow.
            let index = self.cast(value, self.spec.word);
            numbers.push(number::<usize>(self.b, index, Scalar::U64));
        }
        let [left, right, left_pitch, right_pitch, depth, first, count] = numbers[..] else {
            unreachable!("a product has seven operands");
        };
        let factors = Factors {
            dtype: self.program.buffers[product.buffers[0]].dtype,
            buffers: product.buffers.map(|buffer| self.arrays[buffer]),
            starts: [left, right],
            are_transposed: product.are_transposed,
            pitches: [left_pitch, right_pitch],
            outer: extents.map(|extent| number(self.b, extent, Scalar::U64)),
            depth,
        };
        let corner = origin.map(|index| number(self.b, index, Scalar::U64));
        let dtype = self.program.dtype(id);
        let results = lang::with_builder(self.b, || {
            product_tile(&factors, tiling, corner, [first, count], dtype)
        });

        let vector = self.spec.schedule.vector;
        let turns = tiling.rows * tiling.columns / vector / tiling.lanes;
        let runs = RUNS.min(turns.max(1));
        let stores = Vec::from_iter(0..self.program.stores.len());
        let lane = self.builtin(Builtin::LocalId(0));
        let range = [0, turns.max(1), runs].map(|number| self.word(number as i64));
        self.repeat(range, |this, turn| {
            let mut points = Vec::new();
            for run in 0..runs {
                let turn = this.with_constant(BinaryOp::Add, turn, run as i64);
                let first = this.with_constant(BinaryOp::Mul, turn, tiling.lanes as i64);
                let run = this.binary(BinaryOp::Add, first, lane);
                points.extend(this.run_of_results(
                    &start,
                    (id, tiling, &results),
                    [origin, extents],
                    run,
                ));
            }
            this.store_early(&mut points, &stores);
        });
    }

    /// The number of the group's matrix, and the first row and column of its tile there.
    fn find_origin(&mut self, tiling: Tiling, extents: [Value; 2]) -> (Value, [Value; 2]) {
        let sides = [tiling.rows, tiling.columns];
        let [down, across] = [0, 1].map(|axis| {
            let rounded_up =
                self.with_constant(BinaryOp::Add, extents[axis], sides[axis] as i64 - 1);
            self.divide(rounded_up, Number::Fixed(sides[axis] as i64)).0
        });
        let group = self.builtin(Builtin::GroupId(0));
        let in_matrix = self.binary(BinaryOp::Mul, down, across);
        let (matrix, tile) = self.divide_by_count(group, in_matrix);

        let band_tiles = BAND_ROWS.div_ceil(tiling.rows) as i64;
        let in_band = self.with_constant(BinaryOp::Mul, across, band_tiles);
        let (band, tile) = self.divide_by_count(tile, in_band);
        let top = self.with_constant(BinaryOp::Mul, band, band_tiles);
        let rest = self.binary(BinaryOp::Sub, down, top);
        let height = self.with_constant(BinaryOp::Min, rest, band_tiles);
        let (column, below_top) = self.divide_by_count(tile, height);
        let row = self.binary(BinaryOp::Add, top, below_top);

        let tiles = [row, column];
        let origin =
            [0, 1].map(|axis| self.with_constant(BinaryOp::Mul, tiles[axis], sides[axis] as i64));
        (matrix, origin)
    }

    /// The quotient and the remainder for a `count` that is at least 1.
    fn divide_by_count(&mut self, dividend: Value, count: Value) -> (Value, Value) {
        // It shows that the division cannot fault.
        let count = self.with_constant(BinaryOp::Max, count, 1);
        let quotient = self.binary(BinaryOp::Div, dividend, count);
        let taken = self.binary(BinaryOp::Mul, quotient, count);
        (quotient, self.binary(BinaryOp::Sub, dividend, taken))
    }

    /// The points of the tile's run with this `number`. One beyond the matrix repeats another, and
    /// stores nothing.
    fn run_of_results(
        &mut self,
        start: &Point,
        (id, tiling, results): (ExprId, Tiling, &Region),
        [origin, extents]: [[Value; 2]; 2],
        number: Value,
    ) -> Vec<Point> {
        let vector = self.spec.schedule.vector as i64;
        let (row, run) = self.divide(number, Number::Fixed(tiling.columns as i64 / vector));
        let column = self.with_constant(BinaryOp::Mul, run, vector);

        let mut point = start.clone();
        let mut at = [row, column];
        for (axis, (side, step)) in [(tiling.rows, 1), (tiling.columns, vector)]
            .into_iter()
            .enumerate()
        {
            let rest = self.binary(BinaryOp::Sub, extents[axis], origin[axis]);
            let end = self.with_constant(BinaryOp::Min, rest, side as i64);
            let is_inside = self.binary(BinaryOp::Lt, at[axis], end);
            point.is_own = self.both(point.is_own, Some(is_inside));
            let last = self.with_constant(BinaryOp::Add, end, -step);
            at[axis] = self.binary(BinaryOp::Min, at[axis], last);
            let coordinate = self.binary(BinaryOp::Add, origin[axis], at[axis]);
            let steps = self.with_constant(BinaryOp::Shr, coordinate, step.ilog2().into());
            point.coordinates[axis] = Linear::natural(steps, step);
        }

        let at = at.map(|index| self::number(self.b, index, Scalar::U32));
        let scalars = lang::with_builder(self.b, || {
            // SAFETY: the run is within the tile, and starts on a multiple of its length.
            let items = unsafe { results.read_at(at, vector as usize) };
            Vec::from_iter(items.into_iter().map(lang::value_of))
        });
        let dtype = self.program.dtype(id);
        let at_item = |(item, scalar): (i64, Value)| {
            let mut own = point.clone();
            own.coordinates[1] = own.coordinates[1].plus(item);
            own.values[id.position()] = Some([from_stored(self.b, scalar, dtype)][..].into());
            own
        };
        (0..).zip(scalars).map(at_item).collect()
    }
}
