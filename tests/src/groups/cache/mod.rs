//! The disk cache of compiled kernels. Each case has a folder of its own, which only its child
//! processes use.

mod folders;
mod keys;
mod kit;
mod process;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "a_second_process_compiles_nothing",
        keys::a_second_process_compiles_nothing,
    ),
    Case::new(
        "each_part_of_a_kernel_is_in_its_key",
        keys::each_part_of_a_kernel_is_in_its_key,
    ),
    Case::new(
        "a_drivers_own_options_are_in_the_key",
        keys::a_drivers_own_options_are_in_the_key,
    ),
    Case::new(
        "devices_share_a_folder_and_no_entry",
        keys::devices_share_a_folder_and_no_entry,
    )
    .once(),
    Case::new(
        "architectures_share_no_entry",
        keys::architectures_share_no_entry,
    )
    .once(),
    Case::new(
        "a_damaged_entry_costs_a_compile",
        folders::a_damaged_entry_costs_a_compile,
    ),
    Case::new(
        "a_folder_that_cannot_be_made",
        folders::a_folder_that_cannot_be_made,
    ),
    Case::new("a_read_only_folder", folders::a_read_only_folder),
    Case::new(
        "eight_processes_share_a_folder",
        folders::eight_processes_share_a_folder,
    ),
    Case::new("the_limit_holds", folders::the_limit_holds),
    Case::new("it_can_be_turned_off", folders::it_can_be_turned_off),
    Case::new(
        "the_suite_itself_has_none",
        folders::the_suite_itself_has_none,
    )
    .once(),
    Case::child("run_steps", process::run_steps),
];
