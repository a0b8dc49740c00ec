//! Every scan as a plain one.

use super::Restarts;
use super::kernels::{self, ScanKind};
use crate::Result;
use crate::lang::dynamic::{DynValue, Item, Type};
use crate::lang::summation::Summation;
use crate::lazy::{Lazy, Side, Sink, discard};
use crate::prelude::*;
use crate::primitives::Segments;
use crate::primitives::prefix::{Demand, Family, PrefixPlan};
use crate::primitives::running::Combiner;
use crate::runtime::with_fitting_groups;

/// The lanes in a group that marks segments, and the most groups.
const MARKING_GROUP: usize = 256;
const MARKING_GROUPS: usize = 4096;

/// An item, after whether it is at the marked side of a stretch and whether it is in one.
type MarkedItem = ((bool, bool), Item);

/// A [`Scan`](super::Scan) of a type that is known only at run time.
pub(super) struct DynScan<'a> {
    pub combiner: Combiner<'a>,
    pub start: Option<DynValue>,
    pub is_exclusive: bool,
    pub restarts: Restarts<'a>,
    pub repeatable: bool,
    /// Whether each item of the input gives one of the output.
    pub writes_all: bool,
    /// Whether the operator adds integers, whose sums must fit their type.
    pub checks_overflow: bool,
}

/// Which end of a stretch its items are marked at, for [`DynScan::restarting`].
pub(super) fn marked_side(is_exclusive: bool) -> Side {
    if is_exclusive {
        Side::After
    } else {
        Side::Before
    }
}

/// As [`Stream::inclusive_sum`] and [`Stream::exclusive_sum`], for items of the type `item`.
pub(in crate::primitives) fn prefix_sums<'a>(
    stream: &Stream,
    item: Type,
    is_exclusive: bool,
    mut input: Lazy<'a, Item>,
    mut output: Sink<'a, Item>,
) -> Result<()> {
    let summation = Summation::of_type(item);
    let term = summation.term();
    if term.shape != item.shape {
        input = input.map(Op::of_nodes(summation, move |item| summation.to_term(item)));
        output = output.map_from(Op::of_nodes(summation, move |sum| {
            summation.term_to_item(sum)
        }));
    }
    let add = Op::of_nodes(summation, move |pair| summation.add_terms(pair));
    // Integers need no wider type: their sums are all right if no step from one to the next has
    // wrapped.
    let is_integer = summation.is_integer();
    let scan = DynScan {
        combiner: if is_integer {
            Combiner::new(term, add)
        } else {
            Combiner::compensated(term, add)
        },
        start: is_exclusive.then(|| DynValue::zeroed(term)),
        is_exclusive,
        restarts: Restarts::Never,
        repeatable: false,
        writes_all: true,
        checks_overflow: is_integer,
    };
    scan.plain(stream, input, output)
}

/// As [`Stream::inclusive_scan`], for items of the type `item`. It starts again at each item for
/// which `restarts` is true.
pub(in crate::primitives) fn inclusive<'a>(
    stream: &Stream,
    item: Type,
    input: Lazy<'a, Item>,
    op: Op<'a, (Item, Item), Item>,
    restarts: Option<Lazy<'a, bool>>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let scan = DynScan {
        combiner: Combiner::new(item, op),
        start: None,
        is_exclusive: false,
        restarts: restarts.map_or(Restarts::Never, Restarts::Runs),
        repeatable: false,
        writes_all: true,
        checks_overflow: false,
    };
    scan.run(stream, input, output)
}

impl<'a> DynScan<'a> {
    /// Whichever kind it is.
    pub(super) fn run(
        mut self,
        stream: &Stream,
        input: Lazy<'a, Item>,
        output: Sink<'a, Item>,
    ) -> Result<()> {
        output.require(input.capacity()?, "a scan")?;
        match std::mem::replace(&mut self.restarts, Restarts::Never) {
            Restarts::Never => self.plain(stream, input, output),
            Restarts::Runs(edges) => {
                let marks = edges.map(op!(|is_edge| (is_edge, true)));
                self.restarting(stream, zip(marks, input), output)
            }
            Restarts::Segments(segments) => self.segmented(stream, input, &segments, output),
        }
    }

