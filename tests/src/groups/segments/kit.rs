//! What the cases share: an operator that does not commute, layouts of segments, and guards around
//! outputs.

use std::fmt::Debug;
use std::ops::Range;

use anyhow::{Result, anyhow};
use gpu_hl::ViewMut;
use gpu_hl::prelude::*;
use gpu_hl::primitives::Segments;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::{Context, same};

/// The map `x * scale + shift`. Only padding and what lies in gaps has an even scale.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
pub(super) struct Map {
    pub scale: u16,
    pub shift: u16,
}

impl Map {
    pub(super) const START: Self = Self { scale: 3, shift: 7 };
    pub(super) const GAP: Self = Self {
        scale: 2,
        shift: 0xdead,
    };

    pub(super) fn at(index: usize) -> Self {
        Self {
            scale: noise(index) as u16 | 1,
            shift: (noise(index) >> 16) as u16,
        }
    }

    pub(super) fn then(self, next: Self) -> Self {
        let shift = self.shift.wrapping_mul(next.scale).wrapping_add(next.shift);
        Self {
            scale: self.scale.wrapping_mul(next.scale),
            shift,
        }
    }

    pub(super) fn op<'a>() -> Op<'a, (Self, Self), Self> {
        op!(|first: Map, next: Map| {
            assert!(
                first.scale & next.scale & 1 == 1,
                "the operator sees only items of segments"
            );
            Map {
                scale: first.scale * next.scale,
                shift: first.shift * next.scale + next.shift,
            }
        })
    }
}

pub(super) fn noise(index: usize) -> u64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    mixed ^ mixed >> 32
}

/// Tests `cases` values, or twenty times as many under `--full`, and shrinks one that fails.
pub(super) fn holds<S: Strategy>(
    context: &Context,
    cases: u32,
    strategy: S,
    test: impl Fn(S::Value) -> Result<()>,
) -> Result<()> {
    let cases = if context.is_slow() { 2 } else { cases } * if context.full { 20 } else { 1 };
    let quiet = Config {
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(crate::harness::seed()?),
        ..quiet
    })
    .run(&strategy, |value| {
        test(value).map_err(|error| TestCaseError::fail(format!("{error:#}")))
    })
    .map_err(|error| anyhow!("{error}"))
}

/// Segments of an input of `len` items.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub ranges: Vec<Range<usize>>,
    pub len: usize,
    pub are_adjacent: bool,
}

impl Layout {
    /// With `gap` items before the first and after the last.
    pub(super) fn adjacent(gap: usize, lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut end = gap;
        let mut next = |len| {
            end += len;
            end - len..end
        };
        Self {
            ranges: lengths.into_iter().map(&mut next).collect(),
            len: end + gap,
            are_adjacent: true,
        }
    }

    /// Runs of segments that are empty, short or long; adjacent, or anywhere.
    pub(super) fn any(context: &Context) -> impl Strategy<Value = Self> + use<> {
        let long = if context.is_slow() { 300usize } else { 6000 };
        let run = prop_oneof![
            prop::collection::vec(Just(0), 1..long / 10),
            prop::collection::vec(0..12usize, 1..long / 30),
            prop::collection::vec(25..140usize, 1..long / 150 + 1),
            prop::collection::vec(0..long, 1),
        ];
        (prop::collection::vec(run, 1..6), 0..40usize, any::<bool>()).prop_map(
            |(runs, gap, are_adjacent)| {
                let layout = Self::adjacent(gap, runs.concat());
                if are_adjacent {
                    layout
                } else {
                    layout.scattered()
                }
            },
        )
    }

    /// The same lengths, at places that overlap, leave gaps and have no order.
    pub(super) fn scattered(mut self) -> Self {
        for (i, range) in self.ranges.iter_mut().enumerate() {
            let start = noise(i) as usize % (self.len - range.len() + 1);
            *range = start..start + range.len();
        }
        Self {
            are_adjacent: false,
            ..self
        }
    }

