//! Histograms.
//!
//! Both kinds give each element the number of its bin. The histogram primitive counts those
//! numbers, and weights are added up by a scatter.

use std::ops::RangeInclusive;

use self::sealed::Layout;
use super::arguments::AxisList;
use super::element::{Class, mean_type, sum_type, widened};
use super::graph::Untyped;
use super::operand::HostScalar;
use super::{Bitwise, DataType, Ordered, Site, Tensor};
use crate::generator::{Combine, Reducer};
use crate::ir::BinaryOp;
use crate::lang::dynamic::{DynView, Item, Value};
use crate::lang::{Op, device, op, select};
use crate::lazy::{Input, Lazy};
use crate::primitives::Bins;
use crate::{DType, Element, Feature, Result, View};

/// A bin's number is a `u32`, and one number is kept for the elements that lie in no bin.
const MAX_BINS: usize = u32::MAX as usize - 1;

mod sealed {
    use super::{Result, Untyped};

    /// [`Binning`](super::Binning) as a value.
    #[derive(Debug)]
    pub enum Layout<'a> {
        /// Without a range, it is that of the data.
        Even {
            count: usize,
            range: Option<[f64; 2]>,
        },
        Edges(&'a Untyped),
    }

    pub trait Sealed {
        fn layout(&self) -> Result<Layout<'_>>;
    }
}

/// The bins of a [histogram](Tensor::histogram) of elements `T`.
///
/// | Write | For |
/// |---|---|
/// | `10` | Ten bins of one width, from the least element to the greatest. Both must be finite. |
/// | `(10, 0.0..=1.0)` | Ten bins of one width over that range |
/// | `&edges` | A bin from each element of a tensor to the next. They must not descend. |
///
/// A range that is a single value grows by 0.5 on either side.
pub trait Binning<T>: sealed::Sealed {
    /// The type of the bins' edges.
    type Edge: DataType;
}

impl sealed::Sealed for usize {
    fn layout(&self) -> Result<Layout<'_>> {
        Ok(Layout::Even {
            count: *self,
            range: None,
        })
    }
}

impl sealed::Sealed for (usize, RangeInclusive<f64>) {
    fn layout(&self) -> Result<Layout<'_>> {
        let (count, range) = self;
        Ok(Layout::Even {
            count: *count,
            range: Some([*range.start(), *range.end()]),
        })
    }
}

impl<E: Ordered> sealed::Sealed for &Tensor<E> {
    fn layout(&self) -> Result<Layout<'_>> {
        self.untyped().map(Layout::Edges)
    }
}

impl<T: DataType> Binning<T> for usize {
    type Edge = T::Mean;
}

impl<T: DataType> Binning<T> for (usize, RangeInclusive<f64>) {
    type Edge = T::Mean;
}

impl<T, E: Ordered> Binning<T> for &Tensor<E> {
    type Edge = E;
}

impl<T: Ordered> Tensor<T> {
    /// How many elements lie in each of `bins`, and the edges of those, which are one more.
    ///
    /// A bin has its lower edge, and the last has its upper edge too. NaNs and elements outside the
    /// bins are not counted. It waits for the device unless it is given a count and a range.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[0.0f32, 1.0, 3.0, 4.0, 4.0]);
    /// let (counts, edges) = x.histogram(2);
    /// assert_eq!(counts.to_vec()?, [2, 3]);
    /// assert_eq!(edges.to_vec()?, [0.0, 2.0, 4.0]);
    ///
    /// let (sums, _) = x.histogram_weighted((2, 0.0..=3.0), &x);
    /// assert_eq!(sums.to_vec()?, [1.0, 3.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram<B: Binning<T>>(&self, bins: B) -> (Tensor<i64>, Tensor<B::Edge>) {
        let site = Site::here("histogram");
        let edges = self
            .untyped()
            .and_then(|x| edges_of(x, site, bins.layout()?));
        let counts = self.result_from(site, &edges, |edges| {
            histogram(self.untyped()?, site, bins.layout()?, edges, None)
        });
        (counts, Tensor::new(self.graph(), site, edges))
    }

    /// As [`histogram`](Self::histogram), with the sum of the elements' `weights` in each bin.
    ///
    /// The weights have this tensor's shape. Floats are added as `f64` if the device can do so
    /// atomically, in an order that may differ from one run to the next. Sums of integers wrap at
    /// 64 bits.
    #[track_caller]
    pub fn histogram_weighted<B: Binning<T>, W: DataType>(
        &self,
        bins: B,
        weights: &Tensor<W>,
    ) -> (Tensor<W::Sum>, Tensor<B::Edge>) {
        let site = Site::here("histogram_weighted");
        let edges = self
            .untyped()
            .and_then(|x| edges_of(x, site, bins.layout()?));
        let sums = self.result_from(site, &edges, |edges| {
            histogram(
                self.untyped()?,
                site,
                bins.layout()?,
                edges,
                Some(weights.untyped()?),
            )
        });
        (sums, Tensor::new(self.graph(), site, edges))
    }
}

