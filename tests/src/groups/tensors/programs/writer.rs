//! Writes down a program's steps, and computes the model as it goes, so that each choice can depend
//! on the shapes and the sizes of the values so far.

use gpu_hl::DType;

use super::language::{Arithmetic, Operation, Reduction, Step, Subscript, Value};
use super::model::{self, Model};
use crate::groups::tensors::dice::Dice;

/// Every whole number up to this is an `f32`.
const EXACT: i64 = 1 << 24;

pub(super) struct Program {
    /// The type of all of its tensors.
    pub dtype: DType,
    pub steps: Vec<Step>,
    /// What each value must be.
    pub values: Vec<Model>,
}

pub(super) struct Writer {
    pub program: Program,
    pub dice: Dice,
    /// About the most elements in a value.
    pub size: usize,
    /// The values that have not been dropped, oldest first.
    pub live: Vec<Value>,
}

impl Writer {
    pub(super) fn shape(&self, x: Value) -> Vec<usize> {
        self.program.values[x.0].shape().to_vec()
    }

    pub(super) fn len(&self, x: Value) -> usize {
        self.program.values[x.0].len()
    }

    pub(super) fn define(&mut self, operation: Operation) -> Value {
        let value = Value(self.program.values.len());
        let model = model::compute(&operation, &self.program.values);
        self.program.values.push(model);
        self.program.steps.push(Step::Let(value, operation));
        self.live.push(value);
        value
    }

    pub(super) fn release(&mut self, x: Value) {
        if self.live.contains(&x) {
            self.live.retain(|&other| other != x);
            self.program.steps.push(Step::Drop(x));
        }
    }

    /// Drops all values that `work` defines but its result, as a function in Rust would.
    pub(super) fn scope(&mut self, work: impl FnOnce(&mut Self) -> Value) -> Value {
        let first = Value(self.program.values.len());
        let result = work(self);
        for value in self.live.clone() {
            if value >= first && value != result {
                self.release(value);
            }
        }
        result
    }

    pub(super) fn input(&mut self, shape: &[usize]) -> Value {
        let own = self.program.dtype;
        let stored = self
            .dice
            .pick(&[own, own, own, own, own, DType::I8, DType::I16, DType::F16]);
        let seed = self.dice.bits();
        self.define(Operation::Input {
            shape: shape.to_vec(),
            seed,
            stored,
        })
    }

    /// `x`, or its remainder if an element's magnitude is over `limit`.
    pub(super) fn bounded(&mut self, x: Value, limit: i64) -> Value {
        if self.program.values[x.0].iter().all(|x| x.abs() <= limit) {
            return x;
        }
        self.define(Operation::WithScalar(
            Arithmetic::Remainder,
            x,
            limit.min(13),
        ))
    }

    /// `x`, made so small that any sum of `terms` of its elements is exact.
    pub(super) fn summable(&mut self, x: Value, terms: usize) -> Value {
        self.bounded(x, EXACT / terms as i64)
    }

    /// `x`, made so small that any sum of `terms` products of such elements is exact.
    pub(super) fn multipliable(&mut self, x: Value, terms: usize) -> Value {
        self.bounded(x, (EXACT / terms as i64).isqrt())
    }

    pub(super) fn binary(&mut self, arithmetic: Arithmetic, x: Value, y: Value) -> Value {
        let [x, y] = [x, y].map(|operand| match arithmetic {
            Arithmetic::Multiply => self.multipliable(operand, 1),
            _ => self.summable(operand, 2),
        });
        self.define(Operation::Binary(arithmetic, x, y))
    }

    pub(super) fn reduce(
        &mut self,
        reduction: Reduction,
        mut x: Value,
        axes: &[usize],
        keeps_dims: bool,
    ) -> Value {
        if reduction == Reduction::Sum {
            let shape = self.shape(x);
            x = self.summable(x, axes.iter().map(|&axis| shape[axis]).product());
        }
        self.define(Operation::Reduce {
            reduction,
            x,
            axes: axes.to_vec(),
            keeps_dims,
        })
    }

    /// The subscripts that take all of `x`.
    pub(super) fn whole(&self, x: Value) -> Vec<Subscript> {
        self.shape(x)
            .into_iter()
            .map(|extent| Subscript::run(0, extent))
            .collect()
    }

    /// The view of `x` with `subscript` along one axis.
    pub(super) fn slice_along(&mut self, x: Value, axis: usize, subscript: Subscript) -> Value {
        let mut at = self.whole(x);
        at[axis] = subscript;
        self.define(Operation::Slice(x, at))
    }
}
