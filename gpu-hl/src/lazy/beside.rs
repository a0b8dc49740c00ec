//! Each item with the one beside it.

use super::input::source;
use super::{Input, Lazy};
use crate::lang::ports::{Request, Source};
use crate::lang::{Data, Items, Val, code, op};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    Before,
    After,
}

impl<'a, T: Data> Lazy<'a, T> {
    /// Each item, the one on its `side`, and whether there is one; if not, the item stands in for
    /// it.
    ///
    /// A chunk is still read whole, with one more item.
    pub(crate) fn beside(self, side: Side) -> Lazy<'a, (T, T, bool)> {
        let Lazy { source, length, .. } = self.in_sequence();
        let source = match side {
            Side::Before => source.map((), with_previous::<T>),
            Side::After => source.zip(length.late(), with_next::<T>),
        };
        Lazy::new(source, length)
    }

    /// Whether each item is the outermost, on that `side`, of a run of equal items.
    pub(crate) fn edges(self, side: Side) -> Lazy<'a, bool> {
        self.beside(side)
            .map(op!(|(item, other, exists)| !exists | (item != other)))
    }
}

fn one<T: Data>(inner: &Source<T>, request: Request, index: Val<usize>) -> Val<T> {
    (inner.access)(Request {
        index,
        len: 1.into(),
        ..request
    })
    .at(Val::from(0))
}

fn with_previous<T: Data>(inner: Source<T>) -> Source<(T, T, bool)> {
    source(inner.bytes, move |request| {
        let items = (inner.access)(request);
        code! {
            let first = request.index * request.len;
            let previous = one(&inner, request, first.max(1) - 1);
            Items::from_fn(request.len, |i| {
                if i == 0 { (items[i], previous, first > 0) } else { (items[i], items[i - 1], true) }
            })
        }
    })
}

fn with_next<T: Data>(inner: Source<T>, len: Val<usize>) -> Source<(T, T, bool)> {
    source(inner.bytes, move |request| {
        let items = (inner.access)(request);
        code! {
            let end = (request.index + 1) * request.len;
            let next = one(&inner, request, end.min(len.max(1) - 1));
            Items::from_fn(request.len, |i| {
                if i + 1 == request.len { (items[i], next, end < len) } else { (items[i], items[i + 1], true) }
            })
        }
    })
}
