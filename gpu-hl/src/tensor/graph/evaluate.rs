//! Turns pending nodes into stored ones.

use std::sync::Arc;

use smallvec::SmallVec;

use super::form::Form;
use super::node::{Node, NodeId, Operation, State, Storage};
use super::{Contents, Graph};
use crate::generator::layout;
use crate::tensor::plan::{CompiledPlan, Plan, Run};
use crate::{Result, ir};

impl Contents {
    /// Stores `asked`, and whatever is worth storing along with them.
    pub(super) fn evaluate(&mut self, graph: &Graph, asked: &[NodeId]) -> Result<()> {
        let pending = self.sources_to_compute(asked);
        if !pending.is_empty() {
            let companions = self.nodes.companions_of(&pending);
            let is_done = !companions.is_empty()
                && self
                    .compute(graph, &[&companions[..], &pending].concat())
                    .is_ok();
            if !is_done {
                // What was not asked for must not be why this fails.
                self.compute(graph, &pending)?;
                self.shun(&companions);
            }
        }
        asked.iter().try_for_each(|&id| self.share_storage(id))
    }

    /// What [`evaluate`](Self::evaluate) would do.
    pub(super) fn explain(&mut self, graph: &Graph, asked: &[NodeId]) -> Result<Plan> {
        let pending = self.sources_to_compute(asked);
        if pending.is_empty() {
            return Ok(Plan::default());
        }
        let roots = [self.nodes.companions_of(&pending), pending].concat();
        let form = Form::new(&mut self.nodes, &roots)?;
        let compiled_plan = self.compiled_plan(graph, &form);
        Ok(compiled_plan.describe(graph.stream.device(), &|position| {
            self.nodes[form.ids[position]].place
        }))
    }

    /// Stores the tensors that are all that keeps some buffers alive.
    pub(super) fn free_orphans(&mut self, graph: &Graph) {
        let roots = self.nodes.companions_of(&[]);
        if !roots.is_empty() && self.compute(graph, &roots).is_err() {
            self.shun(&roots);
        }
    }

    /// Stores the older part of a long backlog. A node that cannot be stored keeps its error for
    /// whoever reads it.
    pub(super) fn shorten_backlog(&mut self, graph: &Graph) {
        let roots = self.nodes.cut_backlog();
        if roots.is_empty() || self.compute(graph, &roots).is_ok() {
            return;
        }
        for root in roots {
            if self.nodes[root].operation().is_some()
                && let Err(error) = self.compute(graph, &[root])
            {
                self.nodes.settle(root, State::Failed(error.into()));
            }
        }
    }

    fn shun(&mut self, ids: &[NodeId]) {
        ids.iter().for_each(|&id| self.nodes[id].is_shunned = true);
    }

    /// The node whose memory `id` can share, and the position there of its first element.
    fn shareable_source(&self, id: NodeId) -> Option<(NodeId, usize)> {
        let node = &self.nodes[id];
        let source = *node.inputs().first()?;
        let source_shape = &self.nodes[source].shape;
        let start = match node.operation()? {
            Operation::Reshape => 0,
            Operation::View(map) => map.contiguous_start(&node.shape, source_shape)?,
            _ => return None,
        };
        // Of a pending source, only the part that is wanted should be computed.
        let is_whole = node.count() == layout::count(source_shape);
        (is_whole || self.nodes[source].storage().is_some()).then_some((source, start))
    }

    /// The nodes that need a kernel, for `asked` to have storage.
    pub(super) fn sources_to_compute(&self, asked: &[NodeId]) -> Vec<NodeId> {
        let mut sources = Vec::new();
        for &(mut id) in asked {
            while let Some((source, _)) = self.shareable_source(id) {
                id = source;
            }
            if self.nodes[id].storage().is_none() && !sources.contains(&id) {
                sources.push(id);
            }
        }
        sources
    }