impl<T: Bitwise> Tensor<T> {
    /// How often each integer from 0 to the greatest element occurs, and zeros after that up to
    /// `min_len`. A negative element is an error. It waits for the device.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let labels = Tensor::from_slice(&stream, &[2, 0, 2]);
    /// assert_eq!(labels.bincount(4).to_vec()?, [1, 0, 2, 0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn bincount(&self, min_len: usize) -> Tensor<i64> {
        self.derive(Site::here("bincount"), |x, site| {
            bincount(x, site, min_len, None)
        })
    }

    /// As [`bincount`](Self::bincount), with the sums of `weights` as in
    /// [`histogram_weighted`](Self::histogram_weighted).
    #[track_caller]
    pub fn bincount_weighted<W: DataType>(
        &self,
        weights: &Tensor<W>,
        min_len: usize,
    ) -> Tensor<W::Sum> {
        self.derive(Site::here("bincount_weighted"), |x, site| {
            bincount(x, site, min_len, Some(weights.untyped()?))
        })
    }
}

fn edges_of(x: &Untyped, site: Site, layout: Layout<'_>) -> Result<Untyped> {
    Class::Ordered.admit(site, x.dtype())?;
    match layout {
        Layout::Even { count, range } => even_edges(x, site, count, range),
        Layout::Edges(edges) => {
            x.check_stream(site, edges)?;
            check_edges(edges, site)?;
            Ok(edges.clone())
        }
    }
}

fn check_count(site: Site, count: usize) -> Result<()> {
    if !(1..=MAX_BINS).contains(&count) {
        return Err(site.refuse(format_args!(
            "it takes from 1 to {MAX_BINS} bins, not {count}"
        )));
    }
    Ok(())
}

fn check_edges(edges: &Untyped, site: Site) -> Result<()> {
    Class::Ordered.admit(site, edges.dtype())?;
    let &[len @ (2..)] = edges.shape() else {
        return Err(site.refuse(format_args!(
            "it needs two edges or more along one axis, not the shape {:?}",
            edges.shape()
        )));
    };
    check_count(site, len - 1)?;
    let edges = edges.as_numbers(site)?;
    let ascends =
        edges
            .part(site, 0..len - 1)?
            .binary(site, BinaryOp::Le, &edges.part(site, 1..len)?)?;
    let [all_ascend, _] = extremes::<u8>(&ascends, site, DType::U8)?;
    if all_ascend == 0 {
        return Err(site.refuse("an edge is NaN, or less than the one before it"));
    }
    Ok(())
}

