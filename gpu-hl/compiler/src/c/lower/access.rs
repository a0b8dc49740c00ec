//! Reading and writing places.

use super::arithmetic::convert;
use super::place::{Place, Slot, Storage, Subscript, stored};
use super::{Datum, Lowering, Number};
use crate::DType;
use crate::c::types::{Scalar, Type};
use crate::ir::{self, Access, BinaryOp, UnaryOp, Value};

/// A part at which a place may start, and when it does. Without a condition, it always does.
struct Choice {
    condition: Option<Value>,
    first: u32,
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, place: &Place<'_>) -> Datum {
        self.at_chosen_part(place, place.ty, |this, first| this.load_at(place, first))
    }

    /// Converts `value` and writes it. Returns what a read would now give.
    pub(super) fn store(&mut self, place: &Place<'_>, value: Datum) -> Datum {
        let (parts, value) = match (&place.storage, place.ty) {
            (&Storage::Operand { operand, .. }, Type::Scalar(scalar)) => {
                let parts = self.encode(operand, scalar, value.number());
                let value = self.decode(operand, scalar, &parts);
                (parts, value.into())
            }
            _ => {
                let value = self.converted(value, place.ty);
                (value.parts(), value)
            }
        };
        self.at_chosen_part(place, Type::Void, |this, first| {
            this.store_at(place, first, &parts);
            Datum::Void
        });
        value
    }

    /// Runs `access` for the part at which `place` starts, and gives its `result`. That is zero if
    /// a subscript is out of range. An array in a struct is kept in variables, so a subscript that
    /// is no constant chooses among them.
    pub(super) fn at_chosen_part(
        &mut self,
        place: &Place<'_>,
        result: Type,
        mut access: impl FnMut(&mut Self, u32) -> Datum,
    ) -> Datum {
        let mut choices = vec![Choice {
            condition: None,
            first: place.first,
        }];
        for &subscript in &place.subscripts {
            self.locate(place.span);
            choices = self.subscripted(&choices, subscript);
        }
        if let [
            Choice {
                condition: None,
                first,
            },
        ] = choices[..]
        {
            return access(self, first);
        }

        let result = self.new_variable("chosen", result);
        for Choice { condition, first } in choices {
            self.b
                .begin_if(condition.expect("one of several choices has a condition"));
            let value = access(self, first);
            self.set(&result, &value);
            self.b.end();
        }
        self.get(&result)
    }

    fn subscripted(
        &mut self,
        choices: &[Choice],
        Subscript {
            name,
            index,
            length,
            stride,
        }: Subscript<'_>,
    ) -> Vec<Choice> {
        let constant = self
            .integer_constant(index)
            .and_then(|index| u32::try_from(index).ok());
        if let Some(index) = constant.filter(|&index| index < length) {
            return choices
                .iter()
                .map(|choice| Choice {
                    first: choice.first + index * stride,
                    ..*choice
                })
                .collect();
        }
        let limit = self.b.int(ir::Scalar::U32, length.into());
        self.b.check_index(name, index, limit, 1);

        let mut finer = Vec::new();
        for position in 0..length {
            let is_here = self.b.with_int(BinaryOp::Eq, index, position.into());
            for choice in choices {
                let condition = choice
                    .condition
                    .map_or(is_here, |outer| self.b.and(outer, is_here));
                finer.push(Choice {
                    condition: Some(condition),
                    first: choice.first + position * stride,
                });
            }
        }
        finer
    }

    pub(super) fn load_at(&mut self, place: &Place<'_>, first: u32) -> Datum {
        let scalars = self.tree.parts(place.ty);
        let range = first as usize..first as usize + scalars.len();
        if !matches!(place.storage, Storage::Slots(_)) {
            self.locate(place.span);
        }
        let parts: Vec<_> = match place.storage {
            Storage::Slots(ref slots) => {
                let read = |&slot: &Slot| match slot {
                    Slot::Fixed(value) => value,
                    Slot::Variable(var) => self.b.read(var),
                };
                slots[range].iter().map(read).collect()
            }
            Storage::Numbers {
                array,
                index,
                width,
            } => self.b.load_many(
                Access::new(array, index, width).offset(first),
                scalars.len() as u32,
            ),
            Storage::Records { ref arrays, index } => arrays[range]
                .iter()
                .map(|&array| self.b.load(array, index))
                .collect(),
            Storage::Operand { operand, index } => {
                let Type::Scalar(scalar) = place.ty else {
                    unreachable!("an operand holds numbers")
                };
                let parts = self.environment.load(self.b, operand, index, range);
                return self.decode(operand, scalar, &parts).into();
            }
        };
        let parts = parts
            .into_iter()
            .zip(scalars)
            .map(|(part, scalar)| self.b.cast(part, scalar.in_ir()));
        Datum::new(place.ty, parts.collect())
    }

    /// For an operand, `parts` are as it stores them.
    pub(super) fn store_at(&mut self, place: &Place<'_>, first: u32, parts: &[Value]) {
        match place.storage {
            Storage::Slots(ref slots) => {
                for (&slot, &part) in slots[first as usize..].iter().zip(parts) {
                    let Slot::Variable(var) = slot else {
                        unreachable!("the parser notes every assignment")
                    };
                    self.b.assign(var, part);
                }
            }
            Storage::Numbers {
                array,
                index,
                width,
            } => {
                let parts = self.for_memory(place, parts);
                self.b
                    .store_many(Access::new(array, index, width).offset(first), &parts);
            }
            Storage::Records { ref arrays, index } => {
                for (&array, part) in arrays[first as usize..]
                    .iter()
                    .zip(self.for_memory(place, parts))
                {
                    self.b.store(array, index, part);
                }
            }
            Storage::Operand { operand, index } => {
                self.locate(place.span);
                self.environment.store(self.b, operand, index, first, parts);
            }
        }
    }

    /// Prepares a store of `parts` to a local array.
    fn for_memory(&mut self, place: &Place<'_>, parts: &[Value]) -> Vec<Value> {
        self.locate(place.span);
        let scalars = self.tree.parts(place.ty);
        parts
            .iter()
            .zip(scalars)
            .map(|(&part, scalar)| self.b.cast(part, stored(scalar)))
            .collect()
    }

    /// The number that an operand's stored `parts` stand for.
    pub(super) fn decode(&mut self, operand: usize, scalar: Scalar, parts: &[Value]) -> Number {
        match self.environment.dtype(operand) {
            DType::F16 => Number::real(scalar, self.b.unary(UnaryOp::HalfToFloat, parts[0])),
            DType::BF16 => Number::real(scalar, self.b.bf16_to_f32(parts[0])),
            _ => Number::from_parts(scalar, parts),
        }
    }

    /// A 16-bit float is rounded from the value's own type: by way of `float` it would round twice.
    fn encode(&mut self, operand: usize, scalar: Scalar, value: Number) -> Vec<Value> {
        match self.environment.dtype(operand) {
            DType::F16 => vec![self.b.to_f16(value.re)],
            DType::BF16 => vec![self.b.to_bf16(value.re)],
            _ => Datum::from(convert(self.b, value, scalar)).parts(),
        }
    }
}
