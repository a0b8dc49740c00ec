//! Lazy inputs, and the ways to combine them.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::{Arrangement, Length, counting};
use crate::lang::expansion::{Passed, assert, lt, tuple};
use crate::lang::late::Late;
use crate::lang::operator::Function;
use crate::lang::ports::{Port, Request, Source};
use crate::lang::{Argument, Data, Integer, Items, Op, Reader, Real, Val, code, op};
use crate::{AsView, Order, Result};

/// Items that a kernel computes as it reads them. Making one does no work.
pub struct Lazy<'a, T> {
    /// Its handle is a [`Source<T>`].
    pub(super) source: Late<'a>,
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
        let Lazy { source, length, .. } = self.lazy();
        Lazy::new(source.zip(function.late, mapped::<Self::Item, U>), length)
    }

    /// Each item `as U`, which is how a sum gets a wider accumulator.
    fn cast<U: Real>(self) -> Lazy<'a, U>
    where
        Self::Item: Real,
    {
        self.map(op!(|x| x as U))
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
        self.lazy().reordered(Order::RowMajor)
    }

    /// Each item after its position.
    fn enumerate(self) -> Lazy<'a, (usize, Self::Item)> {
        let items = self.lazy();
        zip(counting(0..items.length.capacity), items)
    }

    /// The items at `indices`. One that is out of range gives zeros, and is reported.
    fn gather<I: Input<'a, Item: Integer>>(self, indices: I) -> Lazy<'a, Self::Item> {
        let items = self.lazy().in_sequence();
        let Lazy {
            source, mut length, ..
        } = indices.lazy();
        length.error = length.error.or(items.length.error.clone());
        let items = if items.is_plain {
            items.source
        } else {
            items.source.zip(items.length.late(), bounded::<Self::Item>)
        };
        Lazy::new(items.zip(source, gathered::<Self::Item, I::Item>), length)
    }

    /// The first `count` items, or all if there are fewer. The count is one number on the device,
    /// such as a select's result, so nothing waits for it.
    fn limit(self, count: &'a impl AsView<Item = u64>) -> Lazy<'a, Self::Item> {
        let Lazy {
            source, mut length, ..
        } = self.lazy();
        length.limit(count.view());
        Lazy::new(source, length)
    }
}

/// The items of two inputs in pairs. Two arrays are paired by their coordinates, whichever way each
/// is stored.
///
/// It is an error, when the result is used, unless they have one capacity, and if both are arrays,
/// one shape.
pub fn zip<'a, A: Input<'a>, B: Input<'a>>(first: A, second: B) -> Lazy<'a, (A::Item, B::Item)> {
    let mut first = first.lazy();
    let mut second = second.lazy();
    let orders = first
        .length
        .arrangement
        .order()
        .zip(second.length.arrangement.order());
    if orders.is_some_and(|(first, second)| first != second) {
        first = first.row_major();
        second = second.row_major();
    }

    let Lazy {
        source, mut length, ..
    } = first;
    let other_capacity = second.length.capacity;
    length.pair_with(second.length);
    if length.capacity != other_capacity {
        length.refuse(format!(
            "inputs of {} and {other_capacity} items cannot go side by side",
            length.capacity
        ));
    }
    Lazy::new(
        source.zip(second.source, zipped::<A::Item, B::Item>),
        length,
    )
}

pub(super) fn source<T: Data>(
    bytes: Option<usize>,
    read: impl Fn(Request) -> Items<T> + 'static,
) -> Source<T> {
    Port {
        access: Rc::new(read),
        bytes,
    }
}

fn mapped<T: Data, U: Data>(inner: Source<T>, function: Function) -> Source<U> {
    source(inner.bytes, move |request| {
        let items = (inner.access)(request);
        Items::from_fn(request.len, |i| {
            Val::from_node(function(items.at(i).node()))
        })
    })
}

fn zipped<A: Data, B: Data>(first: Source<A>, second: Source<B>) -> Source<(A, B)> {
    source(
        first.bytes.into_iter().chain(second.bytes).min(),
        move |request| {
            let first = (first.access)(request);
            let second = (second.access)(request);
            Items::from_fn(request.len, |i| tuple((first.at(i), second.at(i))))
        },
    )
}

/// For requests of one item.
fn bounded<T: Data>(inner: Source<T>, len: Val<usize>) -> Source<T> {
    source(inner.bytes, move |request| {
        let inside = lt(request.index, len);
        assert(
            inside,
            "each index of a gather is below the number of items",
        );
        code! { if inside { host!((inner.access)(request)) } else { items![Val::zeroed(); 1] } }
    })
}

fn gathered<T: Data, I: Integer>(items: Source<T>, indices: Source<I>) -> Source<T> {
    source(indices.bytes, move |request| {
        let indices = (indices.access)(request);
        Items::from_fn(request.len, |i| {
            (items.access)(Request::one(indices.at(i).cast())).at(Val::from(0))
        })
    })
}

impl<'a, T: Data> Lazy<'a, T> {
    pub(super) fn new(source: Late<'a>, length: Length<'a>) -> Self {
        Self {
            source,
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
        self.source.code.check()?;
        self.length.capacity()
    }

    /// Itself, as an input of `U` if that is the same type.
    #[allow(clippy::result_large_err, reason = "both sides are the input")]
    pub(crate) fn into_same<U: Data>(self) -> Result<Lazy<'a, U>, Self> {
        if TypeId::of::<T>() != TypeId::of::<U>() {
            return Err(self);
        }
        Ok(Lazy {
            source: self.source,
            length: self.length,
            is_plain: self.is_plain,
            item: PhantomData,
        })
    }

    /// Whether its buffers start on multiples of 16 bytes.
    pub(crate) fn is_aligned(&self) -> bool {
        self.source.args.iter().all(crate::Arg::is_aligned)
    }

    /// Whether a graph may hold one of its buffers, or its length.
    pub(crate) fn is_in_a_graph(&self) -> bool {
        self.source.args.iter().any(crate::Arg::is_in_a_graph)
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

    /// Each item with the next: one fewer than there are items.
    pub(crate) fn neighbours(self) -> Lazy<'a, (T, T)> {
        let pairs = |inner: Source<T>| {
            source(None, move |request: Request| {
                let positions = request.positions();
                let one = Val::from(1);
                let item = |index| {
                    (inner.access)(Request {
                        index,
                        len: one,
                        ..request
                    })
                    .at(Val::from(0))
                };
                Items::from_fn(request.len, |i| {
                    tuple((item(positions.at(i)), item(positions.at(i) + one)))
                })
            })
        };
        let Lazy {
            source,
            length:
                Length {
                    capacity,
                    counts,
                    error,
                    ..
                },
            ..
        } = self.in_sequence();
        let counts = counts
            .into_iter()
            .map(|(count, less)| (count, less + 1))
            .collect();
        let length = Length {
            capacity: capacity.saturating_sub(1),
            counts,
            arrangement: Arrangement::default(),
            error,
        };
        Lazy::new(source.map((), pairs), length)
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
        let Lazy { source, length, .. } = self.lazy().in_sequence();
        passed.zipped(
            source,
            length.late(),
            |source: Source<I::Item>, len: Val<usize>| (source, len),
        );
        if let Some(error) = length.error {
            passed.error.get_or_insert(*error);
        }
    }
}

impl<T> Clone for Lazy<'_, T> {
    fn clone(&self) -> Self {
        Self {
            source: self.source.again(),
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
