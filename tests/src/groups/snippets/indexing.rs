//! Reading and writing at any index.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{counting, holds, map};
use crate::harness::{Context, same};

pub(super) fn idx_and_n(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let signed_and_long = "c[idx] = (idx - 1) * N * 1000000000 + (idx - N < 0);";
    same(
        &map(&stream, signed_and_long, &[0u8; 3])?,
        &[-2_999_999_999i64, 1, 3_000_000_001],
    )?;
    let own_copies = "long own = idx; N -= 1; idxA = N - idxB; c[own] = 10 * a[idx] + N;";
    same(&map(&stream, own_copies, &[1, 2, 3])?, &[32, 22, 12])
}

pub(super) fn gather_and_scatter(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let n = if context.is_slow() { 1_031 } else { 100_003 };
    // `n` is prime, so this is a permutation.
    let places: Vec<u32> = (0..n).map(|i| (i * 389 + 5) % n).collect();
    let (a, b) = (
        counting(&stream, &[n as usize], Order::RowMajor)?,
        stream.upload(&places)?,
    );
    let gathered = Snippet::binary("c[idx] = a[b[idx]];")?.run_as::<u32>(&stream, &a, &b)?;
    holds(
        &stream,
        &gathered,
        &places.iter().map(|place| place + 1).collect::<Vec<_>>(),
    )?;
    let back = Snippet::binary("c[b[idx]] = a[idx];")?.run(&stream, &gathered, &b)?;
    holds(&stream, &back, &(1..=n).collect::<Vec<_>>())?;

    // An element reads its own writes, however it spells the index.
    same(
        &map(
            &stream,
            "c[idx] = 5; c[a[idx]] += 1; c[idx] *= 2;",
            &[0, 1, 2, 3, 4],
        )?,
        &[12; 5],
    )?;
    same(
        &map(
            &stream,
            "if (idx == 0) for (long i = 0; i < N; i++) c[0] += a[i];",
            &[1, 2, 3],
        )?,
        &[6, 0, 0],
    )
}

pub(super) fn colliding_writes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let n = if context.is_slow() { 40 } else { 100_000 };
    // The halves of each value are equal, which shows a mixture of two.
    let values: Vec<u64> = (1..=n).map(|i| i << 32 | i).collect();
    let c: Vec<u64> = map(&stream, "c[idx % 4] = a[idx];", &values)?;
    for (place, found) in c[..4].iter().enumerate() {
        ensure!(
            values[place..]
                .iter()
                .step_by(4)
                .any(|value| value == found),
            "nothing wrote {found:#x} to {place}"
        );
    }
    same(&c[4..], &vec![0; values.len() - 4])
}

/// One lane reads and writes an element's real part while another does so with its imaginary part.
pub(super) fn two_parts_of_one_element(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "c[idx].re += a[idx]; c[N - 1 - idx].im -= a[idx];";
    let found: Vec<Complex<f32>> = map(&stream, text, &[1f32, 2.0, 3.0, 4.0])?;
    same(
        &found,
        &[1.0, 2.0, 3.0, 4.0].map(|re| Complex::new(re, re - 5.0)),
    )
}

/// They are 0 even where the memory has just held something else.
pub(super) fn unwritten_elements(context: &Context) -> Result<()> {
    const N: usize = 1_027;
    let (stream, pool) = (context.device.stream()?, context.device.pool());
    let a = stream.upload(&[7u32; N])?;
    let check = |text: &str, is_written: fn(usize) -> bool| {
        let snippet = Snippet::unary(text)?;
        pool.trim();
        drop(stream.upload(&[0xdead_beef_u32; N])?);
        stream.wait()?;
        let hits = pool.stats().hits;
        let c = snippet.run(&stream, &a)?;
        ensure!(
            pool.stats().hits > hits,
            "the output's memory was not recycled"
        );
        holds(
            &stream,
            &c,
            &(0..N)
                .map(|i| if is_written(i) { 7 } else { 0 })
                .collect::<Vec<_>>(),
        )
        .context(text.to_owned())
    };
    check("if (0) c[idx] = a[idx];", |_| false)?;
    check("if (idx % 3) c[idx] = a[idx];", |i| i % 3 != 0)?;
    check("if (idx > 1000) return; c[idx] = a[idx];", |i| i <= 1000)?;
    check("for (int i = 0; i < idx % 2; i++) c[idx] = a[idx];", |i| {
        i % 2 == 1
    })?;
    check("c[idx] += a[idx];", |_| true)?;
    check("if (idx < 9) c[2 * idx] = a[idx];", |i| {
        i < 18 && i % 2 == 0
    })?;
    check("if (idx == 0) c[idx] = a[idx] + c[N - 1];", |i| i == 0)
}
