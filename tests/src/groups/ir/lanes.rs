//! Ids, control flow, barriers and subgroup operations.

use anyhow::{Context as _, Result};
use gpu_hl::HostOptions;
use gpu_hl::ir::BinaryOp::{Add, Div, Eq, Lt, Mul, Ne, Rem, Shl, Xor};
use gpu_hl::ir::{Access, Builder, Builtin, Scalar, Scope, Shuffle, Value, Vote};
use gpu_hl::prelude::*;

use super::kit::{Shorthand, compile, same, scramble};
use crate::harness::Context;

/// Runs `groups` of `group` lanes, and returns for each lane the values that `build` makes of its
/// `U32` id.
fn rows(
    device: &Device,
    [groups, group]: [u32; 2],
    build: impl FnOnce(&mut Builder, Value) -> Vec<Value>,
) -> Result<Vec<Vec<u64>>> {
    let mut columns = 0;
    let program = compile(device, "lanes", |b| {
        let (out, i) = (b.buffer_mut("out", Scalar::U64), b.id());
        let i = b.cast(i, Scalar::U32);
        let values: Vec<_> = build(b, i)
            .into_iter()
            .map(|value| b.cast(value, Scalar::U64))
            .collect();
        columns = values.len();
        b.store_many(Access::new(out, i, columns as u32), &values);
    })?;
    let stream = device.stream()?;
    let mut out = stream.zeros::<u64>((groups * group) as usize * columns)?;
    program.launch(
        &stream,
        LaunchConfig::grid(groups as usize).group(group as usize),
        (&mut out,),
    )?;
    Ok(stream
        .download(&out)?
        .chunks(columns)
        .map(<[u64]>::to_vec)
        .collect())
}

pub(super) fn ids(context: &Context) -> Result<()> {
    [false, true]
        .into_iter()
        .try_for_each(|fixed| check_ids(context, fixed))
}

/// `fixed` says whether the kernel knows its group's size.
fn check_ids(context: &Context, fixed: bool) -> Result<()> {
    // Rows are shorter than most subgroups.
    let (grid, group, width) = (
        [3, 2, 4],
        [4, 8, 2],
        context.device.subgroup_width() as usize,
    );
    let size: [usize; 3] = std::array::from_fn(|axis| grid[axis] * group[axis]);
    let per_axis = |axis| {
        use Builtin::{GlobalId, GlobalSize, GroupCount, GroupId, GroupSize, LocalId};
        [
            GlobalId, GlobalSize, LocalId, GroupSize, GroupId, GroupCount,
        ]
        .map(|builtin| builtin(axis))
    };
    let others = [
        Builtin::LocalIndex,
        Builtin::SubgroupWidth,
        Builtin::SubgroupId,
        Builtin::Lane,
    ];
    let builtins: Vec<_> = (0..3).flat_map(per_axis).chain(others).collect();
    let program = compile(&context.device, "ids", |b| {
        if fixed {
            b.group_size(group.map(|lanes| lanes as u32));
        }
        let (out, start) = (b.buffer_mut("out", Scalar::U64), b.constant(0u64));
        let row = (0..3).rev().fold(start, |row, axis| {
            let (first, id) = (
                b.with(Mul, row, size[axis] as u64),
                b.builtin(Builtin::GlobalId(axis as u8)),
            );
            b.add(first, id)
        });
        let values: Vec<_> = builtins.iter().map(|&builtin| b.builtin(builtin)).collect();
        let values: Vec<_> = values
            .into_iter()
            .map(|value| b.cast(value, Scalar::U64))
            .collect();
        b.store_many(Access::new(out, row, values.len() as u32), &values);
    })?;
    let (stream, lanes) = (context.device.stream()?, size.iter().product::<usize>());
    let mut out = stream.zeros::<u64>(lanes * builtins.len())?;
    program.launch(&stream, LaunchConfig::grid(grid).group(group), (&mut out,))?;
    let expected = (0..lanes).flat_map(|row| {
        let id = [
            row % size[0],
            row / size[0] % size[1],
            row / size[0] / size[1],
        ];
        let local = (0..3).rev().fold(0, |local, axis| {
            local * group[axis] + id[axis] % group[axis]
        });
        let per_axis = move |a: usize| {
            [
                id[a],
                size[a],
                id[a] % group[a],
                group[a],
                id[a] / group[a],
                grid[a],
            ]
        };
        (0..3)
            .flat_map(per_axis)
            .chain([local, width, local / width, local % width])
    });
    same(
        &stream.download(&out)?,
        &expected.map(|n| n as u64).collect::<Vec<_>>(),
    )
}

