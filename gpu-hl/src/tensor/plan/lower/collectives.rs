//! The points of a kernel with Fourier transforms or a matrix product.
//!
//! Elsewhere a kernel's point is an element of its output. Here it is an element of a collective's
//! result, and the output's element is found by following the movements in between forwards.

use super::{Coordinates, Lowering};
use crate::DType;
use crate::generator::{Expr, ExprId, Function, Index, Product, ProgramBuilder};
use crate::ir::BinaryOp;
use crate::lang::tiles::Tiling;
use crate::tensor::graph::{IndexMap, Operation};
use crate::tensor::plan::factors::Factor;
use crate::tensor::plan::{Binding, Task};

/// Adds the axes of a kernel whose first collective is `task`. Gives the coordinates along a product's
/// rows and columns, or along the signal and the spectrum, and then along the task's other axes.
pub(super) fn axes(builder: &mut ProgramBuilder, task: &Task) -> Coordinates {
    let Some((axis, transform)) = task.transform() else {
        let (batches, matrix) = task.shape.split_at(task.shape.len() - 2);
        let mut coordinates =
            Vec::from_iter(matrix.iter().map(|&extent| builder.axis(extent, true)));
        coordinates.extend(batches.iter().map(|&extent| builder.axis(extent, false)));
        return coordinates;
    };
    let signal = builder.axis(transform.len, true);
    let spectrum = match transform.is_real {
        true => builder.axis(transform.spectrum_len(), true),
        false => signal.clone(),
    };
    let mut coordinates = vec![signal, spectrum];
    for other in (0..task.shape.len()).filter(|&other| other != axis) {
        coordinates.push(builder.axis(task.shape[other], false));
    }
    coordinates
}

/// Coordinates in `shape` as those in `other`, which has the same long axes.
fn realigned(at: &[Index], shape: &[usize], other: &[usize]) -> Coordinates {
    let mut long = std::iter::zip(at, shape).filter(|&(_, &extent)| extent != 1);
    let coordinate = |&extent: &usize| match extent {
        1 => Index::constant(0),
        _ => long.next().expect("both have the same long axes").0.clone(),
    };
    other.iter().map(coordinate).collect()
}

impl Lowering<'_> {
    /// The point's coordinates in the signal of a transform along `axis`, or in its spectrum.
    pub(super) fn point_of_transform(&self, axis: usize, is_spectrum: bool) -> Coordinates {
        let mut point = self.axes[2..].to_vec();
        point.insert(axis, self.axes[usize::from(is_spectrum)].clone());
        point
    }

    /// The product `own` at the kernel's point.
    pub(super) fn product(&mut self, own: &Task, tiling: Tiling, splits: usize) -> Expr {
        let mut batch = self.axes[2..].to_vec();
        let split = if splits > 1 { batch.pop() } else { None };
        let factors = [0, 1].map(|side| Factor::of(self.tasks, own.inputs[side]));
        let start = |side: usize| {
            let shape = &self.tasks[own.inputs[side]].shape;
            let axes = shape.len() - 2;
            let mut start = Index::constant(factors[side].start);
            for (axis, coordinate) in batch[batch.len() - axes..].iter().enumerate() {
                if shape[axis] > 1 {
                    start.add_multiple(coordinate, factors[side].strides[axis]);
                }
            }
            start
        };

        let left_shape = &self.tasks[own.inputs[0]].shape;
        let depth = left_shape[left_shape.len() - 1];
        let count = depth.div_ceil(splits).next_multiple_of(tiling.depth) as i64;
        let mut first = Index::constant(0);
        split
            .into_iter()
            .for_each(|split| first.add_multiple(&split, count));
        let numbers = [
            start(0),
            start(1),
            Index::constant(factors[0].pitch()),
            Index::constant(factors[1].pitch()),
            Index::constant(depth as i64),
            first,
            Index::constant(count),
        ];
        let operands = numbers.map(|index| self.builder.add(Expr::Position(index), DType::I64));
        let product = Product {
            buffers: [0, 1].map(|side| self.buffer(Binding::Read(factors[side].source))),
            are_transposed: factors.map(|factor| factor.is_transposed),
            tiling,
        };
        Expr::Product {
            product,
            operands: operands.into(),
        }
    }

    /// The element of `task` that the point gives, and whether there is one, unless there always is.
    pub(super) fn point_on_line(&mut self, task: usize) -> (Coordinates, Option<ExprId>) {
        let tasks = self.tasks;
        let line = self.stages.decisions[task].line.as_ref();
        let line = line.expect("each output of the kernel needs a collective");
        let source = &tasks[line.collective];

        let mut at = match source.transform() {
            Some((axis, transform)) => self.point_of_transform(axis, !transform.is_inverse),
            None => [&self.axes[2..], &self.axes[..2]].concat(),
        };
        let mut shape = &source.shape;
        let mut conditions = Vec::new();
        for step in line.route.iter().map(|&step| &tasks[step]) {
            let source_shape = &tasks[step.inputs[0]].shape;
            at = realigned(&at, shape, source_shape);
            match step.operation {
                Some(Operation::Roll { axis, shift }) => {
                    at[axis] = self.builder.wrapped(&at[axis], shift, step.shape[axis]);
                }
                Some(Operation::View(ref map)) => {
                    let (within_view, is_inside) = self.cropped(map, &step.shape, &at);
                    at = within_view;
                    conditions.extend(is_inside);
                }
                _ => {
                    let position = self.builder.position(&at, source_shape);
                    at = self.builder.coordinates(&position, &step.shape);
                }
            }
            shape = &step.shape;
        }

        let and = Function::Binary(BinaryOp::And);
        let both = |first, second| self.builder.apply(and, &[first, second], DType::Bool);
        let condition = conditions.into_iter().reduce(both);
        (realigned(&at, shape, &tasks[task].shape), condition)
    }

    /// The coordinates in a view of `shape` of its source's element `at`, and whether it has that.
    fn cropped(
        &mut self,
        map: &IndexMap,
        shape: &[usize],
        at: &[Index],
    ) -> (Coordinates, Option<ExprId>) {
        // Along each axis of the source, how far the element is from the view's first, and how many
        // the view has.
        let from_start = std::iter::zip(at, &map.starts).map(|(at, start)| at.clone().plus(-start));
        let mut distances = Coordinates::from_iter(from_start);
        let mut extents = vec![1; at.len()];
        let mut within_view = vec![Index::constant(0); shape.len()];
        for (axis, step) in map.moves.iter().enumerate() {
            if shape[axis] > 1 {
                within_view[axis].add_multiple(&distances[step.axis], step.step);
                distances[step.axis] = within_view[axis].clone();
                extents[step.axis] = shape[axis];
            }
        }
        (within_view, self.builder.inside(&distances, &extents))
    }
}
