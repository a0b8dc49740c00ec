//! Bins between edges that are on the device.

use super::bins::OUTSIDE;
use crate::lang::dynamic::{DynView, Item, Type, Value};
use crate::lang::{is_integer, packed_size};
use crate::prelude::*;

/// The type of the edges.
type Edge = Value;

/// Finds a sample's bin by a binary search. There are at least two edges.
pub(super) fn bin(sample: Type, edges: DynView<'_>) -> Op<'_, (Item, usize), u32> {
    let types = Item::is(sample).and(Edge::is(edges.item));
    let search = op!(|x: Item, _: usize| {
        // No edge lies between the sample and its neighbour, so the search needs only the edges'
        // type.
        let (neighbour, is_above) = neighbour(x);
        let reaches = |edge: Edge| select(is_above, edge < neighbour, edge <= neighbour);
        let mut bin = 0u32;
        let mut left = edges.len() as u32 - 1;
        let is_nan = x != x;
        let is_inside = !is_nan & reaches(edges[bin]) & !reaches(edges[left]);
        while left > 1 {
            let half = left / 2;
            if reaches(edges[bin + half]) {
                bin += half;
            }
            left -= half;
        }
        if is_inside { bin } else { OUTSIDE }
    });
    search.with_types(types)
}

/// Whether a bin's edges are in order, which they are not if one is a NaN. Numbers beyond the last
/// bin pass.
pub(super) fn are_in_order(edges: DynView<'_>) -> Op<'_, usize, bool> {
    op!(|bin: usize| bin + 1 >= edges.len() || edges[bin] <= edges[bin + 1])
        .with_types(Edge::is(edges.item))
}

/// An `Edge` such that no other lies between it and `x`, and whether it is greater than `x`. `x` is
/// no NaN.
#[device]
fn neighbour(x: Item) -> (Edge, bool) {
    let converted = x as Edge;
    if have_one_type() {
        (converted, false)
    } else if is_integer::<Item>() && is_integer::<Edge>() {
        // A conversion between integers wraps, where the others stop at the end of the range.
        let is_negative = x < Item::ZERO;
        let fits = (converted as Item == x) & ((converted < Edge::ZERO) == is_negative);
        (
            select(
                fits,
                converted,
                select(is_negative, Edge::LEAST, Edge::GREATEST),
            ),
            !fits & is_negative,
        )
    } else if is_integer::<Item>() {
        // Rounding may give the power of two after the greatest `Item`, which would be converted
        // back to that greatest.
        let next_power = (Item::GREATEST / 2 as Item + Item::ONE) as Edge * 2 as Edge;
        (
            converted,
            (converted >= next_power) | (converted as Item > x),
        )
    } else if packed_size::<Item>() == 2 {
        // Neither kind of 16-bit float holds all values of the other.
        (converted, converted as f32 > x as f32)
    } else {
        (converted, converted as Item > x)
    }
}

fn have_one_type() -> bool {
    Item::bound().shape == Edge::bound().shape
}
