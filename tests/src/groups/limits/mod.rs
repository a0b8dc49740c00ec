//! Large input, long runs and awkward names.

mod caps;
mod chains;
mod endurance;
mod eviction;
mod growth;
mod names;
mod shapes;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("memory_stays_flat", endurance::briefly),
    Case::new(
        "memory_stays_flat_for_a_million_launches",
        endurance::at_length,
    )
    .full(),
    Case::child("launch_and_allocate", endurance::launch_and_allocate),
    Case::new("kept_kernels_are_bounded", eviction::memory_is_bounded).once(),
    Case::child("make_many_kernels", eviction::make_many_kernels),
    Case::new("kernels_in_use_are_kept", eviction::kernels_in_use_stay).once(),
    Case::new(
        "evicted_kernels_still_run",
        eviction::evicted_kernels_still_run,
    ),
    Case::new("long_lazy_chains", chains::within_the_limit),
    Case::new("the_deepest_lazy_chains", chains::the_deepest).once(),
    Case::new("lazy_chains_past_the_limit", chains::past_the_limit).once(),
    Case::new("compiling_allocates_linearly", growth::in_bytes).once(),
    Case::child("compile_all_shapes", growth::compile_all_shapes),
    Case::new("compiling_takes_linear_time", growth::in_instructions)
        .once()
        .full(),
    Case::child("compile_one_shape", growth::compile_one_shape),
    Case::new(
        "the_largest_snippets_fit_under_a_cap",
        caps::largest_snippets,
    )
    .once()
    .full(),
    Case::child("compile_under_a_cap", caps::compile_under_a_cap),
    Case::new("names_in_kernels", names::in_kernels),
    Case::new("names_in_rust", names::in_rust),
    Case::new("names_in_source", names::in_source).once(),
    Case::new("names_in_a_trace", names::in_a_trace).once(),
    Case::new("any_text_is_printed", names::in_print),
    Case::child("print_texts", names::print_texts),
];
