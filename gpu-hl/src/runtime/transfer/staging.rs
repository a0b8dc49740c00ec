//! Large copies to and from ordinary host memory.
//!
//! A driver stages those through pinned memory on one thread, which is several times slower than
//! the bus. Here each of several threads has two pinned buffers: the device works on one while the
//! thread works on the other.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::thread;

use crate::backend::{Queue, Region, Signal};
use crate::runtime::{AsView, Device, HostBuffer, Span};
use crate::sync::lock;
use crate::{DeviceKind, MemoryKind, Result};

const BUFFER_BYTES: usize = 2 << 20;
/// Eight fill the bus, and more only queue for the driver's lock. A download's threads each move
/// less.
pub(super) const UPLOAD_THREADS: usize = 8;
pub(super) const DOWNLOAD_THREADS: usize = 12;
/// A thread is worth starting for this many buffers.
const BUFFERS_PER_THREAD: usize = 2;
/// Below this many threads, the driver's own copy is as good.
const MIN_THREADS: usize = 2;

/// It comes from a pool, so it is made and dropped with no timeline held.
pub(super) struct Staging {
    buffers: Vec<HostBuffer<u8>>,
    buffer_bytes: usize,
}

/// One of a thread's two pinned buffers. Nothing else knows of it, so it needs no tracking.
struct StagingBuffer<'a> {
    span: Span<'a>,
    host: *mut u8,
    /// Follows the last command that used it.
    signal: Option<Arc<dyn Signal>>,
}

impl Staging {
    /// Nothing if a copy of `bytes` is better left to the driver, or there is no pinned memory to
    /// be had.
    pub(super) fn for_copy(device: &Device, bytes: usize, most_threads: usize) -> Option<Self> {
        let threads = bytes / (BUFFER_BYTES * BUFFERS_PER_THREAD);
        if threads < MIN_THREADS || device.info().kind != DeviceKind::Gpu {
            return None;
        }
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self::new(device, threads.min(cores).min(most_threads), BUFFER_BYTES).ok()
    }

    fn new(device: &Device, threads: usize, buffer_bytes: usize) -> Result<Self> {
        let buffers = (0..2 * threads)
            .map(|_| HostBuffer::uninitialised(device, MemoryKind::Pinned, buffer_bytes));
        Ok(Self {
            buffers: buffers.collect::<Result<_>>()?,
            buffer_bytes,
        })
    }

    /// # Safety
    /// As for [`Queue::upload`].
    pub(super) unsafe fn upload(
        &mut self,
        queue: &dyn Queue,
        from: &[u8],
        to: Span<'_>,
    ) -> Result<()> {
        let parts = Mutex::new(
            from.chunks(self.buffer_bytes)
                .zip((0..).step_by(self.buffer_bytes)),
        );
        let next = || lock(&parts).next();
        self.run_on_threads(queue, |buffers| {
            while let Some((part, offset)) = next() {
                buffers.swap(0, 1);
                let buffer = &mut buffers[0];
                buffer.wait()?;
                // SAFETY: the buffer is idle and has room for the part, and the caller vouches for
                // `to`.
                unsafe {
                    buffer
                        .host
                        .copy_from_nonoverlapping(part.as_ptr(), part.len());
                    queue.copy(
                        buffer.region(part.len()),
                        to.part(offset, part.len()).region(),
                    )?;
                    buffer.signal = Some(queue.signal(None)?);
                }
            }
            buffers.iter_mut().try_for_each(StagingBuffer::wait)
        })
    }

