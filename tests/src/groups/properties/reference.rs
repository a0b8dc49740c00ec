//! Runs a generated program for one element, by walking its tree. It uses nothing of gpu-hl.

use super::syntax::{CELLS, Expression, Loop, Place, Program, Statement};
use super::value::{Type, Value};

/// The elements of each type's input, in the order of the types. All are equally long.
pub(super) type Inputs = [Vec<Value>];

/// What a launch may report.
#[derive(Debug, PartialEq)]
pub(super) enum Mistake {
    OutOfRange {
        array: String,
        index: i128,
        length: usize,
    },
    DivisionByZero,
}

/// The program's results, or nothing if it returns before it stores them.
pub(super) fn run(
    program: &Program,
    inputs: &Inputs,
    idx: usize,
    mistakes: &mut Vec<Mistake>,
) -> Option<Vec<Value>> {
    let mut slots: Vec<_> = inputs.iter().map(|input| input[idx]).collect();
    slots.extend([Value::integer(Type::I32, 0); 1 + CELLS]);
    let mut machine = Machine {
        inputs,
        idx,
        counter: 0,
        slots,
        mistakes,
    };
    (machine.block(&program.body) != Err(Jump::Return)).then(|| {
        program
            .results
            .iter()
            .map(|result| machine.evaluate(result))
            .collect()
    })
}

struct Machine<'a> {
    inputs: &'a Inputs,
    idx: usize,
    counter: i128,
    /// The variables, then `t`, then the cells.
    slots: Vec<Value>,
    mistakes: &'a mut Vec<Mistake>,
}

#[derive(PartialEq)]
enum Jump {
    Break,
    Continue,
    Return,
}

impl Machine<'_> {
    fn block(&mut self, statements: &[Statement]) -> Result<(), Jump> {
        statements
            .iter()
            .try_for_each(|statement| self.execute(statement))
    }

    fn execute(&mut self, statement: &Statement) -> Result<(), Jump> {
        match statement {
            Statement::Evaluate(expression) => {
                self.evaluate(expression);
                Ok(())
            }
            Statement::If(condition, then, otherwise) => {
                let taken = if self.evaluate(condition).is_true() {
                    then
                } else {
                    otherwise
                };
                self.block(taken)
            }
            Statement::Loop(kind, limit, body) => {
                let outer = std::mem::take(&mut self.counter);
                let ending = self.repeat(*kind, limit, body);
                self.counter = outer;
                ending
            }
            Statement::Switch(selector, arms) => {
                let label =
                    usize::try_from(self.evaluate(selector).as_integer()).unwrap_or(usize::MAX);
                match arms[label.min(arms.len() - 1)..]
                    .iter()
                    .try_for_each(|arm| self.block(arm))
                {
                    Err(Jump::Break) => Ok(()),
                    ending => ending,
                }
            }
            Statement::Break => Err(Jump::Break),
            Statement::Continue => Err(Jump::Continue),
            Statement::Return => Err(Jump::Return),
        }
    }

    fn repeat(&mut self, kind: Loop, limit: &Expression, body: &[Statement]) -> Result<(), Jump> {
        while matches!((kind, self.counter), (Loop::Do, 0))
            || self.counter < self.evaluate(limit).as_integer()
        {
            match self.block(body) {
                Ok(()) | Err(Jump::Continue) => self.counter += 1,
                Err(Jump::Break) => break,
                Err(Jump::Return) => return Err(Jump::Return),
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Literal(value) => *value,
            Expression::Idx => Value::integer(Type::I64, self.idx as i128),
            Expression::Count => Value::integer(Type::I64, self.inputs[0].len() as i128),
            Expression::Counter => Value::integer(Type::I32, self.counter),
            Expression::Input(ty, index) => {
                let input = &self.inputs[*ty as usize];
                let index = self.index(&format!("a_{}", ty.short()), index, input.len());
                index.map_or(Value::integer(*ty, 0), |index| input[index])
            }
            Expression::Read(place) => self.update(place, |_, old| old).0,
            Expression::Assign(place, None, value) => {
                self.update(place, |machine, _| machine.evaluate(value)).1
            }
            Expression::Assign(place, Some(operator), value) => {
                let combine = |machine: &mut Self, old| {
                    let value = machine.evaluate(value);
                    machine.binary(old, operator, value)
                };
                self.update(place, combine).1
            }
            Expression::PostIncrement(place) => {
                self.update(place, |machine, old| {
                    machine.binary(old, "+", Value::truth(true))
                })
                .0
            }
            Expression::Cast(ty, operand) => self.evaluate(operand).to(*ty),
            Expression::Unary(operator, operand) => self.evaluate(operand).unary(operator),
            Expression::Binary(operator, operands) => {
                let left = self.evaluate(&operands[0]);
                let mut right = || self.evaluate(&operands[1]);
                match *operator {
                    "," => right(),
                    "&&" => Value::truth(left.is_true() && right().is_true()),
                    "||" => Value::truth(left.is_true() || right().is_true()),
                    _ => {
                        let right = right();
                        self.binary(left, operator, right)
                    }
                }
            }
            Expression::Choose(operands) => {
                let taken = if self.evaluate(&operands[0]).is_true() {
                    1
                } else {
                    2
                };
                self.evaluate(&operands[taken]).to(expression.ty())
            }
            Expression::Call(function, arguments) => Value::call(
                function,
                &arguments
                    .iter()
                    .map(|argument| self.evaluate(argument))
                    .collect::<Vec<_>>(),
            ),
        }
    }

    fn binary(&mut self, left: Value, operator: &str, right: Value) -> Value {
        left.binary(operator, right).unwrap_or_else(|| {
            self.mistakes.push(Mistake::DivisionByZero);
            Value::integer(left.ty().common(right.ty()), 0)
        })
    }

    fn index(&mut self, array: &str, index: &Expression, length: usize) -> Option<usize> {
        let index = self.evaluate(index).to(Type::I64).as_integer();
        let inside = usize::try_from(index).ok().filter(|&index| index < length);
        if inside.is_none() {
            self.mistakes.push(Mistake::OutOfRange {
                array: array.into(),
                index,
                length,
            });
        }
        inside
    }

    /// Gives the old value and the new.
    fn update(
        &mut self,
        place: &Place,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> (Value, Value) {
        let slot = match place {
            Place::Variable(ty) => Some(*ty as usize),
            Place::Temporary => Some(self.inputs.len()),
            Place::Cell(index) => self
                .index("cells", index, CELLS)
                .map(|cell| self.inputs.len() + 1 + cell),
        };
        let old = slot.map_or(Value::integer(place.ty(), 0), |slot| self.slots[slot]);
        let new = change(self, old).to(place.ty());
        if let Some(slot) = slot {
            self.slots[slot] = new;
        }
        (old, new)
    }
}
