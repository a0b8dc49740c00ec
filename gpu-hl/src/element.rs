//! The types that buffers hold.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};
use num_complex::Complex;

use crate::Error;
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
    ($($variant:ident $rust:ty, $scalar:ident $width:literal, $numpy:literal $short:literal;)*) => {
        /// A number type, as a value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($rust), "`, NumPy's `", $numpy, "`.")] $variant,)*
        }

        impl DType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How kernels see an element.
            pub const fn layout(self) -> Layout {
                match self { $(Self::$variant => Layout::new(Scalar::$scalar, $width),)* }
            }

            /// NumPy's name, and Rust's.
            const fn names(self) -> [&'static str; 2] {
                match self { $(Self::$variant => [$numpy, $short],)* }
            }
        }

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

// In the order in which promotion tries them.
numbers! {
    I8 i8, I8 1, "int8" "i8";
    U8 u8, U8 1, "uint8" "u8";
    I16 i16, I16 1, "int16" "i16";
    U16 u16, U16 1, "uint16" "u16";
    I32 i32, I32 1, "int32" "i32";
    U32 u32, U32 1, "uint32" "u32";
    I64 i64, I64 1, "int64" "i64";
    U64 u64, U64 1, "uint64" "u64";
    F16 f16, U16 1, "float16" "f16";
    BF16 bf16, U16 1, "bfloat16" "bf16";
    F32 f32, F32 1, "float32" "f32";
    F64 f64, F64 1, "float64" "f64";
    ComplexF32 Complex<f32>, F32 2, "complex64" "c64";
    ComplexF64 Complex<f64>, F64 2, "complex128" "c128";
}

impl DType {
    /// An element's size in bytes.
    pub const fn size(self) -> usize {
        self.layout().size()
    }

    /// Whether it has a real and an imaginary part.
    pub const fn is_complex(self) -> bool {
        self.layout().width == 2
    }

    /// Whether it is an integer.
    pub const fn is_integer(self) -> bool {
        (self as u8) < Self::F16 as u8
    }

    /// The type of a complex number's parts; any other type itself.
    pub const fn real(self) -> Self {
        match self {
            Self::ComplexF32 => Self::F32,
            Self::ComplexF64 => Self::F64,
            real => real,
        }
    }

    /// The smallest type that holds both, by NumPy's rules.
    ///
    /// ```
    /// use gpu_hl::DType;
    ///
    /// assert_eq!(DType::U8.promote(DType::I8), DType::I16);
    /// assert_eq!(DType::I32.promote(DType::F32), DType::F64);
    /// assert_eq!(DType::F16.promote(DType::BF16), DType::F32);
    /// ```
    pub const fn promote(self, other: Self) -> Self {
        let mut i = 0;
        while !(Self::ALL[i].holds(self) && Self::ALL[i].holds(other)) {
            i += 1;
        }
        Self::ALL[i]
    }

    /// NumPy's "safe" cast from `other`, under which `f64` holds every integer.
    const fn holds(self, other: Self) -> bool {
        let mine = self.layout().scalar;
        let theirs = other.layout().scalar;
        if self as u8 == other as u8 {
            true
        } else if self.is_integer() {
            other.is_integer()
                && mine.size() > theirs.size()
                && (mine.is_signed() || !theirs.is_signed())
        } else if other.is_complex() && !self.is_complex() {
            false
        } else {
            mine.size() > theirs.size()
                || mine.size() == 8
                || (self.is_complex() && theirs.is_float() && theirs.size() == 4)
        }
    }
}

/// Shows NumPy's name.
impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names()[0])
    }
}

/// Takes NumPy's name, such as `float32`, or Rust's, such as `f32`.
impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|dtype| dtype.names().contains(&name));
        found.copied().ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|dtype| dtype.names()[0]).collect();
            Error::invalid(format!(
                "`{name}` is no element type; use one of {}",
                known.join(", ")
            ))
        })
    }
}
