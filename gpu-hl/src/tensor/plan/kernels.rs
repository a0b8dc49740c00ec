//! Gathers the stored tasks that one pass over memory can give.

use rustc_hash::FxHashMap;

use super::stages::{Stages, long_extents};
use super::work::Work;
use super::{Task, readers};
use crate::generator::layout::{self, Extents};
use crate::tensor::graph::{AxisMask, Operation};

pub(super) struct Kernel {
    pub stage: usize,
    /// The space of its points, without any axes of one element.
    pub extents: Extents,
    pub reduced: AxisMask,
    /// The transforms or the product that it does, in order.
    pub collectives: Vec<usize>,
    pub outputs: Vec<usize>,
    pub work: Work,
    /// Whether its one output is made by writing into the memory of another task.
    pub is_update: bool,
    /// The roots that are computed from its outputs, and so would be spoiled by a fault in it.
    serves: RootSet,
    /// The roots that are computed from every operation in it that can fault.
    may_spoil: RootSet,
}

/// One bit for each root. The highest stands for all that have no bit of their own.
type RootSet = u128;

const OTHER_ROOTS: RootSet = 1 << (RootSet::BITS - 1);

/// The kernels, in an order in which they can run.
pub(super) fn gather(stages: &Stages<'_>, roots: &[usize]) -> Vec<Kernel> {
    let dependents = find_dependents(stages.tasks, roots);
    let is_output =
        |&task: &usize| stages.decisions[task].is_stored && stages.tasks[task].operation.is_some();
    let mut outputs: Vec<_> = (0..stages.tasks.len()).filter(is_output).collect();
    // An update comes after the others of its stage, which may still read what it overwrites.
    outputs.sort_by_key(|&task| (stages.decisions[task].stage, stages.in_place[task]));

    let mut kernels: Vec<Kernel> = Vec::new();
    for task in outputs {
        let own = Kernel::of(stages, task, &dependents);
        let mut same_stage = kernels
            .iter_mut()
            .rev()
            .take_while(|kernel| kernel.stage == own.stage);
        if !same_stage.any(|kernel| kernel.absorb(stages, &own)) {
            kernels.push(own);
        }
    }
    kernels
}

/// For each task, the roots that are computed from it.
fn find_dependents(tasks: &[Task], roots: &[usize]) -> Vec<RootSet> {
    let mut dependents = vec![0; tasks.len()];
    for (number, &root) in roots.iter().enumerate() {
        dependents[root] |= 1 << number.min(RootSet::BITS as usize - 1);
    }
    for (position, task) in tasks.iter().enumerate().rev() {
        for &input in &task.inputs {
            dependents[input] |= dependents[position];
        }
    }

    // The results of one call share its faults, so whatever needs one of them counts for all.
    let mut calls: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (position, task) in tasks.iter().enumerate() {
        if let Some(Operation::Call { .. }) = task.operation {
            calls
                .entry((task.operand, &task.inputs))
                .or_default()
                .push(position);
        }
    }
    for results in calls.values() {
        let all = results.iter().fold(0, |set, &task| set | dependents[task]);
        results.iter().for_each(|&task| dependents[task] = all);
    }
    dependents
}

impl Kernel {
    fn of(stages: &Stages<'_>, task: usize, dependents: &[RootSet]) -> Self {
        let own = &stages.tasks[task];
        let decision = &stages.decisions[task];
        let is_update = stages.in_place[task];
        let collectives = stages.collectives_for(task);
        let (extents, reduced) = match (&decision.rows, &own.operation) {
            _ if !collectives.is_empty() => (stages.points_of_collective(collectives[0]), 0),
            (Some(rows), _) => (rows.extents.clone(), rows.reduced),
            (_, Some(Operation::Assign(_))) if is_update => {
                (long_extents(&stages.tasks[own.inputs[1]].shape), 0)
            }
            _ if is_update => (long_extents(&readers::domain(stages.tasks, own)), 0),
            _ => (long_extents(&own.shape), 0),
        };
        let work = stages.work(task, decision.stage);
        let may_spoil = work
            .operations()
            .filter(|&task| stages.tasks[task].can_fault(stages.tasks))
            .fold(!0, |set, task| set & dependents[task] & !OTHER_ROOTS);
        Self {
            serves: dependents[task],
            may_spoil,
            stage: decision.stage,
            extents,
            reduced,
            collectives,
            outputs: vec![task],
            work,
            is_update,
        }
    }

    /// Takes on the outputs of `other`, if the two run over the same points and share something.
    fn absorb(&mut self, stages: &Stages<'_>, other: &Self) -> bool {
        let rows_agree = self.reduced == other.reduced || self.reduced == 0 || other.reduced == 0;
        let collectives_agree = self.collectives.first() == other.collectives.first()
            && std::iter::zip(&self.collectives, &other.collectives)
                .all(|(own, other)| own == other);
        let is_alike = self.extents == other.extents
            && rows_agree
            && collectives_agree
            && !self.is_update
            && !other.is_update;
        // Sharing a single number saves no traffic, but a small kernel is worth saving for its launch.
        let is_small = stages
            .limits
            .is_bound_by_launch(layout::count(&self.extents));
        let counts = |task: usize| is_small || stages.tasks[task].count() > 1;
        if !is_alike || !other.work.overlaps(&self.work, &counts) {
            return false;
        }
        // A fault spoils all that its launch writes, and must reach no root that does not need it.
        let serves = self.serves | other.serves;
        let may_spoil = self.may_spoil & other.may_spoil;
        if serves & !may_spoil != 0 {
            return false;
        }
        let mut work = self.work.clone();
        work.add(&other.work);
        let mut amount = work.amount(stages.tasks);
        // Two kernels would compile no faster than this one.
        amount.cost /= 2;
        if !stages
            .limits
            .allow(amount, self.outputs.len() + other.outputs.len())
        {
            return false;
        }
        self.work = work;
        self.serves = serves;
        self.may_spoil = may_spoil;
        self.reduced |= other.reduced;
        self.outputs.extend(&other.outputs);
        if other.collectives.len() > self.collectives.len() {
            self.collectives.clone_from(&other.collectives);
        }
        true
    }
}
