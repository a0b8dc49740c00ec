//! A lesson in tiles: a matrix product with a bias and a rectifier, in one kernel.
//!
//! The same kernel uses matrix units where a device has them, and multiply-adds elsewhere. For a
//! plain product, `Tensor::matmul` does all this for you.

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::prelude::*;

/// How the work is cut up.
#[derive(Clone, Copy, Debug, Data)]
struct Tiles {
    lanes: usize,
    /// Of the result, for one group. The rows are a multiple of half the lanes.
    rows: usize,
    columns: usize,
    /// How far one step goes along the inner axis.
    depth: usize,
}

/// `c = max(a b + bias, 0)`, with one item of `bias` for each column.
#[kernel(group = tiles.lanes)]
fn layer(
    #[host] tiles: Tiles,
    a: &NdSlice<bf16, 2>,
    b: &NdSlice<bf16, 2>,
    bias: &[f32],
    c: &mut NdSlice<f32, 2>,
) {
    // A whole group works on one tile of the result. No line here names a lane.
    let row = group_id() * tiles.rows;
    let column = group_id_along(1) * tiles.columns;

    // That tile needs a band of `a`'s rows and one of `b`'s columns. They come in steps, and the
    // next are loaded while one is multiplied. Beyond a matrix's edge there are zeros.
    let left = a
        .as_matrix()
        .tiles_across([row, 0], [tiles.rows, tiles.depth]);
    let right = b
        .as_matrix()
        .tiles_down([0, column], [tiles.depth, tiles.columns]);
    let mut sums = matrix_tile([tiles.rows, tiles.columns], 0.0f32);
    sums.add_products(left, right);

    // A tile of one row is broadcast.
    let bias = bias
        .as_matrix([1, bias.len()])
        .load([0, column], [1, tiles.columns]);
    let results = (sums + bias.read()).map(|sum| sum.max(0.0));

    // Only what lies within `c` is stored.
    c.as_matrix().store([row, column], results);
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let stream = device.stream()?;
    let is_gpu = device.info().kind == DeviceKind::Gpu;
    let [rows, inner, columns] = if is_gpu {
        [4000, 2000, 6000]
    } else {
        [100, 50, 70]
    };
    // Large tiles load each item less often, but need the shared memory of a recent GPU.
    let tiles = match device.target().matrix_units {
        true => Tiles {
            lanes: 128,
            rows: 128,
            columns: 128,
            depth: 64,
        },
        false => Tiles {
            lanes: 64,
            rows: 32,
            columns: 32,
            depth: 16,
        },
    };

    // Small whole numbers make every order of adding exact.
    let whole_numbers = |count: usize, period: usize| {
        let number = |i: usize| bf16::from_f32((i % period) as f32 - 5.0);
        Vec::from_iter((0..count).map(number))
    };
    let a = whole_numbers(rows * inner, 13);
    let b = whole_numbers(inner * columns, 11);
    let bias = Vec::from_iter((0..columns).map(|column| column as f32));
    let on_a = Array::new(stream.upload(&a)?, &[rows, inner], Order::RowMajor)?;
    let on_b = Array::new(stream.upload(&b)?, &[inner, columns], Order::RowMajor)?;
    let on_bias = stream.upload(&bias)?;
    let mut c = Array::new(
        stream.zeros(rows * columns)?,
        &[rows, columns],
        Order::RowMajor,
    )?;

    let config = LaunchConfig::grid([rows.div_ceil(tiles.rows), columns.div_ceil(tiles.columns)]);
    let mut run = || {
        let start = Instant::now();
        layer::launch(&stream, config, tiles, (&on_a, &on_b, &on_bias, &mut c))?;
        stream.wait().map(|()| start.elapsed())
    };
    // The first run compiles the kernel.
    let time = run()?.min(run()?);

    let c = stream.download(&c)?;
    for i in (0..c.len()).step_by(c.len() >> 14 | 1) {
        let (row, column) = (i / columns, i % columns);
        let term = |k: usize| a[row * inner + k].to_f32() * b[k * columns + column].to_f32();
        let expected = ((0..inner).map(term).sum::<f32>() + bias[column]).max(0.0);
        ensure!(c[i] == expected, "element {i} is {}, not {expected}", c[i]);
    }
    let rate = 2.0 * (rows * inner * columns) as f64 / time.as_secs_f64() / 1e9;
    println!(
        "ok: {rows} x {inner} times {inner} x {columns} in {time:.2?}, {rate:.1} GFLOP/s on {device}"
    );
    Ok(())
}
