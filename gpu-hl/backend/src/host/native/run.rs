//! Runs a launch's batches with native code, on one thread.

use std::ops::Range;

use super::frame::{Header, Word};
use super::lifetimes::{Exchange, Suspension};
use super::{Native, Program};
use crate::Result;

use crate::host::launch::{Batch, OwnedLaunch};
use crate::host::memory::{Allocation, out_of_memory};
use crate::host::subgroup;

/// A loop with atomics pauses in each round, though it seldom waits. The thread gives way to others
/// once in this many.
const PATIENCE: u64 = 256;

/// Where a gang of the group at hand is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It can go on from this suspension, or from its start if that is zero.
    Ready(u32),
    /// It waits for other gangs at this suspension.
    Waiting(u32),
    Ended,
}

impl Native {
    /// Runs `batches` of `launch`, which is one of this kernel's that it [`serves`](Self::serves).
    pub(in crate::host) fn run(
        &self,
        launch: &OwnedLaunch,
        batches: impl Iterator<Item = Batch>,
    ) -> Result<()> {
        let mut runner = Runner::new(self, launch, launch.group[0])?;
        for batch in batches.take_while(|_| !launch.has_failed()) {
            runner.run(batch)?;
        }
        Ok(())
    }
}

/// What one thread needs to run groups. It is reused from batch to batch.
struct Runner<'a> {
    native: &'a Native,
    launch: &'a OwnedLaunch,
    program: &'a Program,
    table: Vec<u64>,
    /// One frame for each gang of a group if they can be suspended, and otherwise one for all.
    frames: Allocation,
    states: Vec<State>,
    _shared: Allocation,
    /// The runner of gangs of one lane, once a gang has retreated.
    one_by_one: Option<Box<Self>>,
}

impl<'a> Runner<'a> {
    /// With the code for rows of `row` lanes.
    fn new(native: &'a Native, launch: &'a OwnedLaunch, row: u32) -> Result<Self> {
        let program = native
            .program(row)
            .ok_or_else(|| out_of_memory(0, "the system refused memory for a kernel's code"))?;
        let gangs = match program.suspensions.is_empty() {
            true => 1,
            false => launch.group_lanes() / program.width,
        };
        let shared = Allocation::new(launch.code.layout.shared_bytes + launch.dynamic_bytes)?;
        let shared_start = shared.view(0, 0).start();
        let mut runner = Self {
            launch,
            program,
            table: program
                .words
                .iter()
                .map(|&word| evaluate(word, launch))
                .collect(),
            frames: Allocation::new(gangs * program.frame_bytes)?,
            states: vec![State::Ended; gangs],
            _shared: shared,
            native,
            one_by_one: None,
        };
        for gang in 0..gangs {
            runner.header(gang).shared = shared_start;
            runner.place(gang, (gang * program.width) as u32);
        }
        Ok(runner)
    }

    fn run(&mut self, batch: Batch) -> Result<()> {
        let [first, y, z] = batch.first;
        let mut groups = first..first + batch.groups;
        let has_rows = self.launch.group_lanes() > self.launch.group[0] as usize;
        if !self.program.suspensions.is_empty() {
            groups.for_each(|x| self.run_group([x, y, z]));
            Ok(())
        } else if has_rows && self.launch.code.layout.has_shared {
            // The shared memory serves one group at a time.
            groups.try_for_each(|x| self.run_rows([x, y, z], x + 1))
        } else {
            self.run_rows(batch.first, groups.end)
        }
    }

    fn frame(&self, gang: usize) -> *mut Header {
        let bytes = self.program.frame_bytes;
        self.frames.view(gang * bytes, bytes).start().cast()
    }

    fn header(&mut self, gang: usize) -> &mut Header {
        // SAFETY: a frame is aligned and starts with a header, for which any bits will do. Only
        // this runner has it, and its code is not running.
        unsafe { &mut *self.frame(gang) }
    }

    /// Makes the lane with this `LocalIndex` the first of a gang.
    fn place(&mut self, gang: usize, lane: u32) {
        let [width, height, _] = self.launch.group;
        let row = lane / width;
        let header = self.header(gang);
        header.local = [lane % width, row % height, row / height];
        header.row_start = row * width;
    }

    /// Runs a gang from the suspension `from` to the one that it returns.
    fn call(&mut self, gang: usize, from: u32) -> u32 {
        // SAFETY: the table and the frame are those that the code was made for, and its position is
        // within the launch. Lowering has guarded its accesses, and the launch owns what they
        // touch.
        let stop = unsafe { (self.program.entry)(self.table.as_ptr(), self.frame(gang), from) };
        let header = self.header(gang);
        let index = header.fault_index;
        if let Some(site) = std::mem::take(&mut header.fault_site).checked_sub(1) {
            let length = self.program.lengths[site as usize].evaluate(self.launch);
            self.launch.report(site, index, length);
        }
        stop
    }

    /// Runs the first row of lanes in all the groups, then the second, and so on. Rows that follow
    /// one another in the grid tend to do so in memory.
    fn run_rows(&mut self, first: [u32; 3], end_group: u32) -> Result<()> {
        let row = self.launch.group[0];
        for row_start in (0..self.launch.group_lanes() as u32).step_by(row as usize) {
            self.run_lanes(first, end_group, row_start, 0..row)?;
        }
        Ok(())
    }

