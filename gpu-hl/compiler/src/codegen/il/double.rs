//! Doubles, with the operations that IEEE 754 defines exactly. The hardware has sums, products and
//! quotients.

use super::long::Long;
use super::text::Text;
use super::word::{SIGN, Word};

/// From here on, doubles are whole numbers.
const WHOLE: f64 = (1u64 << 52) as f64;

#[derive(Clone, Copy)]
pub(super) struct Double<'a> {
    bits: Long<'a>,
    /// A source's modifier negates it for nothing.
    negated: bool,
}

/// A double, or a literal.
pub(super) trait Operand<'a>: Copy {
    /// It as a double of the same shader as `peer`.
    fn into_double(self, peer: Double<'a>) -> Double<'a>;
}

impl<'a> Operand<'a> for Double<'a> {
    fn into_double(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn into_double(self, peer: Double<'a>) -> Double<'a> {
        peer.bits.peer(self.to_bits()).into()
    }
}

/// 2 to the power of `exponent`, which is that of a normal number.
pub(super) const fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl<'a> From<Long<'a>> for Double<'a> {
    fn from(bits: Long<'a>) -> Self {
        Self {
            bits,
            negated: false,
        }
    }
}

impl<'a> Double<'a> {
    pub(super) fn of(words: &[Word<'a>]) -> Self {
        Long::of(words).into()
    }

    /// The value of an integer.
    pub(super) fn from_word(word: Word<'a>, signed: bool) -> Self {
        let bias = if signed { SIGN } else { 0 };
        Self::of(&[word ^ bias, word.peer((WHOLE.to_bits() >> 32) as u32)])
            - (WHOLE + f64::from(bias))
    }

    /// The low 32 bits of the nearest integer, which is within 2^51 of zero.
    pub(super) fn to_word(self) -> Word<'a> {
        (self + 1.5 * WHOLE).bits.low
    }

