//! The one error type.

use std::fmt;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, why, and where possible what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A library, a driver or a device is not there.
    #[error("{what} is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// What was asked for.
        what: String,
        /// What was tried.
        reason: String,
    },

    /// The device cannot do this.
    #[error("{device} does not support {what}")]
    #[non_exhaustive]
    Unsupported {
        /// The device's name.
        device: String,
        /// What it lacks.
        what: String,
    },

    /// An argument is wrong, and nothing was done.
    #[error("{0}")]
    InvalidArgument(String),

    /// A snippet's text is wrong, or makes no sense for the element types.
    #[error(transparent)]
    Snippet(#[from] crate::snippet::Diagnostic),

    /// A kernel breaks a rule of the language.
    #[error("the kernel `{kernel}` is invalid: {reason}")]
    #[non_exhaustive]
    InvalidKernel {
        /// The kernel's name.
        kernel: String,
        /// The rule that it breaks.
        reason: String,
    },

    /// The device's compiler refused a kernel.
    #[error("compiling `{kernel}` failed:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// What the compiler said.
        log: String,
    },

    /// The device has no room. It stays usable.
    #[error("out of memory on {device}: {requested} bytes were asked for; {detail}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// The size that was asked for, in bytes.
        requested: u64,
        /// What stood in the way.
        detail: String,
    },

    /// A check failed in a kernel that ran earlier. The device stays usable.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),

    /// A closure that a stream ran panicked. The stream stays usable.
    #[error("a closure on a stream panicked: {message}")]
    #[non_exhaustive]
    Panic {
        /// What it panicked with.
        message: String,
    },

    /// The ranks of a [communicator](crate::cluster::Communicator) did not meet, or lost each other. The device stays usable.
    #[error("communication failed on rank {rank} of {size}: {reason}")]
    #[non_exhaustive]
    Communication {
        /// The rank that reports it, which need not be the cause.
        rank: usize,
        /// The number of ranks.
        size: usize,
        /// What was seen.
        reason: String,
    },

    /// A file could not be read or written.
    #[error("cannot {action} `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, such as `write`.
        action: &'static str,
        /// The file.
        path: std::path::PathBuf,
        /// What the system said.
        cause: std::sync::Arc<std::io::Error>,
    },

    /// The driver reported a failure.
    #[error("{call} failed: {message} (code {code})")]
    #[non_exhaustive]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// The driver's own code.
        code: i32,
        /// What the code means.
        message: String,
    },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &std::path::Path, cause: std::io::Error) -> Self {
        Self::Io { action, path: path.into(), cause: cause.into() }
    }

    /// Whether a wait that gives it has still done its own part.
    pub(crate) fn is_of_earlier_work(&self) -> bool {
        matches!(self, Self::Fault(_) | Self::Panic { .. } | Self::Communication { .. })
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::InvalidArgument(message.into())
    }
}

pub(crate) fn unavailable(what: impl fmt::Display, reason: impl fmt::Display) -> Error {
    Error::Unavailable { what: what.to_string(), reason: reason.to_string() }
}

/// A failed check in a kernel. Where several fail, this is one of them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: String,
    /// The file of its source, if known. A snippet has none.
    pub file: Option<String>,
    /// The line of its source, if known.
    pub line: Option<u32>,
    /// What went wrong.
    pub kind: FaultKind,
}

/// What a failed check found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access was out of range: a read gave zero, or a write was skipped.
    OutOfRange {
        /// The array's name.
        array: String,
        /// The index that was used.
        index: i128,
        /// The array's length.
        length: u64,
    },
    /// As `OutOfRange`, for a part of an array whose length the kernel computed.
    OutOfSlice {
        /// The array's name.
        array: String,
        /// The index that was used, counted from the start of the part.
        index: i128,
    },
    /// An integer was divided by zero, which gave zero.
    DivisionByZero,
    /// The host's [checking mode](crate::HostOptions::check) found two accesses that conflict and that nothing orders.
    DataRace {
        /// The name of the array, as the second access has it.
        array: String,
        /// The element of that array.
        index: u64,
        /// The access that happened to run first.
        first: crate::RacingAccess,
        /// The other, whose file and line are the fault's.
        second: crate::RacingAccess,
    },
    /// The checking mode found a read of shared memory that was neither cleared nor written.
    Unwritten {
        /// The array's name.
        array: String,
        /// The element.
        index: u64,
    },
    /// An assertion did not hold. The lane went on.
    Assertion {
        /// What the kernel says of it.
        message: String,
    },
}

pub(crate) fn write_place(f: &mut fmt::Formatter<'_>, file: Option<&str>, line: Option<u32>) -> fmt::Result {
    match (file, line) {
        (Some(file), Some(line)) => write!(f, " at {file}:{line}"),
        (None, Some(line)) => write!(f, ", line {line}"),
        (_, None) => Ok(()),
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in the kernel `{}`", self.kernel)?;
        if !matches!(self.kind, FaultKind::DataRace { .. }) {
            write_place(f, self.file.as_deref(), self.line)?;
        }
        match &self.kind {
            FaultKind::OutOfRange { array, index, length } => {
                write!(f, ": index {index} is out of range for `{array}`, whose length is {length}")
            }
            FaultKind::DataRace { array, index, first, second } => {
                write!(f, ": a data race on `{array}[{index}]`: nothing orders {first} and {second}")
            }
            FaultKind::Unwritten { array, index } => {
                write!(f, ": `{array}[{index}]` is read before it is written, and its clearing was skipped")
            }
            FaultKind::OutOfSlice { array, index } => write!(f, ": index {index} is out of range for `{array}`"),
            FaultKind::DivisionByZero => f.write_str(": integer division by zero"),
            FaultKind::Assertion { message } => write!(f, ": assertion failed: {message}"),
        }
    }
}
