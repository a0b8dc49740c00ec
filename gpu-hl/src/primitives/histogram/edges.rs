//! Bins between edges that are on the device.

use super::bins::OUTSIDE;
use crate::View;
use crate::lang::is_integer;
use crate::prelude::*;

/// Finds a sample's bin by a binary search. There are at least two edges.
pub(super) fn bin<T: Real, E: Real + Storable>(edges: View<'_, E>) -> Op<'_, (T, usize), u32> {
    op!(|x: T, _: usize| {
        // No edge lies between the sample and its neighbour, so the search needs only the edges'
        // type.
        let (neighbour, is_above) = neighbour::<T, E>(x);
        let reaches = |edge: E| select(is_above, edge < neighbour, edge <= neighbour);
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
    })
}

/// Whether a bin's edges are in order, which they are not if one is a NaN. Numbers beyond the last
/// bin pass.
pub(super) fn are_in_order<E: Real + Storable>(edges: View<'_, E>) -> Op<'_, usize, bool> {
    op!(|bin: usize| bin + 1 >= edges.len() || edges[bin] <= edges[bin + 1])
}

/// An `E` such that no other lies between it and `x`, and whether it is greater than `x`. `x` is no
/// NaN.
#[device]
fn neighbour<T: Real, E: Real>(x: T) -> (E, bool) {
    let converted = x as E;
    if host!(T::FORMAT == E::FORMAT) {
        (converted, false)
    } else if host!(is_integer::<T>() && is_integer::<E>()) {
        // A conversion between integers wraps, where the others stop at the end of the range.
        let is_negative = x < T::ZERO;
        let fits = (converted as T == x) & ((converted < E::ZERO) == is_negative);
        (
            select(fits, converted, select(is_negative, E::LEAST, E::GREATEST)),
            !fits & is_negative,
        )
    } else if host!(is_integer::<T>()) {
        // Rounding may give the power of two after the greatest `T`, which would be converted back
        // to that greatest.
        let beyond = (T::GREATEST / 2 as T + T::ONE) as E * 2 as E;
        (converted, (converted >= beyond) | (converted as T > x))
    } else if host!(size_of::<T>() == 2) {
        // Neither kind of 16-bit float holds all values of the other.
        (converted, converted as f32 > x as f32)
    } else {
        (converted, converted as T > x)
    }
}
