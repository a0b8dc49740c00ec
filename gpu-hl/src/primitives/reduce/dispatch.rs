//! The launches of a reduction.

use super::kernels;
use super::policy::{Phase, Policy};
use crate::lang::Op;
use crate::lang::dynamic::Item;
use crate::lazy::{Input, Lazy, Output, Sink, discard};
use crate::primitives::running::Combiner;
use crate::primitives::scratch::Scratch;
use crate::runtime::Zeros;
use crate::runtime::with_fitting_groups;
use crate::{Buffer, LaunchConfig, Result, Stream};

/// An associative operator, and an item that it changes nothing by.
pub(super) struct Monoid<'a> {
    pub combiner: Combiner<'a>,
    /// It ignores its argument.
    pub neutral: Op<'a, bool, Item>,
    /// A cheaper operator, for items that come in order.
    pub in_lane: Option<Op<'a, (Item, Item), Item>>,
    pub commutes: bool,
    /// Whether an item starts with its position as a `u32`, and `in_lane` leaves that of its first
    /// operand. A processor then looks at the tile of the winning item again.
    pub has_rough_positions: bool,
}

impl<'a> Monoid<'a> {
    pub(super) fn commuting(combiner: Combiner<'a>, neutral: Op<'a, bool, Item>) -> Self {
        Self {
            combiner,
            neutral,
            in_lane: None,
            commutes: true,
            has_rough_positions: false,
        }
    }
}

/// Writes one item to `output`, which is new: whether the input has items, and their total.
///
/// `read_bytes` are read from memory for each item.
pub(super) fn dispatch(
    stream: &Stream,
    input: Lazy<'_, Item>,
    read_bytes: usize,
    monoid: &Monoid<'_>,
    mut output: Sink<'_, (bool, Item)>,
) -> Result<()> {
    let input = if monoid.commutes {
        input.in_any_order()
    } else {
        input.row_major()
    };
    with_fitting_groups(|| launch_phases(stream, &input, read_bytes, monoid, (&mut output).sink()))
}

fn launch_phases(
    stream: &Stream,
    input: &Lazy<'_, Item>,
    read_bytes: usize,
    monoid: &Monoid<'_>,
    output: Sink<'_, (bool, Item)>,
) -> Result<()> {
    let Monoid {
        combiner: Combiner { op, running },
        neutral,
        in_lane,
        commutes,
        has_rough_positions,
    } = monoid;
    let in_lane = in_lane.as_ref().unwrap_or(op);
    let total_bytes = monoid.combiner.item().bytes();
    let (policy, groups) = Policy::choose(
        stream,
        read_bytes,
        total_bytes,
        input.capacity()?,
        *commutes,
    );
    let total_words = if groups > 1 {
        groups * total_bytes.div_ceil(8)
    } else {
        0
    };
    let mut totals = stream.zeros(total_words)?;
    let mut launch = |phase, grid, output: Sink<'_, _>, arrivals: &mut Buffer<u64>| {
        // SAFETY: each group of the first launch writes its total before any is read.
        let totals = unsafe { Scratch::new(&mut totals) };
        let arguments = (
            input, neutral, op, in_lane, output, groups, totals, arrivals,
        );
        let grid = LaunchConfig::grid(grid);
        let policy = Policy {
            phase,
            has_rough_positions: *has_rough_positions,
            ..policy
        };
        // SAFETY: `totals` was sized above, and each call below gives an output with room, and
        // `arrivals` where it is used.
        unsafe { kernels::reduce::launch(stream, grid, policy, *running, arguments) }
    };
    // SAFETY: one group of the one launch that is given it writes its item.
    let output = unsafe { output.overwritten(1) };
    match policy.phase {
        phase if groups == 1 => launch(phase, 1, output, &mut stream.zeros(0)?),
        Phase::Both => {
            let mut arrivals = Zeros::take(stream, 1)?;
            launch(Phase::Both, groups, output, &mut arrivals)?;
            Zeros::leave(stream, arrivals);
            Ok(())
        }
        Phase::Totals | Phase::Join => {
            launch(Phase::Totals, groups, discard(), &mut stream.zeros(0)?)?;
            launch(Phase::Join, 1, output, &mut stream.zeros(0)?)
        }
    }
}
