//! Room to recurse, however small the caller's stack is.

/// The size of a new stack. Only the pages that are touched are ever backed by memory.
const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on this thread, on a new stack that holds any walk over
/// [`MAX_DEPTH`](super::MAX_DEPTH) levels.
///
/// It takes no lock and starts no thread, so it also works in the child of a fork.
#[cfg(any(all(unix, target_arch = "aarch64"), target_arch = "x86_64"))]
pub fn with_deep_stack<R>(work: impl FnOnce() -> R) -> R {
    let stack = corosensei::stack::DefaultStack::new(STACK_BYTES);
    corosensei::on_stack(stack.expect("there is address space for a stack"), work)
}

/// As on the common targets. `stacker` serves all, but needs a C compiler for the target.
#[cfg(not(any(all(unix, target_arch = "aarch64"), target_arch = "x86_64")))]
pub fn with_deep_stack<R>(work: impl FnOnce() -> R) -> R {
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
