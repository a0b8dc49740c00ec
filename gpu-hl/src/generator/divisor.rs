//! Division by an extent, as a multiplication (Granlund and Montgomery, "Division by invariant
//! integers using multiplication", theorem 4.2).

use crate::ir::{BinaryOp, Builder, Value};

/// Divides numbers whose top bit is clear.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Divisor {
    pub multiplier: u64,
    pub shift: u32,
}

impl Divisor {
    /// For words of `bits` bits. `divisor` is at least 1, and its top bit is clear.
    pub(crate) fn new(divisor: u64, bits: u32) -> Self {
        let shift = divisor.next_power_of_two().ilog2();
        Self {
            multiplier: (1u128 << (bits - 1 + shift)).div_ceil(divisor.into()) as u64,
            shift,
        }
    }
}

/// The quotient. Doubling the dividend lets a divisor of 1 go the same way as the rest.
pub(crate) fn divide(b: &mut Builder, dividend: Value, multiplier: Value, shift: Value) -> Value {
    let doubled = b.add(dividend, dividend);
    let high = b.binary(BinaryOp::MulHigh, doubled, multiplier);
    b.shr(high, shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_are_exact_on_both_sides_of_every_step() {
        for bits in [32, 64] {
            let top = u64::MAX >> (65 - bits);
            let near_powers =
                (0..bits - 1).flat_map(|power| [(1u64 << power) - 1, 1 << power, (1 << power) + 1]);
            for divisor in near_powers
                .chain(1..2000)
                .chain([top - 1, top])
                .filter(|&divisor| divisor > 0)
            {
                let Divisor { multiplier, shift } = Divisor::new(divisor, bits);
                assert!(u128::from(multiplier) < 1 << bits);
                let last = top / divisor * divisor;
                for dividend in [0, divisor - 1, divisor, last - 1, last, top] {
                    let quotient =
                        (u128::from(dividend) * 2 * u128::from(multiplier)) >> bits >> shift;
                    assert_eq!(
                        quotient,
                        (dividend / divisor).into(),
                        "{dividend} / {divisor} in {bits} bits"
                    );
                }
            }
        }
    }
}
