//! Keeps work in the order that its data needs, and carries faults with the data.
//!
//! A stream runs its commands in order, while the program goes on. That leaves two problems, and
//! both are solved by remembering which bytes each command uses.
//!
//! # Ordering between streams
//!
//! A command must wait for those of other streams that write what it uses, or use what it writes.
//! Drivers offer *signals* (CUDA's events) to wait for, but one for each command would be too slow.
//! So commands are grouped, and each group gets one signal.
//!
//! - A [`Timeline`] is the state behind a stream: its queue, and the work in flight there. A thread
//!   locks it to add commands, and the guard is a [`Submitter`].
//! - An [`Epoch`] is a run of consecutive commands of one timeline. New commands join the one
//!   *open* epoch. It is *closed*, which puts its signal in the queue, when it is full or when
//!   something must wait for it. It is *complete* when the device has reached that signal.
//! - A *use* is a range of bytes with a [`Mode`], which says whether they are read or written.
//! - A [`Tracker`] lists, for one block of memory, the uses that may still be in flight, each with
//!   its epoch.
//! - To *admit* a command is to look its uses up in the trackers, make the queue wait for the
//!   epochs that conflict, and add the uses to the trackers.
//!
//! # Faults
//!
//! A *fault* is a failed check in a kernel, such as an index out of range. It stops nothing, so the
//! kernel's output is wrong, and so is all that is computed from it. Such bytes are *tainted*, and
//! reading them is an error until they are overwritten.
//!
//! The host learns of a fault only when the kernel has ended, and may have submitted many more
//! commands by then. So taint is worked out after the fact, an epoch at a time.
//!
//! - The *fault record* is memory that an epoch's kernels can write. Each command that can fault
//!   has a slot in it, called its *report*.
//! - The [`Journal`] lists what each of an epoch's commands reads and writes.
//! - An [`Outcome`](outcome::Outcome) tells, once the epoch is complete, which commands failed. The
//!   kernels share one, which reads the fault record. Any other command that can fail has its own.
//! - Each allocation has a [`Taint`], which maps its tainted bytes to their [`Cause`]: the failure
//!   that they came from.
//! - To *settle* a complete epoch is to go through its journal, and taint the outputs of each
//!   command that failed or had a tainted input. Usually nothing failed and nothing is tainted, and
//!   then the journal is just dropped.
//!
//! An epoch is settled only after all those that it was ordered after. So every byte's taint
//! changes in the order in which the device changed the byte.
//!
//! # An example
//!
//! A stream launches kernel A, which writes `x` and faults. It launches B, which computes `y` from
//! `x`, and C, which writes `z`. Then it downloads `y`.
//!
//! 1. Each launch is admitted, put in the queue and noted in the open epoch's journal.
//! 2. On the device, A fills in its report. B and C run as usual.
//! 3. The download adds a *probe* of `y` to the journal, closes the epoch, and waits for it.
//! 4. The epoch is settled. A failed, so `x` is tainted. B read `x`, so `y` is tainted with the
//!    same cause. `z` stays clean. The probe finds `y` tainted, and the download returns A's error.
//!
//! To follow that in the code, read [`Timeline::submit`], then `timeline/admission.rs`,
//! `timeline/closing.rs`, `journal/settle.rs` and `timeline/reporting.rs`.

mod admission_cache;
mod epoch;
mod fault_record;
mod journal;
mod mode;
mod outcome;
mod ranges;
mod taint;
mod timeline;
mod tracker;

pub(super) use admission_cache::AdmissionCache;
pub(super) use epoch::Epoch;
pub(super) use fault_record::FaultRecordPool;
pub(super) use journal::{Journal, Unread};
pub(crate) use mode::Mode;
pub(super) use outcome::{Cause, Origin};
pub(super) use ranges::Ranges;
pub(super) use taint::Taint;
pub(super) use timeline::{Submitter, Timeline};
pub(super) use tracker::Tracker;
