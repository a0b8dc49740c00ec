//! Stable sorts: by the digits of a key, by a comparison, and within segments.

mod first;
mod merge;
mod order;
mod policy;
mod radix;
mod rows;
mod segmented;
mod ties;

pub use order::SortOrder;
use rows::Table;

use super::Segments;
use crate::lang::{Integer, Op, Real, Storable};
use crate::lazy::{InPlace, Input, Limited};
use crate::runtime::with_fitting_groups;
use crate::{AsViewMut, Buffer, Result, Stream};

impl Stream {
    /// Sorts numbers in ascending order.
    ///
    /// Among floats, -0 comes before +0. All NaNs come last, with their own bits and in the order
    /// that they had.
    ///
    /// # Errors
    /// If there is no memory for a second copy of the items.
    pub fn sort<'a, K: Real + Storable>(&self, items: impl InPlace<'a, Item = K>) -> Result<()> {
        self.sort_with(items, SortOrder::ascending())
    }

    /// Sorts items in `order`. Those that are equal in it stay in the order that they had.
    ///
    /// # Errors
    /// As [`sort`](Self::sort), or if the order has bits that its key has not. A key function that
    /// gives one item two keys is a fault wherever that would lose an item.
    pub fn sort_with<'a, K: Storable>(
        &self,
        items: impl InPlace<'a, Item = K>,
        order: SortOrder<'_, K>,
    ) -> Result<()> {
        by_digits(
            self,
            Table::keys(items.limited(), &mut self.zeros(0)?),
            order,
        )
    }

    /// Sorts `keys` as [`sort`](Self::sort) does, and moves each of `values` with its key. It is
    /// stable.
    ///
    /// # Errors
    /// As [`sort`](Self::sort), or if the two have different lengths.
    pub fn sort_pairs<'a, K: Real + Storable, V: Storable>(
        &self,
        keys: impl InPlace<'a, Item = K>,
        values: impl InPlace<'a, Item = V>,
    ) -> Result<()> {
        self.sort_pairs_with(keys, values, SortOrder::ascending())
    }

    /// Sorts `keys` in `order`, and moves each of `values` with its key. It is stable.
    ///
    /// # Errors
    /// As [`sort_with`](Self::sort_with), or if the two have different lengths.
    pub fn sort_pairs_with<'a, K: Storable, V: Storable>(
        &self,
        keys: impl InPlace<'a, Item = K>,
        values: impl InPlace<'a, Item = V>,
        order: SortOrder<'_, K>,
    ) -> Result<()> {
        by_digits(self, Table::pairs(keys.limited(), values.limited()), order)
    }

    /// The positions of `keys` in the order that [`sort_pairs`](Self::sort_pairs) would give them.
    /// Beyond a length that is on the device, it holds zeros.
    ///
    /// # Errors
    /// As [`sort`](Self::sort), or if an `I` cannot hold every position.
    pub fn argsort<'a, I: Integer + Storable, K: Real + Storable>(
        &self,
        keys: impl Input<'a, Item = K>,
    ) -> Result<Buffer<I>> {
        self.argsort_with(keys, SortOrder::ascending())
    }

    /// As [`argsort`](Self::argsort), in `order`.
    ///
    /// # Errors
    /// As [`argsort`](Self::argsort) and [`sort_with`](Self::sort_with).
    pub fn argsort_with<'a, I: Integer + Storable, K: Storable>(
        &self,
        keys: impl Input<'a, Item = K>,
        order: SortOrder<'_, K>,
    ) -> Result<Buffer<I>> {
        let keys = keys.lazy();
        let len = keys.capacity()?;
        require_positions::<I>(len)?;
        // One launch copies the keys, but all launches read their number.
        self.undisturbed(keys.positions().is_in_a_graph(), |stream| {
            let mut copy = stream.collect(&keys)?;
            let mut positions = stream.collect(keys.positions().cast::<I>())?;
            let copy = Limited {
                view: copy.view_mut(),
                length: keys.length,
            };
            stream.sort_pairs_with(copy, &mut positions, order)?;
            Ok(positions)
        })
    }

    /// The first `count` positions of [`argsort`](Self::argsort), or all if there are fewer: the
    /// top k, in order. Beyond a length that is on the device, it holds zeros.
    ///
    /// Where these are few among many, the other keys are not sorted, but read once for each eight
    /// bits, and once more.
    ///
    /// # Errors
    /// As [`argsort`](Self::argsort).
    pub fn argsort_first<'a, I: Integer + Storable, K: Real + Storable>(
        &self,
        keys: impl Input<'a, Item = K>,
        count: usize,
    ) -> Result<Buffer<I>> {
        self.argsort_first_with(keys, count, SortOrder::ascending())
    }

    /// As [`argsort_first`](Self::argsort_first), in `order`.
    ///
    /// # Errors
    /// As [`argsort_with`](Self::argsort_with).
    pub fn argsort_first_with<'a, I: Integer + Storable, K: Storable>(
        &self,
        keys: impl Input<'a, Item = K>,
        count: usize,
        order: SortOrder<'_, K>,
    ) -> Result<Buffer<I>> {
        let keys = keys.lazy();
        let is_in_a_graph = keys.is_in_a_graph() || order.is_in_a_graph();
        self.undisturbed(is_in_a_graph, |stream| {
            first::positions(stream, &keys, count, order)
        })
    }

    /// Sorts items so that none is `less` than one before it. It is stable.
    ///
    /// If `less` contradicts itself, as `<` does where there is a NaN, the same items end in an
    /// unspecified order.
    ///
    /// # Errors
    /// As [`sort`](Self::sort).
    pub fn sort_by<'a, K: Storable>(
        &self,
        items: impl InPlace<'a, Item = K>,
        less: Op<'_, (K, K), bool>,
    ) -> Result<()> {
        by_comparison(
            self,
            Table::keys(items.limited(), &mut self.zeros(0)?),
            &less,
        )
    }

    /// Sorts `keys` as [`sort_by`](Self::sort_by) does, and moves each of `values` with its key.
    ///
    /// # Errors
    /// As [`sort_pairs`](Self::sort_pairs).
    pub fn sort_pairs_by<'a, K: Storable, V: Storable>(
        &self,
        keys: impl InPlace<'a, Item = K>,
        values: impl InPlace<'a, Item = V>,
        less: Op<'_, (K, K), bool>,
    ) -> Result<()> {
        by_comparison(self, Table::pairs(keys.limited(), values.limited()), &less)
    }

    /// Sorts each segment as [`sort`](Self::sort) does. What lies in a gap stays as it is.
    ///
    /// # Errors
    /// As [`sort`](Self::sort). A segment that runs backwards, runs past the end or overlaps
    /// another is a fault, which a later wait reports; then no item has moved.
    pub fn sort_segments<'a, K: Real + Storable>(
        &self,
        items: impl InPlace<'a, Item = K>,
        segments: Segments<'_>,
    ) -> Result<()> {
        self.sort_segments_with(items, segments, SortOrder::ascending())
    }

    /// Sorts each segment in `order`. It is stable.
    ///
    /// # Errors
    /// As [`sort_segments`](Self::sort_segments) and [`sort_with`](Self::sort_with).
    pub fn sort_segments_with<'a, K: Storable>(
        &self,
        items: impl InPlace<'a, Item = K>,
        segments: Segments<'_>,
        order: SortOrder<'_, K>,
    ) -> Result<()> {
        by_segments(
            self,
            Table::keys(items.limited(), &mut self.zeros(0)?),
            &segments,
            order,
        )
    }

    /// Sorts each segment of `keys` as [`sort`](Self::sort) does, and moves each of `values` with
    /// its key. It is stable.
    ///
    /// # Errors
    /// As [`sort_segments`](Self::sort_segments) and [`sort_pairs`](Self::sort_pairs).
    pub fn sort_segment_pairs<'a, K: Real + Storable, V: Storable>(
        &self,
        keys: impl InPlace<'a, Item = K>,
        values: impl InPlace<'a, Item = V>,
        segments: Segments<'_>,
    ) -> Result<()> {
        self.sort_segment_pairs_with(keys, values, segments, SortOrder::ascending())
    }

    /// Sorts each segment of `keys` in `order`, and moves each of `values` with its key. It is
    /// stable.
    ///
    /// # Errors
    /// As [`sort_segments`](Self::sort_segments) and [`sort_pairs_with`](Self::sort_pairs_with).
    pub fn sort_segment_pairs_with<'a, K: Storable, V: Storable>(
        &self,
        keys: impl InPlace<'a, Item = K>,
        values: impl InPlace<'a, Item = V>,
        segments: Segments<'_>,
        order: SortOrder<'_, K>,
    ) -> Result<()> {
        by_segments(
            self,
            Table::pairs(keys.limited(), values.limited()),
            &segments,
            order,
        )
    }
}

