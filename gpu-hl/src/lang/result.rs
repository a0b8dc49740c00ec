//! `Result` in a kernel: a `bool`, a value and an error. The one of those two that is absent is
//! zeros.

use super::data::{Composite, fields, record};
use super::expansion::{Bits, Fails, Held, Tried, assert, eq, zeros};
use super::trace::{Node, TypeShape};
use super::{Data, Val, code, select};
use crate::ir::Constant;

/// What a `Result` can hold: a value, or `()`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`; a struct or an enum needs `#[derive(Data)]`"
)]
pub trait Payload: Copy + 'static {
    type Handle: PayloadHandle<Plain = Self>;
    const PAYLOAD_SHAPE: TypeShape;
    fn payload_scalars(&self, each: &mut dyn FnMut(Constant));
    fn payload_sample(bits: Bits<'_>) -> Option<Self>;
}

/// What a [`Payload`] is in a kernel.
pub trait PayloadHandle: Held + 'static {
    type Plain: Payload<Handle = Self>;
    /// What it holds now.
    fn now(self) -> Self;
    #[track_caller]
    fn equals(self, other: Self) -> Val<bool>;
}

#[diagnostic::do_not_recommend]
impl<T: Data> Payload for T {
    type Handle = Val<T>;
    const PAYLOAD_SHAPE: TypeShape = T::SHAPE;

    fn payload_scalars(&self, each: &mut dyn FnMut(Constant)) {
        self.scalars(each);
    }

    fn payload_sample(bits: Bits<'_>) -> Option<Self> {
        T::sample(bits)
    }
}

impl<T: Data> PayloadHandle for Val<T> {
    type Plain = T;

    fn now(self) -> Self {
        self.get()
    }

    fn equals(self, other: Self) -> Val<bool> {
        eq(self, other)
    }
}

impl Payload for () {
    type Handle = ();
    const PAYLOAD_SHAPE: TypeShape = TypeShape::Struct(&[]);

    fn payload_scalars(&self, _: &mut dyn FnMut(Constant)) {}

    fn payload_sample(_: Bits<'_>) -> Option<Self> {
        Some(())
    }
}

impl PayloadHandle for () {
    type Plain = ();

    fn now(self) {}

    fn equals(self, (): Self) -> Val<bool> {
        true.into()
    }
}

/// What patterns see of a `Result`, under the names that `#[derive(Data)]` gives to any enum.
#[derive(Clone, Copy, Debug)]
#[allow(non_snake_case)]
pub struct ResultOnDevice<Value, Error> {
    is_err: Val<bool>,
    pub __Ok_0: Value,
    pub __Err_0: Error,
}

#[allow(non_snake_case)]
impl<Value, Error> ResultOnDevice<Value, Error> {
    pub fn __is_Ok(&self) -> Val<bool> {
        !self.is_err
    }

    pub fn __is_Err(&self) -> Val<bool> {
        self.is_err.get()
    }
}

impl<T: Payload, E: Payload> Composite for Result<T, E> {}

impl<T: Payload, E: Payload> Data for Result<T, E> {
    type Parts = ResultOnDevice<T::Handle, E::Handle>;
    const SHAPE: TypeShape = TypeShape::Struct(&[bool::SHAPE, T::PAYLOAD_SHAPE, E::PAYLOAD_SHAPE]);

    fn split(node: Node) -> Self::Parts {
        let [is_err, value, error] = fields(node);
        ResultOnDevice {
            is_err: Val::from_node(is_err),
            __Ok_0: Held::from_node(Some(value)),
            __Err_0: Held::from_node(Some(error)),
        }
    }

    fn join(parts: Self::Parts) -> Node {
        let nodes = [
            parts.is_err.to_node(),
            parts.__Ok_0.to_node(),
            parts.__Err_0.to_node(),
        ];
        record(&nodes.map(|node| node.unwrap_or_else(|| record(&[]))))
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        each(self.is_err().into());
        match self {
            Ok(value) => {
                value.payload_scalars(each);
                zeros(E::PAYLOAD_SHAPE, each);
            }
            Err(error) => {
                zeros(T::PAYLOAD_SHAPE, each);
                error.payload_scalars(each);
            }
        }
    }

    fn equal(left: Val<Self>, right: Val<Self>) -> Val<bool> {
        let payloads = select(
            left.is_ok(),
            left.__Ok_0.equals(right.__Ok_0),
            left.__Err_0.equals(right.__Err_0),
        );
        eq(left.is_err, right.is_err) & payloads
    }

    fn sample(bits: Bits<'_>) -> Option<Self> {
        let is_err = bool::sample(bits)?;
        let value = T::payload_sample(bits)?;
        let error = E::payload_sample(bits)?;
        Some(if is_err { Err(error) } else { Ok(value) })
    }
}

/// What `Ok(value)` is.
pub fn ok<H: PayloadHandle, E: Payload>(value: H) -> Val<Result<H::Plain, E>> {
    Val::from_parts(ResultOnDevice {
        is_err: false.into(),
        __Ok_0: value.now(),
        __Err_0: Held::from_node(None),
    })
}

/// What `Err(error)` is.
pub fn err<T: Payload, H: PayloadHandle>(error: H) -> Val<Result<T, H::Plain>> {
    Val::from_parts(ResultOnDevice {
        is_err: true.into(),
        __Ok_0: Held::from_node(None),
        __Err_0: error.now(),
    })
}

impl<T: Payload, E: Payload> Tried for Val<Result<T, E>> {
    type Success = T::Handle;
    type Failure = E::Handle;

