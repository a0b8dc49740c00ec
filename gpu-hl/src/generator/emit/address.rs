//! Indices at one point of a tile.
//!
//! An index is kept as a value that the tile's points share, plus a constant. Points whose indices
//! differ only by their constants can then be served by one access.

use smallvec::smallvec;

use super::lanes::Point;
use super::{Emitter, Key};
use crate::generator::spec::Number;
use crate::generator::{Expr, ExprId, Index, Place, divide};
use crate::ir::{BinaryOp, Constant, Scalar, Value};

/// `variable * alignment + constant`. Counting in aligned runs spares each wide access a shift.
#[derive(Clone, Copy, Debug)]
pub(super) struct Linear {
    pub variable: Option<Value>,
    pub constant: i64,
    /// A power of two.
    pub alignment: i64,
    /// Whether the variable is known not to be negative.
    pub is_natural: bool,
}

impl Linear {
    /// An alignment that suits every access.
    const ALIGNED: i64 = 1 << 16;

    pub(super) fn fixed(constant: i64) -> Self {
        Self {
            variable: None,
            constant,
            alignment: Self::ALIGNED,
            is_natural: true,
        }
    }

    /// `alignment` times a value that is not negative.
    pub(super) fn natural(value: Value, alignment: i64) -> Self {
        Self {
            variable: Some(value),
            constant: 0,
            alignment,
            is_natural: true,
        }
    }

    pub(super) fn plus(self, constant: i64) -> Self {
        Self {
            constant: self.constant + constant,
            ..self
        }
    }
}

