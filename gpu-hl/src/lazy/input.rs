//! Lazy inputs, and the ways to combine them.

use std::fmt;
use std::marker::PhantomData;

use super::Length;
use crate::lang::dynamic::{Dyn, Item, Type};
use crate::lang::expansion::{Passed, assert, lt, record};
use crate::lang::fragment::Fragment;
use crate::lang::operator::{Function, call};
use crate::lang::ports::{ReadPort, Request};
use crate::lang::{Argument, Data, Format, Integer, Op, Reader, Real, Val, code};
use crate::{AsView, Order, Result, View};

/// Items that a kernel computes as it reads them. Making one does no work.
pub struct Lazy<'a, T> {
    /// Its handle is a [`ReadPort`].
    pub(super) port: Fragment<'a>,
    pub(crate) length: Length<'a>,
    /// Whether it is a buffer and no more, whose own checks are then all that an index needs.
    pub(crate) is_plain: bool,
    item: PhantomData<fn() -> T>,
}

/// What a primitive reads: `&` of a buffer, an array or an image, a view, a texture, or a [`Lazy`]
/// made from those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no input",
    note = "pass `&buffer`, a view, or a lazy input such as `zip(&a, &b)`; a slice on the host needs `stream.upload` first"
)]
pub trait Input<'a>: Sized {
    /// The type of its items.
    type Item: Data;

    /// The same items.
    fn lazy(self) -> Lazy<'a, Self::Item>;

    /// What `function` makes of each item.
    fn map<U: Data>(self, function: Op<'a, Self::Item, U>) -> Lazy<'a, U> {
        self.lazy()
            .retyped::<Item>()
            .mapped(function.fragment)
            .retyped()
    }

    /// Each item `as U`, which is how a sum gets a wider accumulator.
    fn cast<U: Real>(self) -> Lazy<'a, U>
    where
        Self::Item: Real,
    {
        let from = Format::of::<Self::Item>();
        self.lazy()
            .retyped::<Item>()
            .converted(from, Format::of::<U>())
            .retyped()
    }

    /// The items of an array row by row, whichever way it is stored. Other inputs stay as they are.
    ///
    /// A call whose result depends on the order of the items, such as a scan or an `argmax`,
    /// refuses a column-major array until it is told which order is meant: this one, or with
    /// `view()`, that in which the items are stored.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let matrix = Array::new(stream.upload(&[1, 4, 2, 5, 3, 6])?, &[2, 3], Order::ColumnMajor)?;
    /// let rows = stream.collect(matrix.row_major())?;
    /// assert_eq!(stream.download(&rows)?, [1, 2, 3, 4, 5, 6]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    fn row_major(self) -> Lazy<'a, Self::Item> {
        self.lazy()
            .retyped::<Item>()
            .reordered(Order::RowMajor)
            .retyped()
    }

    /// Each item after its position.
    fn enumerate(self) -> Lazy<'a, (usize, Self::Item)> {
        self.lazy().retyped::<Item>().enumerated().retyped()
    }

    /// The items at `indices`. One that is out of range gives zeros, and is reported.
    fn gather<I: Input<'a, Item: Integer>>(self, indices: I) -> Lazy<'a, Self::Item> {
        let items = self
            .lazy()
            .retyped::<Item>()
            .bounded(Type::of::<Self::Item>());
        items.gathered(indices.cast::<usize>()).retyped()
    }

    /// The first `count` items, or all if there are fewer. The count is one number on the device,
    /// such as a select's result, so nothing waits for it.
    fn limit(self, count: &'a impl AsView<Item = u64>) -> Lazy<'a, Self::Item> {
        self.lazy()
            .retyped::<Item>()
            .limited_by(count.view())
            .retyped()
    }
}

/// The items of two inputs in pairs. Two arrays are paired by their coordinates, whichever way each
/// is stored.
///
/// It is an error, when the result is used, unless they have one capacity, and if both are arrays,
/// one shape.
pub fn zip<'a, A: Input<'a>, B: Input<'a>>(first: A, second: B) -> Lazy<'a, (A::Item, B::Item)> {
    first
        .lazy()
        .retyped::<Item>()
        .zipped(second.lazy().retyped::<Item>())
        .retyped()
}

/// What the generic methods do. It is compiled once, since it does not look into the items.
impl<'a> Lazy<'a, Item> {
    /// `function` is an operator's.
    fn mapped(self, function: Fragment<'a>) -> Self {
        let map = |inner: ReadPort, function: Function| {
            ReadPort::new(inner.bytes, move |request| {
                let items = inner.read(request).into_iter();
                items.map(|item| call(&function, item)).collect()
            })
        };
        Self::new(self.port.zip(function, map), self.length)
    }

    /// Each number of the format `from` as one of the format `to`.
    pub(crate) fn converted(self, from: Format, to: Format) -> Self {
        let convert = move |inner: ReadPort| {
            ReadPort::new(inner.bytes, move |request| {
                let numbers = inner.read(request).into_iter();
                numbers.map(|number| from.cast(number, to)).collect()
            })
        };
        Self::new(self.port.map((from, to), convert), self.length)
    }

    fn enumerated(self) -> Self {
        let positions = Length::exactly(self.length.capacity).positions();
        positions.retyped::<Item>().zipped(self)
    }

