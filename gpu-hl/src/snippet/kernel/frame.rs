//! A snippet kernel's parameters, and the arithmetic between indices, coordinates and stored
//! positions.

use super::divisor::divide;
use super::element::Usage;
use super::{ArgumentSource, word};
use crate::Order;
use crate::ir::{Array, BinaryOp, Builder, Image, Scalar, Value};
use crate::runtime::Mode;
use crate::snippet::definition::Definition;
use crate::snippet::environment::Role;
use crate::snippet::spec::{KernelSpec, Origin, Stride};

pub(super) struct Frame<'a> {
    pub definition: &'a Definition,
    pub spec: &'a KernelSpec,
    pub sources: Vec<ArgumentSource>,
    /// `N`, as a word.
    pub count: Value,
    /// As words, the fastest first.
    pub extents: Vec<Value>,
    /// The multiplier and shift for each extent but the last.
    divisors: Vec<(Value, Value)>,
    pub slots: Vec<Slot>,
    /// The first array that is stored in the order of `idx`. The others are declared as long as it.
    anchor: Option<Array>,
}

/// The parameters of one operand.
#[derive(Clone, Default)]
pub(super) struct Slot {
    array: Option<Array>,
    pub texture: Option<Image>,
    /// Of a scalar.
    pub parts: Vec<Value>,
    /// Axes along which it moves, each with its stride.
    steps: Vec<(usize, Value)>,
}

impl<'a> Frame<'a> {
    pub(super) fn declare(
        b: &mut Builder,
        definition: &'a Definition,
        spec: &'a KernelSpec,
        usage: &[Usage],
    ) -> Self {
        let sizes = 1..=word(spec).bounds().1 >> 1;
        let count = b.param_in("N", word(spec), sizes.clone());
        let sources = vec![ArgumentSource::Count];
        let slots = vec![Slot::default(); usage.len()];
        let mut frame = Self {
            definition,
            spec,
            sources,
            count,
            extents: Vec::new(),
            divisors: Vec::new(),
            slots,
            anchor: None,
        };

        // An input shares its output's memory if each lane reads its own elements of that before it
        // writes them.
        let shared = |operand: usize| match spec.operands[operand].origin {
            Origin::SameAs(output) if !usage[operand].other && !usage[output].other => Some(output),
            _ => None,
        };
        for operand in (0..usage.len()).filter(|&operand| shared(operand).is_none()) {
            frame.slots[operand] = frame.declare_operand(b, operand, &usage[operand]);
        }
        for (operand, output) in
            (0..usage.len()).filter_map(|operand| Some((operand, shared(operand)?)))
        {
            frame.slots[operand] = frame.slots[output].clone();
        }

        for axis in 0..spec.axes {
            let name = format!("size{}", frame.user_axis(axis));
            frame
                .extents
                .push(b.param_in(&name, word(spec), sizes.clone()));
            frame.sources.push(ArgumentSource::Extent(axis));
            if axis + 1 < spec.axes {
                let multiplier = b.param(&format!("{name}_multiplier"), word(spec));
                let shift = b.param_in(
                    &format!("{name}_shift"),
                    Scalar::U32,
                    0..=i128::from(word(spec).bits() - 1),
                );
                frame.divisors.push((multiplier, shift));
                frame.sources.extend([
                    ArgumentSource::Multiplier(axis),
                    ArgumentSource::Shift(axis),
                ]);
            }
        }
        frame
    }

