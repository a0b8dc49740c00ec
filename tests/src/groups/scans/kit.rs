//! Inputs and outputs of every size and form.

use std::fmt::Debug;

use anyhow::{Context as _, Result, anyhow, ensure};
use gpu_hl::lazy::{Count, Lazy};
use gpu_hl::prelude::*;
use gpu_hl::{Backend, DeviceKind, ViewMut};
use proptest::prelude::{Strategy, any};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use crate::harness::{Context, same};

/// The function `x * scale + shift`, with an odd scale. Composing these does not commute.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
pub(super) struct Affine {
    pub scale: u32,
    pub shift: u32,
}

impl Affine {
    pub(super) fn then(self, next: Self) -> Self {
        Self {
            scale: self.scale.wrapping_mul(next.scale),
            shift: self.shift.wrapping_mul(next.scale).wrapping_add(next.shift),
        }
    }
}

/// [`Affine::then`], which faults on zeros and on guards.
pub(super) fn compose<'a>() -> Op<'a, (Affine, Affine), Affine> {
    op!(|first: Affine, next: Affine| {
        assert!(
            first.scale & next.scale & 1 == 1,
            "the operator sees no padding"
        );
        Affine {
            scale: first.scale * next.scale,
            shift: first.shift * next.scale + next.shift,
        }
    })
}

/// What lies around inputs and outputs.
pub(super) fn guard<T: Element>() -> T {
    bytemuck::pod_read_unaligned(&vec![0xA4; size_of::<T>()])
}

pub(super) type Check = (&'static str, fn(&Stream, Trial) -> Result<()>);

/// The shape of an input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub len: usize,
    /// The mean length of a run of keys.
    pub run: u32,
    pub seed: u32,
    /// Where views start.
    pub offset: usize,
    /// If the length is on the device, how much greater the capacity is.
    pub spare: Option<usize>,
}

impl Trial {
    pub(super) fn check<'a>(
        self,
        stream: &Stream,
        checks: impl IntoIterator<Item = &'a Check>,
    ) -> Result<()> {
        let width = stream.device().target().subgroup_width;
        checks.into_iter().try_for_each(|(name, check)| {
            check(stream, self)
                .with_context(|| format!("{name} of {self:?}, in subgroups of {width}"))
        })
    }

    pub(super) fn numbers(self) -> Vec<u32> {
        let mut state = u64::from(self.seed);
        let next = |_| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 32) as u32
        };
        (0..self.len).map(next).collect()
    }

    /// Numbers whose sum fits in their type.
    pub(super) fn summands(self) -> Vec<u32> {
        self.numbers()
            .into_iter()
            .map(|x| x / self.len as u32)
            .collect()
    }

    pub(super) fn affines(self) -> Vec<Affine> {
        self.numbers()
            .into_iter()
            .map(|x| Affine {
                scale: x | 1,
                shift: x.rotate_left(11),
            })
            .collect()
    }

    /// Runs of a few keys, which come back.
    pub(super) fn keys(self) -> Vec<u32> {
        let mut key = 0;
        let next = |x: u32| {
            key = (key + u32::from((x >> 4).is_multiple_of(self.run))) % 5;
            key
        };
        self.numbers().into_iter().map(next).collect()
    }

    /// `items` on the device, among guards.
    pub(super) fn hold<T: Storable>(self, stream: &Stream, items: &[T]) -> Result<Held<T>> {
        let capacity = items.len() + self.spare.unwrap_or(0);
        let mut all = vec![guard(); self.offset + capacity + 8];
        all[self.offset..][..items.len()].copy_from_slice(items);
        let limit = self
            .spare
            .map(|_| stream.upload(&[items.len() as u64]))
            .transpose()?;
        Ok(Held {
            buffer: stream.upload(&all)?,
            range: self.offset..self.offset + capacity,
            limit,
        })
    }

    /// An output of guards, with room for `len` items and the spare ones.
    pub(super) fn room<T: Storable>(self, stream: &Stream, len: usize) -> Result<Held<T>> {
        self.hold(stream, &vec![guard(); len])
    }
}

pub(super) struct Held<T: Storable> {
    pub buffer: Buffer<T>,
    pub range: std::ops::Range<usize>,
    pub limit: Option<Buffer<u64>>,
}

