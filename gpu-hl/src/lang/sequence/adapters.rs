//! Iterators that are made of others.
//!
//! A closure is called for the same items as in Rust, and in the same order, since it may assign or
//! fault.

use super::flow::{Flow, ON, block, branch, leave, leave_if, when};
use super::iter::{Body, Iter, Walk, counter, decrement, increment};
use crate::lang::expansion::{eq, lt, ne};
use crate::lang::{Data, Val, select};

/// Refuses to go backwards through `adapter`, as Rust's compiler does.
pub(super) fn require_forwards(walk: Walk, adapter: &str) {
    if walk.backwards {
        walk.refuse(format_args!("`{adapter}` cannot be run backwards"));
    }
}

/// Counts `gap` down if it is not zero, and otherwise builds `body`.
fn after_gap(gap: Val<usize>, body: impl FnOnce() -> Flow) -> Flow {
    let skip = || {
        decrement(gap);
        ON
    };
    branch(ne(gap, 0.into()), skip, body)
}

/// How many of `len` items are at a multiple of `step`.
fn steps_in(len: Val<usize>, step: Val<usize>) -> Val<usize> {
    let one = Val::from(1);
    select(lt(len, one), 0.into(), (len.max(one) - one) / step + one)
}

/// `len - count`, or zero.
fn without(len: Val<usize>, count: Val<usize>) -> Val<usize> {
    len - count.min(len)
}

