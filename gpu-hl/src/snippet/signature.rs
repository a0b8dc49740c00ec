//! The types of a run's operands, and what else decides how the snippet's C is lowered.

use smallvec::SmallVec;

use super::definition::Definition;
use super::environment::Role;
use super::geometry::Geometry;
use crate::DType;
use crate::ir::{Channel, ImageType, Scalar};

/// The type and the origin of each operand.
pub(super) type OperandTypes = SmallVec<[(DType, Origin); 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub operands: OperandTypes,
    /// The number of axes, or 0 if the snippet never asks for its shape.
    pub rank: usize,
    /// The unsigned type of sizes, strides and coordinates. Its top bit is never set in them.
    pub word: Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Caller,
    /// An output that starts as zeros.
    New,
    /// An input that is this output as it was.
    SameAs(usize),
    /// The caller's texture. Its type is that of a sample.
    Texture(ImageType),
}

impl Signature {
    pub(super) fn new(
        definition: &Definition,
        operands: OperandTypes,
        geometry: &Geometry,
    ) -> Self {
        // Every index of the snippet's own elements must fit an `int` too.
        let is_narrow = geometry.count <= i32::MAX as usize >> u32::from(definition.interleaved);
        let uses_shape = definition.program.uses_shape();
        Self {
            operands,
            rank: if uses_shape {
                geometry.extents.len()
            } else {
                0
            },
            word: if is_narrow { Scalar::U32 } else { Scalar::U64 },
        }
    }

    pub(super) fn dtype(&self, operand: usize) -> DType {
        self.operands[operand].0
    }

    pub(super) fn origin(&self, operand: usize) -> Origin {
        self.operands[operand].1
    }
}

/// Operands of these types, where all outputs are new.
pub(super) fn typical_operands(definition: &Definition, dtypes: &[DType]) -> OperandTypes {
    let describe = |(operand, &dtype): (usize, &DType)| match definition.operands[operand].role {
        Role::Output => (dtype, Origin::New),
        Role::Texture => {
            let integer = SAMPLES.into_iter().find(|&(sample, _)| sample == dtype);
            let channel = integer.map_or(Channel::F32, |(_, channel)| channel);
            let axes = definition.program.texture_axes(operand).unwrap_or(2);
            let ty = ImageType::new(channel, 4, axes);
            texture(ty.expect("a snippet samples along one to three axes"))
        }
        Role::Input | Role::Table | Role::OutputTable | Role::Scalar => (dtype, Origin::Caller),
    };
    dtypes.iter().enumerate().map(describe).collect()
}

/// The types of samples other than `f32`, each with a channel that gives it.
const SAMPLES: [(DType, Channel); 2] = [(DType::U32, Channel::U32), (DType::I32, Channel::I32)];

/// What a signature says of a texture operand.
pub(super) fn texture(ty: ImageType) -> (DType, Origin) {
    let integer = SAMPLES
        .into_iter()
        .find(|(_, channel)| channel.scalar() == ty.channel().scalar());
    (
        integer.map_or(DType::F32, |(dtype, _)| dtype),
        Origin::Texture(ty),
    )
}