/// Fails unless an `I` holds every position among `len` keys.
fn require_positions<I: Integer>(len: usize) -> Result<()> {
    super::search::require_room::<I>(len.saturating_sub(1), "positions of", len)
}

fn by_digits<K: Storable, V: Storable>(
    stream: &Stream,
    mut table: Table<'_, K, V>,
    order: SortOrder<'_, K>,
) -> Result<()> {
    let is_in_a_graph = table.is_in_a_graph() || order.is_in_a_graph();
    let key = order.key()?;
    stream.undisturbed(is_in_a_graph, |stream| {
        // Each launch leaves the table in a stable order of its rows, so any sort can start again
        // from there.
        with_fitting_groups(|| {
            if ties::is_worthwhile(stream, &table, &key)? {
                ties::sort(stream, &mut table, &key)
            } else {
                radix::sort(stream, &mut table, &key)
            }
        })
    })
}

fn by_comparison<K: Storable, V: Storable>(
    stream: &Stream,
    mut table: Table<'_, K, V>,
    less: &Op<'_, (K, K), bool>,
) -> Result<()> {
    let is_in_a_graph = table.is_in_a_graph() || less.is_in_a_graph();
    stream.undisturbed(is_in_a_graph, |stream| {
        with_fitting_groups(|| merge::sort(stream, &mut table, less, false))
    })
}

fn by_segments<K: Storable, V: Storable>(
    stream: &Stream,
    mut table: Table<'_, K, V>,
    segments: &Segments<'_>,
    order: SortOrder<'_, K>,
) -> Result<()> {
    let is_in_a_graph =
        table.is_in_a_graph() || segments.ranges.is_in_a_graph() || order.is_in_a_graph();
    let key = order.key()?;
    stream.undisturbed(is_in_a_graph, |stream| {
        segments.settled(stream, |segments| {
            with_fitting_groups(|| segmented::sort(stream, &mut table, segments, &key))
        })
    })
}
