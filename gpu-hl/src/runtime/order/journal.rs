//! What each command read and wrote, kept until it is known which commands failed.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::outcome::{Cause, Outcome};
use super::timeline::EPOCH_COMMANDS;
use super::{Mode, Taint};
use crate::runtime::Span;
use crate::runtime::command::Uses;

/// The commands of an epoch or of a graph, in order.
///
/// Every launch adds to it, so an entry names an allocation only by the address of its taint, and
/// counts no references.
#[derive(Debug, Default)]
pub(in crate::runtime) struct Journal {
    /// The taint of every allocation that an entry names, perhaps more than once.
    taints: Vec<Arc<Taint>>,
    accesses: Vec<Access>,
    entries: Vec<Entry>,
}

/// A bit for each of a command's first 64 uses, which is set if the command never reads that one.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::runtime) struct Unread(pub u64);

/// The positions of one command's accesses in a journal.
pub(in crate::runtime) type Accesses = Range<usize>;

#[derive(Debug)]
struct Access {
    /// The address of the allocation's taint.
    taint: usize,
    bytes: Range<usize>,
    mode: Mode,
    is_read: bool,
}

/// A `check` numbers a command that can fault. In an epoch it is the command's report in the fault
/// record, and in a graph it is the command's step.
#[derive(Debug)]
enum Entry {
    /// Anything that it writes may depend on anything that it reads.
    Compute {
        accesses: Accesses,
        check: Option<u32>,
    },
    /// The same, for a command that has an outcome to itself.
    Exchange {
        accesses: Accesses,
        outcome: Arc<Outcome>,
    },
    /// Each byte of the access at this position goes to the same byte of the next.
    Copy(usize),
    /// The commands of a graph. Unless it `is_complete`, the driver refused one, and any of them
    /// may not have run.
    Replay {
        graph: Arc<Journal>,
        check: Option<u32>,
        is_complete: bool,
    },
    /// The host wrote bytes that it had read from tainted memory.
    Inherit { access: usize, cause: Cause },
    /// The host read some bytes, and asks whether they were tainted then.
    Probe {
        access: usize,
        answer: Arc<OnceLock<Cause>>,
    },
}

impl Unread {
    /// For a command that reads a use only if its mode `is_read`.
    pub(in crate::runtime) fn unless(uses: Uses<'_, '_>, is_read: fn(Mode) -> bool) -> Self {
        Self(
            uses.iter()
                .zip(0..64)
                .map(|(&(_, mode), position)| u64::from(!is_read(mode)) << position)
                .sum(),
        )
    }

    fn contains(self, position: usize) -> bool {
        position < 64 && self.0 >> position & 1 == 1
    }
}

impl Journal {
    /// An empty one with as much room as this one has used.
    pub(super) fn successor(&self) -> Self {
        Self {
            taints: Vec::with_capacity(self.taints.len()),
            accesses: Vec::with_capacity(self.accesses.len()),
            entries: Vec::with_capacity(self.entries.len()),
        }
    }

    /// Lets later entries name the allocation of `span`.
    pub(in crate::runtime) fn hold(&mut self, span: Span<'_>) {
        self.taints.push(span.taint().clone());
    }

    /// Notes the uses of a command, for one or more entries. Their allocations are held.
    #[inline]
    pub(in crate::runtime) fn accesses(&mut self, uses: Uses<'_, '_>, unread: Unread) -> Accesses {
        let first = self.accesses.len();
        if first + uses.len() > self.accesses.capacity() {
            self.grow(uses.len());
        }
        self.accesses.extend(
            uses.iter()
                .enumerate()
                .map(|(position, &(span, mode))| Access {
                    taint: Arc::as_ptr(span.taint()).addr(),
                    bytes: span.range(),
                    mode,
                    is_read: mode != Mode::Overwrite && !unread.contains(position),
                }),
        );
        first..self.accesses.len()
    }

    /// Makes room for a whole epoch of commands with so many `uses`, so that few launches allocate.
    #[cold]
    fn grow(&mut self, uses: usize) {
        self.accesses.reserve(uses * EPOCH_COMMANDS as usize);
        self.entries.reserve(EPOCH_COMMANDS as usize);
    }

    #[inline]
    pub(in crate::runtime) fn compute(&mut self, accesses: Accesses, check: Option<u32>) {
        self.entries.push(Entry::Compute { accesses, check });
    }

    /// Notes a command that has no checks, and may read all that it uses.
    pub(in crate::runtime) fn unchecked(&mut self, uses: Uses<'_, '_>) {
        let accesses = self.accesses(uses, Unread::default());
        self.compute(accesses, None);
    }

    /// What it rewrites, it only receives.
    pub(super) fn exchange(&mut self, uses: Uses<'_, '_>, outcome: Arc<Outcome>) {
        let accesses = self.accesses(uses, Unread::unless(uses, |mode| mode != Mode::Rewrite));
        self.entries.push(Entry::Exchange { accesses, outcome });
    }

