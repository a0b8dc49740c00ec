//! Tiles for a program that reduces nothing.

use super::survey::{Access, Survey};
use super::{Fit, MAX_LANE_COST, Schedule, Tile, move_to, power_of_two_within};

/// The tiles that a lane takes where it cannot have wide accesses, so that as many bytes are in
/// flight.
const NARROW_REPEATS: usize = 4;

impl Schedule {
    pub(super) fn tile_parallel_axes(&mut self, survey: &Survey<'_>) {
        let Some(fast) = survey.densest(&self.parallel) else {
            return;
        };
        move_to(&mut self.parallel, fast, 0);
        if !survey.likes_tiles() {
            return;
        }

        let room = power_of_two_within(MAX_LANE_COST / self.point_cost(survey));
        self.vector = survey.vector_along(fast);
        if self.parallel.len() == 1 {
            return self.tile_line(survey, fast, room);
        }
        if let Some(slow) = self.stencil_axis(survey) {
            return self.tile_stencil(survey, fast, slow);
        }

        let items = widest_run(survey, fast, self.vector.min(room));
        self.tiles[fast].items = items;
        match self.transposed_axis(survey, fast) {
            Some(slow) => self.tile_transpose(survey, fast, slow, room),
            None if items < self.vector => {
                self.repeats = (NARROW_REPEATS / items).clamp(1, room / items)
            }
            None => {}
        }
    }

    /// There is one axis, and one kernel serves any length of it.
    fn tile_line(&mut self, survey: &Survey<'_>, axis: usize, room: usize) {
        let items = self.vector.min(room);
        let has_whole_axes = self.tile_points() > 1;
        if has_whole_axes {
            // The lane's elements are adjacent already, along those. Several tiles share its
            // set-up.
            self.repeats = NARROW_REPEATS.min(power_of_two_within(room / 4));
        } else if stores_are_aligned(survey, axis, items) {
            let fit = if items > 1 { Fit::Leftover } else { Fit::Exact };
            self.tiles[axis] = Tile { items, fit };
        } else {
            self.repeats = NARROW_REPEATS.min(room);
        }
    }

    /// An axis other than the fastest along which points read their neighbours.
    pub(super) fn stencil_axis(&self, survey: &Survey<'_>) -> Option<usize> {
        let mut slower = self.parallel[1..].iter().copied();
        slower.find(|&axis| survey.stencil_along(axis).0 > 0)
    }

    /// A tall tile loads each neighbour once, and with several steps computes each once.
    fn tile_stencil(&mut self, survey: &Survey<'_>, fast: usize, slow: usize) {
        /// Its points share most of their work, so the tile can seem to cost much more.
        const MAX_COST_BEFORE_SHARING: usize = 6 * MAX_LANE_COST;

        let cost = self.point_cost(survey);
        let width = widest_run(survey, fast, self.vector.min(4));
        self.tiles[fast].items = width;

        let (buffers, span) = survey.stencil_along(slow);
        let wanted = if span > 2 { 8 } else { 4 };
        let tiles = self.count_tiles(survey, &self.parallel);
        let limits = [
            wanted / buffers,
            MAX_COST_BEFORE_SHARING / (cost * width),
            survey.extent(slow),
            4 * tiles / survey.busy_lanes(),
        ];
        let height = power_of_two_within(limits.into_iter().min().unwrap_or(1));
        self.tiles[slow] = Tile::covering(survey.extent(slow), height);
        self.use_patches(survey, slow, 32);
        // With fewer lanes on a unit, none would compute while the others load.
        self.groups_per_unit = (width * height >= 16).then_some(2);
    }

    /// An axis along which a large access is dense, while it is scattered along the fastest.
    pub(super) fn transposed_axis(&self, survey: &Survey<'_>, fast: usize) -> Option<usize> {
        let is_scattered = |access: &&Access<'_>| {
            survey
                .stride(access, fast)
                .is_some_and(|stride| stride != 0)
                && !survey.is_dense(access, fast)
        };
        survey
            .accesses
            .iter()
            .filter(is_scattered)
            .find_map(|access| {
                let mut slower = self.parallel[1..].iter().copied();
                slower.find(|&axis| survey.is_dense(access, axis))
            })
    }

    /// A square tile is loaded by rows and by columns with wide accesses, and turned in registers.
    fn tile_transpose(&mut self, survey: &Survey<'_>, fast: usize, slow: usize, room: usize) {
        let width = self.tiles[fast].items.min(8);
        let height = widest_run(survey, slow, self.vector.min(room / width).min(8));
        self.tiles[fast].items = width;
        self.tiles[slow].items = height;
        self.repeats = (NARROW_REPEATS / (width * height)).clamp(1, room);
        self.use_patches(survey, slow, 8);
    }

    /// Lays a group's tiles out in a patch that is at most `width` wide, and tall along `slow`.
    pub(super) fn use_patches(&mut self, survey: &Survey<'_>, slow: usize, width: usize) {
        move_to(&mut self.parallel, slow, 1);
        let [columns, rows] = [0, 1].map(|position| {
            self.count_tiles(survey, &self.parallel[position..=position])
                .next_power_of_two()
        });
        let teams = self.teams();
        // A patch that is larger than the two axes would leave most of its lanes idle.
        if columns * rows >= teams {
            self.patch_width = Some(width.min(columns).max(teams / rows).min(teams));
        }
    }
}

/// The longest run of up to `most` points that divides `axis`, and that stores can move at once.
fn widest_run(survey: &Survey<'_>, axis: usize, most: usize) -> usize {
    let mut items = power_of_two_within(most);
    let suits = |items| {
        let stores = survey.accesses.iter().filter(|access| access.is_store);
        let mut dense = stores.filter(|store| survey.is_dense(store, axis));
        survey.extent(axis).is_multiple_of(items)
            && dense.all(|store| survey.is_aligned(store, axis, items))
    };
    while items > 1 && !suits(items) {
        items /= 2;
    }
    items
}

/// Stores of single elements are slow if neighbouring lanes leave gaps between them.
fn stores_are_aligned(survey: &Survey<'_>, axis: usize, items: usize) -> bool {
    let mut stores = survey.accesses.iter().filter(|access| access.is_store);
    stores.all(|store| !survey.is_dense(store, axis) || survey.is_aligned(store, axis, items))
}
