//! Passes the program's ranges and marks through NVTX to a profiler, if it runs under one. Colours
//! are `0xRRGGBB`.

use std::ffi::CString;

use cuda_sys::nvtx::Nvtx;

fn text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

fn opaque(color: Option<u32>) -> Option<u32> {
    color.map(|rgb| 0xff00_0000 | rgb)
}

/// A range that the tool knows of, which ends when this is dropped.
#[derive(Debug)]
pub struct Range(&'static Nvtx, u64);

/// Begins a range, if a profiler is attached.
pub fn range(label: &str, color: Option<u32>) -> Option<Range> {
    let tool = Nvtx::attached()?;
    tool.range_start(&text(label), opaque(color))
        .map(|range| Range(tool, range))
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: the tool began this range, and only this ends it.
        unsafe { self.0.range_end(self.1) };
    }
}

/// Marks this moment.
pub fn mark(label: &str, color: Option<u32>) {
    Nvtx::attached().inspect(|tool| tool.mark(&text(label), opaque(color)));
}

/// Gives this thread a name in the profiler.
pub fn name_thread(name: &str) {
    Nvtx::attached()
        .zip(system_thread())
        .inspect(|(tool, thread)| tool.name_thread(*thread, &text(name)));
}

#[cfg(target_os = "linux")]
fn system_thread() -> Option<u32> {
    // SAFETY: the call takes no arguments, and touches no memory.
    unsafe { libc::syscall(libc::SYS_gettid) }.try_into().ok()
}

#[cfg(windows)]
fn system_thread() -> Option<u32> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThreadId() -> u32;
    }
    Some(GetCurrentThreadId())
}

/// NVIDIA has no tools for other systems.
#[cfg(not(any(target_os = "linux", windows)))]
fn system_thread() -> Option<u32> {
    None
}
