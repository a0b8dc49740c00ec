//! Copies tiles from a buffer to shared memory in the background, 16 bytes at a time.
//!
//! Matrix units wait while a lane starts its copies. So all that the steps of a loop have in common
//! is worked out before the loop, and a step takes about three instructions for each chunk.

use super::matrix::{Chunks, Matrix};
use super::memory::Region;
use super::ptx::{self, Extent};
use super::{WIDE, lane, lanes};
use crate::lang::expansion::{eq, lt};
use crate::lang::staged::{constant, either, when};
use crate::lang::{Val, select};

/// For tiles that follow one another along an axis of a matrix.
pub(super) struct Copier {
    axis: usize,
    /// Whether the rows of each tile start on multiples of 16 bytes, and have no gaps.
    pub is_possible: Val<bool>,
    /// The address of the first tile, and that of the lane's first chunk of it.
    address: Val<u64>,
    own_address: Val<u64>,
    /// The bytes from a row to the next, and from a tile to the next.
    pitch: Val<u64>,
    advance: Val<u64>,
    /// How many rows and columns of the first tile are within the matrix.
    overlap: [Val<u32>; 2],
    /// How many tiles are whole along the axis, and how much of the next is within the matrix.
    whole_tiles: Val<u32>,
    rest: Val<u32>,
}

impl Copier {
    /// For tiles like `region`, from `origin` on. Nothing if the target or the matrix has no such
    /// copies.
    pub(super) fn new(
        matrix: &Matrix,
        origin: [Val<usize>; 2],
        axis: usize,
        region: &Region,
    ) -> Option<Self> {
        let chunks = Chunks::of(region);
        let item_bytes = region.layout.item_bytes();
        let start = matrix
            .address()
            .filter(|_| chunks.len * item_bytes == WIDE)?;

        let bytes = |items: Val<usize>| items.cast::<u64>() * Val::from(item_bytes as u64);
        let address = start + bytes(matrix.index(origin, [constant(0); 2]));
        let pitch = bytes(matrix.strides[0]);
        let is_aligned = eq(
            (address | pitch).cast::<u32>() % constant(WIDE),
            constant(0),
        );

        let side = Val::from(region.layout.shape[axis]);
        let ahead = matrix.extents[axis].saturating_sub(origin[axis]);
        let own = chunks.start(lane());
        Some(Self {
            axis,
            is_possible: is_aligned & eq(matrix.strides[1], 1.into()),
            address,
            own_address: address + distance(pitch, own, region),
            pitch,
            advance: if axis == 0 {
                side.cast::<u64>() * pitch
            } else {
                bytes(side)
            },
            overlap: matrix.overlap(origin, region.layout.shape),
            whole_tiles: (ahead / side).min((u32::MAX as usize).into()).cast(),
            rest: (ahead % side).cast(),
        })
    }

    /// Starts to fill `region` with the tile of `step`, which is the first or starts within the
    /// matrix. Call it only where it [is possible](Self::is_possible).
    pub(super) fn start(&self, step: Val<u32>, region: &Region) {
        let chunks = Chunks::of(region);
        let mut overlap = self.overlap;
        let side = constant(region.layout.shape[self.axis]);
        overlap[self.axis] = select(lt(step, self.whole_tiles), side, self.rest);
        let further = step.cast::<u64>() * self.advance;

        let any_chunks = || self.start_any_chunks(self.address + further, overlap, region);
        if !lanes().is_multiple_of(chunks.in_row) {
            return any_chunks();
        }
        let ends_on_chunk = eq(overlap[1] % constant(chunks.len), constant(0));
        let whole_chunks = || self.start_whole_chunks(self.own_address + further, overlap, region);
        either(ends_on_chunk, &whole_chunks, &any_chunks);
    }

    /// Where the lanes cover whole rows, so that each stays in the column of its `first` chunk, and
    /// no chunk straddles the matrix's edge.
    fn start_whole_chunks(&self, first: Val<u64>, overlap: [Val<u32>; 2], region: &Region) {
        let chunks = Chunks::of(region);
        let lanes = lanes();
        let at = chunks.start(lane());
        let rows = select(lt(at[1], overlap[1]), overlap[0], constant(0));
        let rows_below = rows.cast::<i32>() - at[0].cast::<i32>();
        for first_chunk in (0..chunks.count).step_by(lanes) {
            let down = first_chunk / chunks.in_row;
            let to = region.address(region.place(at, [down, 0]));
            let from = first + Val::from(down as u64) * self.pitch;
            let extent = Extent::AllOrNothing(lt(Val::from(down as i32), rows_below));
            let rest = chunks.count - first_chunk;
            when((rest < lanes).then(|| lt(lane(), constant(rest))), &|| {
                // SAFETY: it is a chunk of the tile, and is read only if it is within the matrix.
                unsafe { ptx::start_copy(to, from, extent) };
            });
        }
    }

    /// For the tile at the address `first`.
    fn start_any_chunks(&self, first: Val<u64>, overlap: [Val<u32>; 2], region: &Region) {
        Chunks::of(region).for_each(&|at| {
            let rest_of_row =
                overlap[1].saturating_sub(at[1]) * constant(region.layout.item_bytes());
            let bytes = select(
                lt(at[0], overlap[0]),
                rest_of_row.min(constant(WIDE)),
                constant(0),
            );
            let to = region.address(region.place(at, [0, 0]));
            let from = first + distance(self.pitch, at, region);
            // SAFETY: it is a chunk of the tile, and the bytes that are read are within the matrix.
            unsafe { ptx::start_copy(to, from, Extent::Bytes(bytes)) };
        });
    }
}

/// The bytes from a tile's start in its matrix to its item `at`.
fn distance(pitch: Val<u64>, at: [Val<u32>; 2], region: &Region) -> Val<u64> {
    let across = at[1] * constant(region.layout.item_bytes());
    at[0].cast::<u64>() * pitch + across.cast::<u64>()
}
