//! How elements are arranged along axes.

use smallvec::SmallVec;

use crate::{Error, Result};

/// Which axis runs fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// The last, as in C and NumPy.
    #[default]
    RowMajor,
    /// The first, as in Fortran and MATLAB.
    ColumnMajor,
}

/// The orders of the arrays among a launch's arguments. A kernel sees each as it is stored, so they
/// must agree.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::runtime) struct Orders(u8);

impl Orders {
    #[inline(always)]
    pub(in crate::runtime) fn add(&mut self, order: Option<Order>) {
        self.0 |= order.map_or(0, |order| 1 << order as u8);
    }

    /// Says why the launch is refused, if it has both orders.
    #[inline(always)]
    pub(in crate::runtime) fn require_one(self) -> Result<(), &'static str> {
        match self.0 {
            0b11 => Err(
                "it is given a row-major and a column-major array, and sees each as it is stored; \
                         if it expects that, pass their `view()` or `view_mut()`",
            ),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub extents: SmallVec<[usize; 4]>,
    pub order: Order,
}

impl Shape {
    /// The number of elements that `extents` hold.
    pub(crate) fn count(extents: &[usize]) -> Result<usize> {
        let product = extents
            .iter()
            .try_fold(1usize, |product, &extent| product.checked_mul(extent));
        let count = if extents.contains(&0) {
            Some(0)
        } else {
            product
        };
        count.ok_or_else(|| {
            Error::invalid(format!(
                "the shape {extents:?} has too many elements to count"
            ))
        })
    }

    /// The extents from that of the axis which runs fastest in `order`. Doing it again undoes it.
    pub(crate) fn fastest_first(extents: &[usize], order: Order) -> SmallVec<[usize; 4]> {
        match order {
            Order::RowMajor => extents.iter().rev().copied().collect(),
            Order::ColumnMajor => extents.into(),
        }
    }

    /// Whether the two orders store an array with these extents differently.
    pub(crate) fn order_matters(extents: &[usize]) -> bool {
        !extents.contains(&0) && extents.iter().filter(|&&extent| extent > 1).count() > 1
    }

    /// Whether two shapes are the same, or differ in their number of axes only by axes of extent 1.
    pub(crate) fn same_extents(first: &[usize], second: &[usize]) -> bool {
        let is_long = |extent: &&usize| **extent != 1;
        match first.len() == second.len() {
            true => first == second,
            false => first
                .iter()
                .filter(is_long)
                .eq(second.iter().filter(is_long)),
        }
    }

    /// Whether `len` adjacent elements are a whole element, row, plane or the like of an array with
    /// these extents.
    pub(crate) fn is_block_length(fastest_first: &[usize], len: usize) -> bool {
        (0..=fastest_first.len())
            .any(|axes| Self::count(&fastest_first[..axes]).is_ok_and(|count| count == len))
    }

    /// A shape for exactly `len` elements.
    pub(super) fn holding(len: usize, extents: &[usize], order: Order) -> Result<Self> {
        match Self::count(extents)? {
            count if count == len => Ok(Self {
                extents: extents.into(),
                order,
            }),
            count => Err(Error::invalid(format!(
                "the shape {extents:?} has {count} elements, but there are {len}"
            ))),
        }
    }
}
