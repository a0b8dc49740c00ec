//! The sizes that the kernels are compiled for. They are few, whatever the sizes of the tensors.

use crate::lang::Target;

/// The lengths of a block of taps. Most windows have one of them, and so need no second block.
const BLOCK_LENS: [usize; 9] = [1, 2, 3, 5, 7, 9, 13, 17, 33];

const GROUP_LANES: usize = 128;

/// The lanes that may share a segment of a row.
const SMALL_TEAM: usize = 8;
const LARGE_TEAM: usize = 32;

/// The lanes that a processor runs side by side, in a kernel of this size.
const VECTOR_LANES: usize = 8;

/// What one lane does at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tile {
    /// The lanes in a group.
    pub group: usize,
    pub outputs: usize,
    /// The taps in a block, which are unrolled.
    pub taps: usize,
    /// Whether the window's taps are a multiple of that.
    pub has_whole_blocks: bool,
    /// Whether a constant surrounds the input.
    pub is_filled: bool,
}

impl Tile {
    /// For windows that have so many `taps` down a band.
    pub(super) fn of_bands(target: &Target, bytes: usize, taps: usize, is_filled: bool) -> Self {
        // The band, the elements for it and the weights must fit the registers.
        let outputs = 64 / bytes;
        Self::on_gpu(target, outputs, taps, outputs + 1, is_filled)
    }

    /// For windows that have so many `taps` along a row.
    pub(super) fn of_rows(target: &Target, bytes: usize, taps: usize, is_filled: bool) -> Self {
        let outputs = if bytes > 8 { 5 } else { 9 };
        let mut tile = Self::on_gpu(target, outputs, taps, 128 / bytes + 1, is_filled);
        // Small teams take the most shared memory, since each has a halo.
        let team_bytes = tile.team_pitch(SMALL_TEAM) * bytes;
        let most_teams = (target.max_shared_bytes as usize / team_bytes).max(1);
        tile.group = tile.group.min(SMALL_TEAM << most_teams.ilog2());
        tile
    }

    pub(super) fn of_processor(target: &Target, bytes: usize) -> Self {
        // The sums take eight registers of 16 bytes.
        let group = target.fit_group(VECTOR_LANES).min(VECTOR_LANES);
        Self {
            group,
            outputs: (128 / bytes / group).max(1),
            taps: 1,
            has_whole_blocks: true,
            is_filled: true,
        }
    }

    fn on_gpu(
        target: &Target,
        outputs: usize,
        taps: usize,
        longest_block: usize,
        is_filled: bool,
    ) -> Self {
        let even_share = taps.div_ceil(taps.div_ceil(longest_block));
        let fitting = BLOCK_LENS.into_iter().find(|&len| len >= even_share);
        let block = fitting.unwrap_or(longest_block);
        Self {
            group: 1 << target.fit_group(GROUP_LANES).ilog2(),
            outputs,
            taps: block,
            has_whole_blocks: taps.is_multiple_of(block),
            is_filled,
        }
    }

    /// The items of shared memory for a team of so many `lanes`. The halo's room is rounded up, so
    /// that the teams of a subgroup start in different banks.
    pub(super) fn team_pitch(self, lanes: usize) -> usize {
        lanes * self.outputs + (self.taps - 1).next_multiple_of(32)
    }

    /// The lanes that share a segment of a row with so many `outputs`.
    pub(super) fn team_lanes(self, outputs: usize) -> usize {
        let padded = |lanes: usize| outputs.next_multiple_of(lanes * self.outputs);
        // A small team loads more halo, and so must save many idle lanes.
        let is_short = 4 * padded(SMALL_TEAM) < 3 * padded(LARGE_TEAM);
        let lanes = if is_short { SMALL_TEAM } else { LARGE_TEAM };
        lanes.min(self.group)
    }
}
