//! Load balancing: sharing segments out evenly, whatever their lengths (Merrill and Garland,
//! "Merge-based parallel sparse matrix-vector multiplication").
//!
//! The segments are laid end to end. A path runs through them with one step for each item and one
//! for each segment's end, and every [`worker`] takes an equal stretch of that path. So a long
//! segment is split, and many empty ones are too.

mod path;
mod worker;

pub(super) use path::{MergePath, Stretch};
pub(super) use worker::worker;

use super::Segments;
use crate::lang::op;
use crate::lazy::Input;
use crate::{AsViewMut, Buffer, Device, LaunchConfig, Result, Stream};

/// How many stretches there are.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct LoadBalance {
    /// The lanes in a group, a multiple of the subgroup width. On a processor it is one.
    pub group: usize,
    /// The most groups for each compute unit.
    pub groups_per_unit: usize,
    /// The fewest steps that are worth a subgroup.
    pub least_steps: usize,
    /// Whether the segments are adjacent, so that they lie end to end as they are.
    pub is_direct: bool,
}

/// The most stretches on a processor. It is the same for any number of cores, and so are sums.
const PROCESSOR_STRETCHES: usize = 256;

impl LoadBalance {
    pub(super) fn of_processor(is_direct: bool) -> Self {
        Self {
            group: 1,
            groups_per_unit: 1,
            least_steps: 1 << 14,
            is_direct,
        }
    }

    /// The launch for `segments` of up to `len` items, and its number of stretches.
    pub(super) fn launch(
        self,
        device: &Device,
        segments: &Segments<'_>,
        len: usize,
    ) -> (LaunchConfig, usize) {
        let count = segments.ranges.length.capacity;
        // Segments that are not adjacent may overlap, and each may have all items.
        let items = if self.is_direct {
            len
        } else {
            len.saturating_mul(count)
        };
        let steps = items.saturating_add(count);
        if device.target().is_processor() {
            let groups = (steps / self.least_steps).clamp(1, PROCESSOR_STRETCHES);
            return (LaunchConfig::grid(groups), groups);
        }
        let subgroups = self.group / device.subgroup_width() as usize;
        let most = device.info().compute_units as usize * self.groups_per_unit;
        let groups = steps
            .div_ceil(self.least_steps * subgroups)
            .min(most)
            .max(1);
        (LaunchConfig::grid(groups), groups * subgroups)
    }
}

/// Where each of `segments` starts if they are laid end to end, and where the last ends. Adjacent
/// ones need none.
///
/// One that is no range of `len` items counts as empty.
pub(super) fn lay_out(stream: &Stream, segments: &Segments<'_>, len: usize) -> Result<Buffer<u64>> {
    if segments.are_adjacent {
        return stream.zeros(0);
    }
    let mut offsets = stream.zeros(segments.ranges.capacity()?.saturating_add(1))?;
    let len = len as u64;
    let length = op!(|(start, end): (u64, u64)| if start <= end && end <= len {
        end - start
    } else {
        0
    });
    stream.inclusive_sum(segments.ranges.clone().map(length), offsets.slice_mut(1..)?)?;
    Ok(offsets)
}
