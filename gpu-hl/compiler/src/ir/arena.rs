//! Lists indexed by typed handles, so that a value's number cannot be used for a variable.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A position in an [`Arena`].
pub trait Handle: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! handle {
    ($(#[$doc:meta])* $vis:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(u32);

        #[doc(hidden)]
        impl $crate::ir::Handle for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(super) use handle;

/// A list that only grows.
#[derive(Clone, Debug)]
pub struct Arena<H, T>(Vec<T>, PhantomData<H>);

impl<H, T> Default for Arena<H, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<H: Handle, T> Arena<H, T> {
    pub fn push(&mut self, item: T) -> H {
        self.0.push(item);
        H::new(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, handle: H) -> Option<&T> {
        self.0.get(handle.index())
    }

    pub fn get_mut(&mut self, handle: H) -> Option<&mut T> {
        self.0.get_mut(handle.index())
    }

    pub fn iter(&self) -> impl Iterator<Item = (H, &T)> {
        self.0.iter().enumerate().map(|(i, item)| (H::new(i), item))
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = T> {
        self.0.into_iter()
    }

    /// A side table with one entry for each of these.
    pub fn map<U>(&self, f: impl FnMut(&T) -> U) -> Arena<H, U> {
        Arena(self.0.iter().map(f).collect(), PhantomData)
    }
}

impl<H: Handle, T> Index<H> for Arena<H, T> {
    type Output = T;

    fn index(&self, handle: H) -> &T {
        &self.0[handle.index()]
    }
}

impl<H: Handle, T> IndexMut<H> for Arena<H, T> {
    fn index_mut(&mut self, handle: H) -> &mut T {
        &mut self.0[handle.index()]
    }
}
