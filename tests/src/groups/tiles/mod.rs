//! Tiles of matrices in the kernel language.

mod operations;
mod products;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("products", products::of_common_types),
    Case::new("products_of_each_kind", products::of_each_kind).full(),
    Case::new("tf32", products::tf32),
    Case::new("older_matrix_units", products::by_older_units),
    Case::new(
        "every_architecture_compiles",
        products::every_architecture_compiles,
    )
    .full(),
    Case::new("attention", operations::attention),
    Case::new(
        "reductions_and_transposes",
        operations::reductions_and_transposes,
    ),
    Case::new("edges_and_faults", operations::edges_and_faults),
    Case::new("stores_are_seen", operations::stores_are_seen),
    Case::new(
        "keep_within_a_compute_unit",
        operations::keep_within_a_compute_unit,
    )
    .once(),
    Case::new("mistakes", operations::mistakes).once(),
];
