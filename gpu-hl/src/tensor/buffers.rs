//! Tensors as the buffers and arrays that kernels, snippets and primitives take, and back.

use std::sync::Arc;

use super::element::{DataType, Known};
use super::graph::{Graph, Storage, Untyped};
use super::{AnyTensor, Site, Tensor};
use crate::generator::layout::Extents;
use crate::lang::expansion::Passed;
use crate::lang::{Argument, Data, Storable};
use crate::lazy::{self, Lazy};
use crate::runtime::Span;
use crate::{
    AnyArray, Arg, Array, AsView, Buffer, DType, Number, Order, Result, Stream, View, ViewMut,
};

/// Tensors meet the other levels through memory, which is shared where the layout allows.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let mut x = Tensor::from_buffer(&stream, stream.upload(&[3, 1, 2])?) * 10;
/// stream.sort(&mut x.view_mut()?)?;
/// let reversed = Snippet::unary("c[idx] = a[N - 1 - idx];")?.run(&stream, &x.view()?)?;
/// assert_eq!((Tensor::from_array(&stream, reversed) + 1).to_vec()?, [31, 21, 11]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: Known> Tensor<T> {
    /// Its elements as a row-major array, for reading. They are computed if they have not been,
    /// with no wait. A tensor of `bool` gives bytes.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate).
    pub fn view(&self) -> Result<Array<T::Stored, View<'_, T::Stored>>> {
        let tensor = self.untyped()?;
        View::new(tensor.storage()?.span()).shaped(tensor.shape())
    }

    /// The same, for writing. The elements are copied first if any other tensor could see them.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate).
    #[track_caller]
    pub fn view_mut(&mut self) -> Result<Array<T::Stored, ViewMut<'_, T::Stored>>> {
        let tensor = self.unshared(Site::here("view_mut"))?;
        let span = tensor.storage()?.span();
        span.set_holds_a_value(true);
        ViewMut(View::new(span)).shaped(tensor.shape())
    }

    /// Its elements as a row-major array, which takes its memory if no other tensor can see that.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate).
    pub fn into_array(self) -> Result<Array<T::Stored>> {
        let (bytes, shape) = into_bytes(self.into_untyped()?)?;
        bytes.reinterpret().shaped(&shape)
    }
}

impl<T: Known<Stored = T> + Number> Tensor<T> {
    /// A tensor that takes the memory of `array`, in either order.
    #[track_caller]
    pub fn from_array(stream: &Stream, array: Array<T>) -> Self {
        Self::create(stream, Site::here("from_array"), |graph, site| {
            adopt(graph, site, array.into())
        })
    }

    /// A tensor of one axis that takes the memory of `buffer`.
    #[track_caller]
    pub fn from_buffer(stream: &Stream, buffer: Buffer<T>) -> Self {
        Self::create(stream, Site::here("from_buffer"), |graph, site| {
            let len = buffer.len();
            adopt(graph, site, buffer.shaped(&[len])?.into())
        })
    }
}

impl AnyTensor {
    /// As [`from_array`](Tensor::from_array), for a type that is known only at run time.
    #[track_caller]
    pub fn from_any_array(stream: &Stream, array: AnyArray) -> Self {
        Self::create(stream, Site::here("from_any_array"), |graph, site| {
            adopt(graph, site, array)
        })
    }
}

impl<T: DataType> Tensor<T> {
    /// As [`into_array`](Tensor::into_array), with the type as a value.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate).
    pub fn into_any_array(self) -> Result<AnyArray> {
        let dtype = self.dtype();
        let (bytes, shape) = into_bytes(self.into_untyped()?)?;
        AnyArray::new(bytes, dtype, &shape, Order::RowMajor)
    }

    /// The same elements on another stream. They are computed first, and copied if that is on
    /// another device.
    #[track_caller]
    #[doc(alias = "to_device")]
    pub fn to(&self, stream: &Stream) -> Self {
        Self::create(stream, Site::here("to"), |graph, site| {
            move_to(self.untyped()?, graph, site)
        })
    }

    pub(super) fn into_untyped(self) -> Result<Untyped> {
        self.value.map_err(|failure| failure.error.clone())
    }

