//! Each kind of reduction as a monoid, for any type of items.

use super::dispatch::{Monoid, dispatch};
use crate::Result;
use crate::lang::dynamic::{DynValue, Item, Type, Value};
use crate::lang::summation::Summation;
use crate::lang::{Val, packed_size};
use crate::lazy::{Lazy, Sink};
use crate::prelude::*;
use crate::primitives::running::Combiner;
use crate::primitives::sums;

/// Which end of the order is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extreme {
    Least,
    Greatest,
}

pub(super) fn sum(
    stream: &Stream,
    item: Type,
    input: Lazy<'_, Item>,
    output: Sink<'_, Item>,
) -> Result<()> {
    let summation = Summation::of_type(item);
    let totals = sums::totals_of(input, item);
    let len = totals.capacity()?;
    let monoid = Monoid {
        combiner: sums::adder(summation, len),
        neutral: Op::of_nodes(summation, move |_| summation.neutral_total()),
        // The few items that a lane has of one tile need no guard.
        in_lane: sums::needs_guard(summation, len).then(|| sums::adder(summation, 0).op),
        commutes: true,
        has_rough_positions: false,
    };
    let finish = Op::of_nodes(summation, move |result| {
        let (exists, total) = *Val::<(bool, Item)>::from_node(result);
        let sum = Val::<Item>::from_node(summation.total_to_item(total.node()));
        // With no items the total is the neutral one, which may be a negative zero.
        let _binding = Item::is(item).bind();
        select(exists, sum, Val::zeroed()).node()
    });
    dispatch(
        stream,
        totals,
        item.bytes(),
        &monoid,
        output.map_from(finish),
    )
}

/// The sum of integers of the type `item`, for each of which `read_bytes` are read.
pub(super) fn wrapping_sum(
    stream: &Stream,
    item: Type,
    input: Lazy<'_, Item>,
    read_bytes: usize,
    output: Sink<'_, Item>,
) -> Result<()> {
    let add = op!(|x: Item, y: Item| x + y).with_types(Item::is(item));
    let monoid = Monoid::commuting(Combiner::new(item, add), item.zeros_op());
    dispatch(stream, input, read_bytes, &monoid, total_only(output))
}

/// The number of `flags` that are set.
pub(super) fn count(
    stream: &Stream,
    flags: Lazy<'_, bool>,
    read_bytes: usize,
    output: Sink<'_, u64>,
) -> Result<()> {
    let ones = flags.map(op!(|is_set: bool| is_set as u64));
    wrapping_sum(
        stream,
        Type::of::<u64>(),
        ones.erased(),
        read_bytes,
        output.erased(),
    )
}

/// One if any of `flags` is set, and otherwise zero.
pub(super) fn any(
    stream: &Stream,
    flags: Lazy<'_, bool>,
    read_bytes: usize,
    output: Sink<'_, u32>,
) -> Result<()> {
    let item = Type::of::<u32>();
    let ones = flags.map(op!(|is_set: bool| is_set as u32));
    let or = Combiner::new(item, op!(|x: u32, y: u32| x | y).retyped());
    dispatch(
        stream,
        ones.erased(),
        read_bytes,
        &Monoid::commuting(or, item.zeros_op()),
        total_only(output.erased()),
    )
}

/// One if all of `flags` are set, and otherwise zero.
pub(super) fn all(
    stream: &Stream,
    flags: Lazy<'_, bool>,
    read_bytes: usize,
    output: Sink<'_, u32>,
) -> Result<()> {
    let and = Combiner::new(Type::of::<bool>(), op!(|x: bool, y: bool| x & y).retyped());
    let monoid = Monoid::commuting(and, op!(|_: bool| true).retyped());
    let output = output.map_from(op!(|(_, are_set): (bool, bool)| are_set as u32));
    dispatch(
        stream,
        flags.erased(),
        read_bytes,
        &monoid,
        output.retyped(),
    )
}

/// `start` combined with all items in order.
///
/// An operator need have no neutral item, so each item gets a flag, and one without it is neutral.
pub(super) fn fold<'a>(
    stream: &Stream,
    input: Lazy<'a, Item>,
    start: DynValue,
    op: Op<'a, (Item, Item), Item>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let item = start.ty;
    let flagged = Type::pair(Type::of::<bool>(), item);
    let with_start =
        op!(|(_, total): (bool, (bool, Item))| (start, total)).with_types(Item::is(item));
    let output = output.map_from(with_start.then(op.clone().within(after_start)));
    let input = input.map(op!(|item: Item| (true, item)));
    let is_processor = stream.device().target().is_processor();
    let in_lane = is_processor.then(|| op.clone().within(combine_existing).retyped());
    let monoid = Monoid {
        combiner: Combiner::new(flagged, op.within(combine_flagged).retyped()),
        neutral: flagged.zeros_op(),
        in_lane,
        commutes: false,
        has_rough_positions: false,
    };
    dispatch(
        stream,
        input.erased(),
        item.bytes(),
        &monoid,
        output.retyped(),
    )
}

/// Writes zero and the least or greatest number, or `u64::MAX` if there is none.
pub(super) fn extreme(
    stream: &Stream,
    wanted: Extreme,
    item: Type,
    input: Lazy<'_, Item>,
    output: Sink<'_, (u64, Item)>,
) -> Result<()> {
    let types = Item::is(item);
    let (neutral, op) = match wanted {
        Extreme::Least => (op!(|_| worst(false)), op!(|x: Item, y: Item| x.min(y))),
        Extreme::Greatest => (op!(|_| worst(true)), op!(|x: Item, y: Item| x.max(y))),
    };
    let mut monoid = Monoid::commuting(
        Combiner::new(item, op.with_types(types)),
        neutral.with_types(types),
    );
    // A processor's `min` of floats takes twice the instructions, to put the two zeros in order.
    if stream.device().target().is_processor() && item.integer_range().is_none() {
        let in_lane = match wanted {
            Extreme::Least => op!(|x: Item, y: Item| best(false, x, y)),
            Extreme::Greatest => op!(|x: Item, y: Item| best(true, x, y)),
        };
        monoid.in_lane = Some(in_lane.with_types(types));
    }
    let output = output.map_from(op!(|(exists, number): (bool, Item)| (
        select(exists, 0, u64::MAX),
        number
    )));
    dispatch(stream, input, item.bytes(), &monoid, output)
}

