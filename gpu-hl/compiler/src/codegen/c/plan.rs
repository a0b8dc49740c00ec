//! Decides, before anything is printed, which values need a local and which labels need a `goto`.
//!
//! None of it changes what a kernel computes or how often: an expression moves only to its one use,
//! never into a loop.

use std::collections::BTreeSet;

use super::Dialect;
use crate::codegen::workarounds::pocl_barriers;
use crate::ir::{
    Arena, Array, Builtin, Expr, Extent, Image, ImageFact, KernelData, Label, Lowered, Ordering,
    Routine, SiteKind, Stmt, Value, Var,
};

/// The most operations that nest in one printed expression.
const MAX_NESTING: u8 = 5;

/// How a value is printed where it is used.
#[derive(Clone, Copy)]
pub(crate) enum Form<'a> {
    /// As a local of its own.
    Local,
    /// As the expression that defines it.
    Inline(&'a Expr),
    /// As the variable that it was read from, which does not change meanwhile.
    Var(Var),
}

/// The statement that leaves a label.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    Break,
    Continue,
    Return,
    Goto,
}

/// What follows a labelled statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    /// The next turn of this loop.
    Turn(Label),
    /// The end of the kernel.
    End,
    More,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ArrayUse {
    pub length: bool,
    pub atomic: bool,
    pub accessed: bool,
    /// Whether some access sees it as another type than its own.
    pub reinterpreted: bool,
    /// Whether the lanes of a subgroup may use different indices at once.
    pub scattered: bool,
    /// Whether a constant array of floats is declared as integers.
    pub as_bits: bool,
}

pub(crate) struct PrintPlan<'a> {
    pub forms: Arena<Value, Form<'a>>,
    /// Whether a value is computed from constants alone.
    pub foldable: Arena<Value, bool>,
    /// Whether a value is the counter of a loop.
    pub is_counter: Arena<Value, bool>,
    pub arrays: Arena<Array, ArrayUse>,
    pub image_facts: Arena<Image, BTreeSet<ImageFact>>,
    /// Whether some `Break` from a label needs a `goto`.
    pub jumped_to: Arena<Label, bool>,
    /// Whether a label's statement is printed by `pocl_barriers`.
    pub passed: Arena<Label, bool>,
    /// Whether lanes can see each other's ordinary writes.
    pub synchronises: bool,
    /// Whether a check records an index of 64 bits, and whether one records a shorter signed index.
    pub wide_faults: bool,
    pub signed_faults: bool,
    /// Whether a subroutine, or one that it calls, has a check.
    pub faults: Arena<Routine, bool>,
    uses: Arena<Value, Uses>,
    after: Arena<Label, After>,
}

/// Positions count statements in the order written.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    /// The number of loops around the definition.
    loops: usize,
    last: usize,
    /// The outermost loop around the last use that is not around the definition.
    last_loop: Option<Label>,
}

impl<'a> PrintPlan<'a> {
    pub(crate) fn new(lowered: &'a Lowered, dialect: Dialect) -> Self {
        let kernel = &lowered.kernel;
        let mut survey = Survey {
            kernel,
            dialect,
            plan: Self {
                forms: kernel.values.map(|_| Form::Local),
                foldable: kernel.values.map(|_| false),
                is_counter: kernel.values.map(|_| false),
                arrays: kernel.arrays.map(|_| ArrayUse::default()),
                image_facts: kernel.images.map(|_| BTreeSet::new()),
                jumped_to: kernel.labels.map(|()| false),
                passed: kernel.labels.map(|()| false),
                synchronises: false,
                wide_faults: false,
                signed_faults: false,
                faults: kernel.routines.map(|_| false),
                uses: kernel.values.map(|_| Uses::default()),
                after: kernel.labels.map(|()| After::More),
            },
            statements: Vec::new(),
            loops: Vec::new(),
            may_vary: kernel.values.map(|_| false),
            loop_ends: kernel.labels.map(|()| 0),
            assignments: kernel.vars.map(|_| Vec::new()),
        };
        for (_, site) in kernel.sites.iter() {
            match site.kind {
                SiteKind::Index {
                    length: Extent::Length(array),
                    ..
                } => survey.plan.arrays[array].length = true,
                SiteKind::Index {
                    length: Extent::Image(image, axis),
                    ..
                } => {
                    survey.plan.image_facts[image].insert(ImageFact::Extent(axis));
                }
                _ => {}
            }
        }
        for (routine, info) in kernel.routines.iter() {
            survey.block(&info.body, After::More);
            survey.plan.faults[routine] = Stmt::walk(&info.body).any(|stmt| match *stmt {
                Stmt::Call { routine, .. } => survey.plan.faults[routine],
                _ => matches!(stmt, Stmt::Check { .. }),
            });
        }
        // A kernel with checks has one exit, where it reports.
        survey.block(
            &kernel.body,
            if lowered.has_checks() {
                After::More
            } else {
                After::End
            },
        );
        survey.inline_expressions();
        survey.inline_reads();
        survey.plan
    }

