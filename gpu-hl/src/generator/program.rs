//! The work for one point of a space of axes, as a graph of scalar expressions.

use std::panic::Location;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::transfer::Transfer;
use super::{Function, Index, Reducer};
use crate::DType;
use crate::fourier::Transform;
use crate::ir::Scalar;
use crate::lang::tiles::Tiling;
use crate::runtime::Mode;

/// Where something is written in the user's source.
pub(crate) type Place = &'static Location<'static>;

/// An expression's position in its program. Its operands come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ExprId(pub(super) u32);

impl ExprId {
    pub(super) fn position(self) -> usize {
        self.0 as usize
    }
}

/// One bit for each axis.
pub(super) type AxisSet = u64;

/// What a kernel does. `N` is the type of its extents, strides and offsets.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Program<N = i64> {
    pub axes: Vec<Axis<N>>,
    pub buffers: Vec<BufferInfo>,
    pub scalars: Vec<DType>,
    pub callees: Vec<CalleeInfo>,
    /// Each with the type of its value.
    pub exprs: Vec<(Expr<N>, DType)>,
    pub stores: Vec<Store<N>>,
    /// Calls that run once for each point, for what they do to memory of their own.
    pub effects: Vec<ExprId>,
    pub(super) transfer: Option<Transfer>,
    pub fast_math: bool,
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Axis<N> {
    /// At least 2.
    pub extent: N,
    /// Whether reductions, transforms or the tiles of a product run along it. The other axes are *parallel*.
    pub is_reduced: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct BufferInfo {
    pub name: String,
    pub dtype: DType,
    /// The number of elements.
    pub len: usize,
    pub mode: Mode,
}

/// The length is left out, since no code depends on it.
impl std::hash::Hash for BufferInfo {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.name, self.dtype, self.mode as usize).hash(state);
    }
}

/// What scheduling needs to know of a [`Callee`](super::Callee).
#[derive(Clone, Debug, Hash)]
pub(crate) struct CalleeInfo {
    /// The types of the scalars that it returns.
    pub results: Vec<Scalar>,
    /// About how many instructions a call takes.
    pub cost: usize,
}

/// A value at one point. The first six kinds are *terms*: integers that an [`Index`] is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr<N = i64> {
    /// The point's coordinate plus `shift`, modulo the `period` if there is one. The shift is part
    /// of the kernel, which is how neighbours in a tile come to share their work.
    Coordinate {
        axis: usize,
        shift: i64,
        period: Option<N>,
    },
    /// A number that is part of the kernel.
    Fixed(i64),
    /// Of an index that is never negative.
    Quotient(Index<N>, N),
    Remainder(Index<N>, N),
    /// The nearest number in `0..N`.
    Clamp(Index<N>, N),
    /// An integer as a position in `0..extent`, where a negative one counts from the end. Any other
    /// gives 0, and is a fault unless the `guard` is false.
    Subscript {
        value: ExprId,
        extent: N,
        guard: Option<ExprId>,
        place: Place,
    },
    /// An index as an `i64`.
    Position(Index<N>),
    /// Whether an index is in `0..N`.
    Inside(Index<N>, N),
    Scalar(usize),
    /// An element of a buffer. One that `may_miss` the buffer is zero there, and no fault.
    Load {
        buffer: usize,
        address: Index<N>,
        may_miss: bool,
    },
    /// One that can fault has a `place`, and gives zero where its `guard` is false.
    Apply {
        function: Function,
        operands: SmallVec<[ExprId; 3]>,
        guard: Option<ExprId>,
        place: Option<Place>,
    },
    /// All the scalars that a callee returns, which are zeros where the `guard` is false.
    Call {
        callee: usize,
        operands: SmallVec<[ExprId; 3]>,
        guard: Option<ExprId>,
    },
    /// One of the `choices` elements that lie in a call's result from the scalar `first` on.
    Returned {
        call: ExprId,
        first: usize,
        choices: usize,
        choice: Index<N>,
    },
    /// A reduction of a few items that are all written out, each as the reducer's operands.
    Fold {
        reducer: Reducer,
        operands: Vec<ExprId>,
        guard: Option<ExprId>,
        place: Option<Place>,
    },
    /// A reduction along all the reduced axes.
    Reduce {
        reducer: Reducer,
        operands: SmallVec<[ExprId; 3]>,
        place: Option<Place>,
    },
    /// The Fourier transform of the first operand. The signal lies along the first axis, and so does
    /// the spectrum, except that a real signal's lies along the second. A later pass of a long
    /// transform has the number of its line as another operand.
    ///
    /// A program with one reduces nothing, and may have a second that the first
    /// [leads into](Transform::leads_into). Each store needs a transform, and what comes after the
    /// second does not use the first.
    Transform {
        transform: Transform,
        operands: SmallVec<[ExprId; 3]>,
    },
    /// A matrix product, whose rows and columns are the first two axes. Its operands are `i64`s that
    /// do not change along those: where each factor starts, the pitch of each, the extent of the inner
    /// axis, and the first and the number of its items that are summed.
    ///
    /// A program with one has no other, and neither reduces nor transforms. Each store needs it.
    Product {
        product: Product,
        operands: Vec<ExprId>,
    },
}

