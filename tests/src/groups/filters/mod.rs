//! Convolutions and filters give SciPy's answers, by every method.

mod convolutions;
mod kit;
mod reference;
mod scipy;
mod smoothing;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "every_mode_and_boundary",
        convolutions::every_mode_and_boundary,
    ),
    Case::new("long_windows", convolutions::long_windows),
    Case::new("complex_numbers", convolutions::complex_numbers),
    Case::new("by_fft", convolutions::by_fft),
    Case::new(
        "a_nan_stays_in_its_windows",
        convolutions::a_nan_stays_in_its_windows,
    ),
    Case::new("sizes_around_tiles", convolutions::sizes_around_tiles).once(),
    Case::new(
        "every_length_of_window",
        convolutions::every_length_of_window,
    )
    .full(),
    Case::new("each_method_and_edge", convolutions::each_method_and_edge).once(),
    Case::new("each_type", convolutions::each_type).once(),
    Case::new("integers_are_exact", convolutions::integers_are_exact).once(),
    Case::new("many_axes", convolutions::many_axes).once(),
    Case::new("batches_and_views", convolutions::batches_and_views).once(),
    Case::new("no_elements", convolutions::no_elements).once(),
    Case::new(
        "only_products_are_separable",
        convolutions::only_products_are_separable,
    )
    .once(),
    Case::new(
        "the_choice_follows_the_sizes",
        convolutions::the_choice_follows_the_sizes,
    )
    .once(),
    Case::new(
        "new_sizes_compile_few_kernels",
        convolutions::new_sizes_compile_few_kernels,
    )
    .once(),
    Case::new(
        "half_a_billion_elements",
        convolutions::half_a_billion_elements,
    )
    .full(),
    Case::new("mistakes_in_convolutions", convolutions::mistakes).once(),
    Case::new("gaussian", smoothing::gaussian),
    Case::new("boxes", smoothing::boxes).once(),
    Case::new(
        "boxes_longer_than_their_axis",
        smoothing::boxes_longer_than_their_axis,
    )
    .once(),
    Case::new("linear_shifts", smoothing::linear_shifts).once(),
    Case::new(
        "a_wave_is_shifted_without_loss",
        smoothing::a_wave_is_shifted_without_loss,
    )
    .once(),
    Case::new("mistakes_in_filters", smoothing::mistakes).once(),
    Case::new("scipy_agrees", scipy::agrees).once(),
];
