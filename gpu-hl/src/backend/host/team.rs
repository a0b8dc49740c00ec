//! The strands that run one batch, and the memory that they share.

use super::launch::{Batch, Job};
use super::memory::Allocation;
use super::strand::{Stop, Strand};
use crate::Result;

/// Either one strand for a whole batch, or one for each subgroup of a single group. It is reused
/// from batch to batch.
pub(super) struct Team {
    strands: Vec<Strand>,
    strand_lanes: usize,
    shared: Allocation,
    batch: Batch,
    /// The strands that can run, and those that wait at a barrier. The rest have ended.
    ready: Vec<usize>,
    arrived: Vec<usize>,
}

impl Team {
    pub(super) fn new(job: &Job) -> Result<Self> {
        let lanes = job.group_lanes() * job.batch_groups as usize;
        let strand_lanes = if job.code.by_subgroup {
            job.code.subgroup_width
        } else {
            lanes
        };
        let strands =
            (0..lanes.div_ceil(strand_lanes)).map(|_| Strand::new(&job.code, strand_lanes));
        Ok(Self {
            strands: strands.collect::<Result<_>>()?,
            strand_lanes,
            shared: Allocation::new(job.code.shared_bytes + job.dynamic_bytes)?,
            batch: Batch::default(),
            ready: Vec::new(),
            arrived: Vec::new(),
        })
    }

    pub(super) fn start(&mut self, job: &Job, batch: Batch) {
        let lanes = job.group_lanes() * batch.groups as usize;
        for (n, strand) in self.strands.iter_mut().enumerate() {
            let first = n * self.strand_lanes;
            strand.start(batch, first, self.strand_lanes.min(lanes - first));
        }
        self.ready.extend(0..self.strands.len());
        self.batch = batch;
        job.tell(|checker| checker.start(batch.first));
    }

    pub(super) fn is_done(&self) -> bool {
        self.ready.is_empty()
    }

    /// The number of strands that can run.
    pub(super) fn ready(&self) -> usize {
        self.ready.len()
    }

    /// Runs the `n`th ready strand until it stops.
    pub(super) fn step(&mut self, job: &Job, n: usize) -> Stop {
        let stop = self.strands[self.ready[n]].run(job, &self.shared);
        match stop {
            Stop::Pause => {}
            Stop::Barrier => self.arrived.push(self.ready.swap_remove(n)),
            Stop::End => _ = self.ready.swap_remove(n),
        }
        if self.ready.is_empty() {
            std::mem::swap(&mut self.ready, &mut self.arrived);
            let group = self.batch.first;
            job.tell(|checker| {
                if self.is_done() {
                    checker.end(group)
                } else {
                    checker.barrier(group)
                }
            });
        }
        stop
    }

    /// Gives each ready strand a turn. Returns false if all of them may only be waiting.
    pub(super) fn round(&mut self, job: &Job) -> bool {
        // Going down, a strand that leaves the list is replaced by one that has had its turn.
        (0..self.ready())
            .rev()
            .fold(false, |moved, n| moved | (self.step(job, n) != Stop::Pause))
    }
}
