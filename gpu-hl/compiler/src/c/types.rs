//! C's arithmetic types, with a signed `char` and a 64-bit `long`, and its usual conversions.

use super::ast::{ExprId, RecordId};
use crate::{DType, ir};

/// A type that a value can have. Within each family the order is that of C's conversion rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scalar {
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
    /// A pair of `float`.
    C32,
    /// A pair of `double`.
    C64,
}

impl Scalar {
    /// The type that an element of `dtype` is read as.
    pub(super) fn read_from(dtype: DType) -> Self {
        match dtype {
            DType::I8 => Self::I8,
            DType::U8 | DType::Bool => Self::U8,
            DType::I16 => Self::I16,
            DType::U16 => Self::U16,
            DType::I32 => Self::I32,
            DType::U32 => Self::U32,
            DType::I64 => Self::I64,
            DType::U64 => Self::U64,
            DType::F16 | DType::BF16 | DType::F32 => Self::F32,
            DType::F64 => Self::F64,
            DType::ComplexF32 => Self::C32,
            DType::ComplexF64 => Self::C64,
        }
    }

    /// The IR's type for each of its parts.
    pub(super) fn in_ir(self) -> ir::Scalar {
        match self {
            Self::Bool => ir::Scalar::Bool,
            Self::I8 => ir::Scalar::I8,
            Self::U8 => ir::Scalar::U8,
            Self::I16 => ir::Scalar::I16,
            Self::U16 => ir::Scalar::U16,
            Self::I32 => ir::Scalar::I32,
            Self::U32 => ir::Scalar::U32,
            Self::I64 => ir::Scalar::I64,
            Self::U64 => ir::Scalar::U64,
            Self::F32 | Self::C32 => ir::Scalar::F32,
            Self::F64 | Self::C64 => ir::Scalar::F64,
        }
    }

    pub(super) fn parts(self) -> u32 {
        if self.is_complex() { 2 } else { 1 }
    }

    pub(super) fn is_integer(self) -> bool {
        self <= Self::U64
    }

    pub(super) fn is_complex(self) -> bool {
        self >= Self::C32
    }

    pub(super) fn is_signed(self) -> bool {
        self.in_ir().is_signed()
    }

    /// What `sizeof` gives.
    pub(super) fn size(self) -> u64 {
        self.in_ir().size() as u64 * u64::from(self.parts())
    }

    /// The type of a complex number's parts; any other type itself.
    pub(super) fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// The complex type whose parts can hold this type.
    pub(super) fn complex(self) -> Self {
        if self.real() == Self::F32 {
            Self::C32
        } else {
            Self::C64
        }
    }

    /// The integer promotions.
    pub(super) fn promoted(self) -> Self {
        self.max(Self::I32)
    }

    /// The type that `<tgmath.h>` computes in.
    pub(super) fn floating(self) -> Self {
        if self.is_integer() { Self::F64 } else { self }
    }

    /// The usual arithmetic conversions.
    pub(super) fn common(self, other: Self) -> Self {
        let real = self.real().max(other.real()).promoted();
        if self.is_complex() || other.is_complex() {
            real.complex()
        } else {
            real
        }
    }

    /// Converts an integer to this integer type.
    pub(super) fn wrap(self, value: i128) -> i128 {
        let spare = 128 - 8 * self.size() as u32;
        match self {
            Self::Bool => (value != 0).into(),
            _ if self.is_signed() => value << spare >> spare,
            _ => ((value as u128) << spare >> spare) as i128,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "char",
            Self::U8 => "unsigned char",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I32 => "int",
            Self::U32 => "unsigned int",
            Self::I64 => "long",
            Self::U64 => "unsigned long",
            Self::F32 => "float",
            Self::F64 => "double",
            Self::C32 => "float complex",
            Self::C64 => "double complex",
        }
    }
}

/// The type of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Scalar(Scalar),
    Record(RecordId),
    /// Some scalar: which one depends on element types that are not known while parsing.
    Generic,
    Void,
    /// An array that still lacks an index.
    Array,
    /// The address of a variable or an element.
    Address,
}

/// The type that a declaration or a cast names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Declared {
    Scalar(Scalar),
    Record(RecordId),
    /// That of an expression which is [`Type::Generic`] while parsing.
    Like(ExprId),
}

impl From<Scalar> for Declared {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}
