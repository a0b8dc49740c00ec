//! Which stored element each array has at each index.
//!
//! Axes here are listed so that `idx` runs fastest along the last, which makes both orders one
//! case.

use smallvec::SmallVec;

use crate::Order;
use crate::generator::layout::{self, Extents, Strides};
use crate::runtime::Shape;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Geometry {
    pub count: usize,
    pub extents: Extents,
    /// For each operand. Nothing if it is stored in the order of `idx`, or has no shape.
    pub strides: SmallVec<[Option<Strides>; 4]>,
}

/// The shape that `shapes` broadcast to, if they do, in the user's order.
pub(super) fn broadcast<'a>(
    shapes: impl Iterator<Item = &'a [usize]>,
    order: Order,
) -> Option<Extents> {
    let mut common = Extents::new();
    for shape in shapes {
        common = layout::broadcast(&common, &layout::fastest_last(shape, order))?;
    }
    Some(layout::fastest_last(&common, order))
}

impl Geometry {
    /// Lays `arrays` over `shape`, which they broadcast to and which has `count` elements.
    pub(super) fn new<'a>(
        shape: &[usize],
        count: usize,
        order: Order,
        arrays: impl Iterator<Item = Option<&'a Shape>>,
    ) -> Self {
        let extents = layout::fastest_last(shape, order);
        let adjacent = layout::broadcast_strides(&extents, Order::RowMajor, extents.len());
        let strided = |array: &Shape| {
            // Listing an array's axes in reverse turns each order into the other.
            let stored = if array.order == order {
                Order::RowMajor
            } else {
                Order::ColumnMajor
            };
            let own_extents = layout::fastest_last(&array.extents, order);
            let strides = layout::broadcast_strides(&own_extents, stored, extents.len());
            (strides != adjacent).then_some(strides)
        };
        let strides = arrays.map(|array| array.and_then(strided)).collect();
        Self {
            count,
            extents,
            strides,
        }
    }

    /// Keeps only the axes that some array needs told apart. Each costs a division wherever the
    /// snippet computes an index of its own.
    pub(super) fn collapse(&mut self) {
        if self.strides.iter().all(Option::is_none) {
            return self.extents.clear();
        }
        for axis in (0..self.extents.len()).rev() {
            if self.extents[axis] == 1 {
                self.remove(axis);
            }
        }
        for inner in (1..self.extents.len()).rev() {
            let extent = self.extents[inner];
            let runs_on = |strides: &Strides| strides[inner - 1] == strides[inner] * extent as i64;
            if self.strides.iter().flatten().all(runs_on) {
                self.extents[inner] *= self.extents[inner - 1];
                self.remove(inner - 1);
            }
        }
    }

    fn remove(&mut self, axis: usize) {
        self.extents.remove(axis);
        for strides in self.strides.iter_mut().flatten() {
            strides.remove(axis);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collapsed(shapes: &[(&[usize], Order)]) -> (Vec<usize>, Vec<Option<Vec<i64>>>) {
        let arrays: Vec<_> = shapes
            .iter()
            .map(|&(extents, order)| Shape {
                extents: extents.into(),
                order,
            })
            .collect();
        let shape = broadcast(shapes.iter().map(|(extents, _)| *extents), Order::RowMajor).unwrap();
        let count = shape.iter().product();
        let mut geometry = Geometry::new(&shape, count, Order::RowMajor, arrays.iter().map(Some));
        geometry.collapse();
        let strides = geometry
            .strides
            .into_iter()
            .map(|strides| strides.map(|all| all.to_vec()));
        (geometry.extents.to_vec(), strides.collect())
    }

    #[test]
    fn only_axes_that_differ_are_kept() {
        use Order::{ColumnMajor, RowMajor};
        assert_eq!(
            collapsed(&[(&[2, 3, 4], RowMajor), (&[1, 2, 3, 4], RowMajor)]),
            (vec![], vec![None, None])
        );
        assert_eq!(
            collapsed(&[(&[1, 5], ColumnMajor), (&[5], RowMajor)]),
            (vec![], vec![None, None])
        );
        assert_eq!(
            collapsed(&[(&[2, 3, 4], RowMajor), (&[], RowMajor)]),
            (vec![24], vec![None, Some(vec![0])])
        );
        assert_eq!(
            collapsed(&[(&[2, 3, 4], RowMajor), (&[3, 4], RowMajor)]),
            (vec![2, 12], vec![None, Some(vec![0, 1])])
        );
        assert_eq!(
            collapsed(&[(&[2, 3], ColumnMajor)]),
            (vec![2, 3], vec![Some(vec![1, 2])])
        );
    }
}
