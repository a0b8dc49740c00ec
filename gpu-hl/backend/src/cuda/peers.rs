//! Other GPUs of this process. With unified addresses, any stream can copy between any two, and
//! wait for any event.

use std::any::Any;
use std::sync::Arc;

use cuda_sys::driver::{CUdevice_P2PAttribute as Attribute, CUresult};

use super::device::Device;
use super::library::{call, unless};
use crate::Result;
use crate::helpers::downcast;
use crate::sync::lock;
use crate::{PeerLink, Peers};

impl Peers for Device {
    fn link(&self, peer: &dyn crate::Device) -> Result<Option<PeerLink>> {
        let Some(peer) = (peer as &dyn Any).downcast_ref::<Self>() else {
            return Ok(None);
        };
        let cu = self.context.current()?;
        let from = self.context.device;
        let to = peer.context.device;
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the pointer is to a live integer.
            unsafe { call!(cu.cuDeviceGetP2PAttribute(&mut value, which, from, to)) }
                .map(|()| value.unsigned_abs())
        };
        Ok(Some(PeerLink {
            direct: attribute(Attribute::CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED)? != 0,
            atomics: attribute(Attribute::CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED)? != 0,
            performance_rank: attribute(Attribute::CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK)?,
        }))
    }

    fn enable(&self, peer: &dyn crate::Device) -> Result<()> {
        let peer = &downcast::<Self>(peer)?.context;
        let mut enabled = lock(&self.context.peers);
        if enabled
            .iter()
            .all(|known| known.as_ptr() != Arc::as_ptr(peer))
        {
            let cu = self.context.current()?;
            // SAFETY: the peer's context is retained.
            let outcome = unsafe { call!(cu.cuCtxEnablePeerAccess(peer.raw.0, 0)) };
            // Another library may have done it.
            unless(CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, outcome)?;
            enabled.retain(|known| known.strong_count() > 0);
            enabled.push(Arc::downgrade(peer));
        }
        Ok(())
    }
}
