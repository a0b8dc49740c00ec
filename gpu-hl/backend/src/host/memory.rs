//! Allocations, and the views through which kernels and commands touch them.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::word::Slot;
use super::{NAME, downcast};
use crate::{Error, Result};
use crate::{Memory, Region};

/// Allocations start on a multiple of this, so that no vector straddles two lines of the cache.
const CACHE_LINE: usize = 64;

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

/// Asks Linux to back the bytes with huge pages where whole ones fit. First touching them is then
/// several times as fast. Other systems take no such advice.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if whole > 0 {
            let first = start.wrapping_add(skipped).cast();
            // SAFETY: this advice changes no byte, and a refusal leaves the pages as they are.
            unsafe { libc::madvise(first, whole, libc::MADV_HUGEPAGE) };
        }
    }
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

    fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation> {
        let total = self.total;
        let full = |used| {
            out_of_memory(
                bytes,
                format!("{used} of the machine's {total} bytes are in use"),
            )
        };
        let with = |used: u64| used.checked_add(bytes as u64).filter(|&sum| sum <= total);
        self.used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, with)
            .map_err(full)?;
        Ok(Reservation {
            budget: self.clone(),
            bytes: bytes as u64,
        })
    }
}

/// Bytes that count against a budget until this is dropped.
#[derive(Debug)]
struct Reservation {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Bytes that start as zeros, on a cache line. They are only reached through raw pointers and
/// [`Slot`]s.
#[derive(Debug)]
pub(super) struct Allocation {
    start: NonNull<u8>,
    bytes: usize,
    source: Source,
    reservation: Option<Reservation>,
    /// Whether they are still the zeros that they started as.
    is_untouched: AtomicBool,
}

/// Where an allocation's bytes came from. A caller's may hold anything, and start anywhere.
#[derive(Debug)]
enum Source {
    Allocator(NonNull<u8>, Layout),
    /// They are a caller's, and are not freed.
    Borrowed,
    /// They were a caller's, and are freed with their owner.
    Adopted {
        _owner: Arc<dyn Any + Send + Sync>,
    },
}

// SAFETY: it owns its bytes, and every way to touch them is unsafe and rules out races.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub(super) fn new(bytes: usize) -> Result<Self> {
        let refused = || out_of_memory(bytes, "the system refused them");
        // Asked for the alignment, the allocator would write the zeros itself, even to new pages.
        let layout =
            Layout::array::<u8>(bytes.saturating_add(CACHE_LINE)).map_err(|_| refused())?;
        // SAFETY: the layout's size is not zero.
        let base = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or_else(refused)?;
        let padding = base.addr().get().next_multiple_of(CACHE_LINE) - base.addr().get();
        // SAFETY: the layout has a cache line to spare.
        let start = unsafe { base.add(padding) };
        prefer_huge_pages(start.as_ptr(), bytes);
        Ok(Self {
            start,
            bytes,
            source: Source::Allocator(base, layout),
            reservation: None,
            is_untouched: true.into(),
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
        if let Source::Allocator(base, layout) = self.source {
            // SAFETY: `new` allocated it with this layout.
            unsafe { dealloc(base.as_ptr(), layout) };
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
        Ok(self.touch().start)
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
            source: Source::Borrowed,
            reservation: None,
            is_untouched: false.into(),
        }))
    }

    /// # Safety
    /// The bytes are initialised, live as long as `owner`, and are reached only through the result.
    pub(super) unsafe fn adopt(
        bytes: NonNull<[u8]>,
        owner: Arc<dyn Any + Send + Sync>,
        budget: &Arc<Budget>,
    ) -> Result<Self> {
        Ok(Self(Arc::new(Allocation {
            start: bytes.cast(),
            bytes: bytes.len(),
            source: Source::Adopted { _owner: owner },
            reservation: Some(budget.reserve(bytes.len())?),
            is_untouched: false.into(),
        })))
    }

    pub(super) fn new(bytes: usize, budget: &Arc<Budget>) -> Result<Self> {
        let reservation = budget.reserve(bytes)?;
        let mut allocation = Allocation::new(bytes)?;
        allocation.reservation = Some(reservation);
        Ok(Self(Arc::new(allocation)))
    }

    /// Its bytes, for something that may write them.
    fn touch(&self) -> &Arc<Allocation> {
        self.0.is_untouched.store(false, Ordering::Relaxed);
        &self.0
    }
}

/// Whether no command and no mapping has been given the memory of `region`, so that it is zeros.
pub(super) fn is_untouched(region: Region<'_>) -> bool {
    let HostMemory(allocation) = downcast(region.memory);
    allocation.is_untouched.load(Ordering::Relaxed)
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
            allocation: downcast::<HostMemory>(region.memory).touch().clone(),
            offset: region.offset,
            bytes: region.bytes,
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        self.allocation.view(self.offset, self.bytes)
    }
}
