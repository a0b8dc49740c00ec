//! The kinds of numbers, their operators, comparisons and casts.

use half::{bf16, f16};
use num_complex::Complex;

use super::trace::{self, Node, Trace, TypeShape};
use super::{Data, Storable, Val};
use crate::ir::{BinaryOp, Constant, Scalar, UnaryOp};

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A type with `+`, `-`, `*` and `/`: a real or complex number, or a vector. Integers wrap.
#[diagnostic::on_unimplemented(message = "kernels have no arithmetic on `{Self}`")]
pub trait Arithmetic: Data + sealed::Sealed {
    /// What changes nothing when it is added.
    const ZERO: Self;
    /// What changes nothing when it is multiplied by.
    const ONE: Self;
    /// What `Iterator::sum` starts from, which for a float is -0.
    #[doc(hidden)]
    const EMPTY_SUM: Self = Self::ZERO;
    /// The same, with `f32` for 16-bit floats.
    #[doc(hidden)]
    type SumTerm: Arithmetic;

    #[doc(hidden)]
    #[track_caller]
    fn apply(op: BinaryOp, x: Val<Self>, y: Val<Self>) -> Val<Self>;
    #[doc(hidden)]
    fn negate(x: Val<Self>) -> Val<Self>;
}

/// A type that `as` converts from and `==` compares: a [`Real`] or `bool`.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a number nor a `bool`")]
pub trait Primitive: Data + sealed::Sealed {
    fn from_constant(constant: Constant) -> Self;
}

/// An integer or a float.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an integer nor a float")]
pub trait Real: Arithmetic + Primitive {
    /// What no other is less than: for a float, negative infinity.
    const LEAST: Self;
    /// What no other is greater than: for a float, infinity.
    const GREATEST: Self;
    /// Its `SumTerm`, known to be real.
    #[doc(hidden)]
    type RealSumTerm: Real;
}

/// A type with `&`, `|`, `^` and `!`: an integer or `bool`.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an integer nor a `bool`")]
pub trait Bits: Primitive {}

/// An integer of 8 to 64 bits. `usize` and `isize` have 64, and take 32 where a launch's sizes
/// allow.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer")]
pub trait Integer: Real + Bits {
    /// The number of bits.
    const BITS: u32;
    /// The unsigned integer of the same size.
    type Unsigned: Integer;
    /// The signed integer of the same size.
    type Signed: Integer;
}

/// `f32` or `f64`; or `f16` or `bf16`, whose operations are done in `f32` and rounded.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a float")]
pub trait Float: Real + Storable {
    /// The unsigned integer of the same size.
    type Bits: Integer + Storable;
    /// What it is computed in: `f64` for `f64`, and `f32` for the others.
    type Wide: Float;
}

/// How a number is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    /// As what it is computed in.
    Plain(Scalar),
    /// As the bits of an `f16`.
    F16,
    /// As the bits of a `bf16`.
    BF16,
}

impl Format {
    pub(crate) fn of<T: Primitive>() -> Self {
        Self::of_shape(T::SHAPE)
    }

    /// That of a number, or of the components of a complex number or a vector, which are all alike.
    pub(crate) fn of_shape(shape: TypeShape) -> Self {
        match shape {
            TypeShape::Scalar(scalar) => Self::Plain(scalar),
            TypeShape::F16 => Self::F16,
            TypeShape::BF16 => Self::BF16,
            TypeShape::Array(item, _) => Self::of_shape(*item),
            TypeShape::Struct(fields) => Self::of_shape(fields[0]),
            TypeShape::Variable(_) => Self::of_shape(shape.resolved()),
            TypeShape::Selector(_) | TypeShape::Tag(_) => {
                unreachable!("a reference or an enum is no number")
            }
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Plain(scalar) if scalar.is_integer())
    }

    pub(crate) fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// `x` as the scalar that it is computed in.
    pub(super) fn widen(self, trace: &mut Trace, x: Node) -> Node {
        match self {
            Self::Plain(_) => x,
            Self::F16 => trace.unary(UnaryOp::HalfToFloat, x),
            Self::BF16 => {
                let bits = trace.value(x);
                trace.builder.bf16_to_f32(bits).into()
            }
        }
    }

    /// Any scalar, as this.
    pub(super) fn convert(self, trace: &mut Trace, x: Node) -> Node {
        if let Self::Plain(scalar) = self {
            return trace.cast(x, scalar);
        }
        let x = trace.value(x);
        if self == Self::F16 {
            trace.builder.to_f16(x)
        } else {
            trace.builder.to_bf16(x)
        }
        .into()
    }

    #[track_caller]
    #[inline(never)]
    pub(super) fn binary(self, op: BinaryOp, x: Node, y: Node) -> Node {
        let compute = |trace: &mut Trace| {
            let x = self.widen(trace, x);
            let y = self.widen(trace, y);
            let result = trace.binary(op, x, y);
            if op.is_comparison() {
                result
            } else {
                self.convert(trace, result)
            }
        };
        if op.is_division() {
            trace::here(compute)
        } else {
            trace::with(compute)
        }
    }

    #[inline(never)]
    pub(super) fn unary(self, op: UnaryOp, x: Node) -> Node {
        trace::with(|trace| {
            let x = self.widen(trace, x);
            let result = trace.unary(op, x);
            self.convert(trace, result)
        })
    }

    #[inline(never)]
    pub(crate) fn cast(self, x: Node, to: Self) -> Node {
        trace::with(|trace| match self == to {
            true => trace.read(x),
            false => {
                let x = self.widen(trace, x);
                to.convert(trace, x)
            }
        })
    }
}

