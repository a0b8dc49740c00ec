//! What the lanes of a subgroup do together.

use super::expansion::{assert, eq, lt, ne};
use super::group::builtin;
use super::trace::{self, Node};
use super::{Data, Integer, Scope, Val, select};
use crate::ir::{Builtin, Shuffle, Vote};

/// Lanes that exchange values without memory: the device's subgroup, or a [part](Self::split) of
/// it.
///
/// Every lane of the device's subgroup must take part in each operation, and a kernel is refused if
/// some might not. The kernel's groups must be a multiple of that subgroup.
#[derive(Clone, Copy, Debug)]
pub struct Subgroup {
    width: usize,
    /// The width of the device's own.
    whole: usize,
}

/// The device's subgroup: 32 lanes on NVIDIA's GPUs, and 1 on a device that has none.
pub fn subgroup() -> Subgroup {
    let width = trace::with(|trace| {
        trace
            .builder
            .require_subgroup_width(trace.target.subgroup_width);
        trace.target.subgroup_width as usize
    });
    Subgroup {
        width,
        whole: width,
    }
}

impl Subgroup {
    /// This lane's part, when it is cut into parts of `width` lanes: a power of two that is known
    /// when the kernel is built.
    #[track_caller]
    #[must_use]
    pub fn split(self, width: Val<usize>) -> Self {
        trace::here(|trace| {
            match trace
                .require_known(width.node(), "a subgroup's width")
                .map(|width| width as usize)
            {
                Some(width) if width.is_power_of_two() && width <= self.width => {
                    Self { width, ..self }
                }
                Some(width) => {
                    trace.refuse(format_args!(
                        "a subgroup of {} lanes has no parts of {width}",
                        self.width
                    ));
                    self
                }
                None => self,
            }
        })
    }

    /// The number of lanes, which is known when the kernel is built.
    pub fn width(self) -> Val<usize> {
        self.width.into()
    }

    /// This lane's number, below the width.
    pub fn lane(self) -> Val<usize> {
        if self.is_whole() {
            builtin(Builtin::Lane)
        } else {
            builtin(Builtin::Lane) & (self.width - 1).into()
        }
    }

    /// The subgroup's number in its group.
    pub fn id(self) -> Val<usize> {
        if self.is_whole() {
            builtin(Builtin::SubgroupId)
        } else {
            super::local_index() / self.width()
        }
    }

    /// Waits for the subgroup, whose earlier writes are then visible to all of it.
    #[track_caller]
    pub fn barrier(self) {
        trace::here(|trace| trace.builder.barrier(Scope::Subgroup));
    }

    /// The `value` of the lane `lane`, modulo the width. If all lanes of the device's subgroup name
    /// the same one, subgroup operations may depend on the result.
    #[track_caller]
    pub fn shuffle<T: Data, I: Integer>(self, value: Val<T>, lane: Val<I>) -> Val<T> {
        let lane = lane.cast::<usize>();
        let lane = if self.is_whole() {
            lane
        } else {
            self.first() | lane & (self.width - 1).into()
        };
        exchange(Shuffle::Index, value, lane)
    }

    /// The `value` of the first lane.
    #[track_caller]
    pub fn broadcast<T: Data>(self, value: Val<T>) -> Val<T> {
        self.shuffle(value, Val::from(0u32))
    }

    /// The `value` of the lane `distance` below. A lane with none there keeps its own. More than
    /// the width is a fault.
    #[track_caller]
    pub fn shuffle_up<T: Data, I: Integer>(self, value: Val<T>, distance: Val<I>) -> Val<T> {
        let distance = self.below(self.width + 1, distance);
        let moved = exchange(Shuffle::Up, value, distance);
        if self.is_whole() {
            moved
        } else {
            select(lt(self.lane(), distance), value, moved)
        }
    }

