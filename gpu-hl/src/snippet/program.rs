//! A snippet's run as a program of the generator.

use std::sync::Arc;

use super::body::{Body, Passed};
use super::definition::Definition;
use super::geometry::Geometry;
use super::signature::Origin;
use crate::generator::{BufferInfo, Callee, Expr, Index, Program, ProgramBuilder, Routine};
use crate::ir::Builder;
use crate::runtime::Mode;
use crate::{Arg, DType};

/// The callee of such a program.
pub(super) struct Invocation<'a> {
    pub definition: &'a Arc<Definition>,
    pub body: &'a Arc<Body>,
    /// For the body's own parameters.
    pub arguments: &'a [Arg<'a>],
}

impl Callee for Invocation<'_> {
    fn identify(&self, key: &mut Vec<u64>) {
        key.extend(self.body.identity(self.definition));
    }

    fn declare(&self, builder: &mut Builder) -> Routine<'_> {
        self.body.declare(self.definition, builder)
    }

    fn pass<'a>(&'a self, arguments: &mut dyn FnMut(Arg<'a>)) {
        self.arguments
            .iter()
            .for_each(|argument| arguments(argument.again()));
    }
}

/// The program for a geometry that has elements, and the operand behind each of its buffers.
pub(super) fn build(
    definition: &Definition,
    body: &Body,
    geometry: &Geometry,
) -> (Program, Vec<usize>) {
    let mut builder = ProgramBuilder::new();
    builder.program.fast_math = definition.fast_math;
    builder.program.callees.push(body.info(definition));
    let coordinates: Vec<_> = geometry
        .extents
        .iter()
        .map(|&extent| builder.axis(extent, false))
        .collect();
    let position = builder.position(&coordinates, &geometry.extents);
    let mut arrays = Arrays {
        definition,
        body,
        geometry,
        coordinates: &coordinates,
        position: &position,
        operands: Vec::new(),
    };

    let mut operands = Vec::new();
    for passed in body.passed() {
        operands.push(match passed {
            Passed::Position => builder.add(Expr::Position(position.clone()), DType::I64),
            Passed::Coordinate(axis) => {
                builder.add(Expr::Position(coordinates[axis].clone()), DType::I64)
            }
            Passed::Element(operand) => {
                let (buffer, address) = arrays.own_element(&mut builder, operand);
                builder.load(buffer, address)
            }
        });
    }
    let call = Expr::Call {
        callee: 0,
        operands: operands.into(),
        guard: None,
    };
    let call = builder.add(call, DType::I64);

    for (output, first) in body.returned() {
        let (buffer, address) = arrays.own_element(&mut builder, output);
        let value = builder.returned(call, first, builder.program.buffers[buffer].dtype);
        builder.store(buffer, address, value);
    }

    // A call without effects may be repeated by a spare lane, which must not see a changed element.
    let rewrites = builder
        .program
        .buffers
        .iter()
        .any(|buffer| buffer.mode == Mode::Rewrite);
    if body.has_effects() || rewrites || builder.program.stores.is_empty() {
        builder.program.effects.push(call);
    }
    (builder.program, arrays.operands)
}

/// The arrays whose own elements the program loads and stores.
struct Arrays<'a> {
    definition: &'a Definition,
    body: &'a Body,
    geometry: &'a Geometry,
    coordinates: &'a [Index],
    position: &'a Index,
    /// For each buffer.
    operands: Vec<usize>,
}

impl Arrays<'_> {
    /// The operand's buffer, and the address there of the point's element.
    fn own_element(&mut self, builder: &mut ProgramBuilder, operand: usize) -> (usize, Index) {
        let owner = match self.body.signature.origin(operand) {
            Origin::SameAs(output) if !self.body.needs_copy(operand) => output,
            _ => operand,
        };
        let known = self.operands.iter().position(|&other| other == owner);
        let buffer = known.unwrap_or_else(|| {
            self.operands.push(owner);
            builder.buffer(self.describe(owner))
        });
        let address = match &self.geometry.strides[owner] {
            Some(strides) => Index::strided(self.coordinates, strides),
            None => self.position.clone(),
        };
        (buffer, address)
    }

    fn describe(&self, operand: usize) -> BufferInfo {
        let dtype = match self.body.signature.dtype(operand) {
            // The generator would convert these, which can change the bits of a NaN.
            DType::F16 | DType::BF16 => DType::U16,
            other => other,
        };
        let mode = match self.body.signature.origin(operand) {
            _ if !self.body.is_returned(operand) => Mode::Read,
            Origin::New => Mode::Overwrite,
            // Each lane stores its own elements, whether or not the snippet changed them.
            _ => Mode::Rewrite,
        };
        let len = match &self.geometry.strides[operand] {
            Some(strides) => {
                let axes = self.geometry.extents.iter().zip(strides);
                axes.filter(|&(_, &stride)| stride != 0)
                    .map(|(extent, _)| extent)
                    .product()
            }
            None => self.geometry.count,
        };
        BufferInfo {
            name: self.definition.operands[operand].name.clone(),
            dtype,
            len,
            mode,
        }
    }
}
