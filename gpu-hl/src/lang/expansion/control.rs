//! Branches, loops and calls.
//!
//! The macros put each body in a labelled Rust block. A `break` tells its [`Exit`] and then leaves
//! that block, and so does a construct that control cannot get past; thus Rust's own rules on
//! diverging code hold in kernels.

use std::any::TypeId;

use super::super::trace::{self, Arrival, Node, Trace};
use super::super::{Data, Integer, IntoSequence, Sequence, Val};
use super::Held;
use crate::ir::BinaryOp;

/// The end of an open construct whose value is a `T`.
#[derive(Clone, Copy)]
pub struct Exit<T> {
    scope: usize,
    /// For an `if`, its condition if that is known.
    known: Option<bool>,
    /// Only making an `Exit` needs [`Held`], so that a type that lacks it is one error.
    to_node: fn(T) -> Option<Node>,
    from_node: fn(Option<Node>) -> T,
}

impl<T: Held> Exit<T> {
    #[inline(never)]
    fn at(scope: usize) -> Self {
        Self {
            scope,
            known: None,
            to_node: T::to_node,
            from_node: T::from_node,
        }
    }

    #[inline(never)]
    pub fn block() -> Self {
        Self::at(trace::with(Trace::begin_block))
    }

    #[inline(never)]
    pub fn endless() -> Self {
        Self::at(trace::with(Trace::begin_loop))
    }

    #[inline(never)]
    pub fn branch(condition: Val<bool>) -> Self {
        let (scope, known) = begin_branch(condition);
        Self {
            known,
            ..Self::at(scope)
        }
    }
}

/// Gives the scope, and the condition if that is known.
fn begin_branch(condition: Val<bool>) -> (usize, Option<bool>) {
    let condition = condition.get();
    let scope = trace::with(|trace| trace.begin_if(condition.node()));
    (scope, condition.known())
}

fn begin_else(scope: usize) {
    trace::with(|trace| trace.begin_else(scope));
}

impl<T> Exit<T> {
    /// Whether the first side is built.
    pub fn then(self) -> bool {
        self.known != Some(false)
    }

    /// Begins the second side, if it is built.
    #[inline(never)]
    pub fn otherwise(self) -> bool {
        if self.known.is_none() {
            begin_else(self.scope);
        }
        self.known != Some(true)
    }

    #[track_caller]
    #[inline(never)]
    pub fn fall(self, value: T) {
        arrive(self.scope, Arrival::Falls, (self.to_node)(value));
    }

    #[track_caller]
    #[inline(never)]
    pub fn leave(self, value: T) {
        arrive(self.scope, Arrival::Breaks, (self.to_node)(value));
    }

    /// Leaves with no value, so that the construct gives zeros.
    #[track_caller]
    pub fn abandon(self) {
        arrive(self.scope, Arrival::Breaks, None);
    }

    /// Nothing if control cannot get here.
    #[inline(never)]
    pub fn end(self) -> Option<T> {
        trace::with(Trace::end).map(self.from_node)
    }

    /// Where Rust needs a value in any case.
    #[inline(never)]
    pub fn finish(self) -> T {
        (self.from_node)(trace::with(Trace::end).flatten())
    }
}

#[track_caller]
fn arrive(scope: usize, arrival: Arrival, value: Option<Node>) {
    trace::here(|trace| trace.arrive(scope, arrival, value));
}

impl Exit<()> {
    #[inline(never)]
    pub fn counted<I: Integer>(start: Val<I>, end: Val<I>) -> (Self, Val<I>) {
        let start = start.node();
        let end = end.node();
        let (scope, counter) = trace::with(|trace| trace.begin_for(start, end));
        (Self::at(scope), Val::from_node(counter))
    }
}

/// Builds a `for` loop, which the caller ends. `turn` builds the body, and tells whether control
/// gets past that.
#[track_caller]
pub fn begin_for<S: IntoSequence>(
    source: S,
    unrolled: bool,
    mut turn: impl FnMut(Exit<()>, <S::Sequence as Sequence>::Item) -> bool,
) -> Exit<()> {
    source
        .into_sequence()
        .into_iter()
        .build_for(unrolled, &mut |exit, item| turn(exit, item).then_some(()))
}

/// Begins a `for` loop over a range, whose counter has the range's own type.
pub fn begin_range<I: Integer>(range: std::ops::Range<Val<I>>) -> (Exit<()>, Val<I>) {
    Exit::counted(range.start, range.end)
}

/// Counts a turn of an unrolled `while`, and tells whether it may be built.
#[track_caller]
pub fn another_turn(turns: &mut u64) -> bool {
    *turns += 1;
    trace::here(|trace| {
        trace.require_count(
            Node::size(*turns),
            "the number of turns of an unrolled loop",
        )
    }) > 0
}

const ONCE: &str = "the right side is built once";

pub fn and(left: Val<bool>, right: impl FnOnce() -> Val<bool>) -> Val<bool> {
    let mut right = Some(right);
    lazily(BinaryOp::And, left, &mut || right.take().expect(ONCE)())
}

pub fn or(left: Val<bool>, right: impl FnOnce() -> Val<bool>) -> Val<bool> {
    let mut right = Some(right);
    lazily(BinaryOp::Or, left, &mut || right.take().expect(ONCE)())
}

/// It is not generic, so that it is compiled once.
fn lazily(op: BinaryOp, left: Val<bool>, right: &mut dyn FnMut() -> Val<bool>) -> Val<bool> {
    let left = left.get();
    match left.known() {
        Some(known) if known == (op == BinaryOp::Or) => left,
        Some(_) => right(),
        None => {
            let scope = trace::with(|trace| trace.begin_right_side(op, left.node()));
            let right = right().node();
            Val::traced(|trace| trace.end_right_side(scope, op, left.node(), right))
        }
    }
}

/// Calls `body` as a subroutine, which is defined at its first call. It captures nothing, so its
/// type tells it apart.
#[track_caller]
pub fn subroutine<In: Data, Out: Data, F>(name: &str, input: Val<In>, body: F) -> Val<Out>
where
    F: FnOnce(Val<In>) -> Val<Out> + 'static,
{
    let key = TypeId::of::<F>();
    let input = input.get().node();
    let arguments = trace::here(|trace| trace.values(input));
    let subroutine =
        trace::with(|trace| trace.subroutines.get(&key).copied()).unwrap_or_else(|| {
            let subroutine = Trace::apart(|| {
                let (subroutine, parameters) = trace::with(|trace| {
                    let scalars: Vec<_> = arguments
                        .iter()
                        .map(|&value| trace.builder.scalar(value))
                        .collect();
                    let (subroutine, parameters) = trace.builder.begin_subroutine(name, &scalars);
                    (
                        subroutine,
                        trace.with_values(In::SHAPE.resolved(), parameters),
                    )
                });
                let result = body(Val::from_node(parameters)).node();
                trace::with(|trace| {
                    let results = trace.values(result);
                    trace.builder.end_subroutine(&results);
                });
                subroutine
            });
            trace::with(|trace| trace.subroutines.insert(key, subroutine));
            subroutine
        });
    Val::from_node(trace::here(|trace| {
        let results = trace.builder.call(subroutine, &arguments);
        trace.with_values(Out::SHAPE.resolved(), results)
    }))
}
