//! Iterators: what a `for` loop runs over, with the adapters and consumers of Rust's `Iterator`.

mod adapters;
mod flow;
#[doc(hidden)]
#[allow(missing_docs, reason = "only the macros name them")]
pub mod generators;
mod item;
mod iter;
mod search;
mod sources;

pub use item::{AsValue, Keep, Ref, SliceRef};
pub use iter::Iter;
pub use sources::ChunksExact;

use std::cmp::Ordering;

use self::flow::{ON, block, leave, when};
use self::item::SameItem;
use self::iter::{Walk, counter, increment};
use super::expansion::{Tried, eq, gt, le, some};
use super::number::Format;
use super::trace::TypeShape;
use super::{Arithmetic, Data, Integer, Real, Val};
use crate::ir::BinaryOp;

/// What `Iterator` is within a kernel. Each method means what Rust's of the same name does.
///
/// Ranges of integers and every [`Iter`] have it. The manual's page on the kernels' library has
/// examples.
#[expect(
    clippy::len_without_is_empty,
    clippy::wrong_self_convention,
    reason = "its methods are those of `Iterator`"
)]
pub trait Sequence: Sized + sources::Sealed {
    /// What it gives.
    type Item;

    /// It as the one type of iterator.
    fn into_iter<'a>(self) -> Iter<'a, Self::Item>
    where
        Self: 'a;

    /// Borrows it, so that what is left of it can be used afterwards.
    fn by_ref(&mut self) -> Iter<'_, Self::Item>;

