//! The fast Fourier transform of a line that a team of lanes holds in its registers.
//!
//! It is Stockham's algorithm, which needs no reordering at the end. The length is a product of
//! small *radices*. In each *stage* a lane does a few *butterflies*, which are transforms of one
//! radix, and between two stages the team exchanges the line through shared memory.
//!
//! The generator builds the passes of tensors from it, and it is also a collective.
//!
//! | Module | Job |
//! |---|---|
//! | [`radices`] | Chooses the radices and the size of the team |
//! | [`bundle`] | Lays several teams out in a group |
//! | [`team`] | Runs the stages |
//! | [`scratch`] | Exchanges items, without conflicts in the banks of shared memory |
//! | [`butterfly`] | Transforms a lane's own items |
//! | [`twiddle`] | Gives roots of unity |

mod bundle;
mod butterfly;
mod number;
mod radices;
mod scratch;
mod team;
mod twiddle;

pub(crate) use bundle::{Bundles, fits_a_group};
pub(crate) use radices::{MAX_PRIME, Radices, small_factors};
pub(crate) use scratch::{Scratch, scratch_len};
pub(crate) use team::{Slot, Team};
pub(crate) use twiddle::root_of_unity;

/// A transform of each line along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Transform {
    /// The number of items in the signal. It is at least 2, and even if they are real.
    pub len: usize,
    pub is_inverse: bool,
    /// Whether the signal is real. Its spectrum then ends at the frequency `len / 2`.
    pub is_real: bool,
    pub scale: Scale,
    /// Whether neighbouring lines lie side by side in memory, as columns do.
    pub is_strided: bool,
    /// The length of a longer transform, of which this is a later pass. Item `j` of the line with
    /// the number `k` is first turned by `j * k` of so many parts of a circle.
    pub whole_len: Option<usize>,
}

/// What a transform's result is multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scale {
    One,
    /// One over the square root of the length.
    InverseRoot,
    InverseLength,
}

impl Transform {
    /// The length of the complex transform that does the work. Two real items make a complex one.
    pub(crate) fn complex_len(self) -> usize {
        if self.is_real { self.len / 2 } else { self.len }
    }

    /// The number of frequencies.
    pub(crate) fn spectrum_len(self) -> usize {
        self.complex_len() + usize::from(self.is_real)
    }

    /// Whether each lane holds just those items of its result that it needs for `next`.
    pub(crate) fn leads_into(self, next: Self) -> bool {
        self.len == next.len && self.is_real == next.is_real && self.is_inverse != next.is_inverse
    }
}

impl Scale {
    pub(crate) fn factor(self, len: usize) -> f64 {
        match self {
            Self::One => 1.0,
            Self::InverseRoot => (len as f64).sqrt().recip(),
            Self::InverseLength => (len as f64).recip(),
        }
    }
}
