//! Checks that a call's operands fit together, and finds their types and their common shape.

use std::sync::Arc;

use super::binding::{Bound, Elements};
use super::body::Body;
use super::definition::Definition;
use super::environment::Role;
use super::geometry::{self, Geometry};
use super::signature::{self, OperandTypes, Origin, Signature};
use crate::generator::layout::{self, Extents};
use crate::runtime::Shape;
use crate::{DType, Result};

/// What a call says of one operand. It suits the operand's role.
#[derive(Clone, Debug)]
pub(super) enum Given<'a> {
    Nothing,
    Value(Bound<'a>),
    New(DType),
    /// An input that is the output at this position, which has a value.
    SameAs(usize),
}

pub(super) struct Operands<'a> {
    pub definition: &'a Arc<Definition>,
    pub given: &'a [Given<'a>],
    /// A shape to broadcast with those of the arrays.
    pub asked: Option<&'a [usize]>,
}

impl<'a> Operands<'a> {
    /// The caller's array for an operand.
    pub(super) fn array(&self, operand: usize) -> Option<&'a Elements<'a>> {
        match self.given[operand] {
            Given::Value(Bound::Array(ref array)) => Some(array),
            Given::SameAs(output) => self.array(output),
            _ => None,
        }
    }

    /// For each operand, the shape of the caller's array if that takes part in broadcasting.
    pub(super) fn shapes(&self) -> impl Iterator<Item = Option<&'a Shape>> {
        self.definition
            .operands
            .iter()
            .enumerate()
            .map(|(operand, info)| {
                let array = self.array(operand).filter(|_| !info.role.is_table());
                array.map(|array| &array.shape)
            })
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = (&'a str, &'a Elements<'a>)> {
        let operands = self.definition.operands.iter().enumerate();
        operands
            .filter(move |(_, operand)| operand.role == role)
            .filter_map(|(position, operand)| Some((&*operand.name, self.array(position)?)))
    }

    pub(super) fn types(&self) -> Result<OperandTypes> {
        let mut types = OperandTypes::new();
        for operand in 0..self.given.len() {
            let (dtype, origin) = self.describe(operand)?;
            self.definition.check_dtype(operand, dtype)?;
            types.push((dtype, origin));
        }
        Ok(types)
    }

    fn describe(&self, operand: usize) -> Result<(DType, Origin)> {
        let definition = self.definition;
        let name = &definition.operands[operand].name;
        let role = definition.operands[operand].role;
        if let Some(table) = self.array(operand).filter(|_| role.is_table()) {
            definition.check_table(name, &table.shape)?;
        }
        Ok(match self.given[operand] {
            Given::Value(Bound::Number(dtype, _) | Bound::Array(Elements { dtype, .. })) => {
                (dtype, Origin::Caller)
            }
            Given::Value(Bound::Texture(texture)) => {
                let ty = texture.ty;
                let sampled_axes = definition.program.texture_axes(operand);
                if let Some(axes) = sampled_axes.filter(|&axes| axes != ty.axes()) {
                    let why = format!("`{name}` is {ty}, and is sampled with `tex{axes}D`");
                    return Err(definition.refusal(why));
                }
                signature::texture(ty)
            }
            Given::SameAs(output) => (self.describe(output)?.0, Origin::SameAs(output)),
            Given::New(dtype) => (dtype, Origin::New),
            Given::Nothing if role == Role::Output => {
                let inputs = self.with_role(Role::Input).map(|(_, array)| array.dtype);
                let Some(promoted) = inputs.reduce(DType::promote) else {
                    let why = format!("`{name}` has no input to take its type from; give it one");
                    return Err(definition.refusal(why));
                };
                (promoted, Origin::New)
            }
            Given::Nothing => {
                return Err(definition.refusal(format!("`{name}` was given no value")));
            }
        })
    }

    /// The snippet's C for these operands, which have these `types`, and how their elements lie.
    pub(super) fn body(&self, types: OperandTypes) -> Result<(Body, Geometry)> {
        let definition = self.definition;
        let shape = self.shape()?;
        let geometry = Geometry::new(
            &shape,
            layout::count(&shape),
            definition.order,
            self.shapes(),
        );
        let signature = Signature::new(definition, types, &geometry);
        Ok((Body::new(definition, signature, &geometry)?, geometry))
    }

    /// The shape of the run.
    fn shape(&self) -> Result<Extents> {
        let definition = self.definition;
        let arrays = || {
            self.with_role(Role::Input)
                .chain(self.with_role(Role::Output))
        };
        if self.asked.is_none() && arrays().next().is_none() {
            return Err(definition.refusal("it has no array to take a shape from; give it one"));
        }
        let shapes = arrays()
            .map(|(_, array)| &*array.shape.extents)
            .chain(self.asked);
        let Some(shape) = geometry::broadcast(shapes, definition.order) else {
            let each =
                arrays().map(|(name, array)| format!("`{name}` is {:?}", array.shape.extents));
            let asked = self.asked.map(|shape| format!("{shape:?} was asked for"));
            let list = Vec::from_iter(each.chain(asked)).join(", ");
            return Err(definition.refusal(format!("the shapes do not broadcast: {list}")));
        };

        let count = Shape::count(&shape)?;
        if count > isize::MAX as usize {
            return Err(definition.refusal(format!("{count} elements cannot be addressed")));
        }
        // An output that broadcasts to the shape, and has as many elements, lacks at most some axes
        // of extent 1.
        for (name, array) in self.with_role(Role::Output) {
            let own = &array.shape.extents;
            if layout::count(own) != count {
                return Err(definition.refusal(format!(
                    "the output `{name}` is {own:?}, and must be {shape:?}"
                )));
            }
        }
        definition.check_rank(shape.len())?;
        Ok(shape)
    }
}
