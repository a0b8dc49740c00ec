//! Loads and stores, as wide as their addresses allow.

use smallvec::SmallVec;

use super::address::Linear;
use super::lanes::Point;
use super::values::only_if;
use super::{Emitter, Key, Values};
use crate::generator::function::{Parts, from_stored, to_stored};
use crate::generator::spec::Number;
use crate::generator::{Combine, Expr, ExprId, Index};
use crate::ir::{Access, AtomicOp, BinaryOp, Ordering, Value};
use crate::runtime::Mode;

/// The most elements that a lane loads before it computes anything, which all take registers.
const MAX_EARLY_LOADS: usize = 64;

/// One element that is to be stored.
struct Pending {
    address: Linear,
    scalars: Parts,
    condition: Option<Value>,
}

impl Emitter<'_> {
    /// Starts the loads that `roots` need at all of `points`, so that they are in flight together.
    /// A device's compiler cannot move a load above a division or a call.
    pub(super) fn load_early(&mut self, points: &mut [Point], roots: &[ExprId]) {
        // A processor reorders loads by itself, and has few registers.
        if self.target.is_processor() {
            return;
        }
        let program = self.program;
        // What a transform needs is loaded at other points.
        let is_pointwise = |expr: &Expr<Number>| !matches!(expr, Expr::Transform { .. });
        let is_needed = program.needed_through(roots.iter().copied(), &is_pointwise);
        let is_direct =
            |term| matches!(program.expr(term), Expr::Coordinate { .. } | Expr::Fixed(_));
        let is_early = |&id: &ExprId| match program.expr(id) {
            Expr::Load { address, .. } => {
                is_needed[id.position()] && address.exprs().all(is_direct)
            }
            _ => false,
        };
        let loads: Vec<_> = program.ids().filter(is_early).collect();
        if loads.len() * points.len() > MAX_EARLY_LOADS {
            return;
        }
        for point in points {
            for &load in &loads {
                self.value(point, load);
            }
        }
    }

    pub(super) fn load(
        &mut self,
        point: &mut Point,
        buffer: usize,
        index: &Index<Number>,
        may_miss: bool,
    ) -> Values {
        let dtype = self.program.buffers[buffer].dtype;
        let address = self.index(point, index);
        let run = self.load_run(point, buffer, index, address, may_miss);
        let row = self.row(address, run);
        let guard = may_miss.then(|| {
            let len = self.once(Key::Length(buffer), |this| {
                let len = this.b.length(this.arrays[buffer]);
                Values::from_slice(&[this.b.cast(len, this.spec.word)])
            });
            let rows = self.with_constant(BinaryOp::Shr, len[0], run.ilog2().into());
            self.is_below(row, rows)
        });

        // The lane that owns the point may be storing to this element.
        let is_rewritten = self.program.buffers[buffer].mode == Mode::Rewrite;
        let guard = self.both(guard, point.is_own.filter(|_| is_rewritten));

        let width = dtype.layout().width() as usize;
        let scalars = self.once(Key::Load(buffer, row, run, guard), |this| {
            let count = (run * width) as u32;
            let access = Access::new(this.arrays[buffer], row, count);
            // SAFETY: every point lies within the program's axes, where the address is either
            // proved to be within the buffer's length or is guarded, and a launch asserts that
            // length. `load_run` keeps the rest of the run within it.
            let access = unsafe { access.unchecked() };
            match guard {
                // A processor skips a branch that no lane takes, but goes through guards one by
                // one.
                Some(guard) if this.target.is_processor() => {
                    let scalars = vec![dtype.layout().scalar(); count as usize];
                    only_if(this.b, guard, &scalars, |b| {
                        b.load_many(access, count).into()
                    })
                }
                _ => this.b.load_many(access.guard(guard), count).into(),
            }
        });
        let first = address.constant.rem_euclid(run as i64) as usize * width;
        let element = &scalars[first..first + width];
        self.once(Key::Element(dtype, element.into()), |this| {
            element
                .iter()
                .map(|&scalar| from_stored(this.b, scalar, dtype))
                .collect()
        })
    }

    /// The longest aligned run of elements that the device moves at once, around `address`.
    fn widest_run(&self, buffer: usize, address: Linear) -> usize {
        let fitting = self.target.vector_bytes as usize / self.program.buffers[buffer].dtype.size();
        self.spec
            .schedule
            .vector
            .min(fitting.max(1))
            .min(address.alignment as usize)
    }

    /// How many elements to load together with the one at `address`.
    fn load_run(
        &self,
        point: &Point,
        buffer: usize,
        index: &Index<Number>,
        address: Linear,
        may_miss: bool,
    ) -> usize {
        // The terms that make other loads of this lane differ from this one by a constant.
        let tiles = &self.spec.schedule.tiles;
        let mut steps = index.terms.iter().filter(|&&(term, coefficient)| {
            let varies = match *self.program.expr(term) {
                Expr::Coordinate { axis, .. } => tiles[axis].items > 1 && !point.is_single,
                Expr::Fixed(_) => true,
                _ => false,
            };
            varies && matches!(coefficient, Number::Fixed(_))
        });
        let Some(&(first_step, coefficient)) = steps.next() else {
            return 1;
        };
        let run = self.widest_run(buffer, address);
        if self.spec.ends_on_vector[buffer] {
            return run;
        }

        // Otherwise a run is known to be within the buffer only if the tile loads all of it.
        match (self.program.expr(first_step), coefficient, steps.next()) {
            (&Expr::Coordinate { axis, shift: 0, .. }, Number::Fixed(1), None)
                if !may_miss && address.constant == point.coordinates[axis].constant =>
            {
                run.min(1 << tiles[axis].items.trailing_zeros())
            }
            _ => 1,
        }
    }

    /// The number of the run of `run` elements that holds `address`.
    pub(super) fn row(&mut self, address: Linear, run: usize) -> Value {
        let constant = address.constant.div_euclid(run as i64);
        let Some(mut variable) = self.counted_in(address, run as i64) else {
            return self.word(constant);
        };
        if address.is_natural && constant > 0 && !self.target.is_processor() {
            // It changes nothing, and shows that adding the constant cannot wrap. The device then
            // adds that as part of the access.
            let mask = self.spec.word.bounds().1 as i64 >> run.ilog2();
            variable = self.with_constant(BinaryOp::And, variable, mask);
        }
        self.with_constant(BinaryOp::Add, variable, constant)
    }

    /// Makes each of `stores` at all of `points`.
    pub(super) fn store(&mut self, points: &mut [Point], stores: &[usize]) {
        // All values come first. A load could not be moved above a store.
        let mut pending: Vec<Vec<Pending>> = stores.iter().map(|_| Vec::new()).collect();
        for point in points {
            for (&store, pending) in stores.iter().zip(&mut pending) {
                let store = &self.program.stores[store];
                let dtype = self.program.buffers[store.buffer].dtype;
                let parts = self.value(point, store.value);
                let condition = store
                    .condition
                    .map(|condition| self.value(point, condition)[0]);
                pending.push(Pending {
                    scalars: parts
                        .iter()
                        .map(|&part| to_stored(self.b, part, dtype))
                        .collect(),
                    address: self.index(point, &store.address),
                    condition: self.both(point.is_own, condition),
                });
            }
        }
        for (&store, pending) in stores.iter().zip(pending) {
            self.store_elements(store, pending);
        }
    }

    fn store_elements(&mut self, store: usize, mut pending: Vec<Pending>) {
        let buffer = self.program.stores[store].buffer;
        let is_plain = self.program.stores[store].combine == Combine::Replace;
        pending.reverse();
        while let Some(&Pending {
            address, condition, ..
        }) = pending.last()
        {
            let find = |constant: i64| {
                pending.iter().position(|other| {
                    let same_run = other.address.variable == address.variable
                        && other.address.alignment == address.alignment
                        && other.condition == condition;
                    same_run && other.address.constant == constant
                })
            };
            let members_of = |run: usize| -> Option<SmallVec<[usize; 4]>> {
                let first = address.constant - address.constant.rem_euclid(run as i64);
                (first..first + run as i64).map(find).collect()
            };
            let mut run = if is_plain {
                self.widest_run(buffer, address)
            } else {
                1
            };
            let mut members = loop {
                match members_of(run) {
                    Some(members) => break members,
                    None => run /= 2,
                }
            };

            let scalars: Values = members
                .iter()
                .flat_map(|&member| pending[member].scalars.clone())
                .collect();
            let row = self.row(address, run);
            self.write(store, row, &scalars, condition);
            members.sort_unstable();
            for &member in members.iter().rev() {
                pending.remove(member);
            }
        }
    }

    fn write(&mut self, store: usize, row: Value, scalars: &[Value], condition: Option<Value>) {
        let array = self.arrays[self.program.stores[store].buffer];
        let mut access = Access::new(array, row, scalars.len() as u32);
        if self.spec.stores_inside[store] {
            // SAFETY: each of these elements is stored by a point within the program's axes, where
            // the address is proved to be within the buffer's length. A launch asserts that length.
            access = unsafe { access.unchecked() };
        }
        let (atomic, plain) = match self.program.stores[store].combine {
            Combine::Replace | Combine::KeepLast => {
                return self.b.store_many(access.guard(condition), scalars);
            }
            Combine::Add => (AtomicOp::Add, BinaryOp::Add),
            Combine::Max => (AtomicOp::Max, BinaryOp::Max),
        };
        let is_serial = (self.spec.schedule.sweep).is_some_and(|sweep| sweep.is_serial);
        self.when(condition, |this| {
            for (part, &scalar) in scalars.iter().enumerate() {
                let access = access.offset(part as u32);
                if is_serial {
                    let old = this.b.load_many(access, 1)[0];
                    let new = this.b.binary(plain, old, scalar);
                    this.b.store_many(access, &[new]);
                } else {
                    this.b
                        .atomic_at(atomic, access, &[scalar], Ordering::Relaxed);
                }
            }
        });
    }
}
