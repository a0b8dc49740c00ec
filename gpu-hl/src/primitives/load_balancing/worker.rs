//! The lanes that share a stretch.

use crate::lang::{Subgroup, Val, group_id, group_lanes, subgroup, target};

/// The lanes that share a stretch: a subgroup, or on a processor a group of one lane.
#[derive(Clone, Copy, Debug)]
pub(in crate::primitives) struct Worker(Option<Subgroup>);

/// The one that this lane belongs to.
pub(in crate::primitives) fn worker() -> Worker {
    Worker((!target().is_processor()).then(subgroup))
}

/// These do what the methods of [`Subgroup`] do.
impl Worker {
    pub(in crate::primitives) fn width(self) -> Val<usize> {
        self.0.map_or(1.into(), Subgroup::width)
    }

    pub(in crate::primitives) fn lane(self) -> Val<usize> {
        self.0.map_or(0.into(), Subgroup::lane)
    }

    /// Its number in the grid.
    pub(in crate::primitives) fn id(self) -> Val<usize> {
        self.0.map_or_else(group_id, |part| {
            let subgroups = group_lanes() / part.width();
            group_id() * subgroups + part.id()
        })
    }

    pub(in crate::primitives) fn ballot(self, condition: Val<bool>) -> Val<u64> {
        self.0
            .map_or_else(|| condition.cast(), |part| part.ballot(condition))
    }
}
