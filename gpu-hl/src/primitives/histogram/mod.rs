//! Counting items by bin.

mod bins;
mod edges;
mod even;
mod kernels;
mod policy;
mod processor;

use std::ops::Range;

pub use bins::Bins;
pub use even::Level;

use self::bins::DynBins;
use self::policy::Policy;
use crate::lang::dynamic::{DynViewMut, Item, Type, Value};
use crate::lang::{Atomic, Data, Integer, Op, Real, Storable, op};
use crate::lazy::{Arrangement, Input, Lazy};
use crate::runtime::with_fitting_groups;
use crate::{AsView, AsViewMut, Error, LaunchConfig, Result, Stream, ViewMut};

impl Stream {
    /// Writes to `counts`, which are `u32` or `u64`, how many items of `input` lie in each of
    /// `bins`. Items that lie in none are not counted.
    ///
    /// # Errors
    /// If the bins are not valid, or there are not as many counts as bins. A count too large for
    /// its type is a fault, and so are edges that are out of order.
    pub fn histogram<'a, P: Data, T: Real, C: Counter>(
        &self,
        input: impl Input<'a, Item = P>,
        bins: Bins<'a, P, T>,
        counts: &mut impl AsViewMut<Item = C>,
    ) -> Result<()> {
        Arrangement::of(counts).require_sequence()?;
        let input = input.lazy().in_any_order().erased();
        let histogram = Histogram::new(bins, None);
        histogram.count(self, input, DynViewMut::of(counts.view_mut()))
    }

    /// As [`histogram`](Self::histogram), for some `columns` and `rows` of a picture whose rows
    /// start `pitch` items apart.
    ///
    /// # Errors
    /// Also if the region is not within the picture, or the input is an array that has no rows of
    /// `pitch` items.
    pub fn histogram_region<'a, P: Data, T: Real, C: Counter>(
        &self,
        input: impl Input<'a, Item = P>,
        pitch: usize,
        [columns, rows]: [Range<usize>; 2],
        bins: Bins<'a, P, T>,
        counts: &mut impl AsViewMut<Item = C>,
    ) -> Result<()> {
        let input = input.lazy().retyped::<Item>();
        input.require_rows(pitch)?;
        Arrangement::of(counts).require_sequence()?;
        let region = Region::new(input.capacity()?, pitch, columns, rows)?;
        let histogram = Histogram::new(bins, Some(region));
        histogram.count(self, input, DynViewMut::of(counts.view_mut()))
    }
}

/// The type of a histogram's counts: `u32` or `u64`.
#[diagnostic::on_unimplemented(message = "a histogram counts in `u32` or `u64`, not in `{Self}`")]
pub trait Counter: Atomic + Integer + Storable {}

impl Counter for u32 {}
impl Counter for u64 {}

/// Rows of an input, none of them empty.
#[derive(Clone, Copy, Default, Data)]
struct Region {
    first: usize,
    pitch: usize,
    columns: usize,
    rows: usize,
}

impl Region {
    fn new(len: usize, pitch: usize, columns: Range<usize>, rows: Range<usize>) -> Result<Self> {
        let end = || (rows.end - 1).checked_mul(pitch)?.checked_add(columns.end);
        let is_empty = columns.is_empty() || rows.is_empty();
        let is_ordered =
            columns.start <= columns.end && columns.end <= pitch && rows.start <= rows.end;
        if !is_ordered || !is_empty && end().is_none_or(|end| end > len) {
            return Err(Error::invalid(format!(
                "the columns {columns:?} of the rows {rows:?} are not within {len} items in rows of {pitch}"
            )));
        }
        Ok(match is_empty {
            true => Self::default(),
            false => Self {
                first: rows.start * pitch + columns.start,
                pitch,
                columns: columns.len(),
                rows: rows.len(),
            },
        })
    }
}

/// What is counted, of types that are known only at run time.
struct Histogram<'a> {
    item: Type,
    sample: Type,
    bins: DynBins<'a>,
    region: Option<Region>,
}

impl<'a> Histogram<'a> {
    fn new<P: Data, T: Real>(bins: Bins<'a, P, T>, region: Option<Region>) -> Self {
        Self {
            item: Type::of::<P>(),
            sample: Type::of::<T>(),
            bins: bins.retyped(),
            region,
        }
    }

    /// `counts` are `u32` or `u64`.
    fn count(self, stream: &Stream, input: Lazy<'a, Item>, counts: DynViewMut<'_>) -> Result<()> {
        match counts.item().bytes() {
            4 => self.count_as::<u32>(stream, input, counts.typed()),
            _ => self.count_as::<u64>(stream, input, counts.typed()),
        }
    }

    fn count_as<C: Counter>(
        self,
        stream: &Stream,
        input: Lazy<'a, Item>,
        mut counts: ViewMut<'_, C>,
    ) -> Result<()> {
        let Self {
            item,
            sample,
            bins,
            region,
        } = self;
        let capacity = input.capacity()?;
        let total = bins.count()?;
        if counts.len() != total {
            return Err(Error::invalid(format!(
                "a histogram of {total} bins needs as many counts, and has {counts:?}"
            )));
        }
        stream.fill(&mut counts, C::ZERO)?;
        let len = region.map_or(capacity, |region| region.rows * region.columns);
        if len == 0 {
            return Ok(());
        }
        let task = policy::Task {
            channels: bins.channels,
            has_bytes: sample.bytes() == 1,
            has_region: region.is_some(),
            has_edges: bins.are_in_order.is_some(),
            may_overflow: C::BITS == 32 && len > u32::MAX as usize,
        };
        // Checking the edges takes lanes too, and there may be more of them than of items.
        let work = if task.has_edges { len.max(total) } else { len };
        let are_in_order = bins.are_in_order.unwrap_or_else(always_in_order);
        let bin = bins.bin?;
        let types = Item::is(item).and(Value::is(sample));
        with_fitting_groups(|| {
            let policy = Policy::new(stream, task, total);
            let config = LaunchConfig::grid(policy.groups(stream.device(), work));
            let arguments = (
                &input,
                region.unwrap_or_default(),
                &bins.sample,
                &bin,
                &are_in_order,
                &mut counts,
            );
            kernels::tally::launch(stream, config, types, policy, arguments)
        })
    }
}

fn always_in_order<'a>() -> Op<'a, usize, bool> {
    op!(|_: usize| true)
}