    /// # Safety
    /// As for [`Queue::download`].
    pub(super) unsafe fn download(
        &mut self,
        queue: &dyn Queue,
        from: Span<'_>,
        to: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        let parts = Mutex::new(
            to.chunks_mut(self.buffer_bytes)
                .zip((0..).step_by(self.buffer_bytes)),
        );
        let next = || lock(&parts).next();
        self.run_on_threads(queue, |buffers| {
            // SAFETY: the buffer is idle and has room for the part, and the caller vouches for
            // `from`.
            let start = |buffer: &mut StagingBuffer<'_>| unsafe {
                let Some((part, offset)) = next() else {
                    return Ok::<_, crate::Error>(None);
                };
                queue.copy(
                    from.part(offset, part.len()).region(),
                    buffer.region(part.len()),
                )?;
                buffer.signal = Some(queue.signal(None)?);
                Ok(Some(part))
            };
            let mut arriving = start(&mut buffers[0])?;
            while let Some(part) = arriving {
                arriving = start(&mut buffers[1])?;
                buffers[0].wait()?;
                // SAFETY: the part's bytes have arrived in the buffer.
                unsafe { copy_past_cache(buffers[0].host, part) };
                buffers.swap(0, 1);
            }
            Ok(())
        })
    }

    /// Runs `work` on a thread for each pair of buffers. It leaves them idle, unless it fails.
    fn run_on_threads(
        &mut self,
        queue: &dyn Queue,
        work: impl Fn(&mut [StagingBuffer<'_>; 2]) -> Result<()> + Sync,
    ) -> Result<()> {
        let serve = |pair: &[HostBuffer<u8>]| {
            work(&mut [StagingBuffer::new(&pair[0])?, StagingBuffer::new(&pair[1])?])
        };
        let outcome = thread::scope(|scope| {
            // The others take on the parts of a thread that cannot be started.
            let spawn = |pair| {
                thread::Builder::new()
                    .spawn_scoped(scope, move || serve(pair))
                    .ok()
            };
            let threads: Vec<_> = self.buffers[2..].chunks(2).filter_map(spawn).collect();
            let own = serve(&self.buffers[..2]);
            let joined = threads.into_iter().map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|p| std::panic::resume_unwind(p))
            });
            joined.fold(own, Result::and)
        });
        if outcome.is_err() && queue.finish().is_err() {
            tracing::error!("copies may still be using pinned memory, so it is leaked");
            std::mem::forget(std::mem::take(&mut self.buffers));
        }
        outcome
    }
}

impl<'a> StagingBuffer<'a> {
    fn new(buffer: &'a HostBuffer<u8>) -> Result<Self> {
        let span = buffer.view().span;
        Ok(Self {
            span,
            // SAFETY: pinned memory is always mapped, and the host and the device take turns at it.
            host: unsafe { span.region().memory.map(true) }?.as_ptr(),
            signal: None,
        })
    }

    fn region(&self, bytes: usize) -> Region<'a> {
        self.span.part(0, bytes).region()
    }

    fn wait(&mut self) -> Result<()> {
        self.signal.take().map_or(Ok(()), |signal| signal.wait())
    }
}

/// Fills `to` without first reading it into the cache, as an ordinary store would: that is a third
/// of the traffic.
///
/// # Safety
/// `from` has as many bytes, apart from `to`.
unsafe fn copy_past_cache(from: *const u8, to: &mut [MaybeUninit<u8>]) {
    let len = to.len();
    let to = to.as_mut_ptr().cast::<u8>();
    let head = to.align_offset(64).min(len);
    let tail = if cfg!(target_arch = "x86_64") {
        len - (len - head) % 64
    } else {
        head
    };
    // SAFETY: the three parts lie within both, and each of the middle's stores is aligned. Every
    // x86-64 has SSE2, and the fence orders those stores before whatever follows.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
            for at in (head..tail).step_by(16) {
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
            _mm_sfence();
        }
        to.add(tail)
            .copy_from_nonoverlapping(from.add(tail), len - tail);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Mode;

    #[test]
    fn every_byte_passes_through_the_buffers() -> Result<()> {
        let stream = Device::open("host")?.stream()?;
        for (threads, bytes) in [1, 3]
            .into_iter()
            .flat_map(|n| [1, 255, 256, 257, 512, 513, 5000].map(|bytes| (n, bytes)))
        {
            let data: Vec<u8> = (0..bytes).map(|i| (i % 251) as u8).collect();
            let buffer = stream.zeros::<u8>(bytes + 2)?;
            let mut back = vec![MaybeUninit::new(0xff); bytes];
            let span = buffer.slice(1..=bytes)?.span;
            let staging = || Staging::new(stream.device(), threads, 256);
            let mut up = staging()?;
            let mut down = staging()?;
            // SAFETY: `submit` orders the use, the lengths are equal, and `back` starts
            // initialised.
            let back: Vec<u8> = unsafe {
                stream
                    .timeline
                    .submit(&[(span, Mode::Overwrite)], |submitter| {
                        up.upload(submitter.queue(), &data, span)?;
                        down.download(submitter.queue(), span, &mut back)
                    })?;
                back.iter().map(|byte| byte.assume_init()).collect()
            };
            assert_eq!(back, data);
            assert_eq!(stream.download(&buffer)?, [&[0], &*data, &[0]].concat());
        }
        Ok(())
    }
}
