//! Searches for a family's fastest tuning by hill climbing.
//!
//! The search times the neighbours of the best tuning so far, and moves to one that is faster. It
//! ends when none is, or when its time is up. Candidates come in batches, which are compiled on all
//! cores at once and then timed one by one.

mod families;
mod neighbours;
mod work;

use std::collections::HashSet;
use std::fmt;
use std::num::NonZero;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpu_hl::tuning::{Knob, Tuning, knobs};
use gpu_hl::{Device, DeviceKind, Error, Stream};
use indicatif::ProgressBar;

pub(crate) use self::families::{FAMILIES, Family};
use self::neighbours::neighbours;
use self::work::{Inputs, Outcome};

/// A candidate must be faster by this factor, so that noise changes nothing.
const MARGIN: f64 = 0.995;
/// Kernels are compiled by running them on up to so many items, which is enough to get the same
/// ones.
const COMPILED_LOG2: u32 = 24;
/// The most memory that a family needs for each item.
const BYTES_PER_ITEM: u64 = 64;

pub(crate) struct Search<'a> {
    device: &'a Device,
    log2_items: u32,
    inputs: Inputs,
    /// For each family.
    time_limit: Duration,
    is_verbose: bool,
    bar: &'a ProgressBar,
}

/// The result of a search.
pub(crate) struct Found {
    /// It has the family's knobs, and no others.
    pub tuning: Tuning,
    before: Duration,
    after: Duration,
    tried: usize,
}

impl<'a> Search<'a> {
    /// How far the bar moves for each family.
    pub(crate) const STEPS: u64 = 100;

    pub(crate) fn new(
        device: &'a Device,
        log2_items: Option<u32>,
        time_limit: Duration,
        is_verbose: bool,
        bar: &'a ProgressBar,
    ) -> Result<Self> {
        let room = device.info().total_memory / BYTES_PER_ITEM;
        let fitting = room.max(1 << 10).ilog2();
        let enough = match device.info().kind {
            DeviceKind::Gpu => 28,
            _ => 22,
        };
        let log2_items = log2_items.unwrap_or(fitting.min(enough));
        Ok(Self {
            device,
            log2_items,
            inputs: Inputs::new(&device.stream()?, log2_items)?,
            time_limit,
            is_verbose,
            bar,
        })
    }

    /// Begins with the device's tuning, overlaid with `stored`.
    pub(crate) fn run(&self, family: &Family, stored: Option<&Tuning>) -> Result<Found> {
        let began = Instant::now();
        let bar_start = self.bar.position();
        self.bar.set_prefix(family.name);
        let stream = self.device.stream()?;
        if let Some(stored) = stored {
            stream.set_tuning(stored);
        }
        let family_knobs: Vec<&Knob> = knobs()
            .iter()
            .filter(|knob| knob.name().split('.').next() == Some(family.name))
            .collect();

        let mut best = Tuning::clone(&stream.tuning());
        let initial = self
            .inputs
            .measure(&stream, family, &best, self.log2_items, true)?;
        let mut best_time = initial.time;
        let mut tried = HashSet::from([best.clone()]);
        let mut queue = neighbours(&best, &family_knobs);

        let batch_size = self.batch_size();
        while began.elapsed() < self.time_limit {
            queue.retain(|candidate| !tried.contains(candidate));
            let batch: Vec<_> = queue.drain(..batch_size.min(queue.len())).collect();
            if batch.is_empty() {
                break;
            }
            self.compile(family, &batch);

            let mut winner = None;
            for candidate in batch {
                let changes = changes(&best, &candidate);
                let time = self.time_candidate(&stream, family, &candidate, &initial, &changes)?;
                if let Some(time) = time
                    && time < best_time.mul_f64(MARGIN)
                {
                    best_time = time;
                    winner = Some(candidate.clone());
                }
                tried.insert(candidate);
            }
            if let Some(winner) = winner {
                queue = queue_after_move(&queue, &best, &winner, &family_knobs)?;
                self.note(format_args!("     kept  {}", changes(&best, &winner)));
                best = winner;
            }

            self.bar.set_message(format!("{best_time:.3?}"));
            let share = began.elapsed().div_duration_f64(self.time_limit).min(1.0);
            let steps = (share * Self::STEPS as f64) as u64;
            self.bar.set_position(bar_start + steps);
        }
        self.bar.set_position(bar_start + Self::STEPS);

        let mut tuning = Tuning::new();
        for (name, value) in best.iter() {
            if family_knobs.iter().any(|knob| knob.name() == name) {
                tuning = tuning.with(name, value)?;
            }
        }
        Ok(Found {
            tuning,
            before: initial.time,
            after: best_time,
            tried: tried.len(),
        })
    }

