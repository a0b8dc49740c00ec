//! What joins the user's types and functions to their twins in kernels.

use super::super::reference::SliceHandle;
use super::super::{Data, Ref, Slice, Val};
use super::{Any, Composite, Lendable, Lent, Node};

/// The fallback of a function that has no twin.
pub mod no_twin {
    use super::super::Callee;

    pub struct __Twin;

    impl __Twin {
        pub fn pick<F, Signature>(self, function: F) -> Callee<F, Signature> {
            Callee::new(function)
        }
    }
}

/// A type that kernels have: a value, or a struct that holds slices.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    label = "not a type of the kernel language",
    note = "a struct or an enum needs `#[derive(Clone, Copy, Data)]`, and one that holds slices `#[derive(Data)]`",
    note = "mark a parameter `#[host]` to use any Rust value while the kernel is built"
)]
pub trait HasHandle {
    type Handle: Field;
}

#[diagnostic::do_not_recommend]
impl<T: Data> HasHandle for T {
    type Handle = Val<T>;
}

/// A type whose methods, in kernels, are those of another type. The functions make its handle of
/// that one.
pub trait HasTwin: HasHandle {
    type Twin;
    fn read(twin: Self::Twin) -> Self::Handle;
    fn borrow(twin: &Self::Twin) -> &Self::Handle;
    fn borrow_mut(twin: &mut Self::Twin) -> &mut Self::Handle;
}

impl<T: Composite> HasTwin for T {
    type Twin = T::Parts;

    fn read(twin: T::Parts) -> Val<T> {
        Val::<T>::from_parts(twin).get()
    }

    fn borrow(twin: &T::Parts) -> &Val<T> {
        // SAFETY: `Val` is a transparent wrapper of its parts, and has no invariant of its own.
        unsafe { &*std::ptr::from_ref(twin).cast() }
    }

    fn borrow_mut(twin: &mut T::Parts) -> &mut Val<T> {
        // SAFETY: as for `borrow`.
        unsafe { &mut *std::ptr::from_mut(twin).cast() }
    }
}

/// A field of a struct that holds slices.
pub trait Field: Copy {
    /// What it is until a literal sets it.
    fn blank() -> Self;
    /// What it holds now.
    fn now(self) -> Self;
    /// What `let mut` makes of it.
    #[track_caller]
    fn declare(self, name: &str) -> Self;
    /// The place that it stands for.
    fn to_place(self) -> Node;
}

impl<T: Data> Field for Val<T> {
    fn blank() -> Self {
        Self::zeroed()
    }

    fn now(self) -> Self {
        self.get()
    }

    fn declare(self, name: &str) -> Self {
        self.variable(name)
    }

    fn to_place(self) -> Node {
        self.node()
    }
}

impl<T: Data> Field for Slice<T> {
    fn blank() -> Self {
        Self::constant(&[])
    }

    fn now(self) -> Self {
        self
    }

    fn declare(self, _: &str) -> Self {
        self
    }

    fn to_place(self) -> Node {
        self.node()
    }
}

/// A blank handle of the type that `_example` would give.
#[track_caller]
pub fn blank<T: HasHandle>(_example: impl FnOnce() -> T) -> T::Handle {
    if std::mem::needs_drop::<T>() {
        super::super::refuse(
            "this type has a `Drop`, and kernels run no destructors; call a method instead",
        );
    }
    Field::blank()
}

/// What follows the `..` of a literal, which has the type that `_example` would give.
pub fn rest<T: Data>(_example: impl FnOnce() -> T, rest: Val<T>) -> Val<T> {
    rest
}

/// A value of any type, for code that is only type-checked.
pub fn unknown<T>() -> T {
    unreachable!("it is called only in closures that never run")
}

/// A field that a struct literal is setting.
pub struct Slot<'a, H>(pub &'a mut H);

impl<T> Slot<'_, Slice<T>> {
    pub fn __set(self, slice: impl SliceHandle<Item = T>) {
        *self.0 = slice.items();
    }
}

pub trait SetSlot<H> {
    fn __set(self, value: H);
}

impl<H> SetSlot<H> for Slot<'_, H> {
    fn __set(self, value: H) {
        *self.0 = value;
    }
}

// What is a reference in Rust may be a handle by value here. As an argument it becomes a reference
// again, into a `slot` that lasts as long as the call.

impl<H: Lendable> Any<&mut H> {
    #[track_caller]
    pub fn __borrow(self, slot: &mut Option<Lent<H>>) -> &mut H {
        Lent::lend(self.0, slot)
    }
}

impl<T: Data, const MUTABLE: bool> Any<Ref<T, MUTABLE>> {
    #[track_caller]
    pub fn __borrow(self, slot: &mut Option<Lent<Val<T>>>) -> &mut Val<T> {
        Lent::lend(&*self.0, slot)
    }
}

impl<T: Data> Any<&Val<T>> {
    pub fn __borrow(self, slot: &mut Option<Val<T>>) -> &Val<T> {
        slot.insert(*self.0)
    }
}

impl<T> Any<Slice<T>> {
    pub fn __borrow(self, slot: &mut Option<Slice<T>>) -> &mut Slice<T> {
        slot.insert(self.0)
    }
}

/// An index in the plain form of a `#[device]` function, which may be any integer. One of no fixed
/// type is a `usize`.
pub struct PlainIndex<T>(pub T);

impl PlainIndex<usize> {
    #[inline]
    pub fn position(self) -> usize {
        self.0
    }
}

pub trait IntegerIndex {
    fn position(self) -> usize;
}

impl<T: super::super::Integer + TryInto<usize>> IntegerIndex for PlainIndex<T> {
    #[inline]
    fn position(self) -> usize {
        // No slice is that long, so it is out of range.
        self.0.try_into().unwrap_or(usize::MAX)
    }
}

/// Rust tries this last, since it takes a reference.
pub trait OtherIndex<T> {
    fn position(&self) -> T;
}

impl<T: Clone> OtherIndex<T> for PlainIndex<T> {
    #[inline]
    fn position(&self) -> T {
        self.0.clone()
    }
}
