//! Where results go.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::{Input, Lazy, Length, counting};
use crate::lang::expansion::Passed;
use crate::lang::late::{Code, Late};
use crate::lang::operator::Function;
use crate::lang::ports::{Drain, Port, Request, Source};
use crate::lang::{Argument, Data, Items, Op, Slice, Storable, Val, Writer, code, op, parameter};
use crate::{Arg, AsView, AsViewMut, Error, Result, ViewMut};

/// A place for items that a kernel may change on their way there.
pub struct Sink<'a, T> {
    /// Its handle is a [`Drain<T>`].
    drain: Late<'a>,
    capacity: usize,
    item: PhantomData<fn(T)>,
}

/// What a primitive writes: `&mut` of a buffer or an array, a mutable view, or a [`Sink`] made from those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no output",
    note = "pass `&mut buffer`, a mutable view, `unzip(..)` of two outputs, or `discard()`"
)]
pub trait Output<'a>: Sized {
    /// The type of the items that it takes.
    type Item: Data;

    /// The same place.
    fn sink(self) -> Sink<'a, Self::Item>;

    /// Takes items of another type, and keeps what `function` makes of each.
    fn map_from<U: Data>(self, function: Op<'a, U, Self::Item>) -> Sink<'a, U> {
        let Sink { drain, capacity, .. } = self.sink();
        Sink::new(drain.zip(function.late, mapped::<U, Self::Item>), capacity)
    }
}

/// An output that takes any number of items and keeps none.
pub fn discard<'a, T: Data>() -> Sink<'a, T> {
    let code = Code::new(("discard", TypeId::of::<T>()), |_| drain::<T>(None, |_, _| {}));
    Sink::new(Late { code, args: Vec::new() }, usize::MAX)
}

/// An output of pairs, whose halves go to two outputs.
pub fn unzip<'a, A: Output<'a>, B: Output<'a>>(first: A, second: B) -> Sink<'a, (A::Item, B::Item)> {
    let (first, second) = (first.sink(), second.sink());
    Sink::new(first.drain.zip(second.drain, unzipped::<A::Item, B::Item>), first.capacity.min(second.capacity))
}

fn drain<T: Data>(bytes: Option<usize>, write: impl Fn(Request, Slice<T>) + 'static) -> Drain<T> {
    Port { access: Rc::new(write), bytes }
}

pub(super) fn writing<T: Storable>(buffer: Slice<T>) -> Drain<T> {
    drain(Some(size_of::<T>()), move |request, items| request.of(buffer).copy_from_slice(&items))
}

fn mapped<U: Data, T: Data>(inner: Drain<T>, function: Function) -> Drain<U> {
    drain(inner.bytes, move |request, items: Slice<U>| {
        (inner.access)(request, *Items::from_fn(request.len, |i| Val::from_node(function(items.at(i).node()))));
    })
}

fn unzipped<A: Data, B: Data>(first: Drain<A>, second: Drain<B>) -> Drain<(A, B)> {
    drain(first.bytes.into_iter().chain(second.bytes).min(), move |request, pairs: Slice<(A, B)>| {
        (first.access)(request, *Items::from_fn(request.len, |i| pairs.at(i).0));
        (second.access)(request, *Items::from_fn(request.len, |i| pairs.at(i).1));
    })
}

fn masked<T: Data>(inner: Drain<T>, mask: Source<bool>) -> Drain<T> {
    drain(inner.bytes, move |request, items: Slice<T>| {
        let (mask, positions) = ((mask.access)(request), request.positions());
        let write = |index, item| (inner.access)(Request { index, len: 1.into(), ..request }, item);
        code! {
            #[unroll]
            for i in 0..request.len {
                if mask[i] {
                    write(positions[i], items.chunk(i, 1));
                }
            }
        }
    })
}

impl<'a, T: Data> Sink<'a, T> {
    pub(super) fn new(drain: Late<'a>, capacity: usize) -> Self {
        Self { drain, capacity, item: PhantomData }
    }

    /// The most items that it takes.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Whether it has any memory. One without end keeps nothing.
    pub(crate) fn is_kept(&self) -> bool {
        self.capacity < usize::MAX
    }

    /// Whether its buffers start on multiples of 16 bytes. Work in place has them in its input.
    pub(crate) fn is_aligned(&self) -> bool {
        self.drain.args.iter().all(Arg::is_aligned)
    }

    /// Leaves each position as it is where `mask`, which has an item for each that is written, is `false`.
    pub(crate) fn only_where(self, mask: Lazy<'a, bool>) -> Self {
        Self::new(self.drain.zip(mask.source, masked::<T>), self.capacity)
    }

    /// Takes `len` items, and drops those that do not fit without a fault.
    pub(crate) fn dropping_up_to(self, len: usize) -> Self {
        let room = self.capacity;
        let fits = counting(0..len).map(op!(|position: usize| position < room));
        Self { capacity: len, ..self.only_where(fits) }
    }

    /// Fails unless it has room for `len` items of `what`, such as "a scan".
    pub(crate) fn require(&self, len: usize, what: &str) -> Result<()> {
        match self.capacity < len {
            true => Err(Error::invalid(format!("{what} needs an output of {len} items, and has {}", self.capacity))),
            false => Ok(()),
        }
    }

    /// Rids a buffer of its taint, if it has no more than `len` items. The first launch that is given it writes those, or
    /// leaves some to later launches that depend on it.
    pub(crate) fn rewritten(mut self, len: usize) -> Self {
        self.drain.args.iter_mut().for_each(|arg| arg.rewrite(len));
        self
    }

    /// Spares a new buffer its clearing, if it has no more than `len` items.
    ///
    /// # Safety
    /// The first launch that is given it writes all of the first `len` items.
    pub(crate) unsafe fn overwritten(mut self, len: usize) -> Self {
        // SAFETY: the caller promises it.
        self.drain.args.iter_mut().for_each(|arg| unsafe { arg.overwrite(len) });
        self
    }
}

impl<'a, T: Data> Output<'a> for Sink<'a, T> {
    type Item = T;

    fn sink(self) -> Self {
        self
    }
}

impl<'a, T: Data> Output<'a> for &'a mut Sink<'_, T> {
    type Item = T;

    fn sink(self) -> Sink<'a, T> {
        Sink::new(self.drain.again(), self.capacity)
    }
}

impl<'a, T: Storable> Output<'a> for ViewMut<'a, T> {
    type Item = T;

    fn sink(self) -> Sink<'a, T> {
        let code = Code::new(TypeId::of::<&mut [T]>(), |name| writing(parameter::<&mut [T]>(name)));
        let capacity = self.len();
        Sink::new(Late { code, args: vec![self.into()] }, capacity)
    }
}

impl<'a, V: AsViewMut<Item: Storable>> Output<'a> for &'a mut V {
    type Item = V::Item;

    fn sink(self) -> Sink<'a, V::Item> {
        self.view_mut().sink()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, O: Output<'a>> Argument<'a, Writer<O::Item>> for O {
    fn pass(self, passed: &mut Passed<'a>) {
        let Sink { drain, capacity, .. } = self.sink();
        passed.zipped(drain, Length::exactly(capacity).late(), |drain: Drain<O::Item>, len: Val<usize>| (drain, len));
    }
}

impl<T> fmt::Debug for Sink<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sink([{}; {}])", std::any::type_name::<T>(), self.capacity)
    }
}
