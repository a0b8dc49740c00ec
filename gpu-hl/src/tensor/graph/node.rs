//! What a graph is made of.

use std::sync::Arc;

use smallvec::SmallVec;

use super::view::IndexMap;
use crate::fourier::Transform;
use crate::generator::layout::{self, Extents};
use crate::generator::{Callee, CalleeInfo, Combine, Function, Literal, Place, Reducer, Routine};
use crate::ir::{Builder, Constant};
use crate::lang::tiles::Tiling;
use crate::runtime::Span;
use crate::{Arg, AsView, Buffer, DType, Error, Result, Stream, View};

/// A node's position in its graph.
pub(in crate::tensor) type NodeId = usize;

pub(in crate::tensor) type Inputs = SmallVec<[NodeId; 3]>;

/// One bit for each axis of a tensor, the lowest for the first.
pub(in crate::tensor) type AxisMask = u32;

pub(super) struct Node {
    pub state: State,
    pub dtype: DType,
    pub shape: Extents,
    pub place: Place,
    /// How often it is an input of pending nodes.
    pub uses: usize,
    /// Whether a tensor stands for it.
    pub is_held: bool,
    /// Tells it from the nodes that had its position before.
    pub serial: u64,
    /// The longest chain of pending nodes that ends with it.
    pub depth: usize,
    /// The most elements in any stored node, transform or product that it is computed from.
    pub footprint: usize,
    /// Whether a kernel has computed it without storing it.
    pub was_computed: bool,
    /// Whether it is stored only when that is asked for, because an earlier try failed.
    pub is_shunned: bool,
    /// Its position in the list that a walk of the graph is making, with that walk's number.
    pub mark: (u64, usize),
}

pub(super) enum State {
    Pending(Operation, Inputs),
    Stored(Storage),
    Failed(Box<Error>),
    /// The position holds no node.
    Free,
}

/// Elements in memory, row by row with no gaps.
#[derive(Clone)]
pub(in crate::tensor) struct Storage {
    /// It is written only through the last reference to it.
    pub buffer: Arc<Buffer<u8>>,
    /// In bytes.
    pub offset: usize,
    pub bytes: usize,
}

/// How a pending node is computed. Inputs broadcast to its shape, unless stated.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::tensor) enum Operation {
    /// The same value everywhere.
    Literal(Literal),
    /// Each element's position along the one axis, as an `i64`.
    Positions,
    Apply(Function),
    /// The element that starts at the scalar `first` of the function's result. With `is_run`, the
    /// result is a run of elements, which lie along a new last axis.
    Call {
        function: ForeignFunction,
        first: usize,
        is_run: bool,
    },
    View(Box<IndexMap>),
    /// The same elements, row by row.
    Reshape,
    /// The input, moved `shift` places up along `axis` and around its end.
    Roll {
        axis: usize,
        shift: i64,
    },
    /// Along `axes` of the shape that the inputs broadcast to. Those axes are dropped, or kept with
    /// an extent of 1.
    Reduce {
        reducer: Reducer,
        axes: AxisMask,
    },
    /// The Fourier transform of the first input along `axis`, which one group can do. A later pass of
    /// a long transform has the number of each line as a second input.
    Transform {
        axis: usize,
        transform: Transform,
    },
    /// The matrix products of two inputs along their last two axes, both of which have several
    /// elements in the result. With several `splits`, each sums one part of the inner axis, and they
    /// lie along a new axis before the rows.
    Product {
        tiling: Tiling,
        splits: usize,
    },
    /// The elements of the first input at the coordinates that the others give, one for each axis.
    Gather,
    /// The first input, with the second in place of the region that the map would view. The second
    /// has the region's shape.
    Assign(Box<IndexMap>),
    /// The first input, with each element of the second stored where the third, a `bool`, is true.
    /// The other inputs give the coordinates. All broadcast to the shape of the second.
    Scatter(Combine),
}

