//! The few operations on untyped tensors that all others are made of.

use std::sync::Arc;

use super::Site;
use super::element::Class;
use super::graph::{
    Foreign, ForeignFunction, Graph, IndexMap, Move, Operation, Source, Storage, Untyped,
    check_shape,
};
use super::operand::{Converted, HostScalar, Input};
use crate::generator::layout::{self, Extents};
use crate::generator::{CalleeInfo, Function, Routine};
use crate::ir::{BinaryOp, Builder, UnaryOp};
use crate::lang::fragment::{Fragment, LaunchKey};
use crate::lang::trace::TypeShape;
use crate::lang::{self, Data, Op, operator};
use crate::{Arg, Buffer, DType, Result};

/// The shape that all of `shapes` broadcast to.
pub(super) fn broadcast_shapes<'a>(
    site: Site,
    shapes: impl IntoIterator<Item = &'a [usize]>,
) -> Result<Extents> {
    let mut common = Extents::new();
    for shape in shapes {
        if common.is_empty() {
            common = Extents::from_slice(shape);
        } else if !shape.is_empty() && !common.iter().eq(shape) {
            let refusal = || {
                site.refuse(format_args!(
                    "the shapes {common:?} and {shape:?} do not broadcast"
                ))
            };
            common = layout::broadcast(&common, shape).ok_or_else(refusal)?;
        }
    }
    Ok(common)
}

/// The one shape that all of `shapes` have, but for those with no axes.
#[inline]
fn shared_shape<'a>(shapes: impl Iterator<Item = &'a [usize]>) -> Option<&'a [usize]> {
    let mut with_axes = shapes.filter(|shape| !shape.is_empty());
    let first = with_axes.next().unwrap_or(&[]);
    with_axes
        .all(|shape| shape.iter().eq(first))
        .then_some(first)
}

