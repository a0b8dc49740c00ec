//! The kernel language's library: iterators, and the methods of slices, numbers and vectors.

#[macro_use]
mod twins;

mod atomics;
mod faults;
mod iterators;
mod numbers;
mod options;
mod references;
mod slices;
mod vectors;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("iterators", iterators::compare),
    Case::new("slices", slices::compare),
    Case::new("numbers", numbers::compare),
    Case::new(
        "overflow_at_the_ends_of_each_type",
        numbers::overflow_at_the_ends_of_each_type,
    ),
    Case::new(
        "vectors_give_the_bits_of_plain_rust",
        vectors::give_the_bits_of_plain_rust,
    ),
    Case::new(
        "vectors_of_three_in_a_buffer",
        vectors::of_three_in_a_buffer,
    ),
    Case::new(
        "float_atomics_of_16_and_32_bits",
        atomics::of_16_and_32_bits,
    ),
    Case::new("float_atomics_of_64_bits", atomics::of_64_bits),
    Case::new("float_atomics_of_16_bit_fields", atomics::of_16_bit_fields),
    Case::new("references", references::compare),
    Case::new(
        "atomics_in_a_chosen_slice",
        references::atomics_in_a_chosen_slice,
    ),
    Case::new("several_axes", references::several_axes),
    Case::new("slices_of_bool", references::slices_of_bool),
    Case::new("options", options::compare),
    Case::new("compare_exchange", options::compare_exchange),
    Case::new("a_panic_is_a_fault", faults::a_panic_is_a_fault),
    Case::new("refusals_name_their_line", faults::refusals_name_their_line).once(),
];
