//! Runs cases on one device in a worker process, and starts another whenever that one dies.

use std::io;
use std::time::Instant;

use super::case::Entry;
use super::options::Options;
use super::process::{self, Process};
use super::report::Outcome;
use super::{Selector, worker};

/// How each of Oclgrind's reports on a kernel begins, races aside.
const REPORTS: [&str; 7] = [
    "Invalid read",
    "Invalid write",
    "Invalid memory",
    "Index (",
    "Work-group divergence",
    "Work-item finished without",
    "OCLGRIND FATAL ERROR",
];

pub(super) fn run<'a>(
    selector: &Selector,
    options: &Options,
    entries: &[&'a Entry],
    mut done: impl FnMut(&'a Entry, Outcome),
) {
    let mut running = None;
    for (position, entry) in entries.iter().enumerate() {
        let rest = &entries[position..];
        match running
            .take()
            .map_or_else(|| start(selector, options, rest), Ok)
        {
            Ok(mut process) => {
                let (outcome, is_alive) = follow(&mut process, options, entry, rest.len() == 1);
                running = is_alive.then_some(process);
                done(entry, outcome);
            }
            Err(error) => done(
                entry,
                Outcome::Failed(format!("no worker could be started: {error}")),
            ),
        }
    }
}

fn start(selector: &Selector, options: &Options, entries: &[&Entry]) -> io::Result<Process> {
    let mut command = process::this_program()?;
    command.args(options.full.then_some("--full"));
    command
        .args(["--worker", selector.as_str()])
        .args(entries.iter().map(|entry| &entry.name));
    // Oclgrind falls silent after 1000 reports, which a case that races on purpose would use up.
    command.envs([
        ("OCLGRIND_DATA_RACES", "1"),
        ("OCLGRIND_MAX_ERRORS", "1000000000"),
    ]);
    Process::start(command)
}

/// Reads one case's output. The last case also answers for how the worker exits.
fn follow(
    process: &mut Process,
    options: &Options,
    entry: &Entry,
    is_last: bool,
) -> (Outcome, bool) {
    let deadline = Instant::now() + options.timeout();
    let (mut output, mut outcome) = (String::new(), None);
    while let Some(line) = (outcome.is_none() || is_last)
        .then(|| process.line(deadline))
        .flatten()
    {
        match worker::outcome(&line, &output) {
            None => output.extend([&line, "\n"]),
            announced => outcome = announced,
        }
    }
    let outcome = match outcome {
        Some(outcome) if !is_last => outcome,
        outcome => match (process.wait(deadline), outcome) {
            (Some(status), Some(outcome)) if status.success() => outcome,
            (Some(status), _) => {
                return (
                    Outcome::Failed(format!("{output}the process ended with {status}")),
                    false,
                );
            }
            (None, _) => {
                return (
                    Outcome::Failed(format!("{output}it hung for {:?}", options.timeout())),
                    false,
                );
            }
        },
    };
    let is_report = |line: &str| {
        REPORTS.iter().any(|start| line.starts_with(start))
            || (line.contains(" data race at ") && !entry.case.racy)
    };
    match outcome {
        Outcome::Passed | Outcome::Skipped(_) if output.lines().any(is_report) => (
            Outcome::Failed(format!("Oclgrind reported:\n{output}")),
            true,
        ),
        outcome => (outcome, true),
    }
}
