//! How the rows are shared out among groups.
//!
//! Each segment is cut into *pieces*, which are numbered across all segments. Those of a segment
//! have consecutive numbers, and all but its last have the same length. In a Onesweep sort a piece
//! is one tile. Otherwise it is several, which one group takes in turn.

use super::RadixConfig;
use crate::View;
use crate::lang::expansion::{HasHandle, Passed};
use crate::lang::{Argument, Parameter, code, parameter};
use crate::prelude::*;

/// An entry in the list of pieces, which tells only a piece's segment. The piece's own rows follow
/// from its number, as a [`RowRange`].
#[derive(Clone, Copy, Element)]
#[repr(C)]
pub(in super::super) struct PieceEntry {
    pub segment_start: u64,
    pub segment_end: u64,
    /// The number of its segment's first piece.
    pub first_piece: u32,
    /// The number of its segment.
    pub segment: u32,
}

/// The pieces as the host knows them. A kernel takes it for [`ListedPieces`].
#[derive(Clone, Copy)]
pub(in super::super) struct PieceList<'a> {
    /// The most rows in one.
    pub piece_len: usize,
    pub most_pieces: usize,
    pub most_segments: usize,
    /// As [`ListedPieces::pieces`].
    pub pieces: View<'a, PieceEntry>,
    /// As [`ListedPieces::counts`].
    pub counts: View<'a, u32>,
}

/// The list of pieces that an earlier kernel has made. It is empty if all rows are one segment.
#[derive(Data)]
pub(super) struct ListedPieces<'a> {
    pieces: &'a [PieceEntry],
    /// The number of pieces, and then that of segments.
    counts: &'a [u32],
}

#[device(only)]
impl ListedPieces<'_> {
    pub(super) fn piece_count(&self) -> u32 {
        self.counts[0]
    }

    pub(super) fn segment_count(&self) -> u32 {
        self.counts[1]
    }
}

#[diagnostic::do_not_recommend]
impl Parameter for ListedPieces<'static> {
    type Handle = <Self as HasHandle>::Handle;

    fn declare(name: &str) -> Self::Handle {
        let pieces = parameter::<&[PieceEntry]>(name);
        let counts = parameter::<&[u32]>(&format!("{name}_counts"));
        code!(ListedPieces { pieces, counts })
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Argument<'a, ListedPieces<'static>> for PieceList<'a> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.args.extend([self.pieces.into(), self.counts.into()]);
    }
}

/// The pieces as a kernel knows them, whether they are listed or not.
#[derive(Data)]
pub(super) struct Pieces<'a> {
    #[host]
    pub config: RadixConfig,
    /// The number of rows.
    pub rows: usize,
    /// The most rows in a piece.
    pub piece_len: usize,
    pub listed: ListedPieces<'a>,
}

/// Some rows of one segment.
#[derive(Clone, Copy, Data)]
pub(super) struct RowRange {
    pub start: usize,
    /// It is at least `start`, and at most the number of all rows.
    pub end: usize,
    pub segment_start: usize,
    pub segment_end: usize,
    /// The number of the segment.
    pub segment: u32,
    /// The number of the segment's first piece.
    pub first_piece: u32,
}

#[device(only)]
impl RowRange {
    /// Those of its rows that lie at `start` or after, which is at most its end.
    pub(super) fn starting_at(self, start: usize) -> Self {
        RowRange { start, ..self }
    }

    pub(super) fn ends_segment(self) -> bool {
        self.end == self.segment_end
    }
}

#[device(only)]
impl Pieces<'_> {
    pub(super) fn count(&self) -> u32 {
        if self.config.is_segmented {
            self.listed.piece_count()
        } else {
            self.rows.div_ceil(self.piece_len) as u32
        }
    }

    /// The rows of the piece that has this `number`.
    pub(super) fn range(&self, number: u32) -> RowRange {
        let piece = if self.config.is_segmented {
            self.listed.pieces[number]
        } else {
            PieceEntry {
                segment_start: 0,
                segment_end: self.rows as u64,
                first_piece: 0,
                segment: 0,
            }
        };
        // Clamping changes nothing, but shows that positions have as few bits as the number of
        // rows.
        let segment_end = (piece.segment_end as usize).min(self.rows);
        let segment_start = (piece.segment_start as usize).min(segment_end);
        let earlier_rows = (number - piece.first_piece) as usize * self.piece_len;
        let start = (segment_start + earlier_rows).min(segment_end);
        RowRange {
            start,
            end: start + self.piece_len.min(segment_end - start),
            segment_start,
            segment_end,
            segment: piece.segment,
            first_piece: piece.first_piece,
        }
    }

    /// As [`range`](Self::range), and no rows for a `number` after the last piece's.
    pub(super) fn range_or_empty(&self, number: u32) -> RowRange {
        let range = self.range(number.min(self.count() - 1));
        range.starting_at(select(number < self.count(), range.start, range.end))
    }
}
