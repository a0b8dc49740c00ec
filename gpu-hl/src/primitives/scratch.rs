//! Memory that a primitive needs for itself.

use crate::lang::expansion::Passed;
use crate::lang::{Argument, Storable};
use crate::{Arg, AsViewMut, Buffer, ViewMut};

/// A new buffer as a kernel's `&mut [T]`, which may be spared its clearing.
pub(super) struct Scratch<'a, T>(ViewMut<'a, T>, bool);

impl<'a, T: Storable> Scratch<'a, T> {
    /// # Safety
    /// If `is_spared`, nothing reads an item of the buffer before a kernel has written that item.
    pub(super) unsafe fn new(buffer: &'a mut Buffer<T>, is_spared: bool) -> Self {
        Self(buffer.view_mut(), is_spared)
    }

    /// # Safety
    /// As [`new`](Self::new), for each.
    pub(super) unsafe fn both<U: Storable>(
        keys: &'a mut Buffer<T>,
        values: &'a mut Buffer<U>,
        is_spared: bool,
    ) -> (Self, Scratch<'a, U>) {
        (Self(keys.view_mut(), is_spared), Scratch(values.view_mut(), is_spared))
    }
}

impl<'a, T: Storable> Argument<'a, &'static mut [T]> for Scratch<'a, T> {
    fn pass(self, passed: &mut Passed<'a>) {
        let mut arg = Arg::from(self.0);
        if self.1 {
            // SAFETY: whoever made it has promised that.
            unsafe { arg.overwrite(usize::MAX) };
        }
        passed.args.push(arg);
    }
}
