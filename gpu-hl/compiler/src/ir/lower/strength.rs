//! Replaces multiplications and divisions by constants with cheaper operations that give the same
//! bits.
//!
//! Divisions follow Granlund and Montgomery, "Division by invariant integers using multiplication".
//! What is known of the dividend's range often allows a shorter sequence than a C compiler could
//! choose.

use super::range::Range;
use super::rewrite::Rewriter;
use crate::ir::BinaryOp::{self, Add, And, Div, Le, Mul, MulHigh, Rem, RemEuclid, Shl, Shr, Sub};
use crate::ir::{Constant, Expr, Scalar, Value};

/// Few vectors of adjacent lanes lie within one row that is shorter than this.
const SHORTEST_ROW: i128 = 48;

impl Rewriter<'_> {
    /// A cheaper form of `x op y` for integers, if there is one. The result is known to lie in
    /// `range`, which that form alone might not show.
    pub(super) fn reduced(
        &mut self,
        op: BinaryOp,
        x: Value,
        y: Value,
        range: Option<Range>,
    ) -> Option<Value> {
        if range.is_some_and(|range| range.single().is_some()) {
            return None;
        }
        let result = match (
            op,
            self.facts.range(x).single(),
            self.facts.range(y).single(),
        ) {
            (Mul, _, Some(factor)) => self.product(x, factor)?,
            (Mul, Some(factor), _) => self.product(y, factor)?,
            // NVRTC narrows the reduced form to 16 bits, which takes more instructions than its
            // own.
            (Rem, ..) if self.new.scalar(x).size() < 4 && self.facts.range(x).low < 0 => {
                return None;
            }
            // A processor's compiler can tell from a division, and not from the reduced form, that
            // adjacent lanes are in one row of an array.
            (Div | Rem, _, Some(row @ SHORTEST_ROW..))
                if self.target.is_processor()
                    && row.count_ones() > 1
                    && self.new.scalar(x) == Scalar::U32 =>
            {
                return None;
            }
            (Div | Rem | RemEuclid, _, Some(divisor)) if divisor != 0 => {
                self.division(op, x, divisor)
            }
            _ => return None,
        };
        range
            .into_iter()
            .for_each(|range| self.facts.restrict(result, range));
        Some(result)
    }

    /// `x / y` for floats as a product, if `y` is a power of two. Subnormal constants are left, as
    /// devices may flush them.
    pub(super) fn reciprocal_product(&mut self, x: Value, y: Value) -> Option<Value> {
        let &Expr::Const(constant) = self.facts.definition(y)? else {
            return None;
        };
        let divisor = constant.to_float()?;
        let is_power = divisor.to_bits() << 12 == 0;
        let reciprocal = divisor.recip();
        let (both_normal, reciprocal): (_, Constant) = match constant.scalar() {
            Scalar::F32 => (
                (divisor as f32).is_normal() && (reciprocal as f32).is_normal(),
                (reciprocal as f32).into(),
            ),
            _ => (
                divisor.is_normal() && reciprocal.is_normal(),
                reciprocal.into(),
            ),
        };
        (is_power && both_normal).then(|| {
            let reciprocal = self.constant(reciprocal);
            self.binary(Mul, x, reciprocal)
        })
    }

    fn by(&mut self, op: BinaryOp, x: Value, constant: impl Into<i128>) -> Value {
        let y = self.int(self.new.scalar(x), constant.into());
        self.binary(op, x, y)
    }

    fn product(&mut self, x: Value, factor: i128) -> Option<Value> {
        (factor.count_ones() == 1).then(|| self.by(Shl, x, factor.ilog2()))
    }

    fn division(&mut self, op: BinaryOp, x: Value, divisor: i128) -> Value {
        let scalar = self.new.scalar(x);
        let magnitude = divisor.abs();
        let is_power = magnitude.count_ones() == 1;
        let natural = self.facts.range(x).low >= 0;
        if is_power && (op == RemEuclid || (op == Rem && natural)) {
            return self.by(And, x, magnitude - 1);
        }
        // Devices have no narrower multiplier than 32 bits, and the spare ones make every
        // correction needless.
        let word = if scalar.size() < 4 && !(is_power && natural) {
            Scalar::I32
        } else {
            scalar
        };
        let word = if natural && !is_power {
            word.unsigned()
        } else {
            word
        };
        let x = self.cast(x, word);
        if op == Div && !natural && !is_power {
            let quotient = self.signed_quotient(x, divisor);
            return self.cast(quotient, scalar);
        }
        let quotient = if natural {
            self.natural_quotient(x, magnitude)
        } else {
            self.signed_quotient(x, magnitude)
        };
        let result = match op {
            Div if divisor > 0 => quotient,
            Div => {
                let zero = self.int(word, 0);
                self.binary(Sub, zero, quotient)
            }
            _ => {
                let whole = self.by(Mul, quotient, magnitude);
                let rest = self.binary(Sub, x, whole);
                if op == Rem || natural {
                    rest
                } else {
                    self.add_if_negative(rest, magnitude)
                }
            }
        };
        self.cast(result, scalar)
    }

    fn add_if_negative(&mut self, x: Value, term: i128) -> Value {
        let sign = self.by(Shr, x, self.new.scalar(x).bits() - 1);
        let term = self.by(And, sign, term);
        self.binary(Add, x, term)
    }

    /// `x` is not negative, and is unsigned unless `divisor` is a power of two.
    fn natural_quotient(&mut self, x: Value, divisor: i128) -> Value {
        let scalar = self.new.scalar(x);
        let range = self.facts.range(x);
        if divisor.count_ones() == 1 {
            return self.by(Shr, x, divisor.ilog2());
        }
        if range.high < 2 * divisor {
            let divisor = self.int(scalar, divisor);
            let reaches = self.binary(Le, divisor, x);
            return self.cast(reaches, scalar);
        }
        if let Some((multiplier, shift)) = magic(divisor, range, scalar.bits()) {
            let high = self.by(MulHigh, x, multiplier);
            return self.by(Shr, high, shift);
        }
        if divisor % 2 == 0 {
            let x = self.by(Shr, x, divisor.trailing_zeros());
            return self.natural_quotient(x, divisor >> divisor.trailing_zeros());
        }
        // The multiplier needs one more bit than the word has. Its top bit is worth `x`, added here
        // without overflow.
        let shift = divisor.ilog2();
        let high = self.by(
            MulHigh,
            x,
            (1u128 << (scalar.bits() + shift + 1)).div_ceil(divisor as u128) as i128,
        );
        let rest = self.binary(Sub, x, high);
        let half = self.by(Shr, rest, 1);
        let mean = self.binary(Add, half, high);
        self.by(Shr, mean, shift)
    }

    /// Rounds toward zero. `divisor` is negative only if its magnitude is no power of two.
    fn signed_quotient(&mut self, x: Value, divisor: i128) -> Value {
        let scalar = self.new.scalar(x);
        let range = self.facts.range(x);
        if divisor.count_ones() == 1 {
            let signs = self.by(Shr, x, scalar.bits() - 1);
            let bias = self.top_bits(if divisor == 2 { x } else { signs }, divisor.ilog2());
            let biased = self.binary(Add, x, bias);
            return self.by(Shr, biased, divisor.ilog2());
        }
        let range = if divisor < 0 {
            Range::new(-range.high, -range.low)
        } else {
            range
        };
        let (multiplier, shift) =
            magic(divisor.abs(), range, scalar.bits()).expect("the sign's bit is spare");
        let mut product = self.by(MulHigh, x, multiplier * divisor.signum());
        if multiplier > scalar.bounds().1 {
            // The constant has wrapped to the other sign.
            product = self.binary(if divisor < 0 { Sub } else { Add }, product, x);
        }
        let floor = self.by(Shr, product, shift);
        let sign = self.top_bits(product, 1);
        self.binary(Add, floor, sign)
    }

    /// The highest `count` bits of `x`, as its lowest. GPUs add the result to a value in the same
    /// instruction.
    fn top_bits(&mut self, x: Value, count: u32) -> Value {
        let scalar = self.new.scalar(x);
        let bits = self.cast(x, scalar.unsigned());
        let top = if count == 0 {
            self.int(scalar, 0)
        } else {
            self.by(Shr, bits, scalar.bits() - count)
        };
        self.cast(top, scalar)
    }
}

/// A multiplier of `bits` bits, and the least shift, such that `x * multiplier >> (bits + shift)`
/// is `x / divisor` for all `x` in `range`, or one less where `x` is negative. `divisor` is no
/// power of two.
fn magic(divisor: i128, range: Range, bits: u32) -> Option<(i128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let scale = 1u128 << (bits + shift);
        let divisor = divisor as u128;
        let multiplier = scale.div_ceil(divisor);
        let excess = multiplier * divisor - scale;
        let [above, below] = [range.high, -range.low].map(|most| excess * most.max(0) as u128);
        (above < scale && below <= scale).then_some((multiplier as i128, shift))
    })
}
