//! What refuses the programs that would otherwise mean something else than they do in Rust.
//!
//! A kernel's function runs once, to build the kernel. Plain Rust within it also runs once, even in a branch or a loop of the
//! device, and its results stay in the kernel for all later launches. So it may not compute values or keep state.

use std::panic::Location;

use super::super::trace::{self, Node};
use super::super::{
    ChunksExact, Data, ImageHandleMut, Items, Iter, NdSlice, Reader, Ref, Slice, SliceRef, Texel, Val, Writer,
};
use super::{Any, Composite, Kernel};

/// What `let mut` may bind, besides values: handles whose own methods change them on the device.
///
/// As a trait of `Variable` itself, Rust would drop these notes and advise borrowing it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot change a `{Variable}` on the device",
    label = "this would change once, while the kernel is built",
    note = "give the type `#[derive(Clone, Copy, Data)]`, and its `impl` `#[device]`",
    note = "leave out `mut` if it does not change, or write `#[host] let mut` to change it while building"
)]
pub trait Changes<Variable> {}

macro_rules! changeable {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Changes<$type> for Kernel {}
    )*};
}
changeable! {
    [T: ?Sized] &T; [T: ?Sized] &mut T; [T] Slice<T>; [T] SliceRef<T>; [T: Data] Ref<T>;
    [T: Data] Reader<T>; [T: Data] Writer<T>; [P: Texel, const N: usize] ImageHandleMut<P, N>;
    [Item] Iter<'_, Item>; [T: Data] ChunksExact<T>; [T, const N: usize] NdSlice<T, N>;
}

/// A handle that a function can be given a `&mut` of.
pub trait Lendable {
    /// Another handle of the same place.
    fn duplicate(&self) -> Self;
    /// The place that it stands for.
    fn place(&self) -> Node;
}

macro_rules! lendable {
    ($($handle:ident),*) => {$(
        impl<T: Data> Lendable for $handle<T> {
            fn duplicate(&self) -> Self {
                *self
            }

            fn place(&self) -> Node {
                self.node()
            }
        }
    )*};
}
lendable!(Val, Items);

/// The handle of a place that a function has as a `&mut`. A plain function that writes through that changes only the handle.
pub struct Lent<H: Lendable> {
    handle: H,
    original: Node,
    line: &'static Location<'static>,
}

impl<H: Lendable> Lent<H> {
    #[track_caller]
    pub(super) fn lend<'slot>(handle: &H, slot: &'slot mut Option<Self>) -> &'slot mut H {
        &mut slot.insert(Self { handle: handle.duplicate(), original: handle.place(), line: Location::caller() }).handle
    }
}

impl<H: Lendable> Drop for Lent<H> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let now = self.handle.place();
            trace::with(|trace| trace.require_same_place(now, self.original, self.line));
        }
    }
}

impl<'a, 'items, Item> Any<&'a mut Iter<'items, Item>> {
    /// A function's argument. No device function takes an iterator, and a plain one could replace it.
    #[track_caller]
    pub fn __passed(self) -> &'a mut Iter<'items, Item> {
        super::super::refuse("a function of the host could replace this iterator, which the device would not see");
        self.0
    }
}

/// What a method's receiver held before an argument was computed.
pub struct Receiver(Option<(Node, trace::Versions)>);

impl<T: Data> Any<Val<T>> {
    pub fn __watch(self) -> Receiver {
        let place = self.0.node();
        Receiver(Some((place, trace::with(|trace| trace.versions(place)))))
    }
}

impl Receiver {
    pub(super) const UNWATCHED: Self = Self(None);

    /// Rust reads a receiver before the arguments, and a kernel's method reads it after them.
    #[track_caller]
    pub fn require_unchanged(self) {
        let Some((place, before)) = self.0 else { return };
        trace::here(|trace| {
            if trace.versions(place) != before {
                trace.refuse("an argument changes the method's receiver; compute the argument first, with `let`");
            }
        });
    }
}

/// Another handle of the same place. Borrowing it leaves the first one free for a method's arguments to use.
pub trait Alias: Copy {
    fn __alias(&self) -> Self {
        *self
    }
}

impl<T: Copy> Alias for T {}

impl<T: Composite> Any<Val<T>> {
    /// A receiver that is a function's result. Its method may take `&mut self`, as in `Random::new(seed).next()`.
    #[track_caller]
    pub fn __temporary(self) -> Val<T> {
        self.0.variable("temporary")
    }
}

// An index whose type nothing else fixes is a `usize`, as in Rust. Any other integer stays what it is.
impl Any<Val<usize>> {
    pub fn __index(self) -> Val<usize> {
        self.0
    }
}

/// A call of a device function that is being built.
pub struct Call(());

impl Call {
    #[track_caller]
    pub fn enter(name: &str) -> Self {
        if trace::here(|trace| trace.enter_function(name)).is_err() {
            trace::abandon();
        }
        Self(())
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        trace::leave_function();
    }
}