/// Lanes leave nested loops at different times, to different depths.
pub(super) fn control_flow(context: &Context) -> Result<()> {
    let found = rows(&context.device, [3, 50], |b, i| {
        let (zero, rounds) = (b.constant(0u32), b.with(Rem, i, 7));
        let sum = b.var("sum", zero);
        let (outer, round) = b.begin_for(zero, rounds);
        let (next, left) = (b.begin_block(), b.var("left", i));
        let inner = b.begin_loop();
        let (rest, old) = (b.read(left), b.read(sum));
        let digit = b.with(Rem, rest, 5);
        let [done, skips, stops] =
            [(rest, zero), (digit, round), (old, rounds)].map(|(x, y)| b.eq(x, y));
        for (condition, label) in [(done, inner), (skips, next), (stops, outer)] {
            b.when(condition, |b| b.break_from(label));
        }
        let (new, rest) = (b.add(old, digit), b.with(Div, rest, 5));
        b.assign(sum, new);
        b.assign(left, rest);
        b.end();
        let old = b.read(sum);
        let tripled = b.with(Mul, old, 3);
        b.assign(sum, tripled);
        b.end();
        b.end();

        // A counter that ends at its type's greatest value must not wrap.
        let (count, start, end) = (
            b.var("count", zero),
            b.cast(i, Scalar::I8),
            b.constant(i8::MAX),
        );
        b.begin_for(start, end);
        let old = b.read(count);
        let new = b.with(Add, old, 1);
        b.assign(count, new);
        b.end();
        vec![b.read(sum), b.read(count)]
    })?;
    let sum = |i: u64| {
        let mut sum = 0;
        'outer: for round in 0..i % 7 {
            let mut left = i;
            while left != 0 {
                if left % 5 == round {
                    continue 'outer;
                } else if sum == i % 7 {
                    break 'outer;
                }
                (sum, left) = (sum + left % 5, left / 5);
            }
            sum *= 3;
        }
        sum
    };
    same(
        &found,
        &(0..150)
            .map(|i| vec![sum(i), (i as i8..i8::MAX).len() as u64])
            .collect::<Vec<_>>(),
    )
}

/// Lanes pass values round their group, as often as a broadcast says.
pub(super) fn barriers(context: &Context) -> Result<()> {
    for group in [1, 100, 256].map(|lanes| context.device.max_group_size().min(lanes)) {
        let found = rows(&context.device, [5, group], |b, i| {
            let (ring, local) = (
                b.shared("ring", Scalar::U32, group),
                b.builtin(Builtin::LocalIndex),
            );
            let (zero, ahead, own_rounds) =
                (b.constant(0u32), b.with(Add, local, 37), b.with(Rem, i, 7));
            let (other, rounds) = (b.with(Rem, ahead, group), b.broadcast(own_rounds));
            b.begin_for(zero, rounds);
            let seen = b.load(ring, other);
            b.barrier(Scope::Group);
            let sum = b.add(seen, i);
            b.store(ring, local, sum);
            b.barrier(Scope::Group);
            b.end();
            vec![b.load(ring, local), rounds]
        })?;
        let expected = (0..5 * u64::from(group)).map(|i| {
            let (group, first) = (u64::from(group), i - i % u64::from(group));
            vec![
                (0..first % 7)
                    .map(|round| first + (i + 37 * round) % group)
                    .sum(),
                first % 7,
            ]
        });
        same(&found, &expected.collect::<Vec<_>>())
            .with_context(|| format!("groups of {group}"))?;
    }
    Ok(())
}

const SHUFFLES: [Shuffle; 4] = [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor];
const MATCHED: [Scalar; 4] = [Scalar::I8, Scalar::U16, Scalar::I32, Scalar::U64];

