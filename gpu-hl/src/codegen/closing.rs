//! Barriers that OpenCL C is given beyond the kernel's own.
//!
//! After a barrier that a group may go around, PoCL can send every lane the way of the first, also past a check. It does
//! not if all those ways meet in another barrier.

use std::slice;

use super::Dialect;
use crate::ir::{Scope, Stmt};

/// Whether a barrier is added to the end of `block`: statements follow its last one, and no lane can leave them early.
pub(super) fn ends_in_barrier(dialect: Dialect, block: &[Stmt]) -> bool {
    !dialect.has_ptx()
        && block.iter().rposition(waits).is_some_and(|last| last + 1 < block.len() && !can_be_left(&block[last..]))
}

/// Whether a barrier follows `block`, a [`Stmt::Block`] that some lanes may leave early.
pub(super) fn joins_in_barrier(dialect: Dialect, block: &Stmt) -> bool {
    let Stmt::Block { body, .. } = block else { return false };
    !dialect.has_ptx()
        && body.iter().rposition(waits).is_some_and(|last| can_be_left(&body[last..]))
        && !can_be_left(slice::from_ref(block))
}

fn waits(stmt: &Stmt) -> bool {
    Stmt::walk(slice::from_ref(stmt)).any(|stmt| matches!(stmt, Stmt::Barrier(Scope::Group)))
}

/// Whether it has a break from something around it.
fn can_be_left(block: &[Stmt]) -> bool {
    let mut inner = Vec::new();
    Stmt::walk(block).any(|stmt| {
        if let Stmt::Block { label, .. } | Stmt::Loop { label, .. } | Stmt::For { label, .. } = stmt {
            inner.push(*label);
        }
        matches!(stmt, Stmt::Break(label) if !inner.contains(label))
    })
}
