//! Keeps the blocks of dropped buffers for new ones, since drivers allocate slowly and wait for the
//! device to free.
//!
//! Sizes are rounded up to one of a few *bins*, so that a block suits many later requests.

use std::any::Any;
use std::fmt;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::block::Block;
use crate::backend::Device;
use crate::sync::lock;
use crate::{DeviceInfo, Error, MemoryKind, Result};

const SMALLEST_BIN: usize = 512;
/// Bins to each doubling of size, so that at most an eighth of a block is wasted.
const BINS_PER_DOUBLING: usize = 8;
/// How many blocks of a bin are looked at before a new one is made.
const MAX_CANDIDATES: usize = 16;
/// Pinned memory is taken from the whole machine, so less of it is kept.
const PINNED_CACHE_BYTES: usize = 256 << 20;

/// A device's cache of memory.
///
/// A dropped buffer's memory is reused at once on the stream that last used it, and on any other
/// once that work is done. When the device has no room, the cache is emptied and the request tried
/// again.
pub struct Pool {
    state: Mutex<State>,
    device: Arc<dyn Device>,
    kind: MemoryKind,
    name: String,
    max_allocation: usize,
}

struct State {
    #[expect(clippy::vec_box, reason = "a block moves in and out as a pointer")]
    bins: FxHashMap<usize, Vec<Box<Block>>>,
    stats: PoolStats,
    limit: usize,
    cache_limit: usize,
}

/// What a [`Pool`] holds and has done. Sizes are in bytes, after rounding up to a bin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// In buffers that live.
    pub in_use: usize,
    /// Kept for reuse.
    pub cached: usize,
    /// The most that was ever in use.
    pub peak: usize,
    /// How many buffers came from the cache.
    pub hits: u64,
    /// How many came from the driver.
    pub misses: u64,
}

impl Pool {
    pub(in crate::runtime) fn new(
        device: Arc<dyn Device>,
        kind: MemoryKind,
        info: &DeviceInfo,
    ) -> Self {
        let clamp = |bytes: u64| {
            usize::try_from(bytes)
                .unwrap_or(usize::MAX)
                .min(isize::MAX as usize)
        };
        let cache_limit = if kind == MemoryKind::Pinned {
            PINNED_CACHE_BYTES
        } else {
            clamp(info.total_memory / 4)
        };
        let state = State {
            bins: FxHashMap::default(),
            stats: PoolStats::default(),
            limit: usize::MAX,
            cache_limit,
        };
        Self {
            state: Mutex::new(state),
            device,
            kind,
            name: info.name.clone(),
            max_allocation: clamp(info.max_allocation),
        }
    }

    /// What it holds and has done.
    pub fn stats(&self) -> PoolStats {
        lock(&self.state).stats
    }

    /// Gives all cached memory back to the driver, after waiting for work that still uses it.
    pub fn trim(&self) {
        lock(&self.state).shrink_to(0);
    }

    /// Bounds the memory in use and cached together. A buffer that would pass it is refused as out
    /// of memory.
    pub fn set_limit(&self, bytes: Option<usize>) {
        let mut state = lock(&self.state);
        state.limit = bytes.unwrap_or(usize::MAX);
        state.fit();
    }

    /// Bounds the cached memory alone. It starts as a quarter of the device's, or 256 MiB for
    /// pinned memory.
    pub fn set_cache_limit(&self, bytes: usize) {
        let mut state = lock(&self.state);
        state.cache_limit = bytes;
        state.fit();
    }

    /// A block whose first `bytes` read as zeros, and that no stream but `stream` is still using.
    pub(super) fn take(&self, bytes: usize, stream: Option<u64>) -> Result<Box<Block>> {
        Block::observe(self.kind, bytes, || self.find(bytes, stream))
    }

    fn find(&self, bytes: usize, stream: Option<u64>) -> Result<Box<Block>> {
        let mut state = lock(&self.state);
        if bytes > self.max_allocation {
            return Err(self.refusal(
                &state,
                bytes,
                &format!("the largest buffer has {}", self.max_allocation),
            ));
        }
        let size = bin(bytes).min(self.max_allocation);
        let reused = state.bins.get_mut(&size).and_then(|blocks| {
            // The newest suit the stream that dropped them; the oldest is the likeliest to be idle.
            let newest = (0..blocks.len()).rev().take(MAX_CANDIDATES);
            let oldest = (blocks.len() > MAX_CANDIDATES).then_some(0);
            let mut candidates = newest.chain(oldest);
            let found = candidates.find(|&i| blocks[i].tracker().recycle(bytes, stream))?;
            Some(blocks.remove(found))
        });
        let block = match reused {
            Some(block) => {
                state.stats.cached -= block.size;
                state.stats.hits += 1;
                block
            }
            None => {
                let mut block = self.allocate(&mut state, bytes, size)?;
                block.tracker().recycle(bytes, stream);
                block.pooled = true;
                state.stats.misses += 1;
                block
            }
        };
        state.add_in_use(block.size);
        Ok(block)
    }

