//! Broadcasting: which stored element each array has at each index.
//!
//! Axes here are listed from the one along which `idx` runs fastest, which makes both orders one
//! case.

use smallvec::SmallVec;

use crate::Order;
use crate::runtime::Shape;

pub(super) type Axes = SmallVec<[usize; 4]>;

#[derive(Debug, PartialEq)]
pub(super) struct Geometry {
    pub count: usize,
    pub extents: Axes,
    /// For each operand, its step along each axis; nothing if it is stored in the order of `idx`,
    /// or has no shape.
    pub strides: SmallVec<[Option<Axes>; 4]>,
}

/// The shape that `shapes` broadcast to, if they do, in the user's order.
pub(super) fn broadcast<'a>(
    shapes: impl Iterator<Item = &'a [usize]>,
    order: Order,
) -> Option<Axes> {
    let mut common = Axes::new();
    for shape in shapes {
        common.resize(common.len().max(shape.len()), 1);
        for (common, extent) in common.iter_mut().zip(Shape::fastest_first(shape, order)) {
            match (*common, extent) {
                (1, _) => *common = extent,
                _ if extent == 1 || extent == *common => {}
                _ => return None,
            }
        }
    }
    Some(Shape::fastest_first(&common, order))
}

impl Geometry {
    /// Lays `arrays` over `shape`, which they broadcast to and which has `count` elements.
    pub(super) fn new<'a>(
        shape: &[usize],
        count: usize,
        order: Order,
        arrays: impl Iterator<Item = Option<&'a Shape>>,
    ) -> Self {
        let extents = Shape::fastest_first(shape, order);
        let strided = |array: &Shape| {
            let own = Shape::fastest_first(
                &steps(&Shape::fastest_first(&array.extents, array.order)),
                array.order,
            );
            let mut strides = Shape::fastest_first(&own, order);
            strides.resize(extents.len(), 0);
            Some(strides).filter(|strides| *strides != steps(&extents))
        };
        let strides = arrays
            .map(|array| array.filter(|_| count > 0).and_then(strided))
            .collect();
        Self {
            count,
            extents,
            strides,
        }
    }

    /// Keeps only the axes that some array needs told apart, since each costs a division.
    pub(super) fn collapse(&mut self) {
        if self.strides.iter().all(Option::is_none) {
            return self.extents.clear();
        }
        for axis in (0..self.extents.len()).rev() {
            if self.extents[axis] == 1 {
                self.remove(axis);
            }
        }
        for axis in (1..self.extents.len()).rev() {
            let inner = self.extents[axis - 1];
            if self
                .strides
                .iter()
                .flatten()
                .all(|strides| strides[axis] == strides[axis - 1] * inner)
            {
                self.extents[axis - 1] *= self.extents[axis];
                self.remove(axis);
            }
        }
    }

    fn remove(&mut self, axis: usize) {
        self.extents.remove(axis);
        self.strides
            .iter_mut()
            .flatten()
            .for_each(|strides| _ = strides.remove(axis));
    }
}

/// The strides of adjacent elements, with 0 for an axis that has only one.
fn steps(extents: &[usize]) -> Axes {
    let step = |product: &mut usize, &extent: &usize| {
        let step = std::mem::replace(product, *product * extent);
        Some(if extent == 1 { 0 } else { step })
    };
    extents.iter().scan(1, step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collapsed(shapes: &[(&[usize], Order)]) -> (Vec<usize>, Vec<Option<Vec<usize>>>) {
        let arrays: Vec<_> = shapes
            .iter()
            .map(|&(extents, order)| Shape {
                extents: extents.into(),
                order,
            })
            .collect();
        let shape = broadcast(shapes.iter().map(|(extents, _)| *extents), Order::RowMajor).unwrap();
        let mut geometry = Geometry::new(
            &shape,
            shape.iter().product(),
            Order::RowMajor,
            arrays.iter().map(Some),
        );
        geometry.collapse();
        (
            geometry.extents.to_vec(),
            geometry
                .strides
                .into_iter()
                .map(|strides| strides.map(|s| s.to_vec()))
                .collect(),
        )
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
            (vec![12, 2], vec![None, Some(vec![1, 0])])
        );
        assert_eq!(
            collapsed(&[(&[2, 3], ColumnMajor)]),
            (vec![3, 2], vec![Some(vec![2, 1])])
        );
    }
}
