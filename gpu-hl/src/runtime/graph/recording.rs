//! The list of commands that a stream collects while it records a graph.
//!
//! A buffer that is made during the recording must start each replay as zeros. As outside a graph,
//! those are written only where a step could read them. So the recording tracks the unwritten bytes
//! of such buffers itself, and adds the steps that clear them.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Error;
use crate::runtime::command::{Command, Uses};
use crate::runtime::memory::OwnedSpan;
use crate::runtime::order::{Cause, Journal, Ranges};
use crate::runtime::{Mode, Span};

#[derive(Debug, Default)]
pub(in crate::runtime) struct Recording {
    pub(super) steps: Vec<Step>,
    /// The buffers made during the recording, which each replay starts as zeros, with the bytes
    /// that no step has written. The key is the allocation's identity.
    new_buffers: FxHashMap<usize, (OwnedSpan, Ranges)>,
}

#[derive(Debug)]
pub(super) struct Step {
    pub command: Command<'static>,
    pub uses: Vec<(OwnedSpan, Mode)>,
}

pub(super) fn borrow(uses: &[(OwnedSpan, Mode)]) -> SmallVec<[(Span<'_>, Mode); 8]> {
    uses.iter()
        .map(|(span, mode)| (span.borrow(), *mode))
        .collect()
}

impl Recording {
    /// Notes that `span` is the whole of a new buffer.
    pub(in crate::runtime) fn adopt(&mut self, span: Span<'_>) {
        self.new_buffers
            .insert(span.identity(), (span.keep(), Ranges::from(span.range())));
    }

    /// Adds `command`, after steps that clear what it could read of new buffers.
    pub(in crate::runtime) fn push(&mut self, command: &Command<'_>, uses: Uses<'_, '_>) {
        let mut uses: Vec<_> = uses
            .iter()
            .map(|(span, mode)| (span.keep(), *mode))
            .collect();
        for (span, mode) in &mut uses {
            let span = span.borrow();
            let Some((whole, unwritten)) = self.new_buffers.get_mut(&span.identity()) else {
                continue;
            };
            if !matches!(mode, Mode::Read | Mode::Scratch) {
                taint_until_replay(span, unwritten.clone());
            }
            // New scratch memory holds nothing of an earlier replay, and so none of that replay's
            // taint.
            let bytes = span.range();
            if *mode == Mode::Scratch && unwritten.first_within(&bytes) == Some(bytes.clone()) {
                *mode = Mode::Overwrite;
            }
            if mode.needs_clearing() {
                clear_unwritten(&mut self.steps, whole.borrow(), unwritten, &bytes);
            }
            unwritten.remove(&bytes);
        }
        self.steps.push(Step {
            command: command.keep(),
            uses,
        });
    }

    /// Clears what no step wrote of the new buffers that the caller kept, and so may write between
    /// replays.
    pub(super) fn finish(mut self) -> Vec<Step> {
        for (whole, mut unwritten) in self.new_buffers.into_values() {
            let whole = whole.borrow();
            let has_unwritten = unwritten.first_within(&whole.range()).is_some();
            if has_unwritten && is_kept_by_caller(whole, &self.steps) {
                clear_unwritten(&mut self.steps, whole, &mut unwritten, &whole.range());
            }
        }
        self.steps
    }
}

/// Whether a new buffer has an owner other than the list of new buffers and the `steps`.
fn is_kept_by_caller(whole: Span<'_>, steps: &[Step]) -> bool {
    let owners_in_steps = steps
        .iter()
        .flat_map(|step| &step.uses)
        .filter(|(span, _)| span.borrow().identity() == whole.identity())
        .count();
    whole.owners() > 1 + owners_in_steps
}

/// Adds steps that clear what is `unwritten` among the `bytes` of a `whole` buffer.
fn clear_unwritten(
    steps: &mut Vec<Step>,
    whole: Span<'_>,
    unwritten: &mut Ranges,
    bytes: &Range<usize>,
) {
    while let Some(run) = unwritten.first_within(bytes) {
        steps.push(Step::clear(whole.part(run.start, run.len())));
        unwritten.remove(&run);
    }
}

/// Makes it an error to read the `unwritten` bytes of `span`, which a step is about to write. A
/// replay overwrites them.
fn taint_until_replay(span: Span<'_>, mut unwritten: Ranges) {
    while let Some(bytes) = unwritten.first_within(&span.range()) {
        let error = Error::invalid(
            "this is a result of recorded work, which has not run yet; `replay` the graph first",
        );
        unwritten.remove(&bytes);
        span.taint().set(bytes, Some(Cause::without_command(error)));
    }
}

impl Step {
    fn clear(span: Span<'_>) -> Self {
        Self {
            command: Command::clear(span),
            uses: vec![(span.keep(), Mode::Overwrite)],
        }
    }
}

/// Each step with its number, which counts the launches with checks before it.
pub(super) fn numbered(steps: &[Step]) -> impl Iterator<Item = (u32, &Step)> {
    steps.iter().scan(0, |next, step| {
        let number = *next;
        *next += u32::from(step.command.checked_kernel().is_some());
        Some((number, step))
    })
}

/// How data flows through `steps`.
pub(super) fn journal(steps: &[Step]) -> Journal {
    let mut journal = Journal::default();
    for (number, Step { command, uses }) in numbered(steps) {
        let uses = borrow(uses);
        uses.iter().for_each(|&(span, _)| journal.hold(span));
        let step = command.checked_kernel().map(|_| number);
        command.note(&mut journal, &uses, step);
    }
    journal
}

/// What `steps` do to memory, taken as one command.
pub(super) fn footprint(steps: &[Step]) -> Vec<(OwnedSpan, Mode)> {
    let mut all = Vec::<(OwnedSpan, Mode)>::new();
    let mut positions = FxHashMap::default();
    for (span, mode) in steps.iter().flat_map(|step| &step.uses) {
        match positions.entry((span.borrow().identity(), span.borrow().range())) {
            Entry::Vacant(entry) => {
                entry.insert(all.len());
                all.push((span.clone(), *mode));
            }
            // The first use decides whether the bytes need clearing, so its mode stands, unless it
            // only reads what a later step writes.
            Entry::Occupied(entry) => {
                let (_, first_mode) = &mut all[*entry.get()];
                if *first_mode == Mode::Read && *mode != Mode::Read {
                    *first_mode = Mode::Write;
                }
            }
        }
    }
    all
}
