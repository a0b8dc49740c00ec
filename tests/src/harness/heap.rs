//! Counts what Rust code takes from the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });
static TAKEN: AtomicU64 = AtomicU64::new(0);
static FREED: AtomicU64 = AtomicU64::new(0);

/// How often this thread has allocated.
pub(crate) fn allocations() -> usize {
    ALLOCATIONS.get()
}

/// The bytes that the process has ever allocated.
pub(crate) fn taken() -> u64 {
    TAKEN.load(Relaxed)
}

/// The bytes that the process holds.
pub(crate) fn live() -> u64 {
    let freed = FREED.load(Relaxed);
    taken().saturating_sub(freed)
}

struct Counting;

#[global_allocator]
static COUNTING: Counting = Counting;

fn count(bytes: usize) {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    TAKEN.fetch_add(bytes as u64, Relaxed);
}

// SAFETY: each call goes to the system's allocator unchanged, and the counters need no memory.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the contract is the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        count(bytes);
        FREED.fetch_add(layout.size() as u64, Relaxed);
        // SAFETY: the contract is the same.
        unsafe { System.realloc(start, layout, bytes) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        FREED.fetch_add(layout.size() as u64, Relaxed);
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(start, layout) }
    }
}
