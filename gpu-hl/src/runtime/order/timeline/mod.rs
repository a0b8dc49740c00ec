//! One stream's queue, with the work that is in flight on it.

mod admission;
mod reporting;
mod work;

use std::collections::VecDeque;
use std::mem::take;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use smallvec::SmallVec;

use self::work::{Notes, Work};
use super::epoch::{End, Unsettled};
use super::outcome::{Checks, Outcome};
use super::{Epoch, Mode};
use crate::backend::{FaultRecord, Queue, Signal};
use crate::runtime::launch::Repeats;
use crate::runtime::profile::{self, ActivityKind, Pending, Track};
use crate::runtime::{Device, Span, closure};
use crate::sync::lock;
use crate::{Error, Result, fork};

/// The commands in an epoch that nothing closes early.
pub(super) const EPOCH_COMMANDS: u32 = 96;
/// How many epochs, and how many commands, the host may run ahead of the device.
const MAX_EPOCHS_AHEAD: usize = 1024;
const MAX_COMMANDS_AHEAD: u32 = 64 * EPOCH_COMMANDS;

#[derive(Debug)]
pub(in crate::runtime) struct Timeline {
    pub id: u64,
    /// What profiles call the stream.
    pub name: Mutex<Option<String>>,
    state: Mutex<State>,
    pub queue: Arc<dyn Queue>,
    pub device: Device,
}

#[derive(Debug)]
struct State {
    /// How many recorders there have been.
    turns: u64,
    open: Arc<Epoch>,
    /// The open epoch's, as are the next three.
    work: Work,
    notes: Notes,
    repeats: Repeats,
    record: Option<Box<dyn FaultRecord>>,
    in_flight: VecDeque<(Arc<Epoch>, Work)>,
    commands_in_flight: u32,
    /// The outcomes that this stream is ordered after and has not reported, oldest first.
    unreported: Vec<Arc<Outcome>>,
    /// Other streams, each with the last of its epochs that this one is ordered after.
    followed: SmallVec<[(u64, u64); 4]>,
}

/// The sole right to add commands to a timeline.
pub(in crate::runtime) struct Recorder<'a> {
    timeline: &'a Timeline,
    state: MutexGuard<'a, State>,
}

impl Timeline {
    pub(in crate::runtime) fn new(device: Device, queue: Arc<dyn Queue>) -> Arc<Self> {
        let id = new_id();
        Arc::new_cyclic(|this| {
            let state = State {
                turns: 0,
                open: Epoch::new(id, 0, this.clone()),
                work: Work::default(),
                notes: Notes::default(),
                repeats: Repeats::default(),
                record: None,
                in_flight: VecDeque::new(),
                commands_in_flight: 0,
                unreported: Vec::new(),
                followed: SmallVec::new(),
            };
            Self {
                id,
                name: Mutex::default(),
                state: Mutex::new(state),
                queue,
                device,
            }
        })
    }

