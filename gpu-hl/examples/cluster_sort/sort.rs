//! Sorts keys that are spread over ranks, and leaves each rank an equal share, however many keys
//! are equal.
//!
//! Each rank sorts its own keys. Together they find the key at each border between two shares, a
//! digit at a time. Keys that equal it are dealt out by position. Then every key moves once, and
//! each rank sorts what it has received.

use gpu_hl::Result;
use gpu_hl::cluster::{Communicator, Reduction};
use gpu_hl::prelude::*;

/// The bits of a border's key that one round finds. More would take fewer rounds, and longer lists.
const DIGIT_BITS: usize = 4;

/// What the sort needs of a [`Communicator`].
pub(crate) trait Ranks {
    /// This rank's number, and how many there are.
    fn place(&self) -> (usize, usize);
    fn sum(&mut self, stream: &Stream, counts: &mut Buffer<u64>) -> Result<()>;
    fn gather(&mut self, stream: &Stream, own: &Buffer<u64>, all: &mut Buffer<u64>) -> Result<()>;
    fn deal(
        &mut self,
        stream: &Stream,
        from: &Buffer<u32>,
        to: &mut Buffer<u32>,
        plan: &Plan,
    ) -> Result<()>;
}

/// How many keys one rank sends to each, and receives from each.
pub(crate) struct Plan {
    pub send: Vec<usize>,
    pub receive: Vec<usize>,
}

impl Ranks for Communicator {
    fn place(&self) -> (usize, usize) {
        (self.rank(), self.size())
    }

    fn sum(&mut self, stream: &Stream, counts: &mut Buffer<u64>) -> Result<()> {
        self.all_reduce(stream, counts, Reduction::Sum)
    }

    fn gather(&mut self, stream: &Stream, own: &Buffer<u64>, all: &mut Buffer<u64>) -> Result<()> {
        self.all_gather(stream, own, all)
    }

    fn deal(
        &mut self,
        stream: &Stream,
        from: &Buffer<u32>,
        to: &mut Buffer<u32>,
        plan: &Plan,
    ) -> Result<()> {
        self.all_to_all(stream, from, &plan.send, to, &plan.receive)
    }
}

/// Of all `n` keys in order, rank `r` of `p` gets those from position `n * r / p` to
/// `n * (r + 1) / p`.
pub(crate) fn sort(
    stream: &Stream,
    ranks: &mut impl Ranks,
    mut keys: Buffer<u32>,
) -> Result<Buffer<u32>> {
    let (rank, size) = ranks.place();
    stream.sort(&mut keys)?;
    let mut total = stream.upload(&[keys.len() as u64])?;
    ranks.sum(stream, &mut total)?;
    let borders = borders(stream.get(&total, 0)?, size);
    let count_below = |candidates: &[u32]| {
        let mut below = stream.zeros::<u64>(candidates.len())?;
        stream.lower_bounds(&keys, &stream.upload(candidates)?, &mut below)?;
        ranks.sum(stream, &mut below)?;
        stream.download(&below)
    };
    let splitters = stream.upload(&splitters(&borders, count_below)?)?;

    let (mut own, mut all) = (
        stream.zeros(2 * borders.len())?,
        stream.zeros(2 * borders.len() * size)?,
    );
    let (mut lower, mut upper) = own.split_at_mut(borders.len())?;
    stream.lower_bounds(&keys, &splitters, &mut lower)?;
    stream.upper_bounds(&keys, &splitters, &mut upper)?;
    ranks.gather(stream, &own, &mut all)?;
    let plan = plan(rank, &cuts(&borders, &stream.download(&all)?));

    let mut share = stream.zeros(plan.receive.iter().sum())?;
    ranks.deal(stream, &keys, &mut share, &plan)?;
    drop(keys);
    stream.sort(&mut share)?;
    Ok(share)
}

/// Where each of `size` shares starts, and where the last ends.
pub(crate) fn borders(total: u64, size: usize) -> Vec<u64> {
    (0..=size)
        .map(|share| (u128::from(total) * share as u128 / size as u128) as u64)
        .collect()
}

/// For each border, the greatest number that has no more keys below it than lie before the border.
/// `count_below` counts over all ranks.
pub(crate) fn splitters(
    borders: &[u64],
    mut count_below: impl FnMut(&[u32]) -> Result<Vec<u64>>,
) -> Result<Vec<u32>> {
    let mut splitters = vec![0u32; borders.len()];
    for shift in (0..u32::BITS).step_by(DIGIT_BITS).rev() {
        let next_digits =
            |&found: &u32| (1..1 << DIGIT_BITS).map(move |digit: u32| found | digit << shift);
        let below = count_below(&Vec::from_iter(splitters.iter().flat_map(next_digits)))?;
        for ((splitter, border), below) in splitters
            .iter_mut()
            .zip(borders)
            .zip(below.chunks((1 << DIGIT_BITS) - 1))
        {
            *splitter |= (below.partition_point(|count| count <= border) as u32) << shift;
        }
    }
    Ok(splitters)
}

/// For each border, where each rank cuts its keys. `bounds` has, for each rank, where each
/// splitter's run of keys starts, and then where each ends.
pub(crate) fn cuts(borders: &[u64], bounds: &[u64]) -> Vec<Vec<usize>> {
    let rows = Vec::from_iter(
        bounds
            .chunks(2 * borders.len())
            .map(|row| row.split_at(borders.len())),
    );
    // Lower ranks put their equal keys before a border, until it is reached.
    let cuts = |border: usize| {
        let mut room = borders[border] - rows.iter().map(|(lower, _)| lower[border]).sum::<u64>();
        Vec::from_iter(rows.iter().map(|(lower, upper)| {
            let taken = room.min(upper[border] - lower[border]);
            room -= taken;
            (lower[border] + taken) as usize
        }))
    };
    (0..borders.len()).map(cuts).collect()
}

pub(crate) fn plan(rank: usize, cuts: &[Vec<usize>]) -> Plan {
    let count = |from: usize, to: usize| cuts[to + 1][from] - cuts[to][from];
    let peers = 0..cuts.len() - 1;
    Plan {
        send: peers.clone().map(|to| count(rank, to)).collect(),
        receive: peers.map(|from| count(from, rank)).collect(),
    }
}
