//! Memory that the lanes of a group share.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::expansion::{Field, Lendable};
use super::trace::{self, Node, Stamped, Trace, TypeShape};
use super::{Data, Slice, Val};
use crate::ir::Array;

/// The name of an array until a `let` gives it one.
pub(super) const UNNAMED: &str = "shared";

/// A `T`, or with `Shared<[T]>` a slice, that the lanes of a group share. It starts as zeros when
/// the group starts.
///
/// Each place where one is made, in each call of a device function, is one piece of memory, also
/// within a loop. A [`barrier`](super::barrier) must lie between one lane's write and another's
/// access.
pub struct Shared<T: Content + ?Sized>(T::Handle, Stamped<Array>);

/// What shared memory can be: a value or a slice.
pub trait Content {
    type Handle: Field;
}

impl<T: Data> Content for T {
    type Handle = Val<T>;
}

impl<T: Data> Content for [T] {
    type Handle = Slice<T>;
}

impl<T: Data> Shared<T> {
    /// One `T`, which is often an array.
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "it adds to the kernel")]
    pub fn new() -> Self {
        let (node, array) = trace::here(|trace| match T::SHAPE.resolved() {
            TypeShape::Array(item, len) => fixed(trace, *item, len),
            shape => {
                let (one, array) = fixed(trace, shape, 1);
                (trace.parts(one)[0], array)
            }
        });
        Self(Val::from_node(node), Stamped::new(array))
    }
}

impl<T: Data> Shared<[T]> {
    /// `len` items, a number that is known when the kernel is built.
    #[track_caller]
    pub fn with_len(len: Val<usize>) -> Self {
        let len = len.node();
        Self::of(trace::here(|trace| {
            let len = trace
                .require_known(len, "the length of a shared array")
                .unwrap_or(1);
            fixed(
                trace,
                T::SHAPE.resolved(),
                len.try_into().unwrap_or(u32::MAX),
            )
        }))
    }

    /// As many items as fit the launch's [`shared_bytes`](crate::LaunchConfig::shared_bytes). A
    /// kernel has at most one.
    #[track_caller]
    pub fn sized_at_launch() -> Self {
        Self::of(trace::here(|trace| {
            let item = T::SHAPE.resolved();
            let array = trace.builder.shared_dynamic(UNNAMED, item.layout());
            (trace.whole(array, item.layout(), item), array)
        }))
    }

    fn of((node, array): (Node, Array)) -> Self {
        Self(Slice::from_node(node), Stamped::new(array))
    }
}

impl<T: Content + ?Sized> Lendable for Shared<T> {
    fn duplicate(&self) -> Self {
        Self(self.0, self.1)
    }

    fn place(&self) -> Node {
        self.0.to_place()
    }
}

impl<T: Content + ?Sized> Shared<T> {
    /// The same bytes as all the whole `U`s that they hold, so that the steps of a kernel can take
    /// turns with them.
    #[track_caller]
    pub fn view_as<U: Data>(&mut self) -> Shared<[U]> {
        Shared::of(trace::here(|trace| {
            let item = U::SHAPE.resolved();
            let array = trace
                .builder
                .shared_view(UNNAMED, self.1.get(), item.layout());
            (trace.whole(array, item.layout(), item), array)
        }))
    }

    /// Lets it start as whatever the memory last held. That happens anyway where it is proved to be
    /// written first.
    ///
    /// # Safety
    /// In every launch, no byte of it is read before the same group has written it.
    #[must_use]
    pub unsafe fn uncleared(self) -> Self {
        // SAFETY: the caller promises it.
        trace::with(|trace| unsafe { trace.builder.skip_clearing(self.1.get()) });
        self
    }

    pub(super) fn name(&self, name: &str) {
        name_array(self.1.get(), name);
    }
}

fn name_array(array: Array, name: &str) {
    trace::with(|trace| match trace.builder.array_name(array) {
        old if old == UNNAMED => *old = name.into(),
        _ => {}
    });
}

fn fixed(trace: &mut Trace, item: TypeShape, len: u32) -> (Node, Array) {
    let array = trace.builder.shared(UNNAMED, item.layout(), len);
    (trace.whole(array, item.layout(), item), array)
}

impl<T: Content + ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Content + ?Sized> Copy for Shared<T> {}

impl<T: Content + ?Sized> Deref for Shared<T> {
    type Target = T::Handle;

    fn deref(&self) -> &T::Handle {
        &self.0
    }
}

impl<T: Content + ?Sized> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T::Handle {
        &mut self.0
    }
}

impl<T: Content + ?Sized> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared<{}>", std::any::type_name::<T>())
    }
}
