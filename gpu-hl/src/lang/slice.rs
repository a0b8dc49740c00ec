//! Items that can be indexed, wherever they are.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::expansion::{le, lt};
use super::trace::{self, Node, Run, Stamped, TypeShape};
use super::{CacheHint, Data, Integer, Items, Reference, Val};
use crate::ir::Scalar;

/// What a `[T]` is within a kernel: a buffer, shared memory, a lane's own array, or a part of one.
///
/// An index is any integer. One that is out of range is reported; the read gives zeros and the
/// write is skipped.
pub struct Slice<T>(Stamped<Node>, PhantomData<*const T>);

/// What can be within a slice's brackets: an integer, or a range of them.
#[diagnostic::on_unimplemented(
    message = "a slice is indexed by an integer or a range, not by `{Self}`"
)]
pub trait SliceIndex<T: Data> {
    /// An item or a part.
    type Output;
    #[doc(hidden)]
    #[track_caller]
    fn of(self, slice: Slice<T>) -> Self::Output;
    /// A reference to the item or the part.
    type Reference: Data;
    #[doc(hidden)]
    fn reference_in(self, slice: Slice<T>) -> Val<Self::Reference>;
    #[doc(hidden)]
    fn is_within(&self, len: Val<usize>) -> Val<bool>;
}

#[diagnostic::do_not_recommend]
impl<T: Data, I: Integer> SliceIndex<T> for Val<I> {
    type Output = Val<T>;

    #[inline(never)]
    fn of(self, slice: Slice<T>) -> Val<T> {
        Val::from_node(slice.node().item(T::SHAPE, self.node()))
    }

    type Reference = Reference<T>;

    fn reference_in(self, slice: Slice<T>) -> Val<Reference<T>> {
        self.of(slice).reference()
    }

    fn is_within(&self, len: Val<usize>) -> Val<bool> {
        lt(self.cast(), len)
    }
}

macro_rules! ranges {
    ($($range:ty $(where $index:ident)?: |$it:pat_param, $len:pat_param| $ends:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Data $(, $index: Integer)?> SliceIndex<T> for $range {
            type Output = Slice<T>;

            #[inline(never)]
            fn of(self, slice: Slice<T>) -> Slice<T> {
                let ($it, $len) = (self, slice.end());
                Slice::from_node(part(slice.node(), T::SHAPE.resolved(), $ends))
            }

            type Reference = Reference<[T]>;

            fn reference_in(self, slice: Slice<T>) -> Val<Reference<[T]>> {
                self.of(slice).reference()
            }

            fn is_within(&self, len: Val<usize>) -> Val<bool> {
                let ($it, $len) = (self, len.node());
                let [start, end] = $ends.map(|end| Val::<usize>::traced(|trace| trace.cast(end, Scalar::U64)));
                le(start, end) & le(end, len)
            }
        }
    )*};
}
ranges! {
    Range<Val<I>> where I: |it, _| [it.start.node(), it.end.node()];
    RangeInclusive<Val<I>> where I: |it, _| [it.start().node(), after(*it.end())];
    RangeFrom<Val<I>> where I: |it, len| [it.start.node(), len];
    RangeTo<Val<I>> where I: |it, _| [Node::size(0), it.end.node()];
    RangeToInclusive<Val<I>> where I: |it, _| [Node::size(0), after(it.end)];
    RangeFull: |_, len| [Node::size(0), len];
}

/// The end of a range whose last index is `last`. It does not wrap to zero, which would be in
/// range.
fn after<I: Integer>(last: Val<I>) -> Node {
    (last.cast::<usize>().min((usize::MAX - 1).into()) + Val::from(1)).node()
}

#[track_caller]
fn part(array: Node, item: TypeShape, ends: [Node; 2]) -> Node {
    trace::here(|trace| {
        let is_all = ends[1] == trace.len(array);
        let [start, end] = ends.map(|end| trace.cast(end, Scalar::U64));
        if start.int() == Some(0) && (is_all || end == trace.len(array)) {
            trace.all_items(array)
        } else {
            trace.part(array, item, start, end)
        }
    })
}

