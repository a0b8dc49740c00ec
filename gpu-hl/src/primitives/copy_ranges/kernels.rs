//! Each subgroup copies what its stretch has of the ranges, taking one range a lane at a time.

use super::policy::Policy;
use crate::collective;
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Ordering, Reader, Val, Writer, target};
use crate::prelude::*;
use crate::primitives::load_balancing::{MergePath, Stretch};

/// Items that lie within the input, and their place within the output.
#[derive(Clone, Copy, Data)]
struct Copied {
    from: usize,
    to: usize,
    len: usize,
}

/// `taken` has a bit for each item of the output, and starts as zeros.
#[kernel(types = Item::is(item), group = policy.balance.group, groups_per_unit = policy.resident)]
pub(super) fn copy_stretches(
    #[host] item: Type,
    #[host] policy: Policy,
    input: Reader<Item>,
    ranges: Reader<(u64, u64)>,
    offsets: &[u64],
    destinations: Reader<u64>,
    output: Writer<Item>,
    taken: &mut [u32],
) {
    let path = MergePath::new(policy.balance, ranges, offsets, input.len());
    if target().is_processor() {
        return copy_in_turn(policy, &path, input, destinations, output, taken);
    }
    let part = subgroup();
    let stretch = path.stretch();
    let mut batch = stretch.first;
    let mut clashes = 0u32;
    while batch < stretch.end_segment {
        let segment = batch + part.lane();
        let piece = piece_of(&path, stretch, segment, input, destinations, output);

        // The answer to a claim is looked at only after the copy, so that the two wait for memory
        // together.
        if policy.long > 1 {
            let short = Copied {
                len: if piece.len < policy.long {
                    piece.len
                } else {
                    0
                },
                ..piece
            };
            let words = if policy.claims {
                (policy.long + 30).div_ceil(32)
            } else {
                1
            };
            let claims = Items::from_fn(words, |word| {
                claim(policy.claims, taken, short, short.to / 32 + word)
            });
            // SAFETY: the piece was cut to both lengths above, and is short.
            unsafe { copy_short(policy.short_items, input, output, short) };
            #[unroll]
            for word in 0..words {
                clashes |= claims[word].0 & claims[word].1;
            }
        }
        let mut waiting = part.ballot(piece.len >= policy.long);
        while waiting != 0 {
            let long = part.shuffle(piece, waiting.trailing_zeros());
            let mut word = long.to / 32 + part.lane();
            let mut claimed = claim(policy.claims, taken, long, word);
            // SAFETY: it is one lane's piece, which was cut to both lengths above.
            unsafe { copy_long(policy.long_items, input, output, long) };
            while claimed.1 != 0 {
                clashes |= claimed.0 & claimed.1;
                word += part.width();
                claimed = claim(policy.claims, taken, long, word);
            }
            waiting &= waiting - 1;
        }
        batch = (batch + part.width()).min(stretch.end_segment);
    }
    assert!(clashes == 0, "no two ranges may overlap in the output");
}

/// On a processor, one lane copies the pieces of its stretch in turn.
#[device]
fn copy_in_turn(
    #[host] policy: Policy,
    #[host] path: &MergePath,
    input: &Reader<Item>,
    destinations: &Reader<u64>,
    output: &Writer<Item>,
    taken: &mut [u32],
) {
    let stretch = path.stretch();
    let mut clashes = 0u32;
    for segment in stretch.first..stretch.end_segment {
        let piece = piece_of(path, stretch, segment, input, destinations, output);
        for word in piece.to / 32..(piece.to + piece.len).div_ceil(32) {
            let (before, bits) = claim(policy.claims, taken, piece, word);
            clashes |= before & bits;
        }
        for offset in 0..piece.len {
            output.set(piece.to + offset, input[piece.from + offset]);
        }
    }
    assert!(clashes == 0, "no two ranges may overlap in the output");
}

