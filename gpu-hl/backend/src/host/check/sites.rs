//! What the checker needs to know of a kernel.

use crate::host::code::Address;
use crate::host::layout::Place;
use crate::ir::{AtomicOp, KernelData, Line, Ordering, Scope, Stmt};

pub(in crate::host) struct SiteTable {
    pub(super) kernel: String,
    pub(super) sites: Vec<Site>,
    pub(super) memories: Vec<Memory>,
    /// Those in which lanes can synchronise through atomics: none without a fence or an ordered
    /// atomic.
    pub(super) scopes: Vec<Scope>,
}

/// A buffer, or a shared array with all its views.
pub(super) struct Memory {
    pub is_shared: bool,
    /// A shared array's offset, or a buffer's position among the arguments.
    key: usize,
    /// The bytes of the smallest scalar that it is seen as. No access covers only a part of those.
    pub granule: usize,
}

/// A statement that touches memory which several lanes can reach and one can write.
pub(super) struct Site {
    pub action: Action,
    pub memory: usize,
    /// The bytes in a scalar.
    pub size: usize,
    /// The scalars that a lane touches.
    pub count: usize,
    pub element_bytes: usize,
    pub array: String,
    pub line: Option<Line>,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Load,
    Store,
    Atomic(AtomicOp, Ordering),
}

impl SiteTable {
    pub(in crate::host) fn new(kernel: &KernelData) -> Self {
        let has_fence = |scope| {
            kernel
                .statements()
                .any(|stmt| matches!(*stmt, Stmt::Fence(own) if own == scope))
        };
        let orders = kernel.statements().any(|stmt| match *stmt {
            Stmt::Atomic { ordering, .. } => ordering != Ordering::Relaxed,
            _ => matches!(stmt, Stmt::Fence(_)),
        });
        let narrow = [Scope::Subgroup, Scope::Group]
            .into_iter()
            .filter(|&scope| has_fence(scope));
        Self {
            kernel: kernel.name.clone(),
            sites: Vec::new(),
            memories: Vec::new(),
            scopes: narrow.chain(orders.then_some(Scope::Device)).collect(),
        }
    }

    /// The number of a new site for `stmt`, if it has an access that is watched.
    pub(in crate::host) fn add(
        &mut self,
        kernel: &KernelData,
        stmt: &Stmt,
        address: Address,
    ) -> Option<u32> {
        let (access, count) = stmt.access()?;
        let (is_shared, key) = match address.place {
            Place::Buffer { argument, .. } => (false, argument),
            Place::Shared { offset, .. } => (true, offset),
            _ => return None,
        };
        let action = match *stmt {
            Stmt::Atomic { op, ordering, .. } => Action::Atomic(op, ordering),
            Stmt::Store(..) => Action::Store,
            _ => Action::Load,
        };
        let line = kernel.watched[access.watch()?].clone();
        let info = &kernel.arrays[access.array];
        let size = address.scalar.size();
        let element_bytes = info.layout.size();
        let known = self
            .memories
            .iter()
            .position(|memory| (memory.is_shared, memory.key) == (is_shared, key));
        let memory = known.unwrap_or_else(|| {
            self.memories.push(Memory {
                is_shared,
                key,
                granule: size,
            });
            self.memories.len() - 1
        });
        self.memories[memory].granule = self.memories[memory].granule.min(size);
        self.sites.push(Site {
            action,
            memory,
            size,
            count,
            element_bytes,
            array: info.name.clone(),
            line,
        });
        Some(self.sites.len() as u32 - 1)
    }
}
