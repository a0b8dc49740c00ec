//! `Option` in a kernel: a `bool`, and a value that is zeros where there is none.

use super::data::{Composite, fields, record};
use super::expansion::{
    Any, Bits, Fails, Missing, Tried, assert, eq, replace, scalars_or_zeros, tuple,
};
use super::number::Primitive;
use super::trace::{Node, TypeShape};
use super::{Data, Reference, Val, code, select};
use crate::ir::Constant;

/// What patterns see of an `Option`, under the names that `#[derive(Data)]` gives to any enum.
#[derive(Clone, Copy, Debug)]
#[allow(non_snake_case)]
pub struct OptionOnDevice<T: Data> {
    is_some: Val<bool>,
    pub __Some_0: Val<T>,
}

#[allow(non_snake_case)]
impl<T: Data> OptionOnDevice<T> {
    pub fn __is_Some(&self) -> Val<bool> {
        self.is_some.get()
    }

    pub fn __is_None(&self) -> Val<bool> {
        !self.is_some
    }
}

impl<T: Data> Composite for Option<T> {}

impl<T: Data> Data for Option<T> {
    type Parts = OptionOnDevice<T>;
    const SHAPE: TypeShape = TypeShape::Struct(&[bool::SHAPE, T::SHAPE]);

    fn split(node: Node) -> Self::Parts {
        let [is_some, value] = fields(node);
        OptionOnDevice {
            is_some: Val::from_node(is_some),
            __Some_0: Val::from_node(value),
        }
    }

    fn join(parts: Self::Parts) -> Node {
        record(&[parts.is_some.node(), parts.__Some_0.node()])
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        each(self.is_some().into());
        scalars_or_zeros(self.as_ref(), each);
    }

    fn equal(left: Val<Self>, right: Val<Self>) -> Val<bool> {
        eq(left.is_some, right.is_some) & (left.is_none() | eq(left.value(), right.value()))
    }

    fn sample(bits: Bits<'_>) -> Option<Self> {
        let is_some = bool::sample(bits)?;
        let value = T::sample(bits)?;
        Some(is_some.then_some(value))
    }
}

/// What `Some(value)` is.
pub fn some<T: Data>(value: Val<T>) -> Val<Option<T>> {
    Val::from_parts(OptionOnDevice {
        is_some: true.into(),
        __Some_0: value.get(),
    })
}

#[doc(hidden)]
impl<T: Data> Any<Val<T>> {
    pub fn __some(self) -> Val<Option<T>> {
        some(self.0)
    }
}

#[doc(hidden)]
impl<T: Primitive> Any<Val<Option<T>>> {
    #[track_caller]
    pub fn __known(self) -> Option<T> {
        if Any(self.0.is_some).__known() {
            Some(Any(self.0.__Some_0).__known())
        } else {
            None
        }
    }
}

impl<T: Data> Tried for Val<Option<T>> {
    type Success = Val<T>;
    type Failure = Missing;

    fn succeeding(value: Val<T>) -> Self {
        some(value)
    }

    fn fails(self) -> Val<bool> {
        self.is_none()
    }

    fn success(self) -> Val<T> {
        self.value()
    }

    fn failure(self) -> Missing {
        Missing
    }
}

#[diagnostic::do_not_recommend]
impl<T: Data> Fails<Missing> for Val<Option<T>> {
    fn with(_: Missing) -> Self {
        Self::zeroed()
    }
}

/// The methods of Rust's `bool` that make an `Option`.
impl Val<bool> {
    /// `Some(value)` where it is true.
    pub fn then_some<T: Data>(self, value: Val<T>) -> Val<Option<T>> {
        let is_some = self.get();
        Val::from_parts(OptionOnDevice {
            is_some,
            __Some_0: select(is_some, value, Val::zeroed()),
        })
    }

    /// `Some(value())` where it is true. Elsewhere `value` does not run.
    pub fn then<T: Data>(self, value: impl FnOnce() -> Val<T>) -> Val<Option<T>> {
        code!(if self { Some(value()) } else { None })
    }
}

/// The methods of Rust's `Option`. A closure runs only in the lanes in which Rust would call it.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[kernel]
/// fn roots(x: &mut [f32]) {
///     let i = global_id();
///     x[i] = (x[i] >= 0.0).then(|| x[i].sqrt()).filter(|root| *root < 10.0).unwrap_or(-1.0);
/// }
/// ```
impl<T: Data> Val<Option<T>> {
    /// Whether it is `Some`.
    pub fn is_some(&self) -> Val<bool> {
        self.__is_Some()
    }

    /// Whether it is `None`.
    pub fn is_none(&self) -> Val<bool> {
        self.__is_None()
    }

    /// Whether it has a value that passes `test`.
    pub fn is_some_and(self, test: impl FnOnce(Val<T>) -> Val<bool>) -> Val<bool> {
        self.map_or(false.into(), test)
    }

