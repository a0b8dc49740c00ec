//! What a subgroup's operations give, for both the interpreter and native code.

use crate::ir::{Shuffle, Vote};

/// The lane whose value `lane` gets from a shuffle, in subgroups of `width`.
#[inline]
pub(super) fn source(mode: Shuffle, width: usize, lane: usize, operand: u32) -> usize {
    let own = lane & (width - 1);
    let operand = operand as usize & (width - 1);
    match mode {
        Shuffle::Index => lane - own + operand,
        Shuffle::Up if operand <= own => lane - operand,
        Shuffle::Down if own + operand < width => lane + operand,
        Shuffle::Up | Shuffle::Down => lane,
        Shuffle::Xor => lane ^ operand,
        _ => unreachable!("the host lacks {mode:?}"),
    }
}

/// The outcome of a vote on the flags of one subgroup.
#[inline]
pub(super) fn vote(vote: Vote, flags: impl ExactSizeIterator<Item = bool>) -> u64 {
    let width = flags.len();
    let ballot = ballot(flags);
    match vote {
        Vote::Any => (ballot != 0).into(),
        Vote::All => (ballot.count_ones() as usize == width).into(),
        Vote::Ballot => ballot,
        _ => unreachable!("the host lacks {vote:?}"),
    }
}

/// A bit for each of one subgroup's `values` that equals that of `lane`.
#[inline]
pub(super) fn peers<T: PartialEq>(values: &[T], lane: usize) -> u64 {
    ballot(values.iter().map(|other| *other == values[lane]))
}

#[inline]
fn ballot(flags: impl Iterator<Item = bool>) -> u64 {
    let bits = flags
        .enumerate()
        .map(|(lane, flag)| u64::from(flag) << lane);
    bits.fold(0, |ballot, bit| ballot | bit)
}
