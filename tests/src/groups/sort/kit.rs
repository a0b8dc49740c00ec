//! What the cases share.

use std::cmp::Ordering;
use std::fmt::Debug;

use anyhow::{Context as _, Result, anyhow};
use gpu_hl::ViewMut;
use gpu_hl::prelude::*;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use crate::harness::{Context, same};

/// The most rows that a processor sorts by insertion alone.
pub(super) const LANE_REACH: usize = 24;
/// The most rows that a processor sorts in one launch.
pub(super) const LANE_ROWS: usize = 1 << 14;

/// A device, and how much to ask of it.
pub(super) struct Bench {
    pub stream: Stream,
    pub full: bool,
    /// Whether it is so slow that a case keeps to a few lengths.
    pub is_slow: bool,
}

/// Where the sorts change their ways.
pub(super) struct Edges {
    /// The longest segment that a lane sorts.
    pub lane: usize,
    /// The longest segment that a group sorts.
    pub group: usize,
    pub merge_tile: usize,
    pub radix_tile: usize,
}

impl Bench {
    pub(super) fn new(context: &Context) -> Result<Self> {
        let checks = context.selector.host_options().is_some();
        Self::on(&context.device, context.full, checks || context.is_slow())
    }

    pub(super) fn on(device: &Device, full: bool, is_slow: bool) -> Result<Self> {
        Ok(Self {
            stream: device.stream()?,
            full,
            is_slow,
        })
    }

    pub(super) fn is_simulated(&self) -> bool {
        crate::harness::is_oclgrind(self.stream.device())
    }

    /// For rows of 4 or 8 bytes.
    pub(super) fn edges(&self, bytes: usize) -> Edges {
        let items = |family| {
            self.knob(family, "items")
                .min(if bytes > 4 { 9 } else { usize::MAX })
        };
        let tile = |family| self.knob(family, "group") * items(family);
        let radix_tile = self.tile("sort_small") * 4 / bytes;
        Edges {
            lane: items("sort_segments"),
            group: tile("sort_segments"),
            merge_tile: tile("sort_tiny"),
            radix_tile,
        }
    }

    pub(super) fn knob(&self, family: &str, name: &str) -> usize {
        self.stream
            .tuning()
            .get(&format!("{family}.{name}"))
            .expect("there is such a knob") as usize
    }

    pub(super) fn tile(&self, family: &str) -> usize {
        self.knob(family, "group") * self.knob(family, "items")
    }

    /// The lengths at and on either side of each of `edges`, or on a slow device only the one
    /// after.
    pub(super) fn around(&self, edges: &[usize]) -> Vec<usize> {
        let steps = if self.is_slow && !self.full {
            2..3
        } else {
            0..3
        };
        edges
            .iter()
            .flat_map(|edge| steps.clone().map(move |step| edge + step - 1))
            .collect()
    }

    /// Tests generated cases. `GPU_HL_SEED` chooses others.
    pub(super) fn property<S: Strategy>(
        &self,
        strategy: S,
        test: impl Fn(S::Value) -> Result<()>,
    ) -> Result<()> {
        let cases = if self.is_slow { 1 } else { 4 } * if self.full { 10 } else { 1 };
        let quiet = Config {
            failure_persistence: None,
            max_shrink_iters: 30,
            ..Config::default()
        };
        TestRunner::new(Config {
            cases,
            rng_seed: RngSeed::Fixed(crate::harness::seed()?),
            ..quiet
        })
        .run(&strategy, |case| {
            test(case).map_err(|error| TestCaseError::fail(format!("{error:#}")))
        })
        .map_err(|error| anyhow!("{error}"))
    }

