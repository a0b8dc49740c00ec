//! Moving an image by fractions of an element.

use std::f64::consts::TAU;

use super::Boundary;
use super::options::for_each_axis;
use super::separable::correlate_along;
use super::smoothing::axis_by_axis;
use super::spectral::there_and_back;
use crate::Result;
use crate::generator::Function;
use crate::generator::layout::Extents;
use crate::ir::{BinaryOp, MathFn};
use crate::tensor::element::{Class, widened};
use crate::tensor::graph::Untyped;
use crate::tensor::manipulation::roll;
use crate::tensor::{Fft, Floating, Site, Tensor};

/// Shifts by any distance, with one of `shifts` for all axes or one for each. A positive one moves
/// the elements toward the end of its axis, as [`roll`](Self::roll) does.
impl<T: Floating> Tensor<T> {
    /// It moved, with linear interpolation between its elements. That blurs it a little.
    ///
    /// This is `scipy.ndimage.shift` with `order=1`, whose names for the boundaries `Wrap` and
    /// `Constant` are `grid-wrap` and `grid-constant`.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    /// use gpu_hl::tensor::filters::Boundary;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[4.0f32, 8.0, 0.0, 0.0]);
    /// assert_eq!(x.shift([1.25], Boundary::Constant(0.0)).to_vec()?, [0.0, 3.0, 7.0, 2.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "translate", alias = "imtranslate")]
    pub fn shift(&self, shifts: impl AsRef<[f64]>, boundary: Boundary) -> Self {
        self.derive(Site::here("shift"), |x, site| {
            shift(x, site, shifts.as_ref(), boundary)
        })
    }

    /// It moved by turning the phase of each frequency. What leaves at one end enters at the other.
    ///
    /// It keeps fine detail, and rings at sharp edges. A shift by whole elements is exact. With any
    /// other, one NaN spoils all the elements along those axes.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let turns = Tensor::<f32>::arange(&stream, 0..10) / 10.0;
    /// let wave = (&turns * std::f32::consts::TAU).cos();
    /// let sine = (&turns * std::f32::consts::TAU).sin();
    /// assert!((wave.shift_by_fft([2.5]) - sine).abs().max(..).item()? < 1e-5);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "fourier_shift")]
    pub fn shift_by_fft(&self, shifts: impl AsRef<[f64]>) -> Self {
        self.derive(Site::here("shift_by_fft"), |x, site| {
            shift_by_fft(x, site, shifts.as_ref())
        })
    }
}

fn finite_shifts(site: Site, shifts: &[f64], shape: &[usize]) -> Result<Vec<f64>> {
    if !shifts.iter().all(|shift| shift.is_finite()) {
        return Err(site.refuse(format_args!("the shifts {shifts:?} are not all finite")));
    }
    for_each_axis(site, "shifts", shifts, shape)
}

fn shift(x: &Untyped, site: Site, shifts: &[f64], boundary: Boundary) -> Result<Untyped> {
    let shifts = finite_shifts(site, shifts, x.shape())?;
    axis_by_axis(x, site, &|x, axis| {
        let extent = x.shape()[axis];
        // A longer shift gives the same as one of these.
        let distance = match boundary.period(extent) {
            Some(period) => shifts[axis] % period as f64,
            None => shifts[axis].clamp(-(extent as f64), extent as f64),
        };
        if distance == 0.0 {
            return Ok(x);
        }
        let before = distance.ceil();
        let fraction = before - distance;
        let weights = [1.0 - fraction, fraction];
        // A weight of zero would still pass a NaN on.
        let taps = if fraction == 0.0 { 1 } else { 2 };
        correlate_along(&x, site, axis, &weights[..taps], before as i64, boundary)
    })
}

fn shift_by_fft(x: &Untyped, site: Site, shifts: &[f64]) -> Result<Untyped> {
    let shifts = finite_shifts(site, shifts, x.shape())?;
    let dtype = Class::Floating.admit(site, x.dtype())?;
    if x.count() == 0 {
        return x.cast(site, dtype);
    }
    // A roll does the whole elements, so that the phases are small, and accurate in any type.
    let mut rolled = x.cast(site, widened(dtype))?;
    for (axis, shift) in shifts.iter().enumerate() {
        let whole = shift.round() % x.shape()[axis] as f64;
        rolled = roll(&rolled, site, &[whole as i64], &[axis as i64])?;
    }
    let fraction = |axis: usize| shifts[axis] - shifts[axis].round();
    let has_fraction = |&axis: &usize| fraction(axis) != 0.0 && x.shape()[axis] > 1;
    let axes = Vec::from_iter((0..x.rank()).filter(has_fraction));
    if axes.is_empty() {
        return rolled.cast(site, dtype);
    }

    let lengths = Vec::from_iter(axes.iter().map(|&axis| x.shape()[axis]));
    let options = Fft::along(&axes).lengths(lengths);
    let [forward, inverse] = there_and_back(x);
    let mut spectrum = rolled.fourier(site, forward, &options)?;
    for axis in axes {
        let mut shape = Extents::from_elem(1, x.rank());
        shape[axis] = spectrum.shape()[axis];
        let turns = phase_factors(&rolled, site, axis, fraction(axis))?;
        let turns = turns.part(site, 0..shape[axis])?.reshaped(site, &shape)?;
        spectrum = spectrum.binary(site, BinaryOp::Mul, &turns)?;
    }
    spectrum.fourier(site, inverse, &options)?.cast(site, dtype)
}

/// What each frequency along an `axis` of `x` is multiplied by, to move it by `distance`.
fn phase_factors(x: &Untyped, site: Site, axis: usize, distance: f64) -> Result<Untyped> {
    let extent = x.shape()[axis];
    let real = x.dtype().real();
    let frequencies = Untyped::frequencies(x.graph(), site, extent, 1.0, real)?;
    let angles = frequencies.binary(site, BinaryOp::Mul, -TAU * distance)?;
    let of_angles = |function| angles.apply(site, Function::Math(function), Class::Any, &[]);
    let cosines = of_angles(MathFn::Cos)?;
    let mut sines = of_angles(MathFn::Sin)?;
    if !x.dtype().is_complex() && extent.is_multiple_of(2) {
        // The highest frequency is also its own negative, so its factor must be real.
        let positions = Untyped::positions(x.graph(), site, extent)?;
        let is_highest = positions.binary(site, BinaryOp::Eq, extent / 2)?;
        sines = is_highest.select(site, 0, &sines, real)?;
    }
    cosines.apply(site, Function::FromParts, Class::Any, &[(&sines).into()])
}
