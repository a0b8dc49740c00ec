//! Binary search in a sorted tensor.

use super::element::Class;
use super::graph::Untyped;
use super::operand::{HostScalar, Input};
use super::{Operand, Ordered, Site, Tensor};
use crate::primitives::rows;
use crate::{DType, Result};

/// Where [`searchsorted`](Tensor::searchsorted) puts a value among the elements that equal it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

impl<T: Ordered> Tensor<T> {
    /// For each of `values`, the position at which to insert it so that this tensor stays sorted.
    ///
    /// This tensor has one axis, in the order that [`sort`](Self::sort) gives. If it is not sorted,
    /// the positions are unspecified, but from 0 to its length. It starts its kernels at once.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    /// use gpu_hl::tensor::Side;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let sorted = Tensor::from_slice(&stream, &[10, 20, 20, 30]);
    /// let values = Tensor::from_slice(&stream, &[20, 35]);
    /// assert_eq!(sorted.searchsorted(&values, Side::Left).to_vec()?, [1, 4]);
    /// assert_eq!(sorted.searchsorted(20, Side::Right).item()?, 3);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "digitize", alias = "bucketize")]
    pub fn searchsorted(&self, values: impl Operand<T>, side: Side) -> Tensor<i64> {
        self.combine(
            Site::here("searchsorted"),
            &values,
            |sorted, site, values| search(sorted, site, values, side),
        )
    }
}

fn search(sorted: &Untyped, site: Site, values: Input<'_>, side: Side) -> Result<Untyped> {
    if sorted.rank() > 1 {
        return Err(site.refuse(format_args!(
            "it searches a tensor of one axis, not of the shape {:?}",
            sorted.shape()
        )));
    }
    let dtype = Class::Ordered.admit(site, Input::common_type(&[sorted.into(), values]))?;
    let values = values.to_tensor(site, dtype, sorted)?.as_numbers(site)?;
    sorted.check_stream(site, &values)?;
    if sorted.count() == 0 || values.count() == 0 {
        return Untyped::full(
            sorted.graph(),
            site,
            HostScalar::Integer(0),
            DType::I64,
            values.shape(),
        );
    }
    let sorted = sorted.cast(site, dtype)?.as_numbers(site)?;
    let places = rows::search(
        sorted.stream(),
        sorted.items()?,
        values.items()?,
        side == Side::Right,
    )?;
    values.with_items(site, places, DType::I64)
}