impl Untyped {
    /// `value` everywhere.
    pub(super) fn full(
        graph: &Arc<Graph>,
        site: Site,
        value: HostScalar,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Self> {
        graph.pending(
            site,
            Operation::Literal(value.literal(site, dtype)?),
            &[],
            dtype,
            shape,
        )
    }

    /// The `i64`s from 0 up to `len`.
    pub(super) fn positions(graph: &Arc<Graph>, site: Site, len: usize) -> Result<Self> {
        graph.pending(site, Operation::Positions, &[], DType::I64, &[len])
    }

    /// The elements in `bytes`, which lie row by row and are as many as `shape` has. No graph may
    /// hold the buffer.
    pub(super) fn from_bytes(
        graph: &Arc<Graph>,
        site: Site,
        bytes: Buffer<u8>,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Self> {
        let storage = Storage::new(bytes);
        assert_eq!(
            storage.bytes,
            check_shape(site, shape)? * dtype.size(),
            "a buffer has its shape's size"
        );
        graph.stored(site, storage, dtype, shape)
    }

    pub(super) fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub(super) fn count(&self) -> usize {
        layout::count(self.shape())
    }

    /// An operation that has this for its one input, and keeps its type.
    pub(super) fn moved(&self, site: Site, operation: Operation, shape: &[usize]) -> Result<Self> {
        self.graph().pending(
            site,
            operation,
            &[Source::Tensor(self)],
            self.dtype(),
            shape,
        )
    }

    /// The view of `shape` through `map`, which stays within this tensor.
    pub(super) fn viewed(&self, site: Site, map: IndexMap, shape: &[usize]) -> Result<Self> {
        if shape == self.shape() && map == IndexMap::identity(shape) {
            return Ok(self.clone());
        }
        self.moved(site, Operation::View(map.into()), shape)
    }

    /// The same elements, row by row, in a `shape` that must have as many.
    pub(super) fn reshaped(&self, site: Site, shape: &[usize]) -> Result<Self> {
        if check_shape(site, shape)? != self.count() {
            return Err(site.refuse(format_args!(
                "the shape {:?} cannot become {shape:?}",
                self.shape()
            )));
        }
        let is_long = |&&extent: &&usize| extent != 1;
        if !shape
            .iter()
            .filter(is_long)
            .eq(self.shape().iter().filter(is_long))
        {
            return self.moved(site, Operation::Reshape, shape);
        }
        // Only axes of one element come or go, which a view can say.
        let mut long_axes = (0..self.rank()).filter(|&axis| self.shape()[axis] != 1);
        let moves = shape.iter().map(|&extent| match extent {
            1 => Move::NONE,
            _ => Move::along(
                long_axes.next().expect("both have the same long axes"),
                1,
                extent,
            ),
        });
        self.viewed(site, IndexMap::from_start(moves, self.rank()), shape)
    }

    pub(super) fn broadcast_to(&self, site: Site, shape: &[usize]) -> Result<Self> {
        if layout::broadcast(self.shape(), shape).is_none_or(|common| common[..] != *shape) {
            return Err(site.refuse(format_args!(
                "the shape {:?} does not broadcast to {shape:?}",
                self.shape()
            )));
        }
        let new_axes = std::iter::repeat_n(Move::NONE, shape.len() - self.rank());
        let moves = new_axes.chain(IndexMap::identity(self.shape()).moves);
        self.viewed(site, IndexMap::from_start(moves, self.rank()), shape)
    }

    /// The view whose axis `n` is this one's axis `order[n]`. `order` names each axis once.
    pub(super) fn permuted(&self, site: Site, order: &[usize]) -> Result<Self> {
        let shape: Extents = order.iter().map(|&axis| self.shape()[axis]).collect();
        let moves = order
            .iter()
            .map(|&axis| Move::along(axis, 1, self.shape()[axis]));
        self.viewed(site, IndexMap::from_start(moves, self.rank()), &shape)
    }

    pub(super) fn cast(&self, site: Site, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() {
            return Ok(self.clone());
        }
        let cast = Operation::Apply(Function::Cast);
        self.graph()
            .pending(site, cast, &[Source::Tensor(self)], dtype, self.shape())
    }

    /// `function` of this and `others`, which are broadcast, and promoted to one type of `class`.
    pub(super) fn apply(
        &self,
        site: Site,
        function: Function,
        class: Class,
        others: &[Input<'_>],
    ) -> Result<Self> {
        let apply =
            |inputs: &[Input<'_>]| Self::apply_to(self.graph(), site, function, class, inputs);
        match *others {
            [] => apply(&[self.into()]),
            [second] => apply(&[self.into(), second]),
            _ => apply(&[&[self.into()], others].concat()),
        }
    }

    /// As [`apply`](Self::apply), where the first operand may be a scalar.
    pub(super) fn apply_to(
        graph: &Arc<Graph>,
        site: Site,
        function: Function,
        class: Class,
        inputs: &[Input<'_>],
    ) -> Result<Self> {
        let broadcast;
        let shape = match shared_shape(inputs.iter().map(Input::shape)) {
            Some(shape) => shape,
            None => {
                broadcast = broadcast_shapes(site, inputs.iter().map(Input::shape))?;
                &broadcast
            }
        };
        let common = Input::common_type(inputs);
        let mut dtype = class.admit(site, common)?;
        if dtype != common && inputs.iter().all(|input| matches!(input, Input::Tensor(_))) {
            // NumPy makes a float of each integer operand by itself, so `i8` and `u8` give `f16`.
            let types = inputs.iter().map(|&input| Input::common_type(&[input]));
            dtype = types.fold(DType::F16, DType::promote);
        }
        let add = |sources: &[Source<'_>]| {
            graph.pending(
                site,
                Operation::Apply(function),
                sources,
                result_type(function, dtype),
                shape,
            )
        };
        // A small program spends much of its time here, so the usual cases gather no list.
        match inputs {
            [only] => add(&[only.converted(site, dtype)?.source()]),
            [first, second] => add(&[
                first.converted(site, dtype)?.source(),
                second.converted(site, dtype)?.source(),
            ]),
            _ => {
                let converted = inputs.iter().map(|input| input.converted(site, dtype));
                let converted: Vec<_> = converted.collect::<Result<_>>()?;
                add(&Vec::from_iter(converted.iter().map(Converted::source)))
            }
        }
    }

    pub(super) fn conjugate(&self, site: Site) -> Result<Self> {
        self.apply(site, Function::Conjugate, Class::Any, &[])
    }

    /// An operation of the IR on this and `other`, of any type.
    pub(super) fn binary<'a>(
        &self,
        site: Site,
        op: BinaryOp,
        other: impl Into<Input<'a>>,
    ) -> Result<Self> {
        self.apply(site, Function::Binary(op), Class::Any, &[other.into()])
    }

    /// `chosen` where this tensor of `bool` is true, and `otherwise` elsewhere, as elements of
    /// `dtype`.
    pub(super) fn select<'a>(
        &self,
        site: Site,
        chosen: impl Into<Input<'a>>,
        otherwise: impl Into<Input<'a>>,
        dtype: DType,
    ) -> Result<Self> {
        let chosen = chosen.into().converted(site, dtype)?;
        let otherwise = otherwise.into().converted(site, dtype)?;
        let sources = [chosen.source(), otherwise.source(), Source::Tensor(self)];
        let shape = broadcast_shapes(site, sources.iter().map(Source::shape))?;
        self.graph().pending(
            site,
            Operation::Apply(Function::Select),
            &sources,
            dtype,
            &shape,
        )
    }

    /// The element of `dtype` that starts at the scalar `first` of what `function` gives for
    /// `operands`, which are broadcast and have the types that it takes. With a `run`, it is that
    /// many elements from there on, along a new last axis.
    pub(super) fn call(
        site: Site,
        function: &ForeignFunction,
        operands: &[&Self],
        dtype: DType,
        first: usize,
        run: Option<usize>,
    ) -> Result<Self> {
        let mut shape = broadcast_shapes(site, operands.iter().map(|operand| operand.shape()))?;
        shape.extend(run);
        let sources: Vec<_> = operands
            .iter()
            .map(|&operand| Source::Tensor(operand))
            .collect();
        let call = Operation::Call {
            function: function.clone(),
            first,
            is_run: run.is_some(),
        };
        operands[0]
            .graph()
            .pending(site, call, &sources, dtype, &shape)
    }
}

/// The type that `function` gives for operands of `dtype`.
fn result_type(function: Function, dtype: DType) -> DType {
    match function {
        Function::Binary(op) if op.is_comparison() => DType::Bool,
        Function::IsNan | Function::IsInfinite | Function::IsFinite | Function::SignBit => {
            DType::Bool
        }
        Function::Unary(UnaryOp::Abs) | Function::Imaginary | Function::Phase => dtype.real(),
        Function::FromParts => dtype.promote(DType::ComplexF32),
        _ => dtype,
    }
}

impl ForeignFunction {
    /// An operator as a function of the scalars of `In`. Nothing if it has captured memory, which
    /// it must not outlive.
    pub(super) fn of_op<In: Data, Out: Data>(op: &Op<'_, In, Out>) -> Result<Option<Self>> {
        Self::of_fragment(&op.fragment, In::SHAPE, Out::SHAPE)
    }

    pub(super) fn of_fragment(
        fragment: &Fragment<'_>,
        input: TypeShape,
        output: TypeShape,
    ) -> Result<Option<Self>> {
        /// Nothing tells what an operator costs. This keeps it from being computed many times over.
        const ASSUMED_COST: usize = 64;

        fragment.code.check()?;
        let Some(arguments) = fragment.args.iter().map(Arg::constant).collect() else {
            return Ok(None);
        };
        let mut identity = LaunchKey::<8>::of(());
        identity.add_code(&fragment.code);
        let code = fragment.code.clone();
        let declare = move |builder: &mut Builder| -> Routine<'static> {
            let function: operator::Function = lang::with_builder(builder, || code.declare(""));
            Box::new(move |builder, scalars| {
                lang::with_builder(builder, || {
                    operator::call_on_scalars(&function, input, scalars)
                })
            })
        };
        Ok(Some(Self(Arc::new(Foreign {
            identity: identity.0.into_vec(),
            info: CalleeInfo {
                results: output.scalars(),
                cost: ASSUMED_COST,
            },
            arguments,
            declare: Box::new(declare),
        }))))
    }
}
