//! The arithmetic of sums that are right: wider accumulators, checks for overflow, and compensation
//! for rounding.
//!
//! A sum's items become *terms*, in which 16-bit floats are `f32`. Prefix sums add terms. Other
//! sums add *totals*, in which integers are wider too: `i64` for up to 32 bits, and two words
//! for 64. All of it works component by component, on the scalars of a value, so it is compiled
//! once for all types.

use super::dynamic::Type;
use super::number::Format;
use super::trace::{self, Node, Trace, TypeShape};
use super::{Arithmetic, Data, Val};
use crate::ir::{BinaryOp, Builder, Constant, Scalar, Value};

/// A total of this size stands for one that no longer fits in `i64`. Two of them can be added
/// without wrapping.
const OUT_OF_RANGE: i128 = 1 << 61;

/// How the items of one arithmetic type are added.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Summation {
    item: TypeShape,
}

impl Summation {
    pub(crate) fn of<T: Arithmetic>() -> Self {
        Self { item: T::SHAPE }
    }

    pub(crate) fn of_type(item: Type) -> Self {
        Self { item: item.shape }
    }

    /// Whether the components of an item are integers.
    pub(crate) fn is_integer(self) -> bool {
        self.format().is_integer()
    }

    /// The type of its terms.
    pub(crate) fn term(self) -> Type {
        self.with_components(match self.format() {
            Format::F16 | Format::BF16 => f32::SHAPE,
            Format::Plain(scalar) => TypeShape::Scalar(scalar),
        })
    }

    /// The type of its totals.
    pub(crate) fn total(self) -> Type {
        match self.format() {
            _ if self.has_two_words() => self.with_components(<[u64; 2]>::SHAPE),
            _ if self.is_integer() => self.with_components(i64::SHAPE),
            _ => self.term(),
        }
    }

    /// The most items whose totals [`add_totals`](Self::add_totals) surely adds without wrapping.
    pub(crate) fn unguarded_len(self) -> u64 {
        match self.format() {
            Format::Plain(scalar) if scalar.is_integer() && scalar.bits() < 64 => {
                1 << (63 - scalar.bits())
            }
            _ => u64::MAX,
        }
    }

    pub(crate) fn to_term(self, item: Node) -> Node {
        map(item, self.term().shape, &|trace, x| {
            vec![widen(trace, self.format(), x)]
        })
    }

    /// Rounds once.
    pub(crate) fn term_to_item(self, term: Node) -> Node {
        map(term, self.item, &|trace, x| {
            vec![convert(trace, self.format(), x)]
        })
    }

    pub(crate) fn to_total(self, item: Node) -> Node {
        self.term_to_total(self.to_term(item))
    }

    pub(crate) fn term_to_total(self, term: Node) -> Node {
        map(term, self.total().shape, &|trace, x| {
            extend(&mut trace.builder, x)
        })
    }

    /// The total that changes no other. For floats it is a negative zero, since a positive one
    /// would change that.
    pub(crate) fn neutral_total(self) -> Node {
        let total = self.total().shape;
        trace::with(|trace| {
            trace.make(total, &mut |_, scalar| match scalar {
                Scalar::F32 => Constant::from(-0f32).into(),
                Scalar::F64 => Constant::from(-0f64).into(),
                integer => Node::of(integer, 0),
            })
        })
    }

    /// Adds a `pair` of terms. Integers wrap.
    pub(crate) fn add_terms(self, pair: Node) -> Node {
        zip(pair, self.term().shape, add_each)
    }

    /// Adds a `pair` of totals.
    pub(crate) fn add_totals(self, pair: Node) -> Node {
        let add = if self.has_two_words() {
            add_two_words
        } else {
            add_each
        };
        zip(pair, self.total().shape, add)
    }

    /// As [`add_totals`](Self::add_totals), for more items than
    /// [`unguarded_len`](Self::unguarded_len). A total that grows too large stays too large.
    pub(crate) fn add_guarded(self, pair: Node) -> Node {
        zip(pair, self.total().shape, add_or_saturate)
    }

    /// Rounds once. It is a fault if an integer does not fit in its type.
    pub(crate) fn total_to_item(self, total: Node) -> Node {
        let format = self.format();
        trace::here(|trace| {
            let total = trace.values(total);
            let mut items = Vec::new();
            for words in total.chunks(if self.has_two_words() { 2 } else { 1 }) {
                let item = convert(trace, format, words[0]);
                items.push(item);
                if format.is_integer() {
                    check_narrowing(&mut trace.builder, words, item);
                }
            }
            trace.with_values(self.item, items)
        })
    }

    /// How the components of an item are held.
    fn format(self) -> Format {
        Format::of_shape(self.item)
    }

