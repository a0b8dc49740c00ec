//! Random shapes, subscripts and operands.

use super::language::{Arithmetic, Operation, Reduction, Subscript, Value};
use super::writer::Writer;

impl Writer {
    /// An extent of at most `most`, of one of the kinds that kernels are scheduled differently for.
    pub(super) fn extent(&mut self, most: usize) -> usize {
        let extent = match self.dice.below(9) {
            0 => self.dice.within(1..=4) as usize,
            1 => self.dice.within(2..=16) as usize,
            2 => 4 * self.dice.within(1..=24) as usize,
            3 => 1 << self.dice.within(3..=12),
            4 => self.dice.within(9..=70) as usize,
            5 => 16 * self.dice.within(1..=40) as usize,
            6 => (1 << self.dice.within(4..=11)) + self.dice.pick(&[1, 2, 3, 4]) - 2,
            7 => most.next_multiple_of(8).saturating_sub(8),
            _ => most - self.dice.below(most.div_ceil(2)),
        };
        if (1..=most).contains(&extent) {
            extent
        } else {
            self.extent(most)
        }
    }

    pub(super) fn new_shape(&mut self) -> Vec<usize> {
        let rank = self.dice.pick(&[1, 2, 2, 2, 2, 3, 3, 4, 5]);
        let mut room = self.size;
        let mut extents = Vec::new();
        for later_axes in (0..rank).rev() {
            let extent = self.extent((room >> later_axes).max(1));
            extents.push(extent);
            room /= extent;
        }
        self.dice
            .permutation(rank)
            .into_iter()
            .map(|axis| extents[axis])
            .collect()
    }

    /// Another shape with as many elements: neighbouring axes are joined, and others are split.
    pub(super) fn regrouped(&mut self, shape: &[usize]) -> Vec<usize> {
        let mut joined: Vec<usize> = Vec::new();
        for &extent in shape {
            match joined.last_mut() {
                Some(last) if self.dice.one_in(2) => *last *= extent,
                _ => joined.push(extent),
            }
        }
        let mut regrouped = Vec::new();
        for extent in joined {
            let divisors: Vec<_> = (1..=extent.min(128))
                .filter(|&n| extent.is_multiple_of(n))
                .collect();
            let divisor = self.dice.pick(&divisors);
            match self.dice.below(3) {
                0 if regrouped.len() < 4 => regrouped.extend([divisor, extent / divisor]),
                1 if regrouped.len() < 4 => regrouped.extend([extent / divisor, divisor]),
                _ => regrouped.push(extent),
            }
        }
        regrouped
    }

    /// A range of `len` elements along an axis of `extent`.
    pub(super) fn range_of(&mut self, len: usize, extent: usize) -> Subscript {
        let longest_step = (extent - 1) / (len - 1).max(1);
        let step = self.dice.pick(&[1, 1, 1, 2, 3, 5]).min(longest_step.max(1));
        let span = (len - 1) * step;
        let lowest = self.dice.below(extent - span);
        match self.dice.one_in(4) {
            true => Subscript::Range {
                first: lowest + span,
                len,
                step: -(step as isize),
            },
            false => Subscript::Range {
                first: lowest,
                len,
                step: step as isize,
            },
        }
    }

    /// A length within `extent`, which is often most of it.
    pub(super) fn part_of(&mut self, extent: usize) -> usize {
        match self.dice.below(5) {
            0 | 1 => extent,
            2 => extent - self.dice.below(extent.min(5)),
            3 => extent.div_ceil(2),
            _ => self.extent(extent),
        }
    }

    pub(super) fn subscripts(&mut self, shape: &[usize]) -> Vec<Subscript> {
        let mut at = Vec::new();
        for &extent in shape {
            if shape.len() < 5 && self.dice.one_in(10) {
                at.push(Subscript::NewAxis);
            }
            let len = self.part_of(extent);
            at.push(match self.dice.one_in(10) {
                true => Subscript::Index(self.dice.below(extent)),
                false => self.range_of(len, extent),
            });
        }
        at
    }

    /// At least one of `rank` axes, in rising order.
    pub(super) fn axes(&mut self, rank: usize) -> Vec<usize> {
        let certain = self.dice.below(rank);
        (0..rank)
            .filter(|&axis| axis == certain || self.dice.one_in(4))
            .collect()
    }

    pub(super) fn arithmetic(&mut self) -> Arithmetic {
        use Arithmetic::{Add, Maximum, Minimum, Multiply, Subtract};
        self.dice.pick(&[
            Add, Add, Add, Subtract, Subtract, Subtract, Multiply, Multiply, Minimum, Maximum,
        ])
    }

    /// One that can go along that many axes.
    pub(super) fn reduction(&mut self, axes: usize) -> Reduction {
        use Reduction::{Any, ArgMax, ArgMin, CountNonzero, Max, Min, Sum};
        match self.dice.pick(&[
            Sum,
            Sum,
            Sum,
            Sum,
            Sum,
            Sum,
            Min,
            Max,
            ArgMin,
            ArgMax,
            CountNonzero,
            Any,
        ]) {
            ArgMin | ArgMax if axes > 1 => Sum,
            reduction => reduction,
        }
    }

    /// A value that broadcasts to `shape`.
    pub(super) fn operand(&mut self, shape: &[usize]) -> Value {
        let fits = |&x: &Value| {
            let own = self.shape(x);
            let mut pairs = own.iter().rev().zip(shape.iter().rev());
            own.len() <= shape.len() && pairs.all(|(&own, &wanted)| own == wanted || own == 1)
        };
        let fitting: Vec<_> = self.live.iter().copied().filter(fits).collect();
        if !fitting.is_empty() && self.dice.one_in(2) {
            return self.dice.pick(&fitting);
        }
        let mut shape = shape.to_vec();
        if self.dice.one_in(2) {
            shape
                .iter_mut()
                .filter(|_| self.dice.one_in(2))
                .for_each(|extent| *extent = 1);
            shape.drain(..self.dice.below(shape.len() + 1) / 2);
        }
        self.fresh(&shape)
    }

    /// A new value of `shape`, which lies in memory in some order, or nowhere.
    pub(super) fn fresh(&mut self, shape: &[usize]) -> Value {
        match self.dice.below(12) {
            0 | 1 => {
                let order = self.dice.permutation(shape.len());
                let mut stored = shape.to_vec();
                order
                    .iter()
                    .zip(shape)
                    .for_each(|(&axis, &extent)| stored[axis] = extent);
                let x = self.input(&stored);
                self.define(Operation::Permute(x, order))
            }
            2 | 3 if !shape.is_empty() => {
                let axis = self.dice.below(shape.len());
                let mut stored = shape.to_vec();
                stored[axis] += self.dice.pick(&[0, 1, 2, 4, shape[axis]]);
                let x = self.input(&stored);
                let range = self.range_of(shape[axis], stored[axis]);
                self.slice_along(x, axis, range)
            }
            4 => {
                let positions = self.define(Operation::Arange(shape.iter().product()));
                self.define(Operation::Reshape(positions, shape.to_vec()))
            }
            5 if self.dice.one_in(2) => {
                let value = self.dice.within(-3..=3);
                self.define(Operation::Full(shape.to_vec(), value))
            }
            _ => self.input(shape),
        }
    }
}
