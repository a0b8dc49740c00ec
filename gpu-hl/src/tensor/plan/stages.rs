//! Decides which tasks are stored, and by which round of kernels.
//!
//! A task's *stage* is the number of rounds that must end before it can be computed. A kernel loads
//! the stored tasks of earlier stages, and computes all others inline.
//!
//! A long reduction ends its stage only for users that need it in another shape. Work on its
//! result, and work along its rows that uses the result again, stays in its kernel.

use super::lines::Line;
use super::readers::{self, Movement, Reads};
use super::work::{Amount, Work};
use super::{MAX_FOLDED, Task, is_bulky};
use crate::Device;
use crate::generator::layout::{self, Extents};
use crate::tensor::graph::{AxisMask, Operation};

/// About how many instructions a GPU does in the time that it moves a byte.
const COST_OF_A_BYTE: usize = 10;

/// The same for a processor, which counts an instruction on a vector once for each lane.
const COST_OF_A_BYTE_ON_A_PROCESSOR: usize = 2;

/// The same for 32 bytes from a random place in a GPU's cache.
const COST_OF_A_SECTOR: usize = 128;

/// The most items of a reduction that are always written out one by one.
const ALWAYS_FOLDED: usize = 8;

/// The most that the neighbours of one point may cost, and load, if a stencil is to compute them
/// again. It makes four steps a launch of a five-point stencil, and two of a seven-point one.
const MAX_STENCIL_COST: usize = 800;
const MAX_STENCIL_LOADS: usize = 130;

/// The longest chain of movements in one kernel.
const MAX_MOVES: usize = 12;

/// How large a kernel may grow.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    fuses: bool,
    /// Whether lanes take tiles, whose points share their neighbours.
    has_tiles: bool,
    /// About how many instructions the device does in the time that it moves a byte.
    byte_cost: usize,
    /// The same for the time of a launch.
    launch_cost: usize,
    /// How many times the limits below have been halved.
    tightness: u32,
}

impl Limits {
    pub(super) fn new(device: &Device, fuses: bool) -> Self {
        let has_tiles = device.target().vector_bytes > 1;
        let per_unit = if has_tiles { 1 << 19 } else { 1 << 14 };
        let (byte_cost, launch_cost) = if device.target().is_processor() {
            // A small launch runs on one core, and a plan must not depend on how many there are.
            (COST_OF_A_BYTE_ON_A_PROCESSOR, 1 << 15)
        } else {
            (
                COST_OF_A_BYTE,
                per_unit * device.info().compute_units as usize,
            )
        };
        Self {
            fuses,
            has_tiles,
            byte_cost,
            launch_cost,
            tightness: 0,
        }
    }

    /// Nothing once fusion has ended.
    pub(super) fn halved(self) -> Option<Self> {
        self.fuses.then_some(Self {
            fuses: self.tightness < 3,
            tightness: self.tightness + 1,
            ..self
        })
    }

    /// Whether a kernel with so many points takes no longer than its launch, if it moves a few floats for
    /// each.
    pub(super) fn is_bound_by_launch(self, points: usize) -> bool {
        points <= self.launch_cost / (16 * self.byte_cost)
    }

    /// Whether a kernel may do this much, and have so many `outputs`.
    pub(super) fn allow(self, amount: Amount, outputs: usize) -> bool {
        let within = |count: usize, limit: usize| count <= limit >> self.tightness;
        self.fuses
            && within(amount.cost, 1500)
            && within(amount.loads, 200)
            && within(amount.buffers + outputs, 24)
            && within(amount.parameters, 48)
    }
}

/// The rows of a long reduction, without any axes of one element.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Rows {
    pub extents: Extents,
    pub reduced: AxisMask,
}

/// What has been decided of one task.
#[derive(Clone, Default)]
pub(super) struct Decision {
    pub stage: usize,
    pub is_stored: bool,
    /// Whether every user must load it, and so comes a stage later.
    pub is_cut: bool,
    /// Whether it is a reduction that is written out, and so is like element-wise work.
    pub is_folded: bool,
    /// Those of the long reductions of its stage that it depends on.
    pub rows: Option<Rows>,
    /// The transform or product in whose kernel it would be computed.
    pub line: Option<Line>,
    /// The length of the chain of movements that ends with it.
    moves: usize,
    /// Empty for a movement, whose work is worked out from its source's.
    work: Work,
}