    /// Lengths either side of each size of a lane's share, a tile and a stretch, and segments that
    /// end right on those.
    pub(super) fn edges(context: &Context) -> Vec<Self> {
        let most = if context.is_slow() { 7 } else { 12 };
        let around = (0..=most).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
        let mut all = vec![
            Self::adjacent(1, around.clone()),
            Self::adjacent(1, around.clone()).scattered(),
        ];
        all.extend([
            Self::adjacent(0, []),
            Self::adjacent(0, [0]),
            Self::adjacent(0, [1]),
            Self::adjacent(3, [0; 2100]),
        ]);
        all.push(Self::adjacent(0, [(17 << most) + 1]));
        all.extend(
            [3, 6, 9]
                .into_iter()
                .filter(|&power| power < most)
                .map(|power| Self::adjacent(0, vec![1 << power; 1 << (most - power)])),
        );
        if context.device.target().is_processor() {
            // A processor's stretches are longer, and so are its tiles.
            let lengths = [9, 16, 17, 128, 129, 16_107, 0, 40_000, 0, 1];
            all.push(Self::adjacent(1, lengths));
            all.push(Self::adjacent(1, lengths).scattered());
            all.push(Self::adjacent(0, (0..12_000).map(|i| i % 7)));
        }
        all.extend(around.skip(3 * 6).map(|len| Self::adjacent(0, [len, 2])));
        all
    }

    pub(super) fn upload(&self, stream: &Stream) -> Result<Bounds> {
        let starts: Vec<_> = self.ranges.iter().map(|range| range.start as i32).collect();
        let ends: Vec<_> = self.ranges.iter().map(|range| range.end as i32).collect();
        Ok(match self.are_adjacent {
            true => {
                Bounds::Offsets(stream.upload(&[starts.get(..1).unwrap_or(&[0]), &ends].concat())?)
            }
            false => Bounds::Ranges(stream.upload(&starts)?, stream.upload(&ends)?),
        })
    }
}

pub(super) enum Bounds {
    Offsets(Buffer<i32>),
    Ranges(Buffer<i32>, Buffer<i32>),
}

impl Bounds {
    pub(super) fn segments(&self) -> Segments<'_> {
        match self {
            Self::Offsets(offsets) => Segments::offsets(offsets),
            Self::Ranges(starts, ends) => Segments::ranges(starts, ends),
        }
    }
}

/// Offsets and ranges that are no segments of 3000 items: backwards, negative or too far, early or
/// late, once or often.
pub(super) fn bad_bounds(stream: &Stream) -> Result<Vec<Bounds>> {
    let wild: Vec<_> = (0..200).map(|i| (noise(i) % 3000) as i32).collect();
    let offsets = [
        &[0, 2000, 1000, 3000][..],
        &[0, 3001],
        &[-1, 5],
        &[3000, 0],
        &[0, i32::MAX, 7],
        &[4000, 4000],
        &wild,
    ];
    let ranges = [(9, 8), (0, 3001), (-2, -1), (4000, 4000)];
    let offsets = offsets.map(|offsets| Ok(Bounds::Offsets(stream.upload(offsets)?)));
    let ranges = ranges.map(|(start, end)| {
        Ok(Bounds::Ranges(
            stream.upload(&[0, start])?,
            stream.upload(&[9, end])?,
        ))
    });
    offsets.into_iter().chain(ranges).collect()
}

/// A buffer whose view from element 1 holds `items`.
pub(super) fn shifted<T: Element>(
    stream: &Stream,
    items: impl IntoIterator<Item = T>,
) -> Result<Buffer<T>> {
    Ok(stream.upload(&[T::zeroed()].into_iter().chain(items).collect::<Vec<_>>())?)
}

/// Gives `write` an output full of `guard`, and holds it to `expected`, and its neighbours to
/// `guard`.
#[track_caller]
pub(super) fn writes<T: Element + PartialEq + Debug>(
    stream: &Stream,
    guard: T,
    expected: &[T],
    write: impl FnOnce(ViewMut<'_, T>) -> gpu_hl::Result<()>,
) -> Result<()> {
    let mut output = stream.upload(&vec![guard; expected.len() + 2])?;
    write(output.slice_mut(1..=expected.len())?)?;
    same(
        &stream.download(&output)?,
        &[&[guard], expected, &[guard]].concat(),
    )
}
