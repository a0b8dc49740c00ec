//! The shape and order that a lazy input or output has from an array.
//!
//! The items of a lazy input are always at the positions where its arrays store them, so arrays of
//! one order are read and written side by side at full speed. Wherever two meet, their arrangements
//! must agree. Wherever positions are visible, as in a scan or an `argmax`, the arrangement must
//! not be column-major: the result would depend on the storage.

use std::rc::Rc;
use std::sync::Arc;

use super::{Input, Lazy};
use crate::generator::{Divisor, divide, layout};
use crate::ir::{Constant, Scalar};
use crate::lang::dynamic::Item;
use crate::lang::fragment::{Code, Fragment};
use crate::lang::operator::{Function, emit};
use crate::lang::trace::TypeShape;
use crate::lang::{Data, Op, parameter_of_shape};
use crate::runtime::Shape;
use crate::{Arg, AsView, Error, Order, Result};

/// The shape of items that have two or more axes. The default is for items that have only a length.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arrangement(Option<Arc<Shape>>);

impl Arrangement {
    pub(super) fn new(extents: &[usize], order: Order) -> Self {
        // Where both orders store the same, one name for them keeps the comparisons below simple.
        let order = if Shape::order_matters(extents) {
            order
        } else {
            Order::RowMajor
        };
        Self((extents.len() > 1).then(|| {
            Arc::new(Shape {
                extents: extents.into(),
                order,
            })
        }))
    }

    pub(crate) fn of(elements: &impl AsView) -> Self {
        elements
            .axes()
            .map_or_else(Self::default, |(extents, order)| Self::new(extents, order))
    }

    /// Fails unless the items have an order that does not depend on how they are stored.
    #[inline]
    pub(crate) fn require_sequence(&self) -> Result<()> {
        match self.0.as_deref() {
            Some(Shape {
                extents,
                order: Order::ColumnMajor,
            }) => Err(no_sequence(extents)),
            _ => Ok(()),
        }
    }

    /// The arrangement of items that are paired by position with those of `other`.
    pub(super) fn shared_with(&self, other: &Self) -> Result<Self> {
        match (self.0.as_deref(), other.0.as_deref()) {
            (None, None) => Ok(Self::default()),
            (None, _) => other.require_sequence().map(|()| other.clone()),
            (_, None) => self.require_sequence().map(|()| self.clone()),
            (Some(first), Some(second))
                if !Shape::same_extents(&first.extents, &second.extents) =>
            {
                Err(Error::invalid(format!(
                    "arrays of the shapes {:?} and {:?} cannot be paired item by item",
                    first.extents, second.extents
                )))
            }
            (Some(first), Some(second)) if first.order != second.order => {
                Err(Error::invalid(format!(
                    "a row-major and a column-major array of {:?} cannot be paired here; \
                 first copy one of them to an array of the other order, with a `collect_into` of its own",
                    first.extents
                )))
            }
            _ => Ok(self.clone()),
        }
    }

    /// The order, if there is a shape.
    pub(super) fn order(&self) -> Option<Order> {
        self.0.as_ref().map(|shape| shape.order)
    }
}

#[cold]
fn no_sequence(extents: &[usize]) -> Error {
    Error::invalid(format!(
        "a column-major array of {extents:?} is used as a sequence, and could be meant by rows or by columns; pass its \
         `view()` or `view_mut()` for the order in which it is stored, or read it with `row_major()`"
    ))
}

impl<T: Data> Lazy<'_, T> {
    /// The items as they are stored, without a shape, for work whose result does not depend on
    /// their order.
    pub(crate) fn in_any_order(mut self) -> Self {
        self.length.arrangement = Arrangement::default();
        self
    }

    /// The items as a sequence, which is an error if they are column-major.
    pub(super) fn in_sequence(mut self) -> Self {
        self.length.require_sequence();
        self
    }
}

