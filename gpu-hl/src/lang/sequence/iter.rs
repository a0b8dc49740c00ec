//! The one type of iterator, and the loops that it builds.
//!
//! Iteration is internal: an iterator builds a loop, and calls a closure to build the loop's body.
//! So `filter` is an `if`, `chain` is two loops and `flat_map` is a loop within a loop, as one
//! would write them by hand. What an iterator must remember is in variables of the kernel, so that
//! it can be stopped and resumed under the device's own control flow.

use std::fmt;
use std::panic::Location;
use std::rc::Rc;

use super::flow::{Flow, ON, when};
use crate::lang::Val;
use crate::lang::expansion::{Exit, lt};
use crate::lang::trace::{self, Place};

/// A kernel's iterator, whatever its source and its adapters. Its methods are those of
/// [`Sequence`](super::Sequence).
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[kernel]
/// fn sum_of_squares(x: &[f32], result: &mut [f32]) {
///     let squares = x.iter().map(|x| x * x);
///     result[0] = squares.sum();
/// }
/// ```
#[must_use = "an iterator does nothing until it is consumed"]
pub struct Iter<'a, Item>(pub(super) Kind<'a, Item>);

pub(super) enum Kind<'a, Item> {
    Indexed(Indexed<'a, Item>),
    Streamed {
        /// A variable with the number of items that are left, if that can be known without
        /// computing them.
        left: Option<Val<usize>>,
        walk: Walker<'a, Item>,
    },
}

/// Items that can be had in any order, since getting one has no effect. Adapters of these only
/// change the positions.
pub(super) struct Indexed<'a, Item> {
    /// Variables with the range of positions that is left.
    front: Val<usize>,
    back: Val<usize>,
    item: Rc<dyn Fn(Val<usize>) -> Item + 'a>,
}

/// Builds a loop around a body.
type Walker<'a, Item> = Box<dyn FnMut(Walk, Body<'_, Item>) -> Flow + 'a>;

/// Builds what is done with one item.
pub(super) type Body<'b, Item> = &'b mut dyn FnMut(Item) -> Flow;

/// How a consumer goes through the items.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    /// The consumer in the user's source, which is blamed for a refusal.
    pub place: Place,
    pub backwards: bool,
    /// Whether the iterator may be used again, and so must note what was taken.
    pub resumes: bool,
    /// Whether each turn is built by itself.
    pub unrolled: bool,
    /// Whether the body always leaves at the first item, so that no loop is needed.
    pub single: bool,
}

impl Walk {
    /// Forwards through all the items, for the caller.
    #[track_caller]
    pub(super) fn here() -> Self {
        Self {
            place: Location::caller(),
            backwards: false,
            resumes: false,
            unrolled: false,
            single: false,
        }
    }

    /// For a body that leaves at the first item.
    pub(super) fn single(self) -> Self {
        Self {
            resumes: true,
            unrolled: false,
            single: true,
            ..self
        }
    }

    pub(super) fn backwards(self) -> Self {
        Self {
            backwards: true,
            ..self
        }
    }

    pub(super) fn refuse(self, reason: impl fmt::Display) {
        trace::with(|trace| {
            trace.go_to(self.place);
            trace.refuse(reason);
        });
    }
}

/// A new variable of the kernel.
pub(super) fn counter(start: Val<usize>) -> Val<usize> {
    start.variable("count")
}

pub(super) fn increment(mut counter: Val<usize>) {
    counter.assign(counter + Val::from(1));
}

pub(super) fn decrement(mut counter: Val<usize>) {
    counter.assign(counter - Val::from(1));
}

impl<'a, Item: 'a> Indexed<'a, Item> {
    /// The number of items that are left now, and a function from a position among those to its
    /// item.
    pub(super) fn remaining(&self) -> (Val<usize>, impl Fn(Val<usize>) -> Item + use<'a, Item>) {
        let front = self.front.get();
        let item = Rc::clone(&self.item);
        let untouched = front.known() == Some(0);
        let len = if untouched {
            self.back.get()
        } else {
            self.back - front
        };
        (len, move |position| {
            item(if untouched {
                position
            } else {
                front + position
            })
        })
    }

    /// Drops up to `count` items from one end.
    pub(super) fn discard(&self, count: Val<usize>, backwards: bool) {
        let count = count.min(self.remaining().0);
        let mut end = if backwards { self.back } else { self.front };
        end.assign(if backwards { end - count } else { end + count });
    }

    fn walk(&self, walk: Walk, body: Body<'_, Item>) -> Flow {
        let (len, item) = self.remaining();
        let mut turn = |position: Val<usize>| {
            match (walk.resumes, walk.backwards) {
                (false, _) => {}
                (true, false) => increment(self.front),
                (true, true) => decrement(self.back),
            }
            body(item(if walk.backwards {
                len - Val::from(1) - position
            } else {
                position
            }))
        };
        if walk.single {
            return when(lt(0.into(), len), || turn(0.into()));
        }
        if walk.unrolled {
            let turns = trace::with(|trace| {
                trace.go_to(walk.place);
                trace.require_count(len.node(), "the number of turns of an unrolled loop")
            });
            return (0..turns as usize).try_for_each(|position| turn(position.into()));
        }
        let (exit, position) = Exit::counted(0.into(), len);
        turn(position);
        exit.end()
    }
}

