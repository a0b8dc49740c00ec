//! Turns a kernel's tasks into a program for the generator.
//!
//! A task is asked for its value at some coordinates. A movement asks its source at others, and so
//! leaves nothing behind but index arithmetic.
//!
//! A fused assignment asks for its value even outside the region, where that is thrown away. Such a
//! value may be anything, but it must neither touch memory outside a buffer nor report a fault.

mod collectives;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::kernels::Kernel;
use super::readers::{self, is_near};
use super::stages::Stages;
use super::{Binding, Step, Task};
use crate::generator::layout::{self, Extents};
use crate::generator::{
    BufferInfo, Combine, Expr, ExprId, Function, Index, Launcher, ProgramBuilder, Reducer, Store,
};
use crate::ir::BinaryOp;
use crate::runtime::Mode;
use crate::tensor::graph::{AxisMask, IndexMap, Operation};
use crate::{DType, Device};

type Coordinates = Vec<Index>;

struct Lowering<'a> {
    stages: &'a Stages<'a>,
    tasks: &'a [Task],
    kernel: &'a Kernel,
    builder: ProgramBuilder,
    /// The point's coordinate along each of the kernel's axes.
    axes: Coordinates,
    buffers: Vec<Binding>,
    literals: Vec<usize>,
    functions: Vec<usize>,
    values: FxHashMap<(usize, Coordinates), ExprId>,
}

pub(super) fn step(stages: &Stages<'_>, kernel: &Kernel, device: &Device) -> Step {
    let mut builder = ProgramBuilder::new();
    let axes = match kernel.collectives.first() {
        Some(&first) => collectives::axes(&mut builder, &stages.tasks[first]),
        None => {
            let axis = |(axis, &extent): (usize, &usize)| {
                builder.axis(extent, kernel.reduced >> axis & 1 == 1)
            };
            kernel.extents.iter().enumerate().map(axis).collect()
        }
    };
    let mut lowering = Lowering {
        stages,
        tasks: stages.tasks,
        kernel,
        builder,
        axes,
        buffers: Vec::new(),
        literals: Vec::new(),
        functions: Vec::new(),
        values: FxHashMap::default(),
    };
    for &output in &kernel.outputs {
        if kernel.is_update {
            let store = lowering.update(output);
            lowering.builder.program.stores.push(store);
        } else {
            lowering.store_output(output);
        }
    }

    let Lowering {
        builder,
        buffers,
        literals,
        functions,
        values,
        ..
    } = lowering;
    let is_operation = |&task: &usize| {
        let own = &stages.tasks[task];
        !stages.is_loaded(task, kernel.stage) && !own.inputs.is_empty() && !own.is_movement()
    };
    let computed = values
        .keys()
        .map(|&(task, _)| task)
        .chain(kernel.outputs.iter().copied());
    let operations: FxHashSet<usize> = computed.filter(is_operation).collect();
    let amount = kernel.work.amount(stages.tasks);
    let points = layout::count(&kernel.extents);
    let bytes_moved = |is_read: bool| {
        let chosen = builder
            .program
            .buffers
            .iter()
            .filter(|buffer| (buffer.mode == Mode::Read) == is_read);
        let touched = points.saturating_mul(if is_read { amount.loads } else { 1 });
        chosen
            .map(|buffer| buffer.len.min(touched) * buffer.dtype.size())
            .sum()
    };
    Step {
        bytes_read: bytes_moved(true),
        bytes_written: bytes_moved(false),
        operations: operations.len(),
        launcher: Launcher::new(builder.program, device),
        buffers,
        literals,
        functions,
        last_output: kernel.outputs[kernel.outputs.len() - 1],
        last_uses: Vec::new(),
    }
}

/// The position of `item` in `list`, and whether it had to be added.
fn find_or_add<T: PartialEq>(list: &mut Vec<T>, item: T) -> (usize, bool) {
    match list.iter().position(|other| *other == item) {
        Some(position) => (position, false),
        None => {
            list.push(item);
            (list.len() - 1, true)
        }
    }
}

