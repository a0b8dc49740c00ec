//! The shared memory through which a team exchanges its line.

use num_complex::Complex;

use super::number::{Number, Precision};
use crate::lang::trace::Node;
use crate::lang::{self, Float, Slice, Subgroup, Val};

/// The bytes that the banks of shared memory serve at once.
const BANK_BYTES: usize = 128;

/// The items of scratch memory for a line of `len`: its own, the padding, and one for the highest
/// frequency of a real signal.
pub(crate) fn scratch_len(len: usize) -> usize {
    len + len / 8 + 1
}

pub(crate) struct Scratch {
    /// A slice of complex numbers.
    items: Node,
    pub(super) item_bytes: usize,
    /// Where the team's first item lies.
    pub(super) start: Val<u32>,
    /// How far its items lie apart.
    pub(super) width: usize,
    /// How far two bundles lie apart.
    pub(super) bundle_len: usize,
    /// What holds the whole team, unless only the group does.
    pub subgroup: Option<Subgroup>,
    /// Whether some lane may still be reading it.
    is_in_use: bool,
}

/// Leaves `gap` items out after each `block` of a line.
#[derive(Clone, Copy)]
pub(super) struct Padding {
    block: usize,
    gap: usize,
}

/// The positions of one item of each lane, as a function of the lane's number in its team.
pub(super) type Positions<'a> = &'a dyn Fn(usize) -> usize;

impl Padding {
    pub(super) const NONE: Self = Self { block: 1, gap: 0 };

    /// Where the item at `position` lies.
    pub(super) fn slot(self, position: usize) -> usize {
        position + position / self.block * self.gap
    }

    /// The same in a kernel.
    pub(super) fn slot_of(self, position: Val<u32>) -> Val<u32> {
        if self.gap == 0 {
            return position;
        }
        let [block, gap] = [self.block, self.gap].map(|count| Val::from(count as u32));
        position + position / block * gap
    }
}

impl Scratch {
    /// For one line alone.
    pub(crate) fn new<T: Float>(items: Slice<Complex<T>>) -> Self {
        Self {
            items: items.node(),
            item_bytes: size_of::<Complex<T>>(),
            start: 0.into(),
            width: 1,
            bundle_len: 0,
            subgroup: None,
            is_in_use: false,
        }
    }

    /// How many items can be moved at once.
    pub(super) fn banks(item_bytes: usize) -> usize {
        BANK_BYTES / item_bytes
    }

    /// The padding of a line of `len` with the fewest conflicts, when `team` lanes make `accesses`.
    /// Its block is a multiple of `least` that divides `most`.
    pub(super) fn padding(
        &self,
        len: usize,
        team: usize,
        [least, most]: [usize; 2],
        accesses: [Positions<'_>; 2],
    ) -> Padding {
        let banks = Self::banks(self.item_bytes);
        let blocks = (1..=banks).map(|times| least * times);
        let candidates = blocks
            .filter(|&block| most.is_multiple_of(block))
            .flat_map(|block| (1..banks).map(move |gap| Padding { block, gap }))
            .filter(|padding| padding.slot(len - 1) < scratch_len(len));
        let conflicts = |padding: &Padding| {
            let of_access = |positions: Positions<'_>| {
                self.conflicts(team, &|lane| padding.slot(positions(lane)))
            };
            accesses.map(of_access).iter().sum::<usize>()
        };
        let all = std::iter::once(Padding::NONE).chain(candidates);
        all.min_by_key(conflicts).unwrap_or(Padding::NONE)
    }

    /// How many turns the first lanes of the group need to reach their `slots`.
    fn conflicts(&self, team: usize, slots: Positions<'_>) -> usize {
        /// So many sets of lanes that are served together show the pattern.
        const SAMPLE: usize = 4;

        let banks = Self::banks(self.item_bytes);
        let address = |lane: usize| {
            let line = lane % self.width;
            let bundle = lane / self.width / team;
            bundle * self.bundle_len + slots(lane / self.width % team) * self.width + line
        };
        let turns = |set: usize| {
            let mut addresses = Vec::from_iter((set * banks..(set + 1) * banks).map(address));
            addresses.sort_unstable();
            addresses.dedup();
            let mut in_bank = vec![0; banks];
            for address in addresses {
                in_bank[address % banks] += 1;
            }
            in_bank.into_iter().max().unwrap_or(0)
        };
        (0..SAMPLE).map(turns).sum()
    }

    /// Waits until no lane is reading. Writes may follow.
    pub(crate) fn release(&mut self) {
        if std::mem::take(&mut self.is_in_use) {
            self.barrier();
        }
    }

    /// Waits until all lanes have written. Reads may follow.
    pub(super) fn publish(&mut self) {
        self.barrier();
        self.is_in_use = true;
    }

    fn barrier(&self) {
        self.subgroup.map_or_else(lang::barrier, Subgroup::barrier);
    }

    /// The index of a slot, to which [`read`](Self::read) and [`write`](Self::write) add a
    /// constant.
    pub(super) fn index(&self, slot: Val<u32>) -> Val<u32> {
        self.start + slot * Val::from(self.width as u32)
    }

    fn place<T: Precision>(&self, index: Val<u32>, slots: usize) -> Val<Complex<T>> {
        let distance = Val::from((slots * self.width) as u32);
        Slice::<Complex<T>>::from_node(self.items).at_mut(index + distance)
    }

    /// The item that lies so many `slots` after `index`.
    pub(super) fn read<T: Precision>(&self, index: Val<u32>, slots: usize) -> Number<T> {
        let item = self.place::<T>(index, slots).get();
        Number::new(item.re, item.im)
    }

    pub(super) fn write<T: Precision>(&self, index: Val<u32>, slots: usize, item: Number<T>) {
        let Number { re, im } = item;
        self.place(index, slots)
            .assign(Val::from_parts(Complex { re, im }));
    }
}
