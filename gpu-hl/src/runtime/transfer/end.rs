//! The two ends of a copy.

use std::marker::PhantomData;
use std::ops::Range;

use self::sealed::{Arranged, Bytes, End, Readable, Side, Writable};
use super::{Axes, Pixels};
use crate::backend::Pitched;
use crate::runtime::{Device, Span};
use crate::{AsView, AsViewMut, Element, Error, Order, Result};

pub(super) mod sealed {
    use crate::backend::Pitched;
    use crate::runtime::Span;
    use crate::runtime::transfer::{Axes, Pixels};

    /// Some bytes, where `H` is a slice of the host's.
    #[derive(Clone, Copy, Debug)]
    pub struct End<'a, H> {
        pub(in crate::runtime) side: Side<'a, H>,
        /// For a window, the box that reaches from the first of the side's bytes to the last.
        pub(in crate::runtime) shape: Option<Pitched>,
    }

    #[derive(Clone, Copy, Debug)]
    pub(in crate::runtime) enum Side<'a, H> {
        Host(H),
        Device(Span<'a>),
        /// The end has a box without gaps.
        Image(Pixels<'a>),
    }

    pub trait Bytes: AsRef<[u8]> {
        fn part(self, range: std::ops::Range<usize>) -> Self;
    }

    pub trait Arranged {
        fn arrangement(&self) -> Axes<'_> {
            Axes::default()
        }
    }

    pub trait Readable: Arranged {
        fn end(&self) -> End<'_, &[u8]>;
    }

    /// The runtime trusts `&mut` on an implementor to be the only way to its bytes.
    pub trait Writable: Arranged {
        fn end_mut(&mut self) -> End<'_, &mut [u8]>;
    }
}

/// What a copy can read: a slice, array or vector, any buffer or view, a window on one of those, or
/// an image.
pub trait Source<T: Element>: Readable {
    /// A box of the elements, taken as having the extents `whole`. Both lists begin with x, the
    /// axis along which elements are adjacent, so `whole[0]` is the pitch of a row. For a row-major
    /// array, `whole` is its shape in reverse.
    ///
    /// # Errors
    /// If `part` does not lie within `whole` and within the elements, this is an array whose
    /// extents are not `whole`, or this is a window already.
    fn window<const N: usize>(
        &self,
        whole: [usize; N],
        part: [Range<usize>; N],
    ) -> Result<Window<'_, T>> {
        let order = self.arrangement().order_of_window(&whole)?;
        Ok(Window {
            end: self.end().window(size_of::<T>(), whole, part)?,
            order,
            element: PhantomData,
        })
    }
}

/// What a copy or a fill can write.
pub trait Destination<T: Element>: Writable {
    /// As [`Source::window`].
    ///
    /// # Errors
    /// As there.
    fn window_mut<const N: usize>(
        &mut self,
        whole: [usize; N],
        part: [Range<usize>; N],
    ) -> Result<WindowMut<'_, T>> {
        let order = self.arrangement().order_of_window(&whole)?;
        Ok(WindowMut {
            end: self.end_mut().window(size_of::<T>(), whole, part)?,
            order,
            element: PhantomData,
        })
    }
}

/// A box of elements in one to three dimensions, to copy from.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let mut frame = stream.upload_iter(0..12u8)?; // 3 rows of 4
/// assert_eq!(stream.download(&frame.window([4, 3], [1..3, 1..3])?)?, [5, 6, 9, 10]);
///
/// stream.copy(&[70, 80, 90], &mut frame.window_mut([4, 3], [3..4, 0..3])?)?;
/// assert_eq!(stream.get(&frame, 7)?, 80);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Window<'a, T> {
    end: End<'a, &'a [u8]>,
    /// The order of the array that it is a part of, if it is one.
    order: Option<Order>,
    element: PhantomData<T>,
}

/// A box of elements in one to three dimensions, to copy to or fill.
#[derive(Debug)]
pub struct WindowMut<'a, T> {
    end: End<'a, &'a mut [u8]>,
    /// The order of the array that it is a part of, if it is one.
    order: Option<Order>,
    element: PhantomData<T>,
}

impl<'a, T> Window<'a, T> {
    pub(in crate::runtime) fn new(end: End<'a, &'a [u8]>) -> Self {
        Self {
            end,
            order: None,
            element: PhantomData,
        }
    }
}

impl<'a, T> WindowMut<'a, T> {
    pub(in crate::runtime) fn new(end: End<'a, &'a mut [u8]>) -> Self {
        Self {
            end,
            order: None,
            element: PhantomData,
        }
    }
}

impl<'a, H> From<Span<'a>> for End<'a, H> {
    fn from(span: Span<'a>) -> Self {
        Self {
            side: Side::Device(span),
            shape: None,
        }
    }
}