    /// What `function` makes of each item.
    fn map<'a, U: 'a>(self, function: impl FnMut(Self::Item) -> U + 'a) -> Iter<'a, U>
    where
        Self: 'a,
    {
        self.into_iter().mapped(function)
    }

    /// The items that `keep` accepts.
    fn filter<'a>(self, keep: impl FnMut(&Self::Item) -> Val<bool> + 'a) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().filtered(keep)
    }

    /// The same items, each shown to `look` on its way.
    fn inspect<'a>(self, mut look: impl FnMut(&Self::Item) + 'a) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.map(move |item| {
            look(&item);
            item
        })
    }

    /// The values that the items refer to.
    fn copied<'a>(self) -> Iter<'a, Val<<Self::Item as AsValue>::Data>>
    where
        Self: 'a + Sequence<Item: AsValue>,
    {
        self.into_iter().converted(AsValue::value)
    }

    /// The same as [`copied`](Self::copied).
    fn cloned<'a>(self) -> Iter<'a, Val<<Self::Item as AsValue>::Data>>
    where
        Self: 'a + Sequence<Item: AsValue>,
    {
        self.copied()
    }

    /// From the last to the first.
    fn rev<'a>(self) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().reversed()
    }

    /// The first, and every `step`th after it. A step of zero is reported as a division by zero.
    #[track_caller]
    fn step_by<'a>(self, step: Val<usize>) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().stepped(step)
    }

    /// All but the first `count`.
    fn skip<'a>(self, count: Val<usize>) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().skipped(count)
    }

    /// No more than the first `count`.
    fn take<'a>(self, count: Val<usize>) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().taken(count)
    }

    /// The items from the first that `skip` rejects.
    fn skip_while<'a>(self, skip: impl FnMut(&Self::Item) -> Val<bool> + 'a) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().skipped_while(skip)
    }

    /// The items before the first that `keep` rejects.
    fn take_while<'a>(self, keep: impl FnMut(&Self::Item) -> Val<bool> + 'a) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().taken_while(keep)
    }

    /// Each with its position.
    fn enumerate<'a>(self) -> Iter<'a, (Val<usize>, Self::Item)>
    where
        Self: 'a,
    {
        self.into_iter().enumerated()
    }

    /// Each with one of `other`, while both last.
    fn zip<'a, S: IntoSequence<Sequence: 'a>>(self, other: S) -> Iter<'a, (Self::Item, ItemOf<S>)>
    where
        Self: 'a + Sequence<Item: Copy>,
    {
        self.into_iter().zipped(other.into_sequence().into_iter())
    }

    /// These, and then those of `other`. The code that consumes them is built once for each of the
    /// two.
    fn chain<'a, S>(self, other: S) -> Iter<'a, Self::Item>
    where
        Self: 'a,
        S: IntoSequence<Sequence: 'a + Sequence<Item: SameItem<Self::Item>>>,
    {
        let others = other
            .into_sequence()
            .into_iter()
            .converted(SameItem::convert);
        self.into_iter().chained(others)
    }

    /// The items of what `function` makes of each. It must be consumed in one go.
    fn flat_map<'a, S>(self, mut function: impl FnMut(Self::Item) -> S + 'a) -> Iter<'a, ItemOf<S>>
    where
        Self: 'a,
        S: IntoSequence<Sequence: 'a>,
    {
        self.into_iter()
            .flattened(move |item| function(item).into_sequence().into_iter())
    }

    /// The items of each item. It must be consumed in one go.
    fn flatten<'a>(self) -> Iter<'a, ItemOf<Self::Item>>
    where
        Self: 'a + Sequence<Item: IntoSequence<Sequence: 'a>>,
    {
        self.flat_map(|item| item)
    }

    /// The items of a range or a slice, again and again.
    #[track_caller]
    fn cycle<'a>(self) -> Iter<'a, Self::Item>
    where
        Self: 'a,
    {
        self.into_iter().cycled()
    }

    /// The values of the `Some`s that `function` gives.
    fn filter_map<'a, T: Data>(
        self,
        function: impl FnMut(Self::Item) -> Val<Option<T>> + 'a,
    ) -> Iter<'a, Val<T>>
    where
        Self: 'a,
    {
        self.map(function)
            .filter(Val::<Option<T>>::is_some)
            .map(Val::<Option<T>>::value)
    }

    /// The values of the `Some`s that `function` gives before its first `None`.
    fn map_while<'a, T: Data>(
        self,
        function: impl FnMut(Self::Item) -> Val<Option<T>> + 'a,
    ) -> Iter<'a, Val<T>>
    where
        Self: 'a,
    {
        self.map(function).into_iter().until_none()
    }

    /// As [`map_while`](Self::map_while), with a variable that starts as `initial` and that
    /// `function` may change.
    fn scan<'a, State: Data, T: Data>(
        self,
        initial: Val<State>,
        mut function: impl FnMut(&mut Val<State>, Self::Item) -> Val<Option<T>> + 'a,
    ) -> Iter<'a, Val<T>>
    where
        Self: 'a,
    {
        let mut state = initial.variable("state");
        self.map_while(move |item| function(&mut state, item))
    }

    /// The number of items that are left, where that is known without running it.
    #[track_caller]
    fn len(&self) -> Val<usize>;

    /// Calls `function` for each.
    #[track_caller]
    fn for_each(self, mut function: impl FnMut(Self::Item)) {
        self.into_iter().consume(&mut function);
    }

    /// Starts with `initial`, and replaces it by what `function` makes of it and each item.
    #[track_caller]
    fn fold<T: Data>(
        self,
        initial: Val<T>,
        mut function: impl FnMut(Val<T>, Self::Item) -> Val<T>,
    ) -> Val<T> {
        let mut total = initial.variable("total");
        self.for_each(|item| total.assign(function(total.get(), item)));
        total.get()
    }

    /// As [`fold`](Self::fold), from the last item to the first.
    #[track_caller]
    fn rfold<T: Data>(
        self,
        initial: Val<T>,
        function: impl FnMut(Val<T>, Self::Item) -> Val<T>,
    ) -> Val<T> {
        self.into_iter().rev().fold(initial, function)
    }

    /// As [`fold`](Self::fold), with a `function` that gives an `Option` or a `Result`. It stops at
    /// the first failure.
    #[track_caller]
    fn try_fold<T: Data, R: Data>(
        &mut self,
        initial: Val<T>,
        mut function: impl FnMut(Val<T>, Self::Item) -> Val<R>,
    ) -> Val<R>
    where
        Val<R>: Tried<Success = Val<T>>,
    {
        let mut outcome = Val::<R>::succeeding(initial).variable("outcome");
        self.any(|item| {
            outcome.assign(function(outcome.get().success(), item));
            outcome.fails()
        });
        outcome.get()
    }

    /// Calls `function` for each, up to the first `Err` that it gives.
    #[track_caller]
    fn try_for_each<R: Data>(&mut self, mut function: impl FnMut(Self::Item) -> Val<R>) -> Val<R>
    where
        Val<R>: Tried<Success = ()>,
    {
        let mut outcome = Val::<R>::succeeding(()).variable("outcome");
        self.any(|item| {
            outcome.assign(function(item));
            outcome.fails()
        });
        outcome.get()
    }

    /// Whether no number is less than the one before it. It stops at one that is.
    #[track_caller]
    fn is_sorted<T: Real>(self) -> Val<bool>
    where
        Self::Item: AsValue<Data = T>,
    {
        let mut previous = Val::<Option<T>>::zeroed().variable("previous");
        self.into_iter().all(|item| {
            let item = item.value();
            let is_in_order = previous.is_none() | le(previous.value(), item);
            previous.assign(some(item));
            is_in_order
        })
    }

    /// The opposite of [`eq`](Self::eq).
    #[track_caller]
    fn ne<S: IntoSequence>(self, other: S) -> Val<bool>
    where
        Self::Item: AsValue,
        ItemOf<S>: AsValue<Data = <Self::Item as AsValue>::Data>,
    {
        !self.eq(other)
    }

    /// How many there are.
    #[track_caller]
    fn count(self) -> Val<usize> {
        let items = self.into_iter();
        if let Some(indexed) = items.as_indexed() {
            return indexed.remaining().0;
        }
        let count = counter(0.into());
        items.consume(&mut |_| increment(count));
        count.get()
    }

    /// Their sum, added from the first to the last. 16-bit floats are added as `f32`, as `half`
    /// adds them.
    #[track_caller]
    fn sum<T: Arithmetic>(self) -> Val<T>
    where
        Self::Item: AsValue<Data = T>,
    {
        accumulate(self.into_iter(), BinaryOp::Add, T::EMPTY_SUM)
    }

    /// Their product, multiplied from the first to the last. 16-bit floats are multiplied as `f32`.
    #[track_caller]
    fn product<T: Arithmetic>(self) -> Val<T>
    where
        Self::Item: AsValue<Data = T>,
    {
        accumulate(self.into_iter(), BinaryOp::Mul, T::ONE)
    }

    /// Whether `test` accepts one. It stops there.
    #[track_caller]
    fn any(&mut self, mut test: impl FnMut(Self::Item) -> Val<bool>) -> Val<bool> {
        let walk = Walk::here();
        let mut found = Val::from(false).variable("found");
        block(|done| {
            self.by_ref().walk(walk, &mut |item| {
                when(test(item), || {
                    found.assign(true.into());
                    leave(done)
                })
            })
        });
        found.get()
    }

    /// Whether `test` accepts all. It stops at one that it rejects.
    #[track_caller]
    fn all(&mut self, mut test: impl FnMut(Self::Item) -> Val<bool>) -> Val<bool> {
        !self.any(|item| !test(item))
    }

    /// Takes the first item.
    #[track_caller]
    fn next(&mut self) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.by_ref()
            .first_some(Walk::here().single(), &mut |item| some(item.keep()))
    }

    /// Takes the last item.
    #[track_caller]
    fn next_back(&mut self) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.by_ref()
            .first_some(Walk::here().single().backwards(), &mut |item| {
                some(item.keep())
            })
    }

    /// Takes the item at `position`, and all before it.
    #[track_caller]
    fn nth(&mut self, position: Val<usize>) -> Found<Self>
    where
        Self::Item: Keep,
    {
        let gap = self.pass_over(position, false);
        self.by_ref().skip(gap).next()
    }

    /// As [`nth`](Self::nth), counted from the end.
    #[track_caller]
    fn nth_back(&mut self, position: Val<usize>) -> Found<Self>
    where
        Self::Item: Keep,
    {
        let gap = self.pass_over(position, true);
        self.by_ref().rev().skip(gap).next()
    }

    /// Drops `count` items from one end, if that needs no loop. Returns how many are still to be
    /// dropped.
    #[doc(hidden)]
    fn pass_over(&mut self, count: Val<usize>, _backwards: bool) -> Val<usize> {
        count
    }

    /// The last item.
    #[track_caller]
    fn last(self) -> Found<Self>
    where
        Self::Item: Keep,
    {
        let mut items = self.into_iter();
        if items.as_indexed().is_some() {
            return items.next_back();
        }
        items.fold(Val::zeroed(), |_, item| some(item.keep()))
    }

    /// The first item that `test` accepts. It stops there.
    #[track_caller]
    fn find(&mut self, mut test: impl FnMut(&Self::Item) -> Val<bool>) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.find_map(|item| test(&item).then_some(item.keep()))
    }

    /// As [`find`](Self::find), from the end.
    #[track_caller]
    fn rfind(&mut self, test: impl FnMut(&Self::Item) -> Val<bool>) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.by_ref().rev().find(test)
    }

    /// The first `Some` that `function` gives. It stops there.
    #[track_caller]
    fn find_map<T: Data>(
        &mut self,
        mut function: impl FnMut(Self::Item) -> Val<Option<T>>,
    ) -> Val<Option<T>> {
        self.by_ref().first_some(Walk::here(), &mut function)
    }

    /// The position of the first item that `test` accepts. It stops there.
    #[track_caller]
    fn position(&mut self, mut test: impl FnMut(Self::Item) -> Val<bool>) -> Val<Option<usize>> {
        self.by_ref()
            .enumerate()
            .find_map(|(position, item)| test(item).then_some(position))
    }

    /// The position, from the start, of the last item that `test` accepts. It stops there.
    #[track_caller]
    fn rposition(&mut self, test: impl FnMut(Self::Item) -> Val<bool>) -> Val<Option<usize>> {
        let last = self.len() - Val::from(1);
        self.by_ref()
            .rev()
            .position(test)
            .map(|from_end| last - from_end)
    }

    /// As [`fold`](Self::fold), starting with the first item.
    #[track_caller]
    fn reduce<T: Data>(self, function: impl FnMut(Val<T>, Val<T>) -> Val<T>) -> Val<Option<T>>
    where
        Self::Item: AsValue<Data = T>,
    {
        self.into_iter()
            .fold_from_first(AsValue::value, |first| first, function)
    }

    /// The first of the least integers.
    #[track_caller]
    fn min(self) -> Found<Self>
    where
        Self::Item: Keep + AsValue<Data: Integer>,
    {
        self.min_by_key(|item| *item)
    }

    /// The last of the greatest integers.
    #[track_caller]
    fn max(self) -> Found<Self>
    where
        Self::Item: Keep + AsValue<Data: Integer>,
    {
        self.max_by_key(|item| *item)
    }

    /// The first of the items for which `key` gives the least integer.
    #[track_caller]
    fn min_by_key<K: AsValue<Data: Integer>>(
        self,
        mut key: impl FnMut(&Self::Item) -> K,
    ) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.into_iter().best_by_key(|item| key(item).value(), gt)
    }

    /// The last of the items for which `key` gives the greatest integer.
    #[track_caller]
    fn max_by_key<K: AsValue<Data: Integer>>(
        self,
        mut key: impl FnMut(&Self::Item) -> K,
    ) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.into_iter().best_by_key(|item| key(item).value(), le)
    }

    /// The first of the items that are least by `compare`.
    #[track_caller]
    fn min_by(self, compare: impl FnMut(&Self::Item, &Self::Item) -> Val<Ordering>) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.into_iter().best_by(compare, Val::is_gt)
    }

    /// The last of the items that are greatest by `compare`.
    #[track_caller]
    fn max_by(self, compare: impl FnMut(&Self::Item, &Self::Item) -> Val<Ordering>) -> Found<Self>
    where
        Self::Item: Keep,
    {
        self.into_iter().best_by(compare, Val::is_le)
    }

    /// Whether `other` has as many items, and each is equal to its partner here.
    #[track_caller]
    fn eq<S: IntoSequence>(self, other: S) -> Val<bool>
    where
        Self::Item: AsValue,
        ItemOf<S>: AsValue<Data = <Self::Item as AsValue>::Data>,
    {
        let walk = Walk::here();
        let mut other = other.into_sequence().into_iter();
        let mut matches = |item: Self::Item| {
            let item = item.value();
            let mut same = Val::from(false).variable("same");
            block(|done| {
                other.walk_one(walk, &mut |partner| {
                    same.assign(eq(item, partner.value()));
                    leave(done)
                })
            });
            same.get()
        };
        let mut same = self.into_iter().all(&mut matches).variable("same");
        when(same, || {
            same.assign(!other.any(|_| true.into()));
            ON
        });
        same.get()
    }
}

