//! What is read out of a fault record.

use std::ops::RangeInclusive;

use crate::Result;

/// What the launches that share a report have left in it.
#[derive(Debug)]
#[allow(missing_docs, reason = "internal")]
pub struct FaultReport {
    /// Its place in the record.
    pub position: u32,
    /// The steps in the tags of the first launch that faulted and of the last.
    pub steps: RangeInclusive<u32>,
    /// One fault of the first. What a device finds apart from a kernel's own checks, such as a
    /// race, is an error.
    pub fault: Result<RawFault>,
}

/// A failed check, as the kernel reported it. The runtime adds the names and the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct RawFault {
    /// The position of the site in the kernel's list.
    pub site: u32,
    pub index: u64,
    /// The value of the site's `Extent`, or 0 if it has none.
    pub length: u64,
}
