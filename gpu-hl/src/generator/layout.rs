//! Shapes and strides. Axes are listed as NumPy lists them, so the last runs fastest.

use smallvec::SmallVec;

use crate::Order;

/// The extent of each axis.
pub(crate) type Extents = SmallVec<[usize; 4]>;

/// How many elements apart the neighbours along each axis are stored.
pub(crate) type Strides = SmallVec<[i64; 4]>;

/// The shape that two shapes broadcast to, if they do. They are aligned from their last axes.
pub(crate) fn broadcast(first: &[usize], second: &[usize]) -> Option<Extents> {
    let (longer, shorter) = if first.len() >= second.len() {
        (first, second)
    } else {
        (second, first)
    };
    let mut common = Extents::from_slice(longer);
    for (common, &extent) in common.iter_mut().rev().zip(shorter.iter().rev()) {
        if *common == 1 {
            *common = extent;
        } else if extent != 1 && extent != *common {
            return None;
        }
    }
    Some(common)
}

/// The strides of elements that are stored row by row, with no gaps.
pub(crate) fn row_major_strides(extents: &[usize]) -> Strides {
    let mut strides = Strides::from_elem(1, extents.len());
    for axis in (1..extents.len()).rev() {
        // Only a shape with no elements can overflow, and its strides are never used.
        strides[axis - 1] = strides[axis].wrapping_mul(extents[axis] as i64);
    }
    strides
}

/// A list with an item for each axis, turned so that the axis which runs fastest in `order` comes
/// last. Doing it again undoes it.
pub(crate) fn fastest_last(extents: &[usize], order: Order) -> Extents {
    match order {
        Order::RowMajor => Extents::from_slice(extents),
        Order::ColumnMajor => extents.iter().rev().copied().collect(),
    }
}

/// The strides of an array that is stored in `order` with no gaps, when it is broadcast to `rank`
/// axes. They are 0 wherever it has one element.
pub(crate) fn broadcast_strides(extents: &[usize], order: Order, rank: usize) -> Strides {
    let mut own = row_major_strides(&fastest_last(extents, order));
    if order == Order::ColumnMajor {
        own.reverse();
    }
    let mut strides = Strides::from_elem(0, rank - extents.len());
    strides.extend(
        own.into_iter()
            .zip(extents)
            .map(|(stride, &extent)| if extent == 1 { 0 } else { stride }),
    );
    strides
}

/// The number of elements of a shape that is known to have a countable number.
pub(crate) fn count(extents: &[usize]) -> usize {
    let multiply = |product: usize, &extent: &usize| product.wrapping_mul(extent);
    extents.iter().fold(1, multiply)
}