impl Lowering<'_> {
    /// The point's coordinates in a shape whose long axes are the kernel's, or its parallel ones.
    fn point_in(&self, shape: &[usize]) -> Coordinates {
        let has_all_axes = layout::count(shape) == layout::count(&self.kernel.extents);
        let is_kept =
            |&(axis, _): &(usize, _)| has_all_axes || self.kernel.reduced >> axis & 1 == 0;
        let mut axes = self.axes.iter().enumerate().filter(is_kept);
        let coordinate = |&extent: &usize| match extent {
            1 => Index::constant(0),
            _ => axes
                .next()
                .expect("the shape has the kernel's axes")
                .1
                .clone(),
        };
        shape.iter().map(coordinate).collect()
    }

    fn buffer(&mut self, binding: Binding) -> usize {
        let (task, name, mode) = match binding {
            Binding::Read(task) => (task, "input", Mode::Read),
            Binding::New { task, .. } => (task, "output", Mode::Overwrite),
            Binding::Updated { task, .. } => (task, "output", Mode::Write),
        };
        let (buffer, is_new) = find_or_add(&mut self.buffers, binding);
        if is_new {
            let task = &self.tasks[task];
            self.builder.buffer(BufferInfo {
                name: name.into(),
                dtype: task.dtype,
                len: task.count(),
                mode,
            });
        }
        buffer
    }

    /// Stores each element of `task` in a new buffer.
    fn store_output(&mut self, task: usize) {
        let own = &self.tasks[task];
        let (coordinates, condition) = match self.kernel.collectives.is_empty() {
            true => (self.point_in(&own.shape), None),
            false => self.point_on_line(task),
        };
        let value = self.value(task, &coordinates);
        let buffer = self.buffer(Binding::New {
            task,
            bytes: own.bytes(),
        });
        let address = self.builder.position(&coordinates, &own.shape);
        self.builder.program.stores.push(Store {
            buffer,
            address,
            value,
            condition,
            combine: Combine::Replace,
        });
    }

    /// The store of an assignment or a scatter in the memory of its base.
    fn update(&mut self, task: usize) -> Store {
        let own = &self.tasks[task];
        let domain = &self.tasks[own.inputs[1]].shape;
        let point = self.point_in(domain);
        let value = self.value(own.inputs[1], &point);
        let (target, condition, combine) = match own.operation {
            Some(Operation::Assign(ref region)) => {
                (through(region, &point), None, Combine::Replace)
            }
            Some(Operation::Scatter(combine)) => {
                // Where nothing is stored, an index that is out of range is no fault.
                let condition = Some(self.value(own.inputs[2], &point));
                let target = self.subscripts(own, &own.inputs[3..], &own.shape, &point, condition);
                (target, condition, combine)
            }
            _ => unreachable!("nothing else updates in place"),
        };
        Store {
            buffer: self.buffer(Binding::Updated {
                task,
                base: own.inputs[0],
            }),
            address: self.builder.position(&target, &own.shape),
            value,
            condition,
            combine,
        }
    }

    /// The element of `task` that broadcasting pairs with the point `at`.
    fn value(&mut self, task: usize, at: &[Index]) -> ExprId {
        let own = &self.tasks[task];
        let aligned = at[at.len() - own.shape.len()..].iter().zip(&own.shape);
        let coordinates = aligned.map(|(coordinate, &extent)| match extent {
            1 => Index::constant(0),
            _ => coordinate.clone(),
        });
        let key = (task, coordinates.collect::<Coordinates>());
        if let Some(&value) = self.values.get(&key) {
            return value;
        }
        let value = self.compute(task, &key.1);
        self.values.insert(key, value);
        value
    }

    fn values_of(&mut self, tasks: &[usize], at: &[Index]) -> SmallVec<[ExprId; 3]> {
        tasks.iter().map(|&task| self.value(task, at)).collect()
    }

    fn compute(&mut self, task: usize, at: &[Index]) -> ExprId {
        let own = &self.tasks[task];
        let Some(operation) = own
            .operation
            .as_ref()
            .filter(|_| !self.stages.is_loaded(task, self.kernel.stage))
        else {
            let buffer = self.buffer(Binding::Read(task));
            let address = self.builder.position(at, &own.shape);
            return self.builder.load(buffer, address);
        };
        let source = own.inputs.first().map(|&input| &self.tasks[input]);
        let source_shape = source.map_or(&[][..], |source| &source.shape);
        let place = source
            .filter(|source| operation.can_fault(source.dtype))
            .map(|_| own.place);
        let guard = place.and_then(|_| self.builder.inside(at, &own.shape));

        let expr = match *operation {
            Operation::Literal(_) => {
                let (scalar, is_new) = find_or_add(
                    &mut self.literals,
                    own.operand.expect("a literal has its position"),
                );
                self.builder
                    .program
                    .scalars
                    .extend(is_new.then_some(own.dtype));
                Expr::Scalar(scalar)
            }
            Operation::Positions => Expr::Position(at[0].clone()),
            Operation::Apply(function) => Expr::Apply {
                function,
                operands: self.values_of(&own.inputs, at),
                guard,
                place,
            },
            Operation::Call {
                ref function,
                first,
                is_run,
            } => {
                let (callee, is_new) = find_or_add(
                    &mut self.functions,
                    own.operand.expect("a function has its position"),
                );
                self.builder
                    .program
                    .callees
                    .extend(is_new.then(|| function.0.info.clone()));
                let rank = at.len() - usize::from(is_run);
                let operands = self.values_of(&own.inputs, &at[..rank]);
                let guard = self.builder.inside(&at[..rank], &own.shape);
                let call = Expr::Call {
                    callee,
                    operands,
                    guard,
                };
                let call = self.builder.add(call, DType::Bool);
                if !is_run {
                    return self.builder.returned(call, first, own.dtype);
                }
                Expr::Returned {
                    call,
                    first,
                    choices: own.shape[rank],
                    choice: at[rank].clone(),
                }
            }
            Operation::View(ref map) => {
                let coordinates = self.view(map, &own.shape, source_shape, at);
                return self.value(own.inputs[0], &coordinates);
            }
            Operation::Reshape => {
                let position = self.builder.position(at, &own.shape);
                let coordinates = self.builder.coordinates(&position, source_shape);
                return self.value(own.inputs[0], &coordinates);
            }
            Operation::Roll { axis, shift } => {
                let mut coordinates = at.to_vec();
                coordinates[axis] = self.builder.wrapped(&at[axis], -shift, own.shape[axis]);
                return self.value(own.inputs[0], &coordinates);
            }
            Operation::Gather => {
                let coordinates = self.subscripts(own, &own.inputs[1..], source_shape, at, guard);
                let element = self.value(own.inputs[0], &coordinates);
                return self.builder.after_checks(element, &coordinates);
            }
            Operation::Assign(ref region) => return self.assigned(own, region, at),
            Operation::Reduce { reducer, axes } if self.stages.decisions[task].is_folded => {
                Expr::Fold {
                    reducer,
                    operands: self.folded_items(own, reducer, axes, at),
                    guard,
                    place,
                }
            }
            Operation::Reduce { reducer, axes } => {
                let domain = readers::domain(self.tasks, own);
                let operands = self.item(own, reducer, axes, &domain, &self.point_in(&domain));
                Expr::Reduce {
                    reducer,
                    operands,
                    place,
                }
            }
            Operation::Transform { axis, transform } => {
                // The planner has seen to it that `at` is where the lane holds the result.
                let point = self.point_of_transform(axis, transform.is_inverse);
                let operands = self.values_of(&own.inputs, &point);
                Expr::Transform {
                    transform,
                    operands,
                }
            }
            Operation::Product { tiling, splits } => self.product(own, tiling, splits),
            Operation::Scatter(_) => unreachable!("a scatter is always stored"),
        };
        self.builder.add(expr, own.dtype)
    }

    /// The coordinates in its source of a view's element.
    fn view(
        &mut self,
        map: &IndexMap,
        shape: &[usize],
        source: &[usize],
        at: &[Index],
    ) -> Coordinates {
        let mut coordinates = through(map, at);
        for (axis, step) in map
            .moves
            .iter()
            .enumerate()
            .filter(|(_, step)| step.step == 1)
        {
            let start = map.starts[step.axis];
            if is_near(start, shape[axis], source[step.axis]) {
                let unmoved = coordinates[step.axis].clone().plus(-start);
                coordinates[step.axis] = self.builder.shifted(&unmoved, start);
            }
        }
        coordinates
    }

    /// The element of an assignment to a box, which is the value's within that and the base's
    /// elsewhere.
    fn assigned(&mut self, own: &Task, region: &IndexMap, at: &[Index]) -> ExprId {
        let value_shape = &self.tasks[own.inputs[1]].shape;
        let mut extents = Extents::from_elem(1, own.shape.len());
        for (step, &extent) in region
            .moves
            .iter()
            .zip(value_shape)
            .filter(|(step, _)| step.step != 0)
        {
            extents[step.axis] = extent;
        }
        let mut within_box = Coordinates::new();
        for (axis, &start) in region.starts.iter().enumerate() {
            within_box.push(match is_near(start, extents[axis], own.shape[axis]) {
                true => self.builder.shifted(&at[axis], -start),
                false => at[axis].clone().plus(-start),
            });
        }
        let coordinates = region.moves.iter().map(|step| match step.step {
            0 => Index::constant(0),
            _ => within_box[step.axis].clone(),
        });

        let value = self.value(own.inputs[1], &coordinates.collect::<Coordinates>());
        let Some(is_inside) = self.builder.inside(&within_box, &extents) else {
            return value;
        };
        let base = self.value(own.inputs[0], at);
        self.builder
            .apply(Function::Select, &[value, base, is_inside], own.dtype)
    }

    /// The coordinates in `shape` that the tasks `indices` give at a point, each checked.
    fn subscripts(
        &mut self,
        own: &Task,
        indices: &[usize],
        shape: &[usize],
        at: &[Index],
        guard: Option<ExprId>,
    ) -> Coordinates {
        let subscript = |(&index, &extent): (&usize, &usize)| {
            let value = self.value(index, at);
            self.builder.subscript(value, extent, guard, own.place)
        };
        indices.iter().zip(shape).map(subscript).collect()
    }

    /// The reducer's operands for each item of a folded reduction, one item after another.
    fn folded_items(
        &mut self,
        own: &Task,
        reducer: Reducer,
        axes: AxisMask,
        at: &[Index],
    ) -> Vec<ExprId> {
        let domain = readers::domain(self.tasks, own);
        let mut point = at.to_vec();
        let reduced: Vec<_> = (0..domain.len())
            .filter(|axis| axes >> axis & 1 == 1)
            .collect();
        if point.len() < domain.len() {
            reduced
                .iter()
                .for_each(|&axis| point.insert(axis, Index::constant(0)));
        }
        let mut operands = Vec::new();
        for item in 0..layout::count(&domain) / own.count() {
            let mut rest = item;
            for &axis in reduced.iter().rev() {
                point[axis] = self.builder.term(Expr::Fixed((rest % domain[axis]) as i64));
                rest /= domain[axis];
            }
            operands.extend(self.item(own, reducer, axes, &domain, &point));
        }
        operands
    }

    /// The reducer's operands at one `point` of a reduction's `domain`.
    fn item(
        &mut self,
        own: &Task,
        reducer: Reducer,
        axes: AxisMask,
        domain: &[usize],
        point: &[Index],
    ) -> SmallVec<[ExprId; 3]> {
        let mut operands = self.values_of(&own.inputs, point);
        let reduced = (0..domain.len()).filter(|axis| axes >> axis & 1 == 1);
        match reducer {
            Reducer::Position { .. } => {
                let (within_row, extents): (Coordinates, Extents) = reduced
                    .map(|axis| (point[axis].clone(), domain[axis]))
                    .unzip();
                let position = self.builder.position(&within_row, &extents);
                operands.push(self.builder.add(Expr::Position(position), DType::I64));
            }
            Reducer::SquaredDeviations => {
                // Distances from the row's first element are exact for data that is far from zero.
                let mut start = point.to_vec();
                reduced.for_each(|axis| start[axis] = Index::constant(0));
                let first = self.value(own.inputs[0], &start);
                operands[0] = self.builder.apply(
                    Function::Binary(BinaryOp::Sub),
                    &[operands[0], first],
                    own.dtype,
                );
            }
            _ => {}
        }
        operands
    }
}

/// The coordinates in the source of `map` of the element at `at`.
fn through(map: &IndexMap, at: &[Index]) -> Coordinates {
    let mut coordinates: Coordinates = map
        .starts
        .iter()
        .map(|&start| Index::constant(start))
        .collect();
    for (step, coordinate) in map.moves.iter().zip(at).filter(|(step, _)| step.step != 0) {
        coordinates[step.axis].add_multiple(coordinate, step.step);
    }
    coordinates
}
