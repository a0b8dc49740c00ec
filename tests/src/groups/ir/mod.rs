//! Kernels built directly in the IR.

mod arrays;
mod atomics;
mod debugging;
mod faults;
mod flow;
mod gangs;
pub(super) mod kit;
mod lanes;
mod launches;
mod look_back;
mod native_code;
mod operations;
mod proofs;
mod storage;
mod subroutines;
mod tuning;
mod versioning;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("look_back_scan", look_back::scan),
    Case::new("loops_checked_in_advance", versioning::indices_at_the_edges),
    Case::new("look_back_scan_interleaved", look_back::scan_interleaved).once(),
    Case::new("operations_i8", operations::on_variables::<i8>),
    Case::new("operations_u8", operations::on_variables::<u8>),
    Case::new("operations_i16", operations::on_variables::<i16>),
    Case::new("operations_u16", operations::on_variables::<u16>),
    Case::new("operations_i32", operations::on_variables::<i32>),
    Case::new("operations_u32", operations::on_variables::<u32>),
    Case::new("operations_i64", operations::on_variables::<i64>),
    Case::new("operations_u64", operations::on_variables::<u64>),
    Case::new("operations_f32", operations::on_variables::<f32>),
    Case::new("operations_f64", operations::on_variables::<f64>),
    Case::new("constants_i8", operations::on_constants::<i8>),
    Case::new("constants_u8", operations::on_constants::<u8>),
    Case::new("constants_i16", operations::on_constants::<i16>),
    Case::new("constants_u16", operations::on_constants::<u16>),
    Case::new("constants_i32", operations::on_constants::<i32>),
    Case::new("constants_u32", operations::on_constants::<u32>),
    Case::new("constants_i64", operations::on_constants::<i64>),
    Case::new("constants_u64", operations::on_constants::<u64>),
    Case::new("constants_f32", operations::on_constants::<f32>),
    Case::new("constants_f64", operations::on_constants::<f64>),
    Case::new("atomics_contended_i32", atomics::lose_no_update::<i32>),
    Case::new("atomics_contended_u32", atomics::lose_no_update::<u32>),
    Case::new("atomics_contended_i64", atomics::lose_no_update::<i64>),
    Case::new("atomics_contended_u64", atomics::lose_no_update::<u64>),
    Case::new("atomics_contended_f32", atomics::lose_no_update::<f32>),
    Case::new("atomics_contended_f64", atomics::lose_no_update::<f64>),
    Case::new("atomics_alone_i32", atomics::give_the_old_value::<i32>),
    Case::new("atomics_alone_u32", atomics::give_the_old_value::<u32>),
    Case::new("atomics_alone_i64", atomics::give_the_old_value::<i64>),
    Case::new("atomics_alone_u64", atomics::give_the_old_value::<u64>),
    Case::new("atomics_alone_f32", atomics::give_the_old_value::<f32>),
    Case::new("atomics_alone_f64", atomics::give_the_old_value::<f64>),
    Case::new("atomic_sums_keep_subnormals", atomics::sums_keep_subnormals),
    Case::new(
        "the_last_group_sees_all_others",
        atomics::the_last_group_sees_all_others,
    )
    .racy(),
    Case::new("wide_accesses_u8", arrays::wide_accesses::<u8>),
    Case::new("wide_accesses_i16", arrays::wide_accesses::<i16>),
    Case::new("wide_accesses_f32", arrays::wide_accesses::<f32>),
    Case::new("wide_accesses_u64", arrays::wide_accesses::<u64>),
    Case::new("wide_accesses_f64", arrays::wide_accesses::<f64>),
    Case::new("tickets_are_unique", atomics::tickets_are_unique),
    Case::new("ids", lanes::ids),
    Case::new("control_flow", lanes::control_flow),
    Case::new("generated_control_flow", flow::generated),
    Case::new("generated_kernels", gangs::agree_with_the_interpreter),
    Case::new("loads_follow_stores", native_code::loads_follow_stores),
    Case::new(
        "the_least_integer_divides",
        native_code::the_least_integer_divides,
    ),
    Case::new(
        "a_lane_waits_for_another_subgroup",
        native_code::a_lane_waits_for_another_subgroup,
    )
    .once(),
    Case::new("very_wide_accesses", native_code::very_wide_accesses).once(),
    Case::new("every_half", native_code::every_half).once(),
    Case::new(
        "the_host_says_how_it_runs",
        native_code::the_host_says_how_it_runs,
    )
    .once(),
    Case::new("barriers", lanes::barriers),
    Case::new("subgroups", lanes::subgroups),
    Case::new("subgroups_of_any_width", lanes::subgroups_of_any_width).once(),
    Case::new("shared_starts_as_zeros", arrays::shared_starts_as_zeros),
    Case::new("private_starts_as_zeros", arrays::private_starts_as_zeros),
    Case::new("every_access_is_checked", faults::every_access_is_checked),
    Case::new("indices_keep_their_value", faults::indices_keep_their_value),
    Case::new(
        "a_partial_row_is_out_of_range",
        faults::a_partial_row_is_out_of_range,
    ),
    Case::new(
        "lanes_go_on_after_a_fault",
        faults::lanes_go_on_after_a_fault,
    ),
    Case::new("constant_arrays", storage::constant_arrays),
    Case::new("shared_views", storage::shared_views),
    Case::new("dynamic_shared", storage::dynamic_shared),
    Case::new("vouched_for", storage::vouched_for),
    Case::new(
        "the_host_takes_nobody_at_their_word",
        storage::the_host_takes_nobody_at_their_word,
    )
    .once(),
    Case::new(
        "assertions_and_comments",
        debugging::assertions_and_comments,
    ),
    Case::new("printing", debugging::printing),
    Case::child("print_all_types", debugging::print_all_types),
    Case::new("subroutines", subroutines::calls),
    Case::new("subroutines_are_not_copied", subroutines::are_not_copied).once(),
    Case::new("approximations", tuning::approximations),
    Case::new("required_subgroup_width", tuning::required_subgroup_width),
    Case::new(
        "ballots_and_narrow_shuffles",
        tuning::ballots_and_narrow_shuffles,
    ),
    Case::new("ranges_of_variables_hold", proofs::ranges_of_variables_hold).once(),
    Case::new(
        "nothing_uncleared_is_read",
        proofs::nothing_uncleared_is_read,
    )
    .once(),
    Case::new("scalars_of_every_type", launches::scalars_of_every_type),
    Case::new(
        "wrong_arguments_are_refused",
        launches::wrong_arguments_are_refused,
    ),
    Case::new("wrong_sizes_are_refused", launches::wrong_sizes_are_refused),
    Case::new("any_name_will_do", launches::any_name_will_do),
];
