//! Conversions, with the meaning of Rust's `as`.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, types};

use super::Emitter;
use super::form::{Clif, Form, Shape, Vectors, scalar_type, vector_type};
use crate::ir::Scalar;

impl Emitter<'_, '_> {
    pub(super) fn cast(&mut self, x: &Form, to: Scalar) -> Form {
        let from = x.scalar;
        if from == to {
            return x.clone();
        }
        if x.as_uniform().is_none()
            && let Some(bytes) = self.cast_bytes(x, to)
        {
            return self.with_bytes(to, bytes);
        }
        let has_bytes = x.hints().is_some_and(|hints| hints.bytes.is_some());
        if from == Scalar::Bool
            && has_bytes
            && let Some(ones) = self.cast_bytes(x, Scalar::U8)
        {
            let bytes = self.with_bytes(Scalar::U8, ones);
            let mut wider = self.cast(&bytes, to);
            if let Shape::Varying(_, hints) = &mut wider.shape {
                hints.bytes = to.is_integer().then_some(ones);
            }
            return wider;
        }
        let vectors = match x.as_uniform() {
            Some(_) => None,
            None => self.vector_cast(x, to),
        };
        match vectors {
            Some(vectors) => Form::varying(to, vectors, self.cast_ramp(x, to).into()),
            None => self.unrolled(to, std::slice::from_ref(x), |this, x| {
                this.scalar_cast(from, to, x[0])
            }),
        }
    }

    pub(super) fn bitcast(&mut self, x: &Form, to: Scalar) -> Form {
        if x.scalar.is_integer() && to.is_integer() {
            return self.cast(x, to);
        }
        let ty = match x.as_uniform() {
            Some(_) => scalar_type(to),
            None => vector_type(to),
        };
        self.lanewise(to, std::slice::from_ref(x), |this, x| this.view(ty, x[0]))
    }

    fn scalar_cast(&mut self, from: Scalar, to: Scalar, x: Clif) -> Clif {
        let ty = scalar_type(to);
        match (from.is_float(), to.is_float()) {
            (false, false) => self.resize(x, from.is_signed(), ty),
            (true, true) if to == Scalar::F64 => self.b.ins().fpromote(ty, x),
            (true, true) => self.b.ins().fdemote(ty, x),
            (false, true) if from == Scalar::U64 => self.b.ins().fcvt_from_uint(ty, x),
            (false, true) => {
                let wide = self.resize(x, from.is_signed(), types::I64);
                self.b.ins().fcvt_from_sint(ty, wide)
            }
            (true, false) if to.size() < 4 => {
                let integer = self.b.ins().fcvt_to_sint_sat(types::I32, x);
                let clamped = self.clamp(integer, to);
                self.b.ins().ireduce(ty, clamped)
            }
            (true, false) if to.is_signed() => self.b.ins().fcvt_to_sint_sat(ty, x),
            (true, false) => self.b.ins().fcvt_to_uint_sat(ty, x),
        }
    }

    /// Four `f32`s as `i32`s. On x86-64 this is shorter than Cranelift's own.
    fn saturate(&mut self, x: Clif) -> Clif {
        if !cfg!(target_arch = "x86_64") {
            return self.b.ins().fcvt_to_sint_sat(types::I32X4, x);
        }
        // The instruction gives the least integer for all that is out of range, and for a NaN.
        let converted = self.b.ins().x86_cvtt2dq(types::I32X4, x);
        let limit = self.int(types::F32X4, ((1u32 << 31) as f32).to_bits().into());
        let is_too_great = self.b.ins().fcmp(FloatCC::LessThanOrEqual, limit, x);
        let is_number = self.b.ins().fcmp(FloatCC::Equal, x, x);
        let saturated = self.b.ins().bxor(converted, is_too_great);
        self.b.ins().band(saturated, is_number)
    }

