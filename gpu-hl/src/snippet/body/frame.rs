//! The function's own parameters, and the arithmetic between indices, coordinates and stored
//! positions.

use super::Body;
use crate::generator::{Divisor, divide};
use crate::ir::{Array, BinaryOp, Builder, Constant, Image, Scalar, Value};
use crate::snippet::definition::Definition;
use crate::snippet::environment::Role;
use crate::snippet::geometry::Geometry;
use crate::snippet::signature::Origin;
use crate::{DType, Order};

/// All its sizes are words.
pub(super) struct Frame {
    word: Scalar,
    order: Order,
    pub slots: Vec<Slot>,
    /// `N`.
    pub count: Value,
    pub extents: Vec<Value>,
    /// The multiplier and the shift for each extent but the first.
    divisors: Vec<(Value, Value)>,
}

/// The parameters of one operand.
#[derive(Default)]
pub(super) struct Slot {
    array: Option<Array>,
    pub texture: Option<Image>,
    /// Of a scalar.
    pub parts: Vec<Value>,
    /// The axes along which an array moves, each with its stride. Nothing if it is stored in the
    /// order of `idx`.
    pub strides: Option<Vec<(usize, Value)>>,
}

/// The arguments for the sizes that [`Frame::declare`] adds, in its order. There is an element.
pub(super) fn sizes(geometry: &Geometry, word: Scalar) -> Vec<Constant> {
    let mut sizes = vec![geometry.count as u64];
    for (axis, &extent) in geometry.extents.iter().enumerate() {
        sizes.push(extent as u64);
        if axis > 0 {
            let Divisor { multiplier, shift } = Divisor::new(extent as u64, word.bits());
            sizes.extend([multiplier, shift.into()]);
        }
    }
    let strides = geometry.strides.iter().flatten().flatten();
    sizes.extend(
        strides
            .filter(|&&stride| stride != 0)
            .map(|&stride| stride as u64),
    );
    sizes
        .into_iter()
        .map(|size| Constant::from_bits(word, size))
        .collect()
}

impl Frame {
    pub(super) fn declare(b: &mut Builder, definition: &Definition, body: &Body) -> Self {
        let word = body.signature.word;
        let slots = declare_operands(b, definition, body);
        let positive = 1..=word.bounds().1 >> 1;
        let count = b.param_in("N", word, positive.clone());
        let mut frame = Self {
            word,
            order: definition.order,
            slots,
            count,
            extents: Vec::new(),
            divisors: Vec::new(),
        };

        let rank = body.geometry.extents.len();
        for axis in 0..rank {
            let name = format!("size{}", user_axis(definition.order, rank, axis));
            frame
                .extents
                .push(b.param_in(&name, word, positive.clone()));
            if axis > 0 {
                let multiplier = b.param(&format!("{name}_multiplier"), word);
                let shift = b.param_in(
                    &format!("{name}_shift"),
                    word,
                    0..=i128::from(word.bits() - 1),
                );
                frame.divisors.push((multiplier, shift));
            }
        }

        for (operand, strides) in body.geometry.strides.iter().enumerate() {
            let Some(strides) = strides else { continue };
            let name = &definition.operands[operand].name;
            let declare = |axis| {
                let name = format!("{name}_stride{}", user_axis(definition.order, rank, axis));
                (axis, b.param(&name, word))
            };
            let moving = (0..rank).filter(|&axis| strides[axis] != 0);
            frame.slots[operand].strides = Some(moving.map(declare).collect());
        }
        frame
    }

    pub(super) fn array(&self, operand: usize) -> Array {
        self.slots[operand]
            .array
            .expect("the probe has seen that the array is indexed")
    }

    /// The user's number for an axis, or the other way round.
    pub(super) fn user_axis(&self, axis: usize) -> usize {
        user_axis(self.order, self.extents.len(), axis)
    }

    /// The coordinates of a `position` below `N`, as words.
    pub(super) fn coordinates(&self, b: &mut Builder, position: Value) -> Vec<Value> {
        let mut rest = b.cast(position, self.word);
        let mut coordinates = vec![rest; self.extents.len()];
        for (slower, &(multiplier, shift)) in self.divisors.iter().enumerate().rev() {
            let quotient = divide(b, rest, multiplier, shift);
            let taken = b.mul(quotient, self.extents[slower + 1]);
            coordinates[slower + 1] = b.sub(rest, taken);
            coordinates[slower] = quotient;
            rest = quotient;
        }
        coordinates
    }

    /// Where a strided array stores the element at `coordinates`.
    pub(super) fn offset(&self, b: &mut Builder, operand: usize, coordinates: &[Value]) -> Value {
        let mut offset = b.int(self.word, 0);
        for &(axis, stride) in self.slots[operand].strides.iter().flatten() {
            let term = b.mul(coordinates[axis], stride);
            offset = b.add(offset, term);
        }
        offset
    }

    /// An index or a coordinate as the `long` that the snippet sees. The mask changes nothing, and
    /// shows that arithmetic on the result can stay in the word's width.
    pub(super) fn widen(&self, b: &mut Builder, value: Value) -> Value {
        let word = b.cast(value, self.word);
        let masked = b.with_int(BinaryOp::And, word, self.word.bounds().1 >> 1);
        b.cast(masked, Scalar::I64)
    }
}

fn user_axis(order: Order, rank: usize, axis: usize) -> usize {
    match order {
        Order::RowMajor => axis,
        Order::ColumnMajor => rank - 1 - axis,
    }
}

/// Declares the textures, the scalars and the indexed arrays.
fn declare_operands(b: &mut Builder, definition: &Definition, body: &Body) -> Vec<Slot> {
    // The first array that is stored in the order of `idx`. One check serves all that are as long.
    let mut anchor = None;
    let mut slots = Vec::new();
    for (operand, info) in definition.operands.iter().enumerate() {
        let dtype = body.signature.dtype(operand);
        let mut slot = Slot::default();
        if let Origin::Texture(ty) = body.signature.origin(operand) {
            slot.texture = Some(b.texture(&info.name, ty));
        } else if info.role == Role::Scalar {
            slot.parts = declare_scalar(b, &info.name, dtype);
        } else if body.is_indexed(operand) {
            let declare = if info.role.is_written() {
                Builder::buffer_mut
            } else {
                Builder::buffer
            };
            let array = declare(b, &info.name, dtype.layout());
            if !info.role.is_table() && body.geometry.strides[operand].is_none() {
                match anchor {
                    Some(anchor) => b.same_length(array, anchor),
                    None => anchor = Some(array),
                }
            }
            slot.array = Some(array);
        }
        slots.push(slot);
    }
    slots
}

fn declare_scalar(b: &mut Builder, name: &str, dtype: DType) -> Vec<Value> {
    let suffixes: &[&str] = if dtype.is_complex() {
        &["_re", "_im"]
    } else {
        &[""]
    };
    let declare = |suffix| b.param(&format!("{name}{suffix}"), dtype.layout().scalar());
    suffixes.iter().map(declare).collect()
}
