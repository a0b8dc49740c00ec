//! Cuts pending nodes into kernels.
//!
//! A node is either *stored* by a kernel, or computed *inline* in each kernel that needs it.
//!
//! 1. [`readers`] finds out how often each node's elements are read, and through which views.
//! 2. [`stages`] numbers the nodes by how many kernels must run before them, and decides which are
//!    stored, by the bytes that would move and the operations that would be repeated.
//!    [`lines`] does that after transforms and products, and [`factors`] before products.
//! 3. [`kernels`] gathers the stored nodes of one stage that one pass can give.
//! 4. [`lower`] turns each kernel into a program for the generator.
//! 5. [`order`] puts those in an order that keeps few temporaries alive.
//! 6. [`run`] launches them, with the buffers and the literals of one evaluation.

mod factors;
mod kernels;
mod lines;
mod lower;
mod order;
mod readers;
mod run;
mod stages;
mod summary;
mod work;

use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashMap;

pub(super) use self::run::Run;
use self::stages::{Limits, Stages};
pub use self::summary::{Plan, PlannedKernel};
use super::graph::{Inputs, Operation};
use crate::fourier::Transform;
use crate::generator::layout::{self, Extents};
use crate::generator::{Launcher, Place};
use crate::{DType, Device};

/// The most items of a reduction that are ever written out one by one.
pub(super) const MAX_FOLDED: usize = 64;

/// The most bytes of parameters that every device takes, less some for checks and callees.
const MAX_PARAMETER_BYTES: usize = 896;

/// A node, as the planner sees it. Tasks go by their positions in a form.
pub(super) struct Task {
    /// Nothing if it is stored already.
    pub operation: Option<Operation>,
    pub inputs: Inputs,
    pub dtype: DType,
    pub shape: Extents,
    pub place: Place,
    /// Its position among the form's literals, or among its functions.
    pub operand: Option<usize>,
}

/// The kernels for one form.
pub(super) struct CompiledPlan {
    steps: Vec<Step>,
    /// For each task, the first that has the same value.
    stand_ins: Vec<usize>,
    has_run: AtomicBool,
}

/// One kernel.
struct Step {
    launcher: Launcher,
    buffers: Vec<Binding>,
    literals: Vec<usize>,
    functions: Vec<usize>,
    /// The task that profiles name it after.
    last_output: usize,
    /// The tasks whose storage no later step needs.
    last_uses: Vec<usize>,
    operations: usize,
    bytes_read: usize,
    bytes_written: usize,
}

/// What a kernel's buffer is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    Read(usize),
    New {
        task: usize,
        bytes: usize,
    },
    /// The memory of `base`, or a copy of it if that is still needed, which becomes that of `task`.
    Updated {
        task: usize,
        base: usize,
    },
}

impl Task {
    fn count(&self) -> usize {
        layout::count(&self.shape)
    }

    fn bytes(&self) -> usize {
        self.count() * self.dtype.size()
    }

    /// `tasks` has its inputs.
    fn can_fault(&self, tasks: &[Self]) -> bool {
        let first = self.operation.as_ref().zip(self.inputs.first());
        first.is_some_and(|(operation, &input)| operation.can_fault(tasks[input].dtype))
    }

    /// Its axis and what it does there, if it is a Fourier transform.
    fn transform(&self) -> Option<(usize, Transform)> {
        match self.operation {
            Some(Operation::Transform { axis, transform }) => Some((axis, transform)),
            _ => None,
        }
    }

    fn is_collective(&self) -> bool {
        self.operation
            .as_ref()
            .is_some_and(Operation::is_collective)
    }

    fn is_movement(&self) -> bool {
        self.operation.as_ref().is_some_and(Operation::is_movement)
    }
}

/// Whether `count` elements are many, and far more than the `footprint` that they are computed
/// from, as the differences between all pairs of points are.
pub(super) fn is_bulky(count: usize, dtype: DType, footprint: usize) -> bool {
    count * dtype.size() > 16 << 20 && count / 4 > footprint
}

impl CompiledPlan {
    /// Call it on a deep stack.
    pub(super) fn new(mut tasks: Vec<Task>, roots: &[usize], device: &Device, fuses: bool) -> Self {
        let stand_ins = merge_duplicates(&mut tasks);
        let roots: Vec<_> = roots.iter().map(|&root| stand_ins[root]).collect();
        let mut limits = Limits::new(device, fuses);
        loop {
            let stages = Stages::new(&tasks, &roots, limits);
            let kernels = kernels::gather(&stages, &roots);
            let steps: Vec<_> = kernels
                .iter()
                .map(|kernel| lower::step(&stages, kernel, device))
                .collect();
            // Only lowering tells how many strides and offsets a kernel takes.
            let fits = steps
                .iter()
                .all(|step| step.launcher.parameter_bytes() <= MAX_PARAMETER_BYTES);
            match limits.halved() {
                Some(tighter) if !fits => limits = tighter,
                _ => {
                    let mut steps = order::by_need(steps, tasks.len());
                    find_last_uses(&mut steps, &roots, tasks.len());
                    return Self {
                        steps,
                        stand_ins,
                        has_run: AtomicBool::new(false),
                    };
                }
            }
        }
    }

    /// The task whose storage is that of `task`.
    pub(super) fn stand_in(&self, task: usize) -> usize {
        self.stand_ins[task]
    }

    pub(super) fn updates_in_place(&self) -> bool {
        let mut bindings = self.steps.iter().flat_map(|step| &step.buffers);
        bindings.any(|binding| matches!(binding, Binding::Updated { .. }))
    }
}

/// Makes all users of equal tasks use the first of them, which it gives for each task.
fn merge_duplicates(tasks: &mut [Task]) -> Vec<usize> {
    let mut stand_ins: Vec<usize> = Vec::with_capacity(tasks.len());
    let mut known = FxHashMap::default();
    for (position, task) in tasks.iter_mut().enumerate() {
        task.inputs
            .iter_mut()
            .for_each(|input| *input = stand_ins[*input]);
        stand_ins.push(match &task.operation {
            None => position,
            // A literal goes by its position, since the plan will be used for other values.
            Some(operation) => {
                let value = (
                    operation.clone(),
                    task.operand,
                    task.inputs.clone(),
                    task.dtype,
                    task.shape.clone(),
                );
                *known.entry(value).or_insert(position)
            }
        });
    }
    stand_ins
}

fn find_last_uses(steps: &mut [Step], roots: &[usize], tasks: usize) {
    let mut is_needed_later = vec![false; tasks];
    roots.iter().for_each(|&root| is_needed_later[root] = true);
    for step in steps.iter_mut().rev() {
        for binding in &step.buffers {
            if let Binding::Read(task) | Binding::Updated { base: task, .. } = *binding
                && !std::mem::replace(&mut is_needed_later[task], true)
            {
                step.last_uses.push(task);
            }
        }
    }
}