/// The operator from a position in `order` to that where an array of `shape`, which is stored in
/// the other order, has the same coordinates.
fn stored_position<'a>(shape: &Shape, order: Order) -> Op<'a, usize, usize> {
    const PARAMETERS: [&str; 4] = ["extent", "multiplier", "shift", "stride"];

    let extents = layout::fastest_last(&shape.extents, order);
    let strides = layout::broadcast_strides(&extents, Order::ColumnMajor, extents.len());
    let is_narrow = layout::count(&extents) <= i32::MAX as usize;
    let word = if is_narrow { Scalar::U32 } else { Scalar::U64 };

    // The slowest axis of `order` has a stride of 1, and its coordinate is what the divisions
    // leave.
    let mut args = Vec::new();
    for (&extent, &stride) in extents
        .iter()
        .zip(&strides)
        .rev()
        .filter(|&(_, &stride)| stride > 1)
    {
        let Divisor { multiplier, shift } = Divisor::new(extent as u64, word.bits());
        let numbers = [extent as u64, multiplier, shift.into(), stride as u64];
        args.extend(numbers.map(|number| Arg::from(Constant::from_bits(word, number))));
    }

    let count = args.len();
    let declare = move |_: &str| -> Function {
        let names = PARAMETERS.iter().cycle().take(count);
        let parameters =
            Vec::from_iter(names.map(|name| parameter_of_shape(name, TypeShape::Scalar(word))));
        Rc::new(move |position| {
            emit(
                &[&[position], &parameters[..]].concat(),
                usize::SHAPE,
                |b, values| {
                    let mut rest = b.cast(values[0], word);
                    let mut offset = b.int(word, 0);
                    for &[extent, multiplier, shift, stride] in values[1..].as_chunks().0 {
                        let quotient = divide(b, rest, multiplier, shift);
                        let taken = b.mul(quotient, extent);
                        let coordinate = b.sub(rest, taken);
                        let step = b.mul(coordinate, stride);
                        offset = b.add(offset, step);
                        rest = quotient;
                    }
                    let stored = b.add(offset, rest);
                    vec![b.cast(stored, Scalar::U64)]
                },
            )
        })
    };
    Op::from_fragment(Fragment {
        code: Code::new((word, count), declare),
        args,
    })
}

impl Lazy<'_, Item> {
    /// The same array, with its items at the positions that `order` gives them. Items without a
    /// shape stay as they are.
    pub(super) fn reordered(mut self, order: Order) -> Self {
        let Some(shape) = self.length.arrangement.0.clone() else {
            return self;
        };
        if shape.order == order || !Shape::order_matters(&shape.extents) {
            return self;
        }
        if !self.is_exact() {
            self.length.refuse(
                "the first items of a row-major array cannot go to a column-major one".into(),
            );
        }

        let items = self.in_any_order();
        let indices = items.positions().map(stored_position(&shape, order));
        let mut reordered = items.gathered(indices);
        reordered.length.arrangement = Arrangement::new(&shape.extents, order);
        reordered
    }

    /// The items of an array with these `extents`, as a sequence in `order`. An input without a
    /// shape is taken to be that.
    pub(crate) fn laid_out(self, extents: &[usize], order: Order) -> Result<Self> {
        if self.length.arrangement.0.is_none() {
            return Ok(self);
        }
        let items = self.reordered(order);
        items
            .length
            .arrangement
            .shared_with(&Arrangement::new(extents, order))?;
        Ok(items.in_any_order())
    }

    /// Fails unless the items can be taken as rows that start `pitch` items apart.
    pub(crate) fn require_rows(&self, pitch: usize) -> Result<()> {
        self.length.arrangement.require_sequence()?;
        let Some(Shape { extents, .. }) = self.length.arrangement.0.as_deref() else {
            return Ok(());
        };
        match Shape::is_block_length(&Shape::fastest_first(extents, Order::RowMajor), pitch) {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "an array of {extents:?} has no rows of {pitch} items"
            ))),
        }
    }
}