    #[inline]
    pub(in crate::runtime) fn recorder(&self) -> Recorder<'_> {
        Recorder::new(self, lock(&self.state))
    }

    pub(in crate::runtime) fn try_recorder(&self) -> Option<Recorder<'_>> {
        match self.state.try_lock() {
            Ok(state) => Some(Recorder::new(self, state)),
            Err(TryLockError::Poisoned(poisoned)) => {
                Some(Recorder::new(self, poisoned.into_inner()))
            }
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Has `command` enqueue work that makes `uses`, once it is ordered after all that it conflicts
    /// with and the bytes that it may read have been written. The blocks outlive that work: each
    /// waits for its uses before it is freed.
    ///
    /// If `command` writes anything, it says so in the [journal](Recorder::journal).
    ///
    /// A thread that makes a conflicting use meanwhile must close this epoch, and so waits until
    /// `command` has returned. For that to hold, `command` closes the epoch only after it has made
    /// its uses.
    #[inline]
    pub(in crate::runtime) fn submit<R>(
        &self,
        uses: &[(Span<'_>, Mode)],
        command: impl FnOnce(&mut Recorder<'_>) -> Result<R>,
    ) -> Result<R> {
        closure::may_wait()?;
        let mut recorder = self.recorder();
        let State { open, work, .. } = &*recorder.state;
        // Only an epoch of this device's can have a pass, so that is checked too.
        let passes =
            |(span, mode): &(Span<'_>, Mode)| span.pass().admits(open, *mode != Mode::Read);
        let admitted = work.commands < EPOCH_COMMANDS && uses.iter().all(passes);
        if !admitted {
            recorder = self.admit_own(recorder, uses)?;
        }
        recorder.carry_out(if admitted { &[] } else { uses }, command)
    }

    /// As [`submit`](Self::submit), but a use may be of a peer's memory.
    ///
    /// # Safety
    /// The two devices have a link, and the peer's bytes need no clearing.
    pub(in crate::runtime) unsafe fn submit_with_peer(
        &self,
        uses: &[(Span<'_>, Mode)],
        command: impl FnOnce(&mut Recorder<'_>) -> Result<()>,
    ) -> Result<()> {
        closure::may_wait()?;
        self.admit(self.recorder(), uses)?.carry_out(uses, command)
    }

    #[inline(never)]
    fn admit_own<'a>(
        &'a self,
        recorder: Recorder<'a>,
        uses: &[(Span<'_>, Mode)],
    ) -> Result<Recorder<'a>> {
        uses.iter()
            .try_for_each(|(span, _)| self.device.must_own("a buffer", span.device()))?;
        self.admit(recorder, uses)
    }

    fn admit<'a>(
        &'a self,
        mut recorder: Recorder<'a>,
        uses: &[(Span<'_>, Mode)],
    ) -> Result<Recorder<'a>> {
        loop {
            if recorder.state.work.commands >= EPOCH_COMMANDS {
                recorder.close()?;
            }
            recorder.throttle()?;
            let Some(open) = recorder.admit_all(uses)? else {
                return Ok(recorder);
            };
            drop(recorder);
            open.close()?;
            recorder = self.recorder();
        }
    }

    pub(super) fn close(&self, epoch: &Epoch) -> Result<()> {
        let mut recorder = self.recorder();
        if epoch.end().is_none() {
            recorder.close().map(drop)
        } else {
            Ok(())
        }
    }

    /// Waits for the work so far, and gives the first fault that the stream has not yet given.
    pub(in crate::runtime) fn wait(&self) -> Result<()> {
        let epoch = self.finish()?;
        self.recorder().conclude(&epoch)
    }

    /// Waits for the work so far, and gives its last epoch. Its faults are left to a later wait.
    pub(in crate::runtime) fn finish(&self) -> Result<Arc<Epoch>> {
        let mut recorder = self.recorder();
        let mut is_done = false;
        // That spares a signal, which matters to small work, unless another thread has had a turn
        // meanwhile.
        if self.queue.can_finish_unsignalled() {
            let turn = recorder.state.turns;
            drop(recorder);
            fork::check()?;
            self.queue.finish()?;
            recorder = self.recorder();
            is_done = recorder.state.turns == turn + 1;
        }
        let epoch = recorder.end_epoch(is_done)?;
        drop(recorder);
        epoch.wait()?;
        Ok(epoch)
    }

    /// Waits for all work, so that what it uses can be dropped. Faults that are left are logged.
    pub(in crate::runtime) fn shut_down(&self) {
        let mut recorder = self.recorder();
        let closed = recorder.close().and_then(|epoch| epoch.wait());
        // Without a signal, a fault record may never have been read back.
        let finished = closed.or_else(|error| {
            self.queue
                .finish()
                .map(|()| _ = recorder.seal(None, Some(error)))
        });
        match finished {
            Ok(()) => {
                recorder.retire_through(u64::MAX);
                recorder.log_unseen(&recorder.state.unreported);
                recorder.state.open.set_end(End::empty(None));
            }
            Err(error) if self.queue.holds_its_work() => {
                tracing::error!(%error, "a stream that had failed is dropped")
            }
            Err(error) => {
                tracing::error!(%error, "a stream's work may still be running, so what it uses is leaked");
                let state = &mut *recorder.state;
                std::mem::forget((
                    take(&mut state.in_flight),
                    take(&mut state.work),
                    state.record.take(),
                ));
                state.commands_in_flight = 0;
            }
        }
    }
}

impl<'a> Recorder<'a> {
    #[inline]
    fn new(timeline: &'a Timeline, mut state: MutexGuard<'a, State>) -> Self {
        state.turns += 1;
        Self { timeline, state }
    }

    pub(in crate::runtime) fn queue(&self) -> &'a dyn Queue {
        &*self.timeline.queue
    }

    /// Runs `command`, and notes what it has overwritten of the `uses` that were admitted for it.
    #[inline(always)]
    fn carry_out<R>(
        &mut self,
        uses: &[(Span<'_>, Mode)],
        command: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        self.state.work.commands += 1;
        let result = command(self)?;
        for (span, _) in uses.iter().filter(|(_, mode)| !mode.needs_clearing()) {
            span.tracker().set_written(&span.range());
        }
        Ok(result)
    }

    /// Has `command` enqueue its work. If there is a hook, it will hear of that as `describe` says:
    /// its kind, its name and its bytes.
    #[inline(always)]
    pub(in crate::runtime) fn timed<'n>(
        &mut self,
        describe: impl FnOnce() -> (ActivityKind, &'n str, usize),
        command: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let begin = if profile::is_on() {
            Some(self.queue().timestamp()?)
        } else {
            None
        };
        command(self)?;
        if let Some(begin) = begin {
            let (kind, name, bytes) = describe();
            let Timeline { id, device, .. } = self.timeline;
            let track = Track::stream(*id, lock(&self.timeline.name).as_deref(), device);
            let device = device.0.raw.clone();
            let timestamps = [begin, self.queue().timestamp()?];
            Pending {
                kind,
                name: name.into(),
                bytes,
                track,
                timestamps,
                device,
            }
            .send();
        }
        Ok(())
    }

    /// Whether all work is known to be done. If so, it concludes it.
    pub(in crate::runtime) fn is_idle(&mut self) -> Result<bool> {
        if self.state.work.commands > 0
            || self.state.in_flight.is_empty() && !self.state.unreported.is_empty()
        {
            self.close()?;
        }
        let Some(last) = self.state.in_flight.back().map(|(last, _)| last.clone()) else {
            return Ok(true);
        };
        if last.poll()? {
            self.conclude(&last).map(|()| true)
        } else {
            Ok(false)
        }
    }

    /// Ends the open epoch, and returns it.
    pub(in crate::runtime) fn close(&mut self) -> Result<Arc<Epoch>> {
        self.end_epoch(false)
    }

    /// With `is_done`, the queue has finished all of its commands, and needs no signal.
    fn end_epoch(&mut self, is_done: bool) -> Result<Arc<Epoch>> {
        self.retire()?;
        // SAFETY: The record is kept in the epoch's outcome, which `in_flight` holds until the
        // signal has completed.
        let signal = (!is_done)
            .then(|| unsafe { self.queue().signal(self.record()) })
            .transpose()?;
        Ok(self.seal(signal, None))
    }

    /// Ends the open epoch with `signal`, and opens the next. With an error, the epoch's fault
    /// record is `lost`.
    fn seal(&mut self, signal: Option<Arc<dyn Signal>>, lost: Option<Error>) -> Arc<Epoch> {
        let Timeline { id, device, .. } = self.timeline;
        let state = &mut *self.state;
        state.repeats.clear();
        let work = take(&mut state.work);
        let next_notes = Notes {
            journal: state.notes.journal.successor(),
            ..Notes::default()
        };
        let Notes {
            journal,
            reporters,
            mut outcomes,
            followed,
        } = std::mem::replace(&mut state.notes, next_notes);

        outcomes.extend(state.record.take().map(|record| match lost {
            Some(error) => Outcome::of_lost_record(*id, reporters.len(), error),
            None => {
                let checks = Checks {
                    record,
                    reporters,
                    kernels: work.kernels.clone(),
                    home: device.0.records.clone(),
                };
                Outcome::of_kernels(*id, checks)
            }
        }));
        state.unreported.extend_from_slice(&outcomes);

        // An epoch that is no longer in flight has been settled.
        let mut earlier = followed;
        earlier.extend(state.in_flight.back().map(|(previous, _)| previous.clone()));

        let next = state.open.successor();
        let epoch = std::mem::replace(&mut state.open, next);
        epoch.set_end(End::new(
            signal,
            state.unreported.clone(),
            Unsettled {
                earlier,
                journal,
                outcomes,
            },
        ));
        state.commands_in_flight += work.commands;
        state.in_flight.push_back((epoch.clone(), work));
        epoch
    }

    /// Waits while the host is too far ahead.
    fn throttle(&mut self) -> Result<()> {
        while self.state.in_flight.len() >= MAX_EPOCHS_AHEAD
            || self.state.commands_in_flight >= MAX_COMMANDS_AHEAD
        {
            let oldest = self.state.in_flight[0].0.clone();
            oldest.wait()?;
            self.retire_through(oldest.number);
        }
        Ok(())
    }

    /// Lets go of the epochs that have completed.
    fn retire(&mut self) -> Result<()> {
        while let Some(epoch) = self
            .state
            .in_flight
            .front()
            .map(|(oldest, _)| oldest.clone())
        {
            if !epoch.poll()? {
                break;
            }
            self.retire_through(epoch.number);
        }
        self.prune_unreported();
        Ok(())
    }

    /// Lets go of the epochs up to `number`, which have completed.
    fn retire_through(&mut self, number: u64) {
        let count = self
            .state
            .in_flight
            .partition_point(|(old, _)| old.number <= number);
        let State {
            in_flight,
            commands_in_flight,
            ..
        } = &mut *self.state;
        for (epoch, done) in in_flight.drain(..count) {
            *commands_in_flight -= done.commands;
            epoch.set_complete();
            epoch.settle();
        }
    }
}

pub(super) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

fn holds(list: &[Arc<Outcome>], outcome: &Arc<Outcome>) -> bool {
    list.iter().any(|held| Arc::ptr_eq(held, outcome))
}
