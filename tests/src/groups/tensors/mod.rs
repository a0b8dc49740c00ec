//! Tensors give NumPy's answers, fused or not.

mod levels;
mod random;
mod sorting;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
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
    ),
    Case::new(
        "random_only_the_position_counts",
        random::only_the_position_counts,
    ),
    Case::new("random_integers", random::integers),
    Case::new("random_permutations", random::permutations),
    Case::new("random_poisson", random::poisson),
    Case::new("random_mistakes", random::mistakes),
    Case::new("sorting_special_floats", sorting::special_floats),
    Case::new("sorting_every_axis", sorting::every_axis),
    Case::new("sorting_bools", sorting::bools),
    Case::new("sorting_no_elements", sorting::no_elements),
    Case::new("sorting_no_axes", sorting::no_axes),
    Case::new("sorting_cumulative_types", sorting::cumulative_types),
    Case::new(
        "sorting_cumulative_overflow_is_a_fault",
        sorting::cumulative_overflow_is_a_fault,
    ),
    Case::new("sorting_quantiles", sorting::quantiles),
    Case::new("sorting_histograms", sorting::histograms),
    Case::new("sorting_mistakes", sorting::mistakes),
];
