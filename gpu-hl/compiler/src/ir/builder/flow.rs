//! Which constants can reach a value, through variables and selects.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use crate::ir::{Expr, Stmt, Value, Var};

/// What can hold a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "internal")]
pub enum Holder {
    Value(Value),
    Var(Var),
}

/// How scalars are copied about in a kernel, whatever the order of its statements.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "internal")]
pub struct Flow {
    constants: FxHashMap<Holder, u64>,
    sources: FxHashMap<Holder, Vec<Holder>>,
}

impl Builder {
    /// The flow of what has been built, once every construct has ended.
    #[doc(hidden)]
    pub fn flow(&self) -> Flow {
        let mut flow = Flow::default();
        for stmt in self.kernel.statements() {
            let (holder, sources) = match *stmt {
                Stmt::Let(value, Expr::Const(constant)) => {
                    flow.constants.insert(Holder::Value(value), constant.bits());
                    continue;
                }
                Stmt::Let(value, Expr::Select(_, x, y)) => {
                    (Holder::Value(value), [x, y].map(Holder::Value).to_vec())
                }
                Stmt::Read(value, var) => (Holder::Value(value), vec![Holder::Var(var)]),
                Stmt::Declare(var, value) | Stmt::Assign(var, value) => {
                    (Holder::Var(var), vec![Holder::Value(value)])
                }
                _ => continue,
            };
            flow.sources.entry(holder).or_default().extend(sources);
        }
        flow
    }
}

impl Flow {
    /// The bits of each constant that `holder` may hold. Nothing if it may also hold what is
    /// computed or loaded.
    pub fn constants_in(&self, holder: Holder) -> Option<BTreeSet<u64>> {
        let mut constants = BTreeSet::new();
        let mut seen = FxHashSet::from_iter([holder]);
        let mut pending = vec![holder];
        while let Some(holder) = pending.pop() {
            match self.constants.get(&holder) {
                Some(&bits) => _ = constants.insert(bits),
                None => pending.extend(
                    self.sources
                        .get(&holder)?
                        .iter()
                        .filter(|&&source| seen.insert(source)),
                ),
            }
        }
        Some(constants)
    }
}
