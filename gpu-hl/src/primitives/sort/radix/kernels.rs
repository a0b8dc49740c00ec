//! The kernels of a radix sort.

use super::super::order::Words;
use super::super::rows::Rows;
use super::Plan;
use super::counts::{Chain, OWN, Totals, WHOLE};
use super::pieces::{Layout, Piece};
use super::tile::{Pass, digit_of, each_own_digit, own_digits, sums_below};
use crate::lang::Ordering::Relaxed;
use crate::lang::{Reader, broadcast};
use crate::prelude::*;

/// Counts all digits of all keys, and notes the passes in which a key's digit is not that of its segment's first key.
#[kernel]
pub(super) fn histogram<K: Storable>(
    #[host] plan: Plan,
    key: impl Fn(K) -> Words,
    rows: Reader<usize>,
    list: &[Piece],
    listed: &[u32],
    keys: &[K],
    totals: &mut [u32],
) {
    let layout = Layout::new(plan, rows.len(), plan.policy.tile(), list, listed);
    let totals = host!(Totals { plan, words: *totals });
    let source = Rows::new(keys, keys, false);
    let (group, copies) = (plan.policy.group, plan.copies());
    let mut counters = Shared::<[u32]>::with_len(plan.digits * plan.policy.radix() * copies);
    let mut varying = Shared::<[u32]>::with_len(1);
    let mut tally = |item: K| {
        let words = key(item);
        #[unroll]
        for pass in 0..plan.digits {
            let counter = pass * plan.policy.radix() + digit_of(plan, words, pass as u32) as usize;
            counters[counter * copies + local_id() % copies].fetch_add(1, Relaxed);
        }
    };
    let share = layout.pieces().div_ceil(group_count() as u32);
    let first = group_id() as u32 * share;
    let end = layout.pieces().min(first + share);
    for number in first..end {
        let span = layout.span(number);
        let position = |item: usize| span.start + local_id() + item * group;
        if span.end - span.start == plan.policy.tile() && span.end <= keys.len() {
            // SAFETY: the whole tile lies within the keys.
            let source = unsafe { source.unchecked() };
            #[unroll]
            for &item in Items::from_fn(plan.policy.items, |item| source.key(position(item))).iter() {
                tally(item);
            }
        } else {
            for position in (position(0)..span.end).step_by(group) {
                tally(keys[position]);
            }
        }
        if number + 1 == end || span.end == span.segment_end {
            barrier();
            flush(totals, &counters, &varying, span.segment, key(keys[span.segment_start]));
            barrier();
        }
    }
    if local_id() == 0 && varying[0] != 0 {
        totals.mark_varying(varying[0]);
    }
}

/// Moves a group's `counters` to the segment's totals. `model` is the segment's first key.
#[device]
fn flush(#[host] totals: Totals, counters: &[u32], varying: &[u32], segment: u32, model: Words) {
    let plan = totals.plan;
    let mut counters = *counters;
    let mut varying = *varying;
    let (copies, mut passes) = (plan.copies(), 0u32);
    for counter in (local_id()..plan.digits * plan.policy.radix()).step_by(plan.policy.group) {
        let mut count = 0u32;
        #[unroll]
        for copy in 0..copies {
            // Neighbouring lanes begin on different banks.
            let index = counter * copies + (copy + local_id()) % copies;
            count += counters[index];
            counters[index] = 0;
        }
        if count > 0 {
            let pass = (counter / plan.policy.radix()) as u32;
            totals.add(segment, counter, count);
            passes |= (((counter % plan.policy.radix()) as u32 != digit_of(plan, model, pass)) as u32) << pass;
        }
    }
    if passes != 0 {
        varying[0].fetch_or(passes, Relaxed);
    }
}

