//! What a back end must implement.
//!
//! An [`Adapter`] is a device that was found. Opening it gives a [`Device`], which makes everything
//! else: [`Memory`], a [`Program`] for each kernel, and a [`Queue`] for each stream. A queue runs
//! commands in order, and a [`Signal`] tells when it has reached some point. Kernels report their
//! faults in a [`FaultRecord`]. [`Images`], [`Interop`], [`Peers`], [`Ipc`] and [`Network`] are
//! optional.
//!
//! Every object may be used and dropped on any thread, and keeps alive the driver objects that it
//! depends on. Nothing panics for a driver's failure. An object is only ever passed to objects of
//! the same [`Device`], which downcast it, or to those of its [`Peers`].

mod controls;
mod device;
mod images;
mod interop;
mod ipc;
mod memory;
mod network;
mod peers;
mod program;
mod queue;

pub use controls::Controls;
pub use device::{Adapter, Device};
pub use images::Images;
pub use interop::Interop;
pub use ipc::{Ipc, IpcToken};
pub use memory::Memory;
pub use network::{Network, RankLink, RendezvousId};
pub use peers::Peers;
pub use program::{FaultRecord, Program};
pub use queue::{Closure, Commands, Graph, Packet, Queue, Signal};
