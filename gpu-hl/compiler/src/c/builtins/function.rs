//! What a built-in function does, and the types that it takes and gives.

use crate::c::types::Scalar;
use crate::ir::{BinaryOp, MathFn, UnaryOp};
use crate::math::Special;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::c) struct Function {
    pub operation: Operation,
    arguments: Arguments,
    /// What the operation's value is converted to, if not to the type that it has by itself.
    result: Option<Scalar>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::c) enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Math(MathFn),
    Special(Special),
    Intrinsic(Intrinsic),
    /// Rounds in this way, to a `long`.
    RoundToLong(UnaryOp),
    Ilogb,
    Ldexp,
    /// The two results of `frexp`.
    Mantissa,
    Exponent,
    /// What `modf` returns.
    Fraction,
    PositiveDifference,
    /// `std::min`, which gives the first argument unless the second is less.
    Lesser,
    /// `std::max`, which gives the first argument unless the second is greater.
    Greater,
    /// The length of a vector of this many arguments.
    Length(usize),
    ReciprocalLength(usize),
    ReciprocalCbrt,
    /// Holds if the first argument is less, equal, greater or unordered, as these say.
    Compare([bool; 4]),
    Classify,
    IsNan,
    IsInfinite,
    IsFinite,
    IsNormal,
    SignBit,
    RealPart,
    ImaginaryPart,
    Conjugate,
    Phase,
    /// C++'s `norm`, the square of the magnitude.
    Norm,
    Projection,
    MakeComplex,
    Polar,
}

/// What CUDA's intrinsics do that no function of C does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::c) enum Intrinsic {
    /// The argument, so that only the conversions are left.
    Identity,
    /// The argument's bits, as the result's type.
    BitCast,
    Fast(MathFn),
    FastDivide,
    Reciprocal,
    Saturate,
    RoundToHalf,
    FindFirstSet,
    Multiply24,
    AbsoluteDifferenceSum,
    PermuteBytes,
    FunnelLeft,
    FunnelRight,
    HighWord,
    LowWord,
    JoinWords,
}

/// How arguments get the type that a function computes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arguments {
    /// By the usual arithmetic conversions.
    Usual,
    /// As in `<tgmath.h>`.
    Floating,
    /// As in `<tgmath.h>`, and then made complex.
    Complex,
    Fixed(Scalar),
}

/// A function that writes through the addresses after its one argument, such as `sincos`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::c) struct Splitting {
    /// `None` for `void`.
    pub returned: Option<Function>,
    pub written: [Option<Function>; 2],
}

/// `atomicAdd` and its kin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::c) enum Atomic {
    Add,
    Sub,
    Exchange,
    CompareExchange,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// Counts up to the operand, and then starts again at zero.
    Increment,
    /// Counts down to zero, and then starts again at the operand.
    Decrement,
}

impl Atomic {
    /// The number of arguments after the address.
    pub(in crate::c) fn arity(self) -> usize {
        if self == Self::CompareExchange { 2 } else { 1 }
    }

    /// The types that it takes, as a test and in words.
    pub(in crate::c) fn domain(self) -> (fn(Scalar) -> bool, &'static str) {
        match self {
            Self::Add | Self::Sub => (|scalar| scalar.size() >= 4, "a number of 32 bits or more"),
            Self::Exchange | Self::CompareExchange | Self::Min | Self::Max => (
                |scalar| scalar.size() >= 4 && !scalar.is_complex(),
                "a real number of 32 or 64 bits",
            ),
            Self::And | Self::Or | Self::Xor => (
                |scalar| scalar.size() >= 4 && scalar.is_integer(),
                "an integer of 32 or 64 bits",
            ),
            Self::Increment | Self::Decrement => (
                |scalar| matches!(scalar, Scalar::U32 | Scalar::U64),
                "an unsigned integer of 32 or 64 bits",
            ),
        }
    }
}

impl Function {
    pub(super) const fn new(operation: Operation, arguments: Arguments) -> Self {
        Self {
            operation,
            arguments,
            result: None,
        }
    }

    pub(super) const fn giving(self, result: Scalar) -> Self {
        Self {
            result: Some(result),
            ..self
        }
    }

    pub(in crate::c) fn arity(self) -> usize {
        use self::Intrinsic::*;
        use Operation::*;
        match self.operation {
            Math(function) | Intrinsic(Fast(function)) => function.arity(),
            Length(count) | ReciprocalLength(count) => count,
            Binary(_) | Compare(_) | Ldexp | PositiveDifference | Lesser | Greater
            | MakeComplex | Polar => 2,
            Intrinsic(FastDivide | Multiply24 | JoinWords) => 2,
            Intrinsic(AbsoluteDifferenceSum | PermuteBytes | FunnelLeft | FunnelRight) => 3,
            _ => 1,
        }
    }

    pub(in crate::c) fn takes_complex(self) -> bool {
        use MathFn::*;
        match self.arguments {
            Arguments::Usual | Arguments::Floating => matches!(
                self.operation,
                Operation::Unary(UnaryOp::Abs | UnaryOp::Sqrt)
                    | Operation::Math(
                        Exp | Ln | Log10 | Pow | Sin | Cos | Tan | Asin | Acos | Atan
                    )
                    | Operation::Math(Sinh | Cosh | Tanh | Asinh | Acosh | Atanh)
            ),
            Arguments::Complex => true,
            Arguments::Fixed(scalar) => scalar.is_complex(),
        }
    }

    /// The type that the arguments are converted to, but for the exponent of `ldexp`.
    pub(in crate::c) fn working_type(self, arguments: &[Scalar]) -> Scalar {
        let converted = arguments
            .iter()
            .take(if self.operation == Operation::Ldexp {
                1
            } else {
                arguments.len()
            });
        let floating = || {
            converted
                .clone()
                .fold(Scalar::F32, |common, next| common.common(next.floating()))
        };
        match self.arguments {
            Arguments::Usual => converted
                .clone()
                .fold(Scalar::I32, |common, &next| common.common(next)),
            Arguments::Floating => floating(),
            Arguments::Complex => floating().complex(),
            Arguments::Fixed(scalar) => scalar,
        }
    }

    pub(in crate::c) fn result(self, arguments: &[Scalar]) -> Scalar {
        use Operation::*;
        let working = self.working_type(arguments);
        self.result.unwrap_or(match self.operation {
            Ilogb | Exponent | Compare(_) | Classify | IsNan | IsInfinite | IsFinite | IsNormal
            | SignBit => Scalar::I32,
            RoundToLong(_) => Scalar::I64,
            Unary(UnaryOp::Abs) | RealPart | ImaginaryPart | Phase | Norm => working.real(),
            MakeComplex | Polar => working.complex(),
            _ => working,
        })
    }
}
