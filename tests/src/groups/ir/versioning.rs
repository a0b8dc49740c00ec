//! Loops whose indices are checked before they start fault exactly where they would have otherwise.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;

use crate::harness::{Context, refused, same};

const LEN: usize = 16;

#[kernel]
fn unsigned(x: &[u32], base: u64, stride: u64, turns: u64, sum: &mut [u32]) {
    for k in 0..turns {
        sum[0] += x[base.wrapping_add(k.wrapping_mul(stride))];
    }
}

#[kernel]
fn signed(x: &[u32], base: i32, first: i32, end: i32, sum: &mut [u32]) {
    for k in first..end {
        sum[0] += x[base.wrapping_add(k << 1)];
    }
}

pub(super) fn indices_at_the_edges(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = stream.upload_iter((0..LEN).map(|i| 1u32 << i))?;
    let one_lane = LaunchConfig::grid(1).group(1);
    let check = |sum: &Buffer<u32>, indices: Vec<i128>| {
        let (inside, outside): (Vec<_>, Vec<_>) = indices
            .into_iter()
            .partition(|i| (0..LEN as i128).contains(i));
        same(
            &stream.download_ignoring_faults(sum)?,
            &[inside.iter().map(|i| 1u32 << i).sum()],
        )?;
        match outside.is_empty() {
            true => Ok(stream.download(sum).map(drop)?),
            false => refused(stream.download(sum), &["out of range for `x`"]).map(drop),
        }
    };

    let far = [1 << 32, 1 << 63, u64::MAX];
    for base in [0, 1, 15, 16].into_iter().chain(far) {
        for (stride, turns) in [(1, 0), (0, 3), (5, 4), (1, 16)]
            .into_iter()
            .chain(far.map(|stride| (stride, 3)))
        {
            let mut sum = stream.zeros(1)?;
            unsigned::launch(&stream, one_lane, (&x, base, stride, turns, &mut sum))?;
            let indices = (0..turns)
                .map(|k| base.wrapping_add(k.wrapping_mul(stride)).into())
                .collect();
            check(&sum, indices)
                .with_context(|| format!("from {base}, {turns} steps of {stride}"))?;
        }
    }
    for base in [0, 1, 2, 4, -1, i32::MIN, i32::MAX] {
        for (first, end) in [
            (0, 8),
            (-2, 3),
            (3, -1),
            (i32::MAX - 2, i32::MAX),
            (1 << 30, (1 << 30) + 2),
        ] {
            let mut sum = stream.zeros(1)?;
            signed::launch(&stream, one_lane, (&x, base, first, end, &mut sum))?;
            let indices = (first..end)
                .map(|k| base.wrapping_add(k << 1).into())
                .collect();
            check(&sum, indices).with_context(|| format!("from {base}, over {first}..{end}"))?;
        }
    }
    Ok(())
}
