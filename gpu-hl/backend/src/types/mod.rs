//! The plain data that passes between the runtime and the back ends. Users see some of it too.

mod fault;
mod handle;
mod identity;
mod image;
mod info;
mod launch;
mod memory;
mod product;
mod resources;
mod sampler;
mod settings;
mod transfer;

pub use fault::{FaultReport, RawFault};
pub use handle::{Handle, Ownership, PointerInfo};
pub use identity::{Maker, PciAddress, Platform, Version};
pub use image::{Area, Direction, ImageCopy, ImageShape};
pub use info::{Backend, DeviceInfo, DeviceKind, Feature};
pub use launch::{Argument, Extras, INLINE_ARGUMENTS, Launch};
pub use memory::{Advice, Location, MemoryKind};
pub use memory::{Pitched, Region};
pub use product::{Product, Strided};
pub use resources::{CachePreference, KernelAttributes};
pub use resources::{CacheSetting, Residency};
pub use sampler::{AddressMode, Sampler};
pub use settings::{Attribute, AttributeValue, Limit, WaitPolicy};
pub use transfer::{Combine, Transfer};
pub use transfer::{PeerLink, Reduction};
