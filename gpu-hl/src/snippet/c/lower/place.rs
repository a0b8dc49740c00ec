//! Where locals live, and reading and writing all that can be assigned to.

use super::arithmetic::{convert, zero};
use super::{Lowering, Number};
use crate::DType;
use crate::ir::{self, Access, BinaryOp, Layout, UnaryOp, Value, Var};
use crate::snippet::c::ast::{AXES, Array, Expr, ExprId, LocalId, Part};
use crate::snippet::c::source::Span;
use crate::snippet::c::types::Scalar;

#[derive(Clone)]
pub(super) enum Binding {
    /// One for each part of a number, or for each axis of coordinates.
    Slots(Vec<Slot>),
    Memory(ir::Array),
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Fixed(Value),
    Variable(Var),
}

/// A variable, an element, or a part of either, with its index computed.
#[derive(Clone, Copy)]
pub(super) struct Place {
    storage: Storage,
    /// The type that it is read as.
    scalar: Scalar,
    /// Its first slot, or its first part within the element.
    first: u32,
    span: Span,
}

#[derive(Clone, Copy)]
enum Storage {
    Slots(LocalId),
    Private(Access),
    Operand { operand: usize, index: Value },
}

/// The IR has no arrays of `Bool`.
fn stored(scalar: Scalar) -> Scalar {
    scalar.max(Scalar::I8)
}

