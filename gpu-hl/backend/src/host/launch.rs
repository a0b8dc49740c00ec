//! Cuts a grid into batches of groups, and runs them on several threads.
//!
//! Batches are claimed in order, and a thread finishes those that it has claimed in order. So the
//! earliest group that has not ended is always running, and a later one may wait for it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::check::Checker;
use super::code::Code;
use super::image::OwnedImage;
use super::memory::{OwnedRegion, View};
use super::team::Team;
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
/// The most batches that a thread claims at once. Neighbouring batches touch neighbouring memory.
const CLAIM: u64 = 64;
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
    pub grid: [u32; 3],
    pub group: [u32; 3],
    /// The most groups in a batch.
    pub batch_groups: u32,
    /// The dynamic shared memory of each group.
    pub dynamic_bytes: usize,
    arguments: Vec<OwnedArgument>,
    record: Option<HostRecord>,
    tag: Tag,
    /// The first batch that no thread has claimed.
    next: AtomicU64,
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
        let HostProgram { code, budget, .. } = downcast(launch.program);
        let checker = code.site_table.clone().map(|site_table| {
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
        let lanes = if code.batches {
            (BATCH_BYTES / code.lane_bytes().max(1)).min(BATCH_LANES) as u32
        } else {
            0
        };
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
            batch_groups: (lanes / launch.group.iter().product::<u32>()).clamp(1, launch.grid[0]),
            dynamic_bytes: launch.extras.shared_bytes as usize,
            arguments: arguments.collect(),
            record: launch
                .record
                .map(|record| downcast::<HostRecord>(record).clone()),
            tag: launch.tag,
            next: AtomicU64::new(0),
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
        let Some(mut checker) = self.code.site_table.as_ref().map(|_| lock(&self.checker)) else {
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

    fn claim(&self, count: u64) -> Option<Range<u64>> {
        let first = self.next.fetch_add(count, Ordering::Relaxed);
        (first < self.batches()).then(|| first..self.batches().min(first + count))
    }

    /// Runs batches, `count` at a time, until none is left or some thread has failed.
    fn work(&self, count: u64) {
        let outcome = without_panic(|| {
            let mut team = Team::new(self)?;
            for number in std::iter::from_fn(|| self.claim(count)).flatten() {
                team.start(self, self.batch(number));
                while !team.is_done() {
                    // The group that this one waits for may be the one that failed.
                    if self.failure.get().is_some() {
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
            _ = self.failure.set(error);
        }
    }
}

/// The threads that help a device's queues with their launches.
#[derive(Debug)]
pub(super) struct Threads {
    cores: usize,
    /// Started by the first launch that can use it. If it cannot start, queues work alone.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub(super) fn new(cores: usize) -> Self {
        Self {
            cores,
            pool: OnceLock::new(),
        }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let builder = || {
            ThreadPoolBuilder::new()
                .num_threads(self.cores - 1)
                .thread_name(|n| format!("gpu-hl {n}"))
        };
        self.pool.get_or_init(|| builder().build().ok()).as_ref()
    }

    /// Runs `launch` to its end, on this thread and on those of the pool that are free.
    pub(super) fn run(&self, launch: OwnedLaunch) -> Result<()> {
        if let Some(seed) = launch.code.seed {
            return interleave::run(&launch, seed);
        }
        let threads = if launch.code.site_table.is_some() {
            1
        } else {
            launch.batches().min(self.cores as u64)
        };
        // A group that waits for the one before it would hold up all of its claim.
        let count = if launch.code.by_subgroup {
            1
        } else {
            (launch.batches() / (16 * threads)).clamp(1, CLAIM)
        };

        // Each thread holds the lock while it works. Taking the launch back thus waits for those
        // that have joined in, and not for those that are still busy with another queue's launch.
        let shared = Arc::new(RwLock::new(Some(launch)));
        let work = move |shared: &RwLock<Option<OwnedLaunch>>| {
            if let Ok(Some(launch)) = shared.read().as_deref() {
                launch.work(count);
            }
        };
        for pool in (1..threads).filter_map(|_| self.pool()) {
            let shared = shared.clone();
            pool.spawn(move || work(&shared));
        }
        work(&shared);
        let launch = shared
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        launch
            .and_then(|launch| launch.failure.into_inner())
            .map_or(Ok(()), Err)
    }
}
