//! Slices, transposes and broadcasts, as maps of indices.

use smallvec::SmallVec;

use crate::generator::layout::{self, row_major_strides};

/// Which element of its source a view has at each of its own coordinates.
///
/// Along each axis of the source, the coordinate is a start plus each of the view's coordinates
/// that move along that axis times its step. Whoever makes a map keeps that within the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::tensor) struct IndexMap {
    /// One for each axis of the view.
    pub moves: SmallVec<[Move; 4]>,
    /// One for each axis of the source.
    pub starts: SmallVec<[i64; 4]>,
}

/// What one step along an axis of a view does in its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::tensor) struct Move {
    /// It is 0, and means nothing, if the step is 0.
    pub axis: usize,
    pub step: i64,
}

impl Move {
    /// For an axis that is new, or broadcast.
    pub(in crate::tensor) const NONE: Self = Self { axis: 0, step: 0 };

    /// For an axis of `extent`. One of a single element never moves.
    pub(in crate::tensor) fn along(axis: usize, step: i64, extent: usize) -> Self {
        if extent > 1 && step != 0 {
            Self { axis, step }
        } else {
            Self::NONE
        }
    }
}

impl IndexMap {
    /// The map with these `moves` that starts at the first element of a source of `rank` axes.
    pub(in crate::tensor) fn from_start(
        moves: impl IntoIterator<Item = Move>,
        rank: usize,
    ) -> Self {
        Self {
            moves: moves.into_iter().collect(),
            starts: SmallVec::from_elem(0, rank),
        }
    }

    /// The map that changes nothing.
    pub(in crate::tensor) fn identity(shape: &[usize]) -> Self {
        let moves = shape
            .iter()
            .enumerate()
            .map(|(axis, &extent)| Move::along(axis, 1, extent));
        Self::from_start(moves, shape.len())
    }

    /// The map into the source of `inner`, whose view is this one's source.
    pub(super) fn through(&self, inner: &Self) -> Self {
        let mut starts = inner.starts.clone();
        for (&start, inner_move) in self.starts.iter().zip(&inner.moves) {
            if inner_move.step != 0 {
                starts[inner_move.axis] += start * inner_move.step;
            }
        }
        let onward = |outer: &Move| match outer.step {
            0 => Move::NONE,
            step => Move {
                step: step * inner.moves[outer.axis].step,
                ..inner.moves[outer.axis]
            },
        };
        Self {
            moves: self.moves.iter().map(onward).collect(),
            starts,
        }
    }

    /// The position in the source of a view's first element, if its others follow in order.
    pub(in crate::tensor) fn contiguous_start(
        &self,
        shape: &[usize],
        source: &[usize],
    ) -> Option<usize> {
        let source_strides = row_major_strides(source);
        let own_strides = row_major_strides(shape);
        let follows = |axis: usize| {
            let Move {
                axis: source_axis,
                step,
            } = self.moves[axis];
            shape[axis] == 1 || step != 0 && step * source_strides[source_axis] == own_strides[axis]
        };
        let offsets = self
            .starts
            .iter()
            .zip(&source_strides)
            .map(|(start, stride)| start * stride);
        (0..shape.len())
            .all(follows)
            .then(|| offsets.sum::<i64>() as usize)
    }

    /// Whether the view has all of the source's elements, in their order.
    pub(in crate::tensor) fn keeps_all(&self, shape: &[usize], source: &[usize]) -> bool {
        layout::count(shape) == layout::count(source)
            && self.contiguous_start(shape, source).is_some()
    }
}
