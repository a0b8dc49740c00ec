//! Runs groups of cases on devices, and reports the results.
//!
//! The first process only supervises. It starts this same program again as a worker for each
//! device, so that a crash or a hang fails one case and no more.

mod case;
mod child;
mod devices;
mod due;
mod expect;
pub(crate) mod heap;
mod memory;
mod options;
mod process;
mod report;
mod supervisor;
mod tools;
mod worker;

use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;

use self::case::Entry;
pub(crate) use self::case::{Case, Context, Group, is_oclgrind, skip};
pub(crate) use self::child::{Running, child};
use self::devices::Inventory;
pub(crate) use self::devices::{Selector, all_devices};
pub(crate) use self::due::Due;
pub(crate) use self::expect::{refused, same};
pub(crate) use self::memory::{on_a_gpu, resident, with_memory};
use self::options::Options;
use self::report::{Outcome, Row};
pub(crate) use self::tools::{
    built_program, c_compiler, emulator, python_with_numpy, skip_without_scipy,
};

pub(crate) fn main(groups: &'static [Group]) -> Result<ExitCode> {
    let (options, entries) = (Options::parse(), Entry::all(groups)?);
    if options.child.is_empty() {
        // Cases test the compilers, and leave the user's cache alone. One that wants a cache gives
        // it to a child.
        // SAFETY: this is the only thread so far.
        unsafe { std::env::set_var("GPU_HL_CACHE", "off") };
    }
    let named = |name: &String| {
        entries
            .iter()
            .find(|entry| entry.name == *name)
            .context(format!("no case `{name}`"))
    };
    if let Some((selector, names)) = options.worker.split_first() {
        let entries = names.iter().map(named).collect::<Result<Vec<_>>>()?;
        worker::serve(&Selector::new(selector), options.full, &entries);
        return Ok(ExitCode::SUCCESS);
    }
    if let [selector, name] = &options.child[..] {
        return child::serve(&Selector::new(selector), named(name)?).map(|()| ExitCode::SUCCESS);
    }
    supervise(groups, &entries, &options)
}

/// What generated cases start from. `GPU_HL_SEED` chooses others.
pub(crate) fn seed() -> Result<u64> {
    std::env::var("GPU_HL_SEED")
        .map_or(Ok(0), |seed| seed.parse())
        .context("GPU_HL_SEED must be a number")
}

fn supervise(groups: &[Group], entries: &[Entry], options: &Options) -> Result<ExitCode> {
    let start = Instant::now();
    let (chosen, left_out): (Vec<_>, Vec<_>) = entries
        .iter()
        .filter(|entry| !entry.case.is_child())
        .partition(|entry| entry.name.contains(&options.filter));
    ensure!(
        !chosen.is_empty(),
        "no case has `{}` in its name",
        options.filter
    );
    if options.list {
        chosen.iter().for_each(|entry| println!("{}", entry.name));
        return Ok(ExitCode::SUCCESS);
    }
    let inventory = Inventory::take();
    inventory.require(&options.require)?;
    let devices = inventory.choose(&options.device)?;
    if options.present {
        inventory.present().for_each(|part| println!("{part}"));
        return Ok(ExitCode::SUCCESS);
    }

    let (once, everywhere): (Vec<_>, Vec<_>) =
        chosen.into_iter().partition(|entry| entry.case.once);
    let mut rows: Vec<_> = devices
        .into_iter()
        .map(|device| (device, &everywhere))
        .collect();
    rows.push((devices::Found::any(), &once));
    rows.retain(|(_, entries)| !entries.is_empty());
    let mut rows: Vec<_> = rows
        .into_iter()
        .map(|(device, entries)| (Row::new(device), entries))
        .collect();

    let waiting = Mutex::new(rows.iter_mut());
    let next = || waiting.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..options.jobs() {
            scope.spawn(|| {
                std::iter::from_fn(next).for_each(|(row, entries)| run(row, entries, options))
            });
        }
    });

    let rows: Vec<_> = rows.into_iter().map(|(row, _)| row).collect();
    let passed = report::summarise(
        groups,
        &rows,
        &inventory.absent,
        left_out.len(),
        start.elapsed(),
    );
    Ok(if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn run<'a>(row: &mut Row<'a>, entries: &[&'a Entry], options: &Options) {
    let (wanted, too_slow): (Vec<_>, Vec<_>) = entries
        .iter()
        .partition(|entry| options.full || !entry.case.full);
    let selector = row.device.selector.clone();
    row.start_clock();
    let record = |entry, outcome| row.record(entry, outcome);
    match options.in_process {
        true => worker::run(&selector, options.full, &wanted, record),
        false => supervisor::run(&selector, options, &wanted, record),
    }
    too_slow
        .into_iter()
        .for_each(|entry| row.record(entry, Outcome::Skipped("needs --full".into())));
}
