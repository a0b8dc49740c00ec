//! Sets devices' clocks against the host's.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crate::Result;
use crate::backend::{Device, Signal};

/// Clocks drift, and CUDA gives intervals in 24 bits, so an anchor is used for no longer than this.
const ANCHOR_LIFE: Duration = Duration::from_secs(1);
/// The quickest of this many round trips makes the anchor.
const TRIES: usize = 3;

/// A moment that is known by both clocks.
struct Anchor {
    device: Weak<dyn Device>,
    timestamp: Arc<dyn Signal>,
    instant: Instant,
}

#[derive(Default)]
pub(super) struct Clocks(Vec<Anchor>);

impl Clocks {
    /// When `timestamp`, which has completed, happened.
    pub(super) fn instant(
        &mut self,
        device: &Arc<dyn Device>,
        timestamp: &dyn Signal,
    ) -> Result<Instant> {
        self.0
            .retain(|anchor| anchor.instant.elapsed() < ANCHOR_LIFE);
        let known = self
            .0
            .iter()
            .position(|anchor| Weak::ptr_eq(&anchor.device, &Arc::downgrade(device)));
        if known.is_none() {
            self.0.push(Anchor::new(device)?);
        }
        let anchor = &self.0[known.unwrap_or(self.0.len() - 1)];
        let seconds = timestamp.seconds_since(&*anchor.timestamp)?;
        let gap = Duration::try_from_secs_f64(seconds.abs()).unwrap_or_default();
        let instant = if seconds < 0.0 {
            anchor.instant.checked_sub(gap)
        } else {
            anchor.instant.checked_add(gap)
        };
        Ok(instant.unwrap_or(anchor.instant))
    }
}

impl Anchor {
    fn new(device: &Arc<dyn Device>) -> Result<Self> {
        let queue = device.queue(0)?;
        let round_trip = || {
            let sent = Instant::now();
            let timestamp = queue.timestamp()?;
            timestamp.wait()?;
            let taken = sent.elapsed();
            Ok((
                taken,
                Self {
                    device: Arc::downgrade(device),
                    timestamp,
                    instant: sent + taken / 2,
                },
            ))
        };
        let tries = (0..TRIES)
            .map(|_| round_trip())
            .collect::<Result<Vec<_>>>()?;
        Ok(tries
            .into_iter()
            .min_by_key(|(taken, _)| *taken)
            .expect("there was a try")
            .1)
    }
}
