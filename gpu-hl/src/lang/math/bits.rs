//! The bits of integers.

use crate::ir::UnaryOp;
use crate::lang::expansion::lt;
use crate::lang::{Integer, Val, select};

impl<T: Integer> Val<T> {
    /// The number of one bits.
    pub fn count_ones(self) -> Val<u32> {
        self.count(UnaryOp::CountOnes)
    }

    /// The number of zero bits.
    pub fn count_zeros(self) -> Val<u32> {
        (!self).count_ones()
    }

    /// The number of zero bits above the highest one.
    pub fn leading_zeros(self) -> Val<u32> {
        self.count(UnaryOp::LeadingZeros)
    }

    /// The number of one bits above the highest zero.
    pub fn leading_ones(self) -> Val<u32> {
        (!self).leading_zeros()
    }

    /// The number of zero bits below the lowest one.
    pub fn trailing_zeros(self) -> Val<u32> {
        self.count(UnaryOp::TrailingZeros)
    }

    /// The number of one bits below the lowest zero.
    pub fn trailing_ones(self) -> Val<u32> {
        (!self).trailing_zeros()
    }

    /// Its bits in the opposite order.
    pub fn reverse_bits(self) -> Self {
        self.unary(UnaryOp::ReverseBits)
    }

    /// Its bytes in the opposite order.
    pub fn swap_bytes(self) -> Self {
        // Swaps neighbouring bytes, then pairs of them, and at last the two halves.
        let widths = [8u32, 16, 32].into_iter().filter(|&width| width < T::BITS);
        widths.fold(self.get(), |x, width| match 2 * width == T::BITS {
            true => x.rotate_left(width.into()),
            false => {
                let lower = Val::from(u64::MAX / ((1 << width) + 1)).cast::<T>();
                let count = Val::from(width);
                lower.bit_select(x >> count, x << count)
            }
        })
    }

    /// Shifts left, and the bits that leave come in at the right.
    pub fn rotate_left(self, count: Val<u32>) -> Self {
        let x = self.unsigned();
        match count.known() {
            Some(_) => x << count | x >> -count,
            // Two shifts would take four instructions on NVIDIA's GPUs, and this takes two.
            None => x.funnel_shl(x, count),
        }
        .cast()
    }

    /// Shifts right, and the bits that leave come in at the left.
    pub fn rotate_right(self, count: Val<u32>) -> Self {
        let x = self.unsigned();
        match count.known() {
            Some(_) => x >> count | x << -count,
            None => x.funnel_shr(x, count),
        }
        .cast()
    }

    /// Shifts left, and the top bits of `low` come in. The count is taken modulo the width.
    pub fn funnel_shl(self, low: Self, count: Val<u32>) -> Self {
        match self.joined(low) {
            Some(pair) => (pair << (count & Val::from(T::BITS - 1)) >> Val::from(T::BITS)).cast(),
            None => self << count | (low.unsigned() >> Val::from(1) >> !count).cast(),
        }
    }

    /// Shifts `low` right, and the bottom bits of this come in. The count is taken modulo the
    /// width.
    pub fn funnel_shr(self, low: Self, count: Val<u32>) -> Self {
        match self.joined(low) {
            Some(pair) => (pair >> (count & Val::from(T::BITS - 1))).cast(),
            None => self << Val::from(1) << !count | (low.unsigned() >> count).cast(),
        }
    }

    /// As `<<`, but a count of the width or more shifts all the bits out.
    pub fn unbounded_shl(self, count: Val<u32>) -> Self {
        select(lt(count, T::BITS.into()), self << count, Self::zeroed())
    }

    /// As `>>`, but a count of the width or more shifts all the bits out.
    pub fn unbounded_shr(self, count: Val<u32>) -> Self {
        let x = self.get();
        select(
            lt(count, T::BITS.into()),
            x >> count,
            x >> Val::from(T::BITS - 1) >> Val::from(1),
        )
    }

    /// The bits of `ones` where this has a one, and those of `zeros` elsewhere.
    pub fn bit_select(self, ones: Self, zeros: Self) -> Self {
        let mask = self.get();
        ones & mask | zeros & !mask
    }

    /// The `len` bits from bit `start` up, with zeros above them. `start` is taken modulo the
    /// width, and a field ends at the top bit at the latest.
    pub fn bit_field(self, start: Val<u32>, len: Val<u32>) -> Self {
        (self.unsigned() >> start & Val::lowest_bits(len)).cast()
    }

    /// It with the low bits of `field` in place of [`bit_field(start, len)`](Self::bit_field).
    pub fn with_bit_field(self, start: Val<u32>, len: Val<u32>, field: Self) -> Self {
        (Self::lowest_bits(len) << start).bit_select(field << start, self)
    }

    fn lowest_bits(len: Val<u32>) -> Self {
        !(!Self::zeroed()).unbounded_shl(len)
    }

    fn unsigned(self) -> Val<T::Unsigned> {
        self.cast()
    }

    /// The two side by side, if they fit. Compilers know a shift of this for a funnel shift.
    fn joined(self, low: Self) -> Option<Val<u64>> {
        (T::BITS < 64)
            .then(|| self.unsigned().cast::<u64>() << Val::from(T::BITS) | low.unsigned().cast())
    }

    fn count(self, op: UnaryOp) -> Val<u32> {
        let x = self.node();
        Val::traced(|trace| trace.unary(op, x))
    }
}
