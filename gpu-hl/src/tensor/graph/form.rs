//! The part of a graph that one evaluation covers, and the key by which its plan is found again.

use std::hash::Hash;

use smallvec::SmallVec;

use super::node::{ForeignFunction, NodeId, Operation, State};
use super::nodes::Nodes;
use crate::Result;
use crate::generator::{Literal, Place};
use crate::lang::fragment::LaunchKey;
use crate::tensor::plan::Task;

/// The nodes that some roots are computed from, each after its inputs.
///
/// Its key has all that a plan depends on, which is neither buffers nor the values of literals.
pub(super) struct Form {
    pub ids: Vec<NodeId>,
    /// The positions of the roots.
    pub roots: SmallVec<[usize; 4]>,
    pub key: LaunchKey<256>,
    /// Each with its position. A loop's literal is one parameter, however many steps use it.
    pub literals: SmallVec<[(Literal, Place, usize); 16]>,
    pub functions: Vec<ForeignFunction>,
    /// The places whose literals have several values. Those share no parameters, or each pattern of
    /// repeats among the values would be a kernel of its own.
    varying: Vec<Place>,
    walk: u64,
}

impl Form {
    /// Fails if the roots depend on a node that has failed.
    pub(super) fn new(nodes: &mut Nodes, roots: &[NodeId]) -> Result<Self> {
        let first_try = Self::with_varying(nodes, roots, Vec::new())?;
        if first_try.varying.is_empty() {
            return Ok(first_try);
        }
        Self::with_varying(nodes, roots, first_try.varying)
    }

    fn with_varying(nodes: &mut Nodes, roots: &[NodeId], varying: Vec<Place>) -> Result<Self> {
        let mut form = Self {
            varying,
            ids: Vec::with_capacity(64),
            roots: SmallVec::new(),
            key: LaunchKey::of(()),
            literals: SmallVec::new(),
            functions: Vec::new(),
            walk: nodes.begin_walk(),
        };
        // Each entry is a node, and how many of its inputs have been seen to.
        let mut path: Vec<(NodeId, usize)> = Vec::with_capacity(64);
        for &root in roots {
            path.extend(
                nodes
                    .position(root, form.walk)
                    .is_none()
                    .then_some((root, 0)),
            );
            while let Some((id, seen)) = path.last_mut() {
                let Some(&input) = nodes[*id].inputs().get(*seen) else {
                    nodes[*id].mark = (form.walk, form.add(nodes, *id)?);
                    path.pop();
                    continue;
                };
                *seen += 1;
                if nodes.position(input, form.walk).is_none() {
                    path.push((input, 0));
                }
            }
            form.roots.push(nodes[root].mark.1);
        }
        form.roots[..].hash(&mut form.key);
        form.ids.len().hash(&mut form.key);
        Ok(form)
    }

    /// Gives the node's position.
    fn add(&mut self, nodes: &Nodes, id: NodeId) -> Result<usize> {
        let node = &nodes[id];
        let position = self.ids.len();
        let key = &mut self.key;
        let (operation, inputs) = match &node.state {
            State::Pending(operation, inputs) => (operation, inputs),
            State::Failed(error) => return Err((**error).clone()),
            _ => {
                (u8::MAX, node.dtype, &node.shape[..]).hash(key);
                self.ids.push(id);
                return Ok(position);
            }
        };

        match operation {
            &Operation::Literal(literal) => {
                let is_here = |place: Place| std::ptr::eq(place, node.place);
                let is_alike = |&&(other, place, position): &&(Literal, Place, usize)| {
                    is_here(place)
                        && other.dtype == literal.dtype
                        && nodes[self.ids[position]].shape == node.shape
                };
                if !self.varying.iter().copied().any(is_here) {
                    match self.literals.iter().find(is_alike) {
                        Some(&(other, _, earlier)) if other == literal => return Ok(earlier),
                        Some(_) => self.varying.push(node.place),
                        None => {}
                    }
                }
                self.literals.push((literal, node.place, position));
                std::mem::discriminant(operation).hash(key);
            }
            Operation::Call { function, .. } => {
                let known = self.functions.iter().position(|other| other == function);
                (operation, known.unwrap_or(self.functions.len())).hash(key);
                self.functions
                    .extend(known.is_none().then(|| function.clone()));
            }
            _ => operation.hash(key),
        }
        key.0.push((inputs.len() as u64) << 8 | node.dtype as u64);
        inputs
            .iter()
            .for_each(|&input| key.0.push(nodes[input].mark.1 as u64));
        if !matches!(operation, Operation::Apply(_)) {
            node.shape[..].hash(key);
        }
        // A kernel's faults name the user's line.
        if inputs
            .first()
            .is_some_and(|&first| operation.can_fault(nodes[first].dtype))
        {
            std::ptr::from_ref(node.place).addr().hash(key);
        }
        self.ids.push(id);
        Ok(position)
    }

    /// The nodes as the planner takes them. No other walk may have been made since this one.
    pub(super) fn tasks(&self, nodes: &Nodes) -> Vec<Task> {
        let mut literals = 0..;
        let task = |&id: &NodeId| {
            let node = &nodes[id];
            let operand = match node.operation() {
                Some(Operation::Literal(_)) => literals.next(),
                Some(Operation::Call { function, .. }) => {
                    self.functions.iter().position(|other| other == function)
                }
                _ => None,
            };
            Task {
                operation: node.operation().cloned(),
                inputs: node
                    .inputs()
                    .iter()
                    .map(|&input| nodes[input].mark.1)
                    .collect(),
                dtype: node.dtype,
                shape: node.shape.clone(),
                place: node.place,
                operand,
            }
        };
        self.ids.iter().map(task).collect()
    }

    /// For each position, whether the node will be gone once the roots are stored.
    pub(super) fn doomed(&self, nodes: &Nodes) -> Vec<bool> {
        let mut ending_uses = vec![0; self.ids.len()];
        let mut is_doomed = vec![false; self.ids.len()];
        let mut is_root = vec![false; self.ids.len()];
        self.roots.iter().for_each(|&root| is_root[root] = true);
        for (position, &id) in self.ids.iter().enumerate().rev() {
            let node = &nodes[id];
            is_doomed[position] = !node.is_held && ending_uses[position] == node.uses;
            if is_doomed[position] || is_root[position] {
                node.inputs()
                    .iter()
                    .for_each(|&input| ending_uses[nodes[input].mark.1] += 1);
            }
        }
        is_doomed
    }
}