impl<T: Data> Slice<T> {
    /// Constant data, which becomes part of the kernel.
    pub fn constant(items: &[T]) -> Self {
        *Items::of(items.iter().map(|&item| item.into()))
    }

    /// The number of items.
    #[inline(never)]
    pub fn len(&self) -> Val<usize> {
        Val::<usize>::from_node(self.end()).get()
    }

    /// Its length, not yet read if it comes from a reference that is a variable.
    fn end(&self) -> Node {
        trace::with(|trace| trace.len(self.node()))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> Val<bool> {
        super::expansion::eq(self.len(), 0.into())
    }

    /// What `slice[index]` is: a place, not yet read.
    #[track_caller]
    pub fn at<I: SliceIndex<T>>(&self, index: I) -> I::Output {
        index.of(*self)
    }

    /// What `slice[index]` is where it is written.
    #[track_caller]
    pub fn at_mut<I: SliceIndex<T>>(&mut self, index: I) -> I::Output {
        index.of(*self)
    }

    /// The `len` items from `index * len`, where `len` is known when the kernel is built.
    ///
    /// A chunk of a whole buffer or shared array is aligned, so it is read and written up to 16
    /// bytes at a time. It is in range only as a whole.
    #[track_caller]
    #[inline(never)]
    pub fn chunk<I: Integer>(&self, index: Val<I>, len: Val<usize>) -> Self {
        let index = index.node();
        let len = len.node();
        Self::from_node(trace::here(|trace| {
            let len = trace
                .require_known(len, "a chunk's length")
                .unwrap_or(0)
                .try_into()
                .unwrap_or(u32::MAX);
            trace.chunk(self.node(), T::SHAPE.resolved(), index, len)
        }))
    }

    /// Reads all the items. Their number must be known when the kernel is built.
    #[track_caller]
    #[inline(never)]
    pub fn to_items(&self) -> Items<T> {
        Items::from_node(trace::here(|trace| trace.read(self.node())))
    }

    /// Reads all the items, which must be `N`.
    #[track_caller]
    pub fn to_array<const N: usize>(&self) -> Val<[T; N]> {
        Val::from_node(trace::here(|trace| {
            if trace.len(self.node()).int() == Some(N as i128) {
                return trace.read(self.node());
            }
            trace.refuse(format_args!(
                "the slice is not known to have {N} items; take `[..{N}]` of it"
            ));
            trace.zeros(<[T; N]>::SHAPE.resolved())
        }))
    }

    /// Exchanges two items.
    #[track_caller]
    pub fn swap<I: Integer>(&mut self, i: Val<I>, j: Val<I>) {
        let mut first = self.at(i);
        let mut second = self.at(j);
        let x = first.get();
        let y = second.get();
        first.assign(y);
        second.assign(x);
    }

    /// The same items of a buffer, accessed with `hint`. It changes speed only.
    #[track_caller]
    pub fn hint(&self, hint: CacheHint) -> Self {
        self.changed(&|_, run| run.base.hint = hint)
    }

    /// The same items, with no checks of indices or ranges. The host device still checks that they
    /// are in the array.
    ///
    /// # Safety
    /// In every launch, each access through the result, and through what is taken from it, is in
    /// range.
    #[track_caller]
    pub unsafe fn unchecked(&self) -> Self {
        self.changed(&|trace, run| {
            // The promise is about indices within this slice, so a chunk still owes the check of
            // its own.
            trace.settle(&mut run.base);
            run.base.trusted = true;
        })
    }

    #[track_caller]
    fn changed(&self, change: &dyn Fn(&mut trace::Trace, &mut Run)) -> Self {
        Self::from_node(trace::here(|trace| {
            let Some(run) = trace.as_run(self.node()) else {
                return self.node();
            };
            let mut run = trace.fixed(run);
            change(trace, &mut run);
            trace.add_run(run)
        }))
    }

    pub(crate) fn from_node(node: Node) -> Self {
        Self(Stamped::new(node), PhantomData)
    }

    pub(crate) fn node(self) -> Node {
        self.0.get()
    }
}

impl<T> Clone for Slice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<T> {}

impl<T> fmt::Debug for Slice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Slice<{}>", std::any::type_name::<T>())
    }
}
