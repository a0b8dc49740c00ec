//! Lets a program end with work in flight.
//!
//! A driver for processors compiles and runs kernels on this process's threads, and crashes if
//! `exit` destroys its globals under them. So the queues of such a device are finished first,
//! whether they were dropped or not.
//!
//! Exit handlers run newest first, and the driver's compiler adds its own for as long as it runs.
//! The exiting thread's thread-locals are dropped before all of them, so one of those registers our
//! handler anew.

use std::sync::{Arc, Mutex, Once, Weak};

use opencl_sys::cl_command_queue;

use super::library::{Owned, call};
use crate::fork;
use crate::sync::lock;

static QUEUES: Mutex<Vec<Weak<Owned<cl_command_queue>>>> = Mutex::new(Vec::new());

/// Has `queue` finished at exit, if it is still alive then.
pub(super) fn watch(queue: &Arc<Owned<cl_command_queue>>) {
    let mut queues = lock(&QUEUES);
    queues.retain(|queue| queue.strong_count() > 0);
    queues.push(Arc::downgrade(queue));
    static FIRST: Once = Once::new();
    FIRST.call_once(|| drop(Registrar));
    watch_thread();
}

/// For a queue whose new owner may release it.
pub(super) fn unwatch(queue: &Arc<Owned<cl_command_queue>>) {
    lock(&QUEUES).retain(|watched| watched.as_ptr() != Arc::as_ptr(queue));
}

/// Puts our handler first if this thread should be the one to exit.
pub(super) fn watch_thread() {
    thread_local!(static REGISTRAR: Registrar = const { Registrar });
    _ = REGISTRAR.try_with(|_| ());
}

struct Registrar;

impl Drop for Registrar {
    fn drop(&mut self) {
        // SAFETY: the handler does not unwind, and may run any number of times.
        unsafe { libc::atexit(finish_all) };
    }
}

/// Waits for a watched queue.
pub(super) fn finish(queue: &Owned<cl_command_queue>) {
    let library = &queue.library;
    // SAFETY: the queue is live. A failure is not logged, since a logger's thread-locals are gone
    // at exit.
    let _ = unsafe { call!(library.clFinish(queue.raw())) };
}

extern "C" fn finish_all() {
    if !fork::happened() {
        let queues: Vec<_> = lock(&QUEUES).iter().filter_map(Weak::upgrade).collect();
        queues.iter().for_each(|queue| finish(queue));
    }
}
