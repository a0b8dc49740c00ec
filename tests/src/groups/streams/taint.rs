//! A fault belongs to the data: what a faulty launch wrote, and all that comes from it, reads as an
//! error.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;
use gpu_hl::{Error, HostOptions};

use super::faults::{MISSED, Poke};
use crate::harness::{Context, refused, same, skip};

pub(super) fn each_result_has_its_own_fault(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = stream.upload(&[10, 20, 30])?;
    let [good, bad, worse] = [
        stream.upload(&[0u32, 1])?,
        stream.upload(&[0, 9])?,
        stream.upload(&[0, 77])?,
    ];
    let sums = [&good, &bad, &good, &worse, &good].map(|indices| stream.sum(x.gather(indices)));
    let sums = sums.into_iter().collect::<Result<Vec<_>, _>>()?;
    let check = || {
        same(
            &[sums[0].read()?, sums[2].read()?, stream.get(&sums[4], 0)?],
            &[30; 3],
        )?;
        refused(sums[1].read(), &["index 9"])?;
        refused(sums[3].read(), &["index 77"])
    };
    check()?;
    refused(stream.wait(), &["index 9"])?;
    stream.wait()?;
    check()?;
    same(&stream.download_ignoring_faults(&sums[1])?, &[10])
}

/// A download spares the next wait its own fault and those that it led to, and no other.
pub(super) fn a_download_hides_no_other_fault(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = stream.upload(&[10u32, 20, 30])?;
    let gather =
        |from: &Buffer<u32>, index: u32| stream.collect(from.gather(&stream.upload(&[index])?));
    for (read, left) in [(0, "index 77"), (1, "index 9")] {
        let results = [gather(&x, 9)?, gather(&x, 77)?];
        gather(&results[read], 5)?;
        ensure!(
            stream.download(&results[read]).is_err(),
            "a faulty result was read"
        );
        refused(stream.wait(), &[left])?;
        stream.wait()?;
    }
    Ok(())
}

pub(super) fn a_recorded_result_is_an_error_until_the_replay(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = stream.upload(&[10, 20, 30])?;
    let too_early = &["`replay` the graph first"];
    refused(
        context.device.record(|stream| stream.sum(&x)?.read()),
        too_early,
    )?;

    let (graph, (sum, copy)) = context
        .device
        .record(|stream| Ok((stream.sum(&x)?, stream.collect(&x)?)))?;
    refused(sum.read(), too_early)?;
    refused(stream.download(&stream.sum(&copy)?), too_early)?;
    stream.replay(&graph)?;
    same(&[sum.read()?], &[60])?;
    same(&stream.download(&copy)?, &[10, 20, 30])?;
    Ok(stream.wait()?)
}

/// Launches with the same arguments are repeated from a packet, and a hundred of them fill more
/// than one epoch.
pub(super) fn a_repeated_launch_has_its_own_fault(context: &Context) -> Result<()> {
    #[kernel]
    fn pick(x: &[u32], index: &[u32], y: &mut [u32]) {
        y[global_id()] = x[index[0]];
    }

    let stream = context.device.stream()?;
    let x = stream.upload(&[5, 6])?;
    let (mut index, mut y, mut results) = (stream.zeros(1)?, stream.zeros(1)?, stream.zeros(100)?);
    let is_faulty = |round: usize| [7, 60].contains(&round);
    for round in 0..100 {
        stream.fill(&mut index, if is_faulty(round) { round as u32 } else { 1 })?;
        pick::launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            (&x, &index, &mut y),
        )?;
        stream.copy(&y, &mut results.slice_mut(round..=round)?)?;
    }
    (0..100).try_for_each(|round| match is_faulty(round) {
        true => refused(stream.get(&results, round), &[&format!("index {round}")]).map(drop),
        false => same(&[stream.get(&results, round)?], &[6]),
    })
}

pub(super) fn every_way_to_read_reports(context: &Context) -> Result<()> {
    let device = &context.device;
    let stream = device.stream()?;
    let (clean, mut y) = (stream.upload(&[7u32; 4])?, stream.zeros(4)?);
    Poke::new(device, "poke")?.run(&stream, &mut y, 9)?;

    let mut pinned = device.pinned::<u32>(4)?;
    stream.copy(&y, &mut pinned)?;
    let other = Device::host(HostOptions::default().subgroup_width(4))?.stream()?;
    let mut abroad = other.zeros::<u32>(4)?;
    // Between linked devices the copy does not wait, and so has nothing to report yet.
    _ = other.copy(&y, &mut abroad);

    for _ in 0..2 {
        same(&stream.start_download(&clean)?.wait()?, &[7; 4])?;
        refused(stream.start_download(&y)?.wait(), MISSED)?;
        refused(
            pollster::block_on(stream.start_download(&y)?.into_future()),
            MISSED,
        )?;
        refused(stream.download(&y), MISSED)?;
        refused(stream.get(&y, 2), MISSED)?;
        refused(stream.copy(&y, &mut [0; 4]), MISSED)?;
        refused(stream.download(&y.window([2, 2], [0..1, 0..2])?), MISSED)?;
        refused(pinned.read(), MISSED)?;
        refused(pinned.write(), MISSED)?;
        refused(other.download(&abroad), MISSED)?;
    }
    stream.copy(&clean, &mut pinned)?;
    same(&pinned.read()?, &[7; 4])?;
    other.copy(&clean, &mut abroad)?;
    same(&other.download(&abroad)?, &[7; 4])?;

    let mut image = match stream.image::<u32, 2>([2, 2]) {
        Err(Error::Unsupported { .. }) => {
            return Err(skip("it has no such images; the other ways passed"));
        }
        made => made?,
    };
    stream.copy(&y, &mut image)?;
    refused(stream.download(&image), MISSED)?;
    stream.fill(&mut image, 3)?;
    same(&stream.download(&image)?, &[3; 4])
}

