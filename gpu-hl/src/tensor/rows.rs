//! Tensors as the inputs and outputs of primitives, which work along rows: the last axis.

use std::ops::Range;

use super::Site;
use super::arguments::resolve_axis;
use super::graph::Untyped;
use super::manipulation::Region;
use crate::generator::layout::Extents;
use crate::lang::dynamic::{DynBuffer, DynView, Type};
use crate::lang::trace::TypeShape;
use crate::{Complex, DType, Result, Stream, bf16, f16};

/// The type that a kernel reads an element of `dtype` as.
pub(super) fn item_type(dtype: DType) -> Type {
    match dtype {
        DType::F16 => Type::of_element::<f16>(),
        DType::BF16 => Type::of_element::<bf16>(),
        DType::ComplexF32 => Type::of_element::<Complex<f32>>(),
        DType::ComplexF64 => Type::of_element::<Complex<f64>>(),
        _ => Type::of_shape(TypeShape::Scalar(dtype.layout().scalar())),
    }
}

impl Untyped {
    pub(super) fn stream(&self) -> &Stream {
        &self.graph().stream
    }

    /// The same values with a number's type. A stored `bool` may be any byte, and this makes it 0
    /// or 1.
    pub(super) fn as_numbers(&self, site: Site) -> Result<Self> {
        match self.dtype() {
            DType::Bool => self.cast(site, DType::U8),
            _ => Ok(self.clone()),
        }
    }

    /// Its elements row by row, which are computed if they have not been.
    pub(super) fn items(&self) -> Result<DynView<'_>> {
        Ok(DynView::new(
            self.storage()?.span(),
            item_type(self.dtype()),
        ))
    }

    /// A tensor of this one's shape and stream, of the `items` that a primitive has written.
    pub(super) fn with_items(&self, site: Site, items: DynBuffer, dtype: DType) -> Result<Self> {
        Self::from_bytes(self.graph(), site, items.into_bytes(), dtype, self.shape())
    }

    pub(super) fn flattened(&self, site: Site) -> Result<Self> {
        self.reshaped(site, &[self.count()])
    }

    /// The extent of its last axis, which it must have.
    pub(super) fn row_len(&self) -> usize {
        self.shape()[self.rank() - 1]
    }

    /// The `range` of each row, which lies within it.
    pub(super) fn part(&self, site: Site, range: Range<usize>) -> Result<Self> {
        let whole = Region::whole(self.shape());
        self.region(
            site,
            whole.narrowed(self.rank() - 1, range.start, range.len()),
        )
    }

    /// The view in which `axis` comes after all others.
    pub(super) fn with_axis_last(&self, site: Site, axis: usize) -> Result<Self> {
        let mut order: Extents = (0..self.rank()).collect();
        order[axis..].rotate_left(1);
        self.permuted(site, &order)
    }

    /// What `work` makes of the rows along `axis`, with that axis back in its place. A tensor of no
    /// axes counts as one row.
    pub(super) fn along(
        &self,
        site: Site,
        axis: i64,
        work: impl FnOnce(&Self) -> Result<Self>,
    ) -> Result<Self> {
        let tensor = if self.rank() == 0 {
            &self.flattened(site)?
        } else {
            self
        };
        let axis = resolve_axis(site, axis, tensor.shape())?;
        let result = work(&tensor.with_axis_last(site, axis)?)?;

        let mut order: Extents = (0..tensor.rank()).collect();
        order[axis..].rotate_right(1);
        result.permuted(site, &order)
    }
}
