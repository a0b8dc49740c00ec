//! `Stream::copy`, for every pair of places.
//!
//! Each place is first reduced to an [`End`]: bytes on the host, on a device or in an image,
//! perhaps with gaps between rows. What a queue cannot copy directly passes through a scratch
//! buffer.

use std::mem::MaybeUninit;

use super::end::sealed::{End, Side};
use super::staging::{DOWNLOAD_THREADS, Staging, UPLOAD_THREADS};
use super::{Destination, Source};
use crate::backend::Pitched;
use crate::runtime::command::Command;
use crate::runtime::memory::Buffer;
use crate::runtime::order::{Cause, Submitter};
use crate::runtime::profile::ActivityKind;
use crate::runtime::{AsView, Mode, Span, Stream};
use crate::{Element, Error, Result};

impl Stream {
    /// Copies between any two of: ordinary host memory, buffers of every kind, views, windows, and
    /// images.
    ///
    /// Between buffers the caller does not wait. Ordinary host memory is done with on return: a
    /// copy to it waits for the work so far, and a copy from it may.
    ///
    /// Elements are copied in the order in which they are stored. So where both ends have axes, as
    /// arrays, windows and images do, those must agree in extents and in order.
    ///
    /// If one end is on this stream's device, the other may be on any device. The caller then waits
    /// too, unless both are adjacent elements of device memory and the two devices have a
    /// [link](crate::Device::peer_link).
    ///
    /// # Errors
    /// If the lengths differ, the axes of the two do not agree, or the only device involved is
    /// another. A copy that waits also fails as [`download`](Self::download) does; after a fault,
    /// `to` holds what the kernel left.
    pub fn copy<T: Element>(
        &self,
        from: &(impl Source<T> + ?Sized),
        to: &mut (impl Destination<T> + ?Sized),
    ) -> Result<()> {
        let axes_fit = from.arrangement().require_fit(to.arrangement());
        self.copy_untyped(from.end(), to.end_mut(), size_of::<T>(), axes_fit)
    }

    /// The body of [`copy`](Self::copy), which is compiled once for all types.
    fn copy_untyped(
        &self,
        from: End<'_, &[u8]>,
        to: End<'_, &mut [u8]>,
        element_bytes: usize,
        axes_fit: Result<()>,
    ) -> Result<()> {
        if let (Some(from), Some(to)) = (from.shape, to.shape)
            && from.size != to.size
        {
            let in_elements = |[row, rows, slices]: [usize; 3]| [row / element_bytes, rows, slices];
            let from = in_elements(from.size);
            let to = in_elements(to.size);
            return Err(Error::invalid(format!(
                "cannot copy a window of {from:?} elements to one of {to:?}"
            )));
        }
        if from.bytes() != to.bytes() {
            let from = from.bytes() / element_bytes;
            let to = to.bytes() / element_bytes;
            return Err(Error::invalid(format!(
                "cannot copy {from} elements to a place for {to}; slice the longer one"
            )));
        }
        // Sizes that differ are the plainer mistake, so they are told first.
        axes_fit?;

        if let (Some(source), Some(target)) = (from.device(), to.device())
            && source != target
        {
            if source == self.device() {
                return self.copy_across(from, to, target);
            }
            if target == self.device() {
                return self.copy_across(from, to, source);
            }
        }
        self.copy_ends(from, to)
    }

    /// The two have as many bytes, and if both are boxes, are of one size. An end on another device
    /// is refused.
    pub(super) fn copy_ends(&self, from: End<'_, &[u8]>, to: End<'_, &mut [u8]>) -> Result<()> {
        let bytes = from.bytes();
        let gaps = to.gaps();
        match (from.side, to.side) {
            (_, Side::Host(host)) => {
                let taint = self.read_into_box(from, host, gaps)?;
                self.report_read(taint)
            }
            (_, Side::Image(pixels)) => self.copy_to_image(from, pixels),
            (Side::Image(pixels), side) => self.copy_from_image(
                pixels,
                End {
                    side,
                    shape: to.shape,
                },
            ),
            (Side::Host(host), Side::Device(span)) => {
                let packed = from.gaps().map(|shape| pack(host, shape));
                let data = packed.as_deref().unwrap_or(host);
                if gaps.is_none() && self.recording.is_none() {
                    return self.write_span(data, span);
                }
                // A graph keeps this buffer, which is written now.
                let scratch = Buffer::<u8>::unrecorded(self, bytes)?;
                self.write_span(data, scratch.view().span)?;
                self.copy_boxes((scratch.view().span, None), (span, gaps))
            }
            (Side::Device(source), Side::Device(span)) => {
                self.copy_boxes((source, from.gaps()), (span, gaps))
            }
        }
    }

    /// As [`read_end`](Self::read_end), into host memory that may have `gaps`.
    fn read_into_box(
        &self,
        from: End<'_, &[u8]>,
        to: &mut [u8],
        gaps: Option<Pitched>,
    ) -> Result<Option<Cause>> {
        let Some(shape) = gaps else {
            return self.read_end(from, as_room(to));
        };
        let mut packed = vec![0; from.bytes()];
        let taint = self.read_end(from, as_room(&mut packed))?;
        let rows = shape.rows().zip(packed.chunks(shape.size[0]));
        rows.for_each(|(start, row)| to[start..][..row.len()].copy_from_slice(row));
        Ok(taint)
    }

