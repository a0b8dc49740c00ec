//! Work that is recorded and replayed.

mod model;
mod replays;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "every_command_is_replayed",
        replays::every_command_is_replayed,
    ),
    Case::new(
        "new_buffers_start_each_replay_as_zeros",
        replays::new_buffers_start_as_zeros,
    ),
    Case::new("a_graph_owns_what_it_uses", replays::owns_what_it_uses),
    Case::new(
        "replays_are_ordered_between_streams",
        replays::are_ordered_between_streams,
    ),
    Case::new(
        "each_replay_has_its_own_faults",
        replays::have_their_own_faults,
    ),
    Case::new("a_host_view_stops_a_replay", replays::a_host_view_stops_one),
    Case::new(
        "waits_cannot_be_recorded",
        replays::waits_cannot_be_recorded,
    ),
    Case::new("random_programs_act_as_if_in_order", model::random_programs),
];
