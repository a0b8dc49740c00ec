//! Finding and opening devices, on any thread and in any process, whatever is installed.

mod installation;
mod processes;
mod selectors;
mod threads;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "each_selector_opens_its_device",
        selectors::each_selector_opens_its_device,
    )
    .once(),
    Case::new(
        "wrong_selectors_are_refused",
        selectors::wrong_selectors_are_refused,
    )
    .once(),
    Case::new("the_best_device", selectors::the_best_device).once(),
    Case::child("print_best", selectors::print_best),
    Case::new("a_missing_library", installation::a_missing_library).once(),
    Case::new("a_broken_library", installation::a_broken_library).once(),
    Case::new("without_nvrtc", installation::without_nvrtc).once(),
    Case::child("print_nvrtc", installation::print_nvrtc),
    Case::new(
        "made_used_and_dropped_on_three_threads",
        threads::made_used_and_dropped_on_three_threads,
    ),
    Case::new(
        "threads_share_everything",
        threads::threads_share_everything,
    ),
    Case::new(
        "calls_from_every_thread_of_rayon",
        threads::calls_from_every_thread_of_rayon,
    )
    .once(),
    Case::new("many_first_calls", processes::many_first_calls),
    Case::child("race_to_open", processes::race_to_open),
    Case::new(
        "exit_with_work_in_flight",
        processes::exit_with_work_in_flight,
    ),
    Case::child("leave_work_behind", processes::leave_work_behind),
];
