//! `==` of the user's types.
//!
//! It is the `#[device] impl PartialEq` if there is one, and otherwise compares the fields. No macro can see whether a plain
//! `PartialEq` was derived or written, so that is tried on samples, and the kernel is refused if it differs.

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
    pub fn are_equal(self) -> Option<bool> {
        Some(self.0 == self.1)
    }
}

pub trait Incomparable: Sized {
    fn are_equal(self) -> Option<bool> {
        None
    }
}

impl<T> Incomparable for Compared<T> {}

/// Refuses the kernel unless `agrees` holds for samples that are the same, and for those that differ in any one bit.
#[track_caller]
pub fn require_derived_equality<T: Data>(name: &str, agrees: fn(T, T) -> bool) {
    let agrees = |base: u64, flipped: usize, mask: u64| {
        let sample = |mask| {
            let mut count = 0;
            let sample = T::sample(&mut || {
                count += 1;
                if count == flipped { base ^ mask } else { base }
            });
            (sample, count)
        };
        let ((left, count), (right, _)) = (sample(0), sample(mask));
        (left.zip(right).is_none_or(|(left, right)| agrees(left, right)), count)
    };
    // A derived comparison never panics.
    if !catch_unwind(AssertUnwindSafe(|| all_samples_agree(&agrees))).unwrap_or(false) {
        refuse(format_args!(
            "`{name}` has its own `PartialEq`, which the device does not see; mark that impl `#[device]`"
        ));
    }
}

/// `agrees` takes the bits of all scalars, the one to change counted from 1, and how. It also tells how many there are.
fn all_samples_agree(agrees: &dyn Fn(u64, usize, u64) -> (bool, usize)) -> bool {
    /// Long arrays are sampled at so many places.
    const MOST_SCALARS: usize = 64;
    // Small numbers choose the variants of enums. Then come a letter, a float's 1, and a NaN.
    let bases = (0..16).chain([b'a'.into(), 1f32.to_bits().into(), 1f64.to_bits(), u64::MAX]);
    bases.into_iter().all(|base| {
        let (is_reflexive, count) = agrees(base, 0, 0);
        let mut scalars = (1..=count).step_by(count / MOST_SCALARS + 1);
        is_reflexive && scalars.all(|scalar| (0..u64::BITS).all(|bit| agrees(base, scalar, 1 << bit).0))
    })
}

/// Whether all of `results` hold.
pub fn all(results: impl IntoIterator<Item = Val<bool>>) -> Val<bool> {
    results.into_iter().reduce(|earlier, result| earlier & result).unwrap_or_else(|| true.into())
}