#[kernel]
fn below(limit: i32, y: &mut [u32]) {
    let i = global_id();
    if i as i32 >= limit {
        return;
    }
    if i < y.len() {
        y[i] = 2;
    }
}

#[kernel]
fn unless_third(y: &mut [u32]) {
    let i = global_id();
    if i == 2 {
        return;
    }
    if i < y.len() {
        y[i] = 2;
    }
}

pub(super) fn only_overwriting_cleans(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let poke = Poke::new(&context.device, "poke")?;
    let ones = stream.upload(&[1u32; 4])?;
    let offsets = stream.upload(&[0u32, 1, 2, 3, 4])?;
    let lanes = |count: usize| LaunchConfig::grid(1).group(count);
    let after = |write: &dyn Fn(&mut Buffer<u32>) -> gpu_hl::Result<()>| {
        let mut y = stream.zeros(4)?;
        poke.run(&stream, &mut y, 9)?;
        write(&mut y)?;
        stream.download(&y)
    };

    same(&after(&|y| stream.fill(y, 2))?, &[2; 4])?;
    same(&after(&|y| stream.copy(&[2; 4], y))?, &[2; 4])?;
    same(&after(&|y| stream.copy(&ones, y))?, &[1; 4])?;
    same(&after(&|y| stream.inclusive_sum(&ones, y))?, &[1, 2, 3, 4])?;
    same(
        &after(&|y| stream.sum_segments(&ones, Segments::offsets(&offsets), y))?,
        &[1; 4],
    )?;
    same(
        &after(&|y| Snippet::unary("c[idx] = 2 * a[idx];")?.run_into(&stream, &ones, y))?,
        &[2; 4],
    )?;
    same(
        &after(&|y| below::launch(&stream, lanes(8), (4, y)))?,
        &[2; 4],
    )?;
    let by_columns = |y: &mut Buffer<u32>| {
        let mut y = Array::new(y.view_mut(), &[2, 2], Order::ColumnMajor)?;
        Snippet::unary("c[idx] = idx;")?.run_into(
            &stream,
            &Array::new(ones.view(), &[2, 2], Order::RowMajor)?,
            &mut y,
        )
    };
    same(&after(&by_columns)?, &[0, 2, 1, 3])?;

    refused(after(&|y| stream.fill(&mut y.slice_mut(..3)?, 2)), MISSED)?;
    refused(
        after(&|y| stream.inclusive_sum(ones.slice(..3)?, y)),
        MISSED,
    )?;
    refused(
        after(&|y| Snippet::unary("if (idx) c[idx] = a[idx];")?.run_into(&stream, &ones, y)),
        MISSED,
    )?;
    refused(
        after(&|y| Snippet::unary("c[idx] = 2 * a[idx];")?.run_in_place(&stream, y)),
        MISSED,
    )?;
    refused(after(&|y| below::launch(&stream, lanes(8), (3, y))), MISSED)?;
    refused(
        after(&|y| below::launch(&stream, lanes(8), (-1, y))),
        MISSED,
    )?;
    refused(after(&|y| below::launch(&stream, lanes(3), (4, y))), MISSED)?;
    refused(
        after(&|y| unless_third::launch(&stream, lanes(8), (y,))),
        MISSED,
    )
    .map(drop)
}

/// A replay's faults reach only what its faulty steps led to, and a later replay starts clean.
pub(super) fn graphs_carry_taint_step_by_step(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let x = stream.upload(&[10, 20, 30])?;
    let mut indices = stream.zeros::<u32>(4)?;
    let (graph, sums) = context.device.record(|stream| {
        (0..4)
            .map(|i| stream.sum(x.gather(indices.slice(i..=i)?)))
            .collect::<gpu_hl::Result<Vec<_>>>()
    })?;
    for chosen in [
        [0, 9, 1, 2],
        [2, 1, 0, 0],
        [0, 8, 9, 1],
        [7, 0, 0, 9],
        [1, 1, 1, 1],
    ] {
        stream.copy(&chosen, &mut indices)?;
        stream.replay(&graph)?;
        let is_faulty = |index: &u32| *index > 2;
        for (step, (sum, index)) in sums.iter().zip(chosen).enumerate() {
            let is_between_faults =
                chosen[..step].iter().any(is_faulty) && chosen[step..].iter().any(is_faulty);
            match sum.read() {
                Ok(found) => ensure!(
                    !is_faulty(&index) && found == 10 + 10 * index as i32,
                    "{chosen:?} gave {found}"
                ),
                Err(error) => ensure!(
                    is_faulty(&index) || is_between_faults,
                    "step {step} of {chosen:?}: {error}"
                ),
            }
        }
    }
    Ok(())
}
