//! Where a mask is true. The host waits for how often that is, since shapes depend on it.

use crate::generator::layout::row_major_strides;
use crate::ir::BinaryOp;
use crate::lazy::counting;
use crate::primitives::rows;
use crate::tensor::arguments::AxisList;
use crate::tensor::graph::Untyped;
use crate::tensor::{DataType, Site, Tensor};
use crate::{DType, Result, View};

impl<T: DataType> Tensor<T> {
    /// The coordinates of the elements that are not zero, row by row: one tensor for each axis. It
    /// waits for their number.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[0, 7, 0, 8, 0, 9]).reshape([2, 3]);
    /// let coordinates = x.nonzero()?;
    /// assert_eq!(coordinates[0].to_vec()?, [0, 1, 1]);
    /// assert_eq!(coordinates[1].to_vec()?, [1, 0, 2]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), and if it has no axes.
    #[track_caller]
    #[doc(alias = "argwhere", alias = "find")]
    pub fn nonzero(&self) -> Result<Vec<Tensor<i64>>> {
        let site = Site::here("nonzero");
        let coordinates = nonzero(self.untyped()?, site)?;
        Ok(coordinates
            .into_iter()
            .map(|along| Tensor::new(self.graph(), site, Ok(along)))
            .collect())
    }
}

fn nonzero(x: &Untyped, site: Site) -> Result<Vec<Untyped>> {
    if x.rank() == 0 {
        return Err(site.refuse("the shape [] has no axes to give coordinates along"));
    }
    let positions = x.cast(site, DType::Bool)?.true_positions(site)?;
    let mut coordinates = Vec::new();
    for (axis, stride) in row_major_strides(x.shape()).into_iter().enumerate() {
        let mut along = positions.clone();
        if stride > 1 {
            along = along.binary(site, BinaryOp::Div, stride)?;
        }
        if axis > 0 {
            along = along.binary(site, BinaryOp::Rem, x.shape()[axis])?;
        }
        coordinates.push(along);
    }
    Ok(coordinates)
}

impl Untyped {
    /// How many elements of this mask are true. It waits.
    pub(in crate::tensor) fn count_true(&self, site: Site) -> Result<usize> {
        if self.count() == 0 {
            return Ok(0);
        }
        let flags = self.reshaped(site, &[self.count()])?;
        let total = flags.count_nonzero(site, &AxisList::ALL)?;
        let stored = View::<i64>::new(total.storage()?.span());
        Ok(self.graph().stream.download(&stored)?[0] as usize)
    }

    /// The positions, row by row, at which this mask is true. It waits for their number.
    pub(in crate::tensor) fn true_positions(&self, site: Site) -> Result<Self> {
        let stream = &self.graph().stream;
        // It is stored first, so that it is computed once for both passes.
        let flags = View::<u8>::new(self.storage()?.span());
        let count = self.count_true(site)?;
        let mut positions = stream.zeros::<i64>(count)?;
        if count > 0 {
            stream.select_flagged(counting(0..self.count() as i64), flags, &mut positions)?;
        }
        Self::from_bytes(
            self.graph(),
            site,
            positions.reinterpret(),
            DType::I64,
            &[count],
        )
    }

    /// The elements, row by row, at which a `mask` of this shape is true. It waits for their
    /// number.
    pub(super) fn selected(&self, site: Site, mask: &Self) -> Result<Self> {
        let flags = View::<u8>::new(mask.storage()?.span());
        let count = mask.count_true(site)?;
        let kept = rows::select(self.stream(), self.items()?, flags, count)?;
        Self::from_bytes(
            self.graph(),
            site,
            kept.into_bytes(),
            self.dtype(),
            &[count],
        )
    }
}
