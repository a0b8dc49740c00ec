//! Where iterators start: ranges, and the items and parts of slices.

use std::ops::{Range, RangeFrom, RangeInclusive};

use super::iter::Walk;
use super::{IntoSequence, Iter, Ref, Sequence, SliceRef};
use crate::lang::expansion::{Any, assert, le, lt};
use crate::lang::{Data, Integer, Items, Slice, Val, select, trace};

pub trait Sealed {}

impl<Item> Sealed for Iter<'_, Item> {}

impl<'i, Item: 'i> Sequence for Iter<'i, Item> {
    type Item = Item;

    fn into_iter<'a>(self) -> Iter<'a, Item>
    where
        Self: 'a,
    {
        self
    }

    fn by_ref(&mut self) -> Iter<'_, Item> {
        Iter::streamed(None, |walk, body| {
            self.walk_as_told(
                Walk {
                    resumes: true,
                    ..walk
                },
                body,
            )
        })
    }

    fn len(&self) -> Val<usize> {
        self.require_size(Walk::here(), "`len`")
    }

    fn pass_over(&mut self, count: Val<usize>, backwards: bool) -> Val<usize> {
        let Some(indexed) = self.as_indexed() else {
            return count;
        };
        indexed.discard(count, backwards);
        0.into()
    }
}

impl<S: Sequence> Sealed for &mut S {}

impl<S: Sequence> Sequence for &mut S {
    type Item = S::Item;

    fn into_iter<'a>(self) -> Iter<'a, S::Item>
    where
        Self: 'a,
    {
        S::by_ref(self)
    }

    fn by_ref(&mut self) -> Iter<'_, S::Item> {
        S::by_ref(self)
    }

    fn len(&self) -> Val<usize> {
        S::len(self)
    }
}

#[diagnostic::do_not_recommend]
impl<S: Sequence> IntoSequence for S {
    type Sequence = S;

    fn into_sequence(self) -> S {
        self
    }
}

macro_rules! ranges {
    ($($range:ident: |$it:ident| $start:expr, $len:expr;)*) => {$(
        impl<I: Integer> Sealed for $range<Val<I>> {}

        impl<I: Integer> Sequence for $range<Val<I>> {
            type Item = Val<I>;

            fn into_iter<'a>(self) -> Iter<'a, Val<I>> {
                let $it = &self;
                let start = $start.get();
                Iter::indexed(Sequence::len($it), move |position| start + position.cast::<I>())
            }

            /// A range that can be used again was bound by `let mut`, which made it an `Iter`.
            fn by_ref(&mut self) -> Iter<'_, Val<I>> {
                Sequence::into_iter(self.clone())
            }

            fn len(&self) -> Val<usize> {
                let $it = self;
                $len
            }
        }

        impl<I: Integer> Any<$range<Val<I>>> {
            /// A range has no room to remember how far it has been consumed.
            pub fn __mutable(self, _: &str) -> Iter<'static, Val<I>> {
                Sequence::into_iter(self.0)
            }
        }
    )*};
}
ranges! {
    Range: |range| range.start, match range.start.get().node().int() {
        Some(0) => range.end.max(I::ZERO.into()).cast(),
        _ => range.end.max(range.start).cast::<usize>() - range.start.cast::<usize>(),
    };
    RangeInclusive: |range| range.start(), {
        let distance = range.end().cast::<usize>() - range.start().cast::<usize>();
        // No kernel lives to miss the last of 2^64 turns.
        let len = distance.min((usize::MAX - 1).into()) + Val::from(1);
        select(le(*range.start(), *range.end()), len, 0.into())
    };
    RangeFrom: |_range| _range.start, usize::MAX.into();
}

macro_rules! slices {
    ($([$($generics:tt)*] $type:ty, $mutable:tt;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Data, $($generics)*> IntoSequence for $type {
            type Sequence = Iter<'static, Ref<T, $mutable>>;

            fn into_sequence(self) -> Self::Sequence {
                self.references()
            }
        }
    )*};
}
slices! {
    [] &Slice<T>, false; [] &mut Slice<T>, true;
    [] Items<T>, false; [] &Items<T>, false; [] &mut Items<T>, true;
    [const N: usize] &Val<[T; N]>, false; [const N: usize] &mut Val<[T; N]>, true;
    [const N: usize, const MUTABLE: bool] Ref<[T; N], MUTABLE>, MUTABLE;
    // These do not tell whether they stand for a `&mut`, and a reference is right for both.
    [] Slice<T>, true; [] SliceRef<T>, true;
}

#[diagnostic::do_not_recommend]
impl<T: Data, const N: usize> IntoSequence for Val<[T; N]> {
    type Sequence = Iter<'static, Val<T>>;

    fn into_sequence(self) -> Self::Sequence {
        self.into_iter()
    }
}

#[doc(hidden)]
impl<T: Data, const N: usize> crate::lang::expansion::Any<Ref<[T; N]>> {
    /// What a `for` goes through. Reading the array first would give copies of its items, and not
    /// references.
    pub fn __iterated(self) -> Iter<'static, Ref<T>> {
        self.0.iter()
    }
}

