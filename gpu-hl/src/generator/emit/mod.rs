//! Writes a spec's kernel in the IR.
//!
//! The program is evaluated once for each point of a lane's tile. Every value is looked up before
//! it is computed (value numbering), so what the points have in common is computed once: a wide
//! load, a row that is broadcast, or a neighbour in a stencil.

mod address;
mod lanes;
mod lines;
mod memory;
mod panel;
mod processor;
mod product;
mod reuse;
mod rows;
mod split;
mod team;
mod transfer;
mod values;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::lanes::Point;
use super::function::{Parts, Signature, from_stored};
use super::program::AxisSet;
use super::spec::{Number, Spec};
use super::{Callee, Function, Program, Reducer, Routine};
use crate::fourier::Arrangement;
use crate::ir::{Array, BinaryOp, Builder, Constant, Kernel, Scalar, Target, Value, Var};
use crate::runtime::Mode;
use crate::{Result, lang};

/// Which part of the work on split rows a kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    /// All of it. The last group to reach the end of a row joins the totals.
    Whole,
    /// Each group totals its part of a row.
    Totals,
    /// A second launch joins those, on a processor or a device that cannot order memory between
    /// groups.
    Join,
}

/// What a value was computed from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Constant(Constant),
    Binary(BinaryOp, Value, Value),
    Cast(Value, Scalar),
    Select(Value, Value, Value),
    Subscript(Value, Value, Option<Value>),
    Length(usize),
    /// Of a buffer, at an index, so many elements, with a guard.
    Load(usize, Value, usize, Option<Value>),
    /// The parts of an element that is stored as these scalars.
    Element(crate::DType, Parts),
    Apply(Function, Signature, Values),
    Call(usize, Values),
    Fold(Reducer, Values),
}

type Values = SmallVec<[Value; 4]>;

struct Emitter<'a> {
    b: &'a mut Builder,
    spec: &'a Spec,
    program: &'a Program<Number>,
    target: &'a Target,
    stage: Stage,
    dependences: Vec<AxisSet>,
    arrays: Vec<Array>,
    scalars: Vec<Parts>,
    numbers: Vec<Value>,
    /// The totals of split rows.
    partials: Option<Array>,
    /// For each group of rows, how many of its splits have ended.
    arrivals: Option<Array>,
    routines: Vec<Routine<'a>>,
    /// The shared arrays through which teams combine, by their type and their place in a total.
    exchanges: FxHashMap<(Scalar, usize), Array>,
    known: FxHashMap<Key, Values>,
    /// The keys of `known` in the order in which they were added, to forget those of a block.
    history: Vec<Key>,
}

pub(super) fn kernel(
    name: &str,
    target: &Target,
    spec: &Spec,
    stage: Stage,
    callees: &[&dyn Callee],
) -> Result<Kernel> {
    // Callees in the kernel language need a trace to be built in.
    lang::build(name, target, || {
        let mut builder = Builder::new("");
        lang::swap_builder(&mut builder);
        Emitter::new(&mut builder, spec, target, stage, callees).run();
        lang::swap_builder(&mut builder);
    })
}

