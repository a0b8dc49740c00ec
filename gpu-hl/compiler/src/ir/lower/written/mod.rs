//! Proves that a shared array is written before it is read, so that it need not be cleared.
//!
//! It runs a lowered kernel for all the lanes of one group at once, on the integers that follow
//! from their ids alone. Where a condition is unknown it takes both ways, and keeps what holds on
//! both. A loop is followed turn by turn for as long as its course is known. After that, one turn
//! with its variables unknown stands for all: later turns only have more written.

mod spans;
mod state;

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::state::{Lanes, State};
use super::range::fold;
use crate::ir::{
    Access, Arena, Array, AtomicOp, Builtin, Constant, Expr, KernelData, Label, Scope, Stmt,
    Target, UnaryOp, Value, Var,
};

/// How much work a proof may take, in steps of one lane: some tens of milliseconds.
const BUDGET: usize = 1 << 22;
/// The most turns of a loop that are followed one by one.
const MAX_TURNS: u32 = 256;

/// Whether each shared array that is no view may be read before it is written, unless its author
/// vouches that it is not.
pub(super) fn read_first(kernel: &KernelData, target: &Target) -> Arena<Array, bool> {
    let size = kernel
        .group_size
        .filter(|size| size.iter().product::<u32>() <= target.max_group_size);
    let mut next = 0;
    let extents = kernel.arrays.map(|info| {
        let bytes = info
            .fixed_len()
            .map_or(target.max_shared_bytes.into(), |_| info.fixed_bytes());
        next += bytes + 1;
        next - bytes - 1..next - 1
    });
    let mut proof = Proof {
        kernel,
        size,
        width: target.subgroup_width,
        extents,
        subjects: Vec::new(),
        is_open: kernel.arrays.map(|_| false),
        read_first: kernel.arrays.map(|_| false),
        matters: FxHashSet::default(),
        values: kernel.values.map(|_| None),
        exits: FxHashMap::default(),
        spent: 0,
    };
    for stmt in Stmt::walk(&kernel.body).filter(|stmt| reads(stmt)) {
        let Some((access, _)) = stmt.access() else {
            continue;
        };
        let owner = proof.owner(access);
        proof.is_open[owner] =
            kernel.arrays[owner].space.is_shared() && !kernel.arrays[owner].skips_clearing;
    }
    proof.subjects = proof
        .is_open
        .iter()
        .filter(|&(_, &open)| open)
        .map(|(array, _)| array)
        .collect();
    if proof.subjects.is_empty() {
        return proof.read_first;
    }
    proof.find_what_matters();
    // Without a size, one lane whose ids are unknown stands for any.
    proof.block(
        &kernel.body,
        &mut State::new(size.map_or(1, |size| size.iter().product::<u32>() as usize)),
    );
    for (array, _) in kernel.arrays.iter().filter(|_| proof.spent > BUDGET) {
        proof.read_first[array] |= proof.is_open[array];
    }
    proof.read_first
}

fn reads(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Load(..))
        || matches!(stmt, Stmt::Atomic { op, .. } if *op != AtomicOp::Store)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Value(Value),
    Var(Var),
}

struct Proof<'a> {
    kernel: &'a KernelData,
    size: Option<[u32; 3]>,
    width: u32,
    /// Addresses for each array, apart from all others'.
    extents: Arena<Array, Range<u64>>,
    /// The arrays that were open at the start.
    subjects: Vec<Array>,
    /// Whether an array's fate is still to be decided.
    is_open: Arena<Array, bool>,
    read_first: Arena<Array, bool>,
    /// What decides which lanes touch which shared bytes. Nothing else is computed.
    matters: FxHashSet<Item>,
    values: Arena<Value, Option<Lanes>>,
    /// The lanes that have left each open label.
    exits: FxHashMap<Label, State>,
    spent: usize,
}

