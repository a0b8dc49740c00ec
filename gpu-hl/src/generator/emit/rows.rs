//! The kernel of a program with reductions.
//!
//! A team makes one *pass* along its rows for each level of reductions: a softmax finds the
//! maximum, then the sum, and stores the quotients in a third. After a pass, every lane of the team
//! has the results.

use smallvec::smallvec;

use super::address::Linear;
use super::lanes::Point;
use super::reuse::Kept;
use super::{Emitter, Stage};
use crate::DType;
use crate::generator::function::Parts;
use crate::generator::program::AxisSet;
use crate::generator::reducer::{Reduction, Total, add_compensated, select};
use crate::generator::schedule::Fit;
use crate::generator::spec::Number;
use crate::generator::{Expr, ExprId, Place, Reducer};
use crate::ir::{BinaryOp, Builtin, Scalar, Value, Var};

/// Where a lane is in the work on rows.
pub(super) struct Seat {
    /// The group's number among those that cover the parallel axes once.
    pub group: Value,
    /// Which part of its rows the group has.
    pub split: Value,
    /// The team's number in the group.
    pub team: Value,
    /// The lane's number in the team.
    pub member: Value,
}

/// One of the program's reductions.
#[derive(Clone)]
pub(super) struct Reduce<'a> {
    pub id: ExprId,
    pub reduction: Reduction,
    pub operands: &'a [ExprId],
    place: Option<Place>,
}

/// What is done along the rows at one time.
#[derive(Clone)]
pub(super) struct Pass<'a> {
    pub reduces: Vec<Reduce<'a>>,
    pub stores: Vec<usize>,
    /// All that those two use.
    pub roots: Vec<ExprId>,
    pub saves: Option<Kept>,
    pub restores: Option<Kept>,
}

/// A total that a lane adds to in a loop.
pub(super) struct Running {
    reduction: Reduction,
    total: Vec<Var>,
    /// How much too great each part of the total is. It is empty unless the sum is compensated.
    excess: Vec<Var>,
}

impl<'a> Emitter<'a> {
    pub(super) fn row_kernel(&mut self) {
        let seat = self.seat();
        let (tiles, is_inside) = self.find_tile(seat.group, seat.team, true);
        let mut rows = self.parallel_points(&tiles, Some(is_inside));
        self.complete_rows(&mut rows, &seat);
    }

    /// Does the lane's part of all passes along `rows`, and of their stores.
    pub(super) fn complete_rows(&mut self, rows: &mut [Point], seat: &Seat) {
        let (passes, row_stores) = self.passes();
        if self.spec.schedule.rows.is_split {
            let pass = &passes[0];
            if self.stage != Stage::Join {
                let totals = self.run_pass(pass, rows, seat);
                self.save_partials(&totals, seat);
            }
            if self.stage != Stage::Totals {
                let is_last = self.is_last_split(seat);
                self.when(is_last, |this| {
                    let totals = this.join_partials(pass, rows.len(), seat);
                    this.finish_pass(pass, rows, &totals);
                    this.store_rows(rows, &row_stores, seat);
                });
            }
            return;
        }
        for pass in &passes {
            let totals = self.run_pass(pass, rows, seat);
            self.finish_pass(pass, rows, &totals);
        }
        self.store_rows(rows, &row_stores, seat);
    }

    fn seat(&mut self) -> Seat {
        let schedule = &self.spec.schedule;
        let lane = self.builtin(Builtin::LocalId(0));
        let (team, member) = if schedule.rows.team_is_adjacent {
            self.divide(lane, Number::Fixed(schedule.rows.team as i64))
        } else {
            let (member, team) = self.divide(lane, Number::Fixed(schedule.teams() as i64));
            (team, member)
        };
        let (split, group) = self.split_and_group();
        Seat {
            group,
            split,
            team,
            member,
        }
    }

    /// Those two of the group's [`Seat`].
    pub(super) fn split_and_group(&mut self) -> (Value, Value) {
        // Groups that start together have neighbouring rows, and so read neighbouring memory.
        let number = self.builtin(Builtin::GroupId(0));
        if self.spec.schedule.rows.is_split {
            self.divide(number, self.spec.groups)
        } else {
            (self.word(0), number)
        }
    }

