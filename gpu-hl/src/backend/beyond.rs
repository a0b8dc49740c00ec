//! What reaches past one device: to its peers, to other processes, and to other machines.

use std::fmt::Debug;
use std::sync::Arc;

use super::{Device, Memory, Queue, Region, Signal};
use crate::{DType, Result};

/// How one device reaches another's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerLink {
    /// Whether bytes go straight from one to the other. If not, the driver passes them through the
    /// host.
    pub direct: bool,
    /// Whether all atomics work across it.
    pub atomics: bool,
    /// The driver's grade for it, to compare with other links. Lower is faster.
    pub performance_rank: u32,
}

/// The driver's name for memory or an event, which holds in other processes too.
pub(crate) type Token = [u8; 64];

pub(crate) trait Ipc {
    /// For device memory. It refuses what the driver cannot name.
    fn export_memory(&self, memory: &dyn Memory) -> Result<Token>;

    /// At least `bytes` of device memory. It refuses what this device has open already.
    ///
    /// # Safety
    /// The token is of that much memory, which outlives the result.
    unsafe fn import_memory(&self, token: Token, bytes: usize) -> Result<Box<dyn Memory>>;

    /// A signal that starts complete, and that any process can move to a later point.
    fn shared_signal(&self) -> Result<(Arc<dyn Signal>, Token)>;

    /// # Safety
    /// The token is of a signal that outlives the result.
    unsafe fn import_signal(&self, token: Token) -> Result<Arc<dyn Signal>>;

    /// Makes a shared signal mark the commands that `queue` has so far.
    fn move_signal(&self, signal: &dyn Signal, queue: &dyn Queue) -> Result<()>;
}

/// How the ranks' numbers are combined, element by element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum. As in a sum on one device, an integer that does not fit its type is a fault, and
    /// 16-bit floats are added as `f32`. For that, those types travel at a greater width.
    Sum,
    /// Their product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// Their [`Sum`](Self::Sum), which need not fit, divided by the number of ranks. Integers round
    /// toward zero.
    Mean,
    /// NCCL's own sum, in the items' type: integers wrap, and 16-bit floats are rounded at each
    /// step. It moves the fewest bytes, and is what ranks that do not use gpu-hl compute.
    NativeSum,
}

/// What tells ranks where to meet.
pub(crate) type MeetingPoint = [u8; 128];

/// A reduction of real numbers that are not 16-bit integers.
pub(crate) type Combine = (Reduction, DType);

/// One rank's part in moving data. A number is a rank, and is within the communicator.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer<'a> {
    AllReduce(Region<'a>, Combine),
    Reduce(Region<'a>, Combine, usize),
    Broadcast(Region<'a>, usize),
    /// `to` has as many bytes as `from` for each rank.
    AllGather {
        from: Region<'a>,
        to: Region<'a>,
    },
    /// `from` has as many bytes as `to` for each rank.
    ReduceScatter {
        from: Region<'a>,
        to: Region<'a>,
        combine: Combine,
    },
    /// One to its own rank goes with a `Receive` of as many bytes.
    Send(Region<'a>, usize),
    Receive(Region<'a>, usize),
}

/// A library that moves data between ranks.
pub(crate) trait Network {
    /// Starts to listen for ranks.
    fn meeting_point(&self) -> Result<MeetingPoint>;

    /// Starts to join the others, and does not wait for them. `rank` is below `size`, which fits an
    /// `i32`.
    fn join(&self, point: &MeetingPoint, rank: usize, size: usize) -> Result<Box<dyn Link>>;
}

/// One rank's connections. Whatever other ranks do, it touches only the regions that it was given.
///
/// Dropping it makes its commands end without their data, and waits until it adds no more to any
/// queue.
pub(crate) trait Link: Debug + Send {
    /// Whether it has joined and has put all that was started in its queue, or what has gone wrong.
    /// It does not wait.
    fn is_ready(&mut self) -> Result<bool>;

    /// Starts to put transfers in `queue` as one command, without waiting for other ranks.
    ///
    /// # Safety
    /// It is ready, and the queue gets nothing else until it is ready again or dropped. The regions
    /// may be empty, and otherwise follow the rules for a launch's.
    unsafe fn start(&mut self, queue: &dyn Queue, transfers: &[Transfer<'_>]) -> Result<()>;

    /// Ends it once its commands are complete, if it is ready. It may wait until other ranks have
    /// taken what they were sent.
    fn close(self: Box<Self>);
}

pub(crate) trait Peers {
    /// Given exactly if each device's queues can `copy` with the other's device memory, and wait
    /// for its signals.
    fn link(&self, peer: &dyn Device) -> Result<Option<PeerLink>>;

    /// Maps the memory of a peer with a direct link, unless that has been done.
    fn enable(&self, _peer: &dyn Device) -> Result<()> {
        Ok(())
    }
}
