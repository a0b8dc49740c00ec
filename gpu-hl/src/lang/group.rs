//! Where a lane is, and what the lanes of a group do together.

use super::trace::{self, Node};
use super::{Data, Scope, Val};
use crate::ir::{Builtin, Scalar};

pub(super) fn builtin(builtin: Builtin) -> Val<usize> {
    Val::traced(|trace| match (builtin, trace.builder.fixed_group_size()) {
        (Builtin::GroupSize(axis @ 0..3), Some(size)) => Node::size(size[usize::from(axis)].into()),
        _ => {
            let value = trace.builder.builtin(builtin);
            trace.cast(value.into(), Scalar::U64)
        }
    })
}

#[track_caller]
fn along(axis: Val<usize>, make: fn(u8) -> Builtin) -> Val<usize> {
    let axis = trace::here(|trace| trace.require_known(axis.node(), "an axis")).unwrap_or(0);
    builtin(make(axis.try_into().unwrap_or(u8::MAX)))
}

macro_rules! axes {
    ($($what:literal $builtin:ident $along:ident $first:ident;)*) => {$(
        #[doc = concat!($what, " along `axis`, which is 0, 1 or 2.")]
        #[track_caller]
        pub fn $along(axis: Val<usize>) -> Val<usize> {
            along(axis, Builtin::$builtin)
        }

        #[doc = concat!($what, " along the first axis.")]
        pub fn $first() -> Val<usize> {
            builtin(Builtin::$builtin(0))
        }
    )*};
}
axes! {
    "The lane's position in the grid" GlobalId global_id_along global_id;
    "The number of lanes in the grid" GlobalSize global_size_along global_size;
    "The group's position in the grid" GroupId group_id_along group_id;
    "The number of groups" GroupCount group_count_along group_count;
    "The lane's position in its group" LocalId local_id_along local_id;
    "The number of lanes in a group" GroupSize group_size_along group_size;
}

/// The lane's number in its group, over all axes, with the first running fastest.
pub fn local_index() -> Val<usize> {
    builtin(Builtin::LocalIndex)
}

/// The number of lanes in a group, over all axes. With `#[kernel(group = ..)]` it is known when the
/// kernel is built.
pub fn group_lanes() -> Val<usize> {
    let [x, y, z] = [0, 1, 2].map(|axis| builtin(Builtin::GroupSize(axis)));
    x * y * z
}

/// Waits for the whole group, whose earlier writes are then visible to all of it.
///
/// A kernel is refused if only some lanes of a group might get here.
#[track_caller]
pub fn barrier() {
    trace::here(|trace| trace.builder.barrier(Scope::Group));
}

/// The `value` of the group's first lane. It is a barrier, and barriers may depend on its result.
#[track_caller]
pub fn broadcast<T: Data>(value: Val<T>) -> Val<T> {
    let node = value.get().node();
    Val::from_node(trace::here(|trace| {
        trace.map(node, &mut |trace, leaf| {
            let value = trace.value(leaf);
            trace.builder.broadcast(value).into()
        })
    }))
}
