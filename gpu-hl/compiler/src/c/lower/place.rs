//! Where locals live, and which part of what an expression stands for.

use std::rc::Rc;

use super::arithmetic::convert;
use super::{Datum, Lowering};
use crate::c::ast::{AXES, Array, Expr, ExprId, LocalId, Part};
use crate::c::record;
use crate::c::source::Span;
use crate::c::types::{Scalar, Type};
use crate::ir::{self, BinaryOp, Layout, Value, Var};

#[derive(Clone)]
pub(super) enum Binding<'a> {
    /// A variable, all the coordinates, or what a pointer or a reference leads to.
    Place(Place<'a>),
    /// A local array: one private array of numbers, or one for each part of a struct.
    Memory(Rc<[ir::Array]>),
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Fixed(Value),
    Variable(Var),
}

/// A variable, an element, or something within either, with its indices computed.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub storage: Storage,
    /// The type that it is read as.
    pub ty: Type,
    /// Its first part within the variable or element, before the subscripts are added.
    pub first: u32,
    pub subscripts: Vec<Subscript<'a>>,
    neighbours: Neighbours<'a>,
    pub span: Span,
}

#[derive(Clone)]
pub(super) enum Storage {
    /// One for each part, or for each axis of coordinates.
    Slots(Rc<[Slot]>),
    /// An element of a local array of numbers that have `width` parts.
    Numbers {
        array: ir::Array,
        index: Value,
        width: u32,
    },
    /// An element of a local array of structs.
    Records {
        arrays: Rc<[ir::Array]>,
        index: Value,
    },
    Operand {
        operand: usize,
        index: Value,
    },
}

/// An index into an array within a struct.
#[derive(Clone, Copy)]
pub(super) struct Subscript<'a> {
    pub name: &'a str,
    pub index: Value,
    pub length: u32,
    /// The parts from one element to the next.
    pub stride: u32,
}

/// What an index of a pointer to a place moves along.
#[derive(Clone, Copy)]
enum Neighbours<'a> {
    /// The index of the storage.
    Elements,
    LastSubscript,
    /// Nothing, so the only index is 0. Any other is reported under this name.
    None(&'a str),
}

/// The IR has no arrays of `Bool`.
pub(super) fn stored(scalar: Scalar) -> ir::Scalar {
    scalar.max(Scalar::I8).in_ir()
}

impl<'a> Place<'a> {
    fn new(storage: Storage, ty: Type, neighbours: Neighbours<'a>, span: Span) -> Self {
        Self {
            storage,
            ty,
            first: 0,
            subscripts: Vec::new(),
            neighbours,
            span,
        }
    }

    /// What has the type `ty` and starts `offset` parts into this place.
    fn within(self, name: &'a str, offset: u32, ty: Type) -> Self {
        Self {
            ty,
            first: self.first + offset,
            neighbours: Neighbours::None(name),
            ..self
        }
    }
}

impl<'a> Lowering<'a> {
    /// Starts the life of a local that is no array, with a value of its type.
    pub(super) fn bind(&mut self, id: LocalId, value: Datum) {
        let local = &self.tree[id];
        let slots = value
            .parts()
            .into_iter()
            .enumerate()
            .map(|(position, part)| {
                let name = match &value {
                    Datum::Number(number) if number.im.is_some() => {
                        format!("{}_{}", local.name, ["re", "im"][position])
                    }
                    Datum::Record(_) => format!("{}_{position}", local.name),
                    _ => local.name.clone(),
                };
                self.slot(&name, part, local.assigned)
            });
        let slots = slots.collect();
        self.bind_slots(id, slots);
    }

    fn bind_slots(&mut self, id: LocalId, slots: Rc<[Slot]>) {
        let local = &self.tree[id];
        let ty = self.typing.resolve(local.ty);
        self.bind_place(
            id,
            Place::new(
                Storage::Slots(slots),
                ty,
                Neighbours::None(&local.name),
                Span::default(),
            ),
        );
    }

    pub(super) fn bind_place(&mut self, id: LocalId, place: Place<'a>) {
        self.bindings[id.0] = Some(Binding::Place(place));
    }

    fn slot(&mut self, name: &str, value: Value, assigned: bool) -> Slot {
        if assigned {
            Slot::Variable(self.b.var(name, value))
        } else {
            Slot::Fixed(self.b.name(value, name))
        }
    }

