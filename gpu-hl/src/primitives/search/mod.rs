//! Binary search of many needles.

mod kernels;

use super::SortOrder;
use crate::lang::{Data, Integer, Op, Real, op, select};
use crate::lazy::{Input, Lazy, Output, Sink};
use crate::runtime::with_fitting_groups;
use crate::{Error, LaunchConfig, Result, Stream};

/// Small enough for any device, and large enough for all to be busy.
const GROUP: usize = 256;

impl Stream {
    /// For each of `needles`, the number of items of `sorted` that are less: the first place where
    /// it could be inserted.
    ///
    /// `sorted` is in the order that [`sort`](Self::sort) gives. If not, the places are
    /// unspecified, but within it. -0 and +0 are equal here, and may be in any order.
    ///
    /// # Errors
    /// If `places` is shorter than `needles`, or its integers cannot hold the length of `sorted`.
    pub fn lower_bounds<'a, T: Real, I: Integer>(
        &self,
        sorted: impl Input<'a, Item = T>,
        needles: impl Input<'a, Item = T>,
        places: impl Output<'a, Item = I>,
    ) -> Result<()> {
        self.lower_bounds_by(sorted, needles, by_value()?, places)
    }

    /// For each of `needles`, the number of items of `sorted` that are not greater: the last place
    /// where it could be inserted.
    ///
    /// # Errors
    /// As [`lower_bounds`](Self::lower_bounds).
    pub fn upper_bounds<'a, T: Real, I: Integer>(
        &self,
        sorted: impl Input<'a, Item = T>,
        needles: impl Input<'a, Item = T>,
        places: impl Output<'a, Item = I>,
    ) -> Result<()> {
        self.upper_bounds_by(sorted, needles, by_value()?, places)
    }

    /// As [`lower_bounds`](Self::lower_bounds), among items that are sorted by `less`.
    ///
    /// # Errors
    /// As [`lower_bounds`](Self::lower_bounds).
    pub fn lower_bounds_by<'a, T: Data, I: Integer>(
        &self,
        sorted: impl Input<'a, Item = T>,
        needles: impl Input<'a, Item = T>,
        less: Op<'a, (T, T), bool>,
        places: impl Output<'a, Item = I>,
    ) -> Result<()> {
        search(
            self,
            false,
            sorted.lazy(),
            needles.lazy(),
            less,
            places.sink(),
        )
    }

    /// As [`upper_bounds`](Self::upper_bounds), among items that are sorted by `less`.
    ///
    /// # Errors
    /// As [`lower_bounds`](Self::lower_bounds).
    pub fn upper_bounds_by<'a, T: Data, I: Integer>(
        &self,
        sorted: impl Input<'a, Item = T>,
        needles: impl Input<'a, Item = T>,
        less: Op<'a, (T, T), bool>,
        places: impl Output<'a, Item = I>,
    ) -> Result<()> {
        search(
            self,
            true,
            sorted.lazy(),
            needles.lazy(),
            less,
            places.sink(),
        )
    }
}

/// The order of a sort, except that the two zeros are equal. They are neighbours there, so it suits
/// what a sort gives.
fn by_value<'a, T: Real>() -> Result<Op<'a, (T, T), bool>> {
    SortOrder::by_key(op!(|x: T| select(x == T::ZERO, T::ZERO, x))).less()
}

fn search<'a, T: Data, I: Integer>(
    stream: &Stream,
    is_upper: bool,
    sorted: Lazy<'a, T>,
    needles: Lazy<'a, T>,
    less: Op<'a, (T, T), bool>,
    places: Sink<'a, I>,
) -> Result<()> {
    let (needles, places) = places.aligned_with(needles)?;
    let len = sorted.capacity()?;
    let count = needles.capacity()?;
    places.require(count, "a search")?;
    require_room::<I>(len, "places among", len)?;
    let mut places = if needles.is_exact() {
        // SAFETY: the kernel writes a place for every needle.
        unsafe { places.overwritten(count) }
    } else {
        places
    };
    let target = stream.device().target();
    with_fitting_groups(|| {
        let group = target.fit_group(GROUP);
        let config =
            LaunchConfig::grid(count.div_ceil(group).min(target.max_grid[0] as usize)).group(group);
        kernels::search::<T, I>::launch(
            stream,
            config,
            (is_upper, &sorted, &needles, &less, &mut places),
        )
    })
}

/// Fails unless an `I` can hold `greatest`, which it needs for `what` so many `items`.
pub(super) fn require_room<I: Integer>(greatest: usize, what: &str, items: usize) -> Result<()> {
    let mut room = 0;
    I::GREATEST.scalars(&mut |constant| room = constant.to_int().unwrap_or(0));
    match greatest as i128 > room {
        true => Err(Error::invalid(format!(
            "a `{}` cannot hold the {what} {items} items",
            std::any::type_name::<I>()
        ))),
        false => Ok(()),
    }
}
