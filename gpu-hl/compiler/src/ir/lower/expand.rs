//! Spells out what back ends need not know: group broadcasts, subgroups of one lane, and rounding
//! to bfloat16 where no instruction does it.

use crate::ir::{
    Architecture, BinaryOp, Block, Builder, Builtin, Constant, Expr, KernelData, Scalar, Scope,
    Stmt, Target, UnaryOp, Value,
};

pub(super) fn expand(mut kernel: KernelData, target: &Target) -> KernelData {
    let body = std::mem::take(&mut kernel.body);
    let mut routines = std::mem::take(&mut kernel.routines);
    let mut b = Builder::reopen(kernel);
    for routine in routines.values_mut() {
        let statements = std::mem::take(&mut routine.body);
        routine.body = b.aside(|b| block(b, statements, target));
    }
    block(&mut b, body, target);
    KernelData {
        routines,
        ..b.close()
    }
}

fn block(b: &mut Builder, body: Block, target: &Target) {
    let width = target.subgroup_width;
    let has_bfloat = matches!(target.architecture, Architecture::Nvidia { major: 8.., .. });
    for mut stmt in body {
        for nested in stmt.blocks_mut() {
            let statements = std::mem::take(nested);
            *nested = b.aside(|b| block(b, statements, target));
        }
        let same = |result, value| Stmt::Let(result, Expr::Cast(value));
        let constant = |result, n: u32| Stmt::Let(result, Expr::Const(Constant::from(n)));
        let stmt = match stmt {
            Stmt::Broadcast { result, value } => same(result, broadcast(b, value)),
            Stmt::Let(result, Expr::Builtin(Builtin::SubgroupWidth)) => constant(result, width),
            Stmt::Let(result, Expr::Unary(UnaryOp::FloatToBfloat, x)) if !has_bfloat => {
                same(result, round_to_bfloat(b, x))
            }
            _ if width > 1 => stmt,
            Stmt::Let(result, Expr::Builtin(Builtin::Lane)) => constant(result, 0),
            Stmt::Let(result, Expr::Builtin(Builtin::SubgroupId)) => {
                same(result, b.builtin(Builtin::LocalIndex))
            }
            Stmt::Shuffle { result, value, .. }
            | Stmt::Vote {
                result,
                predicate: value,
                ..
            } => same(result, value),
            Stmt::Match { result, .. } => Stmt::Let(result, Expr::Const(Constant::from(1u64))),
            Stmt::Barrier(Scope::Subgroup) | Stmt::Fence(Scope::Subgroup) => continue,
            _ => stmt,
        };
        b.push(stmt);
    }
}

/// A bfloat16 is the high half of an `F32`, so rounding to it is rounding the bits as an integer.
fn round_to_bfloat(b: &mut Builder, x: Value) -> Value {
    let bits = b.bit_cast(x, Scalar::U32);
    let kept = b.with_int(BinaryOp::Shr, bits, 16);
    let odd = b.with_int(BinaryOp::And, kept, 1);
    let bias = b.with_int(BinaryOp::Add, odd, 0x7fff);
    let biased = b.add(bits, bias);
    let rounded = b.with_int(BinaryOp::Shr, biased, 16);
    // Rounding could turn a NaN into an infinity or a zero.
    let quiet = b.with_int(BinaryOp::Or, kept, 0x40);
    let is_nan = b.ne(x, x);
    let result = b.select(is_nan, quiet, rounded);
    b.cast(result, Scalar::U16)
}

fn broadcast(b: &mut Builder, value: Value) -> Value {
    let scalar = b.scalar(value);
    let stored = if scalar == Scalar::Bool {
        Scalar::U32
    } else {
        scalar
    };
    let slot = b.shared("broadcast", stored, 1);
    // SAFETY: the first lane writes it before the barrier after which it is read.
    unsafe { b.skip_clearing(slot) };
    let lane = b.builtin(Builtin::LocalIndex);
    let zero = b.constant(0u32);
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
