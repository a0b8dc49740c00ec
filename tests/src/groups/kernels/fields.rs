//! Fields of structs in memory. Each is accessed alone, so lanes that use different bytes never
//! race.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_hl::lang::Ordering::Relaxed;
use gpu_hl::lang::{CacheHint, Target};
use gpu_hl::prelude::*;
use gpu_hl::{Error, FaultKind, HostOptions, Language};

use crate::harness::{Context, refused, same, skip};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Particle {
    mass: f64,
    x: f32,
    y: f32,
}

/// One lane writes a particle's `x`, and another its `y`: the next lane, or one in the other half
/// of the grid.
#[kernel(group = 64)]
fn place(neighbours: bool, particles: &mut [Particle]) {
    let lane = global_id();
    let i = if neighbours {
        lane / 2
    } else {
        lane % particles.len()
    };
    let writes_x = if neighbours {
        lane % 2 == 0
    } else {
        lane < particles.len()
    };
    if writes_x {
        particles[i].x = i as f32;
    } else {
        particles[i].y = -(i as f32);
    }
}

pub(super) fn two_fields_of_one_word(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len = if context.is_slow() { 64 } else { 1 << 16 };
    let expected: Vec<_> = (0..len)
        .map(|i| Particle {
            mass: 2.5,
            x: i as f32,
            y: -(i as f32),
        })
        .collect();
    for neighbours in [true, false] {
        let mut particles = stream.upload(&vec![
            Particle {
                mass: 2.5,
                x: 0.5,
                y: 0.5
            };
            len
        ])?;
        place::launch(
            &stream,
            LaunchConfig::linear(2 * len),
            (neighbours, &mut particles),
        )?;
        same(&stream.download(&particles)?, &expected)?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Tag {
    level: i16,
    kind: u8,
    sign: i8,
}

/// Neither wide field is aligned.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, packed)]
struct Unaligned(u8, u32, i16, u8);

/// It has 40 bytes, so that its second element is not aligned to 16.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Record {
    id: u64,
    tags: [Tag; 2],
    bytes: [u8; 3],
    untouched: u8,
    weight: f16,
    colour: Vec2<u8>,
    unaligned: Unaligned,
    phase: Complex<f32>,
}

/// How many lanes share the work on one record.
const RECORD_LANES: usize = 16;
const RECORDS_IN_A_GROUP: usize = 4;

/// Changes one field. No two values of `which` touch the same byte.
#[device]
fn change_field(record: &mut Record, which: usize) {
    match which {
        0 => record.id += 1 << 40,
        1 => {
            record.tags[0] = Tag {
                level: record.tags[0].level - 300,
                kind: 8,
                sign: -9,
            }
        }
        2 => record.tags[which - 1].level *= 2,
        3 => record.tags[1].sign -= 1,
        4..=6 => record.bytes[which - 4] += which as u8,
        7 => record.weight += record.weight,
        8 => record.colour.x += 1,
        9 => record.colour.y += 2,
        10 => record.unaligned.0 += 3,
        11 => record.unaligned.1 += 0x0101_0101,
        12 => record.unaligned.2 -= 0x0202,
        13 => record.unaligned.3 += 4,
        14 => record.phase.re += 0.5,
        _ => record.phase.im -= 0.5,
    }
}

fn record_before(i: u8) -> Record {
    Record {
        id: i.into(),
        tags: [
            Tag {
                level: 5,
                kind: 1,
                sign: 2,
            },
            Tag {
                level: -700,
                kind: i,
                sign: -3,
            },
        ],
        bytes: [10, i, 30],
        untouched: 0xee,
        weight: f16::from(i),
        colour: Vec2::new(i, 200),
        unaligned: Unaligned(i, 0x1020_3040, -1, 7),
        phase: Complex::new(1.0, i.into()),
    }
}

fn record_after(i: u8) -> Record {
    Record {
        id: (1 << 40) + u64::from(i),
        tags: [
            Tag {
                level: -295,
                kind: 8,
                sign: -9,
            },
            Tag {
                level: -1400,
                kind: i,
                sign: -4,
            },
        ],
        bytes: [14, i + 5, 36],
        untouched: 0xee,
        weight: f16::from(2 * i),
        colour: Vec2::new(i + 1, 202),
        unaligned: Unaligned(i + 3, 0x1121_3141, -0x0203, 11),
        phase: Complex::new(1.5, f32::from(i) - 0.5),
    }
}

#[kernel(group = RECORD_LANES * RECORDS_IN_A_GROUP)]
fn change_records(direct: &mut [Record], staged: &mut [Record]) {
    let i = global_id() / RECORD_LANES;
    let which = global_id() % RECORD_LANES;
    change_field(&mut direct[i], which);

    let mut tile = Shared::<[Record; RECORDS_IN_A_GROUP]>::new();
    let slot = local_id() / RECORD_LANES;
    if which == 0 {
        tile[slot] = staged[i];
    }
    barrier();
    change_field(&mut tile[slot], which);
    barrier();
    if which == 1 {
        staged[i] = tile[slot];
    }
}

pub(super) fn each_field_has_its_own_lane(context: &Context) -> Result<()> {
    const LEN: u8 = 8 * RECORDS_IN_A_GROUP as u8;
    let stream = context.device.stream()?;
    let before: Vec<_> = (0..LEN + 2).map(record_before).collect();
    for first in [0, 1] {
        let changed = first..first + usize::from(LEN);
        let mut direct = stream.upload(&before)?;
        let mut staged = stream.upload(&before)?;
        let arguments = (
            direct.slice_mut(changed.clone())?,
            staged.slice_mut(changed.clone())?,
        );
        change_records::launch(
            &stream,
            LaunchConfig::linear(changed.len() * RECORD_LANES),
            arguments,
        )?;

        let record = |i: u8| {
            if changed.contains(&i.into()) {
                record_after(i)
            } else {
                record_before(i)
            }
        };
        let expected: Vec<_> = (0..LEN + 2).map(record).collect();
        same(&stream.download(&direct)?, &expected).context("in a buffer")?;
        same(&stream.download(&staged)?, &expected).context("in shared memory")?;
    }
    Ok(())
}

/// Neighbouring lanes write bytes and shorts of one 32-bit word.
#[kernel(group = 64)]
fn count_up(bytes: &mut [u8], shorts: &mut [i16]) {
    let mut tile = Shared::<[(bool, u8, i16); 32]>::new();
    let lane = local_id();
    if lane % 2 == 0 {
        tile[lane / 2].1 = lane as u8;
    } else {
        tile[lane / 2].2 = -(lane as i16);
    }
    barrier();
    bytes[global_id()] += tile[lane / 2].1;
    shorts[global_id()] += tile[lane / 2].2;
}

pub(super) fn narrow_elements_keep_their_neighbours(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut bytes = stream.upload(&[100u8; 130])?;
    let mut shorts = stream.upload(&[100i16; 130])?;
    count_up::launch(
        &stream,
        LaunchConfig::grid(2),
        (bytes.slice_mut(1..129)?, shorts.slice_mut(1..129)?),
    )?;
    let lanes = || (0..128u8).map(|i| i % 64);
    let expected: Vec<_> = [100]
        .into_iter()
        .chain(lanes().map(|lane| 100 + (lane & !1)))
        .chain([100])
        .collect();
    same(&stream.download(&bytes)?, &expected)?;
    let changed = lanes().map(|lane| 100 - i16::from(lane | 1));
    same(
        &stream.download(&shorts)?,
        &[100]
            .into_iter()
            .chain(changed)
            .chain([100])
            .collect::<Vec<_>>(),
    )
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Tally {
    total: i64,
    sum: f32,
    least: i32,
    bins: [u32; 3],
    marks: [u8; 4],
    energy: f64,
}

#[device]
fn count(wide: bool, tally: &mut Tally, lane: usize) {
    tally.sum.fetch_add(0.5, Relaxed);
    tally.least.fetch_min(-(lane as i32), Relaxed);
    tally.bins[lane % 3].fetch_add(1, Relaxed);
    if lane < 4 {
        tally.marks[lane] = lane as u8 + 1;
    }
    if wide {
        tally.total.fetch_sub(1 << 32, Relaxed);
        tally.energy.fetch_add(0.25, Relaxed);
    }
}

/// All lanes count in `whole[1]`, and those of a group in shared memory, which goes to `groups`.
#[kernel(group = 48)]
fn tally_up(#[host] wide: bool, whole: &mut [Tally], groups: &mut [Tally]) {
    let mut own = Shared::<Tally>::new();
    count(wide, &mut whole[1], global_id());
    count(wide, &mut *own, local_id());
    barrier();
    if local_id() == 0 {
        groups[group_id()] = *own;
    }
}

fn check_tallies(context: &Context, wide: bool) -> Result<()> {
    let stream = context.device.stream()?;
    let group_count: u16 = if context.is_slow() { 3 } else { 300 };
    let mut whole = stream.zeros(3)?;
    let mut groups = stream.zeros(group_count.into())?;
    tally_up::launch(
        &stream,
        LaunchConfig::grid(groups.len()),
        wide,
        (&mut whole, &mut groups),
    )?;
    let of_lanes = |lanes: u16| Tally {
        total: if wide { -(i64::from(lanes) << 32) } else { 0 },
        sum: f32::from(lanes) / 2.0,
        least: 1 - i32::from(lanes),
        bins: [u32::from(lanes) / 3; 3],
        marks: [1, 2, 3, 4],
        energy: if wide { f64::from(lanes) / 4.0 } else { 0.0 },
    };
    same(
        &stream.download(&whole)?,
        &[
            Tally::default(),
            of_lanes(48 * group_count),
            Tally::default(),
        ],
    )?;
    same(
        &stream.download(&groups)?,
        &vec![of_lanes(48); group_count.into()],
    )
}

pub(super) fn field_atomics_of_32_bits(context: &Context) -> Result<()> {
    check_tallies(context, false)
}

pub(super) fn field_atomics_of_64_bits(context: &Context) -> Result<()> {
    if !context.device.supports(Feature::Atomics64) || !context.device.supports(Feature::F64) {
        return Err(skip("it lacks 64-bit atomics or f64"));
    }
    check_tallies(context, true)
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Entry {
    key: u64,
    score: f32,
    rank: i16,
    flags: [u8; 2],
}

/// Writes `entries[i]` as one type and reads `entries[j]` as another, where no compiler can know
/// that `i` is `j`.
#[device]
fn alternate(entries: &mut [Entry], i: usize, j: usize) -> [f32; 4] {
    entries[i].score = 1.0;
    entries[j] = Entry {
        key: 7,
        score: 2.0,
        rank: 3,
        flags: [4, 5],
    };
    let field_after_whole = entries[i].score;
    entries[i].rank = -6;
    let whole_after_field = entries[j];
    entries[j] = Entry {
        score: 8.0,
        ..whole_after_field
    };
    let atomic_after_whole = entries[i].score.load(Relaxed);
    entries[i].score.store(9.0, Relaxed);
    let whole_after_atomic = entries[j];
    [
        field_after_whole,
        whole_after_field.rank as f32,
        atomic_after_whole,
        whole_after_atomic.score,
    ]
}

#[kernel(group = 1)]
fn alias(i: usize, j: usize, entries: &mut [Entry], found: &mut [[f32; 4]]) {
    let mut tile = Shared::<[Entry]>::with_len(2);
    found[0] = alternate(entries, i, j);
    found[1] = alternate(&mut tile, i, j);
    entries.hint(CacheHint::Streaming)[i].flags[j] = entries.hint(CacheHint::Global)[j].rank as u8;
}

pub(super) fn a_field_and_its_element_are_the_same_bytes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut entries = stream.zeros(2)?;
    let mut found = stream.zeros(2)?;
    alias::launch(
        &stream,
        LaunchConfig::grid(1),
        (1, 1, &mut entries, &mut found),
    )?;
    same(&stream.download(&found)?, &[[2.0, -6.0, 8.0, 9.0]; 2])?;
    same(
        &stream.download(&entries)?[1..],
        &[Entry {
            key: 7,
            score: 9.0,
            rank: -6,
            flags: [4, 250],
        }],
    )
}

#[kernel(group = 1)]
fn set_flag(i: i32, j: i32, entries: &mut [Entry]) {
    entries[i].flags[j] = 1;
}

#[kernel(group = 1)]
fn set_rank(i: i32, entries: &mut [Entry]) {
    entries[i].rank = 1;
}

pub(super) fn a_field_out_of_range_is_untouched(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let before = [Entry {
        key: 5,
        score: 5.0,
        rank: 5,
        flags: [5, 5],
    }; 4];
    let mut entries = stream.upload(&before)?;
    let config = LaunchConfig::grid(1);
    for i in [2, -1] {
        let message = format!("index {i} is out of range for `entries`, whose length is 2");
        set_rank::launch(&stream, config, (i, entries.slice_mut(1..3)?))?;
        refused(stream.wait(), &[&message])?;
        set_flag::launch(&stream, config, (i, 0, entries.slice_mut(1..3)?))?;
        refused(stream.wait(), &[&message])?;
    }
    set_flag::launch(&stream, config, (0, 2, entries.slice_mut(1..3)?))?;
    refused(
        stream.wait(),
        &["index 2 is out of range for `entries[..]`, whose length is 2"],
    )?;
    same(&stream.download_ignoring_faults(&entries)?, &before)
}

#[kernel(group = 2)]
fn collide(entries: &mut [Entry], copy: &mut [Entry]) {
    if local_id() == 0 {
        entries[3].flags[1] = 1;
    } else {
        copy[0] = entries[3];
    }
}

pub(super) fn a_race_on_a_field_names_its_element(_: &Context) -> Result<()> {
    let stream = Device::host(HostOptions::default().check())?.stream()?;
    collide::launch(
        &stream,
        LaunchConfig::grid(1),
        (&mut stream.zeros(5)?, &mut stream.zeros(1)?),
    )?;
    match refused(stream.wait(), &["`entries[3]`"])? {
        Error::Fault(fault) if matches!(fault.kind, FaultKind::DataRace { .. }) => Ok(()),
        other => bail!("it is no race: {other}"),
    }
}

#[kernel]
fn add_unaligned(items: &mut [Unaligned]) {
    items[0].1.fetch_add(1, Relaxed);
}

pub(super) fn an_unaligned_field_has_no_atomics(_: &Context) -> Result<()> {
    refused(
        add_unaligned::build(&Target::NVIDIA),
        &["an atomic u32", "aligned to 4 bytes", file!()],
    )
    .map(drop)
}

#[kernel]
fn copy_particles(from: &[Particle], to: &mut [Particle]) {
    to[global_id()] = from[global_id()];
}

pub(super) fn fields_and_elements_move_at_their_own_width(_: &Context) -> Result<()> {
    let text = copy_particles::source(Language::Cuda)?;
    ensure!(
        text.contains("((u64x2*)to_)[") && !text.contains("x1"),
        "an element does not move at once:\n{text}"
    );
    let text = place::source(Language::Cuda)?;
    ensure!(
        text.contains("(f32x1*)particles_") && !text.contains("u64x"),
        "a field is not written alone:\n{text}"
    );
    Ok(())
}
