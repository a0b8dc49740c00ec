//! Guards every access and integer division that is not proved safe.
//!
//! A check is an ordinary comparison, so whatever proves comparisons removes it: ranges, or an
//! enclosing `if` that made the same one. The value that it compares is the value that the access
//! then uses.

use super::facts::Statement;
use super::range::Range;
use super::rewrite::Rewriter;
use super::{Trust, Variant};
use crate::ir::{
    Access, Architecture, BinaryOp, Expr, Extent, Scalar, SiteInfo, SiteKind, Space, Stmt, UnaryOp,
    Value,
};

/// How deep in an index a constant is looked for.
const MAX_SUM_DEPTH: u32 = 4;
/// The most scalars that are moved from an index to an offset.
const MAX_OFFSET: i128 = 1 << 20;

impl Rewriter<'_> {
    /// The new form of an old access.
    pub(super) fn checked(&mut self, access: Access) -> Access {
        let info = &self.old.arrays[access.array];
        // Rows and elements are both measured in the narrower of the access's scalar and the
        // array's.
        let size = access.scalar_in(info).size();
        let unit = size.min(info.layout.scalar.size());
        let stride = access.stride * (size / unit) as u32;
        let width = (info.layout.size() / unit) as u32;
        let index = self.get(access.index);
        let wanted = access
            .guard
            .map(|guard| self.get(guard))
            .filter(|&guard| self.facts.range(guard).single() != Some(1));

        let length = self.length(access.array);
        let (times, over) = if stride.is_multiple_of(width) {
            (1, stride / width)
        } else {
            (width, stride)
        };
        let [times, over] = [times, over].map(|factor| self.int(Scalar::U64, factor.into()));
        let scaled = self.binary(BinaryOp::Mul, length, times);
        let rows = self.binary(BinaryOp::Div, scaled, over);

        let counter = |most: i128| {
            if most <= Variant::NARROW_SCALARS.into() {
                Scalar::U32
            } else {
                Scalar::U64
            }
        };
        let address = counter(self.facts.range(length).high * i128::from(width));
        if access.unchecked && self.trust == Trust::Given {
            return self.addressed(
                Access {
                    index,
                    guard: wanted,
                    ..access
                },
                address,
            );
        }
        let index_is_narrow = self
            .narrowest(Scalar::U64, &[self.facts.range(index)])
            .size()
            == 4;
        // A negative index becomes at least 2^31 as `U32`, or 2^63 as `U64`: beyond any length that
        // is compared so.
        let compared = if index_is_narrow {
            counter(self.facts.range(rows).high)
        } else {
            Scalar::U64
        };
        let [position, rows] = [index, rows].map(|value| self.cast(value, compared));
        let ok = self.binary(BinaryOp::Lt, position, rows);

        let length = match info.space {
            Space::Buffer { same_length, .. } => {
                Extent::Length(same_length.unwrap_or(access.array))
            }
            Space::Shared { len } | Space::Private { len } | Space::Constant { len } => {
                Extent::Fixed(len.into())
            }
            Space::Dynamic => Extent::Length(access.array),
        };
        let signed = self.new.scalar(index).is_signed();
        let kind = SiteKind::Index {
            array: info.name.as_str().into(),
            length,
            signed,
            stride,
            width,
        };
        let guard = match wanted {
            None => self.check(ok, kind, index),
            Some(wanted) => {
                let skipped = self.unary(UnaryOp::Not, wanted);
                let harmless = self.binary(BinaryOp::Or, skipped, ok);
                self.check(harmless, kind, index);
                Some(self.binary(BinaryOp::And, wanted, ok))
            }
        };
        let could_race =
            info.space.is_shared() || matches!(info.space, Space::Buffer { writable: true, .. });
        let watch = (could_race && self.trust == Trust::Watched)
            .then(|| self.new.watched.push(self.line.clone()));
        self.addressed(
            Access {
                index: position,
                guard,
                watch,
                ..access
            },
            address,
        )
    }

    /// `access`, which is in range where it runs, with an index of the type `address`.
    ///
    /// NVIDIA's compiler must assume that a sum of indices wraps, and so spends three instructions
    /// and a register on each of `x[i]`, `x[i + 32]` and so on. As an offset, the constant becomes
    /// part of the instruction.
    fn addressed(&mut self, mut access: Access, address: Scalar) -> Access {
        let is_buffer = matches!(self.old.arrays[access.array].space, Space::Buffer { .. });
        if is_buffer
            && self.trust == Trust::Given
            && matches!(self.target.architecture, Architecture::Nvidia { .. })
        {
            let mut terms = Vec::new();
            let mut rows = 0;
            self.summands(access.index, MAX_SUM_DEPTH, &mut terms, &mut rows);
            let offset = rows * i128::from(access.stride) + i128::from(access.offset);
            if rows > 0 && offset <= MAX_OFFSET {
                let zero = self.int(address, 0);
                access.offset = offset as u32;
                access.index = terms.into_iter().fold(zero, |sum, term| {
                    let term = self.cast(term, address);
                    self.binary(BinaryOp::Add, sum, term)
                });
            }
        }
        Access {
            index: self.cast(access.index, address),
            ..access
        }
    }

    /// Takes `value` apart into `terms` and a `constant`, through sums that do not wrap and have no
    /// negative part.
    fn summands(&self, value: Value, depth: u32, terms: &mut Vec<Value>, constant: &mut i128) {
        let source = self.facts.source(value);
        let fits = |x: Range, y: Range| {
            x.low.min(y.low) >= 0 && x.high + y.high <= self.new.scalar(source).bounds().1
        };
        match self.facts.definition(source) {
            Some(&Expr::Const(known)) if depth < MAX_SUM_DEPTH => {
                *constant += known.to_int().unwrap_or(0)
            }
            Some(&Expr::Binary(BinaryOp::Add, x, y))
                if depth > 0 && fits(self.facts.range(x), self.facts.range(y)) =>
            {
                self.summands(x, depth - 1, terms, constant);
                self.summands(y, depth - 1, terms, constant);
            }
            _ => terms.push(value),
        }
    }

    /// A load from a constant array is folded where its index is known.
    pub(super) fn load(&mut self, results: &[Value], access: Access) {
        let (access, table) = (
            self.checked(access),
            self.old.arrays[access.array].table.as_deref(),
        );
        if let (Some(table), Some(row), None) =
            (table, self.facts.range(access.index).single(), access.guard)
            && let Ok(first) =
                usize::try_from(row * i128::from(access.stride) + i128::from(access.offset))
            && let Some(constants) = table
                .scalars
                .get(first..)
                .and_then(|rest| rest.get(..results.len()))
        {
            for (&result, &constant) in results.iter().zip(constants) {
                let value = self.constant(constant);
                self.bind(result, value);
            }
            return;
        }
        let range = match table
            .and_then(|table| table.bounds)
            .map(|(low, high)| Range::new(low, high))
        {
            Some(range) if access.guard.is_some() => range.union(Range::only(0)),
            Some(range) => range,
            None => Range::all(self.old.scalar(results[0])),
        };
        let results = results
            .iter()
            .map(|&result| self.within(result, range))
            .collect();
        self.push(Stmt::Load(results, access));
    }

    /// An integer division or remainder that gives zero, and reports it, where the divisor is zero.
    pub(super) fn divide(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        let scalar = self.new.scalar(x);
        let [zero, one] = [0, 1].map(|n| self.int(scalar, n));
        let ok = self.binary(BinaryOp::Ne, y, zero);
        let no_index = self.int(Scalar::U32, 0);
        self.check(ok, SiteKind::DivisionByZero, no_index);
        let divisor = self.select(ok, y, one);
        let result = self.binary(op, x, divisor);
        self.select(ok, result, zero)
    }

    /// Reports a fault where `ok` is false. Returns `ok`, unless it is proved true.
    pub(super) fn check(&mut self, ok: Value, kind: SiteKind, index: Value) -> Option<Value> {
        if self.facts.range(ok).single() == Some(1) {
            return None;
        }
        if self.facts.learn(Statement::Checked(ok)) {
            let site = self.new.sites.push(SiteInfo {
                kind,
                line: self.line.clone(),
            });
            let source = self.facts.source(index);
            let index = if self.new.scalar(source).is_integer() {
                source
            } else {
                index
            };
            self.push(Stmt::Check { ok, site, index });
        }
        Some(ok)
    }
}
