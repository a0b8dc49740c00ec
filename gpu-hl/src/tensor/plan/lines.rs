//! Decides what is computed in the kernel of a *collective*: a Fourier transform or a matrix
//! product.
//!
//! Any work can come before a transform, since its kernel asks for the operand at each point. But a
//! result is known only in the lane that holds it. So the work after a collective stays in its
//! kernel only while each element of it needs one element of the result, and no two need the same.
//! That goes for element-wise work, reshapes, rolls and crops, and for one more transform that
//! undoes the first along the same axis. Whatever else needs the result loads it in a later stage.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::factors::Factor;
use super::readers::{self, Movement};
use super::stages::{Stages, long_extents};
use super::work::Work;
use crate::generator::layout::Extents;
use crate::tensor::graph::{IndexMap, Operation};

/// The most instructions and loads for one element, around a kernel's transforms. They are written
/// out for each of the many items that a lane holds.
const MAX_COST: usize = 256;
const MAX_LOADS: usize = 12;

/// The way from a collective's result to a task.
#[derive(Clone)]
pub(super) struct Line {
    pub collective: usize,
    /// The movements on the way.
    pub route: SmallVec<[usize; 4]>,
    /// Whether it is the second transform of its kernel.
    is_second: bool,
    /// Whether a movement drops some elements. Work on those is done anyway, with any operands.
    is_cropped: bool,
    /// Whether some work on the way can fault. It must not be done on dropped elements.
    can_fault: bool,
}

impl Line {
    fn new(collective: usize, is_second: bool) -> Self {
        Self {
            collective,
            route: SmallVec::new(),
            is_second,
            is_cropped: false,
            can_fault: false,
        }
    }
}

/// Whether a view has no element of its source twice, and keeps the axes in their order. Storing a
/// transpose from a transform's kernel would be slower than a pass of its own.
fn is_crop(map: &IndexMap, shape: &[usize]) -> bool {
    let long = std::iter::zip(&map.moves, shape).filter(|&(_, &extent)| extent > 1);
    let moves = long.map(|(step, _)| step);
    moves.clone().all(|step| step.step.abs() == 1) && moves.is_sorted_by(|x, y| x.axis < y.axis)
}