    /// The time that `candidate` takes, or `None` if the device cannot run it. It is an error if
    /// its results are not those of `initial`. `changes` names the candidate in messages.
    fn time_candidate(
        &self,
        stream: &Stream,
        family: &Family,
        candidate: &Tuning,
        initial: &Outcome,
        changes: &str,
    ) -> Result<Option<Duration>> {
        match self
            .inputs
            .measure(stream, family, candidate, self.log2_items, true)
        {
            Ok(Outcome { time, digests }) => {
                ensure!(
                    digests == initial.digests,
                    "{} gives other results with {changes}: \
                     this is a fault in gpu-hl or in the driver, and worth reporting",
                    family.name
                );
                self.note(format_args!("{time:9.3?}  {changes}"));
                Ok(Some(time))
            }
            // It needs more of something than the device has.
            Err(
                error @ (Error::Unsupported { .. }
                | Error::OutOfMemory { .. }
                | Error::Compile { .. }),
            ) => {
                self.note(format_args!("  refused  {changes}: {error}"));
                Ok(None)
            }
            Err(error) => Err(anyhow::Error::new(error).context(format!("with {changes}"))),
        }
    }

    /// Compiles the candidates' kernels by running each once, on a thread of its own.
    fn compile(&self, family: &Family, batch: &[Tuning]) {
        let log2_items = self.log2_items.min(COMPILED_LOG2);
        let run = |tuning| {
            let stream = self.device.stream()?;
            self.inputs
                .measure(&stream, family, tuning, log2_items, false)
        };
        std::thread::scope(|scope| {
            for tuning in batch {
                // The result is not needed, since an error shows again when the candidate is timed.
                scope.spawn(move || run(tuning));
            }
        });
    }

    /// How many candidates are compiled at once: one for each core, as far as half of the device's
    /// memory holds their items.
    fn batch_size(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let bytes_each = BYTES_PER_ITEM << self.log2_items.min(COMPILED_LOG2);
        let fitting = self.device.info().total_memory / bytes_each / 2;
        cores.min(fitting.max(1) as usize)
    }

    fn note(&self, line: fmt::Arguments<'_>) {
        if self.is_verbose {
            self.bar.suspend(|| eprintln!("{line}"));
        }
    }
}

/// The candidates to try once the search has moved from `old_best` to `new_best`.
fn queue_after_move(
    queue: &[Tuning],
    old_best: &Tuning,
    new_best: &Tuning,
    knobs: &[&Knob],
) -> Result<Vec<Tuning>> {
    // The changes that were still waiting come first, so that every knob has its turn.
    let mut candidates = Vec::new();
    for waiting in queue {
        let mut candidate = new_best.clone();
        for (name, value) in differences(old_best, waiting) {
            candidate = candidate.with(name, value)?;
        }
        candidates.push(candidate);
    }
    candidates.extend(neighbours(new_best, knobs));

    let mut seen = HashSet::new();
    candidates.retain(|candidate| seen.insert(candidate.clone()));
    Ok(candidates)
}

/// The knobs that have another value in `to` than in `from`, with that value.
fn differences<'a>(from: &'a Tuning, to: &'a Tuning) -> impl Iterator<Item = (&'a str, u32)> {
    to.iter()
        .filter(|&(name, value)| from.get(name) != Some(value))
}

/// The [`differences`], as text.
fn changes(from: &Tuning, to: &Tuning) -> String {
    let settings: Vec<_> = differences(from, to)
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    settings.join(", ")
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:9.3?} -> {:9.3?}, the best of {}",
            self.before, self.after, self.tried
        )
    }
}
