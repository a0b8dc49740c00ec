//! What iterators give.

use std::ops::{self, Deref, DerefMut};

use crate::lang::expansion::{Any, tuple};
use crate::lang::{Data, Reference, Slice, Val};

/// An item of a slice, as an iterator gives it. `*item` can be assigned to.
///
/// One that stands for a `&T` is read where it is used. One that is `MUTABLE` stands for a
/// `&mut T`, and stays a reference.
#[derive(Clone, Copy, Debug)]
pub struct Ref<T: Data, const MUTABLE: bool = false>(pub(in crate::lang) Val<T>);

impl<T: Data, const MUTABLE: bool> Ref<T, MUTABLE> {
    /// Rust's `clone` of a reference gives the value.
    #[doc(hidden)]
    #[expect(
        clippy::should_implement_trait,
        reason = "it comes before `Clone`'s, which copies the reference"
    )]
    pub fn clone(&self) -> Val<T> {
        self.0.get()
    }
}

impl<T: Data, const MUTABLE: bool> Deref for Ref<T, MUTABLE> {
    type Target = Val<T>;

    fn deref(&self) -> &Val<T> {
        &self.0
    }
}

impl<T: Data, const MUTABLE: bool> DerefMut for Ref<T, MUTABLE> {
    fn deref_mut(&mut self) -> &mut Val<T> {
        &mut self.0
    }
}

/// A part of a slice, as `chunks` and `split_at` give it. It derefs to the part, and is passed to
/// functions as a `&[T]`.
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

impl<A: Keep, B: Keep> Any<(A, B)> {
    /// What `let mut` makes of an item of `zip` or `enumerate`.
    #[track_caller]
    pub fn __mutable(self, name: &str) -> Val<(A::Kept, B::Kept)> {
        tuple((self.0.0.keep(), self.0.1.keep())).variable(name)
    }
}

/// What can be read as a value: a value, a reference to one, or a pair of those.
#[diagnostic::on_unimplemented(
    message = "this needs items that are values, and these are `{Self}`"
)]
pub trait AsValue {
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

impl<T: Data, const MUTABLE: bool> AsValue for Ref<T, MUTABLE> {
    type Data = T;

    fn value(self) -> Val<T> {
        self.0.get()
    }
}

impl<V: AsValue + Copy> AsValue for &V {
    type Data = V::Data;

    fn value(self) -> Val<V::Data> {
        V::value(*self)
    }
}

impl<V: AsValue + Copy> AsValue for &mut V {
    type Data = V::Data;

    fn value(self) -> Val<V::Data> {
        V::value(*self)
    }
}

impl<A: AsValue, B: AsValue> AsValue for (A, B) {
    type Data = (A::Data, B::Data);

    fn value(self) -> Val<Self::Data> {
        tuple((self.0.value(), self.1.value()))
    }
}

/// An iterator's item that an `Option` can hold: a value, a reference, or a pair of those.
#[diagnostic::on_unimplemented(message = "an `Option` in a kernel cannot hold a `{Self}`")]
pub trait Keep: Copy {
    /// What the `Option` holds.
    type Kept: Data;

    #[doc(hidden)]
    fn keep(self) -> Val<Self::Kept>;
    #[doc(hidden)]
    fn restore(kept: Val<Self::Kept>) -> Self;
}

impl<T: Data> Keep for Val<T> {
    type Kept = T;

    fn keep(self) -> Self {
        self.get()
    }

    fn restore(kept: Self) -> Self {
        kept
    }
}

impl<T: Data, const MUTABLE: bool> Keep for Ref<T, MUTABLE> {
    type Kept = Reference<T>;

    fn keep(self) -> Val<Reference<T>> {
        self.0.reference()
    }

    fn restore(kept: Val<Reference<T>>) -> Self {
        Self(*kept)
    }
}

impl<T: Data> Keep for SliceRef<T> {
    type Kept = Reference<[T]>;

    fn keep(self) -> Val<Reference<[T]>> {
        self.0.reference()
    }

    fn restore(kept: Val<Reference<[T]>>) -> Self {
        Self(*kept)
    }
}

impl<A: Keep, B: Keep> Keep for (A, B) {
    type Kept = (A::Kept, B::Kept);

    fn keep(self) -> Val<Self::Kept> {
        tuple((self.0.keep(), self.1.keep()))
    }

    fn restore(kept: Val<Self::Kept>) -> Self {
        let (first, second) = *kept;
        (A::restore(first), B::restore(second))
    }
}

/// An item that in Rust has the type of `Other`. A kernel has two forms of a tuple: one value, and
/// the pair of items that `zip` and `enumerate` give.
#[diagnostic::on_unimplemented(
    message = "`chain` needs items of one type, and these are `{Other}` and `{Self}`"
)]
pub trait SameItem<Other> {
    fn convert(self) -> Other;
}

impl<Item> SameItem<Item> for Item {
    fn convert(self) -> Item {
        self
    }
}

impl<A: Keep, B: Keep> SameItem<Val<(A::Kept, B::Kept)>> for (A, B) {
    fn convert(self) -> Val<(A::Kept, B::Kept)> {
        self.keep()
    }
}

impl<A: Keep, B: Keep> SameItem<(A, B)> for Val<(A::Kept, B::Kept)> {
    fn convert(self) -> (A, B) {
        Keep::restore(self)
    }
}

/// Rust has operators on references to numbers, which the closures of `filter` and its like are
/// given.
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
