//! The attributes and settings of a whole device.

use crate::Backend;
use crate::helpers::from_c_string;

/// Any property that a driver has, by the number in its vendor's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// A `CU_DEVICE_ATTRIBUTE_*`.
    Cuda(u32),
    /// A `CL_DEVICE_*`.
    OpenClDevice(u32),
    /// A `CL_PLATFORM_*`, of the device's platform.
    OpenClPlatform(u32),
    /// A field of `CALdeviceattribs`, by its position from 0. Each is a `u32`.
    Cal(u32),
}

impl Attribute {
    #[doc(hidden)]
    #[inline]
    pub fn backend(self) -> Backend {
        match self {
            Self::Cuda(_) => Backend::Cuda,
            Self::OpenClDevice(_) | Self::OpenClPlatform(_) => Backend::OpenCl,
            Self::Cal(_) => Backend::Cal,
        }
    }
}

/// What a driver gave for an [`Attribute`]. Only the vendor's header tells its type; CUDA's are all
/// `i32`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttributeValue(pub(crate) Vec<u8>);

impl AttributeValue {
    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// It as a number or an array of numbers, if it has just that size.
    pub fn get<T: bytemuck::AnyBitPattern>(&self) -> Option<T> {
        bytemuck::try_pod_read_unaligned(&self.0).ok()
    }

    /// It as text, up to its NUL.
    pub fn text(&self) -> String {
        from_c_string(&self.0)
    }
}

/// A resource that a device sets aside for kernels. Only native kernels need more than the default
/// of any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The bytes of each lane's stack. The driver raises it by itself for kernels that do not
    /// recurse.
    StackBytes,
    /// The bytes of the buffer for `printf`. It must be set before a kernel uses that.
    PrintfBytes,
    /// The bytes of the heap for `malloc`. It must be set before a kernel uses that.
    HeapBytes,
    /// How deeply kernels that kernels launched may wait. Compute capability 9.0 and later lack it.
    SyncDepth,
    /// How many launches by kernels may be pending.
    PendingLaunches,
    /// How many bytes the last cache fetches at once, up to 128. It is a hint.
    CacheFetchBytes,
    /// How many bytes of the last cache are kept for persisting data. It is a hint.
    PersistingCacheBytes,
}

/// What a thread does while it waits for a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitPolicy {
    /// As the driver sees fit.
    #[default]
    Auto,
    /// It keeps its core, and so wakes soonest.
    Spin,
    /// It polls, and lets other threads run between.
    Yield,
    /// It sleeps, and wakes latest.
    Block,
}
