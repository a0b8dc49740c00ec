//! Writes a kernel anew in one walk, carrying what is known into each statement.
//!
//! This file follows the control flow; `simplify` makes the expressions and `checks` the accesses.

use std::mem::{replace, take};

use super::facts::Facts;
use super::range::Range;
use super::{Trust, Variant};
use crate::ir::stmt::Values;
use crate::ir::{
    Arena, Block, Builtin, Expr, Handle, Kernel, Label, Routine, RoutineInfo, Scalar, Space, Stmt, Target, Value,
    ValueInfo, Var,
};

pub(super) fn rewrite(old: &Kernel, target: &Target, variant: Variant, trust: Trust) -> Kernel {
    let new = Kernel {
        name: old.name.clone(),
        params: old.params.clone(),
        scalars: old.scalars.clone(),
        arrays: old.arrays.clone(),
        images: old.images.clone(),
        vars: old.vars.clone(),
        labels: old.labels.clone(),
        routines: old.routines.map(|routine| RoutineInfo { name: routine.name.clone(), body: Vec::new() }),
        group_size: old.group_size,
        subgroup_width: old.subgroup_width,
        groups_per_unit: old.groups_per_unit,
        fast_math: old.fast_math,
        ..Kernel::default()
    };
    let renamed = old.values.map(|_| None);
    let mut rewriter = Rewriter {
        old,
        new,
        target,
        variant,
        trust,
        renamed,
        facts: Facts::default(),
        assigned: Vec::new(),
        called: old.routines.map(|_| false),
        line: None,
    };
    rewriter.new.body = rewriter.nested(&old.body, |_| {}).0;
    // Callers come after what they call.
    for routine in (0..old.routines.len()).rev().map(Routine::new) {
        if rewriter.called[routine] {
            rewriter.line = None;
            rewriter.new.routines[routine].body = rewriter.nested(&old.routines[routine].body, |_| {}).0;
        }
    }
    rewriter.new
}

