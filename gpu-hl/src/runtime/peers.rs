//! How the devices of one process reach each other.

use super::Device;
use crate::{PeerLink, Result, fork};

impl Device {
    /// How this reaches `peer`, if the two can work with each other's buffers and order that
    /// without the host: two CUDA devices can, and so can two host devices. There is no link from a
    /// device to itself.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn peer_link(&self, peer: &Self) -> Result<Option<PeerLink>> {
        fork::check()?;
        self.0
            .raw
            .peers()
            .filter(|_| self != peer)
            .map_or(Ok(None), |peers| peers.link(&*peer.0.raw))
    }

    /// Maps all of `peer`'s memory into this device, for as long as both are open. A copy between
    /// them does that itself, so this is for other libraries, and to hear of a failure.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) unless the [link](Self::peer_link) is
    /// direct. The driver may also allow only so many peers.
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        match (self.peer_link(peer)?, self.0.raw.peers()) {
            (Some(PeerLink { direct: true, .. }), Some(peers)) => peers.enable(&*peer.0.raw),
            _ => Err(self.unsupported(format!("peer access to {peer}"))),
        }
    }
}
