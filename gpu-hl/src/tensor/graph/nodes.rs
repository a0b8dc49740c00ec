//! The nodes of one graph, and their lifetimes.

use std::ops::{Index, IndexMut};

use super::node::{Node, NodeId, Operation, State};
use crate::DType;
use crate::generator::Place;
use crate::generator::layout::Extents;

/// A node lives while a tensor holds it or a pending node uses it.
#[derive(Default)]
pub(super) struct Nodes {
    all: Vec<Node>,
    free: Vec<NodeId>,
    /// Nodes that have lost a user, which is yet to be counted.
    ending_uses: Vec<NodeId>,
    last_serial: u64,
    last_walk: u64,
    /// The pending nodes that are work, oldest first, each with its serial. It also has nodes that
    /// have since gone or been stored, until it is pruned.
    pub backlog: Vec<(NodeId, u64)>,
    /// The bytes of stored nodes that only pending work keeps, since that was last looked for.
    pub orphaned_bytes: usize,
}

impl Nodes {
    /// Adds a node that is neither held nor used.
    #[inline(always)]
    pub(super) fn insert(
        &mut self,
        state: State,
        dtype: DType,
        shape: &[usize],
        place: Place,
    ) -> NodeId {
        let id = self.free.pop().unwrap_or_else(|| self.grow(place));
        self.last_serial += 1;
        // A node is large, so the one that was there is changed where it lies.
        let node = &mut self.all[id];
        node.state = state;
        node.dtype = dtype;
        if !node.shape.iter().eq(shape) {
            node.shape = Extents::from_slice(shape);
        }
        node.place = place;
        node.serial = self.last_serial;
        node.was_computed = false;
        node.is_shunned = false;
        self.link(id);
        id
    }

    /// Adds a free position.
    #[cold]
    fn grow(&mut self, place: Place) -> NodeId {
        self.all.push(Node {
            state: State::Free,
            dtype: DType::Bool,
            shape: Extents::new(),
            place,
            uses: 0,
            is_held: false,
            serial: 0,
            depth: 0,
            footprint: 0,
            was_computed: false,
            is_shunned: false,
            mark: (0, 0),
        });
        self.all.len() - 1
    }

    /// Counts a new node among the users of its inputs, and lists it if it is work.
    fn link(&mut self, id: NodeId) {
        for position in 0..self[id].inputs().len() {
            let input = self[id].inputs()[position];
            self[input].uses += 1;
        }
        self.measure(id);
        if self.is_work(id) {
            self.backlog.push((id, self.last_serial));
        }
    }

    /// Works out a node's depth and footprint from those of its inputs.
    #[inline]
    pub(super) fn measure(&mut self, id: NodeId) {
        let node = &self[id];
        let mut depth = 0;
        // A transform or a product is too much work to be done again, however small its inputs.
        let is_costly = node.operation().is_some_and(Operation::is_collective);
        let mut footprint = if node.storage().is_some() || is_costly {
            node.count()
        } else {
            0
        };
        for &input in node.inputs() {
            let input = &self[input];
            depth = depth.max(input.depth + 1);
            footprint = footprint.max(input.footprint);
        }
        let node = &mut self[id];
        node.depth = depth;
        node.footprint = footprint;
    }

    /// Whether a node is pending, and is more than a source or a view of one. A program may hold
    /// any number of those, and they never need storing.
    pub(super) fn is_work(&self, id: NodeId) -> bool {
        match &self[id].state {
            State::Pending(Operation::View(_), inputs) => !self[inputs[0]].inputs().is_empty(),
            State::Pending(_, inputs) => !inputs.is_empty(),
            _ => false,
        }
    }

    /// Drops what is no longer work from the backlog.
    pub(super) fn prune_backlog(&mut self) {
        let mut backlog = std::mem::take(&mut self.backlog);
        backlog.retain(|&(id, serial)| self[id].serial == serial && self.is_work(id));
        self.backlog = backlog;
    }

    /// Notes that no tensor stands for a node any more.
    pub(super) fn release(&mut self, id: NodeId) {
        self[id].is_held = false;
        if self[id].uses == 0 {
            self.settle(id, State::Free);
        } else if let Some(storage) = self[id].storage() {
            self.orphaned_bytes += storage.bytes;
        }
    }

    /// Gives a node a state that is not pending, and frees all that only it kept alive.
    pub(super) fn settle(&mut self, id: NodeId, state: State) {
        // A list in place of recursion, since a chain can be long.
        self.replace_state(id, state);
        self.measure(id);
        while let Some(input) = self.ending_uses.pop() {
            let node = &mut self[input];
            node.uses -= 1;
            if node.uses == 0 && !node.is_held {
                self.replace_state(input, State::Free);
            }
        }
    }

    /// Adds the inputs that it had to `ending_uses`.
    #[inline(always)]
    fn replace_state(&mut self, id: NodeId, state: State) {
        if matches!(state, State::Free) {
            self.free.push(id);
        }
        let node = &mut self.all[id];
        node.inputs()
            .iter()
            .for_each(|&input| self.ending_uses.push(input));
        node.state = state;
    }

    /// A number that no node is marked with.
    pub(super) fn begin_walk(&mut self) -> u64 {
        self.last_walk += 1;
        self.last_walk
    }

    /// The position that `walk` has marked a node with, if it has.
    pub(super) fn position(&self, id: NodeId, walk: u64) -> Option<usize> {
        let (marked_by, position) = self[id].mark;
        (marked_by == walk).then_some(position)
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.all[id]
    }
}

impl IndexMut<NodeId> for Nodes {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.all[id]
    }
}
