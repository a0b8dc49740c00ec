//! Copies between the device and others that the suite knows.

use std::sync::LazyLock;
use std::thread;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Backend, DeviceKind, HostOptions};

use super::copies::places::{Place, kinds, with_place};
use super::ir::kit::scramble;
use super::streams::brake::Brake;
use super::streams::faults::{MISSED, Poke};
use crate::harness::{Case, Context, Selector, all_devices, refused, same};

pub(crate) const CASES: &[Case] = &[
    Case::new("between_every_two_kinds", |context| {
        with_each_other(context, between_every_two_kinds)
    }),
    Case::new("windows_and_images", |context| {
        with_each_other(context, windows_and_images)
    }),
    Case::new("new_buffers_are_zeros", |context| {
        with_each_other(context, new_buffers_are_zeros)
    }),
    Case::new("copies_are_ordered", copies_are_ordered),
    Case::new("threads_copy_both_ways", |context| {
        with_each_other(context, threads_copy_both_ways)
    }),
    Case::new("a_fault_follows_the_data", a_fault_follows_the_data),
    Case::new("mistakes_name_both_devices", |context| {
        with_each_other(context, mistakes_name_both_devices)
    }),
    Case::new("links_are_told", |context| {
        with_each_other(context, links_are_told)
    }),
    Case::new("long_copies_go_in_pieces", long_copies_go_in_pieces).once(),
];

/// Gives `check` a stream of the case's device, and one of each other device in turn. Without
/// `--full` that is only the next device, so the rows make a ring: each back end meets two others,
/// and a device meets its twin.
fn with_each_other(
    context: &Context,
    check: impl Fn(&Stream, &Stream) -> Result<()>,
) -> Result<()> {
    static ALL: LazyLock<Vec<Selector>> = LazyLock::new(all_devices);
    let next = ALL
        .iter()
        .position(|own| *own == context.selector)
        .map_or(0, |own| (own + 1) % ALL.len());
    let chosen = if context.full {
        &ALL[..]
    } else {
        &ALL[next..=next]
    };
    let others = chosen
        .iter()
        .map(Selector::open)
        .collect::<Result<Vec<_>, _>>()?;
    for other in others.iter().filter(|other| **other != context.device) {
        check(&context.device.stream()?, &other.stream()?)
            .with_context(|| format!("with {other}"))?;
    }
    Ok(())
}

fn data(len: usize) -> Vec<u32> {
    (0..len as u64).map(|i| scramble(i) as u32).collect()
}

fn between_every_two_kinds(near: &Stream, far: &Stream) -> Result<()> {
    let data = data(103);
    for (reader, writer) in [(near, far), (far, near)] {
        let [sources, targets] = [reader, writer]
            .map(|stream| Vec::from_iter(kinds(stream.device()).into_iter().flatten()));
        for (source, target) in sources
            .iter()
            .flat_map(|&source| targets.iter().map(move |&target| (source, target)))
        {
            let from = Place::holding(reader, Some(source), &data)?;
            let mut to = Place::holding(writer, Some(target), &[7; 102])?;
            for (taken, given) in [(3..3, 1..1), (3..103, 1..101)] {
                let from = with_place!(&from, from => from.window([103], [taken]))?;
                near.copy(
                    &from,
                    &mut with_place!(&mut to, to => to.window_mut([102], [given]))?,
                )?;
            }
            same(&to.contents(writer)?, &[&[7], &data[3..], &[7]].concat()).with_context(|| {
                format!(
                    "from {source} memory of {} to {target} memory",
                    reader.device()
                )
            })?;
        }
    }
    Ok(())
}

fn windows_and_images(near: &Stream, far: &Stream) -> Result<()> {
    for (reader, writer) in [(near, far), (far, near)] {
        let (from, mut to) = (
            reader.upload_iter((0..12u8).map(f32::from))?,
            writer.upload(&[-1f32; 6])?,
        );
        near.copy(
            &from.window([4, 3], [1..3, 1..3])?,
            &mut to.window_mut([3, 2], [1..3, 0..2])?,
        )?;
        same(&writer.download(&to)?, &[-1.0, 5.0, 6.0, -1.0, 9.0, 10.0])?;
        if writer
            .device()
            .supports(Feature::Image(Image::<f32, 2>::TYPE))
        {
            let (mut image, mut back) = (writer.image::<f32, 2>([4, 3])?, reader.zeros(12)?);
            near.copy(&from, &mut image)?;
            near.copy(&image, &mut back)?;
            same(&reader.download(&back)?, &reader.download(&from)?)?;
        }
    }
    Ok(())
}

fn new_buffers_are_zeros(near: &Stream, far: &Stream) -> Result<()> {
    for (reader, writer) in [(near, far), (far, near)] {
        // The new buffers get this memory from their pools.
        drop((reader.upload(&[9u32; 50])?, writer.upload(&[9u32; 50])?));
        let (mut from, mut to) = (reader.zeros::<u32>(50)?, writer.zeros(50)?);
        reader.set(&mut from, 1, 5)?;
        near.copy(&from.slice(..40)?, &mut to.slice_mut(..40)?)?;
        same(&writer.download(&to)?, &[&[0, 5], &[0; 48][..]].concat())?;
    }
    Ok(())
}

