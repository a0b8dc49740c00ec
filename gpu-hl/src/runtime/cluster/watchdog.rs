//! Gives up on a link whose transfers fail or take too long, which ends their commands and so every
//! wait for them.
//!
//! Two threads do that. One asks the driver which transfers are done. The other keeps the time, and
//! never calls the driver before it gives up: a thread that is freeing memory can hold the driver's
//! locks until a stuck transfer ends.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Placement;
use crate::backend::{Queue, RankLink, Signal, Transfer};
use crate::sync::lock;
use crate::{Error, Result, threads};

/// The pause between polls, once a wait has lasted that long.
const PAUSE: Duration = Duration::from_millis(1);
/// Ending a link is given this long, even if the time-out is shorter.
const MIN_CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Watchdog {
    pub placement: Placement,
    /// Absent once it has ended. It is locked before `state`, and stays locked while it ends.
    link: Mutex<Option<Box<dyn RankLink>>>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug)]
struct State {
    timeout: Duration,
    /// The transfers that are not known to be done, each with its name.
    pending: VecDeque<(Arc<dyn Signal>, &'static str)>,
    /// When the first of them became the first.
    since: Instant,
    /// How many were done before any failure.
    done: u64,
    /// It is set before any command is cut short.
    failure: Option<Error>,
    /// Whether no more transfers will come, and whether the link has ended.
    closing: bool,
    ended: bool,
}

impl Watchdog {
    /// Waits until `link` has joined the other ranks.
    pub(super) fn join(
        link: Box<dyn RankLink>,
        placement: Placement,
        timeout: Duration,
    ) -> Result<Arc<Self>> {
        let pending = VecDeque::new();
        let since = Instant::now();
        let state = State {
            timeout,
            pending,
            since,
            done: 0,
            failure: None,
            closing: false,
            ended: false,
        };
        let watchdog = Arc::new(Self {
            placement,
            link: Some(link).into(),
            state: state.into(),
            changed: Condvar::new(),
        });
        watchdog.wait_until_ready("joining the other ranks")?;
        for serve in [Self::poll_transfers, Self::enforce_timeout] {
            let shared = watchdog.clone();
            threads::spawn("watch", move || serve(&shared))
                .map_err(|error| watchdog.fail(error.to_string()))?;
        }
        Ok(watchdog)
    }

    pub(super) fn set_timeout(&self, timeout: Duration) {
        lock(&self.state).timeout = timeout;
    }

    pub(super) fn check(&self) -> Result<()> {
        lock(&self.state).failure.clone().map_or(Ok(()), Err)
    }

