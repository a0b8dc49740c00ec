//! Joins the totals of rows that are split among groups.
//!
//! Each group saves its *partial* totals. One group then combines those of a row in a fixed order,
//! so the result does not depend on which group ended first.

use super::Emitter;
use super::rows::{Pass, Seat};
use crate::generator::reducer::Total;
use crate::ir::{Access, AtomicOp, BinaryOp, Builder, Builtin, Ordering, Scalar, Scope, Value};

impl Emitter<'_> {
    /// Where one `word` is of the `words` that hold the totals of the lane's team and `split`.
    fn partial(&mut self, seat: &Seat, split: Value, word: u32, words: usize) -> Access {
        let schedule = &self.spec.schedule;
        let partials = self.partials.expect("split rows have partials");
        let access = if schedule.sweep.is_some() {
            // Neighbouring rows have adjacent words, which a processor moves as a vector.
            let mut teams = self.number(self.spec.blocks);
            if let Some(&axis) = schedule.parallel.first() {
                let extent = self.number(self.program.axes[axis].extent);
                teams = self.binary(BinaryOp::Mul, teams, extent);
            }
            let [split, teams, team] = [split, teams, seat.team].map(|x| self.cast(x, Scalar::I64));
            let first_line = self.b.with_int(BinaryOp::Mul, split, words as i128);
            let line = self.b.with_int(BinaryOp::Add, first_line, word.into());
            let line_start = self.b.mul(line, teams);
            Access::new(partials, self.b.add(line_start, team), 1)
        } else {
            let first_team = self.with_constant(BinaryOp::Mul, seat.group, schedule.teams() as i64);
            let team = self.binary(BinaryOp::Add, first_team, seat.team);
            let splits = self.number(self.spec.splits);
            let first_row = self.binary(BinaryOp::Mul, team, splits);
            let row = self.binary(BinaryOp::Add, first_row, split);
            Access::new(partials, row, words as u32).offset(word)
        };
        // SAFETY: a launch makes room for these words for each split of each team of each group.
        unsafe { access.unchecked() }
    }

    pub(super) fn save_partials(&mut self, totals: &[Total], seat: &Seat) {
        let is_first = self.is_first_member(seat);
        self.when(is_first, |this| {
            let words: Vec<_> = totals
                .iter()
                .flatten()
                .map(|&part| to_word(this.b, part))
                .collect();
            for (&word, offset) in words.iter().zip(0..) {
                let access = this.partial(seat, seat.split, offset, words.len());
                this.b.store_many(access, &[word]);
            }
        });
    }

    /// Whether all other splits of the group's rows have been saved. Nothing if an earlier launch
    /// saved them.
    pub(super) fn is_last_split(&mut self, seat: &Seat) -> Option<Value> {
        let arrivals = self.arrivals?;
        let splits = self.number(self.spec.splits);
        let b = &mut *self.b;
        // The first lane's release then covers what the others saved.
        b.barrier(Scope::Group);
        let no = b.constant(false);
        let is_last = b.var("is_last", no);
        let lane = b.builtin(Builtin::LocalId(0));
        let is_first_lane = b.with_int(BinaryOp::Eq, lane, 0);
        b.when(is_first_lane, |b| {
            // SAFETY: a launch has a word for each group of rows.
            let counter = unsafe { Access::new(arrivals, seat.group, 1).unchecked() };
            let one = b.constant(1u64);
            let earlier = b.atomic_at(AtomicOp::Add, counter, &[one], Ordering::AcqRel);
            let arrived = b.add(earlier, one);
            let all = b.cast(splits, Scalar::U64);
            let is_complete = b.eq(arrived, all);
            b.assign(is_last, is_complete);
            // The next launch finds it cleared.
            b.when(is_complete, |b| {
                let zero = b.constant(0u64);
                b.atomic_at(AtomicOp::Store, counter, &[zero], Ordering::Relaxed);
            });
        });
        let in_first_lane = b.read(is_last);
        Some(b.broadcast(in_first_lane))
    }

    /// The totals of whole rows, for each of the lane's `rows` rows and each reduction.
    pub(super) fn join_partials(
        &mut self,
        pass: &Pass<'_>,
        rows: usize,
        seat: &Seat,
    ) -> Vec<Total> {
        let running = self.start_running(pass, rows, true);
        let empty: Vec<Total> = running
            .iter()
            .map(|running| self.read_running(running))
            .collect();
        let words = empty.iter().flatten().count();
        let splits = self.number(self.spec.splits);
        // A processor has so few splits that all lanes go through them together.
        let is_shared = self.spec.schedule.sweep.is_none();
        let (first, step) = match is_shared {
            true => (seat.member, self.word(self.spec.schedule.rows.team as i64)),
            false => (self.word(0), self.word(1)),
        };
        self.repeat([first, splits, step], |this, split| {
            let mut offsets = 0..;
            let mut partials: Vec<Total> = Vec::new();
            for total in &empty {
                let load = |(&part, offset): (&Value, u32)| {
                    let access = this.partial(seat, split, offset, words);
                    let word = this.b.load_many(access, 1)[0];
                    from_word(this.b, word, this.b.scalar(part))
                };
                partials.push(total.iter().zip(&mut offsets).map(load).collect());
            }
            for (running, partial) in running.iter().zip(partials) {
                this.add_total(running, &partial);
            }
        });
        let totals = running
            .iter()
            .map(|running| self.read_running(running))
            .collect();
        if is_shared {
            self.combine_team(pass, totals)
        } else {
            totals
        }
    }
}

fn to_word(b: &mut Builder, part: Value) -> Value {
    let scalar = b.scalar(part);
    let bits = if scalar.is_float() {
        b.bit_cast(part, scalar.unsigned())
    } else {
        part
    };
    b.cast(bits, Scalar::U64)
}

fn from_word(b: &mut Builder, word: Value, scalar: Scalar) -> Value {
    if !scalar.is_float() {
        return b.cast(word, scalar);
    }
    let bits = b.cast(word, scalar.unsigned());
    b.bit_cast(bits, scalar)
}
