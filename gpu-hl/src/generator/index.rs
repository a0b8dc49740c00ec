//! Integer arithmetic on coordinates, which is how slices, transposes and reshapes move nothing.

use smallvec::{SmallVec, smallvec};

use super::layout::row_major_strides;
use super::{Expr, ExprId, Function, Place, Program, ProgramBuilder};
use crate::DType;
use crate::ir::BinaryOp;

/// A sum of terms, each times a coefficient, plus an offset.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Index<N = i64> {
    /// In ascending order of the expressions. No coefficient is zero.
    pub(super) terms: SmallVec<[(ExprId, N); 3]>,
    pub(super) offset: N,
}

impl<N> Index<N> {
    pub(super) fn exprs(&self) -> impl Iterator<Item = ExprId> + Clone {
        self.terms.iter().map(|&(term, _)| term)
    }
}

impl Index {
    pub(crate) fn constant(offset: i64) -> Self {
        Self {
            terms: SmallVec::new(),
            offset,
        }
    }

    pub(super) fn of(term: ExprId) -> Self {
        Self {
            terms: smallvec![(term, 1)],
            offset: 0,
        }
    }

    /// The sum of each coordinate times its stride.
    pub(crate) fn strided(coordinates: &[Self], strides: &[i64]) -> Self {
        let mut sum = Self::constant(0);
        for (coordinate, &stride) in coordinates.iter().zip(strides) {
            sum.add_multiple(coordinate, stride);
        }
        sum
    }

    pub(crate) fn plus(mut self, offset: i64) -> Self {
        self.offset += offset;
        self
    }

    /// Adds `factor` times `other`.
    pub(crate) fn add_multiple(&mut self, other: &Self, factor: i64) {
        self.offset += other.offset * factor;
        for &(term, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&term, |&(term, _)| term) {
                Ok(found) => self.terms[found].1 += coefficient * factor,
                Err(gap) => self.terms.insert(gap, (term, coefficient * factor)),
            }
        }
        self.terms.retain(|&mut (_, coefficient)| coefficient != 0);
    }

    pub(super) fn coefficient(&self, term: ExprId) -> i64 {
        let found = self.terms.iter().find(|&&(other, _)| other == term);
        found.map_or(0, |&(_, coefficient)| coefficient)
    }

    /// The term that it is, if it is no more than that.
    fn only_term(&self) -> Option<ExprId> {
        match self.terms[..] {
            [(term, 1)] if self.offset == 0 => Some(term),
            _ => None,
        }
    }
}

impl Program {
    /// The least and the greatest value of an index. Accesses go unchecked on the strength of it.
    pub(super) fn range(&self, index: &Index) -> (i128, i128) {
        let mut least = i128::from(index.offset);
        let mut greatest = least;
        for &(term, coefficient) in &index.terms {
            let (low, high) = self.term_range(term);
            let ends = [low, high].map(|end| end * i128::from(coefficient));
            least += ends[0].min(ends[1]);
            greatest += ends[0].max(ends[1]);
        }
        (least, greatest)
    }

    pub(super) fn term_range(&self, term: ExprId) -> (i128, i128) {
        match *self.expr(term) {
            Expr::Coordinate {
                axis,
                shift,
                period: None,
            } => {
                let last = self.axes[axis].extent - 1;
                (shift.into(), (last + shift).into())
            }
            Expr::Fixed(value) => (value.into(), value.into()),
            Expr::Quotient(ref dividend, divisor) => {
                let (low, high) = self.range(dividend);
                (low / i128::from(divisor), high / i128::from(divisor))
            }
            Expr::Coordinate {
                period: Some(end), ..
            }
            | Expr::Remainder(_, end)
            | Expr::Clamp(_, end)
            | Expr::Subscript { extent: end, .. } => (0, (end - 1).into()),
            _ => unreachable!("an index is made of terms"),
        }
    }

    /// Whether an index is in `0..end` at every point.
    pub(super) fn is_within(&self, index: &Index, end: usize) -> bool {
        let (least, greatest) = self.range(index);
        least >= 0 && greatest < end as i128
    }
}

impl ProgramBuilder {
    /// The greatest shift that becomes part of a kernel. Each value makes a kernel of its own.
    pub(crate) const MAX_SHIFT: i64 = 4;

    /// `index + shift`, with a small shift as part of the kernel where that can be.
    pub(crate) fn shifted(&mut self, index: &Index, shift: i64) -> Index {
        match index.only_term().map(|term| self.program.expr(term)) {
            Some(&Expr::Coordinate {
                axis,
                shift: earlier,
                period: None,
            }) if shift.abs() <= Self::MAX_SHIFT => self.term(Expr::Coordinate {
                axis,
                shift: earlier + shift,
                period: None,
            }),
            _ => index.clone().plus(shift),
        }
    }

    /// `(index + shift)` modulo `period`, wherever `index` is in `0..period`.
    pub(crate) fn wrapped(&mut self, index: &Index, shift: i64, period: usize) -> Index {
        let end = period as i64;
        if let Some(term) = index.only_term()
            && let Expr::Coordinate {
                axis,
                shift: earlier,
                period: earlier_period,
            } = *self.program.expr(term)
        {
            // The kernel adds or subtracts one period at most.
            let total = earlier + shift;
            let is_near = total.abs() < end && self.program.axes[axis].extent <= end;
            let same_period = earlier_period.is_none_or(|earlier| earlier == end);
            if shift.abs() <= Self::MAX_SHIFT && is_near && same_period {
                let period = (total != 0).then_some(end);
                return self.term(Expr::Coordinate {
                    axis,
                    shift: total,
                    period,
                });
            }
        }
        // A roll of a roll takes one remainder, which neighbours in a stencil then share.
        let start = match index.only_term().map(|term| self.program.expr(term)) {
            Some(Expr::Remainder(dividend, divisor)) if *divisor == end => dividend.clone(),
            _ => self.clamped(index, period),
        };
        let mut moved = start.plus(shift.rem_euclid(end));
        if self.program.range(&moved).0 >= end.into() {
            moved.offset -= end;
        }
        self.divided(&moved, end).1
    }

