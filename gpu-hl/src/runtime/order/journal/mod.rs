//! What each command read and wrote, kept until it is known which commands failed.
//!
//! This file writes a journal as commands are submitted, and `settle` reads it. Every launch writes
//! to one and few have taint to spread, so it is laid out for cheap writing: flat lists that refer
//! to each other by position. Admission counts a reference to the taint of each use. A launch that
//! skips admission, being cached or repeated, counts none.

mod settle;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::outcome::{Cause, Outcome};
use super::timeline::EPOCH_COMMANDS;
use super::{Mode, Taint};
use crate::runtime::Span;
use crate::runtime::command::Uses;

/// The commands of an epoch or of a graph, in order.
#[derive(Debug, Default)]
pub(in crate::runtime) struct Journal {
    /// The taint of every allocation that an access names, perhaps more than once. Holding them
    /// keeps their addresses from being reused.
    taints: Vec<Arc<Taint>>,
    /// The commands' uses. A launch that is repeated refers to the same ones again.
    accesses: Vec<Access>,
    /// What happened, in order. Most commands add one. A prefetch adds none, a replay adds one for
    /// its whole graph, and a download adds only its probe.
    entries: Vec<Entry>,
}

/// A bit for each of a command's first 64 uses, which is set if the command never reads that one.
/// Taint does not spread from such a use.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::runtime) struct Unread(pub u64);

/// The positions of one command's accesses in a journal.
pub(in crate::runtime) type Accesses = Range<usize>;

/// A use, in the form that a journal keeps.
#[derive(Debug)]
struct Access {
    /// The address of the allocation's taint, which is among the journal's `taints`.
    taint: usize,
    bytes: Range<usize>,
    mode: Mode,
    /// Whether the command's results may depend on what the bytes held before it.
    is_read: bool,
}

/// How data flows through one command.
///
/// A command that can fault has a `slot` in the epoch's fault record, under which its failure is
/// looked up. A graph has no record of its own. So in a graph's journal, `slot` holds the command's
/// *step*: the count of the launches with checks that come before it in the graph.
#[derive(Debug)]
enum Entry {
    /// Anything that it writes may depend on anything that it reads. Launches and fills are such.
    Compute {
        accesses: Accesses,
        slot: Option<u32>,
    },
    /// The same, for a command that is no kernel and has an outcome to itself, such as a transfer
    /// between the processes of a cluster.
    WithOutcome {
        accesses: Accesses,
        outcome: Arc<Outcome>,
    },
    /// Each byte of the access at this position goes to the same byte of the next access.
    Copy(usize),
    /// One run of a graph, which is a recorded list of commands. They share one slot.
    Replay {
        graph: Arc<Journal>,
        slot: Option<u32>,
        /// If not, the driver refused one of them, and any may not have run.
        all_started: bool,
    },
    /// The host wrote bytes that it had read from tainted memory.
    Inherit { access: usize, cause: Cause },
    /// The host read some bytes, and asks whether they were tainted at this point.
    Probe {
        access: usize,
        answer: Arc<OnceLock<Cause>>,
    },
}

impl Unread {
    /// For a command that reads a use only if its mode `is_read`.
    pub(in crate::runtime) fn unless(uses: Uses<'_, '_>, is_read: fn(Mode) -> bool) -> Self {
        let mut bits = 0;
        for (&(_, mode), position) in uses.iter().zip(0..64) {
            bits |= u64::from(!is_read(mode)) << position;
        }
        Self(bits)
    }

    fn contains(self, position: usize) -> bool {
        position < 64 && (self.0 >> position) & 1 == 1
    }
}

impl Journal {
    /// An empty one for the next epoch, which will likely need as much room as this one has used.
    pub(super) fn successor(&self) -> Self {
        Self {
            taints: Vec::with_capacity(self.taints.len()),
            accesses: Vec::with_capacity(self.accesses.len()),
            entries: Vec::with_capacity(self.entries.len()),
        }
    }

