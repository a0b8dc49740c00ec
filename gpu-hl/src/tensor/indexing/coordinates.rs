//! An index that has tensors in it, as the coordinates of each element that it selects.

use std::sync::Arc;

use super::resolve::Resolved;
use crate::Result;
use crate::generator::layout::{self, Extents};
use crate::tensor::Site;
use crate::tensor::basic::broadcast_shapes;
use crate::tensor::graph::{Graph, IndexMap, Move, Operation, Source, Untyped};

pub(super) struct Coordinates {
    /// The indexed tensor, with the axes of each mask merged into one.
    pub source: Untyped,
    /// One for each axis of the source. They broadcast to `shape`.
    pub along: Vec<Untyped>,
    /// The axes of the source whose coordinates the user's tensors give.
    pub indexed_axes: Extents,
    /// Of the selection.
    pub shape: Extents,
    /// Whether an element may be selected more than once.
    pub may_repeat: bool,
}

impl Coordinates {
    /// It waits for any masks.
    pub(super) fn new(x: &Untyped, site: Site, index: &Resolved) -> Result<Self> {
        let mut indices = Vec::new();
        for entry in &index.tensors {
            indices.push(if entry.is_mask() {
                entry.tensor.true_positions(site)?
            } else {
                entry.tensor.clone()
            });
        }
        let common = broadcast_shapes(site, indices.iter().map(Untyped::shape))?;
        let shape = index.shape_with(&common);
        let count = layout::count(&common);
        let mut pairs = index.tensors.iter().zip(&indices);
        let has_full_mask =
            pairs.any(|(entry, positions)| entry.is_mask() && positions.count() == count);

        // The region's moves, with none along the axes that the tensors give the result.
        let mut map = index.region.map.clone();
        map.moves
            .insert_many(index.leading_axes, common.iter().map(|_| Move::NONE));

        let mut merged = Extents::new();
        let mut along = Vec::new();
        let mut indexed_axes = Extents::new();
        let mut entries = index.tensors.iter().zip(&indices).peekable();
        let mut axis = 0;
        while axis < x.rank() || entries.peek().is_some() {
            if let Some((entry, indices)) = entries.next_if(|(entry, _)| entry.axes.start == axis) {
                indexed_axes.push(merged.len());
                merged.push(layout::count(&x.shape()[entry.axes.clone()]));
                along.push(index.align(site, indices)?);
                axis = entry.axes.end;
            } else {
                merged.push(x.shape()[axis]);
                along.push(mapped_positions(x, site, &map, &shape, axis)?);
                axis += 1;
            }
        }
        let source = x.reshaped(site, &merged)?;
        Ok(Self {
            source,
            along,
            indexed_axes,
            shape,
            may_repeat: count > 1 && !has_full_mask,
        })
    }
}

/// The coordinate along `axis` of `x` for each element of its view of `shape` through `map`.
fn mapped_positions(
    x: &Untyped,
    site: Site,
    map: &IndexMap,
    shape: &[usize],
    axis: usize,
) -> Result<Untyped> {
    let moves = map.moves.iter().map(|&Move { axis: moved, step }| {
        if moved == axis {
            Move { axis: 0, step }
        } else {
            Move::NONE
        }
    });
    let mut line_map = IndexMap::from_start(moves, 1);
    line_map.starts[0] = map.starts[axis];
    Untyped::positions(x.graph(), site, x.shape()[axis])?.viewed(site, line_map, shape)
}

/// Fails if a selection of `shape` has elements, and the source has none to give.
pub(super) fn check_source(site: Site, source: &[usize], shape: &[usize]) -> Result<()> {
    if source.contains(&0) && !shape.contains(&0) {
        return Err(site.refuse(format_args!(
            "every index is out of range for the shape {source:?}, which has no elements"
        )));
    }
    Ok(())
}

impl Untyped {
    /// The coordinates along `axis` of `shape`, with one element along the later axes, so that they
    /// broadcast to it.
    pub(in crate::tensor) fn positions_along(
        graph: &Arc<Graph>,
        site: Site,
        shape: &[usize],
        axis: usize,
    ) -> Result<Self> {
        let mut column = Extents::from_elem(1, shape.len() - axis);
        column[0] = shape[axis];
        Self::positions(graph, site, shape[axis])?.reshaped(site, &column)
    }

    /// The elements at `coordinates`, which are integers, one for each axis, and broadcast to
    /// `shape`.
    pub(in crate::tensor) fn gathered(
        &self,
        site: Site,
        coordinates: &[Self],
        shape: &[usize],
    ) -> Result<Self> {
        check_source(site, self.shape(), shape)?;
        if coordinates.is_empty() {
            return self.broadcast_to(site, shape);
        }
        let sources: Vec<_> = std::iter::once(self)
            .chain(coordinates)
            .map(Source::Tensor)
            .collect();
        self.graph()
            .pending(site, Operation::Gather, &sources, self.dtype(), shape)
    }
}
