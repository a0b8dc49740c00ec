//! Turns a call's operands into a launch.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Outputs;
use super::binding::{Bound, Elements};
use super::definition::Definition;
use super::environment::Role;
use super::geometry::{self, Axes, Geometry};
use super::kernel::{self, ArgumentSource, Divisor};
use super::spec::{self, KernelSpec, Origin};
use crate::ir::{self, Constant, Scalar};
use crate::lru::Lru;
use crate::runtime::{Mode, Shape};
use crate::sync::lock;
use crate::{
    AnyArray, Arg, AsView, Buffer, CompiledKernel, DType, Error, LaunchConfig, Result, Stream,
};

/// What a call says of one operand. It suits the operand's role.
#[derive(Clone, Debug)]
pub(super) enum Given<'a> {
    Nothing,
    Value(Bound<'a>),
    New(DType),
    /// An input that is the output at this position, which has a value.
    SameAs(usize),
}

/// How far a call goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Compile,
    Launch,
}

/// A spec's kernel on one device.
pub(super) struct Prepared {
    program: CompiledKernel,
    sources: Vec<ArgumentSource>,
}

pub(super) fn run(
    definition: &Definition,
    stream: &Stream,
    given: &[Given<'_>],
    shape: Option<&[usize]>,
    goal: Goal,
) -> Result<Outputs> {
    let run = Run {
        definition,
        stream,
        given,
        goal,
    };
    let operands = (0..given.len())
        .map(|operand| run.describe(operand))
        .collect::<Result<SmallVec<[_; 4]>>>()?;
    let shape = run.shape(shape)?;
    let count = Shape::count(&shape)?;
    let shapes = (0..given.len()).map(|operand| run.shaped(operand).map(|array| &array.shape));
    let mut geometry = Geometry::new(&shape, count, definition.order, shapes);
    if !definition.program.uses_shape() {
        geometry.collapse();
    }
    let spec = KernelSpec::new(
        definition,
        operands.iter().copied(),
        &geometry,
        stream.device().target(),
    );
    let prepared = run.prepare(&spec)?;

    // New outputs, and copies of inputs that the kernel would overwrite too early.
    let mut made: SmallVec<[Option<Buffer<u8>>; 4]> = given.iter().map(|_| None).collect();
    for source in &prepared.sources {
        if let ArgumentSource::Array(operand, _) = *source {
            made[operand] = run.make(operand, operands[operand], count)?;
        }
    }
    if count > 0 {
        let arg = |&source: &ArgumentSource| run.arg(source, &spec, &geometry, &made);
        let args: SmallVec<[_; 8]> = prepared.sources.iter().map(arg).collect();
        let config = LaunchConfig::linear(kernel::lanes(&spec, count));
        match goal {
            Goal::Compile => prepared.program.compile_for(config, &args)?,
            Goal::Launch => prepared.program.launch_args(stream, config, &args)?,
        }
    }

    let new = made.into_iter().zip(operands).zip(&definition.operands);
    let outputs = new.filter_map(|((bytes, (dtype, origin)), operand)| {
        let array = AnyArray::new(
            bytes.filter(|_| origin == Origin::New)?,
            dtype,
            &shape,
            definition.order,
        );
        Some(array.map(|array| (operand.name.clone(), array)))
    });
    outputs.collect::<Result<_>>().map(Outputs)
}

struct Run<'a> {
    definition: &'a Definition,
    stream: &'a Stream,
    given: &'a [Given<'a>],
    goal: Goal,
}

impl<'a> Run<'a> {
    /// The caller's array for an operand.
    fn array(&self, operand: usize) -> Option<&'a Elements<'a>> {
        match self.given[operand] {
            Given::Value(Bound::Array(ref array)) => Some(array),
            Given::SameAs(output) => self.array(output),
            _ => None,
        }
    }

