//! Axes and shapes, in the forms that a caller may give them.

use std::ops::RangeFull;

use smallvec::SmallVec;

use super::Site;
use super::graph::AxisMask;
use crate::Result;
use crate::generator::layout::Extents;

pub(super) type Numbers = SmallVec<[i64; 4]>;

pub(super) mod sealed {
    use super::{AxisList, Numbers};

    pub trait Whole {
        /// It saturates.
        fn to_i64(self) -> i64;
    }

    pub trait List {
        fn numbers(&self) -> Numbers;
    }

    pub trait Axes {
        fn list(&self) -> AxisList;
    }
}

/// An integer of any usual type, as an axis, an extent or an index. A negative axis or index counts
/// from the end.
pub trait Whole: sealed::Whole + Copy {}

/// One [`Whole`] number, or an array, a slice or a `Vec` of them, such as a shape.
pub trait Wholes: sealed::List {}

/// The axes that a function works along: one, several as [`Wholes`], all as `..`, or any of those
/// in [`KeepDims`].
pub trait Axes: sealed::Axes {}

/// Makes a reduction keep these axes with an extent of 1, so that its result broadcasts against its
/// input.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "keepdims")]
pub struct KeepDims<A>(pub A);

/// [`Axes`] as a value.
#[derive(Clone, Debug)]
pub struct AxisList {
    /// Nothing for all.
    pub(super) axes: Option<Numbers>,
    pub(super) keeps_dims: bool,
}

macro_rules! wholes {
    ($($type:ty),*) => {$(
        impl sealed::Whole for $type {
            #[inline]
            fn to_i64(self) -> i64 {
                i64::try_from(self).unwrap_or(i64::MAX)
            }
        }

        impl Whole for $type {}

        impl sealed::List for $type {
            #[inline]
            fn numbers(&self) -> Numbers {
                Numbers::from_slice(&[sealed::Whole::to_i64(*self)])
            }
        }

        impl Wholes for $type {}
    )*};
}
wholes!(i32, u32, i64, u64, isize, usize);

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        impl<W: Whole, $($generics)*> sealed::List for $list {
            fn numbers(&self) -> Numbers {
                self.iter().map(|&number| number.to_i64()).collect()
            }
        }

        impl<W: Whole, $($generics)*> Wholes for $list {}
    )*};
}
lists! {
    [const N: usize] [W; N];
    [const N: usize] &[W; N];
    [] &[W];
    [] Vec<W>;
    [] &Vec<W>;
}

impl<L: Wholes> sealed::Axes for L {
    fn list(&self) -> AxisList {
        AxisList {
            axes: Some(self.numbers()),
            keeps_dims: false,
        }
    }
}

impl sealed::Axes for RangeFull {
    fn list(&self) -> AxisList {
        AxisList::ALL
    }
}

impl<A: Axes> sealed::Axes for KeepDims<A> {
    fn list(&self) -> AxisList {
        AxisList {
            keeps_dims: true,
            ..self.0.list()
        }
    }
}

impl<L: Wholes> Axes for L {}
impl Axes for RangeFull {}
impl<A: Axes> Axes for KeepDims<A> {}

impl AxisList {
    pub(super) const ALL: Self = Self {
        axes: None,
        keeps_dims: false,
    };

    pub(super) fn one(axis: i64) -> Self {
        Self {
            axes: Some(Numbers::from_slice(&[axis])),
            keeps_dims: false,
        }
    }

    /// Which axes of `shape` it names. Fails if one is not there, or is named twice.
    pub(super) fn mask(&self, site: Site, shape: &[usize]) -> Result<AxisMask> {
        let Some(axes) = &self.axes else {
            return Ok(((1u64 << shape.len()) - 1) as AxisMask);
        };
        let mut mask = 0;
        for &axis in axes {
            let bit = 1 << resolve_axis(site, axis, shape)?;
            if mask & bit != 0 {
                return Err(site.refuse(format_args!(
                    "{axes:?} names an axis of the shape {shape:?} twice"
                )));
            }
            mask |= bit;
        }
        Ok(mask)
    }
}

/// The position of an axis of `shape`, where a negative one counts from the end.
pub(super) fn resolve_axis(site: Site, axis: i64, shape: &[usize]) -> Result<usize> {
    let rank = shape.len() as i64;
    if !(-rank..rank).contains(&axis) {
        return Err(site.refuse(format_args!("the shape {shape:?} has no axis {axis}")));
    }
    Ok(axis.rem_euclid(rank) as usize)
}

/// Fails if one of `numbers` is negative.
pub(super) fn to_extents(site: Site, numbers: &[i64]) -> Result<Extents> {
    let extents = numbers
        .iter()
        .map(|&number| usize::try_from(number).ok())
        .collect::<Option<_>>();
    extents.ok_or_else(|| site.refuse(format_args!("the shape {numbers:?} has a negative extent")))
}
