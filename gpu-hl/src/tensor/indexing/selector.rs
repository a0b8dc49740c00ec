//! What stands between the brackets of an index.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use crate::tensor::{AnyTensor, Bitwise, Tensor, Whole};

/// Lists [`Selector`](crate::tensor::Selector)s, as the brackets of an index do in NumPy.
///
/// | Here | In NumPy | Selects |
/// |---|---|---|
/// | `2`, `-1` | `2`, `-1` | One position, and drops the axis |
/// | `..`, `1..-1`, `..=3` | `:`, `1:-1`, `:4` | A range, whose ends are clamped to the axis |
/// | `..;2`, `5..1;-1` | `::2`, `5:1:-1` | A range with a step |
/// | `NewAxis` | `None` | Nothing, and adds an axis of one element |
/// | `...` | `...` | All of the axes that the others leave |
/// | `&indices` | `indices` | The positions in a tensor of integers |
/// | `&mask` | `mask` | The places where a tensor of `bool` is true |
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::<i32>::arange(&stream, 0..12).reshape([3, 4]);
/// assert_eq!(x.at(s![1.., ..;-2]).to_vec()?, [7, 5, 11, 9]);
/// assert_eq!(x.at(s![..., -1, NewAxis]).shape(), [3, 1]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    (@after [$($done:expr,)*]) => {{
        // `1..-1` is not empty here.
        #[allow(clippy::reversed_empty_ranges)]
        let selectors: [$crate::tensor::Selector; <[&str]>::len(&[$(stringify!($done)),*])] =
            [$($done),*];
        selectors
    }};
    (@after [$($done:expr,)*] ... $(, $($rest:tt)*)?) => {
        $crate::s!(@after [$($done,)* $crate::tensor::Selector::ELLIPSIS,] $($($rest)*)?)
    };
    (@after [$($done:expr,)*] $range:expr; $step:expr $(, $($rest:tt)*)?) => {
        $crate::s!(
            @after [$($done,)* $crate::tensor::Selector::range($range, $step),] $($($rest)*)?
        )
    };
    (@after [$($done:expr,)*] $one:expr $(, $($rest:tt)*)?) => {
        $crate::s!(@after [$($done,)* $crate::tensor::Selector::from($one),] $($($rest)*)?)
    };
    (@after $($rest:tt)*) => {
        compile_error!("`s!` takes selectors between commas, as in `s![0, 1..-1, ..;2, ...]`")
    };
    ($($selectors:tt)*) => {
        $crate::s!(@after [] $($selectors)*)
    };
}

/// What an index says of one axis, or of several. [`s!`](crate::s) lists the kinds, and makes them.
///
/// A program that builds an index at run time makes them with `From`, and keeps them in a `Vec`.
#[derive(Clone, Debug)]
pub struct Selector(pub(super) Kind);

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Position(i64),
    Slice(Slice),
    NewAxis,
    Ellipsis,
    /// Of indices, or a mask.
    Tensor(AnyTensor),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    start: Option<i64>,
    end: Bound<i64>,
    pub step: i64,
}

/// In an index, a new axis of one element.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "newaxis")]
pub struct NewAxis;

/// A whole index: what [`s!`](crate::s) gives, a slice or a `Vec` of [`Selector`]s, or a single
/// position, range or tensor.
#[diagnostic::on_unimplemented(
    message = "a tensor cannot be indexed by `{Self}`",
    note = "an index is an integer, a range, a tensor of integers, a mask, or several in `s![]`"
)]
pub trait Selection: sealed::Selection {}

/// A range of [`Whole`] numbers, of any of Rust's six kinds.
pub trait Interval: sealed::Interval {}

mod sealed {
    use super::{Bound, Selector};

    pub trait Selection {
        fn into_selectors(self) -> impl AsRef<[Selector]>;
    }

    pub trait Interval {
        fn ends(&self) -> (Option<i64>, Bound<i64>);
    }
}

impl Selector {
    /// `...`: all of the axes that the other selectors leave.
    pub const ELLIPSIS: Self = Self(Kind::Ellipsis);

