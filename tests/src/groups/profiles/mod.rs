//! Hooks, and the summary, the trace and the notes that are built on them.

pub(super) mod hooks;
mod outputs;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("a_hook_hears_of_everything", hooks::hears_of_everything),
    Case::new("times_are_the_devices", hooks::times_are_the_devices),
    Case::new("a_hook_makes_no_launch_wait", hooks::makes_no_launch_wait),
    Case::new("stop_start_and_removal", hooks::stop_start_and_removal),
    Case::new("the_summary", outputs::the_summary),
    Case::new(
        "the_environment_writes_a_trace",
        outputs::the_environment_writes_a_trace,
    ),
    Case::new(
        "notes_reach_an_nvtx_tool",
        outputs::notes_reach_an_nvtx_tool,
    )
    .once(),
    Case::child("program", outputs::program),
];
