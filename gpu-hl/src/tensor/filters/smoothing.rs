//! Gaussian and uniform filters.

use super::options::for_each_axis;
use super::separable::correlate_along;
use super::window::{Reach, Window};
use super::{Boundary, Gaussian, cost};
use crate::Result;
use crate::generator::layout::Extents;
use crate::ir::BinaryOp;
use crate::primitives::rows::Accumulation;
use crate::tensor::arguments::AxisList;
use crate::tensor::element::{Class, widened};
use crate::tensor::graph::Untyped;
use crate::tensor::manipulation::{flip, pad_constant};
use crate::tensor::{Floating, Site, Tensor, Wholes};

/// The most taps on either side of a Gaussian's centre. The host computes a weight for each.
const MAX_RADIUS: f64 = (1 << 24) as f64;

/// The highest derivative of a Gaussian.
const MAX_ORDER: i64 = 32;

/// Smoothing, as in `scipy.ndimage`. These make a pass for each axis, start their kernels at once
/// and do not wait. A NaN reaches only the outputs whose windows hold it.
impl<T: Floating> Tensor<T> {
    /// It blurred by a Gaussian. `options` are one standard deviation, one for each axis, or a
    /// [`Gaussian`], which can also take derivatives.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let mut photo = Tensor::<f32>::zeros(&stream, [48, 64, 3]);
    /// photo.set(s![20, 30, 0], 1.0);
    ///
    /// // The colours are not mixed, and no light is lost.
    /// let totals = photo.gaussian_filter([2.0, 2.0, 0.0]).sum([0, 1]).to_vec()?;
    /// assert!((totals[0] - 1.0).abs() < 1e-5 && totals[1] == 0.0);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "gaussian_filter1d", alias = "gaussf", alias = "imgaussfilt")]
    #[doc(alias = "blur")]
    pub fn gaussian_filter(&self, options: impl Into<Gaussian>) -> Self {
        self.derive(Site::here("gaussian_filter"), |x, site| {
            gaussian_filter(x, site, &options.into())
        })
    }

    /// The mean of a box around each element, with one of `sizes` for all axes or one for each. A
    /// box of an even size has one more element before its centre than after it.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    /// use gpu_hl::tensor::filters::Boundary;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[2.0f32, 4.0, 10.0]);
    /// assert_eq!(x.uniform_filter(2, Boundary::Nearest).to_vec()?, [2.0, 3.0, 7.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(
        alias = "uniform_filter1d",
        alias = "box_filter",
        alias = "moving_average"
    )]
    pub fn uniform_filter(&self, sizes: impl Wholes, boundary: Boundary) -> Self {
        self.derive(Site::here("uniform_filter"), |x, site| {
            uniform_filter(x, site, &sizes.numbers(), boundary)
        })
    }
}

/// What `pass` makes of `x` along each axis in turn. It is given floats of 32 bits or more, and
/// never an empty tensor.
pub(super) fn axis_by_axis(
    x: &Untyped,
    site: Site,
    pass: &dyn Fn(Untyped, usize) -> Result<Untyped>,
) -> Result<Untyped> {
    let dtype = Class::Floating.admit(site, x.dtype())?;
    if x.count() == 0 {
        return x.cast(site, dtype);
    }
    let wide = x.cast(site, widened(dtype))?;
    (0..x.rank()).try_fold(wide, pass)?.cast(site, dtype)
}

fn gaussian_filter(x: &Untyped, site: Site, options: &Gaussian) -> Result<Untyped> {
    let sigmas = for_each_axis(site, "standard deviations", &options.sigmas, x.shape())?;
    let orders = for_each_axis(site, "orders", &options.orders, x.shape())?;
    let truncate = options.truncate;
    for (&sigma, order) in sigmas.iter().zip(&orders) {
        for (name, number) in [("standard deviation", sigma), ("truncation", truncate)] {
            if !(0.0..f64::INFINITY).contains(&number) {
                return Err(site.refuse(format_args!(
                    "the {name} must be finite and not negative, and is {number:?}"
                )));
            }
        }
        if sigma * truncate > MAX_RADIUS {
            return Err(site.refuse(format_args!(
                "the radius is {truncate:?} standard deviations of {sigma:?}, and can be at most {MAX_RADIUS}"
            )));
        }
        if !(0..=MAX_ORDER).contains(order) {
            return Err(site.refuse(format_args!(
                "it takes derivatives of the orders 0 to {MAX_ORDER}, not {order}"
            )));
        }
    }
    axis_by_axis(x, site, &|x, axis| {
        // SciPy leaves such an axis as it is, whatever the order.
        if sigmas[axis] <= 1e-15 {
            return Ok(x);
        }
        let radius = (truncate * sigmas[axis] + 0.5) as i64;
        let weights = gaussian_weights(sigmas[axis], orders[axis], radius);
        correlate_along(&x, site, axis, &weights, radius, options.boundary)
    })
}

