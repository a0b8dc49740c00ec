//! A transform over several axes, as one pass along each.
//!
//! Forward passes go from the last axis to the first, and inverse ones from the first to the last.
//! So where a transform follows one of the other direction, the two passes that meet are along the
//! same axis, and the planner can make one kernel of them.

use super::Fft;
use super::axis::{self, Along, Kind, complex_type};
use crate::Result;
use crate::generator::layout::Extents;
use crate::tensor::Site;
use crate::tensor::element::{Class, mean_type, widened};
use crate::tensor::graph::Untyped;
use crate::tensor::operand::HostScalar;

/// `fftn`, `ifftn`, `rfftn` or `irfftn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::tensor) enum Transform {
    Forward,
    Inverse,
    RealForward,
    RealInverse,
}

impl Transform {
    fn is_inverse(self) -> bool {
        matches!(self, Self::Inverse | Self::RealInverse)
    }

    fn is_real(self) -> bool {
        matches!(self, Self::RealForward | Self::RealInverse)
    }

    /// What it does along every axis but the one that is listed last.
    fn complex(self) -> Self {
        if self.is_inverse() {
            Self::Inverse
        } else {
            Self::Forward
        }
    }
}

/// A transform of `len` points along one axis.
#[derive(Clone, Copy)]
struct Pass {
    transform: Transform,
    axis: usize,
    len: usize,
}

impl Pass {
    fn input_extent(self) -> usize {
        match self.transform {
            Transform::RealInverse => self.len / 2 + 1,
            _ => self.len,
        }
    }

    fn output_extent(self) -> usize {
        match self.transform {
            Transform::RealForward => self.len / 2 + 1,
            _ => self.len,
        }
    }

    fn kind(self) -> Kind {
        match self.transform {
            Transform::Forward => Kind::Forward,
            Transform::Inverse => Kind::Inverse,
            Transform::RealForward => Kind::RealForward,
            Transform::RealInverse => Kind::RealInverse { len: self.len },
        }
    }
}

impl Untyped {
    /// Its `transform` along the axes of `fft`, in the precision that NumPy would choose.
    pub(in crate::tensor) fn fourier(
        &self,
        site: Site,
        transform: Transform,
        fft: &Fft,
    ) -> Result<Self> {
        let complex = complex_type(widened(mean_type(self.dtype())));
        let (input_type, output_type) = match transform {
            Transform::Forward | Transform::Inverse => (complex, complex),
            Transform::RealForward => {
                Class::RealFloating.admit(site, self.dtype())?;
                (complex.real(), complex)
            }
            Transform::RealInverse => (complex, complex.real()),
        };
        let passes = schedule(site, self.shape(), transform, fft)?;
        if self.count() == 0 {
            // Whatever it is padded to holds only zeros.
            let mut shape = Extents::from_slice(self.shape());
            for pass in &passes {
                shape[pass.axis] = pass.output_extent();
            }
            let zero = HostScalar::Integer(0);
            return Self::full(self.graph(), site, zero, output_type, &shape);
        }

        let is_inverse = transform.is_inverse();
        let scale = fft.scale(is_inverse);
        let along = |axis| Along {
            site,
            axis,
            is_inverse,
            scale,
        };
        // Cropping first and padding last, no pass transforms lines that are dropped or all zero.
        let mut x = self.clone();
        for pass in &passes {
            let kept = pass.input_extent().min(x.shape()[pass.axis]);
            x = along(pass.axis).resized(&x, kept)?;
        }
        x = x.cast(site, input_type)?;
        for pass in passes {
            x = along(pass.axis).resized(&x, pass.input_extent())?;
            x = axis::transform(site, &x, pass.axis, pass.kind(), scale)?;
        }
        Ok(x)
    }
}

/// The passes of a transform of `shape`, in the order in which they run.
fn schedule(site: Site, shape: &[usize], transform: Transform, fft: &Fft) -> Result<Vec<Pass>> {
    let axes = fft.axes(site, shape)?;
    let lengths = fft.given_lengths(site, &axes)?;
    if axes.is_empty() && transform.is_real() {
        return Err(site.refuse("a transform of real numbers needs at least one axis"));
    }

    let mut passes = Vec::new();
    for (position, &axis) in axes.iter().enumerate() {
        let is_listed_last = position + 1 == axes.len();
        let transform = if is_listed_last {
            transform
        } else {
            transform.complex()
        };
        let extent = shape[axis] as i64;
        let len = match lengths.map(|lengths| lengths[position]) {
            None if transform == Transform::RealInverse => 2 * (extent - 1).max(0),
            None | Some(-1) => extent,
            Some(len) => len,
        };
        if len < 1 {
            return Err(site.refuse(format_args!(
                "for the shape {shape:?}, the transform's length along axis {axis} is {len}, and it \
                 must be 1 or more; `Fft::lengths` sets it"
            )));
        }
        passes.push(Pass {
            transform,
            axis,
            len: len.try_into().unwrap_or(usize::MAX),
        });
    }

    // The real pass is the last of an inverse, and the first of a forward transform.
    passes.sort_by_key(|pass| (pass.transform.is_real(), pass.axis));
    if !transform.is_inverse() {
        passes.reverse();
    }
    Ok(passes)
}
