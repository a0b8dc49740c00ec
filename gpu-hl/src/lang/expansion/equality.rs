//! `==` of the user's types.
//!
//! It is the `#[device] impl PartialEq` if there is one, and otherwise compares the fields. No
//! macro can see whether a plain `PartialEq` was derived or written, so that is tried on samples,
//! and the kernel is refused if it differs.

use std::f64::consts::{PI, TAU};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::super::{Data, Val, refuse};

/// Gives the bits of each scalar of a value in turn.
pub type Bits<'a> = &'a mut dyn FnMut() -> u64;

/// What `#[derive(Data)]` implements. An inherent function of the same name comes first.
pub trait DerivedEquality: Data {
    #[track_caller]
    fn __device_eq(left: &Val<Self>, right: &Val<Self>) -> Val<bool>;
}

/// Two values of the host, which are compared if their type can be.
pub struct Compared<T>(pub T, pub T);

impl<T: PartialEq> Compared<T> {
    pub const IS_COMPARABLE: bool = true;

    pub fn are_equal(self) -> Option<bool> {
        Some(self.0 == self.1)
    }
}

pub trait Incomparable: Sized {
    const IS_COMPARABLE: bool = false;

    fn are_equal(self) -> Option<bool> {
        None
    }
}

impl<T> Incomparable for Compared<T> {}

/// Refuses a generic type whose `PartialEq` cannot be tried, since one may have been written for
/// some of its parameters.
#[track_caller]
pub fn require_comparable(name: &str, is_comparable: bool) {
    if !is_comparable {
        refuse(format_args!(
            "`{name}` may have its own `PartialEq`, which the device does not see; derive `PartialEq` and add it to \
             the bounds of the type's parameters, or mark that impl `#[device]`"
        ));
    }
}

/// The bits of the scalar at each position of a value.
type Scalars<'a> = &'a dyn Fn(usize) -> u64;

/// Refuses the kernel unless `agrees` holds for all pairs of samples.
#[track_caller]
pub fn require_derived_equality<T: Data>(name: &str, agrees: fn(T, T) -> bool) {
    let sample = |scalars: Scalars<'_>| {
        let mut count = 0;
        let sample = T::sample(&mut || {
            count += 1;
            scalars(count - 1)
        });
        (sample, count)
    };
    let agrees = |left: Scalars<'_>, right: Scalars<'_>| {
        sample(left)
            .0
            .zip(sample(right).0)
            .is_none_or(|(left, right)| agrees(left, right))
    };
    let count = sample(&|_| 0).1;
    let all_agree = || near_pairs_agree(count, &agrees) && mixed_pairs_agree(&agrees);
    // A derived comparison never panics.
    if !catch_unwind(AssertUnwindSafe(all_agree)).unwrap_or(false) {
        refuse(format_args!(
            "`{name}` has its own `PartialEq`, which the device does not see; mark that impl `#[device]`"
        ));
    }
}

/// Tries values of `count` scalars that are the same, and those that differ in one scalar, by a bit
/// or by a period.
fn near_pairs_agree(count: usize, agrees: &dyn Fn(Scalars<'_>, Scalars<'_>) -> bool) -> bool {
    /// Long arrays are sampled at so many places.
    const MOST_SCALARS: usize = 64;
    let agrees_anywhere = |base: u64, other: u64| {
        let mut positions = (0..count).step_by(count / MOST_SCALARS + 1);
        positions.all(|changed| {
            agrees(&|_| base, &|position| {
                if position == changed { other } else { base }
            })
        })
    };
    // Small numbers choose the variants of enums. Then come a letter, a float's 1, and a NaN.
    let mut bases = (0..16).chain([b'a'.into(), 1f32.to_bits().into(), 1f64.to_bits(), u64::MAX]);
    let flips_agree = |base| {
        agrees_anywhere(base, base) && (0..64).all(|bit| agrees_anywhere(base, base ^ 1 << bit))
    };
    let float_periods = [1.0, 360.0, PI, TAU].into_iter().flat_map(float_bits);
    let mut periods = (1..=400)
        .chain([1000, 86_400, 998_244_353, 1_000_000_007])
        .chain(float_periods);
    bases.all(flips_agree) && periods.all(|period| agrees_anywhere(0, period))
}

/// Tries values whose scalars are independent small numbers, among which are swapped pairs and
/// equal fractions.
fn mixed_pairs_agree(agrees: &dyn Fn(Scalars<'_>, Scalars<'_>) -> bool) -> bool {
    const PAIRS: u64 = 256;
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let numbers = [1.0, 2.0, -1.0].map(float_bits);
    let palettes = [
        [0, 1, 2],
        [1, 2, u64::MAX],
        numbers.map(|[single, _]| single),
        numbers.map(|[_, double]| double),
    ];
    palettes.into_iter().all(|palette| {
        let scalar =
            |seed: u64, position: usize| palette[(hasher.hash_one((seed, position)) % 3) as usize];
        (0..PAIRS).all(|pair| {
            agrees(&|position| scalar(pair, position), &|position| {
                scalar(!pair, position)
            })
        })
    })
}

/// The bits of `number` as an `f32` and as an `f64`.
fn float_bits(number: f64) -> [u64; 2] {
    [(number as f32).to_bits().into(), number.to_bits()]
}

/// Whether all of `results` hold.
pub fn all(results: impl IntoIterator<Item = Val<bool>>) -> Val<bool> {
    results
        .into_iter()
        .reduce(|earlier, result| earlier & result)
        .unwrap_or_else(|| true.into())
}
