//! The kernel language's operations, the errors of maths functions, and the rounding of 16-bit
//! floats.

mod fast;
mod functions;
mod halves;
mod library;
mod methods;
mod nans;
mod reference;
mod special;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("functions_f32", functions::on_variables::<f32>),
    Case::new("functions_f64", functions::on_variables::<f64>),
    Case::new("constant_arguments_f32", functions::on_constants::<f32>),
    Case::new("constant_arguments_f64", functions::on_constants::<f64>).full(),
    Case::new("library_is_near_libm_f64", library::is_near_libm).once(),
    Case::new("library_reduces_angles", library::reduces_angles).once(),
    Case::new(
        "library_keeps_exact_results_f32",
        library::keeps_exact_results::<f32>,
    )
    .once(),
    Case::new(
        "library_keeps_exact_results_f64",
        library::keeps_exact_results::<f64>,
    )
    .once(),
    Case::new(
        "many_calls_agree_with_few",
        library::many_calls_agree_with_few,
    ),
    Case::new("special_methods_f32", special::as_methods::<f32>),
    Case::new("special_methods_f64", special::as_methods::<f64>),
    Case::new("special_in_snippets_f32", special::in_snippets::<f32>),
    Case::new("special_in_snippets_f64", special::in_snippets::<f64>),
    Case::new("fast_math_stays_close", functions::fast_math_stays_close),
    Case::new("fast_forms", fast::stay_within_their_bounds),
    Case::new("nans_stay_unordered", nans::stay_unordered),
    Case::new("methods_of_common_types", methods::of_common_types),
    Case::new("methods_of_other_types", methods::of_other_types).full(),
    Case::new(
        "methods_of_other_types_on_the_host",
        methods::of_other_types,
    )
    .once(),
    Case::new("methods_of_constants", methods::of_constants).once(),
    Case::new(
        "methods_that_fail_are_reported",
        methods::that_fail_are_reported,
    ),
    Case::new("methods_need_nothing_more", methods::need_nothing_more).once(),
    Case::new("halves_widen_exactly", halves::widen_exactly),
    Case::new("halves_round_once", halves::round_once),
    Case::new("halves_use_the_hardware", halves::use_the_hardware).once(),
];
