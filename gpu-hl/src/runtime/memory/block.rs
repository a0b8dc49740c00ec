//! Untyped memory, at three levels.
//!
//! - A [`Block`] is what a driver allocated. A pool reuses it for one buffer after another. The
//!   work in flight is tracked here, because that can outlast a buffer.
//! - An [`Allocation`] is one buffer's use of a block. Taint is kept here, because a new buffer is
//!   always clean.
//! - A [`Span`] is some bytes of an allocation, and is what commands name.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use crate::backend::{Memory, Region};
use crate::runtime::order::{AdmissionCache, Taint, Tracker};
use crate::runtime::profile::{self, ActivityKind};
use crate::runtime::{Device, closure};
use crate::sync::{get_mut, lock};
use crate::{MemoryKind, Result};

/// One allocation by the driver. Its tracker goes with it through the pool, and dropping it waits
/// for its uses.
#[derive(Debug)]
pub(super) struct Block {
    /// Absent only while it is dropped.
    memory: Option<Box<dyn Memory>>,
    /// What owns the bytes, if the driver does not. It is dropped after `memory`.
    held: Option<Box<dyn Any + Send + Sync>>,
    kind: MemoryKind,
    pub size: usize,
    /// Whether it goes back to the pool of its kind.
    pub pooled: bool,
    /// Whether its memory was a caller's vector. Commands keep that alive, so a drop need not wait.
    pub adopted: bool,
    tracker: Mutex<Tracker>,
}

impl Block {
    pub(super) fn new(memory: Box<dyn Memory>, kind: MemoryKind, size: usize) -> Box<Self> {
        Box::new(Self {
            memory: Some(memory),
            held: None,
            kind,
            size,
            pooled: false,
            adopted: false,
            tracker: Mutex::default(),
        })
    }

    /// Has `make` get a block, and tells the profile of it.
    #[inline]
    pub(super) fn observe(
        kind: MemoryKind,
        bytes: usize,
        make: impl FnOnce() -> Result<Box<Self>>,
    ) -> Result<Box<Self>> {
        profile::on_host(
            ActivityKind::Allocation,
            &format_args!("{kind} memory"),
            bytes,
            make,
        )
    }

    pub(super) fn holding(mut self: Box<Self>, held: Box<dyn Any + Send + Sync>) -> Box<Self> {
        self.held = Some(held);
        self
    }

    pub(super) fn tracker(&mut self) -> &mut Tracker {
        get_mut(&mut self.tracker)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if closure::must_not_wait() && self.memory.is_some() {
            let memory = self.memory.take();
            let held = self.held.take();
            let tracker = std::mem::take(&mut self.tracker);
            let moved = Self {
                memory,
                held,
                tracker,
                ..*self
            };
            return closure::drop_elsewhere(move || drop(moved));
        }
        let is_idle = self.adopted || self.tracker().drain();
        let is_held_by_work = || {
            self.memory
                .as_ref()
                .is_some_and(|memory| memory.is_held_by_work())
        };
        if !is_idle && !is_held_by_work() {
            tracing::error!(
                "work may still be using {} bytes of {} memory, so they are leaked",
                self.size,
                self.kind
            );
            std::mem::forget((self.memory.take(), self.held.take()));
        }
    }
}

/// A block that is in use. If it came from a pool, it goes back when this is dropped.
#[derive(Debug)]
pub(super) struct Allocation {
    /// Absent only while it is dropped.
    block: Option<Box<Block>>,
    bytes: usize,
    /// No other allocation has ever had it, and it is not 0. It changes with what kernels may do to
    /// this one.
    serial: AtomicU64,
    admission_cache: AdmissionCache,
    /// Made at its first use.
    taint: OnceLock<Arc<Taint>>,
    write_only: AtomicBool,
    /// Whether it holds a tensor, which a replay of a graph must not change.
    holds_a_value: AtomicBool,
    /// Whether its memory has been given to the caller.
    disowned: AtomicBool,
    device: Device,
}

impl Allocation {
    /// The first `bytes` of `block`.
    pub(super) fn new(device: &Device, block: Box<Block>, bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            block: Some(block),
            bytes,
            serial: new_serial().into(),
            admission_cache: AdmissionCache::default(),
            taint: OnceLock::new(),
            write_only: false.into(),
            holds_a_value: false.into(),
            disowned: false.into(),
            device: device.clone(),
        })
    }

    pub(super) fn span(self: &Arc<Self>) -> Span<'_> {
        Span {
            allocation: self,
            offset: 0,
            bytes: self.bytes,
        }
    }

    /// Frees the block and gives what it held, if it holds anything and no work uses it. This is
    /// then of no more use.
    pub(super) fn take_held(&mut self) -> Option<Box<dyn Any + Send + Sync>> {
        self.block
            .take_if(|block| block.held.is_some())?
            .held
            .take()
    }
}

fn new_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let disowned = *self.disowned.get_mut();
        let release = move |device: &Device, mut block: Box<Block>| {
            if disowned {
                std::mem::forget(block.memory.take());
            }
            match block.kind {
                _ if !block.pooled => drop(block),
                MemoryKind::Pinned => device.pinned_pool().put(block, true),
                _ => {
                    // Kept vectors would pile up, since the next one brings its own memory.
                    let is_reusable = !disowned && !block.adopted;
                    device.pool().put(block, is_reusable);
                }
            }
        };
        match self.block.take() {
            Some(block) if closure::must_not_wait() => {
                let device = self.device.clone();
                closure::drop_elsewhere(move || release(&device, block));
            }
            Some(block) => release(&self.device, block),
            None => {}
        }
    }
}

