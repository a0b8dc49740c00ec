//! Bounds a loop's indices before it starts.
//!
//! The greatest value is worked out in 64 bits as if nothing wrapped. That is an upper bound,
//! because wrapping can only make a number without a sign smaller. A signed number must also be
//! shown not to be negative, which takes a condition of its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::can_be_copied;
use crate::ir::{BinaryOp, Block, Constant, Expr, KernelData, Scalar, Stmt, Value, ValueInfo};

/// A longer loop is not worth compiling twice.
const MAX_STATEMENTS: usize = 2048;
/// How deep an index is taken apart.
const MAX_DEPTH: u32 = 12;

/// The values of a kernel that are integer constants and not negative.
pub(super) type Constants = FxHashMap<Value, u64>;

/// What is computed before a loop.
pub(super) struct Precheck {
    pub statements: Block,
    pub condition: Value,
    /// The comparisons in the loop that always hold if `condition` does.
    pub proved: FxHashSet<Value>,
}

impl Precheck {
    /// Nothing unless `stmt` is an innermost counted loop with a check that can be moved out.
    pub(super) fn of(kernel: &mut KernelData, constants: &Constants, stmt: &Stmt) -> Option<Self> {
        let Stmt::For {
            counter,
            start,
            end,
            ref body,
            ..
        } = *stmt
        else {
            return None;
        };
        if !Stmt::walk(body)
            .enumerate()
            .all(|(position, stmt)| position < MAX_STATEMENTS && can_be_copied(stmt))
        {
            return None;
        }
        let mut inside = FxHashMap::default();
        for stmt in Stmt::walk(body) {
            let definition = if let Stmt::Let(_, expr) = stmt {
                Some(expr)
            } else {
                None
            };
            inside.extend(stmt.results().iter().map(|&result| (result, definition)));
        }
        inside.insert(counter, None);
        let mut bounder = Bounder {
            kernel,
            constants,
            inside,
            counter,
            counted: [start, end],
            hoisted: FxHashMap::default(),
            statements: Vec::new(),
            conditions: Vec::new(),
        };

        let mut proved = FxHashSet::default();
        for stmt in Stmt::walk(body) {
            if let Stmt::Check { ok, .. } = *stmt {
                let known = bounder.conditions.len();
                match bounder.prove(ok) {
                    Some(()) => _ = proved.insert(ok),
                    None => bounder.conditions.truncate(known),
                }
            }
        }
        let conditions = std::mem::take(&mut bounder.conditions);
        let condition = conditions
            .into_iter()
            .reduce(|x, y| bounder.binary(Scalar::Bool, BinaryOp::And, x, y))?;
        Some(Self {
            statements: bounder.statements,
            condition,
            proved,
        })
    }
}

/// A `U64` that a value of the loop never exceeds.
#[derive(Clone, Copy)]
struct Bound {
    value: Value,
    /// The most that the bound itself can be.
    most: u64,
}

/// Writes the statements that bound a loop's values.
struct Bounder<'a> {
    kernel: &'a mut KernelData,
    constants: &'a Constants,
    /// The values that the loop defines, each with its expression if it is one.
    inside: FxHashMap<Value, Option<&'a Expr>>,
    counter: Value,
    /// The counter's start and end.
    counted: [Value; 2],
    /// For values of the loop that have been looked at, a copy before the loop if they are the same
    /// in every turn.
    hoisted: FxHashMap<Value, Option<Value>>,
    statements: Block,
    /// All of these must hold for the bounds to be right.
    conditions: Vec<Value>,
}

