//! All that is fixed when the kernels of a radix sort are built.

use super::super::order::{SortKey, WORDS, Words};
use super::super::policy::{RadixPolicy, TEAM};
use super::super::table::{RowType, Table};
use crate::Result;
use crate::collective::RankLayout;
use crate::lang::Target;
use crate::lang::dynamic::Types;
use crate::prelude::*;

#[derive(Clone, Copy, Debug, Default, Hash)]
pub(in super::super) struct RadixConfig {
    pub(super) policy: RadixPolicy,
    pub(super) row: RowType,
    /// The digits of a key.
    pub(super) digits: usize,
    /// Whether the pieces are listed, and not those of one segment of all rows.
    pub(super) is_segmented: bool,
    /// Whether rows with equal keys have the same bits, unless they are NaNs. Nobody can then tell
    /// whether they kept their order.
    pub(super) equal_rows_look_alike: bool,
    pub(super) is_float: bool,
    /// As [`SortKey::is_trusted`].
    pub(super) is_trusted: bool,
    /// Whether the lowest digits may be left unsorted: see
    /// [`leading_digits`](super::leading_digits).
    pub(super) may_skip_low_digits: bool,
}

impl RadixConfig {
    pub(in super::super) fn new(
        stream: &Stream,
        table: &Table<'_>,
        key: &SortKey<'_>,
        is_segmented: bool,
    ) -> Result<Self> {
        let policy = RadixPolicy::new(stream, table.row, key, table.capacity()?, is_segmented);
        Ok(Self {
            policy,
            row: table.row,
            digits: key.bits.div_ceil(policy.digit_bits) as usize,
            is_segmented,
            equal_rows_look_alike: key.is_whole_item && !table.row.has_values(),
            is_float: key.is_float,
            is_trusted: key.is_trusted,
            may_skip_low_digits: false,
        })
    }

    /// The most rows in a piece. With look-back that is one tile.
    pub(in super::super) fn piece_len(self, target: &Target, capacity: usize) -> usize {
        if target.forward_progress {
            return self.policy.tile();
        }
        // Each group adds up the counts of all others, so the groups must be few.
        let least = (capacity / 1024).max(capacity.isqrt() * 8).max(1);
        least.next_multiple_of(self.policy.tile())
    }

    /// The scratch memory of a segment's histogram, and of the look-back of its first piece.
    pub(in super::super) fn bytes_per_segment(self) -> usize {
        (self.digits + 1) * self.radix() * self.count_words() * size_of::<u32>()
    }

    /// The passes that are launched. An even number ends in the caller's rows, so there is one to
    /// spare for a copy if the digits are odd.
    pub(super) fn passes(self) -> u32 {
        self.digits.next_multiple_of(2) as u32
    }

    pub(super) fn types(self) -> Types {
        self.row.types()
    }

    /// The number of buckets.
    pub(super) fn radix(self) -> usize {
        self.policy.radix()
    }

    /// How a group ranks a tile, and which buckets each of its lanes looks after.
    pub(super) fn ranking(self) -> RankLayout {
        RankLayout {
            bits: self.policy.digit_bits,
            teams: self.policy.teams(),
            team_lanes: TEAM,
        }
    }

    /// The words of a key that hold its digits.
    pub(super) fn key_words(self) -> usize {
        (self.digits * self.policy.digit_bits as usize)
            .div_ceil(32)
            .min(WORDS)
    }

    /// The words of a number of rows.
    pub(super) fn count_words(self) -> usize {
        1 + usize::from(self.policy.has_wide_counts)
    }

    /// The digit of `key` that `pass` sorts by.
    #[device]
    pub(super) fn digit(self, key: Words, pass: u32) -> u32 {
        let bits = self.policy.digit_bits;
        let first_bit = pass * bits;
        let word = |index: usize| {
            if index < self.key_words() {
                key[index]
            } else {
                0
            }
        };

        // The two words that the digit may lie across. Indexing by the pass would move the key from
        // registers to memory.
        let mut words = (word(0), word(1));
        #[unroll]
        for higher in 1..self.key_words() {
            let is_reached = first_bit >= 32 * higher as u32;
            words = select(is_reached, (word(higher), word(higher + 1)), words);
        }
        let (low, high) = words;
        // Shifts take their count modulo 32.
        let shifted = if 32 % bits == 0 {
            low >> first_bit
        } else {
            high.funnel_shr(low, first_bit)
        };
        shifted & ((1 << bits) - 1)
    }
}