impl<'a> Emitter<'a> {
    /// Declares the parameters, in the order in which a launch passes them.
    fn new(
        b: &'a mut Builder,
        spec: &'a Spec,
        target: &'a Target,
        stage: Stage,
        callees: &[&'a dyn Callee],
    ) -> Self {
        let program = &spec.program;
        b.group_size(spec.schedule.group_size().map(|lanes| lanes as u32));
        if let Some(groups) = spec.schedule.groups_per_unit {
            b.groups_per_unit(groups as u32);
        }
        b.fast_math(program.fast_math);

        let arrays = program.buffers.iter().map(|buffer| match buffer.mode {
            Mode::Read => b.buffer(&buffer.name, buffer.dtype.layout()),
            _ => b.buffer_mut(&buffer.name, buffer.dtype.layout()),
        });
        let arrays = arrays.collect();
        let scalars = program.scalars.iter().map(|&dtype| {
            let part = |_| {
                let stored = b.param("scalar", dtype.layout().scalar());
                from_stored(b, stored, dtype)
            };
            (0..dtype.layout().width()).map(part).collect()
        });
        let scalars = scalars.collect();
        let number = |(slot, name): (usize, &&str)| {
            let range = spec.ranges.iter().find(|(own, _)| *own == slot);
            match (program.transfer, range) {
                // A transfer works its numbers out from its length.
                (Some(_), _) => b.int(spec.word, 0),
                (_, Some((_, range))) => b.param_in(name, spec.word, range.clone()),
                _ => b.param(name, spec.word),
            }
        };
        let numbers = spec.numbers.iter().enumerate().map(number).collect();
        let is_split = spec.schedule.rows.is_split;
        let partials = is_split.then(|| b.buffer_mut("partials", Scalar::U64));
        let arrivals =
            (is_split && stage == Stage::Whole).then(|| b.buffer_mut("arrivals", Scalar::U64));
        let routines = callees.iter().map(|callee| callee.declare(b)).collect();
        Self {
            b,
            spec,
            program,
            target,
            stage,
            dependences: program.dependences(),
            arrays,
            scalars,
            numbers,
            partials,
            arrivals,
            routines,
            exchanges: FxHashMap::default(),
            known: FxHashMap::default(),
            history: Vec::new(),
        }
    }

    fn run(&mut self) {
        if self.program.transfer.is_some() {
            self.transfer_kernel();
        } else if let Some(arrangement) = &self.spec.schedule.lines {
            match arrangement {
                Arrangement::Bundles(bundles) => self.line_kernel(bundles),
                Arrangement::Panel(panel) => self.panel_kernel(panel),
            }
        } else if let Some((id, product, operands)) = self.program.product() {
            self.product_kernel(id, product, operands);
        } else if self.spec.schedule.sweep.is_some() {
            self.processor_kernel();
        } else if self.spec.schedule.reduced.is_empty() {
            self.parallel_kernel();
        } else {
            self.row_kernel();
        }
    }

    /// Runs the program's stores and effects at `points`.
    fn complete(&mut self, points: &mut [Point]) {
        if self.program.transfer.is_some() {
            return self.move_chunk(points);
        }
        let stores: Vec<usize> = (0..self.program.stores.len()).collect();
        let roots = self
            .program
            .stores
            .iter()
            .flat_map(|store| store.operands());
        let roots: Vec<_> = roots.chain(self.program.effects.iter().copied()).collect();
        self.load_early(points, &roots);
        for point in points.iter_mut() {
            for &effect in &self.program.effects {
                self.value(point, effect);
            }
        }
        self.store(points, &stores);
    }

    /// What `compute` gave for `key`, if that was in this block or one around it.
    fn once(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Values) -> Values {
        if let Some(values) = self.known.get(&key) {
            return values.clone();
        }
        let values = compute(self);
        self.history.push(key.clone());
        self.known.insert(key, values.clone());
        values
    }

    /// Runs `body`, which fills a block that has been begun, and forgets the values in it.
    fn in_block<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        let before = self.history.len();
        let result = body(self);
        for key in self.history.drain(before..) {
            self.known.remove(&key);
        }
        result
    }

    /// Emits `body` to run where `condition` holds, or always if there is none.
    fn when(&mut self, condition: Option<Value>, body: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else {
            return body(self);
        };
        self.b.begin_if(condition);
        self.in_block(body);
        self.b.end();
    }

    /// Emits `body` for a counter that starts at `first`, and grows by `step` while it is below
    /// `end`.
    fn repeat(&mut self, range: [Value; 3], body: impl FnOnce(&mut Self, Value)) {
        self.repeat_from(range, body);
    }

    /// The same, and gives the counter.
    fn repeat_from(
        &mut self,
        [first, end, step]: [Value; 3],
        body: impl FnOnce(&mut Self, Value),
    ) -> Var {
        let counter = self.b.var("turn", first);
        let label = self.b.begin_loop();
        self.in_block(|this| {
            let current = this.b.read(counter);
            let is_done = this.b.le(end, current);
            this.b.when(is_done, |b| b.break_from(label));
            body(this, current);
            let next = this.b.add(current, step);
            this.b.assign(counter, next);
        });
        self.b.end();
        counter
    }
}
