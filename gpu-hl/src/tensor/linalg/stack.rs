//! Batches of matrices, as the blocked algorithms cut and join them.

use std::ops::{Bound, RangeBounds};

use crate::ir::BinaryOp;
use crate::lang::dynamic::{DynBuffer, DynView, DynViewMut};
use crate::tensor::Site;
use crate::tensor::graph::{Untyped, check_shape};
use crate::tensor::manipulation::{Region, concat};
use crate::tensor::operand::{HostScalar, Input};
use crate::tensor::products::matmul;
use crate::tensor::rows::item_type;
use crate::{DType, Result, Stream};

/// The most columns of a tall matrix that one kernel factors.
pub(super) const PANEL: usize = 32;
/// The most rows of a square matrix that one kernel factors or solves with.
pub(super) const BLOCK: usize = 64;

/// Where a recursion cuts more than [`PANEL`] columns in two.
pub(super) fn middle(columns: usize) -> usize {
    (columns / 2).next_multiple_of(PANEL)
}

/// A tensor of the shape `[count, rows, columns]`, and the call that it is a part of.
#[derive(Clone)]
pub(super) struct Stack {
    pub tensor: Untyped,
    pub site: Site,
}

/// A stack of zeros for a kernel to write.
pub(super) struct Output<'a> {
    beside: &'a Stack,
    items: DynBuffer,
    dtype: DType,
    shape: [usize; 3],
}

impl Stack {
    pub(super) fn count(&self) -> usize {
        self.tensor.shape()[0]
    }

    pub(super) fn rows(&self) -> usize {
        self.tensor.shape()[1]
    }

    pub(super) fn columns(&self) -> usize {
        self.tensor.shape()[2]
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tensor.count() == 0
    }

    pub(super) fn dtype(&self) -> DType {
        self.tensor.dtype()
    }

    pub(super) fn stream(&self) -> &Stream {
        self.tensor.stream()
    }

    pub(super) fn items(&self) -> Result<DynView<'_>> {
        self.tensor.items()
    }

    /// Another stack of the same call.
    pub(super) fn with(&self, tensor: Result<Untyped>) -> Result<Self> {
        Ok(Self {
            tensor: tensor?,
            site: self.site,
        })
    }

    /// Starts computing it, so that it no longer holds what it is made from.
    pub(super) fn stored(self) -> Result<Self> {
        self.tensor.storage()?;
        Ok(self)
    }

    /// Room for as many matrices as this has.
    pub(super) fn output(&self, dtype: DType, rows: usize, columns: usize) -> Result<Output<'_>> {
        let shape = [self.count(), rows, columns];
        let len = check_shape(self.site, &shape)?;
        Ok(Output {
            beside: self,
            items: DynBuffer::zeros(self.stream(), item_type(dtype), len)?,
            dtype,
            shape,
        })
    }

    /// As many matrices of zeros.
    pub(super) fn zeros(&self, rows: usize, columns: usize) -> Result<Self> {
        let shape = [self.count(), rows, columns];
        let zero = HostScalar::Integer(0);
        self.with(Untyped::full(
            self.tensor.graph(),
            self.site,
            zero,
            self.dtype(),
            &shape,
        ))
    }

    /// As many columns of the `u32`s from 0 up to `rows`.
    pub(super) fn row_numbers(&self, rows: usize) -> Result<Self> {
        let shape = [self.count(), rows, 1];
        let numbers = Untyped::positions_along(self.tensor.graph(), self.site, &shape, 1)?;
        self.with(
            numbers
                .cast(self.site, DType::U32)?
                .broadcast_to(self.site, &shape),
        )
    }

    /// As many matrices with ones on the diagonal.
    pub(super) fn identity(&self, rows: usize, columns: usize) -> Result<Self> {
        let site = self.site;
        let shape = [self.count(), rows, columns];
        let along = |axis| Untyped::positions_along(self.tensor.graph(), site, &shape, axis);
        let is_diagonal = along(1)?.binary(site, BinaryOp::Eq, &along(2)?)?;
        self.with(
            is_diagonal
                .cast(site, self.dtype())?
                .broadcast_to(site, &shape),
        )
    }

    fn region(&self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Region {
        let mut region = Region::whole(self.tensor.shape());
        let ranges = [
            (1, rows.start_bound(), rows.end_bound()),
            (2, columns.start_bound(), columns.end_bound()),
        ];
        for (axis, start, end) in ranges {
            let position = |bound: Bound<&usize>, otherwise: usize| match bound {
                Bound::Included(&position) | Bound::Excluded(&position) => position,
                Bound::Unbounded => otherwise,
            };
            let start = position(start, 0);
            let end = position(end, region.shape[axis]);
            region = region.narrowed(axis, start, end - start);
        }
        region
    }

    /// A part of each matrix. The ranges leave out their ends.
    pub(super) fn block(
        &self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Self> {
        self.with(self.tensor.region(self.site, self.region(rows, columns)))
    }

    /// The matrices with `block` in place of what they have from this row and column on. It takes
    /// the stack, whose memory can then be used again.
    pub(super) fn with_block(self, row: usize, column: usize, block: &Self) -> Result<Self> {
        let region = self.region(row..row + block.rows(), column..column + block.columns());
        self.with(self.tensor.assigned(self.site, region, &block.tensor))
    }

    pub(super) fn above(&self, lower: &Self) -> Result<Self> {
        self.with(concat(
            &[self.tensor.clone(), lower.tensor.clone()],
            self.site,
            1,
        ))
    }

    /// The matrices whose row `i` is the row `order[i]` here.
    pub(super) fn reordered(&self, order: &Self) -> Result<Self> {
        self.with(self.tensor.taken_along(self.site, &order.tensor, 1))
    }

    /// The conjugate transposes.
    pub(super) fn adjoint(&self) -> Result<Self> {
        let transposed = self.tensor.permuted(self.site, &[0, 2, 1]);
        if !self.dtype().is_complex() {
            return self.with(transposed);
        }
        self.with(transposed?.conjugate(self.site))
    }

    pub(super) fn binary<'a>(&self, op: BinaryOp, other: impl Into<Input<'a>>) -> Result<Self> {
        self.with(self.tensor.binary(self.site, op, other))
    }

    pub(super) fn times(&self, right: &Self) -> Result<Self> {
        self.with(matmul(&self.tensor, self.site, (&right.tensor).into()))
    }

    /// These matrices less the products of `left` and `right`.
    pub(super) fn minus_product(&self, left: &Self, right: &Self) -> Result<Self> {
        self.binary(BinaryOp::Sub, &left.times(right)?.tensor)?
            .stored()
    }
}

impl Output<'_> {
    pub(super) fn view_mut(&mut self) -> DynViewMut<'_> {
        self.items.view_mut()
    }

    pub(super) fn finish(self) -> Result<Stack> {
        let Stack { tensor, site } = self.beside;
        let bytes = self.items.into_bytes();
        let written = Untyped::from_bytes(tensor.graph(), *site, bytes, self.dtype, &self.shape);
        self.beside.with(written)
    }
}
