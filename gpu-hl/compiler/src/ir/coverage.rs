//! Finds the buffers that a kernel writes all of, in the usual way: each lane stores the element at
//! its global id.
//!
//! It follows the path of one lane through the kernel, and assumes at each comparison of the lane's
//! id with a length or a parameter that the id is the lesser. A launch then checks those
//! assumptions against its arguments. The search gives up at anything else that could make the lane
//! leave early, so it can miss a buffer but never names a wrong one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Array, BinaryOp, Builtin, Expr, KernelData, Param, Space, Stmt, UnaryOp, Value};

/// Every lane whose id is below all `bounds` stores that element of the buffer. Both are positions
/// of parameters.
#[derive(Debug, PartialEq)]
pub struct Coverage {
    pub buffer: usize,
    /// Buffers, which stand for their lengths, and integers. It holds only if none is above
    /// [`Coverage::MAX_BOUND`].
    pub bounds: Vec<usize>,
}

impl Coverage {
    /// Up to here, a cast to any type of 32 or 64 bits changes no number.
    pub const MAX_BOUND: u64 = i32::MAX as u64;

    /// Call it on a deep stack, with a kernel that is not lowered.
    pub fn of(kernel: &KernelData) -> Vec<Self> {
        let mut search = Search {
            kernel,
            definitions: FxHashMap::default(),
            bounds: Vec::new(),
            found: Vec::new(),
        };
        search.follow(&kernel.body);
        search.found
    }
}

struct Search<'k> {
    kernel: &'k KernelData,
    definitions: FxHashMap<Value, &'k Expr>,
    /// What the lane's id has been assumed to be below.
    bounds: Vec<usize>,
    found: Vec<Coverage>,
}

impl<'k> Search<'k> {
    /// Returns whether the lane surely reaches the end of `block`.
    fn follow(&mut self, block: &'k [Stmt]) -> bool {
        block.iter().all(|stmt| match stmt {
            Stmt::Let(value, expr) => {
                self.definitions.insert(*value, expr);
                true
            }
            Stmt::Store(access, values) => {
                let array = &self.kernel.arrays[access.array];
                let is_whole_row = values.len() == access.stride as usize;
                let is_whole_element = is_whole_row
                    && values.len() * access.scalar_in(array).size() == array.layout.size();
                if is_whole_element && access.guard.is_none() && self.is_id(access.index) {
                    self.note(access.array);
                }
                true
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                let Some((bound, is_true)) = self.comparison(*condition) else {
                    return !may_leave(stmt);
                };
                let (taken, other) = if is_true {
                    (then, otherwise)
                } else {
                    (otherwise, then)
                };
                let depth = self.bounds.len();
                self.bounds.push(bound);
                let goes_on = self.follow(taken);
                // Where every lane goes on, what follows does not depend on this bound.
                if !taken.iter().chain(other).any(may_leave) {
                    self.bounds.truncate(depth);
                }
                goes_on
            }
            Stmt::Block { body, .. } => self.follow(body),
            _ => !may_leave(stmt),
        })
    }

    fn note(&mut self, array: Array) {
        let Some(buffer) = self.position(Param::Buffer(array)) else {
            return;
        };
        if self.found.iter().all(|known| known.buffer != buffer) {
            self.found.push(Coverage {
                buffer,
                bounds: self.bounds.clone(),
            });
        }
    }

    /// If `condition` compares the id with a bound: that bound, and the condition's value for an id
    /// below it.
    fn comparison(&self, condition: Value) -> Option<(usize, bool)> {
        match **self.definitions.get(&condition)? {
            Expr::Binary(BinaryOp::Lt, id, bound) if self.is_id(id) => {
                Some((self.bound(bound)?, true))
            }
            Expr::Binary(BinaryOp::Le, bound, id) if self.is_id(id) => {
                Some((self.bound(bound)?, false))
            }
            Expr::Unary(UnaryOp::Not, inner) => {
                let is_nested = matches!(self.definitions.get(&inner), Some(Expr::Unary(..)));
                if is_nested {
                    None
                } else {
                    self.comparison(inner)
                        .map(|(bound, is_true)| (bound, !is_true))
                }
            }
            _ => None,
        }
    }

    fn is_id(&self, value: Value) -> bool {
        matches!(
            self.without_casts(value),
            Some(Expr::Builtin(Builtin::GlobalId(0)))
        )
    }

    fn bound(&self, value: Value) -> Option<usize> {
        match *self.without_casts(value)? {
            Expr::Length(array)
                if matches!(self.kernel.arrays[array].space, Space::Buffer { .. }) =>
            {
                self.position(Param::Buffer(array))
            }
            Expr::Param(param) => self.position(Param::Scalar(param)),
            _ => None,
        }
    }

    /// What an integer of 32 or 64 bits comes from, through casts between such types.
    fn without_casts(&self, mut value: Value) -> Option<&'k Expr> {
        loop {
            let scalar = self.kernel.scalar(value);
            if !scalar.is_integer() || scalar.size() < 4 {
                return None;
            }
            match *self.definitions.get(&value)? {
                Expr::Cast(inner) => value = *inner,
                other => return Some(other),
            }
        }
    }

    fn position(&self, param: Param) -> Option<usize> {
        self.kernel.params.iter().position(|&known| known == param)
    }
}

/// Whether `stmt` can jump to the end of a statement around it.
fn may_leave(stmt: &Stmt) -> bool {
    let mut own_labels = FxHashSet::default();
    Stmt::walk(std::slice::from_ref(stmt)).any(|inner| match inner {
        Stmt::Block { label, .. } | Stmt::Loop { label, .. } | Stmt::For { label, .. } => {
            own_labels.insert(*label);
            false
        }
        Stmt::Break(label) => !own_labels.contains(label),
        _ => false,
    })
}
