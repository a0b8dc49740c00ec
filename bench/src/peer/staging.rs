//! Moves the peer's data through a piece of pinned memory, which is several times faster than the
//! driver's own way.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaSlice, CudaStream, result};
use rayon::prelude::*;

const PIECE: usize = 1 << 24;

pub(super) struct Staging {
    stream: Arc<CudaStream>,
    piece: *mut u8,
}

impl Staging {
    pub(super) fn new(stream: Arc<CudaStream>) -> Result<Self> {
        stream.context().bind_to_thread()?;
        // SAFETY: a context is current, which the stream keeps alive.
        let piece = unsafe { result::malloc_host(PIECE, 0) }?.cast::<u8>();
        // SAFETY: it has this many bytes.
        unsafe { piece.write_bytes(0, PIECE) };
        Ok(Self { stream, piece })
    }

    /// The stream, and the first `len` bytes of the pinned memory.
    fn parts(&mut self, len: usize) -> (&Arc<CudaStream>, &mut [u8]) {
        // SAFETY: the memory is this value's alone and is initialised, and each copy from or to it
        // is waited for.
        let piece = unsafe { std::slice::from_raw_parts_mut(self.piece, PIECE) };
        (&self.stream, &mut piece[..len])
    }

    /// Writes `bytes` to a buffer, from `start` on.
    pub(super) fn upload(
        &mut self,
        bytes: &[u8],
        to: &mut CudaSlice<u8>,
        start: usize,
    ) -> Result<()> {
        for (bytes, start) in bytes.chunks(PIECE).zip((start..).step_by(PIECE)) {
            let (stream, piece) = self.parts(bytes.len());
            copy(bytes, piece);
            stream.memcpy_htod(&*piece, &mut to.slice_mut(start..start + bytes.len()))?;
            stream.synchronize()?;
        }
        Ok(())
    }

    /// Fills `bytes` from a buffer, from `start` on.
    pub(super) fn download(
        &mut self,
        from: &CudaSlice<u8>,
        start: usize,
        bytes: &mut [u8],
    ) -> Result<()> {
        for (bytes, start) in bytes.chunks_mut(PIECE).zip((start..).step_by(PIECE)) {
            let (stream, piece) = self.parts(bytes.len());
            stream.memcpy_dtoh(&from.slice(start..start + bytes.len()), piece)?;
            stream.synchronize()?;
            copy(piece, bytes);
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc_host`, and nothing uses it after this.
        let freed = unsafe { result::free_host(self.piece.cast()) };
        self.stream.context().record_err(freed);
    }
}

fn copy(from: &[u8], to: &mut [u8]) {
    const SHARE: usize = 1 << 19;
    to.par_chunks_mut(SHARE)
        .zip(from.par_chunks(SHARE))
        .for_each(|(to, from)| to.copy_from_slice(from));
}
