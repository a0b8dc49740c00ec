//! Teams and tiles for a program with reductions.

use super::survey::Survey;
use super::{
    Fit, MAX_LANE_COST, MAX_PLAIN_ADDITIONS, Schedule, Tile, move_to, power_of_two_within,
};
use crate::runtime::Zeros;

/// The most chunks that a lane loads before it combines any.
const UNROLL: usize = 4;

/// The most points of a row that a lane keeps in registers.
const MAX_RESIDENT_POINTS: usize = 32;

impl Schedule {
    /// Gives the number of groups that each row is split among.
    pub(super) fn share_rows(&mut self, survey: &Survey<'_>) -> usize {
        let along = survey
            .densest(&self.reduced)
            .expect("there is a reduced axis");
        move_to(&mut self.reduced, along, 0);
        let all_axes = [&self.reduced[..], &self.parallel[..]].concat();

        if self.is_outer_product(survey) {
            self.tile_outer_product(survey);
            self.team_across_rows(survey, 16);
        } else if let Some(fast) = survey
            .densest(&all_axes)
            .filter(|&axis| axis != along && self.parallel.contains(&axis))
        {
            move_to(&mut self.parallel, fast, 0);
            self.tile_along(survey, fast, false);
            self.team_across_rows(survey, 32);
            self.unroll_chunks(survey);
        } else {
            let is_one_line = self.reduced.len() == 1 && self.parallel.is_empty();
            self.tile_along(survey, along, is_one_line && !has_later_passes(survey));
            self.team_along_rows(survey);
        }

        let splits = self.count_splits(survey);
        self.rows.is_split = splits > 1;
        self.rows.is_compensated = self.needs_compensation(survey, splits);
        splits
    }

    fn chunks(&self, survey: &Survey<'_>) -> usize {
        self.count_tiles(survey, &self.reduced)
    }

    /// Whether each element is read many times over, as in a matrix product.
    pub(super) fn is_outer_product(&self, survey: &Survey<'_>) -> bool {
        let all_points = survey.points(!0);
        let mut footprints = survey
            .accesses
            .iter()
            .map(|access| survey.points(access.axes));
        let is_reused = footprints.all(|points| points <= all_points / 8);
        let loads_in_row = survey
            .accesses
            .iter()
            .any(|access| access.axes & survey.program.reduced_axes() != 0);
        is_reused && loads_in_row && self.count_tiles(survey, &self.parallel) >= 64
    }

    /// A tile of several rows uses each element that it loads for all of them.
    fn tile_outer_product(&mut self, survey: &Survey<'_>) {
        /// A tile's running totals, and what it keeps of its rows, must fit in registers.
        const MAX_TILE_COST: usize = 256;

        if !survey.likes_tiles() {
            return;
        }
        let fast = self.parallel[0];
        self.vector = survey
            .vector_along(fast)
            .max(survey.vector_along(self.reduced[0]))
            .min(4);
        let once_for_a_row = survey.cost.saturating_sub(self.point_cost(survey));
        let mut room =
            (MAX_TILE_COST / self.point_cost(survey)).min(MAX_LANE_COST / once_for_a_row.max(1));
        // There must be tiles enough, when teams are as large as they get.
        room = room.min(16 * self.count_tiles(survey, &self.parallel) / survey.busy_lanes());
        for (position, most) in [4, 8].into_iter().enumerate().take(self.parallel.len()) {
            let axis = self.parallel[position];
            let extent = survey.extent(axis);
            let items = power_of_two_within(most.min(room).min(extent));
            self.tiles[axis] = Tile::covering(extent, items);
            room /= items;
        }

        let along = self.reduced[0];
        let lane_cost = self.point_cost(survey) * self.tile_points();
        let items = self
            .vector
            .min(power_of_two_within(MAX_LANE_COST / lane_cost));
        if survey.extent(along).is_multiple_of(items) {
            self.tiles[along].items = items;
        }
    }

    /// Gives a tile as many adjacent points along `axis` as make its accesses wide.
    fn tile_along(&mut self, survey: &Survey<'_>, axis: usize, may_leave_over: bool) {
        self.vector = survey.vector_along(axis);
        let room = power_of_two_within(MAX_LANE_COST / self.point_cost(survey));
        let mut items = self.vector.min(room);
        if may_leave_over && items > 1 {
            self.tiles[axis] = Tile {
                items,
                fit: Fit::Leftover,
            };
            return;
        }
        while !survey.extent(axis).is_multiple_of(items) {
            items /= 2;
        }
        self.tiles[axis].items = items;
    }

    /// Neighbouring lanes take neighbouring rows. Teams are only as large as the device needs to be
    /// busy, and at most `most` unless there are very few rows.
    fn team_across_rows(&mut self, survey: &Survey<'_>, most: usize) {
        let tiles = self.count_tiles(survey, &self.parallel);
        let most = most.max(self.group / tiles.next_power_of_two());
        let wanted = survey.busy_lanes().div_ceil(tiles).next_power_of_two();
        let useful = power_of_two_within(self.chunks(survey) / 4);
        self.rows.team = wanted.min(most).min(useful).min(self.group);
        if self.parallel.len() > 1 && self.tiles[self.parallel[1]].items > 1 {
            self.use_patches(survey, self.parallel[1], 16);
        }
    }