impl<T: Data, const N: usize> Val<[T; N]> {
    /// The items that it holds now.
    #[expect(
        clippy::should_implement_trait,
        reason = "a kernel's iterator is no `Iterator`"
    )]
    pub fn into_iter(self) -> Iter<'static, Val<T>> {
        self.get().iter().copied()
    }
}

/// Each of these means what Rust's does. A length of zero is a fault.
impl<T: Data> Slice<T> {
    /// The items.
    pub fn iter(&self) -> Iter<'static, Ref<T>> {
        self.references()
    }

    /// The items, to be assigned to.
    pub fn iter_mut(&mut self) -> Iter<'static, Ref<T, true>> {
        self.references()
    }

    pub(in crate::lang) fn references<const MUTABLE: bool>(
        &self,
    ) -> Iter<'static, Ref<T, MUTABLE>> {
        let slice = self.at(..);
        Iter::indexed(slice.len(), move |position| {
            // SAFETY: an indexed iterator asks only for positions below its length.
            let item = trace::with(|trace| unsafe {
                trace.item_in_range(slice.node(), T::SHAPE.resolved(), position.node())
            });
            Ref(Val::from_node(item))
        })
    }

    /// All the whole parts of `len` items. If that is known when the kernel is built, they are
    /// [chunks](Self::chunk).
    #[track_caller]
    pub fn chunks_exact(&self, len: Val<usize>) -> ChunksExact<T> {
        let slice = self.at(..);
        let len = part_length(len);
        let count = slice.len() / len;
        let part = move |position| match len.known() {
            Some(_) => SliceRef(slice.chunk(position, len)),
            None => slice.window(position * len, len),
        };
        ChunksExact {
            parts: Iter::indexed(count, part),
            slice,
            covered: count * len,
        }
    }

    /// As [`chunks_exact`](Self::chunks_exact), to be assigned to.
    #[track_caller]
    pub fn chunks_exact_mut(&mut self, len: Val<usize>) -> ChunksExact<T> {
        self.chunks_exact(len)
    }

    /// Parts of `len` items, of which the last may be shorter.
    #[track_caller]
    pub fn chunks(&self, len: Val<usize>) -> Iter<'static, SliceRef<T>> {
        let slice = self.at(..);
        let len = part_length(len);
        Iter::indexed(slice.len().div_ceil(len), move |position| {
            let start = position * len;
            slice.window(start, len.min(slice.len() - start))
        })
    }

    /// As [`chunks`](Self::chunks), to be assigned to.
    #[track_caller]
    pub fn chunks_mut(&mut self, len: Val<usize>) -> Iter<'static, SliceRef<T>> {
        self.chunks(len)
    }

    /// As [`chunks`](Self::chunks), counted from the end.
    #[track_caller]
    pub fn rchunks(&self, len: Val<usize>) -> Iter<'static, SliceRef<T>> {
        let slice = self.at(..);
        let len = part_length(len);
        Iter::indexed(slice.len().div_ceil(len), move |position| {
            let end = slice.len() - position * len;
            SliceRef(slice.at(end - len.min(end)..end))
        })
    }

    /// As [`rchunks`](Self::rchunks), to be assigned to.
    #[track_caller]
    pub fn rchunks_mut(&mut self, len: Val<usize>) -> Iter<'static, SliceRef<T>> {
        self.rchunks(len)
    }

    /// Every `len` items in a row.
    #[track_caller]
    pub fn windows(&self, len: Val<usize>) -> Iter<'static, SliceRef<T>> {
        let slice = self.at(..);
        let len = part_length(len);
        let count = slice.len().saturating_sub(len - Val::from(1));
        Iter::indexed(count, move |position| slice.window(position, len))
    }

    /// The `len` items from `start`. Its length is known if `len` is.
    fn window(&self, start: Val<usize>, len: Val<usize>) -> SliceRef<T> {
        SliceRef(self.at(start..).at(..len))
    }
}

/// `len`, or after a fault 1 in place of 0.
#[track_caller]
fn part_length(len: Val<usize>) -> Val<usize> {
    let len = len.get();
    assert(
        lt(0.into(), len),
        "the length of a chunk or a window must not be zero",
    );
    len.max(1.into())
}

/// The whole parts of a slice, which [`Slice::chunks_exact`] gives. It is a [`Sequence`].
#[derive(Debug)]
#[must_use = "an iterator does nothing until it is consumed"]
pub struct ChunksExact<T: 'static> {
    parts: Iter<'static, SliceRef<T>>,
    slice: Slice<T>,
    /// The number of items in whole parts.
    covered: Val<usize>,
}

impl<T: Data> ChunksExact<T> {
    /// The items after the last whole part.
    pub fn remainder(&self) -> SliceRef<T> {
        SliceRef(self.slice.at(self.covered..))
    }

    /// The same as [`remainder`](Self::remainder).
    pub fn into_remainder(self) -> SliceRef<T> {
        self.remainder()
    }
}

impl<T> Sealed for ChunksExact<T> {}

impl<T: Data> Sequence for ChunksExact<T> {
    type Item = SliceRef<T>;

    fn into_iter<'a>(self) -> Iter<'a, SliceRef<T>> {
        self.parts
    }

    fn by_ref(&mut self) -> Iter<'_, SliceRef<T>> {
        self.parts.by_ref()
    }

    fn len(&self) -> Val<usize> {
        self.parts.len()
    }
}
