//! The numbers that tune a reduction of columns.

use crate::{Device, Stream};

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Policy {
    pub group: usize,
    /// How many groups fit on a unit at once. Columns are cut into bands until there are about that
    /// many.
    pub groups_per_unit: usize,
    /// The adjacent columns that a lane takes, which divides their number.
    pub chunk: usize,
    /// The rows that a lane reads before it combines any.
    pub rows_at_once: usize,
    /// The fewest rows that are worth a band.
    least_rows: usize,
    /// Rows of fewer bytes have bands of the least length, so that neighbouring lanes read
    /// neighbouring memory.
    narrow_bytes: usize,
}

impl Policy {
    /// For rows of `columns` items of `bytes`, whose totals may be `compensated`.
    pub(super) fn new(stream: &Stream, bytes: usize, columns: usize, compensated: bool) -> Self {
        let target = stream.device().target();
        let tuning = stream.tuning();
        let [group, groups_per_unit, items] =
            ["group", "resident", "items"].map(tuning.family("columns"));
        let widest = (target.vector_bytes as usize / bytes.max(1))
            .clamp(1, items)
            .ilog2();
        let group = target.fit_group(group);
        let chunk = 1 << widest.min(columns.trailing_zeros());
        let rows_at_once =
            (items * 4 / (chunk * bytes.max(4))).clamp(if compensated { 4 } else { 1 }, 16);
        Self {
            group,
            groups_per_unit,
            chunk,
            rows_at_once,
            least_rows: 32,
            narrow_bytes: 128,
        }
    }

    /// How many of `rows` a lane combines, if `lanes` are at work on each band.
    pub(super) fn band(
        self,
        device: &Device,
        lanes: usize,
        rows: usize,
        row_bytes: usize,
    ) -> usize {
        if row_bytes < self.narrow_bytes {
            return self.least_rows;
        }
        let resident = device.info().compute_units as usize * self.groups_per_unit * self.group;
        rows.div_ceil((resident / lanes).max(1))
            .max(self.least_rows)
    }
}
