//! Memory that a primitive needs for itself.

use crate::lang::expansion::Passed;
use crate::lang::{Argument, Storable};
use crate::{Arg, AsViewMut, Buffer, ViewMut};

/// A new buffer as a kernel's `&mut [T]`, which is spared its clearing.
pub(super) struct Scratch<'a, T>(ViewMut<'a, T>);

impl<'a, T: Storable> Scratch<'a, T> {
    /// # Safety
    /// Nothing reads an item of the buffer before a kernel has written that item.
    pub(super) unsafe fn new(buffer: &'a mut Buffer<T>) -> Self {
        Self(buffer.view_mut())
    }
}

impl<'a, T: Storable> Argument<'a, &'static mut [T]> for Scratch<'a, T> {
    fn pass(self, passed: &mut Passed<'a>) {
        let mut arg = Arg::from(self.0);
        // SAFETY: whoever made it has promised that.
        unsafe { arg.make_scratch() };
        passed.args.push(arg);
    }
}
