//! Finds what can differ between the active lanes of a gang, which are adjacent along axis 0.
//!
//! Unlike the validator's proof for a whole group, it can rely on lock step: lanes that load from
//! one address at once get one value.

use rustc_hash::FxHashSet;

use super::lifetimes::Lifetimes;
use crate::ir::{Arena, Builtin, Expr, KernelData, Label, MathFn, Space, Stmt, Value, Var};

/// The most walks over a body. Only a long chain of variables in a loop needs more.
const MAX_WALKS: usize = 32;
/// The most statements in an `if` whose arms both run for all lanes.
const MAX_SELECTED: usize = 24;

pub(super) struct Divergence {
    values: Arena<Value, bool>,
    pub vars: Arena<Var, bool>,
    /// Whether lanes may come to the end of each labelled statement at different times.
    pub labels: Arena<Label, bool>,
    /// Whether some lanes may leave each labelled statement, by any label, while others stay.
    pub thins: Arena<Label, bool>,
    /// The assignments that must leave the inactive lanes as they are.
    masked: FxHashSet<*const Stmt>,
}

impl Divergence {
    /// That of a gang of one lane.
    pub(super) fn none(kernel: &KernelData) -> Self {
        Self {
            values: kernel.values.map(|_| false),
            vars: kernel.vars.map(|_| false),
            labels: kernel.labels.map(|()| false),
            thins: kernel.labels.map(|()| false),
            masked: FxHashSet::default(),
        }
    }

    /// Gives up, and returns nothing, where it would take more than linear time. Recurses as deep
    /// as the kernel nests.
    pub(super) fn find(kernel: &KernelData, lifetimes: &Lifetimes) -> Option<Self> {
        let mut walk = Walk {
            kernel,
            lifetimes,
            found: Self::none(kernel),
            depths: kernel.vars.map(|_| 0),
            open: Vec::new(),
            has_changed: false,
        };
        for _ in 0..MAX_WALKS {
            for (_, routine) in kernel.routines.iter() {
                walk.block(&routine.body);
            }
            walk.block(&kernel.body);
            if !std::mem::take(&mut walk.has_changed) {
                return Some(walk.found);
            }
        }
        None
    }

    pub(super) fn has_varying_operand(&self, stmt: &Stmt) -> bool {
        stmt.operands().iter().any(|&operand| self.values[operand])
    }

    pub(super) fn is_masked(&self, assignment: &Stmt) -> bool {
        self.masked.contains(&std::ptr::from_ref(assignment))
    }
}

/// Whether `builtin` counts up from each lane of a gang to the next.
pub(super) fn counts_lanes(builtin: Builtin) -> bool {
    matches!(
        builtin,
        Builtin::GlobalId(0) | Builtin::LocalId(0) | Builtin::LocalIndex | Builtin::Lane
    )
}

/// Whether an `if` only computes, and so little that selecting results is quicker than branching.
pub(super) fn is_selection(branch: &Stmt) -> bool {
    let is_cheap = |stmt: &Stmt| match stmt {
        Stmt::Let(_, Expr::Math(function, _)) => *function == MathFn::MulAdd,
        Stmt::Let(_, Expr::Fast(..)) => false,
        Stmt::Let(..) | Stmt::Declare(..) | Stmt::Read(..) | Stmt::Assign(..) => true,
        Stmt::If { .. } | Stmt::Comment(_) => true,
        _ => false,
    };
    Stmt::walk(std::slice::from_ref(branch))
        .enumerate()
        .all(|(n, stmt)| n < MAX_SELECTED && is_cheap(stmt))
}

/// A statement around the one at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    /// An `if` whose lanes may disagree.
    Branch,
    /// The same, where all of them run both arms.
    Selection,
    Label(Label),
}

struct Walk<'a> {
    kernel: &'a KernelData,
    lifetimes: &'a Lifetimes,
    found: Divergence,
    /// How many statements were open where each variable was declared.
    depths: Arena<Var, usize>,
    open: Vec<Open>,
    has_changed: bool,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            let differs = self.found.has_varying_operand(stmt);
            match *stmt {
                Stmt::Declare(var, _) => {
                    self.depths[var] = self.open.len();
                    self.mark_var(var, differs);
                }
                Stmt::Assign(var, _) => self.assignment(stmt, var, differs),
                Stmt::If { .. } if !differs => stmt.blocks().for_each(|arm| self.block(arm)),
                Stmt::If { .. } if is_selection(stmt) => self.within(Open::Selection, stmt),
                Stmt::If { .. } => self.within(Open::Branch, stmt),
                Stmt::Block { label, .. } | Stmt::Loop { label, .. } => {
                    self.within(Open::Label(label), stmt);
                }
                Stmt::For {
                    label,
                    counter,
                    start,
                    ..
                } => {
                    self.found.values[counter] = self.found.values[start];
                    self.mark_label(label, differs);
                    self.within(Open::Label(label), stmt);
                }
                Stmt::Break(label) => self.departure(label),
                _ => {
                    let differs = self.results_differ(stmt, differs);
                    for &result in stmt.results() {
                        self.found.values[result] = differs;
                    }
                }
            }
        }
    }

    fn within(&mut self, open: Open, stmt: &Stmt) {
        self.open.push(open);
        stmt.blocks().for_each(|nested| self.block(nested));
        self.open.pop();
    }

    fn results_differ(&self, stmt: &Stmt, operands_differ: bool) -> bool {
        match *stmt {
            Stmt::Let(_, Expr::Builtin(builtin)) => counts_lanes(builtin),
            Stmt::Let(..) => operands_differ,
            Stmt::Read(_, var) => self.found.vars[var],
            Stmt::Load(_, access) => {
                let space = self.kernel.arrays[access.array].space;
                operands_differ || matches!(space, Space::Private { .. })
            }
            Stmt::Vote { .. } => false,
            _ => true,
        }
    }

    /// Lanes that skip an assignment keep their old value, if they can still read it.
    fn assignment(&mut self, stmt: &Stmt, var: Var, value_differs: bool) {
        let since_declared = &self.open[self.depths[var]..];
        let is_selected = since_declared.contains(&Open::Selection);
        let is_masked = since_declared.iter().any(|&open| match open {
            Open::Branch => true,
            Open::Selection => false,
            Open::Label(label) => {
                self.found.labels[label] && self.lifetimes.outlives_label(var, label)
            }
        });
        if is_masked {
            self.found.masked.insert(stmt);
        }
        self.mark_var(var, value_differs || is_selected || is_masked);
    }

    /// All lanes that are still within `label` take a `break` together, unless some are waiting in
    /// a statement between the two.
    fn departure(&mut self, label: Label) {
        let target = self.open.iter().rposition(|&it| it == Open::Label(label));
        let between = target.expect("a break is within its label") + 1..self.open.len();
        let is_partial = self.open[between.clone()].iter().any(|&open| match open {
            Open::Branch | Open::Selection => true,
            Open::Label(inner) => self.found.labels[inner],
        });
        self.mark_label(label, is_partial);
        for &open in &self.open[between] {
            if let Open::Label(inner) = open {
                self.found.thins[inner] |= self.found.labels[label];
            }
        }
    }

    fn mark_var(&mut self, var: Var, differs: bool) {
        self.has_changed |= differs && !self.found.vars[var];
        self.found.vars[var] |= differs;
    }

    fn mark_label(&mut self, label: Label, differs: bool) {
        self.has_changed |= differs && !self.found.labels[label];
        self.found.labels[label] |= differs;
        self.found.thins[label] |= differs;
    }
}
