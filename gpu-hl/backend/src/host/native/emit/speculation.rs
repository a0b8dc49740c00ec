//! Code that has only quick paths, and starts again more carefully where a proof fails.
//!
//! A slow path beside each access takes registers from the quick ones, and time to compile. So
//! until its first effect, a kernel has none: the runner does a gang that fails one lane after
//! another. Likewise an innermost loop is written twice. A round that fails in the first copy is
//! done again by the second, which has slow paths and goes on to the loop's end.

use cranelift_codegen::ir::{self as clif, InstBuilder};

use rustc_hash::FxHashSet;

use super::Emitter;
use super::control::is_loop;
use super::form::Form;
use super::storage::Held;
use crate::host::native::lifetimes::{Company, Suspension};
use crate::ir::{ImageUse, Stmt};

impl Emitter<'_, '_> {
    /// Where to go if a proof fails here, if all that has run since the start can run again.
    pub(super) fn retreat(&self) -> Option<clif::Block> {
        self.flow.retreat.filter(|_| self.flow.is_whole)
    }

    /// Notes that `stmt` has been written.
    pub(super) fn note_effects(&mut self, stmt: &Stmt) {
        let has_effect = match stmt {
            Stmt::Store(..) | Stmt::Atomic { .. } | Stmt::Print(..) | Stmt::Call { .. } => true,
            Stmt::Image(access) => access.usage == ImageUse::Store,
            _ => false,
        };
        if has_effect {
            self.flow.retreat = None;
        }
    }

    /// Whether the lanes of a gang can also run `body` each on its own.
    pub(super) fn has_separable_lanes(&self, body: &[Stmt]) -> bool {
        self.width > 1
            && !self.unit.layout.has_shared
            && Stmt::walk(body).all(|stmt| Suspension::of(stmt, Company::Gangs).is_none())
    }

    /// Goes to the first block if the hints show that `flag` is true in all lanes, to the second if
    /// in none, and otherwise retreats. Returns nothing, and writes nothing, if it cannot.
    pub(super) fn assume_agreement(&mut self, flag: &Form) -> Option<[clif::Block; 2]> {
        let retreat = self.retreat()?;
        let [all, none] = [self.truth(flag, true)?, self.truth(flag, false)?];
        let [then, otherwise, not_all] = self.new_blocks();
        self.require(&all, not_all);
        self.b.ins().jump(then, &[]);
        self.enter(not_all);
        self.require(&none, retreat);
        self.b.ins().jump(otherwise, &[]);
        Some([then, otherwise])
    }

    /// Whether the loop `stmt` is an innermost one that has slow paths to lose.
    pub(super) fn gains_from_quick_copy(&self, stmt: &Stmt) -> bool {
        let statements = || stmt.blocks().flat_map(|body| Stmt::walk(body));
        let is_obstacle =
            |inner: &Stmt| is_loop(inner) || Suspension::of(inner, self.company).is_some();
        let has_slow_path = |inner: &Stmt| {
            matches!(inner, Stmt::Load(..) | Stmt::Store(..))
                && self.unit.divergence.has_varying_operand(inner)
        };
        Suspension::of(stmt, self.company).is_none()
            && !statements().any(is_obstacle)
            && statements().any(has_slow_path)
    }

    /// Repeats `round` of the loop `stmt` without slow paths, while all lanes are active and its
    /// proofs hold. The code after this is at the start of the first round that is still to do.
    pub(super) fn quick_copy(&mut self, stmt: &Stmt, round: &mut dyn FnMut(&mut Self)) {
        let [top, retreat, careful] = self.new_blocks();
        let whole = self.whole();
        self.require(&whole, careful);
        let outer = self.copy_invariants(stmt);
        self.b.ins().jump(top, &[]);

        self.b.switch_to_block(top);
        self.start_whole();
        let mut seen = FxHashSet::default();
        let assigned = Stmt::walk(std::slice::from_ref(stmt)).filter_map(|inner| match inner {
            Stmt::Assign(var, _) if seen.insert(var) => self.vars.get(var),
            _ => None,
        });
        let assigned: Vec<_> = assigned.cloned().collect();
        let cells: Vec<_> = assigned.iter().flat_map(Held::parts).copied().collect();
        let checkpoint: Vec<_> = cells.iter().map(|&cell| self.fetch(cell)).collect();
        self.flow.quick_loop = Some(self.flow.depth() - 1);
        self.flow.retreat = Some(retreat);
        round(self);
        self.flow.retreat = None;
        self.flow.quick_loop = None;
        let whole = self.whole();
        self.require(&whole, careful);
        self.b.ins().jump(top, &[]);
        self.b.seal_block(top);

        self.restore_invariants(outer);

        self.b.set_cold_block(retreat);
        self.enter(retreat);
        assigned.iter().for_each(|held| self.clear_idle_ramp(held));
        for (&cell, value) in cells.iter().zip(checkpoint) {
            self.put(cell, value);
        }
        self.merge(careful);

        // A trip through memory parts the two copies' variables. If the allocator of registers saw
        // them as one, the slow paths would push them out of their registers in both.
        let spilled = self.spill(&cells);
        self.forget_memory();
        self.reload(spilled);
    }

    /// In the quick copy of a loop, where lanes should go to leave the statement at `depth`. The
    /// careful copy takes that way, if it can do the round again.
    pub(super) fn way_out(&self, depth: usize) -> Option<clif::Block> {
        self.retreat()
            .filter(|_| self.flow.quick_loop.is_some_and(|own| depth <= own))
    }
}
