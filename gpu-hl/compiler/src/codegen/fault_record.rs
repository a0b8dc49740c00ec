//! The memory in which a kernel reports a fault. Every printer writes it, and every back end that
//! has a printer reads it.
//!
//! A fault record has a report for each command of a batch, so that the host can tell which of them
//! faulted. The launches of a graph share one: it keeps the first launch's fault, and the tag of
//! the last launch that had one.

use std::ops::RangeInclusive;

/// Tells a launch which report of the record is its own, and in a graph, which step it is. It is
/// never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(u32);

impl Tag {
    /// The reports in a record, a power of two.
    pub const REPORTS: u32 = 128;
    /// No step's number is as great.
    pub const STEPS: u32 = u32::MAX / Self::REPORTS;

    #[inline]
    pub const fn new(report: u32, step: u32) -> Self {
        assert!(report < Self::REPORTS && step < Self::STEPS);
        Self((step + 1) * Self::REPORTS + report)
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn report(self) -> u32 {
        self.0 % Self::REPORTS
    }

    #[inline]
    pub fn step(self) -> u32 {
        (self.0 / Self::REPORTS).wrapping_sub(1)
    }
}

/// What a kernel writes about a fault.
///
/// In OpenCL and IL the record is the reports, each claimed through its `last_tag`. In CUDA the
/// reports are in host memory, where not every bus has atomics. There the record has two 64-bit
/// words of device memory for each: a claim that starts as zero, then the report's address.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Report {
    /// That of the last launch that had a fault; zero if none had.
    pub last_tag: u32,
    /// That of the first, which wrote the fields below.
    pub first_tag: u32,
    /// One more than the site's position.
    pub site: u32,
    pub padding: u32,
    pub index: u64,
    pub length: u64,
}

/// All that a record has.
pub type Reports = [Report; Tag::REPORTS as usize];

/// Those of an empty record.
pub const NO_REPORTS: Reports = [Report {
    last_tag: 0,
    first_tag: 0,
    site: 0,
    padding: 0,
    index: 0,
    length: 0,
}; Tag::REPORTS as usize];

impl Report {
    /// The steps of the first launch that had a fault and of the last.
    #[inline]
    pub fn steps(&self) -> RangeInclusive<u32> {
        Tag(self.first_tag).step()..=Tag(self.last_tag).step()
    }
}
