//! The schedule of a program with a matrix product, in which a group takes each tile of the result.

use super::survey::Survey;
use super::{Hardware, Schedule};
use crate::lang::tiles::WARP;

impl Schedule {
    /// Tells whether the program has a product.
    pub(super) fn share_tiles(&mut self, survey: &Survey<'_>, hardware: Hardware<'_>) -> bool {
        let Some((id, product, _)) = survey.program.product() else {
            return false;
        };
        // With fewer lanes than were planned, each holds more rows of the same tile.
        let planned = product.tiling.lanes;
        self.group = hardware.fit_group(planned).clamp(WARP, planned);
        self.groups_per_unit = Some(product.tiling.resident);
        self.rows.team = self.group;
        self.reduced.clear();

        // The work after the product takes runs of adjacent results, none of which straddles an
        // edge.
        let widest = hardware.vector(survey.program.dtype(id).size());
        self.vector = widest.min(1 << survey.extent(1).trailing_zeros());
        self.tiles[1].items = self.vector;
        true
    }
}