/// The derivative of the given `order` of a bell whose samples add up to 1, from `radius` down to
/// its negative. A correlation with those is a convolution with the derivative.
fn gaussian_weights(sigma: f64, order: i64, radius: i64) -> Vec<f64> {
    let variance = sigma * sigma;
    let positions = (-radius..=radius).rev().map(|position| position as f64);
    let bell = |position: f64| (-0.5 * position * position / variance).exp();
    let total: f64 = positions.clone().map(bell).sum();
    let derivative = |position: f64| {
        // The recurrence of Hermite's polynomials.
        let mut lower = 0.0;
        let mut current = bell(position) / total;
        for taken in 0..order {
            let next = -(position * current + taken as f64 * lower) / variance;
            lower = std::mem::replace(&mut current, next);
        }
        current
    };
    positions.map(derivative).collect()
}

fn uniform_filter(x: &Untyped, site: Site, sizes: &[i64], boundary: Boundary) -> Result<Untyped> {
    let sizes = for_each_axis(site, "sizes", sizes, x.shape())?;
    if let Some(size) = sizes.iter().find(|&&size| size < 1) {
        return Err(site.refuse(format_args!("a box has a size of 1 or more, not {size}")));
    }
    axis_by_axis(x, site, &|x, axis| match sizes[axis] as usize {
        1 => Ok(x),
        size if size <= cost::longest_direct_box(x.stream().device()) => {
            let weights = vec![1.0 / size as f64; size];
            correlate_along(&x, site, axis, &weights, size as i64 / 2, boundary)
        }
        size => {
            let sums = x.along(site, axis as i64, |rows| {
                long_box_sums(rows, site, size, boundary)
            })?;
            sums.binary(site, BinaryOp::Div, size)
        }
    })
}

/// The sum of each window of `size` along `rows`. Its time and memory do not grow with that, since
/// what a window has far beyond its row is the same for every output.
fn long_box_sums(rows: &Untyped, site: Site, size: usize, boundary: Boundary) -> Result<Untyped> {
    let last = rows.rank() - 1;
    let len = rows.row_len();
    let window = |before: usize, taps: usize| {
        let reach = Reach {
            taps,
            before: before as i64,
            outputs: len,
        };
        Window::along(rows.shape(), last, reach, boundary)
    };
    let plus_copies = |sums: Untyped, term: Untyped, copies: usize| match copies {
        // A product with zero would still pass a NaN on.
        0 => Ok(sums),
        _ => sums.binary(
            site,
            BinaryOp::Add,
            &term.binary(site, BinaryOp::Mul, copies)?,
        ),
    };

    let before = size / 2;
    if let Some(period) = boundary.period(len) {
        let periods = (size - 1) / period;
        let rest = box_sums(
            rows,
            site,
            &window(before % period, size - periods * period),
        )?;
        let one_period = window(0, 1).extend(rows, site, last, period)?;
        let total = one_period.sum(site, &AxisList::one(-1))?;
        return plus_copies(rest, total.with_new_axis(site, last)?, periods);
    }

    let after = size - 1 - before;
    let near_before = before.min(len);
    let near_after = after.min(len);
    let near = box_sums(
        rows,
        site,
        &window(near_before, near_before + 1 + near_after),
    )?;
    let framed = window(1, 1).extend(rows, site, last, len + 2)?;
    let sums = plus_copies(near, framed.part(site, 0..1)?, before - near_before)?;
    plus_copies(
        sums,
        framed.part(site, len + 1..len + 2)?,
        after - near_after,
    )
}

/// The sum of each `window` along `rows`.
///
/// This is van Herk's method. The rows are cut into blocks as long as a window, so a window is the
/// end of one block and the start of the next. Unlike a running sum it subtracts nothing, so
/// neither a NaN nor the rounding of a large element reaches beyond its windows.
fn box_sums(rows: &Untyped, site: Site, window: &Window) -> Result<Untyped> {
    let last = rows.rank() - 1;
    let len = rows.row_len();
    let size = window.reaches[last].taps;
    let blocks = len.div_ceil(size);
    let covered = blocks * size;
    let extended = window.extend(rows, site, last, covered + size)?;
    let in_blocks = |start: usize| {
        let part = extended.part(site, start..start + covered)?;
        part.reshaped(site, &[part.count() / size, size])
    };
    let reversed = |blocks: &Untyped| flip(blocks, site, &AxisList::one(1));

    let ends = reversed(&reversed(&in_blocks(0)?)?.accumulate_rows(site, Accumulation::Sum)?)?;
    let starts = in_blocks(size)?.accumulate_rows(site, Accumulation::Sum)?;
    // The first window of a block has nothing of the next.
    let starts = pad_constant(
        &starts.part(site, 0..size - 1)?,
        site,
        &[(0, 0), (1, 0)],
        0.into(),
    )?;

    let mut shape = Extents::from_slice(rows.shape());
    shape[last] = covered;
    let sums = ends.binary(site, BinaryOp::Add, &starts)?;
    sums.reshaped(site, &shape)?.part(site, 0..len)
}