    /// The same, if it takes part in broadcasting.
    fn shaped(&self, operand: usize) -> Option<&'a Elements<'a>> {
        self.array(operand)
            .filter(|_| !self.definition.operands[operand].role.is_table())
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = (&'a str, &'a Elements<'a>)> {
        let operands = self
            .definition
            .operands
            .iter()
            .enumerate()
            .filter(move |(_, operand)| operand.role == role);
        operands.filter_map(|(position, operand)| Some((&*operand.name, self.array(position)?)))
    }

    fn describe(&self, operand: usize) -> Result<(DType, Origin)> {
        let name = &self.definition.operands[operand].name;
        let role = self.definition.operands[operand].role;
        if let Some(array) = self
            .array(operand)
            .filter(|array| array.span.device() != self.stream.device())
        {
            self.stream
                .device()
                .must_own(&format!("`{name}`"), array.span.device())?;
        }
        if let Some(table) = self.array(operand).filter(|_| role.is_table()) {
            self.definition.check_table(name, &table.shape)?;
        }
        Ok(match self.given[operand] {
            Given::Value(Bound::Number(dtype, _) | Bound::Array(Elements { dtype, .. })) => {
                (dtype, Origin::Caller)
            }
            Given::Value(Bound::Texture(texture)) => {
                self.stream
                    .device()
                    .must_own(&format!("`{name}`"), texture.span.device())?;
                if let Some(axes) = self
                    .definition
                    .program
                    .texture_axes(operand)
                    .filter(|&axes| axes != texture.ty.axes())
                {
                    return Err(self.definition.refusal(format!(
                        "`{name}` is {}, and is sampled with `tex{axes}D`",
                        texture.ty
                    )));
                }
                spec::texture(texture.ty)
            }
            Given::SameAs(output) => (self.describe(output)?.0, Origin::SameAs(output)),
            Given::New(dtype) => (dtype, Origin::New),
            Given::Nothing if role == Role::Output => {
                let promoted = self
                    .with_role(Role::Input)
                    .map(|(_, array)| array.dtype)
                    .reduce(DType::promote);
                let untyped = || {
                    self.definition.refusal(format!(
                        "`{name}` has no input to take its type from; give it one"
                    ))
                };
                (promoted.ok_or_else(untyped)?, Origin::New)
            }
            Given::Nothing => {
                return Err(self
                    .definition
                    .refusal(format!("`{name}` was given no value")));
            }
        })
    }

    /// The shape of the run.
    fn shape(&self, asked: Option<&[usize]>) -> Result<Axes> {
        let arrays = || {
            self.with_role(Role::Input)
                .chain(self.with_role(Role::Output))
        };
        if asked.is_none() && arrays().next().is_none() {
            return Err(self
                .definition
                .refusal("it has no array to take a shape from; give it one"));
        }
        let order = self.definition.order;
        let Some(shape) = geometry::broadcast(
            arrays()
                .map(|(_, array)| &*array.shape.extents)
                .chain(asked),
            order,
        ) else {
            let each =
                arrays().map(|(name, array)| format!("`{name}` is {:?}", array.shape.extents));
            let each: Vec<_> = each
                .chain(asked.map(|shape| format!("{shape:?} was asked for")))
                .collect();
            return Err(self
                .definition
                .refusal(format!("the shapes do not broadcast: {}", each.join(", "))));
        };
        let count = Shape::count(&shape)?;
        // An output that broadcasts to the shape, and has as many elements, lacks at most some axes
        // of extent 1.
        let whole = |array: &Elements<'_>| array.span.size() / array.dtype.size() == count;
        if let Some((name, array)) = self
            .with_role(Role::Output)
            .find(|(_, array)| !whole(array))
        {
            let own = &array.shape.extents;
            return Err(self.definition.refusal(format!(
                "the output `{name}` is {own:?}, and must be {shape:?}"
            )));
        }
        self.definition.check_rank(shape.len())?;
        Ok(shape)
    }

    fn prepare(&self, spec: &KernelSpec) -> Result<Arc<Prepared>> {
        let key = (self.stream.device().clone(), spec.clone());
        if let Some(prepared) = lock(&self.definition.prepared).get(&key) {
            return Ok(prepared);
        }
        let built = ir::with_deep_stack(|| kernel::build(self.definition, spec))?;
        let size = built.kernel.size();
        let program = CompiledKernel::lazy(key.0.clone(), built.kernel);
        let prepared = Arc::new(Prepared {
            program,
            sources: built.sources,
        });
        Ok(Lru::share(&self.definition.prepared, key, prepared, size))
    }

    /// The buffer for an array parameter, unless it is the caller's.
    fn make(
        &self,
        operand: usize,
        (dtype, origin): (DType, Origin),
        count: usize,
    ) -> Result<Option<Buffer<u8>>> {
        if origin == Origin::Caller {
            return Ok(None);
        }
        let bytes = count.checked_mul(dtype.size());
        let bytes = bytes.ok_or_else(|| {
            Error::invalid(format!("{count} elements of {dtype} cannot be addressed"))
        })?;
        let buffer = self.stream.zeros::<u8>(bytes)?;
        if let Some(original) = self.array(operand).filter(|_| self.goal == Goal::Launch) {
            self.stream.copy_span(original.span, buffer.view().span)?;
        }
        Ok(Some(buffer))
    }

    fn arg<'b>(
        &'b self,
        source: ArgumentSource,
        spec: &KernelSpec,
        geometry: &Geometry,
        made: &'b [Option<Buffer<u8>>],
    ) -> Arg<'b> {
        let word = |value: u64| Constant::from_bits(kernel::word(spec), value).into();
        let divisor =
            |axis: usize| Divisor::new(geometry.extents[axis] as u64, kernel::word(spec).bits());
        match source {
            ArgumentSource::Array(operand, mode) => {
                let own = self.array(operand).map(|array| array.span);
                let span = made[operand]
                    .as_ref()
                    .map(|buffer| buffer.view().span)
                    .or(own);
                debug_assert!(
                    mode == Mode::Read || self.array(operand).is_none_or(|array| array.writable)
                );
                Arg::span(
                    span.expect("an array is given or made"),
                    spec.operands[operand].dtype.layout(),
                    mode,
                )
            }
            ArgumentSource::Part(operand, part) => match self.given[operand] {
                Given::Value(Bound::Number(_, parts)) => parts[part].into(),
                _ => unreachable!("a scalar is given a number"),
            },
            ArgumentSource::Texture(operand) => match self.given[operand] {
                Given::Value(Bound::Texture(texture)) => Arg::image(texture),
                _ => unreachable!("a texture is given one"),
            },
            ArgumentSource::Count => word(geometry.count as u64),
            ArgumentSource::Extent(axis) => word(geometry.extents[axis] as u64),
            ArgumentSource::Multiplier(axis) => word(divisor(axis).multiplier),
            ArgumentSource::Shift(axis) => {
                Constant::from_bits(Scalar::U32, divisor(axis).shift.into()).into()
            }
            ArgumentSource::Stride(operand, axis) => word(
                geometry.strides[operand]
                    .as_ref()
                    .map_or(0, |all| all[axis] as u64),
            ),
        }
    }
}