    pub(super) fn is_used(&self, value: Value) -> bool {
        self.uses[value].count > 0
    }

    /// Whether `stmt` prints nothing where it stands.
    pub(crate) fn is_silent(&self, stmt: &Stmt) -> bool {
        match *stmt {
            Stmt::Let(value, _) | Stmt::Read(value, _) => {
                !self.is_used(value) || !matches!(self.forms[value], Form::Local)
            }
            _ => false,
        }
    }

    pub(super) fn jump(&self, label: Label, innermost_loop: Option<Label>) -> Jump {
        match self.after[label] {
            _ if innermost_loop == Some(label) => Jump::Break,
            After::Turn(of) if innermost_loop == Some(of) => Jump::Continue,
            After::End => Jump::Return,
            _ => Jump::Goto,
        }
    }
}

struct Survey<'a> {
    dialect: Dialect,
    kernel: &'a KernelData,
    plan: PrintPlan<'a>,
    statements: Vec<&'a Stmt>,
    loops: Vec<Label>,
    /// A quick guess at whether a value differs between lanes. Only speed rests on it.
    may_vary: Arena<Value, bool>,
    /// The position after each loop.
    loop_ends: Arena<Label, usize>,
    assignments: Arena<Var, Vec<usize>>,
}

impl<'a> Survey<'a> {
    fn block(&mut self, block: &'a [Stmt], after: After) {
        for (i, stmt) in block.iter().enumerate() {
            self.statement(
                stmt,
                if i + 1 == block.len() {
                    after
                } else {
                    After::More
                },
            );
        }
    }

