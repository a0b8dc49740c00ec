//! The methods of Rust's slices and arrays that search, compare and move items.

use std::ops::{Bound, RangeBounds};

use super::expansion::{array, array_items, assert, eq, le, lt};
use super::{AsValue, Data, Integer, Real, Sequence, Slice, SliceRef, Val, code, select, trace};

/// Tells whether one item sorts before another.
type Less<'a, T> = &'a mut dyn FnMut(&Val<T>, &Val<T>) -> Val<bool>;

/// Each of these means what Rust's does, and is a fault where that would panic.
impl<T: Data> Slice<T> {
    /// The items before `middle`, and the rest.
    #[track_caller]
    pub fn split_at(&self, middle: Val<usize>) -> (SliceRef<T>, SliceRef<T>) {
        (SliceRef(self.at(..middle)), SliceRef(self.at(middle..)))
    }

    /// As [`split_at`](Self::split_at), to be assigned to.
    #[track_caller]
    pub fn split_at_mut(&mut self, middle: Val<usize>) -> (SliceRef<T>, SliceRef<T>) {
        self.split_at(middle)
    }

    /// Sets every item to `value`.
    pub fn fill(&mut self, value: Val<T>) {
        let value = value.get();
        self.fill_with(|| value);
    }

    /// Sets each item, from the first to the last, to what `value` gives.
    pub fn fill_with(&mut self, mut value: impl FnMut() -> Val<T>) {
        self.iter_mut().for_each(|mut item| item.assign(value()));
    }

    /// Writes all the items. The two must have one length.
    ///
    /// If both lengths are known when the kernel is built, up to 16 bytes move at a time.
    #[track_caller]
    pub fn copy_from_slice(&mut self, source: &Self) {
        if self.len().known().and(source.len().known()).is_some() {
            return trace::here(|trace| trace.assign(self.node(), source.node()));
        }
        assert(
            eq(self.len(), source.len()),
            "the two slices of `copy_from_slice` must have one length",
        );
        self.iter_mut()
            .zip(source)
            .for_each(|(mut to, from)| to.assign(*from));
    }

    /// The same as [`copy_from_slice`](Self::copy_from_slice).
    #[track_caller]
    pub fn clone_from_slice(&mut self, source: &Self) {
        self.copy_from_slice(source);
    }

    /// Exchanges all the items with those of `other`. The two must have one length.
    #[track_caller]
    pub fn swap_with_slice(&mut self, other: &mut Self) {
        assert(
            eq(self.len(), other.len()),
            "the two slices of `swap_with_slice` must have one length",
        );
        self.iter_mut()
            .zip(other)
            .for_each(|(mut x, mut y)| super::expansion::swap(&mut *x, &mut *y));
    }

    /// Copies the items in `range` to those from `start` on, which they may overlap.
    #[track_caller]
    pub fn copy_within(&mut self, range: impl RangeBounds<Val<usize>>, start: Val<usize>) {
        let after = |last: &Val<usize>| last.saturating_add(1.into());
        let first = match range.start_bound() {
            Bound::Included(first) => first.get(),
            Bound::Excluded(before) => after(before),
            Bound::Unbounded => 0.into(),
        };
        let end = match range.end_bound() {
            Bound::Included(last) => after(last),
            Bound::Excluded(end) => end.get(),
            Bound::Unbounded => self.len(),
        };
        let from = self.at(first..end);
        let mut to = self.at(start..).at(..from.len());
        code! {
            for step in 0..to.len() {
                // Moving up goes from the end, so that no item is overwritten before it is read.
                let i = select(start > first, to.len() - 1 - step, step);
                to[i] = from[i];
            }
        }
    }

    /// Puts the items in the opposite order.
    pub fn reverse(&mut self) {
        let len = self.len();
        code! {
            for i in 0..len / 2 {
                self.swap(i, len - 1 - i);
            }
        }
    }

