//! The ways to reduce many items to one, in any order.
//!
//! A reduction keeps a *total*, of a few scalars. Each item makes a total, two totals combine into
//! one, and the last is turned into the result.

use smallvec::{SmallVec, smallvec};

use super::Function;
use super::function::{Parts, Signature, is_nan};
use crate::DType;
use crate::ir::{BinaryOp, Builder, MathFn, Scalar, UnaryOp, Value};
use crate::math::float;

pub(super) type Total = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    /// Integers wrap.
    Sum,
    /// Of 64-bit integers. A result that does not fit is a fault.
    CheckedSum,
    /// The sum of the products of two operands, which floats add without rounding them first.
    Dot,
    Product,
    /// The least or the greatest item.
    Extreme {
        is_max: bool,
        skips_nan: bool,
    },
    /// The first position of that item. The second operand is an item's position. If NaNs are
    /// skipped and nothing else is left, it is a fault.
    Position {
        is_max: bool,
        skips_nan: bool,
    },
    /// The sum of the squared distances of real floats from their mean (Chan, Golub and LeVeque,
    /// "Algorithms for computing the sample variance").
    SquaredDeviations,
}

impl Reducer {
    /// The number of operands that make an item.
    pub(crate) fn arity(self) -> usize {
        1 + usize::from(matches!(self, Self::Dot | Self::Position { .. }))
    }

    /// About the instructions for each item.
    pub(crate) fn cost(self) -> usize {
        match self {
            Self::Sum | Self::Dot | Self::Product => 1,
            Self::Extreme { .. } | Self::CheckedSum => 3,
            Self::Position { .. } | Self::SquaredDeviations => 8,
        }
    }

    pub(crate) fn can_fault(self) -> bool {
        matches!(
            self,
            Self::CheckedSum
                | Self::Position {
                    skips_nan: true,
                    ..
                }
        )
    }

    /// The number of scalars in a total of items of `dtype`.
    pub(super) fn total_len(self, dtype: DType) -> usize {
        match self {
            Self::CheckedSum | Self::Position { .. } => 2,
            Self::SquaredDeviations => 3,
            _ => dtype.layout().width() as usize,
        }
    }
}

/// A reducer for items of one type.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub reducer: Reducer,
    pub dtype: DType,
    /// The type that holds a position.
    pub word: Scalar,
    pub is_on_processor: bool,
}

impl Reduction {
    /// Whether its total is a sum of floats, part by part.
    pub(super) fn adds_floats(self) -> bool {
        matches!(self.reducer, Reducer::Sum | Reducer::Dot) && self.dtype.is_floating()
    }

    /// Whether its error grows with the length of a chain of additions.
    pub(super) fn rounds_sums(self) -> bool {
        self.adds_floats() || self.reducer == Reducer::SquaredDeviations
    }

    /// Whether swapping two totals can change a bit of their combination.
    pub(super) fn depends_on_order(self) -> bool {
        self.reducer == Reducer::SquaredDeviations
    }

    /// Whether it is an extreme that [`least_or_nan`] finds. The total of a maximum is then
    /// negated.
    fn is_least_or_nan(self) -> bool {
        let passes_nan = matches!(
            self.reducer,
            Reducer::Extreme {
                skips_nan: false,
                ..
            }
        );
        passes_nan && self.is_on_processor && matches!(self.dtype, DType::F32 | DType::F64)
    }

    /// The total of no items.
    pub(super) fn identity(self, b: &mut Builder) -> Total {
        let scalar = super::function::scalar_of(self.dtype);
        let width = self.dtype.layout().width() as usize;
        match self.reducer {
            // A positive zero would change a negative one.
            Reducer::Sum | Reducer::Dot if scalar.is_float() => {
                smallvec![float(b, scalar, -0.0); width]
            }
            Reducer::Sum | Reducer::Dot => smallvec![b.int(scalar, 0)],
            Reducer::CheckedSum => smallvec![b.constant(0u64), b.constant(0i64)],
            Reducer::Product => [1, 0]
                .into_iter()
                .take(width)
                .map(|part| b.int(scalar, part))
                .collect(),
            Reducer::Extreme {
                skips_nan: true, ..
            } if scalar.is_float() => smallvec![float(b, scalar, f64::NAN)],
            Reducer::Extreme { is_max, .. } => {
                smallvec![worst(b, scalar, is_max && !self.is_least_or_nan())]
            }
            Reducer::Position { is_max, .. } => {
                smallvec![
                    worst(b, scalar, is_max),
                    b.int(self.word, self.word.bounds().1)
                ]
            }
            Reducer::SquaredDeviations => smallvec![b.int(scalar, 0); 3],
        }
    }