    /// Starts the life of any local, at zero.
    pub(super) fn bind_zero(&mut self, id: LocalId) {
        let local = &self.tree[id];
        let ty = self.typing.resolve(local.ty);
        if local.in_memory {
            let layouts = match ty {
                Type::Scalar(scalar) => vec![Layout::new(stored(scalar), scalar.parts())],
                _ => self
                    .tree
                    .parts(ty)
                    .into_iter()
                    .map(|part| stored(part).into())
                    .collect(),
            };
            let length = local.length_after(0) as u32;
            let arrays = layouts
                .into_iter()
                .map(|layout| self.b.private(&local.name, layout, length));
            self.bindings[id.0] = Some(Binding::Memory(arrays.collect()));
            return;
        }
        let zero = self.zero(ty);
        if local.is_coordinates {
            self.bind_axes(id, [zero.number().re; AXES as usize])
        } else {
            self.bind(id, zero)
        }
    }

    /// Starts the life of coordinates that are not in memory.
    pub(super) fn bind_axes(&mut self, id: LocalId, coordinates: [Value; AXES as usize]) {
        let local = &self.tree[id];
        let slots = coordinates.into_iter().enumerate().map(|(axis, value)| {
            let assigned = local.in_switch || local.assigned_axes >> axis & 1 == 1;
            self.slot(&format!("{}_{axis}", local.name), value, assigned)
        });
        let slots = slots.collect();
        self.bind_slots(id, slots);
    }

