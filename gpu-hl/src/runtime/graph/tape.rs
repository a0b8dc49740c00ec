//! The list of commands that a recording makes.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Error;
use crate::runtime::command::{Command, Uses};
use crate::runtime::memory::OwnedSpan;
use crate::runtime::order::{Cause, Journal, Ranges};
use crate::runtime::{Mode, Span};

#[derive(Debug, Default)]
pub(in crate::runtime) struct Tape {
    pub(super) steps: Vec<Step>,
    /// The buffers made during the recording, which each replay starts as zeros, with the bytes
    /// that no step has written.
    born: FxHashMap<usize, (OwnedSpan, Ranges)>,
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

impl Tape {
    /// Notes that `span` is the whole of a new buffer.
    pub(in crate::runtime) fn adopt(&mut self, span: Span<'_>) {
        self.born
            .insert(span.identity(), (span.keep(), Ranges::from(span.range())));
    }

    pub(in crate::runtime) fn push(&mut self, command: &Command<'_>, uses: Uses<'_, '_>) {
        let mut uses: Vec<_> = uses
            .iter()
            .map(|(span, mode)| (span.keep(), *mode))
            .collect();
        for (span, mode) in &mut uses {
            let span = span.borrow();
            let Some((whole, unwritten)) = self.born.get_mut(&span.identity()) else {
                continue;
            };
            if !matches!(mode, Mode::Read | Mode::Scratch) {
                taint_until_replay(span, unwritten.clone());
            }
            // New scratch memory holds nothing of an earlier replay, and so none of that replay's
            // taint.
            if *mode == Mode::Scratch && unwritten.first_within(&span.range()) == Some(span.range())
            {
                *mode = Mode::Overwrite;
            }
            while let Some(junk) = unwritten
                .first_within(&span.range())
                .filter(|_| mode.needs_clearing())
            {
                self.steps
                    .push(Step::clear(whole.borrow().part(junk.start, junk.len())));
                unwritten.remove(&junk);
            }
            unwritten.remove(&span.range());
        }
        self.steps.push(Step {
            command: command.keep(),
            uses,
        });
    }

    /// Clears what no step wrote of the new buffers that the caller kept, and so may write between
    /// replays.
    pub(super) fn finish(mut self) -> Vec<Step> {
        for (whole, mut unwritten) in self.born.into_values() {
            let in_steps = || {
                self.steps
                    .iter()
                    .flat_map(|step| &step.uses)
                    .map(|(span, _)| span.borrow().identity())
            };
            let whole = whole.borrow();
            let is_kept =
                || whole.owners() > 1 + in_steps().filter(|&id| id == whole.identity()).count();
            if unwritten.first_within(&whole.range()).is_some() && is_kept() {
                while let Some(junk) = unwritten.first_within(&whole.range()) {
                    self.steps
                        .push(Step::clear(whole.part(junk.start, junk.len())));
                    unwritten.remove(&junk);
                }
            }
        }
        self.steps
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
        command.note(
            &mut journal,
            &uses,
            command.checked_kernel().map(|_| number),
        );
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
            Entry::Occupied(entry) if *mode != Mode::Read && all[*entry.get()].1 == Mode::Read => {
                all[*entry.get()].1 = Mode::Write;
            }
            Entry::Occupied(_) => {}
        }
    }
    all
}
