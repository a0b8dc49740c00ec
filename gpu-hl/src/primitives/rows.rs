//! Sorts, scans, selections and searches of items whose type is a value, as tensors need them.
//!
//! The items lie in rows of `row_len`, and there is at least one. Each result is a new buffer.

use super::{Segments, each, scan, search, select, sort};
use crate::lang::dynamic::{DynBuffer, DynView, Item, Type};
use crate::lang::summation::Summation;
use crate::lang::{Format, Op, op};
use crate::lazy::{Input, Lazy, counting};
use crate::{Complex, Result, Stream, View};

/// What a scan combines items by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accumulation {
    Sum,
    Product,
}

/// Each row of real numbers in ascending order.
pub(crate) fn sort(stream: &Stream, keys: DynView<'_>, row_len: usize) -> Result<DynBuffer> {
    let mut sorted = each::to_buffer(stream, keys.item, keys.input())?;
    sort::ascending(stream, sorted.view_mut(), None, segments(keys, row_len))?;
    Ok(sorted)
}

/// The positions within each row in that order, as integers of the type `position`.
pub(crate) fn argsort(
    stream: &Stream,
    keys: DynView<'_>,
    row_len: usize,
    position: Type,
) -> Result<DynBuffer> {
    let mut sorted = each::to_buffer(stream, keys.item, keys.input())?;
    let conversion = Op::conversion(Format::of::<usize>(), Format::of_shape(position.shape));
    let mut positions = each::to_buffer(stream, position, columns(keys, row_len).map(conversion))?;
    sort::ascending(
        stream,
        sorted.view_mut(),
        Some(positions.view_mut()),
        segments(keys, row_len),
    )?;
    Ok(positions)
}

/// The inclusive scan of each row, computed in the type `total`. Integers wrap, except that the
/// sums of a single row are as [`Stream::inclusive_sum`] gives them.
pub(crate) fn scan(
    stream: &Stream,
    items: DynView<'_>,
    row_len: usize,
    accumulation: Accumulation,
    total: Type,
) -> Result<DynBuffer> {
    let mut input = items.input();
    if items.item.shape != total.shape {
        input = input.converted(
            Format::of_shape(items.item.shape),
            Format::of_shape(total.shape),
        );
    }
    let mut totals = DynBuffer::zeros(stream, total, items.len())?;
    let output = totals.view_mut().output();
    let row_starts = (row_len < items.len())
        .then(|| columns(items, row_len).map(op!(|column: usize| column == 0)));
    match (accumulation, row_starts) {
        (Accumulation::Sum, None) => scan::prefix_sums(stream, total, false, input, output)?,
        (_, row_starts) => scan::inclusive(
            stream,
            total,
            input,
            accumulation.operator(total),
            row_starts,
            output,
        )?,
    }
    Ok(totals)
}

/// The items whose flag is not zero, of which there are `count`.
pub(crate) fn select(
    stream: &Stream,
    items: DynView<'_>,
    flags: View<'_, u8>,
    count: usize,
) -> Result<DynBuffer> {
    let mut kept = DynBuffer::zeros(stream, items.item, count)?;
    select::by_flags(
        stream,
        items.item,
        items.input(),
        flags.lazy(),
        kept.view_mut().output(),
    )?;
    Ok(kept)
}

/// As [`Stream::lower_bounds`] or [`Stream::upper_bounds`], as `i64`s.
pub(crate) fn search(
    stream: &Stream,
    sorted: DynView<'_>,
    needles: DynView<'_>,
    is_upper: bool,
) -> Result<DynBuffer> {
    let mut places = DynBuffer::zeros(stream, Type::of::<i64>(), needles.len())?;
    search::bounds(
        stream,
        is_upper,
        sorted,
        needles,
        places.view_mut().output(),
    )?;
    Ok(places)
}

impl Accumulation {
    fn operator(self, total: Type) -> Op<'static, (Item, Item), Item> {
        match self {
            Self::Sum => {
                let summation = Summation::of_type(total);
                Op::of_nodes(summation, move |pair| summation.add_terms(pair))
            }
            // A type variable multiplies only real numbers.
            Self::Product if total == Type::of_element::<Complex<f32>>() => {
                op!(|x: Complex<f32>, y: Complex<f32>| x * y).retyped()
            }
            Self::Product if total == Type::of_element::<Complex<f64>>() => {
                op!(|x: Complex<f64>, y: Complex<f64>| x * y).retyped()
            }
            Self::Product => op!(|x: Item, y: Item| x * y).with_types(Item::is(total)),
        }
    }
}

/// Each item's position within its row.
fn columns(items: DynView<'_>, row_len: usize) -> Lazy<'static, usize> {
    let positions = counting(0..items.len());
    if row_len == items.len() {
        return positions;
    }
    // A division of 64 bits takes several times as long.
    match u32::try_from(items.len()) {
        Ok(_) => positions.map(op!(
            |position: usize| (position as u32 % row_len as u32) as usize
        )),
        Err(_) => positions.map(op!(|position: usize| position % row_len)),
    }
}

/// The rows, if there are several.
fn segments(items: DynView<'_>, row_len: usize) -> Option<Segments<'static>> {
    let count = items.len() / row_len;
    (count > 1)
        .then(|| Segments::offsets(counting(0..count + 1).map(op!(|row: usize| row * row_len))))
}