/// What `stretch` copies of `segment`, which is nothing if that is not valid.
#[device]
fn piece_of(
    #[host] path: &MergePath,
    stretch: Stretch,
    segment: usize,
    input: &Reader<Item>,
    destinations: &Reader<u64>,
    output: &Writer<Item>,
) -> Copied {
    let mut piece = Copied {
        from: 0,
        to: 0,
        len: 0,
    };
    assert!(
        stretch.end_segment <= destinations.len(),
        "each range must have a destination"
    );
    if segment < stretch.end_segment.min(destinations.len()) {
        let (began, end) = path.positions(segment);
        let place = destinations[segment] as usize;
        if path.check(segment) {
            let fits = place <= output.len() && end - began <= output.len() - place;
            assert!(fits, "each range must fit in the output at its destination");
            let from = began.max(stretch.from);
            let to = end.min(stretch.to);
            if fits && from < to {
                piece = Copied {
                    from: from + path.shift(segment),
                    to: place + (from - began),
                    len: to - from,
                };
            }
        }
    }

    // This changes no piece, and lets the compiler count in 32 bits where the lengths allow.
    let from = piece.from.min(input.len());
    let to = piece.to.min(output.len());
    Copied {
        from,
        to,
        len: piece.len.min(input.len() - from).min(output.len() - to),
    }
}

/// Sets the bits that `piece` has of `word`, if that is `wanted`. Gives what the word was, and
/// those bits.
#[device]
fn claim(wanted: bool, taken: &mut [u32], piece: Copied, word: usize) -> (u32, u32) {
    let end = piece.to + piece.len;
    let mut before = 0;
    let mut bits = 0;
    if wanted && (piece.len > 0) & (word * 32 < end) {
        let from_start = select(
            word == piece.to / 32,
            u32::MAX << (piece.to as u32 % 32),
            u32::MAX,
        );
        bits = from_start & select(word == end / 32, !(u32::MAX << (end as u32 % 32)), u32::MAX);
        before = taken[word].fetch_or(bits, Ordering::Relaxed);
    }
    (before, bits)
}

/// Copies the one piece that all lanes have. Each row of writes is aligned.
///
/// # Safety
/// The piece lies within the input and the output.
#[device]
unsafe fn copy_long(items: usize, input: &Reader<Item>, output: &Writer<Item>, piece: Copied) {
    // SAFETY: only items of the piece are read.
    let input = unsafe { input.unchecked() };
    // SAFETY: only items of the piece are written.
    let output = unsafe { output.unchecked() };
    let part = subgroup();
    let lead = piece.to % part.width();
    let mut done = 0;
    while done < lead + piece.len {
        // Before the piece's start, this wraps.
        let first = done + part.lane() - lead;
        let left = (lead + piece.len - done).min(items * part.width()) as i32 - part.lane() as i32;
        let has = |item: usize| {
            (((item * part.width()) as i32) < left) & (item > 0 || done + part.lane() >= lead)
        };
        let mut values = items![Val::<Item>::zeroed(); items];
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
///
/// # Safety
/// Each piece lies within the input and the output, and together they have fewer than 2^31 items.
#[device]
unsafe fn copy_short(items: usize, input: &Reader<Item>, output: &Writer<Item>, piece: Copied) {
    // SAFETY: a position below the total is within its owner's piece.
    let input = unsafe { input.unchecked() };
    // SAFETY: as above.
    let output = unsafe { output.unchecked() };
    let part = subgroup();
    let (before, total) = collective::subgroup::exclusive_sum(part, piece.len as u32);
    let total = part.broadcast(total);
    let mut done = 0u32;
    while done < total {
        let mut values = items![Val::<Item>::zeroed(); items];
        let mut places = items![0usize; items];
        let position = |item: usize| done + (item * part.width() + part.lane()) as u32;
        #[unroll]
        for item in 0..items {
            // The last lane whose piece starts no later.
            let mut owner = 0u32;
            let mut start = 0u32;
            let mut step = part.width() as u32 / 2;
            #[unroll]
            while step > 0 {
                let other = part.shuffle(before, owner + step);
                (owner, start) = select(
                    other <= position(item),
                    (owner + step, other),
                    (owner, start),
                );
                step /= 2;
            }
            let (from, to) = part.shuffle((piece.from, piece.to), owner);
            let within = (position(item) - start) as usize;
            places[item] = to + within;
            if position(item) < total {
                values[item] = input[from + within];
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
