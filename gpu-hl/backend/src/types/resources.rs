//! What a compiled kernel takes of its device, and how it would like the device set up.

/// What a compiled kernel uses, and the limits that follow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelAttributes {
    /// The most lanes in a group.
    pub max_group_size: u32,
    /// The one size that its groups can have, if it fixes one.
    pub fixed_group: Option<[u32; 3]>,
    /// Groups are fastest with a multiple of this many lanes.
    pub preferred_group_multiple: u32,
    /// The bytes of shared memory that each group has without asking. OpenCL calls it local memory.
    pub shared_bytes: u32,
    /// The most shared memory that a launch can add.
    pub max_dynamic_shared_bytes: u32,
    /// The bytes of memory that each lane has beside its registers. CUDA calls it local memory.
    pub private_bytes: u64,
    /// The registers of each lane, where the driver tells.
    pub registers: Option<u32>,
    /// The bytes of constant memory in its module, where the driver tells.
    pub constant_bytes: Option<u32>,
}

/// How a compute unit should divide the memory that serves as both its cache and its shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CachePreference {
    /// As the driver sees fit.
    #[default]
    None,
    /// More shared memory.
    Shared,
    /// More cache.
    Cache,
    /// As much of one as of the other.
    Equal,
}

/// A setting of one kernel that changes speed, and never results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub enum CacheSetting {
    Cache(CachePreference),
    /// The percentage that should be shared memory, or the driver's choice.
    Carveout(Option<u8>),
}

/// How much of one kernel a compute unit holds at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct Residency {
    pub groups: u32,
    /// The most lanes that it holds of any kernel.
    pub max_lanes: u32,
}
