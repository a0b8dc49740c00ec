//! Selections and partitions. Outputs have just the room that is needed, unless the length is on
//! the device.

use anyhow::Result;
use gpu_hl::prelude::*;

use super::kit::{Affine, Trial, counted};
use super::scanning::runs;

/// All numbers but one are below it if runs have one item, and hardly any if they are long.
fn threshold(trial: Trial) -> u32 {
    u32::MAX / trial.run
}

pub(super) fn by_predicate(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, limit) = (trial.numbers(), threshold(trial));
    let kept: Vec<_> = items.iter().copied().filter(|&x| x < limit).collect();
    let (input, mut output) = (trial.hold(stream, &items)?, trial.room(stream, kept.len())?);
    counted(
        &stream.select(input.input(), op!(|x: u32| x < limit), output.output())?,
        kept.len(),
    )?;
    output.expect(stream, &kept)
}

pub(super) fn by_flags(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, flags) = (
        trial.affines(),
        Vec::from_iter(trial.keys().into_iter().map(|key| key as u8 & 6)),
    );
    let with = |wanted| {
        Vec::from_iter(
            items
                .iter()
                .zip(&flags)
                .filter(|x| (*x.1 != 0) == wanted)
                .map(|x| *x.0),
        )
    };
    let (passed, failed) = (with(true), with(false));
    let (input, flags) = (trial.hold(stream, &items)?, trial.hold(stream, &flags)?);
    let mut output = trial.room(stream, passed.len())?;
    counted(
        &stream.select_flagged(input.input(), flags.input(), output.output())?,
        passed.len(),
    )?;
    output.expect(stream, &passed)?;

    let mut output = trial.room(stream, failed.len())?;
    counted(
        &stream.partition_flagged(input.input(), flags.input(), discard(), output.output())?,
        passed.len(),
    )?;
    output.expect(stream, &failed)
}

pub(super) fn unique(stream: &Stream, trial: Trial) -> Result<()> {
    let (keys, values) = (trial.keys(), trial.affines());
    let (unique, firsts): (Vec<u32>, Vec<Affine>) = runs(&keys)
        .into_iter()
        .map(|run| (keys[run.start], values[run.start]))
        .unzip();
    let (keys, values) = (trial.hold(stream, &keys)?, trial.hold(stream, &values)?);
    let mut output = trial.room(stream, unique.len())?;
    counted(&stream.unique(keys.input(), output.output())?, unique.len())?;
    output.expect(stream, &unique)?;

    let (mut output, mut kept) = (
        trial.room(stream, unique.len())?,
        trial.room(stream, unique.len())?,
    );
    counted(
        &stream.unique_by_key(keys.input(), values.input(), output.output(), kept.output())?,
        unique.len(),
    )?;
    output.expect(stream, &unique)?;
    kept.expect(stream, &firsts)
}

pub(super) fn two_ways(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, limit) = (trial.numbers(), threshold(trial));
    let (low, high): (Vec<u32>, Vec<u32>) = items.iter().partition(|&&x| x < limit);
    let input = trial.hold(stream, &items)?;
    let (mut passed, mut failed) = (
        trial.room(stream, low.len())?,
        trial.room(stream, high.len())?,
    );
    counted(
        &stream.partition(
            input.input(),
            op!(|x: u32| x < limit),
            passed.output(),
            failed.output(),
        )?,
        low.len(),
    )?;
    passed.expect(stream, &low)?;
    failed.expect(stream, &high)
}

pub(super) fn three_ways(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, limit) = (trial.numbers(), threshold(trial));
    let (low, others): (Vec<u32>, Vec<u32>) = items.iter().partition(|&&x| x < limit);
    let (odd, even): (Vec<u32>, Vec<u32>) = others.iter().partition(|&&x| x & 1 == 1);
    let (input, room) = (trial.hold(stream, &items)?, |items: &[u32]| {
        trial.room(stream, items.len())
    });
    let (mut first, mut second, mut rest) = (room(&low)?, room(&odd)?, room(&even)?);
    let (is_low, is_odd) = (op!(|x: u32| x < limit), op!(|x: u32| x & 1 == 1));
    let counts = stream.partition_three_ways(
        input.input(),
        is_low,
        is_odd,
        first.output(),
        second.output(),
        rest.output(),
    )?;
    counted(&counts.0, low.len())?;
    counted(&counts.1, odd.len())?;
    first.expect(stream, &low)?;
    second.expect(stream, &odd)?;
    rest.expect(stream, &even)
}
