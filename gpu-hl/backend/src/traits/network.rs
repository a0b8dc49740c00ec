//! Moving data between the ranks of a communicator, which may be on other machines.

use std::fmt::Debug;

use crate::Result;
use crate::{Queue, Transfer};

/// What tells ranks where to meet. NCCL calls it a unique id.
pub type RendezvousId = [u8; 128];

/// A library that moves data between ranks.
pub trait Network {
    /// Starts to listen for ranks.
    fn rendezvous_id(&self) -> Result<RendezvousId>;

    /// Starts to join the others, and does not wait for them. `rank` is below `size`, which fits an
    /// `i32`.
    fn join(&self, point: &RendezvousId, rank: usize, size: usize) -> Result<Box<dyn RankLink>>;
}

/// One rank's connections. Whatever other ranks do, it touches only the regions that it was given.
///
/// Dropping it makes its commands end without their data, and waits until it adds no more to any
/// queue.
pub trait RankLink: Debug + Send {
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