    /// Moves the first `count` items to the end.
    #[track_caller]
    pub fn rotate_left(&mut self, count: Val<usize>) {
        let (mut head, mut tail) = self.split_at(count);
        head.reverse();
        tail.reverse();
        self.reverse();
    }

    /// Moves the last `count` items to the start.
    #[track_caller]
    pub fn rotate_right(&mut self, count: Val<usize>) {
        self.rotate_left(self.len() - count);
    }

    /// Whether an item equals `value`.
    pub fn contains(&self, value: impl AsValue<Data = T>) -> Val<bool> {
        let value = value.value();
        self.iter().any(|item| eq(*item, value))
    }

    /// Whether its first items equal those of `prefix`.
    pub fn starts_with(&self, prefix: &Self) -> Val<bool> {
        code!(prefix.len() <= self.len() && self.iter().zip(prefix).all(|(x, y)| x == y))
    }

    /// Whether its last items equal those of `suffix`.
    pub fn ends_with(&self, suffix: &Self) -> Val<bool> {
        code!(
            suffix.len() <= self.len()
                && self
                    .iter()
                    .rev()
                    .zip(suffix.iter().rev())
                    .all(|(x, y)| x == y)
        )
    }

    /// The number of items that `is_before` accepts, which must all come first. It is a binary
    /// search.
    pub fn partition_point(&self, mut is_before: impl FnMut(&Val<T>) -> Val<bool>) -> Val<usize> {
        code! {
            let mut low = 0usize;
            let mut high = self.len();
            while low < high {
                let middle = low + (high - low) / 2;
                if is_before(&self[middle]) { low = middle + 1 } else { high = middle }
            }
            low
        }
    }

    /// Whether no item is less than the one before it, and none is a NaN that has a neighbour.
    pub fn is_sorted(&self) -> Val<bool>
    where
        T: Real,
    {
        self.iter()
            .zip(self.iter().skip(1.into()))
            .all(|(x, y)| le(*x, *y))
    }

    /// Sorts the items, in this one lane, by a heapsort.
    pub fn sort_unstable(&mut self)
    where
        T: Integer,
    {
        self.sort_unstable_by_key(|item| *item);
    }

    /// The same as [`sort_unstable`](Self::sort_unstable), since equal integers cannot be told
    /// apart.
    pub fn sort(&mut self)
    where
        T: Integer,
    {
        self.sort_unstable();
    }

    /// Sorts the items by the integer that `key` gives. Items with equal keys come in an order that
    /// may not be Rust's.
    pub fn sort_unstable_by_key<K: AsValue<Data: Integer>>(
        &mut self,
        mut key: impl FnMut(&Val<T>) -> K,
    ) {
        self.heapsort(&mut |x, y| lt(key(x).value(), key(y).value()));
    }

    pub(super) fn heapsort(&mut self, less: Less<'_, T>) {
        let len = self.len();
        code! {
            // Steps from `len` up build the heap. Each of the others moves its greatest item to the
            // end.
            for step in (0..len + len / 2).rev() {
                if step < len {
                    self.swap(0, step);
                }
                let heap = step.min(len);
                let mut parent = step - heap;
                while 2 * parent + 1 < heap {
                    let mut child = 2 * parent + 1;
                    if child + 1 < heap && less(&self[child], &self[child + 1]) {
                        child += 1;
                    }
                    if !less(&self[parent], &self[child]) {
                        break;
                    }
                    self.swap(parent, child);
                    parent = child;
                }
            }
        }
    }
}

impl<T: Data, const N: usize> Val<[T; N]> {
    /// What `function` makes of each item, from the first to the last.
    pub fn map<U: Data>(self, mut function: impl FnMut(Val<T>) -> Val<U>) -> Val<[U; N]> {
        array(array_items(self.get()).map(|item| function(item).get()))
    }

    /// Its items, as a slice.
    pub fn as_slice(&self) -> &Slice<T> {
        self
    }

    /// Its items, as a slice to be assigned to.
    pub fn as_mut_slice(&mut self) -> &mut Slice<T> {
        self
    }
}
