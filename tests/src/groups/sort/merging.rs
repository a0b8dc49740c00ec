//! Merging two sorted inputs.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{Bench, nans_last, positions, words};
use crate::harness::same;

type Pair = (u32, u32);

/// Compares the keys' high halves, so that equal keys can be told apart.
fn less() -> Op<'static, (Pair, Pair), bool> {
    op!(|x: (u32, u32), y: (u32, u32)| {
        assert!(x.0 != 0 && y.0 != 0, "a comparison was given padding");
        x.0 >> 16 < y.0 >> 16
    })
}

/// The first `middle` keys with the rest, each with its position. Both lengths are on the device,
/// and below the capacities.
fn merged(bench: &Bench, keys: &[u32], middle: usize) -> Result<Vec<Pair>> {
    let (stream, spare) = (&bench.stream, 700);
    let hold = |range: std::ops::Range<usize>| -> Result<_> {
        let [keys, values] = [keys, &positions(keys.len())]
            .map(|all| [&all[range.clone()], &vec![0; spare]].concat());
        Ok((
            stream.upload(&keys)?,
            stream.upload(&values)?,
            stream.upload(&[range.len() as u64])?,
        ))
    };
    let parts = [hold(0..middle)?, hold(middle..keys.len())?];
    let [first, second] = parts
        .each_ref()
        .map(|(keys, values, len)| zip(keys, values).limit(len));
    let room = vec![7; keys.len() + 2 * spare];
    let (mut merged, mut values) = (stream.upload(&room)?, stream.upload(&room)?);
    stream.merge_by(first, second, less(), unzip(&mut merged, &mut values))?;
    let mut pairs = Vec::from_iter(
        stream
            .download(&merged)?
            .into_iter()
            .zip(stream.download(&values)?),
    );
    same(&pairs.split_off(keys.len()), &vec![(7, 7); 2 * spare]).context("after the results")?;
    Ok(pairs)
}

pub(super) fn pairs(bench: &Bench) -> Result<()> {
    let check = |(lens, mask, seed): ((usize, usize), u32, u64)| {
        let mut keys = words(lens.0 + lens.1, seed, mask);
        keys[..lens.0].sort_by_key(|key| key >> 16);
        keys[lens.0..].sort_by_key(|key| key >> 16);
        let mut expected = Vec::from_iter(keys.iter().copied().zip(0..));
        expected.sort_by_key(|pair| pair.0 >> 16);
        same(&merged(bench, &keys, lens.0)?, &expected)
            .with_context(|| format!("{lens:?} keys of {mask:#x}"))
    };
    // A tile of these has 640.
    check(((300, 341), 0x3_ffff, 7))?;
    if bench.is_simulated() {
        return Ok(());
    }
    for (seed, lens) in (0..).zip([(0, 0), (0, 641), (639, 0), (1, 639), (1500, 421)]) {
        check((lens, [u32::MAX, 0x3_ffff][seed as usize % 2], seed))?;
    }
    check(((700, 700), 0xffff, 5))?;
    bench.property(
        ((0..2000usize, 0..2000usize), 0..u32::MAX, 0..1000u64),
        check,
    )
}

pub(super) fn numbers(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    let (first, second) = (
        [0.0, 2.0, -f32::NAN, f32::NAN],
        [f32::NEG_INFINITY, -0.0, 1.0],
    );
    let mut all = [&first[..], &second].concat();
    let (first, second, mut merged) = (
        stream.upload(&first)?,
        stream.upload(&second)?,
        bench.guarded(&all)?,
    );
    stream.merge(&first, &second, merged.inner())?;
    all.sort_by(nans_last);
    merged.holds(&all)?;

    // One input ends before the other begins.
    let mut merged = stream.zeros(3000)?;
    stream.merge(counting(1000..3000u32), counting(0..1000), &mut merged)?;
    same(&stream.download(&merged)?, &positions(3000))?;
    stream.merge(counting(0..0u32), counting(0..0), &mut stream.zeros(0)?)?;

    // A graph cuts the inputs anew at each replay.
    let mut count = stream.upload(&[1500u64])?;
    let [evens, odds] =
        [0u32, 1].map(|odd| counting(0..1500u32).map(op!(move |i: u32| 2 * i + odd)));
    let (graph, ()) = stream
        .device()
        .record(|stream| stream.merge(evens.limit(&count), odds, &mut merged))?;
    stream.replay(&graph)?;
    stream.fill(&mut count, 1)?;
    stream.replay(&graph)?;
    let expected = [0]
        .into_iter()
        .chain((1..3000).step_by(2))
        .chain(1501..3000);
    same(&stream.download(&merged)?, &Vec::from_iter(expected)).context("in a graph")?;

    let error = stream
        .merge(&first, &second, &mut stream.zeros(6)?)
        .err()
        .context("a short output was taken")?;
    ensure!(
        error
            .to_string()
            .contains("a merge needs an output of 7 items, and has 6"),
        "{error}"
    );
    Ok(())
}