/// What `node` holds, with each 16-bit float as an `f32`, and each reference as what it refers to.
pub(super) fn widened(trace: &mut Trace, node: Node, shape: TypeShape) -> Node {
    let node = trace.read(node);
    match shape {
        TypeShape::Struct(&[TypeShape::Selector(Some(&target)), ..]) => {
            let place = trace.referred(node, target);
            widened(trace, place, target)
        }
        TypeShape::Selector(_) => {
            trace.refuse("a slice cannot be printed whole; print its items");
            node
        }
        TypeShape::Variable(_) => widened(trace, node, shape.resolved()),
        TypeShape::Scalar(_) | TypeShape::Tag(_) => node,
        TypeShape::F16 => Format::F16.widen(trace, node),
        TypeShape::BF16 => Format::BF16.widen(trace, node),
        TypeShape::Array(..) | TypeShape::Struct(_) => {
            let parts = trace.parts(node).into_iter().enumerate();
            let parts = parts
                .map(|(i, part)| widened(trace, part, shape.part(i)))
                .collect();
            trace.list(parts)
        }
    }
}

macro_rules! reals {
    ($rust:ty, $term:ty, $from_bits:expr, $zeros:expr, $one:expr, $least:expr, $greatest:expr) => {
        impl sealed::Sealed for $rust {}
        impl Primitive for $rust {
            fn from_constant(constant: Constant) -> Self {
                $from_bits(constant.bits() as _)
            }
        }
        impl Arithmetic for $rust {
            const ZERO: Self = $zeros[0];
            const EMPTY_SUM: Self = $zeros[1];
            const ONE: Self = $one;
            type SumTerm = $term;

            fn apply(op: BinaryOp, x: Val<Self>, y: Val<Self>) -> Val<Self> {
                x.binary(op, y)
            }

            fn negate(x: Val<Self>) -> Val<Self> {
                x.unary(UnaryOp::Neg)
            }
        }
        impl Real for $rust {
            const LEAST: Self = $least;
            const GREATEST: Self = $greatest;
            type RealSumTerm = $term;
        }
    };
}

macro_rules! integers {
    ($($rust:ty: $scalar:ident, $signed:ty, $unsigned:ty;)*) => {$(
        reals!($rust, $rust, std::convert::identity, [0; 2], 1, Self::MIN, Self::MAX);
        impl Bits for $rust {}
        impl Integer for $rust {
            const BITS: u32 = Scalar::$scalar.bits();
            type Unsigned = $unsigned;
            type Signed = $signed;
        }
    )*};
}
integers! {
    i8: I8, i8, u8;
    u8: U8, i8, u8;
    i16: I16, i16, u16;
    u16: U16, i16, u16;
    i32: I32, i32, u32;
    u32: U32, i32, u32;
    i64: I64, i64, u64;
    u64: U64, i64, u64;
    isize: I64, isize, usize;
    usize: U64, isize, usize;
}

macro_rules! floats {
    ($($rust:ty: $bits:ty, $wide:ty, $zeros:expr, $one:expr;)*) => {$(
        reals!($rust, $wide, Self::from_bits, $zeros, $one, Self::NEG_INFINITY, Self::INFINITY);
        impl Float for $rust {
            type Bits = $bits;
            type Wide = $wide;
        }
    )*};
}
floats! {
    f16: u16, f32, [f16::ZERO, f16::NEG_ZERO], f16::ONE;
    bf16: u16, f32, [bf16::ZERO, bf16::NEG_ZERO], bf16::ONE;
    f32: u32, f32, [0.0, -0.0], 1.0;
    f64: u64, f64, [0.0, -0.0], 1.0;
}

impl sealed::Sealed for bool {}
impl Bits for bool {}
impl Primitive for bool {
    fn from_constant(constant: Constant) -> Self {
        constant.bits() != 0
    }
}

impl<T: Float> sealed::Sealed for Complex<T> {}

/// The formulas are those of `num_complex`, so the bits are too.
impl<T: Float> Arithmetic for Complex<T> {
    const ZERO: Self = Complex {
        re: T::ZERO,
        im: T::ZERO,
    };
    const ONE: Self = Complex {
        re: T::ONE,
        im: T::ZERO,
    };
    type SumTerm = Complex<T::Wide>;

    fn apply(op: BinaryOp, x: Val<Self>, y: Val<Self>) -> Val<Self> {
        let (re, im) = match op {
            BinaryOp::Mul => (x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re),
            BinaryOp::Div => {
                let square = y.re * y.re + y.im * y.im;
                (
                    (x.re * y.re + x.im * y.im) / square,
                    (x.im * y.re - x.re * y.im) / square,
                )
            }
            _ => (T::apply(op, x.re, y.re), T::apply(op, x.im, y.im)),
        };
        Val::from_parts(Complex { re, im })
    }

    fn negate(x: Val<Self>) -> Val<Self> {
        Val::from_parts(Complex {
            re: -x.re,
            im: -x.im,
        })
    }
}

impl<T: Primitive> Val<T> {
    /// Its value, if that is known while the kernel is built.
    #[inline(never)]
    pub fn known(self) -> Option<T> {
        self.get().node().constant().map(T::from_constant)
    }

    /// What `as` does: integers wrap, and a float saturates, with NaN giving 0.
    #[inline(never)]
    pub fn cast<U: Real>(self) -> Val<U> {
        Val::from_node(Format::of::<T>().cast(self.node(), Format::of::<U>()))
    }

    #[inline(never)]
    pub(super) fn unary(self, op: UnaryOp) -> Self {
        Self::from_node(Format::of::<T>().unary(op, self.node()))
    }

    #[track_caller]
    #[inline(never)]
    pub(super) fn binary<U: Primitive>(self, op: BinaryOp, other: Self) -> Val<U> {
        Val::from_node(Format::of::<T>().binary(op, self.node(), other.node()))
    }
}
