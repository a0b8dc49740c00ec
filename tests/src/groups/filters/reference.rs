//! Convolutions by their definition, in `f64` on the host.

use gpu_hl::Complex;
use gpu_hl::tensor::filters::{Boundary, Convolution, Mode};
use ndarray::{ArrayD, Dimension, IxDyn};

pub(super) type Values = ArrayD<Complex<f64>>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Edges {
    Mode(Mode),
    Boundary(Boundary),
}

pub(super) const BOUNDARIES: [Boundary; 6] = [
    Boundary::Reflect,
    Boundary::Mirror,
    Boundary::Nearest,
    Boundary::Wrap,
    Boundary::Constant(0.0),
    Boundary::Constant(3.0),
];

impl Edges {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let modes = [Mode::Full, Mode::Same, Mode::Valid].map(Self::Mode);
        modes.into_iter().chain(BOUNDARIES.map(Self::Boundary))
    }

    pub(super) fn options(self) -> Convolution {
        match self {
            Self::Mode(mode) => mode.into(),
            Self::Boundary(boundary) => boundary.into(),
        }
    }
}

/// The position within `extent` that `position` stands for. Nothing for a constant.
fn inside(mut position: isize, extent: usize, edges: Edges) -> Option<usize> {
    let last = extent as isize - 1;
    while !(0..=last).contains(&position) {
        let is_below = position < 0;
        position = match edges {
            Edges::Mode(_) | Edges::Boundary(Boundary::Constant(_)) => return None,
            _ if last == 0 => 0,
            Edges::Boundary(Boundary::Reflect) if is_below => -1 - position,
            Edges::Boundary(Boundary::Reflect) => 2 * last + 1 - position,
            Edges::Boundary(Boundary::Mirror) if is_below => -position,
            Edges::Boundary(Boundary::Mirror) => 2 * last - position,
            Edges::Boundary(Boundary::Nearest) => position.clamp(0, last),
            Edges::Boundary(Boundary::Wrap) => position.rem_euclid(last + 1),
        };
    }
    Some(position as usize)
}

/// `weights` has as many axes as `x`.
pub(super) fn convolve(x: &Values, weights: &Values, edges: Edges, is_correlation: bool) -> Values {
    let mut weights = weights.clone();
    if is_correlation {
        weights.mapv_inplace(|weight| weight.conj());
        (0..x.ndim()).for_each(|axis| weights.invert_axis(ndarray::Axis(axis)));
    }
    // Where the outputs start among those of the full convolution, and how many they are.
    let part = |(&n, &k): (&usize, &usize)| match edges {
        Edges::Mode(Mode::Full) => (0, n + k - 1),
        Edges::Mode(Mode::Valid) => (n.min(k) - 1, n.abs_diff(k) + 1),
        Edges::Boundary(_) if !is_correlation => (k / 2, n),
        _ => ((k - 1) / 2, n),
    };
    let parts = x.shape().iter().zip(weights.shape()).map(part);
    let (starts, shape): (Vec<_>, Vec<_>) = parts.unzip();
    let fill = match edges {
        Edges::Boundary(Boundary::Constant(value)) => value,
        _ => 0.0,
    };

    let extents = x.shape();
    let elements = Vec::from_iter(x.iter().copied());
    let taps = weights.indexed_iter();
    let taps = Vec::from_iter(taps.map(|(tap, &weight)| (tap.slice().to_vec(), weight)));
    ArrayD::from_shape_fn(IxDyn(&shape), |output| {
        let output = output.slice();
        let element = |tap: &[usize]| {
            let mut index = 0;
            for axis in 0..extents.len() {
                let position = (output[axis] + starts[axis]) as isize - tap[axis] as isize;
                index = index * extents[axis] + inside(position, extents[axis], edges)?;
            }
            Some(elements[index])
        };
        let products = taps
            .iter()
            .map(|(tap, weight)| element(tap).unwrap_or(fill.into()) * weight);
        products.sum()
    })
}
