//! Gathers a run's operands by name, and hands back its new outputs.

use std::sync::Arc;

use super::binding::Bound;
use super::definition::Definition;
use super::environment::Role;
use super::operands::{Given, Operands};
use super::run::{self, Goal};
use super::{Binding, ElementFunction};
use crate::{AnyArray, Array, DType, Error, Number, Result, Stream};

/// One run of a snippet, being set up. No method fails: mistakes are reported by
/// [`run`](Self::run).
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let recolour = Snippet::builder("out[idx] = gain * palette[pixel[idx]]; seen[idx] += 1;")
///     .input("pixel")
///     .table("palette")
///     .scalar("gain")
///     .output("out")
///     .output("seen")
///     .build()?;
///
/// let (pixel, palette) = (stream.upload(&[1u8, 0, 1])?, stream.upload(&[0.25f32, 0.5])?);
/// let mut seen = stream.upload(&[7u32; 3])?;
/// let call = recolour.call().with("pixel", &pixel).with("palette", &palette).with("gain", 4.0f32);
/// let out = call.with("seen", &mut seen).dtype("out", DType::F32).run(&stream)?.take::<f32>("out")?;
/// assert_eq!(stream.download(&out)?, [2.0, 1.0, 2.0]);
/// assert_eq!(stream.download(&seen)?, [8; 3]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until `run`"]
pub struct Call<'a> {
    definition: &'a Arc<Definition>,
    given: Vec<Given<'a>>,
    shape: Option<&'a [usize]>,
    mistake: Option<String>,
}

/// The outputs that a run made: those that the caller did not supply.
#[derive(Debug)]
pub struct Outputs(pub(crate) Vec<(String, AnyArray)>);

impl<'a> Call<'a> {
    pub(super) fn new(definition: &'a Arc<Definition>) -> Self {
        Self {
            definition,
            given: vec![Given::Nothing; definition.operands.len()],
            shape: None,
            mistake: None,
        }
    }

    /// Gives the operand `name` its value. An output that is given one keeps the elements that the
    /// snippet does not write.
    pub fn with(self, name: &str, value: impl Into<Binding<'a>>) -> Self {
        self.set(name, Given::Value(value.into().0))
    }

    /// Uses `&mut` of one array as both `input` and `output`. The input reads as it was before the
    /// run.
    pub fn in_place(self, input: &str, output: &str, array: impl Into<Binding<'a>>) -> Self {
        let call = self.with(output, array);
        match call
            .position(output)
            .filter(|&output| call.definition.operands[output].role == Role::Output)
        {
            Some(output) => call.set(input, Given::SameAs(output)),
            None => call.complain(format!("`{output}` is not an output")),
        }
    }

    /// Sets the type of the new output `name`. Without this, it is the type that the inputs promote
    /// to.
    pub fn dtype(self, name: &str, dtype: DType) -> Self {
        self.set(name, Given::New(dtype))
    }

    /// Adds a shape to those that are broadcast together, as a snippet with no input needs.
    pub fn shape(self, shape: &'a [usize]) -> Self {
        Self {
            shape: Some(shape),
            ..self
        }
    }

    /// Starts the run after the stream's earlier work.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if an operand is missing or wrong, or shapes do not broadcast;
    /// [`Error::Snippet`] if the text makes no sense for these types; [`Error::OutOfMemory`]. An
    /// index out of range comes from a later wait or download, as [`Error::Fault`].
    pub fn run(self, stream: &Stream) -> Result<Outputs> {
        run::run(&self.operands()?, stream, Goal::Launch)
    }

    /// Compiles what [`run`](Self::run) would, and starts nothing. A later run with operands like
    /// these does not pause.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn compile(self, stream: &Stream) -> Result<()> {
        run::run(&self.operands()?, stream, Goal::Compile).map(drop)
    }

    /// The call as an element-wise function, unless it needs a kernel of its own.
    pub(crate) fn into_function(self) -> Result<Option<ElementFunction>> {
        ElementFunction::new(&self.operands()?)
    }

    fn operands(&self) -> Result<Operands<'_>> {
        match &self.mistake {
            Some(mistake) => Err(self.definition.refusal(mistake)),
            None => Ok(Operands {
                definition: self.definition,
                given: &self.given,
                asked: self.shape,
            }),
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.definition
            .operands
            .iter()
            .position(|operand| operand.name == name)
    }

    fn set(mut self, name: &str, given: Given<'a>) -> Self {
        let Some(position) = self.position(name) else {
            let known: Vec<_> = self
                .definition
                .operands
                .iter()
                .map(|operand| format!("`{}`", operand.name))
                .collect();
            return self.complain(format!(
                "it has no operand `{name}`, only {}",
                known.join(", ")
            ));
        };
        let why = match (self.definition.operands[position].role, &given) {
            _ if !matches!(self.given[position], Given::Nothing) => "is given twice",
            (Role::Texture, Given::Value(Bound::Array(_) | Bound::Number(..))) => {
                "must be given a texture"
            }
            (role, Given::Value(Bound::Texture(_))) if role != Role::Texture => "is not a texture",
            (Role::Scalar, Given::Value(Bound::Array(_))) => "is a scalar, and was given an array",
            (
                Role::Input | Role::Output | Role::Table | Role::OutputTable,
                Given::Value(Bound::Number(..)),
            ) => "is an array, and was given a number",
            (Role::Output | Role::OutputTable, Given::Value(Bound::Array(array)))
                if !array.writable =>
            {
                "is an output, so pass it with `&mut`"
            }
            (Role::OutputTable, Given::New(_)) => {
                "has a shape of its own, so it must be given an array"
            }
            (Role::Input | Role::Table | Role::Scalar | Role::Texture, Given::New(_)) => {
                "is not an output"
            }
            (role, Given::SameAs(_)) if role != Role::Input => "is not an input",
            _ => {
                self.given[position] = given;
                return self;
            }
        };
        self.complain(format!("`{name}` {why}"))
    }

    fn complain(mut self, mistake: String) -> Self {
        self.mistake.get_or_insert(mistake);
        self
    }
}

impl Outputs {
    /// Takes the output `name`.
    ///
    /// # Errors
    /// If there is none, or its elements are not `T`. It can then still be taken.
    pub fn take<T: Number>(&mut self, name: &str) -> Result<Array<T>> {
        match self
            .0
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, array)| array.dtype())
        {
            Some(dtype) if dtype != T::DTYPE => Err(Error::invalid(format!(
                "`{name}` holds {dtype}, not {}",
                T::DTYPE
            ))),
            _ => self.take_any(name)?.into_typed(),
        }
    }

    /// Takes the output `name`, whatever its type.
    ///
    /// # Errors
    /// If there is none.
    pub fn take_any(&mut self, name: &str) -> Result<AnyArray> {
        match self.0.iter().position(|(own, _)| own == name) {
            Some(position) => Ok(self.0.swap_remove(position).1),
            None => Err(Error::invalid(format!(
                "the run made no output `{name}`, or it has been taken"
            ))),
        }
    }
}
