//! Wakes futures when their work completes, so that any executor can await it.
//!
//! One thread, the reactor, polls the drivers for all of them, and lives only while some are
//! pending.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Poll, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use super::order::Epoch;
use crate::sync::lock;
use crate::{Result, threads};

/// The pause between polls starts short for each new future, and grows.
const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_micros(500);

/// A pending future. It owns this, and the reactor has a weak reference, so a future that is
/// dropped is forgotten.
struct Waiter {
    epoch: Arc<Epoch>,
    waker: Mutex<Waker>,
}

struct Reactor {
    /// Waiters that the thread has not yet taken on.
    arrivals: Vec<Weak<Waiter>>,
    thread: Option<Thread>,
}

static REACTOR: Mutex<Reactor> = Mutex::new(Reactor {
    arrivals: Vec::new(),
    thread: None,
});

/// Ends when `epoch`, which is closed, has completed.
pub(super) async fn completion(epoch: Arc<Epoch>) -> Result<()> {
    let mut waiter: Option<Arc<Waiter>> = None;
    poll_fn(|context| {
        // The waker is in place before the poll, so that no wake-up goes to an old one.
        if let Some(waiter) = &waiter {
            lock(&waiter.waker).clone_from(context.waker());
        }
        if epoch.poll()? {
            return Poll::Ready(Ok(()));
        }
        let is_watched = waiter
            .as_ref()
            .is_some_and(|waiter| Arc::weak_count(waiter) > 0);
        if !is_watched {
            let new = Arc::new(Waiter {
                epoch: epoch.clone(),
                waker: Mutex::new(context.waker().clone()),
            });
            watch(waiter.insert(new))?;
        }
        Poll::Pending
    })
    .await
}

fn watch(waiter: &Arc<Waiter>) -> Result<()> {
    let mut reactor = lock(&REACTOR);
    if let Some(thread) = &reactor.thread {
        thread.unpark();
    } else {
        reactor.thread = Some(threads::spawn("reactor", serve)?.thread().clone());
    }
    reactor.arrivals.push(Arc::downgrade(waiter));
    Ok(())
}

fn serve() {
    let mut pending = Vec::<Weak<Waiter>>::new();
    let mut pause = SHORTEST_PAUSE;
    loop {
        let mut reactor = lock(&REACTOR);
        pause = if reactor.arrivals.is_empty() {
            (pause * 5 / 4).min(LONGEST_PAUSE)
        } else {
            SHORTEST_PAUSE
        };
        pending.append(&mut reactor.arrivals);
        if pending.is_empty() {
            reactor.thread = None;
            return;
        }
        drop(reactor);
        let is_over = |waiter: &mut Weak<Waiter>| match waiter.upgrade() {
            // After an error the future is woken too, and meets the error itself.
            Some(waiter) => waiter.epoch.poll().unwrap_or(true),
            None => true,
        };
        // A waiter is let go of before it is woken, so that it can tell that it must ask again.
        let over: Vec<_> = pending
            .extract_if(.., is_over)
            .filter_map(|waiter| waiter.upgrade())
            .collect();
        for waiter in over {
            let waker = lock(&waiter.waker).clone();
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| waker.wake()));
        }
        thread::park_timeout(pause);
    }
}
