//! What a snippet can do: each statement of `docs/snippets.md`.

mod addresses;
mod errors;
mod everyday;
mod huge;
mod indexing;
mod kit;
mod language;
mod operands;
mod operators;
mod shapes;
mod sizes;
mod types;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("forms", operands::forms),
    Case::new("general_form", operands::general_form),
    Case::new("supplied_outputs", operands::supplied_outputs),
    Case::new("in_place", operands::in_place),
    Case::new("tables", operands::tables),
    Case::new("scalars", operands::scalars),
    Case::new("operator_values", operators::values),
    Case::new("operator_identity", operators::identity).once(),
    Case::new("operator_mistakes", operators::mistakes).once(),
    Case::new("promotion", types::promotion),
    Case::new("conversions", types::conversions),
    Case::new("c_inside", types::c_inside),
    Case::new("negating_the_least_short", types::negating_the_least_short),
    Case::new("sixteen_bit_floats", types::sixteen_bit_floats),
    Case::new("complex", types::complex),
    Case::new(
        "complex_functions_at_the_edges",
        types::complex_functions_at_the_edges,
    ),
    Case::new("rarer_names", types::rarer_names),
    Case::new(
        "each_subscript_is_checked",
        errors::each_subscript_is_checked,
    ),
    Case::new("interleaved", types::interleaved),
    Case::new("broadcasting", shapes::broadcasting),
    Case::new("column_major", shapes::column_major),
    Case::new("storage_order", shapes::storage_order),
    Case::new("extents", shapes::extents),
    Case::new("mirror", shapes::mirror),
    Case::new("coordinates", shapes::coordinates),
    Case::new("idx_and_n", indexing::idx_and_n),
    Case::new("gather_and_scatter", indexing::gather_and_scatter),
    Case::new("colliding_writes", indexing::colliding_writes).racy(),
    Case::new(
        "two_parts_of_one_element",
        indexing::two_parts_of_one_element,
    ),
    Case::new("unwritten_elements", indexing::unwritten_elements),
    Case::new("beyond_c", language::beyond_c),
    Case::new("open_cases_of_c", language::open_cases_of_c),
    Case::new("real_kernels", everyday::real_kernels),
    Case::new("fast_math", everyday::fast_math),
    Case::new("complex_kernels", everyday::complex_kernels),
    Case::new("cpp", everyday::cpp),
    Case::new("intrinsics", everyday::intrinsics),
    Case::new("operands_hide_functions", everyday::operands_hide_functions),
    Case::new("pointers_into_operands", addresses::pointers_into_operands),
    Case::new("pointers_are_checked", addresses::pointers_are_checked),
    Case::new("integer_atomics", addresses::integer_atomics),
    Case::new("float_atomics", addresses::float_atomics),
    Case::new("output_tables", addresses::output_tables),
    Case::new("wide_atomics", addresses::wide_atomics),
    Case::new("atomics_keep_taint", addresses::atomics_keep_taint),
    Case::new("large_texts", language::large_texts),
    Case::new("bad_text", errors::bad_text).once(),
    Case::new("unwritten_outputs", errors::unwritten_outputs).once(),
    Case::new("limits", errors::limits).once(),
    Case::new("bad_calls", errors::bad_calls),
    Case::new("out_of_range", errors::out_of_range),
    Case::new("division_by_zero", errors::division_by_zero),
    Case::new("every_type_at_the_edges", sizes::every_type_at_the_edges),
    Case::new("mixed_widths", sizes::mixed_widths),
    Case::new("rows_at_the_edges", sizes::rows_at_the_edges),
    Case::new("no_elements", sizes::no_elements),
    Case::new(
        "in_place_with_spare_lanes",
        sizes::in_place_with_spare_lanes,
    ),
    Case::new("around_2_to_the_31", huge::around_2_to_the_31).full(),
    Case::new("beyond_2_to_the_32", huge::beyond_2_to_the_32).full(),
    Case::new("huge_broadcast", huge::broadcast).full(),
];
