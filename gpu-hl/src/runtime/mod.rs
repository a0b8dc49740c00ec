//! Devices, streams, memory and launches: all that makes the back ends safe, written once.
//!
//! Locks are taken in one order: a device's pool, then a stream's timeline, then a block's tracker.
//! No thread holds two timelines or two trackers.

mod closure;
pub mod cluster;
mod command;
mod controls;
mod device;
mod discovery;
mod event;
mod graph;
mod image;
mod ipc;
mod launch;
mod memory;
pub mod native;
mod order;
mod peers;
mod product;
pub mod profile;
pub mod raw;
mod reactor;
mod stream;
mod transfer;
mod zeros;

pub use device::Device;
pub use event::Event;
pub use graph::Graph;
pub use image::{Image, Norm, Pixel, Texture};
pub use ipc::SharedEvent;
pub use launch::{
    Arg, Arguments, CompiledKernel, Dims, LaunchConfig, LaunchShape, Launchable, Occupancy,
};
pub use memory::{
    AnyArray, Array, AsView, AsViewMut, Buffer, HostBuffer, HostView, HostViewMut, Order, Pool,
    PoolStats, ReadOnly, View, ViewMut, WriteOnly,
};
pub use stream::Stream;
pub use transfer::{Destination, Download, Source, Window, WindowMut};

pub(crate) use image::BoundImage;
pub(crate) use launch::{sealed as launchable, with_fitting_groups};
pub(crate) use memory::{Shape, Span, ViewSealed};
pub(crate) use order::Mode;
pub(crate) use zeros::Zeros;
