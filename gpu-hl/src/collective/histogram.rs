//! Counting a tile's items by bin.

use super::Tile;
use crate::lang::Ordering::Relaxed;
use crate::lang::{Integer, device};

/// Sets each of `counts` to the number of valid `bins` that name it. Bins that name none are left
/// out.
///
/// `counts` is in shared memory or a buffer, and is this tile's own. Any lane may read it from the
/// return until the next call. It has three barriers.
#[device]
#[track_caller]
pub fn histogram<I: Integer>(#[host] tile: Tile, bins: &[I], counts: &mut [u32]) {
    tile.barrier();
    for bin in (tile.lane()..counts.len()).step_by(tile.lanes()) {
        counts[bin] = 0;
    }
    tile.barrier();
    add_to_histogram(tile, bins, counts);
    tile.barrier();
}

/// As [`histogram`], but adds to what `counts` holds, atomically and with no barrier.
#[device]
#[track_caller]
pub fn add_to_histogram<I: Integer>(#[host] tile: Tile, bins: &[I], counts: &mut [u32]) {
    tile.expect(bins);
    #[unroll]
    for item in 0..tile.items {
        let bin = bins[item] as usize;
        if tile.has(item) && bin < counts.len() {
            counts[bin].fetch_add(1, Relaxed);
        }
    }
}