    fn zipped(mut self, mut second: Self) -> Self {
        let orders = self
            .length
            .arrangement
            .order()
            .zip(second.length.arrangement.order());
        if orders.is_some_and(|(first, second)| first != second) {
            self = self.reordered(Order::RowMajor);
            second = second.reordered(Order::RowMajor);
        }

        let mut length = self.length;
        let other_capacity = second.length.capacity;
        length.pair_with(second.length);
        if length.capacity != other_capacity {
            length.refuse(format!(
                "inputs of {} and {other_capacity} items cannot go side by side",
                length.capacity
            ));
        }
        let zip = |first: ReadPort, second: ReadPort| {
            let bytes = first.bytes.into_iter().chain(second.bytes).min();
            ReadPort::new(bytes, move |request| {
                let pairs = first.read(request).into_iter().zip(second.read(request));
                pairs
                    .map(|(first, second)| record(&[first, second]))
                    .collect()
            })
        };
        Self::new(self.port.zip(second.port, zip), length)
    }

    /// The same items of the type `item`, for requests of one, with zeros and a fault beyond them.
    pub(crate) fn bounded(self, item: Type) -> Self {
        let Self {
            port,
            length,
            is_plain,
            ..
        } = self.in_sequence();
        if is_plain {
            return Self::new(port, length);
        }
        let bound = move |(inner, len): (ReadPort, Val<usize>)| {
            ReadPort::new(inner.bytes, move |request| {
                let _binding = Item::is(item).bind();
                let is_inside = lt(request.index, len);
                assert(
                    is_inside,
                    "each index of a gather is below the number of items",
                );
                let read = || Val::<Item>::from_node(inner.read(request)[0]);
                vec![code! { if is_inside { read() } else { Val::<Item>::zeroed() } }.node()]
            })
        };
        let with_len = port.zip(length.fragment(), |inner: ReadPort, len: Val<usize>| {
            (inner, len)
        });
        Self::new(with_len.map(item, bound), length)
    }

    /// The items at `indices`. An index is checked only against the buffers that it reaches.
    pub(crate) fn gathered(self, indices: Lazy<'a, usize>) -> Self {
        let mut length = indices.length;
        length.error = length.error.or(self.length.error);
        let gather = |items: ReadPort, indices: ReadPort| {
            ReadPort::new(indices.bytes, move |request| {
                let item_at = |index| items.read(Request::one(Val::from_node(index)))[0];
                indices.read(request).into_iter().map(item_at).collect()
            })
        };
        Self::new(self.port.zip(indices.port, gather), length)
    }

    fn limited_by(mut self, count: View<'a, u64>) -> Self {
        self.length.limit(count);
        Self::new(self.port, self.length)
    }

    fn pass_as_reader(self, passed: &mut Passed<'a>) {
        let Self { port, length, .. } = self.in_sequence();
        passed.zipped(
            port,
            length.fragment(),
            |port: ReadPort, len: Val<usize>| (port, len),
        );
        if let Some(error) = length.error {
            passed.error.get_or_insert(*error);
        }
    }
}

impl<'a, T: Data> Lazy<'a, T> {
    pub(super) fn new(port: Fragment<'a>, length: Length<'a>) -> Self {
        Self {
            port,
            length,
            is_plain: false,
            item: PhantomData,
        }
    }

    /// The number of items, or the most that there can be if a [limit](Input::limit) is on the
    /// device.
    ///
    /// # Errors
    /// If it was put together from parts that do not fit, or from more than 1,024.
    pub fn capacity(&self) -> Result<usize> {
        self.port.code.check()?;
        self.length.capacity()
    }

    /// The same items, as those of a type variable.
    pub(crate) fn erased<const N: u8>(self) -> Lazy<'a, Dyn<N>> {
        self.retyped()
    }

    /// The same items as `U`s, which are the same type once variables are resolved.
    pub(crate) fn retyped<U>(self) -> Lazy<'a, U> {
        Lazy {
            port: self.port,
            length: self.length,
            is_plain: self.is_plain,
            item: PhantomData,
        }
    }

    /// Whether its buffers start on multiples of 16 bytes.
    pub(crate) fn is_aligned(&self) -> bool {
        self.port.args.iter().all(crate::Arg::is_aligned)
    }

    /// Whether a graph may hold one of its buffers, or its length.
    pub(crate) fn is_in_a_graph(&self) -> bool {
        self.port.args.iter().any(crate::Arg::is_in_a_graph)
            || self
                .length
                .counts
                .iter()
                .any(|&(count, _)| crate::Arg::from(count).is_in_a_graph())
    }

    /// Whether its length is its capacity.
    pub(crate) fn is_exact(&self) -> bool {
        self.length.counts.is_empty()
    }

    /// Whether the host knows that it has an item.
    pub(crate) fn is_never_empty(&self) -> bool {
        self.is_exact() && self.length.capacity > 0
    }

    /// The numbers from 0 to its length, which is how a kernel is told that without its items.
    pub(crate) fn positions(&self) -> Lazy<'a, usize> {
        self.length.positions()
    }
}

impl<'a> Length<'a> {
    pub(crate) fn positions(&self) -> Lazy<'a, usize> {
        Lazy::new(super::sources::positions(), self.clone()).in_sequence()
    }
}

impl<'a, T: Data> Input<'a> for Lazy<'a, T> {
    type Item = T;

    fn lazy(self) -> Self {
        self
    }
}

impl<'a, T: Data> Input<'a> for &Lazy<'a, T> {
    type Item = T;

    fn lazy(self) -> Lazy<'a, T> {
        self.clone()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, I: Input<'a>> Argument<'a, Reader<I::Item>> for I {
    fn pass(self, passed: &mut Passed<'a>) {
        self.lazy().retyped::<Item>().pass_as_reader(passed);
    }
}

impl<T> Clone for Lazy<'_, T> {
    fn clone(&self) -> Self {
        Self {
            port: self.port.again(),
            length: self.length.clone(),
            is_plain: self.is_plain,
            item: PhantomData,
        }
    }
}

impl<T> fmt::Debug for Lazy<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Lazy([{}; {}])",
            std::any::type_name::<T>(),
            self.length.capacity
        )
    }
}
