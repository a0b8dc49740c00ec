//! The C interface: the state behind the handles, and the guard that every call passes through.
//!
//! A parameter that may be null is an `Option` of a reference, which has the ABI of a pointer.
#![allow(non_snake_case)]

mod compiler;
mod context;
mod device;
mod extensions;
mod launch;
mod module;
mod queue;
mod resource;

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cal_sys::{CALdevice, CALresult};

use context::Context;
use resource::Resource;

struct Failure(CALresult, String);

type Result<T = ()> = std::result::Result<T, Failure>;

/// Where a call puts a result.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

macro_rules! failure {
    ($code:ident, $($message:tt)+) => {
        $crate::driver::Failure(cal_sys::CALresult::$code, format!($($message)+))
    };
}
macro_rules! ensure {
    ($condition:expr, $($failure:tt)+) => {
        if !$condition {
            return Err($crate::driver::failure!($($failure)+));
        }
    };
}
use {ensure, failure};

/// Objects of one kind. No handle is used twice, or for two kinds, so a stale or mistaken one is
/// always caught.
struct Handles<T> {
    kind: &'static str,
    items: HashMap<u32, T>,
}

fn new_handle() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl<T> Handles<T> {
    fn new(kind: &'static str) -> Self {
        Self {
            kind,
            items: HashMap::new(),
        }
    }

    fn add(&mut self, item: T) -> u32 {
        let handle = new_handle();
        self.items.insert(handle, item);
        handle
    }

    fn get(&mut self, handle: u32) -> Result<&mut T> {
        self.items
            .get_mut(&handle)
            .ok_or_else(|| unknown(self.kind, handle))
    }

    fn remove(&mut self, handle: u32) -> Result<T> {
        self.items
            .remove(&handle)
            .ok_or_else(|| unknown(self.kind, handle))
    }
}

fn unknown(kind: &str, handle: u32) -> Failure {
    failure!(
        CAL_RESULT_BAD_HANDLE,
        "{handle} is not the handle of a live {kind}"
    )
}

/// All that lives between `calInit` and `calShutdown`.
struct Driver {
    device: Option<CALdevice>,
    contexts: Handles<Context>,
    resources: Handles<Resource>,
    /// The bytes taken from each `Heap`.
    used: [u64; 4],
}

/// Nothing waits for the device while it holds this.
static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_driver<T>(body: impl FnOnce(&mut Driver) -> Result<T>) -> Result<T> {
    body(
        lock(&DRIVER)
            .as_mut()
            .ok_or_else(|| failure!(CAL_RESULT_NOT_INITIALIZED, "calInit has not been called"))?,
    )
}

thread_local! {
    /// The last errors of the runtime and of the compiler.
    static ERRORS: RefCell<[CString; 2]> = RefCell::default();
}

#[derive(Clone, Copy)]
enum Library {
    Runtime,
    Compiler,
}

impl Library {
    /// Runs the body of an exported function. No panic gets past this.
    fn call(self, body: impl FnOnce() -> Result) -> CALresult {
        let outcome = panic::catch_unwind(AssertUnwindSafe(body));
        self.report(
            outcome.unwrap_or_else(|panic| {
                Err(Failure(CALresult::CAL_RESULT_ERROR, describe(&*panic)))
            }),
        )
    }

    fn report(self, outcome: Result) -> CALresult {
        let Err(Failure(code, message)) = outcome else {
            return CALresult::CAL_RESULT_OK;
        };
        if code != CALresult::CAL_RESULT_PENDING {
            if std::env::var_os("SOFT_CAL_LOG").is_some() {
                let _ = writeln!(io::stderr(), "soft-cal: {code:?}: {message}");
            }
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // A C++ program's static destructors call in after the thread's own storage is gone.
            let _ = ERRORS.try_with(|errors| errors.borrow_mut()[self as usize] = message);
        }
        code
    }

    /// The text lasts until this thread's next error.
    fn error(self) -> *const c_char {
        ERRORS
            .try_with(|errors| errors.borrow()[self as usize].as_ptr())
            .unwrap_or(c"".as_ptr())
    }
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let message = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    format!("a bug in soft-cal: {}", message.unwrap_or("it panicked"))
}

/// A call of the runtime that does all its work under the lock.
fn runtime(body: impl FnOnce(&mut Driver) -> Result) -> CALresult {
    Library::Runtime.call(|| with_driver(body))
}

fn present<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| failure!(CAL_RESULT_INVALID_PARAMETER, "a pointer is null"))
}

/// The place for a result, which holds zeros if the call fails.
fn cleared<T: Default>(out: Out<'_, T>) -> Result<&mut T> {
    Ok(present(out)?.write(T::default()))
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn text(text: *const c_char) -> Result<String> {
    present((!text.is_null()).then_some(()))?;
    // SAFETY: the caller vouches for it, and it is not null.
    Ok(unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned())
}

/// # Safety
/// `items` must be null or point to `count` of them.
unsafe fn list<'a, T>(items: *const T, count: u32) -> Result<&'a [T]> {
    ensure!(
        !items.is_null() && count > 0,
        CAL_RESULT_INVALID_PARAMETER,
        "a list is null or empty"
    );
    // SAFETY: the caller vouches for it, and it is not null.
    Ok(unsafe { std::slice::from_raw_parts(items, count as usize) })
}

/// The version of the last Catalyst drivers that documented CAL, with a build that none had.
fn version(parts: [Out<u32>; 3]) -> Result {
    parts
        .into_iter()
        .zip([1, 4, 9999])
        .try_for_each(|(out, value)| cleared(out).map(|out| *out = value))
}

#[unsafe(no_mangle)]
extern "system" fn calGetVersion(major: Out<u32>, minor: Out<u32>, build: Out<u32>) -> CALresult {
    Library::Runtime.call(|| version([major, minor, build]))
}

#[unsafe(no_mangle)]
extern "system" fn calGetErrorString() -> *const c_char {
    Library::Runtime.error()
}

#[unsafe(no_mangle)]
extern "system" fn calInit() -> CALresult {
    Library::Runtime.call(|| {
        let mut driver = lock(&DRIVER);
        ensure!(
            driver.is_none(),
            CAL_RESULT_ALREADY,
            "calInit has already been called"
        );
        let contexts = Handles::new("context");
        let resources = Handles::new("resource");
        *driver = Some(Driver {
            device: None,
            contexts,
            resources,
            used: [0; 4],
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calShutdown() -> CALresult {
    Library::Runtime.call(|| {
        let driver = lock(&DRIVER).take();
        ensure!(
            driver.is_some(),
            CAL_RESULT_NOT_INITIALIZED,
            "calInit has not been called"
        );
        Ok(())
    })
}