    pub(super) fn text(self) -> &'a Text {
        self.bits.low.text
    }

    #[inline(never)]
    pub(super) fn bits(self) -> Long<'a> {
        Long {
            high: self.bits.high ^ if self.negated { SIGN } else { 0 },
            ..self.bits
        }
    }

    fn spell(self) -> String {
        let source = match self.bits.words().map(Word::known) {
            [Some(low), Some(high)] => format!(
                "l{}.xy",
                self.text().intern(u64::from(high) << 32 | u64::from(low))
            ),
            _ => self.text().vector(&self.bits.words()),
        };
        if self.negated {
            source + "_neg(yw)"
        } else {
            source
        }
    }

    /// The first `count` components that an instruction gives for this and further operands.
    pub(super) fn instruction(self, name: &str, count: usize, others: &[String]) -> Vec<Word<'a>> {
        self.text().needs_doubles.set(true);
        self.text()
            .compute_many(name, count, [&[self.spell()], others].concat().join(", "))
    }

    #[inline(never)]
    fn with(self, name: &str, other: impl Operand<'a>) -> Self {
        Self::of(&self.instruction(name, 2, &[other.into_double(self).spell()]))
    }

    /// It writes a pair of components, as it does in the programs that are known to have run on
    /// cards.
    #[inline(never)]
    fn compare(self, name: &str, other: impl Operand<'a>) -> Word<'a> {
        self.instruction(name, 2, &[other.into_double(self).spell()])[0]
    }

    pub(super) fn eq(self, other: impl Operand<'a>) -> Word<'a> {
        self.compare("deq", other)
    }

    pub(super) fn ne(self, other: impl Operand<'a>) -> Word<'a> {
        self.compare("dne", other)
    }

    pub(super) fn lt(self, other: impl Operand<'a>) -> Word<'a> {
        self.compare("dlt", other)
    }

    pub(super) fn ge(self, other: impl Operand<'a>) -> Word<'a> {
        self.compare("dge", other)
    }

    pub(super) fn gt(self, other: impl Operand<'a>) -> Word<'a> {
        other.into_double(self).lt(self)
    }

    pub(super) fn is_nan(self) -> Word<'a> {
        self.ne(self)
    }

    pub(super) fn is_finite(self) -> Word<'a> {
        (self.bits.high & !SIGN).lt(0x7ff0_0000, false)
    }

    pub(super) fn is_sign_negative(self) -> Word<'a> {
        self.bits().high.is_negative()
    }

    /// This, or `other` where `condition` holds.
    pub(super) fn unless(self, condition: Word<'a>, other: impl Operand<'a>) -> Self {
        let [own, other] =
            [self, other.into_double(self)].map(|double| Self::from(double.bits()).spell());
        Self::of(&self.text().compute_many(
            "cmov_logical",
            2,
            format_args!("{condition}, {other}, {own}"),
        ))
    }

    /// A variable that starts as this.
    pub(super) fn variable(self) -> Self {
        Self::of(&self.text().copy(&self.bits().words()))
    }

    pub(super) fn set(self, value: Self) {
        self.bits.set(value.bits());
    }

    pub(super) fn abs(self) -> Self {
        Self::of(&[self.bits.low, self.bits.high & !SIGN])
    }

    pub(super) fn copysign(self, sign: Self) -> Self {
        Self::of(&[self.bits.low, self.bits.high.with_sign(sign.bits().high)])
    }

    pub(super) fn negated_if(self, condition: Word<'a>) -> Self {
        Self::of(&[self.bits.low, self.bits().high ^ (condition & SIGN)])
    }

    pub(super) fn mul_add(self, factor: impl Operand<'a>, term: impl Operand<'a>) -> Self {
        Self::of(&self.instruction(
            "dmad",
            2,
            &[
                factor.into_double(self).spell(),
                term.into_double(self).spell(),
            ],
        ))
    }

    pub(super) fn ldexp(self, exponent: Word<'a>) -> Self {
        Self::of(&self.instruction("dldexp", 2, &[exponent.to_string()]))
    }

    /// The exponent that goes with a mantissa from 0.5 to 1. This is finite, and not zero.
    pub(super) fn exponent(self) -> Word<'a> {
        self.instruction("dfrexp", 4, &[])[1]
    }

    pub(super) fn round_ties_even(self) -> Self {
        let size = self.abs();
        (size + WHOLE - WHOLE)
            .copysign(self)
            .unless(size.ge(WHOLE), self)
    }

    pub(super) fn floor(self) -> Self {
        let nearest = self.round_ties_even();
        nearest.unless(nearest.gt(self), nearest - 1.0)
    }

    pub(super) fn trunc(self) -> Self {
        self.abs().floor().copysign(self)
    }

    /// The result of the function `name` of doubles, which `body` writes if this is its first call.
    pub(super) fn call<const N: usize, const M: usize>(
        name: &str,
        args: [Self; N],
        body: impl FnOnce([Self; N]) -> [Self; M],
    ) -> [Self; M] {
        let results = args[0].text().call(name, &Self::words_of(&args), |params| {
            Self::words_of(&body(std::array::from_fn(|n| Self::of(&params[2 * n..]))))
        });
        std::array::from_fn(|n| Self::of(&results[2 * n..]))
    }

    fn words_of(doubles: &[Self]) -> Vec<Word<'a>> {
        let mut words = Vec::new();
        for double in doubles {
            words.extend_from_slice(&double.bits().words());
        }
        words
    }

    /// Goldschmidt's iteration from the hardware's estimate, and then Markstein's correction, which
    /// rounds rightly.
    pub(super) fn sqrt(self) -> Self {
        Self::call("sqrt", [self], |[x]| {
            // Scaling keeps the residuals from underflowing, and the squares from overflowing.
            let shift = x.bits.low.peer(-128i32 as u32).unless(x.lt(1.0), 128);
            let scaled = x.ldexp(shift << 1);
            let estimate = Self::of(&scaled.instruction("drsq", 2, &[]));
            let mut root = scaled * estimate;
            let mut half = estimate * 0.5;
            for _ in 0..2 {
                let error = (-half).mul_add(root, 0.5);
                (root, half) = (root.mul_add(error, root), half.mul_add(error, half));
            }
            for _ in 0..2 {
                root = (-root).mul_add(root, scaled).mul_add(half, root);
            }
            [root
                .ldexp(-shift)
                .unless(x.eq(0.0) | x.eq(f64::INFINITY), x)]
        })[0]
    }
}

impl std::ops::Neg for Double<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            negated: !self.negated,
            ..self
        }
    }
}

impl std::ops::Rem for Double<'_> {
    type Output = Self;

    /// Long division, 50 bits at a time. Each remainder is a multiple of its divisor's last place,
    /// and so exact.
    fn rem(self, other: Self) -> Self {
        Self::call("fmod", [self, other], |[x, y]| {
            let divisor = y.abs();
            let is_undefined = !x.is_finite() | y.is_nan() | y.eq(0.0);
            let rest = x.abs().variable();
            let least = divisor.exponent();
            x.text().repeat(|| {
                (is_undefined | rest.lt(divisor)).then_break();
                let step = divisor.ldexp((rest.exponent() - least - 50).with("imax", 0));
                let left = (-(rest / step).round_ties_even()).mul_add(step, rest);
                rest.set(left.unless(left.lt(0.0), left + step));
            });
            [rest.copysign(x).unless(is_undefined, f64::NAN)]
        })[0]
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $name:literal,)*) => {$(
        impl<'a, T: Operand<'a>> std::ops::$trait<T> for Double<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with($name, other)
            }
        }
    )*};
}

operators!(Add add "dadd", Mul mul "dmul", Div div "ddiv",);

impl<'a, T: Operand<'a>> std::ops::Sub<T> for Double<'a> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.with("dadd", -other.into_double(self))
    }
}
