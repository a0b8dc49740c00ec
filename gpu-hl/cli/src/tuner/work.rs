//! Running a family's jobs with one tuning.

use std::time::{Duration, Instant};

use gpu_hl::prelude::*;
use gpu_hl::tuning::Tuning;
use gpu_hl::{Result, View};

use super::families::{Family, Job, Lengths};

/// A job is timed until this has passed, and at least three times.
const TIMED: Duration = Duration::from_millis(6);

/// What jobs read. It is made on the device.
pub(super) struct Inputs {
    random: Buffer<u32>,
    /// Runs of 4096.
    runs: Buffer<u32>,
    /// Zeros and ones, so that runs are short and sums fit.
    bits: Buffer<u32>,
    /// Two of half the length, in which each item is from 1 to 7 above the one before.
    rising: [Buffer<u32>; 2],
    bytes: Buffer<u8>,
}

/// What one job reads and writes. Those that sort find random items in their outputs.
pub(super) struct Work<'a> {
    pub stream: &'a Stream,
    pub random: View<'a, u32>,
    pub runs: View<'a, u32>,
    pub bits: View<'a, u32>,
    pub rising: [View<'a, u32>; 2],
    /// Four for each item.
    pub bytes: View<'a, u8>,
    /// Of segments that cover the items, if the job has any.
    pub offsets: Buffer<u32>,
    pub first: Buffer<u32>,
    pub second: Buffer<u32>,
    pub wide: Buffer<u64>,
    /// The factor of a product, once the first run has made it.
    pub matrix: Option<AnyTensor>,
}

pub(super) struct Outcome {
    /// The geometric mean of the jobs' median times.
    pub time: Duration,
    /// A hash of all that each job wrote.
    pub digests: Vec<u64>,
}

/// The finaliser of Steele, Lea and Flood's SplitMix64.
#[device]
fn mixed(x: u64) -> u64 {
    let x = (x ^ x >> 30) * 0xbf58_476d_1ce4_e5b9;
    let x = (x ^ x >> 27) * 0x94d0_49bb_1331_11eb;
    x ^ x >> 31
}

impl Inputs {
    pub(super) fn new(stream: &Stream, log2_items: u32) -> Result<Self> {
        let positions = counting(0..1u64 << log2_items);
        let random = stream.collect((&positions).map(op!(|i: u64| mixed(i + 1) as u32)))?;
        let bytes =
            stream.collect(counting(0..4u64 << log2_items).map(op!(|i: u64| mixed(i) as u8)))?;
        let bits = stream.collect((&random).map(op!(|x: u32| x >> 31)))?;
        let half = random.len() / 2;
        let mut rising = [stream.zeros(half)?, stream.zeros(half)?];
        for (i, rising) in rising.iter_mut().enumerate() {
            let part = random.slice(i * half..(i + 1) * half)?;
            stream.exclusive_sum(part.map(op!(|x: u32| 1 + x % 7)), rising)?;
        }
        Ok(Self {
            random,
            bits,
            rising,
            bytes,
            runs: stream.collect(positions.map(op!(|i: u64| (i >> 12) as u32)))?,
        })
    }

    /// Runs each job on up to `2^log2_items` items: once, and then more often if it `is_timed`.
    pub(super) fn measure(
        &self,
        stream: &Stream,
        family: &Family,
        tuning: &Tuning,
        log2_items: u32,
        is_timed: bool,
    ) -> Result<Outcome> {
        let mut sum_of_logs = 0.0;
        let mut digests = Vec::new();
        for job in family.jobs {
            // Only the job itself runs with `tuning`, and not what prepares or checks it.
            stream.set_tuning(&Tuning::new());
            let mut work = self.work(stream, job, 1 << job.log2_items.min(log2_items))?;
            stream.set_tuning(tuning);
            // The first run compiles the kernels.
            work.time(job)?;
            if is_timed {
                let began = Instant::now();
                let mut times = Vec::new();
                while times.len() < 3 || began.elapsed() < TIMED {
                    times.push(work.time(job)?);
                }
                times.sort();
                sum_of_logs += times[times.len() / 2].as_secs_f64().ln();
                stream.set_tuning(&Tuning::new());
                digests.push(work.digest()?);
            }
        }
        let geometric_mean = (sum_of_logs / family.jobs.len() as f64).exp();
        Ok(Outcome {
            time: Duration::from_secs_f64(geometric_mean),
            digests,
        })
    }

    fn work<'a>(&'a self, stream: &'a Stream, job: &Job, len: usize) -> Result<Work<'a>> {
        let random = self.random.slice(..len)?;
        let end = len as u32;
        let offsets = match job.lengths {
            Lengths::None => stream.zeros(0)?,
            Lengths::Even(each) => {
                let segments = end.div_ceil(each);
                let offset = op!(|i: u32| (i * each).min(end));
                stream.collect(counting(0..segments + 1).map(offset))?
            }
            Lengths::Skewed => {
                // Pareto distributed, with a mean of about 35. The last takes what is left.
                let length =
                    op!(|x: u32| (4.0 * (x as f32 / 4.295e9).powf(-1.0 / 1.1)).min(1e7) as u64);
                let mut offsets = stream.zeros(len / 40)?;
                let within =
                    (&mut offsets).map_from(op!(|offset: u64| offset.min(end as u64) as u32));
                stream.exclusive_sum(random.slice(..len / 40)?.map(length), within)?;
                stream.fill(&mut offsets.slice_mut(len / 40 - 1..)?, end)?;
                offsets
            }
        };
        let first = stream.zeros(len)?;
        let second = stream.zeros(len)?;
        let wide = stream.zeros(len)?;
        let runs = self.runs.slice(..len)?;
        let bytes = self.bytes.slice(..4 * len)?;
        Ok(Work {
            stream,
            random,
            runs,
            bits: self.bits.slice(..len)?,
            rising: [
                self.rising[0].slice(..len / 2)?,
                self.rising[1].slice(..len / 2)?,
            ],
            bytes,
            offsets,
            first,
            second,
            wide,
            matrix: None,
        })
    }
}

impl Work<'_> {
    fn time(&mut self, job: &Job) -> Result<Duration> {
        if job.sorts {
            self.stream.copy(&self.random, &mut self.first)?;
            self.stream.copy(&self.runs, &mut self.second)?;
            self.stream.collect_into(
                self.random.map(op!(|x: u32| mixed(x as u64))),
                &mut self.wide,
            )?;
        }
        self.stream.wait()?;
        let began = Instant::now();
        (job.run)(self)?;
        self.stream.wait()?;
        Ok(began.elapsed())
    }

    /// A hash of the outputs, which depends on where each item is.
    fn digest(&self) -> Result<u64> {
        let hash = op!(|(i, ((x, y), z)): (usize, ((u32, u32), u64))| {
            mixed(mixed(mixed(i as u64) ^ z) ^ ((x as u64) << 32 | y as u64))
        });
        let outputs = zip(zip(&self.first, &self.second), &self.wide);
        self.stream
            .wrapping_sum(outputs.enumerate().map(hash))?
            .read()
    }
}
