//! What refuses a call of a function that runs on the host and gives a number.
//!
//! It would run once, while the kernel is built, and its result would stay in the kernel. One that
//! gives a handle only adds code to the kernel, as `global_id` does. The macros write
//! `callee.__screened().__marked()`, and Rust's method lookup takes an inherent method wherever its
//! bounds *may* hold. A generic function's result may be anything at that point, so the first step
//! accepts whatever may give a handle, and only the second refuses.

use std::any::type_name;
use std::marker::PhantomData;

use num_complex::Complex;

use super::super::{Data, Items, Iter, Ref, Slice, SliceRef, Val, Vec2, Vec3, Vec4, refuse};

/// A function that a kernel calls. `Signature` is inferred by the step that decides about it.
///
/// It is invariant in `F`, so that Rust does not lose the bounds by which it infers the parameters
/// of a closure argument.
pub struct Callee<F, Signature>(F, PhantomData<(*mut F, Signature)>);

impl<F, Signature> Callee<F, Signature> {
    pub fn new(function: F) -> Self {
        Self(function, PhantomData)
    }
}

/// What stands for something on the device, or is made of such.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function, which runs on the host",
    label = "it is not marked `#[device]`",
    note = "put `#[device]` on the function, or on its `impl` block",
    note = "to run it once while the kernel is built, write `host!(..)` around the call"
)]
pub trait Handle {}

macro_rules! handles {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Handle for $type {}
    )*};
}
handles! {
    [] (); [T: Data] Val<T>; [T: Data, const M: bool] Ref<T, M>;
    [T] Items<T>; [T] Slice<T>; [T] SliceRef<T>; [Item] Iter<'_, Item>;
    [T: ?Sized] &T; [T: ?Sized] &mut T; [H: Handle, const N: usize] [H; N]; [H: Handle] Option<H>;
    [H: Handle] Complex<H>; [H: Handle] Vec2<H>; [H: Handle] Vec3<H>; [H: Handle] Vec4<H>;
    [H: Handle, A] (H, A); [H: Handle, A, B] (H, A, B); [H: Handle, A, B, C] (H, A, B, C);
}

pub trait GivesHandle<Signature> {}
pub trait GivesPlainValue<Signature> {}

macro_rules! signatures {
    ($($($input:ident)*;)*) => {$(
        impl<F: FnOnce($($input),*) -> R, R: Handle, $($input),*> GivesHandle<(R, $($input),*)> for F {}
        impl<F: FnOnce($($input),*) -> R, R: Data, $($input),*> GivesPlainValue<(R, $($input),*)> for F {}
    )*};
}
signatures! { ; A; A B; A B C; A B C D; A B C D E; A B C D E G; A B C D E G H; A B C D E G H I; }

impl<F: GivesHandle<Signature>, Signature> Callee<F, Signature> {
    /// No function has the signature `()`, so the second step cannot refuse it.
    #[track_caller]
    pub fn __screened(self) -> Callee<F, ()> {
        refuse_generic_writer(type_name::<F>(), type_name::<Signature>());
        Callee::new(self.0)
    }
}

/// A function that is generic over a value copies and assigns handles, where its author means what
/// they hold.
#[track_caller]
fn refuse_generic_writer(function: &str, signature: &str) {
    let is_users = !["gpu_hl::", "<gpu_hl::", "core::"]
        .iter()
        .any(|owner| function.starts_with(owner));
    if is_users && function.contains(VALUE) && signature.contains(&format!("&mut {VALUE}")) {
        refuse(
            "a generic function of the host cannot take this `&mut`, since it would run once; mark it `#[device]`",
        );
    }
}

/// How the name of a value's type starts.
const VALUE: &str = "gpu_hl::lang::val::Val<";

/// A type that only the standard library's `mem`, `cmp`, `iter` or `array` has.
#[diagnostic::on_unimplemented(
    message = "a kernel takes a module of this name for the standard library's",
    note = "import the function itself with `use`, and call it by its name"
)]
pub trait Standard {}

impl<T> Standard for std::mem::Discriminant<T> {}
impl<T> Standard for std::cmp::Reverse<T> {}
impl<T> Standard for std::iter::Empty<T> {}
impl Standard for std::array::TryFromSliceError {}

/// What the names of those types mean unless a module has them.
pub mod not_standard {
    pub struct Discriminant<T>(T);
    pub struct Reverse<T>(T);
    pub struct Empty<T>(T);
    pub struct TryFromSliceError;
}

impl<F> Callee<F, ()> {
    /// The function, in place of one of the module that has the `Witness`.
    pub fn __standard<Witness: Standard>(self, _: PhantomData<Witness>) -> F {
        self.0
    }
}

/// Nothing has it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function, which runs on the host",
    label = "it is not marked `#[device]`",
    note = "put `#[device]` on the function, or on its `impl` block",
    note = "to run it once while the kernel is built, write `host!(..)` around the call"
)]
pub trait Marked<Twin> {}

impl<F: GivesPlainValue<Signature>, Signature> Callee<F, Signature> {
    /// `Twin` stays unknown, so that Rust has no further complaint about the call. If it were an
    /// associated type, Rust would pass over this method and take the one of [`Permitted`].
    pub fn __marked<Twin>(self) -> Twin
    where
        F: Marked<Twin>,
    {
        unreachable!("no function has the trait")
    }
}

/// The first step, for a function that gives no handle.
pub trait Unscreened: Sized {
    fn __screened(self) -> Self {
        self
    }
}

impl<F, Signature> Unscreened for Callee<F, Signature> {}

/// The second step, for a function that gives no plain value.
pub trait Permitted<F> {
    fn __marked(self) -> F;
}

impl<F> Permitted<F> for Callee<F, ()> {
    fn __marked(self) -> F {
        self.0
    }
}
