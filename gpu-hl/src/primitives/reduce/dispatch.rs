//! The launches of a reduction.

use super::kernels;
use super::policy::{Pass, Policy};
use crate::lang::{Data, Op, packed_size};
use crate::lazy::{Input, Lazy, Output, Sink, discard};
use crate::primitives::running::Running;
use crate::primitives::scratch::{Scratch, Zeros};
use crate::runtime::with_fitting_groups;
use crate::{Buffer, LaunchConfig, Result, Stream};

/// An associative operator, and an item that it changes nothing by.
pub(super) struct Monoid<'a, T> {
    /// It ignores its argument.
    pub neutral: Op<'a, bool, T>,
    pub op: Op<'a, (T, T), T>,
    /// A cheaper `op`, for items that come in order.
    pub in_lane: Option<Op<'a, (T, T), T>>,
    pub commutes: bool,
}

impl<'a, T> Monoid<'a, T> {
    pub(super) fn commuting(neutral: Op<'a, bool, T>, op: Op<'a, (T, T), T>) -> Self {
        Self {
            neutral,
            op,
            in_lane: None,
            commutes: true,
        }
    }
}

/// Writes one item to `output`, which is new: whether the input has items, and their total. `bytes`
/// are read for each item.
pub(super) fn dispatch<T: Data, R: Running<T>>(
    stream: &Stream,
    input: Lazy<'_, T>,
    bytes: usize,
    monoid: &Monoid<'_, T>,
    mut output: Sink<'_, (bool, T)>,
) -> Result<()> {
    let input = if monoid.commutes {
        input.in_any_order()
    } else {
        input.row_major()
    };
    with_fitting_groups(|| {
        launch_passes::<T, R>(stream, &input, bytes, monoid, (&mut output).sink())
    })
}

fn launch_passes<T: Data, R: Running<T>>(
    stream: &Stream,
    input: &Lazy<'_, T>,
    bytes: usize,
    monoid: &Monoid<'_, T>,
    output: Sink<'_, (bool, T)>,
) -> Result<()> {
    let Monoid {
        neutral,
        op,
        in_lane,
        commutes,
    } = monoid;
    let (policy, groups) = Policy::choose(
        stream,
        bytes,
        packed_size::<T>(),
        input.capacity()?,
        *commutes,
    );
    let mut totals = stream.zeros(if groups > 1 {
        groups * packed_size::<T>().div_ceil(8)
    } else {
        0
    })?;
    let mut launch = |pass, grid, output: Sink<'_, _>, arrivals: &mut Buffer<u64>| {
        // SAFETY: each group of the first launch writes its total before any is read.
        let totals = unsafe { Scratch::new(&mut totals, true) };
        let arguments = (
            input,
            neutral,
            op,
            in_lane.as_ref().unwrap_or(op),
            output,
            groups,
            totals,
            arrivals,
        );
        // SAFETY: `totals` was sized above, and each call below gives an output with room, and
        // `arrivals` where it is used.
        unsafe {
            kernels::reduce::<T, R>::launch(
                stream,
                LaunchConfig::grid(grid),
                Policy { pass, ..policy },
                arguments,
            )
        }
    };
    // SAFETY: one group of the one launch that is given it writes its item.
    let output = unsafe { output.overwritten(1) };
    match policy.pass {
        pass if groups == 1 => launch(pass, 1, output, &mut stream.zeros(0)?),
        Pass::Both => {
            let mut arrivals = Zeros::take(stream, 1)?;
            launch(Pass::Both, groups, output, &mut arrivals)
                .map(|()| Zeros::leave(stream, arrivals))
        }
        _ => {
            launch(Pass::Totals, groups, discard(), &mut stream.zeros(0)?)?;
            launch(Pass::Join, 1, output, &mut stream.zeros(0)?)
        }
    }
}