pub(super) struct Stages<'a> {
    pub tasks: &'a [Task],
    pub limits: Limits,
    pub in_place: Vec<bool>,
    pub decisions: Vec<Decision>,
    pub reads: Vec<Reads>,
}

/// The extents that are not 1.
pub(super) fn long_extents(shape: &[usize]) -> Extents {
    shape
        .iter()
        .copied()
        .filter(|&extent| extent != 1)
        .collect()
}

impl Rows {
    fn new(domain: &[usize], axes: AxisMask) -> Self {
        Self {
            extents: long_extents(domain),
            reduced: among_long_axes(domain, &|axis| axes >> axis & 1 == 1),
        }
    }

    fn extents_where(&self, is_reduced: bool) -> Extents {
        let axes = self.extents.iter().enumerate();
        let chosen = axes.filter(|(axis, _)| (self.reduced >> axis & 1 == 1) == is_reduced);
        chosen.map(|(_, &extent)| extent).collect()
    }

    fn len(&self) -> usize {
        layout::count(&self.extents_where(true))
    }

    fn count(&self) -> usize {
        layout::count(&self.extents_where(false))
    }

    /// Whether one team for each row keeps a device busy, as it must if it is to use the row's
    /// result along the row. Lanes are neighbours along the last axis.
    fn can_be_revisited(&self) -> bool {
        let ends_with_row = self.reduced >> (self.extents.len() - 1) == 1;
        match ends_with_row {
            true => self.len() <= 1 << 14 || self.count() >= 128,
            false => self.len() <= 256,
        }
    }

    /// Whether the kernel of these rows can read a tensor of `shape`, which depends on them, at the
    /// points of `domain`.
    fn can_serve(&self, shape: &[usize], domain: &[usize]) -> bool {
        let long = long_extents(domain);
        if layout::count(shape) == layout::count(domain) {
            return true;
        }
        let missing = domain.len() - shape.len();
        let broadcast =
            among_long_axes(domain, &|axis| axis < missing || shape[axis - missing] == 1);
        long == self.extents && broadcast == self.reduced && self.can_be_revisited()
    }
}

/// The axes of `shape` that are `chosen`, counting only those whose extent is not 1.
fn among_long_axes(shape: &[usize], chosen: &dyn Fn(usize) -> bool) -> AxisMask {
    let long_axes = (0..shape.len()).filter(|&axis| shape[axis] != 1);
    long_axes
        .enumerate()
        .map(|(bit, axis)| AxisMask::from(chosen(axis)) << bit)
        .sum()
}

impl<'a> Stages<'a> {
    pub(super) fn new(tasks: &'a [Task], roots: &[usize], limits: Limits) -> Self {
        let in_place = readers::updates_in_place(tasks, limits.fuses);
        let reads = readers::count_reads(tasks, roots, &in_place);
        let mut stages = Self {
            tasks,
            limits,
            in_place,
            reads,
            decisions: vec![Decision::default(); tasks.len()],
        };
        for &root in roots {
            stages.decisions[root].is_stored = true;
        }
        for (task, own) in tasks.iter().enumerate() {
            if stages.reads[task].is_needed && own.operation.is_some() {
                stages.decide(task);
            }
        }
        stages.store_for_later_stages();
        stages
    }

    /// Whether a kernel of `stage` loads `task`, and does not compute it.
    pub(super) fn is_loaded(&self, task: usize, stage: usize) -> bool {
        let decision = &self.decisions[task];
        self.tasks[task].operation.is_none() || decision.is_stored && decision.stage < stage
    }

