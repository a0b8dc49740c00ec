//! Cuts a grid into batches of groups, and runs those that a thread claims.
//!
//! Batches are claimed in order, and a thread finishes those that it has claimed in order. So the
//! earliest group that has not ended is always running, and a later one may wait for it.

use std::sync::{Arc, Mutex, OnceLock};

use super::check::Checker;
use super::code::Code;
use super::image::OwnedImage;
use super::memory::{OwnedRegion, View};
use super::native::Native;
use super::team::Team;
use super::threads::Claims;
use super::{HostProgram, HostRecord, downcast, interleave};
use crate::codegen::Tag;
use crate::helpers::queue_thread::without_panic;
use crate::sync::lock;
use crate::{Argument, Launch, RawFault};
use crate::{Error, Result};

/// The most lanes in a batch of several groups: enough to hide the cost of decoding an instruction.
const BATCH_LANES: usize = 1024;
/// The most bytes of registers and private arrays in such a batch, so that they stay in a core's
/// cache.
const BATCH_BYTES: usize = 512 << 10;
/// The most lanes in a row of a batch that native code runs: enough to hide the cost of a call.
const NATIVE_ROW: u32 = 4096;
/// The fewest batches of a launch with native code, if it has as many groups, since each group may
/// be long.
const NATIVE_BATCHES: u64 = 64;
/// How many of a kernel's steps native code does for a lane in a nanosecond, roughly.
const NATIVE_STEPS_PER_NANOSECOND: u64 = 32;
/// The checker may take one part in this many of the free memory, and a few times that for what
/// many lanes read.
const CHECKER_SHARE: u64 = 8;

enum OwnedArgument {
    Buffer(OwnedRegion),
    Scalar(u64),
    Image(OwnedImage),
}

/// A launch that owns what it uses.
pub(super) struct OwnedLaunch {
    pub code: Arc<Code>,
    /// The kernel's native code, unless it is interpreted.
    native: Option<Arc<Native>>,
    pub grid: [u32; 3],
    pub group: [u32; 3],
    /// The most groups in a batch.
    pub batch_groups: u32,
    /// The dynamic shared memory of each group.
    pub dynamic_bytes: usize,
    arguments: Vec<OwnedArgument>,
    record: Option<HostRecord>,
    tag: Tag,
    failure: OnceLock<Error>,
    /// In the checking mode, until it has found something.
    checker: Mutex<Option<Checker>>,
}

/// Groups that follow one another along axis 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Batch {
    pub first: [u32; 3],
    pub groups: u32,
}

impl OwnedLaunch {
    /// # Safety
    /// While the launch runs, nothing else touches a writable buffer, and nothing writes a
    /// read-only one.
    pub(super) unsafe fn new(launch: &Launch<'_>) -> Self {
        let HostProgram {
            code,
            native,
            budget,
            ..
        } = downcast(launch.program);
        let native = native
            .as_ref()
            .filter(|native| native.serves(launch.group[0]));
        let site_table = code.is_watched.then(|| code.listing.site_table.clone());
        let checker = site_table.flatten().map(|site_table| {
            let lanes = launch.group.iter().product::<u32>();
            let room = budget.free() / CHECKER_SHARE;
            Checker::new(
                site_table,
                launch.grid,
                lanes as usize,
                code.subgroup_width,
                room as usize,
            )
        });
        let arguments = launch.arguments.iter().map(|argument| match *argument {
            Argument::Buffer(region) => OwnedArgument::Buffer(OwnedRegion::new(region)),
            Argument::Scalar(bits) => OwnedArgument::Scalar(bits),
            Argument::Image(image, sampler) => {
                OwnedArgument::Image(OwnedImage::new(image, sampler))
            }
        });
        Self {
            code: code.clone(),
            checker: Mutex::new(checker),
            grid: launch.grid,
            group: launch.group,
            batch_groups: batch_groups(launch, code, native.is_some()),
            native: native.cloned(),
            dynamic_bytes: launch.extras.shared_bytes as usize,
            arguments: arguments.collect(),
            record: launch
                .record
                .map(|record| downcast::<HostRecord>(record).clone()),
            tag: launch.tag,
            failure: OnceLock::new(),
        }
    }

    pub(super) fn group_lanes(&self) -> usize {
        self.group.iter().product::<u32>() as usize
    }

