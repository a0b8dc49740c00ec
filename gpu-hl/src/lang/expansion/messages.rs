//! What lets Rust's errors speak of the user's types, and not of their handles.

use super::super::{Data, Val};
use super::{Any, ops};

impl<T: Data> Any<Val<T>> {
    /// The same value. The macros pass the identity function, so Rust holds `T` against the
    /// `Expected` of the context there.
    pub fn __typed<Expected: Data>(self, _: fn(T) -> Expected) -> Val<Expected> {
        let value: &dyn std::any::Any = &self.0;
        *value
            .downcast_ref()
            .expect("the identity function gives the type that it takes")
    }
}

/// The two sides of an operator, where both are values. Any others stay an `Any`, and have Rust's
/// own operators.
pub struct Operands<Left: Data, Right: Data>(Val<Left>, Val<Right>);

impl<Left: Data, Right: Data> Any<(Val<Left>, Val<Right>)> {
    pub fn __operands(self) -> Operands<Left, Right> {
        Operands(self.0.0, self.0.1)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {
        // With `Left::Output` for a result, Rust would not find the method, and would drop the
        // trait's own message.
        #[allow(clippy::should_implement_trait, reason = "they take both sides in `self`")]
        impl<Left: Data, Right: Data> Operands<Left, Right> {$(
            #[track_caller]
            pub fn $method<Output: Data>(self) -> Val<Output>
            where
                Left: ops::$trait<Right, Output = Output>,
            {
                Left::$method(self.0, self.1)
            }
        )*}

        #[allow(clippy::should_implement_trait, reason = "they take both sides in `self`")]
        impl<Left, Right> Any<(Left, Right)> {$(
            #[track_caller]
            pub fn $method(self) -> Left::Output
            where
                Left: std::ops::$trait<Right>,
            {
                self.0.0.$method(self.0.1)
            }
        )*}
    };
}
operators!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr);

/// What the twin of a user's type derefs to. Each function gives it the methods that it calls,
/// which need [`MarkedMethod`].
pub struct NoSuchMethod;

/// Nothing has it.
#[diagnostic::on_unimplemented(
    message = "this type has no method of this name that a kernel can call",
    label = "it is not in a `#[device] impl`",
    note = "put `#[device]` on the `impl` block, not on the method; a trait needs it too",
    note = "for a method of a trait `Name` from another module, import `NameOnDevice`"
)]
pub trait MarkedMethod {
    /// It stays unknown, so that Rust has no further complaint about the call.
    type Result: Data;
}
