//! Combining each item with its neighbour.

use super::each;
use crate::Result;
use crate::lang::dynamic::{Item, Type};
use crate::lazy::{Lazy, Side, Sink};
use crate::prelude::*;

impl Stream {
    /// Writes `op(item, previous)` for each item. The first has no previous one, and is copied.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn adjacent_difference_left<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        op: Op<'a, (T, T), T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let input = input.lazy().erased();
        let output = output.sink().erased();
        differences(
            self,
            Side::Before,
            Type::of::<T>(),
            input,
            op.retyped(),
            output,
        )
    }

    /// Writes `op(item, next)` for each item. The last has no next one, and is copied.
    ///
    /// # Errors
    /// If the output is shorter than the input's capacity.
    pub fn adjacent_difference_right<'a, T: Data>(
        &self,
        input: impl Input<'a, Item = T>,
        op: Op<'a, (T, T), T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let input = input.lazy().erased();
        let output = output.sink().erased();
        differences(
            self,
            Side::After,
            Type::of::<T>(),
            input,
            op.retyped(),
            output,
        )
    }
}

fn differences<'a>(
    stream: &Stream,
    side: Side,
    item: Type,
    input: Lazy<'a, Item>,
    op: Op<'a, (Item, Item), Item>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let differences = input.with_neighbour(side).map(op.within(difference));
    each::collect(stream, item, differences, output)
}

#[device]
fn difference(
    op: &dyn Fn((Item, Item)) -> Item,
    (item, neighbour, exists): (Item, Item, bool),
) -> Item {
    if exists { op((item, neighbour)) } else { item }
}
