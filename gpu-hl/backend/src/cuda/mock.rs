//! A CUDA driver made of functions in this file, for tests that have no GPU.
//!
//! The tests of `gpu-hl` include this file too, so it names nothing of its own crate.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut, without_provenance_mut};

use cuda_sys::driver::{CUcontext, CUdevice_attribute, CUresult, Driver};
use gpu_hl_compiler::codegen::{Report, Tag};

const CONTEXT: CUcontext = without_provenance_mut(0xc0);

thread_local! {
    pub(super) static FLAGS: Cell<c_uint> = const { Cell::new(0x80) };
    pub(super) static IS_INTEGRATED: Cell<bool> = const { Cell::new(false) };
    pub(super) static CURRENT: Cell<CUcontext> = const { Cell::new(null_mut()) };
    /// For each launch of `saxpy`, its arguments with the record replaced by its claim.
    pub(super) static LAUNCHES: RefCell<Vec<[u64; 7]>> = const { RefCell::new(Vec::new()) };
    /// The calls that were made without the context.
    pub(super) static STRAYS: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

/// A table whose functions succeed after running their bodies.
macro_rules! table {
    ($table:ident, $hidden:expr, $($name:ident($($argument:tt: $type:ty),*) $body:block)*) => {{
        $(
            #[allow(non_snake_case, unsafe_op_in_unsafe_fn)]
            unsafe extern "system" fn $name($($argument: $type),*) -> c_uint {
                $body
                0
            }
        )*
        let lookup = move |name: &str| match name {
            _ if name == $hidden => null(),
            $(stringify!($name) => $name as *const c_void,)*
            _ => null(),
        };
        // SAFETY: each function has the signature of its name.
        unsafe { $table::from_lookup(lookup) }
    }};
}

pub(super) use table;

fn needs_context(call: &'static str) {
    if CURRENT.get() != CONTEXT {
        STRAYS.with_borrow_mut(|strays| strays.push(call));
    }
}

/// Memory that starts as junk, and is never freed.
fn allocate(bytes: usize) -> *mut c_void {
    vec![u64::MAX; bytes.div_ceil(8)].leak().as_mut_ptr().cast()
}

/// One device with host memory for its own, where every launch is of `saxpy` and fails its check if
/// its step is odd.
pub(super) fn driver(hidden: &'static str) -> Driver {
    type Handle = *mut c_void;
    table! { Driver, hidden,
        cuInit(_: c_uint) {}
        cuDriverGetVersion(version: *mut c_int) { *version = 12080 }
        cuDeviceGetCount(count: *mut c_int) { *count = 1 }
        cuDeviceGet(_: *mut c_int, _: c_int) {}
        cuDeviceGetName(name: *mut c_char, _: c_int, _: c_int) { name.copy_from(c"Mock".as_ptr(), 5) }
        cuDeviceTotalMem_v2(bytes: *mut usize, _: c_int) { *bytes = 1 << 20 }
        cuDeviceGetAttribute(value: *mut c_int, which: CUdevice_attribute, _: c_int) {
            *value = match which {
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => 8,
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED => IS_INTEGRATED.get().into(),
                _ => 9,
            }
        }
        cuDevicePrimaryCtxRetain(context: *mut CUcontext, _: c_int) { *context = CONTEXT }
        cuDevicePrimaryCtxRelease_v2(_: c_int) {}
        cuCtxGetCurrent(context: *mut CUcontext) { *context = CURRENT.get() }
        cuCtxSetCurrent(context: CUcontext) { CURRENT.set(context) }
        cuDevicePrimaryCtxGetState(_: c_int, flags: *mut c_uint, _: *mut c_int) { *flags = FLAGS.get() | 8 }
        cuDevicePrimaryCtxSetFlags_v2(_: c_int, flags: c_uint) { FLAGS.set(flags) }
        cuCtxGetLimit(value: *mut usize, limit: c_uint) {
            needs_context("cuCtxGetLimit");
            if limit == 3 {
                return CUresult::CUDA_ERROR_UNSUPPORTED_LIMIT.0;
            }
            *value = 1024;
        }
        cuMemGetInfo_v2(free: *mut usize, total: *mut usize) { (*free, *total) = (4000, 1 << 20) }
        cuMemAlloc_v2(address: *mut u64, bytes: usize) {
            needs_context("cuMemAlloc");
            if bytes > 4000 {
                return CUresult::CUDA_ERROR_OUT_OF_MEMORY.0;
            }
            *address = allocate(bytes) as u64;
        }
        cuMemFree_v2(_: u64) { needs_context("cuMemFree") }
        cuMemHostAlloc(host: *mut Handle, bytes: usize, _: c_uint) { *host = allocate(bytes) }
        cuMemHostGetDevicePointer_v2(address: *mut u64, host: Handle, _: c_uint) { *address = host as u64 }
        cuMemFreeHost(_: Handle) { needs_context("cuMemFreeHost") }
        cuMemcpyAsync(to: u64, from: u64, bytes: usize, _: Handle) { (to as *mut u8).copy_from(from as *const u8, bytes) }
        cuCtxGetStreamPriorityRange(_: *mut c_int, _: *mut c_int) {}
        cuStreamCreateWithPriority(_: *mut Handle, _: c_uint, _: c_int) { needs_context("cuStreamCreate") }
        cuStreamDestroy_v2(_: Handle) { needs_context("cuStreamDestroy") }
        cuModuleLoadData(_: *mut Handle, _: *const c_void) { needs_context("cuModuleLoadData") }
        cuModuleGetFunction(_: *mut Handle, _: Handle, _: *const c_char) {}
        cuModuleUnload(_: Handle) { needs_context("cuModuleUnload") }
        cuFuncGetAttribute(value: *mut c_int, _: c_uint, _: Handle) { *value = 768 }
        cuLaunchKernel(
            _: Handle, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: Handle,
            params: *mut Handle, _: *mut Handle
        ) {
            needs_context("cuLaunchKernel");
            let mut words: [u64; 7] = std::array::from_fn(|i| *(*params.add(i)).cast());
            let tag = words[6] as u32;
            let [claim, report] = &mut *(words[5] as *mut [u64; 2]).add((tag % Tag::REPORTS) as usize);
            let report = &mut *(*report as *mut Report);
            words[5] = *claim;
            if (tag / Tag::REPORTS - 1) % 2 == 1 {
                if std::mem::replace(claim, tag.into()) == 0 {
                    *report = Report { first_tag: tag, site: 1, index: 5, length: 3, ..Report::default() };
                }
                report.last_tag = tag;
            }
            LAUNCHES.with_borrow_mut(|launches| launches.push(words));
        }
    }
}
