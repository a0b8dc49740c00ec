//! The steps of a random program. Every element in one is a small whole number, so that all element
//! types compute the same values exactly, in any order.

use std::fmt;

use gpu_hl::DType;

/// Names the result of one [`Step::Let`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(pub usize);

#[derive(Clone, Debug)]
pub(super) enum Step {
    Let(Value, Operation),
    Drop(Value),
    /// Compares it with the model.
    Read(Value),
    /// Computes them by one plan.
    Evaluate(Vec<Value>),
}

#[derive(Clone, Debug)]
pub(super) enum Operation {
    /// Elements that are drawn from `seed`, and uploaded as `stored`.
    Input {
        shape: Vec<usize>,
        seed: u64,
        stored: DType,
    },
    Full(Vec<usize>, i64),
    Arange(usize),

    Slice(Value, Vec<Subscript>),
    Permute(Value, Vec<usize>),
    Reshape(Value, Vec<usize>),
    Broadcast(Value, Vec<usize>),
    Roll {
        x: Value,
        shift: i64,
        axis: usize,
    },
    Concat(Vec<Value>, usize),

    Assign {
        x: Value,
        at: Vec<Subscript>,
        new: Value,
    },
    /// The indices are the elements of a tensor.
    Take {
        x: Value,
        indices: Value,
        axis: usize,
    },
    /// Replaces rows, of which `rows` names none twice.
    Scatter {
        x: Value,
        rows: Vec<i64>,
        new: Value,
    },
    AddAt {
        x: Value,
        rows: Vec<i64>,
        addend: Value,
    },

    Binary(Arithmetic, Value, Value),
    WithScalar(Arithmetic, Value, i64),
    Abs(Value),
    /// The same elements, after they have been computed and stored as another type.
    StoredAs(Value, DType),
    /// Where the first is less than the second, the third, and elsewhere the fourth.
    Select([Value; 4]),

    Reduce {
        reduction: Reduction,
        x: Value,
        axes: Vec<usize>,
        keeps_dims: bool,
    },
    Matmul(Value, Value),
    CumulativeSum(Value, usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Subscript {
    /// `len` elements from `first` on, which is the highest of them if `step` is negative.
    Range {
        first: usize,
        len: usize,
        step: isize,
    },
    Index(usize),
    NewAxis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Remainder,
    Minimum,
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reduction {
    Sum,
    Min,
    Max,
    ArgMin,
    ArgMax,
    CountNonzero,
    Any,
}

impl Operation {
    pub(super) fn inputs(&self) -> Vec<Value> {
        match *self {
            Self::Input { .. } | Self::Full(..) | Self::Arange(_) => vec![],
            Self::Slice(x, _)
            | Self::Permute(x, _)
            | Self::Reshape(x, _)
            | Self::Broadcast(x, _)
            | Self::Roll { x, .. }
            | Self::WithScalar(_, x, _)
            | Self::Abs(x)
            | Self::StoredAs(x, _)
            | Self::Reduce { x, .. }
            | Self::CumulativeSum(x, _) => vec![x],
            Self::Assign { x, new: y, .. }
            | Self::Take { x, indices: y, .. }
            | Self::Scatter { x, new: y, .. }
            | Self::AddAt { x, addend: y, .. }
            | Self::Binary(_, x, y)
            | Self::Matmul(x, y) => vec![x, y],
            Self::Concat(ref parts, _) => parts.clone(),
            Self::Select(operands) => operands.to_vec(),
        }
    }
}

impl Subscript {
    pub(super) fn run(first: usize, len: usize) -> Self {
        Self::Range {
            first,
            len,
            step: 1,
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}
