//! One stream's queue, with the work that is in flight on it.
//!
//! Commands enter through [`Timeline::submit`], or its variant for a peer's memory. The exception
//! is a launch that the open epoch has made before: `launch/repeat.rs` takes the [`Submitter`] and
//! makes it again, with no admission.
//!
//! Each of the other files has one stage of a command's life:
//!
//! | File | Stage |
//! |---|---|
//! | `admission` | A command is ordered after the work that it conflicts with. |
//! | `open_epoch` | The open epoch keeps what the command needs, and notes for faults. |
//! | `closing` | The epoch is closed, and once complete is *retired*: settled and dropped. |
//! | `waiting` | The host waits for the stream. |
//! | `reporting` | A wait or a read returns a failure to the user. |

mod admission;
mod closing;
mod open_epoch;
mod reporting;
mod waiting;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use smallvec::SmallVec;

use self::open_epoch::{Notes, Work};
use super::outcome::Outcome;
use super::{Epoch, Mode};
use crate::Result;
use crate::backend::{FaultRecord, Queue, Signal};
use crate::runtime::command::Uses;
use crate::runtime::launch::Repeats;
use crate::runtime::profile::{self, ActivityKind, Pending, Track};
use crate::runtime::{Device, closure};
use crate::sync::lock;

/// An epoch is full, and is closed, when it has this many commands.
pub(super) const EPOCH_COMMANDS: u32 = 96;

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
    /// How often it has been locked. A thread that unlocks it for a while can tell from this
    /// whether another has had it meanwhile.
    times_locked: u64,

    /// The epoch that new commands join. The next four fields belong to it.
    open: Arc<Epoch>,
    work: Work,
    notes: Notes,
    /// Launches that can be made again without being checked or admitted again.
    repeats: Repeats,
    /// Absent until one of its kernels has checks.
    fault_record: Option<Box<dyn FaultRecord>>,

    /// The epochs that are closed and not yet retired, oldest first.
    in_flight: VecDeque<(Arc<Epoch>, Work)>,
    /// How many commands those have.
    commands_in_flight: u32,
    /// The outcomes that this stream is ordered after and has not reported, oldest first.
    unreported: Vec<Arc<Outcome>>,
    /// The ids of other streams, each with the number of the last of its epochs that this stream is
    /// ordered after. The most recent comes first.
    ordered_after: SmallVec<[(u64, u64); 4]>,
}

/// A locked timeline: the sole right to add commands to it.
pub(in crate::runtime) struct Submitter<'a> {
    timeline: &'a Timeline,
    state: MutexGuard<'a, State>,
}

impl Timeline {
    pub(in crate::runtime) fn new(device: Device, queue: Arc<dyn Queue>) -> Arc<Self> {
        let id = new_id();
        Arc::new_cyclic(|this| {
            let state = State {
                times_locked: 0,
                open: Epoch::new(id, 0, this.clone()),
                work: Work::default(),
                notes: Notes::default(),
                repeats: Repeats::default(),
                fault_record: None,
                in_flight: VecDeque::new(),
                commands_in_flight: 0,
                unreported: Vec::new(),
                ordered_after: SmallVec::new(),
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

    /// Locks it. The caller must have no other timeline locked.
    #[inline]
    pub(in crate::runtime) fn submitter(&self) -> Submitter<'_> {
        Submitter::new(self, lock(&self.state))
    }

    /// Locks it, unless another thread has.
    pub(in crate::runtime) fn try_submitter(&self) -> Option<Submitter<'_>> {
        let state = match self.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(Submitter::new(self, state))
    }

    /// Admits `uses`, and then calls `command` to put the work that makes them in the queue.
    ///
    /// That work runs after all that it conflicts with, and finds written every byte that it may
    /// read. Its memory outlives it, because a block waits for its uses before it is freed.
    ///
    /// `command` has two duties:
    ///
    /// - If it writes anything, it says so in the [journal](Submitter::journal).
    /// - It closes the epoch only after its work is in the queue. A thread that makes a conflicting
    ///   use meanwhile must wait for this epoch's signal, which has to come after that work.
    #[inline]
    pub(in crate::runtime) fn submit<R>(
        &self,
        uses: Uses<'_, '_>,
        command: impl FnOnce(&mut Submitter<'_>) -> Result<R>,
    ) -> Result<R> {
        closure::may_wait()?;
        let mut submitter = self.submitter();

        // The fast path: the open epoch has room, and has been admitted to all of these uses
        // before. Only memory of this device is ever cached, so that needs no check either.
        let State { open, work, .. } = &*submitter.state;
        let is_cached = work.commands < EPOCH_COMMANDS
            && uses
                .iter()
                .all(|(span, mode)| span.admission_cache().admits(open, *mode != Mode::Read));
        if !is_cached {
            submitter = self.admit_own(submitter, uses)?;
        }

        let newly_admitted = if is_cached { &[] } else { uses };
        submitter.run_command(newly_admitted, command)
    }

    /// As [`submit`](Self::submit), but a use may be of a peer's memory.
    ///
    /// # Safety
    /// The two devices have a link, and the peer's bytes need no clearing.
    pub(in crate::runtime) unsafe fn submit_with_peer(
        &self,
        uses: Uses<'_, '_>,
        command: impl FnOnce(&mut Submitter<'_>) -> Result<()>,
    ) -> Result<()> {
        closure::may_wait()?;
        let mut submitter = self.admit(self.submitter(), uses)?;
        submitter.run_command(uses, command)
    }
}

impl<'a> Submitter<'a> {
    #[inline]
    fn new(timeline: &'a Timeline, mut state: MutexGuard<'a, State>) -> Self {
        state.times_locked += 1;
        Self { timeline, state }
    }

    pub(in crate::runtime) fn queue(&self) -> &'a dyn Queue {
        &*self.timeline.queue
    }

    /// Counts `command` in the open epoch, and calls it.
    #[inline(always)]
    fn run_command<R>(
        &mut self,
        newly_admitted: Uses<'_, '_>,
        command: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        self.state.work.commands += 1;
        let result = command(self)?;
        // Admission did not clear these, because the command writes them itself. They count as
        // written only now: had the command failed, they would still hold an old buffer's data.
        for (span, mode) in newly_admitted {
            if !mode.needs_clearing() {
                span.tracker().set_written(&span.range());
            }
        }
        Ok(result)
    }

    /// Calls `command` to put its work in the queue. While a profile is being taken, that work goes
    /// between two timestamps, and `describe` gives its kind, its name and its bytes.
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
        match begin {
            Some(begin) => self.end_activity(begin, describe()),
            None => Ok(()),
        }
    }

    /// Hands the profiler the work since the timestamp `begin`.
    fn end_activity(
        &self,
        begin: Arc<dyn Signal>,
        (kind, name, bytes): (ActivityKind, &str, usize),
    ) -> Result<()> {
        let Timeline { id, device, .. } = self.timeline;
        let track = Track::stream(*id, lock(&self.timeline.name).as_deref(), device);
        let end = self.queue().timestamp()?;
        let activity = Pending {
            kind,
            name: match kind {
                ActivityKind::Launch { .. } => profile::launch_name(name),
                _ => name.into(),
            },
            bytes,
            track,
            timestamps: [begin, end],
            device: device.0.raw.clone(),
        };
        activity.send();
        Ok(())
    }
}

/// An id that no timeline has had.
pub(super) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

fn contains(outcomes: &[Arc<Outcome>], outcome: &Arc<Outcome>) -> bool {
    outcomes.iter().any(|other| Arc::ptr_eq(other, outcome))
}
