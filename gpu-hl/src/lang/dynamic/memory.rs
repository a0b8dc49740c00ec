//! Buffers and views whose elements' type is known only at run time.

use super::{Dyn, Type, Value};
use crate::ir::Builder;
use crate::lang::assemble::buffer_parameter;
use crate::lang::expansion::Passed;
use crate::lang::{Argument, Capture, Parameter, Slice, Storable};
use crate::runtime::{Mode, Span};
use crate::{Arg, AsView, Buffer, Result, Stream, View, ViewMut};

/// As a [`Buffer`].
pub(crate) struct DynBuffer {
    bytes: Buffer<u8>,
    item: Type,
}

impl DynBuffer {
    pub(crate) fn zeros(stream: &Stream, item: Type, len: usize) -> Result<Self> {
        let bytes = Buffer::for_elements(stream, len, item.bytes())?;
        Ok(Self { bytes, item })
    }

    pub(crate) fn view(&self) -> DynView<'_> {
        DynView {
            span: self.bytes.view().span,
            item: self.item,
        }
    }

    pub(crate) fn view_mut(&mut self) -> DynViewMut<'_> {
        DynViewMut {
            view: self.view(),
            mode: Mode::Write,
        }
    }

    pub(crate) fn into_bytes(self) -> Buffer<u8> {
        self.bytes
    }

    /// The same buffer with the type that its elements have.
    pub(crate) fn typed<T: Storable>(self) -> Buffer<T> {
        debug_assert_eq!(self.item.shape, T::SHAPE);
        self.bytes.reinterpret()
    }
}

/// As a [`View`]. Kernels take it for a `&[Item]`, and operators see it as a `&[Value]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DynView<'a> {
    span: Span<'a>,
    pub item: Type,
}

impl<'a> DynView<'a> {
    /// `span` holds whole elements of the type `item`.
    pub(crate) fn new(span: Span<'a>, item: Type) -> Self {
        Self { span, item }
    }

    pub(crate) fn of<T: Storable>(view: View<'a, T>) -> Self {
        Self {
            span: view.span,
            item: Type::of_element::<T>(),
        }
    }

    pub(crate) fn len(self) -> usize {
        self.span.size() / self.item.layout.size()
    }

    /// Its first `count` elements, or all if there are fewer.
    pub(crate) fn first(self, count: usize) -> Self {
        let span = self
            .span
            .part(0, count.min(self.len()) * self.item.layout.size());
        Self { span, ..self }
    }

    pub(crate) fn to_arg(self) -> Arg<'a> {
        Arg::span(self.span, self.item.layout, Mode::Read)
    }
}

/// As a [`ViewMut`]. Kernels take `&mut` of it for a `&mut [Item]`.
#[derive(Debug)]
pub(crate) struct DynViewMut<'a> {
    view: DynView<'a>,
    /// How a kernel that writes it does so.
    mode: Mode,
}

impl<'a> DynViewMut<'a> {
    pub(crate) fn of<T: Storable>(view: ViewMut<'a, T>) -> Self {
        Self {
            view: DynView::of(view.0),
            mode: Mode::Write,
        }
    }

    pub(crate) fn item(&self) -> Type {
        self.view.item
    }

    pub(crate) fn view(&self) -> DynView<'_> {
        self.view
    }

    /// The same elements, for a shorter time.
    pub(crate) fn view_mut(&mut self) -> DynViewMut<'_> {
        DynViewMut { ..*self }
    }

    /// Spares a new buffer its clearing.
    ///
    /// # Safety
    /// Nothing reads an element of it before a kernel has written that element.
    pub(crate) unsafe fn uncleared(self) -> Self {
        Self {
            mode: Mode::Scratch,
            ..self
        }
    }

    /// The same view with the type that its elements have.
    pub(crate) fn typed<T: Storable>(self) -> ViewMut<'a, T> {
        assert_eq!(self.item(), Type::of_element::<T>());
        ViewMut(View::new(self.view.span))
    }

    pub(crate) fn into_arg(self) -> Arg<'a> {
        Arg::span(self.view.span, self.view.item.layout, self.mode)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, const N: u8> Argument<'a, &'static [Dyn<N>]> for DynView<'a> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.args.push(self.to_arg());
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Capture<'a> for &DynView<'a> {
    type Parameter = &'static [Value];

    fn capture(self, passed: &mut Passed<'a>) {
        passed.args.push(self.to_arg());
    }
}

#[diagnostic::do_not_recommend]
impl<'a, const N: u8> Argument<'a, &'static mut [Dyn<N>]> for &'a mut DynViewMut<'_> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.args.push(self.view_mut().into_arg());
    }
}

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<const N: u8> Parameter for &[Dyn<N>] {
    type Handle = Slice<Dyn<N>>;

    fn declare(name: &str) -> Self::Handle {
        Slice::from_node(buffer_parameter(name, Dyn::<N>::bound(), Builder::buffer))
    }
}

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<const N: u8> Parameter for &mut [Dyn<N>] {
    type Handle = Slice<Dyn<N>>;

    fn declare(name: &str) -> Self::Handle {
        Slice::from_node(buffer_parameter(
            name,
            Dyn::<N>::bound(),
            Builder::buffer_mut,
        ))
    }
}