/// What the code of a product depends on. Each pair has the left factor's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Product {
    pub buffers: [usize; 2],
    /// Whether each is stored by columns.
    pub are_transposed: [bool; 2],
    pub tiling: Tiling,
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Store<N = i64> {
    pub buffer: usize,
    pub address: Index<N>,
    pub value: ExprId,
    pub condition: Option<ExprId>,
    pub combine: Combine,
}

/// What a store does with the element that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combine {
    Replace,
    /// Replaces it, and of the points that store to one element the last wins, counted row by row.
    /// It is only for a processor.
    KeepLast,
    /// Atomically, for scalars of 32 or 64 bits.
    Add,
    /// Atomically, for integers of 32 or 64 bits.
    Max,
}

impl<N> Expr<N> {
    /// The index that it uses, if it has one.
    pub(super) fn index(&self) -> Option<&Index<N>> {
        match self {
            Self::Quotient(index, _)
            | Self::Remainder(index, _)
            | Self::Clamp(index, _)
            | Self::Position(index)
            | Self::Inside(index, _)
            | Self::Load { address: index, .. }
            | Self::Returned { choice: index, .. } => Some(index),
            _ => None,
        }
    }

    pub(super) fn index_mut(&mut self) -> Option<&mut Index<N>> {
        match self {
            Self::Quotient(index, _)
            | Self::Remainder(index, _)
            | Self::Clamp(index, _)
            | Self::Position(index)
            | Self::Inside(index, _)
            | Self::Load { address: index, .. }
            | Self::Returned { choice: index, .. } => Some(index),
            _ => None,
        }
    }

    /// The expressions that it is computed from.
    pub(super) fn operands(&self) -> SmallVec<[ExprId; 4]> {
        let mut all: SmallVec<_> = self
            .index()
            .iter()
            .flat_map(|index| index.exprs())
            .collect();
        match self {
            Self::Subscript { value, guard, .. } => {
                all.extend(guard.iter().copied().chain([*value]))
            }
            Self::Apply {
                operands, guard, ..
            }
            | Self::Call {
                operands, guard, ..
            } => {
                all.extend(operands.iter().chain(guard).copied());
            }
            Self::Fold {
                operands, guard, ..
            } => all.extend(operands.iter().chain(guard).copied()),
            Self::Reduce { operands, .. } | Self::Transform { operands, .. } => {
                all.extend_from_slice(operands)
            }
            Self::Product { operands, .. } => all.extend_from_slice(operands),
            Self::Returned { call, .. } => all.push(*call),
            _ => {}
        }
        all
    }
}

