//! Number types as values, and NumPy's rules for mixing them.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::ir::{Layout, Scalar};

macro_rules! dtypes {
    ($($variant:ident $rust:ty, $scalar:ident $width:literal, $numpy:literal $short:literal;)*) => {
        /// An element type, as a value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($rust), "`, NumPy's `", $numpy, "`.")] $variant,)*
            /// `bool`, which only tensors hold. It is stored as a byte, and any but zero is true.
            Bool,
        }

        impl DType {
            /// Every number type, which is all but [`Bool`](Self::Bool).
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How kernels see an element.
            #[inline]
            pub const fn layout(self) -> Layout {
                match self {
                    $(Self::$variant => Layout::new(Scalar::$scalar, $width),)*
                    Self::Bool => Layout::new(Scalar::U8, 1),
                }
            }

            /// NumPy's name, and Rust's.
            const fn names(self) -> [&'static str; 2] {
                match self {
                    $(Self::$variant => [$numpy, $short],)*
                    Self::Bool => ["bool"; 2],
                }
            }
        }
    };
}

// In the order in which promotion tries them.
dtypes! {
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
    #[inline]
    pub const fn size(self) -> usize {
        self.layout().size()
    }

    /// Whether it has a real and an imaginary part.
    #[inline]
    pub const fn is_complex(self) -> bool {
        self.layout().width == 2
    }

    /// Whether it is an integer.
    #[inline]
    pub const fn is_integer(self) -> bool {
        (self as u8) < Self::F16 as u8
    }

    /// Whether it is a float, real or complex.
    #[inline]
    pub const fn is_floating(self) -> bool {
        !self.is_integer() && !matches!(self, Self::Bool)
    }

    /// The type of a complex number's parts; any other type itself.
    #[inline]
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
        match (self, other) {
            (Self::Bool, other) | (other, Self::Bool) => return other,
            _ => {}
        }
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