    fn has_two_words(self) -> bool {
        matches!(self.format(), Format::Plain(Scalar::I64 | Scalar::U64))
    }

    fn with_components(self, component: TypeShape) -> Type {
        Type::of_shape(self.item.with_leaves(&|_| component))
    }
}

pub(crate) fn to_term<T: Arithmetic>(item: Val<T>) -> Val<T::SumTerm> {
    Val::from_node(Summation::of::<T>().to_term(item.node()))
}

/// Rounds once.
pub(crate) fn from_term<T: Arithmetic>(term: Val<T::SumTerm>) -> Val<T> {
    Val::from_node(Summation::of::<T>().term_to_item(term.node()))
}

/// The product of two items as a term. It is a fault if a product of integers does not fit in their
/// type.
pub(crate) fn product<T: Arithmetic>(x: Val<T>, y: Val<T>) -> Val<T::SumTerm> {
    if Summation::of::<T>().is_integer() {
        check_products(x.node(), y.node());
    }
    to_term(x) * to_term(y)
}

/// Whether adding an item to the integers `before`, which gave `after`, did not wrap.
pub(crate) fn step_fits<T: Data>(before: Val<T>, after: Val<T>) -> Val<bool> {
    let pair = super::data::record(&[before.node(), after.node()]);
    Val::from_node(zip(pair, bool::SHAPE, |b, before, after| {
        let step_fits = |(&before, &after)| one_step_fits(b, before, after);
        let steps: Vec<_> = before.iter().zip(after).map(step_fits).collect();
        vec![all(b, &steps)]
    }))
}

/// Reports that a sum does not fit in the integers of `T`, unless it `fits`.
pub(crate) fn check_fits<T: Data>(fits: Val<bool>) {
    let Format::Plain(scalar) = Format::of_shape(T::SHAPE) else {
        unreachable!("only integers are checked")
    };
    let fits = fits.node();
    trace::here(|trace| {
        let fits = trace.value(fits);
        trace.builder.check_sum(fits, scalar);
    });
}

/// Corrects `sum`, which is `x.0 + y.0` as it was rounded, and gives it with its own excess.
///
/// Each of the two is a value and its *excess*: how much too great it is because of earlier
/// roundings. So the pair has twice the precision of the type. Integers have no excess, and pass
/// through.
pub(crate) fn compensate<T: Data>(x: Val<(T, T)>, y: Val<(T, T)>, sum: Val<T>) -> Val<(T, T)> {
    Val::from_node(compensate_each(
        [x.node(), y.node(), sum.node()],
        <(T, T)>::SHAPE.resolved(),
    ))
}

/// The value of the shape `result` whose scalars are what `each` makes of those of `from`.
fn map(from: Node, result: TypeShape, each: &dyn Fn(&mut Trace, Value) -> Vec<Value>) -> Node {
    trace::with(|trace| {
        let values = trace
            .values(from)
            .into_iter()
            .flat_map(|value| each(trace, value))
            .collect();
        trace.with_values(result, values)
    })
}

/// The value of the shape `result` whose scalars are what `combine` makes of those of both halves
/// of `pair`.
fn zip(
    pair: Node,
    result: TypeShape,
    combine: fn(&mut Builder, &[Value], &[Value]) -> Vec<Value>,
) -> Node {
    super::operator::emit(&[pair], result, |b, values| {
        let (x, y) = values.split_at(values.len() / 2);
        combine(b, x, y)
    })
}

/// Reports a fault unless the integer `item` is all of the total that has these `words`.
fn check_narrowing(b: &mut Builder, words: &[Value], item: Value) {
    // It fits if extending it gives the total back.
    let again = extend(b, item);
    let is_same = |(&x, &y)| b.binary(BinaryOp::Eq, x, y);
    let same: Vec<_> = again.iter().zip(words).map(is_same).collect();
    let fits = all(b, &same);
    b.check_sum(fits, b.scalar(item));
}

fn widen(trace: &mut Trace, format: Format, x: Value) -> Value {
    let wide = format.widen(trace, x.into());
    trace.value(wide)
}

fn convert(trace: &mut Trace, format: Format, x: Value) -> Value {
    let converted = format.convert(trace, x.into());
    trace.value(converted)
}

/// The scalars that one component of a term has in a total. Of two words, the low one comes first.
fn extend(b: &mut Builder, x: Value) -> Vec<Value> {
    match b.scalar(x) {
        Scalar::F32 | Scalar::F64 => vec![x],
        Scalar::U64 => vec![x, b.constant(0u64)],
        Scalar::I64 => {
            let sign = b.with_int(BinaryOp::Shr, x, 63);
            vec![b.cast(x, Scalar::U64), b.cast(sign, Scalar::U64)]
        }
        _ => vec![b.cast(x, Scalar::I64)],
    }
}

