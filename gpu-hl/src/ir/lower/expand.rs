//! Spells out what back ends need not know: group broadcasts, and subgroups of one lane.

use crate::ir::{Block, Builder, Builtin, Constant, Expr, Kernel, Scalar, Scope, Stmt, Target, Value};

pub(super) fn expand(mut kernel: Kernel, target: &Target) -> Kernel {
    let body = std::mem::take(&mut kernel.body);
    let mut routines = std::mem::take(&mut kernel.routines);
    let mut b = Builder::reopen(kernel);
    for routine in routines.values_mut() {
        let statements = std::mem::take(&mut routine.body);
        routine.body = b.aside(|b| block(b, statements, target.subgroup_width));
    }
    block(&mut b, body, target.subgroup_width);
    Kernel { routines, ..b.close() }
}

fn block(b: &mut Builder, body: Block, width: u32) {
    for mut stmt in body {
        for nested in stmt.blocks_mut() {
            let statements = std::mem::take(nested);
            *nested = b.aside(|b| block(b, statements, width));
        }
        let same = |result, value| Stmt::Let(result, Expr::Cast(value));
        let constant = |result, n: u32| Stmt::Let(result, Expr::Const(Constant::from(n)));
        let stmt = match stmt {
            Stmt::Broadcast { result, value } => same(result, broadcast(b, value)),
            Stmt::Let(result, Expr::Builtin(Builtin::SubgroupWidth)) => constant(result, width),
            _ if width > 1 => stmt,
            Stmt::Let(result, Expr::Builtin(Builtin::Lane)) => constant(result, 0),
            Stmt::Let(result, Expr::Builtin(Builtin::SubgroupId)) => same(result, b.builtin(Builtin::LocalIndex)),
            Stmt::Shuffle { result, value, .. } | Stmt::Vote { result, predicate: value, .. } => same(result, value),
            Stmt::Match { result, .. } => Stmt::Let(result, Expr::Const(Constant::from(1u64))),
            Stmt::Barrier(Scope::Subgroup) | Stmt::Fence(Scope::Subgroup) => continue,
            _ => stmt,
        };
        b.push(stmt);
    }
}

fn broadcast(b: &mut Builder, value: Value) -> Value {
    let scalar = b.scalar(value);
    let stored = if scalar == Scalar::Bool { Scalar::U32 } else { scalar };
    let slot = b.shared("broadcast", stored, 1);
    // SAFETY: the first lane writes it before the barrier after which it is read.
    unsafe { b.skip_clearing(slot) };
    let (lane, zero) = (b.builtin(Builtin::LocalIndex), b.constant(0u32));
    let first = b.eq(lane, zero);
    b.when(first, |b| {
        let value = b.cast(value, stored);
        b.store(slot, zero, value);
    });
    b.barrier(Scope::Group);
    let result = b.load(slot, zero);
    // In a loop, the first lane must not write the next value while others still read this one.
    b.barrier(Scope::Group);
    b.cast(result, scalar)
}
