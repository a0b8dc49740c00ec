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
    /// For each way, a word for each lane.
    words: Shared<[u64]>,
}

impl Marks {
    pub(crate) fn new(tile: InputTile, ways: Val<usize>) -> Self {
        let words = Shared::with_len(ways * group_lanes());
        Self { tile, words }
    }

    /// Sets the bits, given the way of the item at each position. The whole group calls it.
    ///
    /// Unless they are `in_order`, lanes read adjacent items, which is quicker, and the bits are
    /// good only for counting. That takes a full tile.
    #[device]
    pub(crate) fn find(self, in_order: bool, way_at: &dyn Fn(usize) -> u32) {
        let lanes = group_lanes();
        let ways = self.words.len() / lanes;
        let first = local_index() * MARKS_IN_WORD;
        let count = self.tile.items.count();

        // Vectors have twice as many lanes of 32 bits as of 64.
        let mut own = items![0u64; ways];
        for half in 0..2usize {
            let mut bits = items![0u32; ways];
            for bit in 0..32usize {
                let item = 32 * half + bit;
                let offset = if in_order {
                    (first + item).min(count - 1)
                } else {
                    item * lanes + local_index()
                };
                let its_way = way_at(self.tile.start + offset);
                #[unroll]
                for way in 0..ways {
                    bits[way] |= select(its_way == way as u32, 1u32 << bit, 0);
                }
            }
            #[unroll]
            for way in 0..ways {
                own[way] |= (bits[way] as u64) << (32 * half);
            }
        }
        let mut valid = u64::MAX;
        if count < self.tile.items.size() {
            valid = !u64::MAX.unbounded_shl(count.saturating_sub(first) as u32);
        }

        // The bits of the tile before may still be in use.
        barrier();
        let mut words = self.words;
        #[unroll]
        for way in 0..ways {
            words[way * lanes + local_index()] = own[way] & valid;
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
        for lane in 0..group_lanes() {
            let word = self.word(way, lane);
            let after = (lane + 1) * MARKS_IN_WORD - word.leading_zeros() as usize;
            end = select(word == 0, end, after);
        }
        self.tile.start + end
    }

    /// Calls `each` with the position of each item that goes `way`, in order.
    #[device]
    pub(crate) fn visit(self, way: usize, each: &mut dyn FnMut(usize)) {
        for lane in 0..group_lanes() {
            let first = self.tile.start + lane * MARKS_IN_WORD;
            let mut rest = self.word(way, lane);
            while rest != 0 {
                each(first + rest.trailing_zeros() as usize);
                rest &= rest - 1;
            }
        }
    }

    #[device]
    fn word(self, way: usize, lane: usize) -> u64 {
        self.words[way * group_lanes() + lane]
    }
}
