//! Reductions, scans, selections, runs and differences, against the standard library.

mod contracts;
mod counts;
mod huge;
mod kit;
mod lazy;
mod runs;
mod scanning;
mod selecting;
mod totals;
mod types;

use anyhow::Result;
use gpu_hl::tuning::Tuning;
use gpu_hl::{Device, HostOptions};

use self::kit::{Check, Trial, compiles_slowly, generated, sweep};
use crate::harness::{Case, Context, skip};

pub(crate) const CASES: &[Case] = &[
    Case::new("kernels", |context| sweep(context, KERNELS)),
    Case::new("scan_variants", |context| {
        sweep(unhurried(context)?, &VARIANTS[..4])
    }),
    Case::new("select_variants", |context| {
        sweep(unhurried(context)?, &VARIANTS[4..8])
    }),
    Case::new("other_variants", |context| {
        sweep(unhurried(context)?, &VARIANTS[8..])
    }),
    Case::new("other_hosts", other_hosts).once(),
    Case::new("on_a_processor", on_a_processor),
    Case::new("faults", |context| contracts::faults(unhurried(context)?)),
    Case::new("refusals", contracts::refusals).once(),
    Case::new("special_floats", |context| {
        contracts::special_floats(unhurried(context)?)
    }),
    Case::new("repeatable", |context| {
        contracts::repeatable(unhurried(context)?)
    }),
    Case::new(
        "repeatable_in_any_order",
        contracts::repeatable_in_any_order,
    )
    .once(),
    Case::new("graph", |context| contracts::graph(unhurried(context)?)),
    Case::new("counts_are_not_cleared_first", |context| {
        counts::are_not_cleared_first(unhurried(context)?)
    }),
    Case::new("counts_of_nothing_are_zero", |context| {
        counts::of_nothing_are_zero(unhurried(context)?)
    }),
    Case::new("special_totals", |context| {
        totals::special_floats(unhurried(context)?)
    }),
    Case::new("totals_in_a_graph", |context| {
        totals::in_a_graph(unhurried(context)?)
    }),
    Case::new("lazy_mistakes", lazy::mistakes).once(),
    Case::new("lazy_in_tiny_groups", lazy::in_tiny_groups),
    Case::child("collect_bytes", lazy::collect_bytes),
    Case::new("lazy_pixels", lazy::pixels),
    Case::new("types", types::sweep).full(),
    Case::new("large_tiles", large_tiles).full(),
    Case::new("sum_beyond_32_bits", huge::sum).full(),
    Case::new("scan_beyond_32_bits", huge::scan).full(),
    Case::new("select_beyond_32_bits", huge::selection).full(),
    Case::new("runs_beyond_32_bits", huge::runs).full(),
    Case::new("four_busy_streams", huge::four_busy_streams).full(),
];

/// One use of each kernel that passes totals between tiles.
const KERNELS: &[Check] = &[
    ("reduce", totals::in_order),
    ("argmax", totals::argmax),
    ("inclusive_scan", scanning::inclusive),
    ("select", selecting::by_predicate),
    ("reduce_by_key", runs::reduce_by_key),
    ("run_length_encode", runs::encode),
];

/// Those kernels with other inputs and outputs, and the simple ones.
const VARIANTS: &[Check] = &[
    ("exclusive_sum", scanning::exclusive_sum),
    ("scan_in_place", scanning::in_place),
    ("scan by key", scanning::by_key),
    ("scan of segments", scanning::segments),
    ("select_flagged", selecting::by_flags),
    ("unique", selecting::unique),
    ("partition", selecting::two_ways),
    ("partition_three_ways", selecting::three_ways),
    ("non_trivial_runs", runs::non_trivial),
    ("run_length_decode", runs::decode),
    ("adjacent_difference", runs::differences),
    ("sum and min", totals::sums_and_extremes),
    ("count, any and all", totals::questions),
    ("lazy chains", lazy::chains),
    ("for_each", lazy::in_place),
];

/// Leaves a case with many kernels to `--full` where each costs a second.
fn unhurried(context: &Context) -> Result<&Context> {
    if compiles_slowly(context) {
        Err(skip("its many kernels compile slowly here; pass --full"))
    } else {
        Ok(context)
    }
}

