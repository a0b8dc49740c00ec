//! The same elements in other places. None of this copies before the result is stored.

mod axes;
mod joining;
mod padding;
mod repeating;
mod shifting;

use std::sync::Arc;

pub use self::axes::broadcast_arrays;
pub(super) use self::joining::concat;
pub use self::padding::Padding;
pub(super) use self::padding::{pad, pad_constant};
pub(super) use self::shifting::{flip, roll};
use super::Site;
use super::graph::{IndexMap, Move, Operation, Source, Untyped};
use crate::Result;
use crate::generator::layout::{self, Extents};

/// Some of a tensor's elements, each at most once.
#[derive(Clone)]
pub(super) struct Region {
    pub map: IndexMap,
    pub shape: Extents,
}

impl Region {
    pub(super) fn whole(shape: &[usize]) -> Self {
        Self {
            map: IndexMap::identity(shape),
            shape: shape.into(),
        }
    }

    /// Of a region that has the whole of `axis`, the `length` elements there from `start` on.
    pub(super) fn narrowed(mut self, axis: usize, start: usize, length: usize) -> Self {
        self.map.starts[axis] = start as i64;
        self.map.moves[axis] = Move::along(axis, 1, length);
        self.shape[axis] = length;
        self
    }
}

impl Untyped {
    /// For where `other` may become a result without being an input of a node of this one's graph.
    pub(super) fn check_stream(&self, site: Site, other: &Self) -> Result<()> {
        if !Arc::ptr_eq(self.graph(), other.graph()) {
            return Err(site.refuse("its tensors are on different streams; move one with `to`"));
        }
        Ok(())
    }

    pub(super) fn region(&self, site: Site, region: Region) -> Result<Self> {
        self.viewed(site, region.map, &region.shape)
    }

    /// This tensor, with `value` in place of `region`. The value has its type, and is broadcast.
    pub(super) fn assigned(&self, site: Site, region: Region, value: &Self) -> Result<Self> {
        self.check_stream(site, value)?;
        let value = value.broadcast_to(site, &region.shape)?;
        if layout::count(&region.shape) == 0 {
            return Ok(self.clone());
        }
        if region.map.keeps_all(&region.shape, self.shape()) {
            return value.reshaped(site, self.shape());
        }
        let sources = [Source::Tensor(self), Source::Tensor(&value)];
        let assign = Operation::Assign(region.map.into());
        self.graph()
            .pending(site, assign, &sources, self.dtype(), self.shape())
    }

    /// This tensor with a new axis of one element, which becomes `axis`.
    pub(super) fn with_new_axis(&self, site: Site, axis: usize) -> Result<Self> {
        let mut shape = Extents::from_slice(self.shape());
        shape.insert(axis, 1);
        self.reshaped(site, &shape)
    }
}

/// The extents before the last two axes, and the rows and the columns of a matrix.
pub(super) fn split_matrix_shape(site: Site, shape: &[usize]) -> Result<(&[usize], [usize; 2])> {
    match shape.split_last_chunk() {
        Some((batch, &matrix)) => Ok((batch, matrix)),
        None => Err(site.refuse(format_args!(
            "it needs two axes or more, not the shape {shape:?}"
        ))),
    }
}

/// The position of an axis that is added to `shape`. A negative one counts from the result's end.
fn resolve_new_axis(site: Site, axis: i64, shape: &[usize]) -> Result<usize> {
    let rank = shape.len() as i64 + 1;
    if !(-rank..rank).contains(&axis) {
        return Err(site.refuse(format_args!(
            "the shape {shape:?} has no place for a new axis {axis}"
        )));
    }
    Ok(axis.rem_euclid(rank) as usize)
}
