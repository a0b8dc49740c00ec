//! Every scan as a plain one.

use super::kernels::{self, Kind};
use super::{Scan, Stretches};
use crate::Result;
use crate::lang::{Val, packed_size};
use crate::lazy::{Lazy, Side, Sink};
use crate::prelude::*;
use crate::primitives::Segments;
use crate::primitives::prefix::{Demand, Family, Plan};
use crate::primitives::running::Running;
use crate::runtime::with_fitting_groups;

/// The lanes in a group that marks segments, and the most groups.
const MARKING_GROUP: usize = 256;
const MARKING_GROUPS: usize = 4096;

impl<'a, T: Data> Scan<'a, T> {
    /// Whichever kind it is.
    pub(super) fn dispatch(
        mut self,
        stream: &Stream,
        input: Lazy<'a, T>,
        output: Sink<'a, T>,
    ) -> Result<()> {
        output.require(input.capacity()?, "a scan")?;
        match std::mem::replace(&mut self.stretches, Stretches::Whole) {
            Stretches::Whole => self.plain(stream, input, output),
            Stretches::Runs(edges) => self.restarting(
                stream,
                zip(edges.map(op!(|is_edge| (is_edge, true))), input),
                output,
            ),
            Stretches::Segments(segments) => self.segmented(stream, input, &segments, output),
        }
    }

    /// Scans all items as one stretch.
    pub(super) fn plain(
        self,
        stream: &Stream,
        input: Lazy<'a, T>,
        output: Sink<'a, T>,
    ) -> Result<()> {
        self.launch::<T>(stream, false, input, output)
    }

    /// The same, with an `R` for the total of earlier tiles. With `checks_overflow`, the operator
    /// adds integers.
    pub(super) fn launch<R: Running<T>>(
        self,
        stream: &Stream,
        checks_overflow: bool,
        input: Lazy<'a, T>,
        output: Sink<'a, T>,
    ) -> Result<()> {
        let len = input.capacity()?;
        output.require(len, "a scan")?;
        output.require_shape_of(&input)?;
        let demand = Demand {
            repeatable: self.repeatable,
            is_aligned: output.is_aligned() && input.is_aligned(),
            ..Demand::new(Family::Scan, packed_size::<T>(), size_of::<T>())
        };
        let plan = Plan::new::<R>(stream, demand, len);
        let written = if input.is_exact() && self.writes_all {
            len
        } else {
            0
        };
        let mut output = if plan.is_one_launch() {
            // SAFETY: the one launch writes an item for each of the input's.
            unsafe { output.overwritten(written) }
        } else {
            output
        };
        let (kind, start) = match self.start {
            None => (
                Kind::Inclusive,
                counting(0..1usize).map(op!(|_| Val::<T>::zeroed())),
            ),
            Some(start) => (
                if self.is_exclusive {
                    Kind::Exclusive
                } else {
                    Kind::InclusiveFrom
                },
                constant(start, 1),
            ),
        };
        plan.launch(stream, &mut |config, policy, state, next_state| {
            if policy.writes_results() {
                output.rewrite(written);
            }
            kernels::scan::<T, R>::launch(
                stream,
                config,
                policy,
                kind,
                checks_overflow,
                (&input, &start, &self.op, &mut output, state, next_state),
            )
        })
    }

    /// Which end of a stretch its items are marked at, for [`restarting`](Self::restarting).
    pub(super) fn marked_side(&self) -> Side {
        if self.is_exclusive {
            Side::After
        } else {
            Side::Before
        }
    }

    /// Scans each stretch apart. An item comes with whether it is at the marked side of one, and
    /// whether it is in one.
    ///
    /// An inclusive scan forgets what came before the first item of a stretch. An exclusive one
    /// never needs the last, and puts the start in its place.
    fn restarting(
        self,
        stream: &Stream,
        input: Lazy<'a, ((bool, bool), T)>,
        output: Sink<'a, T>,
    ) -> Result<()> {
        let Self {
            start,
            is_exclusive,
            op,
            repeatable,
            writes_all,
            ..
        } = self;
        let input = match start {
            None => input.map(op!(|((is_first, _), item): ((bool, bool), T)| (
                is_first, item
            ))),
            Some(start) if is_exclusive => {
                input.map(op!(|((is_last, _), item): ((bool, bool), T)| (
                    is_last,
                    select(is_last, start, item)
                )))
            }
            Some(start) => input
                .map(op!(|((is_first, is_inside), item): ((bool, bool), T)| (
                    start, is_first, is_inside, item
                )))
                .map(op.clone().within(kernels::starting::<T>)),
        };
        let start = start.filter(|_| is_exclusive).map(|start| (true, start));
        let op = op.within(kernels::restarting::<T>);
        let stretches = Stretches::Whole;
        let scan = Scan {
            start,
            is_exclusive,
            op,
            stretches,
            repeatable,
            writes_all,
        };
        scan.plain(
            stream,
            input,
            output.map_from(op!(|(_, total): (bool, T)| total)),
        )
    }

    /// An item in a gap is a stretch by itself, so the operator never sees it, and it is not
    /// written.
    fn segmented(
        self,
        stream: &Stream,
        input: Lazy<'a, T>,
        segments: &Segments<'_>,
        output: Sink<'a, T>,
    ) -> Result<()> {
        let (marks, edges_before) = mark(stream, input.positions(), segments)?;
        let places = input.positions().map(op!(|position| kernels::place(
            &marks,
            &edges_before,
            position
        )));
        let edges = match self.marked_side() {
            Side::Before => (&places).map(op!(|(is_inside, is_first, _)| (
                is_first | !is_inside,
                is_inside
            ))),
            Side::After => (&places).map(op!(|(is_inside, _, is_last)| (
                is_last | !is_inside,
                is_inside
            ))),
        };
        let is_inside = places.map(op!(|(is_inside, _, _)| is_inside));
        let scan = Scan {
            writes_all: false,
            ..self
        };
        scan.restarting(stream, zip(edges, input), output.only_where(is_inside))
    }
}

/// What [`kernels::place`] reads.
fn mark(
    stream: &Stream,
    items: Lazy<'_, usize>,
    segments: &Segments<'_>,
) -> Result<(Buffer<[u32; 2]>, Buffer<u32>)> {
    let words = items.capacity()?.div_ceil(32);
    let mut marks = stream.zeros(words)?;
    let mut edges_before = stream.zeros(words)?;
    with_fitting_groups(|| {
        let group = stream.device().target().fit_group(MARKING_GROUP);
        let config = LaunchConfig::grid(
            segments
                .ranges
                .capacity()?
                .div_ceil(group)
                .min(MARKING_GROUPS),
        )
        .group(group);
        kernels::mark_segments::launch(stream, config, (&items, &segments.ranges, &mut marks))
    })?;
    let edges = (&marks).map(op!(|words: [u32; 2]| (words[0] ^ words[1]).count_ones()));
    // Only the lowest bit of a sum is used, so it may wrap.
    stream.exclusive_scan(edges, 0, op!(|x: u32, y: u32| x + y), &mut edges_before)?;
    Ok((marks, edges_before))
}