    /// What a kernel of `stage` does for one element of `task`.
    pub(super) fn work(&self, task: usize, stage: usize) -> Work {
        let own = &self.tasks[task];
        if self.is_loaded(task, stage) {
            return Work::load(task);
        }
        if !own.is_movement() {
            return self.decisions[task].work.clone();
        }
        let source = self.work(own.inputs[0], stage);
        match readers::movement(self.tasks, own) {
            Movement::None => source,
            Movement::Shift(number) => source.shifted(self.tasks, number),
            Movement::Other => source.scattered(self.tasks, task),
        }
    }

    fn decide(&mut self, task: usize) {
        let own = &self.tasks[task];
        let domain = readers::domain(self.tasks, own);
        self.follow_line(task);
        if self.in_place[task] {
            return self.decide_update(task);
        }
        let own_rows = self.own_rows(task, &domain);
        self.join_stage(task, &domain, own_rows.clone());
        self.forget_loaded_line(task);
        if own.is_movement() {
            // Each of a chain of rolls and reshapes may need parameters and a division of its own.
            let moves = self.decisions[own.inputs[0]].moves + 1;
            let decision = &mut self.decisions[task];
            decision.is_cut = moves > MAX_MOVES;
            decision.is_stored |= decision.is_cut;
            decision.moves = if decision.is_cut { 0 } else { moves };
            return;
        }

        let mut work = self.gather_work(task, &domain);
        if !self.limits.allow(work.amount(self.tasks), 1) && self.store_inputs(task, &own.inputs) {
            self.decisions[task].rows = own_rows;
            work = self.gather_work(task, &domain);
        }
        let amount = work.amount(self.tasks);
        self.decisions[task].work = work;
        if !own.inputs.is_empty()
            && (!self.limits.fuses || self.is_repeated_too_often(task, amount))
        {
            self.decisions[task].is_stored = true;
            self.decisions[task].is_cut = true;
        }
    }

    /// The rows of a long reduction. It notes that any other is folded.
    fn own_rows(&mut self, task: usize, domain: &[usize]) -> Option<Rows> {
        let own = &self.tasks[task];
        let Some(Operation::Reduce { axes, .. }) = own.operation else {
            return None;
        };
        let rows = Rows::new(domain, axes);
        let mut amount = Work::default();
        own.inputs
            .iter()
            .for_each(|&input| amount.add(&self.work(input, self.earliest_stage(task))));
        let amount = amount.amount(self.tasks);

        // Within another reduction, as the distances of k-means are, folding saves storing all
        // pairs.
        let is_nested =
            self.reads[task].feeds_reduction && amount.footprint <= layout::count(domain) / 8;
        let most = if is_nested { MAX_FOLDED } else { ALWAYS_FOLDED };
        let len = rows.len();
        let folded = Amount {
            cost: amount.cost * len.min(most),
            loads: amount.loads * len.min(most),
            ..amount
        };
        self.decisions[task].is_folded = len == 1 || len <= most && self.limits.allow(folded, 1);
        (!self.decisions[task].is_folded).then_some(rows)
    }

    /// The first stage in which all of a task's inputs can be had.
    pub(super) fn earliest_stage(&self, task: usize) -> usize {
        let ready = |&input: &usize| {
            self.decisions[input].stage + usize::from(self.decisions[input].is_cut)
        };
        let inputs = self.tasks[task].inputs.iter();
        inputs
            .map(ready)
            .fold(self.decisions[task].stage, usize::max)
    }

    /// Gives a task its stage and its rows.
    fn join_stage(&mut self, task: usize, domain: &[usize], own_rows: Option<Rows>) {
        let own = &self.tasks[task];
        let mut stage = self.earliest_stage(task);
        let keeps_coordinates = match own.operation {
            // No kernel with a collective reduces.
            _ if self.decisions[task].line.is_some() => false,
            Some(Operation::Apply(_) | Operation::Call { is_run: false, .. }) => true,
            Some(Operation::Reduce { .. }) => own_rows.is_some(),
            Some(Operation::View(_)) => readers::movement(self.tasks, own) == Movement::None,
            _ => false,
        };

        let mut rows = own_rows.clone();
        for &input in &own.inputs {
            let decision = &self.decisions[input];
            let Some(input_rows) = decision.rows.as_ref().filter(|_| decision.stage == stage)
            else {
                continue;
            };
            let is_served =
                keeps_coordinates && input_rows.can_serve(&self.tasks[input].shape, domain);
            if !is_served || rows.get_or_insert_with(|| input_rows.clone()) != input_rows {
                stage += 1;
                rows = own_rows;
                break;
            }
        }
        self.decisions[task].stage = stage;
        self.decisions[task].rows = rows;

        for &input in &own.inputs {
            let source = readers::underlying(self.tasks, input);
            if self.decisions[source].stage < stage
                && self.is_better_stored(source, self.reads[source].users > 1)
            {
                self.decisions[source].is_stored = true;
            }
        }
    }