    /// The passes in order, and the stores that are made once for a row.
    fn passes(&self) -> (Vec<Pass<'a>>, Vec<usize>) {
        let program = self.program;
        let pass_of = program.passes();
        let mut passes = Vec::new();
        let mut pass = |number: usize, add: &mut dyn FnMut(&mut Pass<'a>)| {
            while passes.len() <= number {
                passes.push(Pass {
                    reduces: Vec::new(),
                    stores: Vec::new(),
                    roots: Vec::new(),
                    saves: None,
                    restores: None,
                });
            }
            add(&mut passes[number]);
        };
        for id in program.ids() {
            if let Expr::Reduce {
                reducer,
                ref operands,
                place,
            } = *program.expr(id)
            {
                let reduction = self.reduction(reducer, operands);
                pass(pass_of[id.position()] - 1, &mut |pass| {
                    pass.reduces.push(Reduce {
                        id,
                        reduction,
                        operands,
                        place,
                    });
                    pass.roots.extend(operands);
                });
            }
        }

        let mut row_stores = Vec::new();
        for (number, store) in program.stores.iter().enumerate() {
            if store
                .address
                .exprs()
                .any(|term| self.varies_along_row(term))
            {
                let latest = store
                    .operands()
                    .map(|operand| pass_of[operand.position()])
                    .max();
                pass(latest.unwrap_or(0), &mut |pass| {
                    pass.stores.push(number);
                    pass.roots.extend(store.operands());
                });
            } else {
                row_stores.push(number);
            }
        }
        self.keep_a_value(&mut passes);
        (passes, row_stores)
    }

    pub(super) fn varies_along_row(&self, id: ExprId) -> bool {
        self.dependences[id.position()] & self.program.reduced_axes() != 0
    }

    /// Gives the team's total for each row and reduction, with the reductions of a row side by
    /// side.
    fn run_pass(&mut self, pass: &Pass<'_>, rows: &mut [Point], seat: &Seat) -> Vec<Total> {
        self.hoist_invariants(&pass.roots, self.program.reduced_axes(), rows);
        let schedule = &self.spec.schedule;
        let totals = if schedule.rows.is_resident {
            self.run_chunks(pass, rows, seat.member, false)
        } else {
            let running = self.start_running(pass, rows.len(), schedule.rows.is_compensated);
            if schedule.sweep.is_some() {
                self.run_strip(pass, rows, seat, &running);
            } else {
                self.run_loop(pass, rows, seat, &running);
                self.run_leftover(pass, rows, seat, &running);
            }
            running
                .iter()
                .map(|running| self.read_running(running))
                .collect()
        };
        self.combine_team(pass, totals)
    }

    /// Computes what `roots` need that is the same all along `axes`, so that no loop does.
    pub(super) fn hoist_invariants(
        &mut self,
        roots: &[ExprId],
        axes: AxisSet,
        points: &mut [Point],
    ) {
        let is_needed = self.program.needed_by(roots.iter().copied());
        for id in self.program.ids() {
            let is_value = matches!(
                self.program.expr(id),
                Expr::Load { .. } | Expr::Apply { .. } | Expr::Fold { .. } | Expr::Call { .. }
            );
            if is_value && is_needed[id.position()] && self.dependences[id.position()] & axes == 0 {
                for point in points.iter_mut() {
                    self.value(point, id);
                }
            }
        }
    }

    fn run_loop(&mut self, pass: &Pass<'_>, rows: &[Point], seat: &Seat, running: &[Running]) {
        let sharing = self.spec.schedule.rows;
        let team_chunks = (sharing.team * sharing.unroll) as i64;
        let splits = self.number(self.spec.splits);
        let step = self.with_constant(BinaryOp::Mul, splits, team_chunks);
        let start = self.with_constant(BinaryOp::Mul, seat.split, team_chunks);
        let first = self.binary(BinaryOp::Add, start, seat.member);
        let end = self.number(self.spec.chunks);
        self.repeat([first, end, step], |this, chunk| {
            if sharing.unroll == 1 && !sharing.is_compensated {
                let points = this.chunk_points(rows, chunk, None);
                return this.add_points(pass, points, running);
            }
            let totals = this.run_chunks(pass, rows, chunk, true);
            for (running, total) in running.iter().zip(totals) {
                this.add_total(running, &total);
            }
        });
    }

    /// The first split takes the points after the last whole chunk.
    fn run_leftover(&mut self, pass: &Pass<'_>, rows: &[Point], seat: &Seat, running: &[Running]) {
        let axis = self.spec.schedule.reduced[0];
        let tile = self.spec.schedule.tiles[axis];
        if tile.fit != Fit::Leftover {
            return;
        }
        let chunks = self.number(self.spec.chunks);
        let covered = self.with_constant(BinaryOp::Mul, chunks, tile.items as i64);
        let first = self.binary(BinaryOp::Add, covered, seat.member);
        let end = self.number(self.program.axes[axis].extent);
        let step = self.word(self.spec.schedule.rows.team as i64);
        let is_first_split = self.with_constant(BinaryOp::Eq, seat.split, 0);
        self.when(Some(is_first_split), |this| {
            this.repeat([first, end, step], |this, coordinate| {
                let mut points = rows.to_vec();
                for point in &mut points {
                    point.coordinates[axis] = Linear::natural(coordinate, 1);
                    point.is_single = true;
                }
                this.add_points(pass, points, running);
            });
        });
    }