    /// The `value` of the lane `distance` above. A lane with none there keeps its own. More than
    /// the width is a fault.
    #[track_caller]
    pub fn shuffle_down<T: Data, I: Integer>(self, value: Val<T>, distance: Val<I>) -> Val<T> {
        let distance = self.below(self.width + 1, distance);
        let moved = exchange(Shuffle::Down, value, distance);
        if self.is_whole() {
            moved
        } else {
            select(lt(self.lane() + distance, self.width()), moved, value)
        }
    }

    /// The `value` of the lane whose number differs in the bits of `mask`. A mask of the width or
    /// more is a fault.
    #[track_caller]
    pub fn shuffle_xor<T: Data, I: Integer>(self, value: Val<T>, mask: Val<I>) -> Val<T> {
        exchange(Shuffle::Xor, value, self.below(self.width, mask))
    }

    /// A bit for each lane, from the lowest, that is set if its `condition` holds.
    #[track_caller]
    pub fn ballot(self, condition: Val<bool>) -> Val<u64> {
        self.own_bits(Val::from_node(vote(Vote::Ballot, condition)))
    }

    /// Whether `condition` holds in any lane.
    #[track_caller]
    pub fn any(self, condition: Val<bool>) -> Val<bool> {
        if self.is_whole() {
            Val::from_node(vote(Vote::Any, condition))
        } else {
            ne(self.ballot(condition), 0.into())
        }
    }

    /// Whether `condition` holds in every lane.
    #[track_caller]
    pub fn all(self, condition: Val<bool>) -> Val<bool> {
        if self.is_whole() {
            Val::from_node(vote(Vote::All, condition))
        } else {
            eq(self.ballot(!condition), 0.into())
        }
    }

    /// A bit for each lane, from the lowest, that is set if its `value` equals this lane's.
    ///
    /// On NVIDIA's GPUs, a value of 8 bits takes a ballot for each, and a wider one the matching
    /// instruction.
    #[track_caller]
    pub fn match_any<I: Integer>(self, value: Val<I>) -> Val<u64> {
        let value = value.node();
        self.own_bits(Val::from_node(trace::here(|trace| {
            let value = trace.value(value);
            trace.builder.match_any(value).into()
        })))
    }

    fn is_whole(self) -> bool {
        self.width == self.whole
    }

    /// The number of its first lane in the device's subgroup.
    fn first(self) -> Val<usize> {
        builtin(Builtin::Lane) & (self.whole - self.width).into()
    }

    /// Checks a shuffle's operand, so that code for 32 lanes is not silently wrong on fewer, and
    /// takes it modulo the width.
    #[track_caller]
    fn below<I: Integer>(self, limit: usize, operand: Val<I>) -> Val<usize> {
        let operand = operand.cast::<usize>();
        if operand.known().is_none_or(|operand| operand >= limit) {
            let message = format!(
                "a shuffle stays within its subgroup, whose width is {}",
                self.width
            );
            assert(lt(operand, limit.into()), &message);
        }
        operand & (self.width - 1).into()
    }

    fn own_bits(self, bits: Val<u64>) -> Val<u64> {
        if self.is_whole() {
            bits
        } else {
            bits >> self.first() & ((1 << self.width) - 1).into()
        }
    }
}

#[track_caller]
fn exchange<T: Data>(mode: Shuffle, value: Val<T>, operand: Val<usize>) -> Val<T> {
    Val::from_node(shuffle(
        mode,
        value.get().node(),
        operand.cast::<u32>().node(),
    ))
}

#[track_caller]
fn shuffle(mode: Shuffle, node: Node, operand: Node) -> Node {
    trace::here(|trace| {
        let operand = trace.value(operand);
        trace.map(node, &mut |trace, leaf| {
            let value = trace.value(leaf);
            trace.builder.shuffle(mode, value, operand).into()
        })
    })
}

#[track_caller]
fn vote(vote: Vote, condition: Val<bool>) -> Node {
    trace::here(|trace| {
        let condition = trace.value(condition.node());
        trace.builder.vote(vote, condition).into()
    })
}