    /// Whether it has no value, or one that passes `test`.
    pub fn is_none_or(self, test: impl FnOnce(Val<T>) -> Val<bool>) -> Val<bool> {
        self.map_or(true.into(), test)
    }

    /// The value. `None` is a fault, and gives zeros.
    #[track_caller]
    pub fn unwrap(self) -> Val<T> {
        self.expect("called `unwrap` on a `None`")
    }

    /// The value. `None` is a fault with this message, and gives zeros.
    #[track_caller]
    pub fn expect(self, message: &str) -> Val<T> {
        assert(self.is_some(), message);
        self.value()
    }

    /// The value, or else `other`.
    pub fn unwrap_or(self, other: Val<T>) -> Val<T> {
        select(self.is_some(), self.value(), other)
    }

    /// The value, or else what `other` gives.
    pub fn unwrap_or_else(self, other: impl FnOnce() -> Val<T>) -> Val<T> {
        self.map_or_else(other, |value| value)
    }

    /// The value, or else the type's default.
    pub fn unwrap_or_default(self) -> Val<T>
    where
        T: Default,
    {
        self.unwrap_or(T::default().into())
    }

    /// What `function` makes of the value, if there is one.
    pub fn map<U: Data>(self, function: impl FnOnce(Val<T>) -> Val<U>) -> Val<Option<U>> {
        self.and_then(|value| some(function(value)))
    }

    /// What `function` makes of the value, or else `other`.
    pub fn map_or<U: Data>(self, other: Val<U>, function: impl FnOnce(Val<T>) -> Val<U>) -> Val<U> {
        self.map_or_else(|| other, function)
    }

    /// What `function` makes of the value, or else what `other` gives.
    pub fn map_or_else<U: Data>(
        self,
        other: impl FnOnce() -> Val<U>,
        function: impl FnOnce(Val<T>) -> Val<U>,
    ) -> Val<U> {
        code!(if self.is_some() {
            function(self.value())
        } else {
            other()
        })
    }

    /// `other` if this is `Some`.
    pub fn and<U: Data>(self, other: Val<Option<U>>) -> Val<Option<U>> {
        select(self.is_some(), other, Val::zeroed())
    }

    /// The `Option` that `function` makes of the value, if there is one.
    pub fn and_then<U: Data>(
        self,
        function: impl FnOnce(Val<T>) -> Val<Option<U>>,
    ) -> Val<Option<U>> {
        self.map_or(Val::zeroed(), function)
    }

    /// This if it is `Some`, or else `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        select(self.is_some(), self, other)
    }

    /// This if it is `Some`, or else what `other` gives.
    #[must_use]
    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        self.map_or_else(other, some)
    }

    /// The one that is `Some`, if only one is.
    #[must_use]
    pub fn xor(self, other: Self) -> Self {
        select(
            self.is_some() ^ other.is_some(),
            self.or(other),
            Self::zeroed(),
        )
    }

    /// This if its value passes `test`.
    #[must_use]
    pub fn filter(self, test: impl FnOnce(&Val<T>) -> Val<bool>) -> Self {
        self.and_then(|value| test(&value).then_some(value))
    }

    /// Both values, if there are both.
    pub fn zip<U: Data>(self, other: Val<Option<U>>) -> Val<Option<(T, U)>> {
        (self.is_some() & other.is_some()).then_some(tuple((self.value(), other.value())))
    }

    /// A reference to the value.
    #[track_caller]
    pub fn as_ref(&self) -> Val<Option<Reference<T>>> {
        self.is_some().then_some(self.__Some_0.reference())
    }

    /// A reference to the value, to be assigned to.
    #[track_caller]
    pub fn as_mut(&mut self) -> Val<Option<Reference<T>>> {
        self.as_ref()
    }

    /// What it held, leaving `None`.
    #[track_caller]
    pub fn take(&mut self) -> Self {
        replace(self, Self::zeroed())
    }

    /// What it held, leaving `Some(value)`.
    #[track_caller]
    pub fn replace(&mut self, value: Val<T>) -> Self {
        replace(self, some(value))
    }

    /// Makes it `Some(value)`, and gives the value's place.
    #[track_caller]
    pub fn insert(&mut self, value: Val<T>) -> &mut Val<T> {
        self.assign(some(value));
        &mut self.__Some_0
    }

    /// The value's place, which is given `value` if there was none.
    #[track_caller]
    pub fn get_or_insert(&mut self, value: Val<T>) -> &mut Val<T> {
        self.insert(self.unwrap_or(value))
    }

    /// The value's place, which is given `value()` if there was none.
    #[track_caller]
    pub fn get_or_insert_with(&mut self, value: impl FnOnce() -> Val<T>) -> &mut Val<T> {
        self.insert(self.unwrap_or_else(value))
    }

    /// The value, or zeros.
    pub(super) fn value(self) -> Val<T> {
        self.__Some_0.get()
    }
}

impl<T: Data> Val<Option<Option<T>>> {
    /// The inner `Option`, or `None`.
    pub fn flatten(self) -> Val<Option<T>> {
        self.value()
    }
}