    /// The tensor, once it is the only one that can see its memory.
    fn unshared(&mut self, site: Site) -> Result<&Untyped> {
        let tensor = self
            .value
            .as_mut()
            .map_err(|failure| failure.error.clone())?;
        if !tensor.is_sole_owner()? {
            let copy = tensor.storage()?.copy(&tensor.graph().stream)?;
            *tensor = tensor
                .graph()
                .stored(site, copy, tensor.dtype(), tensor.shape())?;
        }
        Ok(tensor)
    }
}

fn move_to(tensor: &Untyped, graph: &Arc<Graph>, site: Site) -> Result<Untyped> {
    if Arc::ptr_eq(tensor.graph(), graph) {
        return Ok(tensor.clone());
    }
    let storage = tensor.storage()?;
    let is_same_device = storage.span().device() == graph.stream.device();
    let moved = if is_same_device {
        storage.clone()
    } else {
        storage.copy(&graph.stream)?
    };
    graph.stored(site, moved, tensor.dtype(), tensor.shape())
}

fn adopt(graph: &Arc<Graph>, site: Site, array: AnyArray) -> Result<Untyped> {
    let dtype: DType = array.dtype();
    let order = array.order();
    let mut shape = Extents::from_slice(array.shape());
    super::graph::check_shape(site, &shape)?;
    let mut storage = Storage::new(array.into_bytes());
    // A replay of a graph that holds the buffer could change it.
    let is_in_a_graph = Arg::from(&*storage.buffer).is_in_a_graph();
    if is_in_a_graph || storage.span().device() != graph.stream.device() {
        storage = storage.copy(&graph.stream)?;
    }
    if order == Order::RowMajor {
        return graph.stored(site, storage, dtype, &shape);
    }
    shape.reverse();
    let reversed: Extents = (0..shape.len()).rev().collect();
    graph
        .stored(site, storage, dtype, &shape)?
        .permuted(site, &reversed)
}

/// A tensor's elements in a buffer of their own, and its shape.
fn into_bytes(mut tensor: Untyped) -> Result<(Buffer<u8>, Extents)> {
    let shape = Extents::from_slice(tensor.shape());
    let graph = tensor.graph().clone();
    let is_sole_owner = tensor.is_sole_owner()?;
    let mut storage = tensor.storage()?.clone();
    drop(tensor);
    if is_sole_owner && storage.bytes == storage.buffer.len() {
        match Arc::try_unwrap(storage.buffer) {
            Ok(buffer) => {
                buffer.view().span.set_holds_a_value(false);
                return Ok((buffer, shape));
            }
            // Another thread has the graph locked, and has yet to free the node.
            Err(buffer) => storage.buffer = buffer,
        }
    }
    let copy = storage.copy(&graph.stream)?.buffer;
    Ok((Arc::into_inner(copy).expect("a copy has one owner"), shape))
}

/// Passes a tensor's elements to a kernel, or else the reason why it has none.
fn pass<'a>(
    passed: &mut Passed<'a>,
    span: Result<Span<'a>>,
    arg: impl FnOnce(Span<'a>) -> Arg<'a>,
) {
    match span {
        Ok(span) => passed.args.push(arg(span)),
        Err(error) => _ = passed.error.get_or_insert(error),
    }
}

/// A kernel sees its elements row by row.
#[diagnostic::do_not_recommend]
impl<'a, T: Known + Data> Argument<'a, &'static [T]> for &'a Tensor<T> {
    fn pass(self, passed: &mut Passed<'a>) {
        let span = self.untyped().and_then(Untyped::storage).map(Storage::span);
        pass(passed, span, |span| View::<T::Stored>::new(span).into());
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Known + Data> Argument<'a, &'static mut [T]> for &'a mut Tensor<T> {
    fn pass(self, passed: &mut Passed<'a>) {
        let span = self.view_mut().map(|array| array.into_inner().0.span);
        pass(passed, span, |span| {
            ViewMut(View::<T::Stored>::new(span)).into()
        });
    }
}

/// A primitive sees its elements row by row.
impl<'a, T: Known<Stored = T> + Storable> lazy::Input<'a> for &'a Tensor<T> {
    type Item = T;

    fn lazy(self) -> Lazy<'a, T> {
        match self.view() {
            Ok(array) => Lazy::of_array(array),
            Err(error) => Lazy::failed(error),
        }
    }
}
