//! Radix sort from the least significant digit, of all rows or of long segments.
//!
//! A *row* is a [`Key`](crate::lang::dynamic::Key) and perhaps a value. The function `key_of` turns
//! the former into an unsigned integer of several [`Words`](super::order::Words), and that is cut
//! into *digits* of up to eight bits. The value that a digit has is a row's *bucket*.
//!
//! Each *pass* sorts the rows stably by one digit, from the caller's rows to a spare copy or back.
//! Within a pass, a group takes a *tile* of rows, sorts it in shared memory ([`tile`]), and
//! scatters each bucket's rows to where that bucket has got to. For that it must know how many rows
//! of each bucket lie in all earlier tiles.
//!
//! - Where groups can wait for each other, it is Adinets and Merrill's "Onesweep" ([`onesweep`]).
//!   One [`histogram`] counts all digits up front. Each pass is then one kernel, whose tiles learn
//!   the counts of earlier ones by decoupled [`look_back`]. The [`schedule`] skips digits that are
//!   the same in all keys.
//! - Elsewhere each pass is two kernels: one counts, and the other scatters
//!   ([`count_and_scatter`]).
//!
//! Three things add branches to both:
//!
//! - The same kernels sort many long segments at once. A group's share of the work is a *piece* of
//!   one segment ([`pieces`]), and a whole array is just one segment.
//! - A user's key function is not *trusted*. It might give two keys for one row, and rows would
//!   then be lost, so the kernels check that their counts agree.
//! - Wide keys may be sorted by only their [`leading_digits`].
//!
//! Rows that fit one tile of the merge sort go to that instead.

mod buffers;
mod config;
mod count_and_scatter;
mod histogram;
mod leading_digits;
mod look_back;
mod onesweep;
mod pieces;
mod schedule;
mod tile;

pub(super) use config::RadixConfig;
pub(super) use pieces::{PieceEntry, PieceList};

use super::merge;
use super::order::SortKey;
use super::policy::MergePolicy;
use super::table::{Columns, Spare, Table};
use crate::lazy::Lazy;
use crate::{AsView, Buffer, Result, Stream};

/// Sorts all rows of `table` by `key`.
pub(super) fn sort(stream: &Stream, table: &mut Table<'_>, key: &SortKey<'_>) -> Result<()> {
    if key.bits == 0 {
        return Ok(());
    }
    // One launch of a merge sort is over sooner than a pass for each digit.
    if table.capacity()? <= MergePolicy::tiny(stream, table.row).tile() {
        return merge::sort(stream, table, &key.less(), key.is_trusted);
    }
    sort_rows(stream, table, key, &mut None, None)
}

/// Sorts all rows of `table` by `key`, with a `spare` that is made if there is none yet.
///
/// If `lowest_bit` is given, which holds zero, the sort may skip the low bits. The rows are then
/// sorted by the bits from the one that it stores there. It stays zero if they are sorted by all.
pub(super) fn sort_rows(
    stream: &Stream,
    table: &mut Table<'_>,
    key: &SortKey<'_>,
    spare: &mut Option<Spare>,
    lowest_bit: Option<&mut Buffer<u32>>,
) -> Result<()> {
    let capacity = table.capacity()?;
    let mut config = RadixConfig::new(stream, table, key, false)?;
    config.may_skip_low_digits = lowest_bit.is_some();

    // The pieces of a single segment are computed, and not listed.
    let no_pieces = stream.zeros(0)?;
    let no_counts = stream.zeros(0)?;
    let piece_len = config.piece_len(stream.device().target(), capacity);
    let pieces = PieceList {
        piece_len,
        most_pieces: capacity.div_ceil(piece_len),
        most_segments: 1,
        pieces: no_pieces.view(),
        counts: no_counts.view(),
    };
    sort_pieces(stream, table, key, config, pieces, spare, lowest_bit)
}

/// Sorts each segment that `pieces` cover. The rest is as for [`sort_rows`].
pub(super) fn sort_pieces(
    stream: &Stream,
    table: &mut Table<'_>,
    key: &SortKey<'_>,
    config: RadixConfig,
    pieces: PieceList<'_>,
    spare: &mut Option<Spare>,
    lowest_bit: Option<&mut Buffer<u32>>,
) -> Result<()> {
    // `ties` sorts twice. A graph keeps all that it allocates, so the two share a spare.
    let spare = match spare {
        Some(spare) => spare,
        None => spare.insert(Spare::new(stream, table.row, table.capacity()?)?),
    };
    let spare = if key.is_trusted {
        // SAFETY: since all kernels agree on the keys, a pass writes each row of each piece, and no
        // other row is read.
        unsafe { spare.uncleared() }
    } else {
        spare.columns()
    };
    let sort = RadixSort {
        config,
        key,
        rows: &table.positions,
        pieces,
        home: table.columns.reborrow(),
        spare,
    };
    if stream.device().target().forward_progress {
        onesweep::launch(stream, sort, lowest_bit)
    } else {
        count_and_scatter::launch(stream, sort)
    }
}

/// All that the launches of one sort need.
struct RadixSort<'a> {
    config: RadixConfig,
    key: &'a SortKey<'a>,
    /// As [`Table::positions`].
    rows: &'a Lazy<'a, usize>,
    pieces: PieceList<'a>,
    /// The caller's rows, where the sort starts and ends.
    home: Columns<'a>,
    spare: Columns<'a>,
}
