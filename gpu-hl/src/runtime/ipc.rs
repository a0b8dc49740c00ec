//! Buffers and events that several processes of one machine use.

use std::fmt;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::memory::OwnedSpan;
use super::order::Epoch;
use super::{AsView, Buffer, Device, Stream, closure};
use crate::backend::{Ipc, IpcToken, Signal};
use crate::{Element, Error, Feature, MemoryKind, Result};

/// What is passed to another process, which has the same byte order.
#[derive(Clone, Copy)]
#[repr(C)]
struct Ticket {
    magic: [u8; 16],
    process: u64,
    element_bytes: u64,
    len: u64,
    token: IpcToken,
}

// SAFETY: all of its fields are integers or arrays of them, each a multiple of 8 bytes long, so
// there is no padding.
unsafe impl Zeroable for Ticket {}
// SAFETY: as above.
unsafe impl Pod for Ticket {}

const BUFFER: [u8; 16] = *b"gpu-hl buffer 1\n";
const EVENT: [u8; 16] = *b"gpu-hl event 1\n\0";

impl Ticket {
    fn new(magic: [u8; 16], token: IpcToken) -> Self {
        Self {
            magic,
            process: std::process::id().into(),
            element_bytes: 0,
            len: 0,
            token,
        }
    }

    fn read(bytes: &[u8], magic: [u8; 16], what: &str) -> Result<Self> {
        let ticket = bytemuck::try_pod_read_unaligned(bytes)
            .ok()
            .filter(|ticket: &Self| ticket.magic == magic);
        ticket.ok_or_else(|| {
            Error::invalid(format!(
                "these {} bytes are not an exported {what}",
                bytes.len()
            ))
        })
    }

    /// Adds the likely cause to the driver's refusal. Only a refusal is explained, since containers
    /// reuse numbers.
    fn explain(&self, mut error: Error) -> Error {
        if let Error::Driver { message, .. } = &mut error {
            *message += match self.process == u64::from(std::process::id()) {
                true => "; a process cannot import what it exported itself",
                false => {
                    "; the exporting process must be alive on this machine, and its device within reach"
                }
            };
        }
        error
    }
}

