//! One tile of an input.

use super::Policy;
use crate::collective::Tile;
use crate::lang::{Reader, Val, Writer};
use crate::prelude::*;

/// A tile that has items. A lane holds rows of them, each one chunk, which is read and scanned
/// where it lies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InputTile {
    pub items: Tile,
    /// The same with each chunk as one item.
    pub rows: Tile,
    /// The position of its first item in the input.
    pub start: Val<usize>,
    index: Val<usize>,
    is_whole: bool,
    policy: Policy,
}

impl InputTile {
    /// The tile number `index`.
    ///
    /// # Safety
    /// All its positions are within every input and output that its methods are given.
    pub(super) unsafe fn whole(policy: Policy, index: Val<usize>) -> Self {
        let items = Tile::subgroup_striped(policy.items.into()).in_chunks(policy.chunk.into());
        let rows = Tile::subgroup_striped((policy.items / policy.chunk).into());
        Self {
            items,
            rows,
            start: index * items.size(),
            index,
            is_whole: true,
            policy,
        }
    }

    /// The tile number `index` of a job's `len` items, which need not be full.
    pub(super) fn any(policy: Policy, index: Val<usize>, len: Val<usize>) -> Self {
        // SAFETY: the result is not whole, so it goes by its count, which is cut to the length.
        let whole = unsafe { Self::whole(policy, index) };
        let items = whole.items.valid(len.max(whole.start) - whole.start);
        Self {
            items,
            rows: whole.rows.valid(items.count().div_ceil(whole.chunk())),
            is_whole: false,
            ..whole
        }
    }

    pub(crate) fn chunk(self) -> Val<usize> {
        self.policy.chunk.into()
    }

    pub(crate) fn writes_results(self) -> bool {
        self.policy.writes_results()
    }

    /// The position after its last item.
    #[device]
    pub(crate) fn end(self) -> usize {
        self.start + self.items.count()
    }

    #[device]
    pub(crate) fn is_first(self) -> bool {
        self.index == 0
    }

    /// Whether it is the last of `len` items.
    #[device]
    pub(crate) fn is_last(self, len: usize) -> bool {
        self.start + self.items.size() >= len
    }

    /// Calls `each` with the number and the value of each of this lane's valid items.
    #[device]
    pub(crate) fn visit<T: Data>(self, input: &Reader<T>, mut each: impl FnMut(usize, T)) {
        if self.is_whole {
            // SAFETY: a whole tile lies within the input.
            let input = unsafe { input.unchecked() }.hint(self.policy.hint);
            #[unroll]
            for row in 0..self.rows.items() {
                let chunk = input.chunk(self.chunk_index(row), self.chunk());
                #[unroll]
                for i in 0..self.chunk() {
                    each(row * self.chunk() + i, chunk[i]);
                }
            }
        } else {
            #[unroll]
            for item in 0..self.items.items() {
                if self.items.has(item) {
                    each(item, input[self.start + self.items.position(item)]);
                }
            }
        }
    }

    /// This lane's items. Padding is zeros.
    #[device]
    pub(crate) fn load<T: Data>(self, input: &Reader<T>) -> Items<T> {
        let mut items = items![Val::<T>::zeroed(); self.items.items()];
        self.visit(input, |item, value| items[item] = value);
        items
    }

    /// Writes the tile's valid positions. `items(index, len)` gives the `len` items from
    /// `index * len`.
    #[device]
    pub(crate) fn store<T: Data>(
        self,
        output: &Writer<T>,
        items: impl Fn(usize, usize) -> Items<T>,
    ) {
        let mut done = 0;
        if self.is_whole || self.chunk() > 1 && (self.items.count() == self.items.size()) {
            // SAFETY: a full tile lies within the job's length, and so within the output.
            let output = unsafe { output.unchecked() }.hint(self.policy.hint);
            let len = if self.policy.stores_chunks {
                self.chunk()
            } else {
                1
            };
            #[unroll]
            for row in 0..self.items.items() / len {
                let index = row * self.policy.group + local_index();
                output.set_chunk(
                    self.index * (self.items.size() / len) + index,
                    &items(index, len),
                );
            }
            done = self.items.size();
        }
        if !self.is_whole {
            for position in (done + local_index()..self.items.count()).step_by(self.policy.group) {
                output.set(self.start + position, items(position, 1)[0]);
            }
        }
    }

    /// The same `marks`, which have a bit for each of a lane's items, as a word that compilers
    /// cannot see through.
    ///
    /// They would otherwise keep each bit in a register of its own until it is used, and spill.
    #[device]
    pub(crate) fn packed(self, marks: u64) -> u64 {
        let hidden = |half: u64| subgroup().shuffle(half as u32, subgroup().lane()) as u64;
        if !self.policy.hides_marks {
            marks
        } else if self.items.items() <= 32 {
            hidden(marks)
        } else {
            hidden(marks >> 32) << 32 | hidden(marks)
        }
    }

    /// The bits of one row.
    #[device]
    pub(crate) fn row_marks(self, marks: u64, row: usize) -> u64 {
        marks >> (row * self.chunk()) & u64::MAX >> (64 - self.chunk())
    }

    /// Writes `item(i)` to `output[first + i]` for each `i` below `count`, with neighbouring lanes
    /// side by side.
    #[device]
    #[track_caller]
    pub(crate) fn spread<T: Data>(
        self,
        output: &Writer<T>,
        first: usize,
        count: u32,
        item: &dyn Fn(u32) -> T,
    ) {
        let count = Self::fitting(output, first, count);
        let mut i = local_index() as u32;
        // SAFETY: `i` stays below the room that is left after `first`.
        let output = unsafe { output.unchecked() }.hint(self.policy.hint);
        let group = group_lanes() as u32;
        let at_once = self.policy.spread;
        // Items may come from memory, so several are asked for before any is written.
        while at_once > 1 && i + (at_once as u32 - 1) * group < count {
            #[unroll]
            for (turn, &item) in Items::from_fn(at_once, |turn| item(i + turn as u32 * group))
                .iter()
                .enumerate()
            {
                output.set(first + (i + turn as u32 * group) as usize, item);
            }
            i += at_once as u32 * group;
        }
        while i < count {
            output.set(first + i as usize, item(i));
            i += group;
        }
    }

    /// How many of `count` results fit in `output` from `first` on. It is a fault unless all do.
    #[device]
    #[track_caller]
    pub(crate) fn fitting<T: Data>(output: &Writer<T>, first: usize, count: u32) -> u32 {
        let room = output.len().max(first) - first;
        assert!(
            count as usize <= room,
            "the output must have room for all the results"
        );
        (count as usize).min(room) as u32
    }

    #[device]
    fn chunk_index(self, row: usize) -> usize {
        self.index * self.rows.size() + self.rows.position(row)
    }
}
