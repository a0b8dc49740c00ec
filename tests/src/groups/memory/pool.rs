//! Memory is reused, but nothing shows of its last use.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::{BinaryOp, Scalar};
use gpu_hl::prelude::*;
use gpu_hl::{Error, Pool};

use crate::groups::ir::kit::{Shorthand, compile, refused, same};
use crate::groups::streams::brake::{Brake, large};
use crate::harness::Context;

/// Whatever first touches a new buffer, the rest of it is zeros.
pub(super) fn recycled_memory_reads_as_zeros(context: &Context) -> Result<()> {
    const LEN: usize = 1001;
    let (stream, pool) = (context.device.stream()?, context.device.pool());
    let increment = compile(&context.device, "increment", |b| {
        let (y, i) = (b.buffer_mut("y", Scalar::U8), b.id());
        let old = b.load(y, i);
        let new = b.with(BinaryOp::Add, old, 1);
        b.store(y, i, new);
    })?;
    let (ones, seven) = (stream.upload(&[1u8; 7])?, LaunchConfig::grid(1).group(7));
    type FirstUse<'a> = &'a dyn Fn(&mut Buffer<u8>) -> gpu_hl::Result<()>;
    let first_uses: [(&str, usize, FirstUse<'_>); 7] = [
        ("nothing", 0, &|_| Ok(())),
        ("a fill", 7, &|y| stream.fill(&mut y.slice_mut(3..10)?, 1)),
        ("an upload", 7, &|y| {
            stream.copy(&[1; 7], &mut y.slice_mut(3..10)?)
        }),
        ("a copy", 7, &|y| {
            stream.copy(&ones, &mut y.slice_mut(3..10)?)
        }),
        ("a kernel", 7, &|y| {
            increment.launch(&stream, seven, (y.slice_mut(3..)?,))
        }),
        ("a copy from itself", 0, &|y| {
            y.split_at_mut(1000)
                .and_then(|(x, mut y)| stream.copy(&x.slice(5..6)?, &mut y))
        }),
        ("a refused launch", 0, &|y| {
            increment.launch(&stream, seven.group(0), (y,)).or(Ok(()))
        }),
    ];
    pool.trim();
    for (name, written, first_use) in first_uses {
        drop(stream.upload(&[0xab_u8; LEN + 9])?);
        let hits = pool.stats().hits;
        let mut y = stream.zeros(LEN)?;
        ensure!(pool.stats().hits == hits + 1, "the block was not reused");
        first_use(&mut y)?;
        let mut expected = [0; LEN];
        expected[3..3 + written].fill(1);
        same(&context.device.stream()?.download(&y)?, &expected)
            .with_context(|| format!("after {name}"))?;
    }
    Ok(())
}

/// Lifts a pool's limit when it is dropped, so that a failure does not spread to later cases.
struct Limit<'a>(&'a Pool);

impl Drop for Limit<'_> {
    fn drop(&mut self) {
        self.0.set_limit(None);
        self.0.trim();
    }
}

/// Within 1 GiB, 768 MiB follow 512 MiB. A small device gets smaller sizes.
pub(super) fn the_cache_makes_way_under_a_limit(context: &Context) -> Result<()> {
    let (stream, pool, info) = (
        context.device.stream()?,
        context.device.pool(),
        context.device.info(),
    );
    let most = if context.is_slow() { 1 << 16 } else { 1 << 28 };
    let quarter = most.min(1 << (info.max_allocation.min(info.total_memory / 2) / 4).ilog2());
    let touched = |quarters: usize| -> gpu_hl::Result<Buffer<u8>> {
        let mut buffer = stream.zeros(quarters * quarter)?;
        stream.fill(&mut buffer.slice_mut(quarters * quarter - 1..)?, 9)?;
        Ok(buffer)
    };
    let (_limit, before) = (Limit(pool), pool.stats().in_use);
    pool.set_limit(Some(before + 4 * quarter));
    drop(touched(2)?);
    ensure!(pool.stats().cached >= 2 * quarter, "{pool:?}");
    let three = touched(3)?;
    let stats = pool.stats();
    ensure!(
        stats.in_use == before + 3 * quarter && stats.cached <= quarter,
        "{stats:?}"
    );

    let error = refused(
        touched(2),
        &["out of memory", &(2 * quarter).to_string(), "limit"],
    )?;
    ensure!(matches!(error, Error::OutOfMemory { .. }), "{error:?}");
    for buffer in [touched(1)?, three] {
        same(
            &stream.download(&buffer.slice(buffer.len() - 2..)?)?,
            &[0, 9],
        )?;
    }
    pool.trim();
    ensure!(
        (pool.stats().in_use, pool.stats().cached) == (before, 0),
        "{pool:?}"
    );
    Ok(())
}

pub(super) fn out_of_memory_is_an_error(context: &Context) -> Result<()> {
    let (stream, info) = (context.device.stream()?, context.device.info());
    let kept = stream.upload(&[1u64, 2, 3])?;
    let just_over = usize::try_from(info.max_allocation / 8 + 1).unwrap_or(usize::MAX);
    for len in [
        just_over,
        isize::MAX as usize / 8,
        usize::MAX / 8 + 1,
        usize::MAX,
    ] {
        let error = refused(stream.zeros::<u64>(len), &["out of memory", &info.name])?;
        ensure!(matches!(error, Error::OutOfMemory { .. }), "{error:?}");
    }
    same(&stream.download(&kept)?, &[1, 2, 3])?;
    same(&stream.download(&stream.upload(&[4, 5])?)?, &[4, 5])
}

pub(super) fn a_busy_block_stays_with_its_stream(context: &Context) -> Result<()> {
    let (device, pool, len) = (&context.device, context.device.pool(), large(context));
    let (brake, slow, quick) = (Brake::new(device)?, device.stream()?, device.stream()?);
    pool.trim();
    let (read, mut written, mut copy) = (
        slow.upload(&vec![1u32; len])?,
        slow.zeros(len)?,
        slow.zeros(len)?,
    );
    brake.apply(&slow)?;
    slow.copy(&read, &mut copy)?;
    slow.fill(&mut written, 2u32)?;
    drop((read, written));
    let others = [
        quick.upload(&vec![3u32; len])?,
        quick.upload(&vec![3u32; len])?,
    ];
    same(&slow.download(&copy)?, &vec![1; len])?;
    others
        .iter()
        .try_for_each(|other| same(&quick.download(other)?, &vec![3; len]))?;

    // Once they are idle, any stream gets them.
    drop(others);
    let hits = pool.stats().hits;
    let third = device.stream()?;
    let _reused = [third.zeros::<u32>(len)?, third.zeros::<u32>(len)?];
    ensure!(
        pool.stats().hits == hits + 2,
        "idle blocks were not reused: {pool:?}"
    );
    Ok(())
}
