//! Primitives with many totals: a histogram, and the sums of a matrix's columns.

use anyhow::Result;
use gpu_hl::prelude::*;
use gpu_hl::primitives::Bins;
use rayon::prelude::*;

use super::{Row, Setup};
use crate::data::{check_sums, random};
use crate::items::Values;
use crate::rival::{Rival, Task};
use crate::timing::{Times, Work, race};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "prim-histogram",
        device: "cuda",
        run: |setup| histogram(setup, 1 << 30, Values::Random),
    },
    Row {
        name: "prim-columns",
        device: "cuda",
        run: columns,
    },
];

pub(super) fn histogram(setup: &Setup, len: usize, values: Values) -> Result<Times> {
    let stream = &setup.stream;
    let rival = Rival::beside(setup)?;
    let items = values.items::<u8>(setup.size(len), 1);
    let x = stream.upload(&items)?;
    let mut counts = stream.zeros::<u32>(256)?;
    let peer = rival.prepare(Task::Histogram(&items))?;
    let times = race(
        Work::on(stream, || {
            stream.histogram(&x, Bins::even(256, 0, 256), &mut counts)
        }),
        peer.work(),
    )?;
    peer.check(0, stream, counts.view()).map(|()| times)
}

fn columns(setup: &Setup) -> Result<Times> {
    const COLUMNS: usize = 1 << 14;
    const STRIP: usize = 1 << 8;
    let stream = &setup.stream;
    let rows = setup.size(1 << 14);
    let items = random(rows * COLUMNS, 1, |rng| rng.f32());
    let matrix = stream.upload(&items)?.shaped(&[rows, COLUMNS])?;
    let ours = || stream.sum_axes(&matrix, &[0]);
    let times = setup.race_copy(
        Work::on(stream, ours),
        (rows + 1) * COLUMNS * size_of::<f32>(),
    )?;

    let strips = (0..COLUMNS / STRIP).into_par_iter().flat_map_iter(|strip| {
        let mut sums = [0.0; STRIP];
        for row in items.chunks(COLUMNS) {
            sums.iter_mut()
                .zip(&row[strip * STRIP..])
                .for_each(|(sum, &item)| *sum += f64::from(item));
        }
        sums.map(|sum| sum as f32)
    });
    check_sums(&stream.download(&ours()?)?, &strips.collect::<Vec<_>>()).map(|()| times)
}
