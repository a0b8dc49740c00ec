//! What refuses the programs that would otherwise mean something else than they do in Rust.
//!
//! A kernel's function runs once, to build the kernel. Plain Rust within it also runs once, even in
//! a branch or a loop of the device, and its results stay in the kernel for all later launches. So
//! it may not compute values or keep state.

use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::panic::Location;

use super::super::trace::{self, Node, TypeShape};
use super::super::{
    ChunksExact, Data, ImageHandleMut, Items, Iter, NdSlice, Reader, Ref, Slice, SliceRef, Texel,
    Val, Writer, refuse,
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
    [T: ?Sized] &T; [T: ?Sized] &mut T; [T] Slice<T>; [T] SliceRef<T>; [T: Data, const M: bool] Ref<T, M>;
    [T: Data] Reader<T>; [T: Data] Writer<T>; [P: Texel, const N: usize] ImageHandleMut<P, N>;
    [Item] Iter<'_, Item>; [T: Data] ChunksExact<T>; [T, const N: usize] NdSlice<T, N>;
    [T] super::super::MatrixView<T>;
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

/// The handle of a place that a function has as a `&mut`. A plain function that writes through that
/// changes only the handle.
pub struct Lent<H: Lendable> {
    handle: H,
    original: Node,
    line: &'static Location<'static>,
}

impl<H: Lendable> Lent<H> {
    #[track_caller]
    pub(super) fn lend<'slot>(handle: &H, slot: &'slot mut Option<Self>) -> &'slot mut H {
        &mut slot
            .insert(Self {
                handle: handle.duplicate(),
                original: handle.place(),
                line: Location::caller(),
            })
            .handle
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
    /// A function's argument. No device function takes an iterator, and a plain one could replace
    /// it.
    #[track_caller]
    pub fn __passed(self) -> &'a mut Iter<'items, Item> {
        refuse(
            "a function of the host could replace this iterator, which the device would not see",
        );
        self.0
    }
}

/// A place, and what had been assigned to it when the watch began.
pub struct Watched {
    before: Option<(Node, trace::Versions)>,
    is_derived: bool,
}

macro_rules! watched {
    ($([$($generics:tt)*] $handle:ty, $target:ty;)*) => {$(
        impl<T: Data, $($generics)*> Any<$handle> {
            pub fn __watch(self) -> Watched {
                let target: &$target = &self.0;
                Watched::begin(target.node(), T::IS_DERIVED)
            }
        }
    )*};
}
watched! {
    [] Val<T>, Val<T>;
    [const M: bool] Ref<T, M>, Val<T>;
    [] Slice<T>, Slice<T>;
    [] SliceRef<T>, Slice<T>;
}

impl Watched {
    pub(super) const NOTHING: Self = Self {
        before: None,
        is_derived: false,
    };

    fn begin(place: Node, is_derived: bool) -> Self {
        trace::with(|trace| Self {
            before: Some((place, trace.versions(place))),
            is_derived,
        })
    }

    fn has_changed(&self) -> bool {
        self.before
            .as_ref()
            .is_some_and(|(place, before)| trace::with(|trace| trace.versions(*place)) != *before)
    }

    /// Rust reads a receiver before the arguments, and a kernel's method reads it after them.
    #[track_caller]
    pub fn require_same_receiver(self) {
        if self.has_changed() {
            refuse(
                "an argument changes the method's receiver; compute the argument first, with `let`",
            );
        }
    }

    /// As `require_same_receiver`, where a receiver that is no user's type has been read in time.
    #[track_caller]
    pub fn require_same_derived_receiver(self) {
        if self.is_derived {
            self.require_same_receiver();
        }
    }

    /// A kernel computes the right side of `+=` first. Rust does so only for numbers.
    #[track_caller]
    pub fn require_any_order<T: Data>(self, _left: &Val<T>) {
        if matches!(T::SHAPE, TypeShape::Struct(_)) && self.has_changed() {
            refuse(
                "one side of this assignment changes what the other uses; compute the index first, with `let`",
            );
        }
    }
}

/// How much had been built before a call that may be given nothing of the device.
pub struct HostCall(u64);

impl HostCall {
    pub fn begin() -> Self {
        Self(trace::steps())
    }

    /// Refuses the call if it has added nothing to the kernel, since it then ran only on the host.
    #[track_caller]
    pub fn end<R>(self, result: R) -> R {
        if trace::steps() == self.0 && !std::any::type_name::<R>().contains("gpu_hl::") {
            refuse(
                "this call would run once, while the kernel is built; mark the function `#[device]`, or use `host!`",
            );
        }
        result
    }
}

impl<T: Data> Any<fn() -> T> {
    /// The value that a `default` gives. It is computed while the kernel is built, so it must not
    /// vary.
    #[track_caller]
    pub fn __default(self) -> Val<T> {
        let bits = |value: T| {
            let mut bits = Vec::new();
            value.scalars(&mut |constant| bits.push(constant.bits()));
            bits
        };
        let value = self.0();
        if bits(value) != bits(self.0()) {
            refuse(
                "this `default` gives another value each time, and would run once; pass the value as an argument",
            );
        }
        value.into()
    }
}

/// The `default` of a type of the host.
pub trait HostDefault<T> {
    fn __default(self) -> T;
}

impl<T> HostDefault<T> for Any<fn() -> T> {
    fn __default(self) -> T {
        self.0()
    }
}

/// A struct that holds slices, and whose `clone` can only be a copy.
#[diagnostic::on_unimplemented(
    message = "a kernel clones a `{Self}` only if it is `Copy`",
    note = "derive `Copy`, or write a method that makes a new one"
)]
pub trait ClonedByCopy {}

#[diagnostic::do_not_recommend]
impl<T: Copy> ClonedByCopy for T {}

/// What a `move` closure holds if it may change its variables. A copy of the closure would share
/// them, so it has none.
pub struct ClosureState;

/// Holds once. It makes a loop of the device look like a loop to Rust, which then refuses to move a
/// closure within it.
pub fn first_turn(is_first: &mut bool) -> bool {
    std::mem::take(is_first)
}

/// Another handle of the same place. Borrowing it leaves the first one free for a method's
/// arguments to use.
pub trait Alias: Copy {
    fn __alias(&self) -> Self {
        *self
    }
}

impl<T: Copy> Alias for T {}

impl<T: Composite> Any<Val<T>> {
    /// A receiver that is a function's result. Its method may take `&mut self`, as in
    /// `Random::new(seed).next()`.
    #[track_caller]
    pub fn __temporary(self) -> Val<T> {
        self.0.variable("temporary")
    }
}

// An index whose type nothing else fixes is a `usize`, as in Rust. Any other integer stays what it
// is.
macro_rules! indices {
    ($($index:ty),*) => {$(
        impl Any<$index> {
            pub fn __index(self) -> $index {
                self.0
            }
        }
    )*};
}
type Position = Val<usize>;
indices!(
    Position,
    Range<Position>,
    RangeInclusive<Position>,
    RangeFrom<Position>
);
indices!(RangeTo<Position>, RangeToInclusive<Position>);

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