/// An `op!` or a snippet as an element-wise function.
#[derive(Clone)]
pub(in crate::tensor) struct ForeignFunction(pub Arc<Foreign>);

pub(in crate::tensor) struct Foreign {
    /// Tells its code from any other's.
    pub identity: Vec<u64>,
    pub info: CalleeInfo,
    /// What it has captured.
    pub arguments: Vec<Constant>,
    /// Adds the parameters for those.
    pub declare: Box<dyn Fn(&mut Builder) -> Routine<'static> + Send + Sync>,
}

impl PartialEq for ForeignFunction {
    fn eq(&self, other: &Self) -> bool {
        self.0.identity == other.0.identity && self.0.arguments == other.0.arguments
    }
}

impl Eq for ForeignFunction {}

impl std::hash::Hash for ForeignFunction {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.identity.hash(state);
    }
}

impl Callee for Foreign {
    fn identify(&self, key: &mut Vec<u64>) {
        key.extend(&self.identity);
    }

    fn declare(&self, builder: &mut Builder) -> Routine<'_> {
        (self.declare)(builder)
    }

    fn pass<'a>(&'a self, arguments: &mut dyn FnMut(Arg<'a>)) {
        self.arguments
            .iter()
            .for_each(|&value| arguments(value.into()));
    }
}

impl Storage {
    pub(in crate::tensor) fn new(buffer: Buffer<u8>) -> Self {
        Self {
            bytes: buffer.len(),
            buffer: Arc::new(buffer),
            offset: 0,
        }
    }

    /// The same elements in a new buffer, on the device of `stream`.
    pub(in crate::tensor) fn copy(&self, stream: &Stream) -> Result<Self> {
        let mut copy = stream.zeros(self.bytes)?;
        stream.copy(&View::<u8>::new(self.span()), &mut copy)?;
        Ok(Self::new(copy))
    }

    /// Whether the holder of so many `references` to the buffer may write it. Nobody may write
    /// memory that another library owns.
    pub(in crate::tensor) fn is_writable(&self, references: usize) -> bool {
        Arc::strong_count(&self.buffer) == references && !self.span().is_imported()
    }

    pub(in crate::tensor) fn span(&self) -> Span<'_> {
        self.buffer.view().span.part(self.offset, self.bytes)
    }
}

impl Operation {
    /// Whether it only moves its one input's elements about.
    pub(in crate::tensor) fn is_movement(&self) -> bool {
        matches!(self, Self::View(_) | Self::Reshape | Self::Roll { .. })
    }

    /// Whether a group does it together, and the work on its result follows in the same kernel.
    pub(in crate::tensor) fn is_collective(&self) -> bool {
        matches!(self, Self::Transform { .. } | Self::Product { .. })
    }

    /// Whether its kernel may report a fault, for a first input of `dtype`.
    pub(in crate::tensor) fn can_fault(&self, dtype: DType) -> bool {
        match self {
            Self::Apply(function) => function.can_fault(dtype),
            Self::Reduce { reducer, .. } => reducer.can_fault(),
            Self::Call { .. } | Self::Gather | Self::Scatter(_) => true,
            _ => false,
        }
    }
}

impl Node {
    pub(super) fn count(&self) -> usize {
        layout::count(&self.shape)
    }

    pub(super) fn bytes(&self) -> usize {
        self.count() * self.dtype.size()
    }

    pub(super) fn operation(&self) -> Option<&Operation> {
        match &self.state {
            State::Pending(operation, _) => Some(operation),
            _ => None,
        }
    }

    pub(super) fn inputs(&self) -> &[NodeId] {
        match &self.state {
            State::Pending(_, inputs) => inputs,
            _ => &[],
        }
    }

    pub(super) fn storage(&self) -> Option<&Storage> {
        match &self.state {
            State::Stored(storage) => Some(storage),
            _ => None,
        }
    }
}
