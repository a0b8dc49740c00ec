//! Borders around a tensor.

use super::Region;
use crate::generator::Function;
use crate::generator::layout::Extents;
use crate::ir::BinaryOp;
use crate::tensor::element::Class;
use crate::tensor::graph::Untyped;
use crate::tensor::operand::Input;
use crate::tensor::{DataType, Operand, Site, Tensor};
use crate::{DType, Result};

/// What [`Tensor::pad`] fills a border with. Each shows `1 2 3` with two elements on either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// `0 0 | 1 2 3 | 0 0`
    Zeros,
    /// `1 1 | 1 2 3 | 3 3`
    Edge,
    /// `3 2 | 1 2 3 | 2 1`
    Reflect,
    /// `2 1 | 1 2 3 | 3 2`
    Symmetric,
    /// `2 3 | 1 2 3 | 1 2`
    Wrap,
}

/// Borders. Their `widths` are the numbers of new elements before and after the old ones: a pair
/// for each axis, or one pair for all.
///
/// ```
/// use gpu_hl::prelude::*;
/// use gpu_hl::tensor::Padding;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1, 2, 3]);
/// assert_eq!(x.pad([(2, 1)], Padding::Reflect).to_vec()?, [3, 2, 1, 2, 3, 2]);
/// assert_eq!(x.pad_constant([(0, 2)], 9).to_vec()?, [1, 2, 3, 9, 9]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    /// It within a border, which may be wider than the tensor itself.
    #[track_caller]
    pub fn pad(&self, widths: impl AsRef<[(usize, usize)]>, padding: Padding) -> Self {
        self.derive(Site::here("pad"), |x, site| {
            pad(x, site, widths.as_ref(), padding)
        })
    }

    /// It within a border of `value`.
    #[track_caller]
    pub fn pad_constant(
        &self,
        widths: impl AsRef<[(usize, usize)]>,
        value: impl Operand<T>,
    ) -> Self {
        self.combine(Site::here("pad_constant"), &value, |x, site, value| {
            pad_constant(x, site, widths.as_ref(), value)
        })
    }
}

/// The padded shape, and the region of it that has the old elements.
fn frame(site: Site, inner: &[usize], widths: &[(usize, usize)]) -> Result<(Extents, Region)> {
    if widths.len() != 1 && widths.len() != inner.len() {
        return Err(site.refuse(format_args!(
            "the widths {widths:?} are not a pair for each axis of the shape {inner:?}"
        )));
    }
    let mut outer = Extents::from_slice(inner);
    let mut interior = Region::whole(inner);
    for (axis, &(before, after)) in widths.iter().cycle().take(inner.len()).enumerate() {
        outer[axis] = inner[axis].saturating_add(before).saturating_add(after);
        interior = interior.narrowed(axis, before, inner[axis]);
    }
    Ok((outer, interior))
}

pub(in crate::tensor) fn pad_constant(
    x: &Untyped,
    site: Site,
    widths: &[(usize, usize)],
    value: Input<'_>,
) -> Result<Untyped> {
    let (shape, interior) = frame(site, x.shape(), widths)?;
    let background = value
        .to_tensor(site, x.dtype(), x)?
        .broadcast_to(site, &shape)?;
    background.assigned(site, interior, x)
}

pub(in crate::tensor) fn pad(
    x: &Untyped,
    site: Site,
    widths: &[(usize, usize)],
    padding: Padding,
) -> Result<Untyped> {
    if padding == Padding::Zeros {
        return pad_constant(x, site, widths, 0.into());
    }
    let (shape, interior) = frame(site, x.shape(), widths)?;
    let mut coordinates = Vec::new();
    for (axis, &extent) in x.shape().iter().enumerate() {
        let positions = Untyped::positions_along(x.graph(), site, &shape, axis)?;
        if shape[axis] == extent {
            coordinates.push(positions);
            continue;
        }
        if extent == 0 {
            return Err(site.refuse(format_args!(
                "axis {axis} of the shape {:?} has no elements to pad with",
                x.shape()
            )));
        }
        let before = interior.map.starts[axis];
        let after = (shape[axis] - extent) as i64 - before;
        let offsets = positions.binary(site, BinaryOp::Sub, before)?;
        coordinates.push(fold_inward(
            offsets,
            site,
            extent as i64,
            before.max(after),
            padding,
        )?);
    }
    x.gathered(site, &coordinates, &shape)
}

/// The coordinates within `extent` that stand for `offsets`, which are at most `width` outside it.
fn fold_inward(
    mut offsets: Untyped,
    site: Site,
    extent: i64,
    width: i64,
    padding: Padding,
) -> Result<Untyped> {
    let extreme = |x: &Untyped, is_max, other: Input<'_>| {
        x.apply(
            site,
            Function::Extreme {
                is_max,
                skips_nan: false,
            },
            Class::Any,
            &[other],
        )
    };
    if padding == Padding::Edge || extent == 1 {
        let not_below = extreme(&offsets, true, 0.into())?;
        return extreme(&not_below, false, (extent - 1).into());
    }

    let period = match padding {
        Padding::Reflect => 2 * extent - 2,
        Padding::Symmetric => 2 * extent,
        _ => extent,
    };
    // A division is slow, and only a border that holds several copies needs one.
    if width >= extent {
        offsets = offsets.apply(site, Function::FloorRemainder, Class::Any, &[period.into()])?;
    }
    if padding == Padding::Wrap {
        // A negative coordinate counts from the end as it is.
        let is_inside = offsets.binary(site, BinaryOp::Lt, extent)?;
        let wrapped = offsets.binary(site, BinaryOp::Sub, extent)?;
        return is_inside.select(site, &offsets, &wrapped, DType::I64);
    }

    // A coordinate and its mirror image add up to twice the mirror's position.
    let image = |x: &Untyped, sum: i64| {
        Untyped::apply_to(
            x.graph(),
            site,
            Function::Binary(BinaryOp::Sub),
            Class::Any,
            &[sum.into(), x.into()],
        )
    };
    let lower_sum = if padding == Padding::Symmetric { -1 } else { 0 };
    let not_below = extreme(&offsets, true, (&image(&offsets, lower_sum)?).into())?;
    extreme(
        &not_below,
        false,
        (&image(&not_below, lower_sum + period)?).into(),
    )
}
