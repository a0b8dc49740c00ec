//! The types that buffers hold.

use std::fmt;

use half::{bf16, f16};
use num_complex::Complex;

use crate::DType;
use crate::ir::{Layout, Scalar};

/// A type that a buffer can hold: plain data that is valid whatever its bits.
///
/// Numbers and arrays of elements have it, and a struct can [derive it](macro@crate::Element).
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold a `{Self}`",
    note = "a struct needs `#[derive(Clone, Copy, Element)]` and `#[repr(C)]`",
    note = "use `u8` for `bool`, `u64` for `usize`, and `Packed<E>` for an enum `E`"
)]
pub trait Element: bytemuck::Pod + Send + Sync {
    /// How kernels see it. Making a buffer fails to compile unless this has the type's size.
    const LAYOUT: Layout;
}

impl<T: Element, const N: usize> Element for [T; N] {
    const LAYOUT: Layout = Layout::new(T::LAYOUT.scalar(), T::LAYOUT.width() * N as u32);
}

/// The layout of `fields` with no padding: their scalar if they share one, else the widest unsigned
/// words that fit.
pub const fn struct_layout(fields: &[Layout]) -> Layout {
    let mut bytes = 0;
    let mut widest = 1;
    let mut uniform = true;
    let mut i = 0;
    while i < fields.len() {
        let scalar = fields[i].scalar();
        bytes += fields[i].size();
        widest = if scalar.size() > widest {
            scalar.size()
        } else {
            widest
        };
        uniform &= scalar as u8 == fields[0].scalar() as u8;
        i += 1;
    }
    // A packed struct need not be a multiple of its widest field.
    while !bytes.is_multiple_of(widest) {
        widest /= 2;
    }
    let words = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][widest.ilog2() as usize];
    Layout::new(
        if uniform { fields[0].scalar() } else { words },
        (bytes / widest) as u32,
    )
}

/// An element that is a number, which snippets compute with.
pub trait Number: Element + PartialEq + fmt::Debug + sealed::Sealed {
    /// The type, as a value.
    const DTYPE: DType;
}

/// NumPy's promotion of two types, as [`DType::promote`] gives it.
pub trait Promote<Other: Number>: Number {
    /// The smallest type that holds both.
    type Output: Number;
}

mod sealed {
    pub trait Sealed {}

    /// Finds the type whose `DType` has the discriminant `N`.
    #[derive(Debug)]
    pub struct Numbered<const N: u8>;

    pub trait Typed {
        type Number: super::Number;
    }
}

macro_rules! numbers {
    ($($variant:ident $rust:ty;)*) => {
        $(
            impl Element for $rust {
                const LAYOUT: Layout = DType::$variant.layout();
            }
            impl Number for $rust {
                const DTYPE: DType = DType::$variant;
            }
            impl sealed::Sealed for $rust {}
            impl sealed::Typed for sealed::Numbered<{ DType::$variant as u8 }> {
                type Number = $rust;
            }
        )*
        promotions!([$($rust),*] $($rust),*);
    };
}

macro_rules! promotions {
    ($all:tt $($left:ty),*) => { $(promotions!(@row $left, $all);)* };
    (@row $left:ty, [$($right:ty),*]) => {$(
        #[doc(hidden)]
        impl Promote<$right> for $left {
            type Output = <sealed::Numbered<{ <$left>::DTYPE.promote(<$right>::DTYPE) as u8 }> as sealed::Typed>::Number;
        }
    )*};
}

numbers! {
    I8 i8;
    U8 u8;
    I16 i16;
    U16 u16;
    I32 i32;
    U32 u32;
    I64 i64;
    U64 u64;
    F16 f16;
    BF16 bf16;
    F32 f32;
    F64 f64;
    ComplexF32 Complex<f32>;
    ComplexF64 Complex<f64>;
}
