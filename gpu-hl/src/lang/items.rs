//! Arrays whose length is chosen when the kernel is built.

use std::ops::{Deref, DerefMut};

use super::trace::{self, Node};
use super::{Data, Slice, Val};

/// A lane's own array, whose length is known when the kernel is built but need not be to Rust's
/// compiler.
///
/// `items![x; n]` makes one in a kernel. Like `[T; N]` it is a value, and stays in registers while
/// its indices are known.
#[derive(Debug)]
pub struct Items<T>(Slice<T>);

impl<T: Data> Items<T> {
    /// The `len` items that `item` gives for each index in turn.
    #[track_caller]
    pub fn from_fn(len: Val<usize>, mut item: impl FnMut(Val<usize>) -> Val<T>) -> Self {
        Self::from_node(list_from_fn(len, &mut |index| item(index).node()))
    }

    /// New variables that start as these, which is what `let mut` makes.
    #[track_caller]
    #[inline(never)]
    pub fn variable(self, name: &str) -> Self {
        Self::from_node(trace::here(|trace| {
            trace.declare_items(self.node(), T::SHAPE.resolved(), name)
        }))
    }

    /// What `clone_from` is in a kernel. `Clone`'s own would replace the handle, whatever branch it
    /// is called in.
    #[doc(hidden)]
    #[track_caller]
    pub fn clone_from(&mut self, source: &Self) {
        self.copy_from_slice(source);
    }

    pub(super) fn of(items: impl Iterator<Item = Val<T>>) -> Self {
        Self::from_node(super::data::record(
            &items.map(Val::node).collect::<Vec<_>>(),
        ))
    }

    pub(crate) fn from_node(node: Node) -> Self {
        Self(Slice::from_node(node))
    }
}

/// It is not generic, so that it is compiled once.
#[track_caller]
fn list_from_fn(len: Val<usize>, item: &mut dyn FnMut(Val<usize>) -> Node) -> Node {
    let len = len.node();
    let len = trace::here(|trace| trace.require_count(len, "the number of items"));
    let items = (0..len as usize).map(|index| item(index.into()).now());
    super::data::record(&Vec::from_iter(items))
}

impl<T> Clone for Items<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Items<T> {}

impl<T> Deref for Items<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        &self.0
    }
}

impl<T> DerefMut for Items<T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        &mut self.0
    }
}
