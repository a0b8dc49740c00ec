//! What all sums but prefix sums share: the operators that take items to a wider total and back.

use crate::lang::{Arithmetic, Op, Val, op, summation};
use crate::lazy::{Input, Lazy, Output, Sink};

pub(super) fn totals_of<'a, T: Arithmetic>(items: Lazy<'a, T>) -> Lazy<'a, T::SumTotal> {
    // An `f32` is its own total, and an operator that does nothing would still cost a small call
    // some time.
    items
        .into_same()
        .unwrap_or_else(|items| items.map(op!(|item: T| summation::to_total(item))))
}

/// Takes totals, and writes each as an item. An integer that does not fit is a fault.
pub(super) fn as_items<'a, T: Arithmetic>(output: Sink<'a, T>) -> Sink<'a, T::SumTotal> {
    output.map_from(op!(|total: T::SumTotal| summation::from_total::<T>(total)))
}

/// Adds the totals of up to `len` items.
pub(super) fn add<'a, T: Arithmetic>(
    len: usize,
) -> Op<'a, (T::SumTotal, T::SumTotal), T::SumTotal> {
    if needs_guard::<T>(len) {
        op!(|x: T::SumTotal, y: T::SumTotal| summation::add_guarded::<T>(x, y))
    } else {
        op!(|x: T::SumTotal, y: T::SumTotal| summation::add_totals::<T>(x, y))
    }
}

/// Whether the total of `len` items could wrap.
pub(super) fn needs_guard<T: Arithmetic>(len: usize) -> bool {
    len as u64 > summation::unguarded_len::<T>()
}

/// The total that changes no other. For floats it is a negative zero, since a positive one would
/// change that.
pub(super) fn neutral<T: Arithmetic>() -> Val<T::SumTotal> {
    summation::to_total(-Val::<T>::zeroed())
}
