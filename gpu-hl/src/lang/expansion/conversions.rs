//! `from` and `into`.

use super::super::{Data, Val};
use super::{Any, ops};

/// `U::from(source)`.
pub fn convert<U: ops::From<T>, T: Data>(source: Val<T>) -> Val<U> {
    <U as ops::From<T>>::from(source)
}

impl<T: Data> Any<Val<T>> {
    pub fn __into<U: ops::From<T>>(self) -> Val<U> {
        convert(self.0)
    }
}
