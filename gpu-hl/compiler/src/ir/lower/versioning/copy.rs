//! Copies a loop, with new names for all that it defines.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::stmt::Values;
use crate::ir::{Access, Block, Constant, Expr, KernelData, Label, Stmt, Value, Var};

/// A copy of the loop `stmt` in which the comparisons that are `proved` are true. All in it
/// [`can_be_copied`].
pub(super) fn without_checks(
    kernel: &mut KernelData,
    stmt: &Stmt,
    proved: FxHashSet<Value>,
) -> Block {
    Copier {
        kernel,
        proved,
        renamed: Renamed::default(),
    }
    .block(std::slice::from_ref(stmt))
}

/// Lanes may take different versions, so a loop in which they work together stays as it is.
pub(super) fn can_be_copied(stmt: &Stmt) -> bool {
    matches!(
        stmt,
        Stmt::Let(..)
            | Stmt::Declare(..)
            | Stmt::Read(..)
            | Stmt::Assign(..)
            | Stmt::Load(..)
            | Stmt::Store(..)
            | Stmt::Atomic { .. }
            | Stmt::If { .. }
            | Stmt::Block { .. }
            | Stmt::Break(_)
            | Stmt::Check { .. }
            | Stmt::Comment(_)
    )
}

/// What stands in a copy for each thing that the original defines.
#[derive(Default)]
struct Renamed {
    values: FxHashMap<Value, Value>,
    vars: FxHashMap<Var, Var>,
    labels: FxHashMap<Label, Label>,
}

struct Copier<'a> {
    kernel: &'a mut KernelData,
    proved: FxHashSet<Value>,
    renamed: Renamed,
}

impl Copier<'_> {
    fn block(&mut self, block: &[Stmt]) -> Block {
        block
            .iter()
            .filter_map(|stmt| self.statement(stmt))
            .collect()
    }

    fn statement(&mut self, stmt: &Stmt) -> Option<Stmt> {
        Some(match *stmt {
            Stmt::Check { ok, .. } if self.proved.contains(&ok) => return None,
            Stmt::Check { ok, site, index } => Stmt::Check {
                ok: self.value(ok),
                site,
                index: self.value(index),
            },
            Stmt::Let(result, _) if self.proved.contains(&result) => {
                Stmt::Let(self.define(result), Expr::Const(Constant::from(true)))
            }
            Stmt::Let(result, ref expr) => Stmt::Let(
                self.define(result),
                expr.map_operands(|value| self.value(value)),
            ),
            Stmt::Declare(var, value) => {
                let copy = self.kernel.vars.push(self.kernel.vars[var].clone());
                self.renamed.vars.insert(var, copy);
                Stmt::Declare(copy, self.value(value))
            }
            Stmt::Read(result, var) => Stmt::Read(self.define(result), self.var(var)),
            Stmt::Assign(var, value) => Stmt::Assign(self.var(var), self.value(value)),
            Stmt::Load(ref results, access) => Stmt::Load(
                results.iter().map(|&result| self.define(result)).collect(),
                self.access(access),
            ),
            Stmt::Store(access, ref values) => {
                Stmt::Store(self.access(access), self.values(values))
            }
            Stmt::Atomic {
                result,
                op,
                access,
                ref operands,
                ordering,
            } => {
                let result = self.define(result);
                Stmt::Atomic {
                    result,
                    op,
                    access: self.access(access),
                    operands: self.values(operands),
                    ordering,
                }
            }
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => Stmt::If {
                condition: self.value(condition),
                then: self.block(then),
                otherwise: self.block(otherwise),
            },
            Stmt::Block { label, ref body } => Stmt::Block {
                label: self.define_label(label),
                body: self.block(body),
            },
            Stmt::For {
                label,
                counter,
                start,
                end,
                ref body,
            } => {
                let label = self.define_label(label);
                let counter = self.define(counter);
                Stmt::For {
                    label,
                    counter,
                    start,
                    end,
                    body: self.block(body),
                }
            }
            Stmt::Break(label) => {
                Stmt::Break(self.renamed.labels.get(&label).copied().unwrap_or(label))
            }
            Stmt::Comment(_) => stmt.clone(),
            _ => unreachable!("a loop with any other statement is not copied"),
        })
    }

    fn define(&mut self, original: Value) -> Value {
        let copy = self
            .kernel
            .values
            .push(self.kernel.values[original].clone());
        self.renamed.values.insert(original, copy);
        copy
    }

    fn define_label(&mut self, original: Label) -> Label {
        let copy = self.kernel.labels.push(());
        self.renamed.labels.insert(original, copy);
        copy
    }

    fn value(&self, original: Value) -> Value {
        self.renamed
            .values
            .get(&original)
            .copied()
            .unwrap_or(original)
    }

    fn values(&self, originals: &[Value]) -> Values {
        originals.iter().map(|&value| self.value(value)).collect()
    }

    fn var(&self, original: Var) -> Var {
        self.renamed
            .vars
            .get(&original)
            .copied()
            .unwrap_or(original)
    }

    fn access(&self, access: Access) -> Access {
        let guard = access.guard.filter(|guard| !self.proved.contains(guard));
        Access {
            index: self.value(access.index),
            guard: guard.map(|guard| self.value(guard)),
            ..access
        }
    }
}
