//! Sizes on either side of every width of access and size of group, in views that start anywhere.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::snippet::Binary;

use super::kit::{Sample, counting, for_each_type, holds};
use crate::harness::Context;

const GUARD: u8 = 127;
/// More than the widest access has.
const GUARDS: usize = 17;

/// 0 to 5, and the powers of two with their neighbours, as far as several groups of lanes that take
/// 16 bytes each.
fn edges<T>(context: &Context) -> impl Iterator<Item = usize> {
    let most = if context.is_slow() {
        256
    } else {
        (128 << 10) / size_of::<T>()
    };
    (0..=5).chain(
        (3..=most.ilog2()).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]),
    )
}

/// `n` values from `start` on, between guards.
fn guarded<T: Sample>(start: usize, n: usize, value: impl Fn(usize) -> u8) -> Vec<T> {
    (0..start + n + GUARDS)
        .map(|i| {
            T::of(if (start..start + n).contains(&i) {
                value(i - start)
            } else {
                GUARD
            })
        })
        .collect()
}

/// Adds views that begin at `starts`.
fn adds<A: Sample, B: Sample, C: Sample>(
    stream: &Stream,
    sum: &Snippet<Binary>,
    n: usize,
    starts: [usize; 3],
) -> Result<()> {
    let (first, second, [i, j, k]) = (|i| (i % 61) as u8, |i| (i % 59) as u8 + 1, starts);
    let (a, b) = (
        stream.upload(&guarded::<A>(i, n, first))?,
        stream.upload(&guarded::<B>(j, n, second))?,
    );
    let mut c = stream.upload(&guarded::<C>(k, n, |_| 0))?;
    sum.run_into(
        stream,
        &a.slice(i..i + n)?,
        &b.slice(j..j + n)?,
        &mut c.slice_mut(k..k + n)?,
    )?;
    holds(stream, &c, &guarded(k, n, |i| first(i) + second(i)))
        .with_context(|| format!("{n} elements from {starts:?}"))
}

const SUM: &str = "c[idx] = a[idx] + b[idx];";

pub(super) fn every_type_at_the_edges(context: &Context) -> Result<()> {
    fn check<T: Sample>(context: &Context, stream: &Stream, sum: &Snippet<Binary>) -> Result<()> {
        edges::<T>(context).try_for_each(|n| {
            [0, 1]
                .into_iter()
                .try_for_each(|start| adds::<T, T, T>(stream, sum, n, [start; 3]))
        })
    }
    let (stream, sum) = (context.device.stream()?, Snippet::binary(SUM)?);
    for_each_type!(context.device, check(context, &stream, &sum));
    Ok(())
}

pub(super) fn mixed_widths(context: &Context) -> Result<()> {
    let (stream, sum) = (context.device.stream()?, Snippet::binary(SUM)?);
    for n in edges::<u64>(context) {
        for starts in [[0, 0, 0], [1, 0, 0], [0, 0, 1], [16, 2, 4]] {
            adds::<u8, f16, f32>(&stream, &sum, n, starts)?;
            adds::<i64, i32, u8>(&stream, &sum, n, starts)?;
        }
    }
    // A new output, and one in place.
    let next = Snippet::unary("c[idx] = a[idx] + 1;")?;
    for n in edges::<u8>(context) {
        let value = |by: u8| move |i| (i % 61) as u8 + by;
        let mut a = stream.upload(&guarded::<u8>(1, n, value(0)))?;
        next.run_in_place(&stream, &mut a.slice_mut(1..1 + n)?)?;
        holds(&stream, &a, &guarded(1, n, value(1)))?;
        holds(
            &stream,
            &next.run(&stream, &a.slice(1..1 + n)?)?,
            &(0..n).map(value(2)).collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}

/// A row and a column broadcast to a matrix whose rows do or do not hold whole accesses.
pub(super) fn rows_at_the_edges(context: &Context) -> Result<()> {
    let (stream, sum) = (context.device.stream()?, Snippet::binary(SUM)?);
    for (width, start) in edges::<[u8; 128]>(context).flat_map(|width| [(width, 0), (width, 1)]) {
        let (in_row, in_column) = (|x| (x % 61) as u8, |y| 20 * y as u8);
        let (row, column) = (
            stream.upload(&guarded::<u8>(start, width, in_row))?,
            stream.upload(&[0u8, 20, 40])?,
        );
        let mut c = stream.upload(&guarded::<u8>(start, 3 * width, |_| 0))?;
        let mut matrix = c.slice_mut(start..start + 3 * width)?.shaped(&[3, width])?;
        sum.run_into(
            &stream,
            &row.slice(start..start + width)?,
            &column.shaped(&[3, 1])?,
            &mut matrix,
        )?;
        let expected = guarded(start, 3 * width, |i| {
            in_row(i % width) + in_column(i / width)
        });
        holds(&stream, &c, &expected).with_context(|| format!("rows of {width} from {start}"))?;
    }
    Ok(())
}

pub(super) fn no_elements(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    // Any element would make a mistake.
    let snippet =
        Snippet::binary("CoordsNDFromIdx(idx, sSize) c[-1] = a[N] / (pos[0] - pos[0]) + b[idx];")?;
    for (a, b, shape) in [
        (&[0][..], &[][..], &[0][..]),
        (&[3, 0], &[3, 1], &[3, 0]),
        (&[0, 1], &[5], &[0, 5]),
    ] {
        let (mut a, b) = (
            counting(&stream, a, Order::RowMajor)?,
            counting(&stream, b, Order::RowMajor)?,
        );
        let c = snippet.run(&stream, &a, &b)?;
        ensure!(c.shape() == shape, "{c:?} lacks the shape {shape:?}");
        snippet.run_in_place(&stream, &mut a, &b)?;
        holds(&stream, &c, &[])?;
    }
    Ok(())
}

/// Rows of an odd length leave some lanes with nothing of their own to do. They must not see an
/// element that has been replaced, which here would be a division by zero.
pub(super) fn in_place_with_spare_lanes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let snippet = Snippet::binary("c[idx] = b[idx] / a[idx];")?;
    let mut a = stream.upload(&[2; 5 * 301])?.shaped(&[5, 301])?;
    snippet.run_in_place(&stream, &mut a, &stream.upload(&[1; 301])?)?;
    holds(&stream, &a, &[0; 5 * 301])
}
