//! Where the factors of a product are in memory.
//!
//! A product reads each item many times, and copies its tiles without looking at them. So a factor
//! is always stored first, unless it is a view whose rows or columns can be copied as they lie.

use super::Task;
use crate::generator::layout::{Strides, row_major_strides};
use crate::lang::tiles::WIDE;
use crate::tensor::graph::Operation;

/// A stack of matrices in the memory of the task `source`.
pub(super) struct Factor {
    pub source: usize,
    pub start: i64,
    /// Along each axis of the factor.
    pub strides: Strides,
    /// Whether it is stored by columns.
    pub is_transposed: bool,
}

impl Factor {
    pub(super) fn of(tasks: &[Task], input: usize) -> Self {
        let own = &tasks[input];
        let copy = Self {
            source: input,
            start: 0,
            strides: row_major_strides(&own.shape),
            is_transposed: false,
        };
        let size = own.dtype.size();
        match Self::of_view(tasks, own) {
            // A copy with no gaps must have something to gain.
            Some(view) if view.is_aligned(size) || !copy.is_aligned(size) => view,
            _ => copy,
        }
    }

    fn of_view(tasks: &[Task], own: &Task) -> Option<Self> {
        let Some(Operation::View(map)) = &own.operation else {
            return None;
        };
        let source = own.inputs[0];
        // Of a pending source, only the part that is wanted should be computed.
        if tasks[source].operation.is_some() && tasks[source].count() > 2 * own.count() {
            return None;
        }
        let source_strides = row_major_strides(&tasks[source].shape);
        let stride = |axis: usize| match map.moves[axis].step {
            0 => 0,
            step => step * source_strides[map.moves[axis].axis],
        };
        let strides = Strides::from_iter((0..own.shape.len()).map(stride));
        let offsets =
            std::iter::zip(&map.starts, &source_strides).map(|(start, stride)| start * stride);
        let is_transposed = match strides[..] {
            [.., (0..), 1] => false,
            [.., 1, (0..)] => true,
            _ => return None,
        };
        Some(Self {
            source,
            start: offsets.sum(),
            strides,
            is_transposed,
        })
    }

    /// The items from each of its rows to the next, or each of its columns.
    pub(super) fn pitch(&self) -> i64 {
        self.strides[self.strides.len() - if self.is_transposed { 1 } else { 2 }]
    }

    fn is_aligned(&self, item_bytes: usize) -> bool {
        let batches = &self.strides[..self.strides.len() - 2];
        let mut distances = [self.start, self.pitch()]
            .into_iter()
            .chain(batches.iter().copied());
        distances.all(|items| items % (WIDE / item_bytes) as i64 == 0)
    }
}
