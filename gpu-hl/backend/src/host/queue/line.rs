//! The commands of a queue that have not run yet, and which thread runs the next.
//!
//! Waking a thread takes longer than many a command, so three kinds of thread run them:
//!
//! - The one that submits a short command runs it at once, if no other comes before it.
//! - One that waits runs the commands that it is waiting for.
//! - The queue's own thread runs the rest. While commands keep coming it is not woken for each, but
//!   looks in at every [`TICK`], and takes over if one has been left for a whole tick.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::helpers::queue_thread::without_panic;
use crate::sync::lock;
use crate::threads::spawn;
use crate::{Error, Result};

/// A command that takes fewer nanoseconds than this is short.
const SHORT: u64 = 25_000;
/// A command that nobody waits for starts within two of these.
const TICK: Duration = Duration::from_micros(250);
/// On Windows a timed wait lasts up to 16 ms, which no command should be left for.
const HAS_FINE_TIMERS: bool = !cfg!(windows);

/// What decides where and when a command runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Roughly how many nanoseconds it takes, if that is known.
    Work(Option<u64>),
    /// It reads the clock, so the commands before it should not be left lying.
    Timestamp,
    /// Only the queue's own thread may run it.
    OwnThread,
}

struct Command {
    kind: Kind,
    work: Box<dyn FnOnce() -> Result<()> + Send>,
}

/// Once a command has failed, later ones are skipped and every later wait gives its error: they
/// would work on results that were never made.
///
/// A *position* is a number of commands, counted from the first that the queue ever had.
#[derive(Default)]
pub(super) struct Line {
    state: Mutex<State>,
    /// The queue's own thread sleeps on this.
    has_work: Condvar,
    /// Threads that wait for a position sleep on this.
    has_moved: Condvar,
}

#[derive(Default)]
struct State {
    commands: VecDeque<Command>,
    /// Whether a thread is running the command before those.
    is_running: bool,
    /// The position after the last command that did not run at once.
    queued: u64,
    /// The position up to which commands have ended.
    done: u64,
    /// The first failure, and the position before its command.
    failure: Option<(u64, Error)>,
    /// The least position that a sleeping thread waits for.
    awaited: Option<u64>,
    /// The position up to which the queue's own thread is to run commands without delay.
    due: u64,
    /// Whether that thread sleeps until it is woken, and not just for a tick.
    is_asleep: bool,
    /// Whether no more commands will come.
    is_closed: bool,
}

type Locked<'a> = MutexGuard<'a, State>;

impl State {
    /// The position after the last command.
    fn end(&self) -> u64 {
        self.done + u64::from(self.is_running) + self.commands.len() as u64
    }

