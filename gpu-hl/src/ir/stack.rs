//! Room to recurse, however small the caller's stack is.

use std::cell::Cell;

/// Only touched pages are ever backed by memory.
const STACK_BYTES: usize = 64 << 20;

thread_local!(static IS_DEEP: Cell<bool> = const { Cell::new(false) });

/// Runs `work` on a stack that holds any walk over [`MAX_DEPTH`](super::MAX_DEPTH) levels.
///
/// If the system refuses such a stack, it runs on the caller's, which serves all but the deepest
/// kernels.
pub(crate) fn with_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    if IS_DEEP.get() {
        work()
    } else {
        on_new_stack(|| marked_as_deep(work))
    }
}

/// As [`with_deep_stack`], for work that cannot leave this thread. Where a thread cannot change
/// stacks, it keeps the caller's.
pub(crate) fn with_deep_stack_here<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
    if !IS_DEEP.get() {
        return on_new_stack(|| marked_as_deep(work));
    }
    work()
}

fn marked_as_deep<R>(work: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_DEEP.set(false);
        }
    }
    IS_DEEP.set(true);
    let _leave = Leave;
    work()
}

/// Stays on this thread. Starting others and waiting for their turn would be most of the time of a
/// cached kernel.
#[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
fn on_new_stack<R>(work: impl FnOnce() -> R) -> R {
    use corosensei::stack::DefaultStack;

    // It is never waited for, since a fork can leave it locked.
    static SPARE: std::sync::Mutex<Option<DefaultStack>> = std::sync::Mutex::new(None);
    let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.take());
    let Some(mut stack) = spare.or_else(|| DefaultStack::new(STACK_BYTES).ok()) else {
        return work();
    };
    let result = corosensei::on_stack(&mut stack, work);
    if let Ok(mut spare) = SPARE.try_lock() {
        spare.get_or_insert(stack);
    }
    result
}

#[cfg(not(all(unix, any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn on_new_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let mut work = Some(work);
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("gpu-hl compile".into());
        let run = || work.take().map(|work| work());
        let spawned = thread.stack_size(STACK_BYTES).spawn_scoped(scope, run);
        spawned.ok().map(|thread| thread.join())
    });
    match (outcome, work) {
        (Some(Ok(Some(result))), _) => result,
        (Some(Err(panic)), _) => std::panic::resume_unwind(panic),
        (_, Some(work)) => work(),
        (_, None) => unreachable!("work that was taken has a result"),
    }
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
