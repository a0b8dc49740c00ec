//! Sets of a gang's lanes.

use std::ops::Range;

/// A set of lanes, as one bit for each.
pub(super) struct Mask {
    words: Vec<u64>,
    count: usize,
    /// From the first lane in the set to the last.
    span: Range<usize>,
}

impl Mask {
    /// An empty set with room for `lanes`.
    pub(super) fn new(lanes: usize) -> Self {
        Self {
            words: vec![0; lanes.div_ceil(64)],
            count: 0,
            span: 0..0,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Becomes the first `lanes` lanes.
    pub(super) fn reset(&mut self, lanes: usize) {
        for (n, word) in self.words.iter_mut().enumerate() {
            *word = !u64::MAX.unbounded_shl(lanes.saturating_sub(64 * n) as u32);
        }
        (self.count, self.span) = (lanes, 0..lanes);
    }

    /// Moves all of `other`'s lanes here.
    pub(super) fn absorb(&mut self, other: &mut Self) {
        if self.is_empty() {
            std::mem::swap(self, other);
        } else if !other.is_empty() {
            for n in other.word_span() {
                self.words[n] |= std::mem::take(&mut other.words[n]);
            }
            self.count += other.count;
            self.span = self.span.start.min(other.span.start)..self.span.end.max(other.span.end);
            (other.count, other.span) = (0, 0..0);
        }
    }

    /// Moves the lanes whose flag is false to `others`. The flags are padded to a multiple of 64.
    pub(super) fn split(&mut self, flags: &[u8], others: &mut Self) {
        let mut moved = 0;
        for n in self.word_span() {
            let leaving = self.words[n] & !pack(&flags[64 * n..][..64]);
            self.words[n] ^= leaving;
            others.words[n] |= leaving;
            moved += leaving.count_ones() as usize;
        }
        if moved > 0 {
            self.count -= moved;
            others.count += moved;
            self.measure();
            others.measure();
        }
    }

    /// The stretches of consecutive lanes, in order.
    pub(super) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut from = self.span.start;
        std::iter::from_fn(move || {
            if from >= self.span.end {
                return None;
            }
            let run = if self.count == self.span.len() {
                self.span()
            } else {
                let start = self.seek(from, 0);
                start..self.seek(start, u64::MAX)
            };
            from = run.end;
            Some(run)
        })
    }

    /// The first lane from `lane` on whose bit differs from those of `unwanted`.
    #[inline]
    fn seek(&self, mut lane: usize, unwanted: u64) -> usize {
        while let Some(word) = self.words.get(lane / 64) {
            match (word ^ unwanted) >> (lane % 64) {
                0 => lane = (lane | 63) + 1,
                found => return lane + found.trailing_zeros() as usize,
            }
        }
        lane
    }

    fn word_span(&self) -> Range<usize> {
        self.span.start / 64..self.span.end.div_ceil(64)
    }

    fn measure(&mut self) {
        self.span = match self.words.iter().rposition(|&word| word != 0) {
            Some(last) => {
                self.seek(0, 0)..64 * (last + 1) - self.words[last].leading_zeros() as usize
            }
            None => 0..0,
        };
    }
}

/// The lowest bit of each of 8, 16 and so on up to 64 flags.
fn pack(flags: &[u8]) -> u64 {
    flags
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .fold(0, |bits, (n, &eight)| {
            // The product gathers bit 0 of every byte in its top byte, and no two terms meet to
            // carry.
            let gathered = (u64::from_le_bytes(eight) & 0x0101_0101_0101_0101)
                .wrapping_mul(0x0102_0408_1020_4080)
                >> 56;
            bits | gathered << (8 * n)
        })
}