/// As [`extreme`], with the number's first position in place of zero.
pub(super) fn placed_extreme(
    stream: &Stream,
    wanted: Extreme,
    item: Type,
    input: Lazy<'_, Item>,
    output: Sink<'_, (u64, Item)>,
) -> Result<()> {
    // A processor's vectors hold twice as many narrow positions. The greatest stands for none.
    let is_narrow =
        stream.device().target().is_processor() && input.capacity()? < u32::MAX as usize;
    let (position, input) = match is_narrow {
        true => {
            let narrow = op!(|(at, number): (usize, Item)| (at as u32, number));
            (Type::of::<u32>(), input.enumerate().map(narrow).erased())
        }
        false => (Type::of::<usize>(), input.enumerate().erased()),
    };
    let types = Item::is(item).and(Position::is(position));
    let (neutral, op, in_lane) = match wanted {
        Extreme::Least => (
            op!(|_: bool| (Position::GREATEST, worst(false))),
            op!(|x: Placed, y: Placed| first_better(false, x, y)),
            op!(|x: Placed, y: Placed| better(false, x, y)),
        ),
        Extreme::Greatest => (
            op!(|_: bool| (Position::GREATEST, worst(true))),
            op!(|x: Placed, y: Placed| first_better(true, x, y)),
            op!(|x: Placed, y: Placed| better(true, x, y)),
        ),
    };
    // A processor is several times as quick at finding only the number.
    let in_lane = match (is_narrow, wanted) {
        (false, _) => in_lane,
        (true, Extreme::Least) => op!(|x: Placed, y: Placed| (x.0, best(false, x.1, y.1))),
        (true, Extreme::Greatest) => op!(|x: Placed, y: Placed| (x.0, best(true, x.1, y.1))),
    };
    let placed = Type::pair(position, item);
    let monoid = Monoid {
        combiner: Combiner::new(placed, op.with_types(types).retyped()),
        neutral: neutral.with_types(types).retyped(),
        in_lane: Some(in_lane.with_types(types).retyped()),
        commutes: true,
        has_rough_positions: is_narrow,
    };
    let widen = op!(|(exists, (at, number)): (bool, Placed)| {
        let is_narrow = packed_size::<Position>() < 8;
        (
            if is_narrow && !exists {
                u64::MAX
            } else {
                at as u64
            },
            number,
        )
    });
    let output = output.map_from(widen.with_types(types));
    dispatch(stream, input, item.bytes(), &monoid, output.retyped())
}

/// Leaves out whether there were any items.
fn total_only(output: Sink<'_, Item>) -> Sink<'_, (bool, Item)> {
    output.map_from(op!(|(_, total): (bool, Item)| total))
}

/// `op` for items that come after a flag that says whether they exist.
#[device]
fn combine_flagged(
    op: &dyn Fn((Item, Item)) -> Item,
    (x, y): ((bool, Item), (bool, Item)),
) -> (bool, Item) {
    if x.0 & y.0 {
        (true, op((x.1, y.1)))
    } else {
        select(x.0, x, y)
    }
}

/// The same for items that are known to exist.
#[device]
fn combine_existing(
    op: &dyn Fn((Item, Item)) -> Item,
    (x, y): ((bool, Item), (bool, Item)),
) -> (bool, Item) {
    (true, op((x.1, y.1)))
}

/// `start`, combined with the total if there is one.
#[device]
fn after_start(
    op: &dyn Fn((Item, Item)) -> Item,
    (start, (exists, total)): (Item, (bool, Item)),
) -> Item {
    if exists { op((start, total)) } else { start }
}

/// What loses to every other number. For floats that is a NaN.
#[device]
fn worst(is_max: bool) -> Item {
    let nan = Item::GREATEST * Item::ZERO;
    select(nan != nan, nan, select(is_max, Item::LEAST, Item::GREATEST))
}

/// The integers that count positions.
type Position = Value;

/// A number after its position.
type Placed = (Position, Item);

/// Whether `x` is the least or the greatest of two. A NaN loses, and a tie goes to `x`.
#[device]
fn keeps_first(is_max: bool, x: Item, y: Item) -> bool {
    let is_no_worse = if is_max { x >= y } else { x <= y };
    let is_nan = y != y;
    is_no_worse | is_nan
}

/// The number that [`keeps_first`] chooses.
#[device]
fn best(is_max: bool, x: Item, y: Item) -> Item {
    if is_integer() {
        if is_max { x.max(y) } else { x.min(y) }
    } else {
        select(keeps_first(is_max, x, y), x, y)
    }
}

fn is_integer() -> bool {
    Item::bound().integer_range().is_some()
}

/// The least or the greatest of two, as [`keeps_first`] chooses.
#[device]
fn better(is_max: bool, x: Placed, y: Placed) -> Placed {
    select(keeps_first(is_max, x.1, y.1), x, y)
}

/// As [`better`], and a tie goes to the earlier.
#[device]
fn first_better(is_max: bool, x: Placed, y: Placed) -> Placed {
    let (earlier, later) = select(x.0 < y.0, (x, y), (y, x));
    better(is_max, earlier, later)
}
