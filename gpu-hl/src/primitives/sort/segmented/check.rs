//! Finding segments that run backwards, run past the end, or overlap.
//!
//! Of two that overlap, one starts within the other. So each start is marked in a tree of bits,
//! where a bit tells whether a word of the level below has any, and each segment then looks at two
//! words of each level.

use super::super::super::Segments;
use super::IS_REFUSED;
use crate::lang::Ordering::Relaxed;
use crate::lang::Reader;
use crate::lazy::Lazy;
use crate::prelude::*;

/// The segments that one lane checks.
const PER_LANE: usize = 8;

/// Reports a fault, and notes it in `tally`, unless the segments lie within `rows` and apart.
pub(super) fn segments(
    stream: &Stream,
    segments: &Segments<'_>,
    rows: &Lazy<'_, usize>,
    group: usize,
    tally: &mut Buffer<u32>,
) -> crate::Result<()> {
    let config = LaunchConfig::linear(segments.ranges.capacity()?.div_ceil(PER_LANE)).group(group);
    // Segments that follow each other overlap only if one runs backwards.
    let may_overlap = !segments.are_adjacent;
    let levels = std::iter::successors(Some(rows.capacity()? / 32 + 1), |&words| {
        (words > 1).then_some(words / 32 + 1)
    });
    let mut starts = stream.zeros::<u32>(if may_overlap { levels.sum() } else { 0 })?;
    if may_overlap {
        mark_starts::launch(
            stream,
            config,
            (&segments.ranges, rows, &mut starts, &mut *tally),
        )?;
    }
    check_segments::launch(
        stream,
        config,
        may_overlap,
        (&segments.ranges, rows, &starts, tally),
    )
}

#[kernel]
fn mark_starts(
    segments: Reader<(u64, u64)>,
    rows: Reader<usize>,
    starts: &mut [u32],
    tally: &mut [u32],
) {
    for segment in (global_id()..segments.len()).step_by(global_size()) {
        let (start, end) = segments[segment];
        if start < end && end <= rows.len() as u64 {
            let mut bit = start as usize;
            let mut level = 0usize;
            let mut words = rows.len() / 32 + 1;
            loop {
                let before = starts[level + bit / 32].fetch_or(1 << (bit % 32), Relaxed);
                let is_alone = level > 0 || before >> (bit % 32) & 1 == 0;
                assert!(is_alone, "segments that are sorted must not overlap");
                if !is_alone {
                    tally[IS_REFUSED].store(1, Relaxed);
                }
                if before != 0 || words == 1 {
                    break;
                }
                (bit, level, words) = (bit / 32, level + words, words / 32 + 1);
            }
        }
    }
}

/// Whether any of the bits `low..high` is set.
#[device]
fn any_start(starts: &[u32], rows: usize, mut low: usize, mut high: usize) -> bool {
    let mut found = 0u32;
    let mut level = 0usize;
    let mut words = rows / 32 + 1;
    while low < high {
        let from_low = u32::MAX << (low % 32);
        let below_high = (1u32 << (high % 32)) - 1;
        let first = starts[level + low / 32] & from_low;
        let last = starts[level + high / 32] & below_high;
        found |= select(low / 32 == high / 32, first & last, first | last);
        (low, high, level, words) = (low / 32 + 1, high / 32, level + words, words / 32 + 1);
    }
    found != 0
}

#[kernel]
fn check_segments(
    #[host] may_overlap: bool,
    segments: Reader<(u64, u64)>,
    rows: Reader<usize>,
    starts: &[u32],
    tally: &mut [u32],
) {
    let read = |segment: usize| {
        if segment < segments.len() {
            segments[segment]
        } else {
            (0, 0)
        }
    };
    #[unroll]
    for &(start, end) in
        Items::from_fn(PER_LANE, |turn| read(global_id() + turn * global_size())).iter()
    {
        let is_forward = start <= end;
        let is_inside = end <= rows.len() as u64;
        let is_alone = !(may_overlap
            && is_forward
            && is_inside
            && any_start(starts, rows.len(), start as usize + 1, end as usize));
        assert!(is_forward, "a segment must not run backwards");
        assert!(
            is_inside,
            "a segment must not run past the end of the items"
        );
        assert!(is_alone, "segments that are sorted must not overlap");
        if !(is_forward & is_inside & is_alone) {
            tally[IS_REFUSED].store(1, Relaxed);
        }
    }
}
