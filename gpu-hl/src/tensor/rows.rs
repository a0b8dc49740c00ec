//! Tensors as the inputs and outputs of primitives, which work along rows: the last axis.

use std::ops::Range;
use std::sync::Arc;

use super::Site;
use super::arguments::resolve_axis;
use super::graph::{IndexMap, Move, Operation, Source, Untyped};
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

    /// Fails unless `other` is on this tensor's stream.
    pub(super) fn require_same_stream(&self, site: Site, other: &Self) -> Result<()> {
        if !Arc::ptr_eq(self.graph(), other.graph()) {
            return Err(site.refuse("its tensors are on different streams; move one with `to`"));
        }
        Ok(())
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
        let (map, shape) = self.part_of_rows(range);
        self.viewed(site, map, &shape)
    }

    /// The view of the `range` of each row, and its shape.
    pub(super) fn part_of_rows(&self, range: Range<usize>) -> (IndexMap, Extents) {
        let last = self.rank() - 1;
        let mut shape = Extents::from_slice(self.shape());
        shape[last] = range.len();
        let moves = shape
            .iter()
            .enumerate()
            .map(|(axis, &extent)| Move::along(axis, 1, extent));
        let mut map = IndexMap::from_start(moves, self.rank());
        map.starts[last] = range.start as i64;
        (map, shape)
    }

    /// The elements of this tensor of one axis at `positions`, which are `i64`.
    pub(super) fn at_positions(&self, site: Site, positions: &Self) -> Result<Self> {
        let sources = [Source::Tensor(self), Source::Tensor(positions)];
        self.graph().pending(
            site,
            Operation::Gather,
            &sources,
            self.dtype(),
            positions.shape().into(),
        )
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
        let mut order: Extents = (0..tensor.rank()).collect();
        order[axis..].rotate_left(1);
        let result = work(&tensor.permuted(site, &order)?)?;

        order.sort_unstable();
        order[axis..].rotate_right(1);
        result.permuted(site, &order)
    }
}
