//! Ids and subgroups.

use anyhow::Result;
use gpu_hl::HostOptions;
use gpu_hl::prelude::*;

use crate::harness::{Context, refused, same};

#[kernel]
fn tell_ids(results: &mut [[u32; 7]]) {
    let mut row = [0; 7];
    #[unroll]
    for axis in 0..3 {
        let ids = [
            global_id_along(axis),
            global_size_along(axis),
            group_id_along(axis),
        ];
        let more = [
            group_count_along(axis),
            local_id_along(axis),
            group_size_along(axis),
        ];
        #[unroll]
        for k in 0..3 {
            row[k] = row[k] * 100 + ids[k] as u32;
            row[k + 3] = row[k + 3] * 100 + more[k] as u32;
        }
    }
    row[6] =
        (((local_id() * 100 + group_size()) * 100 + local_index()) * 100 + group_lanes()) as u32;
    results[(global_id_along(2) * global_size_along(1) + global_id_along(1)) * global_size()
        + global_id()] = row;
}

pub(super) fn ids(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut results = stream.zeros(4 * 9 * 2)?;
    let config = LaunchConfig::grid([2, 3, 1]).group([2, 3, 2]);
    tell_ids::compile(&context.device)?.launch(&stream, config, (&mut results,))?;
    let row = |i: u32| {
        let (x, y, z, pack) = (i % 4, i / 4 % 9, i / 36, |x: u32, y: u32, z: u32| {
            (x * 100 + y) * 100 + z
        });
        let lane = (z * 3 + y % 3) * 2 + x % 2;
        [
            pack(x, y, z),
            40902,
            pack(x / 2, y / 3, 0),
            20301,
            pack(x % 2, y % 3, z),
            20302,
            pack(x % 2, 2, lane) * 100 + 12,
        ]
    };
    same(
        &stream.download(&results)?,
        &(0..72).map(row).collect::<Vec<_>>(),
    )
}

/// For each width from 1 to the device's, each operation.
#[kernel(group = 128)]
fn exchange(results: &mut [[u64; 10]]) {
    let me = local_id() as u64;
    let (mut width, mut row) = (1, local_id());
    #[unroll]
    while width <= subgroup().width() {
        let part = subgroup().split(width);
        let (low, wide) = part.shuffle((me as u8, (me << 32) as f32), me * 3);
        part.barrier();
        results[row] = [
            (part.id() * 100 + part.lane()) as u64,
            low as u64 + wide as u64,
            part.shuffle_up(me, 3 % width),
            part.shuffle_down(me, 3 % width),
            part.shuffle_xor(me, 5 % width),
            part.broadcast(me),
            part.ballot(me % 3 == 0),
            part.any(me % 11 == 0) as u64,
            part.all(me % 37 != 0) as u64,
            part.match_any(me * me % 5),
        ];
        width *= 2;
        row += 128;
    }
}

fn check_subgroups(device: &Device) -> Result<()> {
    let mut expected = Vec::new();
    for width in (0..=device.subgroup_width().ilog2()).map(|log| 1u64 << log) {
        expected.extend((0..128).map(|me| {
            let (lane, first, three) = (me % width, me - me % width, 3 % width);
            let ballot = |holds: &dyn Fn(u64) -> bool| {
                (0..width)
                    .map(|k| u64::from(holds(first + k)) << k)
                    .sum::<u64>()
            };
            let source = first + me * 3 % width;
            [
                me / width * 100 + lane,
                source + (source << 32),
                if lane >= three { me - three } else { me },
                if lane + three < width { me + three } else { me },
                me ^ (5 % width),
                first,
                ballot(&|other| other % 3 == 0),
                (ballot(&|other| other % 11 == 0) != 0).into(),
                (ballot(&|other| other % 37 == 0) == 0).into(),
                ballot(&|other| other * other % 5 == me * me % 5),
            ]
        }));
    }
    let stream = device.stream()?;
    let mut results = stream.zeros(expected.len())?;
    exchange::compile(device)?.launch(&stream, LaunchConfig::grid(1), (&mut results,))?;
    same(&stream.download(&results)?, &expected)
}

pub(super) fn subgroups(context: &Context) -> Result<()> {
    check_subgroups(&context.device)
}

pub(super) fn subgroups_of_other_widths(_: &Context) -> Result<()> {
    [1, 8, 64].into_iter().try_for_each(|width| {
        check_subgroups(&Device::host(HostOptions::default().subgroup_width(width))?)
    })
}

#[kernel(group = 64)]
fn reach(up: i32, down: i32, mask: i32, results: &mut [i32]) {
    let (part, me) = (subgroup(), local_id() as i32);
    results[me] =
        part.shuffle_up(me, up) + part.shuffle_down(me, down) + part.shuffle_xor(me, mask);
}

pub(super) fn a_shuffle_beyond_the_width_is_a_fault(context: &Context) -> Result<()> {
    let (stream, width) = (
        context.device.stream()?,
        context.device.subgroup_width() as i32,
    );
    let run = |up, down, mask| {
        let mut results = stream.zeros(64)?;
        reach::launch(
            &stream,
            LaunchConfig::grid(1),
            (up, down, mask, &mut results),
        )?;
        stream.download(&results)
    };
    same(
        &run(width, width, width - 1)?,
        &Vec::from_iter((0..64).map(|me| 2 * me + (me ^ (width - 1)))),
    )?;
    for outcome in [
        run(width + 1, 0, 0),
        run(0, width + 1, 0),
        run(0, -1, 0),
        run(0, 0, width),
    ] {
        refused(outcome, &[file!(), &format!("whose width is {width}")])?;
    }
    Ok(())
}

/// In each of its ways, some groups skip the barrier, and in the others only some lanes write after
/// it.
#[kernel(group = 64)]
fn reverse_some(way: u32, len: usize, results: &mut [u32]) {
    let mut staged = Shared::<[u32; 64]>::new();
    let i = global_id();
    staged[local_id()] = i as u32;
    if way == 0 {
        if group_id() * 64 < len {
            barrier();
            if i < len {
                results[i] = staged[63 - local_id()];
            }
        }
        return;
    }
    if group_id() * 64 >= len {
        return;
    }
    barrier();
    if way == 1 && i >= len {
        return;
    }
    if i < len {
        results[i] = staged[63 - local_id()];
    }
}

pub(super) fn branches_after_a_barrier_that_groups_skip(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    (0..3).try_for_each(|way| {
        let mut results = stream.zeros(192)?;
        reverse_some::launch(&stream, LaunchConfig::grid(3), (way, 100, &mut results))?;
        let expected = Vec::from_iter((0..192).map(|i| if i < 100 { i ^ 63 } else { 0 }));
        same(&stream.download(&results)?, &expected)
            .map_err(|error| error.context(format!("in way {way}")))
    })
}
