//! Ranges and marks for NVIDIA's profilers.
//!
//! NVTX 3 has no library. A tool names its own in `NVTX_INJECTION64_PATH`; the program loads that,
//! and offers it tables of empty slots, which the tool fills with its functions. This module is the
//! program's side.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

const VERSION: u16 = 3;

/// The number of slots in each of NVTX's modules, from number 1, which is the core. Slot 0 of each
/// is unused.
const MODULE_SLOTS: [usize; 6] = [16, 9, 15, 7, 16, 7];
const MOST_SLOTS: usize = 16;

const MARK_EX: usize = 1;
const RANGE_START_EX: usize = 4;
const RANGE_END: usize = 7;
const NAME_OS_THREAD_A: usize = 14;

static SLOTS: [[AtomicPtr<c_void>; MOST_SLOTS]; 6] =
    [const { [const { AtomicPtr::new(null_mut()) }; MOST_SLOTS] }; 6];

/// For each module, the addresses of its slots between two nulls.
static TABLES: [[AtomicPtr<*mut c_void>; MOST_SLOTS + 1]; 6] =
    [const { [const { AtomicPtr::new(null_mut()) }; MOST_SLOTS + 1] }; 6];

/// `nvtxEventAttributes_v2`.
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category: u32,
    color_type: i32,
    color: u32,
    payload_type: i32,
    reserved: i32,
    payload: u64,
    message_type: i32,
    message: *const c_char,
}

impl Attributes {
    fn new(message: &CStr, argb: Option<u32>) -> Self {
        Self {
            version: VERSION,
            size: size_of::<Self>() as u16,
            category: 0,
            color_type: argb.is_some().into(),
            color: argb.unwrap_or(0),
            payload_type: 0,
            reserved: 0,
            payload: 0,
            message_type: 1,
            message: message.as_ptr(),
        }
    }
}

/// The tool that this process runs under. A method does nothing if the tool does not listen for it.
#[derive(Debug)]
pub struct Nvtx {
    _library: libloading::Library,
}

impl Nvtx {
    /// The tool, if the environment names one and it accepts. The first call loads it.
    pub fn attached() -> Option<&'static Self> {
        static TOOL: OnceLock<Option<Nvtx>> = OnceLock::new();
        TOOL.get_or_init(Self::attach).as_ref()
    }

    fn attach() -> Option<Self> {
        type Initialise =
            unsafe extern "system" fn(unsafe extern "system" fn(u32) -> *const c_void) -> c_int;
        let path = std::env::var_os(format!("NVTX_INJECTION{}_PATH", usize::BITS))?;
        // SAFETY: whoever sets the variable vouches that this is a tool's library, whose entry has
        // this signature.
        unsafe {
            let library = libloading::Library::new(path).ok()?;
            let accepted =
                library.get::<Initialise>("InitializeInjectionNvtx2").ok()?(export_table) != 0;
            accepted.then_some(Self { _library: library })
        }
    }

    /// The tool's function in a slot of the core module.
    ///
    /// # Safety
    /// `F` is the type of a pointer to that function.
    unsafe fn function<F>(&self, slot: usize) -> Option<F> {
        let address = SLOTS[0][slot].load(Ordering::Relaxed);
        // SAFETY: the caller vouches for the type, and the address is not null.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }

    /// `nvtxMarkEx`.
    pub fn mark(&self, message: &CStr, argb: Option<u32>) {
        // SAFETY: that is the slot's type, and the attributes outlive the call.
        unsafe {
            let function = self.function::<unsafe extern "system" fn(&Attributes)>(MARK_EX);
            function.inspect(|function| function(&Attributes::new(message, argb)));
        }
    }

    /// `nvtxRangeStartEx`.
    pub fn range_start(&self, message: &CStr, argb: Option<u32>) -> Option<u64> {
        // SAFETY: as for `mark`.
        unsafe {
            let function =
                self.function::<unsafe extern "system" fn(&Attributes) -> u64>(RANGE_START_EX)?;
            Some(function(&Attributes::new(message, argb)))
        }
    }

    /// `nvtxRangeEnd`.
    ///
    /// # Safety
    /// `range` came from [`range_start`](Self::range_start), and has not been ended.
    pub unsafe fn range_end(&self, range: u64) {
        // SAFETY: that is the slot's type, and the caller vouches for the range.
        unsafe {
            self.function::<unsafe extern "system" fn(u64)>(RANGE_END)
                .inspect(|function| function(range))
        };
    }

    /// `nvtxNameOsThreadA`, for the thread with the system's number `thread`.
    pub fn name_thread(&self, thread: u32, name: &CStr) {
        // SAFETY: that is the slot's type, and the name outlives the call.
        unsafe {
            let function =
                self.function::<unsafe extern "system" fn(u32, *const c_char)>(NAME_OS_THREAD_A);
            function.inspect(|function| function(thread, name.as_ptr()));
        }
    }
}

extern "system" fn export_table(which: u32) -> *const c_void {
    #[repr(C)]
    struct Callbacks(
        usize,
        unsafe extern "system" fn(c_uint, *mut *const c_void, *mut c_uint) -> c_int,
    );
    #[repr(C)]
    struct VersionInfo(usize, u32, u32, extern "system" fn(u32));
    extern "system" fn set_tool_version(_: u32) {}

    static CALLBACKS: Callbacks = Callbacks(size_of::<Callbacks>(), module_table);
    static VERSION_INFO: VersionInfo = VersionInfo(
        size_of::<VersionInfo>(),
        VERSION as u32,
        0,
        set_tool_version,
    );
    match which {
        1 => (&raw const CALLBACKS).cast(),
        3 => (&raw const VERSION_INFO).cast(),
        _ => null(),
    }
}

/// # Safety
/// Each pointer is null or can be written.
unsafe extern "system" fn module_table(
    module: c_uint,
    table: *mut *const c_void,
    size: *mut c_uint,
) -> c_int {
    let module = (module as usize).wrapping_sub(1);
    let Some(&slots) = MODULE_SLOTS.get(module) else {
        return 0;
    };
    (1..slots).for_each(|slot| {
        TABLES[module][slot].store(SLOTS[module][slot].as_ptr(), Ordering::Relaxed)
    });
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        table
            .as_mut()
            .into_iter()
            .for_each(|table| *table = TABLES[module].as_ptr().cast());
        size.as_mut()
            .into_iter()
            .for_each(|size| *size = slots as c_uint);
    }
    1
}
