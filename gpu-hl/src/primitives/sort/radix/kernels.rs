//! The kernels of a radix sort.

use super::super::order::{Words, require_same_keys};
use super::super::rows::Rows;
use super::counts::{Chain, OWN, Totals, WHOLE};
use super::pieces::{Layout, Piece};
use super::tile::{Pass, digit_of, each_own_digit, own_digits, sums_below};
use super::{HEADER, Plan};
use crate::lang::Ordering::Relaxed;
use crate::lang::{Reader, broadcast};
use crate::prelude::*;

/// Clears the totals of the `listed` segments, and from `chain` the counts of the listed pieces.
/// There is room for many more.
#[kernel]
pub(super) fn clear(
    listed: &[u32],
    per_segment: usize,
    per_piece: usize,
    chain: usize,
    state: &mut [u32],
) {
    let mut clear = |start: usize, len: usize| {
        let mut word = start + global_id();
        while word < start + HEADER + len {
            state[word] = 0;
            word += global_size();
        }
    };
    clear(0, listed[1] as usize * per_segment);
    clear(chain, listed[0] as usize * per_piece);
}

/// Counts all digits of all keys, and notes the passes in which a key's digit is not that of its
/// segment's first key.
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
    let totals = host!(Totals {
        plan,
        words: *totals
    });
    let source = Rows::new(keys, keys, false);
    let group = plan.policy.group;
    let copies = plan.copies();
    let mut counters = Shared::<[u32]>::with_len(plan.digits * plan.policy.radix() * copies);
    let mut varying = Shared::<[u32]>::with_len(1);
    let mut tally = |item: K| {
        let words = key(item);
        #[unroll]
        for pass in 0..plan.digits {
            let counter = pass * plan.policy.radix() + digit_of(plan, words, pass as u32) as usize;
            counters[counter * copies + local_index() % copies].fetch_add(1, Relaxed);
        }
    };
    let share = layout.pieces().div_ceil(group_count() as u32);
    let first = group_id() as u32 * share;
    let end = layout.pieces().min(first + share);
    for number in first..end {
        let span = layout.span(number);
        let position = |item: usize| span.start + local_index() + item * group;
        if span.end - span.start == plan.policy.tile() && span.end <= keys.len() {
            // SAFETY: the whole tile lies within the keys.
            let source = unsafe { source.unchecked() };
            // A loop over a few batches compiles much sooner than all of them written out.
            let batch = plan.histogram_batch();
            let mut done = 0usize;
            while done < plan.policy.items {
                #[unroll]
                for &item in Items::from_fn(batch, |item| source.key(position(done + item))).iter()
                {
                    tally(item);
                }
                done += batch;
            }
        } else {
            for position in (position(0)..span.end).step_by(group) {
                tally(keys[position]);
            }
        }
        if number + 1 == end || span.end == span.segment_end {
            barrier();
            flush(
                totals,
                &counters,
                &varying,
                span.segment,
                key(keys[span.segment_start]),
            );
            barrier();
        }
    }
    if local_index() == 0 && varying[0] != 0 {
        totals.mark_varying(varying[0]);
    }
}

/// Moves a group's `counters` to the segment's totals. `model` is the segment's first key.
#[device]
fn flush(#[host] totals: Totals, counters: &[u32], varying: &[u32], segment: u32, model: Words) {
    let plan = totals.plan;
    let mut counters = *counters;
    let mut varying = *varying;
    let copies = plan.copies();
    let mut passes = 0u32;
    for counter in (local_index()..plan.digits * plan.policy.radix()).step_by(plan.policy.group) {
        let mut count = 0u32;
        #[unroll]
        for copy in 0..copies {
            // Neighbouring lanes begin on different banks.
            let index = counter * copies + (copy + local_index()) % copies;
            count += counters[index];
            counters[index] = 0;
        }
        if count > 0 {
            let pass = (counter / plan.policy.radix()) as u32;
            totals.add(segment, counter, count);
            passes |= (((counter % plan.policy.radix()) as u32 != digit_of(plan, model, pass))
                as u32)
                << pass;
        }
    }
    if passes != 0 {
        varying[0].fetch_or(passes, Relaxed);
    }
}

