//! Between the order of memory, where each lane's few scalars lie side by side, and vectors that
//! hold the same scalar of several lanes.

use super::Emitter;
use super::form::{Clif, Vectors};

impl Emitter<'_, '_> {
    /// The vectors of each column, from those of `rows` of so many `columns`, a power of two.
    pub(super) fn deinterleave(&mut self, rows: &[Clif], columns: usize) -> Vec<Vectors> {
        if columns == 1 {
            return vec![rows.into()];
        }
        let [even, odd] = [0, 1].map(|parity| {
            let half: Vectors = rows
                .chunks(2)
                .map(|pair| self.pick_lanes([pair[0], pair[1]], |lane, _| 2 * lane + parity))
                .collect();
            self.deinterleave(&half, columns / 2)
        });
        even.into_iter().zip(odd).flat_map(<[_; 2]>::from).collect()
    }

    /// The inverse of [`deinterleave`](Self::deinterleave).
    pub(super) fn interleave(&mut self, columns: &[Vectors]) -> Vectors {
        if let [only] = columns {
            return only.clone();
        }
        let [even, odd] = [0, 1].map(|parity| {
            let half: Vec<_> = columns.iter().skip(parity).step_by(2).cloned().collect();
            self.interleave(&half)
        });
        let mut rows = Vectors::new();
        for (x, y) in even.into_iter().zip(odd) {
            for half in 0..2 {
                let source = |lane, lanes| lane % 2 * lanes + half * lanes / 2 + lane / 2;
                rows.push(self.pick_lanes([x, y], source));
            }
        }
        rows
    }

    /// The same lanes in the opposite order.
    pub(super) fn reversed(&mut self, vectors: &[Clif]) -> Vectors {
        let backwards = vectors.iter().rev();
        backwards
            .map(|&vector| self.pick_lanes([vector; 2], |lane, lanes| lanes - 1 - lane))
            .collect()
    }

    /// `source` gets a lane of the result and the lanes in a vector, and gives a lane of `from`.
    fn pick_lanes(&mut self, from: [Clif; 2], source: impl Fn(u8, u8) -> u8) -> Clif {
        let ty = self.type_of(from[0]);
        let size = ty.lane_type().bytes() as u8;
        self.pick_bytes(ty, from, |byte| {
            source(byte / size, 16 / size) * size + byte % size
        })
    }
}