    fn declare_operand(&mut self, b: &mut Builder, operand: usize, usage: &Usage) -> Slot {
        let info = &self.definition.operands[operand];
        let planned = &self.spec.operands[operand];
        let name = &*info.name;
        let layout = planned.dtype.layout();
        if let Origin::Texture(ty) = planned.origin {
            self.sources.push(ArgumentSource::Texture(operand));
            return Slot {
                texture: Some(b.texture(name, ty)),
                ..Slot::default()
            };
        }
        if info.role == Role::Scalar {
            let names = if planned.dtype.is_complex() {
                vec![format!("{name}_re"), format!("{name}_im")]
            } else {
                vec![name.into()]
            };
            self.sources
                .extend((0..names.len()).map(|part| ArgumentSource::Part(operand, part)));
            return Slot {
                parts: names
                    .iter()
                    .map(|name| b.param(name, layout.scalar()))
                    .collect(),
                ..Slot::default()
            };
        }

        let (array, mode) = match info.role {
            Role::Output if planned.origin == Origin::New && !usage.other => {
                (b.buffer_mut(name, layout), Mode::Overwrite)
            }
            // Each lane stores its own elements, whether or not the snippet changed them.
            Role::Output if usage.own && !usage.other => {
                (b.buffer_mut(name, layout), Mode::Rewrite)
            }
            Role::Output | Role::OutputTable => (b.buffer_mut(name, layout), Mode::Write),
            _ => (b.buffer(name, layout), Mode::Read),
        };
        self.sources.push(ArgumentSource::Array(operand, mode));
        if !info.role.is_table() && planned.strides.is_none() {
            match self.anchor {
                Some(anchor) => b.same_length(array, anchor),
                None => self.anchor = Some(array),
            }
        }
        let mut steps = Vec::new();
        for (axis, stride) in planned.strides.iter().flatten().enumerate() {
            match stride {
                Stride::Zero => {}
                Stride::One => steps.push((axis, b.int(word(self.spec), 1))),
                Stride::Any => {
                    steps.push((
                        axis,
                        b.param(
                            &format!("{name}_stride{}", self.user_axis(axis)),
                            word(self.spec),
                        ),
                    ));
                    self.sources.push(ArgumentSource::Stride(operand, axis));
                }
            }
        }
        Slot {
            array: Some(array),
            steps,
            ..Slot::default()
        }
    }

    /// Whether a lane keeps its elements of an output in registers and stores them all at its end.
    /// A new output that nothing else writes is always kept so, since it is not cleared.
    pub(super) fn holds_output(&self, operand: usize, usage: &Usage) -> bool {
        !usage.other && (usage.own || self.spec.operands[operand].origin == Origin::New)
    }

    pub(super) fn array(&self, operand: usize) -> Array {
        self.slots[operand].array.expect("only an array is indexed")
    }

    /// The user's number for an axis, or the other way round.
    pub(super) fn user_axis(&self, axis: usize) -> usize {
        match self.definition.order {
            Order::RowMajor => self.spec.axes - 1 - axis,
            Order::ColumnMajor => axis,
        }
    }

    /// `N` as `U64`. Taking it from an array lets one comparison stand for the checks of all that
    /// are as long.
    pub(super) fn length(&self, b: &mut Builder) -> Value {
        match self.anchor {
            Some(anchor) => b.length(anchor),
            None => b.cast(self.count, Scalar::U64),
        }
    }

    /// The coordinates of a `position` below `N`, as words, the fastest first.
    pub(super) fn coordinates(&self, b: &mut Builder, position: Value) -> Vec<Value> {
        let mut rest = b.cast(position, word(self.spec));
        let mut coordinates = Vec::new();
        for (&extent, &(multiplier, shift)) in self.extents.iter().zip(&self.divisors) {
            let quotient = divide(b, rest, multiplier, shift);
            let taken = b.mul(quotient, extent);
            coordinates.push(b.sub(rest, taken));
            rest = quotient;
        }
        coordinates.extend((self.spec.axes > 0).then_some(rest));
        coordinates
    }

    /// Where a strided array stores the element at `coordinates`.
    pub(super) fn offset(&self, b: &mut Builder, operand: usize, coordinates: &[Value]) -> Value {
        let zero = b.int(word(self.spec), 0);
        // The slowest first, so that a lane's items share all but the last term.
        self.slots[operand]
            .steps
            .iter()
            .rev()
            .fold(zero, |sum, &(axis, stride)| {
                let term = b.mul(coordinates[axis], stride);
                b.add(sum, term)
            })
    }

    /// A word as the `long` that the snippet sees. The mask changes nothing, and shows that
    /// arithmetic on the result can stay in the word's width.
    pub(super) fn widen(&self, b: &mut Builder, value: Value) -> Value {
        let masked = b.with_int(BinaryOp::And, value, word(self.spec).bounds().1 >> 1);
        b.cast(masked, Scalar::I64)
    }
}
