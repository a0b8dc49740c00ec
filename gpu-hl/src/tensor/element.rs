//! The types of a tensor's elements, and the classes of them that functions take.

use std::fmt::Debug;

use super::Operand;
use crate::{Complex, DType, Element, Result, bf16, f16};

pub(super) mod sealed {
    use super::DType;

    pub trait Sealed {
        /// Nothing for [`Unknown`](super::Unknown).
        const IF_KNOWN: Option<DType>;
    }
}

/// What a tensor can hold: `bool`, a [`Number`](crate::Number), or [`Unknown`].
#[diagnostic::on_unimplemented(
    message = "a tensor cannot hold `{Self}`",
    note = "it holds `bool`, integers of a fixed size, floats and `Complex` floats"
)]
pub trait DataType: sealed::Sealed + Sized + 'static {
    /// The type of a complex number's parts, and any other type itself.
    type Real: DataType;
    /// The type of a sum or a product: 64 bits for `bool` and integers.
    type Sum: DataType;
    /// The type of a mean: `f64` for `bool` and integers.
    type Mean: DataType;
    /// The type of a variance or a norm, which is real.
    type Spread: DataType;
    /// The type of a Fourier transform: `Complex<f32>` for floats of up to 32 bits.
    type Complex: ComplexFloating;
}

/// The element type of a tensor that knows its type only at run time, as one from a file does.
///
/// Such tensors are promoted as NumPy's arrays are, and a function that does not suit the type is
/// an error of the result.
#[derive(Clone, Copy, Debug)]
pub enum Unknown {}

/// An element type that is known when compiling, so that the host can hold values of it.
pub trait Known: DataType + Operand<Self> + Copy + PartialEq + Debug + Send + Sync {
    /// How a buffer holds it: `u8` for `bool`, and any other type as itself.
    type Stored: Element;

    #[doc(hidden)]
    const DATA_TYPE: DType;

    #[doc(hidden)]
    fn as_stored(values: &[Self]) -> &[Self::Stored];

    #[doc(hidden)]
    fn into_stored(values: Vec<Self>) -> Vec<Self::Stored>;

    #[doc(hidden)]
    fn from_stored(stored: Vec<Self::Stored>) -> Vec<Self>;
}

macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident: [$($bound:tt)*], $message:literal, [$($member:ty),*];)*) => {$(
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = $message,
            note = "convert the tensor first, as with `.cast::<f32>()`"
        )]
        pub trait $class: $($bound)* {}
        impl $class for Unknown {}
        $(impl $class for $member {})*
    )*};
}

classes! {
    /// Any type but `bool`.
    Numeric: [DataType], "this needs a tensor of numbers, not of `{Self}`",
        [i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>];
    /// A type whose values have an order, which is any but the complex ones.
    Ordered: [DataType], "this needs a tensor of values that have an order, not of `{Self}`",
        [bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64];
    /// `bool` or an integer.
    Bitwise: [Ordered], "this needs a tensor of `bool` or of integers, not of `{Self}`",
        [bool, i8, u8, i16, u16, i32, u32, i64, u64];
    /// An integer.
    Integral: [Numeric + Bitwise], "this needs a tensor of integers, not of `{Self}`",
        [i8, u8, i16, u16, i32, u32, i64, u64];
    /// A float, real or complex.
    Floating: [Numeric + DataType<Sum = Self, Mean = Self>], "this needs a tensor of floats, not of `{Self}`",
        [f16, bf16, f32, f64, Complex<f32>, Complex<f64>];
    /// A real float.
    RealFloating: [Floating + Ordered + DataType<Real = Self, Spread = Self>],
        "this needs a tensor of real floats, not of `{Self}`",
        [f16, bf16, f32, f64];
    /// A complex float.
    ComplexFloating: [Floating], "this needs a tensor of complex numbers, not of `{Self}`",
        [Complex<f32>, Complex<f64>];
}

macro_rules! data_types {
    ($($type:ty: $dtype:expr, $real:ty, $sum:ty, $mean:ty, $spread:ty, $complex:ty;)*) => {$(
        impl sealed::Sealed for $type {
            const IF_KNOWN: Option<DType> = $dtype;
        }

        impl DataType for $type {
            type Real = $real;
            type Sum = $sum;
            type Mean = $mean;
            type Spread = $spread;
            type Complex = $complex;
        }
    )*};
}

