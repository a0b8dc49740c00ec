//! Names for launches of a kernel that many places share, as those of tensors do.

use std::cell::RefCell;

thread_local! {
    /// What this thread's launches are called for now, in place of their kernels' names.
    static NAME: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, whose launches profiles show under what `name` gives.
#[inline]
pub(crate) fn naming_launches<R>(name: &dyn Fn() -> String, work: impl FnOnce() -> R) -> R {
    /// Takes the name away, after a panic too.
    struct Reset;

    impl Drop for Reset {
        fn drop(&mut self) {
            NAME.set(None);
        }
    }

    let _reset = super::is_on().then(|| {
        NAME.set(Some(name()));
        Reset
    });
    work()
}

/// What a profile calls a launch of `kernel`.
pub(in crate::runtime) fn launch_name(kernel: &str) -> String {
    NAME.with_borrow(|name| name.as_deref().unwrap_or(kernel).into())
}
