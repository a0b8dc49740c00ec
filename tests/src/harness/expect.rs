//! Assertions whose failures say what was found.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};

/// Fails with the first element that differs.
#[track_caller]
pub(crate) fn same<T: PartialEq + Debug>(found: &[T], expected: &[T]) -> Result<()> {
    let place = std::panic::Location::caller();
    ensure!(
        found.len() == expected.len(),
        "{place}: there are {} elements, not {}",
        found.len(),
        expected.len()
    );
    match found
        .iter()
        .zip(expected)
        .position(|(found, expected)| found != expected)
    {
        Some(i) => bail!(
            "{place}: element {i} of {} is {:?}, not {:?}",
            found.len(),
            found[i],
            expected[i]
        ),
        None => Ok(()),
    }
}

/// Fails unless `result` is an error whose message has each of `words`, and returns that error.
pub(crate) fn refused<T>(result: gpu_hl::Result<T>, words: &[&str]) -> Result<gpu_hl::Error> {
    let Err(error) = result else {
        bail!("it succeeded, where an error with {words:?} was due")
    };
    let message = error.to_string();
    ensure!(
        words.iter().all(|word| message.contains(word)),
        "the error lacks one of {words:?}: {message}"
    );
    Ok(error)
}
