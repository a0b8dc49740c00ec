//! What a snippet's C can reach outside itself: the seam between the language and the way elements
//! are shared out.

use std::ops::Range;

use crate::DType;
use crate::ir::{AtomicOp, Builder, Value};

/// The most axes that a snippet's shape has.
pub const MAX_RANK: usize = 8;

/// Something that the caller passes to a snippet by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A read-only array, broadcast to the snippet's shape.
    Input,
    /// An array of the snippet's shape that can be written and read.
    Output,
    /// A read-only array of any length.
    Table,
    /// An array of any length that can be written and read.
    OutputTable,
    /// One read-only number.
    Scalar,
    /// An image with a sampler.
    Texture,
}

impl Role {
    #[inline]
    pub fn is_written(self) -> bool {
        matches!(self, Self::Output | Self::OutputTable)
    }

    /// Whether it is an array that is indexed as it is stored, and takes no part in broadcasting.
    #[inline]
    pub fn is_table(self) -> bool {
        matches!(self, Self::Table | Self::OutputTable)
    }
}

/// The surroundings of one element.
///
/// Operands go by their position in the list given to the parser. Indices, extents and coordinates
/// are `I64`. A number is its parts as stored: one value of `dtype.layout().scalar`, which is `U16`
/// bits for the 16-bit floats, or two for a complex number. Values that come back are only valid in
/// the block that is open.
pub trait Environment {
    /// `idx`.
    fn index(&mut self, b: &mut Builder) -> Value;

    /// `N`.
    fn count(&mut self, b: &mut Builder) -> Value;

    /// `sSize.s[axis]`, for an axis below [`MAX_RANK`].
    fn extent(&mut self, b: &mut Builder, axis: usize) -> Value;

    /// `CoordsNDFromIdx`, for any index.
    fn coordinates(&mut self, b: &mut Builder, index: Value) -> [Value; MAX_RANK];

    /// `IdxNDFromCoords`, which wraps each coordinate.
    fn index_of(&mut self, b: &mut Builder, coordinates: [Value; MAX_RANK]) -> Value;

    /// An operand's type as the snippet sees it. An interleaved complex array is real.
    fn dtype(&self, operand: usize) -> DType;

    /// A scalar operand's parts.
    fn scalar(&mut self, b: &mut Builder, operand: usize) -> Vec<Value>;

    /// Some parts of an array's element: `c[i].im` has the parts `1..2`.
    fn load(
        &mut self,
        b: &mut Builder,
        operand: usize,
        index: Value,
        parts: Range<usize>,
    ) -> Vec<Value>;

    /// A texture's `channel`, or else its first, at a position of `F32`s, as the operand's `dtype`.
    fn sample(
        &mut self,
        b: &mut Builder,
        operand: usize,
        position: &[Value],
        channel: Option<Value>,
    ) -> Value;

    /// Writes an output's element, from its part `first` on: `c[i].im = x` has `first` 1 and one
    /// part.
    fn store(&mut self, b: &mut Builder, operand: usize, index: Value, first: u32, parts: &[Value]);

    /// Applies `op` to one part of an output's element, and gives what was there.
    fn atomic(
        &mut self,
        b: &mut Builder,
        op: AtomicOp,
        operand: usize,
        index: Value,
        part: u32,
        values: &[Value],
    ) -> Value;
}
