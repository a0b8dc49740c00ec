//! Shuffles and votes. A subgroup is a wavefront, whose lanes run in lockstep and so need no
//! barrier. They cannot read each other's registers, so each has a word at the start of the LDS.

use super::Printer;
use super::long::Long;
use super::memory::Bank;
use super::word::{SourceOperand, Word};
use crate::ir::{Shuffle, Value, Vote};

impl<'a> Printer<'a> {
    pub(super) fn width(&self) -> u32 {
        self.lowered.target.subgroup_width
    }

    pub(super) fn local_index(&self) -> Word<'a> {
        self.text.word(SourceOperand::Id("vTidInGrpFlat", 0))
    }

    pub(super) fn lane(&self) -> Word<'a> {
        self.local_index() & (self.width() - 1)
    }

    /// The address of the word of this subgroup's first lane.
    fn first_word(&self) -> Word<'a> {
        (self.local_index() & !(self.width() - 1)) << 2
    }

    /// What `read` makes of the subgroup's words while each lane's holds its `word`.
    fn publish<R>(&self, word: Word<'a>, read: impl FnOnce() -> R) -> R {
        Bank::Lds.store(self.local_index() << 2, &[word]);
        self.text.line("fence_lds");
        let result = read();
        self.text.line("fence_lds");
        result
    }

    pub(super) fn shuffle(&mut self, result: Value, mode: Shuffle, value: Value, operand: Value) {
        let lane = self.lane();
        let width = self.width();
        let operand = self.word(operand) & (width - 1);
        let or_own = |other: Word<'a>| lane.unless(other.lt(width, false), other);
        let source = match mode {
            Shuffle::Index => operand,
            Shuffle::Up => or_own(lane - operand),
            Shuffle::Down => or_own(lane + operand),
            Shuffle::Xor => lane ^ operand,
        };
        let address = self.first_word() + (source << 2);
        let fetch = |word| self.publish(word, || Bank::Lds.load(address, 1, "")[0]);
        let words: Vec<_> = self.words(&[value]).into_iter().map(fetch).collect();
        self.define(result, Long::of(&words));
    }

    fn ballot(&self, predicate: Word<'a>) -> Long<'a> {
        let text = self.text;
        let lane = self.lane();
        let first = self.first_word();
        Long::of(&self.publish(text.literal(0), || {
            text.line(format!(
                "lds_or_resource(1) {}, {}",
                first + (lane >> 5 << 2),
                (predicate & 1) << lane
            ));
            text.line("fence_lds");
            Bank::Lds.load(first, self.width().div_ceil(32) as usize, "")
        }))
    }

    /// A bit for each lane.
    fn everyone(&self) -> Long<'a> {
        Long::from(self.text.literal(0)).peer(u64::MAX >> (64 - self.width()))
    }

    pub(super) fn vote(&mut self, result: Value, vote: Vote, predicate: Value) {
        let ballot = self.ballot(self.word(predicate));
        let outcome = match vote {
            Vote::Any => (ballot.low | ballot.high).ne(0).into(),
            Vote::All => ballot.eq(self.everyone()).into(),
            Vote::Ballot => ballot,
        };
        self.define(result, outcome);
    }

    /// A ballot for each bit.
    pub(super) fn match_any(&mut self, result: Value, value: Value) {
        let text = self.text;
        let bits = self.kernel.scalar(value).bits().min(32);
        let peers = Long::of(&text.copy(&self.everyone().words()));
        for word in self.words(&[value]) {
            let bit = text.literal(0).variable();
            text.repeat(|| {
                let is_clear = (word >> bit & 1) - 1;
                peers.set(peers.zip(self.ballot(!is_clear), |peers, set| {
                    peers & (set ^ is_clear)
                }));
                bit.set(bit + 1);
                bit.eq(bits).then_break();
            });
        }
        self.define(result, peers);
    }
}
