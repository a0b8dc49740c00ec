//! Sharing memory and signals with other processes on this machine.

use std::sync::Arc;

use crate::Result;
use crate::{Memory, Queue, Signal};

/// The driver's name for memory or an event, which holds in other processes too.
pub type IpcToken = [u8; 64];

/// The part of a device that exports objects to other processes, and imports theirs.
pub trait Ipc {
    /// For device memory. It refuses what the driver cannot name.
    fn export_memory(&self, memory: &dyn Memory) -> Result<IpcToken>;

    /// At least `bytes` of device memory. It refuses what this device has open already.
    ///
    /// # Safety
    /// The token is of that much memory, which outlives the result.
    unsafe fn import_memory(&self, token: IpcToken, bytes: usize) -> Result<Box<dyn Memory>>;

    /// A signal that starts complete, and that any process can move to a later point.
    fn shared_signal(&self) -> Result<(Arc<dyn Signal>, IpcToken)>;

    /// # Safety
    /// The token is of a signal that outlives the result.
    unsafe fn import_signal(&self, token: IpcToken) -> Result<Arc<dyn Signal>>;

    /// Makes a shared signal mark the commands that `queue` has so far.
    fn move_signal(&self, signal: &dyn Signal, queue: &dyn Queue) -> Result<()>;
}
