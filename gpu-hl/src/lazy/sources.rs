//! Where lazy inputs begin.

use std::ops::Range;

use super::{Arrangement, Input, Lazy, Length};
use crate::lang::dynamic::{DynValue, DynView, Item, Type};
use crate::lang::fragment::{Code, Fragment};
use crate::lang::operator::{Function, call};
use crate::lang::ports::{ReadPort, Request};
use crate::lang::{Data, Format, Integer, Slice, Storable, Texel, Val, op, parameter, parts};
use crate::{Array, AsView, Error, Image, Order, Texture, View};

/// Reads `buffer`, whose elements have the type `item`.
pub(super) fn reading(buffer: Slice<Item>, item: Type) -> ReadPort {
    ReadPort::new(Some(item.bytes()), move |request| {
        let _binding = Item::is(item).bind();
        parts(request.of(buffer).to_items().node())
    })
}

impl<'a> DynView<'a> {
    /// Its elements as an input.
    pub(crate) fn input(self) -> Lazy<'a, Item> {
        let item = self.item;
        let code = Code::new(item, move |name| {
            let _binding = Item::is(item).bind();
            reading(parameter::<&[Item]>(name), item)
        });
        let port = Fragment {
            code,
            args: vec![self.to_arg()],
        };
        let mut items = Lazy::new(port, Length::exactly(self.len()));
        items.is_plain = true;
        items
    }
}

impl<'a, T: Storable> Input<'a> for View<'a, T> {
    type Item = T;

    fn lazy(self) -> Lazy<'a, T> {
        DynView::of(self).input().retyped()
    }
}

impl<'a, V: AsView<Item: Storable>> Input<'a> for &'a V {
    type Item = V::Item;

    fn lazy(self) -> Lazy<'a, V::Item> {
        let mut items = self.view().lazy();
        items.length.arrangement = Arrangement::of(self);
        items
    }
}

impl<'a, T: Storable> Lazy<'a, T> {
    /// The items of an array of a view, for as long as that borrows them.
    pub(crate) fn of_array(array: Array<T, View<'a, T>>) -> Self {
        let arrangement = Arrangement::of(&array);
        let mut items = array.into_inner().lazy();
        items.length.arrangement = arrangement;
        items
    }

    /// An input that gives `error` when it is used.
    pub(crate) fn failed(error: Error) -> Self {
        let mut length = Length::exactly(0);
        length.error = Some(error.into());
        Self::new(positions(), length)
    }
}

macro_rules! pixels {
    ($($image:ty, $size:expr;)*) => {$(
        /// Its pixels, row by row.
        impl<'a, P: Texel, const N: usize> Input<'a> for $image {
            type Item = P::Value;

            fn lazy(self) -> Lazy<'a, P::Value> {
                let (image, size): (Self, fn(Self) -> [usize; N]) = (self, $size);
                let mut pixels = counting(0..size(image).iter().product()).map(op!(|i: usize| {
                    let mut position = [0; N];
                    let mut rest = i;
                    #[unroll]
                    for axis in 0..N - 1 {
                        (position[axis], rest) = (rest % image.size()[axis], rest / image.size()[axis]);
                    }
                    position[N - 1] = rest;
                    image.load(position)
                }));
                let mut extents = size(image);
                extents.reverse();
                pixels.length.arrangement = Arrangement::new(&extents, Order::RowMajor);
                pixels
            }
        }
    )*};
}
pixels! {
    &'a Image<P, N>, Image::size;
    Texture<'a, P, N>, |texture| texture.image().size();
}

pub(super) fn positions() -> Fragment<'static> {
    let read = |request: Request| request.positions().into_iter().map(Val::node).collect();
    Fragment::without_arguments(Code::new((), move |_| ReadPort::new(None, read)))
}

/// The integers of `range`, in order.
pub fn counting<'a, T: Integer>(range: Range<T>) -> Lazy<'a, T> {
    integers(DynValue::of(&range.start), DynValue::of(&range.end)).retyped()
}

fn integers<'a>(start: DynValue, end: DynValue) -> Lazy<'a, Item> {
    let [first, after_last] = [&start, &end].map(|bound| bound.to_int().unwrap_or(0));
    let positions = Length::exactly((after_last - first).try_into().unwrap_or(0)).positions();
    if first == 0 {
        // Without a start, lowering knows how small the numbers are.
        return positions
            .erased()
            .converted(Format::of::<usize>(), Format::of_shape(start.ty.shape));
    }

    positions.map(op!(|position: usize| start + position as Item).with_types(Item::is(start.ty)))
}

/// `len` times `value`.
pub fn constant<'a, T: Data>(value: T, len: usize) -> Lazy<'a, T> {
    DynValue::of(&value).repeated(len).retyped()
}

impl DynValue {
    /// As [`constant`].
    pub(crate) fn repeated<'a>(self, len: usize) -> Lazy<'a, Item> {
        let repeat = |value: Function| {
            ReadPort::new(None, move |request| {
                vec![call(&value, Val::from(true).node()); request.len]
            })
        };
        Lazy::new(
            self.into_op().fragment.map((), repeat),
            Length::exactly(len),
        )
    }
}