    /// For a task that a later stage needs. It `is_shared` if it would be computed in several.
    fn is_better_stored(&self, task: usize, is_shared: bool) -> bool {
        let own = &self.tasks[task];
        if own.inputs.is_empty() || own.is_movement() {
            return false;
        }
        if self.is_row_result(task) || is_shared && self.decisions[task].line.is_some() {
            return true;
        }
        let amount = self.decisions[task].work.amount(self.tasks);
        let again = amount
            .bytes
            .saturating_add(amount.cost.saturating_mul(own.count()) / self.limits.byte_cost);
        is_shared && again > 2 * own.bytes() && !is_bulky(own.count(), own.dtype, amount.footprint)
    }

    /// Whether a task has one element for each row of a long reduction that it depends on.
    fn is_row_result(&self, task: usize) -> bool {
        let rows = self.decisions[task].rows.as_ref();
        rows.is_some_and(|rows| rows.count() == self.tasks[task].count())
    }

    fn gather_work(&self, task: usize, domain: &[usize]) -> Work {
        let own = &self.tasks[task];
        let decision = &self.decisions[task];
        let mut work = Work::operation(task);
        for (number, &input) in own.inputs.iter().enumerate() {
            let of_input = self.work(input, decision.stage);
            work.add(&match &own.operation {
                Some(Operation::Assign(_) | Operation::Scatter(_))
                    if number == 0 && self.in_place[task] =>
                {
                    continue;
                }
                Some(Operation::Gather) if number == 0 => of_input.scattered(self.tasks, task),
                Some(Operation::Assign(region)) if number == 1 => {
                    match readers::classify(region, &self.tasks[input].shape, &own.shape) {
                        Movement::Shift(number) => {
                            of_input.shifted(self.tasks, number.wrapping_neg())
                        }
                        _ => of_input.scattered(self.tasks, task),
                    }
                }
                _ => of_input,
            });
        }
        if !decision.is_folded {
            return work;
        }
        let mut all_items = Work::default();
        for item in 0..layout::count(domain) / own.count() {
            all_items.add(&work.clone().scattered(self.tasks, task * MAX_FOLDED + item));
        }
        all_items
    }

    /// Stores what `task` would compute inline of `inputs`, and moves it to the stage after. Tells
    /// whether there was any.
    fn store_inputs(&mut self, task: usize, inputs: &[usize]) -> bool {
        let stage = self.decisions[task].stage;
        let mut stores_any = false;
        for &input in inputs {
            let source = readers::underlying(self.tasks, input);
            if self.tasks[source].inputs.is_empty() || self.is_loaded(source, stage) {
                continue;
            }
            self.store_input(input);
            stores_any = true;
        }
        self.decisions[task].stage += usize::from(stores_any);
        stores_any
    }

    /// Stores `input`, or what it is a view of if that is no larger. Gives the one that it stored.
    pub(super) fn store_input(&mut self, input: usize) -> usize {
        let source = readers::underlying(self.tasks, input);
        let is_smaller = self.tasks[source].count() <= self.tasks[input].count();
        let smaller = if is_smaller { source } else { input };
        self.decisions[smaller].is_stored = true;
        smaller
    }