    pub(super) fn buffer(&self, argument: usize) -> View<'_> {
        match &self.arguments[argument] {
            OwnedArgument::Buffer(region) => region.view(),
            _ => panic!("something else was passed for a buffer"),
        }
    }

    pub(super) fn scalar(&self, argument: usize) -> u64 {
        match self.arguments[argument] {
            OwnedArgument::Scalar(bits) => bits,
            _ => panic!("something else was passed for a scalar"),
        }
    }

    pub(super) fn image(&self, argument: usize) -> &OwnedImage {
        match &self.arguments[argument] {
            OwnedArgument::Image(image) => image,
            _ => panic!("something else was passed for an image"),
        }
    }

    pub(super) fn report(&self, site: u32, index: u64, length: u64) {
        if let Some(record) = &self.record {
            record.report(
                self.tag,
                Ok(RawFault {
                    site,
                    index,
                    length,
                }),
            );
        }
    }

    /// Has the checker, if there is one, look at something. What it finds is reported, and ends its
    /// work.
    pub(super) fn check(&self, look: impl FnOnce(&mut Checker) -> Result<()>) {
        let Some(mut checker) = self.code.is_watched.then(|| lock(&self.checker)) else {
            return;
        };
        if let (Some(Err(finding)), Some(record)) = (checker.as_mut().map(look), &self.record) {
            record.report(self.tag, Err(finding));
            *checker = None;
        }
    }

    /// The same for an event that cannot be a finding.
    pub(super) fn tell(&self, event: impl FnOnce(&mut Checker)) {
        self.check(|checker| {
            event(checker);
            Ok(())
        });
    }

    fn row_batches(&self) -> u64 {
        self.grid[0].div_ceil(self.batch_groups).into()
    }

    pub(super) fn batches(&self) -> u64 {
        self.row_batches() * u64::from(self.grid[1]) * u64::from(self.grid[2])
    }

    pub(super) fn batch(&self, number: u64) -> Batch {
        let row = number / self.row_batches();
        let rows = u64::from(self.grid[1]);
        let x = (number % self.row_batches()) as u32 * self.batch_groups;
        Batch {
            first: [x, (row % rows) as u32, (row / rows) as u32],
            groups: self.batch_groups.min(self.grid[0] - x),
        }
    }

    /// Roughly how many nanoseconds it takes on one core. `None` if that cannot be known, as with a
    /// loop whose length depends on data, or if it may wait for something.
    pub(super) fn cost(&self) -> Option<u64> {
        let lane_steps = self.code.steps.filter(|_| !self.is_serial())?;
        let lanes = self.group_lanes() as u64 * u64::from(self.batch_groups);
        let steps = (lanes * lane_steps).checked_mul(self.batches())?;
        Some(if self.native.is_some() {
            steps / NATIVE_STEPS_PER_NANOSECOND
        } else {
            steps
        })
    }

    /// Whether one thread must run all of it, as for the checker and the seeded scheduler.
    pub(super) fn is_serial(&self) -> bool {
        self.code.seed.is_some() || self.code.is_watched
    }

    /// Whether a group may wait for an earlier one.
    pub(super) fn groups_may_wait(&self) -> bool {
        self.code.by_subgroup
    }

    /// Runs the batches that `claims` gives, until none is left or some thread has failed.
    pub(super) fn work(&self, claims: Claims<'_>) {
        let outcome = without_panic(|| {
            if let Some(seed) = self.code.seed {
                return interleave::run(self, seed);
            }
            if let Some(native) = &self.native {
                return native.run(self, claims.flatten().map(|number| self.batch(number)));
            }
            let mut team = Team::new(self)?;
            for number in claims.flatten() {
                team.start(self, self.batch(number));
                while !team.is_done() {
                    // The group that this one waits for may be the one that failed.
                    if self.has_failed() {
                        return Ok(());
                    }
                    if !team.round(self) {
                        std::thread::yield_now();
                    }
                }
            }
            Ok(())
        });
        if let Err(error) = outcome {
            self.fail(error);
        }
    }

    pub(super) fn fail(&self, error: Error) {
        _ = self.failure.set(error);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// The first failure of any thread, once all have ended their work.
    pub(super) fn outcome(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}

/// The most groups in a batch of `launch`.
fn batch_groups(launch: &Launch<'_>, code: &Code, is_native: bool) -> u32 {
    let most = if is_native && !code.by_subgroup {
        let groups: u64 = launch.grid.iter().map(|&count| u64::from(count)).product();
        (groups / NATIVE_BATCHES).min((NATIVE_ROW / launch.group[0]).into()) as u32
    } else if code.batches {
        let lanes = (BATCH_BYTES / code.lane_bytes().max(1)).min(BATCH_LANES) as u32;
        lanes / launch.group.iter().product::<u32>()
    } else {
        1
    };
    most.clamp(1, launch.grid[0])
}
