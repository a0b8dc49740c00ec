//! Binary search.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;

use super::kit::{Bench, by_value, random};
use crate::harness::same;

pub(super) fn numbers(bench: &Bench) -> Result<()> {
    let special = [
        -f32::NAN,
        f32::NEG_INFINITY,
        -0.0,
        0.0,
        f32::INFINITY,
        f32::NAN,
    ];
    let floats = |len, seed| {
        let float = |bits: u64| {
            special
                .get(bits as usize % 50)
                .copied()
                .unwrap_or((bits % 50) as f32 - 30.0)
        };
        Vec::from_iter(random(len, seed).into_iter().map(float))
    };
    let check = |(len, count, seed)| {
        let (stream, mut items, needles) =
            (&bench.stream, floats(len, seed), floats(count, seed + 1));
        items.sort_by(by_value);
        let (sorted, wanted) = (stream.upload(&items)?, stream.upload(&needles)?);
        let places = |is_before: fn(std::cmp::Ordering) -> bool| {
            Vec::from_iter(
                needles
                    .iter()
                    .map(|x| items.partition_point(|item| is_before(by_value(item, x))) as u32),
            )
        };
        let mut found = bench.guarded(&vec![u32::MAX; count])?;
        stream.lower_bounds(&sorted, &wanted, found.inner())?;
        found
            .holds(&places(std::cmp::Ordering::is_lt))
            .context("lower bounds")?;
        stream.upper_bounds(&sorted, &wanted, found.inner())?;
        found
            .holds(&places(std::cmp::Ordering::is_le))
            .context("upper bounds")
    };
    [(0, 3, 1), (1, 257, 2), (2, 0, 3), (256, 256, 4)]
        .into_iter()
        .try_for_each(check)?;
    bench.property((0..1000usize, 0..600usize, 0..1000u64), check)
}

/// Lazy items beyond 32 bits, and a number of needles that is on the device.
pub(super) fn by_comparison(bench: &Bench) -> Result<()> {
    let (stream, len) = (&bench.stream, (1u64 << 33) + 2);
    let falling = counting(0..len).map(op!(|i| (len - 1 - i) / 2));
    let (needles, count) = (
        stream.upload(&[0, 1 << 32, 5, 1 << 40, 7])?,
        stream.upload(&[4u64])?,
    );
    let (mut places, greater) = (stream.upload(&[9u64; 5])?, op!(|x: u64, y: u64| x > y));
    stream.lower_bounds_by(
        &falling,
        needles.limit(&count),
        greater.clone(),
        &mut places,
    )?;
    same(&stream.download(&places)?, &[len - 2, 0, len - 12, 0, 9])?;
    stream.upper_bounds_by(&falling, needles.limit(&count), greater, &mut places)?;
    same(&stream.download(&places)?, &[len, 2, len - 10, 0, 9])
}
