//! What a launch must give a shader: the words of `cb0`, and what each of its names is bound to.

use super::Printer;
use super::word::{SourceOperand, Word};
use crate::ir::{Array, Image, ImageFact, ImageUse, Param, Stmt};

/// The hardware's UAVs, which are all that a shader can write through.
pub const UAVS: usize = 12;
pub const INPUTS: usize = 128;
pub const SAMPLERS: usize = 16;
/// The bytes of a constant buffer.
pub const CONSTANT_BYTES: usize = 64 << 10;
/// The bytes that one launch can print into. The first word counts those after it that lanes have
/// claimed. An entry is one more than the number of its [`Format`](super::Format), and then two
/// words for each value.
pub const LOG_BYTES: u32 = 1 << 20;

/// A word of `cb0`. A number is a position in the launch's arguments, unless it is an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    /// Where a buffer starts in what its name is bound to, in bytes.
    Offset(usize),
    /// A buffer's size, or with none that of the dynamic shared memory, divided by `element_bytes`.
    Length {
        argument: Option<usize>,
        element_bytes: usize,
    },
    Scalar {
        argument: usize,
        high: bool,
    },
    ImageFact(usize, ImageFact),
    /// Whether a texture's coordinates are normalised.
    Normalised(usize),
    GroupSize(u8),
    GroupCount(u8),
    Tag,
    Padding,
}

/// What one of a shader's names stands for. A number is a position in the launch's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Buffers, each with whether it is written. Several must be brought into one resource, each on
    /// a multiple of 16 bytes.
    Buffers(Vec<(usize, bool)>),
    Image(usize),
    Sampler(usize),
    /// A [`Report`](crate::codegen::Report), which is claimed through its `site`.
    Record,
    /// [`LOG_BYTES`] of zeros.
    Log,
    /// The kernel's constant arrays.
    Table(Vec<u8>),
}

impl<'a> Printer<'a> {
    pub(super) fn parameter(&mut self, parameter: Parameter) -> Word<'a> {
        let next = self.parameters.len();
        self.text.word(SourceOperand::Parameter(
            *self.parameters.entry(parameter).or_insert(next),
        ))
    }

    pub(super) fn argument(&self, param: Param) -> usize {
        self.kernel
            .params
            .iter()
            .position(|&known| known == param)
            .expect("it is a parameter")
    }

    /// Gives `binding` the next name with this prefix, and returns its number.
    pub(super) fn bind(&mut self, prefix: &str, binding: Binding) -> usize {
        let number = self
            .bindings
            .iter()
            .filter(|(name, _)| name.starts_with(prefix))
            .count();
        self.bindings.push((format!("{prefix}{number}"), binding));
        number
    }

    pub(super) fn raw_uav(&mut self, binding: Binding, what: &str) -> usize {
        let id = self.bind("uav", binding);
        self.text.declare(format_args!(
            "dcl_raw_uav_id({id}) ; {}",
            super::text::plain(what)
        ));
        id
    }

    /// Declares the record, the log, the images and the buffers that are used. Where those are more
    /// than the hardware's UAVs, the last buffers share one.
    pub(super) fn declare_arguments(&mut self) {
        let kernel = self.kernel;
        self.record = self
            .lowered
            .has_checks()
            .then(|| self.raw_uav(Binding::Record, "the first fault"));
        let prints = kernel
            .statements()
            .any(|stmt| matches!(stmt, Stmt::Print(..)));
        self.log = prints.then(|| self.raw_uav(Binding::Log, "what is printed"));

        let mut used_arrays = kernel.arrays.map(|_| false);
        let mut used_images = kernel.images.map(|_| false);
        for stmt in kernel.statements() {
            match (stmt, stmt.access()) {
                (Stmt::Image(access), _) => used_images[access.image] = true,
                (_, Some((access, _))) => used_arrays[access.array] = true,
                _ => {}
            }
        }
        let images: Vec<Image> = used_images
            .iter()
            .filter(|(_, used)| **used)
            .map(|(image, _)| image)
            .collect();
        images.iter().for_each(|&image| self.declare_image(image));
        let stored = images
            .iter()
            .filter(|&&image| kernel.images[image].usage == ImageUse::Store)
            .count();

        let buffer = |(argument, param): (usize, &Param)| match *param {
            Param::Buffer(array) if used_arrays[array] => Some((argument, array)),
            _ => None,
        };
        let buffers: Vec<(usize, Array)> = kernel
            .params
            .iter()
            .enumerate()
            .filter_map(buffer)
            .collect();
        let others = self.record.iter().chain(&self.log).count();
        let (alone, together) =
            buffers.split_at(buffers.len().min(UAVS.saturating_sub(others + stored + 1)));
        for part in alone
            .chunks(1)
            .chain([together])
            .filter(|part| !part.is_empty())
        {
            let arguments = part
                .iter()
                .map(|&(argument, array)| (argument, !kernel.arrays[array].space.is_read_only()));
            let names: Vec<_> = part
                .iter()
                .map(|&(_, array)| kernel.arrays[array].name.as_str())
                .collect();
            let id = self.raw_uav(Binding::Buffers(arguments.collect()), &names.join(", "));
            for &(argument, array) in part {
                self.homes[array] = Some((
                    super::memory::Bank::Uav(id),
                    self.parameter(Parameter::Offset(argument)),
                ));
            }
        }

        let room = UAVS - others - usize::from(!buffers.is_empty());
        for (count, most, what) in [
            (stored, room, "images that are written"),
            (images.len() - stored, INPUTS, "images that are read"),
        ] {
            if count > most {
                self.lacks(format!("{count} {what} (it has room for {most})"));
            }
        }
    }
}
