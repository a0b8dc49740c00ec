//! Tensors to and from ndarray's arrays.

use std::sync::Arc;

use ndarray::{ArrayD, ArrayRef, ArrayViewD, Axis, Dimension};

use super::graph::{Graph, Untyped, check_shape};
use super::strided::Footprint;
use super::{Known, Site, Tensor};
use crate::{DType, Result, Stream};

impl<T: Known> Tensor<T> {
    /// A copy of an ndarray array or view, in any layout.
    ///
    /// An array with no gaps is uploaded as it lies, whatever the order and direction of its axes,
    /// and an axis that is broadcast is not repeated.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    /// use ndarray::array;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = array![[1, 2, 3], [4, 5, 6]];
    /// let x = Tensor::<i32>::from_ndarray(&stream, &a.t());
    /// assert_eq!((x * 2).to_ndarray()?, array![[2, 8], [4, 10], [6, 12]].into_dyn());
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn from_ndarray<D: Dimension>(stream: &Stream, array: &ArrayRef<T, D>) -> Self {
        Self::create(stream, Site::here("from_ndarray"), |graph, site| {
            if check_shape(site, array.shape())? == 0 {
                return Untyped::from_bytes(
                    graph,
                    site,
                    stream.zeros(0)?,
                    T::DATA_TYPE,
                    array.shape(),
                );
            }
            let distinct = without_repeats(array.view().into_dyn());
            let packed = match distinct.as_slice_memory_order() {
                Some(_) => distinct.view().into(),
                None => distinct.as_standard_layout(),
            };
            let elements = packed.as_slice_memory_order().expect("it has no gaps");
            let bytes = bytemuck::cast_slice(T::as_stored(elements));
            upload(
                graph,
                site,
                bytes,
                T::DATA_TYPE,
                packed.shape(),
                packed.strides(),
            )?
            .broadcast_to(site, array.shape())
        })
    }

    /// Its elements, as an ndarray array in row-major order. It waits for them.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        let array = ArrayD::from_shape_vec(self.shape(), self.to_vec()?);
        Ok(array.expect("a tensor has as many elements as its shape"))
    }
}

/// The view with one element along each axis that is broadcast.
fn without_repeats<T>(mut view: ArrayViewD<'_, T>) -> ArrayViewD<'_, T> {
    for axis in (0..view.ndim()).map(Axis) {
        if view.stride_of(axis) == 0 && view.len_of(axis) > 1 {
            view.collapse_axis(axis, 0);
        }
    }
    view
}

/// `bytes` are an array with no gaps, from its lowest element on.
fn upload(
    graph: &Arc<Graph>,
    site: Site,
    bytes: &[u8],
    dtype: DType,
    shape: &[usize],
    strides: &[isize],
) -> Result<Untyped> {
    let buffer = graph.stream.upload(bytes)?;
    let strides: Vec<_> = strides.iter().map(|&stride| stride as i64).collect();
    let footprint = Footprint::of(shape, &strides).expect("the array is in memory");
    let flat = Untyped::from_bytes(graph, site, buffer, dtype, &[footprint.len])?;
    footprint.view(site, &flat, shape, &strides)
}
