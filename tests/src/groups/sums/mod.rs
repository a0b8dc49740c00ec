//! Sums are right, through every call that makes one: narrow floats, long chains of additions, and
//! integers that overflow.

mod floats;
mod integers;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("halves_accumulate_in_f32", floats::halves_accumulate_in_f32),
    Case::new("halves_in_collectives", floats::halves_in_collectives),
    Case::new("long_sums_stay_accurate", floats::long_sums_stay_accurate),
    Case::new(
        "infinities_pass_through_long_sums",
        floats::infinities_pass_through_long_sums,
    ),
    Case::new("overflow_is_a_fault", integers::overflow_is_a_fault),
    Case::new(
        "prefix_overflow_is_found_anywhere",
        integers::prefix_overflow_is_found_anywhere,
    ),
    Case::new("every_integer_type", integers::every_type).once(),
    Case::new("totals_beyond_64_bits", integers::totals_beyond_64_bits).full(),
];
