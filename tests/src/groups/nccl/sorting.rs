//! The example's sort: on a communicator, on threads that stand in for one, and its logic alone.

#[path = "../../../../gpu-hl/examples/cluster_sort/sort.rs"]
mod example;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context as _, Result};
use gpu_hl::cluster::Communicator;
use gpu_hl::prelude::*;

use self::example::{Plan, Ranks};
use crate::groups::ir::kit::scramble;
use crate::harness::{Context, same};

/// From a rank and a random number, how many keys it has, in sixteenths of the most, and one of its
/// keys.
type Pattern = (&'static str, fn(usize, u64) -> u64, fn(usize, u64) -> u32);

const PATTERNS: [Pattern; 7] = [
    (
        "random keys, on two ranks of three",
        |rank, r| if rank % 3 == 1 { 0 } else { 8 + r % 9 },
        |_, r| r as u32,
    ),
    (
        "one key",
        |rank, r| if rank % 4 == 2 { 0 } else { 1 + r % 16 },
        |_, _| 0x1234_5678,
    ),
    (
        "the least and greatest keys",
        |_, r| r % 17,
        |_, r| [0, 1, u32::MAX - 1, u32::MAX, u32::MAX][r as usize % 5],
    ),
    (
        "mostly one key",
        |_, _| 16,
        |_, r| {
            if r % 8 == 0 {
                (r >> 32) as u32
            } else {
                1 << 31
            }
        },
    ),
    (
        "all on the first rank",
        |rank, _| if rank == 0 { 16 } else { 0 },
        |_, r| r as u32 % 10,
    ),
    (
        "ranks in reverse order",
        |_, r| r % 17,
        |rank, r| (100 - rank as u32) << 8 | r as u32 & 0xff,
    ),
    ("no keys", |_, _| 0, |_, _| 0),
];

/// Each rank's keys.
fn inputs((_, sixteenths, key): Pattern, size: usize, most: u64) -> Vec<Vec<u32>> {
    let keys = |rank: usize| {
        let seed = ((size * 100 + rank) as u64) << 32;
        (1..=most * sixteenths(rank, scramble(seed)) / 16)
            .map(|i| key(rank, scramble(seed + i)))
            .collect()
    };
    (0..size).map(keys).collect()
}

fn check(
    stream: &Stream,
    ranks: &mut impl Ranks,
    inputs: &[Vec<u32>],
    sorted: &[u32],
) -> Result<()> {
    let (rank, size) = ranks.place();
    let share = example::sort(stream, ranks, stream.upload(&inputs[rank])?)?;
    same(&stream.download(&share)?, due(sorted, rank, size))
}

fn due(sorted: &[u32], rank: usize, size: usize) -> &[u32] {
    &sorted[sorted.len() * rank / size..sorted.len() * (rank + 1) / size]
}

pub(super) fn on_a_communicator(stream: &Stream, ranks: &mut Communicator) -> Result<()> {
    for pattern in PATTERNS {
        println!("sorting {}", pattern.0);
        let inputs = inputs(pattern, ranks.size(), 200_000);
        let mut all = stream.upload(&inputs.concat())?;
        stream.sort(&mut all)?;
        check(stream, ranks, &inputs, &stream.download(&all)?)
            .with_context(|| format!("sorting {}", pattern.0))?;
    }
    Ok(())
}

/// Gives `check` each rank's keys, and all keys in order. Without `--full`, over three ranks get
/// one pattern that has keys.
fn for_sizes(
    context: &Context,
    sizes: impl IntoIterator<Item = usize>,
    check: impl Fn(&mut [Vec<u32>], &[u32]) -> Result<()>,
) -> Result<()> {
    for size in sizes {
        let patterns = if context.full || size <= 3 {
            &PATTERNS[..]
        } else {
            &PATTERNS[size % 6..][..1]
        };
        for &pattern in patterns {
            let mut inputs = inputs(pattern, size, 16);
            let mut sorted = inputs.concat();
            sorted.sort_unstable();
            check(&mut inputs, &sorted).with_context(|| format!("{size} ranks, {}", pattern.0))?;
        }
    }
    Ok(())
}

/// The splitters, counts and offsets, with the standard library in place of the device and the
/// network.
pub(super) fn logic(context: &Context) -> Result<()> {
    for_sizes(context, 1..=64, |inputs, sorted| {
        let (size, borders) = (
            inputs.len(),
            example::borders(sorted.len() as u64, inputs.len()),
        );
        let bounds = |keys: &[u32], wanted: &[u32], is_before: fn(&u32, &u32) -> bool| {
            Vec::from_iter(
                wanted
                    .iter()
                    .map(|wanted| keys.partition_point(|key| is_before(key, wanted)) as u64),
            )
        };
        let splitters = example::splitters(&borders, |candidates| {
            Ok(bounds(sorted, candidates, u32::lt))
        })?;
        inputs.iter_mut().for_each(|keys| keys.sort_unstable());
        let runs = inputs
            .iter()
            .flat_map(|keys| [u32::lt, u32::le].map(|order| bounds(keys, &splitters, order)));
        let cuts = example::cuts(&borders, &Vec::from_iter(runs.flatten()));
        let plans = Vec::from_iter((0..size).map(|rank| example::plan(rank, &cuts)));
        for (rank, plan) in plans.iter().enumerate() {
            same(
                &plan.receive,
                &Vec::from_iter(plans.iter().map(|theirs| theirs.send[rank])),
            )?;
            let mut share = Vec::new();
            inputs
                .iter_mut()
                .zip(&plan.receive)
                .for_each(|(keys, &count)| share.extend(keys.drain(..count)));
            share.sort_unstable();
            same(&share, due(sorted, rank, size)).with_context(|| format!("rank {rank}"))?;
        }
        Ok(())
    })
}

pub(super) fn on_threads(context: &Context) -> Result<()> {
    let sizes = (1..=64).filter(|size| context.full || [1, 3, 12].contains(size));
    for_sizes(context, sizes, |inputs, sorted| {
        sort_on_threads(&context.device, inputs, sorted)
    })
}

fn sort_on_threads(device: &Device, inputs: &[Vec<u32>], sorted: &[u32]) -> Result<()> {
    thread::scope(|scope| {
        let start = |rank| {
            let ((to_hub, requests), (replies, from_hub)) = (mpsc::channel(), mpsc::channel());
            let mut spoke = Spoke {
                place: (rank, inputs.len()),
                to_hub,
                from_hub,
            };
            let work = move || {
                check(&device.stream()?, &mut spoke, inputs, sorted)
                    .with_context(|| format!("rank {rank}"))
            };
            (scope.spawn(work), (requests, replies))
        };
        let (threads, ends): (Vec<_>, Vec<_>) = (0..inputs.len()).map(start).unzip();
        // This is the hub. It ends as soon as one rank has, and that ends the others.
        while let Ok((parts, combine)) = ends
            .iter()
            .map(|end| end.0.recv())
            .collect::<Result<(Vec<_>, Vec<_>), _>>()
        {
            let result = Arc::new(combine[0](&parts));
            ends.iter().for_each(|end| _ = end.1.send(result.clone()));
        }
        drop(ends);
        let outcomes = threads.into_iter().map(|thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let failures = outcomes.filter_map(Result::err);
        failures
            .min_by_key(|error| format!("{error:#}").contains(GONE))
            .map_or(Ok(()), Err)
    })
}

const GONE: &str = "another rank has ended";

type Combine = fn(&[Vec<u64>]) -> Vec<u64>;

/// A rank whose calls all go through one other thread.
struct Spoke {
    place: (usize, usize),
    to_hub: Sender<(Vec<u64>, Combine)>,
    from_hub: Receiver<Arc<Vec<u64>>>,
}

impl Spoke {
    fn call(&self, own: Vec<u64>, combine: Combine) -> gpu_hl::Result<Arc<Vec<u64>>> {
        _ = self.to_hub.send((own, combine));
        self.from_hub
            .recv()
            .map_err(|_| gpu_hl::Error::InvalidArgument(GONE.into()))
    }
}

impl Ranks for Spoke {
    fn place(&self) -> (usize, usize) {
        self.place
    }

    fn sum(&mut self, stream: &Stream, counts: &mut Buffer<u64>) -> gpu_hl::Result<()> {
        let sum: Combine = |parts| {
            (0..parts[0].len())
                .map(|i| parts.iter().map(|part| part[i]).sum())
                .collect()
        };
        stream.copy(&*self.call(stream.download(counts)?, sum)?, counts)
    }

    fn gather(
        &mut self,
        stream: &Stream,
        own: &Buffer<u64>,
        all: &mut Buffer<u64>,
    ) -> gpu_hl::Result<()> {
        stream.copy(&*self.call(stream.download(own)?, <[_]>::concat)?, all)
    }

    fn deal(
        &mut self,
        stream: &Stream,
        from: &Buffer<u32>,
        to: &mut Buffer<u32>,
        plan: &Plan,
    ) -> gpu_hl::Result<()> {
        let (rank, size) = self.place;
        assert_eq!(
            (plan.send.len(), plan.send.iter().sum()),
            (size, from.len()),
            "the counts to send"
        );
        let counts = self.call(
            plan.send.iter().map(|&count| count as u64).collect(),
            <[_]>::concat,
        )?;
        let keys = self.call(
            stream.download(from)?.into_iter().map(u64::from).collect(),
            <[_]>::concat,
        )?;
        let (mut rest, mut received) = (&keys[..], Vec::new());
        for (pair, &count) in counts.iter().enumerate() {
            let part = rest.split_off(..count as usize).expect("the counts add up");
            if pair % size == rank {
                assert_eq!(
                    part.len(),
                    plan.receive[pair / size],
                    "the count from rank {}",
                    pair / size
                );
                received.extend(part.iter().map(|&key| key as u32));
            }
        }
        stream.copy(&received, to)
    }
}
