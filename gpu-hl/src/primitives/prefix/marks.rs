//! A bit for each item of a tile, on a processor.
//!
//! All lanes find the bits, with vector instructions. One lane then goes from each set bit to the
//! next, so an item that is not marked costs it nothing, and no branch depends on one item.

use super::InputTile;
use crate::lang::Val;
use crate::prelude::*;

/// The items of a lane, whose bits make a word.
pub(super) const MARKS_IN_WORD: usize = 64;

/// For each of a few ways, which items of a tile go that way.
#[derive(Clone, Copy)]
pub(crate) struct Marks {
    tile: InputTile,
    /// For each way, a word for each lane, with the bits of the items that it has read.
    words: Shared<[u64]>,
}

impl Marks {
    pub(crate) fn new(tile: InputTile, ways: Val<usize>) -> Self {
        let words = Shared::with_len(ways * group_lanes());
        Self { tile, words }
    }

    /// Sets the bits, given the way of the item at each position. The whole group calls it.
    ///
    /// The lanes read adjacent items. Each puts a bit where [`word_in_order`](Self::word_in_order)
    /// needs only a shift to place it.
    #[device]
    pub(crate) fn find(self, way_at: &dyn Fn(usize) -> u32) {
        let lanes = group_lanes();
        let ways = self.words.len() / lanes;
        let count = self.tile.items.count() as u32;

        // Vectors have twice as many lanes of 32 bits as of 64.
        let mut own = items![0u64; ways];
        for half in 0..2usize {
            let mut bits = items![0u32; ways];
            for bit in 0..32usize {
                let place = 32 * half + bit;
                let first = place % lanes * MARKS_IN_WORD + place / lanes * lanes;
                let offset = (first + local_index()) as u32;
                let its_way = way_at(self.tile.start + offset.min(count - 1) as usize);
                let mark = select(offset < count, 1u32 << bit, 0);
                #[unroll]
                for way in 0..ways {
                    bits[way] |= select(its_way == way as u32, mark, 0);
                }
            }
            #[unroll]
            for way in 0..ways {
                own[way] |= (bits[way] as u64) << (32 * half);
            }
        }

        // The bits of the tile before may still be in use.
        barrier();
        let mut words = self.words;
        #[unroll]
        for way in 0..ways {
            words[way * lanes + local_index()] = own[way];
        }
        barrier();
    }

    /// The number of items that go `way`.
    #[device]
    pub(crate) fn count(self, way: usize) -> usize {
        let mut count = 0usize;
        for lane in 0..group_lanes() {
            count += self.word(way, lane).count_ones() as usize;
        }
        count
    }

    /// The position after the last item that goes `way`, or else the tile's start.
    #[device]
    pub(crate) fn end(self, way: usize) -> usize {
        let mut end = 0usize;
        let mut number = select(self.count(way) == 0, 0, group_lanes());
        while (end == 0) & (number > 0) {
            let word = self.word_in_order(way, number - 1);
            let after = number * MARKS_IN_WORD - word.leading_zeros() as usize;
            end = select(word == 0, 0, after);
            number -= 1;
        }
        self.tile.start + end
    }

    /// Calls `each` with the position of each item that goes `way`, in order.
    #[device]
    pub(crate) fn visit(self, way: usize, each: &mut dyn FnMut(usize)) {
        for number in 0..self.tile.items.count().div_ceil(MARKS_IN_WORD) {
            let first = self.tile.start + number * MARKS_IN_WORD;
            let mut rest = self.word_in_order(way, number);
            while rest != 0 {
                each(first + rest.trailing_zeros() as usize);
                rest &= rest - 1;
            }
        }
    }

    /// The bits of the items from `number * MARKS_IN_WORD` on. The lanes are a power of two.
    #[device]
    fn word_in_order(self, way: usize, number: usize) -> u64 {
        let lanes = group_lanes();
        let of_first_lane = u64::MAX / ((1u64 << lanes) - 1);
        let mut word = 0u64;
        #[unroll]
        for lane in 0..lanes {
            word |= ((self.word(way, lane) >> number) & of_first_lane) << lane;
        }
        word
    }

    #[device]
    fn word(self, way: usize, lane: usize) -> u64 {
        self.words[way * group_lanes() + lane]
    }
}
