//! Every kind of scan.

use std::ops::Range;

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;
use gpu_hl::primitives::{Scan, Segments};

use super::kit::{Affine, Trial, compose, guard};

const START: Affine = Affine { scale: 7, shift: 9 };

#[derive(Clone, Copy, Debug)]
enum Kind {
    Inclusive,
    From,
    Exclusive,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Inclusive, Self::From, Self::Exclusive];

    fn scan<'a>(self) -> Scan<'a, Affine> {
        match self {
            Self::Inclusive => Scan::inclusive(compose()),
            Self::From => Scan::inclusive_from(START, compose()),
            Self::Exclusive => Scan::exclusive(START, compose()),
        }
    }

    /// Guards, but for the scan of each of `ranges`.
    fn expected(
        self,
        items: &[Affine],
        ranges: impl IntoIterator<Item = Range<usize>>,
    ) -> Vec<Affine> {
        let mut results = vec![guard(); items.len()];
        for range in ranges {
            let mut total = if let Self::Inclusive = self {
                Affine { scale: 1, shift: 0 }
            } else {
                START
            };
            for i in range {
                let next = total.then(items[i]);
                results[i] = if let Self::Exclusive = self {
                    total
                } else {
                    next
                };
                total = next;
            }
        }
        results
    }
}

/// The range of each run of `keys`.
pub(super) fn runs<K: PartialEq>(keys: &[K]) -> Vec<Range<usize>> {
    let mut end = 0;
    let range = |run: &[K]| {
        end += run.len();
        end - run.len()..end
    };
    keys.chunk_by(K::eq).map(range).collect()
}

pub(super) fn inclusive(stream: &Stream, trial: Trial) -> Result<()> {
    let items = trial.affines();
    let (input, mut output) = (trial.hold(stream, &items)?, trial.room(stream, trial.len)?);
    stream.inclusive_scan(input.input(), compose(), output.output())?;
    output.expect(
        stream,
        &Kind::Inclusive.expected(&items, Some(0..trial.len)),
    )
}

pub(super) fn exclusive_sum(stream: &Stream, trial: Trial) -> Result<()> {
    let items = trial.summands();
    let (input, mut output) = (trial.hold(stream, &items)?, trial.room(stream, trial.len)?);
    stream.exclusive_sum(input.input(), output.output())?;
    let sums = items
        .iter()
        .scan(0u32, |sum, &x| Some(std::mem::replace(sum, *sum + x)));
    output.expect(stream, &sums.collect::<Vec<_>>())
}

pub(super) fn in_place(stream: &Stream, trial: Trial) -> Result<()> {
    let items = trial.affines();
    for kind in [Kind::From, Kind::Exclusive] {
        let mut held = trial.hold(stream, &items)?;
        let view = held.buffer.slice_mut(held.range.clone())?;
        match &held.limit {
            Some(limit) => stream.scan_in_place(view.limit_mut(limit), kind.scan().repeatable())?,
            None => stream.scan_in_place(view, kind.scan())?,
        }
        held.expect(stream, &kind.expected(&items, Some(0..trial.len)))
            .with_context(|| format!("{kind:?}"))?;
    }
    Ok(())
}

pub(super) fn by_key(stream: &Stream, trial: Trial) -> Result<()> {
    let (items, keys) = (trial.affines(), trial.keys());
    let (input, held_keys) = (trial.hold(stream, &items)?, trial.hold(stream, &keys)?);
    for kind in Kind::ALL {
        let mut output = trial.room(stream, trial.len)?;
        stream.scan(
            input.input(),
            kind.scan().by_key(held_keys.input()),
            output.output(),
        )?;
        output
            .expect(stream, &kind.expected(&items, runs(&keys)))
            .with_context(|| format!("{kind:?}"))?;
    }
    Ok(())
}

/// Segments in reverse order, with empty ones, and with gaps that the operator would fault on.
pub(super) fn segments(stream: &Stream, trial: Trial) -> Result<()> {
    let (mut items, keys) = (trial.affines(), trial.keys());
    let mut ranges = runs(&keys);
    ranges.reverse();
    for range in ranges
        .iter_mut()
        .filter(|range| matches!(keys[range.start], 2 | 3))
    {
        items[range.clone()].fill(guard());
        range.end = range.start;
    }
    let starts = stream.upload_iter(ranges.iter().map(|range| range.start as u32))?;
    let ends = stream.upload_iter(ranges.iter().map(|range| range.end as u32))?;
    let input = trial.hold(stream, &items)?;
    for kind in Kind::ALL {
        let mut output = trial.room(stream, trial.len)?;
        stream.scan(
            input.input(),
            kind.scan().segments(Segments::ranges(&starts, &ends)),
            output.output(),
        )?;
        output
            .expect(stream, &kind.expected(&items, ranges.clone()))
            .with_context(|| format!("{kind:?}"))?;
    }
    Ok(())
}
