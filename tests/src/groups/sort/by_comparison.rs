//! The merge sort.

use anyhow::{Context as _, Result};
use gpu_hl::prelude::*;

use super::kit::{Bench, pick, positions, words};
use crate::harness::{same, skip};

/// Compares the high halves. Where the keys have one of the bits of `liars` in common, the answer
/// is arbitrary.
fn less(liars: u32) -> Op<'static, (u32, u32), bool> {
    op!(|x: u32, y: u32| {
        assert!(x != 0 && y != 0, "a comparison was given padding");
        if x & y & liars != 0 {
            (x * 31 + y) * 0x2c1b_3c6d >> 31 == 1
        } else {
            x >> 16 < y >> 16
        }
    })
}

fn sorts(bench: &Bench, keys: &[u32], liars: u32) -> Result<()> {
    let mut expected = positions(keys.len());
    let (mut sorted, mut values) = (bench.guarded(keys)?, bench.guarded(&expected)?);
    bench.litter(keys.len())?;
    bench
        .stream
        .sort_pairs_by(sorted.inner(), values.inner(), less(liars))?;
    if liars == 0 {
        expected.sort_by_key(|&i| keys[i as usize] >> 16);
    } else {
        let mut found = values.download()?;
        expected.clone_from(&found);
        found.sort_unstable();
        same(&found, &positions(keys.len())).context("the pairs are no permutation")?;
    }
    sorted.holds(&pick(keys, &expected))?;
    values.holds(&expected)
}

/// A processor has tiles of its own, and other kernels for rows of over 16 bytes.
pub(super) fn on_a_processor(bench: &Bench) -> Result<()> {
    const TILE: usize = 2048;
    let stream = &bench.stream;
    if !stream.device().target().is_processor() || bench.is_slow {
        return Err(skip("it is for processors"));
    }
    for len in bench.around(&[4, 256, TILE, 3 * TILE]) {
        let keys = words(len, 7, 0x00ff_ffff);
        sorts(bench, &keys, 0).with_context(|| format!("{len} pairs"))?;

        let mut expected = Vec::from_iter(keys.iter().map(|&key| [key; 5]));
        let mut wide = stream.upload(&expected)?;
        stream.sort_by(
            &mut wide,
            op!(|x: [u32; 5], y: [u32; 5]| x[0] >> 16 < y[4] >> 16),
        )?;
        expected.sort_by_key(|row| row[0] >> 16);
        same(&stream.download(&wide)?, &expected).with_context(|| format!("{len} wide keys"))?;
    }
    Ok(())
}

pub(super) fn check(bench: &Bench) -> Result<()> {
    let tile = bench.edges(8).merge_tile;
    for len in [0, 1, 2, 100]
        .into_iter()
        .chain(bench.around(&[tile, 2 * tile]))
    {
        sorts(bench, &words(len, 5, 0x00ff_ffff), 0).with_context(|| format!("{len} pairs"))?;
    }
    let len = if bench.is_slow {
        tile + 300
    } else {
        20 * tile + 300
    };
    for liars in [u32::MAX, 1] {
        sorts(bench, &words(len, 6, u32::MAX), liars)
            .with_context(|| format!("with the liars {liars:#x}"))?;
    }
    if bench.is_slow && !bench.full {
        return Ok(());
    }
    bench.property((0..len, 0..1000u64, 0..16u32), |(len, seed, fewer)| {
        sorts(bench, &words(len, seed, u32::MAX >> fewer), 0)
    })
}
