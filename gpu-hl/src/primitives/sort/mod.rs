//! Stable sorts: by the digits of a key, by a comparison, and within segments.

mod merge;
mod order;
mod policy;
mod processor;
mod radix;
mod segmented;
mod table;
mod ties;
mod top_k;

use self::table::Table;
use super::index_type::IndexType;
use super::{Segments, each};
use crate::lang::dynamic::{DynBuffer, DynViewMut, Item, Key, Type};
use crate::lang::{Integer, Op, Real, Storable};
use crate::lazy::{DynLimited, InPlace, Input, Lazy};
use crate::runtime::with_fitting_groups;
use crate::{Buffer, Result, Stream};
pub(super) use order::DynOrder;
pub use order::SortOrder;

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
        let table = Table::new(items.limited().erased(), None);
        by_digits(self, table, order.erased())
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
        let table = Table::new(keys.limited().erased(), Some(values.limited().erased()));
        by_digits(self, table, order.erased())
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
        let keys = Keys::new(keys.lazy(), order);
        Ok(keys.argsort(self, IndexType::of::<I>())?.typed())
    }

    /// The first `count` positions of [`argsort`](Self::argsort), or all if there are fewer: the
    /// top k, in order. Beyond a length that is on the device, it holds zeros.
    ///
    /// Where these are few among many, the other keys are not sorted, but read at most once for
    /// each eight bits, and once more.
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
        let keys = Keys::new(keys.lazy(), order);
        Ok(top_k::positions(self, keys, count, IndexType::of::<I>())?.typed())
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
        let table = Table::new(items.limited().erased(), None);
        by_comparison(self, table, less.retyped())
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
        let table = Table::new(keys.limited().erased(), Some(values.limited().erased()));
        by_comparison(self, table, less.retyped())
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
        let table = Table::new(items.limited().erased(), None);
        by_segments(self, table, segments, order.erased())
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
        let table = Table::new(keys.limited().erased(), Some(values.limited().erased()));
        by_segments(self, table, segments, order.erased())
    }
}

/// An input whose positions are to be sorted.
struct Keys<'a> {
    items: Lazy<'a, Item>,
    item: Type,
    order: DynOrder<'a>,
}

impl<'a> Keys<'a> {
    fn new<K: Storable>(items: Lazy<'a, K>, order: SortOrder<'a, K>) -> Self {
        Self {
            items: items.erased(),
            item: Type::of_element::<K>(),
            order: order.erased(),
        }
    }

    /// As [`Stream::argsort_with`].
    fn argsort(self, stream: &Stream, index: IndexType) -> Result<DynBuffer> {
        let Self { items, item, order } = self;
        require_positions(index, items.capacity()?)?;
        // One launch copies the keys, but all launches read their number.
        stream.undisturbed(items.positions().is_in_a_graph(), |stream| {
            let mut keys = each::to_buffer(stream, item, items.clone())?;
            let mut positions =
                each::to_buffer(stream, index.ty, items.positions().map(index.conversion()))?;
            let keys = DynLimited {
                view: keys.view_mut(),
                length: items.length,
            };
            let table = Table::new(keys, Some(DynLimited::whole(positions.view_mut())));
            by_digits(stream, table, order)?;
            Ok(positions)
        })
    }
}

/// Sorts real `keys` in ascending order, whole or by `segments`, and moves any `values` with them.
pub(super) fn ascending<'a>(
    stream: &Stream,
    keys: DynViewMut<'a>,
    values: Option<DynViewMut<'a>>,
    segments: Option<Segments<'_>>,
) -> Result<()> {
    let order = DynOrder::ascending(keys.item());
    let table = Table::new(DynLimited::whole(keys), values.map(DynLimited::whole));
    match segments {
        Some(segments) => by_segments(stream, table, segments, order),
        None => by_digits(stream, table, order),
    }
}

/// Fails unless `index` holds every position among `len` keys.
fn require_positions(index: IndexType, len: usize) -> Result<()> {
    index.require_room(len.saturating_sub(1), "positions of", len)
}

fn by_digits(stream: &Stream, mut table: Table<'_>, order: DynOrder<'_>) -> Result<()> {
    let is_in_a_graph = table.is_in_a_graph() || order.is_in_a_graph();
    let key = order.key()?;
    stream.undisturbed(is_in_a_graph, |stream| {
        if stream.device().target().is_processor() {
            return processor::sort(stream, &mut table, &key);
        }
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

fn by_comparison(
    stream: &Stream,
    mut table: Table<'_>,
    less: Op<'_, (Key, Key), bool>,
) -> Result<()> {
    let is_in_a_graph = table.is_in_a_graph() || less.is_in_a_graph();
    stream.undisturbed(is_in_a_graph, |stream| {
        with_fitting_groups(|| merge::sort(stream, &mut table, &less, false))
    })
}

fn by_segments(
    stream: &Stream,
    mut table: Table<'_>,
    segments: Segments<'_>,
    order: DynOrder<'_>,
) -> Result<()> {
    let is_in_a_graph =
        table.is_in_a_graph() || segments.ranges.is_in_a_graph() || order.is_in_a_graph();
    let key = order.key()?;
    stream.undisturbed(is_in_a_graph, |stream| {
        segments.with_stored(stream, |segments| {
            with_fitting_groups(|| segmented::sort(stream, &mut table, segments, &key))
        })
    })
}
