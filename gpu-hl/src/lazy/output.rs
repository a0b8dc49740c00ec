//! Where results go.

use std::fmt;
use std::marker::PhantomData;

use super::{Arrangement, Input, Lazy, Length, counting};
use crate::lang::dynamic::{Dyn, DynViewMut, Item, Type};
use crate::lang::expansion::{Passed, fields, record};
use crate::lang::fragment::{Code, Fragment};
use crate::lang::operator::{Function, call};
use crate::lang::ports::{ReadPort, WritePort};
use crate::lang::{Argument, Data, Op, Slice, Storable, Val, Writer, code, op, parameter};
use crate::{Arg, AsViewMut, Error, Result, ViewMut};

/// A place for items that a kernel may change on their way there.
pub struct Sink<'a, T> {
    /// Its handle is a [`WritePort`].
    pub(super) port: Fragment<'a>,
    /// Its room, which is never limited on the device.
    pub(super) length: Length<'a>,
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
        self.sink()
            .retyped::<Item>()
            .mapped(function.fragment)
            .retyped()
    }
}

/// An output that takes any number of items and keeps none.
pub fn discard<'a, T: Data>() -> Sink<'a, T> {
    Sink::nowhere().retyped()
}

/// An output of pairs, whose halves go to two outputs.
///
/// It is an error, when the result is used, if they are arrays that differ in shape or order.
pub fn unzip<'a, A: Output<'a>, B: Output<'a>>(
    first: A,
    second: B,
) -> Sink<'a, (A::Item, B::Item)> {
    let first = first.sink().retyped::<Item>();
    first.unzipped(second.sink().retyped()).retyped()
}

/// Writes `buffer`, whose elements have the type `item`.
pub(super) fn writing(buffer: Slice<Item>, item: Type) -> WritePort {
    WritePort::new(Some(item.bytes()), move |request, items| {
        let _binding = Item::is(item).bind();
        request
            .of(buffer)
            .copy_from_slice(&Slice::from_node(record(items)));
    })
}

impl<'a> DynViewMut<'a> {
    /// Its elements as an output.
    pub(crate) fn output(self) -> Sink<'a, Item> {
        let item = self.item();
        let code = Code::new(item, move |name| {
            let _binding = Item::is(item).bind();
            writing(parameter::<&mut [Item]>(name), item)
        });
        let length = Length::exactly(self.view().len());
        Sink::new(
            Fragment {
                code,
                args: vec![self.into_arg()],
            },
            length,
        )
    }
}

/// What the generic functions do. It is compiled once, since it does not look into the items.
impl<'a> Sink<'a, Item> {
    fn nowhere() -> Self {
        let code = Code::new((), |_| WritePort::new(None, |_, _| {}));
        Self::new(
            Fragment::without_arguments(code),
            Length::exactly(usize::MAX),
        )
    }

    /// `function` is an operator's.
    fn mapped(self, function: Fragment<'a>) -> Self {
        let map = |inner: WritePort, function: Function| {
            WritePort::new(inner.bytes, move |request, items| {
                let results = items.iter().map(|&item| call(&function, item));
                inner.write(request, &Vec::from_iter(results));
            })
        };
        Self::new(self.port.zip(function, map), self.length)
    }

    fn unzipped(self, second: Self) -> Self {
        let length = match (self.is_kept(), second.is_kept()) {
            (_, false) => self.length,
            (false, true) => second.length,
            (true, true) => {
                let mut length = self.length;
                length.capacity = length.capacity.min(second.length.capacity);
                length.pair_with(second.length);
                length
            }
        };
        let unzip = |first: WritePort, second: WritePort| {
            let bytes = first.bytes.into_iter().chain(second.bytes).min();
            WritePort::new(bytes, move |request, pairs| {
                let halves = pairs.iter().map(|&pair| fields::<2>(pair).into());
                let (firsts, seconds): (Vec<_>, Vec<_>) = halves.unzip();
                first.write(request, &firsts);
                second.write(request, &seconds);
            })
        };
        Self::new(self.port.zip(second.port, unzip), length)
    }

    /// Leaves each position as it is where `mask`, which has an item for each that is written, is
    /// `false`.
    pub(crate) fn only_where(self, mask: Lazy<'a, bool>) -> Self {
        let masked = |inner: WritePort, mask: ReadPort| {
            WritePort::new(inner.bytes, move |request, items| {
                let places = mask.read(request).into_iter().zip(request.positions());
                for ((is_written, position), &item) in places.zip(items) {
                    let is_written = Val::<bool>::from_node(is_written);
                    let write = || inner.write(request.only(position), &[item]);
                    code! { if is_written { write() } };
                }
            })
        };
        Self::new(self.port.zip(mask.port, masked), self.length)
    }

    /// Takes `len` items, and drops those that do not fit without a fault.
    pub(crate) fn dropping_up_to(self, len: usize) -> Self {
        let room = self.capacity();
        let fits = counting(0..len).map(op!(|position: usize| position < room));
        let mut output = self.only_where(fits);
        output.length.capacity = len;
        output
    }

    fn pass_as_writer(self, passed: &mut Passed<'a>) {
        let Self {
            port, mut length, ..
        } = self;
        length.require_sequence();
        passed.zipped(
            port,
            length.fragment(),
            |port: WritePort, len: Val<usize>| (port, len),
        );
        if let Some(error) = length.error {
            passed.error.get_or_insert(*error);
        }
    }
}

impl<'a, T: Data> Sink<'a, T> {
    pub(super) fn new(port: Fragment<'a>, length: Length<'a>) -> Self {
        Self {
            port,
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
        self.port.args.iter().all(Arg::is_aligned)
    }

    /// The same place, for the items of a type variable.
    pub(crate) fn erased<const N: u8>(self) -> Sink<'a, Dyn<N>> {
        self.retyped()
    }

    /// The same place for `U`s, which are the same type once variables are resolved.
    pub(crate) fn retyped<U: Data>(self) -> Sink<'a, U> {
        Sink::new(self.port, self.length)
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
    pub(crate) fn aligned_with(mut self, input: Lazy<'a, Item>) -> Result<(Lazy<'a, Item>, Self)> {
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
        self.port.args.iter_mut().for_each(|arg| arg.rewrite(len));
    }

    /// Spares a new buffer its clearing, if it has no more than `len` items.
    ///
    /// # Safety
    /// The first launch that is given it writes all of the first `len` items.
    pub(crate) unsafe fn overwritten(mut self, len: usize) -> Self {
        // SAFETY: the caller promises it.
        self.port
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
        Sink::new(self.port.again(), self.length.clone())
    }
}

impl<'a, T: Storable> Output<'a> for ViewMut<'a, T> {
    type Item = T;

    fn sink(self) -> Sink<'a, T> {
        DynViewMut::of(self).output().retyped()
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
        self.sink().retyped::<Item>().pass_as_writer(passed);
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