    /// Puts `transfers` in `queue`, and gives a number for [`outcome`](Self::outcome).
    ///
    /// # Safety
    /// The caller alone uses the queue and starts transfers, and the regions are as
    /// [`RankLink::start`] needs them.
    pub(super) unsafe fn run(
        &self,
        name: &'static str,
        queue: &dyn Queue,
        transfers: &[Transfer<'_>],
    ) -> Result<u64> {
        // A link cannot be ended while it starts a transfer. So if an earlier one holds the driver
        // up already, this thread must wait for that here. One that comes to hold it between the
        // two calls is not caught.
        if !lock(&self.state).pending.is_empty() {
            self.signal(name, queue)?;
        }
        // SAFETY: the link was left ready, and is again, or dropped, when `wait_until_ready`
        // returns.
        self.with_link(name, |link| unsafe { link.start(queue, transfers) })?;
        self.wait_until_ready(name)?;
        let signal = self.signal(name, queue)?;
        let mut state = lock(&self.state);
        if state.pending.is_empty() {
            state.since = Instant::now();
        }
        state.pending.push_back((signal, name));
        self.changed.notify_all();
        Ok(state.done + state.pending.len() as u64)
    }

    /// After an error, the link has ended.
    fn signal(&self, name: &str, queue: &dyn Queue) -> Result<Arc<dyn Signal>> {
        // SAFETY: no record is given.
        unsafe { queue.signal(None) }.map_err(|error| self.fail(format!("in {name}, {error}")))
    }

    /// For a transfer whose command has completed: the failure that may have cut it short.
    pub(super) fn outcome(&self, number: u64) -> Option<Error> {
        let state = lock(&self.state);
        state.failure.clone().filter(|_| number > state.done)
    }

    /// Has the link ended after its transfers. It waits for that if it `may_wait`, but not for
    /// ever.
    pub(super) fn close(&self, may_wait: bool) {
        lock(&self.state).closing = true;
        self.changed.notify_all();
        if may_wait {
            let state =
                self.wait_until(|state| state.pending.is_empty() || state.failure.is_some());
            let time = state.timeout.max(MIN_CLOSE_TIMEOUT);
            let waited = self
                .changed
                .wait_timeout_while(state, time, |state| !state.ended);
            if waited.is_ok_and(|(_, result)| result.timed_out()) {
                tracing::error!("a communicator did not end within {time:?}, and is left behind");
            }
        }
    }

    /// After an error, the link has ended.
    fn with_link<R>(
        &self,
        name: &str,
        call: impl FnOnce(&mut dyn RankLink) -> Result<R>,
    ) -> Result<R> {
        let outcome = lock(&self.link)
            .as_deref_mut()
            .map(|link| call(link).map_err(|error| error.to_string()));
        outcome
            .unwrap_or_else(|| Err("the communicator has ended".into()))
            .map_err(|why| self.fail(format!("in {name}, {why}")))
    }

    /// Waits until the link is ready, or has ended.
    fn wait_until_ready(&self, name: &str) -> Result<()> {
        let start = Instant::now();
        let timeout = lock(&self.state).timeout;
        while !self.with_link(name, |link| link.is_ready())? {
            match start.elapsed() {
                time if time > timeout => return Err(self.time_out(name, timeout)),
                time if time > PAUSE => thread::sleep(PAUSE),
                _ => thread::yield_now(),
            }
        }
        Ok(())
    }

    fn time_out(&self, name: &str, timeout: Duration) -> Error {
        self.fail(format!("{name} did not end within {timeout:?}; another rank is gone, is late, or made another call"))
    }

    /// Ends the link, and gives the first failure.
    pub(super) fn fail(&self, reason: String) -> Error {
        let error = lock(&self.state)
            .failure
            .get_or_insert_with(|| self.placement.failure(reason))
            .clone();
        self.changed.notify_all();
        self.end(drop);
        error
    }

    fn end(&self, how: fn(Box<dyn RankLink>)) {
        let mut link = lock(&self.link);
        link.take().map(how);
        lock(&self.state).ended = true;
        self.changed.notify_all();
    }

    fn wait_until(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.changed
            .wait_while(lock(&self.state), |state| !holds(state))
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a transfer to watch, and has `look` at it. Nothing if there will be no more.
    fn next_pending<R>(
        &self,
        look: impl FnOnce(&State, &(Arc<dyn Signal>, &'static str)) -> R,
    ) -> Option<R> {
        let state = self.wait_until(|state| {
            !state.pending.is_empty() || state.closing || state.failure.is_some()
        });
        state
            .pending
            .front()
            .filter(|_| state.failure.is_none())
            .map(|first| look(&state, first))
    }

    fn poll_transfers(&self) {
        while let Some((signal, name)) = self.next_pending(|_, first| first.clone()) {
            match signal.is_complete() {
                Ok(false) => thread::sleep(PAUSE),
                Ok(true) => {
                    let mut state = lock(&self.state);
                    if state.failure.is_none() {
                        state.pending.pop_front();
                        state.done += 1;
                        state.since = Instant::now();
                        self.changed.notify_all();
                    }
                }
                Err(error) => drop(self.fail(format!("in {name}, {error}"))),
            }
        }
    }

    fn enforce_timeout(&self) {
        while let Some((name, time, timeout)) =
            self.next_pending(|state, first| (first.1, state.since.elapsed(), state.timeout))
        {
            if time > timeout {
                self.time_out(name, timeout);
            } else if self.with_link(name, |link| link.is_ready()).is_ok() {
                thread::sleep(PAUSE);
            }
        }
        // After a failure, whoever met it ends the link. One that has broken while idle cannot be
        // closed, only dropped.
        if self.check().is_ok() && self.with_link("leaving", |link| link.is_ready()).is_ok() {
            self.end(RankLink::close);
        }
    }
}
