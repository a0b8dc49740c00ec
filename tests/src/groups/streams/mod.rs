//! The order of work on several streams, and who hears of its faults.

pub(super) mod brake;
pub(super) mod faults;
mod order;
mod taint;
mod taint_model;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("a_read_follows_a_write", order::a_read_follows_a_write),
    Case::new(
        "a_write_follows_every_read",
        order::a_write_follows_every_read,
    ),
    Case::new("a_write_follows_a_write", order::a_write_follows_a_write),
    Case::new(
        "repeated_launches_stay_right",
        order::repeated_launches_stay_right,
    ),
    Case::new("events_order_streams", order::events_order_streams),
    Case::new(
        "random_work_acts_as_if_in_order",
        order::random_work_acts_as_if_in_order,
    ),
    Case::new(
        "the_host_may_run_far_ahead",
        order::the_host_may_run_far_ahead,
    ),
    Case::new(
        "independent_work_does_not_wait",
        order::independent_work_does_not_wait,
    )
    .once(),
    Case::new("a_fault_follows_the_data", faults::a_fault_follows_the_data),
    Case::new("a_fault_follows_events", faults::a_fault_follows_events),
    Case::new(
        "a_fault_outlasts_later_work",
        faults::a_fault_outlasts_later_work,
    ),
    Case::new(
        "an_unseen_fault_is_logged",
        faults::an_unseen_fault_is_logged,
    ),
    Case::new(
        "each_result_has_its_own_fault",
        taint::each_result_has_its_own_fault,
    ),
    Case::new(
        "a_download_hides_no_other_fault",
        taint::a_download_hides_no_other_fault,
    ),
    Case::new(
        "a_recorded_result_is_an_error_until_the_replay",
        taint::a_recorded_result_is_an_error_until_the_replay,
    ),
    Case::new(
        "a_repeated_launch_has_its_own_fault",
        taint::a_repeated_launch_has_its_own_fault,
    ),
    Case::new(
        "every_way_to_read_reports",
        taint::every_way_to_read_reports,
    ),
    Case::new("only_overwriting_cleans", taint::only_overwriting_cleans),
    Case::new(
        "graphs_carry_taint_step_by_step",
        taint::graphs_carry_taint_step_by_step,
    ),
    Case::new("taint_follows_its_model", taint_model::random_programs),
];
