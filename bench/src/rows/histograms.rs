//! Histograms.

use anyhow::Result;
use gpu_hl::prelude::*;
use gpu_hl::primitives::Bins;

use super::{Row, Setup};
use crate::items::Values;
use crate::peer::{PrimitivePeer, Task};
use crate::timing::{Times, Work, compare};

pub(super) const ROWS: &[Row] = &[Row {
    name: "prim-histogram",
    device: "cuda",
    run: |setup| histogram(setup, 1 << 30, Values::Random),
}];

pub(super) fn histogram(setup: &Setup, len: usize, values: Values) -> Result<Times> {
    let stream = &setup.stream;
    let peer = PrimitivePeer::new(setup)?;
    let items = values.items::<u8>(setup.size(len), 1);
    let x = stream.upload(&items)?;
    let mut counts = stream.zeros::<u32>(256)?;
    let theirs = peer.prepare(Task::Histogram(&items))?;
    let times = compare(
        Work::on(stream, || {
            stream.histogram(&x, Bins::even(256, 0, 256), &mut counts)
        }),
        theirs.work(),
    )?;
    theirs.check(0, stream, counts.view())?;
    Ok(times)
}