    /// The total of one item.
    pub(super) fn of_item(self, b: &mut Builder, operands: &[Parts]) -> Total {
        let x = operands[0][0];
        match self.reducer {
            Reducer::Extreme { is_max: true, .. } if self.is_least_or_nan() => {
                smallvec![negated(b, x)]
            }
            Reducer::Sum | Reducer::Product | Reducer::Extreme { .. } => operands[0][..].into(),
            Reducer::Dot => self.apply(
                b,
                Function::Binary(BinaryOp::Mul),
                &operands[0],
                &operands[1],
            ),
            Reducer::CheckedSum => {
                let high = match b.scalar(x) {
                    Scalar::I64 => b.with_int(BinaryOp::Shr, x, 63),
                    _ => b.constant(0i64),
                };
                smallvec![b.cast(x, Scalar::U64), high]
            }
            Reducer::Position { skips_nan, .. } => {
                let total = smallvec![x, b.cast(operands[1][0], self.word)];
                if !skips_nan {
                    return total;
                }
                let is_skipped = is_nan(b, x);
                let identity = self.identity(b);
                select(b, is_skipped, &identity, &total)
            }
            Reducer::SquaredDeviations => {
                // An infinite item makes a NaN of it, even with no other to differ from.
                let deviation = b.sub(x, x);
                smallvec![b.int(b.scalar(x), 1), x, deviation]
            }
        }
    }

    /// `total` with one more item.
    pub(super) fn with_item(self, b: &mut Builder, total: &[Value], operands: &[Parts]) -> Total {
        if self.reducer == Reducer::Dot && matches!(self.dtype, DType::F32 | DType::F64) {
            return smallvec![b.math(MathFn::MulAdd, &[operands[0][0], operands[1][0], total[0]])];
        }
        let item = self.of_item(b, operands);
        self.combine(b, total, &item)
    }

    /// The same on a processor, for an item whose position is after all of those in `total`.
    pub(super) fn with_later_item(
        self,
        b: &mut Builder,
        total: &[Value],
        operands: &[Parts],
    ) -> Total {
        let Reducer::Position {
            is_max,
            skips_nan: false,
        } = self.reducer
        else {
            return self.with_item(b, total, operands);
        };
        let item = self.of_item(b, operands);
        let [best, new] = [total[0], item[0]].map(|value| comparable(b, value));
        let stays = if is_max {
            b.le(new, best)
        } else {
            b.le(best, new)
        };
        let chosen = select(b, stays, total, &item);
        if !b.scalar(best).is_float() {
            return chosen;
        }
        // A selection is one instruction only if it follows its comparison directly.
        let has_nan = is_nan(b, best);
        select(b, has_nan, total, &chosen)
    }

    pub(super) fn combine(self, b: &mut Builder, x: &[Value], y: &[Value]) -> Total {
        match self.reducer {
            Reducer::Sum | Reducer::Dot => self.apply(b, Function::Binary(BinaryOp::Add), x, y),
            Reducer::Product => self.apply(b, Function::Binary(BinaryOp::Mul), x, y),
            Reducer::Extreme { .. } if self.is_least_or_nan() => {
                smallvec![least_or_nan(b, x[0], y[0])]
            }
            Reducer::Extreme { is_max, skips_nan } => {
                self.apply(b, Function::Extreme { is_max, skips_nan }, x, y)
            }
            Reducer::CheckedSum => {
                let low = b.add(x[0], y[0]);
                let has_carry = b.lt(low, x[0]);
                let carry = b.cast(has_carry, Scalar::I64);
                let high = b.add(x[1], y[1]);
                smallvec![low, b.add(high, carry)]
            }
            Reducer::Position { is_max, skips_nan } => {
                let second_wins = second_wins(b, x, y, is_max, skips_nan);
                select(b, second_wins, y, x)
            }
            Reducer::SquaredDeviations => merge_moments(b, x, y),
        }
    }

    /// What combining `x` with `y` does to each part of `x`, if it [rounds sums](Self::rounds_sums). So
    /// many parts are replaced by their terms, and the others have theirs added.
    pub(super) fn terms(self, b: &mut Builder, x: &[Value], y: &[Value]) -> (usize, Total) {
        if self.reducer != Reducer::SquaredDeviations {
            return (0, y.into());
        }
        let zero = b.int(b.scalar(x[2]), 0);
        (2, merge_moments(b, &[x[0], x[1], zero], y))
    }

    pub(super) fn finish(self, b: &mut Builder, total: &[Value]) -> Parts {
        match self.reducer {
            Reducer::CheckedSum => {
                let scalar = self.dtype.layout().scalar();
                let sum = b.cast(total[0], scalar);
                let extended = self.of_item(b, &[smallvec![sum]]);
                let fits = b.eq(extended[1], total[1]);
                b.check_sum(fits, scalar);
                smallvec![sum]
            }
            Reducer::Position { skips_nan, .. } => {
                if skips_nan {
                    let has_number = b.with_int(BinaryOp::Ne, total[1], self.word.bounds().1);
                    b.assert(
                        has_number,
                        "there is an element that is not NaN to give the position of",
                    );
                } else if self.is_on_processor {
                    // `with_later_item` takes no item that is the worst. If all are, the first
                    // wins.
                    let has_none = b.with_int(BinaryOp::Eq, total[1], self.word.bounds().1);
                    let first = b.int(self.word, 0);
                    let position = b.select(has_none, first, total[1]);
                    return smallvec![b.cast(position, Scalar::I64)];
                }
                smallvec![b.cast(total[1], Scalar::I64)]
            }
            Reducer::SquaredDeviations => smallvec![total[2]],
            Reducer::Extreme { is_max: true, .. } if self.is_least_or_nan() => {
                smallvec![negated(b, total[0])]
            }
            _ => total.into(),
        }
    }