/// The edges are rounded as NumPy's are, so that an element on an edge lies in the same bin.
fn even_edges(x: &Untyped, site: Site, count: usize, range: Option<[f64; 2]>) -> Result<Untyped> {
    check_count(site, count)?;
    let dtype = mean_type(x.dtype());
    let computed = if range.is_some() {
        most_precise(x, dtype)
    } else {
        widened(dtype)
    };
    let [mut low, mut high] = match range {
        Some(range) => range,
        None if x.count() == 0 => [0.0, 1.0],
        None if computed == DType::F32 => extremes::<f32>(x, site, computed)?.map(f64::from),
        None => extremes::<f64>(x, site, computed)?,
    };
    let round = |value: f64| {
        if computed == DType::F32 {
            f64::from(value as f32)
        } else {
            value
        }
    };
    if !(low <= high && round(high - low).is_finite()) {
        return Err(site.refuse(format_args!(
            "the range from {low:?} to {high:?} is not finite and ascending"
        )));
    }
    if low == high {
        low -= 0.5;
        high += 0.5;
    }

    let width = round(high - low) / count as f64;
    let numbers = Untyped::positions(x.graph(), site, count + 1)?;
    let offsets = numbers
        .cast(site, computed)?
        .binary(site, BinaryOp::Mul, width)?;
    // Rounding must neither move the last edge, nor take another beyond it.
    let edges = offsets
        .binary(site, BinaryOp::Add, low)?
        .binary(site, BinaryOp::Min, high)?;
    let is_last = numbers.binary(site, BinaryOp::Eq, count)?;
    is_last
        .select(site, high, &edges, computed)?
        .cast(site, dtype)
}

/// The most precise type of the kind of `dtype` on the device of `x`.
fn most_precise(x: &Untyped, dtype: DType) -> DType {
    match dtype.is_floating() && x.stream().device().supports(Feature::F64) {
        true => dtype.promote(DType::F64),
        false => widened(sum_type(dtype)),
    }
}

/// The least and the greatest element of `x`, which has some, as the `dtype` that `T` is. It waits
/// for them.
fn extremes<T: Element>(x: &Untyped, site: Site, dtype: DType) -> Result<[T; 2]> {
    let x = x.cast(site, dtype)?;
    let extreme = |is_max: bool| {
        let reducer = Reducer::Extreme {
            is_max,
            skips_nan: false,
        };
        x.extreme(site, &AxisList::ALL, reducer)
    };
    let least = extreme(false)?;
    let greatest = extreme(true)?;
    x.graph().evaluate(&[&least, &greatest])?;
    let read = |value: &Untyped| x.stream().get(&View::<T>::new(value.storage()?.span()), 0);
    Ok([read(&least)?, read(&greatest)?])
}

fn histogram(
    x: &Untyped,
    site: Site,
    layout: Layout<'_>,
    edges: &Untyped,
    weights: Option<&Untyped>,
) -> Result<Untyped> {
    let samples = x.as_numbers(site)?;
    let edges = edges.cast(site, widened(samples.dtype().promote(edges.dtype())))?;
    let items = samples.items()?;
    // Vectors are slow where only some of their lanes need the search that follows a wrong guess.
    let guesses =
        matches!(layout, Layout::Even { .. }) || !x.stream().device().target().is_processor();
    let bins = items
        .input()
        .map(bin_finder(items, edges.items()?, guesses));
    tally(x, site, bins, edges.count() - 1, weights)
}

/// The operator that gives the number of a sample's bin, or the count of bins if it lies in none.
/// The type of the edges holds the samples.
fn bin_finder<'a>(samples: DynView<'_>, edges: DynView<'a>, guesses: bool) -> Op<'a, Item, u32> {
    let finder = match guesses {
        true => op!(|sample: Item| find_bin(sample as Value, &edges)),
        false => op!(|sample: Item| search_bin(sample as Value, &edges)),
    };
    finder.with_types(Item::is(samples.item).and(Value::is(edges.item)))
}

#[device]
fn find_bin(sample: Value, edges: &[Value]) -> u32 {
    let count = edges.len() as u32 - 1;
    let low = edges[0];
    let high = edges[count];
    if !(low <= sample && sample <= high) {
        return count;
    }
    // Among bins of one width, this guess is nearly always right.
    let share = (sample as f32 - low as f32).fast_div(high as f32 - low as f32);
    let guess = ((share * count as f32) as u32).min(count - 1);
    if edges[guess] <= sample && sample < edges[guess + 1] {
        return guess;
    }
    // The search leaves out the last edge, which thereby belongs to the last bin.
    edges[1..count as usize].partition_point(|edge| *edge <= sample) as u32
}