    /// The two are of one length.
    pub(in crate::runtime) fn copy(&mut self, from: Span<'_>, to: Span<'_>) {
        let accesses = self.accesses(
            &[(from, Mode::Read), (to, Mode::Overwrite)],
            Unread::default(),
        );
        self.entries.push(Entry::Copy(accesses.start));
    }

    pub(in crate::runtime) fn replay(
        &mut self,
        graph: Arc<Self>,
        check: Option<u32>,
        is_complete: bool,
    ) {
        self.entries.push(Entry::Replay {
            graph,
            check,
            is_complete,
        });
    }

    /// Taints `span` for a cause that is known already.
    pub(in crate::runtime) fn inherit(&mut self, span: Span<'_>, cause: Cause) {
        let access = self
            .accesses(&[(span, Mode::Write)], Unread::default())
            .start;
        self.entries.push(Entry::Inherit { access, cause });
    }

    /// The result gets the cause if `span` is tainted at this point, once the journal has been
    /// played.
    pub(super) fn probe(&mut self, span: Span<'_>) -> Arc<OnceLock<Cause>> {
        let access = self
            .accesses(&[(span, Mode::Read)], Unread::default())
            .start;
        let answer = Arc::new(OnceLock::new());
        self.entries.push(Entry::Probe {
            access,
            answer: answer.clone(),
        });
        answer
    }

    /// Updates the taints for an epoch that has completed with `outcomes`.
    pub(super) fn settle(&self, outcomes: &[Arc<Outcome>]) {
        // Each is examined, since a stream reports only outcomes that are known.
        let failed = outcomes
            .iter()
            .filter(|outcome| outcome.has_failed())
            .count();
        let inherits = || {
            self.entries
                .iter()
                .any(|entry| matches!(entry, Entry::Inherit { .. }))
        };
        if failed > 0 || inherits() || self.taints.iter().any(|taint| !taint.is_clean()) {
            let checks = outcomes.iter().find(|outcome| outcome.is_of_kernels());
            self.play(&|report, step| Cause::find(checks?, report, step), true);
            outcomes.iter().for_each(|outcome| outcome.set_settled());
        }
    }

    /// `failure` gives the fault, if there was one, of a check and a step of it. A plain launch has
    /// the one step 0. Only with `may_clean` does a command rid what it overwrites of its taint.
    fn play(&self, failure: &dyn Fn(u32, u32) -> Option<Cause>, may_clean: bool) {
        let taints: FxHashMap<usize, &Taint> = self
            .taints
            .iter()
            .map(|taint| (Arc::as_ptr(taint).addr(), &**taint))
            .collect();
        let taint_of = |access: &Access| taints[&access.taint];
        let compute = |accesses: &Accesses, own_failure: Option<Cause>| {
            let accesses = &self.accesses[accesses.clone()];
            // A command that was given tainted data often faults too, and the first fault is the
            // one to mend.
            let mut inputs = accesses.iter().filter(|access| access.is_read);
            let inherited = inputs.find_map(|input| taint_of(input).cause(&input.bytes));
            if let (Some(own), Some(root)) = (&own_failure, &inherited) {
                own.set_root(root);
            }
            let cause = inherited.or(own_failure);
            for output in accesses.iter().filter(|access| access.mode != Mode::Read) {
                if cause.is_some() || may_clean && output.mode.writes_all() {
                    taint_of(output).set(output.bytes.clone(), cause.clone());
                }
            }
        };
        for entry in &self.entries {
            match entry {
                Entry::Compute { accesses, check } => {
                    compute(accesses, check.and_then(|check| failure(check, 0)))
                }
                Entry::Exchange { accesses, outcome } => {
                    compute(accesses, Cause::find(outcome, 0, 0))
                }
                Entry::Copy(first) => {
                    let from = &self.accesses[*first];
                    let to = &self.accesses[first + 1];
                    let runs = taint_of(from).runs(&from.bytes);
                    if may_clean {
                        taint_of(to).set(to.bytes.clone(), None);
                    }
                    for (run, cause) in runs {
                        taint_of(to).set(
                            to.bytes.start + run.start..to.bytes.start + run.end,
                            Some(cause),
                        );
                    }
                }
                Entry::Replay {
                    graph,
                    check,
                    is_complete,
                } => graph.play(&|step, _| failure((*check)?, step), *is_complete),
                Entry::Inherit { access, cause } => {
                    let output = &self.accesses[*access];
                    taint_of(output).set(output.bytes.clone(), Some(cause.clone()));
                }
                Entry::Probe { access, answer } => {
                    let input = &self.accesses[*access];
                    if let Some(cause) = taint_of(input).cause(&input.bytes) {
                        answer.get_or_init(|| cause);
                    }
                }
            }
        }
    }
}
