//! Sets of addresses.

use std::ops::Range;

/// Ranges in order, none of which is empty or touches another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Spans(Vec<Range<u64>>);

impl Spans {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// `span` is not empty.
    pub(super) fn insert(&mut self, span: Range<u64>) {
        let first = self.0.partition_point(|other| other.end < span.start);
        let after = self.0.partition_point(|other| other.start <= span.end);
        let merged = self.0[first..after].iter().fold(span, |all, other| {
            all.start.min(other.start)..all.end.max(other.end)
        });
        self.0.splice(first..after, [merged]);
    }

    pub(super) fn covers(&self, span: &Range<u64>) -> bool {
        let at = self.0.partition_point(|other| other.end < span.end);
        self.0
            .get(at)
            .is_some_and(|other| other.start <= span.start)
    }

    pub(super) fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut spans: Vec<_> = sets
            .into_iter()
            .flat_map(|set| set.0.iter().cloned())
            .collect();
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            (next.start <= kept.end)
                .then(|| kept.end = kept.end.max(next.end))
                .is_some()
        });
        Self(spans)
    }

    pub(super) fn intersection(&self, other: &Self) -> Self {
        let within = |span: &Range<u64>| {
            let first = other.0.partition_point(|other| other.end <= span.start);
            let Range { start, end } = span.clone();
            let overlapping = other.0[first..]
                .iter()
                .take_while(move |other| other.start < end);
            overlapping.map(move |other| other.start.max(start)..other.end.min(end))
        };
        Self(self.0.iter().flat_map(within).collect())
    }
}

#[test]
fn spans_are_the_sets_of_their_addresses() {
    let of = |bits: u64| {
        let mut set = Spans::default();
        [3, 0, 5, 1, 4, 2]
            .into_iter()
            .filter(|n| bits >> n & 1 == 1)
            .for_each(|n| set.insert(n..n + 1));
        set
    };
    for (x, y) in (0..64).flat_map(|x| (0..64).map(move |y| (x, y))) {
        assert_eq!(
            (Spans::union([&of(x), &of(y)]), of(x).intersection(&of(y))),
            (of(x | y), of(x & y))
        );
        if let [span] = &of(y).0[..] {
            let mut both = of(x);
            both.insert(span.clone());
            assert_eq!((both, of(x).covers(span)), (of(x | y), x & y == y));
        }
    }
}
