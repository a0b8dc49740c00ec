//! Lays the teams of a group out.
//!
//! A *bundle* is a few adjacent lines whose teams are interleaved, lane by lane. Lanes that are
//! neighbours then reach neighbours in memory if the lines are columns. A group has one bundle or
//! several.

use std::ops::RangeInclusive;

use num_complex::Complex;

use super::number::Precision;
use super::radices::{Needs, Radices};
use super::scratch::{Scratch, scratch_len};
use super::{Team, Transform};
use crate::ir::Target;
use crate::lang::{self, Shared, Val};

/// The most bytes of a bundle's items.
const MAX_BYTES: usize = 128 << 10;

/// The most items that a lane is asked to hold.
const MAX_ITEMS: usize = 32;

/// The least bytes of a bundle's lines that lie side by side: one sector of a GPU's memory.
const MIN_WIDTH_BYTES: usize = 32;

/// The most. Rows of a matrix seldom start on a sector, and a wide bundle wastes the least of those
/// at its edges.
const MAX_WIDTH_BYTES: usize = 256;

/// The bytes of the items that a lane holds without taking so many registers that fewer lanes run.
const EASY_BYTES: usize = 128;

/// The lanes that a group of several bundles should have.
const GROUP_LANES: RangeInclusive<usize> = 128..=256;

/// About as many groups as keep a large GPU busy.
const ENOUGH_GROUPS: usize = 256;

/// The shape of the groups of a pass.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Bundles {
    pub radices: Radices,
    /// The lines in a bundle, a power of two.
    pub width: usize,
    /// The bundles in a group.
    pub count: usize,
    /// The size of a complex number.
    item_bytes: usize,
}

/// The most complex items of `item_bytes` in a group.
fn capacity(target: &Target, item_bytes: usize) -> usize {
    // The rest of the shared memory is for padding.
    let bytes = MAX_BYTES.min(target.max_shared_bytes as usize * 3 / 4);
    (bytes / item_bytes).min(MAX_ITEMS * target.max_group_size as usize)
}

impl Bundles {
    pub(super) fn fits(target: &Target, len: usize, item_bytes: usize, is_strided: bool) -> bool {
        let width = if is_strided {
            MIN_WIDTH_BYTES / item_bytes
        } else {
            1
        };
        len <= capacity(target, item_bytes) / width
    }

    pub(super) fn new(
        target: &Target,
        transform: Transform,
        item_bytes: usize,
        lines: usize,
    ) -> Self {
        let len = transform.complex_len();
        let is_row = !transform.is_strided;
        let room = capacity(target, item_bytes) / len;
        let max_lanes = target.fit_group(usize::MAX);

        let wanted_width = if is_row {
            1
        } else if transform.whole_len.is_some() {
            // Such a pass reads its lines as rows, which needs several lanes of each in a subgroup.
            (if len < 1024 { 2 } else { 1 }) * MIN_WIDTH_BYTES / item_bytes
        } else {
            let bytes = lines / ENOUGH_GROUPS * item_bytes;
            bytes.clamp(2 * MIN_WIDTH_BYTES, MAX_WIDTH_BYTES) / item_bytes
        };
        let width = 1 << wanted_width.min(room).min(max_lanes).ilog2();
        let width = lines.next_power_of_two().min(width);

        let [_, max_team, max_count] = target.max_group_extent.map(|extent| extent as usize);
        let needs = Needs {
            item_bytes,
            easy_items: EASY_BYTES / item_bytes,
            is_row,
            teams: 1..=max_team.min(max_lanes / width),
        };
        let radices = Radices::choose(len, &needs);

        let lanes = radices.team * width;
        let most = (max_lanes.min(*GROUP_LANES.end()) / lanes).min(max_count);
        let padded_bytes = (scratch_len(len) * width + Scratch::banks(item_bytes)) * item_bytes;
        let in_memory = target.max_shared_bytes as usize / padded_bytes;
        let most = most.min(room / width / 2).min(in_memory).max(1);
        // The fewest bundles that come near to filling whole subgroups.
        let subgroup = target.subgroup_width as usize;
        let is_full = |&count: &usize| {
            let all = count * lanes;
            all >= *GROUP_LANES.start() && 16 * all >= 15 * all.next_multiple_of(subgroup)
        };
        let count = (1..=most).find(is_full).unwrap_or(most);
        Self {
            radices,
            width,
            count,
            item_bytes,
        }
    }

    pub(super) fn group_size(&self) -> [usize; 3] {
        [self.width, self.radices.team, self.count]
    }

    /// In a kernel of such groups, the lane's team and the number of its line in the group.
    pub(crate) fn team(&self) -> (Team, Val<u32>) {
        let along = |axis: usize| lang::local_id_along(axis.into()).cast::<u32>();
        let [line, lane, bundle] = [0, 1, 2].map(along);
        let mut scratch = match self.item_bytes {
            8 => self.scratch::<f32>(),
            _ => self.scratch::<f64>(),
        };
        scratch.start = bundle * Val::from(scratch.bundle_len as u32) + line;

        let subgroup = lang::target().subgroup_width as usize;
        let lanes = self.radices.team * self.width;
        let is_within_subgroup =
            subgroup.is_multiple_of(lanes) && (lanes * self.count).is_multiple_of(subgroup);
        scratch.subgroup = is_within_subgroup.then(lang::subgroup);

        let team = Team::new(self.radices.clone(), lane, scratch);
        (team, bundle * Val::from(self.width as u32) + line)
    }

    fn scratch<T: Precision>(&self) -> Scratch {
        let lanes = self.radices.team * self.width;
        let mut bundle_len = scratch_len(self.radices.len) * self.width;
        if self.count > 1 {
            // Each bundle starts in the bank after those of the one before.
            let banks = Scratch::banks(self.item_bytes);
            bundle_len += (lanes % banks + banks - bundle_len % banks) % banks;
        }
        let len = Val::from(bundle_len * self.count);
        // SAFETY: an exchange writes every position of the line before it reads any, and padding is
        // never read.
        let memory = unsafe { Shared::<[Complex<T>]>::with_len(len).uncleared() };
        let mut scratch = Scratch::new(*memory);
        scratch.width = self.width;
        scratch.bundle_len = bundle_len;
        scratch
    }
}
