//! New tensors. Only those made of the host's data take memory before they are read.

mod grids;
mod matrices;
mod ranges;

use std::sync::Arc;

pub use self::grids::{meshgrid, meshgrid_ij};
use super::arguments::to_extents;
use super::graph::{Graph, Untyped};
use super::operand::{HostScalar, Input};
use super::{DataType, Known, Operand, Site, Tensor, Wholes};
use crate::{DType, Result, Stream};

/// Creation.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let data = Tensor::from_slice(&stream, &[1.0f32, 2.0, 3.0]);
/// let twos = Tensor::full(&stream, [2, 3], 2.0f32);
/// assert_eq!((&data * &twos).to_vec()?, [2.0, 4.0, 6.0, 2.0, 4.0, 6.0]);
/// assert_eq!(data.zeros_like().to_vec()?, [0.0; 3]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Known> Tensor<T> {
    /// A copy of `data`, along one axis. [`reshape`](Self::reshape) gives it others.
    #[track_caller]
    #[doc(alias = "asarray", alias = "array", alias = "upload")]
    pub fn from_slice(stream: &Stream, data: &[T]) -> Self {
        Self::create(stream, Site::here("from_slice"), |graph, site| {
            let bytes = stream.upload(T::as_stored(data))?.reinterpret();
            Untyped::from_bytes(graph, site, bytes, T::DATA_TYPE, &[data.len()])
        })
    }

    /// As [`from_slice`](Self::from_slice), but the host device [does not
    /// copy](Stream::upload_vec) a large vector.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let image = Tensor::from_vec(&stream, vec![0.5f32; 480 * 640]).reshape([480, 640]);
    /// assert_eq!(image.sum(1).to_vec()?, [320.0; 480]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn from_vec(stream: &Stream, data: Vec<T>) -> Self {
        Self::create(stream, Site::here("from_vec"), |graph, site| {
            let shape = [data.len()];
            let bytes = stream.upload_vec(T::into_stored(data))?.reinterpret();
            Untyped::from_bytes(graph, site, bytes, T::DATA_TYPE, &shape)
        })
    }

    /// Zeros, or `false`. They take no memory until they are stored.
    #[track_caller]
    #[doc(alias = "empty")]
    pub fn zeros(stream: &Stream, shape: impl Wholes) -> Self {
        Self::create(stream, Site::here("zeros"), |graph, site| {
            filled(graph, site, 0.into(), T::DATA_TYPE, &shape.numbers())
        })
    }

    /// Ones, or `true`.
    #[track_caller]
    pub fn ones(stream: &Stream, shape: impl Wholes) -> Self {
        Self::create(stream, Site::here("ones"), |graph, site| {
            filled(graph, site, 1.into(), T::DATA_TYPE, &shape.numbers())
        })
    }

    /// `value` everywhere.
    #[track_caller]
    pub fn full(stream: &Stream, shape: impl Wholes, value: T) -> Self {
        Self::create(stream, Site::here("full"), |graph, site| {
            filled(
                graph,
                site,
                value.as_input()?,
                T::DATA_TYPE,
                &shape.numbers(),
            )
        })
    }

    /// `value`, with no axes.
    #[track_caller]
    pub fn scalar(stream: &Stream, value: T) -> Self {
        Self::create(stream, Site::here("scalar"), |graph, site| {
            filled(graph, site, value.as_input()?, T::DATA_TYPE, &[])
        })
    }
}

/// New tensors with the shape, the type and the stream of another.
impl<T: DataType> Tensor<T> {
    /// Zeros, or `false`.
    #[track_caller]
    #[doc(alias = "empty_like")]
    pub fn zeros_like(&self) -> Self {
        self.derive(Site::here("zeros_like"), |x, site| {
            filled_like(x, site, 0.into())
        })
    }

    /// Ones, or `true`.
    #[track_caller]
    pub fn ones_like(&self) -> Self {
        self.derive(Site::here("ones_like"), |x, site| {
            filled_like(x, site, 1.into())
        })
    }

    /// `value` everywhere. A tensor is broadcast.
    #[track_caller]
    pub fn full_like(&self, value: impl Operand<T>) -> Self {
        self.combine(Site::here("full_like"), &value, filled_like)
    }
}

/// The value of an operand whose type allows only scalars.
fn host_scalar(operand: Input<'_>) -> HostScalar {
    match operand {
        Input::Scalar(scalar) => scalar,
        Input::Tensor(_) => unreachable!("a tensor is neither `Known` nor `PartialOrd`"),
    }
}

fn filled(
    graph: &Arc<Graph>,
    site: Site,
    value: Input<'_>,
    dtype: DType,
    shape: &[i64],
) -> Result<Untyped> {
    Untyped::full(
        graph,
        site,
        host_scalar(value),
        dtype,
        &to_extents(site, shape)?,
    )
}

fn filled_like(model: &Untyped, site: Site, value: Input<'_>) -> Result<Untyped> {
    match value {
        Input::Scalar(scalar) => {
            Untyped::full(model.graph(), site, scalar, model.dtype(), model.shape())
        }
        Input::Tensor(tensor) => {
            model.check_stream(site, tensor)?;
            tensor
                .cast(site, model.dtype())?
                .broadcast_to(site, model.shape())
        }
    }
}
