//! The types that a lane computes with, their constants, and how elements lie in memory.

use std::fmt;

/// The type of a value. 16-bit floats are stored as `U16` and computed with as `F32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is Rust's type of that name")]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    /// The size in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The size in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// Whether this is `F32` or `F64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is an integer, which `Bool` is not.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer of the same size.
    #[inline]
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The least and the greatest value of an integer or `Bool`.
    #[doc(hidden)]
    #[inline]
    pub const fn bounds(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// An element as kernels see it: some adjacent scalars of one type. A complex `f32` is two `F32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    #[doc(hidden)]
    pub scalar: Scalar,
    #[doc(hidden)]
    pub width: u32,
}

impl Layout {
    /// An element of `width` scalars.
    #[inline]
    pub const fn new(scalar: Scalar, width: u32) -> Self {
        Self { scalar, width }
    }

    /// The type of each scalar.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The number of scalars.
    #[inline]
    pub const fn width(self) -> u32 {
        self.width
    }

    /// The size in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        self.scalar.size() * self.width as usize
    }
}

impl From<Scalar> for Layout {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Self::new(scalar, 1)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.width {
            1 => self.scalar.fmt(f),
            width => write!(f, "[{}; {width}]", self.scalar),
        }
    }
}

/// A scalar whose value is known. Constants are equal when their types and bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    scalar: Scalar,
    bits: u64,
}

impl Constant {
    /// The constant whose representation is the low bits of `bits`.
    #[inline]
    pub const fn from_bits(scalar: Scalar, bits: u64) -> Self {
        let bits = match scalar {
            Scalar::Bool => bits & 1,
            _ => bits & (u64::MAX >> (64 - scalar.bits())),
        };
        Self { scalar, bits }
    }

    /// `value as scalar`: integers wrap, floats round, and `Bool` is whether it is not zero.
    #[inline]
    pub fn from_int(scalar: Scalar, value: i128) -> Self {
        match scalar {
            Scalar::Bool => (value != 0).into(),
            Scalar::F32 => (value as f32).into(),
            Scalar::F64 => (value as f64).into(),
            _ => Self::from_bits(scalar, value as u64),
        }
    }

    /// The type.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The representation, with zeros above it.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// The value of an integer or `Bool`.
    #[inline]
    pub const fn to_int(self) -> Option<i128> {
        let spare = 64 - self.scalar.bits();
        match self.scalar {
            Scalar::F32 | Scalar::F64 => None,
            scalar if scalar.is_signed() => Some((((self.bits << spare) as i64) >> spare) as i128),
            _ => Some(self.bits as i128),
        }
    }

    /// The value of a float.
    #[inline]
    pub const fn to_float(self) -> Option<f64> {
        match self.scalar {
            Scalar::F32 => Some(f32::from_bits(self.bits as u32) as f64),
            Scalar::F64 => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }
}

macro_rules! constant_from {
    ($($rust:ty => $scalar:ident $(.$bits:ident())?),*) => {$(
        impl From<$rust> for Constant {
            #[inline]
            fn from(value: $rust) -> Self {
                Self::from_bits(Scalar::$scalar, value$(.$bits())? as u64)
            }
        }
    )*};
}
constant_from!(
    bool => Bool, i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64,
    f32 => F32.to_bits(), f64 => F64.to_bits()
);
