//! The kernel of a program on a processor: loops over a strip, whose counters all lanes share.

use super::Emitter;
use super::address::Linear;
use super::lanes::Point;
use super::rows::{Pass, Reduce, Running, Seat};
use crate::DType;
use crate::generator::schedule::{MAX_LANES, MAX_PLAIN_ADDITIONS, Strip};
use crate::generator::spec::Number;
use crate::generator::{Expr, Function, Reducer};
use crate::ir::{BinaryOp, Builtin, Scalar, Scope, Value};

/// Emits the work for the points of a tile.
type Body<'b, E> = &'b dyn Fn(&mut E, Vec<Point>);

/// Emits the work for the line with a number, from a start to an end along the first axis.
type LineBody<'b, E> = &'b dyn Fn(&mut E, Vec<Point>, Value, [Value; 2]);

impl Emitter<'_> {
    pub(super) fn processor_kernel(&mut self) {
        let schedule = &self.spec.schedule;
        let first_axis = schedule.parallel.first().copied();
        let (split, group) = self.split_and_group();
        let origin = self.along_whole_axes(vec![self.origin()]);
        self.each_line(false, group, origin, &|this, mut points, line, ends| {
            if schedule.reduced.is_empty() {
                // A call with effects is made at every point, even if its operands stay the same.
                if let Some(axis) = first_axis.filter(|_| this.program.effects.is_empty()) {
                    let stores = this.program.stores.iter();
                    let roots: Vec<_> = stores.flat_map(|store| store.operands()).collect();
                    this.hoist_invariants(&roots, 1 << axis, &mut points);
                }
                return this.along_line(first_axis, ends, points, &|this, mut points| {
                    this.complete(&mut points)
                });
            }
            this.along_line(first_axis, ends, points, &|this, mut rows| {
                let seat = this.seat_in_line(&rows[0], line, split);
                this.complete_rows(&mut rows, &seat);
            });
        });
    }

    /// Each tile of rows counts as a team of a single group.
    fn seat_in_line(&mut self, row: &Point, line: Value, split: Value) -> Seat {
        let schedule = &self.spec.schedule;
        let zero = self.word(0);
        let mut team = zero;
        if let Some(&axis) = schedule.parallel.first() {
            let extent = self.number(self.program.axes[axis].extent);
            let line_start = self.binary(BinaryOp::Mul, line, extent);
            let coordinate = self.total(row.coordinates[axis]);
            team = self.binary(BinaryOp::Add, line_start, coordinate);
        }
        let member = match schedule.rows.team {
            1 => zero,
            _ => self.builtin(Builtin::LocalId(0)),
        };
        Seat {
            group: zero,
            split,
            team,
            member,
        }
    }

    /// Adds the items in the seat's strip of `rows` to their `running` totals.
    pub(super) fn run_strip(
        &mut self,
        pass: &Pass<'_>,
        rows: &[Point],
        seat: &Seat,
        running: &[Running],
    ) {
        let schedule = &self.spec.schedule;
        let axis = Some(schedule.reduced[0]);
        let mut reductions = pass.reduces.iter().map(|reduce| reduce.reduction);
        let has_blocks = schedule.rows.is_compensated && reductions.any(|own| own.rounds_sums());
        let counts = self.counts_in_bytes(pass);
        self.each_line(true, seat.split, rows.to_vec(), &|this, points, _, ends| {
            if let Some(counts) = &counts {
                return this.count_along_line(counts, ends, points, running);
            }
            let add_run = |this: &mut Self, ends, totals: &[Running]| {
                this.along_line(axis, ends, points.clone(), &|this, points| {
                    this.add_points(pass, points, totals)
                });
            };
            if !has_blocks {
                return add_run(this, ends, running);
            }

            // A short block is added plainly, and only its total with compensation.
            let [start, end] = ends;
            let block = this.word((MAX_PLAIN_ADDITIONS * schedule.rows.team) as i64);
            this.repeat([start, end, block], |this, start| {
                let block_end = this.end_of_run(start, block, end);
                let of_block = this.start_running(pass, rows.len(), false);
                add_run(this, [start, block_end], &of_block);
                for (running, of_block) in running.iter().zip(&of_block) {
                    let total = this.read_running(of_block);
                    this.add_total(running, &total);
                }
            });
        });
    }

    /// `pass` with totals of one byte, if all that it does is to count flags along its lanes' axis.
    /// One vector then holds the totals of all lanes.
    fn counts_in_bytes<'p>(&self, pass: &Pass<'p>) -> Option<Pass<'p>> {
        let program = self.program;
        let counts_flags = |reduce: &Reduce<'_>| {
            let Expr::Apply {
                function: Function::Cast,
                operands,
                ..
            } = program.expr(reduce.operands[0])
            else {
                return false;
            };
            let is_sum = reduce.reduction.reducer == Reducer::Sum;
            is_sum
                && reduce.reduction.dtype == DType::I32
                && program.dtype(operands[0]) == DType::Bool
        };
        let only_reduces =
            pass.stores.is_empty() && pass.saves.is_none() && pass.restores.is_none();
        let schedule = &self.spec.schedule;
        // A step adds one item to each total.
        let has_single_items =
            (schedule.reduced.iter()).all(|&axis| schedule.tiles[axis].items == 1);
        let suits = only_reduces && has_single_items && schedule.rows.team == MAX_LANES;
        (suits && pass.reduces.iter().all(counts_flags)).then(|| {
            let mut counts = pass.clone();
            for reduce in &mut counts.reduces {
                reduce.reduction.dtype = DType::U8;
            }
            counts
        })
    }

    /// Adds the flags of a line to `running`, in blocks that are too short for `counts` to wrap.
    fn count_along_line(
        &mut self,
        counts: &Pass<'_>,
        [start, end]: [Value; 2],
        points: Vec<Point>,
        running: &[Running],
    ) {
        // The ends of a line may take two more steps.
        let block = self.word(((usize::from(u8::MAX) - 2) * MAX_LANES) as i64);
        let axis = Some(self.spec.schedule.reduced[0]);
        self.repeat([start, end, block], |this, start| {
            let ends = [start, this.end_of_run(start, block, end)];
            let of_block = this.start_running(counts, running.len() / counts.reduces.len(), false);
            this.along_line(axis, ends, points.clone(), &|this, points| {
                this.add_points(counts, points, &of_block)
            });
            for (running, of_block) in running.iter().zip(&of_block) {
                let count = this.read_running(of_block)[0];
                let count = this.b.cast(count, Scalar::I32);
                this.add_total(running, &[count]);
            }
        });
    }

    /// Loops over the lines of the strip with this `number`, of the reduced axes or the parallel.
    fn each_line(
        &mut self,
        is_reduced: bool,
        number: Value,
        points: Vec<Point>,
        body: LineBody<'_, Self>,
    ) {
        let spec = self.spec;
        let (axes, radices, lines) = match is_reduced {
            true => (&spec.schedule.reduced, &spec.chunks_along, spec.chunks),
            false => (&spec.schedule.parallel, &spec.blocks_along, spec.blocks),
        };
        let zero = self.word(0);
        let Some((&first_axis, other_axes)) = axes.split_first() else {
            return body(self, points, zero, [zero; 2]);
        };
        let extent = self.number(self.program.axes[first_axis].extent);
        let lines = self.number(lines);

        let mut ends = [zero, extent];
        let mut line_ends = [zero, lines];
        if let Some(strip) = spec.strips[usize::from(is_reduced)] {
            let Strip {
                width,
                height,
                across,
            } = strip;
            let mut column = number;
            if !other_axes.is_empty() {
                let row;
                (row, column) = self.divide(number, across);
                line_ends = self.run_number(row, height, lines);
            }
            ends = self.run_number(column, width, extent);
        }
        if other_axes.is_empty() {
            return body(self, points, zero, ends);
        }
        let one = self.word(1);
        self.repeat([line_ends[0], line_ends[1], one], |this, line| {
            let tiles = this.digits(line, radices);
            let points = this.spread(points, other_axes, &tiles);
            body(this, points, line, ends);
        });
    }

    /// The start and the end of one of the runs of `len` that `0..end` is cut into.
    fn run_number(&mut self, number: Value, len: Number, end: Value) -> [Value; 2] {
        let len = self.number(len);
        let start = self.binary(BinaryOp::Mul, number, len);
        [start, self.end_of_run(start, len, end)]
    }

    /// The lesser of `start + len` and `end`, without overflow.
    pub(super) fn end_of_run(&mut self, start: Value, len: Value, end: Value) -> Value {
        let rest = self.binary(BinaryOp::Sub, end, start);
        let taken = self.binary(BinaryOp::Min, len, rest);
        self.binary(BinaryOp::Add, start, taken)
    }

    /// Runs `body` with `points` at each coordinate from `start` to `end` along `axis`.
    pub(super) fn along_line(
        &mut self,
        axis: Option<usize>,
        [start, end]: [Value; 2],
        points: Vec<Point>,
        body: Body<'_, Self>,
    ) {
        let Some(axis) = axis else {
            return body(self, points);
        };
        let schedule = &self.spec.schedule;
        let sweep = schedule.sweep.expect("a processor has a sweep");
        let points_at = |coordinate: Value, is_interior: bool| {
            let mut moved = points.clone();
            for point in &mut moved {
                point.coordinates[axis] = Linear::natural(coordinate, 1);
                point.interior_axes |= u64::from(is_interior) << axis;
            }
            moved
        };
        if sweep.axis != Some(axis) {
            let one = self.word(1);
            return self.repeat([start, end, one], |this, coordinate| {
                body(this, points_at(coordinate, false))
            });
        }

        let lanes = self.word(schedule.group as i64);
        let lane = self.builtin(Builtin::LocalId(0));
        let masked_step = |this: &mut Self, first: Value| {
            let coordinate = this.binary(BinaryOp::Add, first, lane);
            let is_inside = this.binary(BinaryOp::Lt, coordinate, end);
            this.when(Some(is_inside), |this| {
                body(this, points_at(coordinate, false))
            });
        };
        if !sweep.has_interior {
            return self.repeat([start, end, lanes], masked_step);
        }
        let edge_step = |this: &mut Self, first: Value| {
            if !sweep.moves_last_step_back {
                return masked_step(this, first);
            }
            let last_first = this.binary(BinaryOp::Sub, end, lanes);
            let moved_first = this.binary(BinaryOp::Min, first, last_first);
            let coordinate = this.binary(BinaryOp::Add, moved_first, lane);
            let mut points = points_at(coordinate, false);
            if this.program.axes[axis].is_reduced {
                let is_new = Some(this.binary(BinaryOp::Le, first, coordinate));
                for point in &mut points {
                    point.is_new = is_new;
                    point.is_own = this.both(point.is_own, is_new);
                }
            } else {
                // Some lanes store again what others have just stored, which must not be a race.
                this.b.barrier(Scope::Group);
            }
            body(this, points);
        };

        // The first lane of an interior step is at `before` or more, and below `interior_end`.
        let (before, after) = self.wrapping_reach(axis);
        let extent = self.number(self.program.axes[axis].extent);
        let unwrapped_end = self.with_constant(BinaryOp::Add, extent, -after);
        let last_end = self.binary(BinaryOp::Min, end, unwrapped_end);
        let interior_end = self.with_constant(BinaryOp::Add, last_end, 1 - schedule.group as i64);
        let interior_steps = |this: &mut Self, first: Value, interior_end: Value| {
            this.repeat_from([first, interior_end, lanes], |this, first| {
                let coordinate = this.binary(BinaryOp::Add, first, lane);
                body(this, points_at(coordinate, true));
            })
        };
        if (before, after) == (0, 0) {
            let counter = interior_steps(self, start, interior_end);
            let first = self.b.read(counter);
            let has_rest = self.binary(BinaryOp::Lt, first, end);
            return self.when(Some(has_rest), |this| edge_step(this, first));
        }

        // Both ends of the line share one copy of the step for edges.
        let next = self.b.var("next", start);
        let label = self.b.begin_loop();
        self.in_block(|this| {
            let first = this.b.read(next);
            let is_at_edge = this.with_constant(BinaryOp::Lt, first, before);
            let stop = this.select(is_at_edge, first, interior_end);
            let counter = interior_steps(this, first, stop);
            let first = this.b.read(counter);
            let is_done = this.b.le(end, first);
            this.b.when(is_done, |b| b.break_from(label));
            edge_step(this, first);
            let following = this.b.add(first, lanes);
            this.b.assign(next, following);
        });
        self.b.end();
    }

    /// How far before and after a point along `axis` the coordinates reach that wrap around.
    fn wrapping_reach(&self, axis: usize) -> (i64, i64) {
        let mut reach = (0, 0);
        for (expr, _) in &self.program.exprs {
            if let Expr::Coordinate {
                axis: own,
                shift,
                period: Some(_),
            } = *expr
                && own == axis
            {
                reach = (reach.0.max(-shift), reach.1.max(shift));
            }
        }
        reach
    }
}
