//! More elements than 32 bits can count.

use anyhow::{Result, ensure};
use gpu_hl::Error;
use gpu_hl::prelude::*;

use crate::harness::{Context, Due, refused, same, with_memory};

/// The powers of two leave different remainders by this prime, so an index that loses its high bits
/// shows.
const PERIOD: usize = 251;

/// Checks every element of an array that repeats itself.
fn repeats(
    stream: &Stream,
    array: &impl AsView<Item = u8>,
    period: usize,
    value: impl Fn(usize) -> usize,
) -> Result<()> {
    let expected = (0..period)
        .map(|i| value(i) as u8)
        .collect::<Vec<_>>()
        .repeat((64 << 20) / period);
    let mut found = vec![0; expected.len()];
    for start in (0..array.len()).step_by(expected.len()) {
        let count = expected.len().min(array.len() - start);
        stream.copy(&array.slice(start..start + count)?, &mut found[..count])?;
        let first = || {
            found
                .iter()
                .zip(&expected)
                .position(|(found, expected)| found != expected)
                .map(|i| start + i)
        };
        ensure!(
            found[..count] == expected[..count],
            "element {:?} of {} is wrong",
            first(),
            array.len()
        );
    }
    Ok(())
}

fn numbered(stream: &Stream, n: usize) -> Result<Array<u8>> {
    let snippet = Snippet::builder(&format!("c[idx] = idx % {PERIOD};"))
        .output("c")
        .build()?;
    let c = snippet
        .call()
        .shape(&[n])
        .dtype("c", DType::U8)
        .run(stream)?
        .take("c")?;
    repeats(stream, &c, PERIOD, |i| i)?;
    Ok(c)
}

/// Where a kernel changes from 32-bit to 64-bit indices.
pub(super) fn around_2_to_the_31(context: &Context) -> Result<()> {
    with_memory(context, &[1 << 31], || {
        let (stream, snippet) = (
            context.device.stream()?,
            Snippet::unary("c[idx] = a[idx] + (idx + N) / N;")?,
        );
        for n in [(1 << 31) - 1, 1 << 31] {
            let mut a = numbered(&stream, n)?;
            snippet.run_in_place(&stream, &mut a)?;
            repeats(&stream, &a, PERIOD, |i| i + 1)?;
        }
        Ok(())
    })
}

pub(super) fn beyond_2_to_the_32(context: &Context) -> Result<()> {
    const N: u64 = (1 << 32) + 19;
    with_memory(context, &[N, N], || {
        let (stream, n) = (context.device.stream()?, N as usize);
        let a = numbered(&stream, n)?;
        let reversed = Snippet::unary("c[N - 1 - idx] = a[idx];")?.run(&stream, &a)?;
        repeats(&stream, &reversed, PERIOD, |i| (n - 1 - i) % PERIOD)?;

        // A short run can reach far into a table, and a short view can start far into a buffer.
        let look_up = Snippet::builder("c[idx] = t[i[idx]];")
            .input("i")
            .table("t")
            .output("c")
            .build()?;
        let places = stream.upload(&[N - 1, 1 << 32, N])?;
        let c = look_up
            .call()
            .with("i", &places)
            .with("t", &a)
            .run(&stream)?
            .take::<u64>("c")?;
        let (error, kind) = (
            refused(stream.wait(), &[])?,
            Due::OutOfRange {
                array: "t".into(),
                index: N.into(),
                length: N,
            },
        );
        ensure!(
            matches!(&error, Error::Fault(fault) if fault.kind == kind),
            "{error}"
        );
        // The fault has tainted the result.
        refused(stream.download(&c), &["out of range"])?;
        same(
            &stream.download_ignoring_faults(&c)?,
            &[(N - 1) % PERIOD as u64, (1 << 32) % PERIOD as u64, 0],
        )?;
        let end = Snippet::unary("c[idx] = a[idx];")?.run(&stream, &a.slice(n - PERIOD..)?)?;
        repeats(&stream, &end, PERIOD, |i| (n + i) % PERIOD)
    })
}

pub(super) fn broadcast(context: &Context) -> Result<()> {
    const ROWS: usize = 65_539;
    const WIDTH: usize = 65_537;
    with_memory(context, &[ROWS as u64 * WIDTH as u64], || {
        let stream = context.device.stream()?;
        let (column, row) = (
            numbered(&stream, ROWS)?.into_inner().shaped(&[ROWS, 1])?,
            numbered(&stream, WIDTH)?,
        );
        let text = "CoordsNDFromIdx(idx, sSize) pos[1] += 1; long j; IdxNDFromCoords(pos, sSize, j) c[idx] = a[idx] ^ b[j];";
        let c = Snippet::binary(text)?.run(&stream, &column, &row)?;
        repeats(&stream, &c, PERIOD * WIDTH, |i| {
            (i / WIDTH) ^ ((i + 1) % WIDTH % PERIOD)
        })
    })
}
