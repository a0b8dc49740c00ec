//! The kinds of memory, and the ways to name a part of one.

use std::fmt;

use crate::Memory;

/// Where elements live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// On the device.
    Device,
    /// On the host, locked in place so that the device copies it without the caller waiting.
    /// Kernels cannot use it.
    Pinned,
    /// A vector of the caller's, which serves as pinned memory.
    Registered,
    /// On the host, where kernels reach it directly.
    Mapped,
    /// Wherever it was last used: the driver moves its pages.
    Managed,
    /// On the device, in an order that only its driver knows. Images have it, and no buffer does.
    Image,
}

impl MemoryKind {
    #[doc(hidden)]
    #[inline]
    pub fn suits_kernels(self) -> bool {
        !matches!(self, Self::Pinned | Self::Registered)
    }
}

impl fmt::Display for MemoryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Device => "device",
            Self::Pinned => "pinned",
            Self::Registered => "registered",
            Self::Mapped => "mapped",
            Self::Managed => "managed",
            Self::Image => "image",
        })
    }
}

/// One of the two sides that managed memory moves between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// The machine's own memory.
    Host,
    /// The buffer's device.
    Device,
}

/// How managed memory will be used. It changes speed, and never results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Advice {
    /// Whether each side that reads a page keeps a copy, which makes writes slow.
    ReadMostly(bool),
    /// Where pages stay if they can, or nowhere in particular.
    Prefer(Option<Location>),
    /// Whether a side reaches the pages wherever they are, without moving them.
    AccessedBy(Location, bool),
}

/// Some bytes of a [`Memory`].
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct Region<'a> {
    pub memory: &'a dyn Memory,
    pub offset: usize,
    pub bytes: usize,
}

/// A box of bytes in a larger one, from the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct Pitched {
    /// Bytes in a row, rows in a slice, and slices.
    pub size: [usize; 3],
    /// From one row to the next; at least a row's bytes.
    pub row_pitch: usize,
    /// From one slice to the next; a multiple of the row pitch that holds all rows.
    pub slice_pitch: usize,
}

impl Pitched {
    /// With no gaps.
    #[inline]
    pub fn tight(size: [usize; 3]) -> Self {
        Self {
            size,
            row_pitch: size[0],
            slice_pitch: size[0] * size[1],
        }
    }

    /// The bytes in the box.
    #[inline]
    pub fn bytes(&self) -> usize {
        if self.size.contains(&0) {
            0
        } else {
            self.size.iter().product()
        }
    }

    /// The bytes from its first to its last, gaps included.
    #[inline]
    pub fn spanned_bytes(&self) -> usize {
        let [width, rows, slices] = self.size;
        if self.bytes() == 0 {
            0
        } else {
            (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width
        }
    }

    /// Where each row starts.
    #[inline]
    pub fn rows(self) -> impl Iterator<Item = usize> {
        let [_, rows, slices] = self.size;
        (0..slices)
            .flat_map(move |z| (0..rows).map(move |y| z * self.slice_pitch + y * self.row_pitch))
    }
}