    /// `range;step`. With a negative step, the range runs down from its start to its end.
    pub fn range(range: impl Interval, step: impl Whole) -> Self {
        let (start, end) = range.ends();
        Self(Kind::Slice(Slice {
            start,
            end,
            step: step.to_i64(),
        }))
    }
}

impl Slice {
    pub(super) const WHOLE: Self = Self {
        start: None,
        end: Bound::Unbounded,
        step: 1,
    };

    /// Its first position along an axis of `extent`, and its length. The step is not zero.
    pub(super) fn within(self, extent: usize) -> (i64, usize) {
        let extent = extent as i64;
        let direction = self.step.signum();
        let from_start = |position: i64| {
            if position < 0 {
                position + extent
            } else {
                position
            }
        };
        // Where the whole axis would start, and the position that would come after its last.
        let (first, past_last) = if direction > 0 {
            (0, extent)
        } else {
            (extent - 1, -1)
        };
        let clamp = |position: i64| position.clamp(first.min(past_last), first.max(past_last));

        let start = self.start.map_or(first, |start| clamp(from_start(start)));
        let end = match self.end {
            Bound::Excluded(end) => clamp(from_start(end)),
            Bound::Included(end) => clamp(from_start(end).saturating_add(direction)),
            Bound::Unbounded => past_last,
        };
        let distance = ((end - start) * direction).max(0).unsigned_abs();
        (start, distance.div_ceil(self.step.unsigned_abs()) as usize)
    }
}

impl<W: Whole> From<W> for Selector {
    fn from(position: W) -> Self {
        Self(Kind::Position(position.to_i64()))
    }
}

impl From<NewAxis> for Selector {
    fn from(_: NewAxis) -> Self {
        Self(Kind::NewAxis)
    }
}

impl<T: Bitwise> From<Tensor<T>> for Selector {
    fn from(tensor: Tensor<T>) -> Self {
        Self(Kind::Tensor(tensor.into_any()))
    }
}

impl<T: Bitwise> From<&Tensor<T>> for Selector {
    fn from(tensor: &Tensor<T>) -> Self {
        tensor.clone().into()
    }
}

fn ends_of<W: Whole>(range: &impl RangeBounds<W>) -> (Option<i64>, Bound<i64>) {
    let start = match range.start_bound() {
        Bound::Included(start) => Some(start.to_i64()),
        _ => None,
    };
    (start, range.end_bound().map(|end| end.to_i64()))
}

macro_rules! intervals {
    ($([$($generics:tt)*] $range:ty, $bound:ty;)*) => {$(
        impl<$($generics)*> sealed::Interval for $range {
            fn ends(&self) -> (Option<i64>, Bound<i64>) {
                ends_of::<$bound>(self)
            }
        }

        impl<$($generics)*> Interval for $range {}

        impl<$($generics)*> From<$range> for Selector {
            fn from(range: $range) -> Self {
                Self::range(range, 1)
            }
        }
    )*};
}
intervals! {
    [] RangeFull, i64;
    [W: Whole] Range<W>, W;
    [W: Whole] RangeFrom<W>, W;
    [W: Whole] RangeTo<W>, W;
    [W: Whole] RangeInclusive<W>, W;
    [W: Whole] RangeToInclusive<W>, W;
}

impl<S: Into<Selector>> sealed::Selection for S {
    fn into_selectors(self) -> impl AsRef<[Selector]> {
        [self.into()]
    }
}

#[diagnostic::do_not_recommend]
impl<S: Into<Selector>> Selection for S {}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        impl<$($generics)*> sealed::Selection for $list {
            fn into_selectors(self) -> impl AsRef<[Selector]> {
                self
            }
        }

        impl<$($generics)*> Selection for $list {}
    )*};
}
lists! {
    [const N: usize] [Selector; N];
    [const N: usize] &[Selector; N];
    [] &[Selector];
    [] Vec<Selector>;
    [] &Vec<Selector>;
}
