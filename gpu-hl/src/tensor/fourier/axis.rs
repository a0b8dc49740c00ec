//! The transform of any length along one axis.
//!
//! | Length | Is done |
//! |---|---|
//! | Small prime factors, and a group holds a line | In one pass |
//! | Small prime factors, and longer | In a few [passes](super::passes) |
//! | A large prime factor | As a [convolution](super::bluestein) of a better length |
//!
//! A real signal is taken for a complex one, unless its length is even and needs one pass.

use super::{bluestein, passes};
pub(super) use crate::fourier::Scale;
use crate::fourier::{Arrangement, Transform, small_factors};
use crate::generator::layout::Extents;
use crate::ir::BinaryOp;
use crate::tensor::Site;
use crate::tensor::graph::{Operation, Source, Untyped};
use crate::tensor::manipulation::Region;
use crate::tensor::operand::HostScalar;
use crate::{DType, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Forward,
    Inverse,
    RealForward,
    /// To a signal of `len`, from its `len / 2 + 1` frequencies.
    RealInverse {
        len: usize,
    },
}

/// The lines of some tensors along one axis, and what is done to them.
#[derive(Clone, Copy)]
pub(super) struct Along {
    pub site: Site,
    pub axis: usize,
    pub is_inverse: bool,
    pub scale: Scale,
}

/// `x` is not empty. It is complex, or real for [`Kind::RealForward`], with parts of `f32` or
/// `f64`.
pub(super) fn transform(
    site: Site,
    x: &Untyped,
    axis: usize,
    kind: Kind,
    scale: Scale,
) -> Result<Untyped> {
    let along = Along {
        site,
        axis,
        is_inverse: matches!(kind, Kind::Inverse | Kind::RealInverse { .. }),
        scale,
    };
    match kind {
        Kind::Forward | Kind::Inverse => along.complex(x),
        Kind::RealForward => along.real_forward(x),
        Kind::RealInverse { len } => along.real_inverse(x, len),
    }
}

pub(super) fn complex_type(dtype: DType) -> DType {
    dtype.promote(DType::ComplexF32)
}

impl Along {
    pub(super) fn complex(self, x: &Untyped) -> Result<Untyped> {
        let len = x.shape()[self.axis];
        if len == 1 {
            return Ok(x.clone());
        }
        if self.is_one_pass(x, len) {
            return self.pass(x, self.transform_of(x, len, false), None);
        }
        let (_, large_factors) = small_factors(len);
        let is_convolution = large_factors == len
            || large_factors > 1 && self.is_one_pass(x, bluestein::padded_len(len));
        match is_convolution {
            true => bluestein::transform(self, x),
            false => passes::transform(self, x),
        }
    }

    fn real_forward(self, x: &Untyped) -> Result<Untyped> {
        let len = x.shape()[self.axis];
        if len.is_multiple_of(2) && self.is_one_pass(x, len / 2) {
            return self.pass(x, self.transform_of(x, len, true), None);
        }
        let spectrum = self.complex(&x.cast(self.site, complex_type(x.dtype()))?)?;
        let half = self.resized(&spectrum, len / 2 + 1)?;
        // Rounding would leave a little in the imaginary parts that must be zero.
        self.with_real_ends(&half, &half, len)
    }

    fn real_inverse(self, x: &Untyped, len: usize) -> Result<Untyped> {
        if len.is_multiple_of(2) && self.is_one_pass(x, len / 2) {
            return self.pass(x, self.transform_of(x, len, true), None);
        }
        // Each frequency that is left out would add the conjugate of what its mirror image adds.
        let doubled = x.binary(self.site, BinaryOp::Add, x)?;
        let half = self.with_real_ends(x, &doubled, len)?;
        let signal = self.complex(&self.resized(&half, len)?)?;
        signal.cast(self.site, x.dtype().real())
    }

    /// The real part of `ends` at the frequencies of a real signal of `len` that are their own
    /// mirror images, and `middle` between them.
    fn with_real_ends(self, ends: &Untyped, middle: &Untyped, len: usize) -> Result<Untyped> {
        let site = self.site;
        let frequencies = Untyped::positions_along(ends.graph(), site, ends.shape(), self.axis)?;
        let mut is_end = frequencies.binary(site, BinaryOp::Eq, 0)?;
        if len.is_multiple_of(2) {
            let is_highest = frequencies.binary(site, BinaryOp::Eq, len as i64 / 2)?;
            is_end = is_end.binary(site, BinaryOp::Or, &is_highest)?;
        }
        let real_parts = ends.cast(site, ends.dtype().real())?;
        is_end.select(site, &real_parts, middle, ends.dtype())
    }

    /// Whether one group can transform `len` complex items that lie as the lines of `x` do.
    pub(super) fn is_one_pass(self, x: &Untyped, len: usize) -> bool {
        fits(x, len, self.is_strided(x))
    }

    fn is_strided(self, x: &Untyped) -> bool {
        x.shape()[self.axis + 1..].iter().any(|&extent| extent > 1)
    }

    pub(super) fn transform_of(self, x: &Untyped, len: usize, is_real: bool) -> Transform {
        Transform {
            len,
            is_inverse: self.is_inverse,
            is_real,
            scale: self.scale,
            is_strided: self.is_strided(x),
            whole_len: None,
        }
    }

    /// A transform that fits a group, with the numbers of its `lines` if it needs them.
    pub(super) fn pass(
        self,
        x: &Untyped,
        transform: Transform,
        lines: Option<&Untyped>,
    ) -> Result<Untyped> {
        let (extent, dtype) = match (transform.is_real, transform.is_inverse) {
            (true, true) => (transform.len, x.dtype().real()),
            _ => (transform.spectrum_len(), complex_type(x.dtype())),
        };
        let mut shape = Extents::from_slice(x.shape());
        shape[self.axis] = extent;
        let sources = Vec::from_iter([x].into_iter().chain(lines).map(Source::Tensor));
        let operation = Operation::Transform {
            axis: self.axis,
            transform,
        };
        (x.graph()).pending(self.site, operation, &sources, dtype, &shape)
    }

    /// The first `len` items of each line, with zeros after its end.
    pub(super) fn resized(self, x: &Untyped, len: usize) -> Result<Untyped> {
        let extent = x.shape()[self.axis];
        if len <= extent {
            let first = Region::whole(x.shape()).narrowed(self.axis, 0, len);
            return x.region(self.site, first);
        }
        let mut shape = Extents::from_slice(x.shape());
        shape[self.axis] = len;
        let zero = HostScalar::Integer(0);
        let zeros = Untyped::full(x.graph(), self.site, zero, x.dtype(), &shape)?;
        let first = Region::whole(&shape).narrowed(self.axis, 0, extent);
        zeros.assigned(self.site, first, x)
    }

    /// The conjugates of `x` for an inverse transform, and otherwise `x`.
    pub(super) fn conjugated_if_inverse(self, x: &Untyped) -> Result<Untyped> {
        match self.is_inverse {
            true => x.conjugate(self.site),
            false => Ok(x.clone()),
        }
    }
}

/// Whether one group of the device of `x` can transform `len` complex items of its precision.
pub(super) fn fits(x: &Untyped, len: usize, is_strided: bool) -> bool {
    let target = x.graph().stream.device().target();
    let item_bytes = complex_type(x.dtype()).size();
    Arrangement::fits(target, len, item_bytes, is_strided)
}