    /// The points of each row in the chunk with this number, row after row.
    fn chunk_points(
        &mut self,
        rows: &[Point],
        chunk: Value,
        is_inside: Option<Value>,
    ) -> Vec<Point> {
        let tiles = self.digits(chunk, &self.spec.chunks_along);
        let mut points = self.spread(rows.to_vec(), &self.spec.schedule.reduced, &tiles);
        for point in &mut points {
            point.is_own = self.both(point.is_own, is_inside);
        }
        points
    }

    /// Adds the items at `points`, which come row after row, straight to the running totals.
    pub(super) fn add_points(
        &mut self,
        pass: &Pass<'_>,
        mut points: Vec<Point>,
        running: &[Running],
    ) {
        self.load_early(&mut points, &pass.roots);
        if let Some(kept) = pass.restores {
            self.restore(&mut points, kept);
        }
        let per_row = points.len() * pass.reduces.len() / running.len().max(1);
        let running_by_row = running.chunks(pass.reduces.len().max(1));
        for (points, running) in points.chunks_mut(per_row.max(1)).zip(running_by_row) {
            for (reduce, running) in pass.reduces.iter().zip(running) {
                let before = self.read_running(running);
                let mut total = self.total_of(reduce, Some(before.clone()), points);
                if let Some(is_new) = points[0].is_new {
                    total = select(self.b, is_new, &total, &before);
                }
                running
                    .total
                    .iter()
                    .zip(total)
                    .for_each(|(&part, value)| self.b.assign(part, value));
            }
        }
        if let Some(kept) = pass.saves {
            self.save(&mut points, kept);
        }
        self.store(&mut points, &pass.stores);
    }

    /// The operands of a reduction at `point`.
    fn item(&mut self, point: &mut Point, reduce: &Reduce<'_>) -> Vec<Parts> {
        if let [value, position] = *reduce.operands
            && let Expr::Position(index) = self.program.expr(position)
            && self.target.is_processor()
            && matches!(reduce.reduction.reducer, Reducer::Position { .. })
        {
            // A processor would widen the position to 64 bits only to narrow it again.
            let mut item = self.operands(point, &[value]);
            item.push(smallvec![self.index_value(point, index)]);
            return item;
        }
        let mut item = self.operands(point, reduce.operands);
        if reduce.reduction.dtype == DType::U8 && self.b.scalar(item[0][0]) == Scalar::I32 {
            // A processor counts flags in bytes.
            item[0][0] = self.b.cast(item[0][0], Scalar::U8);
        }
        item
    }

    fn total_of(
        &mut self,
        reduce: &Reduce<'_>,
        mut total: Option<Total>,
        points: &mut [Point],
    ) -> Total {
        // Several reduced axes may be taken in another order than that of their positions.
        let is_in_order =
            self.spec.schedule.sweep.is_some() && self.spec.schedule.reduced.len() == 1;
        for point in points {
            let item = self.item(point, reduce);
            total = Some(match total {
                Some(total) if is_in_order => {
                    reduce.reduction.with_later_item(self.b, &total, &item)
                }
                Some(total) => reduce.reduction.with_item(self.b, &total, &item),
                None => reduce.reduction.of_item(self.b, &item),
            });
        }
        total.expect("a chunk has a point")
    }