impl Stages<'_> {
    /// Gives a task the line of one of its inputs if it can have that, and stores the inputs that
    /// have others.
    pub(super) fn follow_line(&mut self, task: usize) {
        let own = &self.tasks[task];
        let has_line =
            |&input: &usize| self.decisions[input].line.is_some() && !self.decisions[input].is_cut;
        let on_lines: SmallVec<[usize; 3]> = own.inputs.iter().copied().filter(has_line).collect();
        if let Some(Operation::Product { .. }) = own.operation {
            return self.start_product(task);
        }
        if on_lines.is_empty() && own.transform().is_none() {
            return;
        }

        let is_light = own.is_movement() || self.are_inputs_light(task);
        let onward = |&input: &usize| Some((input, self.extended_line(input, task)?));
        // A result that others need too is stored anyway.
        let merit = |&(input, _): &(usize, Line)| {
            (self.reads[input].users == 1, self.decisions[input].stage)
        };
        let mut chosen = on_lines.iter().filter_map(onward).max_by_key(merit);
        chosen = chosen.filter(|_| is_light);

        let mut line = chosen.map(|(_, line)| line);
        for &input in &on_lines {
            match (&mut line, self.extended_line(input, task)) {
                (Some(line), Some(other))
                    if line.collective == other.collective && line.route == other.route =>
                {
                    line.can_fault |= other.can_fault;
                }
                _ => self.load_from_earlier_stage(task, input),
            }
        }

        if own.transform().is_some() {
            if !is_light {
                self.load_from_earlier_stage(task, own.inputs[0]);
            }
            line = Some(Line::new(task, line.is_some()));
        }
        self.decisions[task].line = line;
    }

    fn start_product(&mut self, task: usize) {
        for &input in &self.tasks[task].inputs {
            let source = Factor::of(self.tasks, input).source;
            if self.tasks[source].operation.is_some() {
                self.decisions[source].is_stored = true;
                self.come_after(task, source);
            }
        }
        self.decisions[task].line = Some(Line::new(task, false));
    }

    fn are_inputs_light(&self, task: usize) -> bool {
        let stage = self.earliest_stage(task);
        let mut work = Work::operation(task);
        for &input in &self.tasks[task].inputs {
            work.add(&self.work(input, stage));
        }
        let amount = work.amount(self.tasks);
        amount.cost <= MAX_COST && amount.loads <= MAX_LOADS
    }

    fn can_inputs_fault(&self, task: usize) -> bool {
        let stage = self.earliest_stage(task);
        let is_beside_line = |&&input: &&usize| self.decisions[input].line.is_none();
        let mut others = self.tasks[task].inputs.iter().filter(is_beside_line);
        others.any(|&input| {
            let work = self.work(input, stage);
            work.operations()
                .any(|inline| self.tasks[inline].can_fault(self.tasks))
        })
    }

    fn load_from_earlier_stage(&mut self, task: usize, input: usize) {
        let stored = self.store_input(input);
        self.come_after(task, stored);
    }

    fn come_after(&mut self, task: usize, stored: usize) {
        let after = self.decisions[stored].stage + 1;
        let stage = &mut self.decisions[task].stage;
        *stage = after.max(*stage);
    }

    /// The line of `input` as far as `task`, if it can go there.
    fn extended_line(&self, input: usize, task: usize) -> Option<Line> {
        let own = &self.tasks[task];
        let mut line = self.decisions[input].line.clone()?;
        let keeps_all = own.count() == self.tasks[input].count();
        let can_follow = match own.operation.as_ref()? {
            Operation::Apply(_) | Operation::Call { is_run: false, .. } => {
                line.can_fault |= own.can_fault(self.tasks);
                // A later crop would have the other operands worked out for dropped elements too.
                line.can_fault |= !line.is_cropped && self.can_inputs_fault(task);
                keeps_all
            }
            Operation::View(_) if readers::movement(self.tasks, own) == Movement::None => true,
            Operation::View(map) => {
                line.route.push(task);
                line.is_cropped |= !keeps_all;
                is_crop(map, &own.shape)
            }
            Operation::Reshape | Operation::Roll { .. } => {
                line.route.push(task);
                true
            }
            &Operation::Transform { axis, transform } => {
                let first = &self.tasks[line.collective];
                let (first_axis, first_transform) = first.transform()?;
                let is_reshape =
                    |&step: &usize| self.tasks[step].operation == Some(Operation::Reshape);
                !line.is_second
                    && first_axis == axis
                    && first_transform.leads_into(transform)
                    && first.dtype.real() == own.dtype.real()
                    && first.shape == self.tasks[input].shape
                    && line.route.iter().all(is_reshape)
            }
            _ => false,
        };
        (can_follow && !(line.is_cropped && line.can_fault)).then_some(line)
    }

    /// Brings a task's line up to date with its stage, in which its collective may be loaded.
    pub(super) fn forget_loaded_line(&mut self, task: usize) {
        if self.decisions[task].line.is_none() {
            return;
        }
        let is_inline = (self.collective_behind(task, self.decisions[task].stage)).is_some();
        match &mut self.decisions[task].line {
            Some(line) if line.collective == task => line.is_second = is_inline,
            _ if is_inline => {}
            line => *line = None,
        }
    }

    /// The last collective that a kernel of `stage` does for the inputs of `task`.
    fn collective_behind(&self, task: usize, stage: usize) -> Option<usize> {
        let mut seen = FxHashSet::default();
        let mut waiting = self.tasks[task].inputs.to_vec();
        while let Some(next) = waiting.pop() {
            if self.decisions[next].line.is_none() || self.is_loaded(next, stage) {
                continue;
            }
            if self.tasks[next].is_collective() {
                return Some(next);
            }
            if seen.insert(next) {
                waiting.extend(&self.tasks[next].inputs);
            }
        }
        None
    }

    /// The collectives that the kernel which stores `task` does, in order.
    pub(super) fn collectives_for(&self, task: usize) -> Vec<usize> {
        let stage = self.decisions[task].stage;
        let behind = |&later: &usize| self.collective_behind(later, stage);
        let last = match self.tasks[task].is_collective() {
            true => Some(task),
            false => behind(&task),
        };
        let mut collectives = Vec::from_iter(std::iter::successors(last, behind));
        collectives.reverse();
        collectives
    }

    /// The long extents of a product, or of the signal of a transform.
    pub(super) fn points_of_collective(&self, task: usize) -> Extents {
        let mut shape = self.tasks[task].shape.clone();
        if let Some((axis, transform)) = self.tasks[task].transform() {
            shape[axis] = transform.len;
        }
        long_extents(&shape)
    }
}
