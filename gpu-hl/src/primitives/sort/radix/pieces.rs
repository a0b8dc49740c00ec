//! How the rows are shared out among groups.

use super::Plan;
use crate::View;
use crate::lang::{Slice, Val};
use crate::prelude::*;

/// A stretch of one segment. Those of a segment have consecutive numbers, and all but the last have
/// the same length.
#[derive(Clone, Copy, Element)]
#[repr(C)]
pub(in super::super) struct Piece {
    /// Where its segment starts.
    pub start: u64,
    /// Where its segment ends.
    pub end: u64,
    /// The number of its segment's first piece.
    pub first: u32,
    /// The number of its segment.
    pub segment: u32,
}

/// The pieces as the host knows them.
#[derive(Clone, Copy)]
pub(in super::super) struct Pieces<'a> {
    /// The most rows in one.
    pub len: usize,
    /// The most pieces that there can be.
    pub most: usize,
    /// The most segments that there can be.
    pub segments: usize,
    /// Empty if all rows are one segment.
    pub list: View<'a, Piece>,
    /// The number of them that are in the list, and of their segments.
    pub count: View<'a, u32>,
}

/// The pieces as a kernel knows them.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub plan: Plan,
    pub rows: Val<usize>,
    pub len: Val<usize>,
    pub list: Slice<Piece>,
    pub count: Slice<u32>,
}

/// A piece's own rows, and what it knows of its segment.
#[derive(Clone, Copy, Data)]
pub(super) struct Span {
    pub start: usize,
    /// It is at least `start`, and at most the number of rows.
    pub end: usize,
    pub segment_start: usize,
    pub segment_end: usize,
    pub segment: u32,
    pub first: u32,
}

impl Layout {
    /// It fixes the size of the kernel's group.
    pub(super) fn new(
        plan: Plan,
        rows: Val<usize>,
        len: Val<usize>,
        list: &Slice<Piece>,
        count: &Slice<u32>,
    ) -> Self {
        crate::lang::fix_group_size(plan.policy.group);
        crate::lang::groups_per_unit(plan.policy.groups_per_unit);
        Self {
            plan,
            rows,
            len,
            list: *list,
            count: *count,
        }
    }

    #[device]
    pub(super) fn pieces(self) -> u32 {
        if self.plan.is_segmented {
            self.count[0]
        } else {
            self.rows.div_ceil(self.len) as u32
        }
    }

    #[device]
    pub(super) fn span(self, number: u32) -> Span {
        let all = Piece {
            start: 0,
            end: self.rows as u64,
            first: 0,
            segment: 0,
        };
        let piece = if self.plan.is_segmented {
            self.list[number]
        } else {
            all
        };
        let segment_end = (piece.end as usize).min(self.rows);
        let segment_start = (piece.start as usize).min(segment_end);
        let start = (segment_start + (number - piece.first) as usize * self.len).min(segment_end);
        let end = start + self.len.min(segment_end - start);
        Span {
            start,
            end,
            segment_start,
            segment_end,
            segment: piece.segment,
            first: piece.first,
        }
    }
}
