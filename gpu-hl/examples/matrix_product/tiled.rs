//! A product of row-major `f32` matrices, in tiles.
//!
//! A group computes one tile of the result, and each lane keeps its share of that in registers. While the group
//! multiplies one slab of the inputs from shared memory, it fetches the next into the other half of that memory.

use gpu_hl::prelude::*;

/// How the work is cut up. The matrices' extents must be multiples of these.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiles {
    /// Of the result, for a group.
    pub rows: usize,
    pub columns: usize,
    /// The columns of `a` and rows of `b` in a slab.
    pub depth: usize,
    /// Of the result, for a lane: multiples of 4.
    pub lane_rows: usize,
    pub lane_columns: usize,
    /// How many groups should fit on a compute unit.
    pub groups: usize,
}

impl Tiles {
    pub(crate) const DEFAULT: Self =
        Self { rows: 128, columns: 128, depth: 8, lane_rows: 8, lane_columns: 8, groups: 2 };

    fn lanes(self) -> usize {
        self.rows / self.lane_rows * (self.columns / self.lane_columns)
    }

    pub(crate) fn config(self, rows: usize, columns: usize) -> LaunchConfig {
        LaunchConfig::grid([columns / self.columns, rows / self.rows])
    }
}

/// `c = a b`, where `a` has `inner` columns.
#[kernel(group = tiles.lanes(), groups_per_unit = tiles.groups)]
pub(crate) fn product(#[host] tiles: Tiles, inner: u32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let (rows, columns, depth, lane) = (tiles.rows, tiles.columns, tiles.depth, local_index());
    // Indices into the matrices count fours of floats.
    let (a_row, b_row) = (inner / 4, (group_count() * columns / 4) as u32);
    let (top, left) = ((group_id_along(1) * rows) as u32, (group_id() * columns / 4) as u32);
    // The slab of `a` is kept transposed. Longer rows spread its writes over the banks.
    let pitch = rows + 4;
    let mut a_slabs = Shared::<[f32]>::with_len(2 * depth * pitch);
    let mut b_slabs = Shared::<[f32]>::with_len(2 * depth * columns);

    let fetch = |slab: u32| {
        let from_a = Items::from_fn(rows * depth / 4 / group_lanes(), |i| {
            let (row, k) = divide(i * group_lanes() + lane, depth / 4);
            a.chunk((top + row as u32) * a_row + slab * (depth / 4) as u32 + k as u32, 4).to_array::<4>()
        });
        let from_b = Items::from_fn(columns * depth / 4 / group_lanes(), |i| {
            let (k, column) = divide(i * group_lanes() + lane, columns / 4);
            b.chunk((slab * depth as u32 + k as u32) * b_row + left + column as u32, 4).to_array::<4>()
        });
        host!((from_a, from_b))
    };
    let keep =
        |a_slabs: &mut [f32], b_slabs: &mut [f32], half: usize, from_a: Items<[f32; 4]>, from_b: Items<[f32; 4]>| {
            #[unroll]
            for (i, four) in from_a.iter().enumerate() {
                let (row, k) = divide(i * group_lanes() + lane, depth / 4);
                #[unroll]
                for j in 0..4 {
                    a_slabs[(half * depth + 4 * k + j) * pitch + row] = four[j];
                }
            }
            #[unroll]
            for (i, four) in from_b.iter().enumerate() {
                b_slabs.chunk(half * depth * columns / 4 + i * group_lanes() + lane, 4).copy_from_slice(&four);
            }
        };

    // Each 32 lanes are 4 by 8, and a lane's fours lie that far apart, so that their reads do not conflict.
    let (down, across) = divide(lane / 32, columns / (8 * tiles.lane_columns));
    let first_row = down * tiles.lane_rows + lane % 32 / 8;
    let first_column = across * 2 * tiles.lane_columns + lane % 8;
    let mut sums = items![0.0; tiles.lane_rows * tiles.lane_columns];

    let (from_a, from_b) = fetch(0);
    keep(&mut a_slabs, &mut b_slabs, 0, from_a, from_b);
    let slabs = inner / depth as u32;
    for slab in 0..slabs {
        barrier();
        let (from_a, from_b) = fetch((slab + 1).min(slabs - 1));
        let half = (slab % 2) as usize;
        #[unroll]
        for k in 0..depth {
            let x = fours(&a_slabs, (half * depth + k) * (pitch / 4) + first_row, 4, tiles.lane_rows);
            let y = fours(&b_slabs, (half * depth + k) * (columns / 4) + first_column, 8, tiles.lane_columns);
            #[unroll]
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = x[i / y.len()].mul_add(y[i % y.len()], *sum);
            }
        }
        keep(&mut a_slabs, &mut b_slabs, 1 - half, from_a, from_b);
    }

    #[unroll]
    for (i, four) in sums.chunks_exact(4).enumerate() {
        let (row, column) = divide(i, tiles.lane_columns / 4);
        let row = top + (4 * (first_row + row / 4 * 4) + row % 4) as u32;
        c.chunk(row * b_row + left + (first_column + 8 * column) as u32, 4).copy_from_slice(&four);
    }
}

#[device]
fn divide(x: usize, by: usize) -> (usize, usize) {
    (x / by, x % by)
}

/// `count` floats, read in fours that are `step` fours apart.
#[device]
fn fours(slab: &[f32], first: usize, step: usize, count: usize) -> Items<f32> {
    let mut floats = items![0.0; count];
    #[unroll]
    for (i, four) in floats.chunks_exact(4).enumerate() {
        four.copy_from_slice(&slab.chunk(first + i * step, 4));
    }
    floats
}
