//! A histogram counts a sample by its true value, whatever the types of the samples and the edges.
//!
//! The reference computes in integers of any size. The samples are the neighbours of each edge in
//! their own type.

use std::any::type_name;
use std::fmt::Debug;

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Bins, Level};
use num_bigint::BigInt;
use proptest::prelude::*;

use super::histograms::tally;
use super::kit::{holds, noise, writes};
use crate::harness::{Context, refused};

/// Every finite number is a multiple of two to the power of minus this.
const FRACTION_BITS: i32 = 1074 + 53;

trait Exact: Copy + Debug {
    /// The number times `2^FRACTION_BITS`, or `None` for a NaN. An infinity is beyond all finite
    /// numbers.
    fn exact(self) -> Option<BigInt>;
}

trait Sample: Exact + Real + Storable + Level {
    /// The values in ascending order, from rank 0 to [`last_rank`]. NaNs come before and after the
    /// numbers.
    fn at_rank(rank: u64) -> Self;
}

fn last_rank<T>() -> u64 {
    u64::MAX >> (64 - 8 * size_of::<T>())
}

impl Exact for i128 {
    fn exact(self) -> Option<BigInt> {
        Some(BigInt::from(self) << FRACTION_BITS)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Exact for $type {
            fn exact(self) -> Option<BigInt> {
                i128::from(self).exact()
            }
        }

        impl Sample for $type {
            fn at_rank(rank: u64) -> Self {
                Self::MIN.wrapping_add(rank as Self)
            }
        }
    )*};
}
integers!(i8, u16, i32, i64, u64);

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Exact for $type {
            fn exact(self) -> Option<BigInt> {
                let wide = f64::from(self);
                let (fraction, exponent) = if wide.is_infinite() { (wide.signum(), 2000) } else { libm::frexp(wide) };
                let mantissa = BigInt::from(libm::ldexp(fraction, 53) as i64);
                (!wide.is_nan()).then(|| mantissa << (exponent - 53 + FRACTION_BITS))
            }
        }

        impl Sample for $type {
            fn at_rank(rank: u64) -> Self {
                let sign = last_rank::<Self>() / 2 + 1;
                Self::from_bits(if rank >= sign { rank - sign } else { !rank } as _)
            }
        }
    )*};
}
floats!(f16, bf16, f32, f64);

