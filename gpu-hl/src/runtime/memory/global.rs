//! A native module's variable, as a buffer.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::view::sealed::Sealed;
use super::{AsView, AsViewMut, OwnedSpan, View};
use crate::Element;

/// A `__device__` or `__constant__` variable of a native module. It serves wherever a buffer does,
/// and work on it is ordered with the module's launches.
pub struct Global<T> {
    span: OwnedSpan,
    /// Set for as long as this lives, so that `&mut` on it is the only way to name its bytes.
    taken: Arc<AtomicBool>,
    element: PhantomData<T>,
}

impl<T: Element> Global<T> {
    /// `span` is a whole number of elements. There is none while `taken` is set.
    pub(in crate::runtime) fn take(span: &OwnedSpan, taken: &Arc<AtomicBool>) -> Option<Self> {
        const {
            assert!(
                size_of::<T>() == T::LAYOUT.size() && size_of::<T>() > 0,
                "LAYOUT must have the type's size"
            )
        };
        let is_free = !taken.swap(true, Ordering::Acquire);
        is_free.then(|| Self {
            span: span.clone(),
            taken: taken.clone(),
            element: PhantomData,
        })
    }
}

impl<T> Drop for Global<T> {
    fn drop(&mut self) {
        self.taken.store(false, Ordering::Release);
    }
}

impl<T> Sealed for Global<T> {}

impl<T: Element> AsView for Global<T> {
    type Item = T;

    fn view(&self) -> View<'_, T> {
        View::new(self.span.borrow())
    }
}

impl<T: Element> AsViewMut for Global<T> {}

impl<T: Element> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("Global", f)
    }
}