/// A [`Span`] that keeps its allocation.
#[derive(Clone, Debug)]
pub(in crate::runtime) struct OwnedSpan {
    allocation: Arc<Allocation>,
    offset: usize,
    bytes: usize,
}

impl OwnedSpan {
    /// All the `bytes` of `memory`, which needs no clearing and is freed once nothing keeps it.
    pub(in crate::runtime) fn unpooled(
        device: &Device,
        memory: Box<dyn Memory>,
        kind: MemoryKind,
        bytes: usize,
    ) -> Self {
        Allocation::new(device, Block::new(memory, kind, bytes), bytes)
            .span()
            .keep()
    }

    /// It is the whole of its allocation, and nothing else holds that.
    pub(in crate::runtime) fn into_buffer<T: crate::Element>(self) -> super::Buffer<T> {
        super::Buffer::new(self.allocation)
    }

    pub(in crate::runtime) fn borrow(&self) -> Span<'_> {
        Span {
            allocation: &self.allocation,
            offset: self.offset,
            bytes: self.bytes,
        }
    }
}

/// Some bytes of an allocation. It does not say whether they may be written: whoever holds it must
/// know.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a> {
    allocation: &'a Arc<Allocation>,
    pub(in crate::runtime) offset: usize,
    pub(in crate::runtime) bytes: usize,
}

impl<'a> Span<'a> {
    #[inline]
    pub(crate) fn device(self) -> &'a Device {
        &self.allocation.device
    }

    pub(crate) fn size(self) -> usize {
        self.bytes
    }

    #[inline]
    pub(in crate::runtime) fn kind(self) -> MemoryKind {
        self.block().kind
    }

    #[inline]
    pub(in crate::runtime) fn admission_cache(self) -> &'a AdmissionCache {
        &self.allocation.admission_cache
    }

    #[inline]
    pub(in crate::runtime) fn taint(self) -> &'a Arc<Taint> {
        self.allocation.taint.get_or_init(Arc::default)
    }

    /// Keeps faults from ever tainting its allocation, which holds the same whatever the launches
    /// that write it meet.
    pub(crate) fn exempt_from_taint(self) {
        self.taint().exempt();
    }

    /// Whether it lies in device memory that another library owns, and so must not be written.
    pub(crate) fn is_imported(self) -> bool {
        self.kind() == MemoryKind::Device && self.block().held.is_some()
    }

    pub(in crate::runtime) fn is_whole(self) -> bool {
        self.bytes == self.allocation.bytes
    }

    #[inline]
    pub(in crate::runtime) fn serial(self) -> u64 {
        self.allocation.serial.load(Relaxed)
    }

    /// A number that no other living allocation has. Unlike the serial, it stays when a buffer
    /// becomes write-only.
    pub(in crate::runtime) fn identity(self) -> usize {
        Arc::as_ptr(self.allocation).addr()
    }

    /// How many buffers and owned spans keep its allocation.
    pub(in crate::runtime) fn owners(self) -> usize {
        Arc::strong_count(self.allocation)
    }

    pub(in crate::runtime) fn keep(self) -> OwnedSpan {
        OwnedSpan {
            allocation: self.allocation.clone(),
            offset: self.offset,
            bytes: self.bytes,
        }
    }

    #[inline]
    pub(in crate::runtime) fn is_write_only(self) -> bool {
        self.allocation.write_only.load(Relaxed)
    }

    /// Says whether its allocation holds a tensor. No graph may then be recorded that writes it.
    pub(crate) fn set_holds_a_value(self, holds: bool) {
        self.allocation.holds_a_value.store(holds, Relaxed);
    }

    pub(in crate::runtime) fn holds_a_value(self) -> bool {
        self.allocation.holds_a_value.load(Relaxed)
    }

    /// Leaves its memory to the caller, once it is dropped.
    pub(in crate::runtime) fn disown(self) {
        self.allocation.disowned.store(true, Relaxed);
    }

    pub(super) fn set_write_only(self) {
        self.allocation.write_only.store(true, Relaxed);
        self.allocation.serial.store(new_serial(), Relaxed);
    }

    /// # Panics
    /// If the part is not within this span.
    pub(crate) fn part(self, offset: usize, bytes: usize) -> Self {
        assert!(
            offset <= self.bytes && bytes <= self.bytes - offset,
            "a part lies within its span"
        );
        Self {
            offset: self.offset + offset,
            bytes,
            ..self
        }
    }

    pub(in crate::runtime) fn range(self) -> Range<usize> {
        self.offset..self.offset + self.bytes
    }

    pub(in crate::runtime) fn tracker(self) -> MutexGuard<'a, Tracker> {
        lock(&self.block().tracker)
    }

    #[inline]
    pub(in crate::runtime) fn region(self) -> Region<'a> {
        self.block_region(self.range())
    }

    /// Any bytes of the block that this lies in.
    #[inline]
    pub(in crate::runtime) fn block_region(self, bytes: Range<usize>) -> Region<'a> {
        let memory = self
            .block()
            .memory
            .as_deref()
            .expect("a block has its memory until it is dropped");
        Region {
            memory,
            offset: bytes.start,
            bytes: bytes.len(),
        }
    }

    #[inline]
    fn block(self) -> &'a Block {
        self.allocation
            .block
            .as_deref()
            .expect("an allocation has its block until it is dropped")
    }
}
