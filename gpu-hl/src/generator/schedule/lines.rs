//! The schedule of a program with Fourier transforms, in which a team takes each line.

use super::survey::Survey;
use super::{Hardware, Schedule};
use crate::fourier::Arrangement;

impl Schedule {
    /// Tells whether the program has a transform.
    pub(super) fn share_lines(&mut self, survey: &Survey<'_>, hardware: Hardware<'_>) -> bool {
        let Some((id, transform, _)) = survey.program.transforms().next() else {
            return false;
        };
        let item_bytes = 2 * survey.program.dtype(id).real().size();
        let lines = self.count_tiles(survey, &self.parallel);
        let arrangement = Arrangement::new(hardware.target, transform, item_bytes, lines);

        self.group = arrangement.group_size().iter().product();
        self.reduced.clear();
        match &arrangement {
            Arrangement::Panel(panel) => self.repeats = panel.depth,
            Arrangement::Bundles(bundles) => {
                self.rows.team = bundles.radices.team;
                if transform.is_real {
                    // A lane has a real signal's items in pairs.
                    self.tiles[0].items = 2;
                    self.vector = 2;
                }
            }
        }
        self.lines = Some(arrangement);
        true
    }
}
