//! Rust's operators on tensors. They mean what they do in a kernel.

use std::ops;

use super::element::{Bitwise, Class, DataType, Integral, Numeric, Ordered, Unknown};
use super::graph::Untyped;
use super::operand::Input;
use super::{Operand, Site, Tensor};
use crate::generator::Function;
use crate::ir::{BinaryOp, UnaryOp};
use crate::{Complex, DType, bf16, f16};

impl<T: DataType> Tensor<T> {
    /// `function` of each element.
    pub(super) fn unary<U: DataType>(
        &self,
        site: Site,
        function: Function,
        class: Class,
    ) -> Tensor<U> {
        self.derive(site, |x, site| x.apply(site, function, class, &[]))
    }

    /// `function` of each element and the one of `other` that broadcasting pairs it with.
    pub(super) fn binary<U: DataType>(
        &self,
        site: Site,
        function: Function,
        class: Class,
        other: &impl Operand<T>,
    ) -> Tensor<U> {
        self.combine(site, other, |x, site, other| {
            x.apply(site, function, class, &[other])
        })
    }

    /// As [`binary`](Self::binary), with a scalar on the left.
    fn reversed(&self, site: Site, op: BinaryOp, class: Class, left: Input<'_>) -> Self {
        let function = Function::Binary(op);
        self.derive(site, |x, site| {
            Untyped::apply_to(x.graph(), site, function, class, &[left, x.into()])
        })
    }

    /// Replaces it with `result`, which keeps its shape and its type, as after NumPy's `x += y`.
    fn update(&mut self, site: Site, result: &Self) {
        *self = self.combine(site, result, |old, site, new| {
            let new = new.to_tensor(site, result.dtype(), old)?;
            if new.shape() != old.shape() {
                return Err(site.refuse(format_args!(
                    "the shape {:?} does not broadcast to {:?}",
                    new.shape(),
                    old.shape()
                )));
            }
            if kind(new.dtype()) > kind(old.dtype()) {
                return Err(site.refuse(format_args!(
                    "a result of {} cannot be stored as {}; use `cast_to`",
                    new.dtype(),
                    old.dtype()
                )));
            }
            new.cast(site, old.dtype())
        });
    }
}

/// NumPy's kinds of type, in the order in which each takes the values of those before it.
fn kind(dtype: DType) -> u8 {
    match dtype {
        DType::Bool => 0,
        _ if dtype.is_complex() => 4,
        _ if dtype.is_floating() => 3,
        _ if dtype.layout().scalar().is_signed() => 2,
        _ => 1,
    }
}

macro_rules! binary_operators {
    ($($trait:ident $method:ident $assign_trait:ident $assign_method:ident $symbol:literal: $op:ident, $class:ident, [$($bound:tt)*];)*) => {$(
        impl<T: $($bound)*, R: Operand<T>> ops::$trait<R> for &Tensor<T> {
            type Output = Tensor<T>;

            #[track_caller]
            fn $method(self, right: R) -> Tensor<T> {
                self.binary(Site::here($symbol), Function::Binary(BinaryOp::$op), Class::$class, &right)
            }
        }

        impl<T: $($bound)*, R: Operand<T>> ops::$trait<R> for Tensor<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, right: R) -> Self {
                ops::$trait::$method(&self, right)
            }
        }

        impl<T: $($bound)*, R: Operand<T>> ops::$assign_trait<R> for Tensor<T> {
            #[track_caller]
            fn $assign_method(&mut self, right: R) {
                let site = Site::here(concat!($symbol, "="));
                let result = self.binary(site, Function::Binary(BinaryOp::$op), Class::$class, &right);
                self.update(site, &result);
            }
        }
    )*};
}

