//! What it takes to compute one element of a task inline.

use super::Task;
use crate::tensor::graph::Operation;

/// The tasks that one element needs, each at every place where it is needed. It is sorted.
#[derive(Clone, Default)]
pub(super) struct Work(Vec<Item>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    task: usize,
    /// Stands for its coordinates. Items with the same number are one value in a kernel.
    place: u64,
    is_load: bool,
}

/// What some work amounts to.
#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    /// About the instructions.
    pub cost: usize,
    pub loads: usize,
    pub buffers: usize,
    /// The size of all those buffers.
    pub bytes: usize,
    /// The most elements in one of them.
    pub footprint: usize,
    /// The literals, and the values that functions have captured.
    pub parameters: usize,
}

impl Work {
    pub(super) fn load(task: usize) -> Self {
        Self(vec![Item {
            task,
            place: 0,
            is_load: true,
        }])
    }

    pub(super) fn operation(task: usize) -> Self {
        Self(vec![Item {
            task,
            place: 0,
            is_load: false,
        }])
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0.extend(&other.0);
        self.normalize();
    }

    /// The same work at coordinates that are moved by the shift with this `number`.
    pub(super) fn shifted(self, tasks: &[Task], number: u64) -> Self {
        self.moved(tasks, &|place| place.wrapping_add(number))
    }

    /// The same work at coordinates that nothing but the same `reason` gives.
    pub(super) fn scattered(self, tasks: &[Task], reason: usize) -> Self {
        let mix = |place: u64| {
            (place ^ (reason as u64 + 1))
                .wrapping_mul(0xff51_afd7_ed55_8ccd)
                .rotate_left(29)
        };
        self.moved(tasks, &mix)
    }

    fn moved(mut self, tasks: &[Task], new_place: &dyn Fn(u64) -> u64) -> Self {
        for item in &mut self.0 {
            let task = &tasks[item.task];
            // These are the same wherever they are needed.
            if task.count() > 1 && !matches!(task.operation, Some(Operation::Literal(_))) {
                item.place = new_place(item.place);
            }
        }
        self.normalize();
        self
    }

    fn normalize(&mut self) {
        // The stable sort merges runs that are in order already in linear time.
        self.0.sort();
        self.0.dedup();
    }

    /// The tasks that are computed, and not loaded. Some may come several times.
    pub(super) fn operations(&self) -> impl Iterator<Item = usize> {
        let computed = self.0.iter().filter(|item| !item.is_load);
        computed.map(|item| item.task)
    }

    pub(super) fn needs(&self, task: usize) -> bool {
        self.0.binary_search_by_key(&task, |item| item.task).is_ok()
    }

    /// Whether the two need one task that `counts`.
    pub(super) fn overlaps(&self, other: &Self, counts: &dyn Fn(usize) -> bool) -> bool {
        self.0
            .iter()
            .any(|item| counts(item.task) && other.needs(item.task))
    }

    pub(super) fn amount(&self, tasks: &[Task]) -> Amount {
        let mut amount = Amount::default();
        let mut previous = None;
        for item in &self.0 {
            let task = &tasks[item.task];
            let is_first = previous.replace(item.task) != Some(item.task);
            amount.cost += if item.is_load { 1 } else { cost(tasks, task) };
            amount.loads += usize::from(item.is_load);
            match &task.operation {
                _ if !is_first => {}
                _ if item.is_load => {
                    amount.buffers += 1;
                    amount.bytes = amount.bytes.saturating_add(task.bytes());
                    amount.footprint = amount.footprint.max(task.count());
                }
                Some(Operation::Literal(_)) => amount.parameters += 1,
                Some(Operation::Call { function, .. }) => {
                    amount.parameters += function.0.arguments.len()
                }
                _ => {}
            }
        }
        amount
    }
}

fn cost(tasks: &[Task], task: &Task) -> usize {
    match &task.operation {
        Some(Operation::Apply(function)) => function.cost(tasks[task.inputs[0]].dtype),
        Some(Operation::Call { function, .. }) => function.0.info.cost,
        Some(Operation::Reduce { reducer, .. }) => reducer.cost(),
        Some(Operation::Gather | Operation::Scatter(_)) => 4 * task.inputs.len(),
        Some(Operation::Assign(_)) => 3,
        Some(Operation::Positions) => 1,
        _ => 0,
    }
}
