//! Where results go.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::{Arrangement, Input, Lazy, Length, counting};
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
    /// Its room, which is never limited on the device.
    length: Length<'a>,
    item: PhantomData<fn(T)>,
}

/// What a primitive writes: `&mut` of a buffer or an array, a mutable view, or a [`Sink`] made from
/// those.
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
        let Sink { drain, length, .. } = self.sink();
        Sink::new(drain.zip(function.late, mapped::<U, Self::Item>), length)
    }
}

/// An output that takes any number of items and keeps none.
pub fn discard<'a, T: Data>() -> Sink<'a, T> {
    let code = Code::new(("discard", TypeId::of::<T>()), |_| {
        drain::<T>(None, |_, _| {})
    });
    Sink::new(
        Late {
            code,
            args: Vec::new(),
        },
        Length::exactly(usize::MAX),
    )
}

/// An output of pairs, whose halves go to two outputs.
///
/// It is an error, when the result is used, if they are arrays that differ in shape or order.
pub fn unzip<'a, A: Output<'a>, B: Output<'a>>(
    first: A,
    second: B,
) -> Sink<'a, (A::Item, B::Item)> {
    let first = first.sink();
    let second = second.sink();
    let length = match (first.is_kept(), second.is_kept()) {
        (_, false) => first.length,
        (false, true) => second.length,
        (true, true) => {
            let mut length = first.length;
            length.capacity = length.capacity.min(second.length.capacity);
            length.pair_with(second.length);
            length
        }
    };
    Sink::new(
        first.drain.zip(second.drain, unzipped::<A::Item, B::Item>),
        length,
    )
}

fn drain<T: Data>(bytes: Option<usize>, write: impl Fn(Request, Slice<T>) + 'static) -> Drain<T> {
    Port {
        access: Rc::new(write),
        bytes,
    }
}

pub(super) fn writing<T: Storable>(buffer: Slice<T>) -> Drain<T> {
    drain(Some(size_of::<T>()), move |request, items| {
        request.of(buffer).copy_from_slice(&items)
    })
}

fn mapped<U: Data, T: Data>(inner: Drain<T>, function: Function) -> Drain<U> {
    drain(inner.bytes, move |request, items: Slice<U>| {
        (inner.access)(
            request,
            *Items::from_fn(request.len, |i| {
                Val::from_node(function(items.at(i).node()))
            }),
        );
    })
}

fn unzipped<A: Data, B: Data>(first: Drain<A>, second: Drain<B>) -> Drain<(A, B)> {
    drain(
        first.bytes.into_iter().chain(second.bytes).min(),
        move |request, pairs: Slice<(A, B)>| {
            (first.access)(request, *Items::from_fn(request.len, |i| pairs.at(i).0));
            (second.access)(request, *Items::from_fn(request.len, |i| pairs.at(i).1));
        },
    )
}