    fn binding(&self, id: LocalId) -> Binding<'a> {
        self.bindings[id.0]
            .clone()
            .expect("a local is declared before it is used")
    }

    /// What has the type `ty` and is at a constant `offset` in a local, counted as for its
    /// initialisers.
    pub(super) fn place_at(&mut self, id: LocalId, offset: u32, ty: Type, span: Span) -> Place<'a> {
        let local = &self.tree[id];
        match self.binding(id) {
            Binding::Place(place) => Place { span, ..place }.within(&local.name, offset, ty),
            Binding::Memory(arrays) => {
                let width = self.tree.width(local.ty);
                let index = self.b.constant(i64::from(offset / width));
                element(arrays, index, self.typing.resolve(local.ty), span).within(
                    &local.name,
                    offset % width,
                    ty,
                )
            }
        }
    }

    /// The place that `id` stands for, if it is one. If not, nothing is emitted.
    pub(super) fn place(&mut self, id: ExprId) -> Option<Place<'a>> {
        let tree = self.tree;
        let span = tree[id].span;
        let ty = self.typing.of(id);
        Some(match &tree[id].expr {
            Expr::Local(local) => match self.binding(*local) {
                Binding::Place(place) => Place { span, ..place },
                Binding::Memory(_) => unreachable!("an array has no value"),
            },
            Expr::Part(whole, Part::Real) => self.place_or_copy(*whole).within("re", 0, ty),
            Expr::Part(whole, Part::Imaginary) => self.place_or_copy(*whole).within("im", 1, ty),
            Expr::Member(whole, position, indices) => self.member(*whole, *position, indices),
            Expr::Offset(start, distance) => {
                let start = self.place_or_copy(*start);
                let distance = self.index(*distance);
                self.moved(Place { span, ..start }, distance)
            }
            &Expr::Element(Array::Operand(operand), ref indices) => Place::new(
                Storage::Operand {
                    operand,
                    index: self.index(indices[0]),
                },
                ty,
                Neighbours::Elements,
                span,
            ),
            Expr::Element(Array::Local(local), indices) => match self.binding(*local) {
                Binding::Place(_) => {
                    self.place_at(*local, tree[indices[0]].constant? as u32, ty, span)
                }
                Binding::Memory(arrays) => {
                    let indices: Vec<_> = indices.iter().map(|&index| self.index(index)).collect();
                    element(arrays, self.flatten(*local, &indices, span), ty, span)
                }
            },
            Expr::Element(Array::Shape, indices) if tree[indices[0]].constant.is_none() => {
                element([self.shape?].into(), self.index(indices[0]), ty, span)
            }
            _ => return None,
        })
    }

    /// The place that `id` stands for, or else a new one that holds its value.
    pub(super) fn place_or_copy(&mut self, id: ExprId) -> Place<'a> {
        self.place(id).unwrap_or_else(|| {
            let ty = self.typing.of(id);
            let value = self.evaluate(id);
            let slots = self
                .converted(value, ty)
                .parts()
                .into_iter()
                .map(Slot::Fixed);
            Place::new(
                Storage::Slots(slots.collect()),
                ty,
                Neighbours::None("value"),
                self.tree[id].span,
            )
        })
    }

    /// The place for a pointer or a reference. A `const` reference is to a copy only if the types
    /// differ.
    pub(super) fn referent(&mut self, id: ExprId) -> Place<'a> {
        match self.tree[id].expr {
            Expr::Convert(_, value) if self.typing.of(value) == self.typing.of(id) => {
                self.place_or_copy(value)
            }
            _ => self.place_or_copy(id),
        }
    }

    fn member(&mut self, whole: ExprId, position: usize, indices: &[ExprId]) -> Place<'a> {
        let member = self.typing.member(self.tree, whole, position);
        let mut place = self.place_or_copy(whole).within(
            &member.name,
            member.first,
            self.typing.resolve(member.ty),
        );
        for (axis, &index) in indices.iter().enumerate() {
            let stride =
                record::length(&member.dimensions[axis + 1..]) as u32 * self.tree.width(member.ty);
            let index = self.index(index);
            place.subscripts.push(Subscript {
                name: &member.name,
                index,
                length: member.dimensions[axis],
                stride,
            });
            place.neighbours = Neighbours::LastSubscript;
        }
        place
    }

    /// The place that is `distance` elements after `place`.
    fn moved(&mut self, mut place: Place<'a>, distance: Value) -> Place<'a> {
        let index = match (
            place.neighbours,
            &mut place.storage,
            place.subscripts.last_mut(),
        ) {
            (Neighbours::None(name), ..) => {
                place.subscripts.push(Subscript {
                    name,
                    index: distance,
                    length: 1,
                    stride: 0,
                });
                return Place {
                    neighbours: Neighbours::LastSubscript,
                    ..place
                };
            }
            (Neighbours::LastSubscript, _, Some(Subscript { index, .. }))
            | (
                _,
                Storage::Numbers { index, .. }
                | Storage::Records { index, .. }
                | Storage::Operand { index, .. },
                _,
            ) => index,
            _ => unreachable!("a place with neighbours has an index"),
        };
        // A constant stays one, so that its access needs no choice at run time.
        *index = match (
            self.integer_constant(*index),
            self.integer_constant(distance),
        ) {
            (Some(start), Some(distance)) => self.b.int(ir::Scalar::I64, start + distance),
            (Some(0), None) => distance,
            (None, Some(0)) => *index,
            _ => self.b.add(*index, distance),
        };
        place
    }

    pub(super) fn integer_constant(&self, value: Value) -> Option<i128> {
        self.b.as_constant(value).and_then(ir::Constant::to_int)
    }

    /// The position that `indices` mean in a local array, or one out of range if any of them is.
    fn flatten(&mut self, local: LocalId, indices: &[Value], span: Span) -> Value {
        if let [index] = *indices {
            return index;
        }
        self.locate(span);
        let local = &self.tree[local];
        let b = &mut *self.b;
        let mut flat = b.constant(0i64);
        let mut inside = b.constant(true);
        for (&index, &extent) in indices.iter().zip(&local.dimensions) {
            let length = b.int(ir::Scalar::U32, extent.into());
            let row = b.with_int(BinaryOp::Mul, flat, extent.into());
            let ok = b.check_index(&local.name, index, length, 1);
            (flat, inside) = (b.add(row, index), b.binary(BinaryOp::And, inside, ok));
        }
        let outside = b.constant(-1i64);
        b.select(inside, flat, outside)
    }

    pub(super) fn index(&mut self, id: ExprId) -> Value {
        let index = self.value(id);
        convert(self.b, index, Scalar::I64).re
    }
}

fn element<'a>(arrays: Rc<[ir::Array]>, index: Value, ty: Type, span: Span) -> Place<'a> {
    let storage = match ty {
        Type::Scalar(scalar) => Storage::Numbers {
            array: arrays[0],
            index,
            width: scalar.parts(),
        },
        _ => Storage::Records { arrays, index },
    };
    Place::new(storage, ty, Neighbours::Elements, span)
}
