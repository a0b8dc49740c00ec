//! The specification of a snippet's kernel: all that its code depends on. Runs with equal specs
//! share a kernel, whatever their sizes.

use smallvec::SmallVec;

use super::definition::Definition;
use super::environment::Role;
use super::geometry::Geometry;
use crate::DType;
use crate::ir::{Channel, ImageType, Target};

/// A lane takes fewer items than its accesses could carry if they would come to more code or
/// private memory than this.
const MAX_LANE_OPERATIONS: usize = 2048;
const MAX_LANE_PRIVATE_BYTES: u64 = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct KernelSpec {
    pub operands: SmallVec<[OperandSpec; 4]>,
    /// The number of axes in the geometry.
    pub axes: usize,
    /// How many adjacent elements a lane takes: a power of two.
    pub items: u32,
    /// Whether the fastest axis is a multiple of `items`, so that a lane's elements differ in that
    /// coordinate only.
    pub whole_rows: bool,
    /// Whether every index that the snippet's own elements have fits an `int`.
    pub small: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct OperandSpec {
    pub dtype: DType,
    pub origin: Origin,
    /// Along each axis, unless it is stored in the order of `idx`.
    pub strides: Option<SmallVec<[Stride; 8]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Caller,
    /// An output that starts as zeros.
    New,
    /// An input that is this output as it was.
    SameAs(usize),
    /// The caller's texture. Its `dtype` is that of a sample.
    Texture(ImageType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stride {
    Zero,
    One,
    Any,
}

impl KernelSpec {
    pub(super) fn new(
        definition: &Definition,
        operands: impl Iterator<Item = (DType, Origin)>,
        geometry: &Geometry,
        target: &Target,
    ) -> Self {
        let kind = |&stride: &usize| {
            [Stride::Zero, Stride::One]
                .get(stride)
                .copied()
                .unwrap_or(Stride::Any)
        };
        let operands: SmallVec<[_; 4]> = (operands.zip(&geometry.strides))
            .map(|((dtype, origin), strides)| OperandSpec {
                dtype,
                origin,
                strides: strides
                    .as_ref()
                    .map(|strides| strides.iter().map(kind).collect()),
            })
            .collect();

        let shaped = operands
            .iter()
            .zip(&definition.operands)
            .filter(|(_, o)| matches!(o.role, Role::Input | Role::Output));
        let widest = shaped
            .map(|(operand, _)| operand.dtype.size() as u32)
            .max()
            .unwrap_or(1);
        let program = &definition.program;
        let mut items = (target.vector_bytes / widest).max(1);
        while items > 1
            && (program.operations() * items as usize > MAX_LANE_OPERATIONS
                || program.private_bytes() * u64::from(items) > MAX_LANE_PRIVATE_BYTES)
        {
            items /= 2;
        }
        let whole_rows = geometry
            .extents
            .first()
            .is_some_and(|extent| extent.is_multiple_of(items as usize));
        let small = geometry.count <= i32::MAX as usize >> u32::from(definition.interleaved);
        Self {
            operands,
            axes: geometry.extents.len(),
            items,
            whole_rows,
            small,
        }
    }

    /// The spec for new outputs and inputs of one shape.
    pub(super) fn typical(
        definition: &Definition,
        dtypes: &[DType],
        rank: usize,
        target: &Target,
    ) -> Self {
        let axes = if definition.program.uses_shape() {
            rank
        } else {
            0
        };
        let geometry = Geometry {
            count: 0,
            extents: vec![0; axes].into(),
            strides: vec![None; dtypes.len()].into(),
        };
        let describe = |(operand, &dtype): (usize, &DType)| match definition.operands[operand].role
        {
            Role::Output => (dtype, Origin::New),
            Role::Texture => {
                let integer = SAMPLES.into_iter().find(|&(sample, _)| sample == dtype);
                let axes = definition.program.texture_axes(operand).unwrap_or(2);
                let ty = ImageType::new(
                    integer.map_or(Channel::F32, |(_, channel)| channel),
                    4,
                    axes,
                );
                texture(ty.expect("a snippet samples along one to three axes"))
            }
            Role::Input | Role::Table | Role::OutputTable | Role::Scalar => (dtype, Origin::Caller),
        };
        Self::new(
            definition,
            dtypes.iter().enumerate().map(describe),
            &geometry,
            target,
        )
    }
}

/// The types of samples other than `f32`, each with a channel that gives it.
const SAMPLES: [(DType, Channel); 2] = [(DType::U32, Channel::U32), (DType::I32, Channel::I32)];

/// What a spec says of a texture operand.
pub(super) fn texture(ty: ImageType) -> (DType, Origin) {
    let integer = SAMPLES
        .into_iter()
        .find(|(_, channel)| channel.scalar() == ty.channel().scalar());
    (
        integer.map_or(DType::F32, |(dtype, _)| dtype),
        Origin::Texture(ty),
    )
}