    /// Scans all items as one stretch.
    fn plain(
        self,
        stream: &Stream,
        input: Lazy<'a, Item>,
        mut output: Sink<'a, Item>,
    ) -> Result<()> {
        let len = input.capacity()?;
        output.require(len, "a scan")?;
        output.require_shape_of(&input)?;
        let item = self.combiner.item();
        let Combiner { op, running } = self.combiner;
        let demand = Demand {
            repeatable: self.repeatable,
            is_aligned: output.is_aligned() && input.is_aligned(),
            ..Demand::new(
                Family::Scan,
                item.bytes(),
                item.bytes(),
                running.carry().bytes(),
            )
        };
        let plan = PrefixPlan::new(stream, demand, len);
        let written = if input.is_exact() && self.writes_all {
            len
        } else {
            0
        };
        if plan.is_one_launch() || plan.is_processor() {
            // SAFETY: the one launch that is given it writes an item for each of the input's.
            output = unsafe { output.overwritten(written) };
        }
        let kind = match self.start {
            None => ScanKind::Inclusive,
            Some(_) if self.is_exclusive => ScanKind::Exclusive,
            Some(_) => ScanKind::InclusiveFrom,
        };
        let start = self
            .start
            .map_or_else(|| item.zeros_op(), DynValue::into_op);
        plan.launch(stream, &mut |config, policy, state, next_state| {
            if policy.writes_results() {
                output.rewrite(written);
            }
            let output = match policy.is_processor && !policy.writes_results() {
                true => discard(),
                false => (&mut output).sink(),
            };
            let arguments = (&input, &start, &op, output, state, next_state);
            kernels::scan::launch(
                stream,
                config,
                policy,
                running,
                kind,
                self.checks_overflow,
                arguments,
            )
        })
    }

    /// Scans each stretch apart.
    ///
    /// An inclusive scan forgets what came before the first item of a stretch. An exclusive one
    /// never needs the last, and puts the start in its place.
    fn restarting(
        self,
        stream: &Stream,
        input: Lazy<'a, MarkedItem>,
        output: Sink<'a, Item>,
    ) -> Result<()> {
        let item = self.combiner.item();
        let types = Item::is(item);
        let op = self.combiner.op;
        let flag = match self.start.clone() {
            None => op!(|((is_first, _), item): MarkedItem| (is_first, item)),
            Some(start) if self.is_exclusive => {
                op!(|((is_last, _), item): MarkedItem| (is_last, select(is_last, start, item)))
                    .with_types(types)
            }
            Some(start) => {
                op!(|((is_first, is_inside), item): MarkedItem| (start, is_first, is_inside, item))
                    .with_types(types)
                    .then(op.clone().within(kernels::starting))
            }
        };
        let flagged = Type::pair(Type::of::<bool>(), item);
        let start = self.start.filter(|_| self.is_exclusive);
        let scan = DynScan {
            combiner: Combiner::new(flagged, op.within(kernels::restarting).retyped()),
            start: start.map(|start| start.after_flag(true)),
            ..self
        };
        let output = output.map_from(op!(|(_, total): (bool, Item)| total));
        scan.plain(stream, input.map(flag).erased(), output.erased())
    }

    /// An item in a gap is a stretch by itself, so the operator never sees it, and it is not
    /// written.
    fn segmented(
        self,
        stream: &Stream,
        input: Lazy<'a, Item>,
        segments: &Segments<'_>,
        output: Sink<'a, Item>,
    ) -> Result<()> {
        let (marks, edges_before) = mark(stream, input.positions(), segments)?;
        let places = input.positions().map(op!(|position| kernels::place(
            &marks,
            &edges_before,
            position
        )));
        let edges = match marked_side(self.is_exclusive) {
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
        let scan = DynScan {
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
        let target = stream.device().target();
        let per_group = target.fit_group(MARKING_GROUP);
        // On a processor, one lane takes all the segments of a group.
        let group = if target.is_processor() { 1 } else { per_group };
        let config = LaunchConfig::grid(
            segments
                .ranges
                .capacity()?
                .div_ceil(per_group)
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