    fn apply(self, b: &mut Builder, function: Function, x: &[Value], y: &[Value]) -> Total {
        let signature = Signature {
            operand: self.dtype,
            result: self.dtype,
        };
        function.emit(b, signature, &[x.into(), y.into()])[..].into()
    }
}

pub(super) fn select(b: &mut Builder, condition: Value, x: &[Value], y: &[Value]) -> Total {
    x.iter()
        .zip(y)
        .map(|(&x, &y)| b.select(condition, x, y))
        .collect()
}

/// The value that loses to every other.
fn worst(b: &mut Builder, scalar: Scalar, is_max: bool) -> Value {
    if scalar.is_float() {
        return float(
            b,
            scalar,
            if is_max {
                f64::NEG_INFINITY
            } else {
                f64::INFINITY
            },
        );
    }
    let (least, greatest) = scalar.bounds();
    b.int(scalar, if is_max { least } else { greatest })
}

/// The IR has no order of `Bool`s.
fn comparable(b: &mut Builder, value: Value) -> Value {
    match b.scalar(value) {
        Scalar::Bool => b.cast(value, Scalar::U32),
        _ => value,
    }
}

/// `-x`, with a constant that can stay in a register throughout a loop.
fn negated(b: &mut Builder, x: Value) -> Value {
    let scalar = b.scalar(x);
    let bits = b.bit_cast(x, scalar.unsigned());
    let flipped = b.with_int(BinaryOp::Xor, bits, 1 << (scalar.bits() - 1));
    b.bit_cast(flipped, scalar)
}

/// The lesser float, or a NaN if either is one, in three of a processor's instructions.
fn least_or_nan(b: &mut Builder, x: Value, y: Value) -> Value {
    // The two differ only for zeros or a NaN. Their bits together then make -0 or a NaN.
    let scalar = b.scalar(x);
    let [first, second] = [(x, y), (y, x)].map(|(x, y)| {
        let is_less = b.lt(x, y);
        let lesser = b.select(is_less, x, y);
        b.bit_cast(lesser, scalar.unsigned())
    });
    let bits = b.or(first, second);
    b.bit_cast(bits, scalar)
}

/// Of two values with their positions. A NaN beats every number, and the earlier of equals wins.
fn second_wins(b: &mut Builder, x: &[Value], y: &[Value], is_max: bool, skips_nan: bool) -> Value {
    let [first, second] = [x[0], y[0]].map(|value| comparable(b, value));
    let is_earlier = b.lt(y[1], x[1]);
    let is_better = if is_max {
        b.lt(first, second)
    } else {
        b.lt(second, first)
    };
    let is_equal = b.eq(first, second);
    let wins_tie = b.and(is_equal, is_earlier);
    let wins = b.or(is_better, wins_tie);
    if skips_nan || !b.scalar(first).is_float() {
        return wins;
    }
    let first_is_number = b.eq(first, first);
    let beats_first = b.or(first_is_number, is_earlier);
    let second_is_nan = is_nan(b, second);
    let wins_as_nan = b.and(second_is_nan, beats_first);
    b.or(wins, wins_as_nan)
}

/// Each total is a count, a mean and the sum of the squared distances from that.
fn merge_moments(b: &mut Builder, x: &[Value], y: &[Value]) -> Total {
    let count = b.add(x[0], y[0]);
    // Two empty totals must not make 0 / 0.
    let divisor = b.with_int(BinaryOp::Max, count, 1);
    // An error in the share only scales a distance, which is small beside the mean.
    let share = b.fast_div(y[0], divisor);
    let distance = b.sub(y[1], x[1]);
    let mean = b.math(MathFn::MulAdd, &[distance, share, x[1]]);

    // The weight comes first, so that an empty total's zero is not multiplied by an overflow.
    let weight = b.mul(x[0], share);
    let weighted = b.mul(distance, weight);
    let within = b.add(x[2], y[2]);
    let deviations = b.math(MathFn::MulAdd, &[weighted, distance, within]);
    smallvec![count, mean, deviations]
}

/// Adds `term` to a `sum` that is too great by `excess`, and gives both anew (Kahan's summation).
pub(super) fn add_compensated(
    b: &mut Builder,
    sum: Value,
    excess: Value,
    term: Value,
) -> (Value, Value) {
    let corrected = b.sub(term, excess);
    let new_sum = b.add(sum, corrected);
    let added = b.sub(new_sum, sum);
    let new_excess = b.sub(added, corrected);

    // An infinite sum has no excess, and a NaN there would replace it.
    let scalar = b.scalar(sum);
    let size = b.unary(UnaryOp::Abs, new_excess);
    let infinity = float(b, scalar, f64::INFINITY);
    let is_finite = b.lt(size, infinity);
    let zero = b.int(scalar, 0);
    (new_sum, b.select(is_finite, new_excess, zero))
}
