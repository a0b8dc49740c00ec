//! Copies and fills, on all cores if they are large.

use std::ops::Range;

use crate::Pitched;
use crate::host::threads::{Job, Threads};

/// The bytes in a piece of work. The size of every pattern divides it.
const PIECE_BYTES: usize = 16 << 10;
/// Roughly what one core moves, when the bytes are in its caches.
const BYTES_PER_NANOSECOND: usize = 32;
/// Roughly what it costs to start a row, as a number of bytes.
const ROW_BYTES: usize = 128;

/// Roughly how many nanoseconds it takes to copy or fill `bytes`.
pub(super) fn cost(bytes: usize) -> u64 {
    (bytes / BYTES_PER_NANOSECOND) as u64
}

/// The same for a box.
pub(super) fn box_cost(shape: Pitched) -> u64 {
    let [width, rows, slices] = shape.size;
    cost((width + ROW_BYTES).saturating_mul(rows * slices))
}

/// An address that threads share. Each touches other bytes behind it.
pub(super) struct Address(pub *mut u8);

// SAFETY: using the address is unsafe, and whoever does rules out races.
unsafe impl Sync for Address {}

impl Address {
    pub(super) fn at(&self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

/// Calls `work` with ranges that make up `0..len`, and that start on multiples of `piece`.
fn in_parts(
    threads: &Threads,
    len: usize,
    piece: usize,
    cost: u64,
    work: impl Fn(Range<usize>) + Sync,
) {
    let start = |number: u64| len.min(number as usize * piece);
    threads.share(&Job {
        pieces: len.div_ceil(piece) as u64,
        is_chained: false,
        cost: Some(cost),
        work: &|claims| claims.for_each(|claim| work(start(claim.start)..start(claim.end))),
    });
}

/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
pub(super) unsafe fn copy(threads: &Threads, from: *const u8, to: *mut u8, bytes: usize) {
    let from = Address(from.cast_mut());
    let to = Address(to);
    in_parts(threads, bytes, PIECE_BYTES, cost(bytes), |part| {
        // SAFETY: the part lies within the caller's bytes, and no other thread has it.
        unsafe { std::ptr::copy_nonoverlapping(from.at(part.start), to.at(part.start), part.len()) }
    });
}

/// # Safety
/// The boxes are of one size and not empty, and their rows may be copied as by [`copy`].
pub(super) unsafe fn copy_box(
    threads: &Threads,
    (from, from_shape): (*const u8, Pitched),
    (to, to_shape): (*mut u8, Pitched),
) {
    let from = Address(from.cast_mut());
    let to = Address(to);
    let [width, rows, slices] = from_shape.size;
    let piece = PIECE_BYTES.div_ceil(width + ROW_BYTES);
    in_parts(threads, rows * slices, piece, box_cost(to_shape), |part| {
        for number in part {
            let row = number % rows;
            let slice = number / rows;
            let start = |shape: Pitched| slice * shape.slice_pitch + row * shape.row_pitch;
            let from = from.at(start(from_shape));
            // SAFETY: the row is one of each box, and no other thread has it.
            unsafe { std::ptr::copy_nonoverlapping(from, to.at(start(to_shape)), width) };
        }
    });
}

/// Repeats `pattern`. The last repetition may be cut short.
///
/// # Safety
/// The bytes are initialised, and nothing else touches them meanwhile.
pub(super) unsafe fn fill(threads: &Threads, to: *mut u8, bytes: usize, pattern: [u8; 4]) {
    let to = Address(to);
    in_parts(threads, bytes, PIECE_BYTES, cost(bytes), |part| {
        // SAFETY: the part lies within the caller's bytes, and no other thread has it.
        let part = unsafe { std::slice::from_raw_parts_mut(to.at(part.start), part.len()) };
        if pattern == [pattern[0]; 4] {
            return part.fill(pattern[0]);
        }
        let (whole, rest) = part.as_chunks_mut();
        whole.fill(pattern);
        rest.copy_from_slice(&pattern[..rest.len()]);
    });
}
