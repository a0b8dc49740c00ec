//! More than 2^32 items, and many scans at once. Inputs are made and results checked on the device.

use anyhow::{Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::lang::{Ordering, Reader};
use gpu_hl::prelude::*;

use super::kit::counted;
use crate::harness::{Context, on_a_gpu, same, skip};

const LEN: usize = (1 << 32) + 5;

/// `report` has the number of items that are wrong, and the first of them.
#[kernel(group = 64)]
fn find_wrong(is_right: Reader<bool>, report: &mut [u64]) {
    let mut i = global_id();
    while i < is_right.len() {
        if !is_right[i] {
            report[0].fetch_add(1, Ordering::Relaxed);
            report[1].fetch_min(i as u64, Ordering::Relaxed);
        }
        i += global_size();
    }
}

struct Report(Buffer<u64>);

impl Report {
    fn new(stream: &Stream) -> Result<Self> {
        Ok(Self(stream.upload(&[0, u64::MAX])?))
    }

    fn add<'a>(&mut self, stream: &Stream, is_right: impl Input<'a, Item = bool>) -> Result<()> {
        let is_right = is_right.lazy();
        let config = LaunchConfig::grid(is_right.capacity()?.div_ceil(1024).min(8192));
        Ok(find_wrong::launch(
            stream,
            config,
            (&is_right, &mut self.0),
        )?)
    }

    fn check(&self, stream: &Stream, what: &str) -> Result<()> {
        let report = stream.download(&self.0)?;
        ensure!(
            report[0] == 0,
            "{} items of {what} are wrong, first the one at {}",
            report[0],
            report[1]
        );
        Ok(())
    }
}

fn all_right<'a>(stream: &Stream, what: &str, is_right: impl Input<'a, Item = bool>) -> Result<()> {
    let mut report = Report::new(stream)?;
    report.add(stream, is_right)?;
    report.check(stream, what)
}

/// It differs at positions that are 2^32 apart.
#[device]
fn byte_at(position: usize) -> u8 {
    (position % 251) as u8
}

fn bytes(stream: &Stream) -> Result<Buffer<u8>> {
    Ok(stream.collect(counting(0..LEN).map(op!(|i| byte_at(i))))?)
}

pub(super) fn sum(context: &Context) -> Result<()> {
    on_a_gpu(context, &[LEN as u64], |stream| {
        let mut items = bytes(stream)?;
        let expected = (LEN / 251 * (250 * 251 / 2) + (0..LEN % 251).sum::<usize>()) as u64;
        same(&[stream.sum((&items).cast::<u64>())?.read()?], &[expected])?;
        same(
            &[stream
                .reduce((&items).cast::<u64>(), 1, op!(|x: u64, y: u64| x + y))?
                .read()?],
            &[expected + 1],
        )?;
        counted(&stream.count(&items, op!(|byte: u8| byte < 255))?, LEN)?;
        stream.fill(&mut items.slice_mut(LEN - 2..)?, 255)?;
        same(&[stream.argmax(&items)?.read()?], &[Some((LEN - 2, 255))])
    })
}

pub(super) fn scan(context: &Context) -> Result<()> {
    on_a_gpu(context, &[LEN as u64, 4 * LEN as u64], |stream| {
        let (items, mut sums) = (bytes(stream)?, stream.zeros::<u32>(LEN)?);
        // The high half of each sum is folded into the low.
        let fold = op!(|sum: u64| (sum ^ sum >> 32) as u32);
        stream.exclusive_sum((&items).cast::<u64>(), (&mut sums).map_from(fold))?;
        let is_right = op!(|(i, found): (usize, u32)| {
            let (rounds, rest) = (i / 251, i % 251);
            let sum = rounds * (250 * 251 / 2) + (rest * rest - rest) / 2;
            found == (sum ^ sum >> 32) as u32
        });
        all_right(stream, "the scan", (&sums).enumerate().map(is_right))
    })
}

pub(super) fn selection(context: &Context) -> Result<()> {
    on_a_gpu(context, &[LEN as u64; 2], |stream| {
        let (items, mut kept) = (bytes(stream)?, stream.zeros::<u8>(LEN)?);
        let count = stream.select(&items, op!(|byte: u8| byte < 100), &mut kept)?;
        counted(&count, LEN / 251 * 100 + (LEN % 251).min(100))?;
        let is_right = op!(|(i, found): (usize, u8)| found == (i % 100) as u8);
        all_right(
            stream,
            "a part",
            (&kept).limit(&count).enumerate().map(is_right),
        )?;

        // The count is beyond 32 bits too.
        let flags = counting(0..LEN).map(op!(|i: usize| i != 7));
        let count = stream.select_flagged(&items, flags, &mut kept)?;
        counted(&count, LEN - 1)?;
        let is_right = op!(|(i, found): (usize, u8)| found == byte_at(i + (i >= 7) as usize));
        all_right(
            stream,
            "all but one",
            (&kept).limit(&count).enumerate().map(is_right),
        )
    })
}

pub(super) fn runs(context: &Context) -> Result<()> {
    on_a_gpu(context, &[], |stream| {
        let keys = counting(0..LEN).map(op!(|i: usize| (i >= 2) as u32 + (i == LEN - 1) as u32));
        let expected = [2, LEN as u64 - 3, 1];
        let (mut unique, mut lengths, mut totals) =
            (stream.zeros(3)?, stream.zeros(3)?, stream.zeros(3)?);
        counted(
            &stream.run_length_encode(&keys, &mut unique, &mut lengths)?,
            3,
        )?;
        same(&stream.download(&unique)?, &[0, 1, 2])?;
        same(&stream.download(&lengths)?, &expected)?;
        let add = op!(|x: u64, y: u64| x + y);
        counted(
            &stream.reduce_by_key(&keys, constant(1, LEN), add, discard(), &mut totals)?,
            3,
        )?;
        same(&stream.download(&totals)?, &expected)
    })
}

/// 10,000 scans of all sizes on a GPU, and fewer elsewhere. Each has its own start, so that a stale
/// result shows.
pub(super) fn four_busy_streams(context: &Context) -> Result<()> {
    if context.is_slow() {
        return Err(skip("it is too large for a simulator"));
    }
    let (rounds, most) = if context.device.info().kind == DeviceKind::Gpu {
        (2500, 1 << 24)
    } else {
        (16, 1 << 18)
    };
    let device = &context.device;
    let work = |thread: u32| -> Result<()> {
        let stream = device.stream()?;
        let (items, mut sums) = (
            stream.collect(counting(0..most as u32))?,
            stream.zeros::<u32>(most)?,
        );
        let mut report = Report::new(&stream)?;
        for round in 0..rounds {
            let (len, start) = (
                (most >> ((round + thread) % 10)) - round as usize,
                round * 4 + thread,
            );
            stream.exclusive_scan(
                items.slice(..len)?,
                start,
                op!(|x: u32, y: u32| x + y),
                &mut sums,
            )?;
            let is_right =
                op!(|(i, found): (usize, u32)| found == start + ((i * i - i) / 2) as u32);
            report.add(&stream, sums.slice(..len)?.enumerate().map(is_right))?;
        }
        report.check(&stream, "the scans")
    };
    std::thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|thread| scope.spawn(move || work(thread)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("no thread panics"))
    })
}
