//! Orders a command after the work that it conflicts with, and clears what it could read.

use std::ops::Range;
use std::sync::Arc;

use super::{Recorder, State, holds};
use crate::Result;
use crate::runtime::command::zeros_for;
use crate::runtime::order::{Epoch, Tracker};
use crate::runtime::profile::ActivityKind;
use crate::runtime::{Mode, Span};

/// How many other streams' progress is remembered, to save waiting twice.
const MAX_FOLLOWED: usize = 32;

impl Recorder<'_> {
    /// Orders later commands after `epoch`. Returns false, having done nothing, if it is still
    /// open.
    pub(in crate::runtime) fn follow(&mut self, epoch: &Arc<Epoch>) -> Result<bool> {
        let known = self
            .state
            .followed
            .iter()
            .any(|&(stream, number)| stream == epoch.stream && number >= epoch.number);
        if known || epoch.stream == self.timeline.id {
            return Ok(true);
        }
        let Some(end) = epoch.end() else {
            return Ok(false);
        };
        if let Some(signal) = end.signal.as_ref().filter(|_| !epoch.is_complete()) {
            self.queue().wait_for(signal)?;
        }
        let State {
            unreported,
            followed,
            notes,
            ..
        } = &mut *self.state;
        for outcome in &end.unreported {
            if !outcome.is_spent() && !holds(unreported, outcome) {
                unreported.push(outcome.clone());
            }
        }
        notes.followed.push(epoch.clone());
        followed.retain(|(stream, _)| *stream != epoch.stream);
        followed.truncate(MAX_FOLLOWED - 1);
        followed.insert(0, (epoch.stream, epoch.number));
        Ok(true)
    }

    /// Returns another stream's epoch if that must be closed first. It is safe to start over at any
    /// point.
    pub(super) fn admit_all(&mut self, uses: &[(Span<'_>, Mode)]) -> Result<Option<Arc<Epoch>>> {
        for &(span, _) in uses {
            self.journal().hold(span);
        }
        for &(span, mode) in uses.iter().filter(|(span, _)| span.bytes > 0) {
            let mut tracker = span.tracker();
            // Readers on two threads can meet here, so the tracker stays locked until the zeros are
            // on their way.
            while let Some(junk) = tracker
                .unwritten
                .first_within(&span.range())
                .filter(|_| mode.needs_clearing())
            {
                if let Some(open) = self.admit(&mut tracker, junk.clone(), true)? {
                    return Ok(Some(open));
                }
                let pattern = zeros_for(&junk);
                // SAFETY: The bytes lie in the span and are not empty, and the write has just been
                // admitted.
                let clear = |this: &mut Self| unsafe {
                    this.queue().fill(span.block_region(junk.clone()), pattern)
                };
                self.timed(|| (ActivityKind::Fill, "clear", junk.len()), clear)?;
                tracker.unwritten.remove(&junk);
            }
            if let Some(open) = self.admit(&mut tracker, span.range(), mode != Mode::Read)? {
                return Ok(Some(open));
            }
            if span.is_whole()
                && !tracker.has_unwritten(&span.range())
                && *span.device() == self.timeline.device
            {
                span.pass().grant(&self.state.open, mode != Mode::Read);
            }
        }
        // An empty span touches no byte, but its block is still handed to the driver.
        for (span, _) in uses.iter().filter(|(span, _)| span.bytes == 0) {
            span.tracker().add(0..0, false, &self.state.open);
        }
        Ok(None)
    }

    fn admit(
        &mut self,
        tracker: &mut Tracker,
        bytes: Range<usize>,
        writes: bool,
    ) -> Result<Option<Arc<Epoch>>> {
        if !tracker.has(&bytes, writes, &self.state.open) {
            tracker.check_views(writes)?;
            for epoch in tracker.conflicts(&bytes, writes, self.timeline.id) {
                if !self.follow(epoch)? {
                    return Ok(Some(epoch.clone()));
                }
            }
            tracker.add(bytes, writes, &self.state.open);
        }
        Ok(None)
    }
}
