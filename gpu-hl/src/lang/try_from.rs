//! Conversions that can fail: between integers, and from a slice to an array.

use std::array::TryFromSliceError;
use std::num::TryFromIntError;

use super::expansion::{Bits, array_from_fn, eq, lt};
use super::trace::{Node, Stamped, TypeShape};
use super::{Data, Integer, Slice, Val};
use crate::ir::Constant;

/// These errors have no fields.
macro_rules! errors {
    ($($error:ty: $example:expr;)*) => {$(
        impl Data for $error {
            type Parts = Stamped<Node>;
            const SHAPE: TypeShape = TypeShape::Struct(&[]);

            fn split(node: Node) -> Stamped<Node> {
                Stamped::new(node)
            }

            fn join(node: Stamped<Node>) -> Node {
                node.get()
            }

            fn scalars(&self, _: &mut dyn FnMut(Constant)) {}

            fn sample(_: Bits<'_>) -> Option<Self> {
                $example.err()
            }
        }
    )*};
}
errors! {
    TryFromIntError: u8::try_from(-1);
    TryFromSliceError: <[u8; 1]>::try_from([].as_slice());
}

impl<T: Integer> Val<T> {
    /// The same number as this type, if it fits.
    pub fn try_from<Source: Integer>(source: Val<Source>) -> Val<Result<T, TryFromIntError>> {
        let source = source.get();
        let converted = source.cast::<T>();
        let keeps_bits = eq(converted.cast(), source);
        let keeps_sign = eq(lt(converted, Val::zeroed()), lt(source, Val::zeroed()));
        (keeps_bits & keeps_sign)
            .then_some(converted)
            .ok_or(Val::<TryFromIntError>::zeroed())
    }

    /// The same number as another integer, if it fits.
    pub fn try_into<U: Integer>(self) -> Val<Result<U, TryFromIntError>> {
        Val::<U>::try_from(self)
    }
}

impl<T: Data> Slice<T> {
    /// A copy of the items, if there are `N`.
    pub fn try_into<const N: usize>(self) -> Val<Result<[T; N], TryFromSliceError>> {
        let copy = eq(self.len(), N.into()).then(|| array_from_fn(|i| self.at(i)));
        copy.ok_or(Val::<TryFromSliceError>::zeroed())
    }
}
