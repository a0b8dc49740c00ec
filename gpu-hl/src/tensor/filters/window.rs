//! A filter as every method takes it: a correlation, whose output at `i` is the sum over the *taps*
//! `t` of `weights[t] * x[i + t - before]`, where a boundary extends `x` without end.

use smallvec::SmallVec;

use super::Boundary;
use crate::generator::layout::Extents;
use crate::tensor::arguments::AxisList;
use crate::tensor::graph::Untyped;
use crate::tensor::manipulation::{Region, flip, pad, pad_constant};
use crate::tensor::operand::{HostScalar, Input};
use crate::tensor::{Padding, Site};
use crate::{Complex, Result};

/// The windows along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reach {
    pub taps: usize,
    /// How far the first tap lies before its output.
    pub before: i64,
    pub outputs: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Window {
    /// One for each axis of the input.
    pub reaches: SmallVec<[Reach; 4]>,
    pub boundary: Boundary,
    /// The value around the input, if the boundary is a constant. It stands in for the boundary's
    /// own, since complex weights along one axis make it complex for the next.
    pub fill: Complex<f64>,
}

/// The weight of each tap.
pub(super) struct Weights {
    /// It has an axis for each of the input's.
    pub tensor: Untyped,
    /// Whether it has the last tap first, along every axis.
    pub is_reversed: bool,
}

impl Reach {
    /// For an axis of `extent` that is not filtered.
    pub(super) fn none(extent: usize) -> Self {
        Self {
            taps: 1,
            before: 0,
            outputs: extent,
        }
    }
}

impl Window {
    pub(super) fn new(reaches: impl IntoIterator<Item = Reach>, boundary: Boundary) -> Self {
        let fill = match boundary {
            Boundary::Constant(value) => value,
            _ => 0.0,
        };
        Self {
            reaches: reaches.into_iter().collect(),
            boundary,
            fill: fill.into(),
        }
    }

    /// For a filter along one `axis` of `shape`.
    pub(super) fn along(shape: &[usize], axis: usize, reach: Reach, boundary: Boundary) -> Self {
        let mut window = Self::new(shape.iter().copied().map(Reach::none), boundary);
        window.reaches[axis] = reach;
        window
    }

    pub(super) fn output_shape(&self) -> Extents {
        self.reaches.iter().map(|reach| reach.outputs).collect()
    }

    /// The axes that it filters, of an input of `shape`.
    pub(super) fn axes(&self, shape: &[usize]) -> Extents {
        let is_filtered = |&axis: &usize| self.reaches[axis] != Reach::none(shape[axis]);
        (0..shape.len()).filter(is_filtered).collect()
    }

    pub(super) fn is_zero_outside(&self) -> bool {
        matches!(self.boundary, Boundary::Constant(_)) && self.fill == Complex::ZERO
    }

    /// The `len` elements of the extended `x` along `axis`, from the first tap of the first output
    /// on.
    pub(super) fn extend(
        &self,
        x: &Untyped,
        site: Site,
        axis: usize,
        len: usize,
    ) -> Result<Untyped> {
        let before = self.reaches[axis].before.max(0) as usize;
        let skipped = (-self.reaches[axis].before).max(0) as usize;
        let after = (skipped + len).saturating_sub(before + x.shape()[axis]);
        let mut widths = vec![(0, 0); x.rank()];
        widths[axis] = (before, after);
        // NumPy's names for the two mirrors are not SciPy's.
        let padded = match self.boundary {
            Boundary::Reflect => pad(x, site, &widths, Padding::Symmetric),
            Boundary::Mirror => pad(x, site, &widths, Padding::Reflect),
            Boundary::Nearest => pad(x, site, &widths, Padding::Edge),
            Boundary::Wrap => pad(x, site, &widths, Padding::Wrap),
            Boundary::Constant(_) => {
                let Complex { re, im } = self.fill;
                let fill = match x.dtype() {
                    dtype if dtype.is_complex() => HostScalar::Complex(re, im),
                    dtype if dtype.is_floating() => HostScalar::Real(re),
                    _ => HostScalar::Integer(re as i128),
                };
                pad_constant(x, site, &widths, Input::Scalar(fill))
            }
        }?;
        padded.region(
            site,
            Region::whole(padded.shape()).narrowed(axis, skipped, len),
        )
    }
}

impl Weights {
    /// `tensor` has the first tap first.
    pub(super) fn forward(tensor: Untyped) -> Self {
        Self {
            tensor,
            is_reversed: false,
        }
    }

    /// With the first tap first.
    pub(super) fn in_order(&self, site: Site) -> Result<Untyped> {
        self.flipped_if(site, self.is_reversed)
    }

    /// With the last tap first, as a convolution takes them.
    pub(super) fn in_reverse(&self, site: Site) -> Result<Untyped> {
        self.flipped_if(site, !self.is_reversed)
    }

    fn flipped_if(&self, site: Site, flips: bool) -> Result<Untyped> {
        match flips {
            true => flip(&self.tensor, site, &AxisList::ALL),
            false => Ok(self.tensor.clone()),
        }
    }
}
