//! What is known at one point of a kernel, and forgotten when the block in which it was learnt
//! ends.

use rustc_hash::{FxHashMap, FxHashSet};

use super::range::Range;
use crate::ir::{Arena, BinaryOp, Expr, Scalar, UnaryOp, Value, Var};

#[derive(Default)]
pub(super) struct Facts {
    values: Arena<Value, Known>,
    computed: FxHashMap<(Scalar, Expr), Value>,
    /// Every variable that is in scope.
    held: FxHashMap<Var, Held>,
    statements: FxHashSet<Statement>,
    undo: Vec<Undo>,
}

struct Known {
    scalar: Scalar,
    range: Range,
    definition: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Statement {
    Less(Value, Value),
    /// A check of this condition has run.
    Checked(Value),
}

/// What is known of a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Held {
    Value(Value),
    Within(Range),
}

enum Undo {
    Range(Value, Range),
    Computed((Scalar, Expr)),
    Held(Var, Option<Held>),
    Statement(Statement),
}

/// How far `assume` looks into `&&`, `||`, `!` and minima.
const MAX_CONNECTIVES: u32 = 8;

impl Facts {
    /// Values are added in the order of their handles.
    pub(super) fn add(&mut self, scalar: Scalar, range: Range, definition: Option<Expr>) {
        let value = self.values.push(Known {
            scalar,
            range,
            definition: definition.clone(),
        });
        if let Some(expr) = definition {
            self.computed.insert((scalar, expr.clone()), value);
            self.undo.push(Undo::Computed((scalar, expr)));
        }
    }

    pub(super) fn definition(&self, value: Value) -> Option<&Expr> {
        self.values[value].definition.as_ref()
    }

    /// A value in scope that is `expr`.
    pub(super) fn computed(&self, scalar: Scalar, expr: &Expr) -> Option<Value> {
        self.computed.get(&(scalar, expr.clone())).copied()
    }

    /// The value that `value` was cast from without change, or else itself.
    pub(super) fn source(&self, value: Value) -> Value {
        let known = &self.values[value];
        match known.definition {
            Some(Expr::Cast(from)) if known.scalar.is_integer() => {
                let Known { scalar, range, .. } = self.values[from];
                if !scalar.is_float() && range.fits(known.scalar) {
                    from
                } else {
                    value
                }
            }
            _ => value,
        }
    }

    pub(super) fn range(&self, value: Value) -> Range {
        self.values[value]
            .range
            .intersect(self.values[self.source(value)].range)
    }

    pub(super) fn restrict(&mut self, value: Value, to: Range) {
        for value in [self.source(value), value] {
            let range = &mut self.values[value].range;
            let before = std::mem::replace(range, range.intersect(to));
            if before != *range {
                self.undo.push(Undo::Range(value, before));
            }
        }
    }

    pub(super) fn held(&self, var: Var) -> Option<Held> {
        self.held.get(&var).copied()
    }

    /// Nothing if `var` is out of scope.
    pub(super) fn var_range(&self, var: Var) -> Option<Range> {
        Some(match self.held(var)? {
            Held::Value(value) => self.range(value),
            Held::Within(range) => range,
        })
    }

    pub(super) fn hold(&mut self, var: Var, held: Held) {
        let before = self.set_held(var, Some(held));
        if before != Some(held) {
            self.undo.push(Undo::Held(var, before));
        }
    }

    fn set_held(&mut self, var: Var, value: Option<Held>) -> Option<Held> {
        match value {
            Some(value) => self.held.insert(var, value),
            None => self.held.remove(&var),
        }
    }

    pub(super) fn is_less(&self, x: Value, y: Value) -> bool {
        self.statements
            .contains(&Statement::Less(self.source(x), self.source(y)))
    }

    /// Returns whether it is news.
    pub(super) fn learn(&mut self, statement: Statement) -> bool {
        let new = self.statements.insert(statement);
        if new {
            self.undo.push(Undo::Statement(statement));
        }
        new
    }

    pub(super) fn learn_less(&mut self, x: Value, y: Value) {
        self.learn_less_within(x, y, MAX_CONNECTIVES);
    }

    /// What is less than a minimum is less than both of its sides, as the counter of zipped slices
    /// is.
    fn learn_less_within(&mut self, x: Value, y: Value, depth: u32) {
        let y = self.source(y);
        let is_news = self.learn(Statement::Less(self.source(x), y));
        if let (true, Some(depth), Some(&Expr::Binary(BinaryOp::Min, left, right))) =
            (is_news, depth.checked_sub(1), self.definition(y))
        {
            self.learn_less_within(x, left, depth);
            self.learn_less_within(x, right, depth);
        }
    }

    /// Learns all that follows from `condition` being `truth`.
    pub(super) fn assume(&mut self, condition: Value, truth: bool) {
        self.assume_within(condition, truth, MAX_CONNECTIVES);
    }

    fn assume_within(&mut self, condition: Value, truth: bool, depth: u32) {
        self.restrict(condition, Range::only(truth.into()));
        let Some(depth) = depth.checked_sub(1) else {
            return;
        };
        match (self.definition(condition).cloned(), truth) {
            (Some(Expr::Unary(UnaryOp::Not, x)), _) => self.assume_within(x, !truth, depth),
            (Some(Expr::Binary(BinaryOp::And, x, y)), true)
            | (Some(Expr::Binary(BinaryOp::Or, x, y)), false) => {
                self.assume_within(x, truth, depth);
                self.assume_within(y, truth, depth);
            }
            (Some(Expr::Binary(op, x, y)), _) if self.values[x].scalar.is_integer() => {
                match (op, truth) {
                    (BinaryOp::Lt, true) => self.order(x, y, 1),
                    (BinaryOp::Le, true) => self.order(x, y, 0),
                    (BinaryOp::Lt, false) => self.order(y, x, 0),
                    (BinaryOp::Le, false) => self.order(y, x, 1),
                    (BinaryOp::Eq, true) | (BinaryOp::Ne, false) => {
                        self.order(x, y, 0);
                        self.order(y, x, 0);
                    }
                    (BinaryOp::Eq, false) | (BinaryOp::Ne, true) => {
                        self.exclude(x, y);
                        self.exclude(y, x);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// Learns that `x` is not `y`, which tells something if `y` is one end of its range.
    fn exclude(&mut self, x: Value, y: Value) {
        let Range { low, high } = self.range(x);
        match self.range(y).single() {
            Some(end) if end == low => self.restrict(x, Range::new(low + 1, high)),
            Some(end) if end == high => self.restrict(x, Range::new(low, high - 1)),
            _ => {}
        }
    }

    /// Learns that `x + gap <= y`.
    fn order(&mut self, x: Value, y: Value, gap: i128) {
        let low = self.range(x).low;
        let high = self.range(y).high;
        self.restrict(x, Range::new(low, high - gap));
        self.restrict(y, Range::new(low + gap, high));
        if gap > 0 {
            self.learn_less(x, y);
        }
    }

    pub(super) fn mark(&self) -> usize {
        self.undo.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        for undo in self.undo.split_off(mark).into_iter().rev() {
            match undo {
                Undo::Range(value, range) => self.values[value].range = range,
                Undo::Computed(key) => _ = self.computed.remove(&key),
                Undo::Held(var, value) => _ = self.set_held(var, value),
                Undo::Statement(statement) => _ = self.statements.remove(&statement),
            }
        }
    }
}