impl<T: Storable + Debug + PartialEq> Held<T> {
    pub(super) fn input(&self) -> Lazy<'_, T> {
        let view = self
            .buffer
            .slice(self.range.clone())
            .expect("the range is within the buffer");
        self.limit
            .as_ref()
            .map_or(view.lazy(), |limit| view.limit(limit))
    }

    pub(super) fn output(&mut self) -> ViewMut<'_, T> {
        self.buffer
            .slice_mut(self.range.clone())
            .expect("the range is within the buffer")
    }

    /// Fails unless it starts with `expected`, and all else is guards.
    #[track_caller]
    pub(super) fn expect(&self, stream: &Stream, expected: &[T]) -> Result<()> {
        self.compare(&stream.download(&self.buffer)?, expected)
    }

    /// The same, for an output that must be tainted.
    pub(super) fn expect_after_fault(&self, stream: &Stream, expected: &[T]) -> Result<()> {
        ensure!(
            stream.download(&self.buffer).is_err(),
            "the output of a faulty call reads as usual"
        );
        self.compare(&stream.download_ignoring_faults(&self.buffer)?, expected)
    }

    fn compare(&self, found: &[T], expected: &[T]) -> Result<()> {
        let mut all = vec![guard(); self.buffer.len()];
        all[self.range.start..][..expected.len()].copy_from_slice(expected);
        same(found, &all)
    }
}

pub(super) fn counted(count: &Count, expected: usize) -> Result<()> {
    let found = count.read()?;
    ensure!(found == expected, "the count is {found}, not {expected}");
    Ok(())
}

pub(super) fn compiles_slowly(context: &Context) -> bool {
    let info = context.device.info();
    let compiles = !matches!(info.backend, Backend::Host | Backend::Cal)
        || context.selector.as_str() == "nvrtc";
    compiles && info.kind != DeviceKind::Gpu && !context.full
}

/// Runs `checks` either side of the tiles and the switches of algorithm, and then on generated
/// inputs.
pub(super) fn sweep(context: &Context, checks: &[Check]) -> Result<()> {
    let (stream, is_gpu) = (
        context.device.stream()?,
        context.device.info().kind == DeviceKind::Gpu,
    );
    let is_thorough = !context.is_slow() && (is_gpu || context.full);
    // Each form of view and of length is another kernel.
    let one_form = compiles_slowly(context);
    let edges: &[usize] = match () {
        () if is_thorough => &[
            256,
            512,
            1 << 10,
            1 << 11,
            1 << 12,
            1 << 13,
            1 << 14,
            1 << 15,
            1 << 16,
            1 << 17,
            1 << 18,
        ],
        () if context.selector.as_str() == "nvrtc" => &[],
        () => &[512, 1 << 10, 1 << 11],
    };
    let mut lens = vec![0, 1, 2];
    lens.extend(edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1]));
    if context.is_slow() {
        lens = vec![0, 1025];
    } else if one_form && context.device.info().backend == Backend::OpenCl {
        // Without look-back, a group now has several tiles.
        lens.push((1 << 18) + 1);
    }
    for (i, len) in lens.into_iter().enumerate() {
        let (offset, spare) = if one_form {
            (1, Some(i % 2 * 700))
        } else {
            (0, None)
        };
        Trial {
            len,
            run: [3, 1, 700, u32::MAX][i % 4],
            seed: i as u32,
            offset,
            spare,
        }
        .check(&stream, checks)?;
    }
    if context.is_slow() || one_form && context.device.info().backend == Backend::Host {
        return Ok(());
    }

    let (cases, most) = if is_thorough { (24, 18u32) } else { (4, 12) };
    generated(
        &stream,
        cases,
        (4..=most).prop_flat_map(|bits| 0..2usize << bits),
        checks,
    )
}

/// Runs `checks` on `cases` generated inputs, and shrinks one that fails.
pub(super) fn generated(
    stream: &Stream,
    cases: u32,
    len: impl Strategy<Value = usize>,
    checks: &[Check],
) -> Result<()> {
    let trials =
        (len, 0..14u32, any::<u32>(), 0..3000usize).prop_map(move |(len, run, seed, spare)| {
            Trial {
                len,
                run: 1 << run,
                seed,
                offset: 1,
                spare: Some(spare),
            }
        });
    let quiet = Config {
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    };
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(crate::harness::seed()?),
        ..quiet
    })
    .run(&trials, |trial| {
        trial
            .check(stream, checks)
            .map_err(|error| TestCaseError::fail(format!("{error:#}")))
    })
    .map_err(|error| anyhow!("{error}"))
}
