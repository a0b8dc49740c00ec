//! Borrowed parts of buffers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::{Array, Order, Shape, Span};
use crate::runtime::Device;
use crate::{Element, Error, MemoryKind, Result};

pub(crate) mod sealed {
    /// The runtime trusts `&mut` on an implementor to be the only way to its bytes.
    pub trait Sealed {
        /// The extents and order of an array; nothing for what has only a length.
        fn axes(&self) -> Option<(&[usize], super::Order)> {
            None
        }

        /// The order of an array that the other order would store differently.
        #[inline]
        fn significant_order(&self) -> Option<super::Order> {
            self.axes()
                .filter(|(extents, _)| super::Shape::order_matters(extents))
                .map(|(_, order)| order)
        }
    }
}

/// Elements on a device that can be read: a buffer, an array, or a view of either.
pub trait AsView: sealed::Sealed {
    /// The type of the elements.
    type Item: Element;

    /// All of the elements, in the order in which they are stored.
    fn view(&self) -> View<'_, Self::Item>;

    /// The number of elements.
    fn len(&self) -> usize {
        self.view().span.bytes / size_of::<Self::Item>()
    }

    /// Whether there are none.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds them.
    fn device(&self) -> &Device {
        self.view().span.device()
    }

    /// Where they live.
    fn memory_kind(&self) -> MemoryKind {
        self.view().span.kind()
    }

    /// Some of the elements, counted in the order in which they are stored.
    ///
    /// # Errors
    /// If `range` runs backwards or past the end.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, Self::Item>> {
        self.view().slice(range)
    }

    /// The same elements as a row-major array with the extents `shape`.
    ///
    /// # Errors
    /// If the shape has another number of elements, or this is a column-major array.
    fn shaped(self, shape: &[usize]) -> Result<Array<Self::Item, Self>>
    where
        Self: Sized,
    {
        Array::new(self, shape, Order::RowMajor)
    }
}

/// Elements on a device that can be written, through `&mut`.
pub trait AsViewMut: AsView {
    /// All of the elements.
    fn view_mut(&mut self) -> ViewMut<'_, Self::Item> {
        ViewMut(self.view())
    }

    /// Some of the elements.
    ///
    /// # Errors
    /// If `range` runs backwards or past the end.
    fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, Self::Item>> {
        self.slice(range).map(ViewMut)
    }

    /// The elements before `middle` and the rest. Streams can work on the two side by side.
    ///
    /// # Errors
    /// If `middle` is past the end.
    #[expect(clippy::type_complexity, reason = "it is a slice's signature")]
    fn split_at_mut(
        &mut self,
        middle: usize,
    ) -> Result<(ViewMut<'_, Self::Item>, ViewMut<'_, Self::Item>)> {
        self.view_mut().into_split(middle)
    }
}

/// Adjacent elements of a buffer, for reading.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    pub(crate) span: Span<'a>,
    element: PhantomData<T>,
}

/// Adjacent elements of a buffer, for reading and writing.
///
/// ```
/// # use gpu_hl::prelude::*;
/// fn ends(all: ViewMut<'_, u8>) -> gpu_hl::Result<(ViewMut<'_, u8>, ViewMut<'_, u8>)> {
///     let (first, rest) = all.into_split(1)?;
///     Ok((first, rest.into_slice(2..)?))
/// }
///
/// let stream = Device::best()?.stream()?;
/// let mut x = stream.upload(&[1, 2, 3, 4])?;
/// let (first, mut last) = ends(x.view_mut())?;
/// stream.copy(&first, &mut last)?;
/// let tail = x.view().slice(1..)?;
/// assert_eq!(stream.download(&tail)?, [2, 3, 1]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub struct ViewMut<'a, T>(pub(crate) View<'a, T>);

impl<'a, T: Element> View<'a, T> {
    pub(crate) fn new(span: Span<'a>) -> Self {
        Self {
            span,
            element: PhantomData,
        }
    }

    /// Some of the elements, borrowed for as long as all were.
    ///
    /// # Errors
    /// If `range` runs backwards or past the end.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = range.start_bound().cloned();
        let end = range.end_bound().cloned();
        slice(self.span, size_of::<T>(), start, end).map(Self::new)
    }

    pub(super) fn describe(self, kind: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(
            f,
            "{kind}([{element}; {}] on {})",
            self.len(),
            self.device()
        )
    }
}

/// The body of [`View::slice`], which is compiled once for all types and kinds of range.
fn slice(
    span: Span<'_>,
    element_bytes: usize,
    start: Bound<usize>,
    end: Bound<usize>,
) -> Result<Span<'_>> {
    let len = span.bytes / element_bytes;
    let start = match start {
        Bound::Included(start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match end {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        return Err(Error::invalid(format!(
            "{start}..{end} is not a range within {len} elements"
        )));
    }
    Ok(span.part(start * element_bytes, (end - start) * element_bytes))
}

impl<T: Element> ViewMut<'_, T> {
    /// As [`slice_mut`](AsViewMut::slice_mut), borrowed for as long as all were.
    ///
    /// # Errors
    /// If `range` runs backwards or past the end.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// As [`split_at_mut`](AsViewMut::split_at_mut), borrowed for as long as all were.
    ///
    /// # Errors
    /// If `middle` is past the end.
    pub fn into_split(self, middle: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.slice(..middle)?), Self(self.0.slice(middle..)?)))
    }
}

impl Shape {
    /// An array's shape, or else one axis.
    pub(crate) fn of(elements: &impl AsView) -> Self {
        let len = [elements.len()];
        let (extents, order) = elements.axes().unwrap_or((&len, Order::RowMajor));
        Self {
            extents: extents.into(),
            order,
        }
    }
}

impl<T> sealed::Sealed for View<'_, T> {}
impl<T> sealed::Sealed for ViewMut<'_, T> {}

impl<T: Element> AsView for View<'_, T> {
    type Item = T;

    fn view(&self) -> View<'_, T> {
        *self
    }
}

impl<T: Element> AsView for ViewMut<'_, T> {
    type Item = T;

    fn view(&self) -> View<'_, T> {
        self.0
    }
}

impl<T: Element> AsViewMut for ViewMut<'_, T> {}

impl<T: Element> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("View", f)
    }
}

impl<T: Element> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("ViewMut", f)
    }
}
