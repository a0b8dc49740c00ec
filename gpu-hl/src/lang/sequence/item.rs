//! What iterators give.

use std::ops::{self, Deref, DerefMut};

use crate::lang::expansion::{Any, tuple};
use crate::lang::{Data, Slice, Val};

/// An item of a slice, as an iterator gives it. It is read where it is used, and `*item` can be assigned to.
#[derive(Clone, Copy, Debug)]
pub struct Ref<T: Data>(pub(in crate::lang) Val<T>);

impl<T: Data> Deref for Ref<T> {
    type Target = Val<T>;

    fn deref(&self) -> &Val<T> {
        &self.0
    }
}

impl<T: Data> DerefMut for Ref<T> {
    fn deref_mut(&mut self) -> &mut Val<T> {
        &mut self.0
    }
}

/// A part of a slice, as `chunks` and `split_at` give it. It derefs to the part, and is passed to functions as a `&[T]`.
#[derive(Clone, Copy, Debug)]
pub struct SliceRef<T>(pub(in crate::lang) Slice<T>);

impl<T> Deref for SliceRef<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        &self.0
    }
}

impl<T> DerefMut for SliceRef<T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        &mut self.0
    }
}

impl<T> Any<SliceRef<T>> {
    /// What a function is passed for it. `slot` lasts as long as the call.
    pub fn __lend(self, slot: &mut Option<Slice<T>>) -> &mut Slice<T> {
        slot.insert(*self.0)
    }
}

/// An iterator's item that can be read as a value: a value, a reference to one, or a pair of those.
#[diagnostic::on_unimplemented(message = "this needs items that are values, and these are `{Self}`")]
pub trait AsValue: Copy {
    /// The value's type.
    type Data: Data;

    #[doc(hidden)]
    fn value(self) -> Val<Self::Data>;
}

impl<T: Data> AsValue for Val<T> {
    type Data = T;

    fn value(self) -> Self {
        self.get()
    }
}

impl<T: Data> AsValue for Ref<T> {
    type Data = T;

    fn value(self) -> Val<T> {
        self.0.get()
    }
}

impl<A: AsValue, B: AsValue> AsValue for (A, B) {
    type Data = (A::Data, B::Data);

    fn value(self) -> Val<Self::Data> {
        tuple((self.0.value(), self.1.value()))
    }
}

/// Rust has operators on references to numbers, which the closures of `filter` and its like are given.
macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Data, Right> ops::$trait<Right> for &Val<T>
        where
            Val<T>: ops::$trait<Right>,
        {
            type Output = <Val<T> as ops::$trait<Right>>::Output;

            #[track_caller]
            fn $method(self, right: Right) -> Self::Output {
                self.get().$method(right)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr);
