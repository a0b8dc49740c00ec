//! Climbs from a family's present tuning to the fastest of its neighbours, until none is faster.
//!
//! Candidates are compiled on all cores at once, and then timed one by one.

mod families;
mod work;

use std::collections::HashSet;
use std::fmt;
use std::num::NonZero;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpu_hl::tuning::{Knob, Tuning, knobs};
use gpu_hl::{Device, DeviceKind, Error};
use indicatif::ProgressBar;

pub(crate) use self::families::{FAMILIES, Family};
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
    time: Duration,
    is_verbose: bool,
    bar: &'a ProgressBar,
}

/// The end of a search.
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
        time: Duration,
        is_verbose: bool,
        bar: &'a ProgressBar,
    ) -> Result<Self> {
        let fitting = (device.info().total_memory / BYTES_PER_ITEM)
            .max(1 << 10)
            .ilog2();
        let log2_items =
            log2_items.unwrap_or(fitting.min(if device.info().kind == DeviceKind::Gpu {
                28
            } else {
                22
            }));
        Ok(Self {
            device,
            log2_items,
            inputs: Inputs::new(&device.stream()?, log2_items)?,
            time,
            is_verbose,
            bar,
        })
    }

    /// Begins with the device's tuning, overlaid with `stored`.
    pub(crate) fn run(&self, family: &Family, stored: Option<&Tuning>) -> Result<Found> {
        let began = Instant::now();
        let position = self.bar.position();
        let stream = self.device.stream()?;
        self.bar.set_prefix(family.name);
        stored.inspect(|stored| stream.set_tuning(stored));
        let own = Vec::from_iter(
            knobs()
                .iter()
                .filter(|knob| knob.name().split('.').next() == Some(family.name)),
        );
        let mut best = Tuning::clone(&stream.tuning());
        let mut tried = HashSet::new();
        let measure = |tuning: &Tuning| {
            self.inputs
                .measure(&stream, family, tuning, self.log2_items, true)
        };
        let first = measure(&best)?;
        let mut least = first.time;
        let mut waiting = neighbours(&best, &own);
        tried.insert(best.clone());

        let at_once = std::thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(self.room_to_compile());
        while began.elapsed() < self.time {
            waiting.retain(|candidate| !tried.contains(candidate));
            let batch = Vec::from_iter(waiting.drain(..at_once.min(waiting.len())));
            if batch.is_empty() {
                break;
            }
            self.compile(family, &batch);
            let mut winner = None;
            for candidate in batch {
                let changes = changes(&best, &candidate);
                match measure(&candidate) {
                    Ok(Outcome { time, digests }) => {
                        let fault =
                            "this is a fault in gpu-hl or in the driver, and worth reporting";
                        ensure!(
                            digests == first.digests,
                            "{} gives other results with {changes}: {fault}",
                            family.name
                        );
                        self.note(format_args!("{time:9.3?}  {changes}"));
                        if time < least.mul_f64(MARGIN) {
                            (least, winner) = (time, Some(candidate.clone()));
                        }
                    }
                    // It needs more of something than the device has.
                    Err(
                        error @ (Error::Unsupported { .. }
                        | Error::OutOfMemory { .. }
                        | Error::Compile { .. }),
                    ) => {
                        self.note(format_args!("  refused  {changes}: {error}"));
                    }
                    Err(error) => {
                        return Err(anyhow::Error::new(error).context(format!("with {changes}")));
                    }
                }
                tried.insert(candidate);
            }
            if let Some(winner) = winner {
                // What was not tried for the old best comes first, so that every knob has its turn.
                let carried = waiting
                    .iter()
                    .map(|candidate| applied(&winner, &best, candidate));
                waiting = carried.collect::<Result<Vec<_>>>()?;
                waiting.extend(neighbours(&winner, &own));
                let mut seen = HashSet::new();
                waiting.retain(|candidate| seen.insert(candidate.clone()));
                self.note(format_args!("     kept  {}", changes(&best, &winner)));
                best = winner;
            }
            self.bar.set_message(format!("{least:.3?}"));
            let share = began.elapsed().div_duration_f64(self.time).min(1.0);
            self.bar
                .set_position(position + (share * Self::STEPS as f64) as u64);
        }
        self.bar.set_position(position + Self::STEPS);
        let mut values = best
            .iter()
            .filter(|(name, _)| own.iter().any(|knob| knob.name() == *name));
        let tuning = values.try_fold(Tuning::new(), |tuning, (name, value)| {
            tuning.with(name, value)
        })?;
        Ok(Found {
            tuning,
            before: first.time,
            after: least,
            tried: tried.len(),
        })
    }

    /// An error here shows again when the candidate is timed.
    fn compile(&self, family: &Family, batch: &[Tuning]) {
        let run = |tuning| {
            self.inputs.measure(
                &self.device.stream()?,
                family,
                tuning,
                self.log2_items.min(COMPILED_LOG2),
                false,
            )
        };
        std::thread::scope(|scope| {
            batch
                .iter()
                .for_each(|tuning| drop(scope.spawn(move || run(tuning))))
        });
    }

    fn room_to_compile(&self) -> usize {
        (self.device.info().total_memory
            / (BYTES_PER_ITEM << self.log2_items.min(COMPILED_LOG2))
            / 2)
        .max(1) as usize
    }

    fn note(&self, line: fmt::Arguments<'_>) {
        if self.is_verbose {
            self.bar.suspend(|| eprintln!("{line}"));
        }
    }
}

