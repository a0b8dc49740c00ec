//! Reductions along an axis.

use anyhow::Result;
use gpu_hl::AsView;
use rayon::prelude::*;

use super::{Row, Setup};
use crate::data::{check_sums, random};
use crate::timing::{Times, Work};

pub(super) const ROWS: &[Row] = &[Row {
    name: "prim-columns",
    device: "cuda",
    run: columns,
}];

fn columns(setup: &Setup) -> Result<Times> {
    const COLUMNS: usize = 1 << 14;
    const STRIP: usize = 1 << 8;
    let stream = &setup.stream;
    let rows = setup.size(1 << 14);
    let items = random(rows * COLUMNS, 1, |rng| rng.f32());
    let matrix = stream.upload(&items)?.shaped(&[rows, COLUMNS])?;
    let ours = || stream.sum_axes(&matrix, &[0]);
    let times = setup.compare_with_copy(
        Work::on(stream, ours),
        (rows + 1) * COLUMNS * size_of::<f32>(),
    )?;

    // Each core sums a strip of adjacent columns, in `f64`.
    let strips = (0..COLUMNS / STRIP).into_par_iter().flat_map_iter(|strip| {
        let mut sums = [0.0; STRIP];
        for row in items.chunks(COLUMNS) {
            sums.iter_mut()
                .zip(&row[strip * STRIP..])
                .for_each(|(sum, &item)| *sum += f64::from(item));
        }
        sums.map(|sum| sum as f32)
    });
    check_sums(&stream.download(&ours()?)?, &strips.collect::<Vec<_>>())?;
    Ok(times)
}
