//! How each task's elements are read by the tasks that use it.

use super::Task;
use crate::generator::ProgramBuilder;
use crate::generator::layout::{self, Extents};
use crate::tensor::graph::{IndexMap, Operation};

/// The reads of one task, seen through any views of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Reads {
    /// Whether a root is computed from it.
    pub is_needed: bool,
    /// How many tasks use it.
    pub users: usize,
    /// The most points at which one user reads it where it is. Such users share one value.
    direct: usize,
    /// The points at which it is read through views, and how many different ways those are.
    indirect: usize,
    indirect_ways: usize,
    /// Whether one of those ways is more than a small shift.
    pub is_scattered: bool,
    /// Whether one of them is at coordinates that come from data.
    pub is_gathered: bool,
    /// Whether element-wise work leads from it into a reduction.
    pub feeds_reduction: bool,
}

impl Reads {
    /// How many times an element of it would be computed, in all.
    pub(super) fn points(self) -> usize {
        self.direct.saturating_add(self.indirect)
    }

    /// At how many different coordinates one point of a kernel may need it.
    pub(super) fn ways(self) -> usize {
        self.indirect_ways
            .saturating_add(usize::from(self.direct > 0))
    }

    fn add_direct(&mut self, points: usize) {
        self.direct = self.direct.max(points);
    }

    fn add_indirect(&mut self, points: usize, ways: usize, is_scattered: bool) {
        self.indirect = self.indirect.saturating_add(points);
        self.indirect_ways = self.indirect_ways.saturating_add(ways);
        self.is_scattered |= is_scattered;
    }
}

/// What a view, a reshape or a roll does to coordinates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Movement {
    /// It adds or drops axes of one element.
    None,
    /// It moves them by a few places. The number is the sum of each shift times a random weight of
    /// its axis, so that shifts add as numbers do.
    Shift(u64),
    Other,
}

/// The number that stands for a shift along `axis` of a tensor of `rank` axes.
fn shift_number(shift: i64, axis: usize, rank: usize) -> u64 {
    let weight = ((rank - axis) as u64)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(17)
        | 1;
    weight.wrapping_mul(weight).wrapping_mul(shift as u64)
}

/// Whether a slice of `extent` from `start` is a stencil's neighbour in an axis of `whole`. Such
/// starts become part of kernels, so there must be few.
pub(super) fn is_near(start: i64, extent: usize, whole: usize) -> bool {
    let most = ProgramBuilder::MAX_SHIFT;
    extent > 1 && start.abs() <= most && whole - extent <= 2 * most as usize
}

/// What the view of `shape` through `map` does to a source of the shape `source`.
pub(super) fn classify(map: &IndexMap, shape: &[usize], source: &[usize]) -> Movement {
    let mut long_axes = (0..source.len()).filter(|&axis| source[axis] != 1);
    let mut number = 0u64;
    let mut is_whole = true;
    for (step, &extent) in map
        .moves
        .iter()
        .zip(shape)
        .filter(|&(_, &extent)| extent != 1)
    {
        let start = map.starts.get(step.axis).copied().unwrap_or(0);
        if step.step != 1
            || long_axes.next() != Some(step.axis)
            || !is_near(start, extent, source[step.axis])
        {
            return Movement::Other;
        }
        number = number.wrapping_add(shift_number(start, step.axis, source.len()));
        is_whole &= extent == source[step.axis];
    }
    match long_axes.next() {
        Some(_) => Movement::Other,
        None if is_whole => Movement::None,
        None => Movement::Shift(number),
    }
}

/// For a task that is a movement.
pub(super) fn movement(tasks: &[Task], task: &Task) -> Movement {
    match task.operation {
        Some(Operation::View(ref map)) => classify(map, &task.shape, &tasks[task.inputs[0]].shape),
        Some(Operation::Roll { axis, shift }) if shift.abs() <= ProgramBuilder::MAX_SHIFT => {
            Movement::Shift(shift_number(-shift, axis, task.shape.len()))
        }
        _ => Movement::Other,
    }
}

/// The shape of the points at which a task reads its inputs.
pub(super) fn domain(tasks: &[Task], task: &Task) -> Extents {
    match task.operation {
        Some(Operation::Reduce { .. }) => {
            task.inputs.iter().fold(Extents::new(), |common, &input| {
                layout::broadcast(&common, &tasks[input].shape)
                    .expect("a reduction's inputs broadcast")
            })
        }
        Some(Operation::Scatter(_)) => tasks[task.inputs[1]].shape.clone(),
        _ => task.shape.clone(),
    }
}

