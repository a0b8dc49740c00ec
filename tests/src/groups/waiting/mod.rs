//! Ways for the host to learn of work and take part in it: queries, clocks, futures and closures.

mod closures;
mod events;
mod fork;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("queries", events::queries),
    Case::new("work_goes_on_by_itself", events::work_goes_on_by_itself).once(),
    Case::new("elapsed_time", events::elapsed_time),
    Case::new("priorities", events::priorities),
    Case::new("wait_lists", events::wait_lists),
    Case::new("the_whole_device", events::the_whole_device),
    Case::new("futures", events::futures),
    Case::new("closures_run_in_order", closures::run_in_order),
    Case::new("a_closure_holds_work_back", closures::holds_work_back),
    Case::new("a_panic_is_contained", closures::a_panic_is_contained),
    Case::new("a_closure_cannot_wait", closures::cannot_wait),
    Case::new("use_after_fork", fork::use_after_fork),
    Case::child("fork", fork::fork),
];
