//! A total that is carried from tile to tile.
//!
//! Within a tile, items are combined as a shallow tree. Tiles follow each other in a chain as long
//! as the input, and a float that is rounded at each link has an error that grows with that length.
//! So a sum carries its rounding error along.

use crate::lang::dynamic::{Carry, Item, Type, Types};
use crate::lang::expansion::tuple;
use crate::lang::{Val, summation};
use crate::prelude::*;

/// An associative operator on items, with all that a kernel must know to apply it.
#[derive(Clone)]
pub(super) struct Combiner<'a> {
    pub op: Op<'a, (Item, Item), Item>,
    pub running: Running,
}

impl<'a> Combiner<'a> {
    /// For any operator on items of the type `item`.
    pub(super) fn new(item: Type, op: Op<'a, (Item, Item), Item>) -> Self {
        Self {
            op,
            running: Running {
                item,
                is_compensated: false,
            },
        }
    }

    /// For an operator that adds.
    pub(super) fn compensated(item: Type, op: Op<'a, (Item, Item), Item>) -> Self {
        Self {
            op,
            running: Running {
                item,
                is_compensated: true,
            },
        }
    }

    pub(super) fn item(&self) -> Type {
        self.running.item
    }
}

/// How the total of some [`Item`]s is kept in a [`Carry`].
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Running {
    item: Type,
    /// Whether it is a sum, and how much too great rounding has made it. Then
    /// [`join`](Self::join) costs about a dozen operations, so a few items are best combined before
    /// it. Otherwise it is just the total.
    pub is_compensated: bool,
}

impl Running {
    pub(super) fn carry(self) -> Type {
        if self.is_compensated {
            Type::pair(self.item, self.item)
        } else {
            self.item
        }
    }

    /// Whether it is a sum of floats.
    pub(super) fn rounds(self) -> bool {
        self.is_compensated && !summation::Summation::of_type(self.item).is_integer()
    }

    pub(super) fn types(self) -> Types {
        Item::is(self.item).and(Carry::is(self.carry()))
    }

    pub(super) fn start(self, total: Val<Item>) -> Val<Carry> {
        match self.is_compensated {
            true => tuple((total.get(), Val::<Item>::zeroed())).retyped(),
            false => total.get().retyped(),
        }
    }

    /// The total of two stretches that follow each other.
    pub(super) fn join(
        self,
        earlier: Val<Carry>,
        later: Val<Carry>,
        op: &dyn Fn(Val<Item>, Val<Item>) -> Val<Item>,
    ) -> Val<Carry> {
        let total = op(self.total(earlier), self.total(later));
        match self.is_compensated {
            true => summation::compensate(earlier.retyped(), later.retyped(), total).retyped(),
            false => total.retyped(),
        }
    }

    pub(super) fn total(self, carry: Val<Carry>) -> Val<Item> {
        match self.is_compensated {
            true => carry.retyped::<(Item, Item)>().0.get(),
            false => carry.get().retyped(),
        }
    }

    /// Combines `item(from)` and all after it that are before `to`, in order. There is at least
    /// that one.
    #[device]
    pub(super) fn fold_range(
        self,
        from: usize,
        to: usize,
        item: &dyn Fn(usize) -> Item,
        op: &dyn Fn(Item, Item) -> Item,
    ) -> Item {
        let plainly = |from: usize, to: usize| {
            let mut total = item(from);
            for index in from + 1..to {
                total = op(total, item(index));
            }
            total
        };
        if !self.is_compensated {
            return plainly(from, to);
        }
        let mut carry = Val::<Carry>::zeroed();
        for first in (from..to).step_by(BLOCK) {
            let block = self.start(plainly(first, (first + BLOCK).min(to)));
            carry = if first == from {
                block
            } else {
                self.join(carry, block, op)
            };
        }
        self.total(carry)
    }
}

/// `total` after the start, if there is one.
#[device]
pub(super) fn after(start: Option<Item>, total: Item, op: impl Fn(Item, Item) -> Item) -> Item {
    match start {
        Some(start) => op(start, total),
        None => total,
    }
}

/// How many items are combined plainly before they join a compensated total.
const BLOCK: usize = 8;
