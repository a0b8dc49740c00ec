//! How the checking mode describes the two sides of a data race.

use std::fmt;

/// One of the two accesses of a [`FaultKind::DataRace`](crate::FaultKind::DataRace).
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
        crate::error::write_place(f, self.file.as_deref(), self.line)
    }
}