    /// `items` from element 1 of a buffer, between two guards.
    pub(super) fn guarded<T: Element>(&self, items: &[T]) -> Result<Guarded<'_, T>> {
        Ok(Guarded {
            buffer: self.stream.upload(&with_guards(items))?,
            stream: &self.stream,
        })
    }

    /// Leaves junk in the pool, where a sort of `len` words finds its scratch memory.
    pub(super) fn litter(&self, len: usize) -> Result<()> {
        let junk = vec![0xdead_beef_u32; len];
        drop([self.stream.upload(&junk)?, self.stream.upload(&junk)?]);
        Ok(())
    }
}

pub(super) struct Guarded<'a, T> {
    buffer: Buffer<T>,
    stream: &'a Stream,
}

fn with_guards<T: Element>(items: &[T]) -> Vec<T> {
    let guard = [bytemuck::pod_read_unaligned(&vec![0xa5; size_of::<T>()])];
    [&guard, items, &guard].concat()
}

impl<T: Element + Debug> Guarded<'_, T> {
    pub(super) fn inner(&mut self) -> ViewMut<'_, T> {
        let end = self.buffer.len() - 1;
        self.buffer.slice_mut(1..end).expect("it has two guards")
    }

    pub(super) fn download(&self) -> Result<Vec<T>> {
        Ok(self
            .stream
            .download(&self.buffer.slice(1..self.buffer.len() - 1)?)?)
    }

    /// Compares bits, the guards' too.
    #[track_caller]
    pub(super) fn holds(&self, expected: &[T]) -> Result<()> {
        Self::compare(self.stream.download(&self.buffer)?, expected)
    }

    /// The same, for items that must be tainted.
    #[track_caller]
    pub(super) fn holds_after_fault(&self, expected: &[T]) -> Result<()> {
        anyhow::ensure!(
            self.download().is_err(),
            "the items of a faulty sort read as usual"
        );
        Self::compare(
            self.stream.download_ignoring_faults(&self.buffer)?,
            expected,
        )
    }

    #[track_caller]
    fn compare(found: Vec<T>, expected: &[T]) -> Result<()> {
        let expected = with_guards(expected);
        if bytemuck::cast_slice::<T, u8>(&found) == bytemuck::cast_slice::<T, u8>(&expected) {
            return Ok(());
        }
        let show = |items: &[T]| {
            Vec::from_iter(
                items
                    .iter()
                    .map(|x| format!("{x:?} {:x?}", bytemuck::bytes_of(x))),
            )
        };
        same(&show(&found), &show(&expected)).context("with a guard before the first item")
    }
}

pub(super) fn random(len: usize, seed: u64) -> Vec<u64> {
    let mix = |x: u64| (x ^ x >> 31).wrapping_mul(0x94d0_49bb_1331_11eb);
    (1..=len as u64)
        .map(|i| mix(mix((i ^ seed << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15))).rotate_left(29))
        .collect()
}

/// Random words with only the bits of `mask`, and never zero, which padding is.
pub(super) fn words(len: usize, seed: u64, mask: u32) -> Vec<u32> {
    random(len, seed)
        .into_iter()
        .map(|bits| bits as u32 & mask | 1 << 9)
        .collect()
}

/// The order of floats: -0 before +0, and then all NaNs, which are equal.
pub(crate) fn nans_last<T: Copy + Into<f64>>(x: &T, y: &T) -> Ordering {
    let [x, y]: [f64; 2] = [*x, *y].map(T::into);
    if x.is_nan() || y.is_nan() {
        x.is_nan().cmp(&y.is_nan())
    } else {
        x.total_cmp(&y)
    }
}

/// The order of a search, in which the two zeros are equal.
pub(super) fn by_value<T: Copy + Into<f64>>(x: &T, y: &T) -> Ordering {
    let [x, y]: [f64; 2] = [*x, *y].map(T::into);
    x.partial_cmp(&y).unwrap_or(x.is_nan().cmp(&y.is_nan()))
}

pub(super) fn positions(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}

pub(super) fn pick<T: Copy>(items: &[T], positions: &[u32]) -> Vec<T> {
    positions.iter().map(|&i| items[i as usize]).collect()
}