    fn statement(&mut self, stmt: &'a Stmt, after: After) {
        let position = self.statements.len();
        self.statements.push(stmt);
        stmt.operands()
            .into_iter()
            .for_each(|value| self.note_use(value, position));
        let may_vary = match stmt {
            Stmt::Let(_, Expr::Builtin(builtin)) => {
                matches!(
                    builtin,
                    Builtin::GlobalId(_)
                        | Builtin::LocalId(_)
                        | Builtin::LocalIndex
                        | Builtin::Lane
                )
            }
            Stmt::Let(..) | Stmt::Load(..) | Stmt::For { .. } => {
                stmt.operands().iter().any(|&x| self.may_vary[x])
            }
            _ => true,
        };
        for &value in stmt.results() {
            self.plan.uses[value].loops = self.loops.len();
            self.may_vary[value] = may_vary;
        }
        if let Stmt::For { counter, .. } = *stmt {
            self.may_vary[counter] = may_vary;
            self.plan.is_counter[counter] = true;
        }
        if let Some((access, _)) = stmt.access() {
            let info = &self.kernel.arrays[access.array];
            self.plan.arrays[access.array].accessed = true;
            self.plan.arrays[access.array].reinterpreted |=
                access.scalar_in(info) != info.layout.scalar;
            self.plan.arrays[access.array].scattered |= self.may_vary[access.index];
        }
        if let Some((access, 2..)) = stmt.access() {
            // It may take several words, each with its own address.
            self.note_use(access.index, position);
            access
                .guard
                .into_iter()
                .for_each(|guard| self.note_use(guard, position));
        }
        let passed = pocl_barriers::is_passed(self.dialect, stmt);
        let after = if passed { After::More } else { after };
        match *stmt {
            Stmt::Let(_, Expr::Length(array)) => self.plan.arrays[array].length = true,
            Stmt::Let(_, Expr::Image(image, fact)) => _ = self.plan.image_facts[image].insert(fact),
            Stmt::Let(_, Expr::Param(_) | Expr::Builtin(_)) => {}
            Stmt::Let(value, ref expr) => {
                self.plan.foldable[value] = expr
                    .operands()
                    .iter()
                    .all(|&operand| self.plan.foldable[operand]);
            }
            Stmt::Assign(var, _) => self.assignments[var].push(position),
            Stmt::Atomic {
                access, ordering, ..
            } => {
                self.plan.arrays[access.array].atomic = true;
                self.plan.synchronises |= ordering != Ordering::Relaxed;
            }
            Stmt::Barrier(_) | Stmt::Fence(_) => self.plan.synchronises = true,
            Stmt::Assembly(ref assembly) => {
                if let Some(array) = assembly.array {
                    self.plan.arrays[array].accessed = true;
                }
            }
            Stmt::Check { index, .. } => match self.kernel.scalar(index) {
                scalar if scalar.size() == 8 => self.plan.wide_faults = true,
                scalar => self.plan.signed_faults |= scalar.is_signed(),
            },
            Stmt::Break(label) => {
                self.plan.jumped_to[label] |=
                    self.plan.jump(label, self.loops.last().copied()) == Jump::Goto;
            }
            Stmt::If { .. } => stmt.blocks().for_each(|block| self.block(block, after)),
            Stmt::Block { label, ref body } => {
                self.plan.passed[label] = passed;
                self.plan.after[label] = after;
                self.block(body, after);
            }
            Stmt::Loop { label, ref body }
            | Stmt::For {
                label, ref body, ..
            } => {
                self.plan.after[label] = after;
                self.plan.passed[label] = passed;
                self.loops.push(label);
                if let Stmt::For { end, .. } = *stmt {
                    // C evaluates it on each turn.
                    self.note_use(end, position);
                }
                self.block(
                    body,
                    if passed {
                        After::More
                    } else {
                        After::Turn(label)
                    },
                );
                self.loops.pop();
                self.loop_ends[label] = self.statements.len();
            }
            _ => {}
        }
    }

    fn note_use(&mut self, value: Value, position: usize) {
        let uses = &mut self.plan.uses[value];
        uses.count = uses.count.saturating_add(1);
        uses.last = position;
        uses.last_loop = self.loops.get(uses.loops).copied();
    }

    fn inline_expressions(&mut self) {
        let mut nesting = self.kernel.values.map(|_| 0);
        for &stmt in &self.statements {
            let Stmt::Let(value, expr) = stmt else {
                continue;
            };
            let uses = self.plan.uses[*value];
            let is_leaf = matches!(
                expr,
                Expr::Const(_) | Expr::Param(_) | Expr::Length(_) | Expr::Image(..)
            );
            let depth = expr
                .operands()
                .iter()
                .map(|&x| nesting[x])
                .max()
                .unwrap_or(0)
                + u8::from(!is_leaf);
            let can_move = uses.count == 1
                && uses.last_loop.is_none()
                && self.kernel.values[*value].name.is_none();
            if is_leaf || (can_move && depth <= MAX_NESTING) {
                self.plan.forms[*value] = Form::Inline(expr);
                nesting[*value] = depth;
            }
        }
    }

    /// Goes backward, since an operand is needed for as long as the inlined expression that it is
    /// part of.
    fn inline_reads(&mut self) {
        let mut needed_until = self.plan.uses.map(|uses| {
            uses.last_loop
                .map_or(uses.last, |label| self.loop_ends[label])
        });
        for (position, &stmt) in self.statements.iter().enumerate().rev() {
            match *stmt {
                Stmt::Let(value, ref expr) if matches!(self.plan.forms[value], Form::Inline(_)) => {
                    for operand in expr.operands() {
                        needed_until[operand] = needed_until[operand].max(needed_until[value]);
                    }
                }
                Stmt::Read(value, var) => {
                    let assignments = &self.assignments[var];
                    let next = assignments.get(assignments.partition_point(|&at| at < position));
                    if next.is_none_or(|&at| at >= needed_until[value]) {
                        self.plan.forms[value] = Form::Var(var);
                    }
                }
                _ => {}
            }
        }
    }
}