impl Stream {
    /// Waits for the work so far and all that uses `buffer`, and gives the bytes with which other
    /// processes can [import](Device::import_buffer) it.
    ///
    /// # Safety
    /// The buffer is kept until all of them have dropped theirs. While one process has work in
    /// flight that writes some elements, no other has any that touches them: gpu-hl cannot see that
    /// work, so order it with a [`SharedEvent`].
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::Ipc`], if the buffer is borrowed, imported or
    /// tainted, and as [`wait`](Self::wait).
    pub unsafe fn export_buffer<T: Element>(&self, buffer: &mut Buffer<T>) -> Result<Vec<u8>> {
        let timeline = self.direct_timeline("an export")?;
        let span = buffer.view().span;
        self.device().must_own("a buffer", span.device())?;
        let token = self.device().ipc()?.export_memory(span.region().memory)?;
        // The zeros of a new buffer are written now, or they would later wipe what another process
        // has stored.
        timeline.prepare_for_export(span)?;
        self.wait()?;
        let ticket = Ticket {
            element_bytes: size_of::<T>() as u64,
            len: buffer.len() as u64,
            ..Ticket::new(BUFFER, token)
        };
        Ok(bytemuck::bytes_of(&ticket).to_vec())
    }
}

impl Device {
    fn ipc(&self) -> Result<&dyn Ipc> {
        closure::may_wait()?;
        let ipc = self.0.raw.ipc().filter(|_| self.supports(Feature::Ipc));
        ipc.ok_or_else(|| self.unsupported("sharing with other processes"))
    }

    /// Opens the buffer that another process has [exported](Stream::export_buffer). Dropping it
    /// waits for its work.
    ///
    /// # Safety
    /// The bytes are as that process gave them, and it keeps its buffer until this one is dropped.
    /// Work on the two is ordered as the export demands, and so is work on two imports of it by
    /// different devices of this process.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::Ipc`]. Also if the bytes are no buffer's, its
    /// elements are of another size, this process exported it, or this device has it open already.
    pub unsafe fn import_buffer<T: Element>(&self, exported: &[u8]) -> Result<Buffer<T>> {
        let ticket = Ticket::read(exported, BUFFER, "buffer")?;
        if ticket.element_bytes != size_of::<T>() as u64 {
            let theirs = ticket.element_bytes;
            let name = std::any::type_name::<T>();
            let ours = size_of::<T>();
            return Err(Error::invalid(format!(
                "the exported elements have {theirs} bytes, and `{name}` has {ours}"
            )));
        }
        let bytes = Buffer::<T>::bytes(self, ticket.len.try_into().unwrap_or(usize::MAX))?;
        // SAFETY: the caller vouches for the token.
        let memory = unsafe { self.ipc()?.import_memory(ticket.token, bytes) }
            .map_err(|error| ticket.explain(error))?;
        Ok(OwnedSpan::unpooled(self, memory, MemoryKind::Device, bytes).into_buffer())
    }

    /// Makes an event that other processes can open.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::Ipc`].
    pub fn shared_event(&self) -> Result<SharedEvent> {
        let (signal, token) = self.ipc()?.shared_signal()?;
        Ok(SharedEvent {
            signal,
            ticket: Ticket::new(EVENT, token),
            device: self.clone(),
        })
    }

    /// Opens the event that another process has [exported](SharedEvent::export).
    ///
    /// # Safety
    /// The bytes are as that process gave them, and it keeps its event until this one is dropped
    /// and the work that waits for it is done.
    ///
    /// # Errors
    /// [`Error::Unsupported`] without [`Feature::Ipc`]. Also if the bytes are no event's, or this
    /// process exported it.
    pub unsafe fn import_event(&self, exported: &[u8]) -> Result<SharedEvent> {
        let ticket = Ticket::read(exported, EVENT, "event")?;
        // SAFETY: the caller vouches for the token.
        let signal = unsafe { self.ipc()?.import_signal(ticket.token) }
            .map_err(|error| ticket.explain(error))?;
        Ok(SharedEvent {
            signal,
            ticket,
            device: self.clone(),
        })
    }
}

/// An event that any process which has it can record, again and again. It carries no faults and has
/// no time.
///
/// A wait is for the latest recording at the moment of the call, and for nothing if there was none.
/// So the recording process must tell the other, by any means, that it has called
/// [`record`](Self::record).
pub struct SharedEvent {
    signal: Arc<dyn Signal>,
    ticket: Ticket,
    device: Device,
}

impl SharedEvent {
    /// The bytes with which other processes can [import](Device::import_event) it.
    pub fn export(&self) -> Vec<u8> {
        bytemuck::bytes_of(&self.ticket).to_vec()
    }

    /// Makes it mark the work that `stream` has so far.
    ///
    /// # Errors
    /// If the stream is of another device, or is recording a graph.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        stream.device().must_own("the event", &self.device)?;
        let ipc = self.device.ipc()?;
        let timeline = stream.direct_timeline("a shared event")?;
        timeline.submit(&[], |submitter| {
            ipc.move_signal(&*self.signal, submitter.queue())
        })
    }

    /// Blocks until the marked work is done.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn wait(&self) -> Result<()> {
        Epoch::foreign(self.signal.clone()).wait()
    }

    /// Whether the marked work is done, without blocking.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn is_complete(&self) -> Result<bool> {
        self.signal.is_complete()
    }
}

impl Stream {
    /// Holds later work back until the work that `event` marks is done. The caller does not wait.
    ///
    /// # Errors
    /// If the event is of another device, or the stream is recording a graph.
    pub fn after_shared(&self, event: &SharedEvent) -> Result<()> {
        self.device().must_own("the event", &event.device)?;
        self.direct_timeline("a shared event")?
            .submit(&[], |submitter| submitter.queue().wait_for(&event.signal))
    }
}

impl fmt::Debug for SharedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "SharedEvent(of process {} on {})",
            self.ticket.process, self.device
        )
    }
}
