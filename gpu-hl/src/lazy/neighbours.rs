//! Each item with its neighbour.

use super::{Arrangement, Input, Lazy, Length};
use crate::lang::dynamic::Item;
use crate::lang::expansion::{gt, lt, record};
use crate::lang::ports::{ReadPort, Request};
use crate::lang::trace::Node;
use crate::lang::{Data, Op, Val, device, op};

/// Where an item's neighbour lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    Before,
    After,
}

/// The `!=` of `T`, which may be the user's own.
pub(crate) fn inequality<T: Data>() -> Op<'static, (Item, Item), bool> {
    op!(|first: T, second: T| first != second).retyped()
}

impl<'a> Lazy<'a, Item> {
    /// Each item, its neighbour on that `side`, and whether it has one; if not, the item stands in
    /// for it.
    ///
    /// A chunk is still read whole, with one more item.
    pub(crate) fn with_neighbour(self, side: Side) -> Lazy<'a, (Item, Item, bool)> {
        let Lazy { port, length, .. } = self.in_sequence();
        let port = match side {
            Side::Before => port.map((), with_previous),
            Side::After => port.zip(length.fragment(), with_next),
        };
        Lazy::new(port, length)
    }

    /// Whether each item is the outermost, on that `side`, of a run of items that do not `differ`.
    pub(crate) fn edges(self, side: Side, differ: Op<'a, (Item, Item), bool>) -> Lazy<'a, bool> {
        self.with_neighbour(side).map(differ.within(is_edge))
    }
}

impl<'a, T: Data> Lazy<'a, T> {
    /// Each item with the next: one fewer than there are items.
    pub(crate) fn adjacent_pairs(self) -> Lazy<'a, (T, T)> {
        let Lazy { port, length, .. } = self.in_sequence();
        let one_fewer = |(count, less)| (count, less + 1);
        let length = Length {
            capacity: length.capacity.saturating_sub(1),
            counts: length.counts.into_iter().map(one_fewer).collect(),
            arrangement: Arrangement::default(),
            error: length.error,
        };
        Lazy::new(port.map((), in_pairs), length)
    }
}

/// Whether an item has no neighbour, or one that is different.
#[device]
pub(crate) fn is_edge(
    differ: &dyn Fn((Item, Item)) -> bool,
    (item, neighbour, exists): (Item, Item, bool),
) -> bool {
    !exists | differ((item, neighbour))
}

fn item_at(inner: &ReadPort, request: Request, position: Val<usize>) -> Node {
    inner.read(request.only(position))[0]
}

fn with_previous(inner: ReadPort) -> ReadPort {
    ReadPort::new(inner.bytes, move |request| {
        let items = inner.read(request);
        let first = request.index * Val::from(request.len);
        let previous = item_at(&inner, request, first.max(1.into()) - Val::from(1));
        let with_neighbour = |i: usize| match i {
            0 => record(&[items[i], previous, gt(first, 0.into()).node()]),
            _ => record(&[items[i], items[i - 1], Val::from(true).node()]),
        };
        (0..request.len).map(with_neighbour).collect()
    })
}

fn with_next(inner: ReadPort, len: Val<usize>) -> ReadPort {
    ReadPort::new(inner.bytes, move |request| {
        let items = inner.read(request);
        let end = (request.index + Val::from(1)) * Val::from(request.len);
        let last = len.max(1.into()) - Val::from(1);
        let next = item_at(&inner, request, end.min(last));
        let with_neighbour = |i: usize| match items.get(i + 1) {
            Some(&neighbour) => record(&[items[i], neighbour, Val::from(true).node()]),
            None => record(&[items[i], next, lt(end, len).node()]),
        };
        (0..request.len).map(with_neighbour).collect()
    })
}

fn in_pairs(inner: ReadPort) -> ReadPort {
    ReadPort::new(None, move |request| {
        let pair = |position| {
            let first = item_at(&inner, request, position);
            record(&[first, item_at(&inner, request, position + Val::from(1))])
        };
        request.positions().into_iter().map(pair).collect()
    })
}
