//! Medians and quantiles, which are read from sorted rows.

use super::arguments::AxisList;
use super::element::{Class, mean_type, widened};
use super::graph::Untyped;
use super::operand::HostScalar;
use super::{Axes, Ordered, Site, Tensor};
use crate::Result;
use crate::generator::Function;
use crate::generator::layout::{self, Extents};
use crate::ir::BinaryOp;

/// These are NaN where any element is, or where there is none. They sort, and so start their
/// kernels at once, but do not wait.
impl<T: Ordered> Tensor<T> {
    /// The middle element along `axes`, or the mean of the two in the middle.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[9.0f32, 1.0, 2.0, 5.0]);
    /// assert_eq!(x.median(..).item()?, 3.5);
    /// assert_eq!(x.quantile(0.25, ..).item()?, 1.75);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn median(&self, axes: impl Axes) -> Tensor<T::Mean> {
        self.derive(Site::here("median"), |x, site| {
            from_sorted(x, site, &axes.list(), &|rows| median(rows, site))
        })
    }

    /// The value that the `fraction` of the elements along `axes` lie below, from 0 for the least
    /// to 1 for the greatest.
    ///
    /// It is interpolated linearly between two elements. As in NumPy, an infinity among those two
    /// can make it NaN.
    #[track_caller]
    #[doc(alias = "percentile")]
    pub fn quantile(&self, fraction: f64, axes: impl Axes) -> Tensor<T::Mean> {
        self.derive(Site::here("quantile"), |x, site| {
            if !(0.0..=1.0).contains(&fraction) {
                return Err(site.refuse(format_args!("the fraction {fraction} is not from 0 to 1")));
            }
            from_sorted(x, site, &axes.list(), &|rows| {
                quantile(rows, site, fraction)
            })
        })
    }
}

/// Sorts the elements along `axes` into the rows of a matrix, and has `pick` make a column of that.
fn from_sorted(
    x: &Untyped,
    site: Site,
    axes: &AxisList,
    pick: &dyn Fn(&Untyped) -> Result<Untyped>,
) -> Result<Untyped> {
    let dtype = mean_type(Class::Ordered.admit(site, x.dtype())?);
    let mask = axes.mask(site, x.shape())?;
    let is_reduced = |axis: usize| mask >> axis & 1 == 1;
    let result_extent = |axis: usize| match is_reduced(axis) {
        true => axes.keeps_dims.then_some(1),
        false => Some(x.shape()[axis]),
    };
    let shape: Extents = (0..x.rank()).filter_map(result_extent).collect();
    if x.count() == 0 {
        return Untyped::full(x.graph(), site, HostScalar::Real(f64::NAN), dtype, &shape);
    }

    let mut order: Extents = (0..x.rank()).collect();
    order.sort_by_key(|&axis| is_reduced(axis));
    let row_count = layout::count(&shape);
    let rows = x
        .permuted(site, &order)?
        .reshaped(site, &[row_count, x.count() / row_count])?;
    let sorted = rows.sort_rows(site)?.cast(site, widened(dtype))?;

    // A row that has a NaN ends with one.
    let last = column(&sorted, site, sorted.row_len() - 1)?;
    let has_nan = last.apply(site, Function::IsNan, Class::Any, &[])?;
    let result = has_nan
        .select(site, &last, &pick(&sorted)?, sorted.dtype())?
        .cast(site, dtype)?;
    // While it is pending, it keeps all the sorted rows in memory.
    result.storage()?;
    result.reshaped(site, &shape)
}

fn column(rows: &Untyped, site: Site, position: usize) -> Result<Untyped> {
    rows.part(site, position..position + 1)
}

fn median(sorted: &Untyped, site: Site) -> Result<Untyped> {
    let len = sorted.row_len();
    let upper = column(sorted, site, len / 2)?;
    if len % 2 == 1 {
        return Ok(upper);
    }
    let lower = column(sorted, site, len / 2 - 1)?;
    lower
        .binary(site, BinaryOp::Add, &upper)?
        .binary(site, BinaryOp::Mul, 0.5)
}

fn quantile(sorted: &Untyped, site: Site, fraction: f64) -> Result<Untyped> {
    let last = sorted.row_len() - 1;
    let position = fraction * last as f64;
    let lower = column(sorted, site, position as usize)?;
    let upper = column(sorted, site, last.min(position as usize + 1))?;
    let gap = upper.binary(site, BinaryOp::Sub, &lower)?;
    // Starting from the nearer element keeps the result between the two.
    let (nearer, share) = match position.fract() {
        share if share < 0.5 => (lower, share),
        share => (upper, share - 1.0),
    };
    nearer.binary(
        site,
        BinaryOp::Add,
        &gap.binary(site, BinaryOp::Mul, share)?,
    )
}
