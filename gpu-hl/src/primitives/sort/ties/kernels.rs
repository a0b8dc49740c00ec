//! Finding the runs of tied keys that are out of order.
//!
//! A word of marks covers [`TEAM`] positions. Its low half has the heads, where a run starts or the
//! rows end. Its high half has the descents, where a key is less than the one before, which cannot
//! be at a head.

use super::super::order::{Words, agree};
use super::super::policy::TEAM;
use super::super::segmented::{Classes, ListMemory, Listing};
use super::super::table::RowType;
use super::{BATCH, SHORT};
use crate::collective::{Rows, sort_in_lane};
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// Marks keys that are sorted by their `bits` from `lowest_bit[0]`, and says how many `words` that
/// takes: none, if it is all bits.
#[kernel(types = row.types(), group = group)]
pub(super) fn mark(
    #[host] row: RowType,
    #[host] group: usize,
    #[host] bits: u32,
    key: impl Fn(Key) -> Words,
    less: impl Fn(Key, Key) -> bool,
    rows: Reader<usize>,
    lowest_bit: &[u32],
    keys: &[Key],
    marks: &mut [u64],
    words: &mut [u64],
) {
    let len = rows.len();
    let low = lowest_bit[0];
    let team = subgroup().split(TEAM);
    let count = select(low == 0, 0, len / TEAM + 1);
    if global_id() == 0 {
        words[0] = count as u64;
    }
    let per_group = group / TEAM * BATCH;
    for start in (group_id() * per_group..count).step_by(group_count() * per_group) {
        let first = start + local_index() / TEAM * BATCH;
        let position = |word: usize| (first + word) * TEAM + team.lane();
        let read = |position: usize| keys[position.min(len - 1)];
        let neighbours = Items::from_fn(BATCH, |word| {
            (read(position(word).max(1) - 1), read(position(word)))
        });
        let mut own = 0u64;
        #[unroll]
        for word in 0..BATCH {
            let (before, here) = neighbours[word];
            let is_head = (position(word) == 0)
                | (position(word) == len)
                | !agree(bits, key(before), key(here), low, bits);
            own = select(
                team.lane() == word,
                team.ballot(less(here, before)) << 32 | team.ballot(is_head),
                own,
            );
        }
        if (team.lane() < BATCH) & (first + team.lane() < count) {
            marks[first + team.lane()] = own;
        }
    }
}

/// What a word knows of its last run. The lowest bit says whether it has a descent, and the others
/// are one more than its start, or zero if that is in an earlier word.
#[device]
pub(super) fn last_run(word: usize, marks: u64) -> u32 {
    let heads = marks as u32;
    let descents = (marks >> 32) as u32;
    let through = 32 - heads.leading_zeros();
    select(heads == 0, 0, (word * TEAM) as u32 + through) << 1
        | (descents as u64 >> through != 0) as u32
}

/// The [`last_run`] of two stretches together.
#[device]
pub(super) fn join(earlier: u32, later: u32) -> u32 {
    select(later > 1, later, earlier | later)
}

/// Each lane takes the runs that end in a word and have a descent. It sorts the short ones, and
/// lists the others. `open_runs` has the [`last_run`] of all before each word.
#[kernel(types = row.types(), group = group)]
pub(super) fn break_ties(
    #[host] row: RowType,
    #[host] group: usize,
    #[host] classes: Classes,
    less: impl Fn(Key, Key) -> bool,
    marks: Reader<u64>,
    open_runs: &[u32],
    lists: ListMemory<'_>,
    mut rows: Rows<'_, Key, Value>,
) {
    if group_id() * group >= marks.len() {
        return;
    }
    let mut listing = Listing::new(classes, lists);
    let word = global_id();
    let (own, open) = if word < marks.len() {
        (marks[word], open_runs[word])
    } else {
        (0, 0)
    };
    let heads = own as u32;
    // Adding a descent carries it up to the next head.
    let mut ends = (!heads + (own >> 32) as u32 + (open & 1)) & heads;
    let first_run = |ends: u32| {
        let through = 32 - (heads & !ends & (ends - 1)).leading_zeros();
        let start = select(
            through == 0,
            (open >> 1) as usize,
            word * TEAM + through as usize,
        ) - 1;
        (start, word * TEAM + ends.trailing_zeros() as usize - start)
    };
    let mut listed = 0u32;
    while ends != 0 {
        let lowest = ends & !(ends - 1);
        let (start, len) = first_run(ends);
        if len <= SHORT {
            let mut few = Items::from_fn(SHORT, |i| rows.row(start + select(i < len, i, 0)));
            sort_in_lane(&mut few, len as u32, &less);
            #[unroll]
            for i in 0..SHORT {
                rows.set_if(i < len, start + i, few[i]);
            }
        } else {
            listing.announce(len);
            listed |= lowest;
        }
        ends ^= lowest;
    }
    listing.reserve();
    while listed != 0 {
        let (start, len) = first_run(listed);
        listing.add(start, len);
        listed &= listed - 1;
    }
}
