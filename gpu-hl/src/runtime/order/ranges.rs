//! A set of bytes, as ranges.

use std::ops::Range;

use smallvec::SmallVec;

/// Sorted ranges, none empty, no two touching.
#[derive(Clone, Debug, Default)]
pub(in crate::runtime) struct Ranges(SmallVec<[Range<usize>; 1]>);

impl Ranges {
    pub(in crate::runtime) fn from(range: Range<usize>) -> Self {
        let mut ranges = SmallVec::new();
        if !range.is_empty() {
            ranges.push(range);
        }
        Self(ranges)
    }

    /// The first run of the set's bytes that lie in `range`.
    pub(in crate::runtime) fn first_within(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let first = self.0.partition_point(|own| own.end <= range.start);
        let found = self.0.get(first)?;
        let overlap = found.start.max(range.start)..found.end.min(range.end);
        (!overlap.is_empty()).then_some(overlap)
    }

    pub(in crate::runtime) fn remove(&mut self, range: &Range<usize>) {
        // The set's ranges at `first..end` overlap `range`.
        let first = self.0.partition_point(|own| own.end <= range.start);
        let end = self.0.partition_point(|own| own.start < range.end);
        if first >= end || range.is_empty() {
            return;
        }
        // Of those, only what sticks out on either side is kept.
        let before = self.0[first].start..range.start;
        let after = range.end..self.0[end - 1].end;
        let kept = [before, after].into_iter().filter(|part| !part.is_empty());
        self.0.drain(first..end);
        self.0.insert_many(first, kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list_of_flags() {
        let all = || (0..=8).flat_map(|start| (start..=8).map(move |end| start..end));
        for (first, second) in
            all().flat_map(|first| all().map(move |second| (first.clone(), second)))
        {
            let mut set = Ranges::from(0..8);
            set.remove(&first);
            set.remove(&second);
            let present = |byte: &usize| !first.contains(byte) && !second.contains(byte);
            for asked in all() {
                let run = asked
                    .clone()
                    .find(present)
                    .map(|start| start..start + (start..asked.end).take_while(present).count());
                assert_eq!(
                    set.first_within(&asked),
                    run,
                    "{asked:?} without {first:?} and {second:?}"
                );
            }
        }
    }
}