impl Emitter<'_> {
    pub(super) fn constant(&mut self, constant: Constant) -> Value {
        self.once(Key::Constant(constant), |this| {
            smallvec![this.b.constant(constant)]
        })[0]
    }

    /// A constant of the type of indices.
    pub(super) fn word(&mut self, value: i64) -> Value {
        self.constant(Constant::from_int(self.spec.word, value.into()))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        self.once(Key::Binary(op, x, y), |this| {
            smallvec![this.b.binary(op, x, y)]
        })[0]
    }

    /// `x op constant`, for an index `x`.
    pub(super) fn with_constant(&mut self, op: BinaryOp, x: Value, constant: i64) -> Value {
        if matches!(
            (op, constant),
            (BinaryOp::Add | BinaryOp::Shr, 0) | (BinaryOp::Mul, 1)
        ) {
            return x;
        }
        let y = self.word(constant);
        self.binary(op, x, y)
    }

    pub(super) fn cast(&mut self, x: Value, to: Scalar) -> Value {
        self.once(Key::Cast(x, to), |this| smallvec![this.b.cast(x, to)])[0]
    }

    pub(super) fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.once(Key::Select(condition, x, y), |this| {
            smallvec![this.b.select(condition, x, y)]
        })[0]
    }

    /// Both conditions, where none stands for one that always holds.
    pub(super) fn both(&mut self, first: Option<Value>, second: Option<Value>) -> Option<Value> {
        match (first, second) {
            (Some(first), Some(second)) => Some(self.binary(BinaryOp::And, first, second)),
            _ => first.or(second),
        }
    }

    pub(super) fn number(&mut self, number: Number) -> Value {
        match number {
            Number::Fixed(value) => self.word(value),
            Number::Parameter { slot, .. } => self.numbers[slot],
        }
    }

    /// Whether the index `x` is in `0..end`.
    pub(super) fn is_below(&mut self, x: Value, end: Value) -> Value {
        // A negative index is greater than any end, as an unsigned number.
        let unsigned = self.spec.word.unsigned();
        let x = self.cast(x, unsigned);
        let end = self.cast(end, unsigned);
        self.binary(BinaryOp::Lt, x, end)
    }

    /// The index `x`, or the last one before `end` if it is beyond that.
    pub(super) fn before(&mut self, x: Value, end: Value) -> Value {
        let last = self.with_constant(BinaryOp::Add, end, -1);
        self.binary(BinaryOp::Min, x, last)
    }

    /// The quotient and the remainder of an index that is not negative.
    pub(super) fn divide(&mut self, dividend: Value, divisor: Number) -> (Value, Value) {
        // A processor's compiler can tell that a panel's lines stay adjacent through a plain
        // division.
        let is_plain = self.spec.schedule.lines.is_some()
            && self.target.is_processor()
            && self.spec.word == Scalar::I32;
        self.divide_by(dividend, divisor, is_plain)
    }

    /// Unless it `is_plain`, division by a parameter is a multiplication.
    fn divide_by(&mut self, dividend: Value, divisor: Number, is_plain: bool) -> (Value, Value) {
        let word = self.spec.word;
        let by = self.number(divisor);
        let quotient = self.once(Key::Binary(BinaryOp::Div, dividend, by), |this| {
            let mut unsigned = |value| this.b.cast(value, word.unsigned());
            let dividend = unsigned(dividend);
            let quotient = match divisor {
                Number::Parameter { slot, .. } if !is_plain => {
                    let multiplier = unsigned(this.numbers[slot + 1]);
                    divide(this.b, dividend, multiplier, this.numbers[slot + 2])
                }
                _ => {
                    let by = unsigned(by);
                    this.b.div(dividend, by)
                }
            };
            smallvec![this.b.cast(quotient, word)]
        })[0];
        let taken = self.binary(BinaryOp::Mul, quotient, by);
        (quotient, self.binary(BinaryOp::Sub, dividend, taken))
    }

    /// The one value that `linear` stands for.
    pub(super) fn total(&mut self, linear: Linear) -> Value {
        match self.counted_in(linear, 1) {
            Some(variable) => self.with_constant(BinaryOp::Add, variable, linear.constant),
            None => self.word(linear.constant),
        }
    }

    /// The variable part of `linear` in units of `run`, which divides its alignment.
    pub(super) fn counted_in(&mut self, linear: Linear, run: i64) -> Option<Value> {
        let variable = linear.variable?;
        Some(self.with_constant(BinaryOp::Mul, variable, linear.alignment / run))
    }

    /// A parameter in units of `run`, which divides it.
    fn parameter_in(&mut self, slot: usize, run: i64) -> Value {
        self.with_constant(BinaryOp::Shr, self.numbers[slot], run.ilog2().into())
    }

    pub(super) fn index(&mut self, point: &mut Point, index: &Index<Number>) -> Linear {
        let mut sum = self.scaled(Linear::fixed(1), index.offset);
        // The terms with parameters come first. They are of slow axes, so the points share their
        // sum.
        for wants_fixed in [false, true] {
            for &(term, coefficient) in &index.terms {
                if matches!(coefficient, Number::Fixed(_)) == wants_fixed {
                    let term = self.term(point, term);
                    let product = self.scaled(term, coefficient);
                    sum = self.sum(sum, product);
                }
            }
        }
        sum
    }

    fn scaled(&mut self, x: Linear, factor: Number) -> Linear {
        match factor {
            Number::Fixed(factor) if x.variable.is_none() || factor == 0 => {
                Linear::fixed(x.constant * factor)
            }
            Number::Fixed(factor) => {
                let twos = factor.trailing_zeros();
                Linear {
                    variable: x.variable.map(|variable| {
                        self.with_constant(BinaryOp::Mul, variable, factor >> twos)
                    }),
                    constant: x.constant * factor,
                    alignment: x.alignment << twos,
                    is_natural: x.is_natural && factor > 0,
                }
            }
            Number::Parameter { .. } if x.variable.is_none() && x.constant == 0 => x,
            Number::Parameter {
                slot,
                is_aligned,
                is_negative,
            } => {
                let alignment = if is_aligned {
                    self.spec.schedule.vector as i64
                } else {
                    1
                };
                let whole = self.total(x);
                let factor = self.parameter_in(slot, alignment);
                Linear {
                    variable: Some(self.binary(BinaryOp::Mul, whole, factor)),
                    constant: 0,
                    alignment,
                    is_natural: x.is_natural && x.constant >= 0 && !is_negative,
                }
            }
        }
    }

    fn sum(&mut self, x: Linear, y: Linear) -> Linear {
        let alignment = x.alignment.min(y.alignment);
        let variables = [x, y].map(|linear| self.counted_in(linear, alignment));
        Linear {
            variable: match variables {
                [Some(x), Some(y)] => Some(self.binary(BinaryOp::Add, x, y)),
                [x, y] => x.or(y),
            },
            constant: x.constant + y.constant,
            alignment,
            is_natural: x.is_natural && y.is_natural,
        }
    }

    /// A quotient and a remainder share their dividend, so without the point's memory of terms each
    /// reshape of a chain would double the time that this takes.
    fn term(&mut self, point: &mut Point, term: ExprId) -> Linear {
        if let Some(&known) = point.terms.get(&term) {
            return known;
        }
        let linear = self.compute_term(point, term);
        if self.program.expr(term).index().is_some() {
            point.terms.insert(term, linear);
        }
        linear
    }

    fn compute_term(&mut self, point: &mut Point, term: ExprId) -> Linear {
        match *self.program.expr(term) {
            Expr::Coordinate {
                axis,
                shift,
                period: None,
            } => point.coordinates[axis].plus(shift),
            Expr::Coordinate {
                axis,
                shift,
                period: Some(period),
            } => {
                let coordinate = point.coordinates[axis].plus(shift);
                let items = if point.is_single {
                    1
                } else {
                    self.spec.schedule.tiles[axis].items as i64
                };
                // Another point of the tile is within the period, and may have computed what is
                // wanted.
                if (0..items).contains(&coordinate.constant) || point.interior_axes >> axis & 1 == 1
                {
                    return coordinate;
                }
                self.wrapped(coordinate, period)
            }
            Expr::Fixed(value) => Linear::fixed(value),
            Expr::Quotient(ref dividend, divisor) => {
                let dividend = self.index(point, dividend);
                self.divide_linear(term, dividend, divisor).0
            }
            Expr::Remainder(ref dividend, divisor) => {
                let dividend = self.index(point, dividend);
                self.divide_linear(term, dividend, divisor).1
            }
            Expr::Clamp(ref index, end) => {
                let index = self.index(point, index);
                let index = self.total(index);
                let end = self.number(end);
                let natural = self.with_constant(BinaryOp::Max, index, 0);
                Linear::natural(self.before(natural, end), 1)
            }
            Expr::Subscript {
                value,
                extent,
                guard,
                place,
            } => {
                let value = self.value(point, value)[0];
                let guard = guard.map(|guard| self.value(point, guard)[0]);
                let extent = self.number(extent);
                let position = self.once(Key::Subscript(value, extent, guard), |this| {
                    smallvec![this.subscript(value, extent, guard, place)]
                });
                Linear::natural(position[0], 1)
            }
            _ => unreachable!("an index is made of terms"),
        }
    }

    /// A coordinate that is less than one period out of range, modulo the period.
    fn wrapped(&mut self, coordinate: Linear, period: Number) -> Linear {
        // If the period is whole runs of adjacent elements, a run wraps as one and stays adjacent.
        let Number::Parameter {
            slot, is_aligned, ..
        } = period
        else {
            unreachable!("a period is a parameter")
        };
        let run = if is_aligned {
            coordinate.alignment.min(self.spec.schedule.vector as i64)
        } else {
            1
        };
        let within_run = coordinate.constant.rem_euclid(run);
        let runs = coordinate.constant.div_euclid(run);
        let unwrapped = match self.counted_in(coordinate, run) {
            Some(start) => self.with_constant(BinaryOp::Add, start, runs),
            None => self.word(runs),
        };
        let period = self.parameter_in(slot, run);
        let wrapped = if runs < 0 {
            let is_before = self.with_constant(BinaryOp::Lt, unwrapped, 0);
            let moved = self.binary(BinaryOp::Add, unwrapped, period);
            self.select(is_before, moved, unwrapped)
        } else if runs > 0 {
            let is_after = self.binary(BinaryOp::Le, period, unwrapped);
            let moved = self.binary(BinaryOp::Sub, unwrapped, period);
            self.select(is_after, moved, unwrapped)
        } else {
            unwrapped
        };
        Linear::natural(wrapped, run).plus(within_run)
    }

    /// The quotient and the remainder, one of which is `term`.
    fn divide_linear(
        &mut self,
        term: ExprId,
        dividend: Linear,
        divisor: Number,
    ) -> (Linear, Linear) {
        if let Number::Fixed(divisor) = divisor
            && dividend.alignment % divisor == 0
        {
            // The points of a tile then share a quotient, and each knows its remainder.
            let quotient = Linear {
                constant: dividend.constant.div_euclid(divisor),
                alignment: dividend
                    .variable
                    .map_or(Linear::ALIGNED, |_| dividend.alignment / divisor),
                ..dividend
            };
            return (
                quotient,
                Linear::fixed(dividend.constant.rem_euclid(divisor)),
            );
        }
        let dividend = self.total(dividend);
        // A processor's compiler can tell that lanes stay adjacent through a plain division.
        let lane_axis = self.spec.schedule.sweep.and_then(|sweep| sweep.axis);
        let axes = self.dependences[term.position()];
        let is_plain =
            self.spec.word == Scalar::I32 && lane_axis.is_some_and(|axis| axes >> axis & 1 == 1);
        let (quotient, remainder) = self.divide_by(dividend, divisor, is_plain);
        (Linear::natural(quotient, 1), Linear::natural(remainder, 1))
    }

    /// What [`Expr::Subscript`] gives.
    fn subscript(
        &mut self,
        value: Value,
        extent: Value,
        guard: Option<Value>,
        place: Place,
    ) -> Value {
        let b = &mut *self.b;
        let value = match b.scalar(value) {
            // It must not come to count from the end.
            Scalar::U64 => b.with_int(BinaryOp::Min, value, i64::MAX.into()),
            _ => value,
        };
        let index = b.cast(value, Scalar::I64);
        let length = b.cast(extent, Scalar::I64);
        let from_end = b.add(index, length);
        let [unsigned, end] = [from_end, length].map(|value| b.cast(value, Scalar::U64));
        let counts_from_end = b.lt(unsigned, end);
        let mut position = b.select(counts_from_end, from_end, index);

        let zero = b.constant(0i64);
        if let Some(guard) = guard {
            position = b.select(guard, position, zero);
        }
        b.at(place.file(), place.line());
        let is_inside = b.check_index("the indexed axis", position, extent, 1);
        let safe = b.select(is_inside, position, zero);
        b.cast(safe, self.spec.word)
    }
}
