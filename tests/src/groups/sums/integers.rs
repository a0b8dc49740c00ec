//! Sums of integers give their true value, or a fault.

use std::fmt::Debug;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;
use gpu_hl::{DeviceKind, Error, FaultKind, Order};

use crate::groups::ir::kit::scramble;
use crate::harness::{Context, refused, same, skip};

const TOO_LARGE: &[&str] = &["does not fit in `u8`", "`cast`"];

pub(super) fn overflow_is_a_fault(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mask = stream.upload(&[1u8; 1000])?;
    refused(stream.sum(&mask)?.read(), TOO_LARGE)?;
    same(&[stream.sum(mask.slice(..255)?)?.read()?], &[255])?;
    same(&[stream.sum(mask.cast::<u32>())?.read()?], &[1000])?;
    same(&[stream.wrapping_sum(&mask)?.read()?], &[232])?;

    let mut sums = stream.zeros(2)?;
    for (end, fits) in [(256u32, false), (255, true)] {
        let offsets = stream.upload(&[0, end, end + 1])?;
        stream.sum_segments(&mask, Segments::offsets(&offsets), &mut sums)?;
        if fits {
            same(&stream.download(&sums)?, &[255, 1])?
        } else {
            _ = refused(stream.download(&sums), TOO_LARGE)?
        }
    }
    let matrix = mask.shaped(&[500, 2])?;
    refused(stream.download(&stream.sum_axes(&matrix, &[0])?), TOO_LARGE)?;

    // Only the true value counts, not what it passes through.
    same(
        &[stream
            .sum(&stream.upload(&[i64::MAX, i64::MAX, -2, i64::MIN])?)?
            .read()?],
        &[i64::MAX - 3],
    )?;
    refused(
        stream.sum(&stream.upload(&[i64::MIN, -1])?)?.read(),
        &["`i64`"],
    )
    .map(drop)
}

/// One step that wraps is found wherever it lies in a chunk or a tile.
pub(super) fn prefix_overflow_is_found_anywhere(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len = if context.is_slow() { 1024 } else { 9216 };
    let (mut x, mut sums) = (stream.zeros::<u32>(len)?, stream.zeros(len)?);
    for place in [1, 3, 4, 128, 1023, 1024, 4607, 4608, len - 2, len - 1]
        .into_iter()
        .filter(|&place| place < len)
    {
        stream.fill(&mut x, 0)?;
        stream.set(&mut x, 0, u32::MAX)?;
        stream.set(&mut x, place, 1)?;
        stream.inclusive_sum(&x, &mut sums)?;
        refused(stream.download(&sums), &["`u32`", "`cast`"])
            .with_context(|| format!("at {place}"))?;

        // An exclusive sum has no use for the last item.
        stream.exclusive_sum(&x, &mut sums)?;
        match place == len - 1 {
            true => same(&[stream.get(&sums, place)?], &[u32::MAX])?,
            false => {
                _ = refused(stream.download(&sums), &["`u32`"])
                    .with_context(|| format!("at {place}"))?
            }
        }
    }
    Ok(())
}

pub(super) fn every_type(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    against_wide_sums::<i8>(&stream, 8)?;
    against_wide_sums::<u16>(&stream, 16)?;
    against_wide_sums::<i32>(&stream, 32)?;
    against_wide_sums::<i64>(&stream, 64)?;
    against_wide_sums::<u64>(&stream, 64)?;

    let pairs = stream.upload(&[Vec2::new(1u8, 200), Vec2::new(2, 100)])?;
    refused(stream.sum(&pairs)?.read(), TOO_LARGE)?;
    same(
        &[stream.sum(pairs.slice(..1)?)?.read()?],
        &[Vec2::new(1, 200)],
    )
}

/// Tries short inputs of large and small items, so that about half of the sums fit.
fn against_wide_sums<T>(stream: &Stream, bits: u32) -> Result<()>
where
    T: Integer + Storable + Debug + PartialEq + TryFrom<i128> + Into<i128>,
{
    let agrees = |found: gpu_hl::Result<Vec<T>>, expected: &[i128]| {
        let expected: Option<Vec<T>> = expected.iter().map(|&sum| T::try_from(sum).ok()).collect();
        match (found, expected) {
            (Err(Error::Fault(fault)), None)
                if matches!(fault.kind, FaultKind::Overflow { .. }) =>
            {
                Ok(())
            }
            (found, Some(expected)) => same(&found?, &expected),
            (found, None) => anyhow::bail!("{found:?} came of a sum that does not fit"),
        }
    };
    for seed in 0..60 {
        let draw = |i: u64| {
            let random = scramble(100 * seed + i);
            let number = i128::from(random as i64) >> (64 - bits + (random % 4) as u32);
            T::try_from(number)
                .or_else(|_| T::try_from(-2 * number - 1))
                .unwrap_or(T::ZERO)
        };
        let items = Vec::from_iter((0..2 + seed % 6).map(draw));
        let sums = Vec::from_iter(
            (0..=items.len()).map(|end| items[..end].iter().map(|&x| x.into()).sum::<i128>()),
        );
        let (len, x) = (items.len(), stream.upload(&items)?);
        let check = || {
            let mut y = stream.zeros(len)?;
            agrees(stream.download(&stream.sum(&x)?), &sums[len..])?;
            agrees(
                stream.download(&stream.sum_shaped(&x, &[len], Order::RowMajor, &[0])?),
                &sums[len..],
            )?;
            stream.inclusive_sum(&x, &mut y)?;
            agrees(stream.download(&y), &sums[1..])?;
            stream.exclusive_sum(&x, &mut y)?;
            agrees(stream.download(&y), &sums[..len])?;

            // A diagonal matrix, so that each result is one product.
            let factor = T::try_from(3).unwrap_or(T::ONE);
            stream.multiply_csr(
                counting(0..len + 1),
                counting(0..len),
                constant(factor, len),
                &x,
                &mut y,
            )?;
            agrees(
                stream.download(&y),
                &Vec::from_iter(items.iter().map(|&x| 3 * x.into())),
            )
        };
        check().with_context(|| format!("with {items:?}"))?;
    }
    Ok(())
}

/// 2^33 copies of `i32::MIN` add up to -2^64, which 64 bits would take for zero.
pub(super) fn totals_beyond_64_bits(context: &Context) -> Result<()> {
    if context.device.info().kind != DeviceKind::Gpu
        || context.device.info().backend == gpu_hl::Backend::Cal
    {
        return Err(skip("it takes a GPU to add 2^33 items"));
    }
    let stream = context.device.stream()?;
    refused(stream.sum(constant(i32::MIN, 1 << 33))?.read(), &["`i32`"])?;
    let alternating =
        counting(0..1u64 << 33).map(op!(|i: u64| select(i % 2 == 0, i32::MAX, -i32::MAX)));
    let sum = stream.sum(alternating)?.read()?;
    ensure!(sum == 0, "the sum is {sum}");
    Ok(())
}
