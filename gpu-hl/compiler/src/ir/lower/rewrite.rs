//! Writes a kernel anew in a walk, carrying what is known into each statement.
//!
//! This file follows the control flow; `simplify` makes the expressions, `checks` the accesses and
//! `variables` the rest.

use std::mem::{replace, take};

use super::facts::{Facts, Held};
use super::range::Range;
use super::variables::Guesses;
use super::{Trust, Variant};
use crate::ir::stmt::Values;
use crate::ir::{
    Arena, Assembly, Block, Expr, Handle, KernelData, Label, Routine, RoutineInfo, Scalar, Stmt,
    Target, Value, ValueInfo, Var,
};

pub(super) fn rewrite(
    old: &KernelData,
    target: &Target,
    variant: Variant,
    trust: Trust,
) -> KernelData {
    let mut guesses = Guesses::new(old);
    loop {
        let mut rewriter = attempt(old, target, variant, trust, guesses);
        if rewriter.guesses.were_right() {
            rewriter.prepare_shared();
            return rewriter.new;
        }
        guesses = rewriter.guesses.again();
    }
}

fn attempt<'a>(
    old: &'a KernelData,
    target: &'a Target,
    variant: Variant,
    trust: Trust,
    guesses: Guesses,
) -> Rewriter<'a> {
    let new = KernelData {
        params: old.params.clone(),
        scalars: old.scalars.clone(),
        arrays: old.arrays.clone(),
        images: old.images.clone(),
        vars: old.vars.clone(),
        labels: old.labels.clone(),
        routines: old.routines.map(|routine| RoutineInfo {
            name: routine.name.clone(),
            body: Vec::new(),
        }),
        group_size: old.group_size,
        subgroup_width: old.subgroup_width,
        groups_per_unit: old.groups_per_unit,
        fast_math: old.fast_math,
        ..KernelData::empty(&old.name)
    };
    let mut rewriter = Rewriter {
        old,
        new,
        target,
        variant,
        trust,
        renamed: old.values.map(|_| None),
        facts: Facts::default(),
        guesses,
        assigned: Vec::new(),
        called: old.routines.map(|_| false),
        line: None,
    };
    rewriter.new.body = rewriter.nested(&old.body);
    // Callers come after what they call.
    for routine in (0..old.routines.len()).rev().map(Routine::new) {
        if rewriter.called[routine] {
            rewriter.line = None;
            rewriter.new.routines[routine].body = rewriter.nested(&old.routines[routine].body);
        }
    }
    rewriter
}

pub(super) struct Rewriter<'a> {
    pub old: &'a KernelData,
    /// Its body is the block being written.
    pub new: KernelData,
    pub target: &'a Target,
    pub variant: Variant,
    pub trust: Trust,
    renamed: Arena<Value, Option<Value>>,
    pub facts: Facts,
    pub guesses: Guesses,
    /// Every assignment so far with its range, so that a construct can tell what it may have
    /// changed.
    pub assigned: Vec<(Var, Range)>,
    called: Arena<Routine, bool>,
    pub line: Option<crate::ir::Line>,
}

/// Whether control can reach the end of some statements.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Continues,
    Leaves,
}

