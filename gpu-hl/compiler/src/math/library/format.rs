//! Taking floats apart and putting them together, through their bits. A processor has no quick
//! conversion between floats and 64-bit integers, so none is used.

use crate::math::term::{Operand, Term};

/// 2 to the power of `exponent`, which is that of a normal `f64`.
pub(super) const fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A whole number.
pub(super) struct Whole<'a> {
    pub value: Term<'a>,
    /// An integer whose low bits are those of the number plus an offset.
    pub bits: Term<'a>,
}

/// A positive number as `mantissa * 2^exponent`.
pub(super) struct Decomposed<'a> {
    /// Always finite.
    pub mantissa: Term<'a>,
    /// A float. It is -∞ for zero and +∞ for +∞. For a negative number or a NaN, it is a NaN.
    pub exponent: Term<'a>,
}

impl<'a> Term<'a> {
    /// The bits that this float's type has after the point.
    pub(super) fn fraction_bits(self) -> u64 {
        self.pick(23, 52)
    }

    /// What this float's type adds to an exponent before storing it.
    pub(super) fn bias(self) -> u64 {
        self.pick(127, 1023)
    }

    /// The place of this float's sign bit.
    pub(super) fn sign_place(self) -> u64 {
        self.pick(31, 63)
    }

    /// This float, negated if the top bit of the integer `bits` is set.
    pub(super) fn flipped_by(self, bits: Self) -> Self {
        let sign = bits & (1 << self.sign_place());
        (self.to_bits() ^ sign).to_float()
    }

    /// The whole number nearest to `self * factor`, which must be far below 2^22 for an `F32` and
    /// 2^51 for an `F64`.
    pub(super) fn round_product(self, factor: f64, offset: u64) -> Whole<'a> {
        // In a sum of this size, the last place is that of the units.
        let shifter = ((3 << (self.fraction_bits() - 1)) + offset) as f64;
        let sum = self.mul_add(factor, shifter);
        Whole {
            value: sum - shifter,
            bits: sum.to_bits(),
        }
    }

    /// The power of two whose stored exponent is in the low bits of this integer.
    pub(super) fn to_power_of_two(self) -> Self {
        (self << self.fraction_bits()).to_float()
    }

    /// Its mantissa will be from `least` up to twice that. `least` is over 1/2, and at most 1.
    pub(super) fn decompose(self, least: f64) -> Decomposed<'a> {
        let places = self.fraction_bits();
        let shifter = (1u64 << places) as f64;
        let usual_offset = shifter + self.bias() as f64;

        let least_normal = self.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE);
        let is_usual = self.ge(least_normal) & self.lt(f64::INFINITY);
        let [x, offset] = is_usual.or_rarely([self, usual_offset.like(self)], || {
            let offset = f64::NAN
                .like(self)
                .unless(self.gt(0.0), usual_offset + 64.0)
                .unless(self.eq(0.0), f64::INFINITY)
                .unless(self.eq(f64::INFINITY), f64::NEG_INFINITY);
            [self * power(64), offset]
        });

        // This sum carries into the exponent where the mantissa would reach twice `least`.
        let [one, least, shifter] = [1.0, least, shifter].map(|c| c.like(x).to_bits());
        let bits = x.to_bits() + (one - least);
        let fraction = bits & ((1 << places) - 1);
        Decomposed {
            mantissa: (fraction + least).to_float(),
            exponent: ((bits >> places) | shifter).to_float() - offset,
        }
    }
}