fn copies_are_ordered(context: &Context) -> Result<()> {
    let (brake, data) = (Brake::new(&context.device)?, data(1000));
    with_each_other(context, |near, far| {
        let (slow, original) = (near.device().stream()?, near.upload(&data)?);
        for copier in [near, far] {
            let (mut x, mut y, mut seen) = (
                near.zeros(data.len())?,
                far.zeros(data.len())?,
                near.zeros(data.len())?,
            );
            brake.apply(&slow)?;
            slow.copy(&original, &mut x)?;
            copier.copy(&x, &mut y)?;
            same(&far.device().stream()?.download(&y)?, &data)
                .context("a read did not follow a write")?;

            far.fill(&mut y, 3)?;
            brake.apply(&slow)?;
            slow.copy(&x, &mut seen)?;
            copier.copy(&y, &mut x)?;
            // Neither changing the source nor reusing its memory may disturb the copy.
            far.fill(&mut y, 4)?;
            drop(y);
            far.upload(&vec![5u32; data.len()])?;
            same(&near.download(&seen)?, &data).context("a write did not follow a read")?;
            same(&slow.download(&x)?, &vec![3; data.len()])
                .context("later work overtook the copy")?;
        }
        Ok(())
    })
}

/// Each thread reads what the other's stream wrote last, and so must end that stream's open run of
/// commands.
fn threads_copy_both_ways(near: &Stream, far: &Stream) -> Result<()> {
    let (mut here, mut there) = (
        [near.upload(&[1])?, near.zeros(1)?],
        [far.zeros(1)?, far.upload(&[2])?],
    );
    for _ in 0..10 {
        let ([from_here, to_here], [to_there, from_there]) = (&mut here, &mut there);
        thread::scope(|scope| {
            let back = scope.spawn(|| far.copy(from_there, to_here));
            near.copy(from_here, to_there)
                .and(back.join().expect("a copy does not panic"))
        })?;
        here.swap(0, 1);
        there.swap(0, 1);
    }
    same(&[near.get(&here[0], 0)?, near.get(&here[1], 0)?], &[1, 2])?;
    same(&[far.get(&there[0], 0)?, far.get(&there[1], 0)?], &[1, 2])
}

fn a_fault_follows_the_data(context: &Context) -> Result<()> {
    let poke = Poke::new(&context.device, "poke")?;
    with_each_other(context, |near, far| {
        let (mut x, mut y) = (near.upload(&[1, 2, 3, 4])?, far.zeros(4)?);
        poke.run(near, &mut x, 9)?;
        refused(far.copy(&x, &mut y).and_then(|()| far.wait()), MISSED)?;
        refused(near.wait(), MISSED)?;
        refused(far.download(&y), MISSED)?;
        same(&far.download_ignoring_faults(&y)?, &[1, 2, 3, 4])
    })
}

fn mistakes_name_both_devices(near: &Stream, far: &Stream) -> Result<()> {
    let names = [near, far].map(|stream| stream.device().to_string());
    let both = [names[0].as_str(), names[1].as_str()];
    let (own, mut foreign, third) = (
        near.upload(&[1, 2])?,
        far.zeros(2)?,
        Device::host(HostOptions::default())?.stream()?,
    );
    // A copy gives no right to other uses.
    near.copy(&own, &mut foreign)?;
    refused(near.fill(&mut foreign, 0), &both)?;
    refused(near.download(&foreign), &both)?;
    refused(near.download(&far.device().pinned::<u8>(1)?), &both)?;
    refused(
        near.download(&far.zeros::<u8>(4)?.window([2, 2], [0..1, 0..2])?),
        &both,
    )?;
    refused(near.start_download(&foreign), &both)?;
    refused(near.copy(&far.zeros(2)?, &mut foreign), &both)?;
    refused(
        near.copy(&third.zeros(2)?, &mut foreign),
        &["another device", both[0]],
    )?;
    refused(
        near.copy(&own, &mut foreign.slice_mut(1..)?),
        &["2 elements"],
    )?;
    refused(
        near.device()
            .record(|stream| stream.copy(&own, &mut foreign)),
        &["between devices", "graph"],
    )?;
    same(&far.download(&foreign)?, &[1, 2])
}

fn links_are_told(near: &Stream, far: &Stream) -> Result<()> {
    let (near, far) = (near.device(), far.device());
    let (link, backend) = (near.peer_link(far)?, near.info().backend);
    let is_due = backend == far.info().backend && matches!(backend, Backend::Cuda | Backend::Host);
    ensure!(
        link.is_some() == is_due && near.peer_link(near)?.is_none(),
        "the link is {link:?}"
    );
    match link.is_some_and(|link| link.direct) {
        true => Ok(near
            .enable_peer_access(far)
            .and_then(|()| near.enable_peer_access(far))?),
        false => refused(
            near.enable_peer_access(far),
            &["peer access", &far.to_string()],
        )
        .map(drop),
    }
}

fn long_copies_go_in_pieces(context: &Context) -> Result<()> {
    let len = (64 << 20) + 5;
    let data = Vec::from_iter(0..=250u8).repeat(len / 251 + 1);
    with_each_other(context, |near, far| {
        if far.device().info().kind == DeviceKind::Simulator
            || far.device().info().max_allocation < len as u64
        {
            return Ok(());
        }
        // Pinned memory goes through the host on any device.
        let (mut there, mut back) = (far.zeros(len)?, near.device().pinned::<u8>(len)?);
        near.copy(&near.upload(&data[..len])?, &mut there)?;
        near.copy(&there, &mut back)?;
        ensure!(*back.read()? == data[..len], "the bytes have changed");
        Ok(())
    })
}
