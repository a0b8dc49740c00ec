//! Fast Fourier transforms of lines that one group can hold. The generator builds the passes of
//! tensors from them, and one is a collective.
//!
//! The length is a product of small *radices*. Each has a *stage* of *butterflies*, which are
//! transforms of that many items.
//!
//! | Module | Job |
//! |---|---|
//! | [`team`] | On a GPU, runs the stages of a line that a team of lanes holds in its registers |
//! | [`radices`] | Chooses the radices for that, and the size of the team |
//! | [`bundle`] | Lays several teams out in a group |
//! | [`scratch`] | Moves items between a team's lanes, without conflicts in shared memory |
//! | [`panel`] | On a processor, runs the stages in loops, with a lane for each line |
//! | [`butterfly`] | Transforms a lane's own items |
//! | [`twiddle`] | Gives roots of unity |
//! | [`real`] | Takes a real signal for a complex one of half the length |

mod bundle;
mod butterfly;
mod number;
mod panel;
mod radices;
mod real;
mod scratch;
mod team;
mod twiddle;

pub(crate) use bundle::Bundles;
pub(crate) use panel::{Lines, Panel};
pub(crate) use radices::{MAX_PRIME, Radices, small_factors};
pub(crate) use scratch::{Scratch, scratch_len};
pub(crate) use team::{Slot, Team};
pub(crate) use twiddle::root_of_unity;

use crate::ir::Target;

/// How a group takes its lines.
#[derive(Clone, Debug, Hash)]
pub(crate) enum Arrangement {
    Bundles(Bundles),
    Panel(Panel),
}

impl Arrangement {
    /// Whether a group can hold lines of `len` complex items of `item_bytes`.
    pub(crate) fn fits(target: &Target, len: usize, item_bytes: usize, is_strided: bool) -> bool {
        let has_room = match target.is_processor() {
            true => Panel::fits(target, len, item_bytes),
            false => Bundles::fits(target, len, item_bytes, is_strided),
        };
        has_room && small_factors(len).1 == 1
    }

    /// For so many `lines` of a transform that [fits](Self::fits).
    pub(crate) fn new(
        target: &Target,
        transform: Transform,
        item_bytes: usize,
        lines: usize,
    ) -> Self {
        match target.is_processor() {
            true => Self::Panel(Panel::new(target, transform, item_bytes, lines)),
            false => Self::Bundles(Bundles::new(target, transform, item_bytes, lines)),
        }
    }

    /// The lanes along each axis of a group.
    pub(crate) fn group_size(&self) -> [usize; 3] {
        match self {
            Self::Bundles(bundles) => bundles.group_size(),
            Self::Panel(panel) => [panel.lanes, 1, 1],
        }
    }
}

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

    /// Which of a program's axes its signal or its spectrum lies along.
    pub(crate) fn axis_of(self, is_spectrum: bool) -> usize {
        usize::from(self.is_real && is_spectrum)
    }

    /// What the result of its stages is multiplied by.
    fn final_factor(self) -> f64 {
        let is_doubled = self.is_real && !self.is_inverse;
        self.scale.factor(self.len) * if is_doubled { 0.5 } else { 1.0 }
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
