//! Prints results: a line for each case as it ends, then the failures and the matrix.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use super::case::{Entry, Group};
use super::devices::Found;
use super::options::Part;

/// How many lines to show from each end of a failure's output.
const SHOWN_LINES: usize = 60;

pub(super) enum Outcome {
    Passed,
    Failed(String),
    Skipped(String),
}

/// One device's results.
pub(super) struct Row<'a> {
    pub device: Found,
    results: Vec<(&'a Entry, Outcome)>,
    /// When the case in progress began.
    clock: Instant,
}

impl<'a> Row<'a> {
    pub(super) fn new(device: Found) -> Self {
        Self {
            device,
            results: Vec::new(),
            clock: Instant::now(),
        }
    }

    pub(super) fn start_clock(&mut self) {
        self.clock = Instant::now();
    }

    pub(super) fn record(&mut self, entry: &'a Entry, outcome: Outcome) {
        let result = match &outcome {
            Outcome::Passed => format!("ok ({:.1?})", self.clock.elapsed()),
            Outcome::Failed(_) => "FAILED".into(),
            Outcome::Skipped(reason) => format!("ignored, {reason}"),
        };
        println!("test {}::{} ... {result}", self.device.label, entry.name);
        self.results.push((entry, outcome));
        self.start_clock();
    }
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Tally {
    fn of<'a>(results: impl Iterator<Item = &'a (&'a Entry, Outcome)>) -> Self {
        let mut tally = Self::default();
        for (_, outcome) in results {
            match outcome {
                Outcome::Passed => tally.passed += 1,
                Outcome::Failed(_) => tally.failed += 1,
                Outcome::Skipped(_) => tally.skipped += 1,
            }
        }
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self {
                passed: 0,
                failed: 0,
                skipped: 0,
            } => f.write_str("-"),
            Self {
                passed,
                failed,
                skipped,
            } => write!(f, "{passed}/{failed}/{skipped}"),
        }
    }
}

/// Returns whether nothing failed.
pub(super) fn summarise(
    groups: &[Group],
    rows: &[Row<'_>],
    absent: &[(Part, String)],
    filtered_out: usize,
    time: Duration,
) -> bool {
    print_failures(rows);
    print_skipped(rows);
    if !absent.is_empty() {
        println!("\nabsent:");
        absent
            .iter()
            .for_each(|(part, why)| println!("    {part}: {}", why.replace('\n', "\n        ")));
    }
    print_matrix(groups, rows);
    let Tally {
        passed,
        failed,
        skipped,
    } = Tally::of(rows.iter().flat_map(|row| &row.results));
    let result = if failed == 0 { "ok" } else { "FAILED" };
    println!(
        "\ntest result: {result}. {passed} passed; {failed} failed; {skipped} ignored; 0 measured; \
         {filtered_out} filtered out; finished in {:.2}s",
        time.as_secs_f64()
    );
    failed == 0
}

fn print_failures(rows: &[Row<'_>]) {
    for row in rows {
        for (entry, outcome) in &row.results {
            let Outcome::Failed(output) = outcome else {
                continue;
            };
            let mut lines: Vec<_> = output.trim().lines().collect();
            if lines.len() > 2 * SHOWN_LINES {
                lines.splice(SHOWN_LINES..lines.len() - SHOWN_LINES, ["[...]"]);
            }
            println!(
                "\n---- {}::{} ----\n{}",
                row.device.label,
                entry.name,
                lines.join("\n")
            );
        }
    }
}

fn print_skipped(rows: &[Row<'_>]) {
    let mut by_reason = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for row in rows {
        for (entry, outcome) in &row.results {
            if let Outcome::Skipped(reason) = outcome {
                by_reason
                    .entry(reason)
                    .or_default()
                    .entry(&entry.name)
                    .or_default()
                    .push(&*row.device.label);
            }
        }
    }
    for (reason, cases) in by_reason {
        println!("\nskipped, {reason}:");
        cases
            .iter()
            .for_each(|(name, devices)| println!("    {name} on {}", devices.join(", ")));
    }
}

fn print_matrix(groups: &[Group], rows: &[Row<'_>]) {
    let mut columns = vec![(
        String::from("passed/failed/skipped"),
        rows.iter().map(|row| row.device.label.clone()).collect(),
    )];
    for group in groups {
        let tally = |row: &Row<'_>| {
            Tally::of(
                row.results
                    .iter()
                    .filter(|(entry, _)| entry.group == group.name),
            )
        };
        columns.push((
            group.name.into(),
            rows.iter()
                .map(|row| tally(row).to_string())
                .collect::<Vec<_>>(),
        ));
    }
    columns.push((
        String::new(),
        rows.iter()
            .map(|row| row.device.description.clone())
            .collect(),
    ));

    let mut lines = vec![String::new(); rows.len() + 1];
    for (heading, cells) in &columns {
        let cells = || [heading].into_iter().chain(cells);
        let width = cells().map(String::len).max().unwrap_or_default();
        lines
            .iter_mut()
            .zip(cells())
            .for_each(|(line, cell)| *line += &format!("{cell:width$}  "));
    }
    println!();
    lines
        .iter()
        .for_each(|line| println!("{}", line.trim_end()));
}
