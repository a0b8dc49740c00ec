//! Images and textures, against a reference that shares no code with the library.

mod copies;
mod kernels;
mod kit;
mod native;
mod pixels;
mod reference;
mod refusals;
mod sampling;
mod snippets;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "every_format_keeps_its_bits",
        copies::every_format_keeps_its_bits,
    ),
    Case::new(
        "regions_meet_every_kind_of_memory",
        copies::regions_meet_every_kind_of_memory,
    ),
    Case::new("new_images_are_zeros", copies::new_images_are_zeros),
    Case::new("large_fills", copies::large_fills),
    Case::new("streams_are_ordered", copies::streams_are_ordered),
    Case::new("graphs", kernels::graphs),
    Case::new("pixels_1_channel", pixels::load_and_store::<1>),
    Case::new("pixels_2_channels", pixels::load_and_store::<2>),
    Case::new("pixels_4_channels", pixels::load_and_store::<4>),
    Case::new("samples_1_channel", sampling::every_sampler::<1>),
    Case::new("samples_2_channels", sampling::every_sampler::<2>),
    Case::new("samples_4_channels", sampling::every_sampler::<4>),
    Case::new(
        "bad_coordinates_are_reported",
        kernels::bad_coordinates_are_reported,
    ),
    Case::new("the_longest_axes", kernels::the_longest_axes),
    Case::new(
        "a_guard_removes_the_checks",
        kernels::a_guard_removes_the_checks,
    )
    .once(),
    Case::new("snippets_sample", snippets::sample),
    Case::new("snippets_refuse_mistakes", snippets::mistakes),
    Case::new("native_kernels", native::launch),
    Case::new("native_cuda_compiles", native::cuda_compiles).once(),
    Case::new("wrong_images_are_refused", refusals::wrong_images),
    Case::new("wrong_arguments_are_refused", refusals::wrong_arguments),
    Case::new("wrong_kernels_are_refused", refusals::wrong_kernels).once(),
];
