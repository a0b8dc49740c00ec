//! Allocations, and the views through which kernels and commands touch them.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::word::Slot;
use super::{NAME, downcast};
use crate::{Error, Result};
use crate::{Memory, Region};

pub(super) fn out_of_memory(bytes: usize, detail: impl Into<String>) -> Error {
    Error::out_of_memory(NAME, bytes as u64, detail)
}

/// The bytes of memory that this process can hope for: the machine's, or its container's if that is
/// less.
pub(super) fn installed() -> u64 {
    let limits = [
        "/sys/fs/cgroup/memory.max",
        "/sys/fs/cgroup/memory/memory.limit_in_bytes",
    ];
    let limits = limits
        .iter()
        .filter_map(|path| std::fs::read_to_string(path).ok()?.trim().parse().ok());
    limits.chain(physical()).min().unwrap_or(isize::MAX as u64)
}

#[cfg(unix)]
fn physical() -> Option<u64> {
    // SAFETY: `sysconf` takes any number, and touches no memory of ours.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    u64::try_from(pages)
        .ok()?
        .checked_mul(u64::try_from(size).ok()?)
}

#[cfg(windows)]
fn physical() -> Option<u64> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetPhysicallyInstalledSystemMemory(kibibytes: &mut u64) -> i32;
    }
    let mut kibibytes = 0;
    (GetPhysicallyInstalledSystemMemory(&mut kibibytes) != 0).then_some(kibibytes << 10)
}

/// Counts a device's buffers. A system that overcommits would grant more than it has, and later
/// kill the process.
#[derive(Debug)]
pub(super) struct Budget {
    total: u64,
    used: AtomicU64,
}

impl Budget {
    pub(super) fn new(total: u64) -> Arc<Self> {
        Arc::new(Self {
            total,
            used: AtomicU64::new(0),
        })
    }

    pub(super) fn free(&self) -> u64 {
        self.total - self.used.load(Ordering::Relaxed)
    }
}

/// Bytes that start as zeros, on a multiple of 16. They are only reached through raw pointers and
/// [`Slot`]s.
#[derive(Debug)]
pub(super) struct Allocation {
    start: NonNull<u8>,
    bytes: usize,
    budget: Option<Arc<Budget>>,
    /// Whether they are a caller's instead, which may be unaligned and are not freed.
    borrowed: bool,
}

// SAFETY: it owns its bytes, and every way to touch them is unsafe and rules out races.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub(super) fn new(bytes: usize) -> Result<Self> {
        // SAFETY: the layout's size is not zero.
        let start =
            Self::layout(bytes).and_then(|layout| NonNull::new(unsafe { alloc_zeroed(layout) }));
        Ok(Self {
            start: start.ok_or_else(|| out_of_memory(bytes, "the system refused them"))?,
            bytes,
            budget: None,
            borrowed: false,
        })
    }

    /// A copy of a few bytes.
    pub(super) fn holding(bytes: &[u8]) -> Self {
        let refused = |_| std::alloc::handle_alloc_error(Layout::for_value(bytes));
        let copy = Self::new(bytes.len()).unwrap_or_else(refused);
        // SAFETY: the allocation is as long as `bytes`, and nothing else has it yet.
        unsafe {
            copy.start
                .as_ptr()
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        copy
    }

    fn layout(bytes: usize) -> Option<Layout> {
        Layout::from_size_align(bytes.max(1), 16).ok()
    }

    pub(super) fn view(&self, offset: usize, bytes: usize) -> View<'_> {
        assert!(
            offset <= self.bytes && bytes <= self.bytes - offset,
            "a region lies outside its memory"
        );
        View {
            allocation: self,
            offset,
            bytes,
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(layout) = Self::layout(self.bytes).filter(|_| !self.borrowed) {
            // SAFETY: `new` allocated it with this layout.
            unsafe { dealloc(self.start.as_ptr(), layout) };
        }
        if let Some(budget) = &self.budget {
            budget.used.fetch_sub(self.bytes as u64, Ordering::Relaxed);
        }
    }
}

/// Bytes that are known to lie within an allocation.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    allocation: &'a Allocation,
    offset: usize,
    bytes: usize,
}

impl<'a> View<'a> {
    pub(super) fn start(self) -> *mut u8 {
        self.allocation.start.as_ptr().wrapping_add(self.offset)
    }

    pub(super) fn bytes(self) -> usize {
        self.bytes
    }

    /// # Safety
    /// While the result is in use, if any thread writes these bytes and another touches them, both
    /// do so through atomics of one size.
    pub(super) unsafe fn slots<S: Slot>(self) -> &'a [S] {
        assert!(
            self.start().addr().is_multiple_of(size_of::<S>()),
            "a region is not aligned to its scalars"
        );
        // SAFETY: the bytes are allocated, initialised and aligned, a slot takes any bits and
        // allows shared writes, and the caller rules out races.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.bytes / size_of::<S>()) }
    }
}

#[derive(Debug)]
pub(super) struct HostMemory(Arc<Allocation>);

impl Memory for HostMemory {
    unsafe fn map(&self, _: bool) -> Result<NonNull<u8>> {
        Ok(self.0.start)
    }
}

impl HostMemory {
    /// # Safety
    /// The bytes are initialised, and are reached only through the result for as long as it or a
    /// command uses them.
    pub(super) unsafe fn borrow(start: NonNull<u8>, bytes: usize) -> Self {
        Self(Arc::new(Allocation {
            start,
            bytes,
            budget: None,
            borrowed: true,
        }))
    }

    pub(super) fn new(bytes: usize, budget: &Arc<Budget>) -> Result<Self> {
        let total = budget.total;
        let full = |used| {
            out_of_memory(
                bytes,
                format!("{used} of the machine's {total} bytes are in use"),
            )
        };
        let with = |used: u64| used.checked_add(bytes as u64).filter(|&sum| sum <= total);
        budget
            .used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, with)
            .map_err(full)?;
        let refund = |_: &Error| _ = budget.used.fetch_sub(bytes as u64, Ordering::Relaxed);
        let mut allocation = Allocation::new(bytes).inspect_err(refund)?;
        allocation.budget = Some(budget.clone());
        Ok(Self(Arc::new(allocation)))
    }
}

/// A region that keeps its memory alive, for a command that runs later.
pub(super) struct OwnedRegion {
    allocation: Arc<Allocation>,
    offset: usize,
    bytes: usize,
}

impl OwnedRegion {
    pub(super) fn new(region: Region<'_>) -> Self {
        Self {
            allocation: downcast::<HostMemory>(region.memory).0.clone(),
            offset: region.offset,
            bytes: region.bytes,
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        self.allocation.view(self.offset, self.bytes)
    }
}
