//! The kernel language's library: iterators, and the methods of slices, numbers and vectors.

#[macro_use]
mod twins;

mod faults;
mod iterators;
mod numbers;
mod slices;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("iterators", iterators::compare),
    Case::new("slices", slices::compare),
    Case::new("numbers", numbers::compare),
    Case::new("overflow_at_the_ends_of_each_type", numbers::overflow_at_the_ends_of_each_type),
    Case::new("a_panic_is_a_fault", faults::a_panic_is_a_fault),
    Case::new("refusals_name_their_line", faults::refusals_name_their_line).once(),
];
