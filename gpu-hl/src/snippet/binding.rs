//! What a caller passes to a snippet.

use crate::generator::Literal;
use crate::ir::Constant;
use crate::runtime::{BoundImage, Shape, Span};
use crate::{AnyArray, AsView, AsViewMut, Complex, DType, Number, Pixel, Texture, bf16, f16};

/// The value of a snippet's operand: a number, a texture, `&` of an array, buffer or view, or
/// `&mut` of one for an output.
#[derive(Debug)]
pub struct Binding<'a>(pub(super) Bound<'a>);

#[derive(Clone, Debug)]
pub(super) enum Bound<'a> {
    /// The second part counts for a complex number only.
    Number(DType, [Constant; 2]),
    Array(Elements<'a>),
    Texture(BoundImage<'a>),
}

#[derive(Clone, Debug)]
pub(super) struct Elements<'a> {
    /// Nothing for a tensor that is yet to be computed.
    pub span: Option<Span<'a>>,
    pub dtype: DType,
    pub shape: Shape,
    /// Whether it was borrowed mutably.
    pub writable: bool,
}

impl<'a> Binding<'a> {
    /// The elements in `span`, which the caller has to itself if they are `writable`. A call with
    /// no span can only be made [a function](super::Call::into_function).
    pub(crate) fn elements(
        span: Option<Span<'a>>,
        dtype: DType,
        shape: Shape,
        writable: bool,
    ) -> Self {
        Self(Bound::Array(Elements {
            span,
            dtype,
            shape,
            writable,
        }))
    }

    pub(crate) fn literal(Literal { dtype, bits }: Literal) -> Self {
        let parts = bits.map(|bits| Constant::from_bits(dtype.layout().scalar(), bits));
        Self(Bound::Number(dtype, parts))
    }

    fn typed<V: AsView<Item: Number>>(elements: &'a V, writable: bool) -> Self {
        let span = elements.view().span;
        Self::elements(Some(span), V::Item::DTYPE, Shape::of(elements), writable)
    }

    fn untyped(array: &'a AnyArray, writable: bool) -> Self {
        Self::elements(
            Some(array.span()),
            array.dtype(),
            array.shape.clone(),
            writable,
        )
    }
}

impl<'a, V: AsView<Item: Number>> From<&'a V> for Binding<'a> {
    fn from(elements: &'a V) -> Self {
        Self::typed(elements, false)
    }
}

impl<'a, V: AsViewMut<Item: Number>> From<&'a mut V> for Binding<'a> {
    fn from(elements: &'a mut V) -> Self {
        Self::typed(elements, true)
    }
}

impl<'a> From<&'a AnyArray> for Binding<'a> {
    fn from(array: &'a AnyArray) -> Self {
        Self::untyped(array, false)
    }
}

impl<'a> From<&'a mut AnyArray> for Binding<'a> {
    fn from(array: &'a mut AnyArray) -> Self {
        Self::untyped(array, true)
    }
}

impl<'a, P: Pixel, const N: usize> From<Texture<'a, P, N>> for Binding<'a> {
    fn from(texture: Texture<'a, P, N>) -> Self {
        Self(Bound::Texture(texture.into()))
    }
}

macro_rules! numbers {
    ($($($rust:ty),* => |$x:ident| $parts:expr;)*) => {$($(
        impl From<$rust> for Binding<'_> {
            fn from($x: $rust) -> Self {
                Self(Bound::Number(<$rust>::DTYPE, $parts.map(Constant::from)))
            }
        }
    )*)*};
}
numbers! {
    i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 => |x| [x; 2];
    f16, bf16 => |x| [x.to_bits(); 2];
    Complex<f32>, Complex<f64> => |z| [z.re, z.im];
}