impl Proof<'_> {
    fn owner(&self, access: &Access) -> Array {
        self.kernel.arrays[access.array]
            .view_of
            .unwrap_or(access.array)
    }

    fn find_what_matters(&mut self) {
        let (mut sources, mut pending) = (FxHashMap::<Item, Vec<Item>>::default(), Vec::new());
        for stmt in Stmt::walk(&self.kernel.body) {
            let operands = stmt.operands().into_iter().map(Item::Value);
            match (stmt, stmt.access()) {
                (&Stmt::Let(value, _), _) => sources
                    .entry(Item::Value(value))
                    .or_default()
                    .extend(operands),
                (&(Stmt::Declare(var, _) | Stmt::Assign(var, _)), _) => {
                    sources.entry(Item::Var(var)).or_default().extend(operands)
                }
                (&Stmt::Read(value, var), _) => sources
                    .entry(Item::Value(value))
                    .or_default()
                    .push(Item::Var(var)),
                (Stmt::If { .. } | Stmt::For { .. }, _) => pending.extend(operands),
                (_, Some((access, _))) if self.is_open[self.owner(access)] => {
                    pending.extend(
                        access
                            .guard
                            .into_iter()
                            .chain([access.index])
                            .map(Item::Value),
                    );
                }
                _ => {}
            }
        }
        while let Some(item) = pending.pop() {
            self.matters.insert(item);
            pending.extend(sources.remove(&item).unwrap_or_default());
        }
    }

    /// Whether `stmt` touches an array of which this state does not yet tell all.
    fn is_telling(&self, stmt: &Stmt, state: &State) -> bool {
        let owner = stmt.access().map(|(access, _)| self.owner(access));
        owner
            .is_some_and(|owner| self.is_open[owner] && !state.settled.covers(&self.extents[owner]))
    }

    /// Whether any statement from here on could be telling.
    fn has_doubts(&self, state: &State) -> bool {
        self.subjects
            .iter()
            .any(|&array| self.is_open[array] && !state.settled.covers(&self.extents[array]))
    }

    fn block(&mut self, block: &[Stmt], state: &mut State) {
        for stmt in block {
            self.spent += 1;
            if self.spent > BUDGET || state.is_dead() {
                return;
            }
            self.statement(stmt, state);
        }
    }

    fn statement(&mut self, stmt: &Stmt, state: &mut State) {
        match *stmt {
            Stmt::Let(result, ref expr) if self.matters.contains(&Item::Value(result)) => {
                self.values[result] = self.evaluate(result, expr, state.alive.len());
                self.spent += self.values[result]
                    .as_ref()
                    .map_or(0, |lanes| lanes.0.len());
            }
            Stmt::Declare(var, value) | Stmt::Assign(var, value) => match &self.values[value] {
                Some(lanes) if self.matters.contains(&Item::Var(var)) => {
                    _ = state.vars.insert(var, lanes.clone())
                }
                _ => _ = state.vars.remove(&var),
            },
            Stmt::Read(result, var) => self.values[result] = state.vars.get(&var).cloned(),
            Stmt::Load(..) | Stmt::Store(..) | Stmt::Atomic { .. }
                if self.is_telling(stmt, state) =>
            {
                self.access(stmt, state)
            }
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => {
                self.spent += state.alive.len() / 4 + state.vars.len();
                let mut others = state.split(self.values[condition].as_ref());
                self.block(then, state);
                self.block(otherwise, &mut others);
                state.join(others);
            }
            Stmt::Block { label, ref body } => {
                self.block(body, state);
                self.rejoin(label, state);
            }
            Stmt::Loop { label, ref body } => self.repeat(label, None, body, state),
            Stmt::For {
                label,
                counter,
                start,
                end,
                ref body,
            } => self.repeat(label, Some([counter, start, end]), body, state),
            Stmt::Break(label) => self.exit(label, state.leave()),
            Stmt::Barrier(scope) if self.has_doubts(state) => {
                self.spent += state.own.iter().map(|own| own.len() + 1).sum::<usize>();
                if scope == Scope::Group {
                    state.settle();
                } else {
                    state.share(self.width as usize);
                    self.spent += state.own.iter().map(|own| own.len()).sum::<usize>();
                }
            }
            _ => {}
        }
    }

    fn exit(&mut self, label: Label, mut leaving: State) {
        self.rejoin(label, &mut leaving);
        self.exits.insert(label, leaving);
    }

    fn rejoin(&mut self, label: Label, state: &mut State) {
        self.spent += state.alive.len() / 4 + state.vars.len();
        self.exits
            .remove(&label)
            .into_iter()
            .for_each(|left| state.join(left));
    }

    /// `counting` is a counter, its start and its end.
    fn repeat(
        &mut self,
        label: Label,
        counting: Option<[Value; 3]>,
        body: &[Stmt],
        state: &mut State,
    ) {
        let bounds = counting
            .and_then(|[_, start, end]| self.values[start].clone().zip(self.values[end].clone()));
        for turn in 0..MAX_TURNS {
            // A lane that may have left and may have stayed shows that the course is unknown.
            let forked = self
                .exits
                .get(&label)
                .is_some_and(|left| left.lanes().any(|lane| state.alive[lane]));
            let pointless = !Stmt::walk(body).any(|stmt| self.is_telling(stmt, state));
            if forked
                || pointless
                || state.is_dead()
                || self.spent > BUDGET
                || counting.is_some() != bounds.is_some()
            {
                break;
            }
            if let (Some([counter, ..]), Some((start, end))) = (counting, &bounds) {
                let now = Lanes(
                    start
                        .0
                        .iter()
                        .map(|start| start + i128::from(turn))
                        .collect(),
                );
                let more = Lanes(
                    (0..now.0.len().max(end.0.len()))
                        .map(|lane| (now.at(lane) < end.at(lane)).into())
                        .collect(),
                );
                self.exit(label, state.split(Some(&more)));
                self.values[counter] = Some(now);
            }
            self.block(body, state);
        }
        for stmt in Stmt::walk(body) {
            self.spent += 1;
            if let Stmt::Assign(var, _) = stmt {
                state.vars.remove(var);
            }
        }
        if let Some([counter, ..]) = counting {
            self.exit(label, state.clone());
            self.values[counter] = None;
        }
        self.block(body, state);
        state.leave();
        self.rejoin(label, state);
    }

    fn access(&mut self, stmt: &Stmt, state: &mut State) {
        let Some((access, count)) = stmt.access() else {
            return;
        };
        let owner = self.owner(access);
        let size = access.scalar_in(&self.kernel.arrays[access.array]).size() as i128;
        let extent = self.extents[owner].clone();
        let bytes = |lane| {
            let row = self.values[access.index].as_ref()?.at(lane);
            let start = i128::from(extent.start)
                + (row * i128::from(access.stride) + i128::from(access.offset)) * size;
            let span =
                u64::try_from(start).ok()?..u64::try_from(start + count as i128 * size).ok()?;
            (extent.start <= span.start && span.end <= extent.end).then_some(span)
        };
        let runs = |lane| {
            access.guard.map_or(Some(true), |guard| {
                Some(self.values[guard].as_ref()?.at(lane) != 0)
            })
        };
        self.spent += 4 * state.alive.len();
        if reads(stmt) {
            let seen =
                |lane: usize, span| state.settled.covers(&span) || state.own[lane].covers(&span);
            if !state.lanes().all(|lane| {
                runs(lane) == Some(false) || seen(lane, bytes(lane).unwrap_or(extent.clone()))
            }) {
                (self.is_open[owner], self.read_first[owner]) = (false, true);
            }
        } else if self.values[access.index].is_some() {
            for (lane, own) in Rc::make_mut(&mut state.own).iter_mut().enumerate() {
                bytes(lane)
                    .filter(|_| state.alive[lane] && runs(lane) == Some(true))
                    .into_iter()
                    .for_each(|span| own.insert(span));
                self.spent += own.len() / 4;
            }
        }
    }

    fn evaluate(&self, result: Value, expr: &Expr, lanes: usize) -> Option<Lanes> {
        let scalar = Some(self.kernel.scalar(result)).filter(|scalar| !scalar.is_float())?;
        let operands = expr
            .operands()
            .iter()
            .map(|&x| self.values[x].as_ref())
            .collect::<Option<Vec<_>>>()?;
        let widest = operands
            .iter()
            .map(|operand| operand.0.len())
            .max()
            .unwrap_or(1);
        let wrapped = |lane| {
            let [x, y, z] =
                [0, 1, 2].map(|n| operands.get(n).map_or(0, |operand| operand.at(lane)));
            let exact = match *expr {
                Expr::Const(constant) => constant.to_int()?,
                Expr::Builtin(builtin) => self.builtin(builtin, lane as u32)?.into(),
                Expr::Unary(UnaryOp::Not, _) => !x,
                // Only a lane that is not there has a divisor of zero.
                Expr::Binary(op, left, _) => fold(op, self.kernel.scalar(left), x, y).unwrap_or(0),
                Expr::Select(..) => [z, y][usize::from(x != 0)],
                Expr::Cast(_) | Expr::Bitcast(_) => x,
                _ => return None,
            };
            Constant::from_bits(scalar, exact as u64).to_int()
        };
        (0..if let Expr::Builtin(_) = expr {
            lanes
        } else {
            widest
        })
            .map(wrapped)
            .collect::<Option<_>>()
            .map(Lanes)
    }

    fn builtin(&self, builtin: Builtin, lane: u32) -> Option<u32> {
        let size @ [x, y, _] = self.size?;
        Some(match builtin {
            Builtin::LocalId(axis) => [lane % x, lane / x % y, lane / x / y][usize::from(axis)],
            Builtin::GroupSize(axis) => size[usize::from(axis)],
            Builtin::LocalIndex => lane,
            Builtin::SubgroupId => lane / self.width,
            Builtin::Lane => lane % self.width,
            _ => return None,
        })
    }
}
