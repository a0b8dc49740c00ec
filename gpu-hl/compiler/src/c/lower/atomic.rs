//! `atomicAdd` and its kin.

use super::arithmetic::convert;
use super::place::{Place, Storage};
use super::{Datum, Lowering, Number};
use crate::DType;
use crate::c::builtins::Atomic;
use crate::c::diagnostic::fail;
use crate::c::types::Type;
use crate::ir::{AtomicOp, BinaryOp, Builder, Scalar, UnaryOp, Value};

/// One real number of an output.
#[derive(Clone, Copy)]
struct Target {
    operand: usize,
    index: Value,
    part: u32,
}

impl Lowering<'_> {
    /// Gives what `place` held before. Each part of a complex number changes by itself.
    pub(super) fn atomic(
        &mut self,
        atomic: Atomic,
        place: &Place<'_>,
        operands: &[Number],
    ) -> Datum {
        let Type::Scalar(scalar) = place.ty else {
            unreachable!("typing gives an atomic a number")
        };
        let operands: Vec<_> = operands
            .iter()
            .map(|&operand| Datum::from(convert(self.b, operand, scalar)).parts())
            .collect();
        let of_part = |part: u32| Vec::from_iter(operands.iter().map(|parts| parts[part as usize]));

        self.at_chosen_part(place, place.ty, |this, first| match place.storage {
            Storage::Operand { operand, .. }
                if matches!(this.environment.dtype(operand), DType::F16 | DType::BF16) =>
            {
                this.outcome = fail(
                    place.span,
                    "an atomic needs an element of 32 bits or more, not a 16-bit float",
                );
                this.zero(place.ty)
            }
            Storage::Operand { operand, index } => {
                this.locate(place.span);
                let old = (0..scalar.parts()).map(|part| {
                    this.update_output(
                        atomic,
                        Target {
                            operand,
                            index,
                            part: first + part,
                        },
                        &of_part(part),
                    )
                });
                Datum::new(place.ty, old.collect())
            }
            // No other element can reach a local.
            _ => {
                let old = this.load_at(place, first);
                let new = (0..)
                    .zip(old.parts())
                    .map(|(part, old)| updated(this.b, atomic, old, &of_part(part)));
                let new: Vec<_> = new.collect();
                this.store_at(place, first, &new);
                old
            }
        })
    }

    fn update_output(&mut self, atomic: Atomic, target: Target, operands: &[Value]) -> Value {
        let is_float = self.b.scalar(operands[0]).is_float();
        let op = match atomic {
            Atomic::Sub if is_float => {
                let opposite = self.b.unary(UnaryOp::Neg, operands[0]);
                return self.instruction(AtomicOp::Add, target, &[opposite]);
            }
            Atomic::Min | Atomic::Max if is_float => {
                return self.update_by_retrying(atomic, target, operands);
            }
            Atomic::Increment | Atomic::Decrement => {
                return self.update_by_retrying(atomic, target, operands);
            }
            Atomic::Add => AtomicOp::Add,
            Atomic::Sub => AtomicOp::Sub,
            Atomic::Exchange => AtomicOp::Exchange,
            Atomic::CompareExchange => AtomicOp::CompareExchange,
            Atomic::Min => AtomicOp::Min,
            Atomic::Max => AtomicOp::Max,
            Atomic::And => AtomicOp::And,
            Atomic::Or => AtomicOp::Or,
            Atomic::Xor => AtomicOp::Xor,
        };
        self.instruction(op, target, operands)
    }

    /// Compares and exchanges until no other lane has come between. An index out of range reads as
    /// zero each time, so the loop ends then too.
    fn update_by_retrying(&mut self, atomic: Atomic, target: Target, operands: &[Value]) -> Value {
        let initial = self.instruction(AtomicOp::Load, target, &[]);
        let seen = self.b.var("seen", initial);
        let retry = self.b.begin_loop();

        let expected = self.b.read(seen);
        let new = updated(self.b, atomic, expected, operands);
        let is_unchanged = same_bits(self.b, new, expected);
        self.b.when(is_unchanged, |b| b.break_from(retry));

        let found = self.instruction(AtomicOp::CompareExchange, target, &[expected, new]);
        self.b.assign(seen, found);
        let is_done = same_bits(self.b, found, expected);
        self.b.when(is_done, |b| b.break_from(retry));
        self.b.end();
        self.b.read(seen)
    }

    fn instruction(
        &mut self,
        op: AtomicOp,
        Target {
            operand,
            index,
            part,
        }: Target,
        operands: &[Value],
    ) -> Value {
        self.environment
            .atomic(self.b, op, operand, index, part, operands)
    }
}

/// What `atomic` makes of `old`.
fn updated(b: &mut Builder, atomic: Atomic, old: Value, operands: &[Value]) -> Value {
    let operand = operands[0];
    match atomic {
        Atomic::Add => b.add(old, operand),
        Atomic::Sub => b.sub(old, operand),
        Atomic::Min => b.binary(BinaryOp::Min, old, operand),
        Atomic::Max => b.binary(BinaryOp::Max, old, operand),
        Atomic::And => b.and(old, operand),
        Atomic::Or => b.or(old, operand),
        Atomic::Xor => b.binary(BinaryOp::Xor, old, operand),
        Atomic::Exchange => operand,
        Atomic::CompareExchange => {
            let matches = same_bits(b, old, operand);
            b.select(matches, operands[1], old)
        }
        Atomic::Increment => {
            let is_below = b.lt(old, operand);
            let next = b.with_int(BinaryOp::Add, old, 1);
            let zero = b.int(b.scalar(old), 0);
            b.select(is_below, next, zero)
        }
        Atomic::Decrement => {
            // Zero wraps to the greatest number, which gives the operand as anything above that
            // does.
            let previous = b.with_int(BinaryOp::Sub, old, 1);
            b.binary(BinaryOp::Min, previous, operand)
        }
    }
}

fn same_bits(b: &mut Builder, x: Value, y: Value) -> Value {
    let word = if b.scalar(x).size() == 4 {
        Scalar::U32
    } else {
        Scalar::U64
    };
    let [x, y] = [x, y].map(|value| b.bit_cast(value, word));
    b.eq(x, y)
}
