//! Convolution and correlation with any weights.

use super::cost::Costs;
use super::options::Edges;
use super::separable::Factors;
use super::window::{Reach, Weights, Window};
use super::{Boundary, Convolution, Method, Mode, direct, spectral};
use crate::generator::layout::Extents;
use crate::tensor::arguments::{AxisList, resolve_axis};
use crate::tensor::element::{Class, widened};
use crate::tensor::graph::{Untyped, check_shape};
use crate::tensor::operand::{HostScalar, Input};
use crate::tensor::{Numeric, Operand, Site, Tensor};
use crate::{DType, Result};

/// Convolutions, as in SciPy. Their `options` are a [`Mode`], as in `scipy.signal`; a [`Boundary`],
/// as in `scipy.ndimage`; or a [`Convolution`], which also names the axes or the method.
///
/// Weights with fewer axes than the tensor lie along its last ones. Integers are exact and wrap,
/// and 16-bit floats are computed as `f32`. [`Method`] tells when these wait for the device.
impl<T: Numeric> Tensor<T> {
    /// The sum of copies of `weights`, one at each element and scaled by it.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    /// use gpu_hl::tensor::filters::{Boundary, Mode};
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[0, 1, 0, 0, 10]);
    /// let weights = Tensor::from_slice(&stream, &[1, 2, 3]);
    /// assert_eq!(x.convolve(&weights, Mode::Same).to_vec()?, [1, 2, 3, 10, 20]);
    /// assert_eq!(x.convolve(&weights, Boundary::Nearest).to_vec()?, [1, 2, 3, 10, 30]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(
        alias = "conv",
        alias = "convn",
        alias = "convolve1d",
        alias = "convolve2d"
    )]
    #[doc(alias = "fftconvolve")]
    pub fn convolve(&self, weights: impl Operand<T>, options: impl Into<Convolution>) -> Self {
        self.combine(Site::here("convolve"), &weights, |x, site, weights| {
            filter(x, site, weights, &options.into(), Kind::Convolution)
        })
    }

    /// The dot product of `weights` with the window around each element. Complex weights are
    /// conjugated.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    /// use gpu_hl::tensor::filters::Mode;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[1, 4, 9, 16]);
    /// let difference = Tensor::from_slice(&stream, &[-1, 1]);
    /// assert_eq!(x.correlate(&difference, Mode::Valid).to_vec()?, [3, 5, 7]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "correlate1d", alias = "correlate2d", alias = "imfilter")]
    #[doc(alias = "filter2D", alias = "xcorr")]
    pub fn correlate(&self, weights: impl Operand<T>, options: impl Into<Convolution>) -> Self {
        self.combine(Site::here("correlate"), &weights, |x, site, weights| {
            filter(x, site, weights, &options.into(), Kind::Correlation)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Convolution,
    Correlation,
}

fn filter(
    x: &Untyped,
    site: Site,
    weights: Input<'_>,
    options: &Convolution,
    kind: Kind,
) -> Result<Untyped> {
    let dtype = Class::Numeric.admit(site, Input::common_type(&[x.into(), weights]))?;
    let computed = match widened(dtype) {
        narrow if narrow.size() < 4 => DType::I32,
        wide => wide,
    };
    if dtype.is_integer() {
        check_for_integers(site, options, dtype)?;
    }

    let weights = prepare_weights(x, site, weights, [dtype, computed], kind)?;
    let axes = named_axes(site, x.shape(), weights.shape(), options.axes.as_ref())?;
    let weights = Weights {
        tensor: aligned(&weights, site, &axes, x.rank())?,
        is_reversed: kind == Kind::Convolution,
    };
    let window = place_window(
        site,
        x.shape(),
        weights.tensor.shape(),
        &axes,
        options,
        kind,
    )?;
    let shape = window.output_shape();
    if check_shape(site, &shape)? == 0 {
        return Untyped::full(x.graph(), site, HostScalar::Integer(0), dtype, &shape);
    }
    let sums = correlate(
        &x.cast(site, computed)?,
        site,
        &weights,
        &window,
        options.method,
    )?;
    sums.cast(site, dtype)
}

/// Refuses what would not be exact.
fn check_for_integers(site: Site, options: &Convolution, dtype: DType) -> Result<()> {
    let method = options.method;
    if matches!(method, Method::Separable | Method::Fft) {
        return Err(site.refuse(format_args!(
            "`Method::{method:?}` takes floats, not {dtype}; cast the tensors, or use `Direct`"
        )));
    }
    if let Edges::Boundary(Boundary::Constant(value)) = options.edges {
        if value.fract() != 0.0 {
            return Err(site.refuse(format_args!("the constant {value} is no {dtype}")));
        }
        HostScalar::Integer(value as i128).literal(site, dtype)?;
    }
    Ok(())
}

/// The weights in the precision that is `computed` in, for a result of `dtype`.
fn prepare_weights(
    x: &Untyped,
    site: Site,
    weights: Input<'_>,
    [dtype, computed]: [DType; 2],
    kind: Kind,
) -> Result<Untyped> {
    let weights = match weights {
        Input::Tensor(tensor) => tensor.clone(),
        scalar => scalar.to_tensor(site, dtype, x)?,
    };
    x.check_stream(site, &weights)?;
    if weights.count() == 0 {
        let shape = weights.shape();
        return Err(site.refuse(format_args!("the weights of the shape {shape:?} are empty")));
    }
    // Real weights stay real, which halves the products.
    if !weights.dtype().is_complex() {
        return weights.cast(site, computed.real());
    }
    let weights = weights.cast(site, computed)?;
    match kind {
        Kind::Convolution => Ok(weights),
        Kind::Correlation => weights.conjugate(site),
    }
}

/// The axis of `shape` that each axis of the weights lies along.
fn named_axes(
    site: Site,
    shape: &[usize],
    taps: &[usize],
    named: Option<&AxisList>,
) -> Result<Extents> {
    let axes: Extents = match named {
        None => (shape.len().saturating_sub(taps.len())..shape.len()).collect(),
        Some(AxisList { axes: None, .. }) => (0..shape.len()).collect(),
        Some(
            list @ AxisList {
                axes: Some(axes), ..
            },
        ) => {
            list.mask(site, shape)?;
            let resolved = axes.iter().map(|&axis| resolve_axis(site, axis, shape));
            resolved.collect::<Result<_>>()?
        }
    };
    if axes.len() != taps.len() {
        return Err(site.refuse(format_args!(
            "weights of the shape {taps:?} cannot lie along the axes {axes:?} of {shape:?}: they \
             have {} axes, and not {}",
            taps.len(),
            axes.len()
        )));
    }
    Ok(axes)
}

/// The view of `weights` with `rank` axes, in which its own are `axes`.
fn aligned(weights: &Untyped, site: Site, axes: &[usize], rank: usize) -> Result<Untyped> {
    let mut order: Extents = (0..axes.len()).collect();
    order.sort_by_key(|&own| axes[own]);
    let mut shape = Extents::from_elem(1, rank);
    for (&axis, &taps) in axes.iter().zip(weights.shape()) {
        shape[axis] = taps;
    }
    weights.permuted(site, &order)?.reshaped(site, &shape)
}

/// The windows of so many `taps` along each axis of `shape`, of which `axes` are filtered.
fn place_window(
    site: Site,
    shape: &[usize],
    taps: &[usize],
    axes: &[usize],
    options: &Convolution,
    kind: Kind,
) -> Result<Window> {
    let is_somewhere_larger =
        |first: &[usize], second: &[usize]| axes.iter().any(|&axis| first[axis] > second[axis]);
    if matches!(options.edges, Edges::Mode(Mode::Valid))
        && is_somewhere_larger(shape, taps)
        && is_somewhere_larger(taps, shape)
    {
        return Err(site.refuse(format_args!(
            "`Mode::Valid` needs one of the shapes {shape:?} and {taps:?} to fit within the other"
        )));
    }

    let reach = |(&extent, &taps): (&usize, &usize)| {
        let (before, outputs) = match options.edges {
            _ if extent == 0 => (0, 0),
            Edges::Mode(Mode::Full) => (taps - 1, extent + taps - 1),
            Edges::Mode(Mode::Valid) => (taps.saturating_sub(extent), extent.abs_diff(taps) + 1),
            // With an even number of weights, `scipy.ndimage` reverses their centre with them, and
            // `scipy.signal` does not.
            Edges::Boundary(_) if kind == Kind::Convolution => ((taps - 1) / 2, extent),
            Edges::Boundary(_) | Edges::Mode(Mode::Same) => (taps / 2, extent),
        };
        Reach {
            taps,
            before: before as i64,
            outputs,
        }
    };
    let boundary = match options.edges {
        Edges::Boundary(boundary) => boundary,
        Edges::Mode(_) => Boundary::Constant(0.0),
    };
    Ok(Window::new(shape.iter().zip(taps).map(reach), boundary))
}

fn correlate(
    x: &Untyped,
    site: Site,
    weights: &Weights,
    window: &Window,
    method: Method,
) -> Result<Untyped> {
    match method {
        _ if x.dtype().is_integer() => correlate_integers(x, site, weights, window),
        Method::Direct => direct::correlate(x, site, weights, window),
        // One weight is its own factor and its own transform.
        _ if weights.tensor.count() == 1 => direct::correlate(x, site, weights, window),
        Method::Fft => spectral::correlate(x, site, weights, window),
        Method::Separable => match Factors::find(weights)? {
            Some(factors) => factors.correlate(x, site, window),
            None => Err(site.refuse(
                "`Method::Separable` needs weights that are an outer product of finite vectors",
            )),
        },
        Method::Auto => {
            let costs = Costs::new(x, weights, window);
            if costs.is_worth_reading_weights()
                && let Some(factors) = Factors::find(weights)?
            {
                return factors.correlate(x, site, window);
            }
            correlate(x, site, weights, window, costs.best_for_any_weights())
        }
    }
}

/// Integers have only the direct method, whose time must not be the square of long weights.
fn correlate_integers(
    x: &Untyped,
    site: Site,
    weights: &Weights,
    window: &Window,
) -> Result<Untyped> {
    if !window.is_zero_outside() || weights.tensor.count() <= x.count() {
        return direct::correlate(x, site, weights, window);
    }
    // A convolution commutes, so the smaller operand can serve as the weights.
    let swap = |(reach, &extent): (&Reach, &usize)| Reach {
        taps: extent,
        before: reach.before + extent as i64 - reach.taps as i64,
        outputs: reach.outputs,
    };
    let swapped = Window::new(
        window.reaches.iter().zip(x.shape()).map(swap),
        window.boundary,
    );
    let larger = weights.in_reverse(site)?;
    let smaller = Weights {
        tensor: x.clone(),
        is_reversed: true,
    };
    direct::correlate(&larger, site, &smaller, &swapped)
}
