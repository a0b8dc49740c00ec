//! The element-wise functions, for every type of element.
//!
//! An element is computed with as its *parts*: two for a complex number, and otherwise one. A
//! `bool` is a `Bool`. A 16-bit float is an `F32` that is rounded after each function, so that its
//! bits do not depend on whether it passed through memory.

mod complex;
mod float;
mod integer;

use smallvec::{SmallVec, smallvec};

use crate::DType;
use crate::ir::{BinaryOp, Builder, MathFn, Scalar, UnaryOp, Value};
use crate::math::Special;

pub(super) type Parts = SmallVec<[Value; 2]>;

/// A function whose operands have one type, unless stated. Its meaning for each type is NumPy's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    /// As in the IR.
    Unary(UnaryOp),
    Binary(BinaryOp),
    Math(MathFn),
    Special(Special),
    /// Rust's `as`, to the result's type. Anything but zero is true, and a real number is the real
    /// part of a complex one.
    Cast,
    /// The first operand where the third, a `bool`, is true, and else the second.
    Select,
    /// The lesser or the greater operand.
    Extreme {
        is_max: bool,
        skips_nan: bool,
    },
    /// The quotient, rounded down.
    FloorDivide,
    /// What that leaves, which has the divisor's sign.
    FloorRemainder,
    /// The power whose exponent is half of this number. It is even unless the base is a real float.
    Power {
        halves: i8,
    },
    Sign,
    Sinc,
    LogAddExp,
    IsNan,
    IsInfinite,
    IsFinite,
    SignBit,
    Imaginary,
    Conjugate,
    Phase,
    /// The complex number that has these two parts.
    FromParts,
}

/// The types that a function is applied with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    /// Of its first operand.
    pub operand: DType,
    pub result: DType,
}

impl Function {
    /// About how many instructions it takes for a first operand of `dtype`.
    pub(crate) fn cost(self, dtype: DType) -> usize {
        let real = match self {
            Self::Binary(BinaryOp::Div) | Self::Unary(UnaryOp::Sqrt) | Self::Power { .. }
                if !self.is_square() =>
            {
                8
            }
            Self::Math(MathFn::MulAdd) => 1,
            Self::Math(MathFn::Exp | MathFn::Exp2 | MathFn::Rsqrt) => 10,
            Self::Binary(BinaryOp::Rem) | Self::FloorDivide | Self::FloorRemainder => 30,
            Self::Math(MathFn::Pow) | Self::Special(_) | Self::Sinc | Self::LogAddExp => 60,
            Self::Math(_) | Self::Phase => 25,
            Self::Extreme { .. } | Self::Sign => 3,
            _ => 1,
        };
        match dtype {
            DType::ComplexF32 | DType::ComplexF64 => 4 * real,
            DType::F64 if real > 3 => 2 * real,
            DType::F16 | DType::BF16 => real + 2,
            _ => real,
        }
    }

    fn is_square(self) -> bool {
        self == Self::Power { halves: 4 }
    }

    /// Whether some operands of `dtype` make it report a fault.
    pub(crate) fn can_fault(self, dtype: DType) -> bool {
        let divides = matches!(
            self,
            Self::Binary(BinaryOp::Div | BinaryOp::Rem) | Self::FloorDivide | Self::FloorRemainder
        );
        dtype.is_integer() && (divides || self == Self::Math(MathFn::Pow))
    }

    pub(super) fn emit(self, b: &mut Builder, signature: Signature, operands: &[Parts]) -> Parts {
        match self {
            Self::Cast => return cast(b, &operands[0], signature.result),
            Self::Select => {
                let pairs = operands[0].iter().zip(&operands[1]);
                return pairs
                    .map(|(&x, &y)| b.select(operands[2][0], x, y))
                    .collect();
            }
            Self::FromParts => return smallvec![operands[0][0], operands[1][0]],
            _ if signature.operand.is_complex() => return complex::emit(b, self, operands),
            _ => {}
        }
        let values: SmallVec<[Value; 3]> = operands.iter().map(|parts| parts[0]).collect();
        let is_half = matches!(signature.operand, DType::F16 | DType::BF16);
        let result = if is_half && self == Self::Math(MathFn::NextAfter) {
            float::next_half(b, signature.operand, values[0], values[1])
        } else if signature.operand.is_floating() {
            float::emit(b, self, &values)
        } else {
            integer::emit(b, self, &values)
        };
        cast(b, &[result], signature.result)
    }
}

/// The type of the parts of an element of `dtype`.
pub(super) fn scalar_of(dtype: DType) -> Scalar {
    match dtype {
        DType::Bool => Scalar::Bool,
        DType::F16 | DType::BF16 => Scalar::F32,
        _ => dtype.layout().scalar(),
    }
}

/// The part that a stored `scalar` of an element of `dtype` stands for.
pub(super) fn from_stored(b: &mut Builder, scalar: Value, dtype: DType) -> Value {
    match dtype {
        DType::Bool => b.cast(scalar, Scalar::Bool),
        DType::F16 => b.unary(UnaryOp::HalfToFloat, scalar),
        DType::BF16 => b.bf16_to_f32(scalar),
        _ => scalar,
    }
}

/// How a `part` of an element of `dtype` is stored.
pub(super) fn to_stored(b: &mut Builder, part: Value, dtype: DType) -> Value {
    match dtype {
        DType::Bool => b.cast(part, Scalar::U8),
        DType::F16 => b.to_f16(part),
        DType::BF16 => b.to_bf16(part),
        _ => part,
    }
}

pub(super) fn is_nan(b: &mut Builder, x: Value) -> Value {
    b.ne(x, x)
}

fn cast(b: &mut Builder, parts: &[Value], to: DType) -> Parts {
    let scalar = scalar_of(to);
    match (to, parts) {
        (DType::Bool, &[re, im]) => {
            let [re, im] = [re, im].map(|part| b.cast(part, Scalar::Bool));
            smallvec![b.or(re, im)]
        }
        (DType::F16 | DType::BF16, _) => {
            let bits = to_stored(b, parts[0], to);
            smallvec![from_stored(b, bits, to)]
        }
        (_, &[re]) if to.is_complex() => smallvec![b.cast(re, scalar), b.int(scalar, 0)],
        _ => {
            let kept = &parts[..to.layout().width() as usize];
            kept.iter().map(|&part| b.cast(part, scalar)).collect()
        }
    }
}

/// `base` to a power of at least 1, by squaring.
fn repeated_product<T: Copy>(base: T, exponent: u32, multiply: &mut dyn FnMut(T, T) -> T) -> T {
    let mut power = base;
    for bit in (0..exponent.ilog2()).rev() {
        power = multiply(power, power);
        if exponent >> bit & 1 == 1 {
            power = multiply(power, base);
        }
    }
    power
}
