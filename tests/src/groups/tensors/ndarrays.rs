//! ndarray's arrays, in and out.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use ndarray::{Array, ArrayD, ShapeBuilder, arr0, array};

use crate::harness::{Context, refused, same};

pub(super) fn every_layout(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let rows = Array::from_iter(0..24)
        .into_shape_with_order((2, 3, 4))
        .expect("the sizes agree");
    let columns =
        Array::from_shape_vec((2, 3, 4).f(), Vec::from_iter(0..24)).expect("the sizes agree");
    let line = array![[1], [2], [3]];
    let scalar = arr0(7);
    let views = [
        rows.view().into_dyn(),
        columns.view().into_dyn(),
        rows.view().permuted_axes([1, 2, 0]).into_dyn(),
        rows.slice(ndarray::s![..;-1, .., ..;-1]).into_dyn(),
        rows.slice(ndarray::s![1, 1.., ..;-2]).into_dyn(),
        rows.slice(ndarray::s![.., 1..1, ..]).into_dyn(),
        line.broadcast((2, 3, 5))
            .expect("the shapes broadcast")
            .into_dyn(),
        scalar.view().into_dyn(),
    ];
    for view in views {
        let again = Tensor::<i32>::from_ndarray(&stream, &view).to_ndarray()?;
        ensure!(again == view, "{view:?} became {again:?}");
    }

    let truths = array![[true, false], [true, true]];
    same(
        &Tensor::from_ndarray(&stream, &truths.t()).to_vec()?,
        &[true, true, false, true],
    )?;
    // Repeated, it would take four terabytes.
    let vast = scalar
        .broadcast((1 << 20, 1 << 20))
        .expect("a scalar broadcasts");
    let tensor = Tensor::from_ndarray(&stream, &vast);
    same(tensor.shape(), &[1 << 20, 1 << 20])?;
    let deep = ArrayD::<f32>::zeros(&[1; 17][..]);
    refused(
        Tensor::from_ndarray(&stream, &deep).to_ndarray(),
        &["17 axes"],
    )
    .map(drop)
}
