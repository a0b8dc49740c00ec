//! Buffers, views, transfers and the pool.

mod lifetimes;
mod pool;
mod transfers;

use gpu_hl::{Complex, f16};

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("transfers_u8", transfers::between_guards::<u8>),
    Case::new("transfers_f16", transfers::between_guards::<f16>),
    Case::new("transfers_f32", transfers::between_guards::<f32>),
    Case::new("transfers_i64", transfers::between_guards::<i64>),
    Case::new(
        "transfers_complex_f64",
        transfers::between_guards::<Complex<f64>>,
    ),
    Case::new(
        "large_fills_and_windows",
        transfers::large_fills_and_windows,
    )
    .once(),
    Case::new("vectors_by_value", transfers::vectors_by_value),
    Case::new(
        "the_host_takes_over_a_vector",
        transfers::the_host_takes_over_a_vector,
    )
    .once(),
    Case::new("mistakes_are_refused", transfers::mistakes_are_refused),
    Case::new("beyond_two_gibibytes", transfers::beyond_two_gibibytes).full(),
    Case::new("beyond_32_bit_indices", transfers::beyond_32_bit_indices).full(),
    Case::new(
        "recycled_memory_reads_as_zeros",
        pool::recycled_memory_reads_as_zeros,
    ),
    Case::new(
        "the_cache_makes_way_under_a_limit",
        pool::the_cache_makes_way_under_a_limit,
    ),
    Case::new("out_of_memory_is_an_error", pool::out_of_memory_is_an_error),
    Case::new(
        "a_busy_block_stays_with_its_stream",
        pool::a_busy_block_stays_with_its_stream,
    ),
    Case::new(
        "an_upload_is_done_with_its_data",
        lifetimes::an_upload_is_done_with_its_data,
    ),
    Case::new(
        "work_holds_what_it_uses",
        lifetimes::work_holds_what_it_uses,
    ),
    Case::new("forgetting_only_leaks", lifetimes::forgetting_only_leaks),
];
