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
//! - A *block* is memory from the driver, which a pool reuses for one buffer after another. An
//!   *allocation* is one buffer's use of a block, and a [`Span`](super::Span) is some bytes of
//!   that.
//! - A *use* is a span with a [`Mode`], which says whether it is read or written.
//! - A [`Tracker`] lists, for one block, the uses that may still be in flight, each with
//!   its epoch.
//! - To *admit* a command is to look its uses up in the trackers, make the queue wait for the
//!   epochs that conflict, and add the uses to the trackers.
//!
//! Loops are spared most of that. A use that the open epoch has made before is usually found in an
//! [`AdmissionCache`]. A whole launch that it has made before takes the hottest path,
//! `launch/repeat.rs`, which only hands it to the driver again and notes it for faults.
//!
//! # Faults
//!
//! A *fault* is a failed check in a kernel, such as an index out of range. It stops nothing, so the
//! kernel's output is wrong, and so is all that is computed from it. Such bytes are *tainted*, and
//! reading them is an error until a command is known to have overwritten them. [`Mode`] tells who
//! proves that.
//!
//! The host learns of a fault only when the kernel has ended, and may have submitted many more
//! commands by then. So taint is worked out after the fact, an epoch at a time.
//!
//! - The *fault record* is memory that an epoch's kernels can write. Each command that can fault
//!   has a *slot* in it.
//! - The [`Journal`] lists what each of an epoch's commands reads and writes.
//! - An [`Outcome`](outcome::Outcome) tells, once the epoch is complete, which commands failed. The
//!   kernels share one, which reads the fault record. Any other command that can fail has its own.
//! - Each allocation has a [`Taint`], which maps its tainted bytes to their [`Cause`]: the failure
//!   that they came from.
//! - To *settle* a complete epoch is to go through its journal. A command that failed, or had a
//!   tainted input, taints its outputs. Any other cleans those that it is sure to have overwritten.
//!   Usually nothing failed and nothing is tainted, which one quick pass over the journal shows.
//! - To *retire* an epoch is to settle it, and drop what its timeline kept alive for it.
//!
//! An epoch is settled only after all those that it was ordered after. So every byte's taint
//! changes in the order in which the device changed the byte.
//!
//! To *report* a failure is to give it to the user as an error, which happens in two ways:
//!
//! - A *read*, such as a download, asks about data. It fails every time that its bytes are tainted.
//! - A stream's *wait* asks about work. It returns the first failure since the last wait, whatever
//!   became of the data, unless a download on that stream has reported it.
//!
//! # An example
//!
//! Stream 1 launches kernel A, which writes `x` and faults. Stream 2 launches B, which computes `y`
//! from `x`. Then stream 1 fills `x`.
//!
//! 1. A is admitted, given a slot, put in the queue and noted in the open epoch's journal.
//! 2. Admitting B finds A's write in the tracker of `x`. So A's epoch is closed, and stream 2 waits
//!    for its signal. In the same way, the fill waits for B's epoch.
//! 3. On the device, A writes its fault to its slot. B and the fill run as usual.
//! 4. A download of `x` on stream 1 adds a *probe* to the journal, which asks whether `x` is
//!    tainted at that point. It closes the epoch, and waits for it.
//! 5. The three epochs are settled in order. A failed, so `x` is tainted. B read `x`, so `y` is
//!    tainted with the same cause. The fill cleans `x`, so the probe finds nothing.
//! 6. That download succeeds. Every download of `y` returns A's error, and so does the next wait on
//!    stream 1.
//!
//! To follow that in the code, read `Stream::run` and `Command::issue` in `command.rs`, then
//! [`Timeline::submit`], `timeline/admission.rs` and `timeline/closing.rs`. The download starts at
//! `read_span` in `transfer/copy.rs`, and goes on in `timeline/reporting.rs` and
//! `journal/settle.rs`.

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
