//! Where in the user's program an operation was asked for.

use std::fmt::Display;
use std::panic::Location;

use super::MAX_RANK;
use crate::Error;
use crate::generator::Place;

/// A call of a public function. Errors and profiles name it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub(super) operation: &'static str,
    pub(super) place: Place,
}

impl Site {
    /// The call of the `#[track_caller]` function that this is called in, outside any closure.
    #[track_caller]
    #[inline]
    pub(super) fn here(operation: &'static str) -> Self {
        Self {
            operation,
            place: Location::caller(),
        }
    }

    /// The error for a mistake in this call.
    #[cold]
    pub(super) fn refuse(self, reason: impl Display) -> Error {
        let Self { operation, place } = self;
        Error::invalid(format!(
            "`{operation}` at {}:{}: {reason}",
            place.file(),
            place.line()
        ))
    }

    /// An error from elsewhere, which names this call if it is about its arguments.
    pub(super) fn locate(self, error: Error) -> Error {
        match error {
            Error::InvalidArgument(reason) => self.refuse(reason),
            other => other,
        }
    }

    pub(super) fn too_many_axes(self, rank: usize) -> Error {
        self.refuse(format_args!(
            "it needs {rank} axes, and a tensor has at most {MAX_RANK}"
        ))
    }
}
