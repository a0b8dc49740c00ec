//! Matrices as a kernel sees them.

use super::entry::Entry;
use super::team::{Lanes, Team};
use crate::lang::dynamic::Item;
use crate::lang::{Slice, Val, target};
use crate::prelude::*;

/// The entries that a lane of a GPU reads before it writes any. The compiler cannot tell that a
/// write leaves the next entry alone, and would wait for each read in turn.
const READ_AHEAD: usize = 4;

/// One matrix of a stack, which lies row by row in a buffer.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    items: Slice<Item>,
    first: Val<usize>,
    columns: Val<usize>,
}

impl Matrix {
    pub(super) fn new(
        items: &Slice<Item>,
        index: Val<usize>,
        rows: Val<u32>,
        columns: Val<u32>,
    ) -> Self {
        Self::window(items, index, rows, columns.cast::<usize>(), 0.into())
    }

    /// The part of it from `first_column` on.
    pub(super) fn window(
        items: &Slice<Item>,
        index: Val<usize>,
        rows: Val<u32>,
        columns: Val<usize>,
        first_column: Val<usize>,
    ) -> Self {
        Self {
            items: *items,
            first: index * rows.cast::<usize>() * columns + first_column,
            columns,
        }
    }

    #[track_caller]
    fn place(self, row: Val<u32>, column: Val<u32>) -> Val<Item> {
        let offset = row.cast::<usize>() * self.columns + column.cast::<usize>();
        self.items.at(self.first + offset)
    }

    #[track_caller]
    pub(super) fn read(self, row: Val<u32>, column: Val<u32>) -> Val<Entry> {
        self.place(row, column).get().retyped()
    }

    #[track_caller]
    pub(super) fn write(self, row: Val<u32>, column: Val<u32>, entry: Val<Entry>) {
        self.place(row, column).assign(entry.retyped());
    }
}

/// The matrix that a team works on, which lies column by column.
///
/// In shared memory the teams of a group take turns entry by entry, and a column has an odd length.
/// So adjacent lanes meet different banks, whether they go down a column or along a row.
#[derive(Clone, Copy)]
pub(super) struct Workspace {
    first_column: Line,
    column_stride: Val<u32>,
}

/// A row or a column of a workspace.
#[derive(Clone, Copy)]
pub(super) struct Line {
    items: Slice<Item>,
    /// Where the workspace starts.
    base: Val<usize>,
    first: Val<u32>,
    stride: Val<u32>,
}

impl Workspace {
    /// The workspace number `index`, which is in `spill` unless the team has it in shared memory.
    pub(super) fn new(
        team: Team,
        spill: &Slice<Item>,
        index: Val<usize>,
        rows: Val<u32>,
        columns: Val<u32>,
    ) -> Self {
        let stride = Val::from(team.policy.teams as u32);
        let (items, base, height) = match team.policy.is_shared {
            true => (
                *Shared::<[Item]>::sized_at_launch(),
                0.into(),
                rows | 1.into(),
            ),
            false => (*spill, index * (rows * columns).cast::<usize>(), rows),
        };
        Self {
            first_column: Line {
                items,
                base,
                first: team.place(),
                stride,
            },
            column_stride: height * stride,
        }
    }

    pub(super) fn column(self, column: Val<u32>) -> Line {
        Line {
            first: self.first_column.first + column * self.column_stride,
            ..self.first_column
        }
    }

    pub(super) fn row(self, row: Val<u32>) -> Line {
        Line {
            first: self.first_column.first + row * self.first_column.stride,
            stride: self.column_stride,
            ..self.first_column
        }
    }

    #[track_caller]
    pub(super) fn read(self, row: Val<u32>, column: Val<u32>) -> Val<Entry> {
        self.column(column).read(row)
    }

    #[track_caller]
    pub(super) fn write(self, row: Val<u32>, column: Val<u32>, entry: Val<Entry>) {
        self.column(column).write(row, entry);
    }

    /// Has `team` copy `matrix` into the first columns.
    #[device]
    pub(super) fn copy_in(
        self,
        #[host] team: Team,
        #[host] matrix: Matrix,
        rows: u32,
        columns: u32,
    ) {
        team.all()
            .each_entry(rows, columns, &mut |row: u32, column: u32| {
                self.write(row, column, matrix.read(row, column));
            });
    }
}

impl Line {
    #[track_caller]
    fn place(self, position: Val<u32>) -> Val<Item> {
        let offset = self.first + position * self.stride;
        self.items.at(self.base + offset.cast::<usize>())
    }

    #[track_caller]
    pub(super) fn read(self, position: Val<u32>) -> Val<Entry> {
        self.place(position).get().retyped()
    }

    #[track_caller]
    pub(super) fn write(self, position: Val<u32>, entry: Val<Entry>) {
        self.place(position).assign(entry.retyped());
    }

    /// Has `lanes` subtract `factor` times `other` from this line, from `from` up to `to`.
    #[device]
    pub(super) fn subtract(
        self,
        #[host] lanes: Lanes,
        #[host] other: Line,
        factor: Entry,
        (from, to): (u32, u32),
    ) {
        let difference = |position: u32| self.read(position) - factor * other.read(position);
        let mut rest = from;
        if host!(!target().is_processor()) {
            let stretch = READ_AHEAD as u32 * lanes.width();
            let stretches = (to - from) / stretch;
            for turn in 0..stretches {
                let first = from + turn * stretch + lanes.own();
                let position = |item: usize| first + item as u32 * lanes.width();
                let entries = Items::from_fn(READ_AHEAD, |item| difference(position(item)));
                #[unroll]
                for item in 0..READ_AHEAD {
                    self.write(position(item), entries[item]);
                }
            }
            rest += stretches * stretch;
        }
        lanes.each(rest, to, &mut |position: u32| {
            self.write(position, difference(position));
        });
    }
}
