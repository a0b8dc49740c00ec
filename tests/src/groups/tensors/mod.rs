//! Tensors give NumPy's answers, fused or not.

mod accuracy;
pub(super) mod dice;
mod dlpack;
pub(super) mod elements;
mod endurance;
mod files;
mod functions;
mod fusion;
mod indexing;
mod levels;
mod linalg;
pub(super) mod loops;
mod mistakes;
mod ndarrays;
mod numpy;
mod printing;
mod programs;
mod random;
mod shapes;
mod sorting;
mod strips;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("shapes_ranges", shapes::ranges),
    Case::new("shapes_grids_and_matrices", shapes::grids_and_matrices),
    Case::new("shapes_rearranging", shapes::rearranging),
    Case::new("shapes_joining", shapes::joining),
    Case::new("shapes_borders", shapes::borders),
    Case::new("shapes_creation_mistakes", shapes::creation_mistakes),
    Case::new("shapes_rearranging_mistakes", shapes::rearranging_mistakes),
    Case::new("indexing_slices", indexing::slices),
    Case::new("indexing_tensors_of_indices", indexing::tensors_of_indices),
    Case::new("indexing_masks", indexing::masks),
    Case::new(
        "indexing_assignments_read_old_values",
        indexing::assignments_read_old_values,
    ),
    Case::new(
        "indexing_the_last_value_wins",
        indexing::the_last_value_wins,
    ),
    Case::new(
        "indexing_every_repeat_is_added",
        indexing::every_repeat_is_added,
    ),
    Case::new("indexing_selections_fuse", indexing::selections_fuse),
    Case::new("indexing_mistakes", indexing::mistakes),
    Case::new(
        "indexing_indices_out_of_range_are_faults",
        indexing::indices_out_of_range_are_faults,
    ),
    Case::new("files_with_numpy", files::with_numpy),
    Case::new("bad_files", files::bad_files),
    Case::new("files_are_whole_or_absent", files::whole_or_not_at_all),
    Case::new("printing_as_numpy", printing::as_numpy),
    Case::new(
        "printing_summaries_and_errors",
        printing::summaries_and_errors,
    ),
    Case::new("ndarray_in_every_layout", ndarrays::every_layout),
    Case::new("dlpack_imports", dlpack::imports),
    Case::new(
        "dlpack_import_is_never_written",
        dlpack::an_import_is_never_written,
    ),
    Case::new(
        "dlpack_owner_outlasts_the_work",
        dlpack::an_owner_outlasts_the_work,
    ),
    Case::new("dlpack_exports", dlpack::exports),
    Case::new("dlpack_with_numpy", dlpack::python::with_numpy),
    Case::new("dlpack_with_cupy", dlpack::python::with_cupy),
    Case::new("dlpack_with_pytorch", dlpack::python::with_pytorch),
    Case::child("embed_python", dlpack::python::embed_python),
    Case::new("random_programs_of_views", programs::views),
    Case::new("random_programs_of_updates", programs::updates),
    Case::new("random_programs_of_reductions", programs::reductions),
    Case::new("random_programs_of_products", programs::products),
    Case::new("random_programs_of_stencils", programs::stencils),
    Case::new("random_programs_of_loops", programs::loops),
    Case::new("random_programs_of_large_tensors", programs::large).full(),
    Case::new("numpy_agrees_on_a_sample", numpy::a_sample),
    Case::new(
        "numpy_agrees_on_each_function_and_type",
        numpy::each_function_and_type,
    )
    .once(),
    Case::new(
        "numpy_agrees_on_every_combination",
        numpy::every_combination,
    )
    .once()
    .full(),
    Case::new("scipy_agrees_on_transforms", numpy::transforms_of_scipy).once(),
    Case::new(
        "numpy_is_asked_of_every_function",
        numpy::no_function_is_left_out,
    )
    .once(),
    Case::new("softmax_is_one_kernel", fusion::softmax_is_one_kernel),
    Case::new(
        "k_means_makes_no_large_temporary",
        fusion::k_means_makes_no_large_temporary,
    ),
    Case::new(
        "one_pass_gives_several_results",
        fusion::one_pass_gives_several_results,
    ),
    Case::new(
        "a_stencil_takes_several_steps_a_launch",
        fusion::a_stencil_takes_several_steps_a_launch,
    ),
    Case::new(
        "profiles_name_the_users_line",
        fusion::profiles_name_the_users_line,
    ),
    Case::new("fusion_changes_no_bits", fusion::fusion_changes_no_bits),
    Case::new("sums_of_pairs", strips::sums_of_pairs).once(),
    Case::new("sums_of_windows", strips::sums_of_windows).once(),
    Case::new("strips_of_movements", strips::movements),
    Case::new("strips_of_reductions", strips::reductions),
    Case::new("strips_of_split_reductions", strips::split_reductions).once(),
    Case::new("strips_of_counts", strips::counts),
    Case::new("strips_of_later_passes", strips::later_passes),
    Case::new("strips_of_special_extremes", strips::special_extremes),
    Case::new("strips_of_products", strips::products),
    Case::new(
        "strips_keep_the_last_value",
        strips::the_last_value_wins_row_by_row,
    ),
    Case::new("narrow_types_widen", accuracy::narrow_types_widen),
    Case::new(
        "long_sums_along_any_axis",
        accuracy::long_sums_along_any_axis,
    ),
    Case::new("variance_far_from_zero", accuracy::variance_far_from_zero),
    Case::new(
        "variance_of_many_short_rows",
        accuracy::variance_of_many_short_rows,
    )
    .once(),
    Case::new(
        "variance_far_from_zero_in_f64",
        accuracy::variance_far_from_zero_in_f64,
    ),
    Case::new("mistakes_name_their_place", mistakes::name_their_place).once(),
    Case::new(
        "mistakes_travel_to_the_first_read",
        mistakes::travel_to_the_first_read,
    )
    .once(),
    Case::new(
        "faults_spoil_only_their_own",
        mistakes::faults_spoil_only_their_own,
    ),
    Case::new("a_long_loop_stays_flat", endurance::a_long_loop),
    Case::new("a_million_steps_stay_flat", endurance::a_million_steps).full(),
    Case::child("loop_without_reading", endurance::loop_without_reading),
    Case::new(
        "no_graph_overflows_a_small_stack",
        endurance::no_graph_overflows_a_small_stack,
    )
    .once(),
    Case::new(
        "varying_values_compile_few_kernels",
        loops::varying_values_compile_few_kernels,
    )
    .once(),
    Case::new("far_rolls_compose", loops::far_rolls_compose),
    Case::new(
        "temporaries_do_not_pile_up",
        loops::temporaries_do_not_pile_up,
    )
    .once(),
    Case::new(
        "a_failed_read_loses_no_update",
        loops::a_failed_read_loses_no_update,
    )
    .once(),
    Case::new("a_scatter_is_made_once", loops::a_scatter_is_made_once),
    Case::new(
        "assigning_operators_keep_the_type",
        loops::assigning_operators_keep_the_type,
    ),
    Case::new("threads_share_tensors", endurance::threads_share_tensors),
    Case::new(
        "tensors_outlive_their_stream",
        endurance::tensors_outlive_their_stream,
    ),
    Case::new("functions_operators_fuse", functions::operators_fuse),
    Case::new(
        "functions_operators_that_capture_buffers_run_at_once",
        functions::operators_that_capture_buffers_run_at_once,
    ),
    Case::new("functions_snippets_fuse", functions::snippets_fuse),
    Case::new(
        "functions_other_snippets_run_at_once",
        functions::other_snippets_run_at_once,
    ),
    Case::new(
        "functions_mistakes_name_the_call",
        functions::mistakes_name_the_call,
    ),
    Case::new(
        "kernels_and_primitives_take_tensors",
        levels::kernels_and_primitives_take_tensors,
    ),
    Case::new(
        "writing_changes_no_other_tensor",
        levels::writing_changes_no_other_tensor,
    ),
    Case::new(
        "memory_is_shared_where_it_can_be",
        levels::memory_is_shared_where_it_can_be,
    ),
    Case::new(
        "tensors_move_between_devices",
        levels::tensors_move_between_devices,
    ),
    Case::new(
        "graphs_cannot_change_tensors",
        levels::graphs_cannot_change_tensors,
    ),
    Case::new("random_known_answers", random::known_answers),
    Case::new(
        "random_floats_follow_from_the_bits",
        random::floats_follow_from_the_bits,
    ),
    Case::new("random_doubles", random::doubles),
    Case::new(
        "random_halves_stay_below_one",
        random::halves_stay_below_one,
    )
    .once(),
    Case::new(
        "random_only_the_position_counts",
        random::only_the_position_counts,
    ),
    Case::new("random_integers", random::integers),
    Case::new("random_permutations", random::permutations).once(),
    Case::new("random_poisson", random::poisson),
    Case::new("random_mistakes", random::mistakes).once(),
    Case::new("linalg_small_batches", linalg::residuals::small_batches),
    Case::new("linalg_blocks", linalg::residuals::blocks),
    Case::new("linalg_sizes", linalg::residuals::sizes).once(),
    Case::new(
        "linalg_sizes_with_the_kernels_of_a_gpu",
        linalg::residuals::sizes_with_the_kernels_of_a_gpu,
    )
    .once(),
    Case::new(
        "linalg_beyond_shared_memory",
        linalg::residuals::beyond_shared_memory,
    )
    .once()
    .full(),
    Case::new("linalg_large", linalg::residuals::large).full(),
    Case::new("linalg_hard_matrices", linalg::residuals::hard_matrices).once(),
    Case::new(
        "linalg_large_teams_do_not_race",
        linalg::residuals::large_teams_do_not_race,
    )
    .once()
    .full(),
    Case::new("linalg_small_groups", linalg::residuals::small_groups).once(),
    Case::new("linalg_layouts", linalg::residuals::layouts).once(),
    Case::new(
        "linalg_faults_name_the_matrix",
        linalg::mistakes::faults_name_the_matrix,
    ),
    Case::new(
        "linalg_faults_in_blocks_and_broadcasts",
        linalg::mistakes::faults_in_blocks_and_broadcasts,
    )
    .once(),
    Case::new(
        "linalg_nothing_hangs_on_a_nan",
        linalg::mistakes::nothing_hangs_on_a_nan,
    )
    .once(),
    Case::new("linalg_wrong_calls", linalg::mistakes::wrong_calls).once(),
    Case::new(
        "linalg_einsum_takes_a_cheap_order",
        linalg::einsum_takes_a_cheap_order,
    )
    .once(),
    Case::new(
        "linalg_a_determinant_does_not_overflow_on_the_way",
        linalg::a_determinant_does_not_overflow_on_the_way,
    )
    .once(),
    Case::new("sorting_special_floats", sorting::special_floats),
    Case::new("sorting_every_axis", sorting::every_axis).once(),
    Case::new("sorting_bools", sorting::bools).once(),
    Case::new("sorting_no_elements", sorting::no_elements).once(),
    Case::new("sorting_no_axes", sorting::no_axes).once(),
    Case::new("sorting_cumulative_types", sorting::cumulative_types).once(),
    Case::new(
        "sorting_cumulative_overflow_is_a_fault",
        sorting::cumulative_overflow_is_a_fault,
    )
    .once(),
    Case::new("sorting_quantiles", sorting::quantiles).once(),
    Case::new("sorting_histograms", sorting::histograms),
    Case::new("sorting_mistakes", sorting::mistakes).once(),
];
