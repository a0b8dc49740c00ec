//! Keeps work in the order that its data needs, and carries faults with the data.
//!
//! A stream's commands are cut into [`Epoch`]s. An epoch costs nothing until it is closed, which
//! puts one signal in the queue: that happens when another stream, an event or a wait needs it, or
//! after some dozens of commands. Each block of memory has a [`Tracker`] of the epochs that may
//! still be using its bytes.
//!
//! Faults are followed by taint tracking, after the fact. Nobody knows of a fault while commands
//! are submitted, so an epoch only notes in its [`Journal`] which bytes each command reads and
//! writes. Once it has completed, the epoch is *settled*: its outcomes say which commands failed,
//! and the journal is played through to update the [`Taint`] of each allocation. If nothing failed
//! and nothing was tainted, as is usual, the journal is dropped unread.
//!
//! An epoch is settled after those that it was ordered after. So every byte's taint changes in the
//! order in which the device changed the byte.

mod epoch;
mod journal;
mod outcome;
mod pass;
mod ranges;
mod taint;
mod timeline;
mod tracker;

pub(super) use epoch::Epoch;
pub(super) use journal::{Journal, Unread};
pub(super) use outcome::{Cause, Origin, Records};
pub(super) use pass::Pass;
pub(super) use ranges::Ranges;
pub(super) use taint::Taint;
pub(super) use timeline::{Recorder, Timeline};
pub(crate) use tracker::Mode;
pub(super) use tracker::Tracker;