impl<'a, Item: 'a> Iter<'a, Item> {
    /// Passes over `gap` items, and then gives no more than `limit` holds, which it counts down.
    fn walk_part(
        &mut self,
        walk: Walk,
        gap: Option<Val<usize>>,
        limit: Val<usize>,
        body: Body<'_, Item>,
    ) -> Flow {
        // A constant zero builds no branch.
        let gap = gap.map_or(0.into(), counter);
        block(|done| {
            leave_if(eq(limit, 0.into()), done)?;
            self.walk(walk, &mut |item| {
                let give = || {
                    decrement(limit);
                    body(item)?;
                    // Stopping here, and not before the next item, leaves that item uncomputed.
                    leave_if(eq(limit, 0.into()), done)
                };
                after_gap(gap, give)
            })
        })
    }

    pub(super) fn mapped<U: 'a>(mut self, mut function: impl FnMut(Item) -> U + 'a) -> Iter<'a, U> {
        Iter::streamed(self.size(), move |walk, body| {
            self.walk_as_told(walk, &mut |item| body(function(item)))
        })
    }

    /// As [`mapped`](Self::mapped), for a function that has no effect.
    pub(super) fn converted<U: 'a>(self, function: fn(Item) -> U) -> Iter<'a, U> {
        let Some(indexed) = self.as_indexed() else {
            return self.mapped(function);
        };
        let (len, item) = indexed.remaining();
        Iter::indexed(len, move |position| function(item(position)))
    }

    pub(super) fn filtered(mut self, mut keep: impl FnMut(&Item) -> Val<bool> + 'a) -> Self {
        Iter::streamed(None, move |walk, body| {
            self.walk(walk, &mut |item| when(keep(&item), || body(item)))
        })
    }

    pub(super) fn reversed(mut self) -> Self {
        if let Some(indexed) = self.as_indexed() {
            let (len, item) = indexed.remaining();
            return Iter::indexed(len, move |position| item(len - Val::from(1) - position));
        }
        Iter::streamed(self.size(), move |walk, body| {
            self.walk_as_told(
                Walk {
                    backwards: !walk.backwards,
                    ..walk
                },
                body,
            )
        })
    }

    pub(super) fn enumerated(mut self) -> Iter<'a, (Val<usize>, Item)> {
        if let Some(indexed) = self.as_indexed() {
            let (len, item) = indexed.remaining();
            return Iter::indexed(len, move |position| (position, item(position)));
        }
        let taken = counter(0.into());
        Iter::streamed(self.size(), move |walk, body| {
            if walk.backwards {
                let end = counter(taken + self.require_size(walk, "`enumerate`, run backwards,"));
                return self.walk_as_told(walk, &mut |item| {
                    decrement(end);
                    body((end.get(), item))
                });
            }
            self.walk_as_told(walk, &mut |item| {
                let position = taken.get();
                increment(taken);
                body((position, item))
            })
        })
    }

    pub(super) fn skipped(mut self, count: Val<usize>) -> Self {
        let count = count.get();
        if let Some(indexed) = self.as_indexed() {
            let (len, item) = indexed.remaining();
            return Iter::indexed(without(len, count), move |position| item(count + position));
        }
        let gap = counter(count);
        Iter::streamed(
            self.size().map(|len| without(len, count)),
            move |walk, body| {
                if walk.backwards {
                    let limit = counter(without(
                        self.require_size(walk, "`skip`, run backwards,"),
                        gap.get(),
                    ));
                    return self.walk_part(walk, None, limit, body);
                }
                self.walk(walk, &mut |item| after_gap(gap, || body(item)))
            },
        )
    }

    pub(super) fn taken(mut self, count: Val<usize>) -> Self {
        let count = count.get();
        if let Some(indexed) = self.as_indexed() {
            let (len, item) = indexed.remaining();
            return Iter::indexed(len.min(count), item);
        }
        let limit = counter(count);
        Iter::streamed(self.size().map(|len| len.min(count)), move |walk, body| {
            let excess = walk.backwards.then(|| {
                without(
                    self.require_size(walk, "`take`, run backwards,"),
                    limit.get(),
                )
            });
            self.walk_part(walk, excess, limit, body)
        })
    }

    #[track_caller]
    pub(super) fn stepped(mut self, step: Val<usize>) -> Self {
        let step = step.get();
        // Rust panics here for a step of zero, whether or not there are items.
        let _ = Val::from(1) / step;
        if let Some(indexed) = self.as_indexed() {
            let (len, item) = indexed.remaining();
            return Iter::indexed(steps_in(len, step), move |position| item(position * step));
        }
        let front_gap = counter(0.into());
        Iter::streamed(
            self.size().map(|len| steps_in(len, step)),
            move |walk, body| {
                let mut give = |mut gap: Val<usize>, item| {
                    after_gap(gap, || {
                        gap.assign(step - Val::from(1));
                        body(item)
                    })
                };
                if !walk.backwards {
                    return self.walk(walk, &mut |item| give(front_gap, item));
                }
                let len = without(
                    self.require_size(walk, "`step_by`, run backwards,"),
                    front_gap.get(),
                );
                let back_gap = counter((len - Val::from(1)) % step);
                self.walk_part(walk, None, counter(len), &mut |item| give(back_gap, item))
            },
        )
    }

    pub(super) fn zipped<U: 'a>(mut self, mut other: Iter<'a, U>) -> Iter<'a, (Item, U)>
    where
        Item: Copy,
    {
        if let Some((left, right)) = self.as_indexed().zip(other.as_indexed()) {
            let (left_len, left) = left.remaining();
            let (right_len, right) = right.remaining();
            return Iter::indexed(left_len.min(right_len), move |position| {
                (left(position), right(position))
            });
        }
        let common = |left: &Self, right: &Iter<'a, U>| Some(left.size()?.min(right.size()?));
        Iter::streamed(common(&self, &other), move |walk, body| {
            let len = common(&self, &other);
            // Backwards, the pairs start where the shorter one ends.
            let mut left_excess = None;
            if walk.backwards {
                let [left, right] = [
                    self.require_size(walk, ZIP_BACKWARDS),
                    other.require_size(walk, ZIP_BACKWARDS),
                ];
                left_excess = Some(without(left, right));
                let trim = Walk {
                    resumes: true,
                    ..walk
                };
                other.walk_part(trim, None, counter(without(right, left)), &mut |_| ON)?;
            }
            block(|done| {
                let mut pair = |left: Item| {
                    block(|paired| {
                        other.walk_one(walk, &mut |right| {
                            body((left, right))?;
                            leave(paired)
                        })?;
                        leave(done)
                    })
                };
                match len {
                    Some(len) => self.walk_part(walk, left_excess, counter(len), &mut pair),
                    None => self.walk(walk, &mut pair),
                }
            })
        })
    }

    pub(super) fn chained(mut self, mut other: Self) -> Self {
        Iter::streamed(None, move |walk, body| {
            let [first, second] = if walk.backwards {
                [&mut other, &mut self]
            } else {
                [&mut self, &mut other]
            };
            first.walk(walk, body)?;
            second.walk(walk, body)
        })
    }

    #[track_caller]
    pub(super) fn cycled(self) -> Self {
        let Some(indexed) = self.as_indexed() else {
            Walk::here().refuse(
                "`cycle` needs a range or a slice; call it before `map`, `filter` and their kin",
            );
            return self;
        };
        let (len, item) = indexed.remaining();
        let period = len.max(1.into());
        let endless = select(eq(len, 0.into()), len, usize::MAX.into());
        Iter::indexed(endless, move |position| item(position % period))
    }

    pub(super) fn taken_while(mut self, mut keep: impl FnMut(&Item) -> Val<bool> + 'a) -> Self {
        let mut ended = Val::from(false).variable("ended");
        Iter::streamed(None, move |walk, body| {
            require_forwards(walk, "take_while");
            block(|done| {
                leave_if(ended, done)?;
                self.walk(walk, &mut |item| {
                    when(!keep(&item), || {
                        ended.assign(true.into());
                        leave(done)
                    })?;
                    body(item)
                })
            })
        })
    }

    pub(super) fn skipped_while(mut self, mut skip: impl FnMut(&Item) -> Val<bool> + 'a) -> Self {
        let mut skipping = Val::from(true).variable("skipping");
        Iter::streamed(None, move |walk, body| {
            require_forwards(walk, "skip_while");
            self.walk(walk, &mut |item| {
                when(skipping, || {
                    skipping.assign(skip(&item));
                    ON
                })?;
                when(!skipping, || body(item))
            })
        })
    }

    /// The inner iterators are made within the loop, so their place cannot be kept for later.
    pub(super) fn flattened<U: 'a>(
        mut self,
        mut inner: impl FnMut(Item) -> Iter<'a, U> + 'a,
    ) -> Iter<'a, U> {
        let mut begun = Val::from(false).variable("begun");
        Iter::streamed(None, move |walk, body| {
            if begun.known() != Some(false) {
                walk.refuse(
                    "`flat_map` and `flatten` cannot be resumed; consume them in one go, and on the left of `zip`",
                );
            }
            begun.assign(true.into());
            self.walk(walk, &mut |item| inner(item).walk(walk, body))
        })
    }
}

impl<'a, T: Data> Iter<'a, Val<Option<T>>> {
    /// Unlike `take_while`, it goes on after the `None` if it is resumed, as in Rust.
    pub(super) fn until_none(mut self) -> Iter<'a, Val<T>> {
        Iter::streamed(None, move |walk, body| {
            require_forwards(walk, "map_while");
            block(|done| {
                self.walk(walk, &mut |item| {
                    leave_if(item.is_none(), done)?;
                    body(item.value())
                })
            })
        })
    }
}

const ZIP_BACKWARDS: &str = "`zip`, run backwards,";
