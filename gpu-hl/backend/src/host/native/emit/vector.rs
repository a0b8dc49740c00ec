//! Arithmetic on vectors.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Opcode, types};

use super::Emitter;
use super::form::{Clif, Form, Hints, Vectors, vector_type};
use super::scalar::integer_condition;
use crate::ir::{BinaryOp, Scalar, UnaryOp};

/// Adding it to a whole `f64` of at most 32 bits leaves that integer in the low bits of the sum.
const INTEGER_BIAS: f64 = (3u64 << 51) as f64;

impl Emitter<'_, '_> {
    /// Extends narrow integers again, after arithmetic in 32 bits.
    pub(super) fn normalize(&mut self, scalar: Scalar, vectors: Vectors) -> Vectors {
        if !scalar.is_integer() || scalar.size() >= 4 {
            return vectors;
        }
        let spare = i64::from(32 - scalar.bits());
        self.map(&vectors, |this, x| match scalar.is_signed() {
            true => {
                let raised = this.b.ins().ishl_imm(x, spare);
                this.b.ins().sshr_imm(raised, spare)
            }
            false => {
                let mask = this.int(types::I32X4, (1 << scalar.bits()) - 1);
                this.b.ins().band(x, mask)
            }
        })
    }

    pub(super) fn map(&mut self, x: &[Clif], apply: impl Fn(&mut Self, Clif) -> Clif) -> Vectors {
        x.iter().map(|&x| apply(self, x)).collect()
    }

    fn zip(
        &mut self,
        x: &[Clif],
        y: &[Clif],
        apply: impl Fn(&mut Self, Clif, Clif) -> Clif,
    ) -> Vectors {
        x.iter().zip(y).map(|(&x, &y)| apply(self, x, y)).collect()
    }

    pub(super) fn vector_not(&mut self, x: &Form) -> Form {
        let old = x.hints().cloned().unwrap_or_default();
        let invert =
            |this: &mut Self, vectors: Vectors| this.map(&vectors, |this, x| this.b.ins().bnot(x));
        let vectors = self.vectors(x);
        let vectors = invert(self, vectors);
        let hints = Hints {
            ramp: None,
            bytes: old.bytes.map(|bytes| self.b.ins().bnot(bytes)),
            ones: None,
            all: old.none,
            none: old.all,
            wide: old.wide.map(|wide| invert(self, wide)),
        };
        Form::varying(x.scalar, self.normalize(x.scalar, vectors), hints)
    }

    /// `Neg` or `Abs` of integers.
    pub(super) fn vector_sign(&mut self, op: UnaryOp, x: &Form) -> Form {
        match op {
            UnaryOp::Neg => {
                let zero = self.zero(x.scalar);
                self.binary(BinaryOp::Sub, &zero, x)
            }
            _ if x.scalar.is_signed() => {
                let vectors = self.vectors(x);
                let vectors = self.map(&vectors, |this, x| this.b.ins().iabs(x));
                Form::varying(
                    x.scalar,
                    self.normalize(x.scalar, vectors),
                    Hints::default(),
                )
            }
            _ => x.clone(),
        }
    }

    /// The result, and for a `Bool` its 64-bit lanes if they are at hand. Returns nothing if no
    /// vector instructions do it.
    pub(super) fn vector_binary(
        &mut self,
        op: BinaryOp,
        x: &Form,
        y: &Form,
    ) -> Option<(Vectors, Option<Vectors>)> {
        let scalar = x.scalar;
        let is_wide = scalar.size() == 8;
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            if op == BinaryOp::Shr && scalar == Scalar::I64 && y.as_integer() == Some(63) {
                // x86-64 has no such shift, and a comparison gives the same.
                let xs = self.vectors(x);
                let zero = self.int(types::I64X2, 0);
                let signs = self.map(&xs, |this, x| this.compare(BinaryOp::Lt, scalar, x, zero));
                return Some((signs, None));
            }
            return Some((self.shift(op, x, y.as_uniform()?), None));
        }
        if is_wide && scalar.is_integer() && (op.is_division() || op == BinaryOp::MulHigh) {
            return None;
        }

