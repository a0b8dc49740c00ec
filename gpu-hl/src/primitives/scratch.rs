//! Memory that a primitive needs for itself.

use crate::lang::expansion::Passed;
use crate::lang::{Argument, Storable};
use crate::sync::lock;
use crate::{Arg, AsView, AsViewMut, Buffer, Result, Stream, ViewMut};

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

/// Zeros that a kernel leaves to the next on its stream. That spares a small call a clearing, which
/// is half its time.
pub(super) struct Zeros;

impl Zeros {
    const LEN: usize = 1024;

    /// How many zeros a call that needs `len` should leave to the next.
    pub(super) fn to_leave(stream: &Stream, len: usize) -> usize {
        if len <= Self::LEN && stream.cleared_words().is_some() {
            Self::LEN
        } else {
            0
        }
    }

    /// At least `len` zeros.
    pub(super) fn take(stream: &Stream, len: usize) -> Result<Buffer<u64>> {
        let left = stream
            .cleared_words()
            .filter(|_| len <= Self::LEN)
            .and_then(|left| lock(left).take());
        left.map_or_else(|| stream.zeros(len.max(Self::to_leave(stream, len))), Ok)
    }

    /// `words` are zeros once the stream's work so far is done.
    pub(super) fn leave(stream: &Stream, words: Buffer<u64>) {
        if let Some(left) = stream.cleared_words().filter(|_| words.len() == Self::LEN) {
            // They are zeros even after a fault, which must not pass through them to an unrelated
            // call.
            words.view().span.exempt_from_taint();
            let _surplus = lock(left).replace(words);
        }
    }
}
