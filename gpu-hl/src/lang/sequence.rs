//! What a `for` loop can run over.

use std::ops::{Deref, DerefMut, Range, RangeInclusive};

use super::expansion::{Exit, le, lt};
use super::{Data, Integer, Items, Slice, Val, select};

/// Things in a row, of which any can be had by its position: a kernel's iterator.
pub trait Sequence: Sized + sealed::Sealed {
    /// What the loop's variable is.
    type Item;

    /// How many there are.
    #[track_caller]
    fn count(&self) -> Val<usize>;

    /// The one at `position`, which is below the count.
    #[track_caller]
    fn nth(&self, position: Val<usize>) -> Self::Item;

    /// Begins a loop on the device.
    #[doc(hidden)]
    #[track_caller]
    fn begin(&self) -> (Exit<()>, Self::Item) {
        let (exit, position) = Exit::counted(0.into(), self.count());
        (exit, self.nth(position))
    }

    /// From the last to the first.
    fn rev(self) -> Rev<Self> {
        Rev(self)
    }

    /// The first, and every `step`th after it. A step of zero is reported as a division by zero.
    fn step_by(self, step: Val<usize>) -> StepBy<Self> {
        StepBy(self, step.get())
    }

    /// Each with its position.
    #[track_caller]
    fn enumerate(self) -> Zip<Range<Val<usize>>, Self> {
        Zip(0.into()..self.count(), self)
    }

    /// Each with one of `other`, while both last.
    fn zip<S: IntoSequence>(self, other: S) -> Zip<Self, S::Sequence> {
        Zip(self, other.into_sequence())
    }
}

mod sealed {
    pub trait Sealed {}

    impl<I> Sealed for super::Range<I> {}
    impl<I> Sealed for super::RangeInclusive<I> {}
    impl<T> Sealed for super::Iter<T> {}
    impl<T> Sealed for super::Chunks<T> {}
    impl<S> Sealed for super::Rev<S> {}
    impl<S> Sealed for super::StepBy<S> {}
    impl<A, B> Sealed for super::Zip<A, B> {}
}

/// What can follow `in`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot loop over `{Self}`",
    note = "loop over a range of integers, a slice or an array, with `iter`, `iter_mut`, `rev`, `step_by`, `enumerate` or `zip`"
)]
pub trait IntoSequence {
    /// What it becomes.
    type Sequence: Sequence;

    #[doc(hidden)]
    fn into_sequence(self) -> Self::Sequence;
}

#[diagnostic::do_not_recommend]
impl<S: Sequence> IntoSequence for S {
    type Sequence = S;

    fn into_sequence(self) -> S {
        self
    }
}

macro_rules! slices {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Data, $($generics)*> IntoSequence for $type {
            type Sequence = Iter<T>;

            fn into_sequence(self) -> Iter<T> {
                self.iter()
            }
        }
    )*};
}
slices! {
    [] Slice<T>; [] &Slice<T>; [] &mut Slice<T>; [] Items<T>; [] &Items<T>; [] &mut Items<T>;
    [const N: usize] Val<[T; N]>; [const N: usize] &Val<[T; N]>; [const N: usize] &mut Val<[T; N]>;
}

impl<I: Integer> Sequence for Range<Val<I>> {
    type Item = Val<I>;

    fn count(&self) -> Val<usize> {
        match self.start.get().node().int() {
            Some(0) => self.end.max(I::ZERO.into()).cast(),
            _ => self.end.max(self.start).cast::<usize>() - self.start.cast::<usize>(),
        }
    }

    fn nth(&self, position: Val<usize>) -> Val<I> {
        self.start + position.cast::<I>()
    }

    fn begin(&self) -> (Exit<()>, Val<I>) {
        Exit::counted(self.start, self.end)
    }
}

impl<I: Integer> Sequence for RangeInclusive<Val<I>> {
    type Item = Val<I>;

    fn count(&self) -> Val<usize> {
        let (start, end) = (*self.start(), *self.end());
        // No kernel lives to miss the last of 2^64 turns.
        let count = (end.cast::<usize>() - start.cast::<usize>()).min((usize::MAX - 1).into()) + Val::from(1);
        select(le(start, end), count, 0.into())
    }

    fn nth(&self, position: Val<usize>) -> Val<I> {
        *self.start() + position.cast::<I>()
    }
}

/// An item of a slice in a `for` loop. It is read where it is used, and `*item` can be assigned to.
#[derive(Clone, Copy, Debug)]
pub struct Ref<T: Data>(pub(super) Val<T>);

impl<T: Data> Deref for Ref<T> {
    type Target = Val<T>;

    fn deref(&self) -> &Val<T> {
        &self.0
    }
}

impl<T: Data> DerefMut for Ref<T> {
    fn deref_mut(&mut self) -> &mut Val<T> {
        &mut self.0
    }
}

/// The items of a slice.
#[derive(Debug)]
pub struct Iter<T>(pub(super) Slice<T>);

impl<T: Data> Sequence for Iter<T> {
    type Item = Ref<T>;

    fn count(&self) -> Val<usize> {
        self.0.len()
    }

    fn nth(&self, position: Val<usize>) -> Ref<T> {
        Ref(self.0.at(position))
    }
}

/// The whole chunks of a slice.
#[derive(Debug)]
pub struct Chunks<T>(pub(super) Slice<T>, pub(super) Val<usize>);

impl<T: Data> Sequence for Chunks<T> {
    type Item = Slice<T>;

    fn count(&self) -> Val<usize> {
        self.0.len() / self.1
    }

    fn nth(&self, position: Val<usize>) -> Slice<T> {
        self.0.chunk(position, self.1)
    }
}

/// A sequence backwards.
#[derive(Debug)]
pub struct Rev<S>(S);

impl<S: Sequence> Sequence for Rev<S> {
    type Item = S::Item;

    fn count(&self) -> Val<usize> {
        self.0.count()
    }

    fn nth(&self, position: Val<usize>) -> S::Item {
        self.0.nth(self.count() - Val::from(1) - position)
    }
}

/// A sequence in steps.
#[derive(Debug)]
pub struct StepBy<S>(S, Val<usize>);

impl<S: Sequence> Sequence for StepBy<S> {
    type Item = S::Item;

    fn count(&self) -> Val<usize> {
        let (all, one) = (self.0.count(), Val::from(1));
        select(lt(all, one), 0.into(), (all.max(one) - one) / self.1 + one)
    }

    fn nth(&self, position: Val<usize>) -> S::Item {
        self.0.nth(position * self.1)
    }
}

/// Two sequences side by side.
#[derive(Debug)]
pub struct Zip<A, B>(A, B);

impl<A: Sequence, B: Sequence> Sequence for Zip<A, B> {
    type Item = (A::Item, B::Item);

    fn count(&self) -> Val<usize> {
        self.0.count().min(self.1.count())
    }

    fn nth(&self, position: Val<usize>) -> Self::Item {
        (self.0.nth(position), self.1.nth(position))
    }
}