        let [xs, ys] = [x, y].map(|form| self.vectors(form));
        let has_one_divisor = op.is_division() && scalar == Scalar::U32 && y.as_uniform().is_some();
        let results = self.zip(&xs, &ys, |this, x, y| match has_one_divisor {
            true => this.divide_by_reciprocal(op, x, y),
            false => this.one_vector(op, scalar, x, y),
        });
        Some(match op {
            _ if op.is_comparison() && is_wide => (self.low_halves(&results), Some(results)),
            _ if op.is_comparison() => (results, None),
            _ if scalar == Scalar::Bool => {
                let wide = [x, y].map(|form| form.hints().and_then(|hints| hints.wide.clone()));
                let [Some(xs), Some(ys)] = wide else {
                    return Some((results, None));
                };
                let wide = self.zip(&xs, &ys, |this, x, y| this.integer_binary(op, false, x, y));
                (results, Some(wide))
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Min | BinaryOp::Max => {
                (results, None)
            }
            _ => (self.normalize(scalar, results), None),
        })
    }

    fn one_vector(&mut self, op: BinaryOp, scalar: Scalar, x: Clif, y: Clif) -> Clif {
        match op {
            _ if scalar.is_float() => self.float_binary(op, x, y),
            _ if op.is_comparison() => self.compare(op, scalar, x, y),
            _ if op.is_division() => self.divide_as_floats(op, scalar, x, y),
            BinaryOp::MulHigh => self.multiply_high(scalar, x, y),
            BinaryOp::Min | BinaryOp::Max if scalar.size() == 8 => {
                let is_less = self.compare(BinaryOp::Lt, scalar, x, y);
                match op {
                    BinaryOp::Min => self.b.ins().bitselect(is_less, x, y),
                    _ => self.b.ins().bitselect(is_less, y, x),
                }
            }
            _ => self.integer_binary(op, scalar.is_signed(), x, y),
        }
    }

    fn shift(&mut self, op: BinaryOp, x: &Form, count: Clif) -> Vectors {
        let scalar = x.scalar;
        let count = self.resize(count, false, types::I32);
        let count = self.b.ins().band_imm(count, i64::from(scalar.bits()) - 1);
        let vectors = self.vectors(x);
        let shifted = self.map(&vectors, |this, x| {
            this.integer_binary(op, scalar.is_signed(), x, count)
        });
        self.normalize(scalar, shifted)
    }

    /// x86-64 compares vectors only as signed. Flipping the top bit gives unsigned ones that order.
    fn compare(&mut self, op: BinaryOp, scalar: Scalar, mut x: Clif, mut y: Clif) -> Clif {
        if matches!(op, BinaryOp::Lt | BinaryOp::Le) && matches!(scalar, Scalar::U32 | Scalar::U64)
        {
            let top = self.int(vector_type(scalar), 1 << (scalar.bits() - 1));
            x = self.b.ins().bxor(x, top);
            y = self.b.ins().bxor(y, top);
        }
        self.b.ins().icmp(integer_condition(op, true), x, y)
    }

    /// An `f64` holds the quotient of 32-bit integers so closely that its whole part is exact.
    fn divide_as_floats(&mut self, op: BinaryOp, scalar: Scalar, x: Clif, y: Clif) -> Clif {
        let [dividends, divisors] = [x, y].map(|vector| self.doubles(scalar, vector));
        let quotients = self.zip(&dividends, &divisors, |this, x, y| this.b.ins().fdiv(x, y));
        self.finish_division(op, scalar, [x, y], &quotients)
    }

    /// For `u32`s, and a divisor that all lanes share, whose reciprocal can leave a loop. With a
    /// half more, no dividend is near enough to a multiple for the product's rounding to matter.
    fn divide_by_reciprocal(&mut self, op: BinaryOp, x: Clif, y: Clif) -> Clif {
        let [half, one] = [0.5f64, 1.0].map(|it| self.int(types::F64X2, it.to_bits() as i64));
        let [divisor, _] = self.doubles(Scalar::U32, y);
        let reciprocal = self.b.ins().fdiv(one, divisor);
        let dividends = self.doubles(Scalar::U32, x);
        let quotients = self.map(&dividends, |this, x| {
            let nudged = this.b.ins().fadd(x, half);
            this.b.ins().fmul(nudged, reciprocal)
        });
        self.finish_division(op, Scalar::U32, [x, y], &quotients)
    }