fn all(b: &mut Builder, conditions: &[Value]) -> Value {
    conditions[1..].iter().fold(conditions[0], |so_far, &next| {
        b.binary(BinaryOp::And, so_far, next)
    })
}

fn add_each(b: &mut Builder, x: &[Value], y: &[Value]) -> Vec<Value> {
    x.iter().zip(y).map(|(&x, &y)| b.add(x, y)).collect()
}

fn add_two_words(b: &mut Builder, x: &[Value], y: &[Value]) -> Vec<Value> {
    let mut sums = Vec::new();
    for (x, y) in x.chunks(2).zip(y.chunks(2)) {
        let low = b.add(x[0], y[0]);
        let has_wrapped = b.lt(low, x[0]);
        let carry = b.cast(has_wrapped, Scalar::U64);
        let high = b.add(x[1], y[1]);
        sums.extend([low, b.add(high, carry)]);
    }
    sums
}

fn add_or_saturate(b: &mut Builder, x: &[Value], y: &[Value]) -> Vec<Value> {
    let above = b.int(Scalar::I64, OUT_OF_RANGE);
    let below = b.int(Scalar::I64, -OUT_OF_RANGE);
    let add = |(&x, &y)| {
        let sum = b.add(x, y);
        let within = [
            b.lt(x, above),
            b.lt(y, above),
            b.lt(sum, above),
            b.lt(below, sum),
        ];
        let within = all(b, &within);
        b.select(within, sum, above)
    };
    x.iter().zip(y).map(add).collect()
}

fn one_step_fits(b: &mut Builder, before: Value, after: Value) -> Value {
    let has_risen = b.binary(BinaryOp::Le, before, after);
    let scalar = b.scalar(before);
    if !scalar.is_signed() {
        return has_risen;
    }
    let item = b.binary(BinaryOp::Sub, after, before);
    let zero = b.int(scalar, 0);
    let should_rise = b.binary(BinaryOp::Le, zero, item);
    b.binary(BinaryOp::Eq, has_risen, should_rise)
}

fn check_products(x: Node, y: Node) {
    trace::here(|trace| {
        for (x, y) in trace.values(x).into_iter().zip(trace.values(y)) {
            let b = &mut trace.builder;
            let scalar = b.scalar(x);
            let low = b.mul(x, y);
            let high = b.binary(BinaryOp::MulHigh, x, y);
            // A product that fits has nothing in its high half but the sign of its low one.
            let sign = match scalar.is_signed() {
                true => b.with_int(BinaryOp::Shr, low, (scalar.bits() - 1).into()),
                false => b.int(scalar, 0),
            };
            let fits = b.binary(BinaryOp::Eq, high, sign);
            b.check_sum(fits, scalar);
        }
    });
}

fn compensate_each(operands: [Node; 3], shape: TypeShape) -> Node {
    super::operator::emit(&operands, shape, |b, values| {
        let parts: Vec<_> = values.chunks(values.len() / 5).collect();
        let [x, x_excess, y, y_excess, sum] = parts[..] else {
            unreachable!("there are two pairs and a sum")
        };
        let one = |i: usize| match b.scalar(sum[i]).is_integer() {
            true => (sum[i], x_excess[i]),
            false => compensate_one(b, [x[i], x_excess[i]], [y[i], y_excess[i]], sum[i]),
        };
        let (sums, excesses): (Vec<_>, Vec<_>) = (0..sum.len()).map(one).unzip();
        [sums, excesses].concat()
    })
}

/// Knuth's two-sum finds exactly what the addition lost. The excess is subtracted rather than
/// added, so that one of zero leaves the sign of a zero alone.
fn compensate_one(
    b: &mut Builder,
    [x, x_excess]: [Value; 2],
    [y, y_excess]: [Value; 2],
    sum: Value,
) -> (Value, Value) {
    let y_kept = b.binary(BinaryOp::Sub, sum, x);
    let x_kept = b.binary(BinaryOp::Sub, sum, y_kept);
    let x_lost = b.binary(BinaryOp::Sub, x, x_kept);
    let y_lost = b.binary(BinaryOp::Sub, y, y_kept);
    let lost = b.add(x_lost, y_lost);
    let earlier = b.add(x_excess, y_excess);
    let excess = b.binary(BinaryOp::Sub, earlier, lost);

    // An infinite sum makes the excess a NaN, which must not spread to it.
    let is_number = b.binary(BinaryOp::Eq, excess, excess);
    let zero = b.int(b.scalar(sum), 0);
    let excess = b.select(is_number, excess, zero);

    let corrected = b.binary(BinaryOp::Sub, sum, excess);
    let correction = b.binary(BinaryOp::Sub, corrected, sum);
    (corrected, b.add(correction, excess))
}
