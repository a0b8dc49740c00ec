//! Elements with a shape.

use std::marker::PhantomData;

use super::view::sealed::Sealed;
use super::{AsView, AsViewMut, Buffer, Order, Shape, Span, View};
use crate::{DType, Element, Error, Number, Result};

/// A buffer with a shape, or with `S`, a view with one.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let matrix: Array<f32> = stream.zeros(6)?.shaped(&[2, 3])?;
/// let last_row = matrix.slice(3..)?.shaped(&[1, 3])?;
/// assert_eq!((matrix.shape(), last_row.len()), (&[2, 3][..], 3));
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Debug)]
pub struct Array<T, S = Buffer<T>> {
    storage: S,
    shape: Shape,
    element: PhantomData<T>,
}

impl<T: Element, S: AsView<Item = T>> Array<T, S> {
    /// Gives `storage`, whose elements lie in `order`, the extents `shape`. With no extents, it is
    /// one element.
    ///
    /// # Errors
    /// If the shape has another number of elements, or `storage` is itself an array whose elements
    /// lie in the other order.
    pub fn new(storage: S, shape: &[usize], order: Order) -> Result<Self> {
        if let Some(own) = storage.significant_order().filter(|&own| own != order) {
            return Err(Error::invalid(format!(
                "an array in {own:?} order cannot be given a shape in {order:?} order, since no element would move; \
                 `collect_into` reorders the elements, and `into_inner` gives them as they are stored"
            )));
        }
        Ok(Self {
            shape: Shape::holding(storage.len(), shape, order)?,
            storage,
            element: PhantomData,
        })
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape.extents
    }

    /// The order in which the elements are stored.
    pub fn order(&self) -> Order {
        self.shape.order
    }

    /// Drops the shape.
    pub fn into_inner(self) -> S {
        self.storage
    }
}

impl<T, S> Sealed for Array<T, S> {
    fn axes(&self) -> Option<(&[usize], Order)> {
        Some((&self.shape.extents, self.shape.order))
    }
}

impl<T: Element, S: AsView<Item = T>> AsView for Array<T, S> {
    type Item = T;

    fn view(&self) -> View<'_, T> {
        self.storage.view()
    }
}

impl<T: Element, S: AsViewMut<Item = T>> AsViewMut for Array<T, S> {}

/// An array of numbers whose type is known only at run time, as when it comes from a file.
#[derive(Debug)]
pub struct AnyArray {
    bytes: Buffer<u8>,
    dtype: DType,
    pub(crate) shape: Shape,
}

impl AnyArray {
    /// Reads `bytes` as elements of `dtype`, in the machine's byte order.
    ///
    /// # Errors
    /// If the shape needs another number of bytes.
    pub fn new(bytes: Buffer<u8>, dtype: DType, shape: &[usize], order: Order) -> Result<Self> {
        if !bytes.len().is_multiple_of(dtype.size()) {
            return Err(Error::invalid(format!(
                "{} bytes are no whole number of {dtype}",
                bytes.len()
            )));
        }
        Ok(Self {
            shape: Shape::holding(bytes.len() / dtype.size(), shape, order)?,
            bytes,
            dtype,
        })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape.extents
    }

    /// The order in which the elements are stored.
    pub fn order(&self) -> Order {
        self.shape.order
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> View<'_, u8> {
        self.bytes.view()
    }

    /// The same array, with its type known.
    ///
    /// # Errors
    /// If its elements are not `T`.
    pub fn into_typed<T: Number>(self) -> Result<Array<T>> {
        if self.dtype != T::DTYPE {
            return Err(Error::invalid(format!(
                "the array holds {}, not {}",
                self.dtype,
                T::DTYPE
            )));
        }
        Ok(Array {
            storage: self.bytes.reinterpret(),
            shape: self.shape,
            element: PhantomData,
        })
    }

    pub(crate) fn into_bytes(self) -> Buffer<u8> {
        self.bytes
    }

    pub(crate) fn span(&self) -> Span<'_> {
        self.bytes().span
    }
}

impl<T: Number> From<Array<T>> for AnyArray {
    fn from(array: Array<T>) -> Self {
        Self {
            bytes: array.storage.reinterpret(),
            dtype: T::DTYPE,
            shape: array.shape,
        }
    }
}
