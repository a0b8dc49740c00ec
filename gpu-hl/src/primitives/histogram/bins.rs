//! Which bin an item lies in.

use std::rc::Rc;

use super::even::{self, Level};
use crate::lang::operator::Function;
use crate::lang::trace::Node;
use crate::lang::{Data, Op, Real, Storable, Val, code, op};
use crate::{AsView, Error, Result};

/// The bin of a sample that lies in none.
pub(super) const OUTSIDE: u32 = u32::MAX;

/// The bins of a [histogram](crate::Stream::histogram) of items `P`, each of which has one or more samples `T`.
///
/// A bin has its lower edge and not its upper one. A mistake in making them is an error when they are used.
#[derive(Clone, Debug)]
pub struct Bins<'a, P, T = P> {
    count: usize,
    pub(super) channels: usize,
    /// What an item has in a channel.
    pub(super) sample: Op<'a, (P, usize), T>,
    /// For a sample and its channel, the position among all counts, or [`OUTSIDE`].
    pub(super) bin: Result<Op<'a, (T, usize), u32>>,
}

impl<'a, T: Real> Bins<'a, T> {
    /// `count` bins of one width from `low` to `high`, whose type may be wider than the samples': `Bins::even(256, 0, 256)`
    /// has a bin for each `u8`.
    ///
    /// The bin of `x` is `(x - low) * count / (high - low)`, rounded down. For integers that is exact. It is computed in
    /// `f32` for floats of up to 32 bits, and otherwise in `f64`.
    pub fn even<L: Level>(count: usize, low: L, high: L) -> Self
    where
        T: Level,
    {
        Self::one(count, checked(count).and_then(|count| even::bin(count, low.value(), high.value())))
    }

    /// A bin from each of `edges` to the next. A sample is compared with them `as E`.
    ///
    /// If they do not ascend, it is unspecified which bin a sample is counted in.
    pub fn edges<E: Real + Storable>(edges: &'a impl AsView<Item = E>) -> Self {
        let (count, edges) = (edges.len().saturating_sub(1), edges.view());
        let bin = op!(|(x, _): (T, usize)| {
            let (x, mut bin, mut left) = (x as E, 0u32, edges.len() as u32 - 1);
            let is_inside = (edges[bin] <= x) & (x < edges[left]);
            while left > 1 {
                let half = left / 2;
                if edges[bin + half] <= x {
                    bin += half;
                }
                left -= half;
            }
            if is_inside { bin } else { OUTSIDE }
        });
        Self::one(count, checked(count).map(|_| bin))
    }

    fn one(count: usize, bin: Result<Op<'a, (T, usize), u32>>) -> Self {
        Self { count, channels: 1, sample: op!(|item: T, _: usize| item), bin }
    }
}

impl<'a, T: Real, const N: usize> Bins<'a, [T; N], T> {
    /// Bins for each of the first `USED` channels of items that have `N`. Their counts follow one another.
    pub fn channels<const USED: usize>(channels: [Bins<'a, T>; USED]) -> Self {
        const { assert!(0 < USED && USED <= N, "a histogram counts at least one channel, and no more than its items have") };
        let (mut count, mut bin) = (0usize, Ok(op!(|_: T, _: usize| OUTSIDE)));
        for (channel, bins) in channels.into_iter().enumerate() {
            let first = count as u32;
            count = count.saturating_add(bins.count);
            bin = bin.and_then(|earlier| Ok(with_channel(earlier, channel, first, bins.bin?)));
        }
        let bin = bin.and_then(|bin| checked(count).map(|_| bin));
        Self { count, channels: USED, sample: op!(|item: [T; N], channel: usize| item[channel]), bin }
    }
}

impl<P, T> Bins<'_, P, T> {
    /// The number of bins, over all channels.
    ///
    /// # Errors
    /// If they are not valid.
    pub fn count(&self) -> Result<usize> {
        self.bin.as_ref().map(|_| self.count).map_err(Error::clone)
    }
}

fn checked(count: usize) -> Result<u32> {
    let fitting = u32::try_from(count).ok().filter(|&count| count > 0);
    fitting.ok_or_else(|| Error::invalid(format!("a histogram has from 1 to 2^32 - 1 bins, not {count}")))
}

/// `others`, save that `channel` has the bins of `own`, which are counted from `first` on.
fn with_channel<'a, T: Data>(
    others: Op<'a, (T, usize), u32>,
    channel: usize,
    first: u32,
    own: Op<'a, (T, usize), u32>,
) -> Op<'a, (T, usize), u32> {
    let moved = op!(|bin: u32| if bin == OUTSIDE { bin } else { first + bin });
    let own = own.late.zip(moved.late, |own: Function, moved: Function| (own, moved));
    let all = others.late.zip(own, |others: Function, (own, moved): (Function, Function)| (others, own, moved));
    Op::from_late(all.map(channel, move |(others, own, moved): (Function, Function, Function)| -> Function {
        Rc::new(move |arguments: Node| {
            let asked = Val::<(T, usize)>::from_node(arguments).1;
            let own = || Val::<u32>::from_node(moved(own(arguments)));
            let others = || Val::<u32>::from_node(others(arguments));
            code! { if asked == channel { own() } else { others() } }.node()
        })
    }))
}
