//! How much memory is in use, and whether there is room for a huge case.

use std::fs;

use anyhow::Result;
use gpu_hl::{DeviceKind, Stream};

use super::{Context, skip};

/// Runs `test`, which holds buffers of these sizes in bytes at once, or skips it. The memory is
/// then given back.
pub(crate) fn with_memory(
    context: &Context,
    buffers: &[u64],
    test: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (info, pool) = (context.device.info(), context.device.pool());
    if context.is_slow() {
        return Err(skip("it is too large for a simulator"));
    }
    if buffers.iter().any(|&bytes| bytes > info.max_allocation) {
        return Err(skip("it cannot have so large a buffer"));
    }
    pool.trim();
    // A system that overcommits grants the memory, and ends the process later.
    let room = if matches!(info.kind, DeviceKind::Cpu | DeviceKind::Simulator) {
        available().unwrap_or(info.total_memory / 2)
    } else {
        u64::MAX
    };
    let total: u64 = buffers.iter().sum();
    if total + total / 4 > room.min(info.total_memory) {
        return Err(skip("memory is short"));
    }
    let result = test();
    pool.trim();
    result
}

/// As [`with_memory`], for work that only a GPU does in time. A limit of the device's is the first
/// reason to skip it.
pub(crate) fn on_a_gpu(
    context: &Context,
    buffers: &[u64],
    test: impl FnOnce(&Stream) -> Result<()>,
) -> Result<()> {
    with_memory(context, buffers, || match context.device.info().kind {
        DeviceKind::Gpu => test(&context.device.stream()?),
        _ => Err(skip("it takes too long without a GPU")),
    })
}

/// What Linux could give this process.
fn available() -> Option<u64> {
    let limit = fs::read_to_string("/sys/fs/cgroup/memory.max")
        .ok()
        .and_then(|limit| limit.trim().parse().ok());
    Some(
        limit
            .unwrap_or(u64::MAX)
            .min(told_by_linux("/proc/meminfo", "MemAvailable:")?),
    )
}

/// The bytes of this process that are in memory. Only Linux tells it.
pub(crate) fn resident() -> Option<u64> {
    told_by_linux("/proc/self/status", "VmRSS:")
}

/// The size after `label` in a file that counts kibibytes, in bytes.
fn told_by_linux(path: &str, label: &str) -> Option<u64> {
    let text = fs::read_to_string(path).ok()?;
    let kibibytes = text
        .lines()
        .find_map(|line| line.strip_prefix(label))?
        .split_whitespace()
        .next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
