//! The integers in which a primitive gives positions.

use crate::lang::dynamic::{Item, Type};
use crate::lang::{Format, Integer, Op};
use crate::{Error, Result};

/// A type of integers that the user has chosen for positions.
#[derive(Clone, Copy)]
pub(super) struct IndexType {
    pub ty: Type,
    name: &'static str,
}

impl IndexType {
    pub(super) fn of<I: Integer>() -> Self {
        Self {
            ty: Type::of::<I>(),
            name: std::any::type_name::<I>(),
        }
    }

    /// Fails unless it can hold `greatest`, which it needs for `what` so many `items`.
    pub(super) fn require_room(self, greatest: usize, what: &str, items: usize) -> Result<()> {
        let (_, room) = self.ty.integer_range().unwrap_or_default();
        if greatest as i128 > room {
            return Err(Error::invalid(format!(
                "a `{}` cannot hold the {what} {items} items",
                self.name
            )));
        }
        Ok(())
    }

    /// Makes one of a position.
    pub(super) fn conversion(self) -> Op<'static, usize, Item> {
        Op::conversion(Format::of::<usize>(), Format::of_shape(self.ty.shape))
    }
}