impl Rewriter<'_> {
    pub(super) fn push(&mut self, stmt: Stmt) {
        self.new.body.push(stmt);
    }

    pub(super) fn fresh(
        &mut self,
        scalar: Scalar,
        range: Range,
        definition: Option<Expr>,
    ) -> Value {
        self.facts.add(scalar, range, definition);
        self.new.values.push(ValueInfo {
            scalar,
            name: None,
            exact: false,
        })
    }

    /// The new value for an old one.
    pub(super) fn get(&self, old: Value) -> Value {
        self.renamed[old].expect("a valid kernel defines a value before it uses it")
    }

    fn get_all(&self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.get(value)).collect()
    }

    pub(super) fn bind(&mut self, old: Value, new: Value) {
        self.renamed[old] = Some(new);
        // A widening cast is often undone by its users, so the name goes to what they will use.
        let named = self.facts.source(new);
        if self.new.values[named].name.is_none()
            && !matches!(self.facts.definition(named), Some(Expr::Const(_)))
        {
            self.new.values[named]
                .name
                .clone_from(&self.old.values[old].name);
        }
    }

    /// The new value for a result about which nothing is known.
    pub(super) fn unknown(&mut self, old: Value) -> Value {
        self.within(old, Range::all(self.old.scalar(old)))
    }

    fn all_unknown(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.unknown(value)).collect()
    }

    /// The new value for a result of which only the range is known.
    pub(super) fn within(&mut self, old: Value, range: Range) -> Value {
        let new = self.fresh(self.old.scalar(old), range, None);
        self.bind(old, new);
        new
    }

    /// The new value for a result that has at most one bit for each lane of the subgroup.
    fn lane_mask(&mut self, old: Value) -> Value {
        let new = self.unknown(old);
        self.facts
            .restrict(new, Range::new(0, (1 << self.target.subgroup_width) - 1));
        new
    }

    fn statements(&mut self, block: &[Stmt]) -> Flow {
        let leaves = block
            .iter()
            .any(|stmt| self.statement(stmt) == Flow::Leaves);
        if leaves {
            Flow::Leaves
        } else {
            Flow::Continues
        }
    }

    fn statement(&mut self, stmt: &Stmt) -> Flow {
        let new = match *stmt {
            Stmt::Let(result, ref expr) => {
                let value = self.expression(self.old.scalar(result), expr);
                self.bind(result, value);
                return Flow::Continues;
            }
            Stmt::Declare(var, value) => self.declare(var, self.get(value)),
            Stmt::Assign(var, value) => self.assign(var, self.get(value)),
            Stmt::Read(result, var) => {
                let value = self.read(var);
                self.bind(result, value);
                return Flow::Continues;
            }
            Stmt::Load(ref results, access) => {
                self.load(results, access);
                return Flow::Continues;
            }
            Stmt::Store(access, ref values) => {
                Stmt::Store(self.checked(access), self.get_all(values))
            }
            Stmt::Atomic {
                result,
                op,
                access,
                ref operands,
                ordering,
            } => {
                let access = self.checked(access);
                let operands = self.get_all(operands);
                Stmt::Atomic {
                    result: self.unknown(result),
                    op,
                    access,
                    operands,
                    ordering,
                }
            }
            Stmt::Image(ref access) => {
                self.image_access(access);
                return Flow::Continues;
            }
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => {
                return self.branch(self.get(condition), then, otherwise);
            }
            Stmt::Block { label, ref body } => {
                let first = self.assigned.len();
                let body = self.nested(body);
                self.allow_for_assigned(first);
                Stmt::Block { label, body }
            }
            Stmt::Loop { label, ref body } => Stmt::Loop {
                label,
                body: self.repeated(label, body, |_| {}),
            },
            Stmt::For {
                label,
                counter,
                start,
                end,
                ref body,
            } => self.counted(label, counter, self.get(start), self.get(end), body),
            Stmt::Break(label) => {
                self.push(Stmt::Break(label));
                return Flow::Leaves;
            }
            Stmt::Shuffle {
                result,
                mode,
                value,
                operand,
            } => {
                // The whole subgroup is here, so what is known holds in each of its lanes.
                let value = self.get(value);
                let scalar = self.old.scalar(result);
                let operand = self.get(operand);
                let range = self.facts.range(value);
                let narrow = self.narrowest(scalar, &[range]);
                let value = self.cast(value, narrow);
                let moved = self.fresh(narrow, range, None);
                self.push(Stmt::Shuffle {
                    result: moved,
                    mode,
                    value,
                    operand,
                });
                let moved = self.cast(moved, scalar);
                self.bind(result, moved);
                return Flow::Continues;
            }
            Stmt::Vote {
                result,
                vote,
                predicate,
            } => Stmt::Vote {
                result: self.lane_mask(result),
                vote,
                predicate: self.get(predicate),
            },
            Stmt::Match { result, value } => Stmt::Match {
                result: self.lane_mask(result),
                value: self.get(value),
            },
            Stmt::Check { ok, site, index } => {
                self.check(
                    self.get(ok),
                    self.old.sites[site].kind.clone(),
                    self.get(index),
                );
                return Flow::Continues;
            }
            Stmt::Uniform(_) => return Flow::Continues,
            Stmt::Line(ref line) => {
                self.line = Some(line.clone());
                return Flow::Continues;
            }
            Stmt::Call {
                ref results,
                routine,
                ref args,
            } => {
                self.called[routine] = true;
                Stmt::Call {
                    results: self.all_unknown(results),
                    routine,
                    args: self.get_all(args),
                }
            }
            Stmt::Enter(ref params) => Stmt::Enter(self.all_unknown(params)),
            Stmt::Return(ref results) => Stmt::Return(self.get_all(results)),
            Stmt::Print(ref pieces, ref values) => {
                Stmt::Print(pieces.clone(), self.get_all(values))
            }
            Stmt::Assembly(ref assembly) => Stmt::Assembly(Box::new(Assembly {
                operands: self.get_all(&assembly.operands),
                results: self.all_unknown(&assembly.results),
                ..Assembly::clone(assembly)
            })),
            Stmt::Sleep(time) => Stmt::Sleep(self.get(time)),
            Stmt::DeclareArray(_) | Stmt::Barrier(_) | Stmt::Fence(_) | Stmt::Comment(_) => {
                stmt.clone()
            }
            Stmt::Broadcast { .. } => unreachable!("broadcasts are expanded first"),
        };
        self.push(new);
        Flow::Continues
    }

    /// The statements that `build` adds. What it learns is forgotten.
    pub(super) fn scoped<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> (Block, R) {
        let outer = take(&mut self.new.body);
        let mark = self.facts.mark();
        let result = build(self);
        self.facts.forget_since(mark);
        (replace(&mut self.new.body, outer), result)
    }

    fn nested(&mut self, body: &[Stmt]) -> Block {
        self.scoped(|this| this.statements(body)).0
    }

    fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) -> Flow {
        if let Some(truth) = self.facts.range(condition).single() {
            return self.statements(if truth == 1 { then } else { otherwise });
        }
        let first = self.assigned.len();
        let [(then, after_then), (otherwise, after_otherwise)] = [(then, true), (otherwise, false)]
            .map(|(body, truth)| {
                self.scoped(|this| {
                    this.facts.assume(condition, truth);
                    let own = this.assigned.len();
                    (this.statements(body) == Flow::Continues).then(|| this.outcome(own))
                })
            });
        self.push(Stmt::If {
            condition,
            then,
            otherwise,
        });
        self.summarise_assigned(first);
        match [after_then, after_otherwise] {
            [None, None] => return Flow::Leaves,
            [Some(then), Some(otherwise)] => self.merge(condition, [then, otherwise]),
            [then, otherwise] => {
                self.facts.assume(condition, then.is_some());
                for (var, range) in then.or(otherwise).into_iter().flatten() {
                    if self.facts.held(var).is_some() {
                        self.facts.hold(var, Held::Within(range));
                    }
                }
            }
        }
        Flow::Continues
    }

    fn repeated(&mut self, label: Label, body: &[Stmt], enter: impl FnOnce(&mut Self)) -> Block {
        let first = self.assigned.len();
        let invariants = self.guess_invariants(label, body);
        let (body, ()) = self.scoped(|this| {
            enter(this);
            if this.statements(body) == Flow::Continues {
                this.verify_invariants(label, &invariants);
            }
        });
        self.allow_for_assigned(first);
        body
    }

    fn counted(
        &mut self,
        label: Label,
        old_counter: Value,
        start: Value,
        end: Value,
        body: &[Stmt],
    ) -> Stmt {
        let declared = self.new.scalar(start);
        let from = self.facts.range(start);
        let to = self.facts.range(end);
        let scalar = self.narrowest(declared, &[from, to]);
        let start = self.cast(start, scalar);
        let end = self.cast(end, scalar);
        let counter = self.fresh(
            scalar,
            Range::new(from.low, (to.high - 1).max(from.low)),
            None,
        );
        let body = if from.low >= to.high { &[] } else { body };
        let body = self.repeated(label, body, |this| {
            this.facts.learn_less(counter, end);
            let wide = this.cast(counter, declared);
            this.bind(old_counter, wide);
        });
        Stmt::For {
            label,
            counter,
            start,
            end,
            body,
        }
    }

    fn expression(&mut self, scalar: Scalar, expr: &Expr) -> Value {
        match *expr {
            Expr::Const(constant) => self.constant(constant),
            Expr::Param(param) => {
                let range = self.old.scalars[param]
                    .range
                    .map_or(Range::all(scalar), |(low, high)| Range::new(low, high));
                self.emit(scalar, expr.clone(), range)
            }
            Expr::Length(array) => self.length(array),
            Expr::Image(image, fact) => self.image_fact(image, fact),
            Expr::Builtin(builtin) => self.builtin(builtin),
            Expr::Unary(op, x) => self.unary(op, self.get(x)),
            Expr::Binary(op, x, y) if op.is_division() && scalar.is_integer() => {
                self.divide(op, self.get(x), self.get(y))
            }
            Expr::Binary(op, x, y) => self.binary(op, self.get(x), self.get(y)),
            Expr::Math(function, ref args) => self.emit(
                scalar,
                Expr::Math(function, self.get_all(args)),
                Range::all(scalar),
            ),
            Expr::Fast(approximation, ref args) => self.emit(
                scalar,
                Expr::Fast(approximation, self.get_all(args)),
                Range::all(scalar),
            ),
            Expr::Select(condition, x, y) => {
                self.select(self.get(condition), self.get(x), self.get(y))
            }
            Expr::Cast(x) => self.cast(self.get(x), scalar),
            Expr::Bitcast(x) => self.bit_cast(self.get(x), scalar),
        }
    }
}