/// Either side of a processor's blocks and tiles, and of the lengths that several groups share.
fn on_a_processor(context: &Context) -> Result<()> {
    if !context.device.target().is_processor() || context.is_slow() {
        return Err(skip("it is for processors"));
    }
    let stream = context.device.stream()?;
    let variants = if compiles_slowly(context) {
        &[]
    } else {
        VARIANTS
    };
    let lens = [
        7, 8, 9, 15, 16, 17, 63, 64, 65, 128, 129, 512, 529, 683, 16_383, 16_384, 65_535, 65_536,
    ];
    let short = lens.into_iter().map(|len| (len, 0));
    // A capacity for several groups, of which some or all have no items.
    let trials = short.chain([(0, 70_000), (200, 70_000), (70_001, 20_000)]);
    for (i, (len, spare)) in trials.enumerate() {
        let trial = Trial {
            len,
            run: [u32::MAX, 700, 3, 1][i % 4],
            seed: i as u32,
            offset: 1,
            spare: Some(spare),
        };
        let is_varied = context.full || len < 1000 || spare > 0;
        trial.check(
            &stream,
            KERNELS.iter().chain(variants.iter().filter(|_| is_varied)),
        )?;
    }
    Ok(())
}

/// The hosts share the variants out for their generated inputs, but under `--full` each takes all.
fn other_hosts(context: &Context) -> Result<()> {
    let host = || HostOptions::default().check();
    let more = if context.full {
        VARIANTS
    } else {
        &VARIANTS[7..8]
    };
    let hosts = [
        (host().subgroup_width(1), [1023, 5000]),
        (host().subgroup_width(32).interleave(1), [2049, 40_000]),
        (host().subgroup_width(64), [1025, 5000]),
        (host().like_h100().interleave(2), [16_385, 70_001]),
    ];
    let (cases, sharers) = if context.full {
        (3, 1)
    } else {
        (1, hosts.len())
    };
    for (i, (options, lens)) in hosts.into_iter().enumerate() {
        let stream = Device::host(options)?.stream()?;
        for (len, run) in lens.into_iter().zip([2, 3000]) {
            Trial {
                len,
                run,
                seed: 5,
                offset: 0,
                spare: None,
            }
            .check(&stream, KERNELS.iter().chain(more))?;
        }
        let share = VARIANTS.iter().skip(i % sharers).step_by(sharers);
        generated(
            &stream,
            cases,
            lens[0]..2 * lens[0],
            &Vec::from_iter(KERNELS.iter().chain(share).copied()),
        )?;
    }
    Ok(())
}

/// Either side of the change to large tiles, and of a multiple of those.
fn large_tiles(context: &Context) -> Result<()> {
    if context.is_slow() {
        return Err(skip("it is too large for a simulator"));
    }
    let (large, lowered) = (
        1usize << 18,
        Tuning::new().with("scan_small.below_log2", 18)?,
    );
    let tuning = context.device.stream()?.tuning();
    let tile = |family| {
        ["group", "items"].map(|name| tuning.get(&format!("{family}.{name}")).unwrap_or(1) as usize)
    };
    let past = |len: usize, family| len.next_multiple_of(tile(family).iter().product());
    let trials: [(_, _, _, _, &[Check]); 5] = [
        (large - 1, 5, 0, None, KERNELS),
        (past(large, "scan") + 1, 1, 0, None, KERNELS),
        (past(5 << 20, "reduce_by_key"), 100_000, 0, None, KERNELS),
        (past(large, "select") - 1, 40, 1, Some(70_000), KERNELS),
        (past(large, "select") + 1, 3, 0, None, &VARIANTS[..11]),
    ];
    let lowered = &lowered;
    std::thread::scope(|scope| {
        let checks = trials
            .iter()
            .flat_map(|&(len, run, offset, spare, checks)| {
                checks.chunks(3).map(move |checks| {
                    (
                        Trial {
                            len,
                            run,
                            seed: 7,
                            offset,
                            spare,
                        },
                        checks,
                    )
                })
            });
        let threads = Vec::from_iter(checks.map(|(trial, checks)| {
            scope.spawn(move || {
                let stream = context.device.stream()?;
                stream.set_tuning(lowered);
                trial.check(&stream, checks)
            })
        }));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("no thread panics"))
    })
}
