//! The builder's control flow, and the operations that lanes do together.

use std::mem::take;

use super::{Builder, Open};
use crate::ir::{Label, MAX_DEPTH, Scalar, Scope, Shuffle, Stmt, Value, Vote};

impl Builder {
    /// Runs what `then` builds where `condition` holds.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.begin_if(condition);
        then(self);
        self.end();
    }

    /// Begins statements that run where `condition` holds, up to [`begin_else`](Self::begin_else)
    /// or [`end`](Self::end).
    pub fn begin_if(&mut self, condition: Value) {
        self.begin(Open::Then(condition));
    }

    /// Begins the other side of the innermost `if`.
    pub fn begin_else(&mut self) {
        if let Some((open, _)) = self.open.last_mut()
            && let Open::Then(condition) = *open
        {
            *open = Open::Else(condition, take(&mut self.kernel.body));
        } else {
            self.complain("an else has no if");
        }
        self.line = None;
    }

    /// Begins a block that runs once. Leaving one around a loop's body is `continue`; around a
    /// kernel's, `return`.
    pub fn begin_block(&mut self) -> Label {
        let label = self.kernel.labels.push(());
        self.begin(Open::Block(label));
        label
    }

    /// Begins a block that repeats until it is left.
    pub fn begin_loop(&mut self) -> Label {
        let label = self.kernel.labels.push(());
        self.begin(Open::Loop(label));
        label
    }

    /// Begins a loop over the integers `start..end`, and returns its label and its counter.
    pub fn begin_for(&mut self, start: Value, end: Value) -> (Label, Value) {
        let label = self.kernel.labels.push(());
        let counter = self.fresh(self.scalar(start));
        self.begin(Open::For {
            label,
            counter,
            start,
            end,
        });
        (label, counter)
    }

    /// Ends the innermost `if`, block or loop.
    pub fn end(&mut self) {
        let Some((open, before)) = self.open.pop() else {
            return self.complain("an end has no beginning");
        };
        let body = std::mem::replace(&mut self.kernel.body, before);
        self.line = None;
        // Keeping deeper statements would make even dropping them overflow the stack.
        if self.open.len() >= MAX_DEPTH {
            return self.complain(format!("blocks nest more than {MAX_DEPTH} deep"));
        }
        self.push(match open {
            Open::Subroutine(_, name) => {
                return self.complain(format!("an end has no beginning in `{name}`"));
            }
            Open::Then(condition) => Stmt::If {
                condition,
                then: body,
                otherwise: Vec::new(),
            },
            Open::Else(condition, then) => Stmt::If {
                condition,
                then,
                otherwise: body,
            },
            Open::Block(label) => Stmt::Block { label, body },
            Open::Loop(label) => Stmt::Loop { label, body },
            Open::For {
                label,
                counter,
                start,
                end,
            } => Stmt::For {
                label,
                counter,
                start,
                end,
                body,
            },
        });
    }

    /// Leaves the enclosing block or loop `label`.
    pub fn break_from(&mut self, label: Label) {
        self.push(Stmt::Break(label));
    }

    /// Waits for the rest of the group or subgroup, all of which must reach this barrier.
    pub fn barrier(&mut self, scope: Scope) {
        self.push(Stmt::Barrier(scope));
    }

    /// Keeps this lane's earlier accesses before its later ones, for lanes in `scope`.
    pub fn fence(&mut self, scope: Scope) {
        self.push(Stmt::Fence(scope));
    }

    /// Lets other lanes run for up to twice `nanoseconds`, a `U32`, on NVIDIA's GPUs. Elsewhere it
    /// takes no time.
    pub fn sleep(&mut self, nanoseconds: Value) {
        self.push(Stmt::Sleep(nanoseconds));
    }

    /// Another lane's `value`, chosen by `mode` and the `U32` `operand`. The whole subgroup must
    /// take part.
    pub fn shuffle(&mut self, mode: Shuffle, value: Value, operand: Value) -> Value {
        let result = self.fresh(self.scalar(value));
        self.push(Stmt::Shuffle {
            result,
            mode,
            value,
            operand,
        });
        result
    }

    /// Combines each lane's `predicate`. The whole subgroup must take part.
    pub fn vote(&mut self, vote: Vote, predicate: Value) -> Value {
        let result = self.fresh(vote.result());
        self.push(Stmt::Vote {
            result,
            vote,
            predicate,
        });
        result
    }

    /// A `U64` with bit `n` set if lane `n` of the subgroup has the same integer `value` as this
    /// lane. The whole subgroup must take part.
    pub fn match_any(&mut self, value: Value) -> Value {
        let result = self.fresh(Scalar::U64);
        self.push(Stmt::Match { result, value });
        result
    }

    /// The `value` of the group's first lane. It is a barrier, and barriers may depend on its
    /// result.
    pub fn broadcast(&mut self, value: Value) -> Value {
        let result = self.fresh(self.scalar(value));
        self.push(Stmt::Broadcast { result, value });
        result
    }

    pub(super) fn begin(&mut self, open: Open) {
        self.open.push((open, take(&mut self.kernel.body)));
    }
}
