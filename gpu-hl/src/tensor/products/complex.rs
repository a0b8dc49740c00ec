//! A GPU's product of complex matrices, as one product of real ones.
//!
//! A complex matrix lies in memory as a real one with twice the columns. The larger factor is read like
//! that, where it is, and only the smaller is rearranged.

use super::tiled;
use crate::generator::Function;
use crate::generator::layout::Extents;
use crate::ir::{BinaryOp, UnaryOp};
use crate::tensor::Site;
use crate::tensor::element::Class;
use crate::tensor::graph::Untyped;
use crate::tensor::manipulation::{Region, concat};
use crate::{DType, Result};

pub(super) fn product(site: Site, left: &Untyped, right: &Untyped) -> Result<Untyped> {
    match left.count() >= right.count() {
        true => with_left_in_place(site, left, right),
        false => with_right_in_place(site, left, right),
    }
}

/// An element's real part multiplies a row of `right`, and its imaginary part that row times i.
fn with_left_in_place(site: Site, left: &Untyped, right: &Untyped) -> Result<Untyped> {
    let dtype = left.dtype();
    let mut shape = Extents::from_slice(right.shape());
    shape[right.rank() - 2] *= 2;
    let side_by_side = concat(&[right.clone(), times_i(site, right)?], site, -1)?;
    let in_turns = side_by_side.reshaped(site, &shape)?;

    let left = reinterpreted(site, left, dtype.real())?;
    let right = reinterpreted(site, &in_turns, dtype.real())?;
    reinterpreted(site, &tiled::product(site, &left, &right)?, dtype)
}

/// The real parts of `left` and its imaginary parts each multiply `right`.
fn with_right_in_place(site: Site, left: &Untyped, right: &Untyped) -> Result<Untyped> {
    let dtype = left.dtype();
    let rows = left.shape()[left.rank() - 2];
    let stacked = concat(&parts(site, left)?, site, -2)?;
    let right = reinterpreted(site, right, dtype.real())?;
    let both = reinterpreted(site, &tiled::product(site, &stacked, &right)?, dtype)?;

    let half = |first: usize| {
        let region = Region::whole(both.shape()).narrowed(both.rank() - 2, first, rows);
        both.region(site, region)
    };
    half(0)?.binary(site, BinaryOp::Add, &times_i(site, &half(rows)?)?)
}

fn parts(site: Site, z: &Untyped) -> Result<[Untyped; 2]> {
    let imaginary = z.apply(site, Function::Imaginary, Class::Any, &[])?;
    Ok([z.cast(site, z.dtype().real())?, imaginary])
}

/// It multiplies nothing, so an infinite part makes no NaN of the other.
fn times_i(site: Site, z: &Untyped) -> Result<Untyped> {
    let [real, imaginary] = parts(site, z)?;
    let negated = imaginary.apply(site, Function::Unary(UnaryOp::Neg), Class::Any, &[])?;
    negated.apply(site, Function::FromParts, Class::Any, &[(&real).into()])
}

/// The same bytes in each row, as elements of `dtype`. It computes `x` if that is pending.
fn reinterpreted(site: Site, x: &Untyped, dtype: DType) -> Result<Untyped> {
    let mut shape = Extents::from_slice(x.shape());
    let last = x.rank() - 1;
    shape[last] = shape[last] * x.dtype().size() / dtype.size();
    x.graph().stored(site, x.storage()?.clone(), dtype, &shape)
}
