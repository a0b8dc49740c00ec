//! Consumers that give one item, if there is one.

use std::cmp::Ordering;

use super::Keep;
use super::flow::{ON, block, branch, leave, when};
use super::iter::{Iter, Walk};
use crate::lang::expansion::{some, tuple};
use crate::lang::{Data, Val, select};

impl<'a, Item: 'a> Iter<'a, Item> {
    /// The first `Some` that `function` gives. It stops there.
    pub(super) fn first_some<T: Data>(
        &mut self,
        walk: Walk,
        function: &mut dyn FnMut(Item) -> Val<Option<T>>,
    ) -> Val<Option<T>> {
        let mut found = Val::<Option<T>>::zeroed().variable("found");
        block(|done| {
            self.walk_as_told(walk, &mut |item| {
                let result = function(item).get();
                when(result.is_some(), || {
                    found.assign(result);
                    leave(done)
                })
            })
        });
        found.get()
    }

    /// Starts with what `start` makes of the first item, and combines that with each of the others.
    #[track_caller]
    pub(super) fn fold_from_first<Step: Copy, T: Data>(
        self,
        mut prepare: impl FnMut(Item) -> Step,
        start: impl Fn(Step) -> Val<T>,
        mut combine: impl FnMut(Val<T>, Step) -> Val<T>,
    ) -> Val<Option<T>> {
        let total = Val::<Option<T>>::zeroed().variable("total");
        let set = |value| {
            { total }.assign(some(value));
            ON
        };
        self.consume(&mut |item| {
            let step = prepare(item);
            branch(
                total.is_some(),
                || set(combine(total.value(), step)),
                || set(start(step)),
            );
        });
        total.get()
    }
}

impl<'a, Item: Keep + 'a> Iter<'a, Item> {
    /// The item that wins by its key. `replaces` tells, from the winner's key so far and a later
    /// one, whether that wins.
    #[track_caller]
    pub(super) fn best_by_key<K: Data>(
        self,
        mut key: impl FnMut(&Item) -> Val<K>,
        replaces: fn(Val<K>, Val<K>) -> Val<bool>,
    ) -> Val<Option<Item::Kept>> {
        let keyed = |item: Item| tuple((key(&item), item.keep()));
        let better =
            |best: Val<(K, _)>, next: Val<(K, _)>| select(replaces(best.0, next.0), next, best);
        self.fold_from_first(keyed, |first| first, better)
            .map(|best| best.1)
    }

    /// As [`best_by_key`](Self::best_by_key), by what `compare` says of the winner so far and a
    /// later item.
    #[track_caller]
    pub(super) fn best_by(
        self,
        mut compare: impl FnMut(&Item, &Item) -> Val<Ordering>,
        replaces: fn(Val<Ordering>) -> Val<bool>,
    ) -> Val<Option<Item::Kept>> {
        let better = |best, next: Item| {
            let order = compare(&Item::restore(best), &next);
            select(replaces(order), next.keep(), best)
        };
        self.fold_from_first(|item| item, Item::keep, better)
    }
}
