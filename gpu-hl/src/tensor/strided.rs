//! Arrays of other libraries, which have any strides, as views of flat memory.

use super::Site;
use super::graph::{IndexMap, Move, Untyped};
use crate::Result;

/// The run of memory from the lowest element of a strided array to its highest.
pub(super) struct Footprint {
    /// The position in it of the element whose coordinates are all 0.
    pub origin: usize,
    /// Its length in elements.
    pub len: usize,
}

impl Footprint {
    /// Of an array that has elements. Nothing if that is too long to address.
    pub(super) fn of(shape: &[usize], strides: &[i64]) -> Option<Self> {
        let mut origin = 0usize;
        let mut len = 1usize;
        for (&extent, &stride) in shape.iter().zip(strides).filter(|(extent, _)| **extent > 1) {
            let reach = usize::try_from(stride.unsigned_abs())
                .ok()?
                .checked_mul(extent - 1)?;
            len = len.checked_add(reach)?;
            if stride < 0 {
                origin += reach;
            }
        }
        Some(Self { origin, len })
    }

    /// The array, as a view of a tensor of one axis that holds this footprint.
    pub(super) fn view(
        &self,
        site: Site,
        flat: &Untyped,
        shape: &[usize],
        strides: &[i64],
    ) -> Result<Untyped> {
        let moves = shape
            .iter()
            .zip(strides)
            .map(|(&extent, &stride)| Move::along(0, stride, extent));
        let mut map = IndexMap::from_start(moves, 1);
        map.starts[0] = self.origin as i64;
        if map.keeps_all(shape, flat.shape()) {
            return flat.reshaped(site, shape);
        }
        flat.viewed(site, map, shape)
    }
}