    /// Brings signed 32-bit integers into the range of a narrower type.
    fn clamp(&mut self, x: Clif, to: Scalar) -> Clif {
        let (least, greatest) = to.bounds();
        let [least, greatest] =
            [least, greatest].map(|bound| self.int(self.type_of(x), bound as i64));
        let raised = self.b.ins().smax(x, least);
        self.b.ins().smin(raised, greatest)
    }

    /// Returns nothing if no vector instructions do it.
    fn vector_cast(&mut self, x: &Form, to: Scalar) -> Option<Vectors> {
        let from = x.scalar;
        let mut xs = self.vectors(x);
        if from == Scalar::Bool {
            let wide = x.hints().and_then(|hints| hints.wide.clone());
            if let (Some(masks), Scalar::I64 | Scalar::U64) = (wide, to) {
                return Some(self.map(&masks, |this, x| this.b.ins().ushr_imm(x, 63)));
            }
            xs = self.map(&xs, |this, x| this.b.ins().ushr_imm(x, 31));
        }
        let is_wide = from.size() == 8;
        Some(match (from, to) {
            (Scalar::F32, Scalar::F64) => xs.iter().flat_map(|&x| self.doubles(from, x)).collect(),
            (Scalar::F64, Scalar::F32) => {
                let halves = self.map(&xs, |this, x| this.b.ins().fvdemote(x));
                let pairs = halves.chunks(2).map(|pair| [pair[0], pair[1]]);
                pairs
                    .map(|pair| self.pick(types::F32X4, pair, [0, 1, 4, 5]))
                    .collect()
            }
            (Scalar::F64, _) | (Scalar::F32, Scalar::I64 | Scalar::U64) => return None,
            (Scalar::F32, Scalar::U32) => self.map(&xs, |this, x| {
                this.b.ins().fcvt_to_uint_sat(types::I32X4, x)
            }),
            (Scalar::F32, _) => self.map(&xs, |this, x| {
                let integer = this.saturate(x);
                if to == Scalar::I32 {
                    integer
                } else {
                    this.clamp(integer, to)
                }
            }),
            _ if to.is_float() && is_wide => return None,
            (Scalar::U32, Scalar::F32) => {
                self.map(&xs, |this, x| this.b.ins().fcvt_from_uint(types::F32X4, x))
            }
            (_, Scalar::F32) => {
                self.map(&xs, |this, x| this.b.ins().fcvt_from_sint(types::F32X4, x))
            }
            (_, Scalar::F64) => xs.iter().flat_map(|&x| self.doubles(from, x)).collect(),
            (_, Scalar::I64 | Scalar::U64) if is_wide => xs,
            (_, Scalar::I64 | Scalar::U64) => xs
                .iter()
                .flat_map(|&x| self.widen(from.is_signed(), x))
                .collect(),
            (Scalar::Bool, _) => xs,
            _ if is_wide => {
                let low = self.low_halves(&xs);
                self.normalize(to, low)
            }
            _ => self.normalize(to, xs),
        })
    }

    /// The integers of a vector, each twice as wide.
    pub(super) fn widen(&mut self, is_signed: bool, x: Clif) -> [Clif; 2] {
        match is_signed {
            true => [self.b.ins().swiden_low(x), self.b.ins().swiden_high(x)],
            false => [self.b.ins().uwiden_low(x), self.b.ins().uwiden_high(x)],
        }
    }

    /// Four lanes of a `scalar` of at most 32 bits as `f64`s.
    pub(super) fn doubles(&mut self, scalar: Scalar, x: Clif) -> [Clif; 2] {
        // x86-64 has instructions only for the low half.
        let high = self.pick(self.type_of(x), [x; 2], [2, 3, 2, 3]);
        [x, high].map(|half| match scalar {
            Scalar::F32 => self.b.ins().fvpromote_low(half),
            Scalar::U32 => {
                let wide = self.b.ins().uwiden_low(half);
                self.b.ins().fcvt_from_uint(types::F64X2, wide)
            }
            _ => {
                let wide = self.b.ins().swiden_low(half);
                self.b.ins().fcvt_from_sint(types::F64X2, wide)
            }
        })
    }
}
