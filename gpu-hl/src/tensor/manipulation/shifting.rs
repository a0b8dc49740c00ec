//! Moving elements along an axis.

use super::Region;
use crate::DType;
use crate::Result;
use crate::generator::layout;
use crate::ir::BinaryOp;
use crate::tensor::arguments::{AxisList, resolve_axis};
use crate::tensor::graph::{IndexMap, Move, Operation, Untyped};
use crate::tensor::{Axes, DataType, Site, Tensor, Whole, Wholes};

/// Elements in other places along an axis.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1, 4, 9, 16]);
/// assert_eq!(x.flip(0).to_vec()?, [16, 9, 4, 1]);
/// assert_eq!(x.roll(1, 0).to_vec()?, [16, 1, 4, 9]);
/// assert_eq!(x.diff(0).to_vec()?, [3, 5, 7]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// It in reverse order along `axes`.
    #[track_caller]
    #[doc(alias = "reverse")]
    pub fn flip(&self, axes: impl Axes) -> Self {
        self.derive(Site::here("flip"), |x, site| flip(x, site, &axes.list()))
    }

    /// It moved `shifts` places up along `axes`. What leaves at one end enters at the other.
    ///
    /// There is one shift for all the axes, or one for each. With `..`, the elements move as one
    /// sequence, row by row.
    #[track_caller]
    #[doc(alias = "circshift")]
    pub fn roll(&self, shifts: impl Wholes, axes: impl Axes) -> Self {
        self.derive(Site::here("roll"), |x, site| match axes.list().axes {
            Some(axes) => roll(x, site, &shifts.numbers(), &axes),
            None => roll_as_sequence(x, site, &shifts.numbers()),
        })
    }

    /// Each element but the first along `axis`, less the one before it. For `bool`, whether the two
    /// differ.
    #[track_caller]
    pub fn diff(&self, axis: impl Whole) -> Self {
        self.derive(Site::here("diff"), |x, site| {
            diff(x, site, axis.to_i64(), 1)
        })
    }

    /// [`diff`](Self::diff), taken `order` times.
    #[track_caller]
    pub fn diff_with(&self, axis: impl Whole, order: usize) -> Self {
        self.derive(Site::here("diff_with"), |x, site| {
            diff(x, site, axis.to_i64(), order)
        })
    }
}

pub(in crate::tensor) fn flip(x: &Untyped, site: Site, axes: &AxisList) -> Result<Untyped> {
    let mask = axes.mask(site, x.shape())?;
    let mut map = IndexMap::identity(x.shape());
    for (axis, &extent) in x.shape().iter().enumerate() {
        if mask >> axis & 1 == 1 {
            map.starts[axis] = extent as i64 - 1;
            map.moves[axis] = Move::along(axis, -1, extent);
        }
    }
    x.viewed(site, map, x.shape())
}

pub(in crate::tensor) fn roll(
    x: &Untyped,
    site: Site,
    shifts: &[i64],
    axes: &[i64],
) -> Result<Untyped> {
    let Some(pairs) = layout::broadcast(&[shifts.len()], &[axes.len()]) else {
        return Err(site.refuse(format_args!(
            "the shifts {shifts:?} are not as many as the axes {axes:?}"
        )));
    };
    let mut rolled = x.clone();
    for (&shift, &axis) in shifts
        .iter()
        .cycle()
        .zip(axes.iter().cycle())
        .take(pairs[0])
    {
        let axis = resolve_axis(site, axis, x.shape())?;
        let period = x.shape()[axis].max(1) as i64;
        // The shorter way round keeps a stencil's neighbours near.
        let upward = shift.rem_euclid(period);
        let shift = if upward > period / 2 {
            upward - period
        } else {
            upward
        };
        if shift != 0 {
            rolled = rolled.moved(site, Operation::Roll { axis, shift }, x.shape())?;
        }
    }
    Ok(rolled)
}

fn roll_as_sequence(x: &Untyped, site: Site, shifts: &[i64]) -> Result<Untyped> {
    let sequence = x.reshaped(site, &[x.count()])?;
    roll(&sequence, site, shifts, &[0])?.reshaped(site, x.shape())
}

fn diff(x: &Untyped, site: Site, axis: i64, order: usize) -> Result<Untyped> {
    let axis = resolve_axis(site, axis, x.shape())?;
    let extent = x.shape()[axis];
    if order >= extent || x.count() == 0 {
        return x.region(
            site,
            Region::whole(x.shape()).narrowed(axis, 0, extent.saturating_sub(order)),
        );
    }
    let difference = if x.dtype() == DType::Bool {
        BinaryOp::Ne
    } else {
        BinaryOp::Sub
    };
    let mut differences = x.clone();
    for length in (extent - order..extent).rev() {
        let whole = Region::whole(differences.shape());
        let later = differences.region(site, whole.clone().narrowed(axis, 1, length))?;
        let earlier = differences.region(site, whole.narrowed(axis, 0, length))?;
        differences = later.binary(site, difference, &earlier)?;
    }
    Ok(differences)
}