    /// Neighbouring lanes take neighbouring chunks of one row.
    fn team_along_rows(&mut self, survey: &Survey<'_>) {
        let chunks = self.chunks(survey).max(1);
        let rows = self.count_tiles(survey, &self.parallel);
        self.rows.team_is_adjacent = true;
        if !survey.likes_tiles() && rows >= self.group {
            return;
        }

        let per_lane = if chunks <= 64 { 2 } else { UNROLL };
        let wanted = chunks.div_ceil(per_lane).next_power_of_two();
        // One row gets a whole group whatever its length, so that all lengths share a kernel.
        self.rows.team = if rows == 1 {
            self.group
        } else {
            wanted.min(self.group)
        };
        if has_later_passes(survey) && self.keep_row_in_registers(survey, chunks) {
            return;
        }
        self.unroll_chunks(survey);
    }

    /// Whether the row fits, perhaps with a larger group.
    fn keep_row_in_registers(&mut self, survey: &Survey<'_>, chunks: usize) -> bool {
        let chunk_cost = self.point_cost(survey) * self.tile_points();
        let most = (MAX_RESIDENT_POINTS / self.tile_points())
            .min(MAX_LANE_COST / chunk_cost)
            .min(16);
        for team in [self.rows.team, survey.fit_group(2 * self.group)] {
            if chunks.div_ceil(team) <= most && survey.likes_tiles() {
                self.group = self.group.max(team);
                self.rows.team = team;
                self.rows.unroll = chunks.div_ceil(team);
                self.rows.is_resident = true;
                return true;
            }
        }
        false
    }

    /// Keeps several loads in flight, if there is work enough for all lanes even so.
    fn unroll_chunks(&mut self, survey: &Survey<'_>) {
        if !survey.likes_tiles() {
            return;
        }
        let chunks = self.chunks(survey);
        let chunk_cost = self.point_cost(survey) * self.tile_points();
        let all_chunks = chunks.saturating_mul(self.count_tiles(survey, &self.parallel));
        if all_chunks >= survey.busy_lanes() * UNROLL {
            let most = if self.tile_points() == 1 {
                2 * UNROLL
            } else {
                UNROLL
            };
            // Chunks that are loaded take registers, and those that are only computed do not.
            let reduced = survey.program.reduced_axes();
            let loads_chunks = survey
                .accesses
                .iter()
                .any(|access| access.axes & reduced != 0);
            let room = if loads_chunks {
                MAX_LANE_COST / 4
            } else {
                MAX_LANE_COST
            };
            let limits = [most, chunks.div_ceil(self.rows.team), room / chunk_cost];
            self.rows.unroll = power_of_two_within(limits.into_iter().min().unwrap_or(1));
        }
    }

    fn count_splits(&self, survey: &Survey<'_>) -> usize {
        let tiles = self.count_tiles(survey, &self.parallel);
        let lanes = tiles * self.rows.team;
        let turns = self.chunks(survey) / (self.rows.team * self.rows.unroll);
        // Each group of rows counts its arrivals in a word of its own. Patches need up to four
        // times as many groups as a line.
        let has_counters = 4 * tiles.div_ceil(self.teams()) <= Zeros::LEN;
        if has_later_passes(survey) || 2 * lanes > survey.busy_lanes() || turns < 8 || !has_counters
        {
            return 1;
        }
        // Twice the lanes that keep the device busy are as many as it holds.
        let one_wave =
            2 * survey.busy_lanes() / (tiles.next_multiple_of(self.teams()) * self.rows.team);
        one_wave.clamp(1, turns)
    }

    fn needs_compensation(&self, survey: &Survey<'_>, splits: usize) -> bool {
        let turns = self.chunks(survey) / (self.rows.team * self.rows.unroll * splits);
        let rows_in_tile = self.tile_points() / self.tiles[self.reduced[0]].items;
        let is_matrix_product = rows_in_tile > 4 && survey.has_dot_product();
        // A matrix product has no registers to spare, and adds plainly in other libraries too.
        (turns > MAX_PLAIN_ADDITIONS || splits > 1) && !is_matrix_product
    }
}

/// Whether anything along a row needs the result of a reduction of it.
pub(super) fn has_later_passes(survey: &Survey<'_>) -> bool {
    let program = survey.program;
    let passes = program.passes();
    let reduced = program.reduced_axes();
    let mut stores_along_rows = program
        .stores
        .iter()
        .zip(survey.accesses.iter().filter(|access| access.is_store));
    passes.iter().any(|&pass| pass > 1)
        || stores_along_rows.any(|(store, access)| {
            access.axes & reduced != 0
                && store
                    .operands()
                    .any(|operand| passes[operand.position()] > 0)
        })
}
