//! Conversions between `f32` and IEEE 754's half precision, for which Cranelift has no
//! instructions.

use super::Emitter;
use super::form::Form;
use crate::ir::BinaryOp::{self, Add, And, Lt, Min, Mul, Or, Shl, Shr, Sub};
use crate::ir::{Constant, Scalar};

/// How many more bits of fraction an `f32` has.
const SPARE_BITS: u32 = 13;
/// How much greater the bias of its exponent is, in the exponent's place.
const BIAS_DIFFERENCE: u32 = (127 - 15) << 23;
const HALF_INFINITY: u32 = 0x7c00;
const HALF_QUIET_NAN: u32 = 0x7e00;
const LEAST_NORMAL_HALF: u32 = 0x0400;

impl Emitter<'_, '_> {
    pub(super) fn half_to_float(&mut self, half: &Form) -> Form {
        let bits = self.cast(half, Scalar::U32);
        let magnitude = self.with(And, &bits, 0x7fff_u32);
        let placed = self.with(Shl, &magnitude, SPARE_BITS);
        let normal = self.with(Add, &placed, BIAS_DIFFERENCE);

        // A subnormal half is its bits times 2^-24.
        let count = self.cast(&magnitude, Scalar::I32);
        let count = self.cast(&count, Scalar::F32);
        let subnormal = self.with(Mul, &count, 1.0f32 / (1 << 24) as f32);
        let subnormal = self.bitcast(&subnormal, Scalar::U32);
        let finite = self.below(&magnitude, LEAST_NORMAL_HALF, &subnormal, &normal);

        let infinity = self.with(Or, &placed, f32::INFINITY.to_bits());
        let nan = self.with(Or, &infinity, 1u32 << 22);
        let special = self.below(&magnitude, HALF_INFINITY + 1, &infinity, &nan);
        let unsigned = self.below(&magnitude, HALF_INFINITY, &finite, &special);

        let sign = self.with(And, &bits, 0x8000_u32);
        let sign = self.with(Shl, &sign, 16u32);
        let signed = self.binary(Or, &unsigned, &sign);
        self.bitcast(&signed, Scalar::F32)
    }

    pub(super) fn float_to_half(&mut self, float: &Form) -> Form {
        let bits = self.bitcast(float, Scalar::U32);
        let magnitude = self.with(And, &bits, 0x7fff_ffff_u32);
        let kept = self.with(Shr, &magnitude, SPARE_BITS);

        // Round the bits as an integer, ties to even. A carry goes into the exponent.
        let odd = self.with(And, &kept, 1u32);
        let rebiased = self.with(Sub, &magnitude, BIAS_DIFFERENCE - 0xfff);
        let nudged = self.binary(Add, &rebiased, &odd);
        let rounded = self.with(Shr, &nudged, SPARE_BITS);
        let normal = self.with(Min, &rounded, HALF_INFINITY);

        // The last place of 0.5 is that of a subnormal half, so the sum rounds to one.
        let positive = self.bitcast(&magnitude, Scalar::F32);
        let sum = self.with(Add, &positive, 0.5f32);
        let sum = self.bitcast(&sum, Scalar::U32);
        let subnormal = self.with(Sub, &sum, 0.5f32.to_bits());
        let least_normal = (LEAST_NORMAL_HALF << SPARE_BITS) + BIAS_DIFFERENCE;
        let number = self.below(&magnitude, least_normal, &subnormal, &normal);

        let payload = self.with(And, &kept, LEAST_NORMAL_HALF - 1);
        let nan = self.with(Or, &payload, HALF_QUIET_NAN);
        let unsigned = self.below(&magnitude, f32::INFINITY.to_bits() + 1, &number, &nan);

        let sign = self.with(Shr, &bits, 16u32);
        let sign = self.with(And, &sign, 0x8000_u32);
        let signed = self.binary(Or, &unsigned, &sign);
        self.cast(&signed, Scalar::U16)
    }

    fn with(&mut self, op: BinaryOp, x: &Form, constant: impl Into<Constant>) -> Form {
        let y = self.constant(constant.into());
        self.binary(op, x, &y)
    }

    /// `then` where `magnitude` is below `limit`, and elsewhere `otherwise`. Both are below 2^31,
    /// and signed vectors compare more quickly.
    fn below(&mut self, magnitude: &Form, limit: u32, then: &Form, otherwise: &Form) -> Form {
        let magnitude = self.cast(magnitude, Scalar::I32);
        let is_below = self.with(Lt, &magnitude, limit as i32);
        self.select(&is_below, then, otherwise)
    }
}
