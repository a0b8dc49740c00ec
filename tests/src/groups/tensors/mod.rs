//! Tensors give NumPy's answers, fused or not.

mod levels;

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
];
