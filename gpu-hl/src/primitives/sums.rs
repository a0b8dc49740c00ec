//! What all sums but prefix sums share: the operators that take items to a wider total and back.

use super::running::Combiner;
use crate::lang::Op;
use crate::lang::dynamic::{Item, Type};
use crate::lang::summation::Summation;
use crate::lazy::{Input, Lazy, Output, Sink};

/// Each of `items`, which have the type `item`, as a total.
pub(super) fn totals_of(items: Lazy<'_, Item>, item: Type) -> Lazy<'_, Item> {
    let summation = Summation::of_type(item);
    // An `f32` is its own total, and an operator that does nothing would still cost a small call
    // some time.
    if summation.total().shape == item.shape {
        return items;
    }
    items.map(Op::of_nodes(summation, move |item| {
        summation.to_total(item)
    }))
}

/// Takes totals, and writes each as an item. An integer that does not fit is a fault.
pub(super) fn as_items(output: Sink<'_, Item>, summation: Summation) -> Sink<'_, Item> {
    output.map_from(Op::of_nodes(summation, move |total| {
        summation.total_to_item(total)
    }))
}

/// Adds the totals of up to `len` items.
pub(super) fn adder(summation: Summation, len: usize) -> Combiner<'static> {
    let add = match needs_guard(summation, len) {
        true => Op::of_nodes(summation, move |pair| summation.add_guarded(pair)),
        false => Op::of_nodes(summation, move |pair| summation.add_totals(pair)),
    };
    Combiner::compensated(summation.total(), add)
}

/// Whether the total of `len` items could wrap.
pub(super) fn needs_guard(summation: Summation, len: usize) -> bool {
    len as u64 > summation.unguarded_len()
}
