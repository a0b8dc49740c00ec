//! Room to recurse, however small the caller's stack is.

use std::cell::Cell;

/// The size of a deep stack. Only the pages that are touched are ever backed by memory.
const STACK_BYTES: usize = 64 << 20;

thread_local! {
    /// Whether this thread is on a deep stack already.
    static IS_DEEP: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on this thread, on a stack that holds any walk over
/// [`MAX_DEPTH`](super::MAX_DEPTH) levels.
///
/// It waits for no lock and starts no thread, so it also works in the child of a fork.
pub fn with_deep_stack<R>(work: impl FnOnce() -> R) -> R {
    /// Clears the mark when the work returns or panics.
    struct Leave;

    impl Drop for Leave {
        fn drop(&mut self) {
            IS_DEEP.set(false);
        }
    }

    if IS_DEEP.replace(true) {
        return work();
    }
    let _leave = Leave;
    on_another_stack(work)
}

#[cfg(any(all(unix, target_arch = "aarch64"), target_arch = "x86_64"))]
fn on_another_stack<R>(work: impl FnOnce() -> R) -> R {
    use corosensei::stack::DefaultStack;

    // One stack is kept between calls. Mapping new ones would add half to the time that a cached
    // kernel takes to load.
    static SPARE: std::sync::Mutex<Option<DefaultStack>> = std::sync::Mutex::new(None);

    let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.take());
    let mut stack = spare.unwrap_or_else(|| {
        DefaultStack::new(STACK_BYTES).expect("there is address space for a stack")
    });
    let result = corosensei::on_stack(&mut stack, work);
    if let Ok(mut spare) = SPARE.try_lock() {
        spare.get_or_insert(stack);
    }
    result
}

/// As on the common targets. `stacker` serves all, but needs a C compiler for the target.
#[cfg(not(any(all(unix, target_arch = "aarch64"), target_arch = "x86_64")))]
fn on_another_stack<R>(work: impl FnOnce() -> R) -> R {
    stacker::grow(STACK_BYTES, work)
}

#[test]
fn a_small_thread_can_recurse_deeply_even_after_a_panic() {
    fn descend(levels: u32) -> u32 {
        let frame = std::hint::black_box([1u8; 4096]);
        if levels == 0 {
            0
        } else {
            descend(levels - 1) + u32::from(std::hint::black_box(&frame)[0])
        }
    }
    let thread = std::thread::Builder::new().stack_size(64 << 10).spawn(|| {
        assert!(
            std::panic::catch_unwind(|| with_deep_stack(|| std::panic::resume_unwind(
                Box::new(())
            )))
            .is_err()
        );
        with_deep_stack(|| descend(1000) + with_deep_stack(|| descend(1000)))
    });
    assert_eq!(thread.unwrap().join().unwrap(), 2000);
}
