//! Launches a plan's kernels.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::{Binding, CompiledPlan, Step};
use crate::generator::{Callee, Literal, Operands, Place, compile_together};
use crate::runtime::profile;
use crate::tensor::graph::{ForeignFunction, Storage};
use crate::{Result, Stream};

/// What faults call a plan's kernels.
const KERNEL_NAME: &str = "tensor";

/// What one evaluation gives its plan, and gets from it. Lists go by the positions of tasks.
pub(in crate::tensor) struct Run<'a> {
    pub stream: &'a Stream,
    /// At first those of the stored tasks, and at the end those of the roots. After a failure, they are those that were finished and still needed.
    pub storages: Vec<Option<Storage>>,
    /// Whether the graph will have no more use for a task. It is needed only for updates in place.
    pub is_expendable: Vec<bool>,
    /// The stored tasks whose memory has been overwritten.
    pub spent: Vec<usize>,
    pub literals: &'a [Literal],
    pub functions: &'a [ForeignFunction],
    pub place_of: &'a dyn Fn(usize) -> Place,
}

impl CompiledPlan {
    pub(in crate::tensor) fn run(&self, run: &mut Run<'_>) -> Result<()> {
        if !self.has_run.swap(true, Ordering::Relaxed) && self.steps.len() > 1 {
            let launchers = self.steps.iter().map(|step| &step.launcher);
            compile_together(run.stream.device(), KERNEL_NAME, launchers);
        }
        let was_stored: SmallVec<[bool; 64]> = match run.is_expendable.is_empty() {
            true => SmallVec::new(),
            false => run.storages.iter().map(Option::is_some).collect(),
        };
        for step in &self.steps {
            let outcome = run
                .allocate(step, &was_stored)
                .and_then(|()| run.launch(step));
            for &binding in &step.buffers {
                match binding {
                    Binding::New { task, .. } | Binding::Updated { task, .. }
                        if outcome.is_err() =>
                    {
                        run.storages[task] = None
                    }
                    Binding::Updated { task, base } if was_stored[base] => {
                        let is_overwritten =
                            Arc::ptr_eq(&run.storage(task).buffer, &run.storage(base).buffer);
                        run.spent.extend(is_overwritten.then_some(base));
                    }
                    _ => {}
                }
            }
            outcome?;
            for &task in &step.last_uses {
                run.storages[task] = None;
            }
        }
        Ok(())
    }
}

impl Run<'_> {
    fn storage(&self, task: usize) -> &Storage {
        self.storages[task]
            .as_ref()
            .expect("a task is stored before it is loaded")
    }

    /// Gives each output of `step` its memory.
    fn allocate(&mut self, step: &Step, was_stored: &[bool]) -> Result<()> {
        for &binding in &step.buffers {
            match binding {
                Binding::Read(_) => {}
                Binding::New { task, bytes } => {
                    self.storages[task] = Some(Storage::new(self.stream.zeros(bytes)?))
                }
                Binding::Updated { task, base } => {
                    self.storages[task] = Some(self.writable(step, base, was_stored[base])?)
                }
            }
        }
        Ok(())
    }

    /// The memory of `base` if nothing else will ever read it, and otherwise a copy.
    fn writable(&self, step: &Step, base: usize, is_in_graph: bool) -> Result<Storage> {
        let storage = self.storage(base);
        let is_last_use =
            step.last_uses.contains(&base) && !step.buffers.contains(&Binding::Read(base));
        let is_unshared = storage.is_writable(1 + usize::from(is_in_graph));
        if is_last_use && is_unshared && (!is_in_graph || self.is_expendable[base]) {
            return Ok(storage.clone());
        }
        storage.copy(self.stream)
    }

    fn launch(&self, step: &Step) -> Result<()> {
        let span = |binding: &Binding| match *binding {
            Binding::Read(task) | Binding::New { task, .. } | Binding::Updated { task, .. } => {
                self.storage(task).span()
            }
        };
        let buffers: SmallVec<[_; 8]> = step.buffers.iter().map(span).collect();
        let scalars: SmallVec<[_; 16]> = step
            .literals
            .iter()
            .map(|&literal| self.literals[literal])
            .collect();
        let callee = |&function: &usize| &*self.functions[function].0 as &dyn Callee;
        let callees: SmallVec<[_; 2]> = step.functions.iter().map(callee).collect();
        let operands = Operands {
            buffers: &buffers,
            scalars: &scalars,
            callees: &callees,
        };

        let name = || {
            let place = (self.place_of)(step.last_output);
            format!("tensor at {}:{}", place.file(), place.line())
        };
        // SAFETY: a new buffer has one element for each point of the kernel, or for each row, and
        // is stored to there. The buffers that are written are new, or have no other reader.
        profile::naming_launches(&name, || unsafe {
            step.launcher.launch(self.stream, KERNEL_NAME, &operands)
        })
    }
}
