//! Each subgroup copies what its stretch has of the ranges, taking one range a lane at a time.

use super::policy::Policy;
use crate::collective;
use crate::lang::{Ordering, Reader, Val, Writer};
use crate::prelude::*;
use crate::primitives::stretches::Path;

/// Items that lie within the input, and their place within the output.
#[derive(Clone, Copy, Data)]
struct Piece {
    from: usize,
    to: usize,
    len: usize,
}

/// `taken` has a bit for each item of the output, and starts as zeros.
#[kernel(group = policy.sharing.group, groups_per_unit = policy.resident)]
pub(super) fn copy_stretches<T: Data>(
    #[host] policy: Policy,
    input: Reader<T>,
    ranges: Reader<(u64, u64)>,
    offsets: &[u64],
    destinations: Reader<u64>,
    output: Writer<T>,
    taken: &mut [u32],
) {
    let path = host!(Path::new(ranges, (!policy.is_direct).then_some(*offsets), input.len()));
    let part = subgroup();
    let stretch = path.stretch(policy.sharing.least_steps);
    let (mut batch, mut clashes) = (stretch.first, 0u32);
    while batch < stretch.beyond {
        let (segment, mut piece) = (batch + part.lane(), Piece { from: 0, to: 0, len: 0 });
        assert!(stretch.beyond <= destinations.len(), "each range has a destination");
        if segment < stretch.beyond.min(destinations.len()) {
            let ((began, end), place) = (path.positions(segment), destinations[segment] as usize);
            if path.check(segment) {
                let fits = place <= output.len() && end - began <= output.len() - place;
                assert!(fits, "each range fits in the output at its destination");
                let (from, to) = (began.max(stretch.from), end.min(stretch.to));
                if fits && from < to {
                    piece = Piece { from: from + path.shift(segment), to: place + (from - began), len: to - from };
                }
            }
        }

        if policy.long > 1 {
            let short = Piece { len: if piece.len < policy.long { piece.len } else { 0 }, ..piece };
            if policy.claims {
                #[unroll]
                for word in 0..(policy.long + 30).div_ceil(32) {
                    clashes |= claim(taken, short, short.to / 32 + word);
                }
            }
            copy_short(policy.short_items, input, output, short);
        }
        let mut waiting = part.ballot(piece.len >= policy.long);
        while waiting != 0 {
            let long = part.shuffle(piece, waiting.trailing_zeros());
            let mut word = long.to / 32 + part.lane();
            while policy.claims && word * 32 < long.to + long.len {
                clashes |= claim(taken, long, word);
                word += part.width();
            }
            copy_long(policy.long_items, input, output, long);
            waiting &= waiting - 1;
        }
        batch += part.width();
    }
    assert!(clashes == 0, "no two ranges overlap in the output");
}

/// Sets the bits that `piece` has of `word`, and gives those of them that were set already.
#[device]
fn claim(taken: &mut [u32], piece: Piece, word: usize) -> u32 {
    let bits_below = |position: usize| !u32::MAX.unbounded_shl(position.saturating_sub(word * 32).min(32) as u32);
    let bits = bits_below(piece.to + piece.len) & !bits_below(piece.to);
    if bits != 0 { taken[word].fetch_or(bits, Ordering::Relaxed) & bits } else { 0 }
}

/// Copies the one piece that all lanes have. Each row of writes is aligned.
#[device]
fn copy_long<T: Data>(items: usize, input: &Reader<T>, output: &Writer<T>, piece: Piece) {
    let part = subgroup();
    let (lead, mut done) = (piece.to % part.width(), 0);
    while done < lead + piece.len {
        // Before the piece's start, this wraps to beyond its end.
        let first = done + part.lane() - lead;
        let (own, left) = (part.lane() as i32 - select(done == 0, lead, 0) as i32, lead + piece.len - done);
        let left = left.min(items * part.width()) as i32 - part.lane() as i32;
        let has = |item: usize| ((item * part.width()) as i32) < left && (item > 0 || own >= 0);
        let mut values = items![Val::<T>::zeroed(); items];
        #[unroll]
        for item in 0..items {
            if has(item) {
                values[item] = input[piece.from + first + item * part.width()];
            }
        }
        #[unroll]
        for item in 0..items {
            if has(item) {
                output.set(piece.to + first + item * part.width(), values[item]);
            }
        }
        done += items * part.width();
    }
}

/// Copies every lane's piece. They are laid end to end, and the lanes take turns with the items.
#[device]
fn copy_short<T: Data>(items: usize, input: &Reader<T>, output: &Writer<T>, piece: Piece) {
    let part = subgroup();
    let (before, total) = collective::subgroup::exclusive_sum(part, piece.len as u32);
    let (total, mut done) = (part.broadcast(total), 0u32);
    while done < total {
        let mut values = items![Val::<T>::zeroed(); items];
        let mut places = items![0usize; items];
        let position = |item: usize| done + (item * part.width() + part.lane()) as u32;
        #[unroll]
        for item in 0..items {
            // The last lane whose piece starts no later.
            let (mut owner, mut step) = (0u32, part.width() as u32 / 2);
            #[unroll]
            while step > 0 {
                owner += select(part.shuffle(before, owner + step) <= position(item), step, 0);
                step /= 2;
            }
            let (from, to) = part.shuffle((piece.from - before as usize, piece.to - before as usize), owner);
            places[item] = to + position(item) as usize;
            if position(item) < total {
                values[item] = input[from + position(item) as usize];
            }
        }
        #[unroll]
        for item in 0..items {
            if position(item) < total {
                output.set(places[item], values[item]);
            }
        }
        done += (items * part.width()) as u32;
    }
}
