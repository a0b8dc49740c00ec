//! One transform of one shape, and our side of it.

use std::fmt;
use std::ops::Range;

use anyhow::Result;
use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// `fftn`
    Complex,
    /// `rfftn`
    Real,
    /// `irfftn`
    RealInverse,
}

#[derive(Clone)]
pub(super) struct Problem {
    pub kind: Kind,
    pub is_double: bool,
    /// Of a real transform, the shape of the real side.
    pub shape: Vec<usize>,
    /// They reach the first axis or the last, since a plan of cuFFT has only one axis of batches.
    pub axes: Range<usize>,
}

impl Problem {
    /// Along every axis of `shape`.
    pub(super) fn whole(kind: Kind, shape: &[usize]) -> Self {
        Self {
            kind,
            is_double: false,
            shape: shape.to_vec(),
            axes: 0..shape.len(),
        }
    }

    /// Along rows of `len`, as many as `items` fill.
    pub(super) fn rows(kind: Kind, items: usize, len: usize) -> Self {
        Self {
            axes: 1..2,
            ..Self::whole(kind, &[(items / len).max(1), len])
        }
    }

    /// The same along columns, whose items lie far apart.
    pub(super) fn columns(items: usize, len: usize) -> Self {
        Self {
            axes: 0..1,
            ..Self::whole(Kind::Complex, &[len, (items / len).max(1)])
        }
    }

    pub(super) fn lengths(&self) -> &[usize] {
        &self.shape[self.axes.clone()]
    }

    pub(super) fn output_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if self.kind == Kind::Real {
            let last = self.axes.end - 1;
            shape[last] = shape[last] / 2 + 1;
        }
        shape
    }

    pub(super) fn output_type(&self) -> DType {
        let complex = if self.is_double {
            DType::ComplexF64
        } else {
            DType::ComplexF32
        };
        match self.kind {
            Kind::Complex | Kind::Real => complex,
            Kind::RealInverse => complex.real(),
        }
    }

    /// Random numbers, which are drawn on the device and are then in its memory.
    pub(super) fn input(&self, stream: &Stream) -> Result<AnyTensor> {
        let mut random = Random::new(stream, 1);
        let count: usize = self.shape.iter().product();
        let mut normal = || random.normal::<f32>(count);
        let numbers = match self.kind {
            Kind::Complex => normal().with_imag(normal()).cast_to(self.output_type()),
            Kind::Real | Kind::RealInverse => normal().cast_to(self.output_type().real()),
        };
        // Stored along one axis, so that one kernel serves every shape.
        numbers.evaluate()?;
        let mut input = numbers.reshape(&self.shape);
        if self.kind == Kind::RealInverse {
            // cuFFT's result is defined only for a spectrum that real numbers can have.
            input = input.rfftn(self.options());
        }
        input.evaluate()?;
        Ok(input)
    }

    pub(super) fn solve(&self, input: &AnyTensor) -> AnyTensor {
        match self.kind {
            Kind::Complex => input.fftn(self.options()),
            Kind::Real => input.rfftn(self.options()),
            Kind::RealInverse => input.irfftn(self.options()),
        }
    }

    fn options(&self) -> Fft {
        Fft::along(Vec::from_iter(self.axes.clone())).lengths(self.lengths())
    }
}

/// As in `rfftn f32 100x[64]`, where the brackets hold the transformed axes.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = match self.kind {
            Kind::Complex => "fftn",
            Kind::Real => "rfftn",
            Kind::RealInverse => "irfftn",
        };
        let precision = if self.is_double { "f64" } else { "f32" };
        let mut extents: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        extents[self.axes.start].insert(0, '[');
        extents[self.axes.end - 1].push(']');
        write!(f, "{function} {precision} {}", extents.join("x"))
    }
}
