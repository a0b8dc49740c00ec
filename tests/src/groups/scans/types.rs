//! Items of many sizes, each of which has tiles and a look-back of its own.

use std::fmt::Debug;

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;

use super::kit::{Trial, counted};
use super::scanning::runs;
use crate::harness::Context;

pub(super) fn sweep(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let lens: &[usize] = if context.is_slow() {
        &[1100]
    } else {
        &[777, 100_003]
    };
    for &len in lens {
        let trial = Trial {
            len,
            run: 9,
            seed: 1,
            offset: 0,
            spare: None,
        };
        check::<u8, 1>(&stream, trial)?;
        check::<u8, 3>(&stream, trial)?;
        check::<i16, 1>(&stream, trial)?;
        check::<u64, 1>(&stream, trial)?;
        check::<u32, 4>(&stream, trial)?;
        check::<u32, 25>(&stream, trial)?;
    }
    Ok(())
}

fn check<T: Integer + Storable + Debug + PartialEq, const N: usize>(
    stream: &Stream,
    trial: Trial,
) -> Result<()> {
    let bytes = size_of::<[T; N]>();
    let make = |x: u32| {
        bytemuck::pod_read_unaligned(&Vec::from_iter(
            (0..bytes).map(|i| x.rotate_left(i as u32) as u8),
        ))
    };
    let items: Vec<[T; N]> = trial.numbers().into_iter().map(make).collect();
    let keys: Vec<[T; N]> = trial.keys().into_iter().map(make).collect();
    let xor = |x: [T; N], y: [T; N]| -> [T; N] {
        let pairs = bytemuck::bytes_of(&x).iter().zip(bytemuck::bytes_of(&y));
        bytemuck::pod_read_unaligned(&Vec::from_iter(pairs.map(|(x, y)| x ^ y)))
    };
    let op = || op!(|x: [T; N], y: [T; N]| Items::from_fn(N, |i| x[i] ^ y[i]).to_array::<N>());
    let run = || {
        let (input, held_keys) = (trial.hold(stream, &items)?, trial.hold(stream, &keys)?);
        let mut output = trial.room(stream, trial.len)?;
        stream.inclusive_scan(input.input(), op(), output.output())?;
        let mut sums = items.clone();
        (1..sums.len()).for_each(|i| sums[i] = xor(sums[i - 1], sums[i]));
        output.expect(stream, &sums)?;

        let ranges = runs(&keys);
        let unique = Vec::from_iter(ranges.iter().map(|run| keys[run.start]));
        let room = || trial.room::<[T; N]>(stream, ranges.len());
        let (mut first, mut second, mut third) = (room()?, room()?, room()?);
        counted(
            &stream.unique(held_keys.input(), first.output())?,
            ranges.len(),
        )?;
        first.expect(stream, &unique)?;
        counted(
            &stream.run_length_encode(held_keys.input(), second.output(), discard())?,
            ranges.len(),
        )?;
        second.expect(stream, &unique)?;
        counted(
            &stream.reduce_by_key(
                held_keys.input(),
                input.input(),
                op(),
                discard(),
                third.output(),
            )?,
            ranges.len(),
        )?;
        third.expect(
            stream,
            &Vec::from_iter(
                ranges
                    .iter()
                    .filter_map(|run| items[run.clone()].iter().copied().reduce(xor)),
            ),
        )
    };
    run().with_context(|| format!("{} items of {}", trial.len, std::any::type_name::<[T; N]>()))
}
