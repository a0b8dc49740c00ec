//! What a kernel does for speed on particular hardware.

use anyhow::{Result, ensure};
use gpu_hl::ir::BinaryOp::{And, Lt, Shr};
use gpu_hl::ir::{Access, Architecture, Builtin, MathFn, Scalar, Shuffle, UnaryOp, Vote};
use gpu_hl::prelude::*;

use super::kit::{Shorthand, compile, refused, same};
use crate::harness::Context;

type Reference = fn(f64, f64) -> f64;

const FUNCTIONS: [(MathFn, Reference); 11] = [
    (MathFn::Exp, |x, _| x.exp()),
    (MathFn::Exp2, |x, _| x.exp2()),
    (MathFn::Ln, |x, _| x.ln()),
    (MathFn::Log2, |x, _| x.log2()),
    (MathFn::Sin, |x, _| x.sin()),
    (MathFn::Cos, |x, _| x.cos()),
    (MathFn::Tan, |x, _| x.tan()),
    (MathFn::Tanh, |x, _| x.tanh()),
    (MathFn::Pow, f64::powf),
    (MathFn::Rsqrt, |x, _| x.sqrt().recip()),
    (MathFn::Atan2, f64::atan2),
];

/// The kernel also sleeps and bounds its registers, neither of which may change a result.
pub(super) fn approximations(context: &Context) -> Result<()> {
    const ROW: usize = FUNCTIONS.len() + 2;
    let program = compile(&context.device, "approximate", |b| {
        b.group_size([32, 1, 1]);
        b.groups_per_unit(8);
        let (pairs, out, i) = (
            b.buffer("pairs", Scalar::F32),
            b.buffer_mut("out", Scalar::F32),
            b.id(),
        );
        let (args, time) = (
            b.load_many(Access::new(pairs, i, 2), 2),
            b.builtin(Builtin::LocalIndex),
        );
        let mut results = FUNCTIONS
            .map(|(function, _)| b.fast(function, &args[..function.arity()]))
            .to_vec();
        b.sleep(time);
        results.extend([b.fast_sqrt(args[0]), b.fast_div(args[0], args[1])]);
        b.store_many(Access::new(out, i, ROW as u32), &results);
    })?;
    let pairs: Vec<_> = (1..=64u8)
        .flat_map(|n| [f32::from(n) / 50.0, 3.1 - f32::from(n) / 9.0])
        .collect();
    let stream = context.device.stream()?;
    let mut out = stream.zeros::<f32>(64 * ROW)?;
    program.launch(
        &stream,
        LaunchConfig::grid(2),
        (&stream.upload(&pairs)?, &mut out),
    )?;
    let others: [(&str, Reference); 2] = [("sqrt", |x, _| x.sqrt()), ("div", |x, y| x / y)];
    for (pair, row) in pairs.chunks(2).zip(stream.download(&out)?.chunks(ROW)) {
        for ((name, reference), &found) in FUNCTIONS
            .map(|(f, reference)| (f.c_name(), reference))
            .into_iter()
            .chain(others)
            .zip(row)
        {
            let exact = reference(pair[0].into(), pair[1].into());
            let tolerance = if name == "tanh" { 1e-3 } else { 1e-5 } * exact.abs().max(1.0);
            ensure!(
                (f64::from(found) - exact).abs() <= tolerance,
                "{name} of {pair:?} is {found}, not {exact}"
            );
        }
    }
    Ok(())
}

pub(super) fn required_subgroup_width(context: &Context) -> Result<()> {
    let (device, target) = (&context.device, context.device.target());
    if let Some(capability) = device.info().compute_capability {
        ensure!(
            target.architecture
                == Architecture::Nvidia {
                    major: capability.major,
                    minor: capability.minor
                }
        );
    }
    let (own, other) = (
        target.subgroup_width,
        if target.subgroup_width == 8 { 16 } else { 8 },
    );
    compile(device, "fits", |b| b.require_subgroup_width(own))?;
    let words = [
        "`misfit`",
        &format!("subgroups of {other} lanes (it has {own})"),
    ];
    refused(
        compile(device, "misfit", |b| b.require_subgroup_width(other)),
        &words,
    )
    .map(drop)
}

/// Lowering does these in 32 bits where a subgroup has no more lanes.
pub(super) fn ballots_and_narrow_shuffles(context: &Context) -> Result<()> {
    let width = u64::from(context.device.subgroup_width());
    let program = compile(&context.device, "masks", |b| {
        let (bits, out, i) = (
            b.param("bits", Scalar::U64),
            b.buffer_mut("out", Scalar::U64),
            b.id(),
        );
        let (lane, one) = (b.builtin(Builtin::Lane), b.constant(1u32));
        let own = b.binary(Shr, bits, lane);
        let own = b.with(And, own, 1);
        let (set, low) = (b.cast(own, Scalar::Bool), b.with(Lt, lane, 3));
        let [ballot, low] = [set, low].map(|flag| b.vote(Vote::Ballot, flag));
        let counts = [
            UnaryOp::CountOnes,
            UnaryOp::LeadingZeros,
            UnaryOp::TrailingZeros,
            UnaryOp::Not,
        ];
        let mut results = counts.map(|op| b.unary(op, ballot)).to_vec();
        results.push(b.and(low, results[3]));
        let negative = b.cast(lane, Scalar::I64);
        let negative = b.unary(UnaryOp::Neg, negative);
        results.extend([i, negative].map(|value| b.shuffle(Shuffle::Xor, value, one)));
        let results: Vec<_> = results
            .into_iter()
            .map(|result| b.cast(result, Scalar::U64))
            .collect();
        b.store_many(Access::new(out, i, 7), &results);
    })?;
    let stream = context.device.stream()?;
    let mut out = stream.zeros::<u64>(7 * width as usize)?;
    for bits in [0, !0, 1 << 31, 0x0123_4567_09ab_cdea_u64] {
        program.launch(
            &stream,
            LaunchConfig::grid(1).group(width as usize),
            (bits, &mut out),
        )?;
        let [ballot, low] = [bits, 7].map(|bits| bits & u64::MAX >> (64 - width));
        let [ones, leading, trailing] = [
            ballot.count_ones(),
            ballot.leading_zeros(),
            ballot.trailing_zeros(),
        ]
        .map(u64::from);
        let row = |other: u64| {
            [
                ones,
                leading,
                trailing,
                !ballot,
                low & !ballot,
                other,
                other.wrapping_neg(),
            ]
        };
        same(
            &stream.download(&out)?,
            &(0..width)
                .flat_map(|lane| row((lane ^ 1) % width))
                .collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}
