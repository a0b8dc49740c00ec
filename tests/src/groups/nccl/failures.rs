//! Ranks that die, fall silent, never come, or disagree.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use gpu_hl::Error;
use gpu_hl::cluster::{Communicator, CommunicatorId, Placement, Reduction};
use gpu_hl::prelude::*;

use super::kit::{PATIENCE, finish, join, start};
use crate::harness::{Context, Selector, refused, same};

const TIMEOUT: Duration = Duration::from_secs(2);
/// By then the failure must have been reported, NCCL's own ending included.
const LATEST: Duration = Duration::from_secs(10);

pub(super) fn a_killed_rank_fails_the_others(context: &Context) -> Result<()> {
    let (mut ranks, _folder) = start(context, "lose_the_last", 3)?;
    ranks
        .iter_mut()
        .try_for_each(|rank| rank.expect("connected"))?;
    drop(ranks.pop());
    finish(ranks)
}

pub(super) fn a_silent_rank_is_a_time_out(context: &Context) -> Result<()> {
    let (mut ranks, _folder) = start(context, "lose_the_last", 2)?;
    ranks
        .iter_mut()
        .try_for_each(|rank| rank.expect("connected"))?;
    let output = ranks.remove(0).finish()?;
    ensure!(
        output.contains("an all-reduce did not end within 2s"),
        "the failure was not a time-out"
    );
    Ok(())
}

fn fails_in_time<T>(work: impl FnOnce() -> gpu_hl::Result<T>, words: &[&str]) -> Result<()> {
    let start = Instant::now();
    let (error, time) = (refused(work(), words)?, start.elapsed());
    println!("after {time:.1?}, as expected: {error}");
    ensure!(
        matches!(error, Error::Communication { .. }),
        "the error is of another kind: {error:?}"
    );
    ensure!(
        time < LATEST,
        "with a time-out of {TIMEOUT:?}, the failure took {time:?}"
    );
    Ok(())
}

/// The last rank makes one call, and then sleeps until it is killed.
pub(super) fn lose_the_last(selector: &Selector) -> Result<()> {
    let (stream, mut ranks) = join(selector)?;
    let (mut items, spare) = (
        stream.upload(&[1u32; 1000])?,
        stream.device().stream()?.upload(&vec![0u8; 4 << 20])?,
    );
    ranks.all_reduce(&stream, &mut items, Reduction::Sum)?;
    same(&stream.download(&items)?, &[ranks.size() as u32; 1000])?;
    println!("connected");
    if ranks.rank() == ranks.size() - 1 {
        thread::sleep(PATIENCE);
        return Ok(());
    }
    ranks.set_timeout(TIMEOUT);
    let place = format!("rank {} of {}", ranks.rank(), ranks.size());
    let call = || {
        ranks.all_reduce(&stream, &mut items, Reduction::Sum)?;
        // Freeing memory waits for the stuck call inside the driver, which must not hold the
        // time-out up.
        drop(spare);
        stream.device().pool().trim();
        stream.wait()
    };
    fails_in_time(call, &[&place, "all-reduce"])?;
    refused(ranks.broadcast(&stream, &mut items, 0), &[&place]).context("a later call")?;
    drop(ranks);
    stream.fill(&mut items, 7)?;
    same(&stream.download(&items)?, &[7; 1000]).context("using the device afterwards")
}

pub(super) fn wait_alone(selector: &Selector) -> Result<()> {
    let (device, first_of_two) = (selector.open()?, Placement::new(0, 2)?);
    let id = CommunicatorId::from_bytes(CommunicatorId::new(&device)?.to_bytes());
    fails_in_time(
        || Communicator::new(&device, &id, first_of_two, TIMEOUT),
        &["joining", "within 2s"],
    )?;
    let stream = device.stream()?;
    same(&stream.download(&stream.upload(&[1, 2])?)?, &[1, 2])
        .context("using the device afterwards")
}

/// Rank 0 has far more to give than rank 1 has room for. A call may fail or not, but it ends, and
/// stays within its view.
pub(super) fn miscount(selector: &Selector) -> Result<()> {
    const ROOM: usize = 1 << 18;
    for gathers in [false, true] {
        let (stream, mut ranks) = join(selector)?;
        let (len, other) = (
            if ranks.rank() == 0 { ROOM / 4 } else { 100 },
            1 - ranks.rank(),
        );
        let (from, mut to) = (
            stream.upload(&vec![1u32; len])?,
            stream.upload(&vec![7u32; 2 * ROOM])?,
        );
        let mut call = |len: usize, timeout: Duration| {
            let from = from.slice(..len)?;
            ranks.set_timeout(timeout);
            match gathers {
                true => {
                    ranks.all_gather(&stream, &from, &mut to.slice_mut(ROOM..ROOM + 2 * len)?)?
                }
                false => ranks.send_receive(
                    &stream,
                    &from,
                    other,
                    &mut to.slice_mut(ROOM..ROOM + len)?,
                    other,
                )?,
            }
            stream.wait()
        };
        call(1, PATIENCE).context("connecting")?;
        let outcome = call(len, TIMEOUT);
        println!("with wrong counts: {outcome:?}");
        ensure!(
            matches!(outcome, Ok(()) | Err(Error::Communication { .. })),
            "the error is of another kind"
        );
        drop(ranks);
        let (after, end) = (
            stream.download_ignoring_faults(&to)?,
            ROOM + if gathers { 2 * len } else { len },
        );
        ensure!(
            after[..ROOM]
                .iter()
                .chain(&after[end..])
                .all(|&guard| guard == 7),
            "a call wrote outside its view"
        );
    }
    Ok(())
}
