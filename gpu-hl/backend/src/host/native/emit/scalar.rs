//! Arithmetic on one scalar. It also runs on lanes that hold anything, so none of it can trap.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, types};

use super::Emitter;
use super::form::{Clif, vector_type};
use crate::ir::{BinaryOp, Scalar, UnaryOp};

impl Emitter<'_, '_> {
    /// On an integer or a `Bool`.
    pub(super) fn scalar_unary(&mut self, op: UnaryOp, scalar: Scalar, x: Clif) -> Clif {
        let count = match op {
            UnaryOp::Not if scalar == Scalar::Bool => return self.not(x),
            UnaryOp::Not => return self.b.ins().bnot(x),
            UnaryOp::Neg => return self.b.ins().ineg(x),
            UnaryOp::Abs if scalar.is_signed() => return self.b.ins().iabs(x),
            UnaryOp::Abs => return x,
            UnaryOp::ReverseBits => return self.b.ins().bitrev(x),
            UnaryOp::CountOnes => self.b.ins().popcnt(x),
            UnaryOp::LeadingZeros => self.b.ins().clz(x),
            UnaryOp::TrailingZeros => self.b.ins().ctz(x),
            _ => unreachable!("{op:?} does not take an integer"),
        };
        self.resize(count, false, types::I32)
    }

    /// Of a `Bool`. Cranelift folds this form into the comparison that gave it.
    pub(super) fn not(&mut self, x: Clif) -> Clif {
        self.b.ins().icmp_imm(IntCC::Equal, x, 0)
    }

    pub(super) fn scalar_binary(&mut self, op: BinaryOp, scalar: Scalar, x: Clif, y: Clif) -> Clif {
        let is_signed = scalar.is_signed();
        match op {
            BinaryOp::Min | BinaryOp::Max if scalar.is_float() => {
                // Vector instructions do it without a branch.
                let [x, y] = [x, y].map(|it| self.in_first_lane(scalar, it));
                let chosen = self.float_binary(op, x, y);
                self.b.ins().extractlane(chosen, 0)
            }
            _ if scalar.is_float() => self.float_binary(op, x, y),
            _ if op.is_comparison() => self.b.ins().icmp(integer_condition(op, is_signed), x, y),
            _ if op.is_division() => self.divide(op, scalar, x, y),
            BinaryOp::MulHigh if is_signed => self.b.ins().smulhi(x, y),
            BinaryOp::MulHigh => self.b.ins().umulhi(x, y),
            _ => self.integer_binary(op, is_signed, x, y),
        }
    }