/// As [`find_bin`], by a search that takes the same steps for every sample.
#[device]
fn search_bin(sample: Value, edges: &[Value]) -> u32 {
    let count = edges.len() as u32 - 1;
    let mut bin = 0u32;
    let mut left = count;
    while left > 1 {
        let half = left / 2;
        bin += select(edges[bin + half] <= sample, half, 0);
        left -= half;
    }
    select((edges[0] <= sample) & (sample <= edges[count]), bin, count)
}

fn bincount(x: &Untyped, site: Site, min_len: usize, weights: Option<&Untyped>) -> Result<Untyped> {
    Class::Bitwise.admit(site, x.dtype())?;
    let labels = x.as_numbers(site)?;
    let items = labels.items()?;
    let [least, greatest] = match x.dtype() {
        _ if x.count() == 0 => [0, -1],
        DType::U64 => extremes::<u64>(&labels, site, DType::U64)?.map(i128::from),
        _ => extremes::<i64>(&labels, site, DType::I64)?.map(i128::from),
    };
    if least < 0 {
        return Err(site.refuse(format_args!(
            "it counts no negative integers, and found {least}"
        )));
    }
    let count = (greatest + 1).max(min_len as i128);
    if count > MAX_BINS as i128 {
        return Err(site.refuse(format_args!(
            "it needs {count} bins, and takes at most {MAX_BINS}"
        )));
    }
    let bins = items
        .input()
        .map(op!(|label: Item| label as u32).with_types(Item::is(items.item)));
    tally(x, site, bins, count as usize, weights)
}

/// Counts the elements of `x` in each of `count` bins, or adds up their weights. `bins` has the
/// number of each element's bin, or `count` for none.
fn tally(
    x: &Untyped,
    site: Site,
    bins: Lazy<'_, u32>,
    count: usize,
    weights: Option<&Untyped>,
) -> Result<Untyped> {
    let graph = x.graph();
    let Some(weights) = weights else {
        let stream = x.stream();
        let even = Bins::even(count, 0, count as u32);
        if u32::try_from(x.count()).is_err() {
            let mut counts = stream.zeros::<u64>(count)?;
            stream.histogram(bins, even, &mut counts)?;
            return Untyped::from_bytes(graph, site, counts.reinterpret(), DType::I64, &[count]);
        }
        // Not every device adds 64 bits atomically.
        let mut counts = stream.zeros::<u32>(count)?;
        if x.count() > 0 {
            stream.histogram(bins, even, &mut counts)?;
        }
        let counts = Untyped::from_bytes(graph, site, counts.reinterpret(), DType::U32, &[count])?;
        return counts.cast(site, DType::I64);
    };
    x.check_stream(site, weights)?;
    if weights.shape() != x.shape() {
        let [own, theirs] = [x.shape(), weights.shape()];
        return Err(site.refuse(format_args!(
            "the tensor has the shape {own:?}, and its weights {theirs:?}"
        )));
    }

    // Each weight is added to its bin's total by itself, and a total in `f32` would soon stop
    // growing.
    let computed = match x.stream().device().supports(Feature::Atomics64) {
        true => most_precise(x, weights.dtype()),
        false => widened(sum_type(weights.dtype())),
    };
    let mut sums = Untyped::full(graph, site, HostScalar::Integer(0), computed, &[count])?;
    if x.count() > 0 {
        let bins = x.stream().collect(bins)?.reinterpret();
        let bins = Untyped::from_bytes(graph, site, bins, DType::U32, &[x.count()])?;
        let is_inside = bins.binary(site, BinaryOp::Lt, count)?;
        let terms = weights.flattened(site)?.cast(site, computed)?;
        // A scatter checks the positions that it skips too.
        let positions = bins
            .binary(site, BinaryOp::Min, count - 1)?
            .cast(site, DType::I64)?;
        sums = sums.scattered(site, &[positions], &terms, Some(&is_inside), Combine::Add)?;
    }
    sums.cast(site, sum_type(weights.dtype()))
}
