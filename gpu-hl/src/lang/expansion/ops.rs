//! The operators of kernels, as traits of the plain types.
//!
//! A user's crate cannot implement `std::ops::Add` for a `Val` of its type, since both are foreign
//! to it. It implements the trait of the same name here, for the type itself, and `Val`'s operators
//! call that.

use super::super::number::{Format, Primitive};
use super::super::{Arithmetic, Bits, Data, Integer, Real, Val};
use crate::ir::{BinaryOp, UnaryOp};

macro_rules! binary {
    ($($trait:ident $method:ident $assigning:ident $assign:ident $bound:ident $message:literal;)*) => {$(
        #[diagnostic::on_unimplemented(
            message = $message,
            note = "numbers need one type; convert one with `as`, and write a float as `2.0`",
            note = "an `impl` of an operator needs `#[device]`, and a type parameter a bound such as `Real`"
        )]
        pub trait $trait<Right: Data = Self>: Data {
            type Output: Data;
            #[track_caller]
            fn $method(left: Val<Self>, right: Val<Right>) -> Val<Self::Output>;
        }

        impl<T: $trait<U>, U: Data> std::ops::$trait<Val<U>> for Val<T> {
            type Output = Val<T::Output>;

            #[track_caller]
            fn $method(self, right: Val<U>) -> Self::Output {
                T::$method(self, right)
            }
        }

        #[diagnostic::on_unimplemented(
            message = $message,
            note = "numbers need one type; convert one with `as`, and write a float as `2.0`",
            note = "an operator that assigns needs a `#[device] impl` of its own, such as `AddAssign`"
        )]
        pub trait $assigning<Right: Data = Self>: Data {
            #[track_caller]
            fn $assign(place: &mut Val<Self>, right: Val<Right>);
        }

        #[diagnostic::do_not_recommend]
        impl<T: $bound + $trait<U, Output = T>, U: Data> $assigning<U> for T {
            #[inline(never)]
            fn $assign(place: &mut Val<T>, right: Val<U>) {
                place.assign(T::$method(place.get(), right));
            }
        }

        #[track_caller]
        #[inline(never)]
        pub fn $assign<T: $assigning<U>, U: Data>(place: &mut Val<T>, right: Val<U>) {
            T::$assign(place, right);
        }
    )*};
}
binary! {
    Add add AddAssign add_assign Arithmetic "cannot add `{Right}` to `{Self}`";
    Sub sub SubAssign sub_assign Arithmetic "cannot subtract `{Right}` from `{Self}`";
    Mul mul MulAssign mul_assign Arithmetic "cannot multiply `{Self}` by `{Right}`";
    Div div DivAssign div_assign Arithmetic "cannot divide `{Self}` by `{Right}`";
    Rem rem RemAssign rem_assign Real "cannot take the remainder of `{Self}` divided by `{Right}`";
    BitAnd bitand BitAndAssign bitand_assign Bits "there is no `{Self} & {Right}`";
    BitOr bitor BitOrAssign bitor_assign Bits "there is no `{Self} | {Right}`";
    BitXor bitxor BitXorAssign bitxor_assign Bits "there is no `{Self} ^ {Right}`";
    Shl shl ShlAssign shl_assign Integer "cannot shift `{Self}` by `{Right}`";
    Shr shr ShrAssign shr_assign Integer "cannot shift `{Self}` by `{Right}`";
}

macro_rules! of_numbers {
    ($($bound:ident: $trait:ident $method:ident $op:ident $via:path;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: $bound> $trait for T {
            type Output = T;

            fn $method(left: Val<T>, right: Val<T>) -> Val<T> {
                $via(BinaryOp::$op, left, right)
            }
        }
    )*};
}
of_numbers! {
    Arithmetic: Add add Add T::apply; Arithmetic: Sub sub Sub T::apply;
    Arithmetic: Mul mul Mul T::apply; Arithmetic: Div div Div T::apply;
    Real: Rem rem Rem T::apply;
    Bits: BitAnd bitand And bitwise; Bits: BitOr bitor Or bitwise; Bits: BitXor bitxor Xor bitwise;
}

fn bitwise<T: Bits>(op: BinaryOp, x: Val<T>, y: Val<T>) -> Val<T> {
    x.binary(op, y)
}

macro_rules! shifts {
    ($($trait:ident $method:ident),*) => {$(
        /// The count is taken modulo the width.
        #[diagnostic::do_not_recommend]
        impl<T: Integer, U: Integer> $trait<U> for T {
            type Output = T;

            fn $method(bits: Val<T>, count: Val<U>) -> Val<T> {
                Val::from_node(Format::of::<T>().binary(BinaryOp::$trait, bits.node(), count.node()))
            }
        }
    )*};
}
shifts!(Shl shl, Shr shr);

macro_rules! unary {
    ($($trait:ident $method:ident $bound:ident $via:expr, $message:literal;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, note = "an `impl` of an operator needs `#[device]`")]
        pub trait $trait: Data {
            type Output: Data;
            fn $method(operand: Val<Self>) -> Val<Self::Output>;
        }

        impl<T: $trait> std::ops::$trait for Val<T> {
            type Output = Val<T::Output>;

            fn $method(self) -> Self::Output {
                T::$method(self)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: $bound> $trait for T {
            type Output = T;

            fn $method(operand: Val<T>) -> Val<T> {
                $via(operand)
            }
        }
    )*};
}
unary! {
    Neg neg Arithmetic T::negate, "cannot negate `{Self}`";
    Not not Bits |operand: Val<T>| operand.unary(UnaryOp::Not), "there is no `!` of `{Self}`";
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot make a `{Self}` from a `{Source}`",
    note = "convert a number that may not fit with `as`; an `impl From` needs `#[device]`"
)]
pub trait From<Source: Data>: Data {
    fn from(source: Val<Source>) -> Val<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive, U: Real + std::convert::From<T>> From<T> for U {
    fn from(source: Val<T>) -> Val<U> {
        source.cast()
    }
}