    /// A vector that starts with `x`. In a chain of operations, it is the one that `x` came from.
    fn in_first_lane(&mut self, scalar: Scalar, x: Clif) -> Clif {
        let dfg = &self.b.func.dfg;
        match dfg.value_def(x).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::BinaryImm8 {
                opcode: Opcode::Extractlane,
                arg,
                imm: 0,
            }) => arg,
            _ => self.b.ins().splat(vector_type(scalar), x),
        }
    }

    /// The operations whose instructions take scalars and vectors alike. A shift's count is a
    /// scalar, which Cranelift takes modulo the width.
    pub(super) fn integer_binary(
        &mut self,
        op: BinaryOp,
        is_signed: bool,
        x: Clif,
        y: Clif,
    ) -> Clif {
        let ins = self.b.ins();
        match op {
            BinaryOp::Add => ins.iadd(x, y),
            BinaryOp::Sub => ins.isub(x, y),
            BinaryOp::Mul => ins.imul(x, y),
            BinaryOp::And => ins.band(x, y),
            BinaryOp::Or => ins.bor(x, y),
            BinaryOp::Xor => ins.bxor(x, y),
            BinaryOp::Shl => ins.ishl(x, y),
            BinaryOp::Shr if is_signed => ins.sshr(x, y),
            BinaryOp::Shr => ins.ushr(x, y),
            BinaryOp::Min if is_signed => ins.smin(x, y),
            BinaryOp::Max if is_signed => ins.smax(x, y),
            BinaryOp::Min => ins.umin(x, y),
            BinaryOp::Max => ins.umax(x, y),
            _ => unreachable!("{op:?} does not take integers"),
        }
    }

    /// Divides the magnitudes, since the processor traps on the least integer divided by -1.
    fn divide(&mut self, op: BinaryOp, scalar: Scalar, x: Clif, y: Clif) -> Clif {
        if !scalar.is_signed() {
            return self.divide_unsigned(op, x, y);
        }
        let [dividend, divisor] = [x, y].map(|value| self.b.ins().iabs(value));
        let magnitude = self.divide_unsigned(op, dividend, divisor);
        let negated = self.b.ins().ineg(magnitude);
        let sign = match op {
            BinaryOp::Div => self.b.ins().bxor(x, y),
            _ => x,
        };
        let is_negative = self.b.ins().icmp_imm(IntCC::SignedLessThan, sign, 0);
        let result = self.b.ins().select(is_negative, negated, magnitude);
        match op {
            BinaryOp::RemEuclid => self.raise_remainder(result, y),
            _ => result,
        }
    }

    /// A divisor of 0 would trap, and becomes 1.
    fn divide_unsigned(&mut self, op: BinaryOp, x: Clif, mut y: Clif) -> Clif {
        // Cranelift turns a division by a constant into a product.
        if !self.is_positive_constant(y) {
            let one = self.int(self.type_of(y), 1);
            y = self.b.ins().umax(y, one);
        }
        match op {
            BinaryOp::Div => self.b.ins().udiv(x, y),
            _ => self.b.ins().urem(x, y),
        }
    }

    fn is_positive_constant(&self, x: Clif) -> bool {
        let dfg = &self.b.func.dfg;
        let definition = dfg.value_def(x).inst().map(|inst| dfg.insts[inst]);
        matches!(definition, Some(InstructionData::UnaryImm { imm, .. }) if imm.bits() > 0)
    }

    /// Adds the divisor's magnitude to a remainder that is negative, in a scalar or a vector.
    pub(super) fn raise_remainder(&mut self, remainder: Clif, divisor: Clif) -> Clif {
        let bits = self.type_of(remainder).lane_bits();
        let sign = self.b.ins().sshr_imm(remainder, i64::from(bits) - 1);
        let magnitude = self.b.ins().iabs(divisor);
        let step = self.b.ins().band(sign, magnitude);
        self.b.ins().iadd(remainder, step)
    }

    /// Floats go through integer registers, since x86-64 would branch to select them.
    pub(super) fn scalar_select(&mut self, condition: Clif, x: Clif, y: Clif) -> Clif {
        let ty = self.type_of(x);
        let [x, y] = [x, y].map(|value| self.view(ty.as_int(), value));
        let chosen = self.b.ins().select(condition, x, y);
        self.view(ty, chosen)
    }

    /// On a scalar or a vector.
    pub(super) fn float_unary(&mut self, op: UnaryOp, x: Clif) -> Clif {
        match op {
            UnaryOp::Neg => self.b.ins().fneg(x),
            UnaryOp::Abs => self.b.ins().fabs(x),
            UnaryOp::Sqrt => self.b.ins().sqrt(x),
            UnaryOp::Floor => self.b.ins().floor(x),
            UnaryOp::Ceil => self.b.ins().ceil(x),
            UnaryOp::Trunc => self.b.ins().trunc(x),
            UnaryOp::RoundTiesEven => self.b.ins().nearest(x),
            UnaryOp::Round => {
                // With the float just below a half, only a true tie rounds up to the next integer.
                let ty = self.type_of(x);
                let bits = match ty.lane_type() {
                    types::F32 => i64::from(0.5f32.next_down().to_bits()),
                    _ => 0.5f64.next_down().to_bits() as i64,
                };
                let half = self.int(ty.as_int(), bits);
                let half = self.view(ty, half);
                let away = self.float_binary(BinaryOp::CopySign, half, x);
                let moved = self.b.ins().fadd(x, away);
                self.b.ins().trunc(moved)
            }
            _ => unreachable!("{op:?} does not take a float"),
        }
    }

    /// On scalars or vectors, but `Min` and `Max` only on vectors.
    pub(super) fn float_binary(&mut self, op: BinaryOp, x: Clif, y: Clif) -> Clif {
        match op {
            BinaryOp::Add => self.b.ins().fadd(x, y),
            BinaryOp::Sub => self.b.ins().fsub(x, y),
            BinaryOp::Mul => self.b.ins().fmul(x, y),
            BinaryOp::Div => self.b.ins().fdiv(x, y),
            BinaryOp::Eq => self.b.ins().fcmp(FloatCC::Equal, x, y),
            BinaryOp::Ne => self.b.ins().fcmp(FloatCC::NotEqual, x, y),
            BinaryOp::Lt => self.b.ins().fcmp(FloatCC::LessThan, x, y),
            BinaryOp::Le => self.b.ins().fcmp(FloatCC::LessThanOrEqual, x, y),
            BinaryOp::Min | BinaryOp::Max => self.float_extreme(op, x, y),
            BinaryOp::CopySign if self.type_of(x).is_vector() => {
                let ty = self.type_of(x);
                let sign = self.int(ty, 1 << (ty.lane_bits() - 1));
                self.b.ins().bitselect(sign, y, x)
            }
            BinaryOp::CopySign => self.b.ins().fcopysign(x, y),
            _ => unreachable!("{op:?} does not take floats"),
        }
    }
}

pub(super) fn integer_condition(op: BinaryOp, is_signed: bool) -> IntCC {
    match op {
        BinaryOp::Eq => IntCC::Equal,
        BinaryOp::Ne => IntCC::NotEqual,
        BinaryOp::Lt if is_signed => IntCC::SignedLessThan,
        BinaryOp::Le if is_signed => IntCC::SignedLessThanOrEqual,
        BinaryOp::Lt => IntCC::UnsignedLessThan,
        BinaryOp::Le => IntCC::UnsignedLessThanOrEqual,
        _ => unreachable!("{op:?} is no comparison"),
    }
}
