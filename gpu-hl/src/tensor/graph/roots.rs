//! Which nodes are stored besides those that are asked for.
//!
//! Storing too little repeats work, and keeps old buffers alive. Storing too much costs a pass over
//! memory, or makes the very temporary that fusion is there to avoid.

use super::node::{Node, NodeId, Operation, State};
use super::nodes::Nodes;
use crate::tensor::plan::{MAX_FOLDED, is_bulky};

/// The length of the backlog at which it is pruned, and perhaps cut.
pub(super) const FULL_BACKLOG: usize = 512;

/// The fewest pending nodes that are cut. It is less, so that pruning always makes room.
const LONG_BACKLOG: usize = FULL_BACKLOG - 64;

/// The lengths that the piece before a cut may have.
const PIECE: std::ops::RangeInclusive<usize> = 192..=384;

/// A chain that is deeper than this is the state of a loop, whatever it started from.
const SHALLOW: usize = 16;

/// What a read finds out about a node of the backlog.
#[derive(Clone, Copy, Default)]
struct Finding {
    /// Whether a root is computed from it.
    is_wanted: bool,
    is_root: bool,
    /// The size of the largest buffer that storing it would free.
    frees: usize,
    /// Whether a kernel has computed it before, or something that it needs.
    is_repeated: bool,
    /// Whether it will still be needed after the read.
    survives: bool,
}

impl Node {
    /// Whether it is cheap to compute again, and far larger than what it is computed from.
    fn is_better_pending(&self) -> bool {
        let is_cheap = self.depth <= SHALLOW && !self.is_scatter();
        self.is_shunned || is_cheap && is_bulky(self.count(), self.dtype, self.footprint)
    }

    fn is_scatter(&self) -> bool {
        matches!(self.operation(), Some(Operation::Scatter(_)))
    }
}

impl Nodes {
    /// Prunes the backlog, brings it up to date, and marks each node with its position there.
    fn survey(&mut self) -> (Vec<NodeId>, u64) {
        self.prune_backlog();
        let walk = self.begin_walk();
        let mut work = Vec::with_capacity(self.backlog.len());
        for position in 0..self.backlog.len() {
            let (id, _) = self.backlog[position];
            // A failure must not spread to what is merely stored at the same time.
            let failure = self[id]
                .inputs()
                .iter()
                .find_map(|&input| match &self[input].state {
                    State::Failed(error) => Some(error.clone()),
                    _ => None,
                });
            match failure {
                Some(error) => self.settle(id, State::Failed(error)),
                None => work.push(id),
            }
        }
        work.retain(|&id| self.is_work(id));
        for (position, &id) in work.iter().enumerate() {
            self.measure(id);
            self[id].mark = (walk, position);
        }
        (work, walk)
    }

    /// The positions of a node's inputs in the list of `walk`, for those that are in it.
    fn listed_inputs(&self, id: NodeId, walk: u64) -> impl Iterator<Item = usize> {
        self[id]
            .inputs()
            .iter()
            .filter_map(move |&input| self.position(input, walk))
    }

    /// What is worth storing along with `asked`, oldest first.
    pub(super) fn companions_of(&mut self, asked: &[NodeId]) -> Vec<NodeId> {
        self.orphaned_bytes = 0;
        let (work, walk) = self.survey();
        let mut findings = vec![Finding::default(); work.len()];
        for position in asked.iter().filter_map(|&id| self.position(id, walk)) {
            findings[position].is_root = true;
        }
        self.find_wanted(&work, walk, &mut findings);

        // A tensor is stored if that frees as much memory as it takes, as the state of a loop does,
        // or if its work is being done for the second time.
        for (position, &id) in work.iter().enumerate() {
            let node = &self[id];
            let mut finding = findings[position];
            finding.is_repeated = node.was_computed;
            for &input in node.inputs() {
                match self
                    .position(input, walk)
                    .map(|position| findings[position])
                {
                    Some(earlier) if earlier.is_root => {}
                    Some(earlier) => {
                        finding.is_repeated |= earlier.is_repeated;
                        if !self[input].is_held {
                            finding.frees = finding.frees.max(earlier.frees);
                        }
                    }
                    None => finding.frees = finding.frees.max(self.orphan_bytes(input)),
                }
            }
            let is_worth_it =
                2 * finding.frees >= node.bytes() || finding.is_wanted && finding.is_repeated;
            finding.is_root |= node.is_held && is_worth_it && !node.is_better_pending();
            findings[position] = finding;
        }

        // A long reduction that is computed now and needed later costs little to keep. A scatter must be kept, since it would add floats in another order the next time.
        self.find_wanted(&work, walk, &mut findings);
        for (position, &id) in work.iter().enumerate().rev() {
            let finding = &mut findings[position];
            finding.survives |= self[id].is_held;
            let is_kept =
                self.is_long_reduction(id) || self[id].is_scatter() && !self[id].is_shunned;
            finding.is_root |= finding.survives && finding.is_wanted && is_kept;
            if finding.survives && !finding.is_root {
                self.listed_inputs(id, walk)
                    .for_each(|input| findings[input].survives = true);
            }
        }
        let roots = work
            .iter()
            .zip(&findings)
            .filter(|(id, finding)| finding.is_root && !asked.contains(id));
        roots.map(|(&id, _)| id).collect()
    }

