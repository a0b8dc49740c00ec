//! Reaching the other devices of this process.

use crate::Result;
use crate::{Device, PeerLink};

/// The part of a device that reaches the memory of others.
pub trait Peers {
    /// Given exactly if each device's queues can `copy` with the other's device memory, and wait
    /// for its signals.
    fn link(&self, peer: &dyn Device) -> Result<Option<PeerLink>>;

    /// Maps the memory of a peer with a direct link, unless that has been done.
    fn enable(&self, _peer: &dyn Device) -> Result<()> {
        Ok(())
    }
}
