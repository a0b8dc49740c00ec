//! `<` and its kin, and `==` of slices.

use super::super::reference::SliceHandle;
use super::super::{Data, Real, Sequence, Val};
use super::{array_items, eq};
use crate::ir::BinaryOp;

/// A number, or a tuple or an array of such, which is compared as a dictionary orders its words.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order a `{Self}`",
    label = "`<` and its kin take numbers, and tuples and arrays of them",
    note = "compare a struct's fields, or an enum `as u32`; a type parameter needs a bound such as `Real`"
)]
pub trait Ordered: Data {
    /// Whether `left` is less than `right`, or else `or_equal` and equal.
    fn less(left: Val<Self>, right: Val<Self>, or_equal: bool) -> Val<bool>;
}

#[diagnostic::do_not_recommend]
impl<T: Real> Ordered for T {
    fn less(left: Val<T>, right: Val<T>, or_equal: bool) -> Val<bool> {
        left.binary(if or_equal { BinaryOp::Le } else { BinaryOp::Lt }, right)
    }
}

/// Whether one value comes before another, given their first parts and the answer for the rest.
fn before<T: Ordered>(left: Val<T>, right: Val<T>, rest: Val<bool>) -> Val<bool> {
    lt(left, right) | (eq(left, right) & rest)
}

#[diagnostic::do_not_recommend]
impl<T: Ordered, const N: usize> Ordered for [T; N] {
    fn less(left: Val<Self>, right: Val<Self>, or_equal: bool) -> Val<bool> {
        let pairs = array_items(left.get())
            .into_iter()
            .zip(array_items(right.get()));
        pairs.rfold(or_equal.into(), |rest, (left, right)| {
            before(left, right, rest)
        })
    }
}

/// The fields' numbers run from the last to the first.
macro_rules! tuples {
    ($(($($type:ident)*) [$($field:tt)*];)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($type: Ordered),*> Ordered for ($($type,)*) {
            fn less(left: Val<Self>, right: Val<Self>, or_equal: bool) -> Val<bool> {
                let [left, right] = [left, right].map(Val::get);
                let is_less = Val::from(or_equal);
                $(let is_less = before(left.$field, right.$field, is_less);)*
                is_less
            }
        }
    )*};
}
tuples! {
    (A) [0]; (A B) [1 0]; (A B C) [2 1 0]; (A B C D) [3 2 1 0]; (A B C D E) [4 3 2 1 0]; (A B C D E F) [5 4 3 2 1 0];
    (A B C D E F G) [6 5 4 3 2 1 0]; (A B C D E F G H) [7 6 5 4 3 2 1 0];
}

pub fn lt<T: Ordered>(left: Val<T>, right: Val<T>) -> Val<bool> {
    T::less(left, right, false)
}

pub fn le<T: Ordered>(left: Val<T>, right: Val<T>) -> Val<bool> {
    T::less(left, right, true)
}

pub fn gt<T: Ordered>(left: Val<T>, right: Val<T>) -> Val<bool> {
    lt(right, left)
}

pub fn ge<T: Ordered>(left: Val<T>, right: Val<T>) -> Val<bool> {
    le(right, left)
}

#[track_caller]
pub fn slices_are_equal<T: Data>(
    left: impl SliceHandle<Item = T>,
    right: impl SliceHandle<Item = T>,
) -> Val<bool> {
    Sequence::eq(left.items().iter(), right.items())
}
