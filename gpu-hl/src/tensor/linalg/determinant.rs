//! Determinants, as the products of the pivots.

use std::f64::consts::LN_2;

use super::entry::{self, Entry, Part, ln, part, sqrt};
use super::lu::Lu;
use super::memory::Matrix;
use super::stack::Stack;
use crate::Result;
use crate::lang::dynamic::{Item, Types};
use crate::prelude::*;

/// Each has one number for each matrix.
pub(super) struct Determinants {
    pub values: Stack,
    /// The values over their magnitudes, or zero.
    pub signs: Stack,
    /// The natural logarithms of the magnitudes.
    pub logarithms: Stack,
}

impl Determinants {
    pub(super) fn new(matrices: &Stack) -> Result<Self> {
        let lu = Lu::new(matrices)?;
        let dtype = matrices.dtype();
        let mut values = matrices.output(dtype, 1, 1)?;
        let mut signs = matrices.output(dtype, 1, 1)?;
        let mut logarithms = matrices.output(dtype.real(), 1, 1)?;
        let arguments = (
            matrices.rows() as u32,
            lu.factors.items()?,
            View::<u32>::new(lu.exchanges.tensor.storage()?.span()),
            &mut values.view_mut(),
            &mut signs.view_mut(),
            &mut logarithms.view_mut(),
        );
        let config = LaunchConfig::linear(matrices.count());
        multiply_pivots::launch(matrices.stream(), config, entry::types(dtype), arguments)?;
        Ok(Self {
            values: values.finish()?,
            signs: signs.finish()?,
            logarithms: logarithms.finish()?,
        })
    }
}

/// A lane takes a matrix. It keeps the product's exponent apart, so that nothing overflows before
/// the result does.
#[kernel(types = types)]
fn multiply_pivots(
    #[host] types: Types,
    size: u32,
    factors: &[Item],
    exchanges: &[u32],
    values: &mut [Item],
    signs: &mut [Item],
    logarithms: &mut [Part],
) {
    let index = global_id();
    if index < exchanges.len() {
        let matrix = Matrix::new(factors, index, size, size);
        let mut fraction = select(exchanges[index] % 2 == 0, Entry::ONE, -Entry::ONE);
        let mut exponent = 0i32;
        for step in 0..size {
            let pivot = matrix.read(step, step);
            let of_pivot = pivot.exponent();
            let product = fraction * pivot.shifted(-of_pivot);
            let of_product = product.exponent();
            fraction = product.shifted(-of_product);
            exponent += of_pivot + of_product;
        }

        let magnitude = sqrt(fraction.square());
        let is_singular = fraction == Entry::ZERO;
        let value = select(is_singular, Entry::ZERO, fraction.shifted(exponent));
        let sign = select(is_singular, Entry::ZERO, fraction.over(magnitude));
        values[index] = value.retyped::<Item>();
        signs[index] = sign.retyped::<Item>();
        logarithms[index] = ln(magnitude) + exponent as Part * part(LN_2);
    }
}
