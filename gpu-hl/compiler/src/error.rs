//! The one error type.

use std::fmt;

use crate::Fault;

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
    Snippet(#[from] crate::c::Diagnostic),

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

    /// A check failed in a kernel that ran earlier, or that the data came from. The device stays
    /// usable.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),

    /// A closure that a stream ran panicked. The stream stays usable.
    #[error("a closure on a stream panicked: {message}")]
    #[non_exhaustive]
    Panic {
        /// What it panicked with.
        message: String,
    },

    /// The ranks of a [communicator](../gpu_hl/cluster/struct.Communicator.html) did not meet, or
    /// lost each other. The device stays usable.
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

// No other crate can write out a `#[non_exhaustive]` variant, so gpu-hl's own use these.
#[doc(hidden)]
impl Error {
    #[cold]
    pub fn unsupported(device: impl Into<String>, what: impl Into<String>) -> Self {
        Self::Unsupported {
            device: device.into(),
            what: what.into(),
        }
    }

    #[cold]
    pub fn invalid_kernel(kernel: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::InvalidKernel {
            kernel: kernel.into(),
            reason: reason.into(),
        }
    }

    #[cold]
    pub fn compile(kernel: impl Into<String>, log: impl Into<String>) -> Self {
        Self::Compile {
            kernel: kernel.into(),
            log: log.into(),
        }
    }

    #[cold]
    pub fn out_of_memory(
        device: impl Into<String>,
        requested: u64,
        detail: impl Into<String>,
    ) -> Self {
        Self::OutOfMemory {
            device: device.into(),
            requested,
            detail: detail.into(),
        }
    }

    #[cold]
    pub fn panic(message: impl Into<String>) -> Self {
        Self::Panic {
            message: message.into(),
        }
    }

    #[cold]
    pub fn communication(rank: usize, size: usize, reason: impl Into<String>) -> Self {
        Self::Communication {
            rank,
            size,
            reason: reason.into(),
        }
    }

    #[cold]
    pub fn driver(call: &'static str, code: i32, message: impl Into<String>) -> Self {
        Self::Driver {
            call,
            code,
            message: message.into(),
        }
    }

    #[cold]
    pub fn io(action: &'static str, path: &std::path::Path, cause: std::io::Error) -> Self {
        Self::Io {
            action,
            path: path.into(),
            cause: cause.into(),
        }
    }

    #[cold]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::InvalidArgument(message.into())
    }
}

/// An [`Error::Unavailable`].
#[cold]
pub fn unavailable(what: impl fmt::Display, reason: impl fmt::Display) -> Error {
    Error::Unavailable {
        what: what.to_string(),
        reason: reason.to_string(),
    }
}
