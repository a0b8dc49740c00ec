//! Turns a call's operands into a launch.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Outputs;
use super::binding::Bound;
use super::body::Body;
use super::operands::{Given, Operands};
use super::program::{self, Invocation};
use super::signature::{OperandTypes, Origin};
use crate::generator::layout::{self, Extents};
use crate::generator::{self, Launcher};
use crate::ir::Constant;
use crate::lru::Lru;
use crate::runtime::{Mode, Span};
use crate::sync::lock;
use crate::{AnyArray, Arg, AsView, Buffer, Device, Error, Result, Stream};

/// How far a call goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Compile,
    Launch,
}

/// All that a [`Prepared`] run depends on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct RunKey {
    device: Device,
    types: OperandTypes,
    /// The rank, the order and the extents of each array, and then the shape that was asked for.
    shapes: SmallVec<[usize; 24]>,
}

/// What calls with the same types and shapes have in common.
pub(super) struct Prepared {
    body: Arc<Body>,
    /// In the user's order.
    shape: Extents,
    /// Nothing if there are no elements.
    launcher: Option<Launcher>,
    /// The operand behind each of the program's buffers.
    buffers: Vec<usize>,
    sizes: Vec<Constant>,
}

/// For each operand, its buffer if it is a new output, or the copy of an input that the kernel
/// would overwrite too early.
type Made = SmallVec<[Option<Buffer<u8>>; 4]>;

pub(super) fn run(operands: &Operands<'_>, stream: &Stream, goal: Goal) -> Result<Outputs> {
    check_devices(operands, stream.device())?;
    let prepared = prepare(operands, stream.device())?;
    let made = prepared.make_buffers(operands, stream, goal)?;
    if let Some(launcher) = &prepared.launcher {
        prepared.start(launcher, operands, &made, stream, goal)?;
    }

    let definition = operands.definition;
    let mut outputs = Vec::new();
    for (operand, buffer) in made.into_iter().enumerate() {
        if let (Some(bytes), (dtype, Origin::New)) =
            (buffer, prepared.body.signature.operands[operand])
        {
            let array = AnyArray::new(bytes, dtype, &prepared.shape, definition.order)?;
            outputs.push((definition.operands[operand].name.clone(), array));
        }
    }
    Ok(Outputs(outputs))
}

fn check_devices(operands: &Operands<'_>, device: &Device) -> Result<()> {
    for (operand, info) in operands.definition.operands.iter().enumerate() {
        let span = match operands.given[operand] {
            Given::Value(Bound::Texture(texture)) => Some(texture.span),
            _ => operands.array(operand).and_then(|array| array.span),
        };
        if let Some(span) = span.filter(|span| span.device() != device) {
            device.must_own(&format!("`{}`", info.name), span.device())?;
        }
    }
    Ok(())
}

fn prepare(operands: &Operands<'_>, device: &Device) -> Result<Arc<Prepared>> {
    let definition = operands.definition;
    let mut key = RunKey {
        device: device.clone(),
        types: operands.types()?,
        shapes: SmallVec::new(),
    };
    for shape in operands.shapes().flatten() {
        key.shapes
            .extend_from_slice(&[shape.extents.len(), shape.order as usize]);
        key.shapes.extend_from_slice(&shape.extents);
    }
    if let Some(asked) = operands.asked {
        key.shapes.push(asked.len());
        key.shapes.extend_from_slice(asked);
    }
    if let Some(prepared) = lock(&definition.prepared).get(&key) {
        return Ok(prepared);
    }

    let (body, geometry) = operands.body(key.types.clone())?;
    let mut prepared = Prepared {
        body: Arc::new(body),
        shape: layout::fastest_last(&geometry.extents, definition.order),
        launcher: None,
        buffers: Vec::new(),
        sizes: Vec::new(),
    };
    if geometry.count > 0 {
        let (program, buffers) = program::build(definition, &prepared.body, &geometry);
        prepared.launcher = Some(Launcher::new(program, device));
        prepared.buffers = buffers;
        prepared.sizes = prepared.body.sizes();
    }
    // A launcher keeps its kernel alive.
    let size = definition.program.operations() + key.shapes.len();
    Ok(Lru::share(
        &definition.prepared,
        key,
        Arc::new(prepared),
        size,
    ))
}

impl Prepared {
    fn make_buffers(&self, operands: &Operands<'_>, stream: &Stream, goal: Goal) -> Result<Made> {
        let count = layout::count(&self.shape);
        let mut made = Made::new();
        for (operand, &(dtype, origin)) in self.body.signature.operands.iter().enumerate() {
            if origin != Origin::New && !self.body.needs_copy(operand) {
                made.push(None);
                continue;
            }
            let Some(bytes) = count.checked_mul(dtype.size()) else {
                return Err(Error::invalid(format!(
                    "{count} elements of {dtype} cannot be addressed"
                )));
            };
            let buffer = stream.zeros::<u8>(bytes)?;
            let original = operands.array(operand).and_then(|array| array.span);
            if let Some(original) = original.filter(|_| goal == Goal::Launch) {
                stream.copy_span(original, buffer.view().span)?;
            }
            made.push(Some(buffer));
        }
        Ok(made)
    }

    fn start(
        &self,
        launcher: &Launcher,
        operands: &Operands<'_>,
        made: &Made,
        stream: &Stream,
        goal: Goal,
    ) -> Result<()> {
        let definition = operands.definition;
        let span = |operand: usize| {
            let made = made[operand].as_ref().map(|buffer| buffer.view().span);
            made.or_else(|| operands.array(operand)?.span)
                .expect("an array is given or made")
        };

        let mut arguments: SmallVec<[Arg<'_>; 8]> = SmallVec::new();
        for (operand, info) in definition.operands.iter().enumerate() {
            let layout = self.body.signature.dtype(operand).layout();
            match operands.given[operand] {
                Given::Value(Bound::Texture(texture)) => arguments.push(Arg::image(texture)),
                Given::Value(Bound::Number(_, parts)) => {
                    arguments.extend(
                        parts[..layout.width() as usize]
                            .iter()
                            .map(|&part| part.into()),
                    );
                }
                _ if self.body.is_indexed(operand) => {
                    let mode = if info.role.is_written() {
                        Mode::Write
                    } else {
                        Mode::Read
                    };
                    arguments.push(Arg::span(span(operand), layout, mode));
                }
                _ => {}
            }
        }
        arguments.extend(self.sizes.iter().map(|&size| size.into()));

        let buffers: SmallVec<[Span<'_>; 4]> =
            self.buffers.iter().map(|&operand| span(operand)).collect();
        let invocation = Invocation {
            definition,
            body: &self.body,
            arguments: &arguments,
        };
        let passed = generator::Operands {
            buffers: &buffers,
            scalars: &[],
            callees: &[&invocation],
        };
        match goal {
            Goal::Compile => launcher.compile(stream, &definition.name, &passed),
            // SAFETY: only a new output is overwritten. It has one element for each point, which
            // the point stores.
            Goal::Launch => unsafe { launcher.launch(stream, &definition.name, &passed) },
        }
    }
}