    /// The result of `x op y`, from their `quotients` as `f64`s.
    fn finish_division(
        &mut self,
        op: BinaryOp,
        scalar: Scalar,
        [x, y]: [Clif; 2],
        quotients: &[Clif],
    ) -> Clif {
        let bias = self.int(types::F64X2, INTEGER_BIAS.to_bits() as i64);
        let biased = self.map(quotients, |this, quotient| {
            let whole = this.b.ins().trunc(quotient);
            this.b.ins().fadd(whole, bias)
        });
        let quotient = self.low_halves(&biased)[0];
        if op == BinaryOp::Div {
            return quotient;
        }
        let product = self.b.ins().imul(quotient, y);
        let remainder = self.b.ins().isub(x, product);
        match op {
            BinaryOp::RemEuclid if scalar.is_signed() => self.raise_remainder(remainder, y),
            _ => remainder,
        }
    }

    fn multiply_high(&mut self, scalar: Scalar, x: Clif, y: Clif) -> Clif {
        if scalar.size() < 4 {
            let product = self.b.ins().imul(x, y);
            return self.b.ins().ushr_imm(product, i64::from(scalar.bits()));
        }
        let [x, y] = [x, y].map(|vector| self.widen(scalar.is_signed(), vector));
        let products = self.zip(&x, &y, |this, x, y| this.b.ins().imul(x, y));
        self.pick(types::I32X4, [products[0], products[1]], [1, 3, 5, 7])
    }

    /// `Min` or `Max` of floats, where a NaN loses to a number and the zeros are in order.
    pub(super) fn float_extreme(&mut self, op: BinaryOp, x: Clif, y: Clif) -> Clif {
        let ty = self.type_of(x);
        let compare = |this: &mut Self, condition, x, y| {
            let mask = this.b.ins().fcmp(condition, x, y);
            this.view(ty, mask)
        };
        // This much is one instruction of x86-64's, which gives `y` for a tie or a NaN.
        let x_wins = match op {
            BinaryOp::Min => compare(self, FloatCC::LessThan, x, y),
            _ => compare(self, FloatCC::LessThan, y, x),
        };
        let ordered = self.b.ins().bitselect(x_wins, x, y);
        let y_is_nan = compare(self, FloatCC::Unordered, y, y);
        let number = self.b.ins().bitselect(y_is_nan, x, ordered);

        // Equal floats differ at most in the sign of a zero.
        if op == BinaryOp::Min {
            let is_tie = compare(self, FloatCC::Equal, x, y);
            let set = self.b.ins().band(is_tie, x);
            self.b.ins().bor(number, set)
        } else {
            let is_no_tie = compare(self, FloatCC::NotEqual, x, y);
            let kept = self.b.ins().bor(is_no_tie, x);
            self.b.ins().band(number, kept)
        }
    }

    pub(super) fn vector_select(&mut self, condition: &Form, x: &Form, y: &Form) -> Vectors {
        let ty = vector_type(x.scalar);
        let mut masks = self.vectors(condition);
        if x.scalar.size() == 8 {
            let wide = condition.hints().and_then(|hints| hints.wide.clone());
            masks = wide.unwrap_or_else(|| {
                let halves = masks
                    .iter()
                    .flat_map(|&mask| [(mask, [0, 0, 1, 1]), (mask, [2, 2, 3, 3])]);
                halves
                    .map(|(mask, lanes)| self.pick(ty, [mask; 2], lanes))
                    .collect()
            });
        }
        let [xs, ys] = [x, y].map(|form| self.vectors(form));
        let triples = masks.into_iter().zip(xs).zip(ys);
        triples
            .map(|((mask, x), y)| self.blend(mask, x, y))
            .collect()
    }

    /// The lanes of `x` where those of `mask` are all ones, and of `y` where they are zeros.
    fn blend(&mut self, mask: Clif, x: Clif, y: Clif) -> Clif {
        let ty = self.type_of(x);
        let dfg = &self.b.func.dfg;
        let source = dfg.value_def(mask).inst();
        let source = source.map(|inst| dfg.insts[inst].opcode());
        // Cranelift finds x86-64's one instruction only after a comparison, and there it may find a
        // better one.
        if !cfg!(target_arch = "x86_64") || matches!(source, Some(Opcode::Icmp | Opcode::Fcmp)) {
            let mask = self.view(ty, mask);
            return self.b.ins().bitselect(mask, x, y);
        }
        let [mask, x, y] = [mask, x, y].map(|vector| self.view(types::I8X16, vector));
        let chosen = self.b.ins().x86_blendv(mask, x, y);
        self.view(ty, chosen)
    }
}
