//! Binary search of many needles.

mod kernels;

use super::index_type::IndexType;
use super::sort::DynOrder;
use crate::lang::dynamic::{DynView, Item, Type};
use crate::lang::{Arithmetic, Data, Integer, Op, Real, op, select};
use crate::lazy::{Input, Lazy, Output, Sink};
use crate::runtime::with_fitting_groups;
use crate::{LaunchConfig, Result, Stream};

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
        let less = by_value(Type::of::<T>())?;
        self.lower_bounds_by(sorted, needles, less.retyped(), places)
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
        let less = by_value(Type::of::<T>())?;
        self.upper_bounds_by(sorted, needles, less.retyped(), places)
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
        let search = Search {
            is_upper: false,
            item: Type::of::<T>(),
            place: IndexType::of::<I>(),
            less: less.retyped(),
        };
        search.run(
            self,
            sorted.lazy().erased(),
            needles.lazy().erased(),
            places.sink().erased(),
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
        let search = Search {
            is_upper: true,
            item: Type::of::<T>(),
            place: IndexType::of::<I>(),
            less: less.retyped(),
        };
        search.run(
            self,
            sorted.lazy().erased(),
            needles.lazy().erased(),
            places.sink().erased(),
        )
    }
}

/// As [`Stream::lower_bounds`] or [`Stream::upper_bounds`], for `places` that are `i64`s.
pub(super) fn bounds<'a>(
    stream: &Stream,
    is_upper: bool,
    sorted: DynView<'a>,
    needles: DynView<'a>,
    places: Sink<'a, Item>,
) -> Result<()> {
    let search = Search {
        is_upper,
        item: sorted.item,
        place: IndexType::of::<i64>(),
        less: by_value(sorted.item)?,
    };
    search.run(stream, sorted.input(), needles.input(), places)
}

/// The order of a sort, except that the two zeros are equal. They are neighbours there, so it suits
/// what a sort gives.
fn by_value(item: Type) -> Result<Op<'static, (Item, Item), bool>> {
    let key = op!(|x: Item| select(x == Item::ZERO, Item::ZERO, x));
    DynOrder::by_key(key.with_types(Item::is(item)).retyped(), item)
        .less()
        .map(Op::retyped)
}

struct Search<'a> {
    /// Whether a needle goes after the items that equal it.
    is_upper: bool,
    item: Type,
    place: IndexType,
    less: Op<'a, (Item, Item), bool>,
}

impl<'a> Search<'a> {
    fn run(
        self,
        stream: &Stream,
        sorted: Lazy<'a, Item>,
        needles: Lazy<'a, Item>,
        places: Sink<'a, Item>,
    ) -> Result<()> {
        let (needles, places) = places.aligned_with(needles)?;
        let len = sorted.capacity()?;
        let count = needles.capacity()?;
        places.require(count, "a search")?;
        self.place.require_room(len, "places among", len)?;
        let mut places = places.map_from(self.place.conversion());
        if needles.is_exact() {
            // SAFETY: the kernel writes a place for every needle.
            places = unsafe { places.overwritten(count) };
        }
        let target = stream.device().target();
        with_fitting_groups(|| {
            let group = target.fit_group(GROUP);
            let groups = count.div_ceil(group).min(target.max_grid[0] as usize);
            let config = LaunchConfig::grid(groups).group(group);
            let arguments = (self.is_upper, &sorted, &needles, &self.less, &mut places);
            kernels::search::launch(stream, config, self.item, arguments)
        })
    }
}
