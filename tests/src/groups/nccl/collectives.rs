//! Every call of a communicator. Each rank can work out what all the others have.

use std::fmt::Debug;

use anyhow::{Context as _, Result};
use gpu_hl::Number;
use gpu_hl::cluster::{Communicator, Reduction};
use gpu_hl::prelude::*;

use crate::groups::ir::kit::scramble;
use crate::groups::streams::brake::Brake;
use crate::harness::{refused, same};

const GUARD: u32 = 0xdead_beef;

pub(super) fn check(stream: &Stream, ranks: &mut Communicator) -> Result<()> {
    for len in [1, 0, 300_007] {
        println!("each call, with {len} elements");
        each_call(stream, ranks, len).with_context(|| format!("with {len} elements"))?;
    }
    println!("types and reductions");
    types(stream, ranks)?;
    println!("order");
    order(stream, ranks)
}

fn items(rank: usize, len: usize) -> Vec<u32> {
    (0..len)
        .map(|i| scramble((rank as u64) << 32 | i as u64) as u32)
        .collect()
}

/// Has `call` change `before` to `after`, in a view that starts at element 1, and nothing around
/// it.
fn guarded(
    stream: &Stream,
    name: &str,
    (before, after): (&[u32], &[u32]),
    call: impl FnOnce(&mut gpu_hl::ViewMut<'_, u32>) -> gpu_hl::Result<()>,
) -> Result<()> {
    let check = || {
        let mut buffer = stream.upload(&[&[GUARD], before, &[GUARD]].concat())?;
        call(&mut buffer.slice_mut(1..before.len() + 1)?)?;
        same(
            &stream.download(&buffer)?,
            &[&[GUARD], after, &[GUARD]].concat(),
        )
    };
    check().with_context(|| format!("in {name}"))
}

fn each_call(s: &Stream, ranks: &mut Communicator, len: usize) -> Result<()> {
    let (rank, size, sum) = (ranks.rank(), ranks.size(), Reduction::NativeSum);
    let (root, next, previous) = (size - 1, (rank + 1) % size, (rank + size - 1) % size);
    let all = Vec::from_iter((0..size).map(|rank| items(rank, len * size)));
    let sums = Vec::from_iter((0..len * size).map(|i| {
        all.iter()
            .fold(0u32, |sum, items| sum.wrapping_add(items[i]))
    }));
    let (own, uploaded) = (&all[rank][..len], s.upload(&all[rank])?);
    let (first, gathered) = (
        uploaded.slice(..len)?,
        Vec::from_iter(all.iter().flat_map(|items| &items[..len]).copied()),
    );

    guarded(s, "all_reduce", (own, &sums[..len]), |to| {
        ranks.all_reduce(s, to, sum)
    })?;
    guarded(
        s,
        "reduce",
        (own, if rank == root { &sums[..len] } else { own }),
        |to| ranks.reduce(s, to, sum, root),
    )?;
    guarded(s, "broadcast", (own, &all[root][..len]), |to| {
        ranks.broadcast(s, to, root)
    })?;
    guarded(s, "all_gather", (&sums, &gathered), |to| {
        ranks.all_gather(s, &first, to)
    })?;
    guarded(
        s,
        "reduce_scatter",
        (own, &sums[rank * len..][..len]),
        |to| ranks.reduce_scatter(s, &uploaded, to, sum),
    )?;
    guarded(s, "send_receive", (own, &all[previous][..len]), |to| {
        ranks.send_receive(s, &first, next, to, previous)
    })?;
    if rank % 2 == 1 {
        guarded(s, "receive", (own, &all[previous][..len]), |to| {
            ranks.receive(s, to, previous)
        })?;
    } else if rank < root {
        ranks.send(s, &first, next).context("in send")?;
    }

    // A third of the pairs exchange nothing.
    let count = |from: usize, to: usize| [len, 0, len / 2][(from + 2 * to) % 3];
    let send = Vec::from_iter((0..size).map(|to| count(rank, to)));
    let receive = Vec::from_iter((0..size).map(|from| count(from, rank)));
    let part =
        |from: usize| &all[from][(0..rank).map(|to| count(from, to)).sum()..][..receive[from]];
    let (from, expected) = (
        uploaded.slice(..send.iter().sum::<usize>())?,
        Vec::from_iter((0..size).map(part)).concat(),
    );
    guarded(
        s,
        "all_to_all",
        (&vec![0; expected.len()], &expected),
        |to| ranks.all_to_all(s, &from, &send, to, &receive),
    )
}

/// On small numbers, so that every type is exact. They are negative too, or the greatest that an
/// unsigned type has.
fn reduction<T: Number + Debug>(
    s: &Stream,
    ranks: &mut Communicator,
    how: Reduction,
    of: fn(i8) -> T,
    by: fn(T, T) -> T,
) -> Result<()> {
    let items = |rank: usize| Vec::from_iter((0..5).map(|i| of([2, -1, 3, 1, -2][(i + rank) % 5])));
    let combine = |a: Vec<T>, b: Vec<T>| a.into_iter().zip(b).map(|(a, b)| by(a, b)).collect();
    let (mut own, expected) = (
        s.upload(&items(ranks.rank()))?,
        (0..ranks.size()).map(items).reduce(combine),
    );
    ranks.all_reduce(s, &mut own, how)?;
    same(&s.download(&own)?, &expected.unwrap_or_default())
        .with_context(|| format!("{how:?} of {}", T::DTYPE))
}

fn types(s: &Stream, ranks: &mut Communicator) -> Result<()> {
    reduction(s, ranks, Reduction::Min, |x| x, i8::min)?;
    reduction(s, ranks, Reduction::Max, |x| x as u8, u8::max)?;
    reduction(s, ranks, Reduction::Max, i32::from, i32::max)?;
    reduction(s, ranks, Reduction::Min, |x| x as u32, u32::min)?;
    reduction(s, ranks, Reduction::Min, i64::from, i64::min)?;
    reduction(s, ranks, Reduction::Max, |x| x as u64, u64::max)?;
    reduction(
        s,
        ranks,
        Reduction::Sum,
        |x| f16::from_f32(x.into()),
        |a, b| a + b,
    )?;
    reduction(
        s,
        ranks,
        Reduction::Sum,
        |x| bf16::from_f32(x.into()),
        |a, b| a + b,
    )?;
    reduction(s, ranks, Reduction::Product, f32::from, |a, b| a * b)?;
    reduction(s, ranks, Reduction::Product, f64::from, |a, b| a * b)?;
    reduction(
        s,
        ranks,
        Reduction::Sum,
        |x| Complex::new(f32::from(x), 0.5),
        |a, b| a + b,
    )?;

    wide_sums(s, ranks)?;

    let mut mean = s.upload(&[2.0 * ranks.rank() as f64])?;
    ranks.all_reduce(s, &mut mean, Reduction::Mean)?;
    same(&s.download(&mean)?, &[ranks.size() as f64 - 1.0]).context("the mean")?;

    let (own, mut all) = (
        s.upload(&[[ranks.rank() as u8; 3]; 2])?,
        s.zeros(ranks.size())?,
    );
    ranks.all_gather(s, &own.slice(1..)?, &mut all)?;
    same(
        &s.download(&all)?,
        &Vec::from_iter((0..ranks.size()).map(|rank| [rank as u8; 3])),
    )
    .context("three bytes")
}

/// Sums whose parts do not fit the items' type.
fn wide_sums(s: &Stream, ranks: &mut Communicator) -> Result<()> {
    let (rank, size) = (ranks.rank(), ranks.size());
    let mut greatest = s.upload(&[u64::MAX, 7])?;
    ranks.all_reduce(s, &mut greatest, Reduction::Mean)?;
    same(&s.download(&greatest)?, &[u64::MAX, 7])?;

    let mut halves = s.upload(&[f16::from_f32(60000.0)])?;
    ranks.reduce(s, &mut halves, Reduction::Mean, 0)?;
    same(&s.download(&halves)?, &[f16::from_f32(60000.0)])?;

    let mut share = s.zeros(1)?;
    ranks.reduce_scatter(
        s,
        &s.upload(&Vec::from_iter(0..size as i16))?,
        &mut share,
        Reduction::Sum,
    )?;
    same(&s.download(&share)?, &[(rank * size) as i16])?;

    let mut bytes = s.upload(&[200u8])?;
    ranks.all_reduce(s, &mut bytes, Reduction::Sum)?;
    match size {
        1 => same(&s.download(&bytes)?, &[200]),
        _ => refused(s.download(&bytes), &["does not fit in `u8`"]).map(drop),
    }
}

/// A call waits for a slow writer on another stream, and a reader on a third waits for the call.
fn order(stream: &Stream, ranks: &mut Communicator) -> Result<()> {
    let (device, size) = (stream.device(), ranks.size() as u32);
    let (brake, writer, reader) = (Brake::new(device)?, device.stream()?, device.stream()?);
    // The new buffer gets this memory, and its second half must still count as zeros.
    drop(stream.upload(&[9u32; 2000])?);
    let mut items = stream.zeros::<u32>(2000)?;
    brake.apply(&writer)?;
    writer.fill(&mut items.slice_mut(..1000)?, 1)?;
    ranks.all_reduce(stream, &mut items, Reduction::Sum)?;
    ranks.all_reduce(&writer, &mut items, Reduction::Sum)?;
    same(
        &reader.download(&items)?,
        &[[size * size; 1000], [0; 1000]].concat(),
    )
    .context("across streams")
}