impl Lowering<'_> {
    /// Starts the life of a local that is no array, with a value of its type.
    pub(super) fn bind(&mut self, id: LocalId, value: Number) {
        let local = &self.tree[id];
        let suffixes: &[&str] = if value.im.is_some() { &["_re", "_im"] } else { &[""] };
        let slots = value.parts().zip(suffixes);
        let slots = slots.map(|(part, suffix)| self.slot(&[&local.name, *suffix].concat(), part, local.assigned));
        self.bindings[id.0] = Binding::Slots(slots.collect());
    }

    fn slot(&mut self, name: &str, value: Value, assigned: bool) -> Slot {
        if assigned { Slot::Variable(self.b.var(name, value)) } else { Slot::Fixed(self.b.name(value, name)) }
    }

    /// Starts the life of any local, at zero.
    pub(super) fn bind_zero(&mut self, id: LocalId) {
        let local = &self.tree[id];
        if local.in_memory {
            let layout = Layout::new(stored(local.scalar).in_ir(), local.scalar.parts());
            self.bindings[id.0] = Binding::Memory(self.b.private(&local.name, layout, local.length_after(0) as u32));
            return;
        }
        let zero = zero(self.b, local.scalar);
        if local.is_coordinates { self.bind_axes(id, [zero.re; AXES as usize]) } else { self.bind(id, zero) }
    }

    /// Starts the life of coordinates that are not in memory.
    pub(super) fn bind_axes(&mut self, id: LocalId, coordinates: [Value; AXES as usize]) {
        let local = &self.tree[id];
        let slots = coordinates.into_iter().enumerate().map(|(axis, value)| {
            let assigned = local.in_switch || local.assigned_axes >> axis & 1 == 1;
            self.slot(&format!("{}_{axis}", local.name), value, assigned)
        });
        self.bindings[id.0] = Binding::Slots(slots.collect());
    }

    /// The scalar at a constant `offset` in a local.
    pub(super) fn place_at(&mut self, local: LocalId, offset: u32, span: Span) -> Place {
        let scalar = self.tree[local].scalar;
        match self.bindings[local.0] {
            Binding::Slots(_) => Place { storage: Storage::Slots(local), scalar, first: offset, span },
            Binding::Memory(array) => private_place(array, self.b.constant(offset), scalar, span),
        }
    }

    /// The place that `id` stands for, if it is one. If not, nothing is emitted.
    pub(super) fn place(&mut self, id: ExprId) -> Option<Place> {
        let (tree, span) = (self.tree, self.tree[id].span);
        Some(match &tree[id].expr {
            Expr::Local(local) => self.place_at(*local, 0, span),
            Expr::Part(whole, part) => {
                let whole = self.place(*whole)?;
                Place { scalar: whole.scalar.real(), first: (*part == Part::Imaginary).into(), ..whole }
            }
            &Expr::Element(Array::Operand(operand), ref indices) => {
                let storage = Storage::Operand { operand, index: self.index(indices[0]) };
                Place { storage, scalar: Scalar::read_from(self.environment.dtype(operand)), first: 0, span }
            }
            Expr::Element(Array::Local(local), indices) => match self.bindings[local.0] {
                Binding::Slots(_) => self.place_at(*local, tree[indices[0]].constant? as u32, span),
                Binding::Memory(array) => {
                    let indices: Vec<_> = indices.iter().map(|&index| self.index(index)).collect();
                    let flat = self.flatten(*local, &indices, span);
                    private_place(array, flat, tree[*local].scalar, span)
                }
            },
            Expr::Element(Array::Shape, indices) if tree[indices[0]].constant.is_none() => {
                private_place(self.shape?, self.index(indices[0]), Scalar::I64, span)
            }
            _ => return None,
        })
    }

    /// The position that `indices` mean in a local array, or one out of range if any of them is.
    fn flatten(&mut self, local: LocalId, indices: &[Value], span: Span) -> Value {
        if let [index] = *indices {
            return index;
        }
        self.locate(span);
        let (local, b) = (&self.tree[local], &mut *self.b);
        let (mut flat, mut inside) = (b.constant(0i64), b.constant(true));
        for (&index, &extent) in indices.iter().zip(&local.dimensions) {
            let (length, row) = (b.int(ir::Scalar::U32, extent.into()), b.with_int(BinaryOp::Mul, flat, extent.into()));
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

    pub(super) fn load(&mut self, place: Place) -> Number {
        let Place { scalar, first, .. } = place;
        let range = first as usize..(first + scalar.parts()) as usize;
        match place.storage {
            Storage::Slots(local) => {
                let parts = range.map(|position| match self.slot_at(local, position) {
                    Slot::Fixed(value) => value,
                    Slot::Variable(var) => self.b.read(var),
                });
                Number::from_parts(scalar, &parts.collect::<Vec<_>>())
            }
            Storage::Private(access) => {
                self.locate(place.span);
                let parts = self.b.load_many(access.offset(first), scalar.parts());
                convert(self.b, Number::from_parts(stored(scalar), &parts), scalar)
            }
            Storage::Operand { operand, index } => {
                self.locate(place.span);
                let parts = self.environment.load(self.b, operand, index, range);
                self.decode(operand, scalar, &parts)
            }
        }
    }

    /// Converts `value` and writes it. Returns what a read would now give.
    pub(super) fn store(&mut self, place: Place, value: Number) -> Number {
        let Place { scalar, first, .. } = place;
        match place.storage {
            Storage::Slots(local) => {
                let value = convert(self.b, value, scalar);
                for (position, part) in (first as usize..).zip(value.parts()) {
                    let Slot::Variable(var) = self.slot_at(local, position) else {
                        unreachable!("the parser notes every assignment");
                    };
                    self.b.assign(var, part);
                }
                value
            }
            Storage::Private(access) => {
                let value = convert(self.b, value, scalar);
                let parts: Vec<_> = convert(self.b, value, stored(scalar)).parts().collect();
                self.locate(place.span);
                self.b.store_many(access.offset(first), &parts);
                value
            }
            Storage::Operand { operand, index } => {
                let parts = self.encode(operand, scalar, value);
                self.locate(place.span);
                self.environment.store(self.b, operand, index, first, &parts);
                self.decode(operand, scalar, &parts)
            }
        }
    }

    fn slot_at(&self, local: LocalId, position: usize) -> Slot {
        match &self.bindings[local.0] {
            Binding::Slots(slots) => slots[position],
            Binding::Memory(_) => unreachable!("a place in slots is only made of a local in slots"),
        }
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
            _ => convert(self.b, value, scalar).parts().collect(),
        }
    }
}

fn private_place(array: ir::Array, index: Value, scalar: Scalar, span: Span) -> Place {
    Place { storage: Storage::Private(Access::new(array, index, scalar.parts())), scalar, first: 0, span }
}
