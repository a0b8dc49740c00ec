//! The FFT method: a convolution is a product of spectra.
//!
//! That convolution is circular, so each axis is made long enough that nothing which wraps around
//! reaches an output. Every step is a pending node, and so fuses into the transforms' passes.

use super::Boundary;
use super::window::{Reach, Weights, Window};
use crate::Result;
use crate::generator::layout::Extents;
use crate::ir::BinaryOp;
use crate::tensor::fourier::Transform;
use crate::tensor::graph::Untyped;
use crate::tensor::manipulation::{Region, pad_constant, roll};
use crate::tensor::{Fft, Site, next_fast_len, next_fast_real_len};

/// How the boundary comes about along one axis.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Border {
    /// It is the zeros that pad the input to the transform's length.
    Zeros,
    /// It is the transform's own wrapping around.
    Circular,
    /// It is added to the input.
    Extended,
}

/// The transform along one axis.
struct AxisTransform {
    axis: usize,
    border: Border,
    len: usize,
}

fn transforms(x: &Untyped, window: &Window) -> Vec<AxisTransform> {
    let axes = window.axes(x.shape());
    let transform = |&axis: &usize| {
        let extent = x.shape()[axis];
        let Reach {
            taps,
            before,
            outputs,
        } = window.reaches[axis];
        let is_real = !x.dtype().is_complex() && axes.last() == Some(&axis);
        let fast_len = if is_real {
            next_fast_real_len
        } else {
            next_fast_len
        };

        let (border, least_len) = if window.is_zero_outside() {
            // The zeros after the input also serve as those before it.
            let before = before as usize;
            let reach = outputs + taps - 1 - before;
            (Border::Zeros, reach.max(extent + before))
        } else if window.boundary == Boundary::Wrap && taps <= extent && fast_len(extent) == extent
        {
            (Border::Circular, extent)
        } else {
            (Border::Extended, outputs + taps - 1)
        };
        AxisTransform {
            axis,
            border,
            len: fast_len(least_len),
        }
    };
    axes.iter().map(transform).collect()
}

/// The shape that is transformed.
pub(super) fn padded_shape(x: &Untyped, window: &Window) -> Extents {
    let mut shape = Extents::from_slice(x.shape());
    for transform in transforms(x, window) {
        shape[transform.axis] = transform.len;
    }
    shape
}

/// `window` filters at least one axis.
pub(super) fn correlate(
    x: &Untyped,
    site: Site,
    weights: &Weights,
    window: &Window,
) -> Result<Untyped> {
    let transforms = transforms(x, window);
    let mut input = x.clone();
    let mut response = weights.in_reverse(site)?;
    let mut outputs = Region::whole(&padded_shape(x, window));
    for &AxisTransform { axis, border, len } in &transforms {
        let reach = window.reaches[axis];
        let after = reach.taps - 1 - reach.before as usize;
        match border {
            Border::Zeros => outputs = outputs.narrowed(axis, after, reach.outputs),
            Border::Circular => {
                // Rolling the weights spares the outputs that.
                let mut widths = vec![(0, 0); x.rank()];
                widths[axis].1 = len - reach.taps;
                let padded = pad_constant(&response, site, &widths, 0.into())?;
                response = roll(&padded, site, &[-(after as i64)], &[axis as i64])?;
            }
            Border::Extended => {
                input = window.extend(&input, site, axis, reach.outputs + reach.taps - 1)?;
                outputs = outputs.narrowed(axis, reach.taps - 1, reach.outputs);
            }
        }
    }

    let axes = Vec::from_iter(transforms.iter().map(|transform| transform.axis));
    let lengths = Vec::from_iter(transforms.iter().map(|transform| transform.len));
    let options = Fft::along(axes).lengths(lengths);
    let [forward, inverse] = there_and_back(x);
    let spectrum = input.fourier(site, forward, &options)?;
    let gains = response.fourier(site, forward, &options)?;
    let product = spectrum.binary(site, BinaryOp::Mul, &gains)?;
    product
        .fourier(site, inverse, &options)?
        .region(site, outputs)
}

/// The transform that suits the type of `x`, and its inverse.
pub(super) fn there_and_back(x: &Untyped) -> [Transform; 2] {
    match x.dtype().is_complex() {
        true => [Transform::Forward, Transform::Inverse],
        false => [Transform::RealForward, Transform::RealInverse],
    }
}
