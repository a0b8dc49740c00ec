//! Ties handles to the kernel that made them. A handle is a position in that kernel's tables; in
//! another kernel it would name something else, perhaps memory that is accessed with no check.

use std::cell::Cell;

thread_local! {
    /// How many traces this thread has begun. No handle leaves its thread.
    static BEGUN: Cell<u64> = const { Cell::new(0) };
    static CURRENT: Cell<u64> = const { Cell::new(0) };
}

/// The life of a trace, after which the one around it, if any, is current again.
pub(super) struct Era {
    outer: u64,
}

impl Era {
    pub(super) fn begin() -> Self {
        BEGUN.set(BEGUN.get() + 1);
        Self {
            outer: CURRENT.replace(BEGUN.get()),
        }
    }
}

impl Drop for Era {
    fn drop(&mut self) {
        CURRENT.set(self.outer);
    }
}

/// A `T` that has a meaning only in the trace that was current when it was made.
#[derive(Clone, Copy, Debug)]
pub struct Stamped<T>(T, u64);

impl<T> Stamped<T> {
    pub(in crate::lang) fn new(item: T) -> Self {
        Self(item, current_era())
    }

    pub(in crate::lang) fn get(self) -> T {
        require_current(self.1);
        self.0
    }
}

#[inline(never)]
fn current_era() -> u64 {
    CURRENT.get()
}

#[inline(never)]
fn require_current(era: u64) {
    assert!(
        era == CURRENT.get(),
        "a kernel's value was kept, and is used outside the build that made it"
    );
}
