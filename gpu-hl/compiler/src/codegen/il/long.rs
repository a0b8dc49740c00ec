//! 64-bit integers, which IL lacks, as two words.

use super::text::assign;
use super::word::Word;

#[derive(Clone, Copy)]
pub(super) struct Long<'a> {
    pub low: Word<'a>,
    pub high: Word<'a>,
}

impl<'a> From<Word<'a>> for Long<'a> {
    fn from(low: Word<'a>) -> Self {
        Self {
            low,
            high: low.peer(0),
        }
    }
}

impl<'a> Long<'a> {
    /// From one word or two.
    pub(super) fn of(words: &[Word<'a>]) -> Self {
        words.get(1).map_or_else(
            || words[0].into(),
            |&high| Self {
                low: words[0],
                high,
            },
        )
    }

    pub(super) fn extend(low: Word<'a>, signed: bool) -> Self {
        if signed {
            Self {
                low,
                high: low.is_negative(),
            }
        } else {
            low.into()
        }
    }

    pub(super) fn product(x: Word<'a>, y: Word<'a>) -> Self {
        Self {
            low: x * y,
            high: x.with("umul_high", y),
        }
    }

    /// A literal of the same shader.
    pub(super) fn peer(self, bits: u64) -> Self {
        Self {
            low: self.low.peer(bits as u32),
            high: self.low.peer((bits >> 32) as u32),
        }
    }

    pub(super) fn words(self) -> [Word<'a>; 2] {
        [self.low, self.high]
    }

    pub(super) fn set(self, value: Self) {
        assign(&self.words(), &value.words());
    }

    pub(super) fn zip(self, other: Self, each: impl Fn(Word<'a>, Word<'a>) -> Word<'a>) -> Self {
        Self {
            low: each(self.low, other.low),
            high: each(self.high, other.high),
        }
    }

    pub(super) fn unless(self, condition: Word<'a>, other: Self) -> Self {
        self.zip(other, |own, other| own.unless(condition, other))
    }

    pub(super) fn eq(self, other: Self) -> Word<'a> {
        self.low.eq(other.low) & self.high.eq(other.high)
    }

    pub(super) fn lt(self, other: Self, signed: bool) -> Word<'a> {
        self.high
            .lt(other.high, signed)
            .unless(self.high.eq(other.high), self.low.lt(other.low, false))
    }

    pub(super) fn negated_if(self, condition: Word<'a>) -> Self {
        let all = Self {
            low: condition,
            high: condition,
        };
        self.zip(all, |x, y| x ^ y) - all
    }

    /// The magnitude of a signed integer.
    pub(super) fn abs(self) -> Self {
        self.negated_if(self.high.is_negative())
    }

    /// The count is taken modulo 64, as in `shr`.
    pub(super) fn shl(self, count: Word<'a>) -> Self {
        // The hardware takes counts modulo 32, so the bits that cross move in two steps.
        let low = self.low << count;
        let crossing = self.low >> 1 >> !count;
        Self {
            low,
            high: self.high << count | crossing,
        }
        .unless(
            count & 32,
            Self {
                low: low.peer(0),
                high: low,
            },
        )
    }

    pub(super) fn shr(self, count: Word<'a>, signed: bool) -> Self {
        let high = if signed {
            self.high.with("ishr", count)
        } else {
            self.high >> count
        };
        Self {
            low: self.high.with_two("bitalign", self.low, count),
            high,
        }
        .unless(count & 32, Self::extend(high, signed))
    }

    /// The upper half of the product.
    pub(super) fn mul_high(self, other: Self, signed: bool) -> Self {
        let first =
            Self::product(self.high, other.low) + self.low.with("umul_high", other.low).into();
        let second = Self::product(self.low, other.high) + first.low.into();
        let unsigned =
            Self::product(self.high, other.high) + first.high.into() + second.high.into();
        let excess = |x: Self, y: Self| x.peer(0).unless(x.high.is_negative(), y);
        if signed {
            unsigned - excess(self, other) - excess(other, self)
        } else {
            unsigned
        }
    }

    /// The unsigned quotient and remainder. The divisor is not zero.
    pub(super) fn divide(self, divisor: Self) -> [Self; 2] {
        let text = self.low.text;
        let results = text.call(
            "divide_u64",
            &[self.words(), divisor.words()].concat(),
            |args| {
                // The dividend leaves `bits` at the top as the quotient enters at the bottom.
                let bits = Self::of(args);
                let divisor = Self::of(&args[2..]);
                let one = text.literal(1);
                let rest = Self::of(&text.copy(&bits.peer(0).words()));
                text.open(format_args!("if_logicalz {}", bits.high | divisor.high));
                rest.low.set(bits.low.with("umod", divisor.low));
                bits.low.set(bits.low.with("udiv", divisor.low));
                text.otherwise();
                let left = text.literal(64).variable();
                text.repeat(|| {
                    // After `n` steps the rest is below 2^n, so this does not overflow.
                    let doubled = rest.shl(one);
                    let next = Self {
                        low: doubled.low | bits.high >> 31,
                        ..doubled
                    };
                    let is_short = next.lt(divisor, false);
                    let shifted = bits.shl(one);
                    rest.set((next - divisor).unless(is_short, next));
                    bits.set(Self {
                        low: shifted.low | (is_short + 1),
                        ..shifted
                    });
                    left.set(left - 1);
                    left.eq(0).then_break();
                });
                text.close("endif");
                [bits.words(), rest.words()].concat()
            },
        );
        [Self::of(&results), Self::of(&results[2..])]
    }
}

impl std::ops::Add for Long<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            low: self.low + other.low,
            high: self.high + other.high + self.low.with("icarry", other.low),
        }
    }
}

impl std::ops::Sub for Long<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            low: self.low - other.low,
            high: self.high - (other.high + self.low.with("iborrow", other.low)),
        }
    }
}

impl std::ops::Mul for Long<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self { low, high } = Self::product(self.low, other.low);
        let crossed = [(self.low, other.high), (self.high, other.low)].into_iter();
        let crossed = crossed.filter(|(x, y)| x.known() != Some(0) && y.known() != Some(0));
        Self {
            low,
            high: crossed.fold(high, |sum, (x, y)| x.with_two("imad", y, sum)),
        }
    }
}
