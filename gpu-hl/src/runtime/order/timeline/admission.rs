//! Orders a command after the work that it conflicts with, and clears what it could read.
//!
//! A queue can wait only for an epoch that is closed. Closing another stream's epoch locks that
//! stream's timeline, and two threads that each held one timeline and wanted the other's would
//! deadlock. So when admission meets an open epoch, it unlocks its own timeline, closes that epoch,
//! and starts over. Every step here is harmless to repeat.

use std::ops::Range;
use std::sync::Arc;

use super::{EPOCH_COMMANDS, Submitter, Timeline, contains};
use crate::Result;
use crate::runtime::command::{Uses, zeros_for};
use crate::runtime::order::{Epoch, Tracker};
use crate::runtime::profile::ActivityKind;
use crate::runtime::{Mode, Span};

/// How many other streams' progress is remembered, to save waiting for an epoch twice.
const MAX_REMEMBERED_STREAMS: usize = 32;

/// How an attempt at admission ended.
#[must_use]
enum Admission {
    Done,
    /// This epoch of another stream conflicts, and is still open.
    MustClose(Arc<Epoch>),
}

impl Timeline {
    /// As [`admit`](Self::admit), but refuses memory of other devices.
    #[inline(never)]
    pub(super) fn admit_own<'a>(
        &'a self,
        submitter: Submitter<'a>,
        uses: Uses<'_, '_>,
    ) -> Result<Submitter<'a>> {
        for (span, _) in uses {
            self.device.must_own("a buffer", span.device())?;
        }
        self.admit(submitter, uses)
    }

    /// Admits `uses` to an open epoch that has room for a command. The timeline may be unlocked
    /// meanwhile.
    pub(super) fn admit<'a>(
        &'a self,
        mut submitter: Submitter<'a>,
        uses: Uses<'_, '_>,
    ) -> Result<Submitter<'a>> {
        loop {
            if submitter.state.work.commands >= EPOCH_COMMANDS {
                submitter.close()?;
            }
            submitter.throttle()?;
            let Admission::MustClose(other) = submitter.try_admit(uses)? else {
                return Ok(submitter);
            };
            drop(submitter);
            other.close()?;
            submitter = self.submitter();
        }
    }
}

impl Submitter<'_> {
    fn try_admit(&mut self, uses: Uses<'_, '_>) -> Result<Admission> {
        for &(span, _) in uses {
            self.journal().hold(span);
        }
        for &(span, mode) in uses.iter().filter(|(span, _)| span.bytes > 0) {
            if let must_close @ Admission::MustClose(_) = self.try_admit_use(span, mode)? {
                return Ok(must_close);
            }
        }
        // An empty span touches no byte. But its block is still handed to the driver, and must not
        // be freed before the command has run.
        for (span, _) in uses.iter().filter(|(span, _)| span.bytes == 0) {
            span.tracker().add(0..0, false, &self.state.open);
        }
        Ok(Admission::Done)
    }

    fn try_admit_use(&mut self, span: Span<'_>, mode: Mode) -> Result<Admission> {
        let bytes = span.range();
        let writes = mode != Mode::Read;
        // Two threads can both be the first to read a new buffer. The tracker stays locked until
        // the zeros are in the queue, so that one of them clears it and the other waits for that.
        let mut tracker = span.tracker();

        while mode.needs_clearing()
            && let Some(unwritten) = tracker.unwritten.first_within(&bytes)
        {
            // Clearing is a write, even if the command only reads.
            let admission = self.try_admit_bytes(&mut tracker, unwritten.clone(), true)?;
            if let Admission::MustClose(_) = admission {
                return Ok(admission);
            }
            let region = span.block_region(unwritten.clone());
            let zeros = zeros_for(&unwritten);
            // SAFETY: The bytes lie in the span and are not empty, and the write has just been
            // admitted.
            let clear = |this: &mut Self| unsafe { this.queue().fill(region, zeros) };
            self.timed(|| (ActivityKind::Fill, "clear", unwritten.len()), clear)?;
            tracker.set_written(&unwritten);
        }

        let admission = self.try_admit_bytes(&mut tracker, bytes.clone(), writes)?;
        if let Admission::Done = admission
            && span.is_whole()
            && !tracker.has_unwritten(&bytes)
            && *span.device() == self.timeline.device
        {
            span.admission_cache().remember(&self.state.open, writes);
        }
        Ok(admission)
    }

    /// Orders the open epoch after all that conflicts with one use, and adds that use to `tracker`.
    fn try_admit_bytes(
        &mut self,
        tracker: &mut Tracker,
        bytes: Range<usize>,
        writes: bool,
    ) -> Result<Admission> {
        if tracker.has(&bytes, writes, &self.state.open) {
            return Ok(Admission::Done);
        }
        tracker.check_mappings(writes)?;
        for epoch in tracker.conflicts(&bytes, writes, self.timeline.id) {
            if !self.order_after(epoch)? {
                return Ok(Admission::MustClose(epoch.clone()));
            }
        }
        tracker.add(bytes, writes, &self.state.open);
        Ok(Admission::Done)
    }

    /// Orders later commands after `epoch`. Returns false, having done nothing, if it is another
    /// stream's and is still open.
    pub(in crate::runtime) fn order_after(&mut self, epoch: &Arc<Epoch>) -> Result<bool> {
        let is_ordered_already = self
            .state
            .ordered_after
            .iter()
            .any(|&(stream, number)| stream == epoch.stream && number >= epoch.number);
        if is_ordered_already || epoch.stream == self.timeline.id {
            return Ok(true);
        }
        let Some(closed) = epoch.closed() else {
            return Ok(false);
        };
        if let Some(signal) = &closed.signal
            && !epoch.is_complete()
        {
            self.queue().wait_for(signal)?;
        }

        // A wait on this stream now covers that work too, and so must report its failures.
        let state = &mut *self.state;
        for outcome in &closed.unreported {
            if !outcome.is_fully_reported() && !contains(&state.unreported, outcome) {
                state.unreported.push(outcome.clone());
            }
        }
        // It may taint what the open epoch reads, so it must be settled first.
        state.notes.earlier.push(epoch.clone());

        let remembered = &mut state.ordered_after;
        remembered.retain(|(stream, _)| *stream != epoch.stream);
        remembered.truncate(MAX_REMEMBERED_STREAMS - 1);
        remembered.insert(0, (epoch.stream, epoch.number));
        Ok(true)
    }
}
