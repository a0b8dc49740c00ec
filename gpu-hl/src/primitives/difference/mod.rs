//! Combining each item with its neighbour.

use crate::Result;
use crate::lazy::Side;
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
        self.collect_into(
            input
                .lazy()
                .beside(Side::Before)
                .map(op.within(difference::<T>)),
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
        self.collect_into(
            input
                .lazy()
                .beside(Side::After)
                .map(op.within(difference::<T>)),
            output,
        )
    }
}

#[device]
fn difference<T: Data>(op: &dyn Fn((T, T)) -> T, (item, neighbour, exists): (T, T, bool)) -> T {
    if exists { op((item, neighbour)) } else { item }
}
