//! Which bin an item lies in.

use std::rc::Rc;

use super::edges;
use super::even::{self, Bound, Level};
use crate::lang::dynamic::{DynView, Item, Type, Value};
use crate::lang::operator::Function;
use crate::lang::trace::Node;
use crate::lang::{Data, Op, Real, Storable, Val, code, op};
use crate::lazy::Arrangement;
use crate::{AsView, Error, Result};

/// The bin of a sample that lies in none.
pub(super) const OUTSIDE: u32 = u32::MAX;

/// The bins of a [histogram](crate::Stream::histogram) of items `P`, each of which has one or more
/// samples `T`.
///
/// A bin has its lower edge and not its upper one. A mistake in making them is an error when they
/// are used.
#[derive(Clone, Debug)]
pub struct Bins<'a, P, T = P> {
    count: usize,
    pub(super) channels: usize,
    /// What an item has in a channel.
    pub(super) sample: Op<'a, (P, usize), T>,
    /// For a sample and its channel, the position among all counts, or [`OUTSIDE`].
    pub(super) bin: Result<Op<'a, (T, usize), u32>>,
    /// For a bin's number, whether its edges are in order in every channel. Only edges on the
    /// device need that check.
    pub(super) are_in_order: Option<Op<'a, usize, bool>>,
}

impl<'a, T: Real> Bins<'a, T> {
    /// `count` bins of one width from `low` to `high`, whose type may be wider than the samples':
    /// `Bins::even(256, 0, 256)` has a bin for each `u8`.
    ///
    /// The bin of `x` is `(x - low) * count / (high - low)`, rounded down. That is exact for all
    /// types of samples and bounds: no step is rounded, and none overflows. The bounds must be
    /// finite, and `low` the lesser.
    pub fn even<L: Level>(count: usize, low: L, high: L) -> Self
    where
        T: Level,
    {
        Bins::even_of(Type::of::<T>(), count, [low.value(), high.value()]).retyped()
    }

    /// A bin from each of `edges` to the next. A sample is compared with them exactly, whatever the
    /// two types are.
    ///
    /// An edge that is a NaN, or less than the one before it, is a fault of the histogram.
    pub fn edges<E: Real + Storable>(edges: &'a impl AsView<Item = E>) -> Self {
        let arrangement = Arrangement::of(edges);
        Bins::between(Type::of::<T>(), DynView::of(edges.view()), &arrangement).retyped()
    }
}

impl<'a, T: Real, const N: usize> Bins<'a, [T; N], T> {
    /// Bins for each of the first `USED` channels of items that have `N`. Their counts follow one
    /// another.
    pub fn channels<const USED: usize>(channels: [Bins<'a, T>; USED]) -> Self {
        const {
            assert!(
                0 < USED && USED <= N,
                "a histogram counts at least one channel, and no more than its items have"
            )
        };
        let channels = channels.map(Bins::retyped);
        let sample = op!(|item: [T; N], channel: usize| item[channel]);
        Bins::of_channels(&channels, sample.retyped()).retyped()
    }
}

/// [`Bins`] of types that are known only at run time.
pub(super) type DynBins<'a> = Bins<'a, Item, Value>;

impl<'a> DynBins<'a> {
    /// As [`Bins::even`], for samples of the type `sample`.
    fn even_of(sample: Type, count: usize, [low, high]: [Bound; 2]) -> Self {
        let bin = checked(count).and_then(|count| even::bin(sample, count, low, high));
        Self::one_channel(count, bin)
    }

    /// As [`Bins::edges`], for samples of the type `sample`.
    fn between(sample: Type, edges: DynView<'a>, arrangement: &Arrangement) -> Self {
        let count = edges.len().saturating_sub(1);
        let is_valid = arrangement.require_sequence().and(checked(count));
        let bins = Self::one_channel(count, is_valid.map(|_| edges::bin(sample, edges)));
        Self {
            are_in_order: Some(edges::are_in_order(edges)),
            ..bins
        }
    }

    fn one_channel(count: usize, bin: Result<Op<'a, (Item, usize), u32>>) -> Self {
        let sample = op!(|item: Item, _: usize| item).retyped();
        Self {
            count,
            channels: 1,
            sample,
            bin: bin.map(Op::retyped),
            are_in_order: None,
        }
    }

    /// As [`Bins::channels`].
    fn of_channels(channels: &[Self], sample: Op<'a, (Item, usize), Value>) -> Self {
        let mut count = 0usize;
        let mut bin = Ok(op!(|_: Value, _: usize| OUTSIDE));
        let mut are_in_order = None;
        for (channel, bins) in channels.iter().cloned().enumerate() {
            let first = count as u32;
            count = count.saturating_add(bins.count);
            bin = bin.and_then(|earlier| Ok(with_channel(earlier, channel, first, bins.bin?)));
            are_in_order = are_in_order
                .into_iter()
                .chain(bins.are_in_order)
                .reduce(both);
        }
        let bin = bin.and_then(|bin| checked(count).map(|_| bin));
        Self {
            count,
            channels: channels.len(),
            sample,
            bin,
            are_in_order,
        }
    }
}

impl<'a, P: Data, T: Data> Bins<'a, P, T> {
    /// The same bins, with type variables in place of types that they stand for, or the reverse.
    pub(super) fn retyped<Q: Data, U: Data>(self) -> Bins<'a, Q, U> {
        Bins {
            count: self.count,
            channels: self.channels,
            sample: self.sample.retyped(),
            bin: self.bin.map(Op::retyped),
            are_in_order: self.are_in_order,
        }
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
    fitting.ok_or_else(|| {
        Error::invalid(format!(
            "a histogram has from 1 to 2^32 - 1 bins, not {count}"
        ))
    })
}

/// Whether a bin passes both checks.
fn both<'a>(first: Op<'a, usize, bool>, second: Op<'a, usize, bool>) -> Op<'a, usize, bool> {
    Op::from_fragment(first.fragment.zip(
        second.fragment,
        |first: Function, second: Function| -> Function {
            Rc::new(move |bin| {
                (Val::<bool>::from_node(first(bin)) & Val::from_node(second(bin))).node()
            })
        },
    ))
}

/// `others`, save that `channel` has the bins of `own`, which are counted from `first` on.
fn with_channel<'a>(
    others: Op<'a, (Value, usize), u32>,
    channel: usize,
    first: u32,
    own: Op<'a, (Value, usize), u32>,
) -> Op<'a, (Value, usize), u32> {
    let own = own.then(op!(|bin: u32| if bin == OUTSIDE {
        bin
    } else {
        first + bin
    }));
    let choose = move |(others, own): (Function, Function)| -> Function {
        Rc::new(move |arguments: Node| {
            let asked = Val::<(Value, usize)>::from_node(arguments).1;
            let own = || Val::<u32>::from_node(own(arguments));
            let others = || Val::<u32>::from_node(others(arguments));
            code! { if asked == channel { own() } else { others() } }.node()
        })
    };
    let both = others
        .fragment
        .zip(own.fragment, |others: Function, own: Function| {
            (others, own)
        });
    Op::from_fragment(both.map(channel, choose))
}