    fn find_wanted(&self, work: &[NodeId], walk: u64, findings: &mut [Finding]) {
        for (position, &id) in work.iter().enumerate().rev() {
            if findings[position].is_root || findings[position].is_wanted {
                findings[position].is_wanted = true;
                self.listed_inputs(id, walk)
                    .for_each(|input| findings[input].is_wanted = true);
            }
        }
    }

    /// The size of the buffer that a node is or views, if nothing but pending work keeps that.
    fn orphan_bytes(&self, id: NodeId) -> usize {
        match &self[id].state {
            _ if self[id].is_held => 0,
            State::Stored(storage) if std::sync::Arc::strong_count(&storage.buffer) == 1 => {
                storage.bytes
            }
            State::Pending(Operation::View(_), inputs) if self[inputs[0]].storage().is_some() => {
                self.orphan_bytes(inputs[0])
            }
            _ => 0,
        }
    }

    fn is_long_reduction(&self, id: NodeId) -> bool {
        let node = &self[id];
        if let Some(Operation::Product { .. }) = node.operation() {
            return true;
        }
        let State::Pending(Operation::Reduce { axes, .. }, inputs) = &node.state else {
            return false;
        };
        let shape = &self[inputs[0]].shape;
        let reduced = shape
            .iter()
            .enumerate()
            .filter(|(axis, _)| axes >> axis & 1 == 1);
        let items: usize = reduced.map(|(_, &extent)| extent).product();
        items > MAX_FOLDED && !node.is_better_pending()
    }

    /// What to store so that the older part of a long backlog can go. Nothing if it is not long.
    ///
    /// The cut is where the fewest bytes cross it, and of equal places the latest. In a loop that
    /// is the same place of a step each time, so the pieces repeat and so do their kernels.
    pub(super) fn cut_backlog(&mut self) -> Vec<NodeId> {
        self.prune_backlog();
        if self.backlog.len() < LONG_BACKLOG {
            return Vec::new();
        }
        let (work, walk) = self.survey();
        if work.len() <= *PIECE.end() {
            return Vec::new();
        }

        let mut last_uses = vec![0; work.len()];
        for (position, &id) in work.iter().enumerate() {
            self.listed_inputs(id, walk)
                .for_each(|input| last_uses[input] = position);
        }
        // How the bytes that cross a cut change as it moves past each node.
        let mut changes = vec![0i128; work.len() + 1];
        for (position, &id) in work.iter().enumerate() {
            if self[id].is_held {
                last_uses[position] = work.len();
            }
            if last_uses[position] > position && !self[id].is_better_pending() {
                changes[position] += self[id].bytes() as i128;
                changes[last_uses[position]] -= self[id].bytes() as i128;
            }
        }
        let mut crossing = 0;
        let mut best = (i128::MAX, 0);
        for (position, change) in changes[..*PIECE.end()].iter().enumerate() {
            crossing += change;
            if position + 1 >= *PIECE.start() && crossing <= best.0 {
                best = (crossing, position + 1);
            }
        }

        let (_, length) = best;
        self.backlog = work[length..]
            .iter()
            .map(|&id| (id, self[id].serial))
            .collect();
        let crosses = |&(position, &id): &(usize, &NodeId)| {
            last_uses[position] >= length && !self[id].is_better_pending()
        };
        work[..length]
            .iter()
            .enumerate()
            .filter(crosses)
            .map(|(_, &id)| id)
            .collect()
    }
}