// NumPy adds and multiplies `bool`, and so does a tensor of unknown type.
binary_operators! {
    Add add AddAssign add_assign "+": Add, Any, [Numeric];
    Sub sub SubAssign sub_assign "-": Sub, Numeric, [Numeric];
    Mul mul MulAssign mul_assign "*": Mul, Any, [Numeric];
    Div div DivAssign div_assign "/": Div, Numeric, [Numeric];
    Rem rem RemAssign rem_assign "%": Rem, RealNumeric, [Numeric + Ordered];
    BitAnd bitand BitAndAssign bitand_assign "&": And, Bitwise, [Bitwise];
    BitOr bitor BitOrAssign bitor_assign "|": Or, Bitwise, [Bitwise];
    BitXor bitxor BitXorAssign bitxor_assign "^": Xor, Bitwise, [Bitwise];
    Shl shl ShlAssign shl_assign "<<": Shl, Integral, [Integral];
    Shr shr ShrAssign shr_assign ">>": Shr, Integral, [Integral];
}

macro_rules! unary_operators {
    ($($trait:ident $method:ident $symbol:literal: $op:ident, $class:ident;)*) => {$(
        impl<T: $class> ops::$trait for &Tensor<T> {
            type Output = Tensor<T>;

            #[track_caller]
            fn $method(self) -> Tensor<T> {
                self.unary(Site::here($symbol), Function::Unary(UnaryOp::$op), Class::$class)
            }
        }

        impl<T: $class> ops::$trait for Tensor<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self) -> Self {
                ops::$trait::$method(&self)
            }
        }
    )*};
}
unary_operators! {
    Neg neg "-": Neg, Numeric;
    Not not "!": Not, Bitwise;
}

/// A tensor takes one type of float and one of integer on its left at most. With more, Rust could
/// not tell what `2.0 * x` is, and so could call no method on it.
macro_rules! scalars_on_the_left {
    ($operators:tt $($scalar:ty => $element:ty),*) => {
        $(scalars_on_the_left!(@pair $operators $scalar => $element);)*
    };
    (@pair [$($trait:ident $method:ident $symbol:literal $op:ident $class:ident),*] $scalar:ty => $element:ty) => {$(
        #[doc(hidden)]
        impl ops::$trait<&Tensor<$element>> for $scalar {
            type Output = Tensor<$element>;

            #[track_caller]
            #[inline]
            fn $method(self, right: &Tensor<$element>) -> Tensor<$element> {
                right.reversed(Site::here($symbol), BinaryOp::$op, Class::$class, self.into())
            }
        }

        #[doc(hidden)]
        impl ops::$trait<Tensor<$element>> for $scalar {
            type Output = Tensor<$element>;

            #[track_caller]
            #[inline]
            fn $method(self, right: Tensor<$element>) -> Tensor<$element> {
                ops::$trait::$method(self, &right)
            }
        }
    )*};
}
scalars_on_the_left! {
    [Add add "+" Add Any, Sub sub "-" Sub Numeric, Mul mul "*" Mul Any, Div div "/" Div Numeric]
    i8 => i8, u8 => u8, i16 => i16, u16 => u16, i32 => i32, u32 => u32, i64 => i64, u64 => u64,
    f16 => f16, bf16 => bf16, f32 => f16, f32 => bf16, f32 => f32, f64 => f64,
    f32 => Complex<f32>, f64 => Complex<f64>, Complex<f32> => Complex<f32>, Complex<f64> => Complex<f64>,
    i64 => Unknown, f64 => Unknown, Complex<f64> => Unknown
}
scalars_on_the_left! {
    [Rem rem "%" Rem RealNumeric]
    i8 => i8, u8 => u8, i16 => i16, u16 => u16, i32 => i32, u32 => u32, i64 => i64, u64 => u64,
    f16 => f16, bf16 => bf16, f32 => f16, f32 => bf16, f32 => f32, f64 => f64, i64 => Unknown, f64 => Unknown
}
scalars_on_the_left! {
    [BitAnd bitand "&" And Bitwise, BitOr bitor "|" Or Bitwise, BitXor bitxor "^" Xor Bitwise]
    bool => bool, i8 => i8, u8 => u8, i16 => i16, u16 => u16, i32 => i32, u32 => u32, i64 => i64, u64 => u64,
    bool => Unknown, i64 => Unknown
}
scalars_on_the_left! {
    [Shl shl "<<" Shl Integral, Shr shr ">>" Shr Integral]
    i8 => i8, u8 => u8, i16 => i16, u16 => u16, i32 => i32, u32 => u32, i64 => i64, u64 => u64, i64 => Unknown
}