impl<N> Store<N> {
    pub(super) fn operands(&self) -> impl Iterator<Item = ExprId> {
        self.address
            .exprs()
            .chain([self.value])
            .chain(self.condition)
    }
}

impl<N> Program<N> {
    pub(super) fn expr(&self, id: ExprId) -> &Expr<N> {
        &self.exprs[id.position()].0
    }

    pub(super) fn dtype(&self, id: ExprId) -> DType {
        self.exprs[id.position()].1
    }

    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = ExprId> + use<N> {
        (0..self.exprs.len() as u32).map(ExprId)
    }

    pub(super) fn reduced_axes(&self) -> AxisSet {
        let axes = self.axes.iter().enumerate();
        axes.map(|(axis, info)| AxisSet::from(info.is_reduced) << axis)
            .sum()
    }

    /// For each expression, the axes along which its value may change.
    pub(super) fn dependences(&self) -> Vec<AxisSet> {
        let reduced = self.reduced_axes();
        let mut sets: Vec<AxisSet> = Vec::with_capacity(self.exprs.len());
        for (expr, _) in &self.exprs {
            let operands = expr.operands().into_iter();
            let inherited = operands.fold(0, |set, operand| set | sets[operand.position()]);
            sets.push(match expr {
                Expr::Coordinate { axis, .. } => 1 << axis,
                Expr::Reduce { .. } => inherited & !reduced,
                Expr::Transform { .. } | Expr::Product { .. } => inherited | reduced,
                _ => inherited,
            });
        }
        sets
    }

    /// For each expression, the number of passes along the reduced axes that must end before it is
    /// known.
    pub(super) fn passes(&self) -> Vec<usize> {
        let mut passes: Vec<usize> = Vec::with_capacity(self.exprs.len());
        for (expr, _) in &self.exprs {
            let operands = expr.operands().into_iter();
            let latest = operands.map(|operand| passes[operand.position()]).max();
            let ends_pass = matches!(expr, Expr::Reduce { .. } | Expr::Transform { .. });
            passes.push(latest.unwrap_or(0) + usize::from(ends_pass));
        }
        passes
    }

    pub(super) fn product(&self) -> Option<(ExprId, Product, &[ExprId])> {
        self.ids().find_map(|id| match self.expr(id) {
            Expr::Product { product, operands } => Some((id, *product, &operands[..])),
            _ => None,
        })
    }

    /// Its transforms, in the order in which they run.
    pub(super) fn transforms(&self) -> impl Iterator<Item = (ExprId, Transform, &[ExprId])> {
        self.ids().filter_map(|id| match self.expr(id) {
            Expr::Transform {
                transform,
                operands,
            } => Some((id, *transform, &operands[..])),
            _ => None,
        })
    }

    /// For each expression, whether one of `roots` is computed from it.
    pub(super) fn needed_by(&self, roots: impl IntoIterator<Item = ExprId>) -> Vec<bool> {
        self.needed_through(roots, &|_| true)
    }

    /// The same, by way of only those expressions that it `goes_through`.
    pub(super) fn needed_through(
        &self,
        roots: impl IntoIterator<Item = ExprId>,
        goes_through: &dyn Fn(&Expr<N>) -> bool,
    ) -> Vec<bool> {
        let mut is_needed = vec![false; self.exprs.len()];
        for root in roots {
            is_needed[root.position()] = true;
        }
        for id in self.ids().rev() {
            if is_needed[id.position()] && goes_through(self.expr(id)) {
                for operand in self.expr(id).operands() {
                    is_needed[operand.position()] = true;
                }
            }
        }
        is_needed
    }

