//! The peers of the `host-` rows: plain Rust on rayon, into memory that is allocated beforehand.

use rayon::prelude::*;

/// How many items a task takes, where the work has no rows to share out.
const CHUNK: usize = 1 << 14;

pub(super) fn two_a_plus_b(a: &[f32], b: &[f32], c: &mut [f32]) {
    (c, a, b)
        .into_par_iter()
        .for_each(|(c, a, b)| *c = 2.0 * a + b);
}

pub(super) fn gelu(x: &[f32], y: &mut [f32]) {
    (y, x).into_par_iter().for_each(|(y, &x)| {
        *y = 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh());
    });
}

/// Gives each cell that is not on the border the mean of itself and its four neighbours.
pub(super) fn smooth(width: usize, old: &[f32], new: &mut [f32]) {
    let inner_rows = new[width..old.len() - width].par_chunks_mut(width);
    inner_rows.enumerate().for_each(|(y, new)| {
        // Slices of one length let the compiler drop the bounds checks, and vectorise the loop.
        let above = &old[y * width..][..width];
        let row = &old[(y + 1) * width..][..width];
        let below = &old[(y + 2) * width..][..width];
        let new = &mut new[..width];
        for x in 1..width - 1 {
            new[x] = 0.2 * (row[x] + row[x - 1] + row[x + 1] + above[x] + below[x]);
        }
    });
}

/// A body is its position and its mass. There is no `mul_add`, which is a call into the C library
/// unless the program is built for one kind of processor.
pub(super) fn accelerate(softening: f32, bodies: &[[f32; 4]], accelerations: &mut [[f32; 4]]) {
    (accelerations, bodies)
        .into_par_iter()
        .for_each(|(acceleration, me)| {
            let mut sum = [0.0; 4];
            for other in bodies {
                let d = [other[0] - me[0], other[1] - me[1], other[2] - me[2]];
                let square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening;
                let pull = other[3] / (square * square.sqrt());
                for axis in 0..3 {
                    sum[axis] += d[axis] * pull;
                }
            }
            *acceleration = sum;
        });
}

/// A sum on one thread. Its eight accumulators let the compiler vectorise it.
fn serial_sum(items: &[f32]) -> f32 {
    let (octets, rest) = items.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for octet in octets {
        for (sum, item) in sums.iter_mut().zip(octet) {
            *sum += item;
        }
    }
    sums.iter().chain(rest).sum()
}

pub(super) fn sum(items: &[f32]) -> f32 {
    items.par_chunks(CHUNK).map(serial_sum).sum()
}

pub(super) fn sum_rows(items: &[f32], sums: &mut [f32]) {
    let rows = items.par_chunks(items.len() / sums.len());
    rows.zip(sums).for_each(|(row, sum)| *sum = serial_sum(row));
}

/// On one thread.
pub(super) fn inclusive_sum(items: &[f32], sums: &mut [f32]) {
    let mut total = 0.0;
    for (sum, item) in sums.iter_mut().zip(items) {
        total += item;
        *sum = total;
    }
}

pub(super) fn select_below(limit: f32, items: &[f32], kept: &mut Vec<f32>) {
    kept.clear();
    kept.par_extend(items.par_iter().filter(|&&item| item < limit));
}

/// Counts in even bins from 0 to 1.
pub(super) fn histogram(samples: &[f32], bins: usize) -> Vec<u32> {
    let zeros = || vec![0; bins];
    let count = |mut counts: Vec<u32>, chunk: &[f32]| {
        for &sample in chunk {
            if (0.0..1.0).contains(&sample) {
                // The product is exact in `f64`, so no sample is rounded into the next bin.
                counts[(f64::from(sample) * bins as f64) as u32 as usize] += 1;
            }
        }
        counts
    };
    let add = |mut totals: Vec<u32>, counts: Vec<u32>| {
        for (total, count) in totals.iter_mut().zip(counts) {
            *total += count;
        }
        totals
    };
    let chunks = samples.par_chunks(CHUNK);
    chunks.fold(zeros, count).reduce(zeros, add)
}

pub(super) fn sort(keys: &mut [f32]) {
    keys.par_sort_unstable_by(f32::total_cmp);
}

pub(super) fn sort_rows(width: usize, keys: &[f32], sorted: &mut [f32]) {
    let rows = sorted.par_chunks_mut(width).zip(keys.par_chunks(width));
    rows.for_each(|(sorted, keys)| {
        sorted.copy_from_slice(keys);
        sorted.sort_unstable_by(f32::total_cmp);
    });
}

pub(super) fn multiply_csr(
    offsets: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
    y: &mut [f32],
) {
    offsets.par_windows(2).zip(y).for_each(|(ends, y)| {
        let row = ends[0] as usize..ends[1] as usize;
        let entries = columns[row.clone()].iter().zip(&values[row]);
        *y = entries
            .map(|(&column, value)| value * x[column as usize])
            .sum();
    });
}