pub(super) struct Rewriter<'a> {
    pub old: &'a Kernel,
    /// Its body is the block being written.
    pub new: Kernel,
    target: &'a Target,
    variant: Variant,
    pub trust: Trust,
    renamed: Arena<Value, Option<Value>>,
    pub facts: Facts,
    /// Every assignment so far, so that a construct can tell what it may have changed.
    assigned: Vec<Var>,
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

    pub(super) fn fresh(&mut self, scalar: Scalar, range: Range, definition: Option<Expr>) -> Value {
        self.facts.add(scalar, range, definition);
        self.new.values.push(ValueInfo { scalar, name: None, exact: false })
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
        if self.new.values[named].name.is_none() && !matches!(self.facts.definition(named), Some(Expr::Const(_))) {
            self.new.values[named].name.clone_from(&self.old.values[old].name);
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
        self.facts.restrict(new, Range::new(0, (1 << self.target.subgroup_width) - 1));
        new
    }

    fn statements(&mut self, block: &[Stmt]) -> Flow {
        let leaves = block.iter().any(|stmt| self.statement(stmt) == Flow::Leaves);
        if leaves { Flow::Leaves } else { Flow::Continues }
    }

    fn statement(&mut self, stmt: &Stmt) -> Flow {
        let new = match *stmt {
            Stmt::Let(result, ref expr) => {
                let value = self.expression(self.old.scalar(result), expr);
                self.bind(result, value);
                return Flow::Continues;
            }
            Stmt::Declare(var, value) => {
                self.facts.hold(var, Some(self.get(value)));
                Stmt::Declare(var, self.get(value))
            }
            Stmt::Assign(var, value) => {
                self.facts.hold(var, Some(self.get(value)));
                self.assigned.push(var);
                Stmt::Assign(var, self.get(value))
            }
            Stmt::Read(result, var) => {
                if let Some(value) = self.facts.held(var) {
                    self.bind(result, value);
                    return Flow::Continues;
                }
                let value = self.unknown(result);
                self.facts.hold(var, Some(value));
                Stmt::Read(value, var)
            }
            Stmt::Load(ref results, access) => {
                self.load(results, access);
                return Flow::Continues;
            }
            Stmt::Store(access, ref values) => Stmt::Store(self.checked(access), self.get_all(values)),
            Stmt::Atomic { result, op, access, ref operands, ordering } => {
                let (access, operands) = (self.checked(access), self.get_all(operands));
                Stmt::Atomic { result: self.unknown(result), op, access, operands, ordering }
            }
            Stmt::Image(ref access) => {
                self.image_access(access);
                return Flow::Continues;
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                return self.branch(self.get(condition), then, otherwise);
            }
            Stmt::Block { label, ref body } => {
                let first = self.assigned.len();
                let (body, _) = self.nested(body, |_| {});
                self.forget_assigned(first);
                Stmt::Block { label, body }
            }
            Stmt::Loop { label, ref body } => Stmt::Loop { label, body: self.repeated(body, |_| {}) },
            Stmt::For { label, counter, start, end, ref body } => {
                self.counted(label, counter, self.get(start), self.get(end), body)
            }
            Stmt::Break(label) => {
                self.push(Stmt::Break(label));
                return Flow::Leaves;
            }
            Stmt::Shuffle { result, mode, value, operand } => {
                Stmt::Shuffle { result: self.unknown(result), mode, value: self.get(value), operand: self.get(operand) }
            }
            Stmt::Vote { result, vote, predicate } => {
                Stmt::Vote { result: self.lane_mask(result), vote, predicate: self.get(predicate) }
            }
            Stmt::Match { result, value } => Stmt::Match { result: self.lane_mask(result), value: self.get(value) },
            Stmt::Check { ok, site, index } => {
                self.check(self.get(ok), self.old.sites[site].kind.clone(), self.get(index));
                return Flow::Continues;
            }
            Stmt::Line(ref line) => {
                self.line = Some(line.clone());
                return Flow::Continues;
            }
            Stmt::Call { ref results, routine, ref args } => {
                self.called[routine] = true;
                Stmt::Call { results: self.all_unknown(results), routine, args: self.get_all(args) }
            }
            Stmt::Enter(ref params) => Stmt::Enter(self.all_unknown(params)),
            Stmt::Return(ref results) => Stmt::Return(self.get_all(results)),
            Stmt::Print(ref pieces, ref values) => Stmt::Print(pieces.clone(), self.get_all(values)),
            Stmt::Sleep(time) => Stmt::Sleep(self.get(time)),
            Stmt::DeclareArray(_) | Stmt::Barrier(_) | Stmt::Fence(_) | Stmt::Comment(_) => stmt.clone(),
            Stmt::Broadcast { .. } => unreachable!("broadcasts are expanded first"),
        };
        self.push(new);
        Flow::Continues
    }

    fn nested(&mut self, body: &[Stmt], enter: impl FnOnce(&mut Self)) -> (Block, Flow) {
        let (outer, mark) = (take(&mut self.new.body), self.facts.mark());
        enter(self);
        let flow = self.statements(body);
        self.facts.forget_since(mark);
        (replace(&mut self.new.body, outer), flow)
    }

    fn forget_assigned(&mut self, first: usize) {
        let mut changed = self.assigned.split_off(first);
        changed.sort_unstable();
        changed.dedup();
        changed.iter().for_each(|&var| self.facts.hold(var, None));
        self.assigned.append(&mut changed);
    }

    fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) -> Flow {
        if let Some(truth) = self.facts.range(condition).single() {
            return self.statements(if truth == 1 { then } else { otherwise });
        }
        let first = self.assigned.len();
        let (then, after_then) = self.nested(then, |this| this.facts.assume(condition, true));
        let (otherwise, after_otherwise) = self.nested(otherwise, |this| this.facts.assume(condition, false));
        self.forget_assigned(first);
        self.push(Stmt::If { condition, then, otherwise });
        match (after_then, after_otherwise) {
            (Flow::Leaves, Flow::Leaves) => return Flow::Leaves,
            (Flow::Leaves, Flow::Continues) => self.facts.assume(condition, false),
            (Flow::Continues, Flow::Leaves) => self.facts.assume(condition, true),
            (Flow::Continues, Flow::Continues) => {}
        }
        Flow::Continues
    }

    /// A loop's body may start, and the loop may end, after any of the body's assignments.
    fn repeated(&mut self, body: &[Stmt], enter: impl FnOnce(&mut Self)) -> Block {
        for stmt in Stmt::walk(body) {
            if let Stmt::Assign(var, _) = *stmt {
                self.facts.hold(var, None);
            }
        }
        self.nested(body, enter).0
    }

    fn counted(&mut self, label: Label, old_counter: Value, start: Value, end: Value, body: &[Stmt]) -> Stmt {
        let declared = self.new.scalar(start);
        let (from, to) = (self.facts.range(start), self.facts.range(end));
        let scalar = self.narrowest(declared, &[from, to]);
        let (start, end) = (self.cast(start, scalar), self.cast(end, scalar));
        let counter = self.fresh(scalar, Range::new(from.low, (to.high - 1).max(from.low)), None);
        let body = if from.low >= to.high { &[] } else { body };
        let body = self.repeated(body, |this| {
            this.facts.learn_less(counter, end);
            let wide = this.cast(counter, declared);
            this.bind(old_counter, wide);
        });
        Stmt::For { label, counter, start, end, body }
    }

    fn expression(&mut self, scalar: Scalar, expr: &Expr) -> Value {
        match *expr {
            Expr::Const(constant) => self.constant(constant),
            Expr::Param(param) => {
                let range =
                    self.old.scalars[param].range.map_or(Range::all(scalar), |(low, high)| Range::new(low, high));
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
            Expr::Math(function, ref args) => {
                self.emit(scalar, Expr::Math(function, self.get_all(args)), Range::all(scalar))
            }
            Expr::Fast(approximation, ref args) => {
                self.emit(scalar, Expr::Fast(approximation, self.get_all(args)), Range::all(scalar))
            }
            Expr::Select(condition, x, y) => self.select(self.get(condition), self.get(x), self.get(y)),
            Expr::Cast(x) => self.cast(self.get(x), scalar),
            Expr::Bitcast(x) => self.bitcast(self.get(x), scalar),
        }
    }

    /// An array's number of elements, as `U64`.
    pub(super) fn length(&mut self, array: crate::ir::Array) -> Value {
        let info = &self.old.arrays[array];
        match info.space {
            Space::Shared { len } | Space::Private { len } | Space::Constant { len } => {
                self.int(Scalar::U64, len.into())
            }
            Space::Dynamic => {
                let most = self.target.max_shared_bytes as usize / info.layout.size();
                self.address(Expr::Length(array), Range::new(0, most as i128))
            }
            Space::Buffer { same_length: Some(owner), .. } => self.length(owner),
            Space::Buffer { .. } => {
                let most = match self.variant.narrow {
                    true => Variant::NARROW_SCALARS / u64::from(info.layout.width),
                    false => i64::MAX as u64 / info.layout.size() as u64,
                };
                self.address(Expr::Length(array), Range::new(0, most.into()))
            }
        }
    }

    /// A `U64` that the device provides in 32 bits when the launch is narrow.
    fn address(&mut self, expr: Expr, range: Range) -> Value {
        let value = self.emit(if self.variant.narrow { Scalar::U32 } else { Scalar::U64 }, expr, range);
        self.cast(value, Scalar::U64)
    }

    fn builtin(&mut self, builtin: Builtin) -> Value {
        let axis = usize::from(builtin.axis().unwrap_or(0));
        let up_to = |most: u32| Range::new(1, most.into());
        let (extent, lanes) = match self.old.group_size {
            Some(size) => (Range::only(size[axis].into()), size.iter().product()),
            None => (up_to(self.target.max_group_extent[axis]), self.target.max_group_size),
        };
        let groups = up_to(self.target.max_grid[axis]);
        let limit = if self.variant.narrow { Variant::NARROW_LANES } else { u64::MAX };
        let global = Range::new(extent.low, (extent.high * groups.high).min(limit.into()).max(extent.low));
        let below = |size: Range| Range::new(0, size.high - 1);
        let width = self.target.subgroup_width;
        let range = match builtin {
            Builtin::GlobalId(_) => return self.address(Expr::Builtin(builtin), below(global)),
            Builtin::GlobalSize(_) => return self.address(Expr::Builtin(builtin), global),
            Builtin::LocalId(_) => below(extent),
            Builtin::GroupSize(_) => extent,
            Builtin::GroupId(_) => Range::new(0, groups.high.min(global.high / extent.low) - 1),
            Builtin::GroupCount(_) => groups,
            Builtin::LocalIndex => below(up_to(lanes)),
            Builtin::SubgroupWidth => Range::only(width.into()),
            Builtin::SubgroupId => below(up_to(lanes.div_ceil(width))),
            Builtin::Lane => below(up_to(width)),
        };
        self.emit(Scalar::U32, Expr::Builtin(builtin), range)
    }
}
