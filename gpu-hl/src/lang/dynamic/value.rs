//! Values whose type is known only at run time.

use std::marker::PhantomData;

use smallvec::SmallVec;

use super::{Item, Type};
use crate::ir::Constant;
use crate::lang::expansion::{Passed, zeros};
use crate::lang::trace::VisitScalars;
use crate::lang::{Argument, Capture, Data, Op, Val, op};

/// A value on the host, which kernels and operators see as a `T`.
#[derive(Clone, Debug)]
pub(crate) struct DynValue<T = Item> {
    pub ty: Type,
    scalars: SmallVec<[Constant; 2]>,
    seen_as: PhantomData<T>,
}

impl DynValue {
    pub(crate) fn of<T: Data>(value: &T) -> Self {
        Self::from_scalars(Type::of::<T>(), &|each| value.scalars(each))
    }

    /// The value whose scalars are all zero.
    pub(crate) fn zeroed(ty: Type) -> Self {
        Self::from_scalars(ty, &|each| zeros(ty.shape, each))
    }

    /// `value`, if there is one, as an `Option` of the type `ty`.
    pub(crate) fn optional(value: Option<&Self>, ty: Type) -> DynValue<Option<Item>> {
        // An `Option` is a flag, and a value that is zeros where there is none.
        let flagged = match value {
            Some(value) => value.after_flag(true),
            None => Self::zeroed(ty).after_flag(false),
        };
        DynValue {
            ty: flagged.ty,
            scalars: flagged.scalars,
            seen_as: PhantomData,
        }
    }

    /// The tuple `(flag, self)`.
    pub(crate) fn after_flag(&self, flag: bool) -> Self {
        let mut scalars = self.scalars.clone();
        scalars.insert(0, flag.into());
        Self {
            ty: Type::pair(Type::of::<bool>(), self.ty),
            scalars,
            seen_as: PhantomData,
        }
    }

    /// The operator that gives it, whatever its argument.
    pub(crate) fn into_op(self) -> Op<'static, bool, Item> {
        let value = self;
        op!(|_| value).with_types(Item::is(value.ty))
    }

    /// The integer that it is.
    pub(crate) fn to_int(&self) -> Option<i128> {
        self.scalars.first()?.to_int()
    }

    fn from_scalars(ty: Type, visit: VisitScalars<'_>) -> Self {
        let mut scalars = SmallVec::new();
        visit(&mut |scalar| scalars.push(scalar));
        Self {
            ty,
            scalars,
            seen_as: PhantomData,
        }
    }
}

impl Type {
    /// The operator that gives the value whose scalars are all zero, whatever its argument. It takes no
    /// parameters of the kernel.
    pub(crate) fn zeros_op(self) -> Op<'static, bool, Item> {
        op!(|_| Val::<Item>::zeroed()).with_types(Item::is(self))
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Data> Argument<'a, T> for &DynValue<T> {
    fn pass(self, passed: &mut Passed<'a>) {
        self.scalars
            .iter()
            .for_each(|&scalar| passed.scalar(scalar));
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Capture<'a> for &DynValue {
    type Parameter = Item;

    fn capture(self, passed: &mut Passed<'a>) {
        Argument::<Item>::pass(self, passed);
    }
}
