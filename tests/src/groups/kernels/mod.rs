//! The Rust kernel language.

mod building;
mod captures;
mod enums;
mod everyday;
mod faults;
mod fields;
mod lanes;
mod meaning;
mod memory;
mod methods;
mod packed;
mod syntax;
mod twins;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("means_what_rust_means", syntax::means_what_rust_means),
    Case::new("enums_mean_what_rust_means", enums::mean_what_rust_means),
    Case::new("enums_as_arguments", enums::as_arguments),
    Case::new("enums_in_buffers", packed::enums_in_buffers),
    Case::new(
        "an_invalid_tag_is_a_fault",
        packed::an_invalid_tag_is_a_fault,
    ),
    Case::new("everyday_rust", everyday::means_what_rust_means),
    Case::new("panics_are_faults", enums::panics_are_faults),
    Case::new("methods_run_on_both_sides", methods::run_on_both_sides),
    Case::new("structs_hold_slices", methods::structs_hold_slices),
    Case::new(
        "device_words_still_compile",
        methods::device_words_still_compile,
    ),
    Case::new(
        "state_changes_on_the_device",
        meaning::state_changes_on_the_device,
    ),
    Case::new(
        "what_would_differ_is_refused",
        meaning::what_would_differ_is_refused,
    )
    .once(),
    Case::new(
        "a_partial_hash_runs_the_right_kernel",
        meaning::a_partial_hash_runs_the_right_kernel,
    )
    .once(),
    Case::new(
        "vectors_and_complex_numbers",
        syntax::vectors_and_complex_numbers,
    ),
    Case::new("structs_in_buffers", memory::structs_in_buffers),
    Case::new("two_fields_of_one_word", fields::two_fields_of_one_word),
    Case::new(
        "each_field_has_its_own_lane",
        fields::each_field_has_its_own_lane,
    ),
    Case::new(
        "narrow_elements_keep_their_neighbours",
        fields::narrow_elements_keep_their_neighbours,
    ),
    Case::new("field_atomics_of_32_bits", fields::field_atomics_of_32_bits),
    Case::new("field_atomics_of_64_bits", fields::field_atomics_of_64_bits),
    Case::new(
        "a_field_and_its_element_are_the_same_bytes",
        fields::a_field_and_its_element_are_the_same_bytes,
    ),
    Case::new(
        "a_field_out_of_range_is_untouched",
        fields::a_field_out_of_range_is_untouched,
    ),
    Case::new(
        "a_race_on_a_field_names_its_element",
        fields::a_race_on_a_field_names_its_element,
    )
    .once(),
    Case::new(
        "an_unaligned_field_has_no_atomics",
        fields::an_unaligned_field_has_no_atomics,
    )
    .once(),
    Case::new(
        "fields_and_elements_move_at_their_own_width",
        fields::fields_and_elements_move_at_their_own_width,
    )
    .once(),
    Case::new("slices_and_chunks", memory::slices_and_chunks),
    Case::new("chunks_of_adjacent_lanes", memory::chunks_of_adjacent_lanes),
    Case::new("shared_memory", memory::shared_memory),
    Case::new("atomics", memory::atomics),
    Case::new("images", memory::images),
    Case::new("ids", lanes::ids),
    Case::new(
        "branches_after_a_barrier_that_groups_skip",
        lanes::branches_after_a_barrier_that_groups_skip,
    ),
    Case::new("subgroups", lanes::subgroups),
    Case::new(
        "a_shuffle_beyond_the_width_is_a_fault",
        lanes::a_shuffle_beyond_the_width_is_a_fault,
    ),
    Case::new(
        "subgroups_of_other_widths",
        lanes::subgroups_of_other_widths,
    )
    .once(),
    Case::new(
        "bad_indices_name_their_line",
        faults::bad_indices_name_their_line,
    ),
    Case::new("refusals_name_their_line", faults::refusals_name_their_line).once(),
    Case::new(
        "nothing_outlives_its_scope",
        faults::nothing_outlives_its_scope,
    )
    .once(),
    Case::new(
        "a_missing_barrier_is_found",
        faults::a_missing_barrier_is_found,
    )
    .once(),
    Case::new("printing", faults::printing),
    Case::child("prints", faults::prints),
    Case::new("operators", building::operators),
    Case::new("operators_capture_fields", captures::fields),
    Case::new(
        "operators_capture_results_on_the_device",
        captures::results_on_the_device,
    ),
    Case::new(
        "operators_refuse_a_column_major_array",
        captures::a_column_major_array_is_refused,
    ),
    Case::new(
        "generics_and_specialising",
        building::generics_and_specialising,
    ),
    Case::new(
        "host_values_choose_the_kept_kernel",
        building::host_values_choose_the_kept_kernel,
    )
    .once(),
    Case::new("generated_source", building::generated_source).once(),
];
