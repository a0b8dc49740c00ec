//! Where lazy inputs begin.

use std::any::TypeId;
use std::ops::Range;

use super::input::source;
use super::{Arrangement, Input, Lazy, Length};
use crate::lang::late::{Code, Late};
use crate::lang::ports::Source;
use crate::lang::{Data, Integer, Items, Slice, Storable, Texel, Val, op, parameter};
use crate::{AsView, Image, Order, Texture, View};

pub(super) fn reading<T: Storable>(buffer: Slice<T>) -> Source<T> {
    source(Some(size_of::<T>()), move |request| {
        request.of(buffer).to_items()
    })
}

impl<'a, T: Storable> Input<'a> for View<'a, T> {
    type Item = T;

    fn lazy(self) -> Lazy<'a, T> {
        let code = Code::new(TypeId::of::<&[T]>(), |name| {
            reading(parameter::<&[T]>(name))
        });
        let mut lazy = Lazy::new(
            Late {
                code,
                args: vec![self.into()],
            },
            Length::exactly(self.len()),
        );
        lazy.is_plain = true;
        lazy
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

pub(super) fn positions() -> Late<'static> {
    Late {
        code: Code::new("positions", |_| source(None, |request| request.positions())),
        args: Vec::new(),
    }
}

/// The integers of `range`, in order.
pub fn counting<'a, T: Integer>(range: Range<T>) -> Lazy<'a, T> {
    let [start, end] = [range.start, range.end].map(|end| {
        let mut int = 0;
        end.scalars(&mut |constant| int = constant.to_int().unwrap_or(0));
        int
    });
    let positions = Length::exactly((end - start).try_into().unwrap_or(0)).positions();
    let first = range.start;
    // Without a start, lowering knows how small the numbers are.
    if start == 0 {
        positions.cast()
    } else {
        positions.map(op!(|i| first + i as T))
    }
}

/// `len` times `value`.
pub fn constant<'a, T: Data>(value: T, len: usize) -> Lazy<'a, T> {
    let repeat =
        |value: Val<T>| source(None, move |request| Items::from_fn(request.len, |_| value));
    Lazy::new(Late::value(value).map((), repeat), Length::exactly(len))
}
