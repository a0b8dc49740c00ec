//! The constructs that are open, and the values that leave them.
//!
//! A block is begun in the IR only when a `break` first needs it. So a function that returns from a
//! branch which is chosen while building leaves no trace, and a constant that it returns is still
//! known.

use super::node::Kind;
use super::{Node, Trace};
use crate::ir::{BinaryOp, Label, UnaryOp};

pub(super) struct Scope {
    /// Zero while the IR has nothing for it.
    id: u32,
    label: Option<Label>,
    repeats: bool,
    /// The variables that take its result, or the result itself while `id` is zero.
    result: Option<Node>,
    reached: bool,
}

/// How control comes to the end of a construct.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::lang) enum Arrival {
    Falls,
    Breaks,
}

impl Trace {
    fn next_id(&mut self) -> u32 {
        self.begun += 1;
        self.begun
    }

    fn open(&mut self, real: bool, label: Option<Label>) -> usize {
        let id = if real { self.next_id() } else { 0 };
        self.scopes.push(Scope {
            id,
            label,
            repeats: label.is_some(),
            result: None,
            reached: false,
        });
        self.scopes.len() - 1
    }

    pub(super) fn innermost_scope(&self) -> u32 {
        self.scopes
            .iter()
            .rev()
            .map(|scope| scope.id)
            .find(|&id| id != 0)
            .unwrap_or(0)
    }

    /// Whether the latest assignment, made in the scope `id`, is the last one on every way to here.
    pub(super) fn still_holds(&self, id: u32) -> bool {
        let mut real = self.scopes.iter().rev().filter(|scope| scope.id != 0);
        real.find(|scope| scope.id == id || scope.repeats)
            .map_or(0, |scope| scope.id)
            == id
    }

    pub(super) fn is_in_a_loop(&self) -> bool {
        self.scopes.iter().any(|scope| scope.repeats)
    }

    /// The IR's depth outside all constructs of the kernel, or of the subroutine that is being
    /// defined.
    pub(super) fn outermost_depth(&self) -> usize {
        self.builder.depth() - self.scopes.iter().filter(|scope| scope.id != 0).count()
    }

    pub(in crate::lang) fn begin_block(&mut self) -> usize {
        self.open(false, None)
    }

    /// A condition that is known begins nothing in the IR.
    pub(in crate::lang) fn begin_if(&mut self, condition: Node) -> usize {
        let real = condition.int().is_none();
        if real {
            let condition = self.value(condition);
            self.builder.begin_if(condition);
        }
        self.open(real, None)
    }

    pub(in crate::lang) fn begin_else(&mut self, scope: usize) {
        self.builder.begin_else();
        self.scopes[scope].id = self.next_id();
    }

    pub(in crate::lang) fn begin_loop(&mut self) -> usize {
        let label = self.builder.begin_loop();
        self.open(true, Some(label))
    }

    /// Returns the scope and the counter.
    pub(in crate::lang) fn begin_for(&mut self, start: Node, end: Node) -> (usize, Node) {
        let start = self.value(start);
        let end = self.value(end);
        let (label, counter) = self.builder.begin_for(start, end);
        let scope = self.open(true, Some(label));
        self.scopes[scope].reached = true;
        (scope, counter.into())
    }

    /// Takes control, and `result`, to the end of `scope`.
    pub(in crate::lang) fn arrive(&mut self, scope: usize, arrival: Arrival, result: Option<Node>) {
        let result = result.map(|result| self.read(result));
        let is_real = |scope: &Scope| scope.id != 0;
        // What a subroutine's caller has open is below these in the IR.
        let above = self.scopes[scope..]
            .iter()
            .filter(|scope| is_real(scope))
            .count();
        let depth = self.builder.depth() - above;
        self.scopes[scope].reached = true;
        if above == 0 {
            self.scopes[scope].result = result;
            return;
        }
        if !is_real(&self.scopes[scope]) {
            self.scopes[scope].label = Some(self.builder.begin_block_at(depth));
            self.scopes[scope].id = self.next_id();
        }
        if let Some(result) = result {
            let variables = self.scopes[scope].result.unwrap_or_else(|| {
                self.map(result, &mut |trace, leaf| {
                    Node(Kind::Var(trace.builder.var_at(depth, trace.scalar(leaf))))
                })
            });
            self.scopes[scope].result = Some(variables);
            self.assign(variables, result);
        }
        if let Some(label) = self.scopes[scope]
            .label
            .filter(|_| arrival == Arrival::Breaks)
        {
            self.builder.break_from(label);
        }
    }

    /// Ends the innermost construct. Returns nothing if control cannot get past it, and otherwise
    /// its result, if any.
    pub(in crate::lang) fn end(&mut self) -> Option<Option<Node>> {
        let scope = self.scopes.pop().expect("a construct is ended once");
        if scope.id != 0 {
            self.builder.end();
        }
        scope
            .reached
            .then(|| scope.result.map(|result| self.read(result)))
    }

    /// Begins the right side of `left && right` or, if `op` is `Or`, of `left || right`.
    pub(in crate::lang) fn begin_right_side(&mut self, op: BinaryOp, left: Node) -> usize {
        let needed = if op == BinaryOp::And {
            left
        } else {
            self.unary(UnaryOp::Not, left)
        };
        self.begin_if(needed)
    }

    /// The result is an `And` or an `Or`, from which lowering learns of both sides.
    pub(in crate::lang) fn end_right_side(
        &mut self,
        scope: usize,
        op: BinaryOp,
        left: Node,
        right: Node,
    ) -> Node {
        let mut right = self.read(right);
        if self.builder.dissolve_harmless_if() {
            self.scopes.pop();
        } else {
            self.arrive(scope, Arrival::Falls, Some(right));
            right = self.end().flatten().unwrap_or(right);
        }
        self.binary(op, left, right)
    }

    /// Runs `define` as if nothing were open, which is how a subroutine's body starts.
    pub(in crate::lang) fn apart<R>(define: impl FnOnce() -> R) -> R {
        let (scopes, held) = super::with(|trace| {
            (
                std::mem::take(&mut trace.scopes),
                std::mem::take(&mut trace.held),
            )
        });
        let result = define();
        super::with(|trace| (trace.scopes, trace.held) = (scopes, held));
        result
    }
}
