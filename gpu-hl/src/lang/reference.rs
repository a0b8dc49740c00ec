//! References that the device chooses, assigns, or keeps in an `Option` or a tuple.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::expansion::{Any, Bits, ops};
use super::trace::{self, Node, Stamped, TypeShape};
use super::{
    Arithmetic, Data, IntoSequence, Items, Iter, Ref, Sequence, Shared, Slice, SliceRef, Val,
};
use crate::ir::{Constant, Scalar};

/// What a `&T` or a `&mut T` is where a kernel holds it as a value, as in `Option<&T>`. Its [`Val`]
/// derefs to the `T`.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[kernel]
/// fn first_of_longer(x: &[u32], y: &[u32], result: &mut [u32]) {
///     let longer = if x.len() > y.len() { x } else { y }; // a `Val<Reference<[u32]>>`
///     result[0] = longer[0];
/// }
/// ```
pub type Reference<T> = &'static Referent<T>;

/// Only a [`Reference`] has one, so that Rust accepts patterns such as `Some(&x)`. The host can
/// make none.
#[derive(Debug)]
pub struct Referent<T: ?Sized>(Infallible, PhantomData<T>);

impl<T: ?Sized> Clone for Referent<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Referent<T> {}

/// A reference's own scalars, and the handle of what they refer to.
#[derive(Clone, Copy, Debug)]
pub struct Pointer<Handle> {
    scalars: Stamped<Node>,
    target: Handle,
}

macro_rules! references {
    ($($target:ty: $handle:ident, $pointee:expr, $refer:ident, $follow:ident, $equal:expr;)*) => {$(
        impl<T: Data> Data for Reference<$target> {
            type Parts = Pointer<$handle<T>>;
            const SHAPE: TypeShape =
                TypeShape::Struct(&[TypeShape::Selector($pointee), TypeShape::Scalar(Scalar::U64), TypeShape::Scalar(Scalar::U64)]);

            fn split(node: Node) -> Self::Parts {
                let target = $handle::from_node(trace::with(|trace| trace.$follow(node, T::SHAPE.resolved())));
                Pointer { scalars: Stamped::new(node), target }
            }

            fn join(pointer: Self::Parts) -> Node {
                pointer.scalars.get()
            }

            fn scalars(&self, _: &mut dyn FnMut(Constant)) {
                match self.0 {}
            }

            fn equal(left: Val<Self>, right: Val<Self>) -> Val<bool> {
                $equal(*left.get(), *right.get())
            }

            fn sample(_: Bits<'_>) -> Option<Self> {
                None
            }
        }

        impl<T: Data> Deref for Val<Reference<$target>> {
            type Target = $handle<T>;

            fn deref(&self) -> &$handle<T> {
                &self.own_parts().target
            }
        }

        impl<T: Data> DerefMut for Val<Reference<$target>> {
            fn deref_mut(&mut self) -> &mut $handle<T> {
                &mut self.own_parts_mut().target
            }
        }

        impl<T: Data> $handle<T> {
            /// A reference to it, as a value.
            #[track_caller]
            pub(super) fn reference(self) -> Val<Reference<$target>> {
                let node = self.node();
                Val::from_node(trace::here(|trace| trace.$refer(node, T::SHAPE.resolved())))
            }
        }

        impl<T: Data> Any<Val<Reference<$target>>> {
            /// What a function is passed for it. `slot` lasts as long as the call.
            pub fn __follow(self, slot: &mut Option<$handle<T>>) -> &mut $handle<T> {
                slot.insert(*self.0.get())
            }
        }
    )*};
}
references! {
    T: Val, Some(&T::SHAPE), refer_to, referred, T::equal;
    [T]: Slice, None, refer_to_items, referred_items, |left: Slice<T>, right| left.iter().eq(right);
}

/// What stands for a reference that is fixed when the kernel is built, and how it becomes a value.
macro_rules! held {
    ($target:ty, $handle:ty: $($fixed:ty),*) => {$(
        impl<T: Data> Any<$fixed> {
            /// What a branch gives for it, or an `Option` holds.
            #[track_caller]
            pub fn __held(self) -> Val<Reference<$target>> {
                let target: &$handle = &self.0;
                target.reference()
            }

            /// What `let mut` makes of it.
            #[track_caller]
            pub fn __mutable(self, name: &str) -> Val<Reference<$target>> {
                self.__held().variable(name)
            }
        }
    )*};
}
held!(T, Val<T>: &Val<T>, &mut Val<T>, Ref<T>, Ref<T, true>, &Shared<T>, &mut Shared<T>);
held!([T], Slice<T>: &Slice<T>, &mut Slice<T>, SliceRef<T>, &Items<T>, &mut Items<T>, &Shared<[T]>, &mut Shared<[T]>);

#[diagnostic::do_not_recommend]
impl<T: Data> IntoSequence for Val<Reference<[T]>> {
    type Sequence = Iter<'static, Ref<T, true>>;

    fn into_sequence(self) -> Self::Sequence {
        self.references()
    }
}

impl<T: Data> Val<Reference<T>> {
    /// Rust's `clone` of a reference gives the value.
    #[doc(hidden)]
    #[expect(
        clippy::should_implement_trait,
        reason = "it comes before `Clone`'s, which copies the reference"
    )]
    pub fn clone(&self) -> Val<T> {
        (*self.get()).get()
    }
}

/// Rust has arithmetic on references to numbers.
macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: ops::$trait<U>, U: Data> ops::$trait<U> for Reference<T> {
            type Output = T::Output;

            fn $method(left: Val<Self>, right: Val<U>) -> Val<T::Output> {
                T::$method(*left, right)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Arithmetic> ops::$trait<Reference<T>> for T {
            type Output = T;

            fn $method(left: Val<T>, right: Val<Reference<T>>) -> Val<T> {
                <T as ops::$trait>::$method(left, *right)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

/// What stands for a slice or an array, or for a reference to one.
pub trait SliceHandle {
    type Item: Data;
    /// The items that it stands for now.
    fn items(&self) -> Slice<Self::Item>;
}

macro_rules! slice_handles {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Data, $($generics)*> SliceHandle for $type {
            type Item = T;

            fn items(&self) -> Slice<T> {
                self.at(..)
            }
        }
    )*};
}
slice_handles! {
    [] Slice<T>; [] SliceRef<T>; [] Items<T>; [] Shared<[T]>; [] Val<Reference<[T]>>;
    [const N: usize] Val<[T; N]>; [const N: usize, const MUTABLE: bool] Ref<[T; N], MUTABLE>;
    [const N: usize] Shared<[T; N]>;
    [const N: usize] Val<Reference<[T; N]>>;
}

impl<S: SliceHandle> SliceHandle for &S {
    type Item = S::Item;

    fn items(&self) -> Slice<S::Item> {
        S::items(self)
    }
}

impl<S: SliceHandle> SliceHandle for &mut S {
    type Item = S::Item;

    fn items(&self) -> Slice<S::Item> {
        S::items(self)
    }
}
