//! The gangs that run one batch, and the memory that they share.

use super::gang::{Gang, Stop};
use super::launch::{Batch, OwnedLaunch};
use super::memory::Allocation;
use crate::Result;

/// Either one gang for a whole batch, or one for each subgroup of a single group. It is reused
/// from batch to batch.
pub(super) struct Team {
    gangs: Vec<Gang>,
    gang_lanes: usize,
    shared: Allocation,
    batch: Batch,
    /// The gangs that can run, and those that wait at a barrier. The rest have ended.
    ready: Vec<usize>,
    arrived: Vec<usize>,
}

impl Team {
    pub(super) fn new(launch: &OwnedLaunch) -> Result<Self> {
        let lanes = launch.group_lanes() * launch.batch_groups as usize;
        let gang_lanes = if launch.code.by_subgroup {
            launch.code.subgroup_width
        } else {
            lanes
        };
        let gangs = (0..lanes.div_ceil(gang_lanes)).map(|_| Gang::new(&launch.code, gang_lanes));
        Ok(Self {
            gangs: gangs.collect::<Result<_>>()?,
            gang_lanes,
            shared: Allocation::new(launch.code.layout.shared_bytes + launch.dynamic_bytes)?,
            batch: Batch::default(),
            ready: Vec::new(),
            arrived: Vec::new(),
        })
    }

    pub(super) fn start(&mut self, launch: &OwnedLaunch, batch: Batch) {
        let lanes = launch.group_lanes() * batch.groups as usize;
        for (n, gang) in self.gangs.iter_mut().enumerate() {
            let first = n * self.gang_lanes;
            gang.start(batch, first, self.gang_lanes.min(lanes - first));
        }
        self.ready.extend(0..self.gangs.len());
        self.batch = batch;
        launch.tell(|checker| checker.start(batch.first));
    }

    pub(super) fn is_done(&self) -> bool {
        self.ready.is_empty()
    }

    /// The number of gangs that can run.
    pub(super) fn ready(&self) -> usize {
        self.ready.len()
    }

    /// Runs the `n`th ready gang until it stops.
    pub(super) fn step(&mut self, launch: &OwnedLaunch, n: usize) -> Stop {
        let stop = self.gangs[self.ready[n]].run(launch, &self.shared);
        match stop {
            Stop::Pause => {}
            Stop::Barrier => self.arrived.push(self.ready.swap_remove(n)),
            Stop::End => _ = self.ready.swap_remove(n),
        }
        if self.ready.is_empty() {
            std::mem::swap(&mut self.ready, &mut self.arrived);
            let group = self.batch.first;
            launch.tell(|checker| {
                if self.is_done() {
                    checker.end(group)
                } else {
                    checker.barrier(group)
                }
            });
        }
        stop
    }

    /// Gives each ready gang a turn. Returns false if all of them may only be waiting.
    pub(super) fn round(&mut self, launch: &OwnedLaunch) -> bool {
        // Going down, a gang that leaves the list is replaced by one that has had its turn.
        (0..self.ready()).rev().fold(false, |moved, n| {
            moved | (self.step(launch, n) != Stop::Pause)
        })
    }
}
