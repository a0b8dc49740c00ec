//! A snippet's C as a function that the generator calls for each element.
//!
//! Most snippets touch only their own element of most arrays. A first lowering finds out which. The
//! generator loads and stores those elements, and the function has them as operands and results. An
//! array that is indexed in any other way is a parameter of the function's own, and is checked.

mod element;
mod frame;
mod own;

use std::sync::Arc;

use self::element::{Element, Held, Usage};
use self::frame::Frame;
use super::definition::Definition;
use super::environment::Role;
use super::geometry::Geometry;
use super::signature::{Origin, Signature};
use crate::generator::layout::Extents;
use crate::generator::{CalleeInfo, Routine};
use crate::ir::{self, Builder, Constant, Scalar, Value};
use crate::lang::fragment::LaunchKey;
use crate::lru::Lru;
use crate::sync::lock;
use crate::{DType, Result};

/// What a byte of private arrays counts as, in instructions. It keeps the elements that one lane
/// takes to about 256 such bytes in all.
const PRIVATE_BYTE_COST: usize = 8;

/// Where a snippet touches its operands, for one signature.
pub(super) struct Footprint {
    usage: Vec<Usage>,
    /// Whether it asks for the coordinates of its own element.
    uses_coordinates: bool,
}

/// One operand of the function.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Passed {
    /// `idx`, as an `i64`.
    Position,
    /// As an `i64`, along an axis of the geometry.
    Coordinate(usize),
    /// The own element of the snippet's operand at this position.
    Element(usize),
}

/// A snippet's C for operands of given types and shapes.
pub(super) struct Body {
    pub signature: Signature,
    roles: Vec<Role>,
    footprint: Arc<Footprint>,
    /// What the function needs of the run's geometry to find elements by itself.
    geometry: Geometry,
}

impl Body {
    /// Fails if the text makes no sense for the signature.
    pub(super) fn new(
        definition: &Definition,
        signature: Signature,
        geometry: &Geometry,
    ) -> Result<Self> {
        let known = lock(&definition.footprints).get(&signature);
        let footprint = match known {
            Some(footprint) => footprint,
            None => {
                let footprint = ir::with_deep_stack(|| probe(definition, &signature))?;
                let size = signature.operands.len();
                Lru::share(
                    &definition.footprints,
                    signature.clone(),
                    Arc::new(footprint),
                    size,
                )
            }
        };

        let mut geometry = geometry.clone();
        for (strides, usage) in geometry.strides.iter_mut().zip(&footprint.usage) {
            if !usage.other {
                *strides = None;
            }
        }
        if !definition.program.uses_shape() {
            geometry.collapse();
        }
        Ok(Self {
            signature,
            roles: roles(definition),
            footprint,
            geometry,
        })
    }

    /// Whether the operand is an array that the function takes as a parameter.
    pub(super) fn is_indexed(&self, operand: usize) -> bool {
        self.roles[operand].is_table() || self.footprint.usage[operand].other
    }

    /// Whether the function returns the operand's own element, changed or not. A new output that
    /// nothing else writes is always returned, since it is not cleared.
    pub(super) fn is_returned(&self, operand: usize) -> bool {
        let is_new = self.signature.origin(operand) == Origin::New;
        let is_touched = self.footprint.usage[operand].own || is_new;
        self.roles[operand] == Role::Output && is_touched && !self.is_indexed(operand)
    }

    /// Whether the function is given the operand's own element.
    fn is_loaded(&self, operand: usize) -> bool {
        match self.roles[operand] {
            Role::Input => self.footprint.usage[operand].own,
            _ => self.is_returned(operand) && self.signature.origin(operand) != Origin::New,
        }
    }

    /// Whether the operand is an input that its output would overwrite too early. Otherwise each
    /// lane reads its own elements before it writes them.
    pub(super) fn needs_copy(&self, operand: usize) -> bool {
        match self.signature.origin(operand) {
            Origin::SameAs(output) => {
                self.is_indexed(operand) || self.is_loaded(operand) && self.is_indexed(output)
            }
            _ => false,
        }
    }

    /// Whether the function writes to memory itself.
    pub(super) fn has_effects(&self) -> bool {
        let mut operands = 0..self.roles.len();
        operands.any(|operand| self.roles[operand].is_written() && self.is_indexed(operand))
    }

    /// The function's operands, in order.
    pub(super) fn passed(&self) -> impl Iterator<Item = Passed> {
        let axes = if self.footprint.uses_coordinates {
            self.signature.rank
        } else {
            0
        };
        let loaded = (0..self.roles.len()).filter(|&operand| self.is_loaded(operand));
        let coordinates = (0..axes).map(Passed::Coordinate);
        [Passed::Position]
            .into_iter()
            .chain(coordinates)
            .chain(loaded.map(Passed::Element))
    }