    /// Whether computing a task wherever its users read it takes longer than a pass over memory.
    fn is_repeated_too_often(&self, task: usize, amount: Amount) -> bool {
        let own = &self.tasks[task];
        let reads = self.reads[task];
        let ways = reads.ways();
        if self.is_row_result(task) {
            return false;
        }
        let is_stencil =
            ways > 1 && !reads.is_scattered && reads.points() / ways <= 2 * own.count();
        if is_stencil && self.limits.has_tiles {
            return amount.cost.saturating_mul(ways) > MAX_STENCIL_COST
                || amount.loads.saturating_mul(ways) > MAX_STENCIL_LOADS;
        }
        if is_bulky(own.count(), own.dtype, amount.footprint) && reads.points() / 16 < own.count() {
            return false;
        }
        // However few the elements, code that multiplies at each step would soon take long to
        // compile.
        let code_grows = ways > 1 && amount.cost.saturating_mul(ways) > MAX_STENCIL_COST / 4;
        let repeats = reads.points().saturating_sub(own.count());
        // Neighbours share much of what `repeats` counts for each of them.
        let byte_cost = if is_stencil {
            COST_OF_A_BYTE
        } else {
            self.limits.byte_cost
        };
        let storing = (2 * own.bytes())
            .saturating_mul(byte_cost)
            .saturating_add(self.limits.launch_cost);
        // A load from a random place moves a whole sector, and a stored task would need only one.
        let extra_sectors = if reads.is_gathered {
            amount.loads.saturating_sub(1)
        } else {
            0
        };
        let gathering = reads
            .points()
            .saturating_mul(extra_sectors * COST_OF_A_SECTOR);
        code_grows
            || repeats
                .saturating_mul(amount.cost.saturating_sub(1))
                .saturating_add(gathering)
                > storing
    }

    /// An assignment or a scatter that writes into the memory of its base.
    fn decide_update(&mut self, task: usize) {
        let own = &self.tasks[task];
        let base = own.inputs[0];
        let mut stage = self.earliest_stage(task);
        if self.tasks[base].operation.is_some() {
            self.decisions[base].is_stored = true;
            stage = stage.max(self.decisions[base].stage + 1);
        }
        for &input in &own.inputs[1..] {
            // Storing what reads the base first spares a copy of all of the base.
            let reads_base = self.tasks[input].operation.is_some()
                && input != base
                && self.work(input, stage).needs(base);
            if reads_base && self.tasks[input].count() < own.count() {
                self.decisions[input].is_stored = true;
            }
            if reads_base || self.decisions[input].rows.is_some() {
                stage = stage.max(self.decisions[input].stage + 1);
            }
        }
        self.decisions[task] = Decision {
            stage,
            is_stored: true,
            is_cut: true,
            ..Decision::default()
        };
        if !self
            .limits
            .allow(self.gather_work(task, &[]).amount(self.tasks), 1)
        {
            self.store_inputs(task, &own.inputs[1..]);
        }
        self.decisions[task].work = self.gather_work(task, &[]);
    }

    /// Goes back from the roots, to store what kernels of later stages should not compute.
    fn store_for_later_stages(&mut self) {
        /// A sum that a loop adds to keeps all its terms alive, unless it is stored now and then.
        const LONG_WAIT: usize = 4;

        // For each task, the first and the last stage whose kernels need it.
        let mut needs: Vec<Option<(usize, usize)>> = vec![None; self.tasks.len()];
        for task in (0..self.tasks.len()).rev() {
            let own = &self.tasks[task];
            let stage = self.decisions[task].stage;
            if let Some((first, last)) = needs[task].filter(|&(_, last)| last > stage) {
                let waits_long = first >= stage + LONG_WAIT;
                self.decisions[task].is_stored |=
                    self.is_better_stored(task, first != last || waits_long);
            }
            let own_needs = if self.decisions[task].is_stored {
                Some((stage, stage))
            } else {
                needs[task]
            };
            let Some((first, last)) = own_needs else {
                continue;
            };
            for &input in &own.inputs {
                let (earliest, latest) = needs[input].unwrap_or((first, last));
                needs[input] = Some((earliest.min(first), latest.max(last)));
            }
        }
    }
}