    /// Lets later accesses name the allocation of `span`.
    pub(in crate::runtime) fn hold(&mut self, span: Span<'_>) {
        self.taints.push(span.taint().clone());
    }

    /// Notes the uses of a command, for one or more entries. Each must have been given to
    /// [`hold`](Self::hold), as admission does.
    #[inline]
    pub(in crate::runtime) fn accesses(&mut self, uses: Uses<'_, '_>, unread: Unread) -> Accesses {
        let first = self.accesses.len();
        if first + uses.len() > self.accesses.capacity() {
            self.grow(uses.len());
        }
        let accesses = uses
            .iter()
            .enumerate()
            .map(|(position, &(span, mode))| Access {
                taint: Arc::as_ptr(span.taint()).addr(),
                bytes: span.range(),
                mode,
                is_read: mode != Mode::Overwrite && !unread.contains(position),
            });
        self.accesses.extend(accesses);
        first..self.accesses.len()
    }

    /// Makes room for a whole epoch of commands with so many `uses`, so that few launches allocate.
    #[cold]
    fn grow(&mut self, uses: usize) {
        self.accesses.reserve(uses * EPOCH_COMMANDS as usize);
        self.entries.reserve(EPOCH_COMMANDS as usize);
    }

    /// Notes a command whose outputs may all depend on all of its inputs.
    #[inline]
    pub(in crate::runtime) fn compute(&mut self, accesses: Accesses, slot: Option<u32>) {
        self.entries.push(Entry::Compute { accesses, slot });
    }

    /// Notes a command that has no checks, and may read all that its modes allow.
    pub(in crate::runtime) fn cannot_fault(&mut self, uses: Uses<'_, '_>) {
        let accesses = self.accesses(uses, Unread::default());
        self.compute(accesses, None);
    }

    /// Notes a command whose failure `outcome` tells. A use with [`Mode::Rewrite`] is a place for
    /// data that it receives, and does not count as read.
    pub(super) fn with_outcome(&mut self, uses: Uses<'_, '_>, outcome: Arc<Outcome>) {
        let unread = Unread::unless(uses, |mode| mode != Mode::Rewrite);
        let accesses = self.accesses(uses, unread);
        self.entries.push(Entry::WithOutcome { accesses, outcome });
    }

    /// Notes a copy between two spans of one length.
    pub(in crate::runtime) fn copy(&mut self, from: Span<'_>, to: Span<'_>) {
        let uses = [(from, Mode::Read), (to, Mode::Overwrite)];
        let accesses = self.accesses(&uses, Unread::default());
        self.entries.push(Entry::Copy(accesses.start));
    }

    /// Notes a replay of the graph that has the journal `graph`.
    pub(in crate::runtime) fn replay(
        &mut self,
        graph: Arc<Self>,
        slot: Option<u32>,
        all_started: bool,
    ) {
        self.entries.push(Entry::Replay {
            graph,
            slot,
            all_started,
        });
    }

    /// Notes that `span` is tainted from this point on, for a cause that is known already.
    pub(in crate::runtime) fn inherit(&mut self, span: Span<'_>, cause: Cause) {
        let access = self.single_access(span, Mode::Write);
        self.entries.push(Entry::Inherit { access, cause });
    }

    /// Asks whether `span` is tainted at this point. If so, settling puts the cause in the result.
    ///
    /// Looking at the taint afterwards would not do, since later commands may have changed it.
    pub(super) fn probe(&mut self, span: Span<'_>) -> Arc<OnceLock<Cause>> {
        let access = self.single_access(span, Mode::Read);
        let answer = Arc::new(OnceLock::new());
        self.entries.push(Entry::Probe {
            access,
            answer: answer.clone(),
        });
        answer
    }

    fn single_access(&mut self, span: Span<'_>, mode: Mode) -> usize {
        self.accesses(&[(span, mode)], Unread::default()).start
    }
}