    /// Gives a node the memory of the stored node that it is a part of.
    fn share_storage(&mut self, id: NodeId) -> Result<()> {
        let mut source = id;
        let mut start = 0;
        while let Some((next, offset)) = self.shareable_source(source) {
            source = next;
            start += offset;
        }
        let whole = match &self.nodes[source].state {
            State::Stored(_) if source == id => return Ok(()),
            State::Stored(storage) => storage,
            State::Failed(error) => return Err((**error).clone()),
            _ => unreachable!("the source has been computed"),
        };
        let part = Storage {
            buffer: whole.buffer.clone(),
            offset: whole.offset + start * self.nodes[id].dtype.size(),
            bytes: self.nodes[id].bytes(),
        };
        self.nodes.settle(id, State::Stored(part));
        Ok(())
    }

    fn compiled_plan(&mut self, graph: &Graph, form: &Form) -> Arc<CompiledPlan> {
        if let Some(compiled_plan) = self.plans.get(&form.key.0[..]) {
            return compiled_plan;
        }
        let tasks = form.tasks(&self.nodes);
        let fuses = self.fuses;
        let make = || CompiledPlan::new(tasks, &form.roots, graph.stream.device(), fuses);
        let compiled_plan = Arc::new(ir::with_deep_stack(make));
        self.plans.insert(
            form.key.0[..].into(),
            compiled_plan.clone(),
            form.key.0.len(),
        );
        compiled_plan
    }

    /// Launches the kernels that store `roots`. After a failure, every node still has its value.
    fn compute(&mut self, graph: &Graph, roots: &[NodeId]) -> Result<()> {
        let form = Form::new(&mut self.nodes, roots)?;
        let compiled_plan = self.compiled_plan(graph, &form);
        self.runs += 1;
        let nodes = &self.nodes;
        let mut run = Run {
            stream: &graph.stream,
            storages: form
                .ids
                .iter()
                .map(|&id| nodes[id].storage().cloned())
                .collect(),
            is_expendable: if compiled_plan.updates_in_place() {
                form.doomed(nodes)
            } else {
                Vec::new()
            },
            spent: Vec::new(),
            literals: &form
                .literals
                .iter()
                .map(|&(literal, ..)| literal)
                .collect::<SmallVec<[_; 16]>>(),
            functions: &form.functions,
            place_of: &|position| nodes[form.ids[position]].place,
        };
        let outcome = compiled_plan.run(&mut run);
        let Run {
            storages, spent, ..
        } = run;
        if let Err(error) = outcome {
            // What was computed from an overwritten buffer is kept, since it cannot be computed again.
            for (position, &id) in form.ids.iter().enumerate().filter(|_| !spent.is_empty()) {
                if let Some(storage) = &storages[compiled_plan.stand_in(position)]
                    && self.nodes[id].operation().is_some()
                {
                    self.nodes.settle(id, State::Stored(storage.clone()));
                }
            }
            for id in spent.into_iter().map(|position| form.ids[position]) {
                if self.nodes[id].storage().is_some() {
                    self.nodes.settle(id, State::Failed(error.clone().into()));
                }
            }
            return Err(error);
        }

        let is_movement = |node: &Node| node.operation().is_some_and(Operation::is_movement);
        for &id in &form.ids {
            // One view costs nothing to compute again, but a loop can pile them up.
            let node = &self.nodes[id];
            let is_work = node.inputs().first().is_some_and(|&first| {
                !is_movement(node) || self.nodes.is_work(first) && is_movement(&self.nodes[first])
            });
            self.nodes[id].was_computed |= is_work;
        }
        for (&root, &position) in roots.iter().zip(&form.roots) {
            // Storing one root frees another that only it used.
            if self.nodes[root].operation().is_some() {
                let storage = storages[compiled_plan.stand_in(position)].clone();
                self.nodes.settle(
                    root,
                    State::Stored(storage.expect("a plan stores its roots")),
                );
            }
        }
        Ok(())
    }
}
