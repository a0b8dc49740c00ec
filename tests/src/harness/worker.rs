//! Runs cases on one device, in this process.

use std::panic::{self, AssertUnwindSafe};

use gpu_hl::Feature;

use super::case::{Body, Case, Entry, Skip};
use super::report::Outcome;
use super::{Context, Selector};

/// Begins the line with which a worker ends each case. All else that it prints belongs to the case
/// in progress.
const MARK: &str = "\u{1e}";

pub(super) fn run<'a>(
    selector: &Selector,
    full: bool,
    entries: &[&'a Entry],
    mut done: impl FnMut(&'a Entry, Outcome),
) {
    let around = |device| Context {
        device,
        full,
        selector: selector.clone(),
    };
    let (plain, checking) = (
        selector.open().map(around),
        selector.open_checking().map(|device| device.map(around)),
    );
    for entry in entries {
        let Case { racy, full, .. } = entry.case;
        match checking
            .as_ref()
            .filter(|_| !racy && !full)
            .unwrap_or(&plain)
        {
            Ok(context) => done(entry, run_one(context, entry)),
            Err(error) => done(
                entry,
                Outcome::Failed(format!("the device does not open: {error}")),
            ),
        }
    }
}

fn run_one(context: &Context, entry: &Entry) -> Outcome {
    let Body::Test(test) = entry.case.body else {
        return Outcome::Failed("it is a child, not a test".into());
    };
    let ended = panic::catch_unwind(AssertUnwindSafe(|| test(context)));
    // Oclgrind's search for races takes longer at each launch for every byte that is allocated.
    [context.device.pool(), context.device.pinned_pool()]
        .into_iter()
        .for_each(gpu_hl::Pool::trim);
    match ended {
        Ok(Ok(())) => Outcome::Passed,
        Ok(Err(error)) => match error.downcast_ref() {
            Some(Skip(reason)) => Outcome::Skipped(reason.replace('\n', " ")),
            None if needs_missing_f64(context, &error) => Outcome::Skipped("it has no f64".into()),
            None => Outcome::Failed(format!("{error:?}")),
        },
        // The panic hook has printed the message and its place.
        Err(_) => Outcome::Failed("it panicked".into()),
    }
}

/// It goes by the message, which is all that is left of an error in a child process or a generated
/// case.
fn needs_missing_f64(context: &Context, error: &anyhow::Error) -> bool {
    !context.device.supports(Feature::F64) && format!("{error:#}").contains("does not support f64")
}

/// Runs cases for a supervisor, which reads their outcomes with [`outcome`].
pub(super) fn serve(selector: &Selector, full: bool, entries: &[&Entry]) {
    run(selector, full, entries, |_, outcome| match outcome {
        Outcome::Passed => println!("\n{MARK}passed"),
        Outcome::Skipped(reason) => println!("\n{MARK}skipped {reason}"),
        Outcome::Failed(why) => println!("{why}\n{MARK}failed"),
    });
}

/// The outcome that `line` announces, if any, for a case that has printed `output`.
pub(super) fn outcome(line: &str, output: &str) -> Option<Outcome> {
    let result = line.strip_prefix(MARK)?;
    Some(match result.strip_prefix("skipped") {
        Some(reason) => Outcome::Skipped(reason.trim().into()),
        None if result == "passed" => Outcome::Passed,
        None => Outcome::Failed(output.into()),
    })
}