/// The tunings that differ in one of the `own` knobs by up to two steps, or in the shape of a tile
/// by a step in several.
fn neighbours(tuning: &Tuning, own: &[&Knob]) -> Vec<Tuning> {
    let moved = |steps: &[(&Knob, isize)]| {
        steps
            .iter()
            .try_fold(tuning.clone(), |tuning, &(knob, step)| {
                let place = knob
                    .values()
                    .iter()
                    .position(|&value| Some(value) == tuning.get(knob.name()))?;
                tuning
                    .with(
                        knob.name(),
                        *knob.values().get(place.checked_add_signed(step)?)?,
                    )
                    .ok()
            })
    };
    let singles = |steps: [isize; 2]| {
        own.iter()
            .flat_map(move |&knob| steps.map(|step| vec![(knob, step)]))
    };
    let mut moves = Vec::from_iter(singles([-1, 1]));
    // These three compete for registers and shared memory.
    let named = |end| own.iter().copied().find(|knob| knob.name().ends_with(end));
    if let [Some(group), Some(items), Some(resident)] = [".group", ".items", ".resident"].map(named)
    {
        let trades = [
            [1, 0, -1],
            [0, 1, -1],
            [1, -1, 0],
            [0, 2, -1],
            [2, 0, -1],
            [2, 0, -2],
            [1, 1, -1],
            [1, -2, 0],
        ];
        for [x, y, z] in trades
            .into_iter()
            .flat_map(|trade| [trade, trade.map(|step: isize| -step)])
        {
            moves.push(vec![(group, x), (items, y), (resident, z)]);
        }
    }
    moves.extend(singles([-2, 2]));
    moves.iter().filter_map(|steps| moved(steps)).collect()
}

fn differences<'a>(from: &'a Tuning, to: &'a Tuning) -> impl Iterator<Item = (&'a str, u32)> {
    to.iter()
        .filter(|&(name, value)| from.get(name) != Some(value))
}

fn changes(from: &Tuning, to: &Tuning) -> String {
    Vec::from_iter(differences(from, to).map(|(name, value)| format!("{name} = {value}")))
        .join(", ")
}

/// `base`, changed as `to` is from `from`.
fn applied(base: &Tuning, from: &Tuning, to: &Tuning) -> Result<Tuning> {
    Ok(
        differences(from, to).try_fold(base.clone(), |tuning, (name, value)| {
            tuning.with(name, value)
        })?,
    )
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
