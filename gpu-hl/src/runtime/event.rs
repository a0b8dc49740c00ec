//! A point in a stream's work.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use super::order::Epoch;
use super::{Device, reactor};
use crate::backend::Signal;
use crate::{Error, Result};

/// The moment at which some work is done. [`Stream::event`](super::Stream::event) makes one. It can
/// be awaited on any executor, with the result of [`wait`](Self::wait).
#[derive(Clone)]
pub struct Event {
    /// It is closed.
    pub(super) epoch: Arc<Epoch>,
    /// The last command of the epoch.
    pub(super) timestamp: Arc<dyn Signal>,
    pub(super) device: Device,
}

impl Event {
    /// Blocks until the work is done.
    ///
    /// # Errors
    /// [`Error::Fault`], each time, if a check failed in that work and its stream had not reported
    /// that before the event was made.
    pub fn wait(&self) -> Result<()> {
        self.epoch.wait_and_report()
    }

    /// Whether the work is done, without blocking.
    ///
    /// # Errors
    /// As [`wait`](Self::wait), once it is done.
    pub fn is_complete(&self) -> Result<bool> {
        if self.epoch.poll()? {
            self.wait().map(|()| true)
        } else {
            Ok(false)
        }
    }

    /// Waits for both, and gives the time from `start` to this by the device's clock.
    ///
    /// # Errors
    /// As [`wait`](Self::wait), and if `start` is of another device or happened later.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        self.device.must_own("the earlier event", &start.device)?;
        start.wait().and(self.wait())?;
        let seconds = self.timestamp.seconds_since(&*start.timestamp)?;
        Duration::try_from_secs_f64(seconds).map_err(|_| {
            Error::invalid(format!(
                "the start happened {:e} s after the end; swap them",
                -seconds
            ))
        })
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            reactor::completion(self.epoch.clone()).await?;
            self.wait()
        })
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Event(of stream {} on {})",
            self.epoch.stream, self.device
        )
    }
}