impl Bounder<'_> {
    /// Adds conditions under which `ok` holds in every turn.
    fn prove(&mut self, ok: Value) -> Option<()> {
        let &Expr::Binary(BinaryOp::Lt, index, length) = (*self.inside.get(&ok)?)? else {
            return None;
        };
        let scalar = self.kernel.scalar(index);
        if !scalar.is_integer() || scalar.is_signed() {
            return None;
        }
        let length = self.invariant(length, MAX_DEPTH)?;
        let length = self.widened(length);
        let greatest = self.bound(index, MAX_DEPTH)?;
        let is_in_range = self.binary(Scalar::Bool, BinaryOp::Lt, greatest.value, length);
        self.conditions.push(is_in_range);
        Some(())
    }

    /// Under the conditions that it adds, `value` is from zero to the result in every turn.
    fn bound(&mut self, value: Value, depth: u32) -> Option<Bound> {
        let scalar = self.kernel.scalar(value);
        if !scalar.is_integer() {
            return None;
        }
        let bound = if value == self.counter {
            self.last_count()
        } else if let Some(invariant) = self.invariant(value, depth) {
            self.exactly(invariant, self.known(value))
        } else {
            self.bound_of_expression(self.inside[&value]?, depth.checked_sub(1)?)?
        };
        Some(if scalar.is_signed() {
            self.limited(bound, scalar.bounds().1 as u64)
        } else {
            bound
        })
    }

    fn bound_of_expression(&mut self, expr: &Expr, depth: u32) -> Option<Bound> {
        match *expr {
            Expr::Cast(x) => self.bound(x, depth),
            Expr::Binary(BinaryOp::Add, x, y) => {
                let x = self.bound_up_to(x, depth, u64::MAX / 2)?;
                let y = self.bound_up_to(y, depth, u64::MAX / 2)?;
                Some(Bound {
                    value: self.binary(Scalar::U64, BinaryOp::Add, x.value, y.value),
                    most: x.most + y.most,
                })
            }
            Expr::Binary(BinaryOp::Mul, x, y) => {
                let x = self.bound_up_to(x, depth, u32::MAX.into())?;
                let y = self.bound_up_to(y, depth, u32::MAX.into())?;
                Some(Bound {
                    value: self.binary(Scalar::U64, BinaryOp::Mul, x.value, y.value),
                    most: x.most * y.most,
                })
            }
            Expr::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), x, count) => {
                let count = self.known(count)?;
                if count >= self.kernel.scalar(x).bits().into() {
                    return None;
                }
                let is_left = op == BinaryOp::Shl;
                let x =
                    self.bound_up_to(x, depth, if is_left { u64::MAX >> count } else { u64::MAX })?;
                let most = if is_left {
                    x.most << count
                } else {
                    x.most >> count
                };
                let count = self.constant(count);
                Some(Bound {
                    value: self.binary(Scalar::U64, op, x.value, count),
                    most,
                })
            }
            _ => None,
        }
    }

    fn bound_up_to(&mut self, value: Value, depth: u32, most: u64) -> Option<Bound> {
        let bound = self.bound(value, depth)?;
        Some(self.limited(bound, most))
    }

    /// The counter's greatest value. In a loop of no turns it means nothing, and then no version
    /// runs.
    fn last_count(&mut self) -> Bound {
        let [start, end] = self.counted;
        let scalar = self.kernel.scalar(start);
        if scalar.is_signed() {
            let start = self.exactly(start, None);
            self.limited(start, scalar.bounds().1 as u64);
        }
        let end = self.exactly(end, None);
        let one = self.constant(1);
        Bound {
            value: self.binary(Scalar::U64, BinaryOp::Sub, end.value, one),
            most: end.most,
        }
    }

    /// `invariant` as its own bound. A negative number becomes so great that it fails the limit of
    /// its type.
    fn exactly(&mut self, invariant: Value, known: Option<u64>) -> Bound {
        let scalar = self.kernel.scalar(invariant);
        let of_type = if scalar.is_signed() {
            u64::MAX
        } else {
            scalar.bounds().1 as u64
        };
        Bound {
            value: self.widened(invariant),
            most: known.unwrap_or(of_type),
        }
    }

    /// Adds the condition that `bound` is at most `most`, unless it must be.
    fn limited(&mut self, bound: Bound, most: u64) -> Bound {
        if bound.most > most {
            let limit = self.constant(most);
            let is_within = self.binary(Scalar::Bool, BinaryOp::Le, bound.value, limit);
            self.conditions.push(is_within);
        }
        Bound {
            most: bound.most.min(most),
            ..bound
        }
    }

    /// `value` as it can be had before the loop, if it is the same in every turn.
    fn invariant(&mut self, value: Value, depth: u32) -> Option<Value> {
        let Some(&definition) = self.inside.get(&value) else {
            return Some(value);
        };
        if let Some(&hoisted) = self.hoisted.get(&value) {
            return hoisted;
        }
        let depth = depth.checked_sub(1)?;
        let expr = definition.and_then(|expr| match *expr {
            Expr::Const(_) | Expr::Param(_) | Expr::Length(_) | Expr::Builtin(_) => {
                Some(expr.clone())
            }
            Expr::Cast(x) => Some(Expr::Cast(self.invariant(x, depth)?)),
            // A divisor may be known not to be zero only within a branch of the loop.
            Expr::Binary(op, x, y) if !op.is_division() || self.known(y).is_some_and(|y| y > 0) => {
                Some(Expr::Binary(
                    op,
                    self.invariant(x, depth)?,
                    self.invariant(y, depth)?,
                ))
            }
            _ => None,
        });
        let hoisted = expr.map(|expr| self.emit(self.kernel.scalar(value), expr));
        self.hoisted.insert(value, hoisted);
        hoisted
    }

    fn known(&self, value: Value) -> Option<u64> {
        self.constants.get(&value).copied()
    }

    fn widened(&mut self, value: Value) -> Value {
        if self.kernel.scalar(value) == Scalar::U64 {
            value
        } else {
            self.emit(Scalar::U64, Expr::Cast(value))
        }
    }

    fn constant(&mut self, number: u64) -> Value {
        self.emit(Scalar::U64, Expr::Const(Constant::from(number)))
    }

    fn binary(&mut self, scalar: Scalar, op: BinaryOp, x: Value, y: Value) -> Value {
        self.emit(scalar, Expr::Binary(op, x, y))
    }

    fn emit(&mut self, scalar: Scalar, expr: Expr) -> Value {
        let value = self.kernel.values.push(ValueInfo {
            scalar,
            name: None,
            exact: false,
        });
        self.statements.push(Stmt::Let(value, expr));
        value
    }
}