    /// An index that is in `0..end`, and is `index` wherever that is.
    pub(crate) fn clamped(&mut self, index: &Index, end: usize) -> Index {
        if self.program.is_within(index, end) {
            return index.clone();
        }
        self.term(Expr::Clamp(index.clone(), end as i64))
    }

    /// The quotient and the remainder of an index that is never negative.
    fn divided(&mut self, dividend: &Index, divisor: i64) -> (Index, Index) {
        // No division is needed if the dividend is a multiple of the divisor plus something less.
        let mut quotient = Index::constant(dividend.offset.div_euclid(divisor));
        let mut remainder = Index::constant(dividend.offset.rem_euclid(divisor));
        for &(term, coefficient) in &dividend.terms {
            if coefficient % divisor == 0 {
                quotient.terms.push((term, coefficient / divisor));
            } else {
                remainder.terms.push((term, coefficient));
            }
        }
        if self.program.is_within(&remainder, divisor as usize) {
            return (quotient, remainder);
        }
        let quotient = self.term(Expr::Quotient(dividend.clone(), divisor));
        let remainder = self.term(Expr::Remainder(dividend.clone(), divisor));
        (quotient, remainder)
    }

    /// The coordinates in `extents` of the element at `position`, counted row by row.
    pub(crate) fn coordinates(&mut self, position: &Index, extents: &[usize]) -> Vec<Index> {
        let mut coordinates = vec![Index::constant(0); extents.len()];
        let Some(slowest) = extents.iter().position(|&extent| extent > 1) else {
            return coordinates;
        };
        let mut rest = position.clone();
        for axis in (slowest + 1..extents.len())
            .rev()
            .filter(|&axis| extents[axis] > 1)
        {
            if self.program.range(&rest).0 < 0 {
                rest = self.clamped(&rest, super::layout::count(&extents[..=axis]));
            }
            (rest, coordinates[axis]) = self.divided(&rest, extents[axis] as i64);
        }
        coordinates[slowest] = rest;
        coordinates
    }

    /// The position of the element at `coordinates` in `extents`, counted row by row.
    pub(crate) fn position(&mut self, coordinates: &[Index], extents: &[usize]) -> Index {
        let mut position = Index::strided(coordinates, &row_major_strides(extents));
        while let Some(simpler) = self.without_a_division(&position) {
            position = simpler;
        }
        position
    }

    /// The same index, with `x` in place of one `x / n * n + x % n`, if it has one.
    fn without_a_division(&self, index: &Index) -> Option<Index> {
        index.terms.iter().find_map(|&(remainder, coefficient)| {
            let Expr::Remainder(ref dividend, divisor) = *self.program.expr(remainder) else {
                return None;
            };
            let wanted = Expr::Quotient(dividend.clone(), divisor);
            let &(quotient, _) = index.terms.iter().find(|&&(term, other)| {
                other == coefficient * divisor && *self.program.expr(term) == wanted
            })?;
            let mut simpler = index.clone();
            simpler
                .terms
                .retain(|&mut (term, _)| term != quotient && term != remainder);
            simpler.add_multiple(dividend, coefficient);
            Some(simpler)
        })
    }

    /// Whether `coordinates` lie within `extents`. Nothing if they always do.
    pub(crate) fn inside(&mut self, coordinates: &[Index], extents: &[usize]) -> Option<ExprId> {
        let mut all = None;
        for (coordinate, &extent) in coordinates.iter().zip(extents) {
            if self.program.is_within(coordinate, extent) {
                continue;
            }
            let own = self.add(Expr::Inside(coordinate.clone(), extent as i64), DType::Bool);
            all = Some(match all {
                Some(others) => {
                    self.apply(Function::Binary(BinaryOp::And), &[others, own], DType::Bool)
                }
                None => own,
            });
        }
        all
    }

    /// `value`, made to depend on the subscripts among `coordinates`. They are then checked even if
    /// the value is the same at all of them.
    pub(crate) fn after_checks(&mut self, mut value: ExprId, coordinates: &[Index]) -> ExprId {
        for coordinate in coordinates {
            if let Some(&Expr::Subscript { extent, .. }) =
                coordinate.only_term().map(|term| self.program.expr(term))
            {
                let is_inside = self.add(Expr::Inside(coordinate.clone(), extent), DType::Bool);
                value = self.apply(
                    Function::Select,
                    &[value, value, is_inside],
                    self.program.dtype(value),
                );
            }
        }
        value
    }

    /// The coordinate along an axis of `extent` that the integer `value` gives, as
    /// [`Expr::Subscript`] has it.
    pub(crate) fn subscript(
        &mut self,
        value: ExprId,
        extent: usize,
        guard: Option<ExprId>,
        place: Place,
    ) -> Index {
        match self.program.expr(value) {
            Expr::Position(index) if self.program.is_within(index, extent) => index.clone(),
            _ => self.term(Expr::Subscript {
                value,
                extent: extent as i64,
                guard,
                place,
            }),
        }
    }
}
