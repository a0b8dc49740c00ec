//! Cleared memory that one kernel hands on to the next.

use crate::sync::lock;
use crate::{AsView, Buffer, Result, Stream};

/// Zeros that a kernel leaves to the next on its stream. That spares a small call a clearing, which
/// is half its time.
pub(crate) struct Zeros;

impl Zeros {
    pub(crate) const LEN: usize = 1024;

    /// How many zeros a call that needs `len` should leave to the next.
    pub(crate) fn to_leave(stream: &Stream, len: usize) -> usize {
        if len <= Self::LEN && stream.cleared_words().is_some() {
            Self::LEN
        } else {
            0
        }
    }

    /// At least `len` zeros.
    pub(crate) fn take(stream: &Stream, len: usize) -> Result<Buffer<u64>> {
        let left = stream
            .cleared_words()
            .filter(|_| len <= Self::LEN)
            .and_then(|left| lock(left).take());
        left.map_or_else(|| stream.zeros(len.max(Self::to_leave(stream, len))), Ok)
    }

    /// `words` are zeros once the stream's work so far is done.
    pub(crate) fn leave(stream: &Stream, words: Buffer<u64>) {
        if let Some(left) = stream.cleared_words().filter(|_| words.len() == Self::LEN) {
            // They are zeros even after a fault, which must not pass through them to an unrelated
            // call.
            words.view().span.exempt_from_taint();
            let _surplus = lock(left).replace(words);
        }
    }
}