/// Two values on either side of where `is_reached` begins to hold.
fn around<T: Sample>(is_reached: impl Fn(&BigInt) -> bool) -> [T; 4] {
    let mut low = 0;
    let mut high = last_rank::<T>();
    while low < high {
        let middle = low + (high - low) / 2;
        let is_high_nan = middle > last_rank::<T>() / 2;
        if T::at_rank(middle)
            .exact()
            .map_or(is_high_nan, |x| is_reached(&x))
        {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    [-2, -1, 0, 1].map(|step| T::at_rank(low.saturating_add_signed(step).min(last_rank::<T>())))
}

/// The ends of the type, which are NaNs for a float, and some values from all over it.
fn others<T: Sample>() -> impl Iterator<Item = T> {
    let ranks = (0..20)
        .map(|i| noise(i) & last_rank::<T>())
        .chain([0, last_rank::<T>()]);
    ranks
        .map(T::at_rank)
        .chain([T::LEAST, T::ZERO, T::GREATEST])
}

fn even<T: Sample, L: Exact + Level>(stream: &Stream, count: usize, low: L, high: L) -> Result<()> {
    let start = low.exact().context("a bound is a NaN")?;
    let width = high.exact().context("a bound is a NaN")? - &start;
    let edges = (0..8).map(|i| noise(i) as usize % count).chain([
        0,
        1,
        count / 4,
        count / 2,
        count - 1,
        count,
    ]);
    let near_edges = edges.flat_map(|edge| around::<T>(|x| (x - &start) * count >= &width * edge));
    let samples = Vec::from_iter(near_edges.chain(others()));
    let bin = |sample: &T| {
        let offset = sample.exact()? - &start;
        (BigInt::ZERO <= offset && offset < width)
            .then(|| usize::try_from(offset * count / &width).expect("it is a bin"))
    };
    let expected = tally(count, samples.iter().map(bin));
    let input = stream.upload(&samples)?;
    writes(stream, 9, &expected, |mut counts| {
        stream.histogram(&input, Bins::even(count, low, high), &mut counts)
    })
    .with_context(|| {
        format!(
            "`{}` in {count} bins over {low:?}..{high:?}",
            type_name::<T>()
        )
    })
}

/// Bounds of few bits and of many, the widest and the narrowest ranges, and a tiny bound that only
/// breaks ties.
fn hard_ranges<T: Sample>(stream: &Stream) -> Result<()> {
    let ranges = [
        (-3.0, 7.0),
        (0.0, 1.0),
        (-7.5, 0.0),
        (0.1, 700.1),
        (1e-300, 1.0),
        (-1e-300, 1.0),
        (-64.0, 5e-324),
        (-1e-38, 3.3),
        (1.0, 1f64.next_up()),
        (-1e-44, 2e-44),
        (-5e-324, 1e-323),
        (-0.5, 1.8e19),
        (f32::MIN.into(), f32::MAX.into()),
        (f64::MIN, f64::MAX),
    ];
    for (low, high) in ranges {
        [2, 64, 255]
            .into_iter()
            .try_for_each(|count| even::<T, f64>(stream, count, low, high))?;
    }
    even::<T, i128>(stream, 255, i128::MIN, i128::MAX)?;
    even::<T, i128>(stream, 255, -(1 << 63) - 1, (1 << 64) + 1)
}

pub(super) fn even_bins(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len = if context.is_slow() { 500 } else { 50_000 };
    for low in [0, -1] {
        let whole_numbers = counting(low..low + len).cast::<f32>();
        let bins = Bins::even(len as usize, low, low + len);
        writes(&stream, 9u32, &vec![1; len as usize], |mut counts| {
            stream.histogram(whole_numbers, bins, &mut counts)
        })?;
    }
    hard_ranges::<f32>(&stream)?;
    even::<i64, f64>(&stream, 255, -0.5, 9.1e18)?;
    if context.device.supports(Feature::F64) {
        even::<f64, f64>(&stream, 255, f64::MIN, f64::MAX)?;
        even::<f64, f64>(&stream, 255, 0.1, 700.1)?;
    }
    Ok(())
}

pub(super) fn even_bins_of_every_type(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    hard_ranges::<i8>(&stream)?;
    hard_ranges::<i32>(&stream)?;
    hard_ranges::<i64>(&stream)?;
    hard_ranges::<u64>(&stream)?;
    hard_ranges::<f16>(&stream)?;
    hard_ranges::<bf16>(&stream)?;
    hard_ranges::<f64>(&stream)?;
    // The estimate leaves several candidates.
    even::<f32, f32>(&stream, 5_000_011, -1.7, 0.3)?;
    even::<u64, f32>(&stream, 5_000_011, 0.5, 1e19)?;

    // Mantissas of any length, at exponents that are near each other or far apart.
    let exponent = prop_oneof![-30..30, -200..130, -1120..960];
    let bound = (any::<i64>(), 11..64, exponent)
        .prop_map(|(bits, shift, power)| libm::ldexp((bits >> shift) as f64, power));
    let count = (0..17u32).prop_flat_map(|bits: u32| 1..=1usize << bits);
    holds(
        context,
        60,
        (count, bound.clone(), bound),
        |(count, first, second)| {
            let low = first.min(second);
            let high = first.max(second).max(low.next_up());
            even::<f32, f64>(&stream, count, low, high)?;
            even::<f64, f64>(&stream, count, low, high)?;
            even::<i64, f64>(&stream, count, low, high)
        },
    )
}

/// The values around those at which conversions between types round, wrap or saturate.
fn landmarks<T: Sample>(device: &Device) -> Vec<T> {
    let powers = [-160, -24, -1, 0, 7, 8, 11, 16, 24, 31, 32, 53, 63, 64, 128];
    let magnitudes = powers.map(|power| BigInt::from(1) << (FRACTION_BITS + power));
    let marks = magnitudes
        .into_iter()
        .flat_map(|magnitude| [-&magnitude, magnitude])
        .chain([BigInt::ZERO]);
    let values = marks
        .flat_map(|mark| around::<T>(|x| *x >= mark))
        .chain(others());
    // Such a device may take what is subnormal in an `f32` for zero.
    let is_flushed = |value: &T| {
        value
            .exact()
            .is_some_and(|x| (1..=FRACTION_BITS as u64 - 126).contains(&x.bits()))
    };
    values
        .filter(|value| device.info().exact_floats || !is_flushed(value))
        .collect()
}

fn edges<T: Sample, E: Sample>(stream: &Stream) -> Result<()> {
    let samples = landmarks::<T>(stream.device());
    let input = stream.upload(&samples)?;
    let mut all_edges = landmarks::<E>(stream.device());
    all_edges.retain(|edge| edge.exact().is_some());
    all_edges.sort_by_key(|edge| edge.exact());
    // The first reach the ends of their type, and the second have samples beyond them.
    for edges in [
        &all_edges[..],
        &all_edges[all_edges.len() / 3..all_edges.len() * 3 / 4],
    ] {
        let exact_edges = Vec::from_iter(edges.iter().filter_map(|edge| edge.exact()));
        let bin = |sample: &T| {
            let x = sample.exact()?;
            exact_edges
                .windows(2)
                .position(|bin| bin[0] <= x && x < bin[1])
        };
        let expected = tally(edges.len() - 1, samples.iter().map(bin));
        let edges = stream.upload(edges)?;
        writes(stream, 9, &expected, |mut counts| {
            stream.histogram(&input, Bins::edges(&edges), &mut counts)
        })
        .with_context(|| {
            format!(
                "`{}` between edges of `{}`",
                type_name::<T>(),
                type_name::<E>()
            )
        })?;
    }
    Ok(())
}

pub(super) fn edges_of_other_types(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let input = stream.upload(&[-0.5, f32::NAN, -1000.0, 0.5, 15.0])?;
    let tens = stream.upload(&[0u32, 10, 20])?;
    writes(&stream, 9u32, &[1, 1], |mut counts| {
        stream.histogram(&input, Bins::edges(&tens), &mut counts)
    })?;
    edges::<f32, i64>(&stream)?;
    edges::<u64, f32>(&stream)?;
    edges::<i64, u16>(&stream)?;
    edges::<f32, f16>(&stream)
}

pub(super) fn edges_of_every_type(context: &Context) -> Result<()> {
    fn of_samples<T: Sample>(stream: &Stream) -> Result<()> {
        edges::<T, i8>(stream)?;
        edges::<T, i32>(stream)?;
        edges::<T, u64>(stream)?;
        edges::<T, f16>(stream)?;
        edges::<T, bf16>(stream)?;
        edges::<T, f32>(stream)?;
        edges::<T, f64>(stream)
    }
    let stream = context.device.stream()?;
    of_samples::<i8>(&stream)?;
    of_samples::<u16>(&stream)?;
    of_samples::<i64>(&stream)?;
    of_samples::<u64>(&stream)?;
    of_samples::<f16>(&stream)?;
    of_samples::<bf16>(&stream)?;
    of_samples::<f32>(&stream)?;
    of_samples::<f64>(&stream)
}

/// Edges that descend or have a NaN are a fault, in any channel and wherever the samples lie.
pub(super) fn edges_out_of_order(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let input = stream.upload(&[[0.5f32; 3]])?;
    let good = stream.upload(&[0.0f32, 1.0])?;
    let late_descent = Vec::from_iter((0..200).map(|edge| edge as f32).chain([7.0]));
    for edges in [
        &[1.0, 0.0][..],
        &[0.0, 1.0, f32::NAN],
        &[f32::NAN, 0.0],
        &late_descent,
    ] {
        let bad = stream.upload(edges)?;
        for [first, last] in [[&good, &bad], [&bad, &good]] {
            let bins = Bins::channels([Bins::edges(first), Bins::even(1, 0, 1), Bins::edges(last)]);
            let mut counts = stream.zeros::<u32>(bins.count()?)?;
            stream.histogram(&input, bins, &mut counts)?;
            refused(stream.wait(), &["edges of a histogram must ascend"])?;
        }
    }
    Ok(())
}