macro_rules! numbers {
    ($($type:ty: $real:ty, $sum:ty, $mean:ty, $spread:ty, $complex:ty;)*) => {$(
        data_types!($type: Some(<$type>::DATA_TYPE), $real, $sum, $mean, $spread, $complex;);

        impl Known for $type {
            type Stored = Self;

            const DATA_TYPE: DType = <Self as crate::Number>::DTYPE;

            fn as_stored(values: &[Self]) -> &[Self] {
                values
            }

            fn into_stored(values: Vec<Self>) -> Vec<Self> {
                values
            }

            fn from_stored(stored: Vec<Self>) -> Vec<Self> {
                stored
            }
        }
    )*};
}

data_types! {
    Unknown: None, Self, Self, Self, Self, Self;
    bool: Some(DType::Bool), Self, i64, f64, f64, Complex<f64>;
}

numbers! {
    i8: Self, i64, f64, f64, Complex<f64>;
    i16: Self, i64, f64, f64, Complex<f64>;
    i32: Self, i64, f64, f64, Complex<f64>;
    i64: Self, i64, f64, f64, Complex<f64>;
    u8: Self, u64, f64, f64, Complex<f64>;
    u16: Self, u64, f64, f64, Complex<f64>;
    u32: Self, u64, f64, f64, Complex<f64>;
    u64: Self, u64, f64, f64, Complex<f64>;
    f16: Self, Self, Self, Self, Complex<f32>;
    bf16: Self, Self, Self, Self, Complex<f32>;
    f32: Self, Self, Self, Self, Complex<f32>;
    f64: Self, Self, Self, Self, Complex<f64>;
    Complex<f32>: f32, Self, Self, f32, Self;
    Complex<f64>: f64, Self, Self, f64, Self;
}

impl Known for bool {
    type Stored = u8;

    const DATA_TYPE: DType = DType::Bool;

    fn as_stored(values: &[Self]) -> &[u8] {
        bytemuck::cast_slice(values)
    }

    fn into_stored(values: Vec<Self>) -> Vec<u8> {
        bytemuck::cast_vec(values)
    }

    fn from_stored(stored: Vec<u8>) -> Vec<Self> {
        stored.into_iter().map(|byte| byte != 0).collect()
    }
}

/// The types that a function takes, as a value. Each stands for the trait of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Any,
    Numeric,
    Ordered,
    /// Both of those.
    RealNumeric,
    Bitwise,
    Integral,
    Floating,
    RealFloating,
}

impl Class {
    /// The type that an operand of `dtype` is computed in. As in NumPy, an integer becomes the
    /// smallest float that holds it where a float is needed.
    pub(super) fn admit(self, site: super::Site, dtype: DType) -> Result<DType> {
        let is_bool = dtype == DType::Bool;
        let (suits, wanted) = match self {
            Self::Any | Self::Floating => (true, ""),
            Self::Numeric => (!is_bool, "numbers"),
            Self::Ordered | Self::RealFloating => (!dtype.is_complex(), "real values"),
            Self::RealNumeric => (!is_bool && !dtype.is_complex(), "real numbers"),
            Self::Bitwise => (!dtype.is_floating(), "bool or integers"),
            Self::Integral => (dtype.is_integer(), "integers"),
        };
        if !suits {
            return Err(site.refuse(format_args!("it takes {wanted}, not {dtype}")));
        }
        let needs_float =
            matches!(self, Self::Floating | Self::RealFloating) && !dtype.is_floating();
        Ok(if needs_float {
            dtype.promote(DType::F16)
        } else {
            dtype
        })
    }
}

/// The type that arithmetic of several steps on `dtype` is done in, so that it is rounded once.
pub(super) fn widened(dtype: DType) -> DType {
    match dtype {
        DType::F16 | DType::BF16 => DType::F32,
        other => other,
    }
}

/// [`DataType::Sum`] as a value.
pub(super) fn sum_type(dtype: DType) -> DType {
    match dtype {
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => DType::U64,
        _ if dtype.is_floating() => dtype,
        _ => DType::I64,
    }
}

/// [`DataType::Mean`] as a value.
pub(super) fn mean_type(dtype: DType) -> DType {
    if dtype.is_floating() {
        dtype
    } else {
        DType::F64
    }
}
