//! The value of an expression at a point.

use smallvec::{SmallVec, smallvec};

use super::lanes::Point;
use super::{Emitter, Key, Values};
use crate::DType;
use crate::generator::function::{Parts, Signature, from_stored, scalar_of, to_stored};
use crate::generator::reducer::Reduction;
use crate::generator::spec::Number;
use crate::generator::{Expr, ExprId, Index, Place, Reducer};
use crate::ir::{BinaryOp, Builder, Scalar, Value};

impl Emitter<'_> {
    /// The parts of an expression that is no term.
    pub(super) fn value(&mut self, point: &mut Point, id: ExprId) -> Values {
        if let Some(values) = &point.values[id.position()] {
            return values.clone();
        }
        let values = self.compute(point, id);
        point.values[id.position()] = Some(values.clone());
        values
    }

    pub(super) fn operands(&mut self, point: &mut Point, operands: &[ExprId]) -> Vec<Parts> {
        operands
            .iter()
            .map(|&operand| self.value(point, operand)[..].into())
            .collect()
    }

    pub(super) fn reduction(&self, reducer: Reducer, operands: &[ExprId]) -> Reduction {
        Reduction {
            reducer,
            dtype: self.program.dtype(operands[0]),
            word: self.spec.word,
            is_on_processor: self.target.is_processor(),
        }
    }

    fn compute(&mut self, point: &mut Point, id: ExprId) -> Values {
        let dtype = self.program.dtype(id);
        match *self.program.expr(id) {
            Expr::Position(ref index) => {
                let position = self.index_value(point, index);
                smallvec![self.cast(position, Scalar::I64)]
            }
            Expr::Inside(ref index, end) => {
                let position = self.index_value(point, index);
                let end = self.number(end);
                smallvec![self.is_below(position, end)]
            }
            Expr::Scalar(scalar) => self.scalars[scalar][..].into(),
            Expr::Load {
                buffer,
                ref address,
                may_miss,
            } => self.load(point, buffer, address, may_miss),
            Expr::Apply {
                function,
                ref operands,
                guard,
                place,
            } => {
                let signature = Signature {
                    operand: self.program.dtype(operands[0]),
                    result: dtype,
                };
                let operands = self.operands(point, operands);
                let guard = guard.map(|guard| self.value(point, guard)[0]);
                self.once(
                    Key::Apply(function, signature, flatten(&operands, guard)),
                    |this| {
                        guarded(this.b, guard, place, dtype, |b| {
                            function.emit(b, signature, &operands)
                        })
                    },
                )
            }
            Expr::Fold {
                reducer,
                ref operands,
                guard,
                place,
            } => {
                let reduction = self.reduction(reducer, operands);
                let operands = self.operands(point, operands);
                let guard = guard.map(|guard| self.value(point, guard)[0]);
                self.once(Key::Fold(reducer, flatten(&operands, guard)), |this| {
                    guarded(this.b, guard, place, dtype, |b| {
                        fold(b, reduction, &operands)
                    })
                })
            }
            Expr::Call {
                callee,
                ref operands,
                guard,
            } => self.call(point, id, callee, operands, guard),
            Expr::Returned {
                call,
                first,
                choices,
                ref choice,
            } => {
                let returned = self.value(point, call);
                self.choose(point, &returned[first..], dtype, choices, choice)
            }
            _ => unreachable!(
                "terms are parts of indices, and a pass has given a reduction or a transform its value"
            ),
        }
    }

    pub(super) fn index_value(&mut self, point: &mut Point, index: &Index<Number>) -> Value {
        let linear = self.index(point, index);
        self.total(linear)
    }

    fn call(
        &mut self,
        point: &mut Point,
        id: ExprId,
        callee: usize,
        operands: &[ExprId],
        guard: Option<ExprId>,
    ) -> Values {
        let dtypes: Vec<_> = operands
            .iter()
            .map(|&operand| self.program.dtype(operand))
            .collect();
        let operands = self.operands(point, operands);
        let mut guard = guard.map(|guard| self.value(point, guard)[0]);
        let has_effects = self.program.effects.contains(&id);
        if has_effects {
            guard = self.both(guard, point.is_own);
        }

        let emit = |this: &mut Self| {
            let mut scalars = Vec::new();
            for (parts, &dtype) in operands.iter().zip(&dtypes) {
                let passed = |&part: &Value| match dtype {
                    DType::Bool => part,
                    _ => to_stored(this.b, part, dtype),
                };
                scalars.extend(parts.iter().map(passed));
            }
            let routine = &this.routines[callee];
            let Some(guard) = guard else {
                return routine(this.b, &scalars).into();
            };
            let results = &this.program.callees[callee].results;
            only_if(this.b, guard, results, |b| routine(b, &scalars).into())
        };
        if has_effects {
            return emit(self);
        }
        self.once(Key::Call(callee, flatten(&operands, guard)), emit)
    }

    /// The element number `choice` among the first `choices` in `returned`.
    fn choose(
        &mut self,
        point: &mut Point,
        returned: &[Value],
        dtype: DType,
        choices: usize,
        choice: &Index<Number>,
    ) -> Values {
        let mut elements = returned
            .chunks(dtype.layout().width() as usize)
            .take(choices);
        let choice = self.index(point, choice);
        let mut chosen: Parts = SmallVec::new();
        if choice.variable.is_none() {
            // A point outside its tensor may choose anything.
            let number = choice.constant.clamp(0, choices as i64 - 1) as usize;
            chosen.extend(elements.nth(number).into_iter().flatten().copied());
        } else {
            let choice = self.total(choice);
            chosen.extend(elements.next().into_iter().flatten().copied());
            for (element, number) in elements.zip(1..) {
                let is_chosen = self.with_constant(BinaryOp::Eq, choice, number);
                for (chosen, &scalar) in chosen.iter_mut().zip(element) {
                    *chosen = self.select(is_chosen, scalar, *chosen);
                }
            }
        }
        self.once(Key::Element(dtype, chosen.clone()), |this| {
            chosen
                .iter()
                .map(|&scalar| from_stored(this.b, scalar, dtype))
                .collect()
        })
    }
}

