//! What a failed check in a kernel tells.

use std::fmt;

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
    #[non_exhaustive]
    OutOfRange {
        /// The array's name.
        array: String,
        /// The index that was used.
        index: i128,
        /// The array's length.
        length: u64,
    },
    /// As `OutOfRange`, for a part of an array whose length the kernel computed.
    #[non_exhaustive]
    OutOfSlice {
        /// The array's name.
        array: String,
        /// The index that was used, counted from the start of the part.
        index: i128,
    },
    /// An integer was divided by zero, which gave zero.
    DivisionByZero,
    /// A primitive's sum of integers, or a product in it, does not fit in their type.
    #[non_exhaustive]
    Overflow {
        /// The type's name, such as `u8`.
        integer: String,
    },
    /// The host's [checking mode](../gpu_hl/struct.HostOptions.html#method.check) found two
    /// accesses that conflict and that nothing orders.
    #[non_exhaustive]
    DataRace {
        /// The name of the array, as the second access has it.
        array: String,
        /// The element of that array.
        index: u64,
        /// The access that happened to run first.
        first: RacingAccess,
        /// The other, whose file and line are the fault's.
        second: RacingAccess,
    },
    /// The checking mode found a read of shared memory that was neither cleared nor written.
    #[non_exhaustive]
    Unwritten {
        /// The array's name.
        array: String,
        /// The element.
        index: u64,
    },
    /// An assertion did not hold. The lane went on.
    #[non_exhaustive]
    Assertion {
        /// What the kernel says of it.
        message: String,
    },
    /// A matrix does not suit a function of linear algebra.
    #[non_exhaustive]
    Matrix {
        /// Its position in the batch, counted row by row.
        index: u64,
        /// What is wrong with it, such as "is singular".
        defect: String,
    },
}

// No other crate can write out what is `#[non_exhaustive]`, so gpu-hl's own use these.
#[doc(hidden)]
impl Fault {
    pub fn new(kernel: String, file: Option<String>, line: Option<u32>, kind: FaultKind) -> Self {
        Self {
            kernel,
            file,
            line,
            kind,
        }
    }
}

#[doc(hidden)]
impl FaultKind {
    pub fn out_of_range(array: String, index: i128, length: u64) -> Self {
        Self::OutOfRange {
            array,
            index,
            length,
        }
    }

    pub fn out_of_slice(array: String, index: i128) -> Self {
        Self::OutOfSlice { array, index }
    }

    pub fn overflow(integer: String) -> Self {
        Self::Overflow { integer }
    }

    pub fn data_race(array: String, index: u64, first: RacingAccess, second: RacingAccess) -> Self {
        Self::DataRace {
            array,
            index,
            first,
            second,
        }
    }

    pub fn unwritten(array: String, index: u64) -> Self {
        Self::Unwritten { array, index }
    }

    pub fn assertion(message: String) -> Self {
        Self::Assertion { message }
    }

    pub fn matrix(index: u64, defect: String) -> Self {
        Self::Matrix { index, defect }
    }
}

#[doc(hidden)]
impl RacingAccess {
    pub fn new(
        kind: AccessKind,
        lane: u32,
        group: [u32; 3],
        file: Option<String>,
        line: Option<u32>,
    ) -> Self {
        Self {
            kind,
            lane,
            group,
            file,
            line,
        }
    }
}

fn write_place(f: &mut fmt::Formatter<'_>, file: Option<&str>, line: Option<u32>) -> fmt::Result {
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
            FaultKind::OutOfRange {
                array,
                index,
                length,
            } => {
                write!(
                    f,
                    ": index {index} is out of range for `{array}`, whose length is {length}"
                )
            }
            FaultKind::DataRace {
                array,
                index,
                first,
                second,
            } => {
                write!(
                    f,
                    ": a data race on `{array}[{index}]`: nothing orders {first} and {second}"
                )
            }
            FaultKind::Unwritten { array, index } => {
                write!(
                    f,
                    ": `{array}[{index}]` is read before it is written, and its clearing was skipped"
                )
            }
            FaultKind::OutOfSlice { array, index } => {
                write!(f, ": index {index} is out of range for `{array}`")
            }
            FaultKind::DivisionByZero => f.write_str(": integer division by zero"),
            FaultKind::Overflow { integer } => {
                write!(
                    f,
                    ": a sum does not fit in `{integer}`, or one of its terms does not; `cast` its items to a wider type"
                )
            }
            FaultKind::Assertion { message } => write!(f, ": assertion failed: {message}"),
            FaultKind::Matrix { index, defect } => {
                write!(f, ": matrix {index} of the batch {defect}")
            }
        }
    }
}

/// One of the two accesses of a [`FaultKind::DataRace`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RacingAccess {
    /// What it did.
    pub kind: AccessKind,
    /// The lane's number in its group, with axis 0 running fastest.
    pub lane: u32,
    /// The group's position in the grid.
    pub group: [u32; 3],
    /// The file of its source, if known.
    pub file: Option<String>,
    /// The line of its source, if known.
    pub line: Option<u32>,
}

/// How a lane touched memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessKind {
    /// A plain read.
    Read,
    /// A plain write.
    Write,
    /// Any atomic operation.
    Atomic,
}

impl fmt::Display for RacingAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            AccessKind::Read => "a read",
            AccessKind::Write => "a write",
            AccessKind::Atomic => "an atomic operation",
        };
        match self.group {
            [x, 0, 0] => write!(f, "{kind} by lane {} of group {x}", self.lane)?,
            group => write!(f, "{kind} by lane {} of group {group:?}", self.lane)?,
        }
        write_place(f, self.file.as_deref(), self.line)
    }
}