impl<'a, Item: 'a> Iter<'a, Item> {
    /// The items that `item` gives for the positions below `len`. It must have no effect.
    pub(in crate::lang) fn indexed(
        len: Val<usize>,
        item: impl Fn(Val<usize>) -> Item + 'a,
    ) -> Self {
        Self(Kind::Indexed(Indexed {
            front: counter(0.into()),
            back: counter(len),
            item: Rc::new(item),
        }))
    }

    /// The items that `walk` gives to its body. `len` is their number, if that is known beforehand.
    pub(super) fn streamed(
        len: Option<Val<usize>>,
        walk: impl FnMut(Walk, Body<'_, Item>) -> Flow + 'a,
    ) -> Self {
        Self(Kind::Streamed {
            left: len.map(counter),
            walk: Box::new(walk),
        })
    }

    pub(super) fn as_indexed(&self) -> Option<&Indexed<'a, Item>> {
        if let Kind::Indexed(indexed) = &self.0 {
            Some(indexed)
        } else {
            None
        }
    }

    /// The number of items that are left, where Rust's iterator would be an `ExactSizeIterator`.
    pub(super) fn size(&self) -> Option<Val<usize>> {
        match &self.0 {
            Kind::Indexed(indexed) => Some(indexed.remaining().0),
            Kind::Streamed { left, .. } => left.map(Val::get),
        }
    }

    /// As [`size`](Self::size), for `what`, which cannot do without it.
    pub(super) fn require_size(&self, walk: Walk, what: &str) -> Val<usize> {
        let size = self.size();
        if size.is_none() {
            walk.refuse(format_args!(
                "{what} needs an iterator whose length is known without running it"
            ));
        }
        size.unwrap_or_else(Val::zeroed)
    }

    /// Builds the loop, for a body that may want any number of items.
    pub(super) fn walk(&mut self, walk: Walk, body: Body<'_, Item>) -> Flow {
        self.walk_as_told(
            Walk {
                single: false,
                ..walk
            },
            body,
        )
    }

    /// Builds the loop, heeding [`Walk::single`]. An adapter may use it if it gives exactly one
    /// item for each.
    pub(super) fn walk_as_told(&mut self, walk: Walk, body: Body<'_, Item>) -> Flow {
        match &mut self.0 {
            Kind::Indexed(indexed) => indexed.walk(walk, body),
            Kind::Streamed { left, walk: build } => build(walk, &mut |item| {
                left.filter(|_| walk.resumes)
                    .into_iter()
                    .for_each(decrement);
                body(item)
            }),
        }
    }

    /// Builds `body` for the next item, if there is one. `body` must leave.
    pub(super) fn walk_one(&mut self, walk: Walk, body: Body<'_, Item>) -> Flow {
        self.walk_as_told(walk.single(), body)
    }

    /// Builds a loop over all the items, which nothing leaves.
    #[track_caller]
    pub(super) fn consume(mut self, body: &mut dyn FnMut(Item)) {
        self.walk(Walk::here(), &mut |item| {
            body(item);
            ON
        });
    }

    /// Builds a `for` loop, up to the end of the construct that `break` leaves.
    #[track_caller]
    pub(in crate::lang) fn build_for(
        mut self,
        unrolled: bool,
        body: &mut dyn FnMut(Exit<()>, Item) -> Flow,
    ) -> Exit<()> {
        if let Some(indexed) = self.as_indexed().filter(|_| !unrolled) {
            let (len, item) = indexed.remaining();
            let (exit, position) = Exit::counted(0.into(), len);
            body(exit, item(position));
            return exit;
        }
        let exit = Exit::block();
        if self
            .walk(
                Walk {
                    unrolled,
                    ..Walk::here()
                },
                &mut |item| body(exit, item),
            )
            .is_some()
        {
            exit.fall(());
        }
        exit
    }
}

impl<Item> fmt::Debug for Iter<'_, Item> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Iter<{}>", std::any::type_name::<Item>())
    }
}
