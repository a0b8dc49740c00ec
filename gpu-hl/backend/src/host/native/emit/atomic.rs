//! Atomic operations, one lane after another.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlags};

use super::form::{Clif, scalar_type};
use super::{ACCESS, Emitter};
use crate::host::layout::Place;
use crate::ir::{Access, AtomicOp, BinaryOp, Scalar, Value};

impl Emitter<'_, '_> {
    pub(super) fn atomic(
        &mut self,
        result: Value,
        op: AtomicOp,
        access: Access,
        operands: &[Value],
    ) {
        let at = self.addresses(access);
        let is_buffer = matches!(self.unit.layout.places[access.array], Place::Buffer { .. });
        let guard = access.guard.map(|guard| self.get(guard));
        let bits = self.wanted_lanes(guard.as_ref());
        let operands = [vec![at.index.clone()], self.forms(operands)].concat();
        let mut forms = self.each_lane(bits, &operands, &[at.scalar], |this, lane, scalars| {
            let address = this.address(&at, scalars[0], lane);
            let old = match is_buffer {
                true => this.among_threads(op, at.scalar, address, &scalars[1..]),
                false => this.within_group(op, at.scalar, address, &scalars[1..]),
            };
            match op {
                AtomicOp::Store => {
                    let zero = this.zero(at.scalar);
                    vec![this.lane(&zero, 0)]
                }
                _ => vec![old],
            }
        });
        self.define(result, forms.remove(0));
    }

    /// A group runs on one thread, so plain accesses will do.
    fn within_group(
        &mut self,
        op: AtomicOp,
        scalar: Scalar,
        address: Clif,
        operands: &[Clif],
    ) -> Clif {
        let old = self.b.ins().load(scalar_type(scalar), ACCESS, address, 0);
        let new = match op {
            AtomicOp::Load => return old,
            AtomicOp::Store | AtomicOp::Exchange => operands[0],
            AtomicOp::CompareExchange => {
                let bits = scalar_type(scalar).as_int();
                let [found, expected] = [old, operands[0]].map(|value| self.view(bits, value));
                let is_expected = self.b.ins().icmp(IntCC::Equal, found, expected);
                self.b.ins().select(is_expected, operands[1], old)
            }
            _ => self.scalar_binary(update(op, scalar).0, scalar, old, operands[0]),
        };
        self.b.ins().store(ACCESS, new, address, 0);
        old
    }

    /// Cranelift's atomics are sequentially consistent, which serves for every ordering.
    fn among_threads(
        &mut self,
        op: AtomicOp,
        scalar: Scalar,
        address: Clif,
        operands: &[Clif],
    ) -> Clif {
        let flags = MemFlags::trusted();
        let ty = scalar_type(scalar);
        let bits = ty.as_int();
        let words: Vec<_> = operands.iter().map(|&it| self.view(bits, it)).collect();
        let old = match op {
            AtomicOp::Load => self.b.ins().atomic_load(bits, flags, address),
            AtomicOp::CompareExchange => {
                self.b.ins().atomic_cas(flags, address, words[0], words[1])
            }
            AtomicOp::Store | AtomicOp::Exchange => {
                self.b
                    .ins()
                    .atomic_rmw(bits, flags, AtomicRmwOp::Xchg, address, words[0])
            }
            AtomicOp::Add if scalar.is_float() => {
                let [top, done] = self.new_blocks();
                let expected = self.b.append_block_param(top, bits);
                let first = self.b.ins().atomic_load(bits, flags, address);
                self.b.ins().jump(top, &[first.into()]);
                self.b.switch_to_block(top);
                let old = self.view(ty, expected);
                let sum = self.b.ins().fadd(old, operands[0]);
                let sum = self.view(bits, sum);
                let found = self.b.ins().atomic_cas(flags, address, expected, sum);
                let is_done = self.b.ins().icmp(IntCC::Equal, found, expected);
                self.b.ins().brif(is_done, done, &[], top, &[found.into()]);
                self.b.seal_block(top);
                self.enter(done);
                found
            }
            _ => self
                .b
                .ins()
                .atomic_rmw(bits, flags, update(op, scalar).1, address, words[0]),
        };
        self.view(ty, old)
    }
}

/// How `op` combines the old value with its operand, for the IR and for Cranelift.
fn update(op: AtomicOp, scalar: Scalar) -> (BinaryOp, AtomicRmwOp) {
    match op {
        AtomicOp::Add => (BinaryOp::Add, AtomicRmwOp::Add),
        AtomicOp::Sub => (BinaryOp::Sub, AtomicRmwOp::Sub),
        AtomicOp::Min if scalar.is_signed() => (BinaryOp::Min, AtomicRmwOp::Smin),
        AtomicOp::Max if scalar.is_signed() => (BinaryOp::Max, AtomicRmwOp::Smax),
        AtomicOp::Min => (BinaryOp::Min, AtomicRmwOp::Umin),
        AtomicOp::Max => (BinaryOp::Max, AtomicRmwOp::Umax),
        AtomicOp::And => (BinaryOp::And, AtomicRmwOp::And),
        AtomicOp::Or => (BinaryOp::Or, AtomicRmwOp::Or),
        AtomicOp::Xor => (BinaryOp::Xor, AtomicRmwOp::Xor),
        _ => unreachable!("the host lacks {op:?}"),
    }
}