fn check_subgroups(device: &Device) -> Result<()> {
    let (width, group) = (device.subgroup_width(), 192);
    let mut scalars = vec![
        Scalar::Bool,
        Scalar::I8,
        Scalar::U16,
        Scalar::U32,
        Scalar::I64,
        Scalar::F32,
    ];
    scalars.extend(device.supports(Feature::F64).then_some(Scalar::F64));
    let factor = scramble(0);
    let found = rows(device, [3, group], |b, i| {
        let (zero, wide, subgroup) = (
            b.constant(0u64),
            b.cast(i, Scalar::U64),
            b.builtin(Builtin::SubgroupId),
        );
        let (board, local) = (
            b.shared("board", Scalar::U32, group),
            b.builtin(Builtin::LocalIndex),
        );
        let results: Vec<_> = (0..SHUFFLES.len() * scalars.len() + 4 + MATCHED.len())
            .map(|_| b.var("result", zero))
            .collect();
        // Every third subgroup sits out.
        let third = b.with(Rem, subgroup, 3);
        let takes_part = b.with(Ne, third, 1);
        b.begin_if(takes_part);
        let (bits, operand, phase) = (
            b.with(Mul, wide, factor),
            b.with(Div, i, 5),
            b.with(Rem, i, 250),
        );
        let (odd, predicate, mut values) = (b.with(Rem, i, 2), b.with(Lt, phase, 107), Vec::new());
        for &scalar in &scalars {
            let value = match scalar {
                Scalar::Bool => b.with(Eq, odd, 1),
                _ => b.cast(if scalar.is_float() { i } else { bits }, scalar),
            };
            values.extend(SHUFFLES.map(|mode| b.shuffle(mode, value, operand)));
        }
        values.extend([Vote::Any, Vote::All, Vote::Ballot].map(|vote| b.vote(vote, predicate)));
        b.store(board, local, i);
        b.barrier(Scope::Subgroup);
        let mirror = b.with(Xor, local, width - 1);
        values.push(b.load(board, mirror));
        for scalar in MATCHED {
            // The lanes differ in their top bits alone.
            let class = b.with(Rem, i, 5);
            let class = b.cast(class, scalar);
            let key = b.with(Shl, class, 8 * scalar.size() as u32 - 3);
            values.push(b.match_any(key));
        }
        for (&result, value) in results.iter().zip(values) {
            let value = b.cast(value, Scalar::U64);
            b.assign(result, value);
        }
        b.end();
        results.into_iter().map(|result| b.read(result)).collect()
    })?;
    let expected = (0..3 * group).map(|i| {
        let (lane, n) = (i % width, i / 5 % width);
        let sources = SHUFFLES.map(|mode| match mode {
            Shuffle::Index => i - lane + n,
            Shuffle::Up if n <= lane => i - n,
            Shuffle::Down if lane + n < width => i + n,
            Shuffle::Xor => i ^ n,
            _ => i,
        });
        let value = |scalar, i: u64| match (scalar, i.wrapping_mul(factor)) {
            (Scalar::Bool, _) => i % 2,
            (Scalar::I8, bits) => bits as i8 as u64,
            (Scalar::U16, bits) => (bits as u16).into(),
            (Scalar::U32, bits) => (bits as u32).into(),
            (Scalar::I64, bits) => bits,
            _ => i,
        };
        let shuffled = scalars
            .iter()
            .flat_map(|&scalar| sources.map(|source| value(scalar, source.into())));
        let ballot: u64 = (0..width)
            .map(|n| u64::from((i - lane + n) % 250 < 107) << n)
            .sum();
        let rest = [
            (ballot != 0).into(),
            (ballot.count_ones() == width).into(),
            ballot,
            (i ^ (width - 1)).into(),
        ];
        let peers = (0..width)
            .map(|n| u64::from((i - lane + n) % 5 == i % 5) << n)
            .sum();
        shuffled
            .chain(rest)
            .chain([peers; MATCHED.len()])
            .map(|value| if i % group / width % 3 == 1 { 0 } else { value })
            .collect()
    });
    same(&found, &expected.collect::<Vec<_>>()).with_context(|| format!("subgroups of {width}"))
}

pub(super) fn subgroups(context: &Context) -> Result<()> {
    check_subgroups(&context.device)
}

pub(super) fn subgroups_of_any_width(_: &Context) -> Result<()> {
    (0..=6).try_for_each(|n| {
        check_subgroups(&Device::host(
            HostOptions::default().subgroup_width(1 << n),
        )?)
    })
}