impl<'a, H: Bytes> End<'a, H> {
    /// Nothing for ordinary host memory.
    pub(super) fn device(&self) -> Option<&'a Device> {
        match self.side {
            Side::Host(_) => None,
            Side::Device(span) | Side::Image(Pixels { image: span, .. }) => Some(span.device()),
        }
    }

    /// Its bytes, if they are a buffer's and have no gaps.
    pub(super) fn adjacent(&self) -> Option<Span<'a>> {
        match self.side {
            Side::Device(span) if self.gaps().is_none() => Some(span),
            _ => None,
        }
    }

    /// The bytes that are copied.
    pub(super) fn bytes(&self) -> usize {
        self.shape
            .map_or_else(|| self.side.len(), |shape| shape.bytes())
    }

    /// The box, if it has gaps.
    pub(super) fn gaps(&self) -> Option<Pitched> {
        self.shape
            .filter(|shape| shape.spanned_bytes() != shape.bytes())
    }

    fn window<const N: usize>(
        self,
        element: usize,
        whole: [usize; N],
        part: [Range<usize>; N],
    ) -> Result<Self> {
        const { assert!(N >= 1 && N <= 3, "a window has one to three axes") };
        let refuse = |why: &str| {
            Error::invalid(format!(
                "cannot take the window {part:?} of {whole:?}: {why}"
            ))
        };
        if let Side::Image(_) = self.side {
            return Err(refuse("an image has regions instead"));
        }
        if self.shape.is_some() {
            return Err(refuse("this is a window already"));
        }
        if part
            .iter()
            .zip(whole)
            .any(|(range, extent)| range.start > range.end || range.end > extent)
        {
            return Err(refuse("a range runs backwards or past its extent"));
        }
        if whole
            .iter()
            .try_fold(element, |bytes, &extent| bytes.checked_mul(extent.max(1)))
            .is_none()
        {
            return Err(refuse("so many elements cannot be addressed"));
        }
        let [x, y, z] = [0, 1, 2].map(|axis| part.get(axis).cloned().unwrap_or(0..1));
        let row_pitch = whole[0] * element;
        let slice_pitch = row_pitch * whole.get(1).unwrap_or(&1);
        let shape = Pitched {
            size: [x.len() * element, y.len(), z.len()],
            row_pitch,
            slice_pitch,
        };
        let start = if shape.bytes() == 0 {
            0
        } else {
            z.start * slice_pitch + y.start * row_pitch + x.start * element
        };
        if start + shape.spanned_bytes() > self.side.len() {
            return Err(refuse(&format!(
                "there are only {} elements",
                self.side.len() / element
            )));
        }
        let side = match self.side {
            Side::Host(bytes) => Side::Host(bytes.part(start..start + shape.spanned_bytes())),
            Side::Device(span) => Side::Device(span.part(start, shape.spanned_bytes())),
            Side::Image(_) => unreachable!("it was refused"),
        };
        Ok(Self {
            side,
            shape: Some(shape),
        })
    }
}

impl<H: Bytes> Side<'_, H> {
    fn len(&self) -> usize {
        match self {
            Self::Host(bytes) => bytes.as_ref().len(),
            Self::Device(span) => span.bytes,
            Self::Image(pixels) => pixels.bytes(),
        }
    }
}

impl Bytes for &[u8] {
    fn part(self, range: Range<usize>) -> Self {
        &self[range]
    }
}

impl Bytes for &mut [u8] {
    fn part(self, range: Range<usize>) -> Self {
        &mut self[range]
    }
}

impl<V: AsView> Arranged for V {
    fn arrangement(&self) -> Axes<'_> {
        self.axes().map_or_else(Axes::default, |(extents, order)| {
            Axes::of_array(extents, order)
        })
    }
}

impl<V: AsView> Source<V::Item> for V {}
impl<V: AsView> Readable for V {
    fn end(&self) -> End<'_, &[u8]> {
        self.view().span.into()
    }
}

impl<V: AsViewMut> Destination<V::Item> for V {}
impl<V: AsViewMut> Writable for V {
    fn end_mut(&mut self) -> End<'_, &mut [u8]> {
        self.view().span.into()
    }
}

impl<T> Arranged for Window<'_, T> {
    fn arrangement(&self) -> Axes<'_> {
        Axes::of_box::<T, _>(&self.end, self.order)
    }
}

impl<T> Arranged for WindowMut<'_, T> {
    fn arrangement(&self) -> Axes<'_> {
        Axes::of_box::<T, _>(&self.end, self.order)
    }
}

impl<T: Element> Source<T> for Window<'_, T> {}
impl<T> Readable for Window<'_, T> {
    fn end(&self) -> End<'_, &[u8]> {
        self.end
    }
}

impl<T: Element> Destination<T> for WindowMut<'_, T> {}
impl<T> Writable for WindowMut<'_, T> {
    fn end_mut(&mut self) -> End<'_, &mut [u8]> {
        let side = match &mut self.end.side {
            Side::Host(bytes) => Side::Host(&mut **bytes),
            Side::Device(span) => Side::Device(*span),
            Side::Image(pixels) => Side::Image(*pixels),
        };
        End {
            side,
            shape: self.end.shape,
        }
    }
}

macro_rules! host_source {
    ($type:ty $(, $length:ident)?) => {
        impl<T: Element $(, const $length: usize)?> Arranged for $type {}
        impl<T: Element $(, const $length: usize)?> Source<T> for $type {}
        impl<T: Element $(, const $length: usize)?> Readable for $type {
            fn end(&self) -> End<'_, &[u8]> {
                End { side: Side::Host(bytemuck::cast_slice(&self[..])), shape: None }
            }
        }
    };
}

macro_rules! host_ends {
    ($type:ty $(, $length:ident)?) => {
        host_source!($type $(, $length)?);
        impl<T: Element $(, const $length: usize)?> Destination<T> for $type {}
        impl<T: Element $(, const $length: usize)?> Writable for $type {
            fn end_mut(&mut self) -> End<'_, &mut [u8]> {
                End { side: Side::Host(bytemuck::cast_slice_mut(&mut self[..])), shape: None }
            }
        }
    };
}

host_source!(&[T]);
host_ends!(&mut [T]);
host_ends!([T]);
host_ends!([T; N], N);
host_ends!(Vec<T>);
