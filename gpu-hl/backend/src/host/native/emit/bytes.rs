//! Bytes and `Bool`s of sixteen lanes in one vector, for work that never needs them wider.

use cranelift_codegen::ir::{InstBuilder, types};

use super::Emitter;
use super::form::{Clif, Form, Hints, Vectors};
use super::scalar::integer_condition;
use crate::ir::{BinaryOp, Scalar};

impl Emitter<'_, '_> {
    /// Whether one vector holds exactly a `scalar` for each lane.
    pub(super) fn fits_bytes(&self, scalar: Scalar) -> bool {
        self.width == 16 && scalar.size() == 1
    }

    /// The bytes of `form`, if it has them without being narrowed.
    pub(super) fn bytes(&mut self, form: &Form) -> Option<Clif> {
        match form.as_uniform() {
            _ if !self.fits_bytes(form.scalar) => None,
            Some(flag) if form.scalar == Scalar::Bool => {
                let mask = self.b.ins().ineg(flag);
                Some(self.b.ins().splat(types::I8X16, mask))
            }
            Some(byte) => Some(self.b.ins().splat(types::I8X16, byte)),
            None => form.hints()?.bytes,
        }
    }

    /// The bytes of a `form` that [fits](Self::fits_bytes). Its lanes are in range, so narrowing
    /// does not saturate.
    pub(super) fn narrowed(&mut self, form: &Form) -> Clif {
        self.bytes(form).unwrap_or_else(|| {
            let vectors = self.vectors(form);
            let low = self.b.ins().snarrow(vectors[0], vectors[1]);
            let high = self.b.ins().snarrow(vectors[2], vectors[3]);
            match form.scalar {
                Scalar::U8 => self.b.ins().unarrow(low, high),
                _ => self.b.ins().snarrow(low, high),
            }
        })
    }

    /// The form with these `bytes`. Its wider vectors cost nothing unless they are used.
    pub(super) fn with_bytes(&mut self, scalar: Scalar, bytes: Clif) -> Form {
        let is_signed = scalar != Scalar::U8;
        let halves = self.widen(is_signed, bytes);
        let vectors: Vectors = halves
            .into_iter()
            .flat_map(|half| self.widen(is_signed, half))
            .collect();
        let hints = Hints {
            bytes: Some(bytes),
            ..Hints::default()
        };
        Form::varying(scalar, vectors, hints)
    }

    /// The bytes of `x op y`, if both have theirs and an instruction does it.
    pub(super) fn binary_bytes(&mut self, op: BinaryOp, x: &Form, y: &Form) -> Option<Clif> {
        use BinaryOp::{Add, And, Max, Min, Or, Sub, Xor};
        let is_signed = x.scalar.is_signed();
        let [x, y] = [self.bytes(x)?, self.bytes(y)?];
        match op {
            _ if op.is_comparison() => {
                Some(self.b.ins().icmp(integer_condition(op, is_signed), x, y))
            }
            Add | Sub | And | Or | Xor | Min | Max => {
                Some(self.integer_binary(op, is_signed, x, y))
            }
            _ => None,
        }
    }

    /// The [ones](Hints::ones) of `x op y`. Memory holds a `Bool` as a byte that is not zero.
    pub(super) fn binary_ones(&mut self, op: BinaryOp, x: &Form, y: &Form) -> Option<Clif> {
        match op {
            BinaryOp::Ne if y.as_integer() == Some(0) && x.scalar != Scalar::Bool => {
                let bytes = self.bytes(x)?;
                let one = self.int(types::I8X16, 1);
                Some(self.b.ins().umin(bytes, one))
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                let [x, y] = [x.hints()?.ones?, y.hints()?.ones?];
                Some(self.integer_binary(op, false, x, y))
            }
            _ => None,
        }
    }

    pub(super) fn select_bytes(&mut self, condition: &Form, x: &Form, y: &Form) -> Option<Clif> {
        let [x, y] = [self.bytes(x)?, self.bytes(y)?];
        let mask = self.narrowed(condition);
        Some(self.b.ins().bitselect(mask, x, y))
    }

    pub(super) fn cast_bytes(&mut self, x: &Form, to: Scalar) -> Option<Clif> {
        match x.scalar {
            _ if !self.fits_bytes(to) => None,
            Scalar::Bool => Some(x.hints()?.ones.unwrap_or_else(|| {
                let mask = self.narrowed(x);
                self.b.ins().iabs(mask)
            })),
            _ => x.hints()?.bytes,
        }
    }
}
