//! A product of row-major `f32` matrices, in tiles.
//!
//! A group computes one tile of the result, and each lane keeps its share of that in registers.
//! While the group multiplies one slab of the inputs from shared memory, the next is on its way to
//! the other half of that memory.

use gpu_hl::DeviceKind;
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
    const LARGE: Self = Self {
        rows: 128,
        columns: 256,
        depth: 16,
        lane_rows: 8,
        lane_columns: 16,
        groups: 1,
    };
    const SMALL: Self = Self {
        rows: 128,
        columns: 128,
        depth: 8,
        lane_rows: 8,
        lane_columns: 8,
        groups: 2,
    };

    /// A GPU that has the shared memory for large tiles also has the registers.
    pub(crate) fn fitting(device: &Device) -> Self {
        let is_large =
            device.info().kind == DeviceKind::Gpu && device.target().max_shared_bytes >= 96 << 10;
        if is_large { Self::LARGE } else { Self::SMALL }
    }

    fn lanes(self) -> usize {
        self.rows / self.lane_rows * (self.columns / self.lane_columns)
    }

    /// Groups go down a band of up to 8 tiles before they go across, so that those that run
    /// together share their inputs.
    pub(crate) fn config(self, rows: usize, columns: usize) -> LaunchConfig {
        let band = 1 << (rows / self.rows).trailing_zeros().min(3);
        LaunchConfig::grid([band, columns / self.columns, rows / self.rows / band])
    }
}

/// `c = a b`, where `a` has `inner` columns.
#[kernel(group = tiles.lanes(), groups_per_unit = tiles.groups)]
pub(crate) fn product(#[host] tiles: Tiles, inner: u32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let (rows, columns, depth, lane) = (tiles.rows, tiles.columns, tiles.depth, local_index());
    // Indices into the matrices count fours of floats.
    let (a_row, b_row) = (inner / 4, (group_count_along(1) * columns / 4) as u32);
    let top = ((group_id_along(2) * group_count() + group_id()) * rows) as u32;
    let left = (group_id_along(1) * columns / 4) as u32;
    let slabs = inner / depth as u32;
    // The slab of `a` is kept transposed. Longer rows spread its writes over the banks.
    let pitch = rows + 4;
    let mut a_slabs = Shared::<[f32]>::with_len(2 * depth * pitch);
    let mut b_slabs = Shared::<[f32]>::with_len(2 * depth * columns);

    let mut from_a = items![[0.0; 4]; rows * depth / 4 / group_lanes()];
    let mut from_b = items![[0.0; 4]; columns * depth / 4 / group_lanes()];
    let fetch = |from_a: &mut Items<[f32; 4]>, from_b: &mut Items<[f32; 4]>, slab: u32| {
        let slab = slab.min(slabs - 1);
        #[unroll]
        for (i, four) in from_a.iter_mut().enumerate() {
            let (row, k) = divide(i * group_lanes() + lane, depth / 4);
            *four = a
                .chunk(
                    (top + row as u32) * a_row + slab * (depth / 4) as u32 + k as u32,
                    4,
                )
                .to_array::<4>();
        }
        #[unroll]
        for (i, four) in from_b.iter_mut().enumerate() {
            let (k, column) = divide(i * group_lanes() + lane, columns / 4);
            *four = b
                .chunk(
                    (slab * depth as u32 + k as u32) * b_row + left + column as u32,
                    4,
                )
                .to_array::<4>();
        }
    };
    let keep = |a_slabs: &mut [f32],
                b_slabs: &mut [f32],
                half: usize,
                from_a: &Items<[f32; 4]>,
                from_b: &Items<[f32; 4]>| {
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
            b_slabs
                .chunk(half * depth * columns / 4 + i * group_lanes() + lane, 4)
                .copy_from_slice(&four);
        }
    };

    // Each 32 lanes are 4 by 8, and a lane's fours lie that far apart, so that their reads do not
    // conflict.
    let (down, across) = divide(lane / 32, columns / (8 * tiles.lane_columns));
    let first_row = down * tiles.lane_rows + lane % 32 / 8;
    let first_column = across * 2 * tiles.lane_columns + lane % 8;
    let mut sums = items![0.0; tiles.lane_rows * tiles.lane_columns];

    let read = |a_slabs: &[f32], b_slabs: &[f32], k: usize| {
        let x = fours(a_slabs, k * (pitch / 4) + first_row, 4, tiles.lane_rows);
        let y = fours(
            b_slabs,
            k * (columns / 4) + first_column,
            8,
            tiles.lane_columns,
        );
        host!((x, y))
    };

    // Every load is made a step before its use: a slab ahead from the matrices, and one `k` ahead
    // from shared memory.
    fetch(&mut from_a, &mut from_b, 0);
    keep(&mut a_slabs, &mut b_slabs, 0, &from_a, &from_b);
    fetch(&mut from_a, &mut from_b, 1);
    barrier();
    let (mut x, mut y) = read(&a_slabs, &b_slabs, 0);
    for slab in 0..slabs {
        let half = (slab % 2) as usize;
        #[unroll]
        for k in 1..depth + 1 {
            if k == depth {
                keep(&mut a_slabs, &mut b_slabs, 1 - half, &from_a, &from_b);
                fetch(&mut from_a, &mut from_b, slab + 2);
                barrier();
            }
            let (next_x, next_y) = read(
                &a_slabs,
                &b_slabs,
                select(k < depth, half * depth + k, (1 - half) * depth),
            );
            add_products(&mut sums, &x, &y);
            x.copy_from_slice(&next_x);
            y.copy_from_slice(&next_y);
        }
    }

    #[unroll]
    for (i, four) in sums.chunks_exact(4).enumerate() {
        let (row, column) = divide(i, tiles.lane_columns / 4);
        let row = top + (4 * (first_row + row / 4 * 4) + row % 4) as u32;
        c.chunk(row * b_row + left + (first_column + 8 * column) as u32, 4)
            .copy_from_slice(&four);
    }
}

/// Adds each `x[i] * y[j]` to its sum. The columns are walked down and up in turn, so that each
/// product shares a factor with the last, which spares a register's read.
#[device]
fn add_products(sums: &mut Items<f32>, x: &Items<f32>, y: &Items<f32>) {
    #[unroll]
    for n in 0..sums.len() {
        let (j, step) = divide(n, x.len());
        let i = select(j % 2 == 0, step, x.len() - 1 - step);
        sums[i * y.len() + j] = x[i].mul_add(y[j], sums[i * y.len() + j]);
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