/// For each task, whether it is made by writing into the memory of its first input. Any other
/// assignment chooses between its two inputs at each element, and so fuses.
pub(super) fn updates_in_place(tasks: &[Task], fuses: bool) -> Vec<bool> {
    let feeds_transform = feeding_transforms(tasks);
    let mut in_place = vec![false; tasks.len()];
    for (position, task) in tasks.iter().enumerate() {
        in_place[position] = match &task.operation {
            Some(Operation::Scatter(_)) => true,
            Some(Operation::Assign(region)) => {
                let [base, value] = [task.inputs[0], task.inputs[1]];
                let is_box = region.moves.iter().all(|step| matches!(step.step, 0 | 1));
                let is_large = tasks[value].count() >= task.count() / 4;
                // A boundary condition costs little in a kernel that is computing the base anyway.
                let is_computing = matches!(
                    tasks[base].operation,
                    Some(Operation::Apply(_) | Operation::Assign(_))
                ) && !in_place[base];
                let is_boundary = is_computing && tasks[underlying(tasks, value)].inputs.is_empty();
                // However wide the border around a transform's input, it is not worth a pass.
                let background = &tasks[underlying(tasks, base)].operation;
                let is_padding =
                    feeds_transform[position] && matches!(background, Some(Operation::Literal(_)));
                !(fuses && is_box && (is_large || is_boundary || is_padding))
            }
            _ => false,
        };
    }
    in_place
}

/// For each task, whether only movements and element-wise work lie between it and a transform.
fn feeding_transforms(tasks: &[Task]) -> Vec<bool> {
    let mut feeds = vec![false; tasks.len()];
    for (position, task) in tasks.iter().enumerate().rev() {
        let passes_on = task.is_movement()
            || matches!(
                task.operation,
                Some(Operation::Apply(_) | Operation::Assign(_))
            );
        if task.transform().is_some() || feeds[position] && passes_on {
            task.inputs.iter().for_each(|&input| feeds[input] = true);
        }
    }
    feeds
}

/// The task whose elements `task` moves about, or else that itself.
pub(super) fn underlying(tasks: &[Task], mut task: usize) -> usize {
    while tasks[task].is_movement() {
        task = tasks[task].inputs[0];
    }
    task
}

pub(super) fn count_reads(tasks: &[Task], roots: &[usize], in_place: &[bool]) -> Vec<Reads> {
    let mut all = vec![Reads::default(); tasks.len()];
    for &root in roots {
        all[root].is_needed = true;
        all[root].add_direct(tasks[root].count());
    }
    for (position, task) in tasks.iter().enumerate().rev() {
        let own = all[position];
        let Some(operation) = task.operation.as_ref().filter(|_| own.is_needed) else {
            continue;
        };
        let points = layout::count(&domain(tasks, task));
        for (number, &input) in task.inputs.iter().enumerate() {
            let reads = &mut all[input];
            reads.is_needed = true;
            reads.users += usize::from(!task.inputs[..number].contains(&input));
            match operation {
                _ if operation.is_movement() => match movement(tasks, task) {
                    Movement::None => {
                        reads.add_direct(own.direct);
                        reads.add_indirect(own.indirect, own.indirect_ways, own.is_scattered);
                        reads.feeds_reduction |= own.feeds_reduction;
                    }
                    other => reads.add_indirect(
                        own.points(),
                        own.ways(),
                        own.is_scattered || other == Movement::Other,
                    ),
                },
                Operation::Gather if number == 0 => {
                    reads.add_indirect(points, 1, true);
                    reads.is_gathered = true;
                }
                Operation::Product { .. } => reads.add_direct(tasks[input].count()),
                Operation::Transform { .. } if number == 0 => {
                    reads.add_direct(tasks[input].count())
                }
                Operation::Assign(_) if in_place[position] => {
                    reads.add_direct(tasks[input].count())
                }
                Operation::Assign(_) if number == 1 => reads.add_indirect(points, 1, false),
                _ => {
                    reads.add_direct(points);
                    reads.feeds_reduction |= match operation {
                        Operation::Reduce { .. } => true,
                        Operation::Apply(_) => own.feeds_reduction,
                        _ => false,
                    };
                }
            }
        }
    }
    all
}
