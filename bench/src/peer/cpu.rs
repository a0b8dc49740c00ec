//! The tasks in plain Rust, so that `--small` can check the rows on any device.

use std::cell::RefCell;

use anyhow::{Context, Result};
use bytemuck::Pod;

use super::{Implementation, RawItems, Task};
use crate::timing::Work;

pub(super) struct Cpu<'a> {
    task: Task<'a>,
    results: RefCell<Vec<Vec<u8>>>,
}

impl<'a> Cpu<'a> {
    pub(super) fn new(task: Task<'a>) -> Self {
        Self {
            task,
            results: RefCell::default(),
        }
    }
}

impl Implementation for Cpu<'_> {
    fn work(&self) -> Work<'_> {
        Work::check_only(|| {
            self.results.replace(results(self.task));
            Ok(())
        })
    }

    fn read(&self, result: usize, start: usize, bytes: &mut [u8]) -> Result<()> {
        let range = start..start + bytes.len();
        bytes.copy_from_slice(
            self.results.borrow()[result]
                .get(range)
                .context("the result is shorter")?,
        );
        Ok(())
    }
}

fn results(task: Task<'_>) -> Vec<Vec<u8>> {
    match task {
        Task::Sum(x) => vec![x.narrow([x.wide().fold(0, add)])],
        Task::SumFloats(x) => vec![bytes([sum(x)])],
        Task::Argmax(x) => {
            let first = (0..x.len()).fold(0, |best, i| if x[i] > x[best] { i } else { best });
            vec![bytes([x[first]]), bytes([first as u64])]
        }
        Task::ExclusiveSum(x) => {
            let mut sums = Vec::new();
            let mut sum = 0;
            for item in x.wide() {
                sums.push(sum);
                sum = add(sum, item);
            }
            vec![x.narrow(sums)]
        }
        Task::SelectOdd(x) => {
            let odd = x.wide().filter(|item| item & 1 == 1);
            vec![x.narrow(odd.clone()), bytes([odd.count() as u32])]
        }
        Task::SumByKey(keys, mut rest) => {
            by_run(keys, |len| sum(rest.split_off(..len).unwrap_or_default()))
        }
        Task::RunLengths(x) => by_run(x, |len| len as u32),
        Task::Histogram(x) => {
            let mut counts = [0u32; 256];
            x.iter().for_each(|&item| counts[usize::from(item)] += 1);
            vec![bytes(counts)]
        }
        Task::Sort(keys) => vec![keys.narrow(sorted(&keys.wide().collect::<Vec<_>>()))],
        Task::MergeSort(keys) => vec![bytes(sorted(keys))],
        Task::Merge(first, second) => vec![bytes(sorted(&[first, second].concat()))],
        Task::SortPairs(keys, values) => {
            let mut pairs: Vec<_> = keys.wide().zip(values.wide()).collect();
            pairs.sort_by_key(|pair| pair.0);
            vec![
                keys.narrow(pairs.iter().map(|pair| pair.0)),
                values.narrow(pairs.iter().map(|pair| pair.1)),
            ]
        }
        Task::SumSegments { items, offsets } => vec![bytes(segments(items, offsets).map(sum))],
        Task::SortSegments { keys, offsets } => {
            vec![bytes(segments(keys, offsets).flat_map(sorted))]
        }
        Task::CopyRanges {
            items,
            offsets,
            places,
            ..
        } => {
            let mut output = vec![0; items.len()];
            for (range, &place) in segments(items, offsets).zip(places) {
                output[place as usize..][..range.len()].copy_from_slice(range);
            }
            vec![bytes(output)]
        }
    }
}

impl RawItems<'_> {
    /// The items, read as little-endian integers.
    fn wide(self) -> impl Iterator<Item = u128> + Clone {
        self.bytes.chunks(self.width).map(|item| {
            item.iter()
                .rfold(0, |high, &byte| high << 8 | u128::from(byte))
        })
    }

    /// The bytes of `items`, each cut to the size of these.
    fn narrow(self, items: impl IntoIterator<Item = u128>) -> Vec<u8> {
        items
            .into_iter()
            .flat_map(|item| item.to_le_bytes().into_iter().take(self.width))
            .collect()
    }
}

/// Adds each half apart, as a pair's fields are.
fn add(x: u128, y: u128) -> u128 {
    let half =
        |shift: u32| u128::from(((x >> shift) as u64).wrapping_add((y >> shift) as u64)) << shift;
    half(0) | half(64)
}

fn bytes<T: Pod>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    bytemuck::cast_slice(&items.into_iter().collect::<Vec<_>>()).to_vec()
}

fn sum(items: &[f32]) -> f32 {
    items.iter().copied().map(f64::from).sum::<f64>() as f32
}

fn sorted<T: Ord + Copy>(items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort_unstable();
    items
}

fn segments<'a, T>(items: &'a [T], offsets: &'a [u32]) -> impl Iterator<Item = &'a [T]> {
    offsets
        .windows(2)
        .map(|ends| &items[ends[0] as usize..ends[1] as usize])
}

/// Each run's key, what `total` makes of its length, and the count of runs.
fn by_run<T: Pod>(keys: &[u32], total: impl FnMut(usize) -> T) -> Vec<Vec<u8>> {
    let runs = || keys.chunk_by(u32::eq);
    vec![
        bytes(runs().map(|run| run[0])),
        bytes(runs().map(<[_]>::len).map(total)),
        bytes([runs().count() as u32]),
    ]
}
