//! Any tuning gives right results, and files of them keep what they are given.

mod files;
mod primitives;

use anyhow::{Context as _, Result};
use gpu_hl::tuning::{Tuning, knobs};
use gpu_hl::{Device, HostOptions};

use crate::harness::{Case, Context, refused, same, skip};

pub(crate) const CASES: &[Case] = &[
    Case::new("on_checking_hosts", on_checking_hosts).once(),
    Case::new("groups_fit_their_kernels", groups_fit_their_kernels).once(),
    Case::new("on_the_device", on_the_device).full(),
    Case::new("knobs", files::knobs_are_checked).once(),
    Case::new("format_1", files::format_1).once(),
    Case::new("damage", files::damage).once(),
    Case::new("users_file", files::users_file).once(),
    Case::child("print_scan_group", files::print_scan_group),
];

/// Seed 0 gives each knob its least value, and seed 1 its greatest.
fn drawn(seed: u64) -> Result<Tuning> {
    let mut state = seed;
    Ok(knobs().iter().try_fold(Tuning::new(), |tuning, knob| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        let count = knob.values().len();
        let place = if seed < 2 {
            seed as usize * (count - 1)
        } else {
            (state >> 33) as usize % count
        };
        tuning.with(knob.name(), knob.values()[place])
    })?)
}

fn check(device: &Device, seed: u64, len: usize) -> Result<()> {
    let (stream, tuning) = (device.stream()?, drawn(seed)?);
    stream.set_tuning(&tuning);
    primitives::check(&stream, len).with_context(|| format!("{len} items with {tuning:?}"))
}

fn on_checking_hosts(context: &Context) -> Result<()> {
    let host = || HostOptions::default().check();
    let hosts = [
        host().like_h100().interleave(3),
        host().subgroup_width(64),
        host().subgroup_width(1),
    ];
    if !context.full {
        return check(&Device::host(hosts[0].clone())?, 0, 5003);
    }
    (0..6)
        .zip(hosts.iter().cycle())
        .try_for_each(|(seed, host)| check(&Device::host(host.clone())?, seed, 20_003))
}

/// Every kernel allows smaller groups than the device does, and than the primitives would like.
fn groups_fit_their_kernels(_: &Context) -> Result<()> {
    let host = HostOptions::default;
    // With 200, a sort's light kernels run before another is refused, so it starts again part of
    // the way through.
    for (options, limit) in [(host().like_h100(), 200), (host().subgroup_width(1), 32)] {
        let stream = Device::host(options.kernel_group_limit(limit))?.stream()?;
        for len in [401, 5003] {
            primitives::check(&stream, len)
                .and_then(|()| primitives::check_those_without_knobs(&stream, len))
                .with_context(|| format!("{len} items in groups of up to {limit}"))?;
        }
    }

    // A radix sort cannot go below 32 lanes. It says so, and keeps the items.
    let stream = Device::host(host().subgroup_width(1).kernel_group_limit(16))?.stream()?;
    let items = Vec::from_iter((0..5003u32).rev());
    let mut buffer = stream.upload(&items)?;
    refused(stream.sort(&mut buffer), &["32 lanes", "1 to 16"])?;
    same(&stream.download(&buffer)?, &items)
}

/// The longer input is past every threshold.
fn on_the_device(context: &Context) -> Result<()> {
    if context.is_slow() {
        return Err(skip("it is too large for a simulator"));
    }
    let is_gpu = context.device.info().kind == gpu_hl::DeviceKind::Gpu;
    let trials = [
        (0, 300_007),
        (1, 300_007),
        (2, if is_gpu { (1 << 24) + 7 } else { 300_007 }),
    ];
    std::thread::scope(|scope| {
        let threads =
            trials.map(|(seed, len)| scope.spawn(move || check(&context.device, seed, len)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("no thread panics"))
    })
}
