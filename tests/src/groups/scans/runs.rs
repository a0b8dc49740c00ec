//! Runs of equal items, and neighbours.

use anyhow::Result;
use gpu_hl::prelude::*;

use super::kit::{Affine, Trial, compose, counted};
use super::scanning::runs;

pub(super) fn reduce_by_key(stream: &Stream, trial: Trial) -> Result<()> {
    let (keys, values) = (trial.keys(), trial.affines());
    let total = |values: &[Affine]| {
        values
            .iter()
            .copied()
            .reduce(Affine::then)
            .expect("a run has an item")
    };
    let (unique, totals): (Vec<_>, Vec<_>) = runs(&keys)
        .into_iter()
        .map(|run| (keys[run.start], total(&values[run])))
        .unzip();
    let (keys, values) = (trial.hold(stream, &keys)?, trial.hold(stream, &values)?);
    let (mut first, mut second) = (
        trial.room(stream, unique.len())?,
        trial.room(stream, unique.len())?,
    );
    let count = stream.reduce_by_key(
        keys.input(),
        values.input(),
        compose(),
        first.output(),
        second.output(),
    )?;
    counted(&count, unique.len())?;
    first.expect(stream, &unique)?;
    second.expect(stream, &totals)
}

pub(super) fn encode(stream: &Stream, trial: Trial) -> Result<()> {
    let keys = trial.keys();
    let (unique, lengths): (Vec<_>, Vec<_>) = keys
        .chunk_by(u32::eq)
        .map(|run| (run[0], run.len() as u64))
        .unzip();
    let keys = trial.hold(stream, &keys)?;
    let (mut first, mut second) = (
        trial.room(stream, unique.len())?,
        trial.room(stream, unique.len())?,
    );
    counted(
        &stream.run_length_encode(keys.input(), first.output(), second.output())?,
        unique.len(),
    )?;
    first.expect(stream, &unique)?;
    second.expect(stream, &lengths)
}

pub(super) fn non_trivial(stream: &Stream, trial: Trial) -> Result<()> {
    let keys = trial.keys();
    let (starts, lengths): (Vec<_>, Vec<_>) = runs(&keys)
        .into_iter()
        .filter(|run| run.len() > 1)
        .map(|run| (run.start as u64, run.len() as u64))
        .unzip();
    let keys = trial.hold(stream, &keys)?;
    let (mut first, mut second) = (
        trial.room(stream, starts.len())?,
        trial.room(stream, starts.len())?,
    );
    counted(
        &stream.non_trivial_runs(keys.input(), first.output(), second.output())?,
        starts.len(),
    )?;
    first.expect(stream, &starts)?;
    second.expect(stream, &lengths)
}

/// Some runs are empty.
pub(super) fn decode(stream: &Stream, trial: Trial) -> Result<()> {
    let (keys, numbers) = (trial.keys(), trial.numbers());
    let length = |run: &std::ops::Range<usize>| {
        if keys[run.start] % 2 == 1 {
            0
        } else {
            run.len() as u32
        }
    };
    let (values, lengths): (Vec<_>, Vec<_>) = runs(&keys)
        .iter()
        .map(|run| (numbers[run.start], length(run)))
        .unzip();
    let items: Vec<_> = values
        .iter()
        .zip(&lengths)
        .flat_map(|(&x, &n)| std::iter::repeat_n(x, n as usize))
        .collect();
    let (values, lengths) = (trial.hold(stream, &values)?, trial.hold(stream, &lengths)?);
    let mut output = trial.room(stream, items.len())?;
    counted(
        &stream.run_length_decode(values.input(), lengths.input(), output.output())?,
        items.len(),
    )?;
    output.expect(stream, &items)
}

pub(super) fn differences(stream: &Stream, trial: Trial) -> Result<()> {
    let items = trial.affines();
    let (input, mut output) = (trial.hold(stream, &items)?, trial.room(stream, trial.len)?);
    stream.adjacent_difference_left(input.input(), compose(), output.output())?;
    let left = items.windows(2).map(|pair| pair[1].then(pair[0]));
    output.expect(
        stream,
        &Vec::from_iter(items.first().copied().into_iter().chain(left)),
    )?;
    stream.adjacent_difference_right(input.input(), compose(), output.output())?;
    let right = items.windows(2).map(|pair| pair[0].then(pair[1]));
    output.expect(stream, &Vec::from_iter(right.chain(items.last().copied())))
}