    /// The totals of the chunks that a lane takes at once, from the number `first` on.
    fn run_chunks(
        &mut self,
        pass: &Pass<'_>,
        rows: &[Point],
        first: Value,
        first_exists: bool,
    ) -> Vec<Total> {
        let sharing = self.spec.schedule.rows;
        let end = self.number(self.spec.chunks);
        let mut points = Vec::new();
        let mut conditions = Vec::new();
        for turn in 0..sharing.unroll {
            let mut chunk = self.with_constant(BinaryOp::Add, first, (turn * sharing.team) as i64);
            let mut exists = None;
            if turn > 0 || !first_exists {
                exists = Some(self.binary(BinaryOp::Lt, chunk, end));
                chunk = self.before(chunk, end);
            }
            points.extend(self.chunk_points(rows, chunk, exists));
            conditions.push(exists);
        }
        self.load_early(&mut points, &pass.roots);

        let per_chunk = points.len() / (sharing.unroll * rows.len());
        let mut totals = Vec::new();
        for row in 0..rows.len() {
            for reduce in &pass.reduces {
                let mut chunk_totals = Vec::new();
                for (turn, &exists) in conditions.iter().enumerate() {
                    let start = (turn * rows.len() + row) * per_chunk;
                    let mut total =
                        self.total_of(reduce, None, &mut points[start..start + per_chunk]);
                    if let Some(exists) = exists {
                        let identity = reduce.reduction.identity(self.b);
                        total = select(self.b, exists, &total, &identity);
                    }
                    chunk_totals.push(total);
                }
                totals.push(self.combine_in_pairs(reduce.reduction, chunk_totals));
            }
        }
        self.store(&mut points, &pass.stores);
        totals
    }

    /// A tree of additions rounds less than a chain.
    pub(super) fn combine_in_pairs(
        &mut self,
        reduction: Reduction,
        mut totals: Vec<Total>,
    ) -> Total {
        while totals.len() > 1 {
            let combine = |pair: &[Total]| match pair {
                [first, second] => reduction.combine(self.b, first, second),
                _ => pair[0].clone(),
            };
            totals = totals.chunks(2).map(combine).collect();
        }
        totals.remove(0)
    }

    /// Empty totals for each of `rows` rows and each reduction.
    pub(super) fn start_running(
        &mut self,
        pass: &Pass<'_>,
        rows: usize,
        is_compensated: bool,
    ) -> Vec<Running> {
        let reduces = pass.reduces.iter().cycle().take(rows * pass.reduces.len());
        reduces
            .map(|reduce| self.empty_total(reduce.reduction, is_compensated))
            .collect()
    }

    pub(super) fn empty_total(&mut self, reduction: Reduction, is_compensated: bool) -> Running {
        let identity = reduction.identity(self.b);
        let total = identity
            .iter()
            .map(|&part| self.b.var("total", part))
            .collect();
        let mut excess = Vec::new();
        if is_compensated && reduction.rounds_sums() {
            let zero = self.b.int(self.b.scalar(identity[0]), 0);
            excess.extend(identity.iter().map(|_| self.b.var("excess", zero)));
        }
        Running {
            reduction,
            total,
            excess,
        }
    }

    pub(super) fn add_total(&mut self, running: &Running, total: &[Value]) {
        let before: Total = running
            .total
            .iter()
            .map(|&part| self.b.read(part))
            .collect();
        if running.excess.is_empty() {
            let after = running.reduction.combine(self.b, &before, total);
            running
                .total
                .iter()
                .zip(after)
                .for_each(|(&part, value)| self.b.assign(part, value));
            return;
        }
        let (first_sum, terms) = running.reduction.terms(self.b, &before, total);
        for part in 0..first_sum {
            self.b.assign(running.total[part], terms[part]);
        }
        for part in first_sum..total.len() {
            let excess = self.b.read(running.excess[part]);
            let (sum, excess) = add_compensated(self.b, before[part], excess, terms[part]);
            self.b.assign(running.total[part], sum);
            self.b.assign(running.excess[part], excess);
        }
    }

    pub(super) fn read_running(&mut self, running: &Running) -> Total {
        running
            .total
            .iter()
            .map(|&part| self.b.read(part))
            .collect()
    }

    /// Gives each row the results of the pass's reductions.
    fn finish_pass(&mut self, pass: &Pass<'_>, rows: &mut [Point], totals: &[Total]) {
        let mut totals = totals.iter();
        for row in rows {
            for (reduce, total) in pass.reduces.iter().zip(&mut totals) {
                if let Some(place) = reduce.place {
                    self.b.at(place.file(), place.line());
                }
                let result = reduce.reduction.finish(self.b, total);
                row.values[reduce.id.position()] = Some(result[..].into());
            }
        }
    }

    /// The team's first lane makes the stores that have one element for each row.
    fn store_rows(&mut self, rows: &mut [Point], stores: &[usize], seat: &Seat) {
        if !stores.is_empty() {
            let is_first = self.is_first_member(seat);
            self.when(is_first, |this| this.store(rows, stores));
        }
    }

    pub(super) fn is_first_member(&mut self, seat: &Seat) -> Option<Value> {
        (self.spec.schedule.rows.team > 1).then(|| self.with_constant(BinaryOp::Eq, seat.member, 0))
    }
}