    /// A block around the caller's bytes, if the device can use them where they are and there is
    /// room without emptying the cache. It counts as in use until it is [`put`](Self::put) back.
    ///
    /// # Safety
    /// As for [`Device::adopt`].
    pub(super) unsafe fn adopt(
        &self,
        data: NonNull<[u8]>,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Option<Box<Block>> {
        let bytes = data.len();
        let mut state = lock(&self.state);
        if state.stats.in_use + state.stats.cached + bytes > state.limit {
            return None;
        }
        // SAFETY: the contract is the same.
        let memory = unsafe { self.device.adopt(data, owner) }.ok()??;
        let mut block = Block::new(memory, self.kind, bytes);
        block.pooled = true;
        block.adopted = true;
        state.add_in_use(bytes);
        Some(block)
    }

    /// A new block from the driver: of the `binned` size if there is room, and otherwise of just
    /// `bytes`.
    fn allocate(&self, state: &mut State, bytes: usize, binned: usize) -> Result<Box<Block>> {
        let room = state.limit.saturating_sub(state.stats.in_use);
        let exact = bytes.max(1);
        if exact > room {
            return Err(self.refusal(
                state,
                bytes,
                &format!("the pool's limit is {}", state.limit),
            ));
        }
        let size = if binned <= room { binned } else { exact };
        state.shrink_to(room - size);
        let block = |size| {
            self.device
                .allocate(self.kind, size)
                .map(|memory| Block::new(memory, self.kind, size))
        };
        let mut attempt = block(size);
        if let Err(Error::OutOfMemory { .. }) = attempt {
            state.shrink_to(0);
            attempt = block(exact);
        }
        attempt.map_err(|error| match error {
            Error::OutOfMemory { detail, .. } => self.refusal(state, bytes, &detail),
            other => other,
        })
    }

    /// Takes back a block that was in use, and may keep it if it is `reusable`.
    pub(super) fn put(&self, block: Box<Block>, reusable: bool) {
        let mut state = lock(&self.state);
        let size = block.size;
        state.stats.in_use -= size;
        let room = state.cache_room();
        // No request would find a block that is not of a bin's size.
        if reusable && size <= room && size == bin(size).min(self.max_allocation) {
            state.shrink_to(room - size);
            state.stats.cached += size;
            state.bins.entry(size).or_default().push(block);
        } else {
            drop(state);
            drop(block);
        }
    }

    fn refusal(&self, state: &State, bytes: usize, why: &str) -> Error {
        let detail = format!("{why}, and buffers hold {} bytes", state.stats.in_use);
        Error::out_of_memory(self.name.clone(), bytes as u64, detail)
    }
}

impl State {
    fn add_in_use(&mut self, bytes: usize) {
        self.stats.in_use += bytes;
        self.stats.peak = self.stats.peak.max(self.stats.in_use);
    }

    fn cache_room(&self) -> usize {
        self.cache_limit
            .min(self.limit.saturating_sub(self.stats.in_use))
    }

    fn fit(&mut self) {
        self.shrink_to(self.cache_room());
    }

    /// Frees the largest blocks, the oldest of each size first.
    fn shrink_to(&mut self, cached: usize) {
        while self.stats.cached > cached {
            let filled = self
                .bins
                .iter_mut()
                .filter(|(_, blocks)| !blocks.is_empty());
            let Some((&size, blocks)) = filled.max_by_key(|(size, _)| **size) else {
                break;
            };
            let count = (self.stats.cached - cached)
                .div_ceil(size)
                .min(blocks.len());
            blocks.drain(..count);
            self.stats.cached -= count * size;
        }
    }
}

/// `bytes`, which is at most `isize::MAX`, rounded up to the size of its bin.
fn bin(bytes: usize) -> usize {
    let bytes = bytes.max(SMALLEST_BIN);
    bytes.next_multiple_of((1 << bytes.ilog2()) / BINS_PER_DOUBLING)
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.stats()).finish()
    }
}
