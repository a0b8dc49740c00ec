//! The resources that a launch needs only while it runs.
//!
//! A queue runs its commands in order, so its waiting launches share them. They are freed with the
//! last of those.

use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::memory::{Heap, Resource};
use super::queue::Queue;
use crate::sync::lock;
use crate::{Error, Result};

/// In the order in which a launch takes them.
#[derive(Default)]
pub(super) struct Scratch(Mutex<Vec<Weak<Resource>>>);

/// One launch's turn at a queue's scratch. It is kept until all of the launch's commands have been
/// sent.
pub(super) struct Turn<'a> {
    queue: &'a Queue,
    resources: MutexGuard<'a, Vec<Weak<Resource>>>,
    taken: usize,
}

impl<'a> Turn<'a> {
    pub(super) fn new(queue: &'a Queue) -> Self {
        Self {
            queue,
            resources: lock(&queue.scratch.0),
            taken: 0,
        }
    }

    /// Local memory of at least `bytes`, with any contents, which this turn has not taken before.
    pub(super) fn take(&mut self, bytes: usize) -> Result<Arc<Resource>> {
        if self.taken == self.resources.len() {
            self.resources.push(Weak::new());
        }
        let known = self.resources[self.taken]
            .upgrade()
            .filter(|resource| resource.bytes >= bytes);
        let resource = known.map_or_else(|| self.allocate(bytes), Ok)?;
        self.resources[self.taken] = Arc::downgrade(&resource);
        self.taken += 1;
        Ok(resource)
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<Resource>> {
        let allocate = || Resource::linear(&self.queue.gpu, Heap::Local, bytes);
        match allocate() {
            // Waiting launches may hold smaller ones.
            Err(Error::OutOfMemory { .. }) => {
                crate::Queue::finish(self.queue).and_then(|()| allocate())
            }
            outcome => outcome,
        }
    }
}
