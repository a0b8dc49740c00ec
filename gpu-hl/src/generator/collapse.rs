//! Makes a program as small as it can be: each axis costs a division, and ends runs of adjacent
//! elements.

use super::{Combine, Expr, ExprId, Index, Program, Store};

impl Program {
    /// Merges the axes that no index tells apart, and drops what no store or effect needs.
    pub(super) fn collapse(&mut self) {
        self.drop_unused();
        while let Some((outer, inner)) = self.mergeable_axes() {
            self.merge_axes(outer, inner);
            self.drop_unused();
        }
    }

    pub(super) fn indices(&self) -> impl Iterator<Item = &Index> {
        let in_exprs = self.exprs.iter().filter_map(|(expr, _)| expr.index());
        in_exprs.chain(self.stores.iter().map(|store| &store.address))
    }

    /// The terms that are coordinates along `axis`.
    pub(super) fn coordinates_along(&self, axis: usize) -> impl Iterator<Item = ExprId> {
        self.ids().filter(
            move |&id| matches!(*self.expr(id), Expr::Coordinate { axis: own, .. } if own == axis),
        )
    }

    /// Two axes such that every index moves as far for one step along the first as for the whole of
    /// the second.
    fn mergeable_axes(&self) -> Option<(usize, usize)> {
        let is_shifted = |axis: usize| {
            let mut terms = self.coordinates_along(axis);
            terms.any(|term| !matches!(self.expr(term), Expr::Coordinate { shift: 0, .. }))
        };
        let has_fixed_axes = self.transforms().next().is_some() || self.product().is_some();
        let is_fixed = |axis: usize| has_fixed_axes && self.axes[axis].is_reduced;
        let plain: Vec<_> = (0..self.axes.len())
            .filter(|&axis| !is_shifted(axis) && !is_fixed(axis))
            .map(|axis| (axis, self.coordinates_along(axis).next()))
            .collect();
        let step =
            |index: &Index, term: Option<ExprId>| term.map_or(0, |term| index.coefficient(term));

        let keeps_order = (self.stores.iter()).any(|store| store.combine == Combine::KeepLast);
        for &(outer, outer_term) in &plain {
            for &(inner, inner_term) in &plain {
                if outer == inner || self.axes[outer].is_reduced != self.axes[inner].is_reduced {
                    continue;
                }
                if keeps_order && inner != outer + 1 {
                    continue;
                }
                let extent = self.axes[inner].extent;
                let runs_on = |index: &Index| {
                    step(index, inner_term).checked_mul(extent) == Some(step(index, outer_term))
                };
                if self.indices().all(runs_on) {
                    return Some((outer, inner));
                }
            }
        }
        None
    }

    fn merge_axes(&mut self, outer: usize, inner: usize) {
        let outer_term = self.coordinates_along(outer).next();
        let in_exprs = self
            .exprs
            .iter_mut()
            .filter_map(|(expr, _)| expr.index_mut());
        for index in in_exprs.chain(self.stores.iter_mut().map(|store| &mut store.address)) {
            index
                .terms
                .retain(|&mut (term, _)| Some(term) != outer_term);
        }
        self.axes[inner].extent *= self.axes[outer].extent;
        self.axes.remove(outer);
        for (expr, _) in &mut self.exprs {
            if let Expr::Coordinate { axis, .. } = expr
                && *axis > outer
            {
                *axis -= 1;
            }
        }
    }

    fn drop_unused(&mut self) {
        let roots = self.stores.iter().flat_map(Store::operands);
        let is_needed = self.needed_by(roots.chain(self.effects.iter().copied()));
        let mut new_ids = Vec::with_capacity(self.exprs.len());
        let mut kept = 0;
        for &is_needed in &is_needed {
            new_ids.push(ExprId(kept));
            kept += u32::from(is_needed);
        }
        if kept as usize == self.exprs.len() {
            return;
        }

        let mut is_needed = is_needed.into_iter();
        self.exprs.retain(|_| is_needed.next() == Some(true));
        let rename = |id: &mut ExprId| *id = new_ids[id.position()];
        for (expr, _) in &mut self.exprs {
            rename_operands(expr, &rename);
        }
        for store in &mut self.stores {
            store
                .address
                .terms
                .iter_mut()
                .for_each(|(term, _)| rename(term));
            rename(&mut store.value);
            store.condition.iter_mut().for_each(rename);
        }
        self.effects.iter_mut().for_each(rename);
    }
}

fn rename_operands(expr: &mut Expr, rename: &dyn Fn(&mut ExprId)) {
    if let Some(index) = expr.index_mut() {
        index.terms.iter_mut().for_each(|(term, _)| rename(term));
    }
    match expr {
        Expr::Subscript { value, guard, .. } => guard.iter_mut().chain([value]).for_each(rename),
        Expr::Apply {
            operands, guard, ..
        }
        | Expr::Call {
            operands, guard, ..
        } => {
            operands.iter_mut().chain(guard).for_each(rename);
        }
        Expr::Fold {
            operands, guard, ..
        } => operands.iter_mut().chain(guard).for_each(rename),
        Expr::Reduce { operands, .. } | Expr::Transform { operands, .. } => {
            operands.iter_mut().for_each(rename);
        }
        Expr::Product { operands, .. } => operands.iter_mut().for_each(rename),
        Expr::Returned { call, .. } => rename(call),
        _ => {}
    }
}
