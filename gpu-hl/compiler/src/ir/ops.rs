//! The operations, what each means, and the types it takes. They mean the same on every device.

use super::{Expr, Scalar, Value};

/// An operation on one value. The result has the operand's type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnaryOp {
    /// Negation of a number; integers wrap.
    Neg,
    /// The complement of an integer or `Bool`.
    Not,
    /// The magnitude of a number; the least signed integer stays as it is.
    Abs,
    /// The number of one bits in an integer, as `U32`.
    CountOnes,
    /// The number of zero bits above an integer's highest one, as `U32`.
    LeadingZeros,
    /// The number of zero bits below an integer's lowest one, as `U32`.
    TrailingZeros,
    /// An integer with its bits in the opposite order.
    ReverseBits,
    /// The correctly rounded square root of a float.
    Sqrt,
    /// A float rounded down.
    Floor,
    /// A float rounded up.
    Ceil,
    /// A float rounded toward zero.
    Trunc,
    /// A float rounded to the nearest whole number, ties away from zero.
    Round,
    /// A float rounded to the nearest whole number, ties to even.
    RoundTiesEven,
    /// The `F32` that the IEEE half-precision bits in a `U16` stand for.
    HalfToFloat,
    /// The half-precision bits nearest to an `F32`, ties to even, as `U16`.
    FloatToHalf,
    /// The bfloat16 bits nearest to an `F32`, ties to even, as `U16`.
    FloatToBfloat,
}

impl UnaryOp {
    /// The result's type, if the operation takes an `x`.
    #[doc(hidden)]
    pub fn result(self, x: Scalar) -> Option<Scalar> {
        match self {
            Self::Neg | Self::Abs => (x != Scalar::Bool).then_some(x),
            Self::Not => (!x.is_float()).then_some(x),
            Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros => {
                x.is_integer().then_some(Scalar::U32)
            }
            Self::ReverseBits => x.is_integer().then_some(x),
            Self::Sqrt
            | Self::Floor
            | Self::Ceil
            | Self::Trunc
            | Self::Round
            | Self::RoundTiesEven => x.is_float().then_some(x),
            Self::HalfToFloat => (x == Scalar::U16).then_some(Scalar::F32),
            Self::FloatToHalf | Self::FloatToBfloat => (x == Scalar::F32).then_some(Scalar::U16),
        }
    }
}

/// An operation on two values of one type, unless stated. Integers wrap; floats round as IEEE 754
/// says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product.
    Mul,
    /// The quotient. For integers it is rounded toward zero, and a divisor of zero gives zero and
    /// is reported.
    Div,
    /// The remainder with the dividend's sign, as Rust's `%`. An integer divisor of zero is treated
    /// as in `Div`.
    Rem,
    /// The least remainder of integers that is not negative. Quick when the dividend is within one
    /// divisor of it.
    RemEuclid,
    /// The upper half of the double-width product of integers.
    MulHigh,
    /// Bitwise and, of integers or `Bool`.
    And,
    /// Bitwise or, of integers or `Bool`.
    Or,
    /// Bitwise exclusive or, of integers or `Bool`.
    Xor,
    /// Left shift. The count is any integer, taken modulo the width of the left side.
    Shl,
    /// Right shift, arithmetic for signed integers. The count is as for `Shl`.
    Shr,
    /// The lesser. A NaN loses to a number, and -0 is less than +0.
    Min,
    /// The greater. A NaN loses to a number, and +0 is greater than -0.
    Max,
    /// The first float with the sign of the second.
    CopySign,
    /// A float times two to the power of an `I32`.
    Ldexp,
    /// Equality, as `Bool`.
    Eq,
    /// Inequality, as `Bool`; true for a NaN.
    Ne,
    /// Less than, of numbers, as `Bool`.
    Lt,
    /// Less than or equal, of numbers, as `Bool`.
    Le,
}

impl BinaryOp {
    /// The result's type, if the operation takes an `x` and a `y`.
    #[doc(hidden)]
    pub fn result(self, x: Scalar, y: Scalar) -> Option<Scalar> {
        let number = x == y && x != Scalar::Bool;
        let fits = match self {
            Self::Add
            | Self::Sub
            | Self::Mul
            | Self::Div
            | Self::Rem
            | Self::Min
            | Self::Max
            | Self::Lt
            | Self::Le => number,
            Self::RemEuclid | Self::MulHigh => number && x.is_integer(),
            Self::And | Self::Or | Self::Xor => x == y && !x.is_float(),
            Self::Shl | Self::Shr => x.is_integer() && y.is_integer(),
            Self::CopySign => number && x.is_float(),
            Self::Ldexp => x.is_float() && y == Scalar::I32,
            Self::Eq | Self::Ne => x == y,
        };
        fits.then_some(if self.is_comparison() {
            Scalar::Bool
        } else {
            x
        })
    }

    #[doc(hidden)]
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le)
    }

    #[doc(hidden)]
    pub fn is_division(self) -> bool {
        matches!(self, Self::Div | Self::Rem | Self::RemEuclid)
    }
}