    /// Whether the commands up to `position` succeeded. They have ended.
    fn outcome(&self, position: u64) -> Result<()> {
        match &self.failure {
            Some((before, error)) if *before < position => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

impl Line {
    /// Starts its thread, which ends after [`close`](Self::close) and the last command.
    pub(super) fn start() -> Result<Arc<Self>> {
        let line = Arc::new(Self::default());
        let served = line.clone();
        spawn("queue", move || served.serve())?;
        Ok(line)
    }

    pub(super) fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        self.has_work.notify_one();
    }

    /// The position after the last command.
    pub(super) fn end(&self) -> u64 {
        lock(&self.state).end()
    }

    /// Whether all commands have ended, and none failed.
    pub(super) fn is_idle(&self) -> bool {
        let state = lock(&self.state);
        state.done == state.end() && state.failure.is_none()
    }

    /// Adds a command. It returns at once, unless the command is short.
    pub(super) fn submit(&self, kind: Kind, work: impl FnOnce() -> Result<()> + Send + 'static) {
        let is_short = match kind {
            Kind::Work(cost) => cost.is_some_and(|cost| cost < SHORT),
            Kind::Timestamp => true,
            Kind::OwnThread => false,
        };
        let mut state = lock(&self.state);
        if is_short && state.done == state.end() {
            state = self.run(state, work);
        } else {
            let work = Box::new(work);
            state.commands.push_back(Command { kind, work });
            state.queued = state.end();
            if !(HAS_FINE_TIMERS && matches!(kind, Kind::Work(_))) {
                state.due = state.queued;
            }
        }
        self.leave(state);
    }

    /// Whether the commands up to `position` have ended. If not, they are no longer left lying.
    pub(super) fn poll(&self, position: u64) -> Result<bool> {
        let mut state = lock(&self.state);
        if state.done >= position {
            return state.outcome(position).map(|()| true);
        }
        if state.due < position {
            state.due = position;
            self.leave(state);
        }
        Ok(false)
    }

    /// Blocks until the commands up to `position` have ended.
    pub(super) fn wait(&self, position: u64) -> Result<()> {
        let mut state = lock(&self.state);
        while state.done < position {
            let is_free = !state.is_running;
            let is_for_anyone = |next: &Command| next.kind != Kind::OwnThread;
            if is_free && state.commands.front().is_some_and(is_for_anyone) {
                state = self.run_next(state);
                continue;
            }
            state.awaited = Some(state.awaited.map_or(position, |other| other.min(position)));
            state.due = state.due.max(position);
            if is_free {
                self.has_work.notify_one();
            }
            let woken = self.has_moved.wait(state);
            state = woken.unwrap_or_else(PoisonError::into_inner);
        }
        let outcome = state.outcome(position);
        self.leave(state);
        outcome
    }

    /// Makes sure that the queue's own thread will see to what this thread leaves behind.
    fn leave(&self, mut state: Locked<'_>) {
        // A thread that is running a command comes here after it.
        if state.is_running || (state.commands.is_empty() && !state.is_closed) {
            return;
        }
        if state.is_asleep || state.done < state.due {
            state.is_asleep = false;
            drop(state);
            self.has_work.notify_one();
        }
    }

    fn run_next<'a>(&'a self, mut state: Locked<'a>) -> Locked<'a> {
        match state.commands.pop_front() {
            Some(command) => self.run(state, command.work),
            None => state,
        }
    }

    /// Runs the command whose turn it is, and unlocks the state meanwhile.
    fn run<'a>(&'a self, mut state: Locked<'a>, work: impl FnOnce() -> Result<()>) -> Locked<'a> {
        let is_skipped = state.failure.is_some();
        state.is_running = true;
        drop(state);
        let outcome = without_panic(move || if is_skipped { Ok(()) } else { work() });

        let mut state = lock(&self.state);
        if let Err(error) = outcome {
            let before = state.done;
            state.failure.get_or_insert((before, error));
        }
        state.is_running = false;
        state.done += 1;
        if state.awaited.is_some_and(|position| position <= state.done) {
            state.awaited = None;
            self.has_moved.notify_all();
        }
        state
    }

    /// The life of the queue's own thread.
    fn serve(&self) {
        let mut state = lock(&self.state);
        // What had been queued when this thread last went to sleep.
        let mut seen = 0;
        loop {
            if state.is_closed || state.done < state.due.max(seen) {
                while !state.is_running && !state.commands.is_empty() {
                    state = self.run_next(state);
                }
            }
            if state.is_closed && state.commands.is_empty() {
                return;
            }
            state.is_asleep = seen == state.queued;
            seen = state.queued;
            state = if state.is_asleep {
                let woken = self.has_work.wait(state);
                woken.unwrap_or_else(PoisonError::into_inner)
            } else {
                let woken = self.has_work.wait_timeout(state, TICK);
                woken.unwrap_or_else(PoisonError::into_inner).0
            };
            state.is_asleep = false;
        }
    }
}

impl fmt::Debug for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Line").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    fn eventually(what: &str, holds: impl Fn() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed().as_secs() < 20, "never: {what}");
            std::thread::sleep(TICK);
        }
    }

    #[test]
    fn its_thread_ends_although_another_ran_the_last_command() {
        let line = Line::start().unwrap();
        {
            // As in a wait, this thread runs the last command. The queue is closed meanwhile.
            let mut state = lock(&line.state);
            state.commands.push_back(Command {
                kind: Kind::Work(None),
                work: Box::new(|| Ok(())),
            });
            let state = line.run(state, || {
                line.close();
                eventually("it sleeps", || lock(&line.state).is_asleep);
                std::thread::sleep(20 * TICK);
                Ok(())
            });
            line.leave(line.run_next(state));
        }
        eventually("it ends", || Arc::strong_count(&line) == 1);
    }
}
