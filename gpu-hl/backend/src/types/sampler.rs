//! How a texture turns a position into a value.

/// How a texture is read between its pixels, and beyond them.
///
/// Pixel `i` covers the positions from `i` up to `i + 1`, so its centre is at `i + 0.5`.
///
/// ```
/// use gpu_hl::{AddressMode, Sampler};
///
/// let smooth = Sampler::linear(); // coordinates count pixels, and the edge goes on for ever
/// let tiled = Sampler::nearest().normalized(true).address(AddressMode::Wrap);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Sampler {
    #[doc(hidden)]
    pub linear: bool,
    #[doc(hidden)]
    pub address: AddressMode,
    #[doc(hidden)]
    pub normalized: bool,
}

/// What lies beyond an image's edges, along every axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// The nearest pixel of the edge.
    Clamp,
    /// Zeros.
    Border,
    /// The image again. It needs normalised coordinates.
    Wrap,
    /// The image again, reflected at each edge. It needs normalised coordinates.
    Mirror,
}

impl Sampler {
    /// Gives the pixel that covers the position.
    pub const fn nearest() -> Self {
        Self {
            linear: false,
            address: AddressMode::Clamp,
            normalized: false,
        }
    }

    /// Blends the pixels whose centres surround the position. It is not for integer pixels.
    pub const fn linear() -> Self {
        Self {
            linear: true,
            ..Self::nearest()
        }
    }

    /// Sets what lies beyond the edges. It starts as [`AddressMode::Clamp`].
    pub const fn address(self, address: AddressMode) -> Self {
        Self { address, ..self }
    }

    /// Makes coordinates run from 0 to 1 across the image, instead of counting pixels.
    pub const fn normalized(self, normalized: bool) -> Self {
        Self { normalized, ..self }
    }

    #[doc(hidden)]
    #[inline]
    pub fn repeats(self) -> bool {
        matches!(self.address, AddressMode::Wrap | AddressMode::Mirror)
    }
}
