//! What tells the kernels apart that a launch builds for different `#[host]` values.
//!
//! A type's `Hash` may leave something out, so only types whose every bit is known to us are looked
//! up by their value.

use std::hash::{Hash, Hasher};

use super::super::{CacheHint, Data, Ordering, Scope};

/// A type of which all that a kernel could depend on can be written down.
pub trait Transparent {
    fn write(&self, key: &mut dyn Hasher);
}

impl<T: Data> Transparent for T {
    #[inline]
    fn write(&self, key: &mut dyn Hasher) {
        self.scalars(&mut |scalar| key.write_u64(scalar.bits()));
    }
}

macro_rules! sequences {
    ($($type:ty),*) => {$(
        impl<T: Data> Transparent for $type {
            fn write(&self, key: &mut dyn Hasher) {
                key.write_usize(self.len());
                self.iter().for_each(|item| item.write(key));
            }
        }
    )*};
}
sequences!(&[T], Vec<T>, &Vec<T>);

macro_rules! hashed_whole {
    ($($type:ty),*) => {$(
        impl Transparent for $type {
            fn write(&self, mut key: &mut dyn Hasher) {
                self.hash(&mut key);
            }
        }
    )*};
}
hashed_whole!(&str, String, char, CacheHint, Ordering, Scope, crate::DType);

/// A `#[host]` argument.
pub struct HostValue<'a, T>(pub &'a T);

/// One that a kernel can be looked up by.
pub struct Identity<'a>(&'a dyn Transparent);

impl Hash for Identity<'_> {
    fn hash<H: Hasher>(&self, key: &mut H) {
        self.0.write(key);
    }
}

impl<'a, T: Transparent> HostValue<'a, T> {
    pub fn identity(self) -> Option<Identity<'a>> {
        Some(Identity(self.0))
    }
}

pub trait Opaque: Sized {
    fn identity(self) -> Option<Identity<'static>> {
        None
    }
}

impl<T> Opaque for HostValue<'_, T> {}
