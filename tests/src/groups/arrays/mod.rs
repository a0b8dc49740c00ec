//! An array's shape and order count in every call: it gives the result that the other order would,
//! or refuses.

mod copies;
mod kernels;
mod primitives;

use anyhow::Result;
use gpu_hl::prelude::*;

use crate::harness::{Case, same};

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "zip_pairs_by_coordinates",
        primitives::zip_pairs_by_coordinates,
    ),
    Case::new("collect_into_reorders", primitives::collect_into_reorders),
    Case::new(
        "results_do_not_depend_on_the_order",
        primitives::results_do_not_depend_on_the_order,
    ),
    Case::new(
        "different_shapes_are_not_paired",
        primitives::different_shapes_are_not_paired,
    ),
    Case::new(
        "a_column_major_array_is_no_sequence",
        primitives::a_column_major_array_is_no_sequence,
    ),
    Case::new("copies_keep_coordinates", copies::keep_coordinates),
    Case::new("windows_have_the_arrays_extents", copies::windows),
    Case::new("images_have_a_shape", copies::images),
    Case::new("rust_kernels_take_one_order", kernels::in_rust),
    Case::new("native_kernels_take_one_order", kernels::native),
    Case::new("tables_have_the_snippets_order", kernels::tables),
];

const ORDERS: [Order; 2] = [Order::RowMajor, Order::ColumnMajor];

/// How `order` stores the array whose elements are 1, 2, 3 and so on when it is read row by row.
fn stored(shape: &[usize], order: Order) -> Vec<u32> {
    let mut by_columns = vec![1];
    for (axis, &extent) in shape.iter().enumerate() {
        let step: usize = shape[axis + 1..].iter().product();
        by_columns = (0..extent)
            .flat_map(|i| {
                by_columns
                    .iter()
                    .map(move |first| first + (i * step) as u32)
            })
            .collect();
    }
    match order {
        Order::RowMajor => (1..=by_columns.len() as u32).collect(),
        Order::ColumnMajor => by_columns,
    }
}

/// That array, on the device.
fn numbered(stream: &Stream, shape: &[usize], order: Order) -> Result<Array<u32>> {
    Ok(Array::new(
        stream.upload(&stored(shape, order))?,
        shape,
        order,
    )?)
}

fn zeros(stream: &Stream, shape: &[usize], order: Order) -> Result<Array<u32>> {
    Ok(Array::new(
        stream.zeros(shape.iter().product())?,
        shape,
        order,
    )?)
}

#[track_caller]
fn is_numbered(stream: &Stream, array: &Array<u32>) -> Result<()> {
    same(
        &stream.download(array)?,
        &stored(array.shape(), array.order()),
    )
}