fn masked<T: Data>(inner: Drain<T>, mask: Source<bool>) -> Drain<T> {
    drain(inner.bytes, move |request, items: Slice<T>| {
        let mask = (mask.access)(request);
        let positions = request.positions();
        let write = |index, item| {
            (inner.access)(
                Request {
                    index,
                    len: 1.into(),
                    ..request
                },
                item,
            )
        };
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
    pub(super) fn new(drain: Late<'a>, length: Length<'a>) -> Self {
        Self {
            drain,
            length,
            item: PhantomData,
        }
    }

    /// The most items that it takes.
    pub fn capacity(&self) -> usize {
        self.length.capacity
    }

    /// Whether it has any memory. One without end keeps nothing.
    pub(crate) fn is_kept(&self) -> bool {
        self.capacity() < usize::MAX
    }

    /// Whether its buffers start on multiples of 16 bytes. Work in place has them in its input.
    pub(crate) fn is_aligned(&self) -> bool {
        self.drain.args.iter().all(Arg::is_aligned)
    }

    /// Leaves each position as it is where `mask`, which has an item for each that is written, is
    /// `false`.
    pub(crate) fn only_where(self, mask: Lazy<'a, bool>) -> Self {
        Self::new(self.drain.zip(mask.source, masked::<T>), self.length)
    }

    /// Takes `len` items, and drops those that do not fit without a fault.
    pub(crate) fn dropping_up_to(self, len: usize) -> Self {
        let room = self.capacity();
        let fits = counting(0..len).map(op!(|position: usize| position < room));
        let mut output = self.only_where(fits);
        output.length.capacity = len;
        output
    }

    /// Fails unless it has room for `len` items of `what`, such as "a scan".
    pub(crate) fn require(&self, len: usize, what: &str) -> Result<()> {
        match self.length.capacity()? {
            room if room < len => Err(Error::invalid(format!(
                "{what} needs an output of {len} items, and has {room}"
            ))),
            _ => Ok(()),
        }
    }

    /// Fails if this and `input`, which has an item for each that is written, are arrays that
    /// differ in shape or order.
    pub(crate) fn require_shape_of<U>(&self, input: &Lazy<'_, U>) -> Result<()> {
        self.length
            .arrangement
            .shared_with(&input.length.arrangement)
            .map(drop)
    }

    /// `input` and this output as two sequences in which items of the same coordinates have the
    /// same position, for work that makes each item of the output from one of the input.
    pub(crate) fn aligned_with<U: Data>(
        mut self,
        input: Lazy<'a, U>,
    ) -> Result<(Lazy<'a, U>, Self)> {
        let input = match self.length.arrangement.order() {
            Some(order) => input.reordered(order),
            None => input,
        };
        if self.is_kept() {
            self.require_shape_of(&input)?;
        }
        self.length.arrangement = Arrangement::default();
        Ok((input.in_any_order(), self))
    }

    /// Has the next launch that is given a buffer rid it of its taint, if it has no more than `len`
    /// items. That launch writes those, or the last of them after earlier launches that it depends
    /// on.
    pub(crate) fn rewrite(&mut self, len: usize) {
        self.drain.args.iter_mut().for_each(|arg| arg.rewrite(len));
    }

    /// Spares a new buffer its clearing, if it has no more than `len` items.
    ///
    /// # Safety
    /// The first launch that is given it writes all of the first `len` items.
    pub(crate) unsafe fn overwritten(mut self, len: usize) -> Self {
        // SAFETY: the caller promises it.
        self.drain
            .args
            .iter_mut()
            .for_each(|arg| unsafe { arg.overwrite(len) });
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
        Sink::new(self.drain.again(), self.length.clone())
    }
}

impl<'a, T: Storable> Output<'a> for ViewMut<'a, T> {
    type Item = T;

    fn sink(self) -> Sink<'a, T> {
        let code = Code::new(TypeId::of::<&mut [T]>(), |name| {
            writing(parameter::<&mut [T]>(name))
        });
        let length = Length::exactly(self.len());
        Sink::new(
            Late {
                code,
                args: vec![self.into()],
            },
            length,
        )
    }
}

impl<'a, V: AsViewMut<Item: Storable>> Output<'a> for &'a mut V {
    type Item = V::Item;

    fn sink(self) -> Sink<'a, V::Item> {
        let arrangement = Arrangement::of(&*self);
        let mut output = self.view_mut().sink();
        output.length.arrangement = arrangement;
        output
    }
}

#[diagnostic::do_not_recommend]
impl<'a, O: Output<'a>> Argument<'a, Writer<O::Item>> for O {
    fn pass(self, passed: &mut Passed<'a>) {
        let Sink {
            drain, mut length, ..
        } = self.sink();
        length.require_sequence();
        passed.zipped(
            drain,
            length.late(),
            |drain: Drain<O::Item>, len: Val<usize>| (drain, len),
        );
        if let Some(error) = length.error {
            passed.error.get_or_insert(*error);
        }
    }
}

impl<T> fmt::Debug for Sink<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Sink([{}; {}])",
            std::any::type_name::<T>(),
            self.length.capacity
        )
    }
}