    /// The result of a read that found `taint` in its bytes.
    pub(super) fn report_read(&self, taint: Option<Cause>) -> Result<()> {
        self.timeline.submitter().report_read(taint)
    }

    /// Fills all of `to`, which has as many bytes as `from`, and gives the cause if one of those is
    /// tainted.
    pub(super) fn read_end(
        &self,
        from: End<'_, &[u8]>,
        to: &mut [MaybeUninit<u8>],
    ) -> Result<Option<Cause>> {
        self.direct_timeline("a copy to ordinary host memory")?;
        match (from.side, from.gaps()) {
            (Side::Host(host), gaps) => {
                let packed = gaps.map(|shape| pack(host, shape));
                to.iter_mut()
                    .zip(packed.as_deref().unwrap_or(host))
                    .for_each(|(to, &from)| _ = to.write(from));
                Ok(None)
            }
            (Side::Device(span), None) if span.kind().suits_kernels() => self.read_span(span, to),
            _ => {
                let scratch = self.zeros::<u8>(to.len())?;
                self.copy_ends(from, scratch.view().span.into())?;
                self.read_span(scratch.view().span, to)
            }
        }
    }

    /// The caller has borrowed `to` mutably. The two have as many bytes, are apart, and if both
    /// have gaps, are of one size.
    pub(super) fn copy_boxes(
        &self,
        from: (Span<'_>, Option<Pitched>),
        to: (Span<'_>, Option<Pitched>),
    ) -> Result<()> {
        let (from, from_gaps) = from;
        let (to, to_gaps) = to;
        let command = match from_gaps.or(to_gaps) {
            Some(shape) => {
                // A side without gaps is a tight box of the other's size.
                let tight = Pitched::tight(shape.size);
                Command::CopyPitched(from_gaps.unwrap_or(tight), to_gaps.unwrap_or(tight))
            }
            None => Command::Copy,
        };
        // The bytes in the gaps keep their values, so they must be cleared and keep their taint.
        let mode = if to_gaps.is_some() {
            Mode::Write
        } else {
            Mode::Overwrite
        };
        // SAFETY: each box spans its side, and the two are of one size and do not overlap.
        unsafe { self.run(&command, &[(from, Mode::Read), (to, mode)]) }
    }

    /// The caller has borrowed `to` mutably, and it is as long as `from` and apart from it.
    pub(crate) fn copy_span(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        self.copy_boxes((from, None), (to, None))
    }

    /// Writes now, even during a recording. The caller has borrowed `to` mutably, and it is as long
    /// as `data`.
    fn write_span(&self, data: &[u8], to: Span<'_>) -> Result<()> {
        if !to.kind().suits_kernels() {
            return self.copy_span(self.upload(data)?.view().span, to);
        }
        let mut staging = Staging::for_copy(self.device(), data.len(), UPLOAD_THREADS);
        let upload = |submitter: &mut Submitter<'_>| match &mut staging {
            _ if to.bytes == 0 => Ok(()),
            // SAFETY: `submit` has ordered the write, and the region is as long as the data.
            Some(staging) => unsafe { staging.upload(submitter.queue(), data, to) },
            // SAFETY: as above.
            None => unsafe { submitter.queue().upload(data, to.region()) },
        };
        let describe = || (ActivityKind::Copy, "upload", to.bytes);
        let uses = [(to, Mode::Overwrite)];
        self.timeline.submit(&uses, |submitter| {
            submitter.timed(describe, upload)?;
            submitter.journal().cannot_fault(&uses);
            Ok(())
        })
    }

    fn read_span(&self, from: Span<'_>, to: &mut [MaybeUninit<u8>]) -> Result<Option<Cause>> {
        let mut staging = Staging::for_copy(self.device(), to.len(), DOWNLOAD_THREADS);
        let download = |submitter: &mut Submitter<'_>| match &mut staging {
            _ if from.bytes == 0 => Ok(()),
            // SAFETY: `submit` has ordered the read after the writes, and the region is as long as
            // the slice.
            Some(staging) => unsafe { staging.download(submitter.queue(), from, to) },
            // SAFETY: as above.
            None => unsafe { submitter.queue().download(from.region(), to) },
        };
        self.timeline.submit(&[(from, Mode::Read)], |submitter| {
            submitter.timed(|| (ActivityKind::Copy, "download", from.bytes), download)?;
            submitter.wait_for_taint(from)
        })
    }
}

/// The rows of a box, one after another.
fn pack(bytes: &[u8], shape: Pitched) -> Vec<u8> {
    let mut packed = Vec::with_capacity(shape.bytes());
    shape
        .rows()
        .for_each(|start| packed.extend_from_slice(&bytes[start..][..shape.size[0]]));
    packed
}

/// For a callee that writes only initialised bytes.
pub(super) fn as_room(bytes: &mut [u8]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: the layouts are the same, and this module never writes an uninitialised byte.
    unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len()) }
}
