//! Copies and fills that have an image at one end. A back end copies only between an image and
//! device memory without gaps, so the rest go through a scratch buffer.

use super::end::sealed::{End, Side};
use crate::backend::{Area, Direction, ImageShape};
use crate::runtime::command::Command;
use crate::runtime::{AsView, Mode, Span, Stream};
use crate::{MemoryKind, Result};

/// The most scratch memory that a fill takes, unless one row is longer.
const FILL_BYTES: usize = 16 << 20;

/// An area of an image.
#[derive(Clone, Copy, Debug)]
pub(in crate::runtime) struct Pixels<'a> {
    /// All of the image.
    pub image: Span<'a>,
    pub shape: ImageShape,
    pub area: Area,
}

impl<'a> Pixels<'a> {
    pub(super) fn bytes(self) -> usize {
        self.shape.tight(self.area.size).bytes()
    }

    /// What stands for the area in the image's tracker: from its first pixel to its last.
    pub(super) fn span(self) -> Span<'a> {
        let (start, rows) = self.shape.locate(self.area);
        self.image.part(
            if rows.bytes() == 0 { 0 } else { start },
            rows.spanned_bytes(),
        )
    }

    /// The bytes of `end`, if a back end can copy between them and these pixels.
    fn direct<'b, H>(self, end: &End<'b, H>) -> Option<Span<'b>> {
        let Side::Device(span) = end.side else {
            return None;
        };
        let aligned = span.offset.is_multiple_of(self.shape.ty.pixel_bytes());
        (span.kind() == MemoryKind::Device && aligned && span.bytes == self.bytes()).then_some(span)
    }
}

impl<'a, H> From<Pixels<'a>> for End<'a, H> {
    fn from(pixels: Pixels<'a>) -> Self {
        Self {
            side: Side::Image(pixels),
            shape: Some(pixels.shape.tight(pixels.area.size)),
        }
    }
}

impl Stream {
    /// The caller has borrowed `to` mutably, and the two have as many bytes.
    pub(super) fn copy_to_image(&self, from: End<'_, &[u8]>, to: Pixels<'_>) -> Result<()> {
        self.device().must_own("an image", to.image.device())?;
        if let Some(span) = to.direct(&from) {
            return self.copy_pixels(to, span, Direction::ToImage);
        }
        let scratch = self.zeros::<u8>(to.bytes())?;
        let span = scratch.view().span;
        self.copy_ends(from, span.into())?;
        self.copy_pixels(to, span, Direction::ToImage)
    }

    /// The two have as many bytes.
    pub(super) fn copy_from_image(&self, from: Pixels<'_>, to: End<'_, &mut [u8]>) -> Result<()> {
        self.device().must_own("an image", from.image.device())?;
        if let Some(span) = from.direct(&to) {
            return self.copy_pixels(from, span, Direction::FromImage);
        }
        let scratch = self.zeros::<u8>(from.bytes())?;
        let span = scratch.view().span;
        self.copy_pixels(from, span, Direction::FromImage)?;
        self.copy_ends(span.into(), to)
    }

    /// The caller has borrowed `to` mutably, and a pixel is a whole number of values.
    pub(super) fn fill_image(&self, to: Pixels<'_>, value: &[u8]) -> Result<()> {
        self.device().must_own("an image", to.image.device())?;
        if to.bytes() == 0 {
            return Ok(());
        }
        let Area {
            origin: [x, y, z],
            size: [width, height, depth],
        } = to.area;
        let tight = to.shape.tight(to.area.size);
        let rows = (FILL_BYTES / tight.row_pitch).clamp(1, height);
        let slices = (FILL_BYTES / tight.slice_pitch).clamp(1, depth);
        let scratch = self.zeros::<u8>(tight.row_pitch * rows * slices)?;
        self.fill_span(scratch.view().span, value)?;
        for slice in (0..depth).step_by(slices) {
            for row in (0..height).step_by(rows) {
                let size = [width, rows.min(height - row), slices.min(depth - slice)];
                let slab = Pixels {
                    area: Area {
                        origin: [x, y + row, z + slice],
                        size,
                    },
                    ..to
                };
                self.copy_pixels(
                    slab,
                    scratch.view().span.part(0, slab.bytes()),
                    Direction::ToImage,
                )?;
            }
        }
        Ok(())
    }

    /// `buffer` is as `direct` wants it, and the caller has borrowed what is written mutably.
    fn copy_pixels(
        &self,
        pixels: Pixels<'_>,
        buffer: Span<'_>,
        direction: Direction,
    ) -> Result<()> {
        let has_gaps = pixels.span().bytes > pixels.bytes();
        let written = if has_gaps {
            Mode::Write
        } else {
            Mode::Overwrite
        };
        let uses = match direction {
            Direction::ToImage => [(pixels.span(), written), (buffer, Mode::Read)],
            Direction::FromImage => [(pixels.span(), Mode::Read), (buffer, Mode::Overwrite)],
        };
        // SAFETY: the area lies within the image, and the buffer is aligned device memory of as
        // many bytes.
        unsafe { self.run(&Command::CopyImage(pixels.area, direction), &uses) }
    }
}
