//! Sorts and searches give what the standard library's do.

mod by_comparison;
mod by_key;
mod contradictions;
mod disturbed;
mod first;
mod huge;
mod kit;
mod merging;
mod nans;
mod search;
mod segments;
mod skewed;
mod ties;
mod types;

use anyhow::{Context as _, Result};
use gpu_hl::{Device, HostOptions};

use self::kit::Bench;
pub(super) use self::kit::nans_last;
use crate::harness::{Case, Context};

pub(crate) const CASES: &[Case] = &[
    Case::new("numbers", |context| by_key::numbers(&Bench::new(context)?)),
    Case::new("records_in_a_graph", |context| {
        on_both_kinds(context, by_key::records_in_a_graph)
    })
    .once(),
    Case::new("argsort", |context| by_key::argsort(&Bench::new(context)?)),
    Case::new("tied_keys", |context| ties::keys(&Bench::new(context)?)),
    Case::new("tied_pairs", |context| {
        ties::pairs_in_a_graph(&Bench::new(context)?)
    }),
    Case::new("tied_scratch", ties::scratch_in_a_graph).once(),
    Case::new("skewed_pairs", |context| {
        skewed::pairs(&Bench::new(context)?)
    }),
    Case::new("skewed_floats", |context| {
        skewed::floats_in_a_graph(&Bench::new(context)?)
    }),
    Case::new("skewed_wide_keys", |context| {
        skewed::wide_keys(&Bench::new(context)?)
    }),
    Case::new("skewed_segment", |context| {
        skewed::a_long_segment(&Bench::new(context)?)
    }),
    Case::new("skewed_first_positions", |context| {
        skewed::first_positions(&Bench::new(context)?)
    }),
    Case::new("comparisons", |context| {
        by_comparison::check(&Bench::new(context)?)
    }),
    Case::new("comparisons_on_a_processor", |context| {
        by_comparison::on_a_processor(&Bench::new(context)?)
    }),
    Case::new("ranges", |context| segments::ranges(&Bench::new(context)?)),
    Case::new("segments_side_by_side", |context| {
        segments::side_by_side(&Bench::new(context)?)
    }),
    Case::new("searches", |context| search::numbers(&Bench::new(context)?)),
    Case::new("merges", |context| merging::pairs(&Bench::new(context)?)),
    Case::new(
        "first_positions_with_a_fault",
        first::fault_after_the_least_keys,
    ),
    Case::new("first_positions", |context| {
        first::numbers(&Bench::new(context)?)
    }),
    Case::new("nans", |context| nans::in_sorts(&Bench::new(context)?)),
    Case::new("unsorted_merges", |context| {
        contradictions::merges(&Bench::new(context)?)
    }),
    Case::new("contradicting_comparisons", |context| {
        contradictions::comparisons(&Bench::new(context)?)
    }),
    Case::new("contradicting_keys", |context| {
        contradictions::key_functions(&Bench::new(context)?)
    })
    .racy(),
    Case::new("contradicting_top_k", |context| {
        on_both_kinds(context, contradictions::top_k)
    })
    .once(),
    Case::new("merges_after_nans", |context| {
        on_both_kinds(context, contradictions::merges_after_nans)
    })
    .once(),
    Case::new("nans_in_every_call", |context| {
        on_both_kinds(context, nans::in_every_call)
    })
    .once(),
    Case::new("merges_of_numbers", |context| {
        on_both_kinds(context, merging::numbers)
    })
    .once(),
    Case::new("first_positions_of_orders", |context| {
        on_both_kinds(context, first::orders)
    })
    .once(),
    Case::new("offsets", |context| {
        on_both_kinds(context, segments::offsets)
    })
    .once(),
    Case::new("orders", |context| on_both_kinds(context, types::orders)).once(),
    Case::new("searches_by_a_comparison", |context| {
        on_both_kinds(context, search::by_comparison)
    })
    .once(),
    Case::new("refusals", |context| {
        on_both_kinds(context, types::refusals)
    })
    .once(),
    Case::new("beside_replays", |context| {
        on_both_kinds(context, disturbed::by_replays)
    })
    .once(),
    Case::new("reads_beside_replays", |context| {
        on_both_kinds(context, disturbed::reads_by_replays)
    })
    .once(),
    Case::new("lazy_segments", |context| {
        on_both_kinds(context, disturbed::by_lazy_segments)
    })
    .once(),
    Case::new("at_other_widths", at_other_widths).once(),
    Case::new("interleaved_like_an_h100", interleaved).once(),
    Case::new("every_type", |context| {
        types::every_type(&Bench::new(context)?)
    })
    .full(),
    Case::new("every_path", every_path).full(),
    Case::new("beyond_32_bits", huge::keys).full(),
    Case::new("segments_beyond_32_bits", huge::segments).full(),
];

/// Runs `check` on the host with the kernels for processors, and with those for GPUs.
fn on_both_kinds(context: &Context, check: fn(&Bench) -> Result<()>) -> Result<()> {
    check(&Bench::new(context)?)?;
    let like_a_gpu = Device::host(HostOptions::default().like_h100())?;
    check(&Bench::on(&like_a_gpu, context.full, false)?).context("like an H100")
}

fn checking(context: &Context, options: HostOptions) -> Result<Bench> {
    Bench::on(&Device::host(options.check())?, context.full, true)
}

fn at_other_widths(context: &Context) -> Result<()> {
    [1, 64].into_iter().try_for_each(|width| {
        let bench = checking(
            context,
            HostOptions::default()
                .subgroup_width(width)
                .interleave(width.into()),
        )?;
        let checks = [
            by_key::numbers,
            by_key::argsort,
            by_comparison::check,
            segments::ranges,
            search::numbers,
            search::by_comparison,
        ];
        checks
            .iter()
            .try_for_each(|check| check(&bench))
            .with_context(|| format!("with subgroups of {width}"))
    })
}

fn interleaved(context: &Context) -> Result<()> {
    let bench = checking(context, HostOptions::default().like_h100().interleave(7))?;
    by_key::numbers(&bench)?;
    by_key::argsort(&bench)?;
    by_key::large_tiles(&bench)?;
    search::numbers(&bench)?;
    search::by_comparison(&bench)?;
    nans::in_sorts(&bench)?;
    segments::offsets(&bench)
}

/// The kernels that the benchmarks run, and that the other cases leave to the host.
fn every_path(context: &Context) -> Result<()> {
    let bench = Bench::new(context)?;
    by_key::large_tiles(&bench)?;
    by_key::records_in_a_graph(&bench)?;
    segments::offsets(&bench)?;
    disturbed::by_replays(&bench)?;
    disturbed::by_lazy_segments(&bench)?;
    disturbed::reads_by_replays(&bench)?;
    types::orders(&bench)?;
    nans::in_every_call(&bench)?;
    contradictions::merges_after_nans(&bench)?;
    merging::numbers(&bench)?;
    first::orders(&bench)?;
    search::by_comparison(&bench)?;
    huge::millions(&bench)
}