    /// The outputs whose elements the function returns, each with the position of its first scalar.
    pub(super) fn returned(&self) -> impl Iterator<Item = (usize, usize)> {
        let outputs = (0..self.roles.len()).filter(|&operand| self.is_returned(operand));
        outputs.scan(0, |next, output| {
            let first = *next;
            *next += width(self.signature.dtype(output));
            Some((output, first))
        })
    }

    pub(super) fn info(&self, definition: &Definition) -> CalleeInfo {
        let scalars = |(output, _)| {
            let dtype = self.signature.dtype(output);
            std::iter::repeat_n(dtype.layout().scalar(), width(dtype))
        };
        let private_cost = definition.program.private_bytes() as usize * PRIVATE_BYTE_COST;
        CalleeInfo {
            results: self.returned().flat_map(scalars).collect(),
            cost: definition.program.operations().max(private_cost),
        }
    }

    /// Words that tell its code from any other's. They do not depend on sizes.
    pub(super) fn identity(&self, definition: &Definition) -> Vec<u64> {
        let moving_axes = self.geometry.strides.iter().map(|strides| {
            strides
                .as_ref()
                .map(|strides| Vec::from_iter(strides.iter().map(|&stride| stride != 0)))
        });
        let layout = (self.geometry.extents.len(), Vec::from_iter(moving_axes));
        LaunchKey::<0>::of((definition.digest, &self.signature, layout))
            .0
            .into_vec()
    }

    /// The arguments that follow those of the scalars, the textures and the indexed arrays.
    pub(super) fn sizes(&self) -> Vec<Constant> {
        frame::sizes(&self.geometry, self.signature.word)
    }

    /// Adds the function's own parameters to a kernel.
    pub(super) fn declare(
        self: &Arc<Self>,
        definition: &Arc<Definition>,
        b: &mut Builder,
    ) -> Routine<'static> {
        let frame = Frame::declare(b, definition, self);
        let body = self.clone();
        let definition = definition.clone();
        Box::new(move |b, scalars| body.emit(&definition, &frame, b, scalars))
    }

    /// Emits one call, from the scalars of what is [passed](Self::passed) to those of the results.
    fn emit(
        &self,
        definition: &Definition,
        frame: &Frame,
        b: &mut Builder,
        mut scalars: &[Value],
    ) -> Vec<Value> {
        let mut take = |count: usize| {
            scalars
                .split_off(..count)
                .expect("a call has all its operands")
        };
        let position = take(1)[0];
        let coordinates = if self.footprint.uses_coordinates {
            take(self.signature.rank)
        } else {
            &[]
        };

        let mut held = Vec::new();
        for (operand, info) in definition.operands.iter().enumerate() {
            let dtype = self.signature.dtype(operand);
            let parts = self.is_loaded(operand).then(|| take(width(dtype)).to_vec());
            held.push(if self.is_returned(operand) {
                let parts =
                    parts.unwrap_or_else(|| vec![b.int(dtype.layout().scalar(), 0); width(dtype)]);
                Held::Output(
                    parts
                        .into_iter()
                        .map(|part| b.var(&info.name, part))
                        .collect(),
                )
            } else {
                parts.map_or(Held::Nothing, Held::Input)
            });
        }

        let mut element = Element::new(b, definition, self, frame, position, coordinates, held);
        if let Err(error) = ir::with_deep_stack(|| definition.program.lower(b, &mut element)) {
            // The probe has checked the types, so the kernel has grown too large.
            b.complain(error.message());
        }
        let mut results = Vec::new();
        for held in element.held {
            if let Held::Output(vars) = held {
                results.extend(vars.into_iter().map(|var| b.read(var)));
            }
        }
        results
    }
}

fn roles(definition: &Definition) -> Vec<Role> {
    definition
        .operands
        .iter()
        .map(|operand| operand.role)
        .collect()
}

/// The number of scalars in an element.
fn width(dtype: DType) -> usize {
    dtype.layout().width() as usize
}

/// Lowers the snippet once, into a kernel that is thrown away, to see where it touches each
/// operand.
fn probe(definition: &Definition, signature: &Signature) -> Result<Footprint> {
    let operands = signature.operands.len();
    let all_indexed = Footprint {
        usage: vec![
            Usage {
                own: false,
                other: true
            };
            operands
        ],
        uses_coordinates: true,
    };
    let body = Body {
        signature: signature.clone(),
        roles: roles(definition),
        footprint: Arc::new(all_indexed),
        geometry: Geometry {
            count: 1,
            extents: Extents::from_elem(1, signature.rank),
            strides: vec![None; operands].into(),
        },
    };

    let mut b = Builder::new(&definition.name);
    let frame = Frame::declare(&mut b, definition, &body);
    let position = b.param("position", Scalar::I64);
    let coordinates: Vec<_> = (0..signature.rank)
        .map(|_| b.param("coordinate", Scalar::I64))
        .collect();
    let held = vec![Held::Nothing; operands];
    let mut element = Element::new(
        &mut b,
        definition,
        &body,
        &frame,
        position,
        &coordinates,
        held,
    );
    definition.program.lower(&mut b, &mut element)?;
    Ok(element.footprint)
}