/// Moves each row to its place by one digit, unless that is constant. If an odd number of digits
/// vary, the first pass that has nothing to sort copies the rows, so that they end where they
/// began.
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
    let totals = host!(Totals {
        plan,
        words: *totals
    });
    let sorting = totals.varying();
    let earlier = (1u32 << number) - 1;
    let copying = select(sorting.count_ones() % 2 == 1, !sorting & (sorting + 1), 0);
    let sweeps = (sorting & earlier).count_ones();
    let returns = ((sorting | copying) & earlier).count_ones() % 2 == 1;
    let home = Rows::new(keys, values, plan.pairs);
    let spare = Rows::new(spare_keys, spare_values, plan.pairs);
    let first = if plan.may_cut {
        sorting.trailing_zeros()
    } else {
        0
    };
    let pass = Pass::new(plan, (first, number), returns, home, spare);
    let chain = host!(Chain {
        plan,
        words: *chain,
        sweeps
    });
    if copying >> number & 1 == 1 {
        for tile in (group_id() as u32..layout.pieces()).step_by(group_count()) {
            pass.copy(layout.span(tile));
        }
    }
    if sorting >> number & 1 == 0 {
        return;
    }

    // Three tiles are under way: one is written while the next is counted, and the third is loaded
    // while that is staged. Between publishing its counts and looking back a group has work to do,
    // so it seldom waits.
    let tile_of = |number: u32| {
        let span = layout.span(number.min(layout.pieces() - 1));
        (span, select(number < layout.pieces(), span.start, span.end))
    };
    let mut tile = broadcast(chain.ticket());
    if tile >= layout.pieces() {
        return;
    }
    let mut keys = pass.keys(tile_of(tile));
    let mut staged = 0u32;
    let mut has_staged = false;
    while tile < layout.pieces() {
        let span = layout.span(tile);
        let is_first = tile == span.first;
        let mut starts = items![0usize; own_digits(plan)];
        if is_first {
            each_own_digit(plan, |own, digit| {
                starts[own] =
                    totals.get(span.segment, number as usize * plan.policy.radix() + digit);
            });
            starts = sums_below(&starts);
        }
        let counted = pass.count((span, span.start), &keys, &key);
        each_own_digit(plan, |own, digit| {
            chain.publish(
                tile,
                digit,
                select(is_first, WHOLE, OWN),
                starts[own] + counted.counts[own] as usize,
            );
        });
        let ticket = chain.ticket();
        if has_staged {
            pass.write(tile_of(staged), true, &key);
        }
        let first_ranks = pass.rank(&counted.counts);
        let next = broadcast(ticket);
        let aim = || {
            each_own_digit(plan, |own, digit| {
                let place = chain.resolve(tile, span.first, digit, counted.counts[own]);
                pass.aim(span, digit, first_ranks[own], counted.counts[own], place);
            });
        };
        if plan.policy.looks_early {
            aim();
        }
        pass.stage((span, span.start), &mut keys, &counted, tile_of(next), &key);
        if !plan.policy.looks_early {
            aim();
        }
        if !plan.is_trusted && span.end == span.segment_end {
            barrier();
            each_own_digit(plan, |_, digit| {
                let total = totals.get(span.segment, number as usize * plan.policy.radix() + digit);
                require_same_count(plan, digit, chain.counted(tile, digit), total);
            });
        }
        (tile, staged, has_staged) = (next, tile, true);
    }
    barrier();
    pass.write(tile_of(staged), false, &key);
}

/// Reports a fault unless a pass has `moved` as many keys with `digit` as an earlier kernel
/// `expected`.
#[device]
fn require_same_count(#[host] plan: Plan, digit: usize, moved: usize, expected: usize) {
    // The highest digit also counts padding. If all others agree, it has the remaining keys.
    require_same_keys((moved == expected) | (digit == plan.policy.radix() - 1));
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
        for position in (span.start + local_index()..span.end).step_by(plan.policy.group) {
            counters[digit_of(plan, key(keys[position]), number)].fetch_add(1, Relaxed);
        }
        barrier();
        each_own_digit(plan, |_, digit| {
            counts[group_id() * plan.policy.radix() + digit] = counters[digit]
        });
    }
}

/// Moves each row of a piece to its place by one digit, a tile at a time. A pass beyond the last
/// digit copies them.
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
    let pass = Pass::new(plan, (0, number), number % 2 == 1, home, spare);
    if group_id() as u32 >= layout.pieces() {
        return;
    }
    let span = layout.span(group_id() as u32);
    if plan.digits % 2 == 1 && number as usize == plan.digits {
        pass.copy(span);
        return;
    }

    let mut totals = items![0usize; own_digits(plan)];
    let mut earlier = items![0usize; own_digits(plan)];
    let first = span.first as usize;
    for other in first..first + (span.segment_end - span.segment_start).div_ceil(piece_len) {
        each_own_digit(plan, |own, digit| {
            let count = counts[other * plan.policy.radix() + digit] as usize;
            totals[own] += count;
            earlier[own] += select(other < group_id(), count, 0);
        });
    }
    let starts = sums_below(&totals);
    let mut moved = items![0usize; own_digits(plan)];
    let mut keys = pass.keys((span, span.start));
    for start in (span.start..span.end).step_by(plan.policy.tile()) {
        let counted = pass.count((span, start), &keys, &key);
        let first_ranks = pass.rank(&counted.counts);
        each_own_digit(plan, |own, digit| {
            pass.aim(
                span,
                digit,
                first_ranks[own],
                counted.counts[own],
                starts[own] + earlier[own] + moved[own],
            );
            moved[own] += counted.counts[own] as usize;
        });
        barrier();
        pass.stage(
            (span, start),
            &mut keys,
            &counted,
            (span, span.end.min(start + plan.policy.tile())),
            &key,
        );
        barrier();
        pass.write((span, start), true, &key);
    }
    if !plan.is_trusted {
        each_own_digit(plan, |own, digit| {
            require_same_count(
                plan,
                digit,
                moved[own],
                counts[group_id() * plan.policy.radix() + digit] as usize,
            );
        });
    }
}