    /// About how many instructions an expression takes.
    pub(super) fn cost(&self, id: ExprId) -> usize {
        match self.expr(id) {
            Expr::Coordinate { .. } | Expr::Fixed(_) | Expr::Scalar(_) | Expr::Returned { .. } => 0,
            Expr::Quotient(..) | Expr::Remainder(..) | Expr::Subscript { .. } => 4,
            Expr::Clamp(..) | Expr::Position(_) | Expr::Inside(..) | Expr::Load { .. } => 1,
            Expr::Apply {
                function, operands, ..
            } => function.cost(self.dtype(operands[0])),
            Expr::Call { callee, .. } => self.callees[*callee].cost,
            Expr::Fold {
                reducer, operands, ..
            } => reducer.cost() * operands.len() / reducer.arity(),
            Expr::Reduce { reducer, .. } => reducer.cost(),
            Expr::Product { product, .. } => product.tiling.depth,
            Expr::Transform { transform, .. } => 5 * transform.len.ilog2() as usize,
        }
    }
}

/// Makes a [`Program`], in which no two expressions are the same.
pub(crate) struct ProgramBuilder {
    pub program: Program,
    known: FxHashMap<(Expr, DType), ExprId>,
}

impl ProgramBuilder {
    pub(crate) fn new() -> Self {
        let program = Program {
            axes: Vec::new(),
            buffers: Vec::new(),
            scalars: Vec::new(),
            callees: Vec::new(),
            exprs: Vec::new(),
            stores: Vec::new(),
            effects: Vec::new(),
            transfer: None,
            fast_math: false,
        };
        Self {
            program,
            known: FxHashMap::default(),
        }
    }

    /// Adds an axis that is not empty, and gives the point's coordinate along it.
    pub(crate) fn axis(&mut self, extent: usize, is_reduced: bool) -> Index {
        if extent == 1 {
            return Index::constant(0);
        }
        let axis = self.program.axes.len();
        self.program.axes.push(Axis {
            extent: extent as i64,
            is_reduced,
        });
        self.term(Expr::Coordinate {
            axis,
            shift: 0,
            period: None,
        })
    }

    pub(crate) fn buffer(&mut self, info: BufferInfo) -> usize {
        self.program.buffers.push(info);
        self.program.buffers.len() - 1
    }

    pub(crate) fn add(&mut self, expr: Expr, dtype: DType) -> ExprId {
        let exprs = &mut self.program.exprs;
        *self.known.entry((expr, dtype)).or_insert_with_key(|entry| {
            exprs.push(entry.clone());
            ExprId(exprs.len() as u32 - 1)
        })
    }

    /// The index that is just this term.
    pub(crate) fn term(&mut self, term: Expr) -> Index {
        Index::of(self.add(term, DType::I64))
    }

    pub(crate) fn load(&mut self, buffer: usize, address: Index) -> ExprId {
        let BufferInfo { dtype, len, .. } = self.program.buffers[buffer];
        let may_miss = !self.program.is_within(&address, len);
        self.add(
            Expr::Load {
                buffer,
                address,
                may_miss,
            },
            dtype,
        )
    }

    /// The element of `dtype` that lies in the result of `call` from the scalar `first` on.
    pub(crate) fn returned(&mut self, call: ExprId, first: usize, dtype: DType) -> ExprId {
        let returned = Expr::Returned {
            call,
            first,
            choices: 1,
            choice: Index::constant(0),
        };
        self.add(returned, dtype)
    }

    /// Has every point replace the element at `address` by `value`.
    pub(crate) fn store(&mut self, buffer: usize, address: Index, value: ExprId) {
        self.program.stores.push(Store {
            buffer,
            address,
            value,
            condition: None,
            combine: Combine::Replace,
        });
    }

    /// A function that cannot fault.
    pub(crate) fn apply(
        &mut self,
        function: Function,
        operands: &[ExprId],
        dtype: DType,
    ) -> ExprId {
        let apply = Expr::Apply {
            function,
            operands: operands.into(),
            guard: None,
            place: None,
        };
        self.add(apply, dtype)
    }
}