macro_rules! math_functions {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        /// A function of floats of one type, which devices compute to within a few units in the
        /// last place.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum MathFn {
            $(#[doc = concat!("C's `", $name, "`.")] $variant,)*
        }

        impl MathFn {
            /// Every function.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in C, without a suffix.
            pub const fn c_name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The number of arguments.
            pub const fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }
        }
    };
}
math_functions! {
    Exp "exp" 1, Exp2 "exp2" 1, Exp10 "exp10" 1, ExpM1 "expm1" 1,
    Ln "log" 1, Log2 "log2" 1, Log10 "log10" 1, Ln1p "log1p" 1, Logb "logb" 1,
    Cbrt "cbrt" 1, Rsqrt "rsqrt" 1,
    Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1, Asinh "asinh" 1, Acosh "acosh" 1, Atanh "atanh" 1,
    Erf "erf" 1, Erfc "erfc" 1, Gamma "tgamma" 1, LnGamma "lgamma" 1,
    Pow "pow" 2, Atan2 "atan2" 2, Hypot "hypot" 2, Remainder "remainder" 2, NextAfter "nextafter" 2,
    MulAdd "fma" 3,
}

/// A function of `F32`s that some hardware has a quick, inexact instruction for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "internal")]
pub enum Approximation {
    Math(MathFn),
    Sqrt,
    Div,
}

impl Approximation {
    /// What other hardware computes instead.
    pub fn exact(self, args: &[Value]) -> Expr {
        match self {
            Self::Math(function) => Expr::Math(function, args.into()),
            Self::Sqrt => Expr::Unary(UnaryOp::Sqrt, args[0]),
            Self::Div => Expr::Binary(BinaryOp::Div, args[0], args[1]),
        }
    }
}

/// Where a lane is in its launch. Axes are 0, 1 and 2; each is a `U32` unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Builtin {
    /// The lane's position in the whole grid, as `U64`.
    GlobalId(u8),
    /// The number of lanes in the whole grid, as `U64`.
    GlobalSize(u8),
    /// The lane's position in its group.
    LocalId(u8),
    /// The number of lanes in a group.
    GroupSize(u8),
    /// The group's position in the grid.
    GroupId(u8),
    /// The number of groups.
    GroupCount(u8),
    /// The lane's number in its group, with axis 0 running fastest.
    LocalIndex,
    /// The number of lanes in a subgroup: a power of two, at most 64.
    SubgroupWidth,
    /// The subgroup's number in its group: `LocalIndex / SubgroupWidth`.
    SubgroupId,
    /// The lane's number in its subgroup: `LocalIndex % SubgroupWidth`.
    Lane,
}

impl Builtin {
    #[doc(hidden)]
    pub fn scalar(self) -> Scalar {
        match self {
            Self::GlobalId(_) | Self::GlobalSize(_) => Scalar::U64,
            _ => Scalar::U32,
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn axis(self) -> Option<u8> {
        match self {
            Self::GlobalId(axis)
            | Self::GlobalSize(axis)
            | Self::LocalId(axis)
            | Self::GroupSize(axis)
            | Self::GroupId(axis)
            | Self::GroupCount(axis) => Some(axis),
            Self::LocalIndex | Self::SubgroupWidth | Self::SubgroupId | Self::Lane => None,
        }
    }
}

/// An indivisible access to a 32- or 64-bit scalar, or a `CompareExchange` of a `U16`.
/// Each gives the value that was there before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AtomicOp {
    /// Reads; takes no operand.
    Load,
    /// Writes the operand, and gives zero.
    Store,
    /// Writes the operand.
    Exchange,
    /// Writes the second operand if the first has the bits that are there.
    CompareExchange,
    /// Adds an integer or a float.
    Add,
    /// Subtracts an integer.
    Sub,
    /// Keeps the lesser integer.
    Min,
    /// Keeps the greater integer.
    Max,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
}

impl AtomicOp {
    #[doc(hidden)]
    pub fn arity(self) -> usize {
        match self {
            Self::Load => 0,
            Self::CompareExchange => 2,
            _ => 1,
        }
    }

    #[doc(hidden)]
    pub fn takes(self, scalar: Scalar) -> bool {
        let any = matches!(
            self,
            Self::Load | Self::Store | Self::Exchange | Self::CompareExchange | Self::Add
        );
        scalar.size() >= 4 && (any || scalar.is_integer())
            || (self, scalar) == (Self::CompareExchange, Scalar::U16)
    }
}

/// How an atomic orders the lane's other accesses, as in Rust. It holds among all lanes that can
/// reach the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ordering {
    /// Not at all.
    Relaxed,
    /// Later accesses stay after it. Not for `Store`.
    Acquire,
    /// Earlier accesses stay before it. Not for `Load`.
    Release,
    /// Both. Not for `Load` or `Store`.
    AcqRel,
}

/// The lanes that take part in a barrier or observe a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// The lane's subgroup.
    Subgroup,
    /// The lane's group.
    Group,
    /// The whole launch. For fences only.
    Device,
}

/// Which lane of its subgroup a shuffle reads. The operand is taken modulo the subgroup's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shuffle {
    /// The lane with the operand's number.
    Index,
    /// The lane that many below; a lane with none keeps its own value.
    Up,
    /// The lane that many above; a lane with none keeps its own value.
    Down,
    /// The lane whose number differs in the operand's bits.
    Xor,
}

/// What a subgroup makes of one `Bool` from each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vote {
    /// Whether any is true.
    Any,
    /// Whether all are true.
    All,
    /// A `U64` with bit `n` set if lane `n`'s is true.
    Ballot,
}

impl Vote {
    #[doc(hidden)]
    pub fn result(self) -> Scalar {
        match self {
            Self::Any | Self::All => Scalar::Bool,
            Self::Ballot => Scalar::U64,
        }
    }
}