fn flatten(operands: &[Parts], guard: Option<Value>) -> Values {
    operands.iter().flatten().copied().chain(guard).collect()
}

/// The element of `dtype` that `compute` gives, whose faults are blamed on `place`. It is zero, and
/// no fault, where `guard` is false.
fn guarded(
    b: &mut Builder,
    guard: Option<Value>,
    place: Option<Place>,
    dtype: DType,
    compute: impl FnOnce(&mut Builder) -> Parts,
) -> Values {
    let placed = |b: &mut Builder| {
        if let Some(place) = place {
            b.at(place.file(), place.line());
        }
        compute(b)[..].into()
    };
    match guard {
        Some(guard) => only_if(
            b,
            guard,
            &vec![scalar_of(dtype); dtype.layout().width() as usize],
            placed,
        ),
        None => placed(b),
    }
}

/// What `compute` gives where `guard` holds, and else zeros of the types `scalars`.
pub(super) fn only_if(
    b: &mut Builder,
    guard: Value,
    scalars: &[Scalar],
    compute: impl FnOnce(&mut Builder) -> Values,
) -> Values {
    let declare = |&scalar: &Scalar| {
        let zero = b.int(scalar, 0);
        b.var("result", zero)
    };
    let results: Vec<_> = scalars.iter().map(declare).collect();
    b.when(guard, |b| {
        for (&result, value) in results.iter().zip(compute(b)) {
            b.assign(result, value);
        }
    });
    results.into_iter().map(|result| b.read(result)).collect()
}

/// The reduction of the items that `operands` are, one after another.
fn fold(b: &mut Builder, reduction: Reduction, operands: &[Parts]) -> Parts {
    let mut items = operands.chunks(reduction.reducer.arity());
    let first = items.next().expect("a fold has an item");
    let mut total = reduction.of_item(b, first);
    for item in items {
        total = reduction.with_item(b, &total, item);
    }
    reduction.finish(b, &total)
}