/// Moves each row to its place by one digit, unless that is constant. If an odd number of digits vary, the first pass that
/// has nothing to sort copies the rows, so that they end where they began.
#[kernel]
pub(super) fn sweep<K: Storable, V: Storable>(
    #[host] plan: Plan,
    key: impl Fn(K) -> Words,
    rows: Reader<usize>,
    list: &[Piece],
    listed: &[u32],
    number: u32,
    totals: &[u32],
    chain: &mut [u32],
    keys: &mut [K],
    values: &mut [V],
    spare_keys: &mut [K],
    spare_values: &mut [V],
) {
    let layout = Layout::new(plan, rows.len(), plan.policy.tile(), list, listed);
    let totals = host!(Totals { plan, words: *totals });
    let (sorting, earlier) = (totals.varying(), (1u32 << number) - 1);
    let copying = select(sorting.count_ones() % 2 == 1, !sorting & (sorting + 1), 0);
    let (sweeps, returns) = ((sorting & earlier).count_ones(), ((sorting | copying) & earlier).count_ones() % 2 == 1);
    let home = Rows::new(keys, values, plan.pairs);
    let spare = Rows::new(spare_keys, spare_values, plan.pairs);
    let pass = Pass::new(plan, number, returns, home, spare);
    let chain = host!(Chain { plan, words: *chain, sweeps });
    if copying >> number & 1 == 1 {
        for tile in (group_id() as u32..layout.pieces()).step_by(group_count()) {
            pass.copy(layout.span(tile));
        }
    }
    if sorting >> number & 1 == 0 {
        return;
    }

    // A tile stays staged while the next is loaded. By then the earlier tiles have published their counts, so the look-back
    // seldom waits, and memory is busy if it does.
    let whereabouts = |tile: u32| (layout.span(tile), layout.span(tile).start);
    let aim = |tile: u32, digits: &[(u32, u32)]| {
        let span = layout.span(tile);
        each_own_digit(plan, |own, digit| {
            let (count, first_rank) = digits[own];
            pass.aim(span, digit, first_rank, chain.resolve(tile, span.first, digit, count));
        });
    };
    let (mut tile, mut staged, mut has_staged) = (broadcast(chain.ticket()), 0u32, false);
    let mut digits = items![(0u32, 0u32); own_digits(plan)];
    while tile < layout.pieces() {
        let (span, mut next) = (layout.span(tile), 0u32);
        let is_first = tile == span.first;
        let mut starts = items![0usize; own_digits(plan)];
        if is_first {
            each_own_digit(plan, |own, digit| {
                starts[own] = totals.get(span.segment, number as usize * plan.policy.radix() + digit);
            });
            starts = sums_below(&starts);
        }
        let loading = || {
            if has_staged {
                aim(staged, &digits);
            }
        };
        let counted = |counts: &[u32]| {
            each_own_digit(plan, |own, digit| {
                chain.publish(tile, digit, select(is_first, WHOLE, OWN), starts[own] + counts[own] as usize);
            });
            let ticket = chain.ticket();
            if has_staged {
                pass.write(whereabouts(staged), true, &key);
            }
            ticket
        };
        digits = pass.stage(whereabouts(tile), &key, loading, counted, |ticket| next = broadcast(ticket));
        (tile, staged, has_staged) = (next, tile, true);
    }
    if has_staged {
        aim(staged, &digits);
        barrier();
        pass.write(whereabouts(staged), false, &key);
    }
}

/// Counts one digit in each piece.
#[kernel]
pub(super) fn count_digit<K: Storable>(
    #[host] plan: Plan,
    key: impl Fn(K) -> Words,
    rows: Reader<usize>,
    list: &[Piece],
    listed: &[u32],
    piece_len: usize,
    number: u32,
    keys: &[K],
    counts: &mut [u32],
) {
    let layout = Layout::new(plan, rows.len(), piece_len, list, listed);
    let mut counters = Shared::<[u32]>::with_len(plan.policy.radix());
    if (group_id() as u32) < layout.pieces() {
        let span = layout.span(group_id() as u32);
        for position in (span.start + local_id()..span.end).step_by(plan.policy.group) {
            counters[digit_of(plan, key(keys[position]), number)].fetch_add(1, Relaxed);
        }
        barrier();
        each_own_digit(plan, |_, digit| counts[group_id() * plan.policy.radix() + digit] = counters[digit]);
    }
}

/// Moves each row of a piece to its place by one digit, a tile at a time. A pass beyond the last digit copies them.
#[kernel]
pub(super) fn scatter<K: Storable, V: Storable>(
    #[host] plan: Plan,
    key: impl Fn(K) -> Words,
    rows: Reader<usize>,
    list: &[Piece],
    listed: &[u32],
    piece_len: usize,
    number: u32,
    counts: &[u32],
    keys: &mut [K],
    values: &mut [V],
    spare_keys: &mut [K],
    spare_values: &mut [V],
) {
    let layout = Layout::new(plan, rows.len(), piece_len, list, listed);
    let home = Rows::new(keys, values, plan.pairs);
    let spare = Rows::new(spare_keys, spare_values, plan.pairs);
    let pass = Pass::new(plan, number, number % 2 == 1, home, spare);
    if group_id() as u32 >= layout.pieces() {
        return;
    }
    let span = layout.span(group_id() as u32);
    if plan.digits % 2 == 1 && number as usize == plan.digits {
        pass.copy(span);
        return;
    }

    let mut totals = items![0usize; own_digits(plan)];
    let mut next = items![0usize; own_digits(plan)];
    let first = span.first as usize;
    for other in first..first + (span.segment_end - span.segment_start).div_ceil(piece_len) {
        each_own_digit(plan, |own, digit| {
            let count = counts[other * plan.policy.radix() + digit] as usize;
            totals[own] += count;
            next[own] += select(other < group_id(), count, 0);
        });
    }
    let starts = sums_below(&totals);
    for start in (span.start..span.end).step_by(plan.policy.tile()) {
        let digits = pass.stage((span, start), &key, || {}, |_| 0, |_| barrier());
        each_own_digit(plan, |own, digit| {
            pass.aim(span, digit, digits[own].1, starts[own] + next[own]);
            next[own] += digits[own].0 as usize;
        });
        barrier();
        pass.write((span, start), true, &key);
    }
}
