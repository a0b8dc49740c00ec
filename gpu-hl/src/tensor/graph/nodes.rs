//! The nodes of one graph, and their lifetimes.

use std::ops::{Index, IndexMut};

use super::node::{Inputs, Node, NodeId, Operation, State};
use crate::DType;
use crate::generator::Place;
use crate::generator::layout::Extents;

/// A node lives while a tensor holds it or a pending node uses it.
#[derive(Default)]
pub(super) struct Nodes {
    all: Vec<Node>,
    free: Vec<NodeId>,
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
    pub(super) fn insert(
        &mut self,
        state: State,
        dtype: DType,
        shape: Extents,
        place: Place,
    ) -> NodeId {
        self.last_serial += 1;
        let node = Node {
            state,
            dtype,
            shape,
            place,
            uses: 0,
            is_held: false,
            serial: self.last_serial,
            depth: 0,
            footprint: 0,
            was_computed: false,
            is_shunned: false,
            mark: (0, 0),
        };
        let id = match self.free.pop() {
            Some(id) => {
                self.all[id] = node;
                id
            }
            None => {
                self.all.push(node);
                self.all.len() - 1
            }
        };
        for position in 0..self[id].inputs().len() {
            let input = self[id].inputs()[position];
            self[input].uses += 1;
        }
        self.measure(id);
        if self.is_work(id) {
            self.backlog.push((id, self.last_serial));
        }
        id
    }

    /// Works out a node's depth and footprint from those of its inputs.
    pub(super) fn measure(&mut self, id: NodeId) {
        let mut depth = 0;
        let mut footprint = self[id].storage().map_or(0, |_| self[id].count());
        for &input in self[id].inputs() {
            depth = depth.max(self[input].depth + 1);
            footprint = footprint.max(self[input].footprint);
        }
        self[id].depth = depth;
        self[id].footprint = footprint;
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
        let mut unused = self.replace_state(id, state);
        while let Some(input) = unused.pop() {
            self[input].uses -= 1;
            if self[input].uses == 0 && !self[input].is_held {
                unused.extend(self.replace_state(input, State::Free));
            }
        }
    }

    /// Gives the inputs that it had.
    fn replace_state(&mut self, id: NodeId, state: State) -> Inputs {
        if matches!(state, State::Free) {
            self.free.push(id);
        }
        let old = std::mem::replace(&mut self[id].state, state);
        self.measure(id);
        match old {
            State::Pending(_, inputs) => inputs,
            _ => Inputs::new(),
        }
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