    fn succeeding(value: T::Handle) -> Self {
        ok(value)
    }

    fn fails(self) -> Val<bool> {
        self.is_err()
    }

    fn success(self) -> T::Handle {
        self.__Ok_0.now()
    }

    fn failure(self) -> E::Handle {
        self.__Err_0.now()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Payload, H: PayloadHandle<Plain = E>, E: Payload> Fails<H> for Val<Result<T, E>> {
    fn with(error: H) -> Self {
        err(error)
    }
}

impl<T: Data> Val<Option<T>> {
    /// `Ok` of the value, or else `Err(error)`.
    pub fn ok_or<H: PayloadHandle>(self, error: H) -> Val<Result<T, H::Plain>> {
        select(self.is_some(), ok(self.value()), err(error))
    }

    /// `Ok` of the value, or else `Err(error())`.
    pub fn ok_or_else<H: PayloadHandle>(
        self,
        error: impl FnOnce() -> H,
    ) -> Val<Result<T, H::Plain>> {
        self.map_or_else(|| err(error()), ok)
    }
}

/// The methods of Rust's `Result`, whose value and error may also be `()`.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[kernel]
/// fn halve(x: &mut [u32]) {
///     let i = global_id();
///     let half = if x[i] % 2 == 0 { Ok(x[i] / 2) } else { Err(x[i]) };
///     x[i] = half.unwrap_or_else(|odd| 3 * odd + 1);
/// }
/// ```
impl<T: Payload, E: Payload> Val<Result<T, E>> {
    /// Whether it is `Ok`.
    pub fn is_ok(&self) -> Val<bool> {
        self.__is_Ok()
    }

    /// Whether it is `Err`.
    pub fn is_err(&self) -> Val<bool> {
        self.__is_Err()
    }

    /// Whether it has a value that passes `test`.
    pub fn is_ok_and(self, test: impl FnOnce(T::Handle) -> Val<bool>) -> Val<bool> {
        self.map_or(Val::from(false), test)
    }

    /// Whether it has an error that passes `test`.
    pub fn is_err_and(self, test: impl FnOnce(E::Handle) -> Val<bool>) -> Val<bool> {
        self.map_or_else(test, |_| false.into())
    }

    /// The value. An `Err` is a fault, and gives zeros.
    #[track_caller]
    pub fn unwrap(self) -> T::Handle {
        self.expect("called `unwrap` on an `Err`")
    }

    /// The value. An `Err` is a fault with this message, and gives zeros.
    #[track_caller]
    pub fn expect(self, message: &str) -> T::Handle {
        assert(self.is_ok(), message);
        self.success()
    }

    /// The error. An `Ok` is a fault, and gives zeros.
    #[track_caller]
    pub fn unwrap_err(self) -> E::Handle {
        assert(self.is_err(), "called `unwrap_err` on an `Ok`");
        self.failure()
    }

    /// The value, or else `other`.
    pub fn unwrap_or(self, other: T::Handle) -> T::Handle {
        self.unwrap_or_else(|_| other)
    }

    /// The value, or else what `other` makes of the error.
    pub fn unwrap_or_else(self, other: impl FnOnce(E::Handle) -> T::Handle) -> T::Handle {
        self.map_or_else(other, |value| value)
    }

    /// It with what `function` makes of its value.
    pub fn map<H: PayloadHandle>(
        self,
        function: impl FnOnce(T::Handle) -> H,
    ) -> Val<Result<H::Plain, E>> {
        self.and_then(|value| ok(function(value)))
    }

    /// It with what `function` makes of its error.
    pub fn map_err<H: PayloadHandle>(
        self,
        function: impl FnOnce(E::Handle) -> H,
    ) -> Val<Result<T, H::Plain>> {
        self.or_else(|error| err(function(error)))
    }

    /// What `function` makes of the value, or else `other`.
    pub fn map_or<H: PayloadHandle>(self, other: H, function: impl FnOnce(T::Handle) -> H) -> H {
        self.map_or_else(|_| other, function)
    }

    /// What `function` makes of the value, or `other` of the error.
    pub fn map_or_else<H: PayloadHandle>(
        self,
        other: impl FnOnce(E::Handle) -> H,
        function: impl FnOnce(T::Handle) -> H,
    ) -> H {
        code!(if self.is_ok() {
            function(self.success())
        } else {
            other(self.failure())
        })
    }

    /// The `Result` that `function` makes of the value, or the same error.
    pub fn and_then<U: Payload>(
        self,
        function: impl FnOnce(T::Handle) -> Val<Result<U, E>>,
    ) -> Val<Result<U, E>> {
        self.map_or_else(err, function)
    }

    /// The `Result` that `function` makes of the error, or the same value.
    pub fn or_else<F: Payload>(
        self,
        function: impl FnOnce(E::Handle) -> Val<Result<T, F>>,
    ) -> Val<Result<T, F>> {
        self.map_or_else(function, ok)
    }
}

impl<T: Data, E: Payload> Val<Result<T, E>> {
    /// The value, if there is one.
    pub fn ok(self) -> Val<Option<T>> {
        self.is_ok().then_some(self.success())
    }

    /// The value, or else the type's default.
    pub fn unwrap_or_default(self) -> Val<T>
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }
}

impl<T: Payload, E: Data> Val<Result<T, E>> {
    /// The error, if there is one.
    pub fn err(self) -> Val<Option<E>> {
        self.is_err().then_some(self.failure())
    }
}
