//! How two pieces of work are timed against each other.

use std::time::{Duration, Instant};

use anyhow::Result;
use gpu_hl::Stream;

pub(crate) const SAMPLES: usize = 15;
const WARM_UP_SAMPLES: usize = 3;

/// A sample repeats its work for about this long, so that the one wait at its end hardly counts.
const SAMPLE_TIME: Duration = Duration::from_millis(10);

/// The same for calls that are each waited for, where more of them would hide no wait, and for a
/// survey of many cases.
const BRIEF_SAMPLE_TIME: Duration = Duration::from_millis(2);

/// The median time of one call of each.
pub(crate) struct Times {
    pub ours_ms: f64,
    pub peer_ms: Option<f64>,
}

/// Work that can be started many times over, and then waited for.
pub(crate) struct Work<'a> {
    start: Box<dyn FnMut() -> Result<()> + 'a>,
    finish: Box<dyn Fn() -> Result<()> + 'a>,
    /// What comes before each call, outside the timing. With it, each call is also waited for.
    prepare: Option<Box<dyn FnMut() -> Result<()> + 'a>>,
    sample_time: Duration,
    is_check_only: bool,
}

impl<'a> Work<'a> {
    /// Work that `finish` waits for.
    pub(crate) fn new(
        start: impl FnMut() -> Result<()> + 'a,
        finish: impl Fn() -> Result<()> + 'a,
    ) -> Self {
        Self {
            start: Box::new(start),
            finish: Box::new(finish),
            prepare: None,
            sample_time: SAMPLE_TIME,
            is_check_only: false,
        }
    }

    /// Work that `start` puts on `stream`. What it returns is dropped at once, inside the timing.
    pub(crate) fn on<T>(
        stream: &'a Stream,
        mut start: impl FnMut() -> gpu_hl::Result<T> + 'a,
    ) -> Self {
        Self::new(move || Ok(start().map(drop)?), || Ok(stream.wait()?))
    }

    /// Work that is done when `run` returns.
    pub(crate) fn blocking(run: impl FnMut() -> Result<()> + 'a) -> Self {
        Self::new(run, || Ok(()))
    }

    /// Blocking work that cannot fail.
    pub(crate) fn plain(mut run: impl FnMut() + 'a) -> Self {
        Self::blocking(move || {
            run();
            Ok(())
        })
    }

    /// Blocking work that is only there for its results, so that a comparison with it takes just
    /// two calls.
    pub(crate) fn check_only(run: impl FnMut() -> Result<()> + 'a) -> Self {
        Self {
            is_check_only: true,
            ..Self::blocking(run)
        }
    }

    /// The same work, with each call timed alone, from when `prepare` has finished until the call
    /// has.
    pub(crate) fn after(self, prepare: impl FnMut() -> Result<()> + 'a) -> Self {
        Self {
            prepare: Some(Box::new(prepare)),
            ..self.briefly()
        }
    }

    /// The same work, in shorter samples. A peer that it is compared with takes as few calls.
    pub(crate) fn briefly(self) -> Self {
        Self {
            sample_time: BRIEF_SAMPLE_TIME,
            ..self
        }
    }

    /// The mean time of a call.
    pub(crate) fn sample(&mut self, calls: u32) -> Result<Duration> {
        if let Some(prepare) = &mut self.prepare {
            let mut total = Duration::ZERO;
            for _ in 0..calls {
                prepare()?;
                (self.finish)()?;
                let start = Instant::now();
                (self.start)()?;
                (self.finish)()?;
                total += start.elapsed();
            }
            return Ok(total / calls);
        }
        let start = Instant::now();
        (0..calls).try_for_each(|_| (self.start)())?;
        (self.finish)()?;
        Ok(start.elapsed() / calls)
    }

    /// Warms up, and finds how many calls fill a sample.
    fn calibrate(&mut self) -> Result<u32> {
        let mut calls = 1;
        for _ in 0..WARM_UP_SAMPLES {
            let nanos_per_call = self.sample(calls)?.as_nanos().max(1);
            calls = (self.sample_time.as_nanos() / nanos_per_call).max(1) as u32;
        }
        Ok(calls)
    }
}

/// Samples the two in turn, so that a drift in the machine's speed affects both alike.
pub(crate) fn compare(mut ours: Work<'_>, mut peer: Work<'_>) -> Result<Times> {
    let (samples, calls) = if peer.is_check_only {
        (2, 1)
    } else {
        (SAMPLES, ours.calibrate()?.min(peer.calibrate()?))
    };
    let mut our_times = Vec::new();
    let mut peer_times = Vec::new();
    for _ in 0..samples {
        our_times.push(ours.sample(calls)?);
        peer_times.push(peer.sample(calls)?);
    }
    Ok(Times {
        ours_ms: median_ms(our_times),
        peer_ms: Some(median_ms(peer_times)),
    })
}

/// The median milliseconds of a call, for work whose peer runs in another process.
pub(crate) fn alone(work: Work<'_>) -> Result<f64> {
    median_of(SAMPLES, work)
}

/// The same from another number of `samples`.
pub(crate) fn median_of(samples: usize, mut work: Work<'_>) -> Result<f64> {
    let calls = work.calibrate()?;
    let samples = (0..samples).map(|_| work.sample(calls));
    Ok(median_ms(samples.collect::<Result<_>>()?))
}

/// As [`compare`], or with no peer only our time.
pub(crate) fn compare_if_any(ours: Work<'_>, peer: Option<Work<'_>>) -> Result<Times> {
    match peer {
        Some(peer) => compare(ours, peer),
        None => Ok(Times {
            ours_ms: alone(ours)?,
            peer_ms: None,
        }),
    }
}

/// As [`compare`], but each call starts on an idle device and is waited for, so that launches
/// cannot hide one another.
pub(crate) fn compare_latency(ours: Work<'_>, peer: Work<'_>) -> Result<Times> {
    compare(ours.after(|| Ok(())), peer.after(|| Ok(())))
}

/// [`compare`] or [`compare_latency`].
pub(crate) type Comparison = fn(Work<'_>, Work<'_>) -> Result<Times>;

pub(crate) fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}
