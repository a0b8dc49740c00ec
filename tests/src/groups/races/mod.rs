//! The host's checking mode: each planted race is found, and its correct form is clean.

mod barriers;
mod handover;
mod kit;
mod settings;
mod shared;
mod sort;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("group_barriers", barriers::of_groups).once(),
    Case::new("subgroup_barriers", barriers::of_subgroups).once(),
    Case::new("kinds_of_access", barriers::kinds_of_access).once(),
    Case::new("between_groups", barriers::between_groups).once(),
    Case::new("one_reader_among_many", barriers::one_reader_among_many).once(),
    Case::new("release_and_acquire", handover::release_and_acquire).once(),
    Case::new("chains", handover::chains).once(),
    Case::new("the_last_group", handover::the_last_group).once(),
    Case::new("a_lock", handover::a_lock).once(),
    Case::new("a_radix_sort", sort::is_clean).once(),
    Case::new("shared_views", shared::views).once(),
    Case::new("unwritten", shared::unwritten).once(),
    Case::new("the_variable", settings::the_variable).once(),
    Case::child("racing_program", settings::racing_program),
];
