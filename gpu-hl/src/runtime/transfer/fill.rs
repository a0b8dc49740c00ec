//! `Stream::fill`, for every kind of place and every size of value.

use super::Destination;
use super::end::sealed::{End, Side};
use crate::backend::Pitched;
use crate::runtime::command::Command;
use crate::runtime::{AsView, Mode, Span, Stream};
use crate::{Element, Result};

/// How many bytes of a repeated value are uploaded before the device goes on by copying.
const SEED_BYTES: usize = 64 << 10;

impl Stream {
    /// Sets every element of `to`, which is anything that [`copy`](Self::copy) can write, to
    /// `value`.
    ///
    /// # Errors
    /// If `to` is of another device.
    pub fn fill<T: Element>(
        &self,
        to: &mut (impl Destination<T> + ?Sized),
        value: T,
    ) -> Result<()> {
        self.fill_untyped(to.end_mut(), bytemuck::bytes_of(&value))
    }

    /// The body of [`fill`](Self::fill), which is compiled once for all types.
    fn fill_untyped(&self, to: End<'_, &mut [u8]>, value: &[u8]) -> Result<()> {
        let bytes = to.bytes();
        let gaps = to.gaps();
        match (to.side, gaps) {
            (Side::Host(host), _) => {
                self.direct_timeline("a fill of ordinary host memory")?;
                let shape = gaps.unwrap_or(Pitched::tight([bytes, 1, 1]));
                for start in shape.rows() {
                    let elements = host[start..][..shape.size[0]].chunks_exact_mut(value.len());
                    elements.for_each(|element| element.copy_from_slice(value));
                }
                Ok(())
            }
            (Side::Image(pixels), _) => self.fill_image(pixels, value),
            (Side::Device(span), None) => self.fill_span(span, value),
            (Side::Device(span), Some(_)) => {
                let scratch = self.zeros::<u8>(bytes)?;
                self.fill_span(scratch.view().span, value)?;
                self.copy_boxes((scratch.view().span, None), (span, gaps))
            }
        }
    }

    /// The caller has borrowed `to` mutably, and it is a whole number of values.
    pub(super) fn fill_span(&self, to: Span<'_>, value: &[u8]) -> Result<()> {
        // A driver fills with a pattern of 4, 2 or 1 bytes. The widest is the fastest.
        let can_be_pattern = |&size: &usize| {
            // A vector of the caller's is aligned for its elements only.
            let is_aligned = (to.offset | to.bytes).is_multiple_of(size)
                && (size == 1 || to.kind().suits_kernels());
            let sizes_divide = value.len().is_multiple_of(size) || size.is_multiple_of(value.len());
            let mut shifted = value.iter().skip(size).zip(value);
            is_aligned && sizes_divide && shifted.all(|(later, earlier)| later == earlier)
        };
        let Some(size) = [4, 2, 1].into_iter().find(can_be_pattern) else {
            return self.fill_by_doubling(to, value);
        };
        let pattern = value.iter().copied().cycle().take(size).collect();
        // SAFETY: the pattern's size divides the offset and the size of the one use.
        unsafe { self.run(&Command::Fill(pattern), &[(to, Mode::Overwrite)]) }
    }

    /// For a value that is no repetition of a short pattern. It uploads a few, and then keeps
    /// copying what is filled to just behind itself.
    fn fill_by_doubling(&self, to: Span<'_>, value: &[u8]) -> Result<()> {
        let seed_values = to.bytes.min(SEED_BYTES).div_ceil(value.len());
        let seed = self.upload(&value.repeat(seed_values))?;
        let mut done = seed.len();
        self.copy_span(seed.view().span, to.part(0, done))?;
        while done < to.bytes {
            let step = done.min(to.bytes - done);
            self.copy_span(to.part(0, step), to.part(done, step))?;
            done += step;
        }
        Ok(())
    }
}
