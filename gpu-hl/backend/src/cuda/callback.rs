//! Runs a closure from a stream.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::mpsc;

use cuda_sys::driver::{CUstream, Driver};

use super::library::call;
use crate::Closure;
use crate::Result;

/// # Safety
/// `stream` is live and of the current context.
pub(super) unsafe fn enqueue(cu: &Driver, stream: CUstream, closure: Closure) -> Result<()> {
    let data = Box::into_raw(Box::new(closure));
    // SAFETY: `run` takes the box back, at most once. If the driver refuses, it never calls `run`.
    unsafe {
        call!(cu.cuLaunchHostFunc(stream, Some(run), data.cast()))
            .inspect_err(|_| drop(Box::from_raw(data)))
    }
}

thread_local! {
    /// Present while this thread runs a closure.
    static POSTPONED: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// If this thread is running a closure, keeps what `object` makes until the stream has gone on.
/// Freeing it now could wait for a lock of the driver's, which another thread holds while it waits
/// for the stream.
pub(super) fn postpone<T: Any>(object: impl FnOnce() -> T) -> bool {
    let keep = |list: &RefCell<Option<Vec<_>>>| {
        list.borrow_mut()
            .as_mut()
            .map(|list| list.push(Box::new(object()) as _))
    };
    POSTPONED.try_with(keep).is_ok_and(|kept| kept.is_some())
}

/// The driver's own thread must not call the driver, as a destructor in the closure might. So
/// another runs it.
unsafe extern "system" fn run(data: *mut c_void) {
    // SAFETY: `enqueue` gave up this box.
    let (closure, (running, ended)) = (
        *unsafe { Box::from_raw(data.cast::<Closure>()) },
        mpsc::channel::<()>(),
    );
    let serve = move || {
        POSTPONED.set(Some(Vec::new()));
        closure();
        let _postponed = POSTPONED.take();
        drop(running);
    };
    // If there can be no thread, the closure is leaked, and the runtime reports that it never ran.
    let serve = ManuallyDrop::new(serve);
    if std::thread::Builder::new()
        .name("gpu-hl closure".into())
        .spawn(move || ManuallyDrop::into_inner(serve)())
        .is_ok()
    {
        _ = ended.recv();
    }
}
