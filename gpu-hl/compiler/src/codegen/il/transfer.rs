//! The shader that copies and fills. CAL itself copies only whole resources.

use super::memory::Bank;
use super::text::{Text, assign};
use super::word::SourceOperand;

/// A box of bytes that goes from `uav0` to `uav1`. Each end is its offset, its row pitch and its
/// slice pitch.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub size: [u32; 3],
    pub from: [u32; 3],
    pub to: [u32; 3],
    /// A word that stands for every word of the source.
    pub pattern: Option<u32>,
}

impl Transfer {
    pub const GROUP: u32 = 64;

    /// A lane writes four words, the first lane of a row from the word in which that starts.
    fn lanes_in_a_row(&self) -> u32 {
        (self.size[0] + 3).div_ceil(16)
    }

    pub fn groups(&self) -> u32 {
        (self.lanes_in_a_row() * self.size[1] * self.size[2]).div_ceil(Self::GROUP)
    }

    /// The words of `cb0`.
    pub fn parameters(&self) -> impl Iterator<Item = u32> {
        let rest = [
            self.lanes_in_a_row(),
            self.pattern.is_some().into(),
            self.pattern.unwrap_or(0),
        ];
        [self.size, self.from, self.to, rest].into_iter().flatten()
    }

    pub fn shader() -> String {
        let text = &Text::default();
        let [source, target] = [0, 1].map(Bank::Uav);
        text.declare(format_args!("dcl_num_thread_per_group {}", Self::GROUP));
        ["dcl_raw_uav_id(0)", "dcl_raw_uav_id(1)", "dcl_cb cb0[3]"]
            .iter()
            .for_each(|line| text.declare(line));
        let [[width, rows, slices], from, to, [lanes, fills, pattern]] = [0, 3, 6, 9]
            .map(|first| [0, 1, 2].map(|n| text.word(SourceOperand::Parameter(first + n))));

        let id = text.word(SourceOperand::Id("vAbsTidFlat", 0));
        let line = id.with("udiv", lanes);
        let slice = line.with("udiv", rows);
        let row = line - slice * rows;
        let skipped = (id - line * lanes) << 4;
        let [from, to] = [from, to]
            .map(|[start, row_pitch, slice_pitch]| start + row * row_pitch + slice * slice_pitch);
        // From the start of the row to this lane's first word. It can be negative.
        let ahead = skipped - (to & 3);
        (slice.lt(slices, false) & ahead.lt(width, true)).then(|| {
            let words = text.copy(&[pattern; 4]);
            let address = to + ahead;
            fills.eq(0).then(|| {
                // The first of these words is outside the resource if the row begins it, and then
                // reads as zero.
                let start = from + ahead;
                let read = [
                    source.load(start & !3, 1, ""),
                    source.load((start & !3) + 4, 4, ""),
                ]
                .concat();
                let moved = read
                    .windows(2)
                    .map(|pair| pair[1].with_two("bytealign", pair[0], start));
                assign(&words, &moved.collect::<Vec<_>>());
            });
            (ahead.ge(0, true) & width.ge(ahead + 16, true)).then(|| {
                target.store(address, &words);
                text.otherwise();
                for (&word, offset) in words.iter().zip((0..).step_by(4)) {
                    // The bytes of the word that lie before a place in the row.
                    let before = |place| {
                        let bits = (text.word(place) - ahead - offset).clamp(0, 4) << 3;
                        bits.with("bfm", 0).unless(bits & 32, u32::MAX)
                    };
                    let mask = before(width.source) & !before(SourceOperand::Literal(0));
                    mask.then(|| target.store_part(address + offset, mask, word & mask));
                }
            });
        });
        text.finish()
    }
}
