//! What a caller can say of a filter.

use crate::Result;
use crate::tensor::arguments::AxisList;
use crate::tensor::{Axes, Site, Wholes};

/// What a filter finds beyond the ends of an axis. The result has the input's shape.
///
/// The names are those of `scipy.ndimage`. Each shows `1 2 3` with two elements on either side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Boundary {
    /// `2 1 | 1 2 3 | 3 2`, which [`pad`](crate::tensor::Tensor::pad) calls `Symmetric`.
    #[default]
    Reflect,
    /// `3 2 | 1 2 3 | 2 1`, which [`pad`](crate::tensor::Tensor::pad) calls `Reflect`.
    Mirror,
    /// `1 1 | 1 2 3 | 3 3`
    Nearest,
    /// `2 3 | 1 2 3 | 1 2`
    Wrap,
    /// `c c | 1 2 3 | c c`
    #[doc(alias = "cval")]
    Constant(f64),
}

/// Which outputs a convolution gives, of an input that has zeros around it.
///
/// The names are those of `scipy.signal`. The lengths are for `n` elements and `k` weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// All `n + k - 1` for which the two overlap.
    Full,
    /// The middle `n` of those.
    Same,
    /// The `|n - k| + 1` for which one lies wholly within the other.
    Valid,
}

/// How a convolution is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// By whichever of the others should take the least time on the device. For integers that is
    /// always `Direct`.
    ///
    /// It reads the weights, and so waits for the device, only if separable ones would save far
    /// more time than that takes.
    #[default]
    Auto,
    /// With a product for each weight and each output. It never waits.
    Direct,
    /// With a pass for each axis. It reads the weights, and so waits for the device.
    ///
    /// They must be an outer product of one vector for each axis, each to within 32 units in its
    /// last place. Any others are an error.
    Separable,
    /// As a product of Fourier transforms. It never waits. One NaN or infinity spoils all outputs.
    Fft,
}

/// The options of [`convolve`](crate::tensor::Tensor::convolve) and
/// [`correlate`](crate::tensor::Tensor::correlate). A [`Mode`] or a [`Boundary`] alone is one too.
///
/// ```
/// use gpu_hl::prelude::*;
/// use gpu_hl::tensor::filters::{Convolution, Method, Mode};
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1, 2, 10, 20]).reshape([2, 2]);
/// let weights = Tensor::from_slice(&stream, &[1, 1]);
/// let down = Convolution::new(Mode::Valid).axes(0).method(Method::Direct);
/// assert_eq!(x.convolve(&weights, down).to_vec()?, [11, 22]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Convolution {
    pub(super) edges: Edges,
    /// Nothing for the last ones.
    pub(super) axes: Option<AxisList>,
    pub(super) method: Method,
}

/// What a convolution does at the ends of an axis.
#[derive(Clone, Copy, Debug)]
pub(super) enum Edges {
    Mode(Mode),
    Boundary(Boundary),
}

/// The options of [`gaussian_filter`](crate::tensor::Tensor::gaussian_filter). One standard
/// deviation, or an array or a slice of them, is one too.
///
/// ```
/// use gpu_hl::prelude::*;
/// use gpu_hl::tensor::filters::{Boundary, Gaussian};
///
/// let stream = Device::best()?.stream()?;
/// let ramp = Tensor::<f32>::arange(&stream, 0..20) * 3.0;
/// let slope = ramp.gaussian_filter(Gaussian::new(1.5).order(1).boundary(Boundary::Nearest));
/// assert!((slope.at(10).item()? - 3.0).abs() < 0.01);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Gaussian {
    pub(super) sigmas: Vec<f64>,
    pub(super) orders: Vec<i64>,
    pub(super) truncate: f64,
    pub(super) boundary: Boundary,
}

impl Boundary {
    /// After how many elements the extension of an axis of `extent` repeats, if it does.
    pub(super) fn period(self, extent: usize) -> Option<usize> {
        match self {
            Self::Reflect => Some(2 * extent),
            Self::Mirror => Some((2 * extent - 2).max(1)),
            Self::Wrap => Some(extent),
            Self::Nearest | Self::Constant(_) => None,
        }
    }
}

impl Convolution {
    /// With a [`Mode`] or a [`Boundary`], along the last axes, by [`Method::Auto`].
    pub fn new(edges: impl Into<Self>) -> Self {
        edges.into()
    }

    /// The axis of the input that each axis of the weights lies along. The others are a batch.
    pub fn axes(self, axes: impl Axes) -> Self {
        Self {
            axes: Some(axes.list()),
            ..self
        }
    }

    /// Has it computed by `method`.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    fn with_edges(edges: Edges) -> Self {
        Self {
            edges,
            axes: None,
            method: Method::Auto,
        }
    }
}

impl From<Mode> for Convolution {
    fn from(mode: Mode) -> Self {
        Self::with_edges(Edges::Mode(mode))
    }
}

impl From<Boundary> for Convolution {
    fn from(boundary: Boundary) -> Self {
        Self::with_edges(Edges::Boundary(boundary))
    }
}

impl From<&Self> for Convolution {
    fn from(options: &Self) -> Self {
        options.clone()
    }
}

impl Gaussian {
    /// With one standard deviation for all axes, or one for each, in elements. An axis whose
    /// deviation is 0 is left as it is.
    pub fn new(sigmas: impl Into<Self>) -> Self {
        sigmas.into()
    }

    /// The derivative to take: one order for all axes, or one for each. The default is 0.
    pub fn order(self, orders: impl Wholes) -> Self {
        Self {
            orders: orders.numbers().into_vec(),
            ..self
        }
    }

    /// After how many standard deviations the weights end. The default is 4.
    pub fn truncate(self, truncate: f64) -> Self {
        Self { truncate, ..self }
    }

    /// What lies beyond the input. The default is [`Boundary::Reflect`].
    pub fn boundary(self, boundary: Boundary) -> Self {
        Self { boundary, ..self }
    }
}

impl From<&[f64]> for Gaussian {
    fn from(sigmas: &[f64]) -> Self {
        Self {
            sigmas: sigmas.into(),
            orders: vec![0],
            truncate: 4.0,
            boundary: Boundary::default(),
        }
    }
}

impl<const N: usize> From<[f64; N]> for Gaussian {
    fn from(sigmas: [f64; N]) -> Self {
        sigmas.as_slice().into()
    }
}

impl From<f64> for Gaussian {
    fn from(sigma: f64) -> Self {
        [sigma].into()
    }
}

impl From<&Self> for Gaussian {
    fn from(options: &Self) -> Self {
        options.clone()
    }
}

/// A value for each axis of `shape`, from one for all or one for each. An error calls them `what`.
pub(super) fn for_each_axis<T: Copy + std::fmt::Debug>(
    site: Site,
    what: &str,
    values: &[T],
    shape: &[usize],
) -> Result<Vec<T>> {
    match *values {
        [value] => Ok(vec![value; shape.len()]),
        _ if values.len() == shape.len() => Ok(values.into()),
        _ => Err(site.refuse(format_args!(
            "the {what} {values:?} are not one for each axis of the shape {shape:?}"
        ))),
    }
}