    /// Runs `lanes` of the row at `row_start`, in each group from `first` up to `end_group`.
    fn run_lanes(
        &mut self,
        first: [u32; 3],
        end_group: u32,
        row_start: u32,
        lanes: Range<u32>,
    ) -> Result<()> {
        let [mut x, y, z] = first;
        let mut lane = lanes.start;
        while x < end_group {
            // The rest of a group in which a gang has retreated takes a call of its own.
            let end = if lane == lanes.start {
                end_group
            } else {
                x + 1
            };
            self.place(0, row_start + lane);
            let header = self.header(0);
            header.group = [x, y, z];
            header.end_group = end;
            header.end_lane = lanes.end;
            if self.call(0, 0) == 0 {
                (x, lane) = (end, lanes.start);
                continue;
            }

            let header = self.header(0);
            (x, lane) = (header.group[0], header.local[0]);
            let gang = lane..lane + self.program.width as u32;
            lane = gang.end;
            self.one_by_one()?
                .run_lanes([x, y, z], x + 1, row_start, gang)?;
            if lane == lanes.end {
                (x, lane) = (x + 1, lanes.start);
            }
        }
        Ok(())
    }

    fn one_by_one(&mut self) -> Result<&mut Self> {
        let runner = match self.one_by_one.take() {
            Some(runner) => runner,
            None => Box::new(Self::new(self.native, self.launch, 1)?),
        };
        Ok(self.one_by_one.insert(runner))
    }

    fn run_group(&mut self, group: [u32; 3]) {
        let gangs = self.states.len();
        for gang in 0..gangs {
            self.header(gang).group = group;
        }
        self.states.fill(State::Ready(0));

        let per_subgroup = (self.launch.code.subgroup_width / self.program.width).max(1);
        let mut idle_rounds = 0_u64;
        // The group that this one waits for may be one that has failed.
        while !self.launch.has_failed() {
            let mut has_moved = false;
            for first in (0..gangs).step_by(per_subgroup) {
                has_moved |= self.run_subgroup(first..gangs.min(first + per_subgroup));
            }
            if self.states.iter().all(|&state| state == State::Ended) {
                return;
            }
            if !self
                .states
                .iter()
                .any(|state| matches!(state, State::Ready(_)))
            {
                self.release(0..gangs);
            } else if !has_moved {
                idle_rounds += 1;
                if idle_rounds.is_multiple_of(PATIENCE) {
                    std::thread::yield_now();
                }
            }
        }
    }

    /// Runs a subgroup until it pauses, ends or comes to a barrier for the group. Returns false if
    /// it may only be waiting.
    fn run_subgroup(&mut self, gangs: Range<usize>) -> bool {
        let mut has_moved = false;
        for gang in gangs.clone() {
            if let State::Ready(from) = self.states[gang] {
                let stop = self.call(gang, from);
                self.states[gang] = match self.suspension(stop) {
                    None => State::Ended,
                    Some(Suspension::Pause) => State::Ready(stop),
                    Some(_) => State::Waiting(stop),
                };
                has_moved |= self.states[gang] != State::Ready(from);
            }
        }
        let states = &self.states[gangs.clone()];
        if let State::Waiting(stop) = states[0]
            && let Some(Suspension::Subgroup(exchange)) = self.suspension(stop)
            && states.iter().all(|&state| state == states[0])
        {
            self.exchange(exchange, gangs.clone());
            self.release(gangs);
        }
        has_moved
    }

    fn suspension(&self, number: u32) -> Option<Suspension> {
        Some(self.program.suspensions[number.checked_sub(1)? as usize])
    }

    fn release(&mut self, gangs: Range<usize>) {
        for state in &mut self.states[gangs] {
            if let State::Waiting(stop) = *state {
                *state = State::Ready(stop);
            }
        }
    }

    /// Replaces the values in the headers of a subgroup's gangs with their results.
    fn exchange(&mut self, exchange: Exchange, gangs: Range<usize>) {
        let width = self.program.width;
        let mut values = [0; 64];
        let values = &mut values[..gangs.len() * width];
        for (gang, part) in gangs.clone().zip(values.chunks_mut(width)) {
            part.copy_from_slice(&self.header(gang).values[..width]);
        }
        for (n, gang) in gangs.enumerate() {
            let header = self.header(gang);
            let results = &mut header.values[..width];
            let lanes = results.iter_mut().zip(n * width..);
            match exchange {
                Exchange::Nothing => {}
                Exchange::Shuffle(mode) => {
                    for ((result, lane), &operand) in lanes.zip(&header.operands) {
                        *result =
                            values[subgroup::source(mode, values.len(), lane, operand as u32)];
                    }
                }
                Exchange::Vote(vote) => {
                    results[0] = subgroup::vote(vote, values.iter().map(|flag| flag & 1 == 1));
                }
                Exchange::Match => {
                    lanes.for_each(|(result, lane)| *result = subgroup::peers(values, lane));
                }
            }
        }
    }
}

fn evaluate(word: Word, launch: &OwnedLaunch) -> u64 {
    let address = |pointer: *const u8| pointer.expose_provenance() as u64;
    match word {
        Word::Uniform(uniform) => uniform.evaluate(launch),
        Word::Buffer(argument) => address(launch.buffer(argument).start()),
        Word::Constants => address(launch.code.layout.constants.view(0, 0).start()),
        Word::Launch => address(std::ptr::from_ref(launch).cast()),
        Word::GroupSize(axis) => launch.group[axis].into(),
        Word::GroupCount(axis) => launch.grid[axis].into(),
    }
}