/// Combines `start` and all the items by `op`.
#[track_caller]
fn accumulate<T: Arithmetic>(
    items: Iter<'_, impl AsValue<Data = T>>,
    op: BinaryOp,
    start: T,
) -> Val<T> {
    let format = match T::SHAPE {
        TypeShape::F16 => Format::F16,
        TypeShape::BF16 => Format::BF16,
        _ => {
            return items.fold(start.into(), |total, item| {
                T::apply(op, total, item.value())
            });
        }
    };
    let widen = |x: Val<T>| Val::<f32>::traced(|trace| format.widen(trace, x.node()));
    let total = items.fold(widen(start.into()), |total, item| {
        f32::apply(op, total, widen(item.value()))
    });
    Val::traced(|trace| format.convert(trace, total.node()))
}

/// What can follow `in`: a [`Sequence`], a slice or an array.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot loop over `{Self}`",
    note = "loop over a range of integers, a slice or an array, or an iterator that is made from those"
)]
pub trait IntoSequence {
    /// What it becomes.
    type Sequence: Sequence;

    #[doc(hidden)]
    fn into_sequence(self) -> Self::Sequence;
}

/// An `Option` of an item of `S`.
type Found<S> = Val<Option<<<S as Sequence>::Item as Keep>::Kept>>;

type ItemOf<S> = <<S as IntoSequence>::Sequence as Sequence>::Item;
