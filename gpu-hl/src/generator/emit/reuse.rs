//! Keeps a costly value from one pass along a row to the next, as the powers of a softmax.
//!
//! A processor has no registers for a whole row. So the value waits in the element of an output
//! that the last pass will replace, which stays in the cache.

use smallvec::smallvec;

use super::Emitter;
use super::lanes::Point;
use super::rows::Pass;
use crate::DType;
use crate::generator::schedule::Fit;
use crate::generator::{Expr, ExprId};
use crate::ir::Access;
use crate::runtime::Mode;

/// The least cost of a function that takes longer than a store and a load.
const MIN_COST: usize = 8;

/// A value that waits at the address of a store.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    value: ExprId,
    store: usize,
}

impl Emitter<'_> {
    /// Has the first of `passes` that needs some costly value save it, and the others restore it.
    pub(super) fn keep_a_value(&self, passes: &mut [Pass<'_>]) {
        let program = self.program;
        let schedule = &self.spec.schedule;
        // Tiles that overlap would share their elements of the output.
        if schedule.sweep.is_none() || schedule.tiles.iter().any(|tile| tile.fit == Fit::Overlap) {
            return;
        }
        // A lane that repeats another's point restores a zero, which must not cause a fault.
        let may_fault = |(expr, _): &(Expr<_>, _)| match expr {
            Expr::Apply { place, .. } | Expr::Fold { place, .. } => place.is_some(),
            Expr::Subscript { .. } | Expr::Call { .. } => true,
            _ => false,
        };
        if program.exprs.iter().any(may_fault) {
            return;
        }

        let needs: Vec<_> = (passes.iter())
            .map(|pass| program.needed_by(pass.roots.iter().copied()))
            .collect();
        let users = |id: ExprId| {
            let needs = &needs;
            (0..needs.len()).filter(move |&pass| needs[pass][id.position()])
        };
        let is_worth_keeping = |&id: &ExprId| {
            let is_costly =
                matches!(program.expr(id), Expr::Apply { .. }) && program.cost(id) >= MIN_COST;
            let is_float = matches!(program.dtype(id), DType::F32 | DType::F64);
            is_costly && is_float && self.varies_along_row(id) && users(id).count() > 1
        };
        let Some(value) = program.ids().rev().find(is_worth_keeping) else {
            return;
        };
        let last_stores = passes.last().map_or(&[][..], |pass| &pass.stores);
        let Some(&store) = last_stores
            .iter()
            .find(|&&store| self.can_hold(store, value))
        else {
            return;
        };

        let kept = Some(Kept { value, store });
        for (order, pass) in users(value).enumerate() {
            match order {
                0 => passes[pass].saves = kept,
                _ => passes[pass].restores = kept,
            }
        }
    }

    /// Whether `store` gives each point a new element of its own, of the type of `value`.
    fn can_hold(&self, store: usize, value: ExprId) -> bool {
        let program = self.program;
        let store = &program.stores[store];
        let buffer = &program.buffers[store.buffer];
        let terms = store.address.exprs();
        let axes = terms.fold(0, |set, term| set | self.dependences[term.position()]);
        buffer.mode == Mode::Overwrite
            && buffer.dtype == program.dtype(value)
            && axes.count_ones() as usize == program.axes.len()
    }

    fn place_of(&mut self, point: &mut Point, kept: Kept) -> Access {
        let store = &self.program.stores[kept.store];
        let index = self.index_value(point, &store.address);
        let access = Access::new(self.arrays[store.buffer], index, 1).guard(point.is_own);
        match self.spec.stores_inside[kept.store] {
            // SAFETY: it is the address of a store that is proved to be within its buffer.
            true => unsafe { access.unchecked() },
            false => access,
        }
    }

    pub(super) fn save(&mut self, points: &mut [Point], kept: Kept) {
        for point in points {
            let parts = self.value(point, kept.value);
            let access = self.place_of(point, kept);
            self.b.store_many(access, &parts);
        }
    }

    pub(super) fn restore(&mut self, points: &mut [Point], kept: Kept) {
        for point in points {
            let access = self.place_of(point, kept);
            let value = self.b.load_many(access, 1)[0];
            point.values[kept.value.position()] = Some(smallvec![value]);
        }
    }
}
