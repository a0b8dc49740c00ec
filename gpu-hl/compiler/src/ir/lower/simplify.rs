//! Makes expressions: folds constants, reuses what is already computed, and does 64-bit arithmetic
//! in 32 bits where that gives the same result. Floats keep exactly the values that were written.

use super::range::{Range, fold};
use super::rewrite::Rewriter;
use crate::ir::{BinaryOp, Constant, Expr, Scalar, Stmt, UnaryOp, Value};

impl Rewriter<'_> {
    /// The value of `expr`, which is known to lie in `range`.
    pub(super) fn emit(&mut self, scalar: Scalar, expr: Expr, range: Range) -> Value {
        if let Some(only) = range.single().filter(|_| !matches!(expr, Expr::Const(_))) {
            return self.int(scalar, only);
        }
        if let Some(value) = self.facts.computed(scalar, &expr) {
            self.facts.restrict(value, range);
            return value;
        }
        let value = self.fresh(scalar, range, Some(expr.clone()));
        self.push(Stmt::Let(value, expr));
        value
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Value {
        let range = constant
            .to_int()
            .map_or(Range::all(constant.scalar()), Range::only);
        self.emit(constant.scalar(), Expr::Const(constant), range)
    }

    pub(super) fn int(&mut self, scalar: Scalar, value: i128) -> Value {
        self.constant(Constant::from_int(scalar, value))
    }

    fn known(&self, value: Value) -> Option<Constant> {
        match self.facts.definition(value) {
            Some(&Expr::Const(constant)) => Some(constant),
            _ => self
                .facts
                .range(value)
                .single()
                .map(|only| Constant::from_int(self.new.scalar(value), only)),
        }
    }

    /// A 32-bit type that holds all of `ranges`, if `scalar` is wider; otherwise `scalar`.
    pub(super) fn narrowest(&self, scalar: Scalar, ranges: &[Range]) -> Scalar {
        let holds =
            |narrow: &Scalar| scalar.size() == 8 && ranges.iter().all(|range| range.fits(*narrow));
        [Scalar::U32, Scalar::I32]
            .into_iter()
            .find(holds)
            .unwrap_or(scalar)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        let from = self.new.scalar(x);
        let scalar = op.result(from).expect("the kernel is valid");
        let Range { low, high } = self.facts.range(x);
        let range = match (op, self.facts.definition(x)) {
            (UnaryOp::Not, Some(&Expr::Unary(UnaryOp::Not, inner))) => return inner,
            (UnaryOp::Neg, Some(&Expr::Const(constant))) if from.is_float() => {
                return self.constant(Constant::from_bits(
                    from,
                    constant.bits() ^ 1 << (from.bits() - 1),
                ));
            }
            _ if from.is_float() => Range::all(scalar),
            (UnaryOp::Neg, _) => {
                let zero = self.int(scalar, 0);
                return self.binary(BinaryOp::Sub, zero, x);
            }
            (UnaryOp::Not, _) => {
                let ones = if scalar.is_signed() {
                    -1
                } else {
                    scalar.bounds().1
                };
                Range::new(ones - high, ones - low)
            }
            (UnaryOp::ReverseBits, _) if low == high => {
                let bits = (low as u64).reverse_bits() >> (64 - from.bits());
                return self.constant(Constant::from_bits(from, bits));
            }
            (UnaryOp::Abs, _) if low >= 0 => return x,
            (UnaryOp::Abs, _) if low > scalar.bounds().0 => {
                Range::new((-high).max(0), high.max(-low))
            }
            (UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, _)
                if self.narrowest(from, &[Range::new(low, high)]) == Scalar::U32
                    && from.size() == 8 =>
            {
                return self.count_in_low_half(op, x);
            }
            (UnaryOp::CountOnes, _) if low >= 0 => {
                Range::new((low > 0).into(), (i128::BITS - high.leading_zeros()).into())
            }
            (UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, _) if low > 0 => {
                Range::new(0, (from.bits() - 1).into())
            }
            (UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, _) => {
                Range::new(0, from.bits().into())
            }
            _ => Range::all(scalar),
        };
        self.emit(scalar, Expr::Unary(op, x), range)
    }

    /// A count of the bits of a 64-bit `x` whose upper half is zero, such as a ballot of 32 lanes.
    fn count_in_low_half(&mut self, op: UnaryOp, x: Value) -> Value {
        let half = self.cast(x, Scalar::U32);
        let count = self.unary(op, half);
        let [zero, upper, all] = [0, 32, 64].map(|n| self.int(Scalar::U32, n));
        match op {
            UnaryOp::LeadingZeros => self.binary(BinaryOp::Add, count, upper),
            UnaryOp::TrailingZeros => {
                let any = self.binary(BinaryOp::Lt, zero, half);
                self.select(any, count, all)
            }
            _ => count,
        }
    }

    /// An integer divisor must not be zero.
    pub(super) fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        let from = self.new.scalar(x);
        let scalar = op
            .result(from, self.new.scalar(y))
            .expect("the kernel is valid");
        if from.is_float() {
            if let Some(product) = (op == BinaryOp::Div)
                .then(|| self.reciprocal_product(x, y))
                .flatten()
            {
                return product;
            }
            return self.emit(scalar, Expr::Binary(op, x, y), Range::all(scalar));
        }
        let left = self.facts.range(x);
        let right = self.facts.range(y);
        if let Some(result) = left
            .single()
            .zip(right.single())
            .and_then(|(x, y)| fold(op, from, x, y))
        {
            return self.int(scalar, result);
        }
        if let Some(result) = self.shortcut(op, x, y) {
            return result;
        }
        let Some(range) = Range::binary(op, from, left, right).filter(|range| range.fits(scalar))
        else {
            let reduced = self.reduced(op, x, y, None);
            return reduced
                .unwrap_or_else(|| self.emit(scalar, Expr::Binary(op, x, y), Range::all(scalar)));
        };
        let shifts = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        // Bits that a mask drops need not fit.
        let narrow = self.narrowest(
            from,
            &if op == BinaryOp::And {
                [range; 3]
            } else {
                [left, right, range]
            },
        );
        // These two depend on the width itself.
        if narrow != from
            && op != BinaryOp::MulHigh
            && (!shifts || (right.low >= 0 && right.high < 32))
        {
            let x = self.cast(x, narrow);
            let y = self.cast(y, narrow);
            let result = self.binary(op, x, y);
            return self.cast(result, scalar);
        }
        if let Some(result) = self.reduced(op, x, y, Some(range)) {
            return result;
        }
        let expr = Expr::Binary(op, x, y);
        let first_new = self.new.values.len();
        let result = self.emit(scalar, expr.clone(), range);
        // The least integer modulo -1 is in range, but C leaves it undefined. And a value computed
        // earlier may have other users, for whom what is known here need not hold.
        let overflows = op.is_division() && right.contains(-1) && left.low == from.bounds().0;
        if self.new.values.len() > first_new && self.facts.definition(result) == Some(&expr) {
            self.new.values[result].exact = !overflows;
        }
        result
    }

    /// The result of an integer operation that needs no computing.
    fn shortcut(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        use BinaryOp::{
            Add, And, Div, Eq, Le, Lt, Max, Min, Mul, Ne, Or, Rem, RemEuclid, Shl, Shr, Sub, Xor,
        };

        let scalar = self.new.scalar(x);
        let left = self.facts.range(x);
        let right = self.facts.range(y);
        let ones = if scalar.is_signed() {
            -1
        } else {
            scalar.bounds().1
        };
        let less = left.high < right.low || self.facts.is_less(x, y);
        let is_same = self.facts.source(x) == self.facts.source(y);
        let flag = self.facts.source(x);
        let is_flag = self.new.scalar(flag) == Scalar::Bool;
        Some(match (op, left.single(), right.single()) {
            (Add | Sub | Or | Xor | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) => x,
            (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) => y,
            (And, _, Some(mask)) if mask == ones => x,
            (And, Some(mask), _) if mask == ones => y,
            (Rem | RemEuclid, ..) if less && left.low >= 0 => x,
            (Min, ..) if less || is_same || left.high <= right.low => x,
            (Max, ..) if less || is_same || left.high <= right.low => y,
            (Min, ..) if right.high <= left.low => y,
            (Max, ..) if right.high <= left.low => x,
            (Lt | Le | Ne, ..) if less => self.int(Scalar::Bool, 1),
            // C's conditions come as integers.
            (Ne, _, Some(0)) if is_flag => flag,
            (Eq, _, Some(0)) if is_flag => self.unary(UnaryOp::Not, flag),
            _ => return None,
        })
    }

    pub(super) fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        match self.facts.range(condition).single() {
            Some(0) => y,
            Some(_) => x,
            None if x == y => x,
            None => {
                let range = self.facts.range(x).union(self.facts.range(y));
                self.emit(self.new.scalar(x), Expr::Select(condition, x, y), range)
            }
        }
    }

    pub(super) fn cast(&mut self, x: Value, to: Scalar) -> Value {
        let from = self.new.scalar(x);
        if from == to {
            return x;
        }
        if let Some(constant) = self.known(x) {
            return self.constant(constant.cast(to));
        }
        if let Some(&Expr::Cast(inner)) = self.facts.definition(x) {
            // The first cast is needless if it keeps the value, or keeps all the bits that the
            // second does.
            let keeps_bits = [self.new.scalar(inner), from, to]
                .iter()
                .all(|scalar| scalar.is_integer())
                && to.size() <= from.size();
            if keeps_bits || self.facts.source(x) == inner {
                return self.cast(inner, to);
            }
        }
        if let Some(&Expr::Unary(UnaryOp::Not, inner)) = self.facts.definition(x)
            && (from.size(), to.size()) == (8, 4)
            && to.is_integer()
            && !self.facts.range(x).fits(to)
        {
            let inner = self.cast(inner, to);
            return self.unary(UnaryOp::Not, inner);
        }
        let range = self.facts.range(x);
        let kept = !from.is_float() && !to.is_float() && range.fits(to);
        self.emit(to, Expr::Cast(x), if kept { range } else { Range::all(to) })
    }

    pub(super) fn bit_cast(&mut self, x: Value, to: Scalar) -> Value {
        match (self.known(x), self.facts.definition(x)) {
            (Some(constant), _) => self.constant(Constant::from_bits(to, constant.bits())),
            _ if self.new.scalar(x).is_float() == to.is_float() => self.cast(x, to),
            (_, Some(&Expr::Bitcast(inner))) => self.bit_cast(inner, to),
            _ => self.emit(to, Expr::Bitcast(x), Range::all(to)),
        }
    }
}
