//! The kernels that are kept in memory are bounded, and those in use stay.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::harness::{Context, Selector, child, heap, same};

/// As the manual states it.
const KEPT: usize = 256;

pub(super) fn memory_is_bounded(context: &Context) -> Result<()> {
    child(context, "limits::make_many_kernels")
        .start(Duration::from_secs(240))?
        .finish()
        .map(drop)
}

pub(super) fn make_many_kernels(selector: &Selector) -> Result<()> {
    let stream = selector.open()?.stream()?;
    let x = stream.upload(&[1u32])?;
    let bounded = |what: &str, run: &dyn Fn(usize) -> Result<()>| -> Result<()> {
        let mut live = vec![heap::live()];
        for round in 0..3 {
            (round * KEPT..(round + 1) * KEPT).try_for_each(run)?;
            live.push(heap::live());
        }
        // Without eviction, each round would add as much as the first.
        let first_round = live[1].saturating_sub(live[0]);
        ensure!(
            live[3] < live[1] + first_round / 2,
            "{what} took the heap through {live:?} bytes"
        );
        Ok(())
    };

    // Each mix of types is a kernel. These come first, since in a cache that is full they would
    // replace larger kernels, and the first round would add nothing to compare with.
    let add = Snippet::builder("c[idx] = p + q + r + s;")
        .scalar("p")
        .scalar("q")
        .scalar("r")
        .scalar("s");
    let add = add.output("c").build()?;
    bounded("a snippet's types", &|number| {
        let mut call = add.call().shape(&[1]).dtype("c", DType::U32);
        for (name, place) in [("p", 1), ("q", 6), ("r", 36), ("s", 216)] {
            call = match number / place % 6 {
                0 => call.with(name, 1u8),
                1 => call.with(name, 1i8),
                2 => call.with(name, 1u16),
                3 => call.with(name, 1i16),
                4 => call.with(name, 1u32),
                _ => call.with(name, 1i32),
            };
        }
        same(
            &stream.download(&call.run(&stream)?.take::<u32>("c")?)?,
            &[4],
        )
    })?;

    bounded("operators", &|number| {
        let sum = stream.collect(x.map(Op::<u32, u32>::c(&format!("a + {number}"))?))?;
        same(&stream.download(&sum)?, &[1 + number as u32])
    })?;

    // Each mix of aligned and unaligned views is a variant of one kernel.
    let ones = stream.upload(&[1u32; 2])?;
    bounded("a kernel's variants", &|number| {
        let view = |bit: usize| {
            ones.slice(number >> bit & 1..)
                .and_then(|view| view.slice(..1))
        };
        let mut sum = view(0)?.lazy();
        for bit in 1..10 {
            sum = zip(sum, view(bit)?).map(op!(|(x, y)| x + y));
        }
        same(&stream.download(&stream.collect(sum)?)?, &[10])
    })
}

static BUILDS: AtomicUsize = AtomicUsize::new(0);

#[kernel]
fn store(#[host] value: u32, x: &mut [u32]) {
    host!({
        BUILDS.fetch_add(1, Relaxed);
    });
    x[0] = value;
}

pub(super) fn kernels_in_use_stay(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut x = stream.zeros::<u32>(1)?;
    let mut is_built = |value: u32| -> Result<bool> {
        let before = BUILDS.load(Relaxed);
        store::launch(&stream, LaunchConfig::grid(1).group(1), value, (&mut x,))?;
        same(&stream.download(&x)?, &[value])?;
        Ok(BUILDS.load(Relaxed) > before)
    };
    ensure!(is_built(0)?);
    for value in 1..=2 * KEPT as u32 {
        ensure!(is_built(value)?);
        ensure!(!is_built(0)?, "a kernel in constant use was evicted");
    }
    ensure!(
        !is_built(KEPT as u32 + 2)?,
        "fewer than {KEPT} kernels are kept"
    );
    ensure!(is_built(1)?, "the oldest kernel is still kept");
    Ok(())
}

/// Long texts reach the bound on size with few kernels, so a driver's own objects are dropped too.
pub(super) fn evicted_kernels_still_run(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let add = |number: u32| Op::<u32, u32>::c(&format!("a + {number}{}", " ".repeat(1_000_000)));
    let mut x = stream.zeros::<u32>(1)?;
    let (graph, ()) = context
        .device
        .record(|stream| stream.for_each(&mut x, add(1000)?))?;
    for number in 1..=12 {
        stream.for_each(&mut x, add(number)?)?;
    }
    stream.replay(&graph)?;
    stream.for_each(&mut x, add(1)?)?;
    same(&stream.download(&x)?, &[78 + 1000 + 1])
}
